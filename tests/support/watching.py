"""A watched folder and its source, in this process, by a clock that only work and waiting move."""

import itertools
import sys
import threading
import time
from math import inf

from agent.daemon.service import IDLE_TICK_SECONDS, TURN_SECONDS
from agent.sources import directory
from agent.sources.notifications import Notifications
from agent.store.database import Database
from tests.support.pipeline import merged
from tests.support.running import PATIENCE

BATCH_SECONDS = 0.01
_MARKER = ".marker-"


class Clock:
    """Stands in for the `time` module. No piece takes processor time, and no file is old until a test says so."""

    def __init__(self):
        self.now, self.files_are_old = 1000.0, False

    def monotonic(self):
        self.now += 1e-5
        return self.now

    def time(self):
        return time.time() + 3600 if self.files_are_old else 0.0

    def thread_time(self):
        return 0.0


class Watched:
    """Changes are found by notifications, by scans, or by both."""

    def __init__(self, folder, monkeypatch, notified=True, polled=True):
        self.inbox, self.database, self.batches = folder / "inbox", Database(folder / "state"), []
        self.inbox.mkdir()
        self.log, self._probe = self.inbox / "a.log", folder / "probe"
        self.source, self.clock = None, Clock()
        self._is_notified, self._watched_inode = notified, None
        self._markers, self._marker, self._marker_seen = itertools.count(), "", threading.Event()
        for name, module in list(sys.modules.items()):
            if name.startswith("agent.sources.") and hasattr(module, "time"):
                monkeypatch.setattr(module, "time", self.clock)
        if not polled:
            monkeypatch.setattr(directory, "MIN_SCAN_SECONDS", inf)
        watched = self

        class Observed(Notifications):
            def dispatch(self, event):
                if _MARKER not in event.src_path and notified:
                    super().dispatch(event)
                elif event.src_path == watched._marker:
                    watched._marker_seen.set()

        monkeypatch.setattr(directory, "Notifications", Observed)

    def restart(self):
        self.close()
        self.source = directory.DirectorySource(self.database, [self.inbox], lambda: None)

    def close(self):
        if self.source:
            self.source.close()
        self.source = self._watched_inode = None

    def append(self, data, path=None):
        with (path or self.log).open("ab") as file:
            file.write(data)

    def let_file_times_move_on(self):
        """A file system's clock moves in steps, and two changes within one step cannot be told apart."""
        self._probe.touch()
        before = self._probe.stat().st_ctime_ns
        while self._probe.stat().st_ctime_ns == before:
            time.sleep(0.001)
            self._probe.touch()

    def _inode(self):
        return self.inbox.stat().st_ino if self.inbox.exists() else None

    def _await_notifications(self):
        """They come in order, so when that of a new file has come, all have."""
        if self._is_notified and self._watched_inode and self._watched_inode == self._inode():
            marker = self.inbox / f"{_MARKER}{next(self._markers)}"
            self._marker = str(marker)
            self._marker_seen.clear()
            marker.touch()
            marker.unlink()
            assert self._marker_seen.wait(PATIENCE)

    def _turn(self, seconds):
        if self.source is None:
            self.restart()
        has_work, self._watched_inode = self.source.look(), self._inode()
        if not has_work:
            self.clock.now += IDLE_TICK_SECONDS
            return
        with self.database.transaction():
            for _, batch in self.source.read(self.clock.now + seconds):
                self.batches.append(batch)
                self.clock.now += BATCH_SECONDS

    def step(self, seconds=TURN_SECONDS):
        """One pass of the daemon's loop."""
        self._await_notifications()
        self._turn(seconds)

    def read(self, seconds=1.5, until_idle=True):
        """All that has been read, after so many more seconds. By default there is time for a scan."""
        began = self.clock.now
        self.step()
        while self.clock.now - began < seconds or (until_idle and not self.source.idle):
            assert self.clock.now - began < 600, "the source never comes to rest"
            self._turn(TURN_SECONDS)
        self.let_file_times_move_on()
        return merged(self.batches)
