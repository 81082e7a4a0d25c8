"""What the pattern of a process's connections shows."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from statistics import median

from feature_spec.knowledge.programs import is_a
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.knowledge import host_tags, is_public, path_tags
from feature_spec.sandbox.launch import is_guests_program
from feature_spec.sandbox.run import GuestEvent, GuestProcess, Traffic, behaviour
from feature_spec.text.addresses import is_address

_BEATS = 5
_SHORTEST_BEAT_SECONDS = 1.0
# Implants vary their pauses on purpose, by about this share.
_JITTER = 0.35
_ADDRESSES_OF_A_SCAN = 30
_NAMES_OF_A_GENERATOR = 20
_WEB_PORTS = ("", "0", "80", "443")
# Names, time, calls and finding peers.
_ROUTINE_PORTS = (*_WEB_PORTS, "53", "123", "137", "853", "1900", "3478", "5353", "19302")


def is_foreign(host: str) -> bool:
    """Whether a host is on the internet, and not one that any guest contacts."""
    return is_public(host) and "noise" not in host_tags(host)


def network_behaviours(process: GuestProcess, traffic: Traffic) -> Iterator[GuestEvent]:
    """The behaviours of one process."""
    connections = list(process.did("network_connect"))
    contacts = [(act, host_of(act.target)) for act in process.did("url")] + [(act, act.target) for act in connections]
    contacts += [(act, act.target) for act in process.did("dns_query")]
    foreign = [(act, host) for act, host in contacts if is_foreign(host)]
    if not contacts:
        return
    yield from _by_script_or_document(process, foreign)
    for act in process.did("shellcode"):
        if is_foreign(act.target):
            yield behaviour(act.time, "called out from bare memory to", act.target)
    for act, host in foreign:
        if "own_address" in host_tags(host):
            yield behaviour(act.time, "asked for its address at", host)
    failed = {act.target.lower().rstrip("."): act for act in process.did("unresolved") if is_foreign(act.target)}
    if len({tuple(name.split(".")[-2:]) for name in failed}) >= _NAMES_OF_A_GENERATOR:
        yield behaviour(max(act.time for act in failed.values()), "tried made-up names:", str(len(failed)))
    looked_up = {address for addresses in traffic.names.values() for address in addresses}
    beacon = _beacon(connections, list(process.did("url")), looked_up)
    yield from filter(None, (beacon or _scan(connections) or _odd_port(connections), _bare_request(process)))


def _by_script_or_document(process: GuestProcess, foreign: list[tuple[GuestEvent, str]]) -> Iterator[GuestEvent]:
    if not is_guests_program(process):
        return
    if is_a("document_host", process.program):
        for act, _ in foreign:
            saved = path_tags(act.detail) if act.kind == "url" else frozenset()
            if process.program == "eqnedt32" or not saved.isdisjoint(("program", "script")):
                yield behaviour(act.time, "fetched from a document:", act.target)
    elif is_a("script_host", process.program) and process.start.staged and foreign:
        # Where the sample gave the command, that is judged instead.
        yield behaviour(foreign[0][0].time, "fetched from a script:", foreign[0][0].target)


def _scan(connections: list[GuestEvent]) -> GuestEvent | None:
    by_port: dict[str, set[str]] = defaultdict(set)
    for act in connections:
        if act.detail not in _ROUTINE_PORTS and is_address(act.target):
            by_port[act.detail].add(act.target)
            if len(by_port[act.detail]) == _ADDRESSES_OF_A_SCAN:
                return behaviour(act.time, "scanned port", act.detail)
    return None


def _beacon(connections: list[GuestEvent], requests: list[GuestEvent], looked_up: set[str]) -> GuestEvent | None:
    """An updater without a network retries as steadily, so only a bare address or an odd port makes it a beacon."""
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    for act in (*connections, *requests):
        host, port = (host_of(act.target), "") if act.kind == "url" else (act.target, act.detail)
        seen = times[host, port]
        if (port in _WEB_PORTS or port not in _ROUTINE_PORTS) and (
            not seen or act.time - seen[-1] >= _SHORTEST_BEAT_SECONDS
        ):
            seen.append(act.time)
    polled = None
    for (host, port), seen in times.items():
        pauses = [later - earlier for earlier, later in pairwise(seen)]
        if len(seen) < _BEATS or not is_foreign(host):
            continue
        usual = median(pauses)
        if sum(abs(pause - usual) <= _JITTER * usual for pause in pauses) >= 0.75 * len(pauses):
            place = f"{host}:{port}" if port else host
            is_bare = is_address(host) and bool(looked_up) and host not in looked_up
            if is_bare or port not in _WEB_PORTS or (is_address(host) and not port):
                return behaviour(seen[-1], "beaconed to", place)
            polled = behaviour(seen[-1], "polled", place)
    return polled


def _bare_request(process: GuestProcess) -> GuestEvent | None:
    for act in process.did("url"):
        host = host_of(act.target)
        if is_address(host) and is_foreign(host) and host not in process.start.command_line:
            return behaviour(act.time, "asked a bare address for", act.target)
    return None


def _odd_port(connections: list[GuestEvent]) -> GuestEvent | None:
    odd = next((act for act in connections if act.detail not in _ROUTINE_PORTS and is_foreign(act.target)), None)
    return odd and behaviour(odd.time, "called the odd port", f"{odd.target}:{odd.detail}")
