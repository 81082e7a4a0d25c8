"""Runs the factorial study. Each job's result is saved as it ends, so an interrupted study goes on where it stopped."""

import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from agent.detection.model import Array, Layers, Model, margin_of
from agent.parallel import Workers
from feature_spec.errors import InputError
from trainer.datasets.dataset import Dataset, folds, hold_out
from trainer.learning.buffers import buffer_of, task_for
from trainer.learning.fitting import VALIDATION_SHARE, new_learner
from trainer.learning.scoring import on_distinct_rows
from trainer.policies import settings_for, train_runs
from trainer.policies.contract import Run
from trainer.recipe import Member, Recipe
from trainer.studies.baselines import BASELINES
from trainer.studies.metrics import all_metrics, decision_metrics


class Design(msgspec.Struct, frozen=True):
    """The study's factors. The defaults are the paper's."""

    algorithms: tuple[str, ...] = ("dqn", "ddqn", "ppo", "a2c")
    rewards: tuple[str, ...] = ("R1", "R2")
    discounts: tuple[float, ...] = (0.1, 0.5, 0.9, 0.99)
    seeds: tuple[int, ...] = (42, 123, 456)
    folds: int = 5
    fold_seed: int = 42
    steps: int = 10_000
    baselines: tuple[str, ...] = tuple(BASELINES)

    def jobs(self) -> list[tuple[str, str, int]]:
        """Each is a model, a reward and a seed, and holds the runs of every discount and fold."""
        return [*product(self.algorithms, self.rewards, self.seeds), *product(self.baselines, [""], self.seeds)]

    def runs_in(self, job: tuple[str, str, int]) -> int:
        """How many runs a job holds."""
        return self.folds * (len(self.discounts) if job[1] else 1)


class Result(msgspec.Struct):
    """One run. Baselines have no reward and no discount."""

    model: str
    reward: str
    discount: float | None
    seed: int
    fold: int
    validation: dict[str, float]
    test: dict[str, float]
    train_seconds: float
    inference_seconds: float
    # Each test case's label (int8) and score (float32), for the ROC curves.
    labels: bytes
    scores: bytes


@dataclass
class Study:
    """A design with the data to run it on."""

    data: Dataset
    design: Design
    # Gives the scaling and the sampling. The policies are the design's, with Table 3's settings.
    recipe: Recipe

    def recipe_for(self, algorithm: str, reward: str, discount: float, count: int = 1) -> Recipe:
        """A recipe for one configuration: the first member of ours, with the study's algorithm and settings."""
        recipe = self.recipe
        first = recipe.policies[0] if recipe.policies else Member(algorithm)
        settings = {"steps": self.design.steps}
        member = replace(first, algorithm=algorithm, count=count, discount=discount, reward=None, settings=settings)
        return Recipe(
            recipe.detector,
            [member],
            reward,
            recipe.logarithm,
            recipe.scaling,
            false_alarm_budget=recipe.false_alarm_budget,
        )

    def splits(self) -> list[tuple[Dataset, Dataset, Dataset]]:
        """Training, validation and test data for each fold. The winner is chosen on the validation data."""
        design, data, splits = self.design, self.data, []
        for rest, test in folds(data, design.folds, design.fold_seed):
            training, validation = hold_out(data.take(rest), VALIDATION_SHARE, design.fold_seed, fewest=2)
            splits.append((training.without_early_rows(), validation.real(), data.take(test)))
        return splits

    def fingerprint(self) -> str:
        """A digest of the data and settings, so that a study is resumed only on the same."""
        matrix, groups = self.data.matrix, self.data.notes.get("group", np.array([]))
        parts = [
            array.tobytes()
            for array in (matrix.data, matrix.indices, matrix.indptr, self.data.labels, groups.astype(str))
        ]
        return hashlib.sha256(b"".join(parts) + msgspec.json.encode([self.design, self.recipe])).hexdigest()


