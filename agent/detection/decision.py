"""The one place that decides: whether a process alerts or is asked about, and a sandbox report's verdict.

docs/decisions.md lists its steps.
"""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

import msgspec
import numpy as np

from agent.detection.terms import Array
from feature_spec.extractor import Facts
from feature_spec.overview import Overview
from feature_spec.weighing.chains import has_dual_use_act

Level = Literal["alert", "unsure", "quiet"]
ReportVerdict = Literal["alert", "unsure", "quiet", "inconclusive"]
RANK: dict[Level, int] = {"quiet": 0, "unsure": 1, "alert": 2}

# One policy this sure of an attack is worth a question, whatever the others say.
_FIRM_LEAN = 0.5
# A lone dual-use act is asked about until answers have taken the policies' mean lean this low.
_SETTLED_LEAN = -0.75
# A command that the site has run this often is not asked about for being unlike the labs.
_FAMILIAR_FROM = 3
_AUDIT_ONE_IN = 1000
# With these gaps, neither a doubt of ours nor the sandbox's own verdict can be put to an analyst in full.
_GAPS_THAT_OUTRANK_DOUBT = ("not_started", "cut")


class Thresholds(msgspec.Struct):
    """Where a score alerts, and where a process is asked about."""

    alert: float = 0.5
    # A mean lean within this of zero asks for a label.
    margin: float = 0.4
    novelty: float | None = None


class Figures(NamedTuple):
    """What a model makes of a process. Processes with equal facts and words have equal figures."""

    score: float
    # Each policy's lean, from -1 (benign) to 1 (attack).
    leans: list[float]
    novelty: float
    # Whether it has shown a sign, or words that the site's answers tie to attacks.
    has_evidence: bool
    always_alerts: bool
    # Whether it did what is worth a question in itself: see `is_worth_a_question`.
    is_lone_act: bool
    # How often the site has run such a command.
    times_seen: Callable[[], int]
    # The score that it would have at a site with no history.
    score_without_history: float
    # Whether the site has done the same on many days.
    is_usual: bool = False
    # Whether the model has learnt from the site's answers.
    is_taught: bool = False


class Situation(NamedTuple):
    """What bears on the decision beside the figures."""

    # All that is new is a word, and the model reads none.
    has_nothing_new: bool = False
    is_audited: bool = False
    # The intrusion model knows what endpoints do. Beside that, any installer in a sandbox is novel.
    is_novelty_expected: bool = False
    # The sandbox calls its sample malicious, nothing in the run alerted, and this is its most doubtful process.
    is_disputed: bool = False
    # A sample that acts as no installer has shown one of Vedette's own dual-use signs, or worse.
    is_samples_dual_use_act: bool = False


ORDINARY = Situation()


def decide(figures: Figures, thresholds: Thresholds, situation: Situation = ORDINARY) -> tuple[Level, str]:
    """The level, and the reason as a key of `agent.detection.case.WHY`. The first step that applies decides."""
    if situation.has_nothing_new:
        return "quiet", ""
    if situation.is_disputed:
        return "unsure", "second_opinion"

    # Alerts. A score without evidence behind it raises none.
    if figures.has_evidence and figures.score >= thresholds.alert:
        is_only_rare = figures.score_without_history < thresholds.alert and not figures.always_alerts
        return "alert", "rare" if is_only_rare else "score"
    if figures.always_alerts:
        return "alert", "rule"

    # Nobody is asked about one of the site's own jobs, unless the lot falls on it.
    if figures.is_usual:
        return ("unsure", "audit") if situation.is_audited else ("quiet", "")

    # Questions on what the policies doubt.
    leans = figures.leans
    mean = sum(leans) / len(leans) if leans else -1
    if leans and (mean > -thresholds.margin or max(leans) > _FIRM_LEAN):
        return "unsure", "near_threshold" if min(leans) > 0 else "disputed" if max(leans) > 0 else "low_margin"
    if figures.is_lone_act and (mean > _SETTLED_LEAN or not figures.is_taught):
        return "unsure", "lone_act"
    # A sample is not an administrator, whatever answers have taught about those.
    if situation.is_samples_dual_use_act:
        return "unsure", "lone_act"

    # Questions that look for what the policies are wrongly sure of.
    is_novel = thresholds.novelty is not None and figures.novelty >= thresholds.novelty
    if is_novel and not situation.is_novelty_expected and figures.times_seen() < _FAMILIAR_FROM:
        return "unsure", "novel"
    if situation.is_audited:
        return "unsure", "audit"
    return "quiet", ""


def with_history(here: Figures, anywhere: Figures) -> Figures:
    """The figures that count, of those with the site's history and without it.

    The history may raise any score. It lowers one only for a job of the site's, so an intruder gains nothing by coming
    back for a few days.
    """
    counted = here if here.is_usual or here.score >= anywhere.score else anywhere
    return counted._replace(score_without_history=anywhere.score)


def is_worth_a_question(features: Facts) -> bool:
    """A dual-use act, or any sign from a script. From installed software, only the match of a high rule."""
    if features.get("act_by_installed"):
        return bool(features.get("high_rules"))
    return (has_dual_use_act(features) or bool(features.get("act_by_script"))) and not features.get("strong_signs")


def scores_as_shown(scores: Array, has_evidence: Array, thresholds: Thresholds) -> Array:
    """A score that cannot alert for want of evidence is shown just below the threshold."""
    return np.where(has_evidence, scores, np.minimum(scores, round(0.99 * thresholds.alert, 9)))


def is_drawn_for_audit(process_id: str) -> bool:
    """By the process's id, so that a replay asks the same questions."""
    return len(process_id) == 20 and int(process_id, 16) % _AUDIT_ONE_IN == 0


def decide_report(
    levels: Collection[str], overview: Overview, is_labelled_benign: bool = False, is_any_closed: bool = False
) -> ReportVerdict:
    """A report's verdict, from the levels of its open cases. The first step that applies decides."""
    if "alert" in levels:
        return "alert"
    if is_labelled_benign and "unsure" not in levels:
        return "quiet"
    # Once an analyst has closed a case of the run, the sandbox's own verdict has had its answer.
    is_disputed = overview.is_called_malicious and not is_any_closed
    if ("unsure" in levels or is_disputed) and overview.gap not in _GAPS_THAT_OUTRANK_DOUBT:
        return "unsure"
    return "inconclusive" if overview.gap else "quiet"
