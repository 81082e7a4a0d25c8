"""An analyst's answers: what one would cover, giving it, and taking it back."""

import os
import time
from dataclasses import dataclass, field

import msgspec

from agent.detection.case import Verdict
from agent.models.versions import running_models
from agent.outputs.findings_file import flush_findings
from agent.presentation import counted
from agent.store import cases, label_outcomes, labels, resolutions
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.settings import AGENT
from agent.triage.cases.findings import label_on
from agent.triage.cases.scope import scope_of
from agent.triage.incidents.summary import incident_named
from agent.triage.labels.applying import LabelBatch, apply_labels
from agent.triage.labels.changes import Change, changes_from_labels
from agent.triage.labels.labels_in_force import revised
from agent.triage.labels.subjects import subject_of
from agent.triage.labels.targets import Target, answer_named, find_target
from agent.triage.labels.teaching import Taught, taught_by
from agent.triage.recording.recorder import recording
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
    changed: list[Change] = field(default_factory=list)
    # What it was given on, in words.
    subject: str = ""
    # True if the same answer was in force already, so that no other was stored.
    repeated: bool = False
    # The newest of another analyst's labels that it has taken the place of.
    replaced: Label | None = None

    @property
    def id(self) -> str:
        """What `undo` takes."""
        return self.labels[0].answer

    @property
    def in_words(self) -> str:
        """What happened, for the analyst."""
        label, cases = self.labels[0], counted(len(self.changed), "case")
        if label.undone:
            return f"Undone: {label.verdict} by {label.analyst} on {self.subject}. That changed {cases}."
        if self.repeated:
            return f"You have labelled it {label.verdict} already: {self.subject}."
        earlier = f" It replaces {self.replaced.analyst}'s answer, {self.replaced.verdict}." if self.replaced else ""
        return f"Labelled {label.verdict}: {self.subject}. That settled {cases}.{earlier}"


def parse_verdict(text: str) -> Verdict:
    """`malicious` or `benign`, as people write them."""
    if text.strip().lower() not in _VERDICTS:
        raise InputError(f"the verdict {text[:40]!r} is neither `malicious` nor `benign`")
    return _VERDICTS[text.strip().lower()]


def require_fitting_note(note: str) -> None:
    """A long note is refused, since cutting it would lose what somebody wrote."""
    if len(note) > MAX_NOTE_CHARACTERS:
        raise InputError(f"the note would have {len(note):,} characters, and the limit is {MAX_NOTE_CHARACTERS:,}")


def would_cover(database: Database, target: Target | list[Target], verdict: Verdict) -> list[Change]:
    """The cases that this answer would open or close, were it given now."""
    given = new_labels(target, verdict, "", "", time.time())
    return [change for change in changes_from_labels(database, revised(database, given)) if change.is_visible]


def would_teach(database: Database, target: Target | list[Target], verdict: Verdict) -> list[Taught]:
    """What the model would learn this answer against, or for."""
    labelled = (label.case for label in new_labels(target, verdict, "", "", 0.0) if label.case)
    return taught_by(labelled, verdict, running_models(database))


def give(
    database: Database,
    target: Target | list[Target],
    verdict: Verdict,
    analyst: str,
    note: str = "",
    when: float | None = None,
    resolves: bool = False,
) -> Answer:
    """Label a case, a process, an incident or a report, or several as one answer. That corrects any earlier one.

    An answer that is in force already is not stored again, unless it `resolves` an open incident: that step must
    be undone on its own.
    """
    with database.transaction():
        batch, given = LabelBatch(database), new_labels(target, verdict, analyst, note, when or time.time())
        subject, is_own_step = subject_of(database, given), False
        if resolves:
            whole = target if isinstance(target, list) else [target]
            is_own_step = any(incident_named(database, one.incident).status != "resolved" for one in whole)
            resolved = {case_id: found for one in whole for case_id, found in one.resolved_by_each().items()}
            for label in given:
                label.resolves = resolved[label.case_id]
        answer = store_answer(batch, given, is_own_step)
        answer.subject, answer.changed = subject, batch.apply()
    flush_findings(database)
    return answer


