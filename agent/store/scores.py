"""Samples of each model version's scores, for watching drift."""

import time
from array import array
from collections.abc import Sequence
from typing import NamedTuple

from agent.store.database import Database


class ScoreBatch(NamedTuple):
    """The scores of one commit."""

    time: float
    scores: Sequence[float]


def add(database: Database, version: str, scores: Sequence[float]) -> None:
    """Store a batch of scores."""
    database.put("scores", version=version, time=time.time(), scores=array("f", scores).tobytes())


def of_version(database: Database, version: str, most: int = -1) -> list[ScoreBatch]:
    """A version's last batches, oldest first."""
    rows = database.rows("SELECT time, scores FROM scores WHERE version = ? ORDER BY id DESC LIMIT ?", version, most)
    return [ScoreBatch(stored, array("f", scores)) for stored, scores in reversed(rows)]
