"""What a process did, as numbers. No network, no database, no model."""
