"""How far each log has been read. A log is known by its content, so it may be renamed, copied or compressed."""

import hashlib
import os
import zlib
from collections import deque
from collections.abc import Generator
from typing import IO, NamedTuple

from agent.store import positions
from agent.store.database import Database
from agent.store.positions import Cursor, Fingerprint
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import Checkpoint
from feature_spec.reading.containers import Member

WINDOW_BYTES = 4096
_HEAD_LENGTHS = (0, 64, 256, 1024, 4096)
# A log's own position is checked against its whole content up to this size, and against both ends beyond it.
_CHEAP_TO_CHECK_BYTES = 1 << 20
_CHECKED_IN_ONE_STEP = 2 << 20
_WAYPOINT_BYTES = 1 << 20
_MAX_WAYPOINTS = 64
_MAX_GAPS = 16
_MAX_FOLLOWED = 16


class Start(NamedTuple):
    """Where to read a stream from."""

    cursor: Cursor
    checkpoint: Checkpoint
    # The stream is a copy, up to here, of a log that has been read further than the stream goes.
    copied_bytes: int = 0
    # The id of the log's position that it goes on from, perhaps another file's, which has given nothing further yet.
    taken_from: int | None = None


class Progress:
    """Keeps a fingerprint true to the bytes that a decoder has taken. Those that it still waits on may yet change."""

    def __init__(self, fingerprint: Fingerprint, offset: int, member: Member) -> None:
        self._fingerprint, self._position = fingerprint, offset
        self._head = member.head(min(offset, WINDOW_BYTES)) if offset else b""
        self._tail = window_before(member, offset)
        self._fed: deque[memoryview] = deque()

    def feed(self, piece: bytes) -> None:
        """Note the next bytes that the decoder was given."""
        self._fed.append(memoryview(piece))

    def note_gap(self, offset: int) -> None:
        """Zeros were passed over here. If they are filled in later, the stream is no longer the one that was read."""
        gaps = self._fingerprint.gaps
        if offset not in gaps and len(gaps) < _MAX_GAPS:
            gaps.append(offset)

    def advance(self, offset: int) -> None:
        """Cover the bytes up to `offset`."""
        while self._position < offset:
            piece = self._fed.popleft()
            if self._position + len(piece) > offset:
                self._fed.appendleft(piece[offset - self._position :])
                piece = piece[: offset - self._position]
            self._cover(piece)

    def _cover(self, piece: memoryview) -> None:
        fingerprint = self._fingerprint
        self._head += piece[: WINDOW_BYTES - len(self._head)]
        self._tail = (self._tail + piece[-WINDOW_BYTES:])[-WINDOW_BYTES:]
        self._position += len(piece)
        if self._position <= fingerprint.length:
            return
        fingerprint.checksum = zlib.crc32(piece[fingerprint.length - self._position :], fingerprint.checksum)
        fingerprint.length, fingerprint.window = self._position, _digest(self._tail)
        if len(fingerprint.heads) < len(_HEAD_LENGTHS):
            fingerprint.heads = _heads(self._head)
        waypoints = fingerprint.waypoints
        if fingerprint.length >= (waypoints[-1][0] if waypoints else 0) + _WAYPOINT_BYTES:
            waypoints[:] = [*waypoints[1 - _MAX_WAYPOINTS :], (fingerprint.length, fingerprint.checksum)]


