"""Opens watched files for reading: under the crash guard, and never two with the same content at once."""

import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from agent.sources.children import Children
from agent.sources.crash_guard import DEATHS_TO_SET_ASIDE, CrashGuard, FileVersion, version_of
from agent.sources.cursors import WINDOW_BYTES, cursors_in, ends_alike
from agent.sources.file_reader import Reading, Shared, Visit, read_new
from agent.sources.overlaps import Overlaps
from agent.store.database import Database
from agent.store.positions import Cursor
from feature_spec.decoding.rotation import Part, as_part, head_of
from feature_spec.reading.batch import rejection

SET_ASIDE = f"is set aside: the daemon died {DEATHS_TO_SET_ASIDE} times while reading it; rename it to try again"
# A log that changed lately stays open, so that its last lines are read even if it is deleted or moved away.
_MAX_OPEN = 64
_KEEP_OPEN_SECONDS = 30.0


class Opened(NamedTuple):
    """A file as it was when it was opened."""

    file: IO[bytes]
    status: os.stat_result
    version: FileVersion
    # Its first bytes as they are stored, and unpacked.
    first_bytes: bytes
    head: bytes
    is_set_aside: bool


class Visits:
    """The files that are being read, and the logs that are kept open between readings."""

    def __init__(self, database: Database, children: Children | None) -> None:
        self.guard, self.shared = CrashGuard(database), Shared(database, Overlaps(database), children)
        self.kept_open: dict[bytes, tuple[IO[bytes], float]] = {}
        self._reading: dict[bytes, Opened] = {}

    @contextmanager
    def open(self, path: bytes) -> Iterator[Opened | None]:
        """None for what is not a regular file, or is reached through a link."""
        folder = os.path.dirname(path)  # noqa: PTH120
        if not stat.S_ISREG(os.lstat(path).st_mode) or os.path.realpath(folder) != folder:
            yield None
            return
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as file:
            # It may have been swapped since it was looked at.
            yield self.examine(file, path) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else None

    def examine(self, file: IO[bytes], path: bytes) -> Opened:
        """From here on, a crash is blamed on this file."""
        status, first_bytes = os.fstat(file.fileno()), os.pread(file.fileno(), WINDOW_BYTES, 0)
        version = version_of(file, path, status)
        if self.guard.is_set_aside(file, version):
            return Opened(file, status, version, first_bytes, b"", is_set_aside=True)
        self._blame(version)
        return Opened(file, status, version, first_bytes, head_of(file, WINDOW_BYTES), is_set_aside=False)

    def as_part(self, opened: Opened) -> Part | None:
        """The file as a part of a log, if it may be one."""
        if opened.is_set_aside or not opened.first_bytes:
            return None
        return as_part(opened.file, opened.version.path, opened.status)

    def positions_in(self, opened: Opened) -> list[Cursor]:
        """The positions in this file and its copies. It has been begun if there are any."""
        found = cursors_in(self.shared.database, opened.head)
        if opened.head.strip(b"\0"):
            return found
        # A writer that keeps its offset through a truncation makes every part begin with zeros.
        return [one for one in found if ends_alike(opened.file, one.fingerprint)]

    def reader_of(self, opened: Opened) -> bytes | None:
        """The path under which this file, or a copy of it, is being read. Both would give the same records."""
        for path, other in self._reading.items():
            shorter, longer = sorted((opened.head, other.head), key=len)
            ends_the_same = (opened.version.size, opened.version.window) == (other.version.size, other.version.window)
            # Exports of one kind may begin alike for long, but a log's first bytes are its own.
            is_copy = shorter and longer.startswith(shorter) and (ends_the_same or self.as_part(opened))
            if is_copy or os.path.samestat(opened.status, other.status):
                return path
        return None

    def read(self, opened: Opened, visit: Visit) -> Reading:
        """Read what is new in a file. Each batch comes with its source's name."""
        path = visit.path
        if opened.is_set_aside:
            if self.guard.name_once(path):
                yield os.fsdecode(path), rejection("set_aside", SET_ASIDE)
            return None
        self._reading[path] = opened
        reading = read_new(visit, self.shared)
        try:
            while True:
                self._blame(opened.version)
                try:
                    member, batch = next(reading)
                except StopIteration as end:
                    patience: float | None = end.value
                    break
                self._blame(opened.version)
                yield visit.source_name(member), batch
        finally:
            reading.close()
            del self._reading[path]
        if patience is None:
            self.guard.forget(path)
        return patience

    def _blame(self, version: FileVersion | None) -> None:
        holder = self.shared.large_holder
        filling_memory = self._reading[holder.path].version if holder and holder.is_filling_memory else None
        self.guard.note(version, filling_memory)

    def pause(self) -> None:
        """No file is being read until the next step."""
        self._blame(None)

    def keep_open(self, path: bytes, file: IO[bytes]) -> None:
        """Hold on to a log that may be written to again."""
        if path in self.kept_open or len(self.kept_open) >= _MAX_OPEN:
            self.kept_open.pop(path if path in self.kept_open else next(iter(self.kept_open)))[0].close()
        self.kept_open[path] = (os.fdopen(os.dup(file.fileno()), "rb", buffering=0), time.monotonic())

    def close_unused(self) -> None:
        """Let go of the logs that have not changed for a while."""
        now = time.monotonic()
        for path in [path for path, (_, used) in self.kept_open.items() if now - used > _KEEP_OPEN_SECONDS]:
            self.kept_open.pop(path)[0].close()

    def close(self) -> None:
        """Let go of every file."""
        self.guard.close()
        for file, _ in self.kept_open.values():
            file.close()
