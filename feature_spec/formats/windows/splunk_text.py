"""A file of Splunk's classic Windows events, as its export of raw events writes them."""

import re

from feature_spec.formats.windows import records as windows_records
from feature_spec.formats.windows import splunk_classic
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.limits import LINE_TOO_LONG, MAX_LINE_BYTES
from feature_spec.reading.reader import BLANK, HEAD_BYTES, Ending, Reader, Unread

_START = re.compile(b"^" + splunk_classic.START.encode(), re.MULTILINE)
_LONGEST_TITLE = 2048


class SplunkText(Reader):
    """An event has no closing mark. It ends where the next begins."""

    is_export = True
    # The last event may lack its last lines.
    _ending = Ending.DOUBTFUL

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """Whether an event begins in the first lines."""
        return _START.search(head[:HEAD_BYTES], 0, _LONGEST_TITLE) is not None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take each event that is known to be whole."""
        starts = [found.start() for found in _START.finditer(unread.data, unread.position)]
        for start, end in zip(starts, [*starts[1:], len(unread.data) if unread.ended else None], strict=False):
            if unread.offset and unread.data[unread.position : start].strip(BLANK):
                out.reject("broken_record", "text that is not one of Splunk's events", unread.line + 1)
            unread.advance(start)
            if end is None:
                break
            try:
                known = len(out.events)
                record = splunk_classic.parse(unread.data[start:end].decode(errors="replace"))
                windows_records.read(record or {}, self.states, out)
                out.place(known, unread.line + 1)
            except BadRecord as error:
                out.reject(error.reason, str(error), unread.line + 1)
            unread.advance(end)
        if len(unread.data) - unread.position > MAX_LINE_BYTES:
            out.reject("too_large", LINE_TOO_LONG, unread.line + 1)
            unread.advance(len(unread.data) - _LONGEST_TITLE)
