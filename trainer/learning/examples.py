"""Training rows with their duplicates collapsed, and the choice of columns for very wide tables."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from trainer.datasets.dataset import Dataset, row_classes

MAX_FEATURES = 512
# A run sees a few tens of thousands of rows at most, so no more than this are made dense.
MAX_DENSE_VALUES = 16_000_000


@dataclass
class Examples:
    matrix: Array
    labels: Array
    counts: Array
    # How much more often than its count says a row is replayed: an analyst's answers are stressed.
    stress: Array

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Examples":
        return Examples(self.matrix[rows], self.labels[rows], self.counts[rows], self.stress[rows])

    def __add__(self, other: "Examples") -> "Examples":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Examples(*(np.concatenate(pair) for pair in pairs))


def collapse(matrix: sparse.csr_array, labels: Array, seed: int = 0, most: int | None = None) -> Examples:
    """Distinct rows with their counts. Past `most` rows, each class is sampled and keeps its total count."""
    _, first, counts = np.unique(row_classes(matrix) * 2 + labels, return_index=True, return_counts=True)
    weights = counts.astype(np.float64)
    most = most or MAX_DENSE_VALUES // matrix.shape[1]
    if len(first) > most:
        chance = np.random.default_rng(seed)
        rarer_first = sorted((np.flatnonzero(labels[first] == label) for label in (0, 1)), key=len)
        kept = []
        for members, room in zip(rarer_first, (most // 2, most - min(len(rarer_first[0]), most // 2)), strict=True):
            chosen = members
            if len(members) > room:
                chosen = chance.choice(members, room, replace=False, p=counts[members] / counts[members].sum())
                weights[chosen] *= counts[members].sum() / counts[chosen].sum()
            kept.append(chosen)
        rows = np.sort(np.concatenate(kept))
        first, weights = first[rows], weights[rows]
    return Examples(matrix[first].toarray(), labels[first], weights, np.ones(len(first)))


def useful_features(data: Dataset) -> list[str]:
    """All features, unless there are very many: then distinct columns, the attacks' and the commonest first."""
    if len(data.features) <= MAX_FEATURES:
        return data.features
    by_column = sparse.csr_array(data.matrix.T)
    distinct = np.unique(row_classes(by_column), return_index=True)[1]
    seen = np.diff(by_column.indptr)[distinct]
    in_attacks = np.diff(sparse.csr_array(data.matrix[np.flatnonzero(data.labels)].T).indptr)[distinct]
    best = np.lexsort((-seen, -in_attacks / np.sqrt(seen + 1)))[:MAX_FEATURES]
    return [data.features[index] for index in np.sort(distinct[best])]
