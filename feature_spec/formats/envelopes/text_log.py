"""Logs of text, in which each record says for itself what it is: JSON, an audit record, XML, or other syslog."""

import io
import re
from typing import ClassVar, Protocol

from feature_spec.formats import syslog
from feature_spec.formats.envelopes.json_lines import JsonLines
from feature_spec.formats.linux.auditd import AuditRecords, OpenAuditEvents
from feature_spec.formats.linux.syslog_records import read_line, tells_of_logon
from feature_spec.formats.logins.connections import Connections
from feature_spec.formats.refusals import UNKNOWN_FORMAT, what_it_seems
from feature_spec.formats.windows.xml_log import XmlElements, XmlState
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.reader import BLANK, HEAD_BYTES, Ending, Reader, Unread


class RecordKind(Protocol):
    """One kind of record that a text log may hold."""

    # What is said of a line among these records that is no record at all.
    complaint: ClassVar[str]

    def __init__(self, states: ResumeStates) -> None: ...

    @staticmethod
    def find(line: bytes) -> int | None:
        """Where in the line a record of this kind begins."""

    def read(self, unread: Unread, out: Batch) -> None:
        """Take records until one is unfinished or of another kind."""


# By their names in `--format`.
KINDS: dict[str, type[RecordKind]] = {"json": JsonLines, "auditd": AuditRecords, "xml": XmlElements}

_BLANK_LINES = re.compile(rb"(?:[\0 \t\r]*+\n)*+")
_LONG_ZEROS = re.compile(rb"\0{8,}")
# What `ausearch` and `journalctl` print between records, and the tags around an XML document's elements.
_DECORATION = re.compile(
    rb"-+\s*$|time->|-- (?:Boot|Logs|Journal|Reboot|No entries)|\s*(?:<[?!/]?(?!Event>)[a-zA-Z][^<>]*>\s*)+$"
)
_CLOSING_TAG = re.compile(rb"</(?!Event>)\w+>\s*$")
# A record begins within this many bytes of its line's start.
_LONGEST_PREFIX = 2048
_LINES_TO_GUESS_BY = 8
# The kind of a log whose latest record is a line about a logon.
_LOGONS = "logons"


class LogState(ResumeState):
    """Whether the log has held any telemetry yet. Until it has, its other lines may only mean that it is no log."""

    name: ClassVar[str] = "text_log"
    # The kind of the latest record.
    kind: str = ""
    unknown_lines: int = 0
    has_other_lines: bool = False
    was_named_unknown: bool = False
    follows_syslog: bool = False
    # What its first lines look like, if that is something else.
    seems: str = ""


def kind_of(line: bytes) -> str | None:
    """The kind whose record begins first, since a record's text may quote a record of another kind."""
    line = line[:_LONGEST_PREFIX]
    first_kind, first_place = None, len(line)
    for name, kind in KINDS.items():
        place = kind.find(line)
        if place == 0:
            return name
        if place is not None and place < first_place:
            first_kind, first_place = name, place
    return None if first_kind and syslog.quotes_clients(line) else first_kind


