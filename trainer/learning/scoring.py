"""Scores a dataset without ever making all of it dense."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from agent.detection.model import Array, Assessment, Model
from trainer.datasets.dataset import Dataset, row_classes

_CHUNK_ROWS = 4096


def distinct_rows(matrix: sparse.csr_array) -> tuple[sparse.csr_array, Array]:
    """The distinct rows, and the place of each row among them."""
    _, first, inverse = np.unique(row_classes(matrix), return_index=True, return_inverse=True)
    return matrix[first], inverse


def on_distinct_rows(matrix: sparse.csr_array, score: Callable[[Array], tuple[Array, ...]]) -> list[Array]:
    """Apply `score` to each distinct row once, and give its results for all rows."""
    distinct, inverse = distinct_rows(matrix)
    starts = range(0, max(distinct.shape[0], 1), _CHUNK_ROWS)
    results = [score(distinct[start : start + _CHUNK_ROWS].toarray()) for start in starts]
    return [np.concatenate(parts)[inverse] for parts in zip(*results, strict=True)]


def assess(model: Model, data: Dataset) -> Assessment:
    """What a model makes of each row."""
    return Assessment(*on_distinct_rows(data.columns(model.manifest.features), model.assess))
