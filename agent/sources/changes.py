"""The watched files that have something to be read: each waits for its turn, for some time, or for another file."""

import os
import stat
import time
from dataclasses import dataclass
from math import inf

from agent.sources.folders import signature_of, size_in
from agent.sources.log_parts import LogParts
from agent.sources.turns import Turns
from agent.sources.visits import Visits
from agent.store import positions
from agent.store.database import Database

# A file that changed less long ago than this goes ahead of a backlog of finished files.
_FRESH_SECONDS = 5.0
_SHORTEST_WAIT_SECONDS = 0.02
# The signature of a file that is not there.
_GONE = "0 0"


@dataclass
class Change:
    """A version of a file that has not been read to its end. The times are monotonic."""

    signature: str
    # As far as the last look showed.
    unread_bytes: int
    since: float
    noticed: float
    # Since when, through all its versions, the zeros in it have not been looked past.
    waiting_since: float
    # Whether no other version has been seen under its name.
    is_first: bool


class Changes:
    """A changed file is taken to be read, and then handed back with `hand_back` or `wait_for`."""

    def __init__(self, database: Database, visits: Visits) -> None:
        self._database, self._visits = database, visits
        self.finished = positions.finished_files(database)
        self.unread: dict[bytes, Change] = {}
        self.vanished: list[bytes] = []
        self.parts, self.turns = LogParts(self.finished), Turns()
        self.taken: set[bytes] = set()
        # When each file that waits is due, and which files wait for each other one.
        self._due: dict[bytes, float] = {}
        self._behind: dict[bytes, set[bytes]] = {}

    def notice(self, path: bytes, status: os.stat_result | None) -> None:
        """Take note of how a file is now, or that it is not there."""
        if status and stat.S_ISDIR(status.st_mode):
            return
        if status is None and path not in self._visits.kept_open:
            if self.finished.pop(path, None):
                self.vanished.append(path)
                self.parts.note_gone(path)
            return
        signature = signature_of(status) if status else _GONE
        former = self.unread.get(path)
        if signature == (former.signature if former else self.finished.get(path)):
            return
        now = time.monotonic()
        age = max(0.0, time.time() - status.st_ctime) if status and former is None else 0.0
        waiting_since, is_first = former.waiting_since if former else now, not (former or path in self.finished)
        unread_bytes = max(0, status.st_size - size_in(self.finished.get(path, _GONE))) if status else 0
        self.unread[path] = Change(signature, unread_bytes, now - age, now, waiting_since, is_first)
        if former is None:
            self.parts.note_change(path)
        if path not in self.taken and (former is None or self._due.pop(path, None) is not None):
            self._queue(path, is_old=age >= _FRESH_SECONDS)

    def queue_due(self) -> None:
        """Give a turn to the files that have waited long enough."""
        now = time.monotonic()
        for _, path in sorted((self.unread[path].since, path) for path, due in self._due.items() if due <= now):
            del self._due[path]
            self._queue(path)

    def _queue(self, path: bytes, is_old: bool = False) -> None:
        if path in self._visits.kept_open:
            self.turns.add_live(path)
        elif is_old:
            self.turns.add_old(path, self.unread[path].unread_bytes)
        else:
            self.turns.add_fresh(path, self.unread[path].unread_bytes, self.unread[path].since)

    def take(self, path: bytes) -> None:
        """The file is being read, or is about to be. It waits for nothing else until it is handed back."""
        self.turns.remove(path)
        self._due.pop(path, None)
        self.taken.add(path)

    def hand_back(self, path: bytes, change: Change | None, patience: float | None) -> None:
        """`change` has been read: to its end, or until it has been unchanged for `patience`. Any other has not."""
        self.taken.remove(path)
        if (latest := self.unread.get(path)) is None:
            pass
        elif latest is not change:
            self._queue(path)
        elif patience is not None:
            self._due[path] = max(latest.since + patience, time.monotonic() + _SHORTEST_WAIT_SECONDS)
        else:
            del self.unread[path]
            self.finished[path] = latest.signature
            self.parts.note_finished(path)
            positions.finish_file(self._database, path, latest.signature)
        self.release_behind(path)

    def wait_for(self, path: bytes, other: bytes) -> None:
        """Hand back a file that cannot be read before another."""
        self.taken.remove(path)
        self.release_behind(path)
        if path in self.unread:
            self._due[path] = inf
            self._behind.setdefault(other, set()).add(path)

    def release_behind(self, other: bytes) -> None:
        """The files that waited for this one are tried again."""
        for path in self._behind.pop(other, ()):
            if self._due.get(path) == inf:
                self._due[path] = 0.0
