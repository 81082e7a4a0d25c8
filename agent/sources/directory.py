"""Watched folders: finds the files that have changed, and reads them in turn."""

import os
import stat
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agent.sources import file_reader
from agent.sources.crash_guard import DEATHS_TO_SET_ASIDE, CrashGuard, FileVersion, version_of
from agent.sources.file_reader import Reading, Shared, Visit, read_new
from agent.sources.folders import signature_of, size_in, state_prefix, walk
from agent.sources.notifications import Notifications
from agent.sources.overlaps import Overlaps
from agent.sources.turns import Turns
from agent.store import positions
from agent.store.database import Database
from feature_spec.formats.batch import Batch, rejection

MIN_SCAN_SECONDS = 1.0
# Scans take at most this share of the time, however many files there are.
SCAN_SHARE = 0.004
_SCAN_SLICE = 2000
# A file that is being read beside others goes on for this long before the next has its turn.
_TURN_SECONDS = 0.02
# A file that changed less long ago than this goes ahead of a backlog of finished files.
_FRESH_SECONDS = 5.0
_MAX_NAMED_PROBLEMS = 10
# A log that changed lately stays open, so that its last lines are read even if it is deleted or moved away.
_MAX_OPEN = 64
_KEEP_OPEN_SECONDS = 30.0
# The signature of a file that is not there.
_GONE = "0 0"
_SET_ASIDE = f"is set aside: the daemon died {DEATHS_TO_SET_ASIDE} times while reading it; rename it to try again"


@dataclass
class _Change:
    """A version of a file that has not been read to its end. The times are monotonic."""

    signature: str
    size: int
    since: float
    # Since when, through all its versions, the zeros in it have not been looked past.
    waiting_since: float
    due: float = 0.0


