"""The groups of the correlations that count across hosts. Those of one host are stored with it."""

import time

import msgspec

from agent.store.database import Database
from feature_spec.rules.correlation import Seen, SharedWindows


def restore(database: Database, shared: SharedWindows) -> None:
    """Take back the stored groups."""
    rows = database.execute("SELECT key, matches FROM correlation_groups ORDER BY rowid")
    shared.restore((key, msgspec.msgpack.decode(matches, type=Seen)) for key, matches in rows)


def save(database: Database, shared: SharedWindows) -> None:
    """Write the groups that have changed."""
    if changed := shared.changed.items():
        gone = ((key,) for key, seen in changed if not seen)
        database.execute_many("DELETE FROM correlation_groups WHERE key = ?", gone)
        rows = ((key, time.time(), msgspec.msgpack.encode(seen)) for key, seen in changed if seen)
        database.execute_many("REPLACE INTO correlation_groups VALUES (?, ?, ?)", rows)


def delete_old(database: Database, oldest: float) -> int:
    """Those that have had no match since that time. Returns how many."""
    return database.execute("DELETE FROM correlation_groups WHERE stored < ?", (oldest,)).rowcount
