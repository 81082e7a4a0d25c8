"""Opens compressed files and archives as streams, without unpacking anything to disk."""

import io
import lzma
import os
import tarfile
import zipfile
import zlib
from calendar import timegm
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from typing import IO, Any

from feature_spec.compression import zstd
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.limits import (
    EXPANSION_GRACE_BYTES,
    MAX_ARCHIVE_MEMBERS,
    MAX_CONTAINER_NESTING,
    MAX_EXPANDED_BYTES,
    MAX_EXPANSION_RATIO,
)

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\xfd7zXZ\0": "lzma", b"BZh": "bz2", b"\x28\xb5\x2f\xfd": zstd.__name__}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_SIGNATURE_BYTES = 512
_HELD_BYTES = 4 << 20
# tar pads to 10 KiB. Far more zeros are room that a copy has yet to fill.
_MOST_TAR_PADDING = 128 << 10
_DAMAGE = (
    OSError,
    ValueError,
    RuntimeError,
    OverflowError,
    zlib.error,
    lzma.LZMAError,
    zstd.ZstdError,
    zipfile.BadZipFile,
    tarfile.TarError,
)


def is_container(head: bytes) -> bool:
    """Whether a file that begins so is compressed or an archive."""
    return head.startswith((*_COMPRESSIONS, *_ZIP)) or is_tar(head)


def is_tar(head: bytes) -> bool:
    """Whether a file that begins so is an uncompressed tar archive."""
    return head[257:262] == b"ustar"


def _damage(error: BaseException) -> BadRecord:
    if isinstance(error, EOFError | zipfile.BadZipFile) or "unexpected end" in str(error):
        return BadRecord("truncated", f"the compressed file or archive is cut off or damaged ({error})")
    return BadRecord("damaged_file", f"cannot be read ({error})")


class _Budget:
    """Bounds what one file may expand to, through all its layers and members."""

    def __init__(self, size: int) -> None:
        self.limit = min(MAX_EXPANDED_BYTES, max(EXPANSION_GRACE_BYTES, size * MAX_EXPANSION_RATIO))
        self.spent = [0] * (MAX_CONTAINER_NESTING + 2)
        self.members = 0

    def spend(self, depth: int, amount: int) -> None:
        self.spent[depth] += amount
        if self.spent[depth] > self.limit:
            raise BadRecord("too_large", f"expands past its limit of {self.limit >> 20:,} MiB")


class Member(io.RawIOBase):
    """One stream inside a file. Damage is raised as BadRecord, after the bytes that came before it."""

    def __init__(self, name: str, stream: IO[bytes] | BadRecord, budget: _Budget, depth: int) -> None:
        self.name = name
        # When it was last written, or 0 if that is not known.
        self.written = 0.0
        self._stream: Any = stream
        # A file is read unbuffered, so that bytes which were zeros a moment ago are never served again.
        self._read_some: Any = getattr(stream, "read1", None) or getattr(stream, "read", None)
        self._fault = stream if isinstance(stream, BadRecord) else None
        self._budget, self._depth = budget, depth
        self._position = self._furthest = 0

    def read(self, size: int = -1, /) -> bytes:
        pieces: list[bytes] = []
        left = size if size >= 0 else self._budget.limit + 1
        while left and not self._fault:
            try:
                piece = self._read_some(min(left, 1 << 22))
                self._advance(self._position + len(piece))
            except BadRecord as error:
                self._fault = error
            except (*_DAMAGE, EOFError) as error:
                self._fault = _damage(error)
            else:
                if not piece:
                    break
                pieces.append(piece)
                left -= len(piece)
        if self._fault and (not pieces or size < 0):
            raise self._fault
        return b"".join(pieces)

    def readinto(self, buffer: Any, /) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def _advance(self, position: int) -> None:
        self._position = position
        if position > self._furthest:
            gained, self._furthest = position - self._furthest, position
            if self._depth:
                self._budget.spend(self._depth, gained)

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if isinstance(self._stream, BadRecord):
            raise self._stream
        try:
            if self._depth and whence == io.SEEK_END:
                while self.read(1 << 22):  # Through the budget, which a bare seek would bypass.
                    pass
            self._advance(self._stream.seek(offset, whence))
        except (*_DAMAGE, EOFError) as error:
            raise _damage(error) from error
        self._fault = None
        return self._position

    def tell(self) -> int:
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def head(self, size: int) -> bytes:
        """The first bytes, or none if they cannot be read; the next `read` then raises the reason."""
        try:
            self.seek(0)
            data = self.read(size)
            self.seek(0)
        except BadRecord as error:
            self._fault = error
            return b""
        return data


