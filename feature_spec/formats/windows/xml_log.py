"""Windows and Linux Sysmon events as XML elements: in a document, one a line, or inside syslog."""

import re
from typing import ClassVar

from feature_spec.formats import syslog
from feature_spec.formats.windows import records as windows_records
from feature_spec.formats.windows.xml_element import parse_element
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.limits import LINE_TOO_LONG, MAX_LINE_BYTES
from feature_spec.reading.reader import Unread

_OPEN = re.compile(rb"<Event[\s>]")
_CLOSE = b"</Event>"
_NEXT_ELEMENT = re.compile(rb"\s*+(?=<Event[\s>])")
# What ends an element that was never closed: another element, or a line that begins a record of its own.
_NEXT_RECORD = re.compile(rb'<Event[\s>]|(?<=\n)(?:%s|type=|node=|\{")' % syslog.LINE_START)
_LONGEST_RECORD_START = 64


class XmlState(ResumeState):
    """Whether the reader is passing over an element that is past the limit."""

    name: ClassVar[str] = "xml"
    skipping: bool = False


class XmlElements:
    """Each <Event> is parsed alone. A DTD is never seen, so no entity can be declared, let alone expanded."""

    complaint: ClassVar[str] = "text that is not a whole <Event> element"

    def __init__(self, states: ResumeStates) -> None:
        self._states, self._state = states, states.of(XmlState)

    @staticmethod
    def find(line: bytes) -> int | None:
        """Where in the line an element begins. Text before it is a syslog header."""
        found = _OPEN.search(line)
        return found.start() if found else None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take elements until one is unfinished, or something else comes between two."""
        data = unread.data
        if self._state.skipping:
            self._skip(unread, unread.position)
            return
        start = _OPEN.search(data, unread.position).start()  # type: ignore[union-attr]
        if data.find(_CLOSE, unread.position, start) >= 0:
            out.reject("broken_record", "the end of an <Event> element without its start", unread.line + 1)
            unread.advance(start)
        while True:
            following = _OPEN.search(data, start + 1)
            end = data.find(_CLOSE, start, following.start() if following else len(data))
            if end < 0:
                self._read_unclosed(start, following is not None, unread, out)
                return
            unread.advance(start)
            end += len(_CLOSE)
            try:
                if end - start > MAX_LINE_BYTES:
                    raise BadRecord("too_large", LINE_TOO_LONG)
                known = len(out.events)
                windows_records.read(parse_element(data[start:end].decode(errors="replace")), self._states, out)
                out.place(known, unread.line + 1)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line + 1)
            unread.advance(end)
            gap = _NEXT_ELEMENT.match(data, end)
            if gap is None:
                return
            start = gap.end()

    def _read_unclosed(self, start: int, another_follows: bool, unread: Unread, out: Batch) -> None:
        """A command line may quote a line of any log, so only what cannot be waited out ends an element."""
        is_too_long = len(unread.data) - unread.position > MAX_LINE_BYTES
        if not (another_follows or is_too_long or unread.ended):
            return
        if following := _NEXT_RECORD.search(unread.data, start + 1):
            unread.advance(start)
            out.reject("broken_record", "an <Event> element that is not closed", unread.line + 1)
            unread.advance(following.start())
        elif is_too_long:
            out.reject("too_large", LINE_TOO_LONG, unread.line + 1)
            self._skip(unread, start + 1)

    def _skip(self, unread: Unread, start: int) -> None:
        following = _NEXT_RECORD.search(unread.data, start)
        self._state.skipping = following is None
        if following:
            unread.advance(following.start())
        else:
            unread.advance(len(unread.data) if unread.ended else max(start, len(unread.data) - _LONGEST_RECORD_START))