class DirectorySource:
    """`wake` is called from another thread when something may have changed."""

    def __init__(self, database: Database, roots: list[Path], wake: Callable[[], None]) -> None:
        self._database, self._shared = database, Shared(database, Overlaps(database))
        self.roots = [root.resolve() for root in roots]
        self._state_folder = state_prefix(database)
        self._guard = CrashGuard(database)
        self._notifications = Notifications(wake, self._state_folder)
        self._finished = positions.finished_files(database)
        self._changed: dict[bytes, _Change] = {}
        self._turns = Turns()
        self._deferred: set[bytes] = set()
        self._reading: dict[bytes, Iterator[tuple[str, Batch]]] = {}
        self._versions: dict[bytes, FileVersion] = {}
        self._open: dict[bytes, tuple[IO[bytes], float]] = {}
        self._vanished: list[bytes] = []
        # The folders that the last scan could not list, each with the cause, and those still to be counted.
        self._unlisted: dict[bytes, str] = {}
        self._newly_unlisted: list[tuple[bytes, str]] = []
        self._scan: Iterator[None] | None = None
        self._next_scan = 0.0

    @property
    def idle(self) -> bool:
        """Whether the folders have been scanned, and all that was found has been read."""
        return not (self._changed or self._reading or self._scan or self._newly_unlisted) and self._next_scan > 0

    @property
    def scanning(self) -> bool:
        """Whether a scan is under way."""
        return self._scan is not None

    @property
    def lag_bytes(self) -> int:
        """The size of what waits to be read, as far as the last look showed."""
        return sum(map(self._unread_bytes, self._changed))

    def _unread_bytes(self, path: bytes) -> int:
        return max(0, self._changed[path].size - size_in(self._finished.get(path, _GONE)))

    def look(self) -> bool:
        """Notice changes, without touching the database. True if there is work for `read`."""
        now = time.monotonic()
        paths, scan_wanted = self._notifications.take()
        watched_anew = [root for root in self.roots if self._notifications.keep_watching(root)]
        if watched_anew or scan_wanted:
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
            self._queue(path)
        for path in [path for path, (_, used) in self._open.items() if now - used > _KEEP_OPEN_SECONDS]:
            self._open.pop(path)[0].close()
        return bool(self._turns or self._reading or self._vanished or self._scan or self._newly_unlisted)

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
        self._newly_unlisted += [(folder, cause) for folder, cause in unlisted.items() if folder not in self._unlisted]
        self._unlisted = unlisted
        # What is out of sight in such a folder has not gone.
        hidden = tuple(folder + b"/" for folder in unlisted if os.path.lexists(folder))
        missing = [path for path in self._finished.keys() - present if not path.startswith(hidden)]
        for path in [*missing, *(path for _, path in sorted(different))]:
            self._notice(path, _status(path))
        pause = max(MIN_SCAN_SECONDS, (spent + time.thread_time() - began) / SCAN_SHARE)
        self._next_scan = min(self._next_scan, time.monotonic() + pause)

    def problems(self) -> list[str]:
        """What keeps input from being read now."""
        unlisted = {os.fsencode(root): "" for root in self.roots if not os.access(root, os.R_OK | os.X_OK)}
        unlisted |= {folder: f" ({cause})" for folder, cause in self._unlisted.items()}
        problems = [f"{os.fsdecode(folder)} cannot be listed{cause}" for folder, cause in unlisted.items()]
        problems += [f"{os.fsdecode(path)} {_SET_ASIDE}" for path in self._guard.paths_set_aside() if _status(path)]
        if len(problems) > _MAX_NAMED_PROBLEMS:
            problems[_MAX_NAMED_PROBLEMS:] = [f"{len(problems) - _MAX_NAMED_PROBLEMS:,} more paths cannot be read"]
        return problems

    def _notice(self, path: bytes, status: os.stat_result | None) -> None:
        if path.startswith(self._state_folder) or (status and stat.S_ISDIR(status.st_mode)):
            return
        if status is None and path not in self._open:
            if self._finished.pop(path, None):
                self._vanished.append(path)
            return
        signature = signature_of(status) if status else _GONE
        change = self._changed.get(path)
        if signature == (change.signature if change else self._finished.get(path)):
            return
        now = time.monotonic()
        age = max(0.0, time.time() - status.st_ctime) if status and change is None else 0.0
        waiting_since = change.waiting_since if change else now
        self._changed[path] = _Change(signature, status.st_size if status else 0, now - age, waiting_since)
        if change is None or path in self._deferred:
            self._deferred.discard(path)
            self._queue(path, is_old=age >= _FRESH_SECONDS)

    def _queue(self, path: bytes, is_old: bool = False) -> None:
        if path in self._open:
            self._turns.add_live(path)
        elif is_old:
            self._turns.add_old(path, self._unread_bytes(path))
        else:
            self._turns.add_fresh(path, self._unread_bytes(path), self._changed[path].since)

    def read(self, deadline: float) -> Iterator[tuple[str, Batch]]:
        """Batches with their source's name, until the deadline. Each one's position is already in the transaction."""
        positions.forget_files(self._database, self._vanished)
        for path in self._vanished:
            self._guard.forget(path)
        self._vanished.clear()
        while self._newly_unlisted:
            folder, cause = self._newly_unlisted.pop()
            yield os.fsdecode(folder), rejection("unreadable_folder", f"cannot be listed ({cause})")
        while time.monotonic() < deadline:
            if (begun := self._turns.next_path()) is not None:
                self._reading = {begun: self._read_path(begun)} | self._reading
            if not self._reading:
                break
            yield from self._take_turn(next(iter(self._reading)))
        self._note_step(None)

    def _take_turn(self, path: bytes) -> Iterator[tuple[str, Batch]]:
        reading, until = self._reading.pop(path), time.monotonic() + _TURN_SECONDS
        self._reading[path] = reading
        self._note_step(path)
        for member, batch in reading:
            self._note_step(path)
            yield "/".join(filter(None, (os.fsdecode(path), member))), batch
            if time.monotonic() >= until:
                return
        del self._reading[path]
        self._versions.pop(path, None)

    def _note_step(self, path: bytes | None) -> None:
        holder = self._shared.large_holder
        filling_memory = self._versions.get(holder.path) if holder and holder.is_filling_memory else None
        self._guard.note(self._versions.get(path) if path else None, filling_memory)

    def _read_path(self, path: bytes) -> Iterator[tuple[str, Batch]]:
        change, patience = self._changed[path], None
        try:
            patience = yield from self._read_current(path, change)
        except FileNotFoundError:
            pass  # If it was renamed, it is found under its new name.
        except OSError as error:
            yield "", rejection("unreadable", f"cannot be read ({error.strerror})")
        self._turns.done(path)
        if self._changed[path] is not change:
            self._queue(path)
        elif patience is not None:
            change.due = max(change.since + patience, time.monotonic() + _TURN_SECONDS)
            self._deferred.add(path)
        else:
            del self._changed[path]
            self._finished[path] = change.signature
            positions.finish_file(self._database, path, change.signature)

    def _read_current(self, path: bytes, change: _Change) -> Reading:
        status = _status(path)
        if path in self._open:
            with self._open.pop(path)[0] as former:
                was = os.fstat(former.fileno())
                if status is None or status.st_ino != was.st_ino:
                    # Its half-written last line may yet be finished under a new name, but never if it has none.
                    quiet_for = 0.0 if was.st_nlink else float("inf")
                    yield from self._visit(Visit(former, path, was, quiet_for, quiet_for))
        if status is None:
            return None
        folder = Path(os.fsdecode(path)).parent
        if not stat.S_ISREG(status.st_mode) or folder.resolve() != folder:
            batch = Batch()
            batch.skipped["not_a_regular_file"] += 1
            yield "", batch
            return None
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb", buffering=0) as raw:
            # It may have been swapped, or written to, since it was looked at.
            opened, now = os.fstat(raw.fileno()), time.monotonic()
            if not stat.S_ISREG(opened.st_mode):
                return None
            quiet_for = now - change.since if signature_of(opened) == change.signature else 0.0
            visit = Visit(raw, path, opened, quiet_for, now - change.waiting_since)
            patience = yield from self._visit(visit)
            if visit.waited_for >= file_reader.GIVE_UP_SECONDS:
                self._changed[path].waiting_since = now
            if quiet_for < file_reader.GIVE_UP_SECONDS and not visit.is_finished_kind:
                self._keep_open(path, raw)
            return patience

    def _visit(self, visit: Visit) -> Reading:
        version = version_of(visit.file, visit.path, visit.status)
        if self._guard.is_set_aside(visit.file, version):
            if self._guard.name_once(visit.path):
                yield "", rejection("set_aside", _SET_ASIDE)
            return None
        self._versions[visit.path] = version
        self._note_step(visit.path)
        patience = yield from read_new(visit, self._shared)
        if patience is None:
            self._guard.forget(visit.path)
        return patience

    def _keep_open(self, path: bytes, file: IO[bytes]) -> None:
        if len(self._open) >= _MAX_OPEN:
            self._open.pop(next(iter(self._open)))[0].close()
        self._open[path] = (os.fdopen(os.dup(file.fileno()), "rb", buffering=0), time.monotonic())

    def close(self) -> None:
        """Let go of every file. The positions that were saved stay."""
        self._notifications.close()
        self._reading.clear()
        self._guard.close()
        for file, _ in self._open.values():
            file.close()


def _status(path: bytes) -> os.stat_result | None:
    try:
        return os.lstat(path)
    except OSError:
        return None
