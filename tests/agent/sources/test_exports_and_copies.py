"""Files that are large, stalled, preallocated, overwritten or out of reach."""

import errno
import json
import os

import pytest

from agent.sources import file_reader
from feature_spec.reading import time_order
from tests.support.other_shapes import anyrun_report, cdm_avro
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES

EVENTS = Story().chatter(599).events


@pytest.fixture
def watched(tmp_path, monkeypatch):
    watched = Watched(tmp_path, monkeypatch)
    yield watched
    watched.close()


def write_at(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


@pytest.mark.parametrize("written", [0, 0.02, 0.6])
@pytest.mark.parametrize("name", ["evtx", "kibana", "array", "flat", "powershell", "avro"])
def test_a_copy_that_sets_the_size_first_and_stalls(watched, name, written):
    data = cdm_avro(Story(windows=False).encrypt(200).events) if name == "avro" else SHAPES[name](EVENTS)
    cut = int(len(data) * written)
    watched.append(data[:cut].ljust(len(data), b"\0"))
    watched.read(12, until_idle=False)
    write_at(watched.log, cut, data[cut:])
    read = watched.read()
    assert (read.events, read.explanations, read.skipped) == (decode(data).events, [], decode(data).skipped)


@pytest.mark.parametrize("name", ["evtx", "kibana", "flat"])
def test_a_copy_that_goes_on_after_it_was_given_up(watched, name):
    data = SHAPES[name](EVENTS)
    cut = data.index(b"ElfChnk" if name == "evtx" else b"\n", len(data) * 9 // 10) - 30
    watched.append(data[:cut].ljust(len(data), b"\0"))
    assert watched.read().rejected
    write_at(watched.log, cut, data[cut:])
    assert watched.read().events == EVENTS


def test_a_gap_in_a_long_log_that_is_filled_later(watched):
    events = Story().chatter(6000).events
    lines = SHAPES["flat"](events).splitlines(keepends=True)
    head, gap, tail = (b"".join(part) for part in (lines[:100], lines[100:200], lines[200:]))
    watched.append(head + bytes(len(gap)) + tail)
    assert watched.read().events == events[:100] + events[200:]
    write_at(watched.log, len(head), gap)
    assert watched.read().events[-101:] == [events[-1], *events[100:200]]


def test_a_file_of_zeros_is_named_in_the_end(watched):
    watched.append(bytes(100_000))
    assert watched.read().rejected == {"truncated": 1}


@pytest.mark.parametrize("stop", [b"}, {", b"Key3"])
def test_a_stall_in_a_newest_first_array_is_waited_out(watched, stop):
    data = SHAPES["array"](EVENTS[::-1])
    cut = data.index(stop, len(data) // 3) + 2
    watched.append(data[:cut])
    assert watched.read(12, until_idle=False).events == []
    watched.append(data[cut:])
    read = watched.read()
    assert (read.events, read.explanations) == (EVENTS, [])


@pytest.mark.parametrize("name", ["xml_lines", "avro"])
def test_a_smaller_file_that_only_begins_like_an_overwritten_one_is_read(watched, name):
    write = cdm_avro if name == "avro" else SHAPES[name]
    parts = [write(Story(windows=False, began=began).encrypt(size).events) for began, size in ((1e9, 50), (2e9, 40))]
    watched.append(parts[0])
    watched.read()
    watched.log.write_bytes(parts[1])
    watched.read()
    small = write(Story(windows=False, began=3e9).encrypt(0).events)
    watched.append(small, watched.inbox / "b.log")
    read = watched.read()
    assert read.events == [event for data in (*parts, small) for event in decode(data).events]
    assert "file_already_read" not in read.skipped


def test_a_large_report_that_is_overwritten_in_the_middle_is_read_again(watched):
    for task in ("task-1", "task-2"):
        report = {"head": "x" * 900_000, **anyrun_report(EVENTS[:1], task), "tail": "x" * 900_000}
        watched.log.write_text(json.dumps(report, indent=1))
        watched.read()
    assert [report.sample.task for report in merged(watched.batches).reports] == ["task-1", "task-2"]


def test_a_shorter_copy_of_a_long_log_is_known_without_the_events_digests(watched):
    data = SHAPES["flat"](Story().chatter(9000).events)
    watched.append(data)
    watched.read()
    watched.database.execute("DELETE FROM event_digests WHERE id < 2500")
    watched.batches.clear()
    (watched.inbox / "a.log.1").write_bytes(data[: data.rindex(b"\n", 0, -5000) + 1])
    os.truncate(watched.log, 0)
    read = watched.read()
    assert (read.events, read.skipped) == (
        [],
        {"duplicate_event": (watched.inbox / "a.log.1").read_bytes().count(b"\n")},
    )


@pytest.mark.parametrize("name", ["array", "flat", "kibana"])
def test_restarts_while_an_export_is_given_out_lose_and_repeat_nothing(watched, monkeypatch, name):
    monkeypatch.setattr(time_order, "_BATCH_EVENTS", 50)
    watched.append(SHAPES[name](EVENTS[::-1]))
    watched.restart()
    for done in (1, 200, 500):
        while len(merged(watched.batches).events) < done:
            watched.step(1e-4)
        assert len(merged(watched.batches).events) < len(EVENTS)
        watched.restart()
    read = watched.read()
    assert (read.events, read.skipped) == (EVENTS, {})


def test_a_busy_log_that_began_newest_first_is_read_while_it_is_busy(watched, monkeypatch):
    monkeypatch.setattr("agent.sources.file_reader.SETTLE_SECONDS", 60)
    events = Story().chatter(2000).events
    watched.append(SHAPES["flat"](events[1899::-1]))
    watched.read(until_idle=False)
    watched.append(SHAPES["flat"](events[1900:]))
    assert watched.read(until_idle=False).events == events


@pytest.mark.slow
@pytest.mark.parametrize("is_old", [False, True])
@pytest.mark.parametrize(("files", "name"), [(1, "{}"), (60, "{:02}"), (60, "b.log-20240610-{:02}")])
def test_a_new_file_does_not_wait_for_a_backlog(watched, monkeypatch, files, name, is_old):
    for limit in ("PIECE_BYTES", "_LARGEST_PIECE_BYTES"):
        monkeypatch.setattr(file_reader, limit, 4096)
    lines = SHAPES["xml_lines"](Story().chatter(2399).events).splitlines(keepends=True)
    size = len(lines) // files
    for number in range(files):
        watched.append(b"".join(lines[number * size : (number + 1) * size]), watched.inbox / name.format(number))
    watched.clock.files_are_old = is_old
    while not (read_before := len(merged(watched.batches).events)):
        watched.step()
    watched.clock.files_are_old = False
    watched.read(0.2, until_idle=False)
    watched.append(SHAPES["xml_lines"](Story("live").chatter(0).events))
    hosts = [event.host for event in watched.read().events]
    assert len(hosts) == 2401
    assert read_before < hosts.index("live") < 400


def test_a_subfolder_that_cannot_be_listed_is_named_and_read_once_it_can(watched, monkeypatch):
    closed, scandir = watched.inbox / "closed", os.scandir
    closed.mkdir()
    watched.append(SHAPES["flat"](EVENTS), closed / "a.log")

    def refusing(path):
        if path == bytes(closed):
            raise PermissionError(errno.EACCES, "Permission denied")
        return scandir(path)

    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        read = watched.read()
        assert (read.events, read.rejected) == ([], {"unreadable_folder": 1})
        assert watched.source.problems() == [f"{closed} cannot be listed (Permission denied)"]
    assert (watched.read().events, watched.source.problems()) == (EVENTS, [])
