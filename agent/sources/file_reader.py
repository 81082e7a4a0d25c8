"""Reads what is new in one file, and decides when its writer must be waited for."""

import os
import time
from collections import Counter
from collections.abc import Generator, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import IO, NamedTuple

from msgspec.structs import replace

from agent.sources import children
from agent.sources.children import ChildFailed, Children
from agent.sources.cursors import Progress, Start, find_start, owner_of
from agent.sources.folders import signature_of
from agent.sources.handover import Handover, Takeover, take_over
from agent.sources.overlaps import Overlaps
from agent.store import positions
from agent.store.database import Database
from agent.store.positions import Fingerprint
from feature_spec.decoding.decoder import Decoder
from feature_spec.decoding.files import PIECE_BYTES
from feature_spec.decoding.recognition import unwritten_zeros
from feature_spec.formats.logs import is_inside_event
from feature_spec.reading.batch import BadRecord, Batch, rejection
from feature_spec.reading.checkpoint import Checkpoint
from feature_spec.reading.containers import Member, is_container, is_tar, members
from feature_spec.reading.reader import Ending
from feature_spec.rules.kept_fields import KeptFields

# An export or an archive is read once it has not changed for this long.
SETTLE_SECONDS = 1.0
# An unfinished record is called truncated once its file has not changed for this long.
GIVE_UP_SECONDS = 5.0
# A copy that has plainly stalled is given this long, if reading its first part alone could change the findings.
STALL_SECONDS = 60.0

# A shorter file that has given nothing may only have begun badly, so no position is kept for it.
_ENOUGH_TO_JUDGE_BYTES = 4096
# An alert waits for the piece that is being read, so a format that takes longer than this is read in smaller ones.
_PIECE_SECONDS = 0.04
# Each piece also costs a saved position and a call of the judge, so a quick format is read in larger ones.
_SMALLEST_PIECE_BYTES, _LARGEST_PIECE_BYTES = PIECE_BYTES // 8, PIECE_BYTES * 4
# Only one file at a time may hold more than this in memory.
_LARGE_HOLD_BYTES = 8 << 20
# A smaller input cannot fill the memory, so it is never blamed for a kill.
_RISKY_BYTES = 64 << 20
# More zeros than a finished file ends in.
_PADDING_BYTES, _TAR_PADDING_BYTES = 64, 16384

# Yields each batch with its archive member's name, once its position is saved. Returns None when the file is done
# with, or else how long it must have been unchanged before it is worth another look.
Reading = Generator[tuple[str, Batch], None, float | None]


@dataclass
class Shared:
    """What the files that are being read have in common."""

    database: Database
    overlaps: Overlaps
    # Without them, a large report is read here like any other.
    children: Children | None = None
    large_holder: "Visit | None" = None
    # The fields that the rules in force need. They may change while a file is being read.
    keep: KeptFields | None = None


@dataclass
class Visit:
    """One look at an open file."""

    file: IO[bytes]
    path: bytes
    status: os.stat_result
    # How long the file had been unchanged when it was opened, and how long some part of it has been waiting.
    quiet_for: float
    waited_for: float
    # Its first bytes when it was opened. If they change, it has been truncated, and is another log.
    first_bytes: bytes
    # What the part of the same log before it has left, and whether a later part may take over what it leaves.
    handover: Handover | None = None
    is_followed: bool = False
    # What it leaves, once it has turned out to be a log and has been read to its present end.
    left: Handover | None = None
    # Whether it has turned out to be an export or an archive, and so not a live log.
    is_finished_kind: bool = False
    # Whether the memory that it takes is still growing.
    is_filling_memory: bool = False

    def has_been_quiet(self, seconds: float) -> bool:
        """Whether the file is as it was when it was opened, and had been so for this long."""
        return self.quiet_for >= seconds and signature_of(os.fstat(self.file.fileno())) == signature_of(self.status)

    def source_name(self, member: str) -> str:
        """What a stream in the file is called."""
        return "/".join(filter(None, (os.fsdecode(self.path), member)))

    def was_replaced(self) -> bool:
        """Whether the file no longer begins as it did."""
        return os.pread(self.file.fileno(), len(self.first_bytes), 0) != self.first_bytes


class _Replaced(Exception):
    """The file was truncated while it was being read."""


class _Rest(NamedTuple):
    """What a child made of the rest of a stream, and where it got to."""

    wait: float | None
    judged: Batch
    fingerprint: Fingerprint
    checkpoint: Checkpoint


class _NotOnlyReports(Exception):
    """Events change the process table, so only the daemon can judge them."""


