"""Corrects the findings and questions that were raised before their log was known to be in another time zone."""

from collections.abc import Iterator

from msgspec.structs import replace

from agent.detection.case import Case
from agent.store import cases
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.triage.incidents.ties import CAUSE_SECONDS
from feature_spec.process import Snapshot
from feature_spec.processes.host import host_key
from feature_spec.processes.late_stamps import corrected
from feature_spec.processes.zones import LOGS

_MOST_AT_ONCE = 2000


def log_on_host(snapshot: Snapshot, log: str) -> str:
    """A log's name as a `CaseRecord` has it."""
    return log and f"{log} {host_key(snapshot.host, snapshot.reporter)}"


def corrected_by(database: Database, snapshot: Snapshot) -> Iterator[tuple[Case, CaseRecord]]:
    """Each case that the gaps in this snapshot show to be wrongly dated, with its right times, oldest first."""
    gaps = snapshot.zone_gaps or {}
    for log in filter(gaps.__contains__, LOGS):
        since, until = max(gaps[log], snapshot.time - CAUSE_SECONDS), snapshot.time + CAUSE_SECONDS
        for found in reversed(cases.dated_by(database, log_on_host(snapshot, log), since, until, _MOST_AT_ONCE)):
            # Correcting one may have moved the next to another incident, so each is read again.
            if stored := cases.with_body(database, found.id):
                record, case = stored
                # It is news that its time has changed.
                record.first_time, record.announced, record.unchecked_log = record.first_time - gaps[log], "", ""
                yield replace(case, snapshot=corrected(case.snapshot, gaps)), record
