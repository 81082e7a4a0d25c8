"""What a case gives a responder to block, hunt for or read: its observables and its decoded script."""

import base64
import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from agent.detection.named_hosts import hosts_named_in, is_elsewhere
from feature_spec.event import FILE_CHANGES, RECORDING_SCOPE, base_name
from feature_spec.knowledge.programs import is_in
from feature_spec.process import MORE_DESTINATIONS, Identity, Process, Snapshot
from feature_spec.processes.timeline import TARGETS_PER_KIND
from feature_spec.text.addresses import is_address
from feature_spec.text.masking import mask_secrets
from feature_spec.text.masking.encoded_commands import script_in

TraceKind = Literal["hash", "address", "domain", "url", "file", "registry_key", "source_address", "source_computer"]

_URL = re.compile(r"\b(?:https?|ftp)://(\[[0-9a-f:]+\]|[\w.-]+)(?::\d+)?(?:/[^\s\"'`<>|;(),]*)?", re.IGNORECASE)
# Base64 that the command itself decodes.
_BASE64 = r"([A-Za-z0-9+/]{16,}+={0,2})"
_DECODED_LITERAL = re.compile(
    rf"(?:FromBase64String|b64decode|base64_decode)\(\s*b?['\"]+{_BASE64}"
    rf"|(?<![A-Za-z0-9+/]){_BASE64}['\"]?\s*\|\s*base64\s+-(?:d|-decode)",
    re.IGNORECASE,
)


class Trace(NamedTuple):
    """One observable. `detail` is a hash's algorithm, an address's port, or what a key was set to."""

    kind: TraceKind
    value: str
    detail: str = ""


def host_name(snapshot: Snapshot | Process) -> str:
    """What a person knows the host by. A sandbox run goes by its sample, and a nameless recording by its file."""
    if isinstance(snapshot, Snapshot) and snapshot.sample:
        return snapshot.sample.name or snapshot.host
    if snapshot.host.startswith(RECORDING_SCOPE) and snapshot.origin and snapshot.origin.source not in ("", "-"):
        return base_name(snapshot.origin.source)
    return snapshot.host


def hashes_of(who: Identity) -> dict[str, str]:
    """The program's digests, by algorithm."""
    return {name: value for name, _, value in (one.partition("=") for one in who.hashes.split(",")) if value}


def decoded_script(snapshot: Snapshot) -> str:
    """The script that it ran, as a log gave it or as its command encodes it. It is masked."""
    command = snapshot.who.command_line
    if script := snapshot.script or script_in(command):
        return script
    if found := _DECODED_LITERAL.search(command):
        encoded = (found[1] or found[2]).rstrip("=")
        raw = base64.b64decode(encoded[: len(encoded) - (len(encoded) % 4 == 1)] + "==")
        text = raw.decode("utf-16-le" if raw[1:2] == b"\0" else "utf-8", errors="replace")
        return "" if "\ufffd" in text[:-1] else mask_secrets(text)
    return ""


def traces_of(snapshot: Snapshot) -> list[Trace]:
    """The process's own program, unless that came with the system, where it came from, and what it reached for."""
    parts = _of_program, _of_logon, _of_network, _of_changes
    return list(dict.fromkeys(trace for part in parts for trace in part(snapshot)))


def kinds_kept_in_part(snapshot: Snapshot) -> Iterator[TraceKind]:
    """The kinds of which the process has filled its room, so that `traces_of` may lack some."""
    kept = Counter(event.kind for event in snapshot.timeline)
    if any(kept[kind] >= TARGETS_PER_KIND for kind in FILE_CHANGES - {"file_delete"}):
        yield "file"
    if kept["registry_set"] >= TARGETS_PER_KIND:
        yield "registry_key"
    if any(destination.startswith(MORE_DESTINATIONS) for destination in snapshot.destinations):
        yield from ("address", "domain")


def _of_program(snapshot: Snapshot) -> Iterator[Trace]:
    who = snapshot.who
    if snapshot.sample and snapshot.sample.sha256:
        yield Trace("hash", snapshot.sample.sha256, "sha256")
    if who.image != base_name(who.image) and not is_in("common", who.image):
        yield Trace("file", who.image)
        yield from (Trace("hash", value, name) for name, value in hashes_of(who).items())


def _of_logon(snapshot: Snapshot) -> Iterator[Trace]:
    if snapshot.logon and snapshot.logon.address:
        yield Trace("source_address", snapshot.logon.address)
    if snapshot.logon and snapshot.logon.computer:
        yield Trace("source_computer", snapshot.logon.computer)


def _of_network(snapshot: Snapshot) -> Iterator[Trace]:
    for destination in snapshot.destinations:
        address, _, port = destination.rpartition(":")
        if port.isdigit() and is_address(address):
            yield Trace("address", address, port)
        elif not destination.startswith(MORE_DESTINATIONS) and not f"{snapshot.host.lower()}.".startswith(
            f"{destination}."
        ):
            yield _host_trace(address if port.isdigit() and "." in address else destination)
    planted = ((plant.what, "") for plant in snapshot.planted if plant.kind not in ("file", "injection"))
    for command, script in ((snapshot.who.command_line, decoded_script(snapshot)), *planted):
        for url in _URL.finditer(f"{command} {script}"):
            yield Trace("url", url[0])
            yield _host_trace(url[1].strip("[]").lower())
        named = (one for one in hosts_named_in(command, script) if is_elsewhere(one.name, snapshot.host))
        yield from (_host_trace(*one) for one in named)


def _host_trace(name: str, port: str = "") -> Trace:
    return Trace("address", name, port) if is_address(name) else Trace("domain", name)


def _of_changes(snapshot: Snapshot) -> Iterator[Trace]:
    yield from (Trace("file", plant.what) for plant in snapshot.planted if plant.kind == "file")
    for kept in snapshot.timeline:
        if kept.kind == "registry_set":
            yield Trace("registry_key", kept.target, kept.detail)
        elif kept.kind in FILE_CHANGES and kept.kind != "file_delete":
            yield Trace("file", (kept.kind == "file_rename" and kept.detail) or kept.target)