def store_answer(batch: LabelBatch, given: list[Label], is_own_step: bool = False) -> Answer:
    """The first half of `give`, for many answers at once. If it raises InputError, nothing of this one is stored."""
    database, first = batch.database, given[0]
    standing = [old for one in {new.case_id for new in given} for old in labels.on_case(database, one) if old.in_force]
    # A new answer is how an analyst asks for a label that a rollback has set aside.
    is_own_step = is_own_step or any(label_outcomes.is_set_aside(database, label.id) for label in standing)
    if not is_own_step and set(map(_meaning, standing)) == set(map(_meaning, given)):
        _add_note(database, standing, first.note)
        return Answer(standing, repeated=True)
    batch.note_questions(given)
    batch.store(given)
    of_others = (label for label in standing if label.analyst != first.analyst)
    return Answer(given, replaced=max(of_others, key=lambda label: label.time, default=None))


def close(database: Database, targets: list[Target], verdict: Verdict, analyst: str, note: str = "") -> Answer:
    """Give an answer on incidents that ends them: they were false alarms, or attacks that have been dealt with."""
    return give(database, targets, verdict, analyst, note, resolves=verdict == "malicious")


def reopen(database: Database, name: str) -> None:
    """Open a resolved incident again. Its labels stay."""
    with recording(database) as recorder:
        incident = incident_named(database, name)
        if incident.status != "resolved":
            raise InputError(f"the incident {incident.id[:8]} is {incident.status}, not resolved")
        resolving = resolutions.labels_in(database, incident.id)
        _require_given_here(database, resolving)
        resolutions.reopen(database, resolving)
        for label_id in resolving:
            recorder.reconsider_incidents(resolutions.incidents_of_label(database, label_id))


def _require_given_here(database: Database, label_ids: list[str]) -> None:
    if AGENT.load(database).is_fleet_member and not all(labels.has_case(database, one) for one in label_ids):
        raise InputError("that answer was given on the central Vedette; take it back there, and the fleet follows")


def new_labels(target: Target | list[Target], verdict: Verdict, analyst: str, note: str, when: float) -> list[Label]:
    """The labels of one answer, not yet stored."""
    require_fitting_note(note)
    answer, targets = os.urandom(8).hex(), target if isinstance(target, list) else [target]
    for one in targets:
        if not one.cases:
            raise InputError(f"the report {one.task} shows no process to label")
    distinct = {(case.id, case.slot): (case, one.task) for one in targets for case in one.to_label(verdict)}
    return [
        Label(
            id=f"{answer}-{number}",
            answer=answer,
            case_id=case.id,
            slot=case.slot,
            verdict=verdict,
            analyst=analyst[:MAX_ANALYST_CHARACTERS],
            time=when,
            note=note,
            scope=scope_of(case.snapshot, case.detector),
            task=task,
            case=case,
        )
        for number, (case, task) in enumerate(distinct.values())
    ]


def subject_of_targets(database: Database, targets: list[Target], verdict: Verdict) -> str:
    """What an answer would be given on, in words."""
    return subject_of(database, new_labels(targets, verdict, "", "", 0.0))


def _meaning(label: Label) -> tuple[object, ...]:
    return label.case_id, label.slot, label.verdict, label.analyst, label.task, label.scope


def _add_note(database: Database, standing: list[Label], note: str) -> None:
    lacking = [label for label in standing if note not in label.note]
    for label in lacking:
        label.note = "; ".join(filter(None, (label.note, note)))
        require_fitting_note(label.note)
    for label in lacking:
        labels.save(database, label)


def undo(database: Database, name: str) -> Answer:
    """Take back the answer with this id, or the one that covers the case, incident, process or report with this id."""
    with database.transaction():
        answer = answer_named(database, name) or _answer_covering(database, find_target(database, name))
        standing = [label for label in labels.of_answer(database, answer) if not label.undone] if answer else []
        if not standing:
            raise InputError(f"there is no answer to undo on {name!r}")
        _require_given_here(database, [standing[0].id])
        undone = [msgspec.structs.replace(label, undone=True) for label in standing]
        subject, changed = subject_of(database, undone), apply_labels(database, undone)
    flush_findings(database)
    return Answer(undone, changed, subject)


def _answer_covering(database: Database, target: Target) -> str | None:
    own = [label for case in target.cases for label in labels.on_case(database, case.id) if label.in_force]
    records = filter(None, (cases.find(database, case.id) for case in target.cases))
    on_repeats = filter(None, (label_on(database, record) for record in records))
    newest = max(own or on_repeats, key=lambda label: label.time, default=None)
    return newest.answer if newest else None


def last_answer(database: Database, analyst: str) -> str:
    """The id of an analyst's newest answer that is not undone."""
    label = labels.last_by(database, analyst)
    if label is None:
        raise InputError(f"{analyst} has no answer to undo")
    return label.answer
