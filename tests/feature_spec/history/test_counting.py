"""What the history says of an act, and what it takes to make one usual."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feature_spec.extractors.history import Seen, seen_in
from feature_spec.history.days import REMEMBERED_DAYS
from feature_spec.history.habits import Habit, habits_of
from feature_spec.history.history import History
from tests.support.history import (
    ACTS,
    FIRST_DAY,
    SYSTEM,
    any_work,
    contents,
    daily,
    day_on,
    seen_by,
    snapshots_of,
    work,
)
from tests.support.rules import rules_of, sigma


def history_of(events, rules=None):
    history = History()
    history.watch(rules)
    history.take(snapshots_of(events, rules))
    return history


@settings(max_examples=30)
@given(any_work, st.integers(1, 9))
def test_the_size_of_a_batch_is_no_matter(events, size):
    whole, parts, at_once, by_parts = snapshots_of(events), snapshots_of(events), History(), History()
    at_once.take(whole)
    for start in range(0, len(parts), size):
        by_parts.take(parts[start : start + size])
    assert [one.facts for one in whole] == [one.facts for one in parts]
    assert contents(at_once) == contents(by_parts)


@settings(max_examples=30)
@given(any_work, st.integers(0, 6))
def test_the_counts_are_those_of_the_earlier_days(events, day):
    earlier = [(int(one.time // 86_400), one.host, one.image) for one in events if one.time // 86_400 < FIRST_DAY + day]
    acts = [(its_day, host) for its_day, host, image in earlier if image == ACTS["service"][0]]
    seen = seen_by(history_of(events), work(day, "service", minute=99))
    assert seen.days == len({its_day for its_day, *_ in earlier})
    assert seen.act_days == seen.sign_days == seen.account_days == seen.program_days == len({one for one, _ in acts})
    assert seen.host_days == len({one for one, host in acts if host == "desk"})
    assert seen.act_hosts == len({host for _, host in acts})


def test_repeating_an_act_all_day_on_many_hosts_makes_it_no_more_usual_that_day():
    history = history_of(daily(range(20), "edit"))
    flood = [event for minute in range(200) for event in work(20, "service", host=f"pc{minute % 50}", minute=minute)]
    assert seen_by(history, flood) == Seen(days=20)
    next_day = seen_by(history, work(21, "service"))
    assert (next_day.act_days, next_day.act_hosts, next_day.host_days) == (1, 50, 0)


def test_a_process_that_lives_for_weeks_does_not_make_its_one_act_usual():
    story = day_on(0)
    implant = story.start(*ACTS["service"])
    for day in range(1, 15):
        story.wait(86_400).act(implant, "network_connect", f"203.0.113.{day}:443")
        story.start(*ACTS["edit"])
    snapshots = snapshots_of(story.events)
    assert len({one.time for one in snapshots if one.who.uid == implant.uid and habits_of(one)}) > 5
    assert seen_by(history_of(story.events), work(15, "service")).sign_days == 1


def test_a_rule_that_is_added_today_has_no_history():
    rules = rules_of(sigma({"Image|endswith": "notepad.exe"}, level="medium"))
    history = history_of(daily(range(20), "edit"))
    history.watch(rules)
    assert seen_by(history, work(20, "edit"), rules) == Seen()
    assert seen_by(history, work(21, "edit"), rules)[:3] == (1, 1, 1)
    assert seen_by(history, work(21, "service", minute=1), rules).days == 21


def test_a_rule_keeps_its_history_when_its_level_changes():
    medium, high = (rules_of(sigma({"Image|endswith": "notepad.exe"}, level=level)) for level in ("medium", "high"))
    history = history_of(daily(range(5), "edit"), medium)
    history.watch(high)
    assert seen_by(history, work(5, "edit"), high).act_days == 5


def test_the_first_linux_host_at_a_windows_site_has_no_history():
    history = history_of(daily(range(20), "edit"))
    for day, days in ((20, 0), (21, 1)):
        linux = day_on(day, "web", windows=False).run("useradd -m guest")
        assert seen_by(history, linux.events).days == days
    assert history.days_by_system() == {"windows": 20, "unix": 2}


def test_a_record_with_no_program_counts_as_of_its_hosts_system():
    history, record = History(), Habit("web", "", "", "", "a measure", "unknown")
    for day in range(20):
        history.add(Habit("desk", "ann", f"{SYSTEM}notepad.exe", ""), day)
    assert history.seen(record, 20).days == 0
    for day in range(20, 23):
        history.add(Habit("web", "", "/usr/bin/ls", ""), day)
        history.add(record, day)
    assert history.seen(record, 23)[:3] == (3, 3, 3)
    assert history.days_by_system() == {"windows": 20, "unix": 3}


def test_what_another_sensor_says_of_a_host_is_not_that_hosts_habit():
    forged = daily(range(5), "service")
    for event in forged:
        event.reporter = "lab"
    seen = seen_by(history_of(forged), work(5, "service"))
    assert (seen.act_days, seen.host_days) == (5, 0)


@pytest.mark.parametrize("days", [200, 400, 1000])
def test_a_job_stays_usual_for_years_and_an_old_act_is_forgotten(days):
    history = history_of(work(0, "users"))
    (job,) = [habit for one in snapshots_of(work(0, "service")) for habit in habits_of(one)]
    for day in range(days):
        history.add(job, FIRST_DAY + day)
    seen = seen_by(history, work(days, "service"))
    assert (seen.days, seen.act_days, seen.act_hosts, seen.restless_days) == (REMEMBERED_DAYS, REMEMBERED_DAYS, 1, 0)
    assert seen_by(history, work(days, "users", minute=1)).sign_days == 0


def test_a_usual_act_beside_a_rare_one_hides_nothing():
    def shell(day, command):
        story = day_on(day)
        story.start(f"{SYSTEM}cmd.exe", f"/c {command}")
        return story.events

    usual = "sc create Sync binPath= D:\\tools\\sync.exe"
    history = history_of([event for day in range(15) for event in shell(day, usual)])
    snapshots = snapshots_of(shell(15, f"{usual} & schtasks /create /tn A /tr D:\\a.exe"))
    history.take(snapshots)
    (shown,) = filter(habits_of, snapshots)
    assert {history.seen(habit, FIRST_DAY + 15).act_days for habit in habits_of(shown)} == {0, 15}
    assert seen_in(shown.facts).act_days == 0


def test_no_command_line_and_no_secret_reaches_the_history():
    story = day_on(0)
    story.start(f"{SYSTEM}net.exe", "user guest Hunter2-secret /add")
    story.start("C:\\Users\\bob\\Downloads\\tool.exe", "--password Hunter2-secret", parent=story.events[0])
    kept = repr(contents(history_of(story.events))).lower()
    assert "tool.exe" in kept
    assert not any(word in kept for word in ("hunter2", "guest", "bob"))
