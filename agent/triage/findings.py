"""Stored cases as OCSF findings."""

from collections.abc import Iterator
from typing import Any

import msgspec

from agent.detection.case import Case
from agent.sinks.ocsf import to_finding
from agent.store import cases, labels
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.labels import Label


def finding_of(case: Case, record: CaseRecord, label: Label | None) -> dict[str, Any]:
    """A case as it stands. `label` is the one that covers it."""
    # A case that only a label had raised is closed when that label goes.
    status = record.status if record.is_finding else "dismissed"
    return to_finding(with_cause(case, label), status, record.first_time, max(record.revision, 0), label)


def with_cause(case: Case, label: Label | None) -> Case:
    """The case, saying so if it is a label rather than its score that makes it a finding."""
    raised_by_label = case.level != "alert" and label is not None and label.verdict == "malicious"
    return msgspec.structs.replace(case, why="label") if raised_by_label else case


def current_findings(database: Database, stored_since: float = 0, closed_too: bool = False) -> Iterator[dict[str, Any]]:
    """Each finding as it stands now, oldest first."""
    for record, case in cases.findings(database, stored_since, closed_too):
        yield finding_of(case, record, labels.find(database, record.label_id) if record.label_id else None)
