"""A task as a Gymnasium environment, so that Stable-Baselines3 can be measured beside our own algorithms."""

from typing import Any

import gymnasium
import numpy as np

from agent.detection.model import Array
from trainer.policies.task import Task


class DetectionEnvironment(gymnasium.Env[Array, int]):
    """Action 0 allows the sample and 1 alerts on it."""

    def __init__(self, task: Task) -> None:
        self._task = task
        bound = float(np.abs(task.states).max()) + 1
        self.observation_space = gymnasium.spaces.Box(-bound, bound, task.states.shape[1:], np.float32)
        self.action_space = gymnasium.spaces.Discrete(2)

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
