"""Delivers notices to people, through Apprise."""
