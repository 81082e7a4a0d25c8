"""Deep Q-learning with a replay buffer and a target network (SA-DRL, equation 25)."""

import copy
from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import Optimiser, Policies, States, chosen
from trainer.policies.timelines import Timelines

DEFAULTS = Settings()
WARM_UP_STEPS = 100
EXPLORING_SHARE = 0.1

Loss = Callable[[States], Tensor]


def best_target_value(online: Policies, target: Policies, following: States) -> Tensor:
    """The target network's value of its own best action."""
    return target(following).amax(dim=2)


def clean_loss(loss_on: Loss, states: States, settings: Settings) -> Tensor:
    """The loss on the states as they are."""
    return loss_on(states)


def train(
    runs: list[Run],
    settings: Settings,
    next_value: Callable[[Policies, Policies, States], Tensor] = best_target_value,
    total_loss: Callable[[Loss, States, Settings], Tensor] = clean_loss,
) -> list[Trained]:
    """A Q-network for each run. Variants of DQN replace `next_value` or `total_loss`."""
    steps, stride = settings.steps, settings.update_every
    timelines = Timelines(runs, steps)
    online = timelines.policies(settings.hidden)
    target = copy.deepcopy(online)
    optimiser = Optimiser([online], settings, epsilon=1e-8)
    error = functional.smooth_l1_loss if settings.loss == "huber" else functional.mse_loss

    # The replay buffer is just the actions taken: the timeline holds the rest of each transition.
    actions = (timelines.uniform(steps) < 0.5).long()
    epsilon = (1 - (1 - settings.exploration) * torch.arange(steps) / (EXPLORING_SHARE * steps)).clamp(
        settings.exploration
    )
    greedy = (timelines.uniform(steps) >= epsilon) & (torch.arange(steps) >= WARM_UP_STEPS)
    draws = timelines.uniform(steps // stride, settings.batch)

    for update, now in enumerate(range(stride, steps + 1, stride)):
        with torch.no_grad():
            recent = slice(now - stride, now)
            if greedy[:, recent].any():
                best = online(timelines.states(timelines.span(now - stride, now))).argmax(dim=2)
                actions[:, recent] = torch.where(greedy[:, recent], best, actions[:, recent])
            if now % settings.target_every < stride:
                for old, new in zip(target.parameters, online.parameters, strict=True):
                    old.copy_(new)
            if now <= WARM_UP_STEPS:
                continue
            replayed = now - 1 - (draws[:, update] * min(now, settings.buffer)).long().clamp(max=now - 1)
            taken = actions.gather(1, replayed)
            goal = timelines.rewards(replayed, taken)
            if any(run.discount for run in runs):
                future = next_value(online, target, timelines.states(replayed + 1))
                goal += timelines.discounts.gather(1, replayed) * future

        def loss_on(states: States, taken: Tensor = taken, goal: Tensor = goal) -> Tensor:
            return error(chosen(online(states), taken), goal, reduction="none").mean(dim=1)

        optimiser.step(total_loss(loss_on, timelines.states(replayed), settings), now / steps)
    return online.trained()
