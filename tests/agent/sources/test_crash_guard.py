"""A file that kills the daemon twice is set aside. Kills that no file caused set nothing aside."""

import subprocess
import sys

import pytest

from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES

GOOD, BAD = Story("good").chatter(9).events, Story("bad").chatter(3000).events

# Reads the folder as the daemon does, and dies in the middle of a transaction, when it comes to the bad file.
DYING = """
import os, resource, signal, sys, time
from pathlib import Path
from agent.sources import directory, file_reader
from agent.store.database import Database

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
file_reader.SETTLE_SECONDS = file_reader._LARGE_HOLD_BYTES = file_reader._RISKY_BYTES = 0
folder, death = Path(sys.argv[1]), sys.argv[2]
database = Database(folder / "state")
source = directory.DirectorySource(database, [folder / "inbox"], lambda: None)
while source.look() or not source.idle:
    with database.transaction():
        for name, batch in source.read(time.monotonic() + 60):
            if name.endswith("bad") and batch.events:
                if death == "error":
                    raise MemoryError
                os.kill(os.getpid(), getattr(signal, death))
"""


@pytest.fixture
def watched(tmp_path, monkeypatch):
    watched = Watched(tmp_path, monkeypatch)
    yield watched
    watched.close()


def die(watched, shape, death, times):
    watched.append(SHAPES[shape](BAD), watched.inbox / "bad")
    for _ in range(times):
        done = subprocess.run([sys.executable, "-c", DYING, watched.inbox.parent, death], capture_output=True)
        assert done.returncode == 1 if death == "error" else done.returncode < 0
    watched.append(SHAPES["flat"](GOOD))


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "death"), [("array", "SIGKILL"), ("flat", "SIGABRT"), ("flat", "error")])
def test_a_file_that_kills_the_daemon_twice_is_set_aside_until_it_is_renamed(watched, shape, death):
    die(watched, shape, death, times=2)
    watched.read()
    watched.append(b"\n", watched.inbox / "bad")
    watched.restart()
    read = watched.read()
    assert (read.events, read.rejected) == (GOOD, {"set_aside": 1})
    assert [problem.partition(":")[0] for problem in watched.source.problems()] == [f"{watched.inbox}/bad is set aside"]
    (watched.inbox / "bad").rename(watched.inbox / "again")
    assert (watched.read().events, watched.source.problems()) == (GOOD + BAD, [])


@pytest.mark.slow
@pytest.mark.parametrize(("shape", "times"), [("array", 1), ("flat", 3)])
def test_one_death_and_kills_from_outside_lose_nothing(watched, shape, times):
    die(watched, shape, "SIGKILL", times)
    read = watched.read()
    assert (sorted(read.events, key=lambda event: event.host), read.rejected) == (BAD + GOOD, {})


def test_another_file_under_the_same_name_is_read(watched):
    die(watched, "array", "SIGKILL", times=2)
    watched.read()
    (watched.inbox / "bad").write_bytes(SHAPES["array"](BAD[:50]))
    assert watched.read().events == GOOD + BAD[:50]