def read_new(visit: Visit, shared: Shared) -> Reading:
    """Read each stream in a file from its stored position."""
    head = visit.first_bytes
    if not head:
        return None
    packed = visit.is_finished_kind = is_container(head)
    if packed:
        padding = _TAR_PADDING_BYTES if is_tar(head) else _PADDING_BYTES
        is_unfilled = os.pread(visit.file.fileno(), padding, max(0, visit.status.st_size - padding)) == bytes(padding)
        patience = STALL_SECONDS if is_unfilled else SETTLE_SECONDS
        if not visit.has_been_quiet(patience):
            return patience
    for member in members(visit.file):
        try:
            wait = yield from _read_member(member, packed, visit, shared)
        except _Replaced:
            return 0.0
        except BadRecord as error:
            if not visit.has_been_quiet(GIVE_UP_SECONDS if error.reason == "truncated" else 0):
                return GIVE_UP_SECONDS
            yield member.name, rejection(error.reason, str(error))
            continue
        finally:
            if shared.large_holder is visit:
                shared.large_holder = None
        if wait is not None:
            return wait
    return None


def _read_member(member: Member, packed: bool, visit: Visit, shared: Shared) -> Reading:
    start = yield from find_start(shared.database, member, owner_of(visit.status, member.name), visit.path)
    if start.checkpoint.export_end:
        resumed = _Stream(member, packed, start, visit, shared)
        yield from resumed.finish_export()
        start = Start(start.cursor, resumed.saved)
    if start.checkpoint.refused:
        return None
    return (yield from _Stream(member, packed, start, visit, shared).read())


