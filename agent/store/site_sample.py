"""A bounded sample of what the site runs: one row for each distinct vector, with how often it was scored."""

import random
import time
from collections.abc import Iterable

import msgspec

from agent.detection.case import Examined
from agent.store.database import Database
from feature_spec.process import Snapshot

MAX_ROWS = 10_000

_decode_snapshot = msgspec.json.Decoder(Snapshot).decode


class SampleRow(msgspec.Struct):
    """One snapshot that stands for its like."""

    snapshot: Snapshot
    count: int
    # The count, and a share of the counts of rows that were dropped.
    weight: float
    # The fleet member that saw it.
    agent: str


def add(database: Database, examined: Iterable[Examined], agent: str = "") -> None:
    """Count more snapshots, and thin out a spec's rows when they are too many."""
    now, grown = time.time(), set()
    update = (
        "UPDATE sample SET count = count + ?1, weight = weight + ?1, unsent = unsent + ?1, stored = ?2 WHERE key = ?3"
    )
    for one in examined:
        if not database.execute(update, (one.count, now, one.key)).rowcount:
            row = (one.key, one.snapshot.spec, one.count, now, agent, msgspec.json.encode(one.snapshot))
            database.execute("INSERT INTO sample VALUES (?1, ?2, ?3, ?3, ?3, ?4, ?5, ?6)", row)
            grown.add(one.snapshot.spec)
    for spec in grown:
        if database.value("SELECT count(*) FROM sample WHERE spec = ?", spec) > MAX_ROWS:
            weights = dict(
                map(tuple, database.rows("SELECT key, weight FROM sample WHERE spec = ? ORDER BY key", spec))
            )
            kept = draw(weights, MAX_ROWS * 4 // 5)
            database.execute_many("DELETE FROM sample WHERE key = ?", ((key,) for key in weights.keys() - kept.keys()))
            database.execute_many("UPDATE sample SET weight = ?2 WHERE key = ?1", kept.items())


def draw(weights: dict[str, float], most: int) -> dict[str, float]:
    """Priority sampling: heavy keys stay, light ones stay by chance and weigh more, and sums stay unbiased."""
    if len(weights) <= most:
        return weights
    chance = random.Random(sum(weights.values()))
    ranked = sorted(((weight / (1 - chance.random()), key) for key, weight in weights.items()), reverse=True)
    return {key: max(weights[key], ranked[most][0]) for _, key in ranked[:most]}


def of_spec(database: Database, spec: str) -> list[SampleRow]:
    """One spec's rows, in an order that does not depend on when they came."""
    rows = database.execute("SELECT snapshot, count, weight, agent FROM sample WHERE spec = ? ORDER BY key", (spec,))
    return [SampleRow(_decode_snapshot(snapshot), *rest) for snapshot, *rest in rows]


def take_unsent(database: Database, most: int) -> list[Examined]:
    """A draw from what has been counted since the last call."""
    unsent = dict(map(tuple, database.rows("SELECT key, unsent FROM sample WHERE unsent")))
    database.execute("UPDATE sample SET unsent = 0 WHERE unsent")
    query = "SELECT snapshot FROM sample WHERE key = ?"
    return [Examined(key, _decode_snapshot(database.value(query, key)), unsent[key]) for key in draw(unsent, most)]


def delete_old(database: Database, stored_before: float) -> int:
    """Forget what has not been seen for long. Returns how many rows."""
    return database.execute("DELETE FROM sample WHERE stored < ?", (stored_before,)).rowcount
