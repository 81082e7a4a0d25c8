"""From rows and rewards to trained policies. First training, `simulate` and `finetune` all go through here."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from agent.detection.model import Array, Layers, Model
from trainer.learning.examples import Examples
from trainer.policies import settings_for, train_runs
from trainer.policies.contract import Run, Settings, Trained
from trainer.policies.task import Task
from trainer.recipe import Member, Recipe
from trainer.rewards import parse_reward


class AtSite(NamedTuple):
    """At a site, each policy adds a network of its own and weights for terms to the base model's margin."""

    terms: sparse.csr_array
    # For each row and policy.
    base_margins: Array
    # Where the policy's own network counts.
    reads_network: Array
    # These rows are rewarded by what the base policy believes, and not by a label: that keeps them where they are.
    is_rehearsed: Array
    # How many times dearer than in the recipe's reward the site makes a miss.
    miss_factor: float


@dataclass
class Buffer:
    """The rows that one ensemble learns from."""

    states: Array
    novelty: Array
    labels: Array
    # How many samples each row counts as.
    counts: Array
    synthetic: Array
    seed: int
    # The network that each policy goes on from, if there are any.
    networks: list[Layers]
    # For each row and policy: how much more often than its count says the row is replayed.
    stress: Array | None = None
    site: AtSite | None = None


def buffer_of(model: Model, examples: Examples, seed: int) -> Buffer:
    """Examples as a model's policies see them."""
    states, novelty = model.states(examples.matrix)
    return Buffer(
        states.astype(np.float32), novelty, examples.labels, examples.counts, examples.synthetic, seed, model.policies
    )


def task_for(recipe: Recipe, member: Member, buffer: Buffer, policy: int = 0) -> Task:
    """What one policy learns from: the shaped rewards, and how often each row is drawn."""
    reward, labels, site = parse_reward(member.reward or recipe.reward), buffer.labels, buffer.site
    if site:
        beliefs = expit(site.base_margins[:, policy] + np.log(np.divide(*reward.gains)))
        reward, labels = reward.with_dearer_miss(site.miss_factor), np.where(site.is_rehearsed, beliefs, labels)
    task = Task(buffer.states, reward.table(labels, buffer.novelty, recipe.shaping, recipe.beta))
    stress = np.ones(len(labels)) if buffer.stress is None else buffer.stress[:, policy]
    if site:
        margins = np.column_stack([site.base_margins[:, policy], site.reads_network])
        task = replace(task, terms=site.terms, fixed_margins=margins, gains=reward.gains)
    elif member.attack_share is None and (stress == 1).all() and buffer.counts.sum() <= 4 * len(labels):
        rows = np.repeat(np.arange(len(labels)), buffer.counts.round().astype(int))
        return Task(task.states[rows], task.rewards[rows])
    return replace(task, chances=_chances(recipe, member, buffer, stress))


def _chances(recipe: Recipe, member: Member, buffer: Buffer, stress: Array) -> Array:
    chances = buffer.counts**member.repeat_power * stress
    if recipe.shaping == "scaled":
        chances = chances * (1 + recipe.beta * buffer.novelty)
    for members in (buffer.labels == 0, buffer.labels == 1):
        made_up, real = chances[members & buffer.synthetic].sum(), chances[members & ~buffer.synthetic].sum()
        if real and made_up > recipe.synthetic_share * (made_up + real):
            chances[members & buffer.synthetic] *= (
                recipe.synthetic_share / (1 - recipe.synthetic_share) * real / made_up
            )
    if member.attack_share is not None:
        for label, share in ((0, 1 - member.attack_share), (1, member.attack_share)):
            members = buffer.labels == label
            chances[members] *= share / max(chances[members].sum(), 1e-12)
    return chances


def train_on(
    recipe: Recipe, buffers: list[Buffer], adjust: Callable[[Settings], Settings] = lambda settings: settings
) -> list[list[Trained]]:
    """Each buffer's policies, each by its own algorithm. `adjust` is for those that go on from a network."""
    trained: list[list[Trained]] = [[] for _ in buffers]
    first = 0
    for member in recipe.policies if buffers else ():
        runs = []
        for buffer in buffers:
            task = task_for(recipe, member, buffer, first)
            for policy in range(first, first + member.count):
                if policy > first and buffer.stress is not None:
                    task = task_for(recipe, member, buffer, policy)
                start = buffer.networks[policy] if buffer.networks else None
                runs.append(Run(task, member.discount, buffer.seed * 1000 + policy, start))
        settings = settings_for(member.algorithm, member.settings)
        results = train_runs(member.algorithm, runs, adjust(settings) if runs[0].start else settings)
        for number, policies in enumerate(trained):
            policies += results[number * member.count : (number + 1) * member.count]
        first += member.count
    return trained
