"""Out-of-fold predictions for an ensemble, its policies and the baselines, on the same folds."""

from collections import defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from agent.detection.model import Array
from trainer.datasets.dataset import Dataset
from trainer.learning.scoring import assess
from trainer.learning.training import train_models
from trainer.recipe import Recipe
from trainer.studies.baselines import BASELINES
from trainer.studies.metrics import all_metrics

Split = tuple[Dataset, Dataset]


def evaluate_splits(
    splits: list[Split],
    recipe: Recipe,
    baselines: Iterable[str],
    seed: int,
    advance: Callable[[int], None] = lambda steps: None,
) -> dict[str, dict[str, float]]:
    """Metrics by model, over the pooled test cases. `advance` is called once for the ensemble and for each baseline."""
    pooled: dict[str, list[tuple[Array, Array, Array]]] = defaultdict(list)

    def note(name: str, test: Dataset, scores: Array, threshold: float) -> None:
        labels, highest = test.by_case(scores)
        pooled[name].append((labels, highest, highest >= threshold))

    learners = train_models(recipe, [(training, seed) for training, _ in splits])
    for learner, (_, test) in zip(learners, splits, strict=True):
        manifest, assessment = learner.model.manifest, assess(learner.model, test)
        note("ensemble", test, assessment.scores, manifest.thresholds.alert)
        for policy, leans in zip(manifest.policies, assessment.leans.T, strict=True):
            note(policy.name, test, leans, 1e-9)
    advance(1)
    for name in baselines:
        for training, test in splits:
            note(name, test, BASELINES[name].fit(training, seed)(test), BASELINES[name].threshold)
        advance(1)
    return {name: all_metrics(*map(np.concatenate, zip(*parts, strict=True))) for name, parts in pooled.items()}
