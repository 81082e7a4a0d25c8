"""Labelled vectors, and the ways to split them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np
from scipy import sparse
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

from agent.detection.model import Array
from feature_spec.errors import InputError

UNLABELLED = -1


@dataclass
class Dataset:
    """Sparse rows with their labels: 1 for an attack, 0 for benign, or `UNLABELLED`."""

    features: list[str]
    matrix: sparse.csr_array
    labels: Array
    # Rows of one case are snapshots of one process. Errors are counted by case.
    cases: Array
    # The spec that computes these features, if any does.
    spec: str = ""
    # A value for each row. `id` names it, and `group` keeps rows on one side of a split. For others, see `Collector`.
    notes: dict[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: Array) -> "Dataset":
        """Some of the rows, by their numbers."""
        notes = {name: values[rows] for name, values in self.notes.items()}
        return replace(self, matrix=self.matrix[rows], labels=self.labels[rows], cases=self.cases[rows], notes=notes)

    def columns(self, names: list[str]) -> sparse.csr_array:
        """The matrix under other feature names. A name that is not here gives zeros."""
        if names == self.features:
            return self.matrix
        places = {name: index for index, name in enumerate(self.features)}
        pairs = np.array([(places[name], index) for index, name in enumerate(names) if name in places]).reshape(-1, 2)
        shape = (len(self.features), len(names))
        return self.matrix @ sparse.csr_array((np.ones(len(pairs), np.float32), tuple(pairs.T.astype(int))), shape)

    @property
    def synthetic(self) -> Array:
        """Whether each row was made up."""
        return self.notes["origin"] == "synthetic" if "origin" in self.notes else np.zeros(len(self), bool)

    def real(self) -> "Dataset":
        """Without the synthetic rows."""
        return self.take(np.flatnonzero(~self.synthetic))

    def without_groups(self, groups: Sequence[str]) -> "Dataset":
        """Without the rows of some labs, and without the sites that were built on them."""
        return self.take(np.flatnonzero(~np.isin(self.notes["group"], groups) & ~np.isin(self.notes["site"], groups)))

    @property
    def at_sites(self) -> Array:
        """Whether each row is from an assembled site."""
        return self.notes["site"] != "" if "site" in self.notes else np.zeros(len(self), bool)

    def as_recorded(self) -> "Dataset":
        """Each process once, with no history."""
        return self.take(np.flatnonzero(~at_sites)) if (at_sites := self.at_sites).any() else self

    def without_rules(self) -> "Dataset":
        """Only the rows that were read with no rules in force."""
        return self.take(np.flatnonzero(self.notes["rules"] == "off")) if "rules" in self.notes else self

    def without_noisy_matches(self) -> "Dataset":
        """Without the rows that are only for testing: see `collector.Notes`."""
        return self.take(np.flatnonzero(np.isin(self.notes["rules"], ["off", "on"]))) if "rules" in self.notes else self

    def without_early_rows(self) -> "Dataset":
        """Without the attackers' snapshots from before they showed anything. Each keeps at least one."""
        return self.take(np.flatnonzero(~self.notes["too_early"])) if "too_early" in self.notes else self

    def for_training(self) -> "Dataset":
        """Without the rows that are only scored: see `ScoredRows`."""
        return self._without_uses("history", "words")

    def for_scoring(self, reads_words: bool) -> "Dataset":
        """The rows that the agent would score with a site's model, or with another."""
        return self._without_uses("training", *([] if reads_words else ["words"]))

    def _without_uses(self, *uses: str) -> "Dataset":
        return self.take(np.flatnonzero(~np.isin(self.notes["use"], uses))) if "use" in self.notes else self

    @property
    def of_processes(self) -> bool:
        """Whether the rows are snapshots from recordings, rather than a table's."""
        return "recording" in self.notes

    def by_case(self, scores: Array) -> tuple[Array, Array]:
        """Each case's label and highest score: a process is flagged if any of its snapshots is."""
        _, first, inverse = np.unique(self.cases, return_index=True, return_inverse=True)
        highest = np.full(len(first), -np.inf)
        np.maximum.at(highest, inverse, scores)
        return self.labels[first], highest


