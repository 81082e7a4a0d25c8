"""An analyst's answers: what one would cover, giving it, and taking it back."""

import os
import time
from dataclasses import dataclass

import msgspec

from agent.detection.case import Verdict
from agent.sinks.findings_file import flush_findings
from agent.store import cases, labels
from agent.store.database import Database
from agent.store.labels import Label
from agent.triage.changes import Change, carry_out, changes_from_labels
from agent.triage.labels_in_force import revised
from agent.triage.queue import kind_of
from agent.triage.recorder import recording
from agent.triage.scope import scope_of
from agent.triage.targets import Target, answer_named, find_target
from feature_spec.errors import InputError

MAX_NOTE_CHARACTERS = 2000
MAX_ANALYST_CHARACTERS = 100

_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("malicious", "m", "1", "attack", "true"), "malicious"),
    **dict.fromkeys(("benign", "b", "0", "clean", "false"), "benign"),
}


@dataclass
class Answer:
    """An answer that was given or undone, with the cases that this opened or closed."""

    labels: list[Label]
    changed: list[Change]
    # True if the same answer was in force already, so that no other was stored.
    repeated: bool = False

    @property
    def id(self) -> str:
        """What `undo` takes."""
        return self.labels[0].answer

    @property
    def in_words(self) -> str:
        """What happened, for the analyst."""
        label = self.labels[0]
        if label.undone:
            return f"Undone: {label.verdict} by {label.analyst}, which changed {len(self.changed):,}."
        if self.repeated:
            return f"You have labelled it {label.verdict} already."
        return f"Labelled {label.verdict}, which settled {len(self.changed):,}."


def parse_verdict(text: str) -> Verdict:
    """`malicious` or `benign`, as people write them."""
    if text.strip().lower() not in _VERDICTS:
        raise InputError(f"the verdict {text[:40]!r} is neither `malicious` nor `benign`")
    return _VERDICTS[text.strip().lower()]


def would_cover(database: Database, target: Target, verdict: Verdict) -> list[Change]:
    """The cases that this answer would open or close, were it given now."""
    given = _new_labels(target, verdict, "", "", time.time())
    return [change for change in changes_from_labels(database, revised(database, given)) if change.is_visible]


def give(
    database: Database, target: Target, verdict: Verdict, analyst: str, note: str = "", when: float | None = None
) -> Answer:
    """Label a case, a process or a report. That corrects any earlier answer on it."""
    with database.transaction():
        given = _new_labels(target, verdict, analyst, note, when or time.time())
        if not given:
            raise InputError(f"the report {target.task} shows no process to label")
        if standing := _same_in_force(database, given):
            for label in standing:
                _add_note(database, label, given[0].note)
            return Answer(standing, [], repeated=True)
        for label in given:
            record = None if target.task else cases.find(database, label.case_id)
            if label.case and record and (record.level, record.status) == ("unsure", "new"):
                label.question_kind = kind_of(label.case)
        changed = apply_labels(database, given)
    flush_findings(database)
    return Answer(given, changed)


def _new_labels(target: Target, verdict: Verdict, analyst: str, note: str, when: float) -> list[Label]:
    answer = os.urandom(8).hex()
    return [
        Label(
            id=f"{answer}-{number}",
            answer=answer,
            case_id=case.id,
            slot=case.slot,
            verdict=verdict,
            analyst=analyst[:MAX_ANALYST_CHARACTERS],
            time=when,
            note=note[:MAX_NOTE_CHARACTERS],
            scope=scope_of(case.snapshot, case.detector),
            task=target.task,
            case=case,
        )
        for number, case in enumerate(target.to_label(verdict))
    ]


def _same_in_force(database: Database, given: list[Label]) -> list[Label]:
    """The labels in force that say all that these do, by the same analyst; or none."""

    def meaning(label: Label) -> tuple[object, ...]:
        return label.case_id, label.slot, label.verdict, label.analyst, label.task, label.scope

    on_cases = [label for case_id in {one.case_id for one in given} for label in labels.on_case(database, case_id)]
    standing = [label for label in on_cases if label.in_force]
    return standing if set(map(meaning, standing)) == set(map(meaning, given)) else []


def _add_note(database: Database, label: Label, note: str) -> None:
    if note not in label.note:
        label.note = "; ".join(filter(None, (label.note, note)))[-MAX_NOTE_CHARACTERS:]
        labels.save(database, label)


def apply_labels(database: Database, given: list[Label]) -> list[Change]:
    """Store new or changed labels, and return the cases that this opened or closed."""
    with recording(database) as recorder:
        all_revised = revised(database, given)
        changes = changes_from_labels(database, all_revised)
        for label in all_revised.values():
            labels.save(database, label)
        recorder.reconsider(label.task for label in all_revised.values() if label.task)
        return carry_out(database, recorder, changes)


def undo(database: Database, name: str) -> Answer:
    """Take back the answer with this id, or the one that covers the case, process or report with this id."""
    with database.transaction():
        answer = answer_named(database, name) or _answer_covering(database, find_target(database, name))
        standing = [label for label in labels.of_answer(database, answer) if not label.undone] if answer else []
        if not standing:
            raise InputError(f"there is no answer to undo on {name!r}")
        undone = [msgspec.structs.replace(label, undone=True) for label in standing]
        changed = apply_labels(database, undone)
    flush_findings(database)
    return Answer(undone, changed)


def _answer_covering(database: Database, target: Target) -> str | None:
    own = [label for case in target.cases for label in labels.on_case(database, case.id) if label.in_force]
    records = filter(None, (cases.find(database, case.id) for case in target.cases))
    on_repeats = filter(None, (labels.find(database, record.label_id) for record in records if record.label_id))
    newest = max(own or on_repeats, key=lambda label: label.time, default=None)
    return newest.answer if newest else None


def last_answer(database: Database, analyst: str) -> str:
    """The id of an analyst's newest answer that is not undone."""
    label = labels.last_by(database, analyst)
    if label is None:
        raise InputError(f"{analyst} has no answer to undo")
    return label.answer
