"""What an answer is said to count against, and what a rule is then said to have learnt, against a real fine-tuning."""

import json
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.detection.decision import RANK
from agent.store import rule_records
from agent.triage.labels import answers
from agent.triage.labels.rule_standing import Lesson, add_lessons, standings
from agent.triage.labels.targets import find_target
from tests.support.rules import on_word, rules_of
from tests.support.running import command
from tests.support.site import Site

PROGRAMS = ("alpha", "bravo", "carol", "delta", "echo", "fox")
RULES = (on_word("loud"), on_word("other"), on_word("faint", "low"), on_word("marked", "low", always_alert=True))
LEVELS = st.sampled_from(list(RANK))


def counts_against(site, text):
    target = find_target(site.database, site.run(text), "intrusion")
    taught = answers.would_teach(site.database, target, "benign")
    return {one.rule_id or one.grade: one.counts for one in taught}


def test_a_dismissal_counts_against_the_strong_evidence_if_there_is_any(tmp_path):
    site = Site(tmp_path, rounds=0, rules=rules_of(*RULES))
    assert counts_against(site, "alpha faint") == {"faint": True, "": True}
    assert counts_against(site, "alpha faint loud") == {"loud": True, "faint": False}
    assert counts_against(site, "alpha marked")["marked"] is False
    case_id = find_target(site.database, site.run("bravo faint loud"), "intrusion").cases[0].id
    for action, *verdict in (["show"], ["covers"], ["label", "benign"]):
        said = command("queue", action, case_id, *verdict, "--state", tmp_path)
        against, _, spared = (
            " ".join((said.stdout + said.stderr).split()).partition("counts against")[2].partition("but not")
        )
        assert ("Title of loud" in against, "Title of faint" in against, "Title of faint" in spared) == (
            True,
            False,
            True,
        )
    fields = json.loads(command("queue", "show", case_id, "--json", "--state", tmp_path).stdout)
    assert [one["rule_id"] for one in fields["teaches"]["benign"] if one["counts"]] == ["loud"]


@pytest.mark.slow
def test_dismissing_a_low_rules_matches_quietens_the_high_rule_that_was_named_and_both_say_so(tmp_path):
    site = Site(tmp_path, rules=(rules := rules_of(*RULES)))
    rule_records.follow(site.database, rules)
    site.label("benign", *(f"{program} faint loud {program}s" for program in PROGRAMS))
    assert site.learn().decision == "promoted"
    assert site.alerts("golf loud", "golf other", "golf other faint") == [False, True, True]
    add_lessons(site.database, shown := standings(site.database))
    lessons = {one.rule.id: (one.lesson.direction, *one.lesson.in_words) for one in shown if one.lesson}
    assert lessons == {
        "loud": ("quieter", "6 were an alert, now quiet"),
        "faint": ("quieter", "6 were an alert, now quiet", "through other signs or words, and not this rule's weight"),
    }


@given(st.lists(st.tuples(LEVELS, LEVELS), min_size=1), st.floats(-1, 1))
def test_a_standing_never_contradicts_what_became_of_the_matches(moves, own_weight):
    ways = {"louder" if RANK[after] > RANK[before] else "quieter" for before, after in moves if before != after}
    lesson = Lesson(Counter(moves), own_weight)
    if ways:
        assert lesson.direction == ("mixed" if len(ways) > 1 else ways.pop())
    else:
        assert all("still" in line for line in lesson.in_words)
