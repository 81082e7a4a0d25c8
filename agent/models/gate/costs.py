"""Counts a model's errors, and says whether they cost too much more than another model's."""

from typing import NamedTuple

import numpy as np

from agent.detection.terms import Array
from agent.store.database import Database
from agent.store.settings import STATED_MISS_COST

# How many false alarms a miss costs, unless a site says otherwise. The recipes' rewards are made for this.
MISS_COST = 4
# A site may differ from the labs. The validation cost may rise by this share of the cost of missing every attack.
_VALIDATION_ALLOWANCE = 0.1


def miss_cost_at(database: Database) -> float:
    """How many false alarms a miss costs at this site."""
    return STATED_MISS_COST.load(database) or MISS_COST


class Errors(NamedTuple):
    """Counted by process."""

    misses: int
    false_alarms: int
    miss_cost: float = MISS_COST

    @property
    def cost(self) -> float:
        """In false alarms."""
        return self.miss_cost * self.misses + self.false_alarms


class Comparison(NamedTuple):
    """A model's errors beside those of the model that it is held to, and how much more they may cost."""

    where: str
    before: Errors
    after: Errors
    allowance: float

    @property
    def change(self) -> str:
        """The counts side by side, in words."""
        return (
            f"misses go from {self.before.misses} to {self.after.misses} "
            f"and false alarms from {self.before.false_alarms} to {self.after.false_alarms}"
        )

    @property
    def objection(self) -> str:
        """Empty if the cost is within the allowance."""
        return f"{self.where}, {self.change}" if self.after.cost > self.before.cost + self.allowance else ""


def count_errors(labels: Array, alerts: Array, cases: Array | None = None, miss_cost: float = MISS_COST) -> Errors:
    """Rows of one case are one process, which is flagged if any of them is."""
    cases, attacks = np.arange(len(labels)) if cases is None else cases, labels == 1
    caught = len(set(cases[attacks & alerts]))
    return Errors(len(set(cases[attacks])) - caught, len(set(cases[~attacks & alerts])), miss_cost)


class Validation(NamedTuple):
    """Rows that a model was not trained on. `matrix` holds the distinct ones, and `rows` says which each is."""

    matrix: Array
    rows: Array
    labels: Array
    cases: Array
    miss_cost: float = MISS_COST

    def errors(self, alerts: Array) -> Errors:
        """The errors of an alert or none on each row."""
        return count_errors(self.labels, alerts, self.cases, self.miss_cost)

    @property
    def allowance(self) -> float:
        """How much the cost may rise. One miss is always within it."""
        return self.miss_cost * max(1, _VALIDATION_ALLOWANCE * len(set(self.cases[self.labels == 1])))

    def compare(self, where: str, before: Array, after: Array) -> Comparison:
        """Two models, by whether each alerts on each row."""
        return Comparison(where, self.errors(before), self.errors(after), self.allowance)
