"""Retrains policies on an analyst's answers, among rehearsal rows so that nothing else is forgotten.

As in EAAMARL's Algorithm 1, each policy has a buffer of its own, which stresses the answers that it was unsure or wrong
about, and is updated by its own rule under the shaped reward.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from agent.detection.model import Array
from trainer.learning.buffers import Buffer, train_on
from trainer.policies.contract import Settings, Trained
from trainer.recipe import Recipe

# The stressed answers together get at most this share of the steps on their class.
BUFFER_SHARE = 0.3
SURE_LEAN = 0.4


class Schedule(NamedTuple):
    """How hard a retraining works."""

    # From a policy's settings in its recipe to those of the retraining.
    settings: Callable[[Settings], Settings]
    # A stressed answer gets this share of the steps on its class, and at least so many times its own.
    share_per_answer: float = 0
    least_stress: float = 1

    def stress(self, labels: Array, chances: Array, is_stressed: Array) -> Array:
        """How many times more often to replay each row. The answers are the last rows, and `is_stressed` is theirs."""
        stress = np.ones(len(labels))
        stressed = np.concatenate([np.zeros(len(labels) - len(is_stressed), bool), is_stressed]) & (chances > 0)
        for label in (0, 1):
            rows = stressed & (labels == label)
            if rows.any():
                each = min(self.share_per_answer, BUFFER_SHARE / rows.sum()) * chances[labels == label].sum()
                stress[rows] = np.maximum(each / chances[rows], self.least_stress)
        return stress


def retrain(recipe: Recipe, buffers: list[Buffer], leans: list[Array], schedule: Schedule) -> list[list[Trained]]:
    """Each buffer's new policies. It ends with its answers, and `leans` has each policy's lean on those so far."""
    stressed = []
    for buffer, so_far in zip(buffers, leans, strict=True):
        sides = np.where(buffer.labels[len(buffer.labels) - len(so_far) :], 1, -1)
        # A model that has no policies yet is unsure of every answer.
        doubts = (so_far.T * sides < SURE_LEAN) if so_far.shape[1] else [sides != 0] * len(recipe.each_policy())
        stress = [
            schedule.stress(buffer.labels, buffer.counts**member.repeat_power, own)
            for member, own in zip(recipe.each_policy(), doubts, strict=True)
        ]
        stressed.append(replace(buffer, stress=np.array(stress).T))
    return train_on(recipe, stressed, schedule.settings)
