"""Watched folders: finds the files that have changed, and reads them in turn."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from agent.sources.changes import Changes
from agent.sources.children import Children, Wait
from agent.sources.file_turn import FileTurn, Steps
from agent.sources.folders import signature_of, state_prefix, status_of, walk
from agent.sources.notifications import Notifications
from agent.sources.visits import SET_ASIDE, Visits
from agent.sources.watches import Watches
from agent.store import positions
from agent.store.database import Database
from feature_spec.reading.batch import Batch, rejection
from feature_spec.rules.kept_fields import KeptFields

MIN_SCAN_SECONDS = 1.0
# Scans take at most this share of the time, however many files there are.
SCAN_SHARE = 0.004
_SCAN_SLICE = 2000
# A file that is being read beside others goes on for this long before the next has its turn.
_TURN_SECONDS = 0.02
_MAX_NAMED_PROBLEMS = 10


class DirectorySource:
    """`wake` is called from another thread when something may have changed."""

    def __init__(
        self, database: Database, watched: list[Path], wake: Callable[[], None], children: Children | None = None
    ) -> None:
        self._database = database
        self._watches = Watches(watched)
        self.roots = self._watches.roots
        self._state_folder = state_prefix(database)
        self._visits = Visits(database, children)
        self._notifications = Notifications(wake, self._is_watched)
        self._changes = Changes(database, self._visits)
        self._reading: dict[bytes, Steps] = {}
        # The readings that wait for a child, each with the test of whether it may go on.
        self._waiting: dict[bytes, tuple[Steps, Callable[[], bool]]] = {}
        self._ordering: dict[bytes, bytes] = {}
        # The folders that the last scan could not list, each with the cause, and those still to be counted.
        self._unlisted: dict[bytes, str] = {}
        self._newly_unlisted: list[tuple[bytes, str]] = []
        self._scan: Iterator[None] | None = None
        self._next_scan = 0.0

    @property
    def idle(self) -> bool:
        """Whether the folders have been scanned, and all that was found has been read."""
        return not (self._changes.unread or self._reading or self._scan or self._newly_unlisted) and self._next_scan > 0

    @property
    def scanning(self) -> bool:
        """Whether a scan is under way."""
        return self._scan is not None

    @property
    def lag_bytes(self) -> int:
        """The size of what waits to be read, as far as the last look showed."""
        return sum(change.unread_bytes for change in self._changes.unread.values())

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
        noticed = [(path, status_of(path)) for path in paths | self._visits.kept_open.keys()]
        # Oldest first, since files that came together are read in this order.
        for path, status in sorted(noticed, key=lambda pair: pair[1].st_mtime_ns if pair[1] else 0):
            self._notice(path, status)
        for path in [path for path, (_, is_over) in self._waiting.items() if is_over()]:
            self._reading[path] = self._waiting.pop(path)[0]
        changes = self._changes
        changes.queue_due()
        self._visits.close_unused()
        return bool(changes.turns or self._reading or changes.vanished or self._scan or self._newly_unlisted)

    def _scan_all(self) -> Iterator[None]:
        """Yields now and then, so that a large folder never holds up an alert."""
        self._next_scan, spent, began = float("inf"), 0.0, time.thread_time()
        present: set[bytes] = set()
        different = []
        unlisted: dict[bytes, str] = {}
        for count, found in enumerate(walk(self._watches, self._state_folder, unlisted), 1):
            if found:
                path, status = found
                present.add(path)
                if self._changes.finished.get(path) != signature_of(status):
                    different.append((status.st_mtime_ns, path))
            if count % _SCAN_SLICE == 0:
                spent += time.thread_time() - began
                yield
                began = time.thread_time()
        self._newly_unlisted += [(folder, cause) for folder, cause in unlisted.items() if folder not in self._unlisted]
        self._unlisted = unlisted
        # What is out of sight in such a folder has not gone.
        hidden = tuple(folder + b"/" for folder in unlisted if os.path.lexists(folder))
        missing = [path for path in self._changes.finished.keys() - present if not path.startswith(hidden)]
        for path in [*missing, *(path for _, path in sorted(different))]:
            self._notice(path, status_of(path))
        pause = max(MIN_SCAN_SECONDS, (spent + time.thread_time() - began) / SCAN_SHARE)
        self._next_scan = min(self._next_scan, time.monotonic() + pause)

    def problems(self) -> list[str]:
        """What keeps input from being read now."""
        unlisted = {os.fsencode(root): "" for root in self.roots if not os.access(root, os.R_OK | os.X_OK)}
        unlisted |= {folder: f" ({cause})" for folder, cause in self._unlisted.items()}
        problems = [f"{os.fsdecode(folder)} cannot be listed{cause}" for folder, cause in unlisted.items()]
        set_aside = filter(status_of, self._visits.guard.paths_set_aside())
        problems += [f"{os.fsdecode(path)} {SET_ASIDE}" for path in set_aside]
        if len(problems) > _MAX_NAMED_PROBLEMS:
            problems[_MAX_NAMED_PROBLEMS:] = [f"{len(problems) - _MAX_NAMED_PROBLEMS:,} more paths cannot be read"]
        return problems

    def _notice(self, path: bytes, status: os.stat_result | None) -> None:
        """A file that is no longer watched has gone, for us."""
        self._changes.notice(path, status if self._is_watched(path) else None)

    def _is_watched(self, path: bytes) -> bool:
        return not path.startswith(self._state_folder) and self._watches.covers(path)

    def read(self, deadline: float, keep: KeptFields | None = None) -> Iterator[tuple[str, Batch]]:
        """Batches with their source's name, until the deadline. Each one's position is already in the transaction."""
        self._visits.shared.keep = keep
        changes = self._changes
        positions.forget_files(self._database, changes.vanished)
        for path in changes.vanished:
            self._visits.guard.forget(path)
        changes.vanished.clear()
        while self._newly_unlisted:
            folder, cause = self._newly_unlisted.pop()
            yield os.fsdecode(folder), rejection("unreadable_folder", f"cannot be listed ({cause})")
        while time.monotonic() < deadline:
            if (begun := changes.turns.next_path()) is not None:
                changes.take(begun)
                turn = FileTurn(begun, changes, self._visits, self._ordering, is_all_known=not self.scanning)
                self._reading = {begun: turn.steps()} | self._reading
            if not self._reading:
                break
            yield from self._go_on_with(next(iter(self._reading)))
        self._visits.pause()

    def _go_on_with(self, path: bytes) -> Steps:
        steps, until = self._reading.pop(path), time.monotonic() + _TURN_SECONDS
        self._reading[path] = steps
        for source, batch in steps:
            if isinstance(batch, Wait):
                self._waiting[path] = self._reading.pop(path), batch.is_over
                if batch.is_under_way:
                    self._changes.turns.done(path)
                return
            yield source, batch
            if time.monotonic() >= until:
                return
        del self._reading[path]
        self._changes.turns.done(path)

    def close(self) -> None:
        """Let go of every file. The positions that were saved stay."""
        self._notifications.close()
        self._reading.clear()
        self._waiting.clear()
        self._visits.close()
