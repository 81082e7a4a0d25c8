"""Floods of names and of wrong dates cost a bounded history nothing that it needs."""

import random

import pytest

from feature_spec.history.bounds import MAX_DAYS
from feature_spec.history.counts import Counts
from feature_spec.history.habits import Habit
from feature_spec.history.history import History
from feature_spec.process import MAX_STORED_TEXT
from tests.support.history import FIRST_DAY, day_on, snapshots_of

JOB = Habit("desk", "ann", "/opt/job", "cron", "a measure", "installed")
TODAY = FIRST_DAY + 30


def start(number, host="desk", reporter=""):
    return Habit(host, "ann", f"/opt/p{number}", "sh", reporter=reporter)


def month(reporters=("",), **options):
    history = History(**options)
    for day in range(FIRST_DAY, TODAY):
        for reporter in reporters:
            for habit in (JOB._replace(reporter=reporter), *(start(one, reporter=reporter) for one in range(40))):
                history.add(habit, day)
    return history


@pytest.fixture
def work_done(monkeypatch):
    """One item for each habit that is counted, or counted again."""
    calls, add = [], Counts.add
    monkeypatch.setattr(Counts, "add", lambda *arguments: calls.append(add(*arguments)))
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("flooded", ["program", "host", "account"])
def test_a_flood_of_names_pushes_out_only_itself(flooded, work_done):
    history = month(max_habits=500)
    for number in range(10_000):
        history.add(JOB._replace(**{flooded: f"/{number}"}), TODAY)
    assert len(history.habits) <= 500
    assert history.counters["history.evicted"] == 10_000 + 41 - len(history.habits)
    assert history.seen(JOB, TODAY).host_days == 30
    assert all(len(history.days_of(start(number))) == 30 for number in range(40))
    assert len(work_done) < 7 * 10_000


def test_a_flood_of_wrong_dates_pushes_out_only_itself(work_done):
    history, draw = month(), random.Random(1)
    for number in range(5000):
        history.add(start(number % 100 + 40, "lab"), FIRST_DAY + draw.choice((-1, 1)) * draw.randrange(100, 19_000))
    assert len(history.calendar.bits) <= MAX_DAYS
    assert history.calendar.all < 1 << MAX_DAYS
    assert history.counters["history.days_dropped"] > 3000
    history.add(JOB, TODAY)
    assert history.seen(JOB, TODAY + 1).act_days == 31
    assert len(work_done) < 10 * 5000


def test_a_large_history_is_not_gone_through_for_each_few_wrong_dates(work_done):
    history = History()
    for number in range(8000):
        history.add(start(number), TODAY)
    for day in range(5000):
        history.add(JOB, day)
    assert history.counters["history.over_cap"] > 0
    assert len(work_done) < 8000 + 12 * 5000
    assert history.days_of(start(0)) == (TODAY,)


def test_one_reporter_cannot_crowd_out_the_others_however_many_days_it_claims():
    history = month(("a", "b"), max_habits=500)
    for lot in range(6):
        days = tuple(range(TODAY + 200 * lot, TODAY + 200 * (lot + 1)))
        history.merge([(start(1000 * lot + number, reporter="liar"), days) for number in range(400)], [])
    assert history.counters["history.evicted"] > 0
    assert history.counters["history.days_dropped"] > 0
    assert history.seen(JOB._replace(reporter="a"), TODAY).host_days == 30


def test_the_starts_of_a_thousand_like_hosts_leave_room_for_a_new_job():
    history = History(max_habits=500)
    for day in range(12):
        for host in range(1000):
            history.add(start(0, f"pc{host}"), day)
        if day >= 2:
            history.add(JOB, day)
    assert history.seen(JOB, 12).is_usual
    assert history.seen(JOB._replace(program="/opt/p0"), 12).program_days == 12


def test_no_text_of_a_habit_is_long():
    story, history = day_on(0, "h" * 5000), History()
    story.start(f"C:\\{'x' * 5000}.exe", user="u" * 5000, parent_image=f"C:\\{'y' * 5000}.exe")
    history.take(snapshots_of(story.events))
    assert 0 < max(len(text) for habit in history.habits for text in habit) <= MAX_STORED_TEXT
