"""Windows events as CSV: from Kibana, Splunk, EvtxECmd, PowerShell or a spreadsheet."""

import csv
from functools import partial
from itertools import islice
from typing import ClassVar

from feature_spec.formats import syslog, windows_records, windows_shapes
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import ResumeState
from feature_spec.formats.reader import HEAD_BYTES, Ending, Reader, Unread
from feature_spec.formats.text_log import kind_of
from feature_spec.text import SEPARATORS

_MAX_TITLE_LINES = 30
_MAX_LINES_IN_ROW = 500
_EMBEDDING_COLUMNS = ("payload", "eventdata", "_raw", "threadid")
_PADDING = "\x1a\0 \t"


class CsvState(ResumeState):
    """The header row, and what separates its cells."""

    name: ClassVar[str] = "csv"
    header: list[str] = []  # noqa: RUF012
    separator: str = ""


class CsvExport(Reader):
    """Each row is parsed alone, so a stray quote costs only its own."""

    is_export = True
    _ending = Ending.BETWEEN_RECORDS

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """Whether a header with an event id and a time comes before any record of a log."""
        if kind_of(head[:1024].replace(b"\r", b"\n").partition(b"\n")[0]):
            return False
        return _find_header(head[:HEAD_BYTES].splitlines()) is not None

    def ending(self) -> Ending:
        """A row that lacks its newline can look whole while its last cell is not."""
        return self._ending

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

    def _read_rows(self, lines: list[bytes], index: int, unread: Unread, out: Batch) -> int:
        """Returns the index of the first line that must wait."""
        state = self.states.of(CsvState)
        header = state.header
        used = [
            (column, name)
            for column, name in enumerate(header)
            if windows_shapes.fields_named(name[:128]) or name.lower() in _EMBEDDING_COLUMNS
        ]
        while index < len(lines):
            cells, span = _row_at(lines, index, state.separator)
            if index + span == len(lines):
                if cells is None and not unread.ended:
                    break  # A quoted cell may go on in the next piece.
                lacks_newline = lines[-1].strip(_PADDING.encode()) and not lines[-1].endswith((b"\n", b"\r"))
                if cells is None or lacks_newline:
                    self._ending = Ending.DOUBTFUL
                if lacks_newline and (len(cells) < len(header) if cells else span == 1):
                    break
            try:
                if cells is None or any(cells[len(header) :]):
                    span = 1
                    raise BadRecord("broken_record", f"the row does not fit the header's {len(header)} columns")
                if cells != header and "".join(cells).strip(_PADDING):
                    record = {name: cells[column].strip() for column, name in used if column < len(cells)}
                    known = len(out.events)
                    windows_records.read(record, out, partial(_filled_cells, header, cells))
                    out.place(known, unread.line + index + 1)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line + index + 1)
            index += span
        return index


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
            if names := _header_names(line.decode(errors="replace"), separator):
                return index, separator, names
    return None


def _header_names(line: str, separator: str) -> list[str] | None:
    try:
        names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return None
    known = {field for name in names for field, _ in windows_shapes.fields_named(name[:128])}
    is_header = ("EventID" in known and known & {"UtcTime", "TimeCreated"} and len(known) > 2) or "_raw" in names
    return names if is_header else None


def _row_at(lines: list[bytes], index: int, separator: str) -> tuple[list[str] | None, int]:
    """A row's cells, or None if it is not valid, and how many lines were looked at."""
    following = (lines[at].decode(errors="replace") for at in range(index, len(lines)))
    reader = csv.reader(islice(following, _MAX_LINES_IN_ROW), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None, reader.line_num
