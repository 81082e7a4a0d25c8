"""Training rows with their duplicates collapsed, and the choice of columns for very wide tables."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset, row_classes
from trainer.datasets.sources import Source

MAX_FEATURES = 512
# A run sees a few tens of thousands of rows at most, so no more than this are made dense.
MAX_DENSE_VALUES = 16_000_000
MAX_SOURCES_PER_ROW = 1000


@dataclass
class Examples:
    """Distinct rows, each with its label and how often it occurs."""

    matrix: Array
    labels: Array
    counts: Array
    # How much more often than its count says the autoencoder is shown a row: an analyst's answers are stressed.
    stress: Array
    # For each row, a tuple of some of the `Source`s that gave it, in random order.
    sources: Array
    synthetic: Array

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Examples":
        """Some of the rows."""
        return Examples(*(column[rows] for column in vars(self).values()))

    def __add__(self, other: "Examples") -> "Examples":
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Examples(*(np.concatenate(pair) for pair in pairs))


def collapse(data: Dataset, features: list[str], seed: int = 0) -> Examples:
    """Distinct rows with their counts. If they are too many, each class is sampled and keeps its total count."""
    matrix, labels = data.columns(features), data.labels
    classes = row_classes(matrix) * 4 + data.synthetic * 2 + labels
    _, first, counts = np.unique(classes, return_index=True, return_counts=True)
    weights = counts.astype(np.float64)
    most = MAX_DENSE_VALUES // matrix.shape[1]
    if len(first) > most:
        chance = np.random.default_rng(seed)
        rarer_first = sorted((np.flatnonzero(labels[first] == label) for label in (0, 1)), key=len)
        kept = []
        for members, room in zip(rarer_first, (most // 2, most - min(len(rarer_first[0]), most // 2)), strict=True):
            chosen = members
            if len(members) > room:
                # Priority sampling: a common row is kept for certain, and a rare one stands for those that were not.
                priorities = counts[members] / (1 - chance.random(len(members)))
                order = np.argsort(-priorities)
                chosen = members[order[:room]]
                weights[chosen] = np.maximum(weights[chosen], priorities[order[room]])
                weights[chosen] *= counts[members].sum() / weights[chosen].sum()
            kept.append(chosen)
        rows = np.sort(np.concatenate(kept))
        first, weights = first[rows], weights[rows]
    sources = sources_by_class(data, classes, first)
    return Examples(
        matrix[first].toarray(), labels[first], weights, np.ones(len(first)), sources, data.synthetic[first]
    )


def sources_by_class(data: Dataset, classes: Array, rows: Array) -> Array:
    """For each of `rows`, a tuple of sources drawn from all the rows of its class."""
    drawn: dict[int, list[Source]] = defaultdict(list)
    if "source" in data.notes:
        for row in np.random.default_rng(0).permutation(len(data)):
            if (source := data.notes["source"][row]) and len(drawn[classes[row]]) < MAX_SOURCES_PER_ROW:
                drawn[classes[row]].append(source)
    return np.fromiter((tuple(drawn.get(number, ())) for number in classes[rows]), object, len(rows))


def useful_features(data: Dataset) -> list[str]:
    """All features, unless there are very many: then distinct columns, the attacks' and the commonest first.

    Those that a spec lists are never cut, since a sign counts by its grade even if no training row shows it.
    """
    if len(data.features) <= MAX_FEATURES or (data.spec and data.features == list(load_spec(data.spec).feature_names)):
        return data.features
    by_column = sparse.csr_array(data.matrix.T)
    distinct = np.unique(row_classes(by_column), return_index=True)[1]
    seen = np.diff(by_column.indptr)[distinct]
    in_attacks = np.diff(sparse.csr_array(data.matrix[np.flatnonzero(data.labels)].T).indptr)[distinct]
    best = np.lexsort((-seen, -in_attacks / np.sqrt(seen + 1)))[:MAX_FEATURES]
    return [data.features[index] for index in np.sort(distinct[best])]
