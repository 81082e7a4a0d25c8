"""Named totals since the state was made. `vedette status --help` explains them."""

from collections.abc import Mapping

from agent.store.database import Database


def add(database: Database, counts: Mapping[str, int]) -> None:
    """Raise each named total."""
    statement = "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET value = value + excluded.value"
    database.execute_many(statement, ((name, count) for name, count in counts.items() if count))


def totals(database: Database) -> dict[str, int]:
    """Every total, in name order."""
    return dict(map(tuple, database.rows("SELECT name, value FROM counters ORDER BY name")))
