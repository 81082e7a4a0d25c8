"""Stores what was judged, and announces each change."""
