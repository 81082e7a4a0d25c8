"""Q-learning with a linear Q-function: no replay and no target network (EAAMARL, equation 4)."""

import torch

from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import Optimiser, chosen
from trainer.policies.timelines import Timelines

DEFAULTS = Settings(hidden=(), learning_rate=0.01, update_every=16, exploration=0.3, anneal=True)


def train(runs: list[Run], settings: Settings) -> list[Trained]:
    """A Q-function for each run."""
    timelines = Timelines(runs, settings.steps)
    values = timelines.policies(settings.hidden)
    optimiser = Optimiser([values], settings, epsilon=1e-8)
    exploring = timelines.uniform(settings.steps) < settings.exploration
    coin = (timelines.uniform(settings.steps) < 0.5).long()

    for start in range(0, settings.steps, settings.update_every):
        steps = timelines.span(start, min(start + settings.update_every, settings.steps))
        estimates = values(timelines.states(steps))
        with torch.no_grad():
            actions = torch.where(exploring.gather(1, steps), coin.gather(1, steps), estimates.argmax(dim=2))
            future = timelines.discounts.gather(1, steps) * values(timelines.states(steps + 1)).amax(dim=2)
            goal = timelines.rewards(steps, actions) + future
        optimiser.step((chosen(estimates, actions) - goal).square().mean(dim=1), start / settings.steps)
    return values.trained()
