"""JSON as an array or pretty-printed, read value after value, so that a damaged element costs only itself."""

import codecs
import re
from contextlib import suppress
from typing import ClassVar

from feature_spec.formats.envelopes.json_lines import LENIENT_JSON, is_whole_record
from feature_spec.formats.envelopes.large_json import LargeValue, looks_cut_off
from feature_spec.formats.envelopes.records import DOCUMENT_PARTS, Records, holds_records, is_report
from feature_spec.formats.refusals import what_record_seems
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.limits import (
    LINE_TOO_LONG,
    MAX_DAMAGED_RECORDS_IN_DOCUMENT,
    MAX_LINE_BYTES,
    MAX_REPORT_MEMORY,
    TOO_DEEP,
)
from feature_spec.reading.reader import HEAD_BYTES, Ending, Reader, Unread

_OPENS_OBJECT = re.compile(rb'\s*\{\s*("|\}|$)')
_OPENS_ARRAY = re.compile(rb"\s*\[\s*(\{|\]|$)")
_WHOLE_LINE = re.compile(rb'\n\{\s?"[^\n]*\}[ \t\r]*\n')
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\0]*")
_OPENING = re.compile(r'\{\s{0,64}"[^"]{0,64}"')
_KEY = re.compile(r'"([\w.]{1,64})"\s*:')
_LONGEST_OPENING = 132
_LONGEST_MARK = 5


class DocumentState(ResumeState):
    """How many arrays the reader is inside."""

    name: ClassVar[str] = "json_documents"
    open_arrays: int = 0


def _may_hand_over(document: dict[str, object], entries: list[object]) -> bool:
    """Whether values in a large document hold records. A report's parts never do."""
    return not (is_report(document) or any(map(is_report, entries))) and holds_records(entries)


