"""Windows events as CSV: from Kibana, Splunk, EvtxECmd, PowerShell or a spreadsheet."""

import csv
from itertools import islice

from feature_spec.formats import windows, windows_shapes
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.text import SEPARATORS

_MAX_TITLE_LINES = 30
_MAX_LINES_IN_ROW = 500


def recognises(head: bytes) -> bool:
    return _find_header(head.splitlines()) is not None


def is_export(head: bytes) -> bool:
    return True


def _find_header(lines: list[bytes]) -> tuple[int, str, list[str]] | None:
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        for separator in SEPARATORS:
            try:
                names = next(
                    csv.reader([line.decode(errors="replace")], delimiter=separator, skipinitialspace=True), []
                )
            except csv.Error:
                continue
            known = {field for name in names for field, _ in windows_shapes.fields_named(name[:128])}
            if ("EventID" in known and known & {"UtcTime", "TimeCreated"} and len(known) > 2) or "_raw" in names:
                return index, separator, names
    return None


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    lines = data.splitlines(keepends=True)
    index = 0
    if not state.csv_header:
        found = _find_header(lines)
        if found is None:
            out.reject("unknown_format", "no header row with an event id and a time")
            return len(data)
        index, state.csv_separator, state.csv_header = found[0] + 1, found[1], found[2]
    header = state.csv_header
    used = [
        (column, name)
        for column, name in enumerate(header)
        if windows_shapes.fields_named(name[:128]) or name.lower() in ("payload", "eventdata", "_raw", "threadid")
    ]
    while index < len(lines):
        cells, span = _row_at(lines, index, state.csv_separator)
        unfinished = index + span == len(lines) and not lines[-1].endswith((b"\n", b"\r"))
        if unfinished and lines[-1].strip(b"\x1a\0 ") and (cells is None or len(cells) < len(header)):
            break
        try:
            if cells is None or any(cells[len(header) :]):
                span = 1
                raise BadRecord("broken_record", f"the row does not fit the header's {len(header)} columns")
            if cells != header and "".join(cells).strip("\x1a\0 \t"):
                record = {name: cells[column].strip() for column, name in used if column < len(cells)}
                windows.read(windows_shapes.unwrap(record), out)
        except BadRecord as error:
            out.reject(error.reason, str(error), state.line + index + 1)
        index += span
    state.line += index
    return len(data) - sum(map(len, lines[index:]))


def _row_at(lines: list[bytes], index: int, separator: str) -> tuple[list[str] | None, int]:
    """A row's cells and how many lines it spans. Each row is parsed alone, so a stray quote costs only its own."""
    following = (lines[at].decode(errors="replace") for at in range(index, len(lines)))
    reader = csv.reader(islice(following, _MAX_LINES_IN_ROW), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, 1
