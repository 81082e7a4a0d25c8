"""The findings that an incident's exports rest on."""

from collections.abc import Iterator

from agent.detection.case import Case
from agent.store import cases, findings
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.findings import FindingRow


def evidence_of(database: Database, incident_id: str) -> Iterator[tuple[FindingRow, Case]]:
    """Its open findings, or all if none is open. Unlike a page, an export leaves none out for length."""
    rows = findings.of_incident(database, incident_id)
    for row in [row for row in rows if row.status in OPEN] or rows:
        if case := cases.body(database, row.case_id):
            yield row, case
