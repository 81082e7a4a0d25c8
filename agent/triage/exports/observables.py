"""What incidents left to block or hunt for, as CSV and as a STIX 2.1 bundle."""

import ipaddress
import re
from collections.abc import Iterable, Iterator, Set
from itertools import chain
from typing import IO, NamedTuple, get_args

from msgspec.structs import replace

from agent.detection.evidence import Trace, hashes_of, traces_of
from agent.detection.explanation import program
from agent.outputs.observables import (
    OBSERVABLE_COLUMNS,
    StixObject,
    StixWriter,
    bundle_of,
    cells_of,
    comparison_for,
    observed,
)
from agent.presentation import write_csv
from agent.store import processes, reports
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.triage.exports.evidence import evidence_of
from agent.triage.incidents.summary import IncidentSummary
from agent.triage.samples import summaries
from agent.triage.samples.blocking import Withheld, split_observables
from agent.triage.samples.observables import host_in, names_above, term_of
from feature_spec.event import names_a_host, program_name
from feature_spec.knowledge.programs import fits, is_in
from feature_spec.overview import Observable, ObservableKind
from feature_spec.process import Snapshot
from feature_spec.sandbox.knowledge import host_tags, is_guests_file, is_public, key_tags, path_tags
from feature_spec.text.addresses import is_address, parse_address, usable_address

_KINDS: dict[str, ObservableKind] = {kind: kind for kind in get_args(ObservableKind)}
_KINDS |= {"source_address": "address", "source_computer": "domain"}
_LOGON_SOURCE = "logon source"
_DIGITS = {"sha256": 64, "sha1": 40, "md5": 32}
# Wherever one of these lies, its hash is likely that of the real program.
_WELL_KNOWN = "+starts_anything +resident +tool +opener +takes_orders +fills_trees"


class Exported(NamedTuple):
    """An incident's observables, each with whether it may be blocked or only hunted for."""

    incident: IncidentSummary
    observables: dict[Observable, bool]
    withheld: list[Withheld]


def observables_of(
    database: Database, incidents: Iterable[IncidentSummary], also_allowed: Set[str] = frozenset()
) -> list[Exported]:
    """`also_allowed` adds entries to the site's allow-list."""
    own: set[str] = set()
    for host in processes.hosts(database):
        own.update(_own_names(host.name), host.network.shared.addresses)
    return [_exported(database, incident, own, also_allowed) for incident in incidents]


def _exported(database: Database, incident: IncidentSummary, own: set[str], also_allowed: Set[str]) -> Exported:
    if incident.task and (record := reports.find(database, incident.task)):
        report = summaries.summary_of(database, record, also_allowed)
        uses = {one: report.verdict == "alert" and bool(comparison_for(one)) for one in report.exported}
        return Exported(incident, uses, report.withheld)
    found: dict[str, Observable] = {}
    accused, excused = set[str](), set[str]()
    for row, case in evidence_of(database, incident.id):
        snapshot = case.snapshot
        # A central Vedette has no process table for its members' hosts.
        own.update(_own_names(snapshot.host), snapshot.network.addresses if snapshot.network else ())
        for one in filter(None, (_observable(trace, snapshot) for trace in traces_of(snapshot))):
            key = term_of(one)
            found[key] = _merged(found.get(key, one), one)
            if _is_the_sites(one, snapshot, own):
                excused.add(key)
            elif row.status in OPEN and not row.is_only_rare and _is_accused(one, snapshot):
                accused.add(key)
    # A file that was written and then run is listed once, with its hash.
    hashed = {one.value.lower() for one in found.values() if one.kind == "file" and comparison_for(one)}
    listed = [one for one in found.values() if comparison_for(one) or one.value.lower() not in hashed]
    safe, withheld = split_observables(database, "", None, listed, also_allowed)
    to_block = accused - excused
    return Exported(incident, {one: term_of(one) in to_block and bool(comparison_for(one)) for one in safe}, withheld)


def _own_names(host: str) -> list[str]:
    """A host, its short name, and the domains that it is in. One such as co.uk is everybody's."""
    host = host.lower()
    above = (name for name in names_above(host) if not re.fullmatch(r"(com?|org|net|gov|edu|ac|or|ne|go)\.\w\w", name))
    return [host, host.partition(".")[0], *above] if names_a_host(host) else []


