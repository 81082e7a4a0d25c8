"""Detection as a Markov decision process, after SA-DRL: one sample a step, in a new order each episode."""

from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np

from agent.detection.model import Array


@dataclass
class Task:
    """The samples that a policy learns from, with their rewards."""

    states: Array
    # For each sample: the reward of allowing it, and of alerting on it.
    rewards: Array
    # How often each sample is drawn. Without these, an episode shows each sample exactly once.
    chances: Array | None = None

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


class DetectionEnvironment(gymnasium.Env[Array, int]):
    """Action 0 allows the sample and 1 alerts on it."""

    def __init__(self, task: Task) -> None:
        self._task = task
        bound = float(np.abs(task.states).max()) + 1
        self.observation_space = gymnasium.spaces.Box(-bound, bound, task.states.shape[1:], np.float32)
        self.action_space = gymnasium.spaces.Discrete(2)  # type: ignore[assignment]

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        """Begin an episode in a new order."""
        super().reset(seed=seed)
        self._order, self._step = self._task.episode(self.np_random), 0
        return self._observation(), {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Reward the action, and show the next sample."""
        reward = float(self._task.rewards[self._order[self._step], action])
        self._step += 1
        return self._observation(), reward, self._step == len(self._order), False, {}

    def _observation(self) -> Array:
        if self._step == len(self._order):
            return np.zeros(self._task.states.shape[1], np.float32)
        return self._task.states[self._order[self._step]].astype(np.float32)
