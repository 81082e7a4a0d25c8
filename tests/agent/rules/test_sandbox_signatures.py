"""A site weighs, lists and tunes a sandbox's signatures as it does its rules."""

import pytest

from agent.store import rule_matches, rule_records
from agent.triage.labels import answers
from agent.triage.labels.rule_standing import add_lessons, standings
from agent.triage.labels.targets import find_target
from tests.support.anyrun_tasks import DANGER, INFO, WARNING, Task
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines
from tests.support.runs import SYSTEM, TEMP, listed
from tests.support.site import Site

FIREWALL = "advfirewall firewall add rule name=Sync dir=in action=allow"


def sample(number, level=INFO, title="Runs", child=None):
    task = Task(f"tool{number}.exe", number)
    task.body["analysis"]["content"]["mainObject"]["hashes"] = {"sha256": f"{number:064}"}
    process = task.start(f"{TEMP}\\tool{number}.exe").matched(level, title)
    if child:
        process.start(*child)
    return task


def judge(bench, task):
    bench.feed(task.bytes())
    return next(one for one in listed(bench) if one.task == task.body["analysis"]["uuid"])


def answer(site, verdict, *tasks):
    for task in tasks:
        answers.give(site.database, find_target(site.database, judge(site, task).task), verdict, "ann")


@pytest.mark.slow
@pytest.mark.parametrize(("level", "verdict"), [(DANGER, "alert"), (WARNING, "unsure")])
def test_answers_quieten_one_signature_and_raise_another(tmp_path, level, verdict):
    site = Site(tmp_path)
    answer(site, "benign", *(sample(number, level, "Is noisy") for number in range(8)))
    threshold = site.model.manifest.thresholds.alert
    assert (site.learn().decision, site.model.manifest.thresholds.alert) == ("promoted", pytest.approx(threshold))
    answer(site, "malicious", *(sample(number, INFO, "Is telling") for number in range(10, 18)))
    assert site.learn().decision == "promoted"
    later = [(level, "Is noisy"), (level, "Is another"), (INFO, "Is telling"), (INFO, "Is dull")]
    verdicts = [judge(site, sample(number, *matched)).verdict for number, matched in enumerate(later, 20)]
    assert verdicts == ["quiet", verdict, "alert", "quiet"]
    shown = standings(site.database)
    add_lessons(site.database, shown)
    assert {one.rule.id: one.lesson.direction for one in shown if one.lesson} == {
        "ANY.RUN/is-noisy": "quieter",
        "ANY.RUN/is-telling": "louder",
    }


@pytest.mark.slow
def test_what_a_sites_administrators_do_is_still_asked_about_in_a_sample(tmp_path):
    site = Site(tmp_path)
    site.label("benign", *(f"netsh {FIREWALL} localport={port}" for port in range(8000, 8012)))
    assert site.learn().decision == "promoted"
    assert site.case(f"netsh {FIREWALL}").level == "quiet"
    assert judge(site, sample(1, child=(f"{SYSTEM}\\netsh.exe", FIREWALL))).verdict == "unsure"


def test_they_are_listed_with_their_matches_and_can_be_tuned(tmp_path):
    def replay(number, title):
        (path := tmp_path / f"{number}.json").write_bytes(sample(number, DANGER, title).bytes())
        command("replay", path, *state)
        found = json_lines(command("reports", "--json", *state).stdout)
        return next(one["verdict"] for one in found if one["name"] == f"tool{number}.exe")

    state = ("--state", tmp_path / "state")
    assert (replay(1, "Is noisy"), replay(2, "Is noisy")) == ("alert", "alert")
    (row,) = json_lines(command("rules", "list", "--json", *state).stdout)
    assert (row["rule"], row["author"], row["level"], row["matches"]) == ("ANY.RUN/is-noisy", "ANY.RUN", "high", 2)
    assert row["listed"]["caused"] == 2
    command("rules", "tune", "Is noisy", "medium", *state)
    assert (replay(3, "Is noisy"), replay(4, "Is another")) == ("unsure", "alert")
    command("rules", "tune", "any.run/is-noisy", "off", *state)
    assert replay(5, "Is noisy") == "quiet"


def test_only_so_many_are_remembered(monkeypatch):
    monkeypatch.setattr(rule_records, "MAX_SIGNATURES", 2)
    bench = Bench().feed(*(sample(number, INFO, f"Does thing {number}").bytes() for number in range(4)))
    rule_matches.delete_old(bench.database)
    assert {one.title for one in rule_records.everything(bench.database)} == {"Does thing 2", "Does thing 3"}
