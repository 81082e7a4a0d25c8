"""Brings the read positions of state format 1 to their present shape."""

from agent.store.database import Database


def upgrade_positions(database: Database) -> None:
    """Runs inside the caller's transaction."""
    database.execute("ALTER TABLE cursors RENAME COLUMN mark TO fingerprint")
