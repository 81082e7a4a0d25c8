"""Out-of-fold predictions for an ensemble, its policies and the baselines, on the same folds."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agent.detection.model import Array, Assessment, Model
from trainer.datasets.dataset import Dataset
from trainer.learning.scoring import assess
from trainer.learning.training import train_models
from trainer.recipe import Recipe
from trainer.studies.baselines import BASELINES
from trainer.studies.metrics import all_metrics

Split = tuple[Dataset, Dataset]
# A policy votes for an attack from this lean on.
_LEAST_LEAN = 1e-9


class Predictions(NamedTuple):
    """One method's, with a value for each test case."""

    cases: Array
    labels: Array
    # -1 where the method was not trained for a fold.
    folds: Array
    scores: Array
    thresholds: Array

    @property
    def alerts(self) -> Array:
        """Whether each case is flagged."""
        return self.scores >= self.thresholds


class Pool:
    """Gathers each method's predictions over the folds."""

    def __init__(self) -> None:
        self._parts: dict[str, list[Predictions]] = defaultdict(list)

    def add(self, method: str, fold: int, test: Dataset, scores: Array, threshold: float) -> None:
        """Add a score for each row. A case gets its highest."""
        labels, highest = test.by_case(scores)
        folds, thresholds = (np.full(len(labels), value) for value in (fold, threshold))
        self._parts[method].append(Predictions(np.unique(test.cases), labels, folds, highest, thresholds))

    def add_model(self, model: Model, fold: int, test: Dataset, assessment: Assessment) -> None:
        """Add an ensemble and each of its policies."""
        self.add("ensemble", fold, test, assessment.scores, model.manifest.thresholds.alert)
        for policy, leans in zip(model.manifest.policies, assessment.leans.T, strict=True):
            self.add(policy.name, fold, test, leans, _LEAST_LEAN)

    def add_recipe(self, recipe: Recipe, splits: list[Split], seed: int) -> None:
        """Train a recipe on each fold, and add it."""
        learners = train_models(recipe, [(training, seed) for training, _ in splits])
        for fold, (learner, (_, test)) in enumerate(zip(learners, splits, strict=True)):
            self.add_model(learner.model, fold, test, assess(learner.model, test))

    def add_baseline(self, name: str, splits: list[Split], seed: int) -> None:
        """Train a baseline on each fold, and add it."""
        for fold, (training, test) in enumerate(splits):
            self.add(name, fold, test, BASELINES[name].fit(training, seed)(test), BASELINES[name].threshold)

    def by_method(self) -> dict[str, Predictions]:
        """Each in the order of the cases."""
        joined = {name: list(map(np.concatenate, zip(*parts, strict=True))) for name, parts in self._parts.items()}
        return {
            name: Predictions(*(column[np.argsort(columns[0], kind="stable")] for column in columns))
            for name, columns in joined.items()
        }


def evaluate_splits(
    splits: list[Split], recipe: Recipe, baselines: Iterable[str], seed: int
) -> dict[str, dict[str, float]]:
    """Metrics by method, over the pooled test cases."""
    pool = Pool()
    pool.add_recipe(recipe, splits, seed)
    for name in baselines:
        pool.add_baseline(name, splits, seed)
    return {name: all_metrics(one.labels, one.scores, one.alerts) for name, one in pool.by_method().items()}
