"""Detection as a Markov decision process, after SA-DRL: one sample a step, in a new order each episode."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from agent.detection.model import Array


@dataclass
class Task:
    """The samples that a policy learns from, with their rewards."""

    states: Array
    # For each sample: the reward of allowing it, and of alerting on it.
    rewards: Array
    # How often each sample is drawn. Without these, an episode shows each sample exactly once.
    chances: Array | None = None
    # At a site, each sample also has terms, such as its words. A policy adds a weight for each to its network's margin.
    terms: sparse.csr_array | None = None
    # With terms, for each sample: a margin to begin from, and 1 if the network's own is added to it, or else 0.
    fixed_margins: Array | None = None
    # With terms: what the right action gains on a benign sample, and on an attack. No true margin is beyond these.
    gains: tuple[float, float] = (1, 1)

    def episode(self, generator: np.random.Generator) -> Array:
        """The order of one episode's samples."""
        count = len(self.states)
        if self.chances is None:
            return generator.permutation(count)
        return generator.choice(count, size=max(count, 1024), p=self.chances / self.chances.sum())

    def timeline(self, generator: np.random.Generator, steps: int) -> tuple[Array, Array]:
        """The sample at each step, and whether its episode ends there.

        No action changes what comes next, so a whole run can be drawn ahead.
        """
        episodes = [self.episode(generator)]
        while len(episodes) * len(episodes[0]) < steps:
            episodes.append(self.episode(generator))
        ends = (np.arange(steps) + 1) % len(episodes[0]) == 0
        return np.concatenate(episodes)[:steps], ends
