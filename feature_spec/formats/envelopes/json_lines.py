"""JSON records, one a line."""

import io
import json
import re
from typing import ClassVar

import orjson

from feature_spec.formats import syslog
from feature_spec.formats.envelopes.records import Records
from feature_spec.formats.windows.records import FlatLines
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.limits import LINE_TOO_LONG, MAX_LINE_BYTES, TOO_DEEP
from feature_spec.reading.reader import BLANK, Unread

_OPENS_RECORD = re.compile(rb'[\s\0,]*(?:\xef\xbb\xbf)?\{\s*["}]')
# What Fluent Bit's file output, Laurel, Loki's logcli, Grafana or syslog puts before a record. Other programs write
# JSON to syslog too, so there it must have a key that one of ours has.
_PREFIX = re.compile(
    rb"(?:(?P<listed>\S{1,256}: \[\d[\d.]{0,24}, )|@cee: ?|"
    rb"\d{4}-[\dT:.Z+-]{14,32} \{[^{}\n]{0,512}\} {1,512}|(?:\d{13,19}\t)?\d{4}-[\dT :.Z+-]{14,32}\t|"
    + rb"(?!%s)%s" % (syslog.QUOTES_CLIENTS, syslog.LINE_START)
    + rb'[^{]{0,256}(?=.{0,1500}"(?:EventID"|eventRecordID"|ID":"\d|sequence":)))(?=\{")'
)

LENIENT_JSON = json.JSONDecoder(strict=False)


class JsonLines:
    """The JSON records of a text log."""

    complaint: ClassVar[str] = "not valid JSON"

    def __init__(self, states: ResumeStates) -> None:
        self._records, self._flat = Records(states), FlatLines(states)

    @staticmethod
    def find(line: bytes) -> int | None:
        """Where in the line a record begins."""
        if _OPENS_RECORD.match(line):
            return 0
        prefix = _PREFIX.match(line) if b'{"' in line else None
        return prefix.end() if prefix else None

    def read(self, unread: Unread, out: Batch) -> None:
        """Take lines until one is unfinished or of another kind."""
        lines = io.BytesIO(unread.data)
        lines.seek(unread.position)
        number = unread.line
        # Records of one shape come together, so the flat shortcut is tried only while it keeps paying.
        try_flat, line = True, b"\n"
        for number, line in enumerate(lines, unread.line + 1):
            try:
                if len(line) > MAX_LINE_BYTES and line.endswith(b"\n"):
                    raise BadRecord("too_large", LINE_TOO_LONG)
                if try_flat and self._flat.read(line, number, out):
                    continue
                try:
                    record = orjson.loads(line)
                except orjson.JSONDecodeError:
                    bare = _without_prefix(line)
                    if not (_OPENS_RECORD.match(bare) and (line.endswith(b"\n") or is_whole_record(bare))):
                        unread.position, unread.line = lines.tell() - len(line), number - 1
                        return
                    record = _parse_leniently(bare)
                try_flat = isinstance(record, dict) and "EventID" in record
                self._records.read(record, number, out)
            except BadRecord as error:
                out.reject(error.reason, str(error), number)
        if line.endswith(b"\n"):
            unread.position, unread.line = len(unread.data), number
        else:
            # The newline after a whole record may never come. Zeros in its place may yet be overwritten.
            unread.position, unread.line = len(unread.data) - len(line) + len(line.rstrip(b"\0")), number - 1


def _without_prefix(line: bytes) -> bytes:
    prefix = _PREFIX.match(line)
    if prefix is None:
        return line
    rest = line[prefix.end() :].rstrip(BLANK)
    # Without its closing bracket, the line is not whole yet.
    return (rest[:-1] if rest.endswith(b"]") else rest + b"?") if prefix["listed"] else rest


def is_whole_record(line: bytes) -> bool:
    """Whether a line that has no newline yet is a whole JSON object."""
    if not line.rstrip(BLANK).endswith(b"}") or len(line) > MAX_LINE_BYTES:
        return False
    try:
        _parse_leniently(line)
    except BadRecord:
        return False
    return True


def _parse_leniently(line: bytes) -> object:
    """orjson refuses a file name that is not valid Unicode, and that must not cost the event."""
    try:
        return LENIENT_JSON.decode(line.decode(errors="replace").strip("\0\ufeff,\r\n "))
    except RecursionError as error:
        raise BadRecord("too_deep", TOO_DEEP) from error
    except ValueError as error:
        raise BadRecord("broken_record", f"not valid JSON ({getattr(error, 'msg', error)})") from error