def _measure(
    key: tuple[str, str, float | None, int, int],
    split: tuple[Dataset, Dataset, Dataset],
    score: Callable[[Dataset], Array],
    threshold: float,
    train_seconds: float,
) -> Result:
    _, validation, test = split
    began = time.process_time()
    labels, scores = test.by_case(score(test))
    inference_seconds = time.process_time() - began
    known, guesses = validation.by_case(score(validation))
    metrics = (
        all_metrics(labels, scores, scores > threshold)
        if len(set(labels)) == 2
        else decision_metrics(labels, scores > threshold)
    )
    packed = labels.astype(np.int8).tobytes(), scores.astype(np.float32).tobytes()
    return Result(
        *key, decision_metrics(known, guesses > threshold), metrics, train_seconds, inference_seconds, *packed
    )


def run_job(study: Study, job: tuple[str, str, int]) -> list[Result]:
    """Train and measure the runs of one job."""
    (name, reward, seed), splits, results = job, study.splits(), []
    if not reward:
        for fold, split in enumerate(splits):
            began = time.process_time()
            score = BASELINES[name].fit(split[0], seed)
            seconds = time.process_time() - began
            results.append(_measure((name, "", None, seed, fold), split, score, BASELINES[name].threshold, seconds))
        return results
    recipe = study.recipe_for(name, reward, 0)
    learners = [new_learner(recipe, training, validation, seed) for training, validation, _ in splits]
    tasks = [task_for(recipe, recipe.policies[0], buffer_of(one.model, one.examples, one.seed)) for one in learners]
    cells = list(product(range(len(splits)), study.design.discounts))
    began = time.process_time()
    runs = [Run(tasks[fold], discount, seed * 100 + fold) for fold, discount in cells]
    networks = train_runs(name, runs, settings_for(name, recipe.policies[0].settings))
    seconds = (time.process_time() - began) / len(runs)
    for (fold, discount), (layers, _) in zip(cells, networks, strict=True):
        margins = partial(_margins, learners[fold].model, layers)
        results.append(_measure((name, reward, discount, seed, fold), splits[fold], margins, 0, seconds))
    return results


def run_study(study: Study, folder: Path, workers: Workers, advance: Callable[[int], None]) -> list[Result]:
    """The results of all jobs. Only those that `folder` lacks are run."""
    study.splits()  # Wrong input is reported before anything is written.
    saved = folder / "runs"
    saved.mkdir(parents=True, exist_ok=True)
    fingerprint = saved / "fingerprint"
    if fingerprint.exists() and any(saved.glob("*.json")) and fingerprint.read_text() != study.fingerprint():
        raise InputError(f"{folder} holds a study of other data or settings; give another --out, or remove it")
    if not any(saved.glob("*.json")):
        fingerprint.write_text(study.fingerprint())
    files = {job: saved / f"{'-'.join(map(str, job)).replace(':', '_')}.json" for job in study.design.jobs()}
    waiting = [job for job, file in files.items() if not file.exists()]
    advance(sum(study.design.runs_in(job) for job in files if job not in waiting))
    for number, results in workers.run(partial(run_job, study), waiting):
        unfinished = files[waiting[number]].with_suffix(".part")
        unfinished.write_bytes(msgspec.json.encode(results))
        unfinished.replace(files[waiting[number]])
        advance(len(results))
    return [result for file in files.values() for result in msgspec.json.decode(file.read_bytes(), type=list[Result])]


def _margins(model: Model, layers: Layers, data: Dataset) -> Array:
    """The Q margin, or the log odds of the policy's probability, which rank the same."""

    def gated(rows: Array) -> tuple[Array]:
        margins = margin_of(layers, model.scaled(rows))
        # A process that has shown no evidence cannot alert.
        return (np.where(model.has_evidence(rows), margins, np.minimum(margins, 0)),)

    return on_distinct_rows(data.columns(model.manifest.features), gated)[0]
