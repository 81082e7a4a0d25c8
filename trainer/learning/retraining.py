"""Retrains on an analyst's answers, mixed with rehearsal data so that nothing else is forgotten."""

import copy

import msgspec
import numpy as np

from agent.detection.model import Array
from trainer.learning.calibration import weigh_votes
from trainer.learning.examples import Examples
from trainer.learning.fitting import Learner, train_autoencoders, train_policies
from trainer.policies.contract import Settings
from trainer.recipe import Recipe

# Each answer in a policy's buffer gets this share of the steps on its class, and all at most BUFFER_SHARE.
SHARE_PER_ANSWER = 0.03
BUFFER_SHARE = 0.3
REFINING_UPDATES = 60
SURE_LEAN = 0.4


def retrain(
    recipe: Recipe, learners: list[Learner], answers: list[Examples], effort: float, rate: float = 0.5
) -> list[Learner]:
    """New learners that know the answers. `effort` and `rate` are shares of the recipe's steps and learning rate.

    As in EAAMARL's Algorithm 1, each policy has a buffer of its own: the answers that it was unsure or wrong about.
    """
    copies, buffers = [], []
    for learner, given in zip(learners, answers, strict=True):
        leans = learner.model.assess(given.matrix).leans * np.where(given.labels, 1, -1)[:, None]
        buffers.append(leans < SURE_LEAN)
        copied = Learner(copy.deepcopy(learner.model), learner.examples + given, learner.validation, learner.seed + 1)
        copied.examples.stress = _stress(copied.examples, np.ones(len(given), bool), 0.5)
        copies.append(copied)
    # Confirmed false alarms refine the autoencoder. That moves the latent space, so the policies must follow.
    corrected = [copied for copied, given in zip(copies, answers, strict=True) if not given.labels.all()]
    if corrected:
        train_autoencoders(recipe, corrected, REFINING_UPDATES)
    members = recipe.each_policy()

    def stress_for(copied: Learner, policy: int) -> Array:
        buffer = next(buffer for other, buffer in zip(copies, buffers, strict=True) if other is copied)
        own = buffer[:, policy] if buffer.shape[1] else np.ones(len(buffer), bool)
        return _stress(copied.examples, own, members[policy].repeat_power)

    def shortened(settings: Settings) -> Settings:
        steps = max(int(settings.steps * effort), 256)
        return msgspec.structs.replace(
            settings,
            steps=steps,
            update_every=min(settings.update_every, steps // 2),
            learning_rate=settings.learning_rate * rate,
            anneal=True,
        )

    # A baseline model has no policies yet. Its first ones get the recipe's full training, in stacks of their own.
    baselines = [one for one in copies if not one.model.policies]
    others = [one for one in copies if one.model.policies]
    for group in (baselines, others):
        train_policies(recipe, group, shortened, stress_for)
    for copied in copies:
        copied.examples.stress = np.ones(len(copied.examples))
        weigh_votes(copied.model, recipe, copied.validation)
    return copies


def _stress(examples: Examples, in_buffer: Array, power: float) -> Array:
    """How many times more often to replay each row. The answers are the last rows, and `in_buffer` marks them."""
    stress, chances = np.ones(len(examples)), examples.counts**power
    stressed = np.concatenate([np.zeros(len(examples) - len(in_buffer), bool), in_buffer])
    for label in (0, 1):
        rows = stressed & (examples.labels == label)
        if rows.any():
            each = min(SHARE_PER_ANSWER, BUFFER_SHARE / rows.sum()) * chances[examples.labels == label].sum()
            stress[rows] = np.maximum(each / chances[rows], 1)
    return stress
