"""Decides which answers a site's model may learn. A doubtful one is left out and named, and blocks no other."""

from dataclasses import dataclass, field

import numpy as np

from agent.detection.terms import Array
from agent.models.checks import MISS_COST
from trainer.site.candidates import Candidate, Candidates
from trainer.site.improvement import stacked

# A command that has run this often without a sign is routine.
ROUTINE_FROM = 20
# New answers are taken for a wrong batch if this share of them, and at least two, cannot be right.
_WRONG_BATCH_SHARE = 0.3
# Or if the model without them puts this few of their attacks above their benign ones, with enough of each to tell.
_REVERSED_BELOW, _FEWEST_OF_EACH = 0.25, 5
# At most this share of the new answers is left out to let the others pass.
_MOST_LEFT_OUT = 0.2
# New answers may raise the cross-validated cost of the earlier ones by this share, and by two misses.
_EARLIER_ALLOWANCE = 0.5


@dataclass
class Decision:
    """The candidate that may run, and the answers that it goes without."""

    candidate: Candidate
    # By the answer's number: why no model could learn it, and why this gate held it back.
    unteachable: dict[int, str]
    held_back: dict[int, str] = field(default_factory=dict)
    # Why the new answers as a whole were refused, if they were.
    refusal: str = ""
    # The answers that are left out only for now, and why: see `sparing`.
    waiting: frozenset[int] = frozenset()
    why_waiting: str = ""


def decide(candidates: Candidates, is_new: Array, is_left_out: Array, vouched_for: bool) -> Decision:
    """`is_new` marks the answers that no gate has passed yet, and `is_left_out` those that are refused or wait.

    If the user has `vouched_for` the labels, they are not refused for looking like a wrong batch, but only for cost.
    """
    flagrant = _flagrant(candidates)
    unteachable = flagrant | _without_evidence(candidates)
    usable = ~is_left_out & ~np.isin(np.arange(len(is_new)), list(unteachable))
    new = usable & is_new
    earlier = candidates.make(usable & ~new)

    def refused(why: str) -> Decision:
        return Decision(
            earlier, unteachable, dict.fromkeys(np.flatnonzero(new).tolist(), f"its batch was refused: {why}"), why
        )

    wrong = int(is_new[list(flagrant)].sum())
    if not vouched_for and wrong >= max(2, _WRONG_BATCH_SHARE * is_new.sum()):
        return refused(
            f"{wrong} of the {is_new.sum()} new labels call a blatant attack benign or a routine command malicious"
        )
    if not new.any():
        return Decision(earlier, unteachable)
    candidate = candidates.make(usable)
    if not vouched_for and _look_reversed(
        candidates.site.verdicts[is_new], earlier.own_scores[is_new], candidate.held_out_scores[is_new]
    ):
        return refused(
            "the new labels look reversed: the benign ones score above the malicious, even in cross-validation"
        )
    objection = cost_objection(candidates, candidate, earlier)
    if not objection:
        return Decision(candidate, unteachable)
    doubtful = _most_harmful(candidates, candidate, earlier, new)
    usable[doubtful] = False
    if (
        doubtful
        and (usable & new).any()
        and not cost_objection(candidates, without := candidates.make(usable), earlier)
    ):
        return Decision(without, unteachable, dict.fromkeys(doubtful, f"with it, {objection}"))
    return refused(objection)


def _flagrant(candidates: Candidates) -> dict[int, str]:
    """Answers that are likelier a slip than not. They still cover their repeats."""
    answers, is_attack = candidates.site.answers, candidates.site.verdicts == 1
    reader = candidates.base.term_reader
    inexcusable = ~reader.can_be_excused(reader.signs(answers.matrix), answers.words)
    routine = (candidates.times_run >= ROUTINE_FROM) & ~candidates.answers.has_evidence
    found = dict.fromkeys(np.flatnonzero(~is_attack & inexcusable).tolist(), "it calls a blatant attack benign")
    for row in np.flatnonzero(is_attack & routine).tolist():
        found[row] = f"the site has run this command {candidates.times_run[row]:,} times with no sign of attack"
    return found


def _look_reversed(verdicts: Array, without_them: Array, held_out: Array) -> bool:
    """An analyst who labels only the model's errors contradicts it too, but such answers bear each other out."""

    def share_in_order(scores: Array) -> float:
        return (np.sign(scores[verdicts == 1][:, None] - scores[verdicts == 0]).mean() + 1) / 2

    has_both = np.bincount(verdicts, minlength=2).min() >= _FEWEST_OF_EACH
    return bool(has_both and share_in_order(without_them) < _REVERSED_BELOW and share_in_order(held_out) < 0.5)


def _without_evidence(candidates: Candidates) -> dict[int, str]:
    if candidates.base.are_evident(np.full((1, 1), np.inf)).all():
        return {}
    rows = np.flatnonzero((candidates.site.verdicts == 1) & ~candidates.answers.has_evidence)
    return dict.fromkeys(rows.tolist(), "the process shows none of the evidence that this detector needs")


def cost_objection(candidates: Candidates, candidate: Candidate, earlier: Candidate) -> str:
    """The first of the three costs that is too high, in words."""
    validation, alerts = candidates.validation, candidate.held_out_scores >= candidate.threshold
    before, after = validation.errors(candidates.base_validation_alerts), validation.errors(candidate.validation_alerts)
    if after.cost > before.cost + validation.allowance:
        return f"on the validation set, {before.change_to(after)}"
    before, after = (candidates.errors(one, candidate.included) for one in (candidates.base_alerts, alerts))
    if after.cost > before.cost + max(2 * MISS_COST, 0.1 * candidate.included.sum()):
        return f"on the labels, by cross-validation, {before.change_to(after)}"
    before, after = (
        candidates.errors(one, earlier.included) for one in (earlier.held_out_scores >= earlier.threshold, alerts)
    )
    if after.cost > (1 + _EARLIER_ALLOWANCE) * before.cost + 2 * MISS_COST:
        return f"on the earlier labels, by cross-validation, {before.change_to(after)}"
    return ""


def _most_harmful(candidates: Candidates, candidate: Candidate, earlier: Candidate, new: Array) -> list[int]:
    """The few new answers that pull hardest against what was right without them and is wrong with them."""
    verdicts, labels = candidates.site.verdicts, candidates.validation.labels
    was_right, is_right = ((one.held_out_scores >= one.threshold) == verdicts for one in (earlier, candidate))
    own = np.flatnonzero(earlier.included & was_right & ~is_right)
    labs = np.flatnonzero((earlier.validation_alerts == labels) & (candidate.validation_alerts != labels))
    harmed = stacked([candidates.answers.take(own), candidates.validation_rows.take(labs)])
    harm = candidates.likeness(harmed, np.concatenate([verdicts[own], labels[labs]]))
    # An answer that the model agreed with has hardly moved it.
    harm *= new & ~was_right
    worst = np.argsort(-harm, kind="stable")[: max(1, int(_MOST_LEFT_OUT * new.sum()))]
    return [row for row in worst.tolist() if harm[row] > harm.max() / 3]
