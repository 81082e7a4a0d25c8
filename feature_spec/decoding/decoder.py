"""Turns a stream of bytes into events, whatever its format and however it is cut into pieces."""

import hashlib
from collections.abc import Iterator

import msgspec
from msgspec.structs import replace

from feature_spec.decoding.recognition import recognise
from feature_spec.event import RECORDING_SCOPE, Event, without_place
from feature_spec.formats import load_reader
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.bounds import bound_batch
from feature_spec.reading.checkpoint import Checkpoint, ResumeStates, Trend
from feature_spec.reading.dates import OpenDates
from feature_spec.reading.encoding import as_utf8, count_bad_bytes
from feature_spec.reading.limits import LINE_TOO_LONG, MAX_DOCUMENT_BYTES, MAX_HOST_CHARACTERS, MAX_LINE_BYTES
from feature_spec.reading.reader import BLANK, HEAD_BYTES, Ending, Reader, Unread, read_guarded
from feature_spec.reading.time_order import Export, follow, is_newest_first, runs_forwards
from feature_spec.rules.kept_fields import KeptFields


class Decoder:
    """Call `feed` with each piece, and `end` when the input is over.

    A log's events are given out as they are read. An export's are held, and given out in time order at its end.
    While nothing is held, `checkpoint` tells where to go on from. `unfinished` is what another decoder left untaken.
    `keep` names the fields that rules need beyond those of an event. It may be changed between two pieces.
    """

    def __init__(
        self,
        start: Checkpoint | None = None,
        forced_format: str | None = None,
        states: ResumeStates | None = None,
        unfinished: bytes = b"",
        keep: KeptFields | None = None,
    ) -> None:
        self.keep = keep
        # When the input was last written, if that is known. It gives a year to the dates that have none.
        self.written = 0.0
        self._place = replace(start, trend=replace(start.trend)) if start else Checkpoint()
        self._states = states or ResumeStates(self._place.states)
        self._forced_format = forced_format
        self._pending, self._pending_bytes = [unfinished], len(unfinished)
        self._reader: Reader | None = None
        self._export = Export() if self._place.export_end else None
        self._dates = OpenDates(self._states)
        # Whether a log is known to be an export: it is newest first, or has dates that only later ones can settle.
        self._is_finished_log = bool(self._place.export_end)
        self._last: Batch | None = None
        # The offset and line at which the reader last stood between two records.
        self._between_records = (self._place.offset, self._place.line)
        self.ending = Ending.BETWEEN_RECORDS
        # How many batches the latest call of `end` or `release` gives.
        self.batches_at_end = 1
        if self._place.reader:
            self._start_reader()

    @property
    def offset(self) -> int:
        """How much of the input has been taken."""
        return self._place.offset

    @property
    def refused(self) -> bool:
        """Whether the rest of the input is of no use."""
        return self._place.refused

    @property
    def is_export(self) -> bool:
        """Whether the input's format is one that is only read once it is finished."""
        return bool(self._reader and self._reader.is_export)

    @property
    def is_holding(self) -> bool:
        """Whether anything has been read that waits to be put in time order."""
        return self._export is not None

    @property
    def held_bytes(self) -> int:
        """How much of the input is being held."""
        return self._export.input_bytes if self._export else 0

    @property
    def is_inside_report(self) -> bool:
        """Whether the bytes so far end in what seems to be a large sandbox report."""
        return bool(self._reader and self._reader.is_inside_report)

    @property
    def holds_in_order(self) -> bool:
        """Whether what is held came in time order, so that the rest of the input is unlikely to precede it."""
        return self._export is None or runs_forwards(self._export.trend)

    @property
    def holds_growing_log(self) -> bool:
        """Whether what began like a newest-first export has passed its first event's time, as only a log does."""
        export = self._export
        if export is None or self.is_export or self._dates.is_waiting:
            return False
        return export.trend.last > export.trend.first

    @property
    def is_waiting(self) -> bool:
        """Whether `end` would give anything more."""
        if self.refused:
            return False
        has_open_records = self._reader is not None and self._reader.has_open_records
        return self.is_holding or has_open_records or any(piece.strip(BLANK) for piece in self._pending)

    @property
    def unfinished(self) -> bytes:
        """The bytes that have been fed and not taken: the start of a record."""
        return self._joined()

    def checkpoint(self) -> Checkpoint:
        """The place after all that has been given out."""
        offset, line = self._between_records
        place, states = self._place, self._states.stored()
        return replace(
            place, offset=offset, line=line, trend=replace(place.trend), states=states, export_end=0, batches_done=0
        )

    def feed(self, data: bytes) -> Iterator[Batch]:
        """What can be given out, now that these bytes have arrived too. It is at least one batch."""
        # A log's direction is decided on its first bytes, however the pieces fall.
        deciding = HEAD_BYTES - self._place.trend_bytes - self._pending_bytes
        is_split = 0 < deciding < len(data) and not self.is_export
        for part in (data[:deciding], data[deciding:]) if is_split else (data,):
            yield self._feed(part)
        while self._reader and self._reader.stopped_early and not self.refused:
            yield self._read(self._reader, ended=False)

    def _feed(self, data: bytes) -> Batch:
        out = Batch()
        self._pending.append(data)
        self._pending_bytes += len(data)
        if self._reader is None:
            self._recognise(out, ended=False)
        if self.refused:
            self._take(self._pending_bytes)
        elif self._reader and self._pending_bytes >= self._reader.wanted_bytes:
            return self._read(self._reader, ended=False)
        return out

    def read_to_end(self, more_may_follow: bool = False) -> None:
        """The first half of `end`: it gives nothing out, but sets `ending`."""
        self._last = out = Batch()
        if self._reader is None:
            self._recognise(out, ended=True)
        if self._reader and not self.refused:
            self._last = self._read(self._reader, ended=True, more_may_follow=more_may_follow)
        elif self.offset and not self.refused:
            out.reject("truncated", "it holds nothing but zeros")
            self.ending = Ending.UNFILLED

    def end(self, more_may_follow: bool = False) -> Iterator[Batch]:
        """All that is left. With `more_may_follow`, events that span several records stay open for the next input."""
        if self._last is None:
            self.read_to_end(more_may_follow)
        assert self._last is not None
        return self.release() if self.is_holding else iter([self._last])

    def release(self) -> Iterator[Batch]:
        """What is held, in time order. The direction of what follows is decided anew."""
        assert self._export is not None
        export, self._export, self._is_finished_log = self._export, None, False
        self._place.trend, self._place.trend_bytes, self.batches_at_end = Trend(), 0, export.batch_count
        return map(self._with_scopes, export.in_time_order())

    def _joined(self) -> bytes:
        if len(self._pending) != 1:
            self._pending = [b"".join(filter(None, self._pending))]
        return self._pending[0]

    def _take(self, count: int) -> None:
        self._pending = [self._joined()[count:]]
        self._pending_bytes -= count
        self._place.offset += count
        if self.refused or not (self._reader and self._reader.is_inside_record):
            self._between_records = (self._place.offset, self._place.line)

    def _recognise(self, out: Batch, ended: bool) -> None:
        if self.refused:
            return
        raw = self._joined()
        # A writer that keeps its offset through a copy-truncate rotation leaves a hole of zeros.
        if raw.startswith(bytes(4)) or self.offset:
            self._take(len(raw) - len(raw.lstrip(b"\0")))
        try:
            found = recognise(self._joined(), self._forced_format, ended)
        except BadRecord as error:
            self._refuse(out, error)
            return
        if found:
            self._place.reader, self._place.encoding = found.reader, found.encoding
            self._take(found.mark_length)
            self._start_reader()

    def _start_reader(self) -> None:
        self._reader = load_reader(self._place.reader)(self._states, self._forced_format)

    def _refuse(self, out: Batch, error: BadRecord) -> None:
        out.reject(error.reason, str(error))
        self._place.refused, self._export = True, None
        self._take(self._pending_bytes)

    def _read(self, reader: Reader, ended: bool, more_may_follow: bool = False) -> Batch:
        out, began = Batch(keep=self.keep, written=self.written), self.offset
        try:
            while self._read_pending(reader, ended, out):
                pass
            if self.held_bytes + self.offset - began > MAX_DOCUMENT_BYTES:
                raise BadRecord("too_large", f"a document is larger than the limit of {MAX_DOCUMENT_BYTES >> 20} MiB")
        except BadRecord as error:
            out = Batch()
            self._refuse(out, error)
            return out
        if ended:
            reader.close(out, more_may_follow)
            self._judge_ending(reader, out)
        bound_batch(out)
        self._dates.take_from(out, ended)
        self._is_finished_log |= self._dates.is_waiting
        return self._give_or_hold(reader, out, self.offset - began)

    def _read_pending(self, reader: Reader, ended: bool, out: Batch) -> bool:
        """Hand the reader what waits. True if it has stopped short of a large record, and must be called again."""
        place, raw = self._place, self._joined()
        data, undecoded = as_utf8(raw, place.encoding or "utf-8")
        unread = Unread(data, place.offset, place.line, ended)
        if place.discarding:
            _discard_line(unread, place)
        if not place.discarding:
            read_guarded(reader.read, unread, out)
        left = len(data) - unread.position
        if left > MAX_LINE_BYTES and place.encoding and not unread.position:
            out.reject("too_large", LINE_TOO_LONG, unread.line + 1)
            _discard_line(unread, place)
        rest = data[unread.position :]
        if data is not raw:
            rest = rest.decode().encode(place.encoding)
        taken = len(raw) - len(rest) - undecoded
        if place.encoding:
            out.bad_bytes += count_bad_bytes(raw, taken, place.encoding)
        place.line = unread.line
        self._take(taken)
        return bool(place.encoding and unread.position and left > MAX_LINE_BYTES)

    def _judge_ending(self, reader: Reader, out: Batch) -> None:
        self.ending = reader.ending()
        if reader.is_inside_record or self._joined().strip(BLANK):
            self.ending = Ending.CUT_OFF
            out.reject("truncated", "the input ends in the middle of a record", self._between_records[1] + 1)
        elif self.ending is Ending.CUT_OFF:
            out.reject("truncated", "the input ends before its closing mark", self._place.line + 1)

    def _with_scopes(self, batch: Batch) -> Batch:
        """Events that name no host are a scope of their own, which is named after the first of them."""
        place = self._place
        for event in batch.events:
            if not 0 < len(event.host) <= MAX_HOST_CHARACTERS:
                if not place.scope:
                    first_record = msgspec.json.encode(replace(without_place(event), hashes="", target_pid=None))
                    place.scope = RECORDING_SCOPE + hashlib.blake2b(first_record, digest_size=8).hexdigest()
                event.host = event.host[:MAX_HOST_CHARACTERS] or place.scope
        return batch

    def _give_or_hold(self, reader: Reader, out: Batch, input_bytes: int) -> Batch:
        if reader.is_export or self._log_runs_backwards(out.events, input_bytes):
            self._export = self._export or Export()
            if reader.is_inside_record:
                self._export.pack_reports()
            for events in self._dates.settled():
                self._export.add(Batch(events), 0)
            self._export.add(out, input_bytes)
            return Batch()
        if self._export:
            # It only began out of order, as real logs often do.
            self._export.add(out, input_bytes)
            out, self._export = self._export.as_it_came(), None
        return self._with_scopes(out)

    def _log_runs_backwards(self, events: list[Event], input_bytes: int) -> bool:
        place = self._place
        if self._is_finished_log or place.trend_bytes >= HEAD_BYTES:
            return self._is_finished_log
        follow(place.trend, events)
        place.trend_bytes += input_bytes
        if place.trend_bytes + self._pending_bytes >= HEAD_BYTES:
            place.trend_bytes, self._is_finished_log = HEAD_BYTES, is_newest_first(place.trend)
        return is_newest_first(place.trend)


def _discard_line(unread: Unread, place: Checkpoint) -> None:
    line_end = unread.data.find(b"\n") + 1
    place.discarding = not line_end
    unread.advance(line_end or len(unread.data))
