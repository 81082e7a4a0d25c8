"""Labels as CSV that is safe to open in a spreadsheet, and back."""

import base64
import csv
import io
import time
import zlib
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import IO

import msgspec

from agent.detection.case import Case, Verdict, decode_case, require_sound
from agent.detection.explanation import reasons
from agent.presentation import from_spreadsheet_cell, spreadsheet_cell, timestamp
from agent.store import queue
from agent.store.answers import find_target, label_cases, label_target
from agent.store.database import Database
from agent.store.labels import in_force, select_labels
from feature_spec.errors import InputError
from feature_spec.formats.batch import BadRecord
from feature_spec.formats.values import parse_time
from feature_spec.text import open_text, read_bytes, table_rows

COLUMNS = (
    "id",
    "verdict",
    "note",
    "analyst",
    "time",
    "detector",
    "host",
    "image",
    "command_line",
    "reasons",
    "evidence",
)
_VERDICTS: dict[str, Verdict] = {
    **dict.fromkeys(("malicious", "m", "1", "attack", "true"), "malicious"),
    **dict.fromkeys(("benign", "b", "0", "clean", "false"), "benign"),
}
_EVIDENCE_FORMAT = "v1:"
_MAX_EVIDENCE_BYTES = 1 << 20


def parse_verdict(text: str) -> Verdict:
    if text.strip().lower() not in _VERDICTS:
        raise InputError(f"the verdict {text[:40]!r} is neither `malicious` nor `benign`")
    return _VERDICTS[text.strip().lower()]


def write_rows(rows: list[list[object]], file: IO[str]) -> None:
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows([spreadsheet_cell(cell) for cell in row] for row in rows)


def export_labels(database: Database, file: IO[str], with_queue: bool) -> int:
    """`evidence` holds the whole case, so that a label can be imported into a state that never saw it."""
    labels = reversed(in_force(select_labels(database, with_cases=True)))
    entries = [(one.case, [one.verdict, one.note, one.analyst, timestamp(one.time)]) for one in labels if one.case]
    if with_queue:
        entries += [(item.case, ["", "", "", ""]) for item in queue.ranked_items(database, queue.depth(database))]
    rows: list[list[object]] = [list(COLUMNS)]
    for case, answer in entries:
        who = case.snapshot.who
        evidence = _EVIDENCE_FORMAT + base64.b64encode(zlib.compress(msgspec.json.encode(case))).decode()
        rows.append(
            [
                case.uid,
                *answer,
                case.detector,
                case.snapshot.host,
                who.image,
                who.command_line,
                ". ".join(reasons(case)),
                evidence,
            ]
        )
    write_rows(rows, file)
    return len(entries)


def import_labels(database: Database, path: Path, analyst: str, complain: Callable[[str], None]) -> Counter[str]:
    rows = table_rows(open_text(io.BytesIO(read_bytes(path))))
    header = [name.strip().lower() for name in next(rows, (0, []))[1]]
    if not {"id", "verdict"} <= set(header):
        raise InputError(f"{path}: a label file needs the columns `id` and `verdict`")
    counts: Counter[str] = Counter()
    for line, cells in rows:
        try:
            row = {name: from_spreadsheet_cell(cell.strip()) for name, cell in zip(header, cells, strict=False)}
            counts[_import_row(database, row, analyst) if cells != header else "unchanged"] += 1
        except InputError as error:
            counts["refused"] += 1
            complain(f"{path}, line {line}: {error}")
    return counts


def _import_row(database: Database, row: dict[str, str], analyst: str) -> str:
    if not row.get("verdict"):
        return "unanswered"
    verdict, note, author = parse_verdict(row["verdict"]), row.get("note", ""), row.get("analyst") or analyst
    # The exported case is what the analyst saw; the stored one may have done more since.
    cases, task = (
        ([_decode_evidence(row["evidence"])], "") if row.get("evidence") else find_target(database, row.get("id", ""))
    )
    standing = [label for case in cases for label in in_force(select_labels(database, "uid = ?", case.uid))]
    if standing and all(label.verdict == verdict for label in standing):
        return "unchanged"
    if task:
        label_target(database, task, verdict, author, note)
    else:
        label_cases(database, cases, verdict, author, note, when=None if standing else _time_of(row))
    return "imported"


def _time_of(row: dict[str, str]) -> float | None:
    try:
        return min(parse_time(row.get("time", "")), time.time())
    except BadRecord:
        return None  # A spreadsheet may have respelled it. The label then dates from its import.


def _decode_evidence(text: str) -> Case:
    if not text.startswith(_EVIDENCE_FORMAT):
        raise InputError("the `evidence` cell is damaged or from a later release; empty it to label by `id`")
    try:
        encoded = zlib.decompressobj().decompress(
            base64.b64decode(text.removeprefix(_EVIDENCE_FORMAT)), _MAX_EVIDENCE_BYTES
        )
        return require_sound(decode_case(encoded))
    except (ValueError, zlib.error) as error:
        raise InputError(f"the `evidence` cell is damaged ({error}); empty it to label by `id`") from error
