"""Labels as CSV that is safe to open in a spreadsheet, and back."""

import base64
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import msgspec

from agent.detection.case import Case, Verdict, decode_case, require_sound
from agent.detection.explanation import reasons
from agent.presentation import from_spreadsheet_cell, timestamp, write_csv
from agent.store import labels
from agent.store.database import Database
from agent.store.migrations.cases_1 import upgrade_case
from agent.triage import answers
from agent.triage.reranking import next_questions
from agent.triage.targets import Target, find_target
from feature_spec.errors import InputError
from feature_spec.formats.batch import BadRecord
from feature_spec.formats.values import parse_time
from feature_spec.text import read_lines, table_rows

_COLUMNS = "id verdict note analyst time detector host image command_line reasons evidence".split()  # noqa: SIM905
# The number before the colon in an `evidence` cell.
LABEL_FILE_FORMAT = 2
_MAX_EVIDENCE_BYTES = 1 << 20


class _Evidence(msgspec.Struct):
    case: Case
    # Set if the label was given on a whole report.
    task: str = ""


@dataclass
class _Row:
    target: Target
    verdict: Verdict
    analyst: str
    note: str
    time: float | None


def export_labels(database: Database, file: IO[str], with_queue: bool) -> int:
    """`evidence` holds the whole case, so that a label can be imported into a state that never saw it."""
    entries = [
        (_Evidence(label.case, label.task), [label.verdict, label.note, label.analyst, timestamp(label.time)])
        for label in reversed(labels.in_force(database))
        if label.case
    ]
    if with_queue:
        entries += [(_Evidence(case), ["", "", "", ""]) for case in next_questions(database, sys.maxsize)]
    rows = []
    for evidence, answer in entries:
        case, who = evidence.case, evidence.case.snapshot.who
        packed = base64.b64encode(zlib.compress(msgspec.json.encode(evidence))).decode()
        shown = [case.detector, case.snapshot.host, who.image, who.command_line, ". ".join(reasons(case))]
        rows.append([case.id, *answer, *shown, f"v{LABEL_FILE_FORMAT}:{packed}"])
    write_csv([_COLUMNS, *rows], file)
    return len(rows)


def import_labels(database: Database, path: Path, analyst: str, complain: Callable[[str], None]) -> Counter[str]:
    """Give each row's answer. Returns how many rows were imported, unchanged, unanswered and refused."""
    counts: Counter[str] = Counter()
    rows = []
    for line, cells in _named_cells(path):
        try:
            if cells.get("verdict"):
                rows.append(_parse_row(database, cells, analyst))
            else:
                counts["unanswered"] += 1
        except InputError as error:
            counts["refused"] += 1
            complain(f"{path}, line {line}: {error}")
    for together in _by_answer(rows):
        counts[_import_answer(database, together)] += len(together)
    return counts


def _named_cells(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    rows = table_rows(read_lines(path))
    names = next(rows, (0, []))[1]
    header = [name.strip().lower() for name in names]
    if not {"id", "verdict"} <= set(header):
        raise InputError(f"{path}: a label file needs the columns `id` and `verdict`")
    for line, cells in rows:
        if cells != names:
            yield line, {name: from_spreadsheet_cell(cell.strip()) for name, cell in zip(header, cells, strict=False)}


def _parse_row(database: Database, cells: dict[str, str], analyst: str) -> _Row:
    verdict = answers.parse_verdict(cells["verdict"])
    answers.require_fitting_note(cells.get("note", ""))
    if cells.get("evidence"):
        # The exported case is what the analyst saw; the stored one may have done more since.
        evidence = _decode_evidence(cells["evidence"])
        target = Target([evidence.case], evidence.task)
    else:
        target = find_target(database, cells.get("id", ""))
        if not target.cases:
            raise InputError(f"the report {target.task} shows no process to label")
    try:
        when = min(parse_time(cells.get("time", "")), time.time())
    except BadRecord:
        when = None  # A spreadsheet may have respelled it. The label then dates from its import.
    return _Row(target, verdict, cells.get("analyst") or analyst, cells.get("note", ""), when)


def _by_answer(rows: list[_Row]) -> list[list[_Row]]:
    """A report's rows are one answer, in the place of the first. If they disagree, each is one on its own case."""
    together: dict[str | int, list[_Row]] = {}
    for number, row in enumerate(rows):
        together.setdefault(row.target.task or number, []).append(row)
    found = []
    for group in together.values():
        if len({row.verdict for row in group}) == 1:
            found.append(group)
            continue
        for row in group:
            if len(row.target.cases) == 1:
                row.target.task = ""
            found.append([row])
    return found


def _import_answer(database: Database, rows: list[_Row]) -> str:
    first = rows[0]
    cases = {(case.id, case.slot): case for row in rows for case in row.target.cases}
    target = replace(first.target, cases=list(cases.values()))
    labelled = target.to_label(first.verdict)
    standing = [label for case in labelled for label in labels.on_case(database, case.id) if label.in_force]
    if {(label.case_id, label.verdict) for label in standing} == {(case.id, first.verdict) for case in labelled}:
        return "unchanged"
    # A correction must be newer than what it corrects.
    corrects = standing or (target.task and labels.on_task(database, target.task))
    answers.give(database, target, first.verdict, first.analyst, first.note, None if corrects else first.time)
    return "imported"


def _decode_evidence(text: str) -> _Evidence:
    version, _, packed = text.partition(":")
    if version not in ("v1", f"v{LABEL_FILE_FORMAT}"):
        raise InputError("the `evidence` cell is damaged or from a later release; empty it to label by `id`")
    try:
        encoded = zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_EVIDENCE_BYTES)
        if version == "v1":
            evidence = _Evidence(upgrade_case(decode_case(encoded)))
        else:
            evidence = msgspec.json.decode(encoded, type=_Evidence)
        require_sound(evidence.case)
    except (ValueError, zlib.error) as error:
        raise InputError(f"the `evidence` cell is damaged ({error}); empty it to label by `id`") from error
    return evidence