def find_start(
    database: Database, member: Member, owner: bytes, path: bytes
) -> Generator[tuple[str, Batch], None, Start]:
    """The furthest position whose bytes this stream begins with: its own, another file's, or the start.

    It yields an empty batch now and then, since checking a large file takes time.
    """
    heads = _heads(member.head(WINDOW_BYTES))
    own = [one for one in positions.cursors_of(database, owner) if one.fingerprint.heads[-1] in heads]
    alike = own + [one for head in heads for one in positions.cursors_with_head(database, head) if one.owner != owner]
    best = next((one for one in own if _is_long_log(one.fingerprint) and ends_alike(member, one.fingerprint)), None)
    position, checksum = (best.fingerprint.length, best.fingerprint.checksum) if best else (0, 0)
    own_id, copied_bytes = best.id if best else None, 0
    checks = [(one.fingerprint.length, one.owner == owner, one.fingerprint.checksum, one) for one in alike]
    logs = [one.fingerprint for one in alike if not one.fingerprint.of_export]
    waypoints = [(length, False, crc, None) for log in logs for length, crc in log.waypoints if length > position]
    checkpoint = positions.checkpoint_of(database, best) if best else None
    # One pass over the stream checks them all. Past its own trusted position, only what is new is read.
    member.seek(position)
    for length, is_own, expected, cursor in sorted([*checks, *waypoints], key=lambda check: check[:2]):
        while position < length and (piece := member.read(min(length - position, _CHECKED_IN_ONE_STEP))):
            position, checksum = position + len(piece), zlib.crc32(piece, checksum)
            if len(piece) > _WAYPOINT_BYTES // 2:
                yield member.name, Batch()
        if (position, checksum) != (length, expected):
            continue
        copied_bytes = length
        # A position that has moved since it was listed has lost the checkpoint that went with it.
        if cursor and cursor is not best and (found := positions.checkpoint_of(database, cursor)):
            best, checkpoint, own_id = cursor, found, cursor.id if is_own else own_id
    if best is None or checkpoint is None:
        return Start(Cursor(owner, path, Fingerprint()), Checkpoint(), copied_bytes)
    copied_bytes = copied_bytes if copied_bytes > best.fingerprint.length else 0
    taken_from = None if best.fingerprint.of_export else best.id
    return Start(Cursor(owner, path, best.fingerprint, own_id), checkpoint, copied_bytes, taken_from)


def cursors_in(database: Database, head: bytes) -> list[Cursor]:
    """The positions in logs that begin with these bytes, under any name. `head` is at most `WINDOW_BYTES` long."""
    alike = (one for digest in _heads(head) for one in positions.cursors_with_head(database, digest))
    return [
        one
        for one in alike
        if not one.fingerprint.of_export
        if one.fingerprint.length >= WINDOW_BYTES or one.fingerprint.window == _digest(head[: one.fingerprint.length])
    ]


def followed_after(cursors: list[Cursor]) -> list[int]:
    """The ids that a stream follows if it goes on from these positions, the nearest first."""
    ids = [*(one.id for one in cursors if one.id), *(number for one in cursors for number in one.fingerprint.follows)]
    return list(dict.fromkeys(ids))[:_MAX_FOLLOWED]


def _is_long_log(fingerprint: Fingerprint) -> bool:
    return fingerprint.length > _CHEAP_TO_CHECK_BYTES and not fingerprint.of_export


def ends_alike(member: Member | IO[bytes], fingerprint: Fingerprint) -> bool:
    """The cheap check that a stream still holds the bytes that were read: their last ones, and their gaps."""
    for offset in fingerprint.gaps:
        member.seek(offset)
        if member.read(8).strip(b"\0"):
            return False
    return window_digest(member, fingerprint.length) == fingerprint.window


def window_digest(member: Member | IO[bytes], position: int) -> bytes:
    """A digest of the last bytes before a position."""
    return _digest(window_before(member, position))


def window_before(member: Member | IO[bytes], position: int) -> bytes:
    """The last bytes before a position. The stream is left there."""
    member.seek(max(0, position - WINDOW_BYTES))
    return member.read(min(position, WINDOW_BYTES))


def owner_of(status: os.stat_result, member_name: str) -> bytes:
    """The device number can change at a reboot; the content is what finally decides, so the inode is enough."""
    return f"{status.st_ino} {member_name}".encode(errors="backslashreplace")


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()


def _heads(head: bytes) -> list[bytes]:
    return [_digest(head[:length]) for length in _HEAD_LENGTHS if length <= len(head)]
