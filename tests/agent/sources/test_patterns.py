"""Patterns in `watch`, and CAPE's own storage as a watched folder."""

import json
import os
from pathlib import Path

import pytest

from agent.sources import directory
from agent.sources.backlog import unread_bytes
from agent.sources.watches import Watch
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines
from tests.support.runs import SAMPLE, implant, listed
from tests.support.watching import Watched


@pytest.mark.parametrize(
    ("pattern", "read", "not_read"),
    [
        (
            "*/reports/report.json",
            ["1/reports/report.json", "1/reports/report.json.gz"],
            ["1/logs/4.bson", "report.json"],
        ),
        ("*/reports/*.json", ["1/reports/lite.json"], ["1/files/reports/a.json", "1/reports/a.jsonx", "1/a.json"]),
        ("**/*.evtx", ["a.evtx", "a/b/c.evtx", "a\n/b.evtx"], ["a.evtx.txt", "a_evtx"]),
        ("host-?", ["host-é/a/b", "host-1"], ["host-12/a", "host-/a"]),
        ("*.log", ["a.log", "a.log.1", "a.log-20240610.gz"], ["a/b.log", "a.txt.1"]),
        ("[old]/*", ["[old]/a"], ["o/a"]),
        ("plain", ["plain/a/b"], ["plainer/a"]),
    ],
)
def test_what_a_pattern_covers(tmp_path, pattern, read, not_read):
    watch = Watch(tmp_path / pattern)
    assert [name for name in read + not_read if watch.covers(os.fsencode(tmp_path / name))] == read
    folders = {tmp_path / folder for name in read for folder in Path(name).parents[:-1]}
    assert all(watch.leads_through(os.fsencode(folder)) for folder in folders)
    assert str(watch) == str(tmp_path / pattern)


def test_a_folder_that_has_a_star_in_its_name_is_that_folder(tmp_path):
    (tmp_path / "a*").mkdir()
    assert [Watch(tmp_path / "a*").covers(os.fsencode(tmp_path / name)) for name in ("a*/x", "ab/x")] == [True, False]


def lite_of(run):
    tree = [{"name": "sample.exe", "pid": 2004, "parent_id": 900, "module_path": SAMPLE}]
    return json.dumps(run.document() | {"behavior": {"processtree": tree, "summary": {"mutexes": ["a"]}}}).encode()


def store(analyses, number, *names):
    run = implant(began=1.78e9 + number)
    files = {"reports/report.json": run.bytes(), "reports/lite.json": lite_of(run), "logs/4.bson": b"\1\0\0\0" * 99}
    for name in names:
        (analyses / str(number) / name).parent.mkdir(parents=True, exist_ok=True)
        (analyses / str(number) / name).write_bytes(files[name])


@pytest.mark.parametrize("way", ["notified", "polled"])
def test_capes_storage_gives_each_run_once_and_no_warning(tmp_path, monkeypatch, way):
    watched = Watched(tmp_path, monkeypatch, notified=way == "notified", polled=way == "polled")
    pattern = watched.inbox / "*/reports/*.json"
    watched.source = directory.DirectorySource(watched.database, [pattern], lambda: None)
    store(watched.inbox, 1, "logs/4.bson", "reports/lite.json", "reports/report.json")
    (watched.inbox / "latest").symlink_to("1")
    assert unread_bytes(watched.database, [pattern]) == sum(one.stat().st_size for one in watched.inbox.glob("1/r*/*"))
    watched.read()
    store(watched.inbox, 2, "logs/4.bson", "reports/lite.json")
    store(watched.inbox, 3, "logs/4.bson", "reports/lite.json")
    watched.step()
    store(watched.inbox, 3, "reports/report.json")
    read = watched.read()
    watched.close()
    assert sorted((one.time % 10, one.overview.lacks_calls) for one in read.reports) == [
        (1, False),
        (2, True),
        (3, False),
    ]
    assert (read.rejected, read.skipped["lite_report"], read.skipped["not_a_regular_file"]) == ({}, 2, 0)
    assert not Watch(pattern).leads_through(os.fsencode(watched.inbox / "1/logs"))


@pytest.mark.parametrize("is_lite_first", [True, False])
def test_report_json_and_lite_json_are_one_report_whichever_comes_first(is_lite_first):
    both = [lite_of(implant()), implant().bytes()]
    bench = Bench().feed(*both[:: 1 if is_lite_first else -1])
    (summary,), (alone,) = listed(bench), listed(Bench().feed(both[1]))
    assert (summary.task, summary.verdict, summary.observables) == (alone.task, "alert", alone.observables)
    assert bench.published("vedette/verdicts")[-1]["verdict"] == "alert"
    assert (bench.counters["reports"], bench.counters["reports.repeated"]) == (1, 1)


def test_a_replay_of_a_folder_reads_only_the_whole_report(tmp_path):
    store(tmp_path / "analyses", 1, "reports/lite.json", "reports/report.json")
    command("replay", tmp_path / "analyses", "--state", tmp_path / "state")
    (verdict,) = json_lines(command("reports", "--json", "--state", tmp_path / "state").stdout)
    assert (verdict["verdict"], verdict["sequence"]) == ("alert", 0)