class TextLog(Reader):
    """Hands each run of records to the reader of their kind."""

    def __init__(self, states: ResumeStates, forced_format: str | None) -> None:
        super().__init__(states, forced_format)
        self._state = states.of(LogState)
        self._readers: dict[str, RecordKind] = {}

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """Whether a record, or a line of syslog, is among the first lines."""
        return any(kind_of(line) or syslog.is_syslog(line) for line in head[:HEAD_BYTES].split(b"\n", 64))

    def read(self, unread: Unread, out: Batch) -> None:
        """Take whole lines and elements."""
        data, before = unread.data, -1
        while before < unread.position < len(data):
            before = unread.position
            unread.advance(_BLANK_LINES.match(data, before).end())  # type: ignore[union-attr]
            if zeros := _LONG_ZEROS.match(data, unread.position):
                unread.advance(zeros.end())
                continue
            line_end = data.find(b"\n", unread.position) + 1 or len(data)
            if self._is_skipping_xml():
                self._read_records("xml", unread, out)
                if self._is_skipping_xml():
                    return
                before = -1
                continue
            kind = kind_of(data[unread.position : min(line_end, unread.position + _LONGEST_PREFIX)])
            if kind and self.forced_format in (None, kind):
                self._read_records(kind, unread, out)
            elif data.endswith(b"\n", unread.position, line_end) or unread.ended:
                self._read_other_line(line_end, unread, out)

    def _is_skipping_xml(self) -> bool:
        return self._state.kind == "xml" and self.states.of(XmlState).skipping

    def _read_records(self, kind: str, unread: Unread, out: Batch) -> None:
        self._note_record(kind, unread.line, out)
        self._state.follows_syslog = False
        if kind not in self._readers:
            self._readers[kind] = KINDS[kind](self.states)
        self._readers[kind].read(unread, out)

    def _note_record(self, kind: str, lines_before: int, out: Batch) -> None:
        state = self._state
        if state.unknown_lines:
            explanation = "the text up to here is no record that Vedette reads"
            out.reject("broken_record", explanation, lines_before, state.unknown_lines)
        state.kind, state.unknown_lines = kind, 0

    def _read_syslog(self, unread: Unread, out: Batch) -> None:
        """Take lines until one is unfinished, is no syslog, or holds a sensor's record."""
        state, connections = self._state, self.states.of(Connections)
        state.follows_syslog = True
        # If rules have read it, it is no failure that the log holds nothing else.
        has_rules = bool(out.keep and out.keep.reads_syslog)
        state.was_named_unknown |= has_rules
        lines = io.BytesIO(unread.data)
        lines.seek(unread.position)
        for count, line in enumerate(lines):
            may_be_logon = syslog.quotes_clients(line)
            if count and not (
                line.endswith(b"\n") and (may_be_logon or (syslog.is_syslog(line) and not kind_of(line)))
            ):
                return
            known, is_logon = len(out.events), True
            parts = syslog.parts_of(line.decode(errors="replace")) if may_be_logon or has_rules else None
            try:
                is_logon = read_line(parts, connections, out)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line + 1)
            if is_logon and state.kind != _LOGONS:
                self._note_record(_LOGONS, unread.line, out)
            unread.position, unread.line = unread.position + len(line), unread.line + line.endswith(b"\n")
            if len(out.events) > known:
                out.place(known, unread.line + (not line.endswith(b"\n")))

    def _read_other_line(self, line_end: int, unread: Unread, out: Batch) -> None:
        state, line = self._state, unread.data[unread.position : line_end]
        if not line.strip(BLANK):
            return
        is_decoration = len(line) < _LONGEST_PREFIX and _DECORATION.match(line)
        if state.kind and not line.endswith(b"\n") and not (is_decoration or tells_of_logon(line)):
            return  # It may be the start of a record, and is left to be named as truncated.
        state.has_other_lines = True
        if not (state.kind or state.seems) and unread.line < _LINES_TO_GUESS_BY:
            state.seems = what_it_seems(line)
        if syslog.is_syslog(line):
            self._read_syslog(unread, out)
            return
        if is_decoration:
            self._note_decoration(line)
        elif state.follows_syslog and line.startswith((b" ", b"\t")):
            out.skipped["other_syslog_line"] += 1
        elif state.kind:
            complaint = KINDS[state.kind].complaint if state.kind in KINDS else "not a line of syslog"
            out.reject("broken_record", complaint, unread.line + 1)
        else:
            state.unknown_lines += 1
        unread.advance(line_end)

    def _note_decoration(self, line: bytes) -> None:
        """Only a document cares."""

    @property
    def has_open_records(self) -> bool:
        """Whether an audit event waits for its last records, or the log has yet to be named as holding none."""
        return self._holds_no_telemetry() or bool(self.states.of(OpenAuditEvents).events)

    def _holds_no_telemetry(self) -> bool:
        state = self._state
        return state.has_other_lines and not (state.kind or state.was_named_unknown)

    def close(self, out: Batch, more_may_follow: bool) -> None:
        """Give out the open audit events, and name text that has held no telemetry, once."""
        if not more_may_follow:
            AuditRecords(self.states).close(out)
        if self._holds_no_telemetry():
            self._state.was_named_unknown = True
            unknown = (
                "a syslog with no logon, and no Sysmon or audit record"
                if self._state.follows_syslog
                else UNKNOWN_FORMAT
            )
            out.reject("unknown_format", self._state.seems or unknown)


class XmlDocumentState(ResumeState):
    """Whether the document's root element is open."""

    name: ClassVar[str] = "xml_document"
    is_open: bool = False


class XmlDocument(TextLog):
    """Events under one root element, as Event Viewer and `wevtutil` export them."""

    is_export = True

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """A prolog or a root element, and then an event."""
        start = head[:HEAD_BYTES].lstrip()
        return start.startswith((b"<?xml", b"<Events", b"<!DOCTYPE")) and XmlElements.find(start) is not None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take whole elements."""
        if not self._state.kind:
            first = XmlElements.find(unread.data) or 0
            self.states.of(XmlDocumentState).is_open = bool(re.search(rb"<\w+[^<>]*>\s*$", unread.data[:first]))
            unread.advance(first)
        super().read(unread, out)

    def _note_decoration(self, line: bytes) -> None:
        if _CLOSING_TAG.search(line):
            self.states.of(XmlDocumentState).is_open = False

    def ending(self) -> Ending:
        """The root element says where the document ends."""
        return Ending.CUT_OFF if self.states.of(XmlDocumentState).is_open else Ending.CLOSED
