"""Messages that wait for the broker's word that it has them."""

import sqlite3
import time
from collections.abc import Iterable

from agent.store.database import Database


def enqueue(database: Database, topic: str, payload: bytes, lane: str = "", retain: bool = False) -> None:
    """Lanes take turns, so that one host's flood of alerts cannot hold back another's."""
    front = database.value("SELECT min(turn) FROM outbox") or 0
    last_in_lane = database.value("SELECT max(turn) FROM outbox WHERE lane = ?", lane)
    turn = front if last_in_lane is None else last_in_lane + 1
    database.put("outbox", lane=lane, turn=turn, time=time.time(), topic=topic, retain=retain, payload=payload)


def next_messages(
    database: Database, count: int, except_ids: Iterable[int], except_lanes: Iterable[str]
) -> list[sqlite3.Row]:
    ids, lanes = list(except_ids), list(except_lanes)
    return database.rows(
        f"SELECT * FROM outbox WHERE id NOT IN ({','.join('?' * len(ids))}) "
        f"AND lane NOT IN ({','.join('?' * len(lanes))}) ORDER BY turn, id LIMIT ?",
        *ids,
        *lanes,
        count,
    )


def remove(database: Database, ids: Iterable[int]) -> None:
    database.execute_many("DELETE FROM outbox WHERE id = ?", ((number,) for number in ids))
