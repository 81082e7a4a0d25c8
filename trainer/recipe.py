"""A recipe says how to train a model. The bundled ones are in `recipes/`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec.structs import replace

from agent.detection.model import DetectorName, State, Vote
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_yaml
from trainer.policies import ALGORITHMS, settings_for
from trainer.policies.autoencoder import Shape
from trainer.policies.contract import Positive
from trainer.rewards import Shaping, parse_reward

RECIPES = Path(__file__).parent / "recipes"

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Member(msgspec.Struct, forbid_unknown_fields=True):
    """One or more policies of an ensemble that are trained alike."""

    # dqn, ddqn, ppo, a2c, q_learning or adversarial.
    algorithm: str
    count: Positive = 1
    discount: Share = 0.1
    # A reward of its own, in place of the recipe's.
    reward: str | None = None
    # The share of steps that show an attack. Without it, an episode shows each row once.
    attack_share: Share | None = None
    # A row that occurs n times is drawn n to this power times as often.
    repeat_power: Share = 1.0
    # The algorithm's own: see `trainer.policies.contract`.
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        self.algorithm = self.algorithm.lower()
        if self.algorithm not in ALGORITHMS:
            raise ValueError(f"the algorithm {self.algorithm!r} is not one of {', '.join(ALGORITHMS)}")
        settings_for(self.algorithm, self.settings)


class AtSites(msgspec.Struct, forbid_unknown_fields=True):
    """What changes for every member when the rows come from assembled sites."""

    attack_share: Share
    steps: Positive


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    """How to train one model."""

    # ransomware or intrusion.
    detector: DetectorName
    policies: list[Member] = []
    # R1, R2, EQ9, or MISS:FALSE_ALARM such as 5:0.5.
    reward: str = "R2"
    # Whether to take log(1 + x) of each feature, before it is scaled by its standard deviation or its range.
    logarithm: bool = False
    scaling: Literal["standard", "range"] = "standard"
    # The attention autoencoder's shape, and what the policies see: raw features, its latent vector, or both.
    autoencoder: Shape | None = None
    state: State = "raw"
    # How novelty changes the reward (none, paper or scaled: see `Reward.table`), and its weight.
    shaping: Shaping = "none"
    beta: float = 0.0
    # mean, majority, auc or auc-majority.
    vote: Vote = "mean"
    # For tables: whether the policies' own vote decides, or a probability calibrated to the table's share of attacks.
    threshold: Literal["vote", "calibrated"] = "vote"
    # For recordings: the share of benign processes that may alert.
    false_alarm_budget: Share = 0.001
    # The most that synthetic rows may have of the steps on either class.
    synthetic_share: Share = 1.0
    at_sites: AtSites | None = None
    # Rounds of Algorithm 1 within training, on a pool kept back from the first fit.
    active_rounds: Annotated[int, msgspec.Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        try:
            for reward in (self.reward, *(member.reward for member in self.policies if member.reward)):
                parse_reward(reward)
        except InputError as error:
            raise ValueError(str(error)) from error
        if self.autoencoder is None and (self.state != "raw" or self.shaping != "none" or not self.policies):
            raise ValueError("a recipe without `autoencoder` needs `policies`, `state: raw` and `shaping: none`")

    def for_sites(self) -> "Recipe":
        """How often an act occurs at a site is the very thing to learn there, so no row's count may be damped."""
        if self.at_sites is None:
            return self
        share, longer = self.at_sites.attack_share, dict.fromkeys(("steps", "buffer"), self.at_sites.steps)
        members = [
            replace(one, attack_share=share, repeat_power=1.0, settings=one.settings | longer) for one in self.policies
        ]
        return replace(self, policies=members)

    def each_policy(self) -> list[Member]:
        """The member behind each policy, in the model's order."""
        return [member for member in self.policies for _ in range(member.count)]


def load_recipe(name: str) -> Recipe:
    """A bundled recipe by name, or a YAML file."""
    bundled = {path.stem: path for path in sorted(RECIPES.rglob("*.yaml"))}
    path = bundled.get(name.lower(), Path(name))
    if not path.is_file():
        raise InputError(f"there is no recipe {name!r}; give a YAML file or one of {', '.join(bundled)}")
    return read_yaml(path, Recipe)
