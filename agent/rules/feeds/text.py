"""A list in plain text: its settings and comments, its tables with their headers, and its other lines."""

import csv
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import NamedTuple

from agent.rules.feeds.entries import entry_of
from agent.rules.feeds.intake import Intake
from agent.rules.feeds.lines import LineReader
from agent.rules.feeds.records import Fields
from agent.rules.parsed import checked_flag, checked_level, one_line, suggestion
from feature_spec.rules.rule import Rule
from feature_spec.text.user_files import SEPARATORS

_SETTINGS = ("title", "author", "level", "always_alert")
_SETTING = re.compile(r"#\s*([a-z]+(?:[-_ ]alerts?)?)\s*[:=]\s*(.+)", re.IGNORECASE)
_COMMENT_MARKS = ("#", ";", "!", "//", "```", "[Adblock", "[adblock", '"#')
_MARKDOWN_HEADING = re.compile(r"#{2,6} [^#]+")
_BEFORE_HEADER = re.compile(r"^[#;!/]+ *(?:(?:format|columns|fields)(?: *: *|\t))?", re.IGNORECASE)
_RULED_LINE = re.compile(r"[-=|:+*_,;\"\s\ufeff]*")
# Names that look like domains.
_DOTTED_NAME = re.compile(r"meta\..*|.*\.(?:ip|domain|url|value|type|hash|address|full|original|path|port|name)")
# Columns that are lined up with spaces.
_SPACES, _GAP = "  ", re.compile(r" {2,}")
_LONGEST_HEADER = 4096
_COMMENTS_KEPT = 20
_LINES_IN_ROW = 50


class _Table(NamedTuple):
    separator: str
    fields: Fields


class TextReader:
    """One file's lines. A report may have several tables, and text between them."""

    def __init__(self, lines: Sequence[str], rule: Rule, intake: Intake) -> None:
        self._lines, self._rule, self._intake = lines, rule, intake
        self._plain = LineReader(intake, lines)
        self._table: _Table | None = None
        self._next = self._rows = 0
        # Those since the last line of any other kind. One of them may be a header.
        self._comments: list[str] = []
        # Whether the line before held no value.
        self._is_after_gap = True

    def read(self) -> None:
        """Read them all."""
        while self._next < len(self._lines):
            line = self._lines[self._next].rstrip("\r\n").lstrip("\ufeff")
            self._intake.line = self._next = self._next + 1
            text = line.strip()
            if _RULED_LINE.fullmatch(text):
                self._plain.end_paragraph()
                self._is_after_gap |= not text
            elif text.startswith(_COMMENT_MARKS) and not self._is_row_with_empty_start(text):
                self._read_comment(text)
            else:
                self._is_after_gap = not self._read_content(line, text)

    def why_no_list(self) -> str:
        """Notes beside the rules may have a domain on a line of its own."""
        plain = self._plain
        is_text = not (self._rows or plain.has_sure_entry) and plain.with_text > 2 * plain.with_values
        return f"it is no list: {plain.with_text:,} of its lines hold no entry" if is_text else ""

    def _is_row_with_empty_start(self, text: str) -> bool:
        table = self._table
        return table is not None and table.separator == text[0] and text.count(text[0]) >= len(table.fields) - 1

    def _read_comment(self, text: str) -> None:
        self._comments = [*self._comments[-_COMMENTS_KEPT:], text]
        self._is_after_gap = True
        self._plain.end_paragraph()
        if _MARKDOWN_HEADING.fullmatch(text):
            self._plain.begin_section(text)
        if setting := _SETTING.fullmatch(text[:_LONGEST_HEADER].rstrip(",;\t")):
            try:
                _set(self._rule, re.sub("[- ]", "_", setting[1].lower()), setting[2])
            except ValueError as error:
                self._intake.mistake(str(error))

    def _read_content(self, line: str, text: str) -> bool:
        """False if it is neither a header nor holds a value."""
        comments, self._comments = self._comments, []
        # A row of a type and a value, such as `domain,none`, may look like a header.
        may_be_header = self._is_after_gap or (self._table is not None and not self._table.fields.has_types)
        if may_be_header and (table := _table_under(line, self._following(), is_comment=False)):
            self._table = table
            return True
        for comment in reversed(comments):
            if table := _table_under(_BEFORE_HEADER.sub("", comment), [line], is_comment=True):
                self._table = table
                break
        if self._table and self._read_row(line, self._table):
            return True
        return self._plain.read(text)

    def _following(self) -> Iterable[str]:
        lines = (self._lines[number] for number in range(self._next, min(self._next + 10, len(self._lines))))
        return (line for line in lines if not _RULED_LINE.fullmatch(line) and not line.startswith("#"))

    def _read_row(self, line: str, table: _Table) -> bool:
        """False if the line is not of this table."""
        cells = self._cells_of_long_row(line, table)
        if cells is None and table.separator not in line:
            return False
        cells = cells or _cells_of(line, table.separator)
        if len(cells) != len(table.fields) and (self._is_after_gap or table.separator == _SPACES):
            return False
        self._rows += 1
        if not table.fields.read(cells, self._intake):
            self._intake.leave("the row has no value in a column that is read", line)
        return True

    def _cells_of_long_row(self, line: str, table: _Table) -> list[str] | None:
        """A quoted cell may have line breaks. A stray quote must not swallow the rows after it."""
        if line.count('"') % 2 and table.separator != _SPACES:
            lines = self._lines[self._next - 1 : self._next + _LINES_IN_ROW]
            reader = csv.reader(lines, delimiter=table.separator, skipinitialspace=True, strict=True)
            with suppress(csv.Error):
                if len(cells := next(reader)) == len(table.fields):
                    self._next += reader.line_num - 1
                    return cells
        return None


def _cells_of(line: str, separator: str) -> list[str]:
    if separator == _SPACES:
        return _GAP.split(line.strip())
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return line.split(separator)


def _first_row(lines: Iterable[str]) -> str:
    """It goes on until its quotes are closed. If they never are, it is one line."""
    parts: list[str] = []
    for line in lines:
        parts.append(line)
        if sum(part.count('"') for part in parts) % 2 == 0:
            return "".join(parts)
    return parts[0] if parts else ""


def _table_under(header: str, following: Iterable[str], is_comment: bool) -> _Table | None:
    """The table that a line is the header of: it names no value, and the next line has its separator."""
    separator = max(SEPARATORS, key=header.count)
    separator = separator if separator in header else _SPACES
    if separator not in header or len(header) > _LONGEST_HEADER:
        return None
    names = [name.strip(" \t*`'") for name in _cells_of(header, separator)]
    for name in map(str.lower, names):
        if name[:1].isdigit() or (entry_of(name.partition(" ")[0]) and not _DOTTED_NAME.fullmatch(name)):
            return None
    row = _first_row(following)
    if separator not in row or not (fields := Fields(names, "column")).are_known:
        return None
    # A remark or a sentence has commas too.
    is_wordy = any(name.count(" ") > 2 for name in names)
    if (is_wordy or (is_comment and len(names) < 4)) and len(_cells_of(row, separator)) != len(names):
        return None
    return _Table(separator, fields)


def _set(rule: Rule, key: str, value: str) -> None:
    if key == "level":
        rule.level = checked_level(value)
    elif key == "always_alert":
        rule.always_alert = checked_flag(value, key)
    elif key in _SETTINGS:
        setattr(rule, key, one_line(value))
    elif hint := suggestion(key, ["always_alert"]):
        raise ValueError(f"`{key}` is not a setting{hint}")
