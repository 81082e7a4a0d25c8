"""Labels as the central Vedette has signed them. It keeps the last that it sent, and a member what it was sent."""

from collections.abc import Iterable
from typing import NamedTuple

from agent.store.database import Database

# A version names what a copy says. It lies from 0 up to this.
VERSIONS = 1 << 62


class Tally(NamedTuple):
    """Equal for two equal sets of versions. The sum has two halves, so that it cannot overflow."""

    copies: int = 0
    high: int = 0
    low: int = 0


def add(database: Database, version: int, label_id: str, signed: bytes) -> None:
    """Keep a copy."""
    database.put("label_copies", version=version, label_id=label_id, signed=signed)


def remove(database: Database, versions: Iterable[int]) -> None:
    """Forget copies that a later one includes."""
    database.execute_many("DELETE FROM label_copies WHERE version = ?", ((version,) for version in versions))


def of_label(database: Database, label_id: str) -> dict[int, bytes]:
    """By version. A member has several only while the central Vedette has yet to join them."""
    return dict(map(tuple, database.rows("SELECT version, signed FROM label_copies WHERE label_id = ?", label_id)))


def find(database: Database, version: int) -> tuple[str, bytes] | None:
    """The label's id and the signed message."""
    row = database.row("SELECT label_id, signed FROM label_copies WHERE version = ?", version)
    return (row[0], row[1]) if row else None


def versions(database: Database, start: int = 0, end: int = VERSIONS) -> list[int]:
    """Those from `start` up to `end`, in order."""
    # `+` has it read the narrow index, and not the messages.
    return sorted(database.column("SELECT version FROM label_copies WHERE +version >= ? AND +version < ?", start, end))


def tally(database: Database) -> Tally:
    """Of all the copies."""
    query = "SELECT count(*), coalesce(sum(version >> 31), 0), coalesce(sum(version & 2147483647), 0) FROM label_copies"
    return Tally(*database.rows(query)[0])