def from_rows(features: list[str], rows: Iterable[Mapping[str, float]]) -> sparse.csr_array:
    """Named features as a sparse matrix. Other names are left out."""
    places = {name: index for index, name in enumerate(features)}
    columns: list[int] = []
    values: list[float] = []
    ends = [0]
    for row in rows:
        for name, value in row.items():
            if value and name in places:
                columns.append(places[name])
                values.append(value)
        ends.append(len(columns))
    matrix = sparse.csr_array((values, columns, ends), (len(ends) - 1, len(features)), dtype=np.float32)
    matrix.sort_indices()
    return matrix


def row_classes(matrix: sparse.csr_array) -> Array:
    """A number for each row, the same for equal rows, in order of first appearance."""
    matrix.sort_indices()
    numbers: dict[bytes, int] = {}
    indices, values, ends = matrix.indices, matrix.data, matrix.indptr.tolist()
    keys = (indices[start:end].tobytes() + values[start:end].tobytes() for start, end in pairwise(ends))
    return np.fromiter((numbers.setdefault(key, len(numbers)) for key in keys), np.int64, len(ends) - 1)


def require_both_classes(data: Dataset) -> None:
    """Refuse data that lacks attacks or benign rows."""
    if not len(data):
        raise InputError("there are no labelled rows")
    if data.labels.min() == data.labels.max():
        kind = "an attack" if data.labels[0] else "benign"
        raise InputError(f"there is one class only: every row is {kind}, and both are needed")


def folds(data: Dataset, count: int, seed: int) -> list[tuple[Array, Array]]:
    """Training and test rows for each fold. A case is never split, nor a group; synthetic rows are never tested on."""
    require_both_classes(data)
    real = np.flatnonzero(~data.synthetic)
    _, first, inverse = np.unique(data.cases[real], return_index=True, return_inverse=True)
    labels = data.labels[real[first]]
    groups = spread_benign_group(data.notes["group"][real[first]], labels) if "group" in data.notes else None
    for label, name in ((1, "attacks"), (0, "benign cases")):
        found = int((labels == label).sum()) if groups is None else len(set(groups[labels == label]))
        if found < count:
            what = name if groups is None else f"groups with {name}"
            raise InputError(f"too few {what} for {count} folds: there are {found}; use fewer --folds")
    splitter = (StratifiedKFold if groups is None else StratifiedGroupKFold)(count, shuffle=True, random_state=seed)
    tests = [
        real[np.isin(inverse, test)]
        for _, test in splitter.split(labels, labels, *([] if groups is None else [groups]))
    ]
    return [(np.setdiff1d(np.arange(len(data)), test), test) for test in tests]


def spread_benign_group(groups: Array, labels: Array) -> Array:
    """A column of malware families gives all benign rows one value. They are spread over the folds all the same."""
    numbers = np.unique(groups, return_inverse=True)[1]
    commonest = np.bincount(numbers[labels == 0]).argmax()
    members = numbers == commonest
    if not labels[members].any() and members.sum() > (labels == 0).sum() / 2:
        numbers[members] = numbers.max() + 1 + np.arange(members.sum())
    return numbers


def hold_out(data: Dataset, share: float, seed: int, fewest: int = 20) -> tuple[Dataset, Dataset]:
    """Training and validation data. A class with fewer than `fewest` cases is too small to split, and is in both."""
    chance = np.random.default_rng(seed)
    held, shared = np.zeros(len(data), bool), np.zeros(len(data), bool)
    for label in (0, 1):
        members = data.labels == label
        cases = np.unique(data.cases[members])
        if len(cases) < fewest:
            shared |= members
        else:
            held |= np.isin(data.cases, chance.choice(cases, max(1, round(share * len(cases))), replace=False))
    return data.take(np.flatnonzero(~held)), data.take(np.flatnonzero(held | shared))
