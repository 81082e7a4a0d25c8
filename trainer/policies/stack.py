"""Many small networks trained as one: every product is batched over the runs."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from agent.detection.model import Array, Layers
from trainer.policies.contract import Run, Settings


class Networks:
    """One ReLU network for each run. Inputs and outputs are shaped (run, sample, value)."""

    def __init__(self, each: Sequence[Layers]) -> None:
        self.parameters = [
            torch.tensor(np.stack([layers[depth][part] for layers in each]), dtype=torch.float32, requires_grad=True)
            for depth in range(len(each[0]))
            for part in (0, 1)
        ]

    def __call__(self, inputs: Tensor) -> Tensor:
        for depth in range(0, len(self.parameters), 2):
            weights, bias = self.parameters[depth : depth + 2]
            inputs = torch.baddbmm(bias[:, None], inputs.relu() if depth else inputs, weights)
        return inputs

    def export(self) -> list[Layers]:
        """Each run's weights, copied to NumPy."""
        arrays = [parameter.detach().numpy().copy() for parameter in self.parameters]
        return [
            [(weights[run], bias[run]) for weights, bias in zip(arrays[::2], arrays[1::2], strict=True)]
            for run in range(len(arrays[0]))
        ]


def new_layers(generator: np.random.Generator, sizes: Sequence[int], last_gain: float | None = None) -> Layers:
    """Uniform weights, as torch makes them; with `last_gain`, orthogonal ones, as policy gradients want."""
    layers: Layers = []
    for inputs, outputs in pairwise(sizes):
        if last_gain is None:
            bound = inputs**-0.5
            layers.append(
                (generator.uniform(-bound, bound, (inputs, outputs)), generator.uniform(-bound, bound, outputs))
            )
        else:
            basis = np.linalg.qr(generator.standard_normal((max(inputs, outputs), min(inputs, outputs))))[0]
            gain = last_gain if len(layers) == len(sizes) - 2 else 2**0.5
            layers.append((gain * (basis if inputs >= outputs else basis.T), np.zeros(outputs)))
    return layers


def pad(array: Array, axis: int, size: int) -> Array:
    """The array with zeros added along one axis, up to `size`."""
    return np.pad(array, [(0, size - length if index == axis else 0) for index, length in enumerate(array.shape)])


class Optimiser:
    """Adam or RMSprop, with each run's gradient clipped by its own norm."""

    def __init__(self, networks: Sequence[Networks], settings: Settings, epsilon: float, rmsprop: bool = False) -> None:
        self._parameters = [parameter for network in networks for parameter in network.parameters]
        self._settings = settings
        decay = settings.weight_decay
        self._optimiser: torch.optim.Optimizer = (
            torch.optim.RMSprop(self._parameters, alpha=0.99, eps=epsilon, weight_decay=decay, foreach=True)
            if rmsprop
            else torch.optim.AdamW(self._parameters, eps=epsilon, weight_decay=decay, fused=True)
        )

    def step(self, losses: Tensor, progress: float) -> None:
        """`losses` holds one loss for each run; `progress` goes from 0 to 1."""
        gradients = torch.autograd.grad(losses.sum(), self._parameters)
        norms = torch.stack([gradient.flatten(1).norm(dim=1) for gradient in gradients]).norm(dim=0)
        shrink = (self._settings.max_gradient / (norms + 1e-6)).clamp(max=1)
        clipping = bool((shrink < 1).any())
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.mul_(shrink.view(-1, *[1] * (gradient.dim() - 1))) if clipping else gradient
        rate = self._settings.learning_rate * (1 - progress if self._settings.anneal else 1)
        self._optimiser.param_groups[0]["lr"] = rate
        self._optimiser.step()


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

    def span(self, start: int, stop: int) -> Tensor:
        """The same consecutive steps for every run."""
        return torch.arange(start, stop).expand(len(self.runs), -1)

    def states(self, steps: Tensor) -> Tensor:
        """The states shown at some steps."""
        return self._states.index_select(0, self._rows.gather(1, steps).flatten()).view(*steps.shape, -1)

    def rewards(self, steps: Tensor, actions: Tensor) -> Tensor:
        """What some actions earn at some steps."""
        return self._rewards.gather(1, 2 * steps + actions)

    def uniform(self, *shape: int) -> Tensor:
        """Random numbers from each run's own generator."""
        return torch.from_numpy(np.stack([chance.random(shape, dtype=np.float32) for chance in self.generators]))

    def networks(self, hidden: Sequence[int], outputs: int, last_gain: float | None = None) -> Networks:
        """A network for each run. One that chooses actions begins from the run's `start`, if it has one."""
        each = []
        for run, chance in zip(self.runs, self.generators, strict=True):
            states = run.task.states
            layers = run.start if run.start and outputs == 2 else None
            if layers is None:
                layers = new_layers(chance, [states.shape[1], *hidden, outputs], last_gain)
                # An input that training never shows would keep its random weights and add noise when it does appear.
                layers[0][0][~states.any(axis=0)] = 0
            each.append([(pad(layers[0][0], 0, self.width), layers[0][1]), *layers[1:]])
        return Networks(each)


def chosen(values: Tensor, actions: Tensor) -> Tensor:
    """The value of each action taken."""
    return values.gather(2, actions[..., None])[..., 0]
