"""Says what a fine-tuning did: its figures, and for each label whether it was learnt."""

import numpy as np

from agent.detection.case import WHY
from agent.detection.decision import Level
from agent.models.gate.costs import Comparison
from agent.presentation import counted
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from trainer.site.candidates import Candidate, Candidates
from trainer.site.choice import Choice

_NAMED = 5
# Two processes are alike if the cosine of their terms is at least this.
_ALIKE = 0.6
_ADVICE = "Each fine-tuning tries them again, and `benign` answers on commands that are started like that will help"


def _comparisons(candidates: Candidates, candidate: Candidate) -> dict[str, Comparison]:
    baseline = candidates.baseline
    return {"labels": baseline.on_answers(candidate.alerts), "validation": baseline.on_validation(candidate.alerts)}


def figures_of(candidates: Candidates, candidate: Candidate) -> dict[str, float]:
    """For the manifest. Those on the labels are cross-validated."""
    return {
        f"{cases}_{name}{when}": getattr(errors, name)
        for cases, comparison in _comparisons(candidates, candidate).items()
        for when, errors in (("_before", comparison.before), ("", comparison.after))
        for name in ("misses", "false_alarms", "cost")
    }


def outcomes_of(
    labels: list[Label],
    candidates: Candidates,
    choice: Choice,
    decisions: list[tuple[Level, str]],
    held_back: dict[str, LabelOutcome],
) -> list[LabelOutcome]:
    """A label is learnt if the model, on its own, now gives its process the same verdict. `decisions` are its own."""
    outcomes = []
    for row, (label, (level, why)) in enumerate(zip(labels, decisions, strict=True)):
        outcome = LabelOutcome(label.id, label.case_id, "learnt", was=label.case.level if label.case else "", now=level)
        if label.id in held_back:
            outcome = held_back[label.id]
        elif row in choice.held_back:
            outcome.fate, outcome.why = "held_back", choice.held_back[row]
        elif row in choice.unteachable:
            outcome.fate, outcome.why = "not_learnt", choice.unteachable[row]
        elif row in choice.waiting:
            outcome.fate, outcome.why = "not_learnt", f"{_why_waiting(choice)}. {_ADVICE}"
        elif why == "rule" and label.verdict == "benign":
            outcome.fate, outcome.why = "not_learnt", WHY[why]
        elif (level == "alert") != (label.verdict == "malicious"):
            outcome.fate, outcome.why = "not_learnt", _why_outweighed(row, labels, candidates, choice.candidate)
        outcomes.append(outcome)
    return outcomes


def _why_waiting(choice: Choice) -> str:
    waiting = len(choice.waiting)
    return f"{counted(waiting, 'label')} {'waits' if waiting == 1 else 'wait'}, since {choice.why_waiting}"


def _why_outweighed(row: int, labels: list[Label], candidates: Candidates, candidate: Candidate) -> str:
    terms, verdicts = candidates.answers.terms, candidates.site.verdicts
    lengths = np.sqrt((terms * terms).sum(axis=1))
    likeness = terms @ terms[[row]].toarray()[0] / np.maximum(lengths * lengths[row], 1e-9)
    likeness *= candidate.included & (verdicts != verdicts[row])
    if others := [labels[other].case_id[:8] for other in np.argsort(-likeness)[:3] if likeness[other] >= _ALIKE]:
        return f"like processes have the other label: {', '.join(others)}"
    against = "the site's quiet processes" if verdicts[row] else "the attacks that the model knows"
    return f"it moved the score, but {against} outweigh it; more such answers would tip it"


def summary_of(candidates: Candidates, choice: Choice, outcomes: list[LabelOutcome], *causes: str) -> str:
    """One line for the model history. `causes` say why labels wait, or why the model was rebuilt."""
    unlearnt = [one.case_id[:8] for one in outcomes if one.fate != "learnt"]
    parts = [
        choice.refusal,
        _why_waiting(choice) if choice.waiting else "",
        *causes,
        f"it learnt {len(outcomes) - len(unlearnt):,} of {counted(len(outcomes), 'label')}",
    ]
    if unlearnt:
        parts[-1] += f", but not {', '.join(unlearnt[-_NAMED:])}{' and others' if len(unlearnt) > _NAMED else ''}"
    if not choice.refusal and choice.candidate.included.any():
        names = {"labels": "by cross-validation on them", "validation": "on the validation set"}
        for cases, comparison in _comparisons(candidates, choice.candidate).items():
            parts.append(f"{names[cases]}, {comparison.change}")
    return "; ".join(filter(None, parts))
