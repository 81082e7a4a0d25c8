"""Corrects the findings that were raised before their log was known to be in another time zone."""

from collections.abc import Iterator

from msgspec.structs import replace

from agent.detection.case import Case
from agent.store import cases, ties
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.ties import Role
from agent.triage.incidents.ties import tie_of_stamp
from feature_spec.event import STAND_IN
from feature_spec.process import Identity, Snapshot
from feature_spec.processes.zones import LOGS, POWERSHELL, SECURITY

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
                yield replace(case, snapshot=_corrected(case.snapshot, gaps)), record


def _corrected(snapshot: Snapshot, gaps: dict[str, float]) -> Snapshot:
    if snapshot.zone_gaps:
        return snapshot
    gap = gaps.get(SECURITY, 0.0)

    def gap_of(who: Identity) -> float:
        return 0.0 if who.uid and not who.uid.startswith(STAND_IN) else gap

    def started(who: Identity) -> Identity:
        return replace(who, started=who.started and who.started - gap_of(who))

    own, logon, network = gap_of(snapshot.who), snapshot.logon, snapshot.network
    reached = tuple(replace(one, time=one.time - own) for one in network.reached) if network else ()
    of_kind = {"script_block": gaps.get(POWERSHELL, 0.0)}
    return replace(
        snapshot,
        time=snapshot.time - gaps.get(snapshot.unchecked_log, 0.0),
        who=started(snapshot.who),
        ancestors=tuple(map(started, snapshot.ancestors)),
        timeline=tuple(replace(one, time=one.time - of_kind.get(one.kind, own)) for one in snapshot.timeline),
        logon=logon and replace(logon, time=logon.time - gap),
        network=network and replace(network, reached=reached),
        zone_gaps=gaps,
        unchecked_log="",
    )
