"""The state: one SQLite file, and the model versions beside it."""
