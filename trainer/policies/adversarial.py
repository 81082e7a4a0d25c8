"""Q-learning on clean and on perturbed states (EAAMARL, equation 7)."""

import torch
from torch import Tensor

from trainer.policies import dqn
from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import States

DEFAULTS = Settings(target_every=500, perturbation=0.1)


def clean_and_worst_loss(loss_on: dqn.Loss, states: States, settings: Settings) -> Tensor:
    """One signed gradient step approximates the worst perturbation within the bound."""
    probe = states.values.clone().requires_grad_()
    (slope,) = torch.autograd.grad(loss_on(states._replace(values=probe)).sum(), probe)
    worst = states._replace(values=states.values + settings.perturbation * slope.sign())
    return (loss_on(states) + loss_on(worst)) / 2


def train(runs: list[Run], settings: Settings) -> list[Trained]:
    """A Q-network for each run."""
    return dqn.train(runs, settings, total_loss=clean_and_worst_loss)
