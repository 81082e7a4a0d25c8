"""The step from state format 2 to 3."""

from pathlib import Path

from agent.store.database import Database


def upgrade(database: Database) -> None:
    """Reshape the tables."""
    for script in sorted(Path(__file__).parent.glob("state_2*.sql")):
        database.run_script(script)
