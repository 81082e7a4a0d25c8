"""Turns a stream of bytes into events, whatever its format and however it is cut into pieces."""

import codecs
import hashlib
import json
from functools import lru_cache
from itertools import pairwise

import msgspec

from feature_spec.event import RECORDING_SCOPE, Event
from feature_spec.formats import FORMATS, load_format
from feature_spec.formats.batch import Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.limits import (
    MAX_COMMAND_CHARACTERS,
    MAX_DOCUMENT_BYTES,
    MAX_FIELD_CHARACTERS,
    MAX_HOST_CHARACTERS,
    MAX_LINE_BYTES,
)
from feature_spec.formats.lines import too_long
from feature_spec.masking import mask_secrets

HEAD_BYTES = 256 << 10
_REFUSED = "refused"
_BINARY_SIGNATURES = (b"ElfFile\0", b"Obj\x01")
_ORDER_AT_ONE_INSTANT = {"process_start": 0, "process_exit": 2}
# A registry value may be a command line too. Most are the same few values again and again.
_mask_value = lru_cache(maxsize=1024)(mask_secrets)


class Decoder:
    """Call `feed` with each piece, `pause` when no more has arrived for now, and `end` when the input is over.

    `state` can be stored after any call. A decoder made from it goes on with the bytes from `state.offset`.
    """

    def __init__(self, state: Checkpoint | None = None, forced_format: str | None = None) -> None:
        self.state = state or Checkpoint()
        self._forced_format = forced_format
        self._pending = bytearray()

    @property
    def waiting(self) -> bool:
        """Whether `end` would give anything more."""
        return bool(self._pending or self.state.audit_events)

    @property
    def may_be_cut_off(self) -> bool:
        """A CSV row that lacks its newline can look whole while its last cell is not."""
        return self.state.format == "csv" and not self._pending.rstrip(b"\0").endswith((b"\n", b"\r"))

    @property
    def refused(self) -> bool:
        return self.state.format == _REFUSED

    def feed(self, data: bytes) -> Batch:
        out = Batch()
        state = self.state
        if self.refused:
            state.offset += len(data)
        elif state.format and not state.export:
            self._read(bytes(self._pending) + data, False, out)
        else:
            self._pending += data
            if len(self._pending) > MAX_DOCUMENT_BYTES:
                self._refuse(out, "too_large", f"a document is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
            elif not state.format and len(self._pending) >= HEAD_BYTES:
                self._start(out, sure=True)
        return out

    def pause(self) -> Batch:
        out = Batch()
        if not self.state.format:
            self._start(out, sure=False)
        return out

    def end(self, last: bytes = b"", *, more_may_follow: bool = False) -> Batch:
        """With `more_may_follow`, events that span several records stay open for the next input."""
        out = Batch()
        self._pending += last
        if not self.state.format:
            self._recognise(out, sure=True, ended=True)
        if self.state.format and not self.refused:
            if more_may_follow and self.state.format == "auditd":
                self._read(bytes(self._pending) + b"\n", False, out)
            else:
                self._read(bytes(self._pending), True, out)
            if self._pending.strip(b"\0 \t\r\n"):
                out.reject("truncated", "the input ends in the middle of a record", self.state.line + 1)
        return out

    def _start(self, out: Batch, sure: bool) -> None:
        self._recognise(out, sure, ended=False)
        if self.state.format and not self.refused and not self.state.export:
            self._read(bytes(self._pending), False, out)

    def _recognise(self, out: Batch, sure: bool, ended: bool) -> None:
        state = self.state
        # A writer that keeps its offset through a copy-truncate rotation leaves a hole of zeros.
        if self._pending.startswith(b"\0\0\0\0"):
            hole = len(self._pending) - len(self._pending.lstrip(b"\0"))
            del self._pending[:hole]
            state.offset += hole
            sure = ended or len(self._pending) >= HEAD_BYTES
        raw = bytes(self._pending[:HEAD_BYTES])
        encoding, mark = ("utf-8", 0) if raw.startswith(_BINARY_SIGNATURES) else _encoding_of(raw)
        head, _ = _as_utf8(raw[mark:], encoding)
        if not head.strip() and len(raw) < HEAD_BYTES:
            return
        if not sure and b"\n" not in head.lstrip() and not head.endswith((b"}", b"</Event>")):
            return
        name = self._forced_format or next((name for name in FORMATS if load_format(name).recognises(head)), None)
        if name is None:
            if sure:
                self._refuse(out, "unknown_format", "not a format that Vedette reads (see docs/formats.md)")
            return
        export = load_format(name).is_export(head)
        if export and not sure:
            return
        if not export and b"\n" not in head and b"\r" in head.strip() and not raw.startswith(_BINARY_SIGNATURES):
            self._refuse(out, "unknown_format", "lines end in a carriage return alone; save it with LF or CRLF")
            return
        del self._pending[:mark]
        state.offset += mark
        state.format, state.encoding = name, encoding
        state.json_documents = export and name == "json"
        state.export = export or _is_newest_first(name, head)

    def _refuse(self, out: Batch, reason: str, explanation: str) -> None:
        out.reject(reason, explanation)
        self.state.format = _REFUSED
        self.state.offset += len(self._pending)
        self._pending.clear()

    def _read(self, raw: bytes, ended: bool, out: Batch) -> None:
        state = self.state
        data, undecoded = _as_utf8(raw, state.encoding)
        start = 0
        if state.discarding:
            start = data.find(b"\n") + 1
            state.discarding = not start
            state.line += bool(start)
        used = len(data)
        if not state.discarding:
            used = start + _read_records(data[start:], ended, state, out)
        if len(data) - used > MAX_LINE_BYTES and not state.export and not state.binary_header:
            out.reject(too_long().reason, str(too_long()), state.line + 1)
            used, state.discarding = len(data), True
        rest = data[used:] if state.encoding == "utf-8" else data[used:].decode().encode(state.encoding)
        left = len(rest) + undecoded
        self._pending = bytearray(raw[len(raw) - left :])
        state.offset += len(raw) - left
        if state.export:
            put_in_time_order(out.events)
        self._complete(out.events)
        for report in out.reports:
            self._complete(report.events)

    def _complete(self, events: list[Event]) -> None:
        """Give every event a scope, bound its text and mask its secrets."""
        state = self.state
        for event in events:
            if event.command_line or event.parent_command_line:
                event.command_line = mask_secrets(event.command_line[:MAX_COMMAND_CHARACTERS])
                event.parent_command_line = mask_secrets(event.parent_command_line[:MAX_FIELD_CHARACTERS])
            elif event.kind == "registry_set" and " " in event.detail:
                event.detail = _mask_value(_shorten(event.detail))
            if len(event.target) + len(event.detail) > MAX_FIELD_CHARACTERS:
                event.target, event.detail = _shorten(event.target), _shorten(event.detail)
            if not 0 < len(event.host) <= MAX_HOST_CHARACTERS:
                if not state.scope:
                    first_record = msgspec.json.encode(event)
                    state.scope = RECORDING_SCOPE + hashlib.blake2b(first_record, digest_size=8).hexdigest()
                event.host = event.host[:MAX_HOST_CHARACTERS] or state.scope


def _shorten(text: str) -> str:
    """Keeps both ends, since a path's end says the most."""
    half = MAX_FIELD_CHARACTERS // 2
    return text if len(text) <= MAX_FIELD_CHARACTERS else text[:half] + text[-half:]


def _encoding_of(head: bytes) -> tuple[str, int]:
    """An encoding that works from the middle of the stream, and the length of the byte-order mark."""
    encoding: str = json.detect_encoding(head)
    mark = len("".encode(encoding))
    if encoding in ("utf-16", "utf-32"):
        encoding += "-le" if head.startswith(b"\xff") else "-be"
    return encoding.removesuffix("-sig"), mark


def _as_utf8(raw: bytes, encoding: str) -> tuple[bytes, int]:
    """The text as UTF-8, and the count of bytes at the end that are only part of a character."""
    if encoding == "utf-8":
        return raw, 0
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    return decoder.decode(raw).encode(), len(decoder.getstate()[0])


def _read_records(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    try:
        return load_format(state.format).read(data, ended, state, out)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The input would be read again after a crash, so one bad record could blind the agent for good.
        out.reject("reader_fault", f"a fault in Vedette cost up to {len(data):,} bytes; please report {error!r}")
        return len(data)


def _is_newest_first(name: str, head: bytes) -> bool:
    if head.count(b"\n") < 2:
        return False
    trial = Batch()
    _read_records(head, False, Checkpoint(format=name), trial)
    return _runs_backwards(trial.events)


def _runs_backwards(events: list[Event]) -> bool:
    # Some exports order by whole seconds only, so those count for themselves.
    for times, needed in (([event.time for event in events], 1), ([event.time // 1 for event in events], 2)):
        back = sum(later < earlier for earlier, later in pairwise(times))
        forward = sum(later > earlier for earlier, later in pairwise(times))
        if back >= needed and back > 2 * forward:
            return True
    return False


def put_in_time_order(events: list[Event]) -> None:
    if _runs_backwards(events):
        events.reverse()
    events.sort(key=lambda event: (event.time, _ORDER_AT_ONE_INSTANT.get(event.kind, 1)))
