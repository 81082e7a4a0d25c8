"""Digests of the events that were read last, by which the same events are known when another input holds them."""

from typing import NamedTuple

from agent.store.database import Database

MAX_EVENTS = 5_000_000
# What a row costs beside its digests, counted in events.
_ROW_WEIGHT = 8


class Digests(NamedTuple):
    """The digests of some events that one input gave of one host, as a packed array."""

    input_id: int
    packed: bytes


def add(database: Database, host: str, first: float, last: float, count: int, digests: Digests) -> None:
    """Remember `count` events from between two times, and forget the oldest. An id counts all that came before it."""
    statement = "INSERT INTO event_digests SELECT coalesce(max(id), 0) + ?, ?, ?, ?, ?, ? FROM event_digests"
    number = database.execute(statement, (count + _ROW_WEIGHT, host, first, last, *digests)).lastrowid or 0
    if number > MAX_EVENTS:
        database.execute("DELETE FROM event_digests WHERE id < ?", (number - MAX_EVENTS,))


def between(
    database: Database, host: str, first: float, last: float, period_end: float, input_id: int, own: bool
) -> list[Digests]:
    """What an input gave of a host between two times or, unless `own`, what the others gave.

    No row reaches past the end of the period that it is in.
    """
    query = """SELECT input_id, digests FROM event_digests
        WHERE host = ? AND last BETWEEN ? AND ? AND first <= ? AND (input_id = ?) = ?"""
    return [Digests(*row) for row in database.rows(query, host, first, period_end, last, input_id, own)]


def has_any(database: Database, input_id: int, host: str, after: float, before: float, latest_end: float) -> bool:
    """Whether one input has a row of a host that ends after one time and begins before another."""
    query = "SELECT 1 FROM event_digests WHERE host = ? AND last > ? AND last <= ? AND first < ? AND input_id = ?"
    return database.row(query, host, after, latest_end, before, input_id) is not None
