"""What every algorithm is given and must return."""

from dataclasses import dataclass
from typing import Annotated, Literal, NamedTuple, Protocol

import msgspec

from agent.detection.model import Array, Layers
from trainer.policies.task import Task

Positive = Annotated[int, msgspec.Meta(gt=0)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The defaults are SA-DRL's Table 3 and, where it is silent, those of Stable-Baselines3, which the paper used."""

    steps: Positive = 10_000
    hidden: tuple[Positive, ...] = (64, 64)
    learning_rate: float = 1e-3
    batch: Positive = 32
    # Steps between updates: a rollout for PPO and A2C.
    update_every: Positive = 4
    max_gradient: float = 10.0
    target_every: Positive = 10_000
    buffer: Positive = 10_000
    exploration: float = 0.05
    loss: Literal["huber", "squared"] = "huber"
    epochs: Positive = 10
    entropy: float = 0.0
    # The largest change to any input in adversarial training.
    perturbation: float = 0.0
    # The settings below are ours, and not in the papers.
    weight_decay: float = 0.0
    anneal: bool = False
    # For PPO. Where nearly every sample has one label, this magnifies them until the other action is never tried.
    standardise_advantages: bool = True
    # For the weights of a site's terms: their learning rate, and their cost beside the loss on a sample that counts 1.
    term_rate: float = 0.05
    term_cost: float = 1.0


@dataclass
class Run:
    """One network to train."""

    task: Task
    discount: float
    seed: int
    # Weights to go on from, for fine-tuning.
    start: Layers | None = None


class Trained(NamedTuple):
    """A network whose outputs rank (allow, alert), and a weight for each of its task's terms."""

    layers: Layers
    term_weights: Array


class Algorithm(Protocol):
    """What an algorithm's module holds."""

    DEFAULTS: Settings

    def train(self, runs: list[Run], settings: Settings) -> list[Trained]:
        """One policy for each run. A run's seed alone decides its chance events."""
