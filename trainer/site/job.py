"""What one detector's fine-tuning starts from."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.gate.costs import MISS_COST
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from trainer.site.base_model import BaseModel

# Among a model's figures: in how many wrappings the gate tried harmless commands.
WRAPPINGS_TRIED = "wrappings_tried"


@dataclass
class Job:
    """The running model, its base, the labels and the site's settings."""

    running: Model
    base: BaseModel
    # Oldest first, without those that a rollback has set aside.
    labels: list[Label]
    # By label: the outcomes of those that the last attempt did not learn.
    unlearnt: dict[str, LabelOutcome]
    budget: float
    miss_cost: float
    vouched_for: bool
    # By label: how each stands with the running model.
    outcomes: dict[str, LabelOutcome]
    # Under a budget or a cost of the site's own: the model that would keep to it with no labels.
    untaught: Model | None = None

    @property
    def held_back(self) -> dict[str, LabelOutcome]:
        """The labels that a gate has refused."""
        return {key: outcome for key, outcome in self.unlearnt.items() if outcome.fate == "held_back"}

    def among(self, ids: Iterable[str]) -> Array:
        """For each label: whether it is one of these."""
        wanted = set(ids)
        return np.array([label.id in wanted for label in self.labels], bool)

    @property
    def has_new_base(self) -> bool:
        """Whether the running model is built on an earlier one."""
        manifest = self.running.manifest
        return (manifest.base.version if manifest.base else manifest.version) != self.base.model.manifest.version

    @property
    def is_untried(self) -> bool:
        """Whether the running model is a site's that no gate has tried on harmless commands."""
        return bool(self.running.site) and WRAPPINGS_TRIED not in self.running.manifest.figures

    @property
    def new(self) -> list[bool]:
        """For each label: whether no gate has passed or refused it yet, on this base."""
        judged = {*self.unlearnt, *(() if self.has_new_base else self.running.manifest.labels)}
        return [label.id not in judged for label in self.labels]

    @property
    def why_stale(self) -> str:
        """What makes the running model out of date, however few labels are new."""
        manifest = self.running.manifest
        if self.has_new_base:
            return f"it is built on {self.base.model.manifest.version} now"
        if set(manifest.labels if manifest.base else ()) - {label.id for label in self.labels}:
            return "labels that were undone or corrected are forgotten"
        if self.is_untried:
            return "it had not been tried on harmless commands"
        if manifest.figures.get("miss_cost", MISS_COST) != self.miss_cost:
            return "the cost of a miss has changed"
        return "the false-alarm budget has changed" if manifest.figures.get("budget", 0) != self.budget else ""
