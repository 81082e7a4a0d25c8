"""Messages that wait for the word of the broker, or of a notify target, that it has them."""

import time
from collections.abc import Collection, Iterable

import msgspec

from agent.store.database import Database


class OutboxMessage(msgspec.Struct):
    """One message that is owed."""

    id: int
    lane: str
    topic: str
    retain: bool
    payload: bytes


# The target of what goes to the broker.
_BROKER = ""


def enqueue(database: Database, topic: str, payload: bytes, lane: str, retain: bool = False, subject: str = "") -> None:
    """Lanes take turns, so that one host's flood of alerts cannot hold back another's.

    A message with a `subject` replaces any on that subject that still waits.
    """
    withdraw(database, subject)
    front = database.value("SELECT min(turn) FROM outbox WHERE target = ?", _BROKER) or 0
    last_in_lane = database.value("SELECT max(turn) FROM outbox WHERE lane = ?", lane)
    turn = front if last_in_lane is None else last_in_lane + 1
    message = {"topic": topic, "retain": retain, "payload": payload, "subject": subject}
    database.put("outbox", target=_BROKER, lane=lane, turn=turn, time=time.time(), **message)


def enqueue_notice(database: Database, target: str, subject: str, payload: bytes) -> None:
    """Owe a notify target a notice. It takes the place, and the age, of one on the same subject."""
    query = "SELECT time FROM outbox WHERE subject = ? AND subject != '' AND target = ?"
    since = database.value(query, subject, target) or time.time()
    withdraw(database, subject, target)
    unused = {"lane": "", "turn": 0, "topic": "", "retain": False}
    database.put("outbox", target=target, time=since, subject=subject, payload=payload, **unused)


def update_notice(database: Database, target: str, subject: str, payload: bytes) -> None:
    """Change the text of a notice that still waits. One that is on its way is not sent again for this."""
    statement = "UPDATE outbox SET payload = ? WHERE subject = ? AND subject != '' AND target = ?"
    database.execute(statement, (payload, subject, target))


def withdraw(database: Database, subject: str, target: str = _BROKER) -> None:
    """Forget what waits on a subject."""
    if subject:
        database.execute("DELETE FROM outbox WHERE subject = ? AND subject != '' AND target = ?", (subject, target))


def notices_for(database: Database, target: str, settled_before: float, most: int) -> list[OutboxMessage]:
    """All that a target is owed, oldest first, once the oldest has waited long enough."""
    if not database.value("SELECT 1 FROM outbox WHERE target = ? AND time <= ? LIMIT 1", target, settled_before):
        return []
    query = "SELECT * FROM outbox WHERE target = ? ORDER BY time, id LIMIT ?"
    return database.records(OutboxMessage, query, target, most)


def drop_notices_except(database: Database, targets: Collection[str]) -> int:
    """Forget what is owed to targets that are no longer configured. Returns how many notices."""
    statement = f"DELETE FROM outbox WHERE target NOT IN (?{', ?' * len(targets)})"
    return database.execute(statement, (_BROKER, *targets)).rowcount


def next_messages(
    database: Database, count: int, except_ids: Collection[int] = (), except_lanes: Collection[str] = ()
) -> list[OutboxMessage]:
    """The broker's messages whose turn it is."""
    query = (
        f"SELECT * FROM outbox WHERE target = ? AND id NOT IN ({','.join('?' * len(except_ids))}) "
        f"AND lane NOT IN ({','.join('?' * len(except_lanes))}) ORDER BY turn, id LIMIT ?"
    )
    return database.records(OutboxMessage, query, _BROKER, *except_ids, *except_lanes, count)


def remove(database: Database, ids: Iterable[int]) -> None:
    """Forget messages that were delivered or given up."""
    database.execute_many("DELETE FROM outbox WHERE id = ?", ((number,) for number in ids))


def has_any_in(database: Database, lane: str) -> bool:
    """Whether a message waits in this lane."""
    return database.row("SELECT 1 FROM outbox WHERE lane = ? LIMIT 1", lane) is not None


def depth(database: Database) -> int:
    """How many messages wait."""
    return database.value("SELECT count(*) FROM outbox")
