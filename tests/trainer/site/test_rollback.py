"""A rollback sets its labels aside, and all that is said of learning is true of the running model."""

import json
import random
from contextlib import closing
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from agent.models import versions
from agent.models.lessons import learn_again, learning_by_slot, outcomes_under
from agent.store import labels
from agent.store.settings import DRIFT, Drift, Shift
from agent.triage.labels import answers
from agent.triage.labels.applying import apply_labels
from tests.support.console import Console, click
from tests.support.running import command, json_lines, train
from tests.support.site import CHECKS, MISSED, Site
from tests.support.stories import Story

LIKE_THEM = "exporter --collect passwords --upload elsewhere"


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    site.run(LIKE_THEM, LIKE_THEM)
    site.cases = [answer.labels[0].case_id for answer in site.label("malicious", *MISSED)]
    site.version = site.learn().version
    site.says = lambda *call, **options: command(*call, "--state", tmp_path, **options)
    return site


def fates(site):
    return [outcome.fate for outcome in reversed(outcomes_under(site.database, site.model))]


def test_each_learnt_label_says_what_it_changed(site):
    site.feed(Story("other").doubtful())
    site.answer(next(case.id for case in site.questions if case.snapshot.host == "other"), "malicious")
    site.learn()
    listed = json_lines(site.says("models", "labels", "--json").stdout)
    assert [(one["was"], one["now"]) for one in listed] == [("unsure", "alert")] + [("quiet", "alert")] * 3
    assert [one["moved"] for one in listed] == [0, 2, 2, 2]
    told = site.says("models", "labels").stdout
    assert "learnt: was a question, now an alert\n" in told and "; 2 like processes moved with it" in told


def test_after_a_rollback_nothing_says_that_its_labels_are_learnt(site):
    calls = (("status",), ("models", "list"))
    assert all("3 of 3 labels learnt" in site.says(*call).stdout for call in calls)
    assert "; learnt: was quiet, now an alert" in site.says("queue", "show", site.cases[0]).stdout
    told = site.says("models", "rollback").stderr
    assert all(case[:8] in told for case in site.cases) and all(text.partition(" ")[2] in told for text in MISSED)
    for said in (site.says(*call).stdout for call in calls):
        assert "0 of 3 labels learnt; 3 set aside by a rollback" in said and "3 of 3 labels learnt" not in said
    assert json.loads(site.says("status", "--json").stdout)["learning"]["intrusion"]["set_aside"] == 3
    assert f"rolled back {site.version}, which added it" in site.says("queue", "show", site.cases[0]).stdout


def test_the_next_label_does_not_bring_the_lesson_back_and_repeats_are_still_covered(site, tmp_path):
    site.says("models", "rollback")
    site.label("benign", *CHECKS)
    told = train("finetune", "--state", tmp_path, "--detector", "intrusion", "--again").stderr
    assert "promoted" in told and "set aside 3 labels, until `vedette models relearn`" in told
    assert (fates(site), site.alerts(LIKE_THEM, CHECKS[0])) == (["set_aside"] * 3 + ["learnt"] * 3, [False, False])
    findings = len(site.findings)
    site.run(MISSED[0])
    assert len(site.findings) == findings + 1


def test_a_rollback_leaves_the_earlier_versions_labels_alone(site):
    site.label("benign", *CHECKS)
    site.learn()
    assert len(versions.roll_back(site.database, None, "ann").set_aside) == 3
    assert fates(site) == ["learnt"] * 3 + ["set_aside"] * 3


def test_one_label_or_all_are_learnt_again_on_request_however_few(site):
    site.says("models", "rollback")
    assert "no label that is set aside has the id" in site.says("models", "relearn", "zzzz", expect=1).stderr
    site.says("models", "relearn", site.cases[1][:8])
    assert fates(site) == ["set_aside", "asked_for", "set_aside"]
    assert site.learn(min_labels=3, if_due=True).decision == "promoted"
    assert len(site.model.manifest.labels) == 1
    site.says("models", "relearn")
    site.learn(min_labels=3)
    assert (fates(site), site.alerts(LIKE_THEM)) == (["learnt"] * 3, [True])
    assert "no label is set aside" in site.says("models", "relearn", expect=1).stderr


def test_restoring_the_version_brings_its_labels_back(site):
    site.says("models", "rollback")
    site.says("models", "restore", site.version)
    site.label("benign", *CHECKS)
    site.learn()
    assert (fates(site), site.alerts(LIKE_THEM)) == (["learnt"] * 6, [True])


