"""A sandbox report's verdict, and what it leaves to block."""
