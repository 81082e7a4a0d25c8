"""Signs from users' rules."""