class _Stream:
    """One file or archive member, from a checkpoint to its present end."""

    def __init__(self, member: Member, packed: bool, start: Start, visit: Visit, shared: Shared) -> None:
        self._member, self._packed, self._visit, self._shared = member, packed, visit, shared
        self._cursor, self.saved, self._copied_bytes, self._taken_from = start
        self._unwritten = b"" if packed else unwritten_zeros(member.head(16))
        # How much of it was read under another name.
        self._inherited = self._cursor.fingerprint.length if self._cursor.id is None else 0
        self._takeover: Takeover | None = None
        if not (self.saved.offset or self.saved.export_end or member.name):
            self._takeover = take_over(shared.database, member, visit.handover)
            self.saved, self._cursor.fingerprint.follows = self._takeover.checkpoint, self._takeover.follows
        self._decoder = self._takeover.decoder() if self._takeover else Decoder(self.saved)
        self._decoder.written = member.written
        self._progress = Progress(self._cursor.fingerprint, self.saved.offset, member)
        self._position, self._piece_bytes = self.saved.offset, PIECE_BYTES
        # Whether all that follows the bytes read is zeros: room that a copy has made.
        self._is_unfilled = False
        self._damage: BadRecord | None = None
        self._children, self._is_in_child = shared.children, False

    def read(self) -> Reading:
        decoder = self._decoder
        while True:
            for piece in self._pieces():
                yield from self._feed(piece)
                if decoder.is_export and not self._visit.has_been_quiet(SETTLE_SECONDS):
                    return SETTLE_SECONDS
                is_large_report = decoder.is_inside_report and decoder.held_bytes > children.LARGE_BYTES
                if is_large_report and (rest := (yield from self._leave_to_child())):
                    return rest.wait
            if decoder.holds_growing_log:
                yield from self._give_out(decoder.release())
            if not self._is_unfilled:
                break
            # A copy may fill a file in any order, so zeros are a gap only once they have stayed.
            if self._position and max(self._visit.quiet_for, self._visit.waited_for) < GIVE_UP_SECONDS:
                return GIVE_UP_SECONDS
            if not (yield from self._cross_gap()):
                break
        is_log = not (decoder.is_export or decoder.refused or self._member.name)
        is_open = decoder.is_waiting or self._damage or (self._is_unfilled and not self._position)
        wait = None
        if is_open and self._visit.is_followed and is_log and not (decoder.is_holding or self._damage):
            wait = GIVE_UP_SECONDS
        elif is_open and (wait := (yield from self._end())) is not None:
            return wait
        if not is_open and 0 < self._inherited == self._cursor.fingerprint.length:
            self._save(decoder.checkpoint())
            yield self._member.name, Batch(skipped=Counter(file_already_read=1))
        if is_log:
            self._visit.left = self._leave()
        return wait

    def _leave_to_child(self) -> Generator[tuple[str, Batch], None, _Rest | None]:
        """Have a child read and judge the rest. None if it must be read here after all."""
        at_work, self._children, name = self._children, None, self._member.name
        if at_work is None:
            return None
        for is_last_try in (False, True):
            try:
                rest = yield from at_work.run(partial(self._read_as_child, at_work), self._visit.file, name)
                break
            except ChildFailed as error:
                if is_last_try:
                    raise BadRecord("set_aside", f"is set aside: {error}; rename it to try again") from error
        if rest:
            yield from children.cases_ahead(rest.judged, name)
            if rest.checkpoint != self.saved:
                self._cursor.fingerprint = rest.fingerprint
                self._save(rest.checkpoint)
            yield name, rest.judged
        return rest

    def _read_as_child(self, at_work: Children) -> _Rest | None:
        self._is_in_child, self._shared.large_holder = True, self._visit
        waits: list[float | None] = []

        def steps() -> Iterator[tuple[str, Batch]]:
            waits.append((yield from self.read()))

        def batches() -> Iterator[Batch]:
            for _, batch in steps():
                if batch.events:
                    raise _NotOnlyReports
                if batch.reports or batch.skipped or batch.rejected or batch.bad_bytes:
                    yield batch

        try:
            judged = at_work.judged(batches(), self._visit.source_name(self._member.name))
        except (_NotOnlyReports, _Replaced, BadRecord):
            return None
        return _Rest(waits[0], judged, self._cursor.fingerprint, self.saved)

    def _leave(self) -> Handover:
        """Call it last: the fingerprint goes on to cover the unfinished record."""
        before = deepcopy(self._cursor.fingerprint)
        self._progress.advance(self._position)
        return Handover(self._decoder, before, self._cursor.fingerprint, self._takeover)

    def finish_export(self) -> Iterator[tuple[str, Batch]]:
        """Read an export again that a restart interrupted, and give out the batches that were not done."""
        end = self.saved.export_end
        while self._position < end and (piece := self._member.read(min(self._piece_bytes, end - self._position))):
            yield from self._feed(piece)
        yield from self._give_out(self._decoder.end(), self.saved.batches_done)

    def _pieces(self) -> Iterator[bytes]:
        """The bytes up to the stream's end, or up to the first zeros that stand where nothing is written yet."""
        self._is_unfilled = False
        self._member.seek(self._position)
        while not (self._decoder.refused or self._is_unfilled):
            size, uncopied = self._piece_bytes, self._copied_bytes - self._position
            try:
                piece = self._member.read(min(uncopied, size) if uncopied > 0 else size)
            except BadRecord as error:
                if error.reason == "too_large":
                    raise
                self._damage = error
                return
            if self._visit.was_replaced():
                raise _Replaced
            if not piece:
                return
            if self._unwritten and b"\0" in piece and (zeros := piece.find(self._unwritten)) >= 0:
                self._is_unfilled = True
                piece = piece[: self._end_of_written(zeros)]
            if piece:
                yield piece

    def _end_of_written(self, zeros: int) -> int:
        """The last character of UTF-16 or UTF-32 text ends in zeros of its own."""
        return zeros + -(self._position + zeros) % 4 if zeros else 0

    def _cross_gap(self) -> Generator[tuple[str, Batch], None, bool]:
        """Feed the zeros ahead if anything follows them. False if nothing does."""
        member, start = self._member, self._position
        end = member.seek(start)
        while (piece := member.read(PIECE_BYTES)) and piece == bytes(len(piece)):
            end += len(piece)
            yield member.name, Batch()
        if not piece:
            return False
        end += len(piece) - len(piece.lstrip(b"\0"))
        # They are read again, since the writer may have passed them meanwhile.
        member.seek(start)
        while self._position < end and (piece := member.read(min(PIECE_BYTES, end - self._position))):
            if piece != bytes(len(piece)):
                break
            self._progress.note_gap(start)
            yield from self._feed(piece)
        return True

    def _feed(self, piece: bytes) -> Iterator[tuple[str, Batch]]:
        decoder, shared, visit = self._decoder, self._shared, self._visit
        while decoder.held_bytes > _LARGE_HOLD_BYTES and shared.large_holder is not visit:
            if shared.large_holder is None:
                shared.large_holder = visit
            yield self._member.name, Batch()
        visit.is_filling_memory = max(decoder.held_bytes, visit.status.st_size) > _RISKY_BYTES
        self._position += len(piece)
        self._progress.feed(piece)
        decoder.keep = shared.keep
        began = time.thread_time()
        for batch in decoder.feed(piece):
            self._adapt_pieces(time.thread_time() - began)
            visit.is_finished_kind |= decoder.is_export
            batch = self._given(batch)
            if self._position <= self._copied_bytes:
                batch = Batch(skipped=Counter(duplicate_event=len(batch.events) + batch.skipped["duplicate_event"]))
            yield self._member.name, batch
            began = time.thread_time()

    def _adapt_pieces(self, seconds: float) -> None:
        """Resume state is saved after each piece, so pieces stay above its size."""
        smallest = max(_SMALLEST_PIECE_BYTES, sum(map(len, self.saved.states.values())))
        if seconds > _PIECE_SECONDS and self._piece_bytes // 2 >= smallest:
            self._piece_bytes //= 2
        elif seconds < _PIECE_SECONDS / 4:
            self._piece_bytes = min(_LARGEST_PIECE_BYTES, 2 * self._piece_bytes)

    def _end(self) -> Reading:
        """Read what waits for the stream's end, once the writer has had long enough to go on."""
        decoder, visit = self._decoder, self._visit
        if not visit.has_been_quiet(SETTLE_SECONDS):
            return SETTLE_SECONDS
        if self._takeover and self._takeover.holds_records and decoder.offset <= 0:
            return None  # Not even a line was added to them, so the part that they are in accounts for them.
        may_go_on = is_inside_event(self.saved, decoder.unfinished)
        decoder.read_to_end()
        visit.is_finished_kind |= decoder.is_export
        patience = self._patience()
        if not visit.has_been_quiet(patience):
            return patience
        if may_go_on and not decoder.is_holding and not (last := next(decoder.end())).events:
            yield self._member.name, last  # The position stays, so that the event is read if its rest does come.
        else:
            yield from self._give_out(decoder.end())
        if self._damage:
            yield self._member.name, rejection(self._damage.reason, str(self._damage))
        elif self._is_unfilled and not self._position:
            yield self._member.name, rejection("truncated", "it holds nothing but zeros")
        return None

    def _patience(self) -> float:
        decoder = self._decoder
        ending = Ending.CUT_OFF if self._damage and self._damage.reason == "truncated" else decoder.ending
        if ending is Ending.UNFILLED or (self._is_unfilled and ending is not Ending.CLOSED):
            return STALL_SECONDS
        if ending is Ending.CUT_OFF:
            return GIVE_UP_SECONDS if decoder.holds_in_order else STALL_SECONDS
        is_finished = self._packed or (decoder.is_holding and ending is not Ending.DOUBTFUL)
        return SETTLE_SECONDS if is_finished else GIVE_UP_SECONDS

    def _give_out(self, batches: Iterator[Batch], done: int = 0) -> Iterator[tuple[str, Batch]]:
        """While an export's batches are given out, the position says how many are done."""
        decoder, name = self._decoder, self._member.name
        self._progress.advance(decoder.offset)
        batch = next(batches)
        for number in range(1, decoder.batches_at_end):
            if number > done:
                self._save(replace(self.saved, export_end=decoder.offset, batches_done=number))
                yield name, self._without_repeats(batch)
            self._visit.is_filling_memory &= not batch.events
            del batch  # A large report must go before the next is unpacked.
            batch = next(batches)
        yield name, self._given(batch)

    def _given(self, batch: Batch) -> Batch:
        """Save the position after a batch, unless the decoder is holding back what came before that position."""
        decoder = self._decoder
        self._progress.advance(decoder.offset)
        if decoder.is_holding or not self._is_worth_a_position(batch):
            return batch
        self._save(decoder.checkpoint())
        return self._without_repeats(batch)

    def _is_worth_a_position(self, batch: Batch) -> bool:
        decoder = self._decoder
        is_known = self._cursor.id or self._inherited
        if is_known or batch.events or batch.reports or decoder.offset >= _ENOUGH_TO_JUDGE_BYTES:
            return decoder.offset > 0
        if "unknown_format" in batch.rejected or decoder.offset <= 0:
            return False
        return bool(batch.skipped or (batch.rejected and not decoder.is_export))

    def _save(self, checkpoint: Checkpoint) -> None:
        self._cursor.fingerprint.of_export, self.saved = self._decoder.is_export, checkpoint
        if self._is_in_child:
            return
        positions.save_cursor(self._shared.database, self._cursor, checkpoint)
        if self._takeover:
            self._takeover.confirm(self._shared.database)
            self._takeover = None

    def _without_repeats(self, batch: Batch) -> Batch:
        if self._is_in_child:
            return batch
        assert self._cursor.id is not None
        follows = [*self._cursor.fingerprint.follows, *filter(None, [self._taken_from])]
        self._shared.overlaps.drop_repeats(self._cursor.id, batch, follows)
        return batch
