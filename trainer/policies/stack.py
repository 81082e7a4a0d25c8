"""Many small networks trained as one: every product is batched over the runs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from agent.detection.model import Array, Layers
from trainer.policies.contract import Settings, Trained

# Terms' rate rises over this share of a run. The dozens that most rows share all move together at first, and full steps
# would throw the margins so far that no gradient leads back.
_WARM_UP = 0.2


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


class States(NamedTuple):
    """What each run's environment shows at some steps: see `Task`. `terms` has a row for each run and step."""

    values: Tensor
    terms: sparse.csr_array | None = None
    fixed_margins: Tensor | None = None


class _SumOfWeights(torch.autograd.Function):
    """Terms times weights. SciPy does this several times faster than torch's own sparse products."""

    @staticmethod
    def forward(context: Any, weights: Tensor, terms: sparse.csr_array) -> Tensor:
        context.terms = terms
        return torch.from_numpy(terms @ weights.detach().numpy())

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None]:
        return torch.from_numpy(context.terms.T @ slopes[0].numpy()), None


class Policies:
    """For each run: a network that ranks (allow, alert), and weights that move its margin by a state's terms."""

    def __init__(self, each: Sequence[Layers], terms: int, samples: Sequence[float], gains: Tensor | None) -> None:
        """`gains` is for networks whose outputs are values: see `Task`."""
        self.networks, self.gains = Networks(each), gains
        self.term_weights = torch.zeros(len(each), terms, requires_grad=True)
        self.parameters = [*self.networks.parameters, *([self.term_weights] if terms else [])]
        # How many samples each run's task counts as. The more there are, the less the weights' cost matters.
        self.samples = torch.tensor(samples, dtype=torch.float32)

    def __call__(self, states: States) -> Tensor:
        outputs = self.networks(states.values)
        if states.fixed_margins is None:
            return outputs
        margins = outputs[..., 1] - outputs[..., 0]
        margins = states.fixed_margins[..., 0] + states.fixed_margins[..., 1] * margins
        margins = margins + _SumOfWeights.apply(self.term_weights.flatten(), states.terms).view_as(margins)
        if self.gains is not None:
            # Evidence adds up without end, but a value cannot. Unbounded, a sure sample would count as an error.
            benign, attack = self.gains.T[..., None]
            margins = (benign + attack) * torch.sigmoid(margins + (benign / attack).log()) - benign
        return outputs.mean(dim=2, keepdim=True) + torch.stack([-margins, margins], dim=2) / 2

    def trained(self) -> list[Trained]:
        """Each run's policy, copied to NumPy."""
        return list(map(Trained, self.networks.export(), self.term_weights.detach().numpy().copy()))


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
    """Adam or RMSprop, with each run's gradient clipped by its own norm. No term's weight goes below zero."""

    def __init__(
        self, networks: Sequence[Networks | Policies], settings: Settings, epsilon: float, rmsprop: bool = False
    ) -> None:
        self._parameters = [parameter for network in networks for parameter in network.parameters]
        self._with_terms = [one for one in networks if isinstance(one, Policies) and one.term_weights.numel()]
        self._settings = settings
        of_terms = [one.term_weights for one in self._with_terms]
        others = [one for one in self._parameters if not any(one is weights for weights in of_terms)]
        groups: list[dict[str, Any]] = [{"params": others}, {"params": of_terms, "weight_decay": 0}]
        decay = settings.weight_decay
        self._optimiser: torch.optim.Optimizer = (
            torch.optim.RMSprop(groups, alpha=0.99, eps=epsilon, weight_decay=decay, foreach=True)
            if rmsprop
            else torch.optim.AdamW(groups, eps=epsilon, weight_decay=decay, fused=True)
        )

    def step(self, losses: Tensor, progress: float) -> None:
        """`losses` holds one loss for each run; `progress` goes from 0 to 1."""
        for one in self._with_terms:
            losses = losses + self._settings.term_cost / 2 * one.term_weights.square().sum(dim=1) / one.samples
        gradients = torch.autograd.grad(losses.sum(), self._parameters)
        norms = torch.stack([gradient.flatten(1).norm(dim=1) for gradient in gradients]).norm(dim=0)
        shrink = (self._settings.max_gradient / (norms + 1e-6)).clamp(max=1)
        clipping = bool((shrink < 1).any())
        for parameter, gradient in zip(self._parameters, gradients, strict=True):
            parameter.grad = gradient.mul_(shrink.view(-1, *[1] * (gradient.dim() - 1))) if clipping else gradient
        rates = self._settings.learning_rate, self._settings.term_rate * min(progress / _WARM_UP, 1)
        for group, rate in zip(self._optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * (1 - progress if self._settings.anneal else 1)
        self._optimiser.step()
        for one in self._with_terms:
            one.term_weights.detach().clamp_(min=0)


def chosen(values: Tensor, actions: Tensor) -> Tensor:
    """The value of each action taken."""
    return values.gather(2, actions[..., None])[..., 0]
