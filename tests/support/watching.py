"""A watched folder and its source, in this process."""

import time

from agent.sources import directory, file_reader
from agent.store.database import Database
from tests.support.pipeline import merged


def shorten_waits(monkeypatch, settle=0.1, give_up=1.0, stall=3.0, scan=0.03):
    monkeypatch.setattr(file_reader, "SETTLE_SECONDS", settle)
    monkeypatch.setattr(file_reader, "GIVE_UP_SECONDS", give_up)
    monkeypatch.setattr(file_reader, "STALL_SECONDS", stall)
    monkeypatch.setattr(directory, "MIN_SCAN_SECONDS", scan)
    monkeypatch.setattr(directory, "SCAN_SHARE", 1)


class Watched:
    def __init__(self, folder):
        self.inbox, self.database, self.batches = folder / "inbox", Database(folder / "state"), []
        self.inbox.mkdir()
        self.log = self.inbox / "a.log"
        self.source = None

    def restart(self):
        self.close()
        self.source = directory.DirectorySource(self.database, [self.inbox], lambda: None)

    def close(self):
        if self.source:
            self.source.close()

    def append(self, data, path=None):
        with (path or self.log).open("ab") as file:
            file.write(data)

    def step(self, seconds=0.01):
        """One short transaction."""
        if self.source is None:
            self.restart()
        if not self.source.look():
            time.sleep(0.003)
            return
        with self.database.transaction():
            self.batches += [batch for _, batch in self.source.read(time.monotonic() + seconds)]

    def read(self, seconds=0.15, until_idle=True):
        began = time.monotonic()
        self.step()
        while time.monotonic() - began < seconds or (until_idle and not self.source.idle):
            assert time.monotonic() - began < 30
            self.step()
        return merged(self.batches)
