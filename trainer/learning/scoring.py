"""Scores a dataset without ever making all of it dense."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from agent.detection.model import Array, Assessment, Model
from trainer.datasets.dataset import Dataset, row_classes

_CHUNK_ROWS = 4096


def on_distinct_rows(matrix: sparse.csr_array, score: Callable[[Array], tuple[Array, ...]]) -> list[Array]:
    _, first, inverse = np.unique(row_classes(matrix), return_index=True, return_inverse=True)
    chunks = np.array_split(first, max(1, len(first) // _CHUNK_ROWS))
    results = [score(matrix[chunk].toarray()) for chunk in chunks]
    return [np.concatenate(parts)[inverse] for parts in zip(*results, strict=True)]


def assess(model: Model, data: Dataset) -> Assessment:
    return Assessment(*on_distinct_rows(data.columns(model.manifest.features), model.assess))
