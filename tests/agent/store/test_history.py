"""The site's history in the state: restarts, backups, failed transactions and confirmed attacks."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from agent.config import Limits
from agent.daemon.housekeeping import apply_retention
from agent.store import history
from agent.triage.labels import answers
from feature_spec.extractors.history import seen_in
from feature_spec.reading.batch import Batch
from tests.support.history import any_work, contents, daily, lines, seen_by, work
from tests.support.pipeline import Bench
from tests.support.running import command
from tests.support.runs import implant


def history_facts(bench):
    return {case.id: seen_in(case.snapshot.facts) for case in bench.questions}


@settings(max_examples=15)
@given(any_work, st.data())
def test_a_restart_at_any_point_changes_nothing(tmp_path_factory, events, data):
    cut, folder = data.draw(st.integers(0, len(events))), tmp_path_factory.mktemp("state")
    whole = Bench().feed(events)
    Bench(folder).feed(events[:cut]).database.close()
    restarted = Bench(folder).feed(events[cut:])
    expected = whole.engine.pipeline.history
    assert contents(history.load(restarted.database)) == contents(expected)
    assert history.DAYS_BY_SYSTEM.load(restarted.database) == expected.days_by_system()
    assert history_facts(restarted) == history_facts(whole)


def test_replay_goes_on_from_a_state_and_from_its_backup(tmp_path):
    for name, days in (("early", range(3)), ("late", range(3, 5))):
        (tmp_path / name).write_bytes(lines(daily(days, "service")))
    command("replay", tmp_path / "early", "--state", tmp_path / "state")
    command("backup", tmp_path / "backup", "--state", tmp_path / "state")
    command("restore", tmp_path / "backup", "--state", tmp_path / "other")
    command("replay", tmp_path / "late", "--state", tmp_path / "other")
    database = Bench(tmp_path / "other").database
    assert seen_by(history.load(database), work(5, "service")).act_days == 5
    assert history.DAYS_BY_SYSTEM.load(database) == {"windows": 5}


def test_a_failed_transaction_stores_no_day_and_the_next_try_stores_it(tmp_path):
    bench = Bench(tmp_path).feed(work(0, "service"))
    before = contents(history.load(bench.database))
    with pytest.raises(OSError, match="full"), bench.database.transaction():
        bench.engine.take("test", Batch(work(1, "service")))
        bench.engine.save()
        raise OSError("full")
    assert contents(history.load(bench.database)) == before
    again = Bench(tmp_path).feed(work(1, "service"))
    assert seen_by(history.load(again.database), work(2, "service")).act_days == 2


def act_days(bench):
    """By the running engine, which must agree with the state."""
    bench.engine.take_up_labels()
    running, stored = bench.engine.pipeline.history, history.load(bench.database)
    seen = seen_by(stored, work(9, "dump"))
    assert seen == seen_by(running, work(9, "dump"))
    return seen.act_days, seen.program_days


def test_a_confirmed_attack_and_its_repeats_are_left_out_until_the_label_is_undone(tmp_path):
    bench = Bench(tmp_path).feed(daily(range(4), "edit", "dump"), daily([4], "dump", host="srv"))
    assert act_days(bench) == (5, 5)
    first = bench.finding_ids[0]
    bench.answer(first, "malicious")
    assert act_days(bench) == (0, 0)
    bench.feed(daily([5], "dump", host="lab"))
    assert act_days(bench) == (0, 0)
    answers.undo(bench.database, first)
    assert act_days(bench) == (6, 6)


def test_an_attack_stays_out_when_retention_has_removed_its_findings(tmp_path):
    bench = Bench(tmp_path).feed(daily(range(3), "edit", "dump"), daily([3], "dump", host="srv"))
    bench.answer(bench.finding_ids[0], "malicious")
    apply_retention(bench.database, replace(Limits(), findings=0))
    assert bench.findings == []
    assert bench.database.value("SELECT count(*) FROM attack_habits") == len(history.load(bench.database).attacks)
    assert act_days(bench) == (0, 0)


def test_a_benign_label_takes_nothing_out(tmp_path):
    bench = Bench(tmp_path).feed(daily(range(3), "edit", "dump"))
    bench.answer(bench.finding_ids[0], "benign")
    assert act_days(bench) == (3, 3)


def test_a_sandbox_run_stays_out_even_when_it_is_labelled(tmp_path):
    bench = Bench(tmp_path).feed(implant().bytes())
    bench.answer(bench.finding_ids[0], "malicious")
    stored = history.load(bench.database)
    assert (stored.habits, stored.calendar.bits, stored.attacks) == ({}, {}, frozenset())
