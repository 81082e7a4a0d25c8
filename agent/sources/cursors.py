"""How far each log has been read. A log is known by its content, so it may be renamed, copied or compressed."""

import hashlib
import os
import time
import zlib
from dataclasses import dataclass

import msgspec

from agent.store.database import Database
from feature_spec.formats.checkpoint import Checkpoint
from feature_spec.formats.containers import Member, members

_WINDOW_BYTES = 4096
_HEAD_LENGTHS = (0, 64, 256, 1024, 4096)
# A file's own position is checked against its whole content up to this size, and against both ends beyond it.
_CHEAP_TO_CHECK_BYTES = 1 << 20
_CANDIDATES = 20


class Mark(msgspec.Struct):
    """Recognises the bytes that have been read, without holding any of them."""

    length: int = 0
    checksum: int = 0
    heads: list[bytes] = []
    window: bytes = b""


@dataclass
class Cursor:
    # The device, inode and archive member that the position belongs to.
    owner: bytes
    path: bytes
    mark: Mark
    state: Checkpoint
    id: int | None = None


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=8).digest()


def _heads(head: bytes) -> list[bytes]:
    return [_digest(head[:length]) for length in _HEAD_LENGTHS if length <= len(head)]


def window_before(member: Member, position: int) -> bytes:
    member.seek(max(0, position - _WINDOW_BYTES))
    return member.read(min(position, _WINDOW_BYTES))


class Progress:
    """Follows the bytes that a decoder is fed, and keeps a cursor's mark true to them."""

    def __init__(self, cursor: Cursor, member: Member) -> None:
        self._mark, self._head = cursor.mark, member.head(_WINDOW_BYTES)
        self._position = cursor.state.offset
        self._tail = window_before(member, self._position)

    def advance(self, piece: bytes) -> None:
        mark = self._mark
        self._tail = (self._tail + piece[-_WINDOW_BYTES:])[-_WINDOW_BYTES:]
        self._position += len(piece)
        if self._position > mark.length:
            mark.checksum = zlib.crc32(memoryview(piece)[mark.length - self._position :], mark.checksum)
            mark.length, mark.window, mark.heads = (
                self._position,
                _digest(self._tail),
                _heads(self._head[: self._position]),
            )


class Cursors:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.being_read: set[bytes] = set()

    def save(self, cursor: Cursor) -> None:
        mark, checkpoint = msgspec.msgpack.encode(cursor.mark), msgspec.msgpack.encode(cursor.state)
        columns = {"owner": cursor.owner, "path": cursor.path, "head": cursor.mark.heads[-1], "updated": time.time()}
        number = self._database.put("cursors", id=cursor.id, **columns, mark=mark, checkpoint=checkpoint)
        cursor.id = cursor.id or number

    def _select(self, condition: str, *parameters: object) -> list[tuple[int, bytes, bytes, Mark]]:
        query = f"SELECT id, owner, path, mark FROM cursors WHERE {condition} ORDER BY updated DESC LIMIT {_CANDIDATES}"
        rows = self._database.rows(query, *parameters)
        return [(number, owner, path, msgspec.msgpack.decode(mark, type=Mark)) for number, owner, path, mark in rows]

    def _checkpoint(self, number: int) -> Checkpoint:
        return msgspec.msgpack.decode(
            self._database.value("SELECT checkpoint FROM cursors WHERE id = ?", number), type=Checkpoint
        )

    def find(self, member: Member, owner: bytes, path: bytes) -> Cursor:
        """The furthest position whose bytes this stream begins with: its own, another file's, or the start."""
        heads = _heads(member.head(_WINDOW_BYTES))
        own = [row for row in self._select("owner = ?", owner) if row[3].heads[-1] in heads]
        alike = own + [row for head in heads for row in self._select("head = ? AND owner != ?", head, owner)]
        trusted = next(
            (row for row in own if row[3].length > _CHEAP_TO_CHECK_BYTES and _ends_alike(member, row[3])), None
        )
        # One pass over the stream checks every candidate. Past its own trusted position, only what is new is read.
        position, checksum = (trusted[3].length, trusted[3].checksum) if trusted else (0, 0)
        best, mine = trusted, trusted[0] if trusted else None
        member.seek(position)
        for row in sorted(alike, key=lambda row: (row[3].length, row[1] == owner)):
            while position < row[3].length and (piece := member.read(min(row[3].length - position, 1 << 20))):
                position, checksum = position + len(piece), zlib.crc32(piece, checksum)
            if (position, checksum) == (row[3].length, row[3].checksum):
                best, mine = row, row[0] if row[1] == owner else mine
        if best is None:
            return Cursor(owner, path, Mark(), Checkpoint())
        return Cursor(owner, path, best[3], self._checkpoint(best[0]), mine)

    def is_partial_copy(self, member: Member, owner: bytes, size: int) -> bool:
        """Whether a plain file is the start of a log that has been read further than it goes.

        Copy-truncate rotation makes one: the log grows a little between the copy and the truncation.
        """
        heads = _heads(member.head(_WINDOW_BYTES))
        for _, other, path, mark in self._select("1") if len(heads) > 1 else []:
            if other != owner and mark.length > size and mark.heads[: len(heads)] == heads:
                try:
                    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
                    with os.fdopen(descriptor, "rb") as file:
                        if owner_of(os.fstat(descriptor), "") != other:
                            continue
                        original = next(members(file))
                        truncated = not _ends_alike(original, mark)
                        if truncated or window_before(original, size) == window_before(member, size):
                            return True
                except OSError:
                    continue
        return False


def _ends_alike(member: Member, mark: Mark) -> bool:
    return _digest(window_before(member, mark.length)) == mark.window


def owner_of(status: os.stat_result, member_name: str) -> bytes:
    # The device number can change at a reboot; the content is what finally decides, so the inode is enough.
    return f"{status.st_ino} {member_name}".encode(errors="backslashreplace")
