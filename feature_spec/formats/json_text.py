"""JSON as lines, as an array, or pretty-printed."""

import json
import re

import msgspec
import orjson

from feature_spec.formats import windows
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.limits import MAX_DAMAGED_RECORDS_IN_DOCUMENT, MAX_LINE_BYTES
from feature_spec.formats.lines import split_lines, too_long
from feature_spec.formats.records import read_record

_WHOLE_LINE = re.compile(rb'^\{\s?"[^\n]*\}[ \t\r]*$', re.MULTILINE)
_OPENS_ARRAY = re.compile(rb"\s*\[\s*(\{|\]|$)")
_BETWEEN_RECORDS = re.compile(r"[\s,\[\]\0]*")
_TOO_DEEP = "JSON is nested deeper than the limit of about 1,000 levels"

# Decodes only the fields in use, and skips the rest, such as the long Message, without building it.
_decode_flat = msgspec.json.Decoder(windows.Fields).decode
_lenient = json.JSONDecoder(strict=False)


def recognises(head: bytes) -> bool:
    return bool(re.match(rb'\s*\{\s*["}]', head) or _OPENS_ARRAY.match(head) or _WHOLE_LINE.search(head))


def is_export(head: bytes) -> bool:
    # A head with no whole line in it is a pretty-printed document or a very long one.
    return bool(_OPENS_ARRAY.match(head)) or not _WHOLE_LINE.search(head)


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    if state.json_documents:
        return _read_documents(data, state, out)
    lines, tail = split_lines(data)
    _read_lines(lines, state, out)
    state.line += len(lines)
    if tail.rstrip().endswith(b"}") and len(tail) <= MAX_LINE_BYTES and _is_json(tail):
        # The newline after a whole record may never come.
        _read_lines([tail], state, out)
        return len(data)
    return len(data) - len(tail)


def _read_lines(lines: list[bytes], state: Checkpoint, out: Batch) -> None:
    # Records of one shape come together, so the flat shortcut is tried only while it keeps paying.
    try_flat = True
    for number, line in enumerate(lines, state.line + 1):
        try:
            if len(line) > MAX_LINE_BYTES:
                raise too_long()
            if try_flat:
                try:
                    if windows.read_if_complete(_decode_flat(line), out):
                        continue
                except (ValueError, RecursionError, BadRecord):
                    pass
            if line.strip(b"\0 \t\r\n"):
                record = _parse(line)
                try_flat = isinstance(record, dict) and "EventID" in record
                read_record(record, state, out)
        except BadRecord as error:
            out.reject(error.reason, str(error), number)


def _parse(line: bytes) -> object:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:
        pass
    # orjson refuses a file name that is not valid Unicode, and that must not cost the event.
    try:
        return _lenient.decode(line.decode(errors="replace").strip("\0\ufeff,\r\n "))
    except RecursionError as error:
        raise BadRecord("too_deep", _TOO_DEEP) from error
    except ValueError as error:
        raise BadRecord("broken_record", f"not valid JSON ({getattr(error, 'msg', error)})") from error


def _is_json(text: bytes) -> bool:
    try:
        _parse(text)
    except BadRecord:
        return False
    return True


def _read_documents(data: bytes, state: Checkpoint, out: Batch) -> int:
    """Reads value after value, so that a damaged element of an array costs only itself."""
    text = data.decode(errors="surrogateescape")
    position = damaged = 0
    while True:
        start = _BETWEEN_RECORDS.match(text, position).end()  # type: ignore[union-attr]
        state.line += text.count("\n", position, start)
        if start == len(text):
            return len(data)
        try:
            record, position = _lenient.raw_decode(text, start)
            read_record(record, state, out)
        except BadRecord as error:
            out.reject(error.reason, str(error), state.line + 1)
        except RecursionError:
            out.reject("too_deep", _TOO_DEEP, state.line + 1)
            return len(data)
        except ValueError as error:
            position = _next_record(text, start, getattr(error, "pos", start))
            if position < 0 and _looks_cut_off(text, error):
                return len(data) - len(text[start:].encode(errors="surrogateescape"))
            damaged += 1
            line = state.line + 1 + text.count("\n", start, getattr(error, "pos", start))
            out.reject("broken_record", f"not valid JSON ({getattr(error, 'msg', error)})", line)
            if damaged == MAX_DAMAGED_RECORDS_IN_DOCUMENT:
                out.reject("broken_record", f"gave up on the document after {damaged} damaged records")
            if position < 0 or damaged == MAX_DAMAGED_RECORDS_IN_DOCUMENT:
                return len(data)
        state.line += text.count("\n", start, position)


def _looks_cut_off(text: str, error: ValueError) -> bool:
    return "Unterminated string" in str(error) or len(text) - getattr(error, "pos", 0) < 16


def _next_record(text: str, start: int, fault: int) -> int:
    """Where the next record opens as the damaged one did: with the same indentation and first key."""
    opening = re.compile(r'\{\s{0,64}"[^"]{0,64}"').match(text, start)
    if opening and "\n" in opening[0]:
        return text.find(opening[0].partition('"')[0] + '"', start + 1)
    found = text.find(opening[0], start + 1) if opening else -1
    return found if found >= 0 else text.find("\n{", fault)
