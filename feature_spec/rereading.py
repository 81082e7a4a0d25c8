"""Reads a snapshot's kept text and actions again, for an extractor that did not see its events the first time."""

from typing import cast

from msgspec.structs import replace

from feature_spec.event import Event, Kind
from feature_spec.process import MORE_DESTINATIONS, Action, Identity, Snapshot
from feature_spec.processes.destinations import DESTINATION_KINDS, destination_of
from feature_spec.spec import load_spec
from feature_spec.table import ProcessTable


def read_again(snapshot: Snapshot, extractor_name: str) -> Snapshot:
    """The snapshot, with the facts that one of its spec's extractors finds in its kept events as well.

    Its own facts stand: they were counted on every event, and on unmasked text.
    """
    spec, table = load_spec(snapshot.spec), ProcessTable([snapshot.spec])
    others = [extractor for name, extractor in spec.extractors.items() if name != extractor_name]
    table.observe(kept_events(snapshot))
    facts: dict[str, float] = {}
    examples: dict[str, str] = {}
    for process in table.changed.values():
        if process and process.events:
            read = spec.select(process.facts)
            facts |= {name: count for name, count in read.items() if not any(one.reads(name) for one in others)}
            examples |= {name: text for name, text in process.examples.items() if name in facts}
    return replace(snapshot, facts=facts | snapshot.facts, examples=examples | snapshot.examples)


def kept_events(snapshot: Snapshot) -> list[Event]:
    """The process's start, if that was logged, its timeline, and its other destinations. All their text is masked."""
    who = snapshot.who
    actor = Event("other", snapshot.time, snapshot.host, who.uid, who.pid, who.image, reporter=snapshot.reporter)
    events = [] if who.started is None else [_start(snapshot, replace(actor, time=who.started))]
    for action in (*snapshot.timeline, *_other_destinations(snapshot)):
        kind = cast(Kind, action.kind)
        events.append(replace(actor, kind=kind, time=action.time, target=action.target, detail=action.detail))
    return events


def _start(snapshot: Snapshot, actor: Event) -> Event:
    who, parent = snapshot.who, snapshot.ancestors[0] if snapshot.ancestors else Identity("")
    return replace(
        actor,
        kind="process_start",
        command_line=who.command_line,
        original_name=who.original_name,
        user=who.user,
        hashes=who.hashes,
        container=who.container,
        has_terminal=who.has_terminal,
        parent_uid=parent.uid,
        parent_pid=parent.pid,
        parent_image=parent.image,
        parent_command_line=parent.command_line,
    )


def _other_destinations(snapshot: Snapshot) -> list[Action]:
    shown = {
        destination_of(action.kind, action.target, action.detail)
        for action in snapshot.timeline
        if action.kind in DESTINATION_KINDS
    }
    others = (one for one in snapshot.destinations if one not in shown and not one.startswith(MORE_DESTINATIONS))
    return [_contact(destination, snapshot.time) for destination in others]


def _contact(destination: str, time: float) -> Action:
    address, _, port = destination.rpartition(":")
    # A loopback address, such as ::1, is kept without its port.
    if address and port.isdigit() and destination_of("network_connect", destination, port) != destination:
        return Action(time, "network_connect", address, port)
    is_address = bool(address) or destination.replace(".", "").isdigit()
    return Action(time, "network_connect" if is_address else "dns_query", destination)
