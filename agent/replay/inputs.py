"""Reads the recordings that a command names. A bad one costs no other."""

import io
import sys
import tempfile
import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from shutil import copyfileobj
from typing import IO, cast

from agent.sources.overlaps import Overlaps
from agent.store.database import Database
from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import read_file, read_stream
from feature_spec.reading.batch import Batch, rejection
from feature_spec.reading.containers import is_container
from feature_spec.rules.kept_fields import KeptFields

STANDARD_INPUT = Path("-")
# A longer step between two events is a change of clock or a pause in the recording, and is not waited out.
_LONGEST_GAP_SECONDS = 300
_BATCHES_JOINED, _EVENTS_JOINED = 64, 40_000


def read_input(
    path: Path,
    forced_format: str | None,
    content: bytes | None = None,
    advance: Callable[[int], None] = lambda size: None,
    keep: KeptFields | None = None,
) -> Iterator[tuple[str, Batch]]:
    """Each batch with its source's name. `advance` hears how many bytes of the file each one took."""
    try:
        with _open(path, content) as file:
            if path == STANDARD_INPUT or not file.seekable():
                for member, batch in _read_pipe(cast(io.BufferedReader, file), forced_format, keep):
                    yield _source_name(path, member), batch
                return
            done = 0
            for member, batch in _joined(read_file(file, forced_format, keep=keep)):
                advance(max(0, file.tell() - done))
                done = max(done, file.tell())
                yield _source_name(path, member), batch
    except OSError as error:
        yield str(path), rejection("unreadable", f"cannot be read ({error.strerror})")


def _joined(batches: Iterable[tuple[str, Batch]]) -> Iterator[tuple[str, Batch]]:
    """Fewer and larger batches, since each costs a commit and a run of the models. Nobody waits on a finished file."""
    held, held_member, count = Batch(), "", 0
    try:
        for member, batch in batches:
            is_full = count == _BATCHES_JOINED or len(held.events) >= _EVENTS_JOINED
            # A batch keeps only a few explanations, and a report is large in itself.
            if count and (is_full or member != held_member or held.explanations or held.reports):
                yield held_member, held
                held, count = Batch(), 0
            held.events += batch.events
            held.reports += batch.reports
            held.add_counts(batch)
            held_member, count = member, count + 1
    except OSError:
        yield held_member, held
        raise
    if count:
        yield held_member, held


def _source_name(path: Path, member: str) -> str:
    return f"{path}/{member}" if member else str(path)


def _open(path: Path, content: bytes | None) -> IO[bytes]:
    if path == STANDARD_INPUT:
        return sys.stdin.buffer
    return path.open("rb") if content is None else io.BytesIO(content)


def _read_pipe(
    pipe: io.BufferedReader, forced_format: str | None, keep: KeptFields | None
) -> Iterator[tuple[str, Batch]]:
    if not is_container(pipe.peek(512)):
        yield from (("", batch) for batch in read_stream(pipe.read1, Decoder(forced_format=forced_format, keep=keep)))
        return
    # Archives are read with seeks. The bytes stay packed.
    with tempfile.SpooledTemporaryFile(64 << 20) as spool:
        copyfileobj(pipe, spool)
        yield from read_file(spool, forced_format, keep=keep)


class RepeatFilter:
    """Drops from each of one command's inputs the events that an earlier one gave."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    @cached_property
    def _overlaps(self) -> Overlaps:
        return Overlaps(Database(None))

    def drop_repeats(self, input_name: Hashable, batch: Batch) -> None:
        """`input_name` tells the inputs apart: files, and the members of an archive."""
        if batch.events:
            self._overlaps.drop_repeats(self._numbers.setdefault(input_name, len(self._numbers)), batch)


def paced(batches: Iterable[tuple[str, Batch]], speed: float) -> Iterator[tuple[str, Batch]]:
    """Release events `speed` times as fast as they happened."""
    clock, due = None, time.monotonic()
    for source, batch in batches:
        events, batch.events, start = batch.events, [], 0
        for index, event in enumerate(events):
            if clock is None or abs(event.time - clock) > _LONGEST_GAP_SECONDS:
                clock = event.time
            elif event.time > clock:
                due, clock = due + (event.time - clock) / speed, event.time
                if due - time.monotonic() > 0.01:
                    yield source, Batch(events[start:index])
                    time.sleep(max(0.0, due - time.monotonic()))
                    start = index
        batch.events = events[start:]
        yield source, batch
