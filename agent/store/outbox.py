"""Messages that wait for the broker's word that it has them."""

import time
from collections.abc import Collection, Iterable

import msgspec

from agent.store.database import Database


class OutboxMessage(msgspec.Struct):
    """One MQTT message that is owed."""

    id: int
    lane: str
    topic: str
    retain: bool
    payload: bytes


def enqueue(database: Database, topic: str, payload: bytes, lane: str, retain: bool = False) -> None:
    """Lanes take turns, so that one host's flood of alerts cannot hold back another's."""
    front = database.value("SELECT min(turn) FROM outbox") or 0
    last_in_lane = database.value("SELECT max(turn) FROM outbox WHERE lane = ?", lane)
    turn = front if last_in_lane is None else last_in_lane + 1
    database.put("outbox", lane=lane, turn=turn, time=time.time(), topic=topic, retain=retain, payload=payload)


def next_messages(
    database: Database, count: int, except_ids: Collection[int] = (), except_lanes: Collection[str] = ()
) -> list[OutboxMessage]:
    """The messages whose turn it is."""
    query = (
        f"SELECT id, lane, topic, retain, payload FROM outbox WHERE id NOT IN ({','.join('?' * len(except_ids))}) "
        f"AND lane NOT IN ({','.join('?' * len(except_lanes))}) ORDER BY turn, id LIMIT ?"
    )
    return database.records(OutboxMessage, query, *except_ids, *except_lanes, count)


def remove(database: Database, ids: Iterable[int]) -> None:
    """Forget messages that were delivered or given up."""
    database.execute_many("DELETE FROM outbox WHERE id = ?", ((number,) for number in ids))


def depth(database: Database) -> int:
    """How many messages wait."""
    return database.value("SELECT count(*) FROM outbox")
