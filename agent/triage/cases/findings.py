"""Stored cases as OCSF findings."""

from collections.abc import Iterator
from typing import Any

import msgspec

from agent.detection.case import Case
from agent.outputs.ocsf import Revision, to_finding
from agent.severity import Severity
from agent.store import cases, findings, labels
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.findings import FindingRow
from agent.store.labels import Label


def finding_of(case: Case, record: CaseRecord, row: FindingRow, label: Label | None) -> dict[str, Any]:
    """A case as it stands. `label` is the one that covers it."""
    revision = Revision(
        number=max(record.revision, 0),
        # A case that only a label had raised is closed when that label goes.
        status=record.status if record.is_finding else "dismissed",
        severity=Severity(row.severity),
        first_time=record.first_time,
        time=record.changed,
        incident_id=row.incident_id,
        host_name=row.host_name,
        label=label,
    )
    return to_finding(with_cause(case, label), revision)


def with_cause(case: Case, label: Label | None) -> Case:
    """The case, saying so if it is a label rather than its score that makes it a finding."""
    raised_by_label = case.level != "alert" and label is not None and label.verdict == "malicious"
    return msgspec.structs.replace(case, why="label") if raised_by_label else case


def label_on(database: Database, record: CaseRecord) -> Label | None:
    """The label that covers a stored case."""
    return labels.find(database, record.label_id) if record.label_id else None


def current_findings(database: Database, wanted: Filter | None = None) -> Iterator[dict[str, Any]]:
    """Each finding as it stands now, oldest first. By default, the open ones."""
    for row in findings.oldest_first(database, wanted or Filter()):
        if stored := cases.with_body(database, row.case_id):
            record, case = stored
            yield finding_of(case, record, row, label_on(database, record))
