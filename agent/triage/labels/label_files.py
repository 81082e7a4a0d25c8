"""Labels as CSV that is safe to open in a spreadsheet, and back."""

import base64
import sys
import time
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import msgspec

from agent.detection.case import Case, decode_case, require_sound
from agent.detection.explanation import reasons
from agent.presentation import from_spreadsheet_cell, timestamp, write_csv
from agent.store import labels
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.migrations.cases_1 import upgrade_case
from agent.store.migrations.masking_again import mask_case
from agent.triage.labels import answers
from agent.triage.labels.label_rows import LabelRow, import_rows
from agent.triage.labels.label_times import date_order, time_in
from agent.triage.labels.targets import Target, find_target
from agent.triage.recording.reranking import next_questions
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_lines, table_rows

_COLUMNS = "id verdict note analyst time detector host image command_line reasons evidence replaced_verdict"
# The number before the colon in an `evidence` cell.
LABEL_FILE_FORMAT = 3
_MAX_EVIDENCE_BYTES = 1 << 20


class _Evidence(msgspec.Struct):
    case: Case
    # Set if the label was given on a whole report.
    task: str = ""
    # The `time` cell is to the second, which does not tell the order of two answers.
    time: float | None = None


def export_labels(database: Database, file: IO[str], with_queue: bool) -> int:
    """`evidence` holds the whole case, so that a label can be imported into a state that never saw it.

    A label that was replaced has no `verdict`, so that no reader of the file takes it for one in force.
    """
    given = [label for label in reversed(labels.everything(database)) if not label.undone]
    # A label from the fleet has no case, but one that it replaced here has.
    known = {(label.case_id, label.slot): label.case for label in given if label.case}
    rows = [_cells(case, label) for label in given if (case := label.case or known.get((label.case_id, label.slot)))]
    if with_queue:
        rows += [_cells(case, None) for case in next_questions(database, sys.maxsize)]
    write_csv([_COLUMNS.split(), *([row.get(name, "") for name in _COLUMNS.split()] for row in rows)], file)
    return len(rows)


def _cells(case: Case, label: Label | None) -> dict[str, str]:
    evidence = _Evidence(case, label.task, label.time) if label else _Evidence(case)
    packed = base64.b64encode(zlib.compress(msgspec.json.encode(evidence))).decode()
    cells = {
        "id": case.id,
        "detector": case.detector,
        "host": case.snapshot.host,
        "image": case.snapshot.who.image,
        "command_line": case.snapshot.who.command_line,
        "reasons": ". ".join(reasons(case)),
        "evidence": f"v{LABEL_FILE_FORMAT}:{packed}",
    }
    if label:
        cells["verdict" if label.in_force else "replaced_verdict"] = label.verdict
        cells |= {"note": label.note, "analyst": label.analyst, "time": timestamp(label.time)}
    return cells


def import_labels(database: Database, path: Path, analyst: str, complain: Callable[[str], None]) -> Counter[str]:
    """Give each row's answer. Returns how many rows were imported, unchanged, unanswered and refused."""
    counts: Counter[str] = Counter()
    parsed, rows = [], []

    def refuse(line: int, error: InputError) -> None:
        counts["refused"] += 1
        complain(f"{path}, line {line}: {error}")

    for line, cells in _named_cells(path):
        try:
            if cells.get("verdict") or cells.get("replaced_verdict"):
                parsed.append((cells.get("time", ""), _parse_row(database, line, cells, analyst)))
            else:
                counts["unanswered"] += 1
        except InputError as error:
            refuse(line, error)
    first = date_order((cell, row.time) for cell, row in parsed)
    for cell, row in parsed:
        try:
            rows.append(_dated(row, cell, first))
        except InputError as error:
            refuse(row.line, error)
    for row, result in import_rows(database, rows):
        if isinstance(result, InputError):
            refuse(row.line, result)
        else:
            counts[result] += 1
    return counts


def _named_cells(path: Path) -> Iterator[tuple[int, dict[str, str]]]:
    rows = table_rows(read_lines(path))
    names = next(rows, (0, []))[1]
    header = [name.strip().lower().replace(" ", "_") for name in names]
    if not {"id", "verdict"} <= set(header):
        raise InputError(f"{path}: a label file needs the columns `id` and `verdict`")
    for line, cells in rows:
        if cells != names:
            yield line, {name: from_spreadsheet_cell(cell.strip()) for name, cell in zip(header, cells, strict=False)}


def _parse_row(database: Database, line: int, cells: dict[str, str], analyst: str) -> LabelRow:
    verdict = answers.parse_verdict(cells.get("verdict") or cells["replaced_verdict"])
    answers.require_fitting_note(cells.get("note", ""))
    exact_time = None
    if cells.get("evidence"):
        # The exported case is what the analyst saw; the stored one may have done more since.
        evidence = _decode_evidence(cells["evidence"])
        target, exact_time = Target([evidence.case], evidence.task), evidence.time
    else:
        target = find_target(database, cells.get("id", ""))
        if not target.cases:
            raise InputError(f"the report {target.task} shows no process to label")
    analyst = (cells.get("analyst") or analyst)[: answers.MAX_ANALYST_CHARACTERS]
    return LabelRow(target, verdict, analyst, cells.get("note", ""), exact_time, not cells.get("verdict"), line)


def _dated(row: LabelRow, cell: str, first: str) -> LabelRow:
    """The evidence's time leads, since a spreadsheet may have respelled the cell. With neither, a label is of now."""
    when = row.time or time_in(cell, first)
    if row.is_replaced and when is None:
        raise InputError("an answer that was replaced needs its `time`")
    row.time = when and min(when, time.time())
    return row


def _decode_evidence(text: str) -> _Evidence:
    version, _, packed = text.partition(":")
    if version not in (f"v{number}" for number in range(1, LABEL_FILE_FORMAT + 1)):
        raise InputError("the `evidence` cell is damaged or from a later release; empty it to label by `id`")
    try:
        encoded = zlib.decompressobj().decompress(base64.b64decode(packed), _MAX_EVIDENCE_BYTES)
        if version == "v1":
            evidence = _Evidence(upgrade_case(decode_case(encoded)))
        else:
            evidence = msgspec.json.decode(encoded, type=_Evidence)
        require_sound(evidence.case)
        if version != f"v{LABEL_FILE_FORMAT}":
            evidence.case = mask_case(evidence.case)
        if evidence.time is not None and evidence.time <= 0:
            raise ValueError("its time is out of range")
    except (ValueError, zlib.error) as error:
        raise InputError(f"the `evidence` cell is damaged ({error}); empty it to label by `id`") from error
    return evidence
