"""However a log is rotated, and however far behind the reader is, it gives the events of the log in one piece."""

import gzip
import lzma
import os
import random
import shutil
from itertools import pairwise

import pytest
from msgspec.structs import replace

from agent.sources import file_reader
from tests.support.linux_shapes import auditd
from tests.support.pipeline import Bench, decode, merged
from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES


def with_equal_events(events):
    """A sensor logs the same acts several times, in turn, with times that are a little out of order."""
    pairs = [events[start : start + 2] for start in range(1, 13, 2)]
    return [events[0], *(replace(event) for pair in pairs for event in pair * 3), *events[13:]]


WINDOWS = with_equal_events(Story().chatter(12).encrypt(20).dump_hashes().chatter(5).events)
LINUX = Story(windows=False).encrypt(25, by="rename").compress(4).events
LOGS = {
    "flat": SHAPES["flat"](WINDOWS),
    "ecs": SHAPES["ecs"](WINDOWS),
    "xml_syslog": SHAPES["xml_syslog"](WINDOWS),
    "auditd": auditd(LINUX),
    "auditd_without_host": auditd(LINUX).replace(b"node=desk ", b""),
}


@pytest.fixture
def watched(tmp_path, monkeypatch):
    watched = Watched(tmp_path, monkeypatch)
    yield watched
    watched.close()


@pytest.fixture
def small_pieces(monkeypatch):
    """A few lines at a time, so that a short log takes many turns."""
    for limit in ("PIECE_BYTES", "_SMALLEST_PIECE_BYTES", "_LARGEST_PIECE_BYTES"):
        monkeypatch.setattr(file_reader, limit, 1000)


def cut(data, *places):
    return [data[start:end] for start, end in pairwise([0, *places, len(data)])]


def after_line(data, count):
    return len(b"".join(data.splitlines(keepends=True)[:count]))


def assert_read_whole(watched, data):
    read, whole = watched.read(), decode(data)
    assert (read.events, read.explanations) == (whole.events, [])


class Rotator:
    """Writes and rotates a log as logrotate and its like do. The daemon gets a little time between any two steps."""

    def __init__(self, watched, chance):
        self.watched, self.chance, self.rotated = watched, chance, []
        self.naming = chance.choice(["older_is_higher", "newer_is_higher", "dated", "dated_before_extension"])
        self.copies, self.compression = chance.random() < 0.5, chance.choice([None, "at_once", "delayed"])
        self.keeps_times = chance.random() < 0.6
        # Without the live log beside them, nothing tells files that are named by date from separate recordings.
        self.creates = self.naming == "dated_before_extension" or chance.random() < 0.5
        self.pauses = chance.choice([[0], [0, 0, 0, 1], [0, 1, 3], [1, 3, 8]])

    def pause(self):
        """Too short for a record to be given up, even several times over."""
        watched, until = self.watched, self.watched.clock.now + 0.3
        for _ in range(self.chance.choice(self.pauses)):
            if watched.clock.now < until:
                watched.step(0.015)
        if self.chance.random() < 0.1:
            watched.close()

    def write(self, data):
        for piece in cut(data, self.chance.randrange(len(data))):
            self.watched.append(piece)
            self.pause()

    def name(self, number):
        names = {
            "older_is_higher": f"a.log.{len(self.rotated) - number}",
            "newer_is_higher": f"a.log.{8 + number}",
            "dated": f"a.log-202406{10 + number}",
            "dated_before_extension": f"a-2024-06-10T1{number}-00-00.000.log",
        }
        return self.watched.inbox / names[self.naming]

    def rotate(self):
        log = self.watched.log
        self.rotated.append("")
        for number, suffix in enumerate(self.rotated[:-1] if self.naming == "older_is_higher" else []):
            os.rename(f"{self.name(number + 1)}{suffix}", f"{self.name(number)}{suffix}")  # noqa: PTH104
        newest = len(self.rotated) - 1
        if self.copies:
            shutil.copyfile(log, self.name(newest))
            self.pause()
            os.truncate(log, 0)
        else:
            log.rename(self.name(newest))
            if self.creates:
                log.touch()
        self.pause()
        if self.compression == "at_once" or (self.compression and newest):
            self.compress(newest if self.compression == "at_once" else newest - 1)

    def compress(self, number):
        plain, (suffix, module) = self.name(number), self.chance.choice([(".gz", gzip), (".xz", lzma)])
        packed, data = plain.with_name(plain.name + suffix), module.compress(plain.read_bytes())
        for piece in cut(data, self.chance.randrange(len(data))):
            self.watched.append(piece, packed)
            self.pause()
        if self.keeps_times:
            shutil.copystat(plain, packed)
        plain.unlink()
        self.rotated[number] = suffix


