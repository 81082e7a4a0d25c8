"""A job that alerts all day is counted, collects no strangers, and is dismissed without them."""

import pytest

from agent.severity import Severity
from agent.store import labels
from agent.triage.incidents import folding, joining
from tests.support.jobs import AS_SYSTEM, SYSTEM, attack, run_job
from tests.support.pipeline import Bench
from tests.support.stories import Story


def watched():
    return Bench(notify={"chat": Severity.LOW})


def shapes(bench):
    return sorted((len(one.findings), one.repeats) for one in bench.incidents)


@pytest.mark.parametrize("user", ["LAB\\bob", AS_SYSTEM])
@pytest.mark.parametrize(("name", "repeats"), [("backup", 29), ("backup{}x", 0)])
def test_an_attack_beside_a_recurring_job_is_its_own_incident(name, repeats, user):
    story = run_job(Story(), 20, name=name)
    bench, known = watched().feed(story), len(story.events)
    assert len(bench.delivered()) == 1
    bench.feed(attack(story, user).events[known:])
    (notice,) = bench.delivered()
    assert "powershell.exe" in notice["title"]
    bench.feed(run_job(story, 10, name=name.replace("x", "y")).events[known + 1 :])
    assert (shapes(bench), bench.delivered()) == ([(1, 0), (30, repeats)], [])
    bench.close(max(bench.incidents, key=lambda one: len(one.findings)).id, "benign")
    assert len(bench.feed(attack(Story("other"))).incidents) == 2


def test_a_recurring_job_collects_nothing_from_its_tree():
    story = run_job(Story(), 5, parent="agent.exe")
    assert shapes(Bench().feed(attack(story, AS_SYSTEM, story.running(SYSTEM + "agent.exe", 88)))) == [(1, 0), (5, 4)]


def test_a_job_that_fills_an_incident_collects_no_stranger_in_the_next(monkeypatch):
    monkeypatch.setattr(joining, "MAX_FINDINGS", 5)
    assert shapes(Bench().feed(attack(run_job(Story(), 7)))) == [(1, 0), (2, 1), (5, 4)]


def test_a_nightly_job_is_one_incident_and_one_notice():
    story, bench, notices = Story(), watched(), []
    for _ in range(5):
        notices += bench.feed(run_job(story, 1, every=86400).events[-1:]).delivered()
    assert (shapes(bench), len(notices), bench.incidents[0].size_in_words) == ([(5, 4)], 1, "1 finding and 4 repeats")


def test_an_attack_beside_a_jobs_first_run_is_notified():
    story = run_job(Story(), 1)
    bench = watched().feed(story)
    bench.delivered()
    (notice,) = bench.feed(attack(story).events[1:]).delivered()
    assert notice["lines"][1] == "Latest: Defense Impairment; the account bob"


def test_a_dismissal_reaches_only_the_findings_that_fit_on_the_page(monkeypatch):
    monkeypatch.setattr(folding, "MOST_FOLDS_SHOWN", 4)
    bench = Bench().feed(run_job(run_job(Story(), 3), 5, name="other{}x"))
    (incident,) = bench.incidents
    bench.close(incident.id, "benign")
    assert (len(labels.in_force(bench.database)), bench.incidents[0].unanswered) == (6, 2)
    bench.close(incident.id, "benign")
    assert bench.incidents == []
