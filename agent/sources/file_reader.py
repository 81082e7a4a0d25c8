"""Reads what is new in one file."""

import os
from collections.abc import Generator
from typing import IO

from agent.sources.cursors import Cursors, Progress, owner_of
from agent.store.positions import Cursor
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.containers import Member, is_container, members
from feature_spec.formats.decoder import Decoder
from feature_spec.formats.reading import PIECE_BYTES, rejection

# An export or an archive is read once it has not changed for this long.
SETTLE_SECONDS = 1.0
# An unfinished record is called truncated once its file has not changed for this long.
GIVE_UP_SECONDS = 5.0
_ENOUGH_TO_REFUSE_BYTES = 4096

# Yields each batch with its archive member's name, once its position is saved. Returns None when the file is done
# with, or else how long it must have been unchanged before it is worth another look.
Reading = Generator[tuple[str, Batch], None, float | None]


def read_new(file: IO[bytes], path: bytes, quiet_for: float, cursors: Cursors) -> Reading:
    status = os.fstat(file.fileno())
    packed = is_container(os.pread(file.fileno(), 512, 0))
    if packed and quiet_for < SETTLE_SECONDS:
        return SETTLE_SECONDS
    for member in members(file):
        # Two copies of one log must not be read side by side: the second has to see how far the first got.
        head = member.head(256)
        while head in cursors.being_read:
            yield member.name, Batch()
        cursors.being_read.add(head)
        try:
            cursor, state = cursors.find(member, owner_of(status, member.name), path)
            if cursor.id is None and not packed and cursors.is_partial_copy(member, cursor.owner, status.st_size):
                return (yield from _pass_over(member, cursor, state, quiet_for, cursors))
            patience = yield from _read_member(member, cursor, state, packed, quiet_for, cursors)
        except BadRecord as error:
            if error.reason == "truncated" and quiet_for < GIVE_UP_SECONDS:
                return GIVE_UP_SECONDS
            yield member.name, rejection(error.reason, str(error))
            continue
        finally:
            cursors.being_read.discard(head)
        if patience is not None:
            return patience
    return None


def _pass_over(member: Member, cursor: Cursor, state: Checkpoint, quiet_for: float, cursors: Cursors) -> Reading:
    """Move the position past a copy of what has been read already."""
    if quiet_for < SETTLE_SECONDS:
        return SETTLE_SECONDS
    decoder, progress = Decoder(state), Progress(cursor, state.offset, member)
    while piece := member.read(PIECE_BYTES):
        progress.advance(piece)
        decoder.feed(piece)
        yield member.name, Batch()
    decoder.end()
    cursors.save(cursor, state)
    yield member.name, _already_read()
    return None


def _already_read() -> Batch:
    batch = Batch()
    batch.skipped["file_already_read"] += 1
    return batch


def _read_member(
    member: Member, cursor: Cursor, state: Checkpoint, packed: bool, quiet_for: float, cursors: Cursors
) -> Reading:
    inherited = cursor.fingerprint.length if cursor.id is None else None
    decoder, progress = Decoder(state), Progress(cursor, state.offset, member)
    if decoder.refused:
        return None

    def done(batch: Batch) -> tuple[str, Batch]:
        # A short file that is not recognised yet may only have begun badly, so that is not remembered.
        if state.offset >= (_ENOUGH_TO_REFUSE_BYTES if decoder.refused else 1):
            cursors.save(cursor, state)
        return member.name, batch

    while not decoder.refused and (piece := member.read(PIECE_BYTES)):
        progress.advance(piece)
        batch = decoder.feed(piece)
        if state.export and quiet_for < SETTLE_SECONDS:
            return SETTLE_SECONDS
        yield (member.name, batch) if state.export and not decoder.refused else done(batch)
    if not packed and not state.format:
        batch = decoder.pause()
        if state.format and not state.export:
            yield done(batch)
    if inherited and inherited == cursor.fingerprint.length:
        yield done(_already_read())
    elif decoder.waiting:
        is_live_log = state.format and not state.export and not packed
        patience = GIVE_UP_SECONDS if is_live_log or decoder.may_be_cut_off else SETTLE_SECONDS
        if quiet_for < patience:
            return patience
        batch = decoder.end()
        if quiet_for < GIVE_UP_SECONDS and batch.rejected.keys() & {"truncated", "unknown_format"}:
            return GIVE_UP_SECONDS
        yield done(batch)
    return None