class JsonDocuments(Reader):
    """A value of ordinary size is parsed whole. A larger one must be a report or an envelope, and is streamed."""

    is_export = True

    def __init__(self, states: ResumeStates, forced_format: str | None) -> None:
        super().__init__(states, forced_format)
        self._state, self._records = states.of(DocumentState), Records(states)
        self._large: LargeValue | None = None
        self._large_line = self._large_records = 0
        self._large_seems = ""
        self._damaged = 0
        # How the latest record opened, and whether the reader is passing over damage to the next that opens so.
        self._opening = ""
        self._seeking = False

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """An array, or an object that is not a line of a log."""
        if _OPENS_ARRAY.match(head):
            return True
        if not _OPENS_OBJECT.match(head):
            return False
        first = head.find(b"{")
        line_end = head.find(b"\n", first)
        if line_end >= 0:
            is_line = line_end - first <= MAX_LINE_BYTES and head[first:line_end].rstrip().endswith(b"}")
            # plaso begins each later member's line with the comma.
            is_line = is_line and not head.startswith(b', "', line_end + 1)
            return not is_line and (line_end > HEAD_BYTES or not _WHOLE_LINE.search(head, 0, HEAD_BYTES))
        if len(head) < HEAD_BYTES and (b"}\r{" in head or (b"\r" not in head.strip() and is_whole_record(head))):
            return False
        return True if ended or len(head) > MAX_LINE_BYTES else None

    @property
    def is_inside_record(self) -> bool:
        """Whether a large value is being streamed."""
        return self._large is not None

    @property
    def is_inside_report(self) -> bool:
        """An envelope hands over its records as they come."""
        return self._large is not None and not self._large_records

    def ending(self) -> Ending:
        """An array says where it ends."""
        return Ending.CUT_OFF if self._state.open_arrays else Ending.CLOSED

    def read(self, unread: Unread, out: Batch) -> None:
        """Take each whole value, and all of a large one that has arrived."""
        self.wanted_bytes = 0
        is_first_read = unread.offset < _LONGEST_MARK and not unread.ended
        if is_first_read and len(unread.data) <= MAX_LINE_BYTES and _OPENS_OBJECT.match(unread.data):
            self.wanted_bytes = MAX_LINE_BYTES + 1  # It is most likely one report, and a part of that is of no use.
            return
        text, length = codecs.utf_8_decode(unread.data, "surrogateescape", unread.ended)
        position = 0
        if self._large:
            position = self._stream(text, out)
            unread.line += text.count("\n", 0, position)
        while self._large is None and position < len(text):
            start = self._next_value(text, position, unread.ended)
            unread.line += text.count("\n", position, start)
            position = start
            if start == len(text) or self._seeking or text[start] == "\0":
                break
            position = self._read_value(text, start, unread, out)
            unread.line += text.count("\n", start, position)
            if position == start:
                break
        unread.position = length - len(text[position:].encode(errors="surrogateescape"))

    def _next_value(self, text: str, position: int, ended: bool) -> int:
        if self._damaged >= MAX_DAMAGED_RECORDS_IN_DOCUMENT:
            return len(text)
        if self._seeking:
            found = text.find(self._opening, position) if self._opening else -1
            found = found if found >= 0 else text.find("\n{", position)
            if found < 0:
                self._state.open_arrays = 0  # Its closing bracket may be among what is passed over.
                return len(text) if ended else max(position, len(text) - _LONGEST_OPENING)
            position, self._seeking = found, False
        gap = _BETWEEN_RECORDS.match(text, position)[0]  # type: ignore[index]
        if "[" in gap or "]" in gap:
            self._state.open_arrays = max(0, self._state.open_arrays + gap.count("[") - gap.count("]"))
        if position + len(gap) == len(text) and len(gap) < 8:
            gap = gap.rstrip("\0")  # They may yet be overwritten.
        return position + len(gap)

    def _read_value(self, text: str, start: int, unread: Unread, out: Batch) -> int:
        """Where the value ends, or `start` if it must wait for more."""
        if start == 0 and len(unread.data) > MAX_LINE_BYTES and self._begins_large_value(text, unread.line + 1):
            self._read_handed_over(out)
            return len(text)
        try:
            record, end = LENIENT_JSON.raw_decode(text, start)
        except RecursionError:
            out.reject("too_deep", TOO_DEEP, unread.line + 1)
            self._damaged, self._state.open_arrays = MAX_DAMAGED_RECORDS_IN_DOCUMENT, 0
            return len(text)
        except ValueError as error:
            self._note_opening(text, start)
            if not looks_cut_off(text, error) or (unread.ended and text.find(self._opening or "\n{", start + 1) >= 0):
                line = unread.line + 1 + text.count("\n", start, getattr(error, "pos", start))
                self._reject_damaged(error, line, out)
                return start + 1
            # Parsing a long value again with each piece would cost its square.
            self.wanted_bytes = MAX_LINE_BYTES + 1 if len(text) - start > HEAD_BYTES // 2 else 0
            return start
        self._records.read(record, unread.line + 1, out)
        return end

    def _begins_large_value(self, text: str, line: int) -> bool:
        """Whether the first value goes on past all this text. If so, it is being streamed from now on."""
        large = LargeValue(DOCUMENT_PARTS, MAX_REPORT_MEMORY, _may_hand_over)
        with suppress(ValueError, RecursionError):  # The whole parse names the damage.
            if large.feed(text) is None:
                self._note_opening(text, 0)
                self._large, self._large_line, self._large_records = large, line, 0
                self._large_seems = what_record_seems(dict.fromkeys(_KEY.findall(text, 0, HEAD_BYTES)))
        return self._large is not None

    def _stream(self, text: str, out: Batch) -> int:
        """Give the large value more text. Returns how much of it the value took."""
        assert self._large is not None
        large = self._large
        try:
            left = large.feed(text)
        except (ValueError, RecursionError) as error:
            self._read_handed_over(out)
            self._large = None
            self._reject_damaged(error, self._large_line, out)
            return max(0, len(text) - large.unparsed_length)
        self._read_handed_over(out)
        if left is None:
            return len(text)
        self._large = None
        if is_report(large.value):
            known = len(out.reports)
            self._records.read(large.value, self._large_line, out)
            for report in out.reports[known:] if large.is_cut else ():
                report.overview.gap = "cut"
        elif not self._large_records:
            out.reject("too_large", self._large_seems or LINE_TOO_LONG, self._large_line)
            return len(text) - left
        if large.left_out:
            explanation = f"{large.left_out:,} entries of the document are past its limits, and were not judged"
            out.reject("too_large", explanation, self._large_line, large.left_out)
        return len(text) - left

    def _read_handed_over(self, out: Batch) -> None:
        assert self._large is not None
        for record in self._large.records:
            self._large_records += 1
            self._records.read(record, self._large_line, out, self._large_records)
        self._large.records.clear()

    def close(self, out: Batch, more_may_follow: bool) -> None:
        """Give out the open audit events."""
        self._records.close(out)

    def _note_opening(self, text: str, start: int) -> None:
        """The next record is likely to open as this one did: with the same indentation, or else the same first key."""
        opening = _OPENING.match(text, start)
        self._opening = opening[0] if opening else ""
        if "\n" in self._opening:
            self._opening = self._opening.partition('"')[0] + '"'

    def _reject_damaged(self, error: Exception, line: int, out: Batch) -> None:
        self._damaged, self._seeking = self._damaged + 1, True
        out.reject("broken_record", f"not valid JSON ({getattr(error, 'msg', error)})", line)
        if self._damaged == MAX_DAMAGED_RECORDS_IN_DOCUMENT:
            self._state.open_arrays = 0
            out.reject("broken_record", f"gave up on the document after {self._damaged} damaged records")
