"""Each step of the decision, and their order."""

import pytest

from agent.detection.decision import Figures, Situation, Thresholds, decide, decide_report
from feature_spec.overview import Overview, SecondOpinion

THRESHOLDS = Thresholds(alert=0.5, margin=0.4, novelty=1.0)
HARMLESS = Figures(0.01, [-0.9, -0.9], 0.0, False, False, False, lambda: 0, 0.01)
ATTACK = {"score": 0.9, "leans": [0.9, 0.9], "has_evidence": True, "score_without_history": 0.9}


@pytest.mark.parametrize(
    ("figures", "situation", "expected"),
    [
        ({}, {}, ("quiet", "")),
        (ATTACK, {"has_nothing_new": True}, ("quiet", "")),
        ({}, {"is_disputed": True}, ("unsure", "second_opinion")),
        (ATTACK, {"is_audited": True}, ("alert", "score")),
        (ATTACK | {"has_evidence": False}, {}, ("unsure", "near_threshold")),
        (ATTACK | {"score_without_history": 0.4}, {}, ("alert", "rare")),
        (ATTACK | {"is_usual": True}, {}, ("alert", "score")),
        ({"leans": [-0.3, -0.3], "is_lone_act": True, "is_usual": True, "novelty": 2.0}, {}, ("quiet", "")),
        ({"is_usual": True}, {"is_audited": True}, ("unsure", "audit")),
        ({"always_alerts": True}, {}, ("alert", "rule")),
        ({"leans": [0.6, -1.0, -1.0, -1.0]}, {}, ("unsure", "disputed")),
        ({"leans": [0.4, -1.0, -1.0, -1.0]}, {}, ("quiet", "")),
        ({"leans": [-0.3, -0.3]}, {}, ("unsure", "low_margin")),
        ({"leans": [-0.6, -0.6], "is_lone_act": True, "is_taught": True}, {}, ("unsure", "lone_act")),
        ({"is_lone_act": True}, {}, ("unsure", "lone_act")),
        ({"is_lone_act": True, "is_taught": True}, {}, ("quiet", "")),
        ({"novelty": 1.0}, {"is_audited": True}, ("unsure", "novel")),
        ({"novelty": 1.0, "times_seen": lambda: 3}, {}, ("quiet", "")),
        ({"novelty": 1.0}, {"is_novelty_expected": True}, ("quiet", "")),
        ({}, {"is_audited": True}, ("unsure", "audit")),
    ],
)
def test_the_first_step_that_applies_decides(figures, situation, expected):
    assert decide(HARMLESS._replace(**figures), THRESHOLDS, Situation(**situation)) == expected


@pytest.mark.parametrize(
    ("levels", "gap", "answers", "expected"),
    [
        ({"alert"}, "cut", {"is_labelled_benign": True}, "alert"),
        (set(), "cut", {"is_labelled_benign": True}, "quiet"),
        ({"unsure"}, "cut", {}, "inconclusive"),
        (set(), None, {}, "unsure"),
        (set(), None, {"is_any_closed": True}, "quiet"),
    ],
)
def test_a_report_that_its_sandbox_calls_malicious(levels, gap, answers, expected):
    assert decide_report(levels, Overview(gap=gap, opinion=SecondOpinion("malicious", 9, ())), **answers) == expected
