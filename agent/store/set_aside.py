"""The outbox's messages that were refused, and have left the line so that the others can go."""

import time
from collections.abc import Collection

import msgspec

from agent.store import counters
from agent.store.database import Database
from agent.store.outbox import BROKER, TOPIC_FAULT, OutboxMessage


class SetAside(msgspec.Struct):
    """One such message, without its content."""

    id: int
    time: float
    target: str
    about: str
    bytes: int
    why: str
    is_retried: bool

    @property
    def next_try(self) -> str:
        """In words."""
        return "by itself" if self.is_retried else "if you ask"


class Tally(msgspec.Struct):
    """How many are set aside for one target, and the latest of them."""

    count: int
    latest: SetAside


_LISTED = """SELECT id, time, CASE target WHEN '' THEN 'the broker' ELSE target END AS target,
    CASE WHEN topic != '' THEN topic WHEN subject LIKE 'task %' THEN subject ELSE 'incident ' || subject END AS about,
    length(payload) AS bytes, why, due IS NOT NULL AS is_retried FROM outbox"""
_BACK_IN_LINE = "UPDATE outbox SET fault = '', why = '', tries = 0, due = 0"


def put(database: Database, number: int, fault: str, why: str, due: float | None, reached: str) -> None:
    """Set a message aside, or leave it there after another try. With no `due` it waits until a user asks."""
    _count(database, "id = ?", number)
    statement = "UPDATE outbox SET fault = ?, why = ?, due = ?, reached = ? WHERE id = ?"
    database.execute(statement, (fault, why, due, reached, number))


def put_topic(database: Database, topic: str, why: str) -> None:
    """Set aside all that waits on a topic, so that it keeps its order. `enqueue` adds what comes later."""
    _count(database, "target = ? AND topic = ?", BROKER, topic)
    statement = "UPDATE outbox SET fault = ?, why = ?, due = ? WHERE target = ? AND fault = '' AND topic = ?"
    database.execute(statement, (TOPIC_FAULT, why, time.time(), BROKER, topic))


def _count(database: Database, condition: str, *parameters: object) -> None:
    new = database.value(f"SELECT count(*) FROM outbox WHERE fault = '' AND {condition}", *parameters)
    counters.add(database, {"outbox.set_aside": new})


def release_topic(database: Database, topic: str) -> None:
    """Put back in line all that `put_topic` has held."""
    database.execute(f"{_BACK_IN_LINE} WHERE target = ? AND fault = ? AND topic = ?", (BROKER, TOPIC_FAULT, topic))


def due_again(database: Database, target: str, now: float, most: int) -> list[OutboxMessage]:
    """Those that are to be tried again, the longest due first. The first of a held topic stands for the rest."""
    firsts = """SELECT min(id) AS id, due FROM outbox WHERE target = ? AND fault > ''
        GROUP BY CASE fault WHEN ? THEN topic ELSE id END"""
    chosen = f"SELECT id FROM ({firsts}) WHERE due <= ? ORDER BY due LIMIT ?"
    query = f"SELECT * FROM outbox WHERE id IN ({chosen}) ORDER BY id"
    return database.records(OutboxMessage, query, target, TOPIC_FAULT, now, most)


def newest(database: Database, most: int = -1, skip: int = 0) -> list[SetAside]:
    """The newest first."""
    chosen = "SELECT id FROM outbox WHERE fault > '' ORDER BY +id DESC LIMIT ? OFFSET ?"
    return database.records(SetAside, f"{_LISTED} WHERE id IN ({chosen}) ORDER BY id DESC", most, skip)


def tallies(database: Database) -> list[Tally]:
    """One for each target that has any."""
    counts = dict(map(tuple, database.rows("SELECT max(id), count(*) FROM outbox WHERE fault > '' GROUP BY target")))
    latest = database.records(SetAside, f"{_LISTED} WHERE id IN ({','.join('?' * len(counts))})", *counts)
    return [Tally(counts[one.id], one) for one in latest]


def send_again(database: Database, ids: Collection[int] | None) -> int:
    """Put these back in line, or all with None. Returns how many."""
    return _change(database, _BACK_IN_LINE, ids)


def drop(database: Database, ids: Collection[int] | None) -> int:
    """Give these up, or all with None. Returns how many."""
    with database.transaction():
        dropped = _change(database, "DELETE FROM outbox", ids)
        counters.add(database, {"outbox.dropped": dropped})
    return dropped


def _change(database: Database, statement: str, ids: Collection[int] | None) -> int:
    chosen = "" if ids is None else f" AND id IN ({','.join('?' * len(ids))})"
    return database.execute(f"{statement} WHERE fault > ''{chosen}", tuple(ids or ())).rowcount
