"""What `evaluate` reports of its predictions: figures with intervals, cautions, and the predictions themselves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from agent.detection.model import Array
from agent.presentation import counted
from trainer.datasets.dataset import Dataset, spread_benign_group
from trainer.datasets.feature_tables import naming_columns
from trainer.studies.crossvalidation import Predictions
from trainer.studies.intervals import RESAMPLES, intervals, summarise
from trainer.studies.metrics import decision_metrics
from trainer.studies.predicting import verdicts

# With fewer groups of either class, resampling gives intervals that are too narrow.
_ENOUGH_UNITS = 10


@dataclass
class Evaluation:
    """Every method's predictions for the same cases, by seed."""

    tested: Dataset
    by_seed: dict[int, dict[str, Predictions]]

    @cached_property
    def _cases(self) -> Dataset:
        return self.tested.take(np.unique(self.tested.cases, return_index=True)[1])

    @cached_property
    def _units(self) -> Array:
        """What is resampled: the groups, or else the cases."""
        cases = self._cases
        units = cases.notes.get("group", cases.cases)
        if "group" in cases.notes and not cases.of_processes:
            units = spread_benign_group(units, cases.labels)
        return np.unique(units, return_inverse=True)[1]

    @cached_property
    def _fewest_units(self) -> int:
        return min(len(np.unique(self._units[self._cases.labels == label])) for label in (0, 1))

    @cached_property
    def always_alerting(self) -> dict[str, float]:
        """The metrics of flagging every case."""
        return decision_metrics(self._cases.labels, np.ones(len(self._cases)))

    @cached_property
    def figures(self) -> dict[str, dict[str, float]]:
        """By method. One group of a class has no spread to measure, so then there are no intervals."""
        labels, seeds = self._cases.labels, list(self.by_seed.values())
        runs = {name: [(one[name].scores, one[name].alerts) for one in seeds] for name in seeds[0]}
        ends = intervals(labels, self._units, runs) if self._fewest_units > 1 else {}
        always = {f"always_alerting_{name}": self.always_alerting[name] for name in ("f1", "cost")}
        return {name: summarise(labels, each) | ends.get(name, {}) | always for name, each in runs.items()}

    def remarks(self) -> Iterator[str]:
        """What the figures are of, and what to beware of."""
        unit = "group" if self._units.max() + 1 < len(self._cases) else "case"
        if len(self.by_seed) > 1:
            yield f"Each figure is the mean over the seeds {', '.join(map(str, self.by_seed))}."
        if self._fewest_units > 1:
            yield (
                f"Each interval is the middle 95% of that figure over {RESAMPLES:,} resamples of the "
                f"{counted(self._units.max() + 1, unit)} tested. The models are not trained again for them."
            )
        if "group" in self._cases.notes and self._units.max() >= len(set(self._cases.notes["group"])):
            yield "One group holds most benign cases and no attack, so each of its cases counts as a group."
        if self._fewest_units < _ENOUGH_UNITS:
            outcome = "the intervals are too narrow" if self._fewest_units > 1 else "there are no intervals"
            yield f"warning: one class has only {counted(self._fewest_units, unit)}, so {outcome}"
        always, ensemble = self.always_alerting, self.figures["ensemble"]
        wins = [f"a cost of {always['cost']:,} against {ensemble['cost']:,.0f}"] * (always["cost"] <= ensemble["cost"])
        wins += [f"an F1 of {always['f1']:.4f} against {ensemble['f1']:.4f}"] * (always["f1"] >= ensemble["f1"])
        if wins:
            yield f"warning: always alerting does at least as well as the ensemble here, with {' and '.join(wins)}"

    def prediction_rows(self) -> Iterator[list[Any]]:
        """The header, and a row for each seed, method and case."""
        named = naming_columns(self._cases)
        named.pop("meta_time", None)
        yield [*named, "seed", "fold", "method", "score", "threshold", "verdict"]
        names = list(zip(*named.values(), strict=True))
        for seed, methods in self.by_seed.items():
            for method, one in methods.items():
                columns = (one.folds.tolist(), one.scores.tolist(), one.thresholds.tolist(), verdicts(one.alerts))
                for cells, fold, *rest in zip(names, *columns, strict=True):
                    yield [*cells, seed, None if fold < 0 else fold, method, *rest]
