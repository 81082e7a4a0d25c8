"""The messages of one sender. Each is an input of its own, but an event's records may span several."""

import io
from collections.abc import Iterator

from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import PIECE_BYTES, read_file
from feature_spec.formats import FALLBACK_READER
from feature_spec.formats.logs import read_lone_record
from feature_spec.reading.batch import Batch
from feature_spec.reading.bounds import bound_batch
from feature_spec.reading.checkpoint import Checkpoint, ResumeStates
from feature_spec.reading.containers import is_container
from feature_spec.reading.dates import has_open_times
from feature_spec.reading.encoding import count_bad_bytes
from feature_spec.reading.limits import MAX_HOST_CHARACTERS
from feature_spec.rules.kept_fields import KeptFields


class MessageStream:
    """`scope` is the host of events that name none, and `stored` is what `stored()` gave before a restart."""

    def __init__(self, scope: str, stored: dict[str, bytes]) -> None:
        self._scope, self._states = scope, ResumeStates(stored)
        # Whether anything is kept for the next message.
        self.remembers = bool(stored)

    def read(self, payload: bytes, keep: KeptFields | None = None) -> Iterator[Batch]:
        """The batches in one message."""
        if batch := self._read_single_record(payload, keep):
            yield batch
            self.remembers = self._states.end_message()
            return
        if is_container(payload[:512]):
            yield from (batch for _, batch in read_file(io.BytesIO(payload), scope=self._scope, keep=keep))
            return
        decoder = Decoder(Checkpoint(scope=self._scope), states=self._states, keep=keep)
        for start in range(0, len(payload), PIECE_BYTES):
            yield from decoder.feed(payload[start : start + PIECE_BYTES])
        yield from decoder.end(more_may_follow=True)
        self.remembers = self._states.end_message()

    def _read_single_record(self, payload: bytes, keep: KeptFields | None) -> Batch | None:
        """The shortcut for the commonest message, one line of JSON, which costs less than recognising it would."""
        line, out = payload.rstrip(), Batch(keep=keep)
        if not (self._scope and read_lone_record(line, self._states, out)) or has_open_times(out.events):
            return None
        out.bad_bytes = count_bad_bytes(line, len(line), "utf-8")
        bound_batch(out)
        for event in out.events:
            event.host = event.host[:MAX_HOST_CHARACTERS] or self._scope
        return out

    def has_open_records(self) -> bool:
        """Whether records wait for others of their event."""
        return self.remembers and self._resumed().is_waiting

    def close_open_records(self) -> Iterator[Batch]:
        """The events whose last records never came."""
        yield from self._resumed().end()
        self.remembers = self._states.end_message()

    def stored(self) -> dict[str, bytes]:
        """What the next message may need, masked."""
        self._states.end_message()
        return self._states.stored()

    def _resumed(self) -> Decoder:
        return Decoder(Checkpoint(scope=self._scope, reader=FALLBACK_READER, encoding="utf-8"), states=self._states)
