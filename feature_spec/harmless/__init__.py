"""Harmless commands, started as some other process was: by its shell, parents and user, and from its folder."""
