"""What the running model has learnt of the labels in force, and which of them a rollback has set aside."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.models.versions import running_models
from agent.presentation import counted
from agent.store import label_outcomes, labels
from agent.store.database import Database
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from agent.store.settings import LAST_ATTEMPTS
from feature_spec.errors import InputError
from feature_spec.process import shorten

_SHORTEST_ID = 4
_LONGEST_COMMAND = 120


class Learning(msgspec.Struct):
    """How one detector's labels stand with its running model."""

    labels: int
    learnt: int
    not_learnt: int
    set_aside: int
    # Those that wait for the next fine-tuning.
    new: int
    # Labels that the model has learnt, though they were undone or corrected since.
    undone: int

    @property
    def in_words(self) -> str:
        """Empty if there is nothing to say."""
        parts = (
            (self.labels, f"{self.learnt:,} of {counted(self.labels, 'label')} learnt"),
            (self.not_learnt, f"{self.not_learnt:,} not learnt"),
            (self.set_aside, f"{self.set_aside:,} set aside by a rollback"),
            (self.new, f"{self.new:,} waiting for the next fine-tuning"),
            (self.undone, f"{counted(self.undone, 'undone or corrected label')} not forgotten yet"),
        )
        return "; ".join(text for count, text in parts if count)


def outcomes_under(database: Database, running: Model, case_id: str = "") -> list[LabelOutcome]:
    """For each of its detector's labels in force, or those on one case. The newest come first."""
    manifest = running.manifest
    outcomes, built_from = (
        label_outcomes.of_slot(database, manifest.slot, manifest.version, case_id),
        {*manifest.labels},
    )
    # A model that was built elsewhere, or by an earlier release, came without outcomes.
    if unknown := {one.label_id: one for one in outcomes if one.fate == "new" and one.label_id in built_from}:
        given = [label for label in labels.in_force(database, manifest.slot) if label.id in unknown]
        judged = Judge({manifest.slot: running}).cases_of(label.case.snapshot for label in given if label.case)
        for label, case in zip(given, judged, strict=True):
            agrees, outcome = (case.level == "alert") == (label.verdict == "malicious"), unknown[label.id]
            outcome.fate, outcome.why = ("learnt", "") if agrees else ("not_learnt", "other evidence outweighs it")
    return outcomes


def outcomes_on_case(database: Database, slot: str, case_id: str) -> list[LabelOutcome]:
    """Those of the labels in force on one case."""
    running = running_models(database).get(slot) if labels.on_case(database, case_id) else None
    return outcomes_under(database, running, case_id) if running else []


class Lesson(NamedTuple):
    """A label with its outcome, for a list."""

    label: Label
    command: str
    outcome: LabelOutcome


def lessons_of(database: Database, outcomes: Iterable[LabelOutcome]) -> list[Lesson]:
    """Each outcome with the label that it is about."""
    found = ((labels.find(database, one.label_id, with_case=True), one) for one in outcomes)
    return [Lesson(label, command_of(label), outcome) for label, outcome in found if label]


def command_of(label: Label) -> str:
    """What was answered, in one short line."""
    snapshot = label.case.snapshot if label.case else None
    return shorten(snapshot.who.command_line or snapshot.who.image, _LONGEST_COMMAND) if snapshot else ""


def learning_of(database: Database, running: Model, outcomes: Iterable[LabelOutcome]) -> Learning:
    """Counts what `outcomes_under` gave."""
    fates = Counter(outcome.fate for outcome in outcomes)
    return Learning(
        labels=fates.total(),
        learnt=fates["learnt"],
        not_learnt=fates["not_learnt"] + fates["held_back"],
        set_aside=fates["set_aside"],
        new=fates["new"] + fates["asked_for"],
        undone=len(labels.ids_out_of_force(database).intersection(running.manifest.labels)),
    )


def learning_by_slot(database: Database) -> dict[str, Learning]:
    """For each running model."""
    running = running_models(database)
    return {slot: learning_of(database, model, outcomes_under(database, model)) for slot, model in running.items()}


def learn_again(database: Database, names: list[str], only: str | None = None) -> str:
    """Give the next fine-tuning the labels that were set aside: all, or those with these cases' or answers' ids."""
    with database.transaction():
        aside = {
            slot: [one for one in outcomes_under(database, model) if one.fate == "set_aside"]
            for slot, model in running_models(database).items()
            if only in (None, slot)
        }
        wanted = _named([one for each in aside.values() for one in each], names)
        asked = (LabelOutcome(one.label_id, one.case_id, "asked_for") for one in wanted.values())
        label_outcomes.save(database, "", asked)
        slots = (slot for slot, each in aside.items() if any(one.label_id in wanted for one in each))
        LAST_ATTEMPTS.save(database, LAST_ATTEMPTS.load(database) | dict.fromkeys(slots, ""))
    return f"The next fine-tuning will try {counted(len(wanted), 'label')} again."


def _named(aside: list[LabelOutcome], names: list[str]) -> dict[str, LabelOutcome]:
    if not aside:
        raise InputError("no label is set aside")
    found = [] if names else aside
    for name in (name.strip().lower() for name in names):
        # A label's id is its answer's, a hyphen and a number.
        fitting = [
            one
            for one in aside
            if one.label_id == name or one.case_id.startswith(name) or one.label_id.partition("-")[0].startswith(name)
        ]
        if len(name) < _SHORTEST_ID or not fitting:
            raise InputError(f"no label that is set aside has the id {name[:40]!r}; `vedette models labels` lists them")
        found += fitting
    return {one.label_id: one for one in found}
