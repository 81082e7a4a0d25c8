"""What release 0.2.0 stored of users' rules opens whole. `write_0_2_0_rules.py` says what the archive holds."""

import json

import pytest

from agent.state import open_state
from agent.store import labels
from agent.triage.labels.rule_standing import standings
from tests.support.released import by_host, listed, unpacked
from tests.support.running import command


@pytest.fixture
def stored(tmp_path):
    return unpacked("0.2.0-rules", tmp_path)


def judged(findings):
    """How each host's finding was judged and told."""
    parts = ("score", "model_version", "rules", "reasons", "features", "raised_because")
    return {
        host: (one["severity"], one["finding_info"].get("attacks"), *map(one["unmapped"].get, parts))
        for host, one in by_host(findings).items()
    }


def test_findings_keep_their_rules_and_labels_and_the_sites_model_judge_a_later_log_as_before(stored):
    state, told = stored / "state", json.loads((stored / "told.json").read_text())
    assert listed(state, "alerts", "--all") == told["findings"]
    later = judged(listed(state, "replay", stored / "later.jsonl", "--rules", stored / "rules"))
    assert later == judged(told["later"])
    assert later.keys() == {"watched-long", "no-repeat", "other-golf", "sharp-golf"}


def test_the_stored_matches_are_listed_with_the_alerts_that_they_cause(stored):
    rules = {one["rule"]: one for one in listed(stored / "state", "rules", "list")}
    assert rules["sharp"]["listed"]["all"] == rules["sharp"]["matches"] >= 6
    assert all(len(listed(stored / "state", "rules", "show", id)) == one["listed"]["all"] for id, one in rules.items())
    assert rules["list:listed.txt"]["listed"]["caused"]


def test_a_label_file_gives_the_labels_that_the_state_has(stored, tmp_path):
    command("queue", "import", stored / "labels.csv", "--state", tmp_path / "new")
    upgraded, imported = open_state(stored / "state"), open_state(tmp_path / "new")
    assert {one.scope for one in labels.in_force(imported)} == {one.scope for one in labels.in_force(upgraded)}
    assert {(one.rule.title, one.rule.author, len(one.cases)) for one in standings(imported)} == {
        ("Title of noisy", "Ann Author", 6),
        ("Title of sharp", "Ann Author", 6),
        ("listed.txt", "", 1),
    }
