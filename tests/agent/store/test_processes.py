import time

import msgspec

from agent.store import processes, retention
from agent.store.migrations.state_2 import with_one_clock
from agent.triage.cases import scope
from feature_spec.processes.clock import HostClock, SettledTime
from feature_spec.processes.host import HostState
from tests.support.pipeline import Bench, processes_with
from tests.support.stories import Story

HELPER = "C:\\Tools\\helper.exe"


def siblings(count):
    story = Story()
    for number in range(count):
        story.start(HELPER, f"--job j{number}", user="LAB\\ann", hashes="md5=1", original_name="HELPER.EXE")
    return story


def settings_in(database):
    return database.value("SELECT count(*) FROM process_settings")


def test_a_stored_process_is_the_one_in_the_table(tmp_path):
    bench = Bench(tmp_path).feed(siblings(3).dump_hashes().encrypt(5))
    stored = {one.who.id: one for one in processes.live(bench.database)}
    held = bench.engine.pipeline.table.hosts["desk"].processes
    assert msgspec.json.decode(msgspec.json.encode(stored)) == msgspec.json.decode(msgspec.json.encode(held))
    assert len({id(one.facts) for one in stored.values()}) == len(stored)


def test_siblings_share_one_setting_and_are_found_by_it(tmp_path):
    database = Bench(tmp_path).feed(siblings(20).run("hostname", through_shell=False)).database
    assert settings_in(database) == len(("explorer", "helper", "hostname"))
    assert len(processes_with(database, "ANN desk")) == 20
    assert [one.who.arguments for one in processes_with(database, "lab\\ann j13")] == [" --job j13"]


def test_a_busy_process_makes_no_new_settings_and_none_outlives_its_processes(tmp_path):
    story = Story().encrypt(10)
    bench = Bench(tmp_path).feed(story.events[:2])
    before = settings_in(bench.database)
    bench.feed(*([event] for event in story.events[2:]))
    assert settings_in(bench.database) == before
    bench.database.execute("UPDATE processes SET is_live = 0")
    retention.delete_past_processes(bench.database, time.time() + 1, 100)
    assert settings_in(bench.database) == 0


def test_a_repeat_key_is_worked_out_only_for_the_program_that_a_label_names(tmp_path, monkeypatch):
    read, steady = [], scope._steady
    monkeypatch.setattr(scope, "_steady", lambda text, *more: read.append(text) or steady(text, *more))
    bench = Bench(tmp_path).feed(siblings(3).run("hostname", through_shell=False))
    assert read == []
    bench.answer(processes_with(bench.database, "j1")[0].who.id, "malicious")
    later = Story("other").run("hostname", through_shell=False)
    later.start(HELPER, "--job j1", hashes="md5=1")
    assert bench.feed(later).hosts == ["desk", "other"]
    assert {text.split()[0] for text in read} == {HELPER}


def test_a_host_of_format_2_keeps_all_that_it_knew_of_its_time():
    old = {"name": "desk", "clock": [9.0, 16], "sweep_times": {"guid": [8.0, 1.0, 7.0]}, "clock_gap": 3600.0}
    host = msgspec.msgpack.decode(with_one_clock(msgspec.msgpack.encode(old)), type=HostState)
    assert host.clock == HostClock(9.0, 16, {"guid": SettledTime(8.0, 1.0, 7.0)}, host.clock.zones)
    assert host.clock.zones.gaps["security"] == 3600
