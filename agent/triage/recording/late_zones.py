"""Corrects the findings that were raised before their log was known to be in another time zone."""

from collections.abc import Iterator

from msgspec.structs import replace

from agent.detection.case import Case
from agent.store import cases, ties
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.ties import Role
from agent.triage.incidents.ties import tie_of_stamp
from feature_spec.process import Snapshot
from feature_spec.processes.late_stamps import corrected
from feature_spec.processes.zones import LOGS

_MOST_AT_ONCE = 1000


def corrected_by(database: Database, snapshot: Snapshot) -> Iterator[tuple[Case, CaseRecord]]:
    """Each finding that the gaps in this snapshot show to be wrongly dated, with its right times."""
    gaps = snapshot.zone_gaps or {}
    for log in filter(gaps.__contains__, LOGS):
        tie = tie_of_stamp(snapshot, snapshot.time, log, Role.CAUSE)
        for met in ties.meetings(database, -1, tie, _MOST_AT_ONCE):
            if (stored := cases.with_body(database, met.case_id)) and stored[0].first_time >= gaps[log]:
                record, case = stored
                # It is news that its time has changed.
                record.first_time, record.announced = record.first_time - gaps[log], ""
                yield replace(case, snapshot=corrected(case.snapshot, gaps)), record
