"""Events as CSV: from Event Viewer, PowerShell, a SIEM, Defender, EvtxECmd or a spreadsheet."""

import csv
from collections.abc import Callable
from functools import partial
from itertools import repeat
from typing import ClassVar

from feature_spec.formats import syslog
from feature_spec.formats.edr import defender, elastic
from feature_spec.formats.envelopes import wrappers
from feature_spec.formats.envelopes.records import Records
from feature_spec.formats.envelopes.text_log import kind_of
from feature_spec.formats.windows import plaso
from feature_spec.formats.windows import records as windows_records
from feature_spec.formats.windows.names import fields_named, meant_keys, place_of
from feature_spec.formats.windows.shapes import EMBEDDED
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.reader import HEAD_BYTES, Ending, Reader, Unread
from feature_spec.reading.values import PLACEHOLDERS
from feature_spec.text.user_files import SEPARATORS

_MAX_TITLE_LINES = 30
# A part of a PowerShell script can have thousands.
_MAX_LINES_IN_ROW = 20_000
# For a row that begins among the lines of a broken one. Otherwise each of those could cost as much again.
_MAX_LINES_AFTER_DAMAGE = 100
_OTHER_USED_COLUMNS = frozenset({*EMBEDDED, "userdata", "threadid", "sourcemoduletype"})
_AUDITBEAT_COLUMN = "auditd.data.syscall"
# Event Viewer's columns in English. It writes the message after them, under no name.
_EVENT_VIEWER = ["Level", "Date and Time", "Source", "Event ID", "Task Category"]
_PADDING = "\x1a\0 \t"


class CsvState(ResumeState):
    """The header row, and what separates its cells."""

    name: ClassVar[str] = "csv"
    header: list[str] = []  # noqa: RUF012
    separator: str = ""


class CsvExport(Reader):
    """Each row is parsed alone, so a stray quote costs only its own."""

    is_export = True

    def __init__(self, states: ResumeStates, forced_format: str | None) -> None:
        super().__init__(states, forced_format)
        self._records = Records(states)

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """Whether a header with an event id and a time comes before any record of a log."""
        if kind_of(head[:1024].replace(b"\r", b"\n").partition(b"\n")[0]):
            return False
        return _find_header(head[:HEAD_BYTES].splitlines()) is not None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take the header, and then whole rows."""
        state, lines = self.states.of(CsvState), unread.data[unread.position :].splitlines(keepends=True)
        index = 0
        if not state.header:
            found = _find_header(lines)
            if found is None:
                raise BadRecord("unknown_format", "no header row with an event id and a time")
            index, state.separator, state.header = found[0] + 1, found[1], found[2]
        if len(lines) > index and not unread.ended and not lines[-1].endswith(b"\n"):
            del lines[-1]
        index = self._read_rows(lines, index, unread, out)
        unread.position += sum(map(len, lines[:index]))
        unread.line += index

    def close(self, out: Batch, more_may_follow: bool) -> None:
        """Give out the open audit events."""
        self._records.close(out)

    def _row_reader(self, header: list[str]) -> Callable[[list[str], int, Batch], None]:
        holds_others, header = _may_hold_other_sensors(header), _as_meant(header)
        used = [(column, name) for column, name in enumerate(header) if _is_used(name)]
        names = [name.strip().removeprefix("_source.") for name in header]

        def read_windows(cells: list[str], line: int, out: Batch) -> None:
            record = {name: cells[column].strip() for column, name in used if column < len(cells)}
            known = len(out.events)
            try:
                windows_records.read(record, self.states, out, partial(_filled_cells, header, cells))
            except BadRecord:
                if not elastic.may_be_in(header):
                    raise
                read_any(cells, line, out)
            else:
                out.place(known, line)

        def read_any(cells: list[str], line: int, out: Batch) -> None:
            texts = zip(names, map(str.strip, cells), strict=False)
            record = {name: text for name, text in texts if text not in PLACEHOLDERS}
            self._records.read(wrappers.nested(record), line, out)

        def read_by_module(cells: list[str], line: int, out: Batch) -> None:
            """Elastic Defend's logons have Windows' event ids, but not its fields."""
            is_defends = elastic.recognises(dict(zip(names, cells, strict=False)))
            (read_any if is_defends else read_windows)(cells, line, out)

        return read_any if holds_others else read_by_module if "event.module" in names else read_windows

    def _read_rows(self, lines: list[bytes], index: int, unread: Unread, out: Batch) -> int:
        """Returns the index of the first line that must wait."""
        state = self.states.of(CsvState)
        header = state.header
        read_row = self._row_reader(header)
        damaged_until = 0
        while index < len(lines):
            most = _MAX_LINES_AFTER_DAMAGE if index < damaged_until else _MAX_LINES_IN_ROW
            cells, span = _row_at(lines, index, state.separator, most)
            if index + span == len(lines):
                if cells is None and not unread.ended:
                    break  # A quoted cell may go on in the next piece.
                lacks_newline = lines[-1].strip(_PADDING.encode()) and not lines[-1].endswith((b"\n", b"\r"))
                # A row that lacks its newline can look whole while its last cell is not.
                if cells is None or lacks_newline:
                    self._ending = Ending.DOUBTFUL
                if lacks_newline and (len(cells) < len(header) if cells else span == 1):
                    break
            try:
                if cells is None or any(cells[len(header) :]):
                    damaged_until, span = max(damaged_until, index + span - 1), 1
                    raise BadRecord("broken_record", f"the row does not fit the header's {len(header)} columns")
                if not _repeats(header, cells) and "".join(cells).strip(_PADDING):
                    read_row(cells, unread.line + index + 1, out)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line + index + 1)
            index += span
        return index


def _is_used(name: str) -> bool:
    return bool(fields_named(name[:128])) or place_of(name[:128])[1] in _OTHER_USED_COLUMNS


def _as_meant(header: list[str]) -> list[str]:
    meant = meant_keys(tuple(header))
    return [meant.get(name, name) for name in header]


def _fields_in(header: list[str]) -> set[str]:
    return {field for name in header for field, _ in fields_named(name[:128])}


def _may_hold_other_sensors(header: list[str]) -> bool:
    names = {name.strip().lower() for name in header}
    if _AUDITBEAT_COLUMN in names or not names.isdisjoint(wrappers.LINE_COLUMNS) or plaso.XML in names:
        return True
    # Grafana gives each line an `id`.
    has_no_event_id = "EventID" not in _fields_in([name for name in header if name != "id"])
    return defender.recognises(tuple(header)) or (
        has_no_event_id and (elastic.may_be_in(header) or wrappers.may_hold_lines(names))
    )


def _repeats(header: list[str], cells: list[str]) -> bool:
    """Exports that were joined have their header again."""
    return cells[:2] == header[:2] and cells[3:4] == header[3:4]


def _filled_cells(header: list[str], cells: list[str]) -> dict[str, str]:
    """A row's empty cells are mostly the columns of other kinds of record."""
    return {name: text for name, cell in zip(header, cells, strict=False) if (text := cell.strip())}


