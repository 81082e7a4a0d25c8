"""How a case stands, given the labels and suppressions in force."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from agent.detection.case import Case
from agent.detection.decision import Level
from agent.store.cases import Status
from agent.store.labels import Label
from agent.store.scope import Scope
from agent.triage.cases.hiding import Hider
from agent.triage.cases.rule_causes import Judged
from agent.triage.cases.scope import covers, did_no_more


class Standing(NamedTuple):
    """A case's status, and what gave it."""

    status: Status
    is_finding: bool
    label: Label | None = None
    suppression_id: int | None = None
    # See `CaseRecord.known_since`.
    known_since: float = 0.0


def standing_of(
    case_id: str,
    level: Level,
    scope: Scope,
    known_since: float,
    labels: Iterable[Label],
    hider: Hider,
    load_case: Callable[[], Case | Judged],
) -> Standing:
    """A benign label dismisses. A suppression hides all else, except a case that was itself labelled malicious."""
    label = deciding_label(labels, case_id, scope)
    if label and label.verdict == "benign":
        return Standing("dismissed", level == "alert", label, None, known_since)
    is_finding = level == "alert" or label is not None
    may_be_hidden = hider.suppressions and not (label and label.case_id == case_id)
    if may_be_hidden and (hiding := hider.hiding(load_case(), is_labelled=label is not None)):
        return Standing("suppressed", is_finding, label, hiding.id, known_since)
    # An attack that comes back is news, though it is known to be one. Another run of a sample is not.
    is_confirmed = label is not None and (label.case_id == case_id or known_since <= label.time or bool(scope.sample))
    return Standing("confirmed" if is_confirmed else "new", is_finding, label, None, known_since)


def deciding_label(labels: Iterable[Label], case_id: str, scope: Scope) -> Label | None:
    """A case's own label, unless it has done more since it was called benign; or else the newest on a true repeat."""

    def applies(label: Label) -> bool:
        if label.case_id != case_id:
            return covers(label.scope, label.verdict, scope)
        return label.verdict == "malicious" or did_no_more(scope, label.scope)

    return max(
        filter(applies, labels), key=lambda label: (label.case_id == case_id, label.time, label.id), default=None
    )
