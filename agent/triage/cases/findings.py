"""Stored cases as OCSF findings."""

from collections.abc import Iterator
from typing import Any

from agent.outputs.ocsf import finding_of
from agent.store import cases, findings, labels
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.labels import Label


def label_on(database: Database, record: CaseRecord) -> Label | None:
    """The label that covers a stored case."""
    return labels.find(database, record.label_id) if record.label_id else None


def current_findings(database: Database, wanted: Filter | None = None) -> Iterator[dict[str, Any]]:
    """Each finding as it stands now, oldest first. By default, the open ones."""
    for row in findings.oldest_first(database, wanted or Filter()):
        if stored := cases.with_body(database, row.case_id):
            record, case = stored
            yield finding_of(case, record, row, label_on(database, record))
