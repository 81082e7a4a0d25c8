"""What a finding shows that could link its incident to another: its host, source, tools, and what it reached for."""

import re
from collections.abc import Iterator

from agent.detection.evidence import Trace, decoded_script
from agent.store.campaigns import Mark
from agent.triage.incidents.ties import CAUSE_SECONDS, NEAR_SECONDS, files_in
from feature_spec.day import DAY_SECONDS
from feature_spec.event import base_name, names_a_host, program_name
from feature_spec.knowledge.programs import is_a, is_in
from feature_spec.process import Logon, Network, Reach, Snapshot, shorten
from feature_spec.processes.network import LEASE_SECONDS, WAYS_IN
from feature_spec.reading.logons import other_side
from feature_spec.sandbox.knowledge import host_tags
from feature_spec.text.addresses import is_address, parse_address, usable_address

# For how long a mark says anything. Names and private destinations come to mean something else.
_ALWAYS, _MONTH = 1e11, 30 * DAY_SECONDS
# Name lookups, Kerberos, RPC, SMB, LDAP, proxies and updates: a domain's hosts all reach the same servers for these.
_INFRASTRUCTURE_PORTS = {53, 88, 123, 135, 137, 138, 139, 389, 445, 464, 636, 3128, 3268, 3269, 5355, 8530, 8531, 9389}
_PORTS_OF_A_DOMAIN_CONTROLLER = ("88", "389", "636", "3268")
_FIRST_RPC_PORT = 49152
_NAME = r"""['"]?([a-z0-9][\w.-]{0,252})"""
_REMOTE = re.compile(
    rf"(?<![\w:\\])\\\\{_NAME}(?=\\\w+\$|[\s\"']|$)"
    rf"|(?:/node:|-r:|/v:|/server:|[-/]computer(?:name)?[\s=:]+|\bschtasks\b.{{0,200}}?/s\s+){_NAME}"
    rf"|\b(?:ssh|scp|sftp|rsync)\s.{{0,200}}?\b[\w.-]{{1,64}}@{_NAME}"
    rf"|\bssh\s+(?:-[bcEeFiJlmop]\s+\S+\s+|-\w+\s+){{0,12}}{_NAME}(?=\s|$)",
    re.IGNORECASE,
)
_NOBODYS_NAMES = ("workstation", "windows", "desktop", "user-pc", "mstsc")
_SHORTEST_NAME = 4


def marks_of(snapshot: Snapshot, traces: list[Trace], is_only_rare: bool) -> Iterator[Mark]:
    """What is only rare is mostly somebody's work, so it links only to what happened around it."""
    if snapshot.sample:
        shared = (*_of_hashes(snapshot, traces), *_of_destinations(snapshot, traces))
        return (mark._replace(kind="run") for mark in shared)
    parts = (
        *_of_host(snapshot),
        *_of_sources(snapshot),
        *_of_reaches(snapshot),
        *(() if _is_everybodys(snapshot) else (*_of_hashes(snapshot, traces), *_of_program_name(snapshot))),
        *_of_other_names(snapshot),
        *_of_destinations(snapshot, traces),
    )
    return (mark._replace(seconds=min(mark.seconds, DAY_SECONDS)) if is_only_rare else mark for mark in parts)


def name_of(computer: str) -> str:
    """What a computer goes by in marks: its address, or its name without its domain."""
    return (
        computer.lower() if is_address(computer) or not names_a_host(computer) else computer.lower().partition(".")[0]
    )


def _of_host(snapshot: Snapshot) -> Iterator[Mark]:
    network, name = snapshot.network or Network(), name_of(snapshot.host)
    account = snapshot.logon.account if snapshot.logon and not snapshot.logon.has_failed else snapshot.who.user
    yield Mark(name, "host", snapshot.time, CAUSE_SECONDS, name, account, is_weak=network.serves_many)
    for address, time in network.addresses.items():
        yield Mark(address, "host", time, LEASE_SECONDS, name)


def _of_sources(snapshot: Snapshot) -> Iterator[Mark]:
    logons = [snapshot.logon] if snapshot.logon else []
    for kept in snapshot.timeline:
        if kept.kind == "share_access":
            address, _ = other_side(snapshot.host, kept.detail.rpartition(" ")[2], "")
            if all(one.address != address for one in logons):
                logons.append(Logon(kept.time, snapshot.who.user, "by SMB", address))
    own = snapshot.network.addresses if snapshot.network else {}
    for logon in logons:
        name = "" if logon.computer in _NOBODYS_NAMES else name_of(logon.computer)
        how = f"failed {logon.how}" if logon.has_failed else logon.how
        for value, seconds, alias in ((logon.address, _ALWAYS, name), (name, _MONTH, logon.address)):
            # A link-local address is mostly the host's own.
            if value and logon.address not in own and not value.startswith(("fe80:", "169.254.")):
                yield Mark(value, "source", logon.time, seconds, alias, logon.account, how, logon.has_failed)


