"""How far each log has been read. A log is known by its content, so it may be renamed, copied or compressed."""

import hashlib
import os
import zlib
from typing import IO

from agent.store import positions
from agent.store.database import Database
from agent.store.positions import Cursor, Fingerprint
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.containers import Member, members

_WINDOW_BYTES = 4096
_HEAD_LENGTHS = (0, 64, 256, 1024, 4096)
# A file's own position is checked against its whole content up to this size, and against both ends beyond it.
_CHEAP_TO_CHECK_BYTES = 1 << 20
_CANDIDATES = 20


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()


def _heads(head: bytes) -> list[bytes]:
    return [_digest(head[:length]) for length in _HEAD_LENGTHS if length <= len(head)]


def window_before(member: Member | IO[bytes], position: int) -> bytes:
    member.seek(max(0, position - _WINDOW_BYTES))
    return member.read(min(position, _WINDOW_BYTES))


class Progress:
    """Follows the bytes that a decoder is fed, and keeps a cursor's fingerprint true to them."""

    def __init__(self, cursor: Cursor, offset: int, member: Member) -> None:
        self._fingerprint, self._head = cursor.fingerprint, member.head(_WINDOW_BYTES)
        self._position = offset
        self._tail = window_before(member, self._position)

    def advance(self, piece: bytes) -> None:
        fingerprint = self._fingerprint
        self._tail = (self._tail + piece[-_WINDOW_BYTES:])[-_WINDOW_BYTES:]
        self._position += len(piece)
        if self._position > fingerprint.length:
            fingerprint.checksum = zlib.crc32(
                memoryview(piece)[fingerprint.length - self._position :], fingerprint.checksum
            )
            fingerprint.length, fingerprint.window, fingerprint.heads = (
                self._position,
                _digest(self._tail),
                _heads(self._head[: self._position]),
            )


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.being_read: set[bytes] = set()

    def save(self, cursor: Cursor, checkpoint: Checkpoint) -> None:
        positions.save_cursor(self._database, cursor, checkpoint)

    def find(self, member: Member, owner: bytes, path: bytes) -> tuple[Cursor, Checkpoint]:
        """The furthest position whose bytes this stream begins with: its own, another file's, or the start."""
        database, heads = self._database, _heads(member.head(_WINDOW_BYTES))
        own = [one for one in positions.cursors_of(database, owner) if one.fingerprint.heads[-1] in heads]
        alike = own + [one for head in heads for one in positions.cursors_beginning(database, head, owner)]
        long = (one for one in own if one.fingerprint.length > _CHEAP_TO_CHECK_BYTES)
        best = next((one for one in long if ends_alike(member, one.fingerprint)), None)
        # One pass over the stream checks every candidate. Past its own trusted position, only what is new is read.
        position, checksum = (best.fingerprint.length, best.fingerprint.checksum) if best else (0, 0)
        mine = best.id if best else None
        member.seek(position)
        for one in sorted(alike, key=lambda one: (one.fingerprint.length, one.owner == owner)):
            length = one.fingerprint.length
            while position < length and (piece := member.read(min(length - position, 1 << 20))):
                position, checksum = position + len(piece), zlib.crc32(piece, checksum)
            if (position, checksum) == (length, one.fingerprint.checksum):
                best, mine = one, one.id if one.owner == owner else mine
        if best is None:
            return Cursor(owner, path, Fingerprint()), Checkpoint()
        return Cursor(owner, path, best.fingerprint, mine), positions.checkpoint_of(database, best)

    def is_partial_copy(self, member: Member, owner: bytes, size: int) -> bool:
        """Whether a plain file is the start of a log that has been read further than it goes.

        Copy-truncate rotation makes one: the log grows a little between the copy and the truncation.
        """
        heads = _heads(member.head(_WINDOW_BYTES))
        for cursor in positions.latest_cursors(self._database) if len(heads) > 1 else []:
            other, path, fingerprint = cursor.owner, cursor.path, cursor.fingerprint
            if other != owner and fingerprint.length > size and fingerprint.heads[: len(heads)] == heads:
                try:
                    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                    with os.fdopen(descriptor, "rb") as file:
                        if owner_of(os.fstat(descriptor), "") != other:
                            continue
                        original = next(members(file))
                        truncated = not ends_alike(original, fingerprint)
                        if truncated or window_before(original, size) == window_before(member, size):
                            return True
                except OSError:
                    continue
        return False


def ends_alike(member: Member | IO[bytes], fingerprint: Fingerprint) -> bool:
    return _digest(window_before(member, fingerprint.length)) == fingerprint.window


def owner_of(status: os.stat_result, member_name: str) -> bytes:
    # The device number can change at a reboot; the content is what finally decides, so the inode is enough.
    return f"{status.st_ino} {member_name}".encode(errors="backslashreplace")
