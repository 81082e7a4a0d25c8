"""`vedette-train simulate`: learning curves of an oracle's answers, beside those of random questions."""

import copy
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import numpy as np
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.metrics import roc_auc_score

from agent.detection.model import Array
from trainer.datasets.dataset import Dataset, folds
from trainer.learning.active import Session, Strategy, new_session, run_rounds
from trainer.learning.fitting import fit_many
from trainer.learning.scoring import distinct_rows
from trainer.recipe import Recipe
from trainer.studies.metrics import decision_metrics

STARTING_LABELS = {1: 1, 0: 10}

# By strategy and metric: an array of seeds by rounds, where round 0 is before any question.
Curves = dict[str, dict[str, Array]]


def simulate(
    data: Dataset,
    recipe: Recipe,
    strategies: list[Strategy],
    rounds: int,
    queries: int,
    seeds: list[int],
    advance: Callable[[int], None] = lambda steps: None,
) -> Curves:
    """Half of the data is the test set. Every strategy starts from the same few labels, drawn from the other half."""
    recipe = msgspec.structs.replace(recipe, active_rounds=0)
    starts, pools, tests = [], [], []
    for seed in seeds:
        other, test = (data.take(rows) for rows in folds(data, 2, seed)[0])
        other, chance = other.without_early_rows(), np.random.default_rng(seed)
        drawn = [
            chance.permutation(np.flatnonzero(other.labels == label))[:count]
            for label, count in STARTING_LABELS.items()
        ]
        known = np.isin(np.arange(len(other)), np.concatenate(drawn))
        starts.append((other.take(np.flatnonzero(known)), seed))
        pools.append(other.take(np.flatnonzero(~known)))
        tests.append(test)
    learners = fit_many(recipe, starts)
    sessions = [
        new_session(copy.deepcopy(one), pool, strategy)
        for strategy in strategies
        for one, pool in zip(learners, pools, strict=True)
    ]
    prepared = [
        (test, *distinct_rows(test.columns(one.model.manifest.features)))
        for one, test in zip(learners, tests, strict=True)
    ]

    def measure(session: Session, test: Dataset, matrix: sparse.csr_array, inverse: Array) -> tuple[float, float]:
        model = session.learner.model
        labels, scores = test.by_case(model.assess(matrix.toarray()).scores[inverse])
        return decision_metrics(labels, scores >= model.manifest.thresholds.alert)["f1"], roc_auc_score(labels, scores)

    def measure_all() -> list[tuple[float, float]]:
        return [measure(session, *test) for session, test in zip(sessions, prepared * len(strategies), strict=True)]

    history = [measure_all()]
    for _ in run_rounds(recipe, sessions, rounds, queries):
        history.append(measure_all())
        advance(1)
    values = np.array(history).reshape(rounds + 1, len(strategies), len(seeds), 2)
    return {
        name: {"f1": values[:, index, :, 0].T, "auc": values[:, index, :, 1].T} for index, name in enumerate(strategies)
    }


def summarise(curves: Curves) -> dict[str, dict[str, float]]:
    """The mean over the rounds, as EAAMARL reports it. For F1 that is the area under the learning curve."""
    return {
        name: {f"{when}_{metric}": float(values[:, rounds].mean()) for metric, values in metrics.items()
               for when, rounds in (("mean", slice(1, None)), ("final", -1))}
        for name, metrics in curves.items()
    }  # fmt: skip


def curve_rows(curves: Curves, first_seed: int) -> Iterator[list[object]]:
    """The header, and a row for each strategy, seed and round."""
    yield ["questions", "seed", "round", "f1", "auc"]
    for name, metrics in curves.items():
        for (seed, number), f1 in np.ndenumerate(metrics["f1"]):
            yield [name, first_seed + seed, number, float(f1), float(metrics["auc"][seed, number])]


def plot_curves(curves: Curves, path: Path) -> None:
    """Write the learning curves as an image."""
    figure = Figure(figsize=(10, 4), layout="constrained")
    for axes, metric in zip(figure.subplots(1, 2), ("f1", "auc"), strict=True):
        for name, metrics in curves.items():
            values = metrics[metric]
            mean, error = values.mean(axis=0), values.std(axis=0) / np.sqrt(len(values))
            axes.plot(mean, label=f"{name} (mean {mean[1:].mean():.2f})")
            axes.fill_between(range(len(mean)), mean - error, mean + error, alpha=0.2)
        axes.set(xlabel="Round", ylabel=f"{metric.upper()} on the test set")
        axes.legend(title="Questions chosen by")
    figure.suptitle("Learning curves: mean and standard error over seeds")
    figure.savefig(path, dpi=120)
