"""What each decision earns."""

from typing import Literal

import msgspec
import numpy as np

from agent.detection.model import Array
from feature_spec.errors import InputError

Shaping = Literal["none", "paper", "scaled"]


class Reward(msgspec.Struct, frozen=True):
    """The penalties for a miss and a false alarm, and the reward for a right decision."""

    miss: float
    false_alarm: float
    correct: float = 1.0

    @property
    def gains(self) -> tuple[float, float]:
        """How much more the right action earns than the wrong one, on a benign sample and on an attack."""
        return self.correct + self.false_alarm, self.correct + self.miss

    def with_dearer_miss(self, factor: float) -> "Reward":
        """A reward of the same size, in which catching an attack gains `factor` times as much beside the rest."""
        benign, attack = self.gains[0] * max(1 / factor, 1), self.gains[1] * max(factor, 1)
        size = sum(self.gains) / (benign + attack)
        return Reward(size * (attack - self.correct), size * (benign - self.correct), size * self.correct)

    @property
    def break_even(self) -> float:
        """The chance of attack above which alerting earns more."""
        return self.gains[0] / sum(self.gains)

    def table(self, labels: Array, novelty: Array | None = None, shaping: Shaping = "none", beta: float = 0) -> Array:
        """Each sample's reward for (allow, alert). A label between 0 and 1 is a chance, and gets the expected reward.

        `paper` adds beta times the novelty to both, as EAAMARL's equation 9 does, which cannot change the better
        action. `scaled` makes a novel attack dearer to miss, which can.
        """
        bonus = np.zeros(len(labels)) if novelty is None else beta * novelty
        miss = self.miss * (1 + bonus) if shaping == "scaled" else self.miss
        attack, benign = labels.astype(float), 1 - labels.astype(float)
        table = np.column_stack(
            [benign * self.correct - attack * miss, attack * self.correct - benign * self.false_alarm]
        )
        return (table + bonus[:, None] if shaping == "paper" else table).astype(np.float32)


NAMED = {"R1": Reward(1.0, 1.0), "R2": Reward(2.0, 0.5), "EQ9": Reward(2.0, 1.0)}


def parse_reward(text: str) -> Reward:
    """R1, R2, EQ9, or MISS:FALSE_ALARM such as 5:0.5."""
    if text.upper() in NAMED:
        return NAMED[text.upper()]
    try:
        miss, false_alarm = (abs(float(part)) for part in text.split(":"))
        if np.isfinite(miss + false_alarm):
            return Reward(miss, false_alarm)
    except ValueError:
        pass
    raise InputError(f"the reward {text!r} is not R1, R2, EQ9, or two penalties such as 5:0.5 (miss:false alarm)")
