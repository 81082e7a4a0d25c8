"""Figures over several seeds, with 95% intervals from resampling the test cases, a group at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent.detection.model import Array
from trainer.studies.metrics import all_metrics, from_counts

WITH_INTERVALS = ("auc", "f1", "fnr", "fpr", "average_precision", "cost")
RESAMPLES = 1000
_COUNTS_AT_ONCE = 2_000_000

# One seed's scores and alerts, for every case.
Run = tuple[Array, Array]


def summarise(labels: Array, runs: list[Run]) -> dict[str, float]:
    """Each metric's mean over the seeds. With several, `NAME_sd` is its standard deviation between them."""
    each = [all_metrics(labels, *run) for run in runs]
    if len(each) == 1:
        return each[0]
    values = {name: np.array([one[name] for one in each]) for name in each[0]}
    spreads = {f"{name}_sd": float(values[name].std(ddof=1)) for name in WITH_INTERVALS}
    return {name: float(column.mean()) for name, column in values.items()} | spreads


def intervals(labels: Array, units: Array, methods: dict[str, list[Run]]) -> dict[str, dict[str, float]]:
    """For each method, `NAME_low` and `NAME_high` of the mean over the seeds. `units` numbers each case's group."""
    tallies = {name: [Tally.of(labels, units, *run) for run in runs] for name, runs in methods.items()}
    drawn: dict[str, list[Array]] = {name: [] for name in methods}
    for times in _resamples(labels, units):
        for name, each in tallies.items():
            drawn[name].append(np.mean([one.metrics(times) for one in each], axis=0))
    return {
        name: {
            f"{metric}_{end}": float(np.nanpercentile(values, percent))
            for metric, values in zip(WITH_INTERVALS, np.hstack(parts), strict=True)
            for end, percent in (("low", 2.5), ("high", 97.5))
        }
        for name, parts in drawn.items()
    }


def _resamples(labels: Array, units: Array) -> Iterator[Array]:
    """How often each unit is drawn, with a column for each resample. Those with attacks are drawn apart."""
    chance, has_attack = np.random.default_rng(0), np.bincount(units, labels) > 0
    at_once = max(1, _COUNTS_AT_ONCE // len(labels))
    for start in range(0, RESAMPLES, at_once):
        times = np.zeros((len(has_attack), min(at_once, RESAMPLES - start)))
        for members in (np.flatnonzero(has_attack), np.flatnonzero(~has_attack)):
            for column in range(times.shape[1] if len(members) else 0):
                draws = chance.integers(len(members), size=len(members))
                times[members, column] = np.bincount(draws, minlength=len(members))
        yield times


@dataclass
class Tally:
    """One run's cases, counted by unit. From these, many resamples' metrics are worked out together."""

    # A row for each rank, best first. Benign cases between two attacks' scores share one, which changes no metric.
    attacks: sparse.csc_array
    benign: sparse.csc_array
    # Rows for the caught, the false alarms, the misses and the cleared.
    outcomes: sparse.csc_array

    @classmethod
    def of(cls, labels: Array, units: Array, scores: Array, alerts: Array) -> "Tally":
        """Count one run."""
        is_attack, steps = labels == 1, np.unique(-scores[labels == 1])
        ranks = np.searchsorted(steps, -scores, "left") + np.searchsorted(steps, -scores, "right")

        def count(rows: Array, height: int, among: Array) -> sparse.csc_array:
            return sparse.csc_array((among.astype(float), (rows, units)), (height, units.max() + 1))

        by_rank = [count(ranks, 2 * len(steps) + 1, among) for among in (is_attack, ~is_attack)]
        by_rank[0].eliminate_zeros()
        return cls(by_rank[0], by_rank[1], count(2 * ~alerts + ~is_attack, 4, np.ones(len(labels))))

    def metrics(self, times: Array) -> Array:
        """A row for each of `WITH_INTERVALS`, and a column for each resample. One that lacks a class gives NaN."""
        attacks, benign = self.attacks @ times, self.benign @ times
        attacks_so_far, benign_so_far = attacks.cumsum(axis=0), benign.cumsum(axis=0)
        pairs = attacks_so_far[-1] * benign_so_far[-1]
        precisions = attacks_so_far / np.maximum(attacks_so_far + benign_so_far, 1)
        found = from_counts(*(self.outcomes @ times)) | {
            "auc": (benign * (attacks_so_far - attacks / 2)).sum(axis=0) / np.maximum(pairs, 1),
            "average_precision": (attacks * precisions).sum(axis=0) / attacks_so_far[-1],
        }
        return np.where(pairs > 0, [found[name] for name in WITH_INTERVALS], np.nan)