def findings_of(batches):
    found = Bench().feed(*(batch.events for batch in batches if batch.events)).findings
    return sorted((one["finding_info"]["uid"], one["confidence_score"]) for one in found)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("VEDETTE_SEEDS", "20"))))
@pytest.mark.parametrize("shape", LOGS)
def test_any_rotation_gives_the_events_and_findings_of_the_whole_log(shape, seed, tmp_path, monkeypatch, small_pieces):
    chance, data = random.Random(f"{shape} {seed}"), LOGS[shape]
    watched = Watched(tmp_path, monkeypatch, notified=chance.random() < 0.5)
    # Each part holds a whole event, and ends after a line or anywhere inside one.
    step = 10 if shape.startswith("auditd") else 3
    lines = sorted(chance.sample(range(step, data.count(b"\n") - step, step), chance.randint(1, 4)))
    places = [after_line(data, line) + chance.choice([0, -1, 1, chance.randrange(200)]) for line in lines]
    rotator, (*earlier, last) = Rotator(watched, chance), cut(data, *places)
    for part in earlier:
        rotator.write(part)
        rotator.rotate()
    rotator.write(last)
    assert_read_whole(watched, data)
    # Nothing is left in the earlier parts for a later look to give out again.
    for path in watched.inbox.iterdir():
        path.touch()
    watched.restart()
    assert_read_whole(watched, data)
    watched.close()
    if seed < 3:
        calm = findings_of([decode(data)])
        assert calm
        assert findings_of(watched.batches) == calm


@pytest.mark.slow
@pytest.mark.parametrize("line", range(3, 9))
def test_equal_events_on_both_sides_of_a_rotation_all_count(watched, line):
    rotated, live = cut(LOGS["flat"], after_line(LOGS["flat"], line))
    watched.append(rotated)
    watched.read()
    watched.log.rename(watched.inbox / "a.log.1")
    for one in live.splitlines(keepends=True):
        watched.append(one)
        watched.step()
    assert_read_whole(watched, LOGS["flat"])


