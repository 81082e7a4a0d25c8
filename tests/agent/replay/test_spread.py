"""A replay on workers builds the history that a serial one does, and judges by it."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from agent.grouping import grouped
from agent.parallel import Workers
from agent.replay.inputs import read_input
from agent.replay.spread import spread
from agent.state import open_state
from agent.store import history
from tests.support.history import any_work, contents, daily, day_on, lines, registry_work, work
from tests.support.pipeline import models
from tests.support.running import command, installed, json_lines


def wants_all(snapshot, detector):
    return True


def by_host(outcomes):
    cases = [one for outcome in outcomes for one in outcome.cases if isinstance(one, Case)]
    return grouped(msgspec.to_builtins(cases), lambda case: case["snapshot"]["host"])


@settings(max_examples=25)
@given(any_work, st.data())
def test_every_process_is_judged_as_in_a_serial_replay(tmp_path_factory, events, data):
    folder, cut = tmp_path_factory.mktemp("logs"), data.draw(st.integers(0, len(events)))
    paths = [folder / "first", folder / "second"]
    paths[0].write_bytes(lines([*work(0, "edit", minute=50), *events[:cut]]))
    paths[1].write_bytes(lines([*events[cut:], *day_on(6, "lab").leave_notes(9).dump_hashes().events]))
    serial, apart = Pipeline(models()), Pipeline(models())
    serial.judge.wanted = apart.judge.wanted = wants_all
    expected = [serial.run(batch, source) for path in paths for source, batch in read_input(path, None)]
    found = [outcome for *_, outcome in spread(paths, apart, Workers(), None, False, False, lambda size: None)]
    assert by_host(found) == by_host(expected)
    assert contents(apart.history) == contents(serial.history)


def test_what_an_event_lacks_is_counted_once(tmp_path):
    story = day_on(0)
    story.start("C:\\Tools\\a.exe", command_line="")
    (tmp_path / "log").write_bytes(story.lines())
    found = spread([tmp_path / "log"], Pipeline(models()), Workers(), None, False, False, lambda size: None)
    assert sum(outcome.counters["incomplete.command_line"] for *_, outcome in found) == 1


@pytest.mark.slow
def test_workers_go_on_from_a_stored_history_and_add_to_it(tmp_path):
    (tmp_path / "month").write_bytes(lines(daily(range(30), "edit", "users")))
    (tmp_path / "later").mkdir()
    for host in ("desk", "srv", "lab"):
        (tmp_path / "later" / host).write_bytes(lines(daily([30, 31], "users", "service", "dump", host=host)))
    (tmp_path / "later" / "registry").write_bytes(lines([*registry_work(30, value="Colour"), *registry_work(31)]))
    results = []
    for run, jobs in ((command, 1), (installed, 2)):
        state = tmp_path / f"state-{jobs}"
        command("replay", tmp_path / "month", "--state", state)
        findings = json_lines(run("replay", tmp_path / "later", "--json", "--jobs", jobs, "--state", state).stdout)
        results.append((findings, contents(history.load(open_state(state)))))
    assert results[0] == results[1]
    assert len(results[0][0]) >= 6
    assert len(results[0][1][2]) == 32
