"""Proximal policy optimisation with the clipped objective (SA-DRL, equation 27)."""

import math

import torch

from trainer.policies.advantage import VALUE_WEIGHT, actor_and_critic, advantages_of, entropy_of, sample_actions
from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import Optimiser, chosen
from trainer.policies.timelines import Timelines

DEFAULTS = Settings(learning_rate=3e-4, batch=64, update_every=2048, max_gradient=0.5)
CLIP = 0.2
SMOOTHING = 0.95


def train(runs: list[Run], settings: Settings) -> list[Trained]:
    """An actor for each run."""
    length = settings.update_every
    total = math.ceil(settings.steps / length) * length
    timelines = Timelines(runs, total)
    actor, critic = actor_and_critic(timelines, settings)
    optimiser = Optimiser([actor, critic], settings, epsilon=1e-5)

    for start in range(0, total, length):
        with torch.no_grad():
            rollout = timelines.span(start, start + length)
            states = timelines.states(timelines.span(start, start + length + 1))
            log_chances, values = actor(states)[:, :-1].log_softmax(dim=2), critic(states.values)[..., 0]
            actions = sample_actions(log_chances, timelines.uniform(length))
            before = chosen(log_chances, actions)
            rewards, discounts = timelines.rewards(rollout, actions), timelines.discounts.gather(1, rollout)
            advantages = advantages_of(rewards, values, discounts, SMOOTHING)
            returns = advantages + values[:, :-1]

        for epoch in range(settings.epochs):
            for picked in timelines.uniform(length).argsort(dim=1).split(settings.batch, dim=1):
                states = timelines.states(start + picked)
                gain = advantages.gather(1, picked)
                if settings.standardise_advantages:
                    gain = (gain - gain.mean(dim=1, keepdim=True)) / (gain.std(dim=1, keepdim=True).nan_to_num() + 1e-8)
                log_chances = actor(states).log_softmax(dim=2)
                ratio = (chosen(log_chances, actions.gather(1, picked)) - before.gather(1, picked)).exp()
                surrogate = torch.minimum(ratio * gain, ratio.clamp(1 - CLIP, 1 + CLIP) * gain).mean(dim=1)
                value_error = (critic(states.values)[..., 0] - returns.gather(1, picked)).square().mean(dim=1)
                losses = VALUE_WEIGHT * value_error - surrogate - settings.entropy * entropy_of(log_chances)
                optimiser.step(losses, (start + length * epoch / settings.epochs) / total)
    return actor.trained()
