"""Chooses which answers a site's model learns: as many as the gate lets through. The rest are named, with why."""

from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from agent.detection.terms import Array
from agent.models import gate
from agent.store.labels import Label
from trainer.site.candidates import Candidate, Candidates
from trainer.site.prepared import stacked

# A command that has run this often without a sign is routine.
_ROUTINE_FROM = 20
# At most this share of the new answers is left out to let the others pass.
_MOST_LEFT_OUT = 0.2


@dataclass
class Choice:
    """The candidate that may run, and the answers that it goes without."""

    candidate: Candidate
    # By the answer's number: why no model could learn it, and why it was held back this time.
    unteachable: dict[int, str]
    held_back: dict[int, str] = field(default_factory=dict)
    # Why the new answers as a whole were refused, if they were.
    refusal: str = ""
    # The answers that are left out only for now, and why: see `waiting.py`.
    waiting: frozenset[int] = frozenset()
    why_waiting: str = ""


def choose(candidates: Candidates, labels: list[Label], is_new: Array, is_left_out: Array, vouched_for: bool) -> Choice:
    """`is_new` marks the answers that no gate has passed yet, and `is_left_out` those that are refused or wait.

    If the user has `vouched_for` the labels, they are not refused for looking like a wrong batch, but only for cost.
    """
    slips = _slips(candidates)
    unteachable = slips | _without_evidence(candidates)
    usable = ~is_left_out & ~np.isin(np.arange(len(is_new)), list(unteachable))
    new = usable & is_new
    earlier = candidates.make(usable & ~new)

    def refused(why: str) -> Choice:
        return Choice(
            earlier, unteachable, dict.fromkeys(np.flatnonzero(new).tolist(), f"its batch was refused: {why}"), why
        )

    objection = gate.objection_to_slips(is_new[list(slips)].sum(), is_new.sum())
    objection = objection or gate.objection_to_turnabout(compress(labels, ~is_new), compress(labels, is_new))
    if objection and not vouched_for:
        return refused(objection)
    if not new.any():
        return Choice(earlier, unteachable)
    candidate = candidates.make(usable)
    batch = (candidates.site.verdicts[is_new], earlier.own_scores[is_new], candidate.held_out_scores[is_new])
    if not vouched_for and (objection := gate.objection_to_reversal(*batch)):
        return refused(objection)
    if not (objection := candidates.objection_to(candidate, earlier)):
        return Choice(candidate, unteachable)
    # One more try, without the few answers that did the most harm.
    doubtful = _most_harmful(candidates, candidate, earlier, new)
    usable[doubtful] = False
    if doubtful and (usable & new).any() and not candidates.objection_to(without := candidates.make(usable), earlier):
        return Choice(without, unteachable, dict.fromkeys(doubtful, f"with it, {objection}"))
    return refused(objection)


def _slips(candidates: Candidates) -> dict[int, str]:
    """Answers that are probably mistakes. No model learns them, but they still cover their repeats."""
    answers, is_attack = candidates.site.answers, candidates.site.verdicts == 1
    reader = candidates.base.term_reader
    inexcusable = ~reader.can_be_excused(reader.signs(answers.matrix), answers.words)
    routine = (candidates.times_run >= _ROUTINE_FROM) & ~candidates.answers.has_evidence
    found = dict.fromkeys(np.flatnonzero(~is_attack & inexcusable).tolist(), "it calls a blatant attack benign")
    for row in np.flatnonzero(is_attack & routine).tolist():
        found[row] = f"the site has run this command {candidates.times_run[row]:,} times with no sign of attack"
    return found


def _without_evidence(candidates: Candidates) -> dict[int, str]:
    """Attacks that the detector could never alert on: they show no sign, and it does not alert on words alone."""
    if candidates.base.are_evident(np.full((1, 1), np.inf)).all():
        return {}
    rows = np.flatnonzero((candidates.site.verdicts == 1) & ~candidates.answers.has_evidence)
    return dict.fromkeys(rows.tolist(), "the process shows none of the evidence that this detector needs")


def _most_harmful(candidates: Candidates, candidate: Candidate, earlier: Candidate, new: Array) -> list[int]:
    """The few new answers most to blame for the rows that `earlier` got right and `candidate` gets wrong."""
    verdicts, labels = candidates.site.verdicts, candidates.validation.labels
    before, after = earlier.alerts, candidate.alerts
    was_right, is_right = before.on_answers == verdicts, after.on_answers == verdicts
    own = np.flatnonzero(earlier.included & was_right & ~is_right)
    labs = np.flatnonzero((before.on_validation == labels) & (after.on_validation != labels))
    harmed = stacked([candidates.answers.take(own), candidates.validation_rows.take(labs)])
    harm = candidates.likeness(harmed, np.concatenate([verdicts[own], labels[labs]]))
    # An answer that the model agreed with has hardly moved it.
    harm *= new & ~was_right
    worst = np.argsort(-harm, kind="stable")[: max(1, int(_MOST_LEFT_OUT * new.sum()))]
    return [row for row in worst.tolist() if harm[row] > harm.max() / 3]
