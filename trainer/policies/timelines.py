"""The environments of a stack of runs, drawn ahead, and the networks that start in them."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from agent.detection.model import Layers
from trainer.policies.contract import Run
from trainer.policies.stack import Networks, Policies, States, new_layers, pad


class Timelines:
    """What each run's environment shows at each step. Steps are given as (run, sample) tensors."""

    def __init__(self, runs: list[Run], steps: int) -> None:
        self.runs = runs
        self.generators = [np.random.default_rng(run.seed) for run in runs]
        self.width = max(run.task.states.shape[1] for run in runs)
        # Runs on the same fold share one copy of its states.
        shared = {id(run.task.states): run.task.states for run in runs}
        offsets = dict(zip(shared, np.cumsum([0, *map(len, shared.values())]), strict=False))
        self._states = torch.from_numpy(np.vstack([pad(states, 1, self.width) for states in shared.values()])).float()
        drawn = [run.task.timeline(chance, steps + 1) for run, chance in zip(runs, self.generators, strict=True)]
        pairs = list(zip(runs, (order for order, _ in drawn), strict=True))
        self._rows = torch.tensor(np.stack([order + offsets[id(run.task.states)] for run, order in pairs]))
        self._rewards = torch.tensor(np.stack([run.task.rewards[order] for run, order in pairs])).flatten(1)
        # The discount of what follows each step: nothing follows an episode's end.
        self.discounts = torch.tensor(np.stack([~ends for _, ends in drawn])) * torch.tensor(
            [[run.discount] for run in runs]
        )
        # Runs with terms do not share their states, so one row number serves for both.
        terms = [run.task.terms for run in runs if run.task.terms is not None]
        fixed = [run.task.fixed_margins for run in runs if run.task.fixed_margins is not None]
        self._terms = _side_by_side(terms) if terms else None
        self._fixed_margins = torch.from_numpy(np.concatenate(fixed or [[]])).float()

    def span(self, start: int, stop: int) -> Tensor:
        """The same consecutive steps for every run."""
        return torch.arange(start, stop).expand(len(self.runs), -1)

    def states(self, steps: Tensor) -> States:
        """The states shown at some steps."""
        rows = self._rows.gather(1, steps)
        values = self._states.index_select(0, rows.flatten()).view(*steps.shape, -1)
        if self._terms is None:
            return States(values)
        return States(values, self._terms[rows.flatten().numpy()], self._fixed_margins[rows])

    def rewards(self, steps: Tensor, actions: Tensor) -> Tensor:
        """What some actions earn at some steps."""
        return self._rewards.gather(1, 2 * steps + actions)

    def uniform(self, *shape: int) -> Tensor:
        """Random numbers from each run's own generator."""
        return torch.from_numpy(np.stack([chance.random(shape, dtype=np.float32) for chance in self.generators]))

    def policies(self, hidden: Sequence[int], last_gain: float | None = None) -> Policies:
        """A policy for each run. It begins from the run's `start`, if it has one, and with no weight on any term."""
        pairs = zip(self.runs, self.generators, strict=True)
        each = [self._padded(run.start or _new_for(run, chance, [*hidden, 2], last_gain)) for run, chance in pairs]
        samples = [1 if run.task.chances is None else run.task.chances.sum() for run in self.runs]
        gains = None if last_gain else torch.tensor([run.task.gains for run in self.runs])
        return Policies(each, 0 if self._terms is None else self._terms.shape[1] // len(each), samples, gains)

    def critics(self, hidden: Sequence[int]) -> Networks:
        """A new value network for each run."""
        pairs = zip(self.runs, self.generators, strict=True)
        return Networks([self._padded(_new_for(run, chance, [*hidden, 1], 1.0)) for run, chance in pairs])

    def _padded(self, layers: Layers) -> Layers:
        return [(pad(layers[0][0], 0, self.width), layers[0][1]), *layers[1:]]


def _new_for(run: Run, chance: np.random.Generator, sizes: list[int], last_gain: float | None) -> Layers:
    layers = new_layers(chance, [run.task.states.shape[1], *sizes], last_gain)
    # An input that training never shows would keep its random weights and add noise when it does appear.
    layers[0][0][~run.task.states.any(axis=0)] = 0
    return layers


def _side_by_side(each: list[sparse.csr_array]) -> sparse.csr_array:
    """Each run has rows and columns of its own, so that one product serves them all."""
    width = each[0].shape[1]
    moved = [
        sparse.csr_array((one.data, one.indices + run * width, one.indptr), (one.shape[0], width * len(each)))
        for run, one in enumerate(each)
    ]
    return sparse.vstack(moved, "csr", np.float32)
