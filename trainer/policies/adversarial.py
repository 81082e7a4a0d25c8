"""Q-learning on clean and on perturbed states (EAAMARL, equation 7)."""

import torch
from torch import Tensor

from agent.detection.model import Layers
from trainer.policies import dqn
from trainer.policies.contract import Run, Settings

DEFAULTS = Settings(target_every=500, perturbation=0.1)


def clean_and_worst_loss(loss_on: dqn.Loss, states: Tensor, settings: Settings) -> Tensor:
    """One signed gradient step approximates the worst perturbation within the bound."""
    probe = states.clone().requires_grad_()
    (slope,) = torch.autograd.grad(loss_on(probe).sum(), probe)
    return (loss_on(states) + loss_on(states + settings.perturbation * slope.sign())) / 2


def train(runs: list[Run], settings: Settings) -> list[Layers]:
    """A Q-network for each run."""
    return dqn.train(runs, settings, total_loss=clean_and_worst_loss)
