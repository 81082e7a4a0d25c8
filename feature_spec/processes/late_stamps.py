"""Corrects the stamps that were kept before their log was known to be in another time zone."""

from msgspec.structs import replace

from feature_spec.event import STAND_IN
from feature_spec.process import Identity, Process, Reach, Snapshot
from feature_spec.processes import sessions
from feature_spec.processes.host import Host
from feature_spec.processes.zones import LOG_OF_KIND, SECURITY


def correct_host(host: Host) -> None:
    """Call it as soon as `Zones.late` holds anything, before a corrected stamp is kept."""
    zones = host.state.clock.zones
    gaps, zones.late = zones.late, {}
    for process in filter(None, map(host.with_id, list(host.processes))):
        _correct(process, gaps)
        process.reached = _reached(process.reached, _gap_of(process.who, gaps))
        process.last_time -= _gap_of(process.who, gaps)
        sessions.set_back(process, gaps.get(SECURITY, 0.0))
        host.mark_changed(process)


def corrected(snapshot: Snapshot, gaps: dict[str, float]) -> Snapshot:
    """One that was taken with these gaps known is right as it is."""
    late = {log: gap for log, gap in gaps.items() if log not in (snapshot.zone_gaps or ())}
    right = replace(
        snapshot, time=snapshot.time - late.get(snapshot.unchecked_log, 0.0), zone_gaps=gaps, unchecked_log=""
    )
    _correct(right, late)
    if network := right.network:
        right.network = replace(network, reached=_reached(network.reached, _gap_of(right.who, late)))
    return right


def _correct(kept: Process | Snapshot, gaps: dict[str, float]) -> None:
    def started(who: Identity) -> Identity:
        return replace(who, started=who.started and who.started - _gap_of(who, gaps))

    def gap_of(kind: str) -> float:
        return gaps.get(LOG_OF_KIND[kind], 0.0) if kind in LOG_OF_KIND else _gap_of(kept.who, gaps)

    kept.who, kept.ancestors = started(kept.who), tuple(map(started, kept.ancestors))
    kept.timeline = tuple(replace(one, time=one.time - gap_of(one.kind)) for one in kept.timeline)
    kept.logon = kept.logon and replace(kept.logon, time=kept.logon.time - gaps.get(SECURITY, 0.0))


def _gap_of(who: Identity, gaps: dict[str, float]) -> float:
    return 0.0 if who.uid and not who.uid.startswith(STAND_IN) else gaps.get(SECURITY, 0.0)


def _reached(reached: tuple[Reach, ...], gap: float) -> tuple[Reach, ...]:
    return tuple(replace(one, time=one.time - gap) for one in reached)
