"""Watched folders: finds the files that have changed, and reads them in turn."""

import os
import stat
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent.sources.cursors import Cursors
from agent.sources.file_reader import GIVE_UP_SECONDS, Reading, read_new
from agent.sources.folders import signature_of, state_prefix, walk
from agent.sources.notifications import Notifications
from agent.store import positions
from agent.store.database import Database
from feature_spec.formats.batch import Batch
from feature_spec.formats.reading import rejection

MIN_SCAN_SECONDS = 1.0
# Scans take at most this share of the time, however many files there are.
SCAN_SHARE = 0.004
_SCAN_SLICE = 2000
_MAX_READING = 8
_LONG_READ_SECONDS = 0.2
# A log that changed lately stays open, so that its last lines are read even if it is deleted or moved away.
_MAX_OPEN = 64
_KEEP_OPEN_SECONDS = 30.0


@dataclass
class _Change:
    signature: str
    size: int
    since: float
    due: float = 0.0


class DirectorySource:
    def __init__(self, database: Database, roots: list[Path], wake: Callable[[], None]) -> None:
        self._database, self._cursors = database, Cursors(database)
        self.roots = [root.resolve() for root in roots]
        self._state_folder = state_prefix(database)
        self._notifications = Notifications(wake, self._state_folder)
        self._finished = positions.finished_files(database)
        self._changed: dict[bytes, _Change] = {}
        self._fresh: deque[bytes] = deque()
        self._backlog: deque[bytes] = deque()
        self._deferred: set[bytes] = set()
        self._reading: dict[bytes, Iterator[tuple[str, Batch]]] = {}
        self._open: dict[bytes, tuple[IO[bytes], float]] = {}
        self._vanished: list[bytes] = []
        self._scan: Iterator[None] | None = None
        self._next_scan = self._busy_since = 0.0

    @property
    def idle(self) -> bool:
        return not (self._changed or self._reading or self._scan) and self._next_scan > 0

    @property
    def _ready(self) -> deque[bytes]:
        return self._fresh or self._backlog

    @property
    def scanning(self) -> bool:
        return self._scan is not None

    @property
    def lag_bytes(self) -> int:
        """The size of what waits to be read, as far as the last look showed."""
        read = (int(self._finished.get(path, "0 0").split()[1]) for path in self._changed)
        return sum(max(0, change.size - before) for change, before in zip(self._changed.values(), read, strict=True))

    def look(self) -> bool:
        """Notice changes, without touching the database. True if there is work for `read`."""
        now = time.monotonic()
        paths, scan_wanted = self._notifications.take()
        if any([self._notifications.keep_watching(root) for root in self.roots]) or scan_wanted:  # noqa: C419
            self._next_scan = 0
        if self._scan is None and now >= self._next_scan:
            self._scan = self._scan_all()
        if self._scan is not None and next(self._scan, False) is False:
            self._scan = None
        noticed = [(path, _status(path)) for path in paths | self._open.keys()]
        # Oldest first, so that a rotated log is finished before its successor.
        for path, status in sorted(noticed, key=lambda pair: pair[1].st_mtime_ns if pair[1] else 0):
            self._notice(path, status)
        for _, path in sorted(
            (self._changed[path].since, path) for path in self._deferred if self._changed[path].due <= now
        ):
            self._deferred.remove(path)
            self._fresh.append(path)
        for path in [path for path, (_, used) in self._open.items() if now - used > _KEEP_OPEN_SECONDS]:
            self._open.pop(path)[0].close()
        return bool(self._ready or self._reading or self._vanished or self._scan)

    def _scan_all(self) -> Iterator[None]:
        """Yields now and then, so that a large folder never holds up an alert."""
        self._next_scan, spent, began = float("inf"), 0.0, time.thread_time()
        present: set[bytes] = set()
        different = []
        unlisted: dict[bytes, str] = {}
        for path, status in walk(self.roots, self._state_folder, unlisted):
            present.add(path)
            if self._finished.get(path) != signature_of(status):
                different.append((status.st_mtime_ns, path))
            if len(present) % _SCAN_SLICE == 0:
                spent += time.thread_time() - began
                yield
                began = time.thread_time()
        for path in [*(self._finished.keys() - present), *(path for _, path in sorted(different))]:
            self._notice(path, _status(path))
        pause = max(MIN_SCAN_SECONDS, (spent + time.thread_time() - began) / SCAN_SHARE)
        self._next_scan = min(self._next_scan, time.monotonic() + pause)

    def problems(self) -> list[str]:
        return [f"{root} cannot be listed" for root in self.roots if not os.access(root, os.R_OK | os.X_OK)]

    def _notice(self, path: bytes, status: os.stat_result | None) -> None:
        if path.startswith(self._state_folder) or (status and stat.S_ISDIR(status.st_mode)):
            return
        if status is None and path not in self._open:
            if self._finished.pop(path, None):
                self._vanished.append(path)
            return
        signature = signature_of(status) if status else "0 0"
        change = self._changed.get(path)
        if signature == (change.signature if change else self._finished.get(path)):
            return
        if change is None or path in self._deferred:
            self._deferred.discard(path)
            # What has just been written goes ahead of a backlog of finished files.
            is_fresh = path in self._open or (status and time.time() - status.st_ctime < GIVE_UP_SECONDS)
            (self._fresh if is_fresh else self._backlog).append(path)
        age = max(0.0, time.time() - status.st_ctime) if status and change is None else 0.0
        self._changed[path] = _Change(signature, status.st_size if status else 0, time.monotonic() - age)

    def read(self, deadline: float) -> Iterator[tuple[str, Batch]]:
        """Batches with their source's name, until the deadline. Each one's position is already in the transaction."""
        positions.forget_files(self._database, self._vanished)
        self._vanished.clear()
        while (self._ready or self._reading) and time.monotonic() < deadline:
            if self._ready and self._has_room_for(self._ready[0]):
                path = self._ready.popleft()
                self._busy_since = self._busy_since if self._reading else time.monotonic()
                self._reading = {path: self._read_path(path)} | self._reading
            path = next(iter(self._reading))
            reading = self._reading.pop(path)
            if item := next(reading, None):
                self._reading[path] = reading
                yield "/".join(filter(None, (os.fsdecode(path), item[0]))), item[1]

    def _has_room_for(self, path: bytes) -> bool:
        """Files are read one at a time, in order, since one host's log may span several.

        Only live logs, and new files that a long read would hold up, go beside it.
        """
        if not self._reading or path in self._open:
            return True
        now = time.monotonic()
        is_held_up = now - self._busy_since > _LONG_READ_SECONDS and self._changed[path].since > self._busy_since
        return is_held_up and len(self._reading) < _MAX_READING

    def _read_path(self, path: bytes) -> Iterator[tuple[str, Batch]]:
        change = self._changed[path]
        try:
            patience = yield from self._read_current(path, time.monotonic() - change.since)
        except OSError as error:
            patience = None
            if not isinstance(error, FileNotFoundError):
                yield "", rejection("unreadable", f"cannot be read ({error.strerror})")
        if self._changed[path] is not change:
            self._fresh.append(path)
        elif patience is not None:
            change.due = change.since + patience
            self._deferred.add(path)
        else:
            del self._changed[path]
            self._finished[path] = change.signature
            positions.finish_file(self._database, path, change.signature)

    def _read_current(self, path: bytes, quiet_for: float) -> Reading:
        status = _status(path)
        if path in self._open:
            with self._open.pop(path)[0] as former:
                if status is None or status.st_ino != os.fstat(former.fileno()).st_ino:
                    # Its half-written last line may yet be finished under a new name, but never if it has none.
                    deleted = not os.fstat(former.fileno()).st_nlink
                    yield from read_new(former, path, GIVE_UP_SECONDS if deleted else 0, self._cursors)
        if status is None:
            return None
        folder = Path(os.fsdecode(path)).parent
        if not stat.S_ISREG(status.st_mode) or folder.resolve() != folder:
            batch = Batch()
            batch.skipped["not_a_regular_file"] += 1
            yield "", batch
            return None
        file = os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")
        try:
            # It may have been swapped, or written to, since it was looked at.
            opened = os.fstat(file.fileno())
            if not stat.S_ISREG(opened.st_mode):
                return None
            if signature_of(opened) != self._changed[path].signature:
                quiet_for = 0
            patience = yield from read_new(file, path, quiet_for, self._cursors)
            if quiet_for < GIVE_UP_SECONDS and len(self._open) < _MAX_OPEN:
                self._open[path] = (os.fdopen(os.dup(file.fileno()), "rb"), time.monotonic())
            return patience
        finally:
            file.close()

    def close(self) -> None:
        self._notifications.close()
        self._reading.clear()
        for file, _ in self._open.values():
            file.close()


def _status(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
