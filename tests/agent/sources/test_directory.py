"""Nothing is missed and nothing is counted twice."""

import gzip
import json
import os
import shutil
from pathlib import Path

import pytest

from agent.sources import notifications
from agent.sources.backlog import unread_bytes
from tests.support.linux_shapes import auditd
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.watching import Watched
from tests.support.windows_shapes import SHAPES

EVENTS = Story().chatter(299).events
LINES = SHAPES["flat"](EVENTS).splitlines(keepends=True)


def lines(start, stop):
    return b"".join(LINES[start:stop])


@pytest.fixture(params=["notified", "polled"])
def watched(request, tmp_path, monkeypatch):
    watched = Watched(tmp_path, monkeypatch, notified=request.param == "notified", polled=request.param == "polled")
    yield watched
    watched.close()


def test_files_present_at_start_subfolders_and_growth_across_a_restart(watched):
    watched.append(lines(0, 50))
    watched.read()
    watched.append(lines(50, 100))
    watched.restart()
    watched.read()
    (watched.inbox / "a" / "b").mkdir(parents=True)
    watched.append(lines(100, 300), watched.inbox / "a" / "b" / os.fsdecode(b"caf\xe9.log"))
    assert watched.read().events == EVENTS


@pytest.mark.parametrize("name", ["flat", "array", "kibana", "xml_lines", "evtx"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_half_written_file_waits_for_its_rest(watched, name, pack):
    data = pack(SHAPES[name](EVENTS[:60]))
    watched.append(data[: len(data) // 2 + 3])
    watched.read(3, until_idle=False)
    watched.append(data[len(data) // 2 + 3 :])
    read = watched.read()
    assert (read.events, read.explanations) == (EVENTS[:60], [])


def test_a_last_line_without_a_newline_is_read_once(watched):
    watched.append(lines(0, 5).rstrip())
    assert watched.read().events == EVENTS[:5]
    watched.append(b"\n" + lines(5, 9))
    assert watched.read().events == EVENTS[:9]


def test_a_line_that_is_never_finished_is_named_and_still_read_if_it_is(watched):
    watched.append(lines(0, 5)[:-20])
    assert watched.read().rejected == {"truncated": 1}
    watched.append(lines(0, 5)[-20:])
    assert watched.read().events == EVENTS[:5]


@pytest.mark.parametrize("stop", [b"type=SYSCALL", b" exe=", b"type=CWD", b" item=1 "])
def test_an_audit_event_that_was_given_up_is_still_read_if_its_rest_comes(watched, stop):
    data = auditd(Story(windows=False).encrypt(9, by="rename").events)
    cut = data.index(stop, data.index(b"type=SYSCALL", len(data) // 2))
    watched.append(data[:cut])
    assert watched.read().rejected or watched.read().skipped
    watched.append(data[cut:])
    assert watched.read().events == decode(data).events


@pytest.mark.parametrize("while_stopped", [False, True])
def test_rename_rotation_and_compression_afterwards(watched, while_stopped):
    watched.append(lines(0, 100))
    watched.read()
    watched.append(lines(100, 150))
    rotated = watched.log.rename(watched.inbox / "a.log.1")
    watched.append(lines(150, 200), rotated)
    watched.append(lines(200, 300))
    if while_stopped:
        watched.restart()
    watched.read()
    (watched.inbox / "a.log.2.gz").write_bytes(gzip.compress(rotated.read_bytes()))
    rotated.unlink()
    read = watched.read()
    assert read.events == EVENTS
    assert read.skipped["file_already_read"]


def test_lines_first_seen_in_the_compressed_copy_are_read(watched):
    watched.append(lines(0, 100))
    watched.read()
    watched.close()
    watched.log.unlink()
    (watched.inbox / "a.log.1.gz").write_bytes(gzip.compress(lines(0, 300)))
    watched.restart()
    assert watched.read().events == EVENTS


@pytest.mark.parametrize("copied", [80, 100, 130])
def test_copy_truncate_whether_we_were_ahead_of_the_copy_or_behind(watched, copied):
    watched.append(lines(0, 100))
    watched.read()
    (watched.inbox / "a.log.1").write_bytes(lines(0, copied))
    os.truncate(watched.log, 0)
    watched.append(lines(max(copied, 100), 300))
    assert watched.read().events == EVENTS


def test_a_writer_that_keeps_its_offset_after_truncation(watched):
    with watched.log.open("wb", buffering=0) as writer:
        writer.write(lines(0, 100))
        watched.read()
        os.truncate(watched.log, 0)
        writer.write(lines(100, 300))
    read = watched.read()
    assert (read.events, read.explanations) == (EVENTS, [])


def test_a_deleted_log_is_read_to_its_end_and_closed(watched):
    watched.append(lines(0, 100))
    watched.read()
    watched.append(lines(100, 300))
    watched.log.unlink()
    assert watched.read().events == EVENTS
    assert not [link for link in Path("/proc/self/fd").iterdir() if str(watched.log) in str(link.resolve())]


def test_a_reused_inode_with_the_same_first_lines_inherits_no_position(watched):
    watched.append(lines(0, 100))
    watched.read()
    watched.log.write_bytes(lines(0, 20) + lines(100, 300))
    assert watched.read().events[-200:] == EVENTS[100:]


@pytest.mark.parametrize("other_length", [60, 200])
def test_another_file_with_the_same_first_lines_gives_what_is_new(watched, other_length):
    watched.append(lines(0, 100))
    watched.read()
    watched.append(lines(0, 20) + lines(100, 100 + other_length), watched.inbox / "b.log")
    read = watched.read()
    assert (read.events, read.skipped) == (EVENTS[: 100 + other_length], {"duplicate_event": 20})


def test_reports_that_differ_only_in_the_middle_are_both_read_and_a_copy_is_not(watched):
    for name, task in (("a", "task-1"), ("b", "task-2"), ("c", "task-2")):
        report = {"head": "x" * 9000, **anyrun_report(EVENTS[:1], task), "tail": "x" * 9000}
        (watched.inbox / name).write_text(json.dumps(report, indent=1))
    assert sorted(report.sample.task for report in watched.read().reports) == ["task-1", "task-2"]


def test_a_folder_that_is_removed_and_made_again(watched):
    watched.append(lines(0, 100))
    watched.read()
    shutil.rmtree(watched.inbox)
    watched.read()
    assert watched.source.problems()
    watched.inbox.mkdir()
    watched.read()
    watched.append(lines(100, 300))
    assert watched.read().events == EVENTS


def test_lost_notifications_bring_a_scan(watched, monkeypatch):
    watched.read()
    monkeypatch.setattr(notifications, "_MAX_PATHS", 2)
    for number in range(30):
        watched.append(lines(10 * number, 10 * number + 10), watched.inbox / f"{number}.log")
    assert len(watched.read().events) == 300


def test_links_and_pipes_are_not_read(watched, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "secret.log").write_bytes(lines(0, 10))
    watched.read()
    (watched.inbox / "file").symlink_to(tmp_path / "outside" / "secret.log")
    (watched.inbox / "folder").symlink_to(tmp_path / "outside")
    (watched.inbox / "device").symlink_to("/dev/zero")
    os.mkfifo(watched.inbox / "pipe")
    read = watched.read()
    assert (read.events, read.skipped) == ([], {"not_a_regular_file": 4})


def test_an_unknown_file_is_named_once_and_costs_no_other(watched):
    (watched.inbox / "photo.png").write_bytes(b"\x89PNG\r\n" * 2000)
    watched.append(lines(0, 300))
    watched.read()
    watched.restart()
    read = watched.read()
    assert (read.events, read.rejected) == (EVENTS, {"unknown_format": 1})


def test_unread_bytes_are_known_without_a_daemon(watched):
    def unread():
        return unread_bytes(watched.database, [watched.inbox])

    watched.append(lines(0, 100))
    assert unread() == len(lines(0, 100))
    watched.read()
    assert unread() == 0
    watched.append(lines(100, 110))
    assert unread() == len(lines(100, 110))
    watched.log.write_bytes(lines(110, 300))
    assert unread() == len(lines(110, 300))
    assert unread_bytes(watched.database, [watched.inbox / "missing"]) is None
