"""How a case stands, given the labels and suppressions in force."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from agent.detection.case import Level
from agent.store.cases import Status
from agent.store.labels import Label
from agent.store.scope import Scope
from agent.store.suppressions import Suppression
from agent.triage.hiding import hides
from agent.triage.scope import covers
from feature_spec.process import Snapshot


class Standing(NamedTuple):
    """A case's status, and what gave it."""

    status: Status
    is_finding: bool
    label: Label | None = None
    suppression_id: int | None = None


def standing_of(
    case_id: str,
    level: Level,
    scope: Scope,
    labels: Iterable[Label],
    suppressions: list[Suppression],
    load_snapshot: Callable[[], Snapshot],
) -> Standing:
    """A benign label dismisses. A suppression hides all else, except a case that was itself labelled malicious."""
    label = deciding_label(labels, case_id, scope)
    if label and label.verdict == "benign":
        return Standing("dismissed", level == "alert", label)
    is_finding = level == "alert" or label is not None
    if suppressions and not (label and label.case_id == case_id):
        snapshot = load_snapshot()
        if hiding := next((one for one in suppressions if hides(one, snapshot)), None):
            return Standing("suppressed", is_finding, label, hiding.id)
    return Standing("confirmed" if label else "new", is_finding, label)


def deciding_label(labels: Iterable[Label], case_id: str, scope: Scope) -> Label | None:
    """A case's own label, unless it has done more since it was called benign; or else the newest on a true repeat."""

    def applies(label: Label) -> bool:
        if label.case_id != case_id:
            return covers(label.scope, label.verdict, scope)
        return label.verdict == "malicious" or set(scope.behaviours) <= set(label.scope.behaviours)

    return max(
        filter(applies, labels), key=lambda label: (label.case_id == case_id, label.time, label.id), default=None
    )
