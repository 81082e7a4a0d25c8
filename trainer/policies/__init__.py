"""The learning algorithms. Each module has `DEFAULTS` and `train(runs, settings)`; see `contract`."""

import math
from importlib import import_module
from typing import Any, cast

import msgspec
import torch

from trainer.policies.contract import Algorithm, Run, Settings, Trained

ALGORITHMS = ("dqn", "ddqn", "ppo", "a2c", "q_learning", "adversarial")
# Past this many weights in a stack, the optimiser's state no longer fits the processor's cache.
_STACK_WEIGHTS = 1_500_000


def load_algorithm(name: str) -> Algorithm:
    """The module of one of `ALGORITHMS`."""
    return cast(Algorithm, import_module(f"{__name__}.{name}"))


def settings_for(name: str, overrides: dict[str, Any]) -> Settings:
    """An algorithm's defaults with a recipe's changes."""
    return msgspec.convert(msgspec.structs.asdict(load_algorithm(name).DEFAULTS) | overrides, Settings)


def train_runs(name: str, runs: list[Run], settings: Settings) -> list[Trained]:
    """Train in stacks of even size, on one thread, so that results do not depend on the machine's cores."""
    torch.set_num_threads(1)
    width = max(run.task.states.shape[1] for run in runs)
    stacks = math.ceil(len(runs) * width * max(settings.hidden, default=2) / _STACK_WEIGHTS)
    size = math.ceil(len(runs) / stacks)
    train = load_algorithm(name).train
    # Adam's averages for unused inputs decay into denormal numbers, which are many times slower.
    torch.set_flush_denormal(True)
    try:
        trained = [one for start in range(0, len(runs), size) for one in train(runs[start : start + size], settings)]
    finally:
        torch.set_flush_denormal(False)
    # Narrower states were padded with zeros to share a stack.
    return [
        Trained([(layers[0][0][: run.task.states.shape[1]], layers[0][1]), *layers[1:]], term_weights)
        for run, (layers, term_weights) in zip(runs, trained, strict=True)
    ]
