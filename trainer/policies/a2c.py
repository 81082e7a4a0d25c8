"""Advantage actor-critic: one update for each short rollout (SA-DRL, equation 29)."""

import math

import torch

from trainer.policies.advantage import VALUE_WEIGHT, actor_and_critic, advantages_of, entropy_of, sample_actions
from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import Optimiser, chosen
from trainer.policies.timelines import Timelines

DEFAULTS = Settings(learning_rate=7e-4, update_every=5, max_gradient=0.5)


def train(runs: list[Run], settings: Settings) -> list[Trained]:
    """An actor for each run."""
    length = settings.update_every
    total = math.ceil(settings.steps / length) * length
    timelines = Timelines(runs, total)
    actor, critic = actor_and_critic(timelines, settings)
    optimiser = Optimiser([actor, critic], settings, epsilon=1e-5, rmsprop=True)
    draws = timelines.uniform(total)

    for start in range(0, total, length):
        rollout = timelines.span(start, start + length)
        states = timelines.states(timelines.span(start, start + length + 1))
        log_chances, values = actor(states)[:, :-1].log_softmax(dim=2), critic(states.values)[..., 0]
        with torch.no_grad():
            actions = sample_actions(log_chances, draws.gather(1, rollout))
            rewards, discounts = timelines.rewards(rollout, actions), timelines.discounts.gather(1, rollout)
            advantages = advantages_of(rewards, values, discounts, smoothing=1.0)
            returns = advantages + values[:, :-1]
        gain = (advantages * chosen(log_chances, actions)).mean(dim=1)
        value_error = (values[:, :-1] - returns).square().mean(dim=1)
        optimiser.step(VALUE_WEIGHT * value_error - gain - settings.entropy * entropy_of(log_chances), start / total)
    return actor.trained()