def _of_reaches(snapshot: Snapshot) -> Iterator[Mark]:
    who, network = snapshot.who, snapshot.network or Network()
    named = (next(filter(None, groups)) for groups in _REMOTE.findall(f"{who.command_line} {decoded_script(snapshot)}"))
    how = f"by {base_name(who.image) or 'a script'}"
    began = snapshot.time if snapshot.script or who.started is None else who.started
    # One record may give the other computer's name and its address.
    given = {(one.time, is_address(one.other)): name_of(one.other) for one in network.reached if one.account}
    for reach in (*network.reached, *(Reach(began, other, how) for other in named)):
        is_routine = any(f"{reach.other}:{port}" in snapshot.destinations for port in _PORTS_OF_A_DOMAIN_CONTROLLER)
        if not (reach.is_connection and is_routine):
            account, value = reach.account or who.user, name_of(reach.other)
            alias = given.get((reach.time, not is_address(value)), "") if reach.account else ""
            yield Mark(value, "reach", reach.time, NEAR_SECONDS, alias, account, reach.how, reach.is_connection)


def _is_everybodys(snapshot: Snapshot) -> bool:
    """Whether its program is an administrator's tool, or a copy of one of the system's."""
    return is_a("everybodys", program_name(snapshot.who.original_name or snapshot.who.image))


def _of_hashes(snapshot: Snapshot, traces: list[Trace]) -> Iterator[Mark]:
    # Unrelated programs have one import hash, as all of .NET's do.
    hashes = (trace.value for trace in traces if trace.kind == "hash" and trace.detail != "imphash")
    return (Mark(value, "tool", snapshot.time, _ALWAYS) for value in hashes)


def _of_program_name(snapshot: Snapshot) -> Iterator[Mark]:
    who = snapshot.who
    if who.image != base_name(who.image) and not is_in("common", who.image) and _is_telling_name(who.image):
        yield Mark(shorten(base_name(who.image).lower()), "tool", snapshot.time, _MONTH, is_weak=bool(who.hashes))


def _of_other_names(snapshot: Snapshot) -> Iterator[Mark]:
    """No log gives the hash of a script or a service."""
    files = files_in(snapshot.who.arguments) + tuple(
        one.target for one in snapshot.timeline if one.kind == "script_block"
    )
    scripts = [path for path in files if is_a("script_ending", path.rpartition(".")[2].lower())]
    services = [
        one.target
        for one in snapshot.timeline
        if one.kind == "service_install" and not is_in("installed", one.detail.lstrip('"'))
    ]
    for name in (*(path for path in scripts if not is_in("common", path)), *services):
        if _is_telling_name(name):
            yield Mark(base_name(name).lower(), "tool", snapshot.time, _MONTH)


def _is_telling_name(path: str) -> bool:
    name = base_name(path).lower()
    stem = name.rpartition(".")[0] or name
    is_plain = is_a("plainly_named", stem.rstrip("0123456789_- ()")) or is_a("everybodys", stem)
    return len(stem) >= _SHORTEST_NAME and not is_plain and not is_in("installed", path)


def _of_destinations(snapshot: Snapshot, traces: list[Trace]) -> Iterator[Mark]:
    network, own_domain = snapshot.network or Network(), f".{snapshot.host.lower().partition('.')[2]}"
    routine = {*map(str.lower, network.everyday), *network.addresses}
    for trace in traces:
        is_foreign_name = trace.kind == "domain" and "." in trace.value and not f".{trace.value}".endswith(own_domain)
        is_telling = _is_telling(trace) if trace.kind == "address" else is_foreign_name and not host_tags(trace.value)
        if is_telling and trace.value not in routine:
            yield Mark(
                trace.value, "destination", snapshot.time, _MONTH if "local" in host_tags(trace.value) else _ALWAYS
            )


def _is_telling(trace: Trace) -> bool:
    address, port = parse_address(usable_address(trace.value)), int(trace.detail or 0)
    if address is None or address.is_link_local:
        return False
    is_routine = port in _INFRASTRUCTURE_PORTS or port >= _FIRST_RPC_PORT or trace.detail in WAYS_IN
    tags = host_tags(trace.value)
    return tags.isdisjoint(("noise", "shared")) and not (is_routine and "local" in tags)
