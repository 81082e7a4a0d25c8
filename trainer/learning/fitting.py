"""Trains ensembles from a recipe. Several fits go together, so that their runs share stacks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from agent.detection.model import Manifest, Model, Policy
from feature_spec.extractors.history import HistoryFacts
from feature_spec.spec import EVIDENCE, load_spec
from trainer.datasets.dataset import Dataset, hold_out
from trainer.learning.buffers import Buffer, buffer_of, train_on
from trainer.learning.calibration import calibrate
from trainer.learning.examples import Examples, collapse, useful_features
from trainer.policies import autoencoder
from trainer.policies.contract import Trained
from trainer.recipe import Recipe

VALIDATION_SHARE = 0.15


@dataclass
class Learner:
    """A model with what it learns from."""

    model: Model
    examples: Examples
    validation: Dataset
    seed: int

    def can_train(self, recipe: Recipe) -> bool:
        """Whether there are policies to train. They need an attack to learn from."""
        return bool(recipe.policies and self.examples.labels.any())


def fit_many(recipe: Recipe, jobs: list[tuple[Dataset, int]], keep_validation: bool = False) -> list[Learner]:
    """One model for each training set and seed. Validation data is held out only where something needs it."""
    if any(data.at_sites.any() for data, _ in jobs):
        recipe = recipe.for_sites()
    learners, jobs = [], [(data.without_noisy_matches(), seed) for data, seed in jobs]
    as_recorded = []
    for data, seed in jobs:
        data = data.without_early_rows()
        needed = keep_validation or data.of_processes or recipe.vote.startswith("auc")
        training, validation = hold_out(data, VALIDATION_SHARE, seed) if needed else (data, data)
        learners.append(learner := new_learner(recipe, training, validation.as_recorded(), seed))
        # Assembled sites have only processes with a sign, beside which the plainest process would be novel.
        if training.at_sites.any():
            learner = replace(learner, examples=collapse(training.as_recorded(), learner.model.manifest.features, seed))
        as_recorded.append(learner)
    train_autoencoders(recipe, as_recorded)
    train_policies(recipe, [learner for learner in learners if learner.can_train(recipe)])
    for learner, (data, _) in zip(learners, jobs, strict=True):
        calibrate(learner.model, recipe, learner.examples, learner.validation, data.as_recorded())
    return learners


def new_learner(recipe: Recipe, training: Dataset, validation: Dataset, seed: int) -> Learner:
    """A learner with its features and scaler, and no networks yet."""
    features = useful_features(training)
    examples = collapse(training, features, seed)
    manifest = Manifest(
        detector=recipe.detector,
        spec=training.spec,
        features=features,
        policy_inputs=_policy_inputs(training, features),
        logarithm=recipe.logarithm,
        state=recipe.state,
        vote=recipe.vote,
        recipe=msgspec.to_builtins(recipe),
    )
    model = Model(manifest, np.zeros(len(features), np.float32), np.ones(len(features), np.float32))
    values = model.scaled(examples.matrix.astype(np.float64))
    if recipe.scaling == "standard":
        model.centre = np.average(values, axis=0, weights=examples.counts).astype(np.float32)
        spread = np.sqrt(np.average((values - model.centre) ** 2, axis=0, weights=examples.counts))
    else:
        # Zero stays zero, and a feature that was always small in training is not magnified.
        spread = np.maximum(np.abs(values).max(axis=0), np.log(2) if recipe.logarithm else 0)
    model.scale = np.where(spread > 1e-6, spread, 1).astype(np.float32)
    return Learner(model, examples, validation, seed)


def _policy_inputs(training: Dataset, features: list[str]) -> list[str]:
    """Empty if they are all the features."""
    if not training.spec:
        return []
    spec, of_history = load_spec(training.spec), list(HistoryFacts.feature_names)
    # Data with no history would leave those inputs' weights as they were drawn, to move scores at random at a site.
    has_history = training.columns(of_history).count_nonzero()
    hidden = set(spec.feature_names).difference(spec.policy_inputs) if has_history else {EVIDENCE, *of_history}
    return [name for name in features if name not in hidden] if hidden.intersection(features) else []


def train_autoencoders(recipe: Recipe, learners: list[Learner], updates: int | None = None) -> None:
    """On benign rows alone. A model that has an autoencoder goes on from it."""
    if recipe.autoencoder is None:
        return
    training_sets = []
    for learner in learners:
        benign = learner.examples.take(learner.examples.labels == 0)
        rows = learner.model.what_was_done(learner.model.scaled(benign.matrix)).astype(np.float32)
        chances = np.sqrt(benign.counts) * benign.stress
        training_sets.append(autoencoder.TrainingSet(rows, chances, learner.seed, learner.model.autoencoder))
    shape = msgspec.structs.replace(recipe.autoencoder, updates=updates or recipe.autoencoder.updates)
    if updates:
        shape = msgspec.structs.replace(shape, learning_rate=shape.learning_rate / 5)
    for learner, training_set, networks in zip(
        learners, training_sets, autoencoder.train(training_sets, shape), strict=True
    ):
        learner.model.autoencoder = networks
        if not training_set.start:
            errors = learner.model.encode(training_set.rows)[1]
            learner.model.manifest.usual_error = max(float(np.average(errors, weights=training_set.chances)), 1e-4)


def train_policies(
    recipe: Recipe,
    learners: list[Learner],
    train: Callable[[Recipe, list[Buffer]], list[list[Trained]]] = train_on,
) -> None:
    """Gives each learner the policies that `train` makes of its examples. One that exists goes on from its weights."""
    buffers = [buffer_of(learner.model, learner.examples, learner.seed) for learner in learners]
    for learner, policies in zip(learners, train(recipe, buffers), strict=True):
        learner.model.policies = [policy.layers for policy in policies]
        learner.model.manifest.policies = learner.model.manifest.policies or [
            Policy(f"{member.algorithm}-{index + 1}", member.algorithm)
            for index, member in enumerate(recipe.each_policy())
        ]
