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
        # Runs with terms all have the same samples, and differ only in their rewards, chances and margins.
        self._terms = runs[0].task.terms
        fixed = [run.task.fixed_margins for run in runs if run.task.fixed_margins is not None]
        self._fixed_margins = torch.from_numpy(np.array(fixed, np.float32))

    def span(self, start: int, stop: int) -> Tensor:
        """The same consecutive steps for every run."""
        return torch.arange(start, stop).expand(len(self.runs), -1)

    def states(self, steps: Tensor) -> States:
        """The states shown at some steps."""
        rows = self._rows.gather(1, steps)
        values = self._states.index_select(0, rows.flatten()).view(*steps.shape, -1)
        if self._terms is None:
            return States(values)
        # Each run gets columns of its own, so that one product serves them all.
        terms, width = self._terms[rows.flatten().numpy()], self._terms.shape[1]
        columns = terms.indices + np.repeat(np.arange(len(rows)) * width, np.diff(terms.indptr[:: rows.shape[1]]))
        side_by_side = sparse.csr_array((terms.data, columns, terms.indptr), (rows.numel(), width * len(rows)))
        return States(values, side_by_side, self._fixed_margins[torch.arange(len(rows))[:, None], rows])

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
        return Policies(each, 0 if self._terms is None else self._terms.shape[1], samples, gains)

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