def members(file: IO[bytes]) -> Iterator[Member]:
    """The plain streams in a seekable file: itself, its decompressed content, or each file of an archive."""
    budget = _Budget(file.seek(0, io.SEEK_END))
    file.seek(0)
    whole = Member("", file, budget, 0)
    with suppress(OSError, AttributeError):
        whole.written = _if_believable(os.fstat(file.fileno()).st_mtime)
    return _open(whole, budget, 0)


def _if_believable(written: float) -> float:
    """Some tools give every file the first day of 1970 or 1980."""
    return written if 1e9 < written < 1e10 else 0.0


def _open(outer: Member, budget: _Budget, depth: int) -> Iterator[Member]:
    head = outer.head(_SIGNATURE_BYTES)
    if not is_container(head):
        yield outer
        return
    try:
        if depth == MAX_CONTAINER_NESTING:
            raise BadRecord("too_deep", f"archives are nested deeper than the limit of {MAX_CONTAINER_NESTING}")
        for name, written, stream in _contents(outer, head):
            budget.members += 1
            if budget.members > MAX_ARCHIVE_MEMBERS:
                raise BadRecord("too_large", f"holds more than the limit of {MAX_ARCHIVE_MEMBERS:,} files")
            if budget.spent[depth + 1] > budget.limit:
                return
            inner = Member("/".join(filter(None, (outer.name, name))), stream, budget, depth + 1)
            inner.written = _if_believable(written) or outer.written
            yield from _open(inner, budget, depth + 1)
    except BadRecord as error:
        yield Member(outer.name, error, budget, depth)
    except (*_DAMAGE, EOFError) as error:
        yield Member(outer.name, _damage(error), budget, depth)


def _contents(outer: Any, head: bytes) -> Iterator[tuple[str, float, IO[bytes] | BadRecord]]:
    for signature, module in _COMPRESSIONS.items():
        if head.startswith(signature):
            yield "", 0, import_module(module).open(outer)
            return
    if head.startswith(_ZIP):
        archive = zipfile.ZipFile(outer)
        for entry in archive.infolist():
            if not entry.is_dir() and not _is_litter(entry.filename):
                written = timegm(entry.date_time) if 1 <= entry.date_time[1] <= 12 else 0
                try:
                    yield entry.filename, written, archive.open(entry)
                except _DAMAGE as error:
                    yield entry.filename, 0, BadRecord("damaged_file", f"encrypted or damaged: {type(error).__name__}")
        return
    with tarfile.open(fileobj=outer, mode="r:") as tar:
        for info in tar:
            if info.isfile() and not _is_litter(info.name) and (stream := tar.extractfile(info)):
                yield info.name, info.mtime, _held_if_small(stream, info.size)
        _require_end_of_tar(outer, tar.offset)


def _require_end_of_tar(archive: Member, end_of_members: int) -> None:
    """A tar ends in blocks of zeros. At a header that is cut or damaged, tarfile stops without a word."""
    # tarfile has taken the first of them. To go back to it would unpack a compressed archive again.
    has_first_block = archive.tell() == end_of_members + tarfile.BLOCKSIZE
    rest = archive.read(_MOST_TAR_PADDING)
    if not has_first_block or any(rest[: tarfile.BLOCKSIZE]) or archive.read(1):
        raise BadRecord("truncated", "the archive is cut off or damaged (it lacks its end)")


def _held_if_small(stream: IO[bytes], size: int) -> IO[bytes]:
    """To look at a file's head and go back would unpack a compressed archive again from its start, for each file."""
    if size <= _HELD_BYTES:
        with suppress(BadRecord, EOFError, *_DAMAGE):
            return io.BytesIO(stream.read())
    return stream


def _is_litter(name: str) -> bool:
    """What macOS adds to archives."""
    return name.rpartition("/")[2].startswith(("._", ".DS_Store"))
