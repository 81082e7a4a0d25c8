"""What the two policy-gradient methods share."""

import numpy as np
import torch
from torch import Tensor

from trainer.policies.contract import Settings
from trainer.policies.stack import Networks, Policies
from trainer.policies.timelines import Timelines

VALUE_WEIGHT = 0.5


def actor_and_critic(timelines: Timelines, settings: Settings) -> tuple[Policies, Networks]:
    """The policy and value networks of each run."""
    return timelines.policies(settings.hidden, last_gain=0.01), timelines.critics(settings.hidden)


def sample_actions(log_chances: Tensor, uniform: Tensor) -> Tensor:
    """Actions drawn by the policy's chances, given uniform random numbers."""
    return (uniform < log_chances[..., 1].exp()).long()


def entropy_of(log_chances: Tensor) -> Tensor:
    """Each run's mean entropy."""
    return -(log_chances.exp() * log_chances).sum(dim=2).mean(dim=1)


def advantages_of(rewards: Tensor, values: Tensor, discounts: Tensor, smoothing: float) -> Tensor:
    """Generalised advantage estimates. `values` is one step longer than the rest."""
    errors = (rewards + discounts * values[:, 1:] - values[:, :-1]).numpy()
    carried = (discounts * smoothing).numpy()
    for step in range(errors.shape[1] - 2, -1, -1):
        errors[:, step] += carried[:, step] * errors[:, step + 1]
    return torch.from_numpy(np.ascontiguousarray(errors))
