"""Fine-tunes a model on labels, and lets the result through only if it is no worse."""

from dataclasses import dataclass, replace

import numpy as np

from agent.detection.model import Calibration, Model
from trainer.datasets.dataset import Dataset
from trainer.learning.examples import collapse
from trainer.learning.fitting import Learner
from trainer.learning.gentler import gentler_steps
from trainer.learning.retraining import retrain
from trainer.learning.scoring import assess
from trainer.metrics import decision_metrics
from trainer.recipe import Recipe

EFFORT = 0.6
RATE = 0.25
# Training has its luck, so a few candidates are made, and the first that passes is taken.
ATTEMPTS = 4
FEWEST_TO_HOLD_BACK = 4


@dataclass
class Decision:
    """Whether a fine-tuned model may run, and why."""

    candidate: Learner
    promoted: bool
    reason: str
    figures: dict[str, float]


def errors_of(model: Model, data: Dataset) -> dict[str, float]:
    """A model's misses, false alarms and their cost, counted by case."""
    if not len(data):
        return {"misses": 0, "false_alarms": 0, "cost": 0}
    labels, scores = data.by_case(assess(model, data).scores)
    metrics = decision_metrics(labels, scores >= model.manifest.thresholds.alert)
    return {name: metrics[name] for name in ("misses", "false_alarms", "cost")}


def fine_tune(running: Learner, recipe: Recipe, labelled: Dataset, is_new: np.ndarray) -> Decision:
    """A quarter of the new labels is held back from a trial model, which tests whether the others generalise."""
    new = np.random.default_rng(running.seed).permutation(np.flatnonzero(is_new))
    held = np.isin(np.arange(len(labelled)), new[: len(new) // FEWEST_TO_HOLD_BACK])
    held_back, features = labelled.take(np.flatnonzero(held)), running.model.manifest.features
    answers = [collapse(labelled, features), collapse(labelled.take(np.flatnonzero(~held)), features)]
    starts = [replace(running, seed=running.seed + 10 * attempt) for attempt in range(ATTEMPTS) for _ in answers]
    trained = retrain(recipe, starts, answers * ATTEMPTS, EFFORT, RATE)
    for learner in trained:
        # The labels stay in the state database, so the model's own memory does not grow.
        learner.examples = running.examples
        if learner.model.policies and not running.model.policies:
            learner.model.manifest.calibration = Calibration()  # From a baseline's novelty to the policies' vote.
    # Each attempt gave a candidate, from all the labels, and its trial model.
    pairs = list(zip(trained[::2], trained[1::2], strict=True))
    steps = [lambda learner: learner, *gentler_steps(running, labelled)]
    tests = {"validation": running.validation, "held_back": held_back, "labels": labelled, "new": labelled.take(new)}
    running_errors = {key: errors_of(running.model, data) for key, data in tests.items()}
    decisions = (
        _judge(step(candidate), step(trial).model, tests, running_errors)
        for step in steps
        for candidate, trial in pairs
    )
    first = next(decisions)
    return first if first.promoted else next((decision for decision in decisions if decision.promoted), first)


def _judge(
    candidate: Learner, trial: Model, tests: dict[str, Dataset], running_errors: dict[str, dict[str, float]]
) -> Decision:
    compared = {
        "validation": (candidate.model, "the frozen validation set"),
        "held_back": (trial, "the held-back labels"),
        "labels": (candidate.model, "the labels themselves"),
    }
    figures: dict[str, float] = {}
    objections, comparisons = [], []
    for key, (model, name) in compared.items():
        before, after = running_errors[key], errors_of(model, tests[key])
        figures |= {f"{key}_{metric}": value for metric, value in after.items()}
        figures |= {f"{key}_{metric}_before": value for metric, value in before.items()}
        comparison = (
            f"on {name}, misses go from {before['misses']} to {after['misses']} "
            f"and false alarms from {before['false_alarms']} to {after['false_alarms']}"
        )
        if len(tests[key]):
            comparisons.append(comparison)
        if after["misses"] > before["misses"] or after["false_alarms"] > before["false_alarms"]:
            objections.append(comparison)
    # A candidate that shrugged wrong labels off is unharmed, but to promote it would call them learnt.
    corrections, unlearnt = (
        errors["misses"] + errors["false_alarms"]
        for errors in (running_errors["new"], errors_of(candidate.model, tests["new"]))
    )
    if unlearnt > corrections / 2:
        objections.append(f"{unlearnt} of the {corrections} labels that correct the running model were not learnt")
    reason = f"not safe: {'; '.join(objections)}" if objections else f"no worse: {'; '.join(comparisons)}"
    return Decision(candidate, not objections, reason, figures)
