"""Puts the processes that a new model judges otherwise down to the labels that they are like."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from scipy import sparse

from agent.detection.scorer import Vector
from agent.detection.terms import Array
from agent.store.labels import Label
from agent.triage.forecast.recent import Move, RecentWork

# The cosine of two processes' facts and words, each weighed by how rare it is in those that have not moved.
_ALIKE_FROM, _NEARLY = 0.15, 0.8
_MOST_PAIRS = 2_000_000


def likeness_of(moves: list[Move], labels: list[Label], recent: RecentWork) -> sparse.csr_array:
    """For each move and label. It is 0 if they are unlike, or if the label would move a process the other way."""
    answered = [recent.vector_of(label.case.snapshot) for label in labels if label.case]
    # A term that no label has cannot have moved anything.
    taught = {term for vector in answered for term in _terms(vector)}
    unmoved = set(recent.vectors) - {move.vector for move in moves}
    seen = Counter(term for vector in unmoved for term in _terms(vector) & taught)
    columns = {term: column for column, term in enumerate(taught)}
    rarity = np.array([math.log((len(unmoved) + 2) / (seen[term] + 1)) for term in columns])

    def unit_rows(vectors: Iterable[Vector], are_raising: Iterable[bool]) -> sparse.csr_array:
        """Rows that raise and rows that lower use different columns."""
        each = [[columns[term] for term in _terms(vector) & taught] for vector in vectors]
        rows = np.repeat(np.arange(len(each)), list(map(len, each)))
        places = np.array([column for one in each for column in one], int)
        lengths = np.sqrt(np.bincount(rows, rarity[places] ** 2, len(each)))
        sides = len(columns) * np.array(list(are_raising), int)[rows]
        return sparse.csr_array((rarity[places] / lengths[rows], (rows, places + sides)), (len(each), 2 * len(columns)))

    of_moves = unit_rows((move.vector for move in moves), (move.is_raised for move in moves))
    of_labels = unit_rows(answered, (label.verdict == "malicious" for label in labels)).T.tocsr()
    step = max(1, _MOST_PAIRS // max(len(labels), 1))
    parts = (of_moves[start : start + step] @ of_labels for start in range(0, max(len(moves), 1), step))
    return sparse.vstack([part.multiply(part >= _ALIKE_FROM) for part in parts], "csr")


def _terms(vector: Vector) -> set[str | int]:
    facts, words = vector
    return {*(name for name, _ in facts), *words}


def moved_with(moves: list[Move], labels: list[Label], recent: RecentWork) -> list[int]:
    """For each label: the unanswered processes that moved, and are about as like it as they are like any other."""
    if not (moves and labels):
        return [0] * len(labels)
    answered = [label.case.snapshot for label in labels if label.case]
    ids, vectors = {snapshot.who.id for snapshot in answered}, Counter(map(recent.vector_of, answered))
    others = np.array([move.processes - max(vectors[move.vector], move.snapshot.who.id in ids) for move in moves])
    pairs = likeness_of(moves, labels, recent).tocoo()
    is_near = pairs.data >= _NEARLY * pairs.max(axis=1).toarray().ravel()[pairs.row]
    counts = np.bincount(pairs.col, others.clip(min=0)[pairs.row] * is_near, len(labels))
    return [round(count) for count in counts.tolist()]


def most_to_blame(moves: list[Move], labels: list[Label], recent: RecentWork) -> Array:
    """For each label: whether it is among those that are most like the processes that were raised."""
    blame = np.array([move.processes * move.is_raised for move in moves]) @ likeness_of(moves, labels, recent)
    return blame > blame.max(initial=0) / 3
