"""The entries of the site's allow-list. They are stored, so that an export needs no config file."""

from collections.abc import Iterable

import msgspec

from agent.store.database import Database


def replace_all(database: Database, entries: Iterable[str]) -> None:
    """Keep these alone."""
    with database.transaction():
        database.execute("DELETE FROM allowed")
        database.execute_many("INSERT INTO allowed VALUES (?)", ((entry,) for entry in sorted(entries)))


def has_any(database: Database) -> bool:
    """Whether there is an allow-list."""
    return database.row("SELECT 1 FROM allowed LIMIT 1") is not None


def first_of(database: Database, entries: list[str]) -> str | None:
    """One of these that is on the list."""
    query = "SELECT entry FROM json_each(?) CROSS JOIN allowed ON entry = value LIMIT 1"
    return database.value(query, msgspec.json.encode(entries).decode())
