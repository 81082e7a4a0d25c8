"""Turns the rows of a label file into answers."""

import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain, product

from agent.detection.case import Case, Verdict, digest
from agent.grouping import grouped
from agent.outputs.findings_file import flush_findings
from agent.presentation import printable
from agent.store import labels
from agent.store.database import Database
from agent.store.heartbeat import daemon_is_alive
from agent.store.labels import Label
from agent.triage.cases.scope import repeat_key_of
from agent.triage.labels import answers
from agent.triage.labels.applying import LabelBatch
from agent.triage.labels.labels_in_force import revised
from agent.triage.labels.targets import Target
from feature_spec.errors import InputError

# A transaction keeps the daemon waiting, so it takes only this many cases.
CASES_A_TURN = 100
# SQLite keeps no queue of writers. One that waits tries again this often, so a shorter pause could pass it by.
_PAUSE_SECONDS = 0.1


@dataclass
class LabelRow:
    """One row that holds an answer."""

    target: Target
    verdict: Verdict
    analyst: str
    note: str
    time: float | None
    # A later answer has taken its place.
    is_replaced: bool
    line: int

    def is_said_by(self, label: Label) -> bool:
        """Whether the label has its verdict, its analyst and its note."""
        is_same_analyst = printable(self.analyst).strip() == printable(label.analyst).strip()
        return label.verdict == self.verdict and is_same_analyst and printable(self.note) in printable(label.note)


def import_rows(database: Database, rows: list[LabelRow]) -> Iterator[tuple[LabelRow, str | InputError]]:
    """Each row, with whether it was `imported` or `unchanged`, or why it was refused."""
    in_force = _repeats_together(_by_answer([row for row in rows if not row.is_replaced]))
    replaced = _replaced_by_answer([row for row in rows if row.is_replaced])
    for number, turn in enumerate(_turns([*in_force, *replaced])):
        if number and database.folder and daemon_is_alive(database.folder):
            time.sleep(_PAUSE_SECONDS)
        results: list[tuple[LabelRow, str | InputError]] = []
        with database.transaction():
            batch = LabelBatch(database)
            for together in turn:
                if together[0].is_replaced:
                    results += zip(together, _import_replaced_answer(database, together), strict=True)
                else:
                    results += product(together, [_import_answer(batch, together)])
            batch.apply()
        flush_findings(database)
        yield from results


def _repeats_together(by_answer: list[list[LabelRow]]) -> Iterator[list[LabelRow]]:
    """Each answer revises all the repeats of its case, so those on repeats are brought into one transaction.

    Answers that bear on each other keep their order, and none moves past one on a whole incident or report.
    """
    waiting: dict[str, list[list[LabelRow]]] = {}
    key_by_case: dict[str, str] = {}
    for together in by_answer:
        target = together[0].target
        if target.task or len(target.cases) > 1:
            yield from chain(*waiting.values(), [together])
            waiting.clear()
        else:
            key = key_by_case.setdefault(target.cases[0].id, repeat_key_of(target.cases[0].snapshot))
            waiting.setdefault(key, []).append(together)
    yield from chain(*waiting.values())


def _turns(by_answer: list[list[LabelRow]]) -> Iterator[list[list[LabelRow]]]:
    """The answers for each transaction. No answer is split between two."""
    turn, size = [], 0
    for together in by_answer:
        turn.append(together)
        size += sum(len(row.target.cases) for row in together)
        if size >= CASES_A_TURN or together is by_answer[-1]:
            yield turn
            turn, size = [], 0


def _by_answer(rows: list[LabelRow]) -> list[list[LabelRow]]:
    """A report's rows are one answer, in the place of the first. If they disagree, each is one on its own case."""
    found = []
    for group in grouped(rows, lambda row: row.target.task or id(row)).values():
        if len({row.verdict for row in group}) == 1:
            found.append(group)
            continue
        for row in group:
            if len(row.target.cases) == 1:
                row.target.task = ""
            found.append([row])
    return found


def _import_answer(batch: LabelBatch, rows: list[LabelRow]) -> str | InputError:
    database, first = batch.database, rows[0]
    cases = {(case.id, case.slot): case for row in rows for case in row.target.cases}
    target = replace(first.target, cases=list(cases.values()))
    labelled = target.to_label(first.verdict)
    stored = [label for case in labelled for label in labels.on_case(database, case.id) if not label.undone]
    standing = {(label.case_id, label.verdict) for label in stored if label.in_force}
    if standing == {(case.id, first.verdict) for case in labelled} and not _adds_to(stored, first):
        return "unchanged"
    # A correction must be newer than what it corrects.
    corrected = [*stored, *labels.on_task(database, target.task)]
    is_newest = first.time is not None and all(label.time < first.time for label in corrected)
    when = (first.time if is_newest else None) or time.time()
    try:
        answers.store_answer(batch, answers.new_labels(target, first.verdict, first.analyst, first.note, when))
    except InputError as error:
        return error
    return "imported"


def _adds_to(stored: list[Label], row: LabelRow) -> bool:
    """Whether a row that agrees with the labels in force is another answer all the same, as resolving is."""
    if row.time is None:
        return bool(row.note) and not any(map(row.is_said_by, stored))
    return not any(row.is_said_by(label) and (label.in_force or label.time >= math.floor(row.time)) for label in stored)


def _replaced_by_answer(rows: list[LabelRow]) -> list[list[LabelRow]]:
    """The newest first, since one of them may be all that replaces an older one on a report."""
    by_answer = grouped(rows, lambda row: (row.time or 0.0, row.analyst, row.verdict))
    return [by_answer[key] for key in sorted(by_answer, reverse=True)]


def _import_replaced_answer(database: Database, rows: list[LabelRow]) -> list[str | InputError]:
    """Store a replaced answer for the record. The labels in force stay as they are."""
    answer = os.urandom(8).hex()
    of_rows = [
        [_replaced_label(row, case, answer) for case in row.target.to_label(row.verdict) if _lacks(database, row, case)]
        for row in rows
    ]
    new = {label.id: label for own in of_rows for label in own}
    would_be = revised(database, list(new.values()))
    displaces_others = would_be.keys() != new.keys()
    results: list[str | InputError] = []
    refusal = InputError("no later answer replaces this one; give it a `verdict` to import it")
    for own in of_rows:
        is_replaced = not displaces_others and not any(would_be[label.id].in_force for label in own)
        results.append("unchanged" if not own else "imported" if is_replaced else refusal)
        for label in own if is_replaced else ():
            labels.save(database, label)
    return results


def _lacks(database: Database, row: LabelRow, case: Case) -> bool:
    """Whether this state has never held the row's answer on the case. Older files gave it its time to the second."""
    when = row.time or 0.0
    times = (when, _just_before(when), math.floor(when))
    held = (label for label in labels.on_case(database, case.id) if label.slot == case.slot and label.time in times)
    return not any(map(row.is_said_by, held))


def _just_before(when: float) -> float:
    """The rest of an answer may still be in force, and is then imported as another answer, which must be the newer."""
    return math.nextafter(when, 0)


def _replaced_label(row: LabelRow, case: Case, answer: str) -> Label:
    when = _just_before(row.time or 0.0)
    (label,) = answers.new_labels(Target([case], row.target.task), row.verdict, row.analyst, row.note, when)
    label.id, label.answer = f"{answer}-{digest(case.id, case.slot)}", answer
    return label
