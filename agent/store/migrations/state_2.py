"""The step from state format 2 to 3."""

from pathlib import Path

from agent.store.database import Database
from agent.store.migrations.masking_again import mask_again


def upgrade(database: Database) -> None:
    """Reshape the tables, and mask every stored text again."""
    for script in sorted(Path(__file__).parent.glob("state_2*.sql")):
        database.run_script(script)
    mask_again(database)
