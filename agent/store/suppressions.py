"""Stored suppressions."""

from collections import Counter

import msgspec

from agent.patterns import PATTERNS
from agent.store.database import Database


class Suppression(msgspec.Struct, kw_only=True):
    """Patterns that hide the cases which match all of them, until they expire."""

    id: int = 0
    host: str
    image: str
    parent: str
    command: str
    reason: str
    expires: float
    author: str
    created: float
    rule: str = ""
    account: str = ""
    # Whether a fleet's member has it from the central Vedette.
    is_central: bool = False

    def as_shared(self) -> "Suppression":
        """As the members of a fleet have it, but for the id, which each gives it itself."""
        return msgspec.structs.replace(self, id=0, is_central=True)

    @property
    def patterns(self) -> str:
        """The patterns in words."""
        return " and ".join(f"{name} {getattr(self, name)}" for name in PATTERNS if getattr(self, name))


def add(database: Database, suppression: Suppression) -> None:
    """Store a suppression under a new id."""
    database.put("suppressions", **msgspec.structs.asdict(suppression) | {"id": None})


def remove(database: Database, suppression_id: int) -> bool:
    """Delete a suppression. False if there was none."""
    return bool(database.execute("DELETE FROM suppressions WHERE id = ?", (suppression_id,)).rowcount)


def everything(database: Database) -> list[Suppression]:
    """All, expired ones too, newest first."""
    return database.records(Suppression, "SELECT * FROM suppressions ORDER BY id DESC")


def active(database: Database, now: float) -> list[Suppression]:
    """Those that have not expired, newest first."""
    return database.records(Suppression, "SELECT * FROM suppressions WHERE expires > ? ORDER BY id DESC", now)


def ended_but_still_hiding(database: Database, now: float) -> list[int]:
    """The ids of expired or removed suppressions that cases are still marked with."""
    # From one distinct id to the next down the index, so that the time does not grow with the hidden cases.
    query = """
        WITH RECURSIVE used(id) AS (
            SELECT min(suppression_id) FROM cases WHERE suppression_id IS NOT NULL
            UNION ALL
            SELECT (SELECT min(suppression_id) FROM cases WHERE suppression_id > used.id) FROM used WHERE id IS NOT NULL
        )
        SELECT id FROM used WHERE id IS NOT NULL AND id NOT IN (SELECT id FROM suppressions WHERE expires > ?)"""
    return database.column(query, now)


def hidden_counts(database: Database) -> Counter[int]:
    """How many cases each one hides."""
    query = "SELECT suppression_id, count(*) FROM cases WHERE suppression_id IS NOT NULL GROUP BY suppression_id"
    return Counter(dict(map(tuple, database.rows(query))))
