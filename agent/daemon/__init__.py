"""`vedette run`."""
