"""Double DQN: the online network picks the next action and the target network values it (SA-DRL, equation 26)."""

from torch import Tensor

from trainer.policies import dqn
from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.stack import Policies, States, chosen

DEFAULTS = Settings(target_every=500)


def double_value(online: Policies, target: Policies, following: States) -> Tensor:
    """The target network's value of the action that the online network prefers."""
    return chosen(target(following), online(following).argmax(dim=2))


def train(runs: list[Run], settings: Settings) -> list[Trained]:
    """A Q-network for each run."""
    return dqn.train(runs, settings, next_value=double_value)
