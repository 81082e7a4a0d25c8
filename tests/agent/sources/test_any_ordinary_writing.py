"""However a recording gets into the folder, the events and findings are those of a calm run."""

import gzip
import os
import random

import msgspec
import pytest

from agent.sources.file_reader import SETTLE_SECONDS
from tests.support.pipeline import Bench, decode
from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES

LOGS = ["flat", "ecs", "xml_lines", "xml_syslog"]
EXPORTS = ["array", "powershell", "xml_document", "kibana", "evtx"]
EVENTS = (
    Story().chatter(12).encrypt(2).dump_hashes().compress(6).encrypt(20, image="C:\\Tools\\b.exe").chatter(9).events
)


class Writer:
    """Each way writes all the events, and returns them in the order in which a calm run would read them."""

    def __init__(self, watched, seed):
        self.watched, self.random = watched, random.Random(seed)

    def pause(self):
        """The daemon runs meanwhile, and is sometimes restarted."""
        self.watched.read(self.random.choice([0, SETTLE_SECONDS / 3, 1.5 * SETTLE_SECONDS]), until_idle=False)
        if self.random.random() < 0.2:
            self.watched.restart()

    def settle(self):
        self.watched.read()

    def pieces(self, data):
        """Cut inside lines: nothing tells a CSV that stops between two rows from a finished one."""
        cuts = sorted(cut for cut in self.random.sample(range(1, len(data)), 3) if data[cut - 1] not in b"\r\n")
        return [(start, data[start:end]) for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True)]

    def saved(self, events, shapes=(*LOGS, *EXPORTS)):
        shape = self.random.choice(shapes)
        is_newest_first = shape in ("array", "kibana", "xml_document") and self.random.random() < 0.5
        data = SHAPES[shape](events[::-1] if is_newest_first else events)
        return gzip.compress(data, mtime=0) if shapes != LOGS and self.random.random() < 0.2 else data

    def fill(self, path, pieces, size=0):
        with path.open("wb", buffering=0) as file:
            file.truncate(size)
            for start, piece in pieces:
                self.pause()
                os.pwrite(file.fileno(), piece, start)

    def pauses(self):
        self.fill(self.watched.log, self.pieces(self.saved(EVENTS)))
        return EVENTS

    def preallocation(self):
        data = self.saved(EVENTS)
        self.fill(self.watched.log, self.pieces(data), len(data))
        return EVENTS

    def preallocation_filled_in_any_order(self):
        data = SHAPES[self.random.choice([*LOGS, "array", "xml_document", "kibana"])](EVENTS)
        first, *rest = self.pieces(data)
        self.fill(self.watched.log, [first, *self.random.sample(rest, len(rest))], len(data))
        return EVENTS

    def disorder(self):
        events = [msgspec.structs.replace(event) for event in EVENTS]
        events[1].time = round(events[0].time - 0.001, 3)
        for index in self.random.sample(range(3, 11, 2), 2):
            events[index], events[index + 1] = events[index + 1], events[index]
        lines = self.saved(events, LOGS).splitlines(keepends=True)
        self.watched.append(b"".join(lines[:2]))
        self.settle()
        # From here the log is never still, and must be read all the same.
        for line in lines[2:]:
            self.watched.append(line)
            self.watched.step()
        assert sum(len(batch.events) for batch in self.watched.batches) > len(events) // 2
        return events

    def overwriting(self):
        shapes, cut = [self.random.choice([*LOGS, *EXPORTS])], self.random.randrange(5, len(EVENTS) - 5)
        for part in (EVENTS[:cut], EVENTS[cut:]):
            self.watched.log.write_bytes(self.saved(part, shapes))
            self.settle()
        return EVENTS

    def rotation(self):
        log, lines = self.watched.log, self.saved(EVENTS, LOGS).splitlines(keepends=True)
        copied, cut = sorted(self.random.sample(range(5, len(lines) - 5), 2))
        self.fill(log, self.pieces(b"".join(lines[:cut])))
        if self.random.random() < 0.5:
            log.rename(log.with_suffix(".1"))
        else:
            self.settle()
            log.with_suffix(".1").write_bytes(b"".join(lines[:copied]))
            os.truncate(log, 0)
        self.pause()
        self.watched.append(b"".join(lines[cut:]))
        self.settle()
        log.with_suffix(".2.gz").write_bytes(gzip.compress(log.with_suffix(".1").read_bytes()))
        log.with_suffix(".1").unlink()
        return EVENTS

    def overlapping_exports(self):
        start = 0
        for number, end in enumerate([*sorted(self.random.sample(range(10, len(EVENTS)), 2)), len(EVENTS)]):
            path = self.watched.log if self.random.random() < 0.3 else self.watched.inbox / f"export-{number}"
            path.write_bytes(self.saved(EVENTS[start:end]))
            self.settle()
            self.pause()
            start = self.random.randrange(end - 1)
        return EVENTS


WAYS = [
    "pauses",
    "preallocation",
    "preallocation_filled_in_any_order",
    "disorder",
    "overwriting",
    "rotation",
    "overlapping_exports",
]


def findings_of(batches):
    found = Bench().feed(*(batch.events for batch in batches if batch.events)).findings
    return sorted((one["finding_info"]["uid"], one["confidence_score"]) for one in found)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("VEDETTE_SEEDS", "6"))))
@pytest.mark.parametrize("way", WAYS)
def test_any_ordinary_writing_gives_a_calm_runs_events_and_findings(way, seed, tmp_path, monkeypatch):
    watched = Watched(tmp_path, monkeypatch)
    events = getattr(Writer(watched, f"{way} {seed}"), way)()
    read = watched.read()
    watched.close()
    assert (read.events, read.explanations) == (events, [])
    calm = findings_of([decode(SHAPES["flat"](events))])
    assert len(calm) == 2
    assert findings_of(watched.batches) == calm