def _observable(trace: Trace, snapshot: Snapshot) -> Observable | None:
    """None for what any program leaves or contacts, and for a hash, which goes with its file."""
    who, value = snapshot.who, trace.value
    if (kind := _KINDS.get(trace.kind)) is None:
        return None
    one = Observable(kind, value, _LOGON_SOURCE if trace.kind.startswith("source_") else trace.detail, program(who))
    if kind == "file" and value == who.image:
        given = {name: hashes_of(who).get(name, "").lower() for name in _DIGITS}
        return replace(one, **{k: v for k, v in given.items() if re.fullmatch(f"[0-9a-f]{{{_DIGITS[k]}}}", v)})
    if kind == "file":
        return None if path_tags(value) & {"noise", "program"} == {"noise"} else one
    if kind == "registry_key":
        tags = key_tags(value)
        return replace(one, kind="persistence") if "autostart" in tags else None if "noise" in tags else one
    if kind == "address" and is_address(value):
        return replace(one, value=usable) if (usable := usable_address(value)) else None
    return None if value == "localhost" else replace(one, value=value.rstrip(".") if kind == "domain" else value)


def _merged(first: Observable, later: Observable) -> Observable:
    """An address keeps each of its ports."""
    if first.kind != "address":
        return first
    details = dict.fromkeys(filter(None, (*first.detail.split(", "), later.detail)))
    return replace(first, detail=", ".join(details))


def _is_the_sites(one: Observable, snapshot: Snapshot, own: Set[str]) -> bool:
    """Whether to block it could cut off one of the site's hosts, or stop a program that the site needs."""
    who, logon = snapshot.who, snapshot.logon
    if host := host_in(one):
        is_own_source = logon and logon.address == host and logon.computer and _is_own(logon.computer, own)
        is_shared = (address := parse_address(host)) and address in ipaddress.ip_network("100.64.0.0/10")
        return bool(is_own_source or is_shared or _is_own(host, own) or not is_public(host))
    if one.kind != "file" or one.value != who.image:
        return False
    names = filter(None, map(program_name, (who.image, who.original_name)))
    return is_guests_file(who.image) or any(fits(_WELL_KNOWN, name) for name in names)


def _is_own(host: str, own: Set[str]) -> bool:
    return not own.isdisjoint((host, *names_above(host)))


def _is_accused(one: Observable, snapshot: Snapshot) -> bool:
    """Whether there is reason to think that it is the attacker's."""
    who, host = snapshot.who, host_in(one)
    if not host:
        return one.kind == "file" or (one.kind == "persistence" and not is_in("product", one.detail.lstrip('"')))
    if one.detail == _LOGON_SOURCE:
        # The other computer can give itself any name.
        return one.kind == "address"
    # A browser or a server that was made to do harm goes on with its own work, and a script's comments have links.
    is_own_work = is_in("product", who.image) and not fits("+shell", program_name(who.image))
    used = " ".join((*snapshot.destinations, who.command_line)).lower()
    is_only_mentioned = host in snapshot.script.lower() and host not in used
    is_everyday = "noise" in host_tags(host) or bool(snapshot.network and host in snapshot.network.everyday)
    return not (is_own_work or is_only_mentioned or is_everyday)


def write_observables(exported: Iterable[Exported], file: IO[str]) -> None:
    """One row for each observable of each incident."""
    rows = (
        (incident.id, incident.status, incident.hosts_in_words, *cells_of(one), "block" if may_block else "hunt")
        for incident, observables, _ in exported
        for one, may_block in observables.items()
    )
    write_csv(chain([("incident", "status", "host", *OBSERVABLE_COLUMNS, "use")], rows), file)


def stix_bundle(exported: Iterable[Exported], now: float) -> StixObject:
    """Each incident with what it showed. Only what may be blocked is an indicator."""
    return bundle_of(one for incident in exported for one in _objects_of(incident, now))


def _objects_of(exported: Exported, now: float) -> Iterator[StixObject]:
    summary, observables, _ = exported
    stix = StixWriter(summary.id, summary.first_time, now)
    incident = stix.object(
        "incident",
        "",
        name=summary.title,
        description=f"On {summary.hosts_in_words}: {summary.severity}, {summary.status}, with {summary.size_in_words}.",
        external_references=[{"source_name": "vedette", "external_id": summary.id}],
    )
    yield incident
    for one in filter(None, map(observed, observables)):
        yield from (one, stix.link(one, "related-to", incident))
    yield from stix.accusation(incident, summary.techniques, filter(observables.get, observables))
