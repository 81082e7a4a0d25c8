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
    # How often it was seen since it entered the sample.
    count: int
    # The count, and a share of the snapshots and rows that lost a draw.
    weight: float
    # The fleet member that saw it.
    agent: str


def add(database: Database, examined: Iterable[Examined], agent: str = "") -> dict[str, float]:
    """Count more snapshots, and thin out a spec's rows if they are too many. Returns each `one_in` that may be new."""
    now, grown, odds = time.time(), set(), {}
    update = (
        "UPDATE sample SET count = count + ?1, unsent = unsent + ?1, weight = weight + ?2, "
        "unsent_weight = unsent_weight + ?2, stored = ?3 WHERE key = ?4"
    )
    for one in examined:
        values = (one.count, one.count + one.passed_over, now, one.key)
        if not database.execute(update, values).rowcount:
            row = (*values, one.snapshot.spec, agent, msgspec.json.encode(one.snapshot))
            database.execute("INSERT INTO sample VALUES (?4, ?5, ?1, ?2, ?1, ?3, ?6, ?7, ?2)", row)
            grown.add(one.snapshot.spec)
    for spec in grown:
        size = _size(database, spec)
        if size > MAX_ROWS:
            _thin_out(database, spec)
        if size > MAX_ROWS or size < _rows_after_thinning():
            odds[spec] = one_in(database, spec)
    return odds


def one_in(database: Database, spec: str) -> float:
    """How many new commands one row should stand for: as many as those in the sample do, unless it has room."""
    if _size(database, spec) < _rows_after_thinning():
        return 1.0
    return database.value("SELECT avg(weight) FROM sample WHERE spec = ? AND count = 1 AND agent = ''", spec) or 1.0


def _size(database: Database, spec: str) -> int:
    return database.value("SELECT count(*) FROM sample WHERE spec = ?", spec)


def _rows_after_thinning() -> int:
    return MAX_ROWS * 4 // 5


def _thin_out(database: Database, spec: str) -> None:
    weights = dict(sorted(map(tuple, database.rows("SELECT key, weight FROM sample WHERE spec = ?", spec))))
    kept = draw(weights, _rows_after_thinning())
    database.execute_many("DELETE FROM sample WHERE key = ?", ((key,) for key in weights.keys() - kept.keys()))
    heavier = (
        "UPDATE sample SET weight = ?2, unsent_weight = unsent_weight * ?2 / weight WHERE key = ?1 AND weight < ?2"
    )
    database.execute_many(heavier, kept.items())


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
    weights = dict(map(tuple, database.rows("SELECT key, unsent_weight FROM sample WHERE unsent")))
    drawn = []
    for key, weight in draw(weights, most).items():
        ((snapshot, count),) = database.rows("SELECT snapshot, unsent FROM sample WHERE key = ?", key)
        drawn.append(Examined(key, _decode_snapshot(snapshot), count, max(0.0, weight - count)))
    database.execute("UPDATE sample SET unsent = 0, unsent_weight = 0 WHERE unsent")
    return drawn


def delete_old(database: Database, stored_before: float) -> int:
    """Forget what has not been seen for long. Returns how many rows."""
    return database.execute("DELETE FROM sample WHERE stored < ?", (stored_before,)).rowcount
