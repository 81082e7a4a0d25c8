"""Double DQN: the online network picks the next action and the target network values it (SA-DRL, equation 26)."""

from torch import Tensor

from agent.detection.model import Layers
from trainer.policies import dqn
from trainer.policies.contract import Run, Settings
from trainer.policies.stack import Networks, chosen

DEFAULTS = Settings(target_every=500)


def double_value(online: Networks, target: Networks, following: Tensor) -> Tensor:
    """The target network's value of the action that the online network prefers."""
    return chosen(target(following), online(following).argmax(dim=2))


def train(runs: list[Run], settings: Settings) -> list[Layers]:
    """A Q-network for each run."""
    return dqn.train(runs, settings, next_value=double_value)