@pytest.mark.parametrize("shape", LOGS)
def test_a_restart_with_old_rotated_parts_and_a_fresh_live_log(watched, shape):
    data = LOGS[shape]
    *parts, live = cut(data, *(len(data) * number // 4 for number in (1, 2, 3)))
    for name, part in zip(("a.log.3.gz", "a.log.2.gz", "a.log.1"), parts, strict=True):
        watched.append(gzip.compress(part) if name.endswith("gz") else part, watched.inbox / name)
    watched.clock.files_are_old = True
    watched.restart()
    watched.source.look()
    watched.clock.files_are_old = False
    watched.append(live)
    assert_read_whole(watched, data)


def test_parts_that_were_copied_in_newest_first_are_ordered_by_their_events(watched):
    data = LOGS["auditd"]
    parts = cut(data, after_line(data, 42), after_line(data, 83))
    for name, part in zip(("a.log", "a.log.1", "a.log.2"), reversed(parts), strict=True):
        watched.append(part, watched.inbox / name)
        watched.let_file_times_move_on()
    assert_read_whole(watched, data)


def test_a_clock_that_was_set_back_does_not_reorder_the_parts(watched):
    later, earlier = Story(began=2e9).chatter(5).events, Story(began=1e9).chatter(5).events
    watched.append(SHAPES["flat"](later), watched.inbox / "a.log.1")
    watched.let_file_times_move_on()
    watched.append(SHAPES["flat"](earlier))
    assert watched.read().events == later + earlier


@pytest.mark.parametrize("way", ["rename", "copy"])
def test_a_rotation_in_the_middle_of_a_long_read(watched, small_pieces, way):
    data = SHAPES["flat"](Story().chatter(200).events)
    rotated, live = cut(data, after_line(data, 90))
    watched.append(rotated)
    watched.step()
    assert 0 < len(merged(watched.batches).events) < 40
    (os.rename if way == "rename" else shutil.copyfile)(watched.log, watched.inbox / "a.log.1")
    watched.log.write_bytes(live)
    assert_read_whole(watched, data)


def test_a_second_copy_and_truncate_while_the_first_copy_is_read(watched, small_pieces):
    data = SHAPES["flat"](Story().chatter(200).events)
    first, second, live = cut(data, after_line(data, 90), after_line(data, 120))
    watched.append(first, watched.inbox / "a.log-20240610")
    watched.append(second[:1])
    while not merged(watched.batches).events:
        watched.step()
    watched.append(second, watched.inbox / "a.log-20240611")
    watched.log.write_bytes(live)
    assert_read_whole(watched, data)


@pytest.mark.parametrize("shape", ["flat", "auditd", "xml_syslog"])
def test_a_record_that_a_crash_cut_off_does_not_cost_the_next_part_its_first(watched, shape):
    data = LOGS[shape]
    rotated, live = cut(data, data.index(b"node=desk type=SYSCALL", 5000) if shape == "auditd" else after_line(data, 9))
    watched.append(rotated + data[: 30 if shape == "auditd" else 150], watched.inbox / "a.log.1")
    watched.append(live)
    read = watched.read()
    assert (read.events, read.rejected.total()) == (decode(data).events, 1)


def test_a_record_is_completed_after_it_was_given_up(watched):
    rotated, live = cut(LOGS["flat"], 5000)
    watched.append(rotated)
    watched.read()
    watched.log.rename(watched.inbox / "a.log.1")
    watched.read()
    watched.restart()
    watched.append(live)
    read = watched.read()
    assert (read.events, set(read.rejected)) == (decode(LOGS["flat"]).events, {"truncated"})


def test_a_record_that_lies_in_three_parts(watched):
    for name, part in zip(("a.log.2", "a.log.1", "a.log"), cut(LOGS["flat"], 5000, 5020), strict=True):
        watched.append(part, watched.inbox / name)
        watched.let_file_times_move_on()
    assert watched.read().events == decode(LOGS["flat"]).events


def test_a_short_copy_of_a_later_part_keeps_the_host_that_the_log_was_given(watched):
    data = LOGS["auditd_without_host"]
    starts = [place for place in range(len(data)) if data.startswith(b"type=SYSCALL", place)]
    rotated, live = cut(data, starts[3])
    watched.append(rotated, watched.inbox / "a.log.1")
    watched.append(live)
    watched.read()
    (watched.inbox / "a.log.1").unlink()
    watched.append(data[starts[3] : starts[20]], watched.inbox / "copy")
    assert_read_whole(watched, data)


def test_a_copy_that_is_made_again_while_the_log_is_ahead_of_it_gives_nothing_twice(watched):
    data = SHAPES["flat"](Story().chatter(40).events)
    for read, copied in ((10, 10), (30, 20)):
        watched.append(data[watched.log.stat().st_size if read > 10 else 0 : after_line(data, read)])
        watched.read()
        (watched.inbox / "a.log.bak").write_bytes(data[: after_line(data, copied)])
        watched.read()
    assert_read_whole(watched, data[: after_line(data, 30)])


def test_exports_with_one_long_header_neither_wait_for_each_other_nor_share_a_host(watched, small_pieces):
    def write(pid, rows):
        header = b"EventID,UtcTime,ProcessId,Image,TargetFilename," + b"unused" * 800 + b"\n"
        row = b"11,2024-06-10 12:00:00.000,%d,C:\\job.exe,C:\\a.txt,\n" % pid
        watched.append(header + row * rows, watched.inbox / f"{pid}.csv")

    write(4, 12_000)
    watched.read(1.5, until_idle=False)
    write(8, 1)
    assert watched.read().events[0].pid == 8
    write(12, 1)
    assert len({event.host for event in watched.read().events}) == 3


def test_an_export_that_replaces_one_that_was_moved_aside_still_overlaps_it(watched):
    story = Story()
    for _ in range(5):
        story.chatter(3).wait(100)
    watched.append(SHAPES["flat"](story.events[:16]))
    watched.read()
    watched.log.rename(watched.inbox / "a.log.old")
    watched.append(SHAPES["flat"](story.events[4:]))
    assert watched.read().events == story.events


@pytest.mark.parametrize("late", ["a.log.1.gz", "a.log.2.gz"])
def test_the_live_log_waits_neither_for_a_compression_nor_for_older_history(watched, late):
    old, rotated, live = cut(LOGS["flat"], after_line(LOGS["flat"], 40), after_line(LOGS["flat"], 70))
    watched.append(rotated)
    watched.read()
    watched.log.rename(watched.inbox / "a.log.1")
    watched.append(gzip.compress(rotated if late == "a.log.1.gz" else old)[:-30], watched.inbox / late)
    watched.append(live)
    assert watched.read(0.2, until_idle=False).events == decode(rotated + live).events


def test_a_stalled_export_holds_up_no_other_that_is_named_like_it(watched):
    first, second = Story("first").chatter(50).events, Story("second").chatter(5).events
    watched.append(SHAPES["array"](first[::-1])[:-999], watched.inbox / "export-20240610.json")
    watched.append(SHAPES["array"](second), watched.inbox / "export-20240611.json")
    assert watched.read(3, until_idle=False).events == second