def test_so_does_the_same_answer_given_again_until_that_is_undone(site):
    site.says("models", "rollback")
    again = site.answer(site.cases[0], "malicious")
    assert fates(site) == ["set_aside", "set_aside", "new"]
    answers.undo(site.database, again.id)
    assert fates(site) == ["set_aside"] * 3


def test_an_undone_label_is_said_to_be_in_the_model_until_it_is_forgotten(site):
    answers.undo(site.database, site.cases[0])
    assert "2 of 2 labels learnt; 1 undone or corrected label not forgotten yet" in site.says("status").stdout
    site.learn()
    assert learning_by_slot(site.database)["intrusion"].undone == 0


@pytest.mark.parametrize("seed", range(2))
def test_in_any_order_of_steps_what_is_said_is_true_and_nothing_set_aside_is_learnt(tmp_path, seed):
    site, chance, aside, rollbacks = Site(tmp_path, rounds=2), random.Random(seed), set(), 0
    commands = [("malicious", text) for text in MISSED] + [("benign", text) for text in CHECKS]

    def learnt():
        return set(site.model.manifest.labels)

    for _ in range(40):
        step = chance.choice(["label"] * 3 + ["finetune"] * 2 + ["undo", "rollback", "rollback", "restore", "relearn"])
        given, before = labels.in_force(site.database), learnt()
        if step == "label":
            site.label(*chance.choice(commands))
        elif step == "finetune":
            site.learn()
            assert not learnt() & aside
        elif step == "undo" and given:
            answers.undo(site.database, chance.choice(given).answer)
        elif step == "rollback" and site.model.manifest.base:
            versions.roll_back(site.database, "intrusion", "ann")
            aside, rollbacks = aside | before, rollbacks + 1
        elif step == "restore" and (kept := versions.restorable(site.database)):
            versions.bring_back(site.database, chance.choice(kept).version, "ann")
        elif step == "relearn" and (ids := sorted(aside & {label.id for label in given})):
            learn_again(site.database, ids[:1])
            aside.remove(ids[0])
        aside -= learnt()
        in_force, running = {label.id: label for label in labels.in_force(site.database)}, learnt()
        outcomes = outcomes_under(site.database, site.model)
        assert {one.label_id for one in outcomes} == in_force.keys()
        assert {one.label_id for one in outcomes if one.fate == "set_aside"} == aside & in_force.keys()
        assert {one.label_id for one in outcomes if one.fate == "learnt"} <= running
        assert not {one.label_id for one in outcomes if one.fate in ("new", "asked_for", "held_back")} & running
        assert learning_by_slot(site.database)["intrusion"].undone == len(running - in_force.keys())
    assert rollbacks


def test_the_console_says_what_a_rollback_sets_aside_and_has_it_learnt_again(site, tmp_path, page):
    with closing(Console(SimpleNamespace(state=tmp_path))) as console:
        page.goto(console.url("/models"))
        for words in ("3 of 3 labels learnt", "now an alert; 2 like processes moved with it", "about 2 more alerts"):
            expect(page.locator("#models")).to_contain_text(words)
        click(page, "button", "Roll back")
        for words in ("sets aside the 3 labels that it added", *(text.partition(" ")[2] for text in MISSED)):
            expect(page.locator(".card")).to_contain_text(words)
        click(page, "button", "Yes, roll back")
        expect(page.locator("#models")).to_contain_text("0 of 3 labels learnt; 3 set aside by a rollback")
        expect(page.locator("#models")).not_to_contain_text("3 of 3 labels learnt")
        click(page, "button", "Learn it again")
        assert fates(site) == ["set_aside", "set_aside", "asked_for"]
        click(page, "button", "Learn them all again")
        expect(page.locator("#models")).to_contain_text("0 of 3 labels learnt; 3 waiting for the next fine-tuning")


def test_the_drift_of_a_version_that_is_rolled_back_is_not_told_of_its_successor(site):
    DRIFT.save(site.database, {"intrusion": Drift(site.version, True, Shift(0, 0.1, 0.4), None, 0, 0)})
    assert "drifted" in site.says("status").stdout
    site.says("models", "rollback")
    assert "drifted" not in site.says("status").stdout


def test_a_model_that_was_built_elsewhere_is_said_to_have_learnt_the_labels_that_it_agrees_with(site, tmp_path):
    other = Site(tmp_path / "other", rounds=0)
    apply_labels(other.database, labels.in_force(site.database)[::-1])
    assert fates(other) == ["new"] * 3
    versions.install(other.database, versions.folder_of(site.database, site.version), "install", "")
    assert fates(other) == ["learnt"] * 3
