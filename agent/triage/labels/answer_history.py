"""The answers that bear on some cases, with those that a later one has replaced."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from agent.grouping import grouped
from agent.store import cases, labels
from agent.store.database import Database
from agent.store.labels import Label
from agent.triage.cases.findings import label_on
from agent.triage.labels.subjects import subject_of


@dataclass
class GivenAnswer:
    """One answer, as the page or the report of some cases shows it."""

    # Those of its labels that bear on the cases.
    labels: list[Label]
    # All that it was given on, in words.
    subject: str
    # It was given on another case, and reaches these only as repeats of that.
    is_on_repeat: bool
    # It was given on nothing but these.
    is_on_these_alone: bool

    @property
    def label(self) -> Label:
        """It gives the answer's id, verdict, analyst and time."""
        return self.labels[0]

    @property
    def standing(self) -> Literal["in force", "replaced", "undone"]:
        """It is in force while any of these labels is."""
        if any(label.in_force for label in self.labels):
            return "in force"
        return "undone" if self.label.undone else "replaced"

    @property
    def note(self) -> str:
        """Giving an answer again on some of its cases adds to the notes of those alone."""
        notes = dict.fromkeys(label.note for label in self.labels)
        return "; ".join(note for note in notes if not any(other.startswith(f"{note}; ") for other in notes) and note)

    @property
    def given_on(self) -> str:
        """The subject, and that it is not what the reader is looking at if it is not."""
        return f"a repeat elsewhere, {self.subject}" if self.is_on_repeat else self.subject


class AnswerHistory:
    """Use one for one page or report. It reads an answer once, however many incidents that covers."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._subjects: dict[str, tuple[str, set[str]]] = {}

    def on(self, case_ids: Iterable[str]) -> list[GivenAnswer]:
        """All that were given on these cases, or on a repeat whose label decides one of them. The newest come first."""
        database, own = self._database, set(case_ids)
        records = filter(None, (cases.find(database, case_id) for case_id in own))
        deciding = filter(None, (label_on(database, record) for record in records))
        bearing = sorted(own | {label.case_id for label in deciding})
        given = (label for case_id in bearing for label in labels.on_case(database, case_id))
        found = [self._answer(its_labels, own) for its_labels in grouped(given, lambda label: label.answer).values()]
        return sorted(found, key=lambda one: (one.label.time, one.label.answer), reverse=True)

    def _answer(self, bearing: list[Label], own: set[str]) -> GivenAnswer:
        answer = bearing[0].answer
        if answer not in self._subjects:
            whole = labels.of_answer(self._database, answer)
            self._subjects[answer] = subject_of(self._database, whole), {label.case_id for label in whole}
        subject, given_on = self._subjects[answer]
        return GivenAnswer(bearing, subject, is_on_repeat=own.isdisjoint(given_on), is_on_these_alone=given_on <= own)