def _find_header(lines: list[bytes]) -> tuple[int, str, list[str]] | None:
    """The header's index, its separator and its names."""
    for index, line in enumerate(lines[:_MAX_TITLE_LINES]):
        if kind_of(line):
            return None
        if syslog.is_syslog(line):
            continue
        for separator in SEPARATORS:
            names = _row_at([line], 0, separator)[0] or []
            if len(names) > 1 or names == ["_raw"]:
                names = _as_event_viewer(names, lines, index + 1, separator) or names
                if _is_header(names):
                    return index, separator, names
    return None


def _as_event_viewer(names: list[str], lines: list[bytes], first_row: int, separator: str) -> list[str] | None:
    """In any language, its rows have one cell more than its header. A spreadsheet gives that cell an empty name."""
    names = names if names[-1].strip() else names[:-1]
    plain = [place_of(name[:128])[1] for name in names]
    if {"dateandtime", "source", "eventid"}.issubset(plain):
        renamed = ["ProviderName" if one == "source" else name for one, name in zip(plain, names, strict=True)]
        return renamed if "message" in plain else [*renamed, "Message"]
    cells = (_row_at(lines, first_row, separator)[0] or []) if len(names) == len(_EVENT_VIEWER) else []
    if len(cells) == len(names) + 1 and cells[3].isdigit() and ":" in cells[1] and not names[3].isdigit():
        return _as_event_viewer(_EVENT_VIEWER, lines, first_row, separator)
    return None


def _is_header(names: list[str]) -> bool:
    known = _fields_in(_as_meant(names))
    has_time = "Message" in known or (len(known) > 2 and not known.isdisjoint(("UtcTime", "TimeCreated")))
    return ("EventID" in known and has_time) or _may_hold_other_sensors(names)


def _row_at(
    lines: list[bytes], index: int, separator: str, most: int = _MAX_LINES_IN_ROW
) -> tuple[list[str] | None, int]:
    """A row's cells, or None if it is not valid, and how many lines were looked at."""
    following = map(lines.__getitem__, range(index, min(len(lines), index + most)))
    reader = csv.reader(
        map(bytes.decode, following, repeat("utf-8"), repeat("replace")),
        delimiter=separator,
        strict=True,
        skipinitialspace=True,
    )
    try:
        return next(reader, []), reader.line_num
    except csv.Error:
        return None, reader.line_num
