"""Processes, hosts and snapshots as state format 1 held them."""

import re
from typing import Any, cast

import msgspec
from msgspec.structs import replace

from agent.store.migrations.masking_again import mask_fact
from feature_spec.event import FILE_CHANGES, Event, Kind, Sensor
from feature_spec.knowledge.file_names import tally_key
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import DETAIL_SEPARATORS, MORE_DESTINATIONS, Identity, KeptEvent, Process, Snapshot
from feature_spec.processes.destinations import DESTINATION_KINDS, destination_of, with_destination
from feature_spec.processes.host import run_key
from feature_spec.processes.timeline import add_to_timeline, is_new_sample
from feature_spec.text.kept_text import digest, keep_command, keep_name, keep_text, kept_event

# Format 1 cut a parent's command line at 1,024 characters without a mark, and masking then changed its length a little.
_MAYBE_CUT_PARENT_COMMAND = 960
# What follows a cut may be the rest of a secret or of an encoded command, which masking can no longer recognise.
_WORD_AFTER_CUT = re.compile(r"…\S+")
# Format 1 kept this many first events for good.
_LASTING_EVENTS = 10
_HELD_BACK_IN_FORMAT_2 = frozenset(
    {"repeated_name_folders", "note_folders", "lone_note_folders", "note_wording", "ransom_note_folders"}
    | {"extension_added", "extension_added_types", "one_unknown_extension", "unknown_extension_folders"}
    | {"unknown_extensions"}
)


class _Files(msgspec.Struct, array_like=True):
    last_time: float
    recent: dict[int, bool] = {}
    folders_by_name: dict[str, int] = {}
    files_by_extension: dict[str, int] = {}
    document_types: list[str] = []
    inner_types: list[str] = []
    lone_notes: int = 0


class _Process(msgspec.Struct):
    who: Identity
    host: str
    tree: str
    ancestors: tuple[Identity, ...] = ()
    keys: list[str] = []
    # For each kind of sensor that logged its start: whether that gives a GUID.
    starts: list[bool] = []
    last_time: float = 0.0
    seen: int = 0
    events: int = 0
    exited: bool = False
    notable: bool = False
    facts: dict[str, int] = {}
    examples: dict[str, str] = {}
    timeline: list[KeptEvent] = []
    files: _Files | None = None
    last_delegation: float = 0.0
    provenance: dict[str, int] | None = None


def upgrade_host(blob: bytes) -> bytes:
    """A stored host. Format 1 did not know who reported an event, so it is the host's own table."""
    state = msgspec.msgpack.decode(blob)
    return msgspec.msgpack.encode(state | {"name": keep_name(state["name"])})


def upgrade_process(blob: bytes) -> Process:
    """A stored process, ready for its next event."""
    old = msgspec.msgpack.decode(blob, type=_Process)
    who, timeline = _identity(old.who), [_parted(kept) for kept in old.timeline]
    sensor: Sensor = "guid" if who.uid else "pid"
    process = Process(
        who,
        keep_name(old.host),
        old.tree,
        tuple(map(_ancestor, old.ancestors)),
        keys=tuple(_key(key, old.who, who) for key in old.keys),
        start_times={"guid" if has_guid else "pid": who.started or 0.0 for has_guid in old.starts},
        exited=old.exited,
        last_time=old.last_time,
        last_sensor=sensor,
        seen=old.seen,
        events=old.events,
        notable=old.notable,
        facts=old.facts | {mask_fact(name): 1 for name in old.provenance or ()},
        examples=_examples(old.examples),
        states=_states(old, sensor),
        destinations=_destinations(who, timeline, old.facts.get("connections_made", 0)),
    )
    for place, kept in enumerate(timeline):
        event = _event(kept)
        add_to_timeline(process, event, "", lasting=is_new_sample(process, event) or place < _LASTING_EVENTS)
    process.timeline = tuple(msgspec.structs.replace(kept, origin=None) for kept in process.timeline)
    return process


def upgrade_snapshot(snapshot: Snapshot) -> Snapshot:
    """A snapshot that was decoded from format 1, in today's form."""
    timeline = [_parted(kept) for kept in snapshot.timeline]
    return replace(
        snapshot,
        host=keep_name(snapshot.host),
        who=_identity(snapshot.who),
        facts={mask_fact(name): count for name, count in snapshot.facts.items()},
        ancestors=tuple(map(_ancestor, snapshot.ancestors)),
        examples=_examples(snapshot.examples),
        timeline=tuple(timeline),
        destinations=_destinations(snapshot.who, timeline, snapshot.facts.get("connections_made", 0)),
    )


def _key(key: str, old: Identity, who: Identity) -> str:
    """An index's key holds the image or the GUID, as they are kept."""
    if key.startswith("RUN "):
        return run_key(who.pid, who.image)
    if key.startswith("IMAGE "):
        return f"IMAGE {who.image.lower()}"
    return key.replace(old.uid, who.uid)


def _states(old: _Process, sensor: Sensor) -> dict[str, Any]:
    """The extractors' states as format 2 stores them: lists of their first fields, whatever those have become since."""
    states: dict[str, Any] = {}
    if files := old.files:
        folders = {tally_key(name): count for name, count in files.folders_by_name.items()}
        extensions = {tally_key(name): count for name, count in files.files_by_extension.items()}
        types, pairs = [files.document_types, files.inner_types], old.facts.get("documents_made_unknown", 0)
        # Format 1 held nothing back. What it has begun to count goes on counting until the burst ends.
        suspicion = [not _HELD_BACK_IN_FORMAT_2.isdisjoint(old.facts)]
        activity = [[files.recent], folders, extensions, *types, files.lone_notes, pairs, suspicion]
        last_change, paused_bursts, outgrown = [[[sensor, files.last_time]]], list[object](), [[], 0, True]
        states["file_work"] = [[activity, last_change], paused_bursts, outgrown]
    if any(name.startswith("children.") for name in old.facts):
        last_sign = [[[sensor, old.last_delegation]]]
        states["indicators"] = [last_sign]
    if old.provenance:
        states["provenance_views"] = [len(old.provenance)]
    return states


def _identity(old: Identity) -> Identity:
    command, command_digest = keep_command(_WORD_AFTER_CUT.sub("…", old.command_line))
    if "…" in old.command_line or (old.started is None and len(old.command_line) >= _MAYBE_CUT_PARENT_COMMAND):
        # The rest of the command is gone, so no other can be known to be the same.
        command_digest = digest(old.id)
    uid, image, user = keep_name(old.uid), keep_text(old.image), keep_text(old.user)
    return Identity(old.id, uid, old.pid, image, command, user, old.started, command_digest=command_digest)


def _ancestor(old: Identity) -> Identity:
    return replace(_identity(old), command_line=_short_command(old.command_line), command_digest="")


def _short_command(command: str) -> str:
    return keep_text(_WORD_AFTER_CUT.sub("…", command))


def _parted(old: KeptEvent) -> KeptEvent:
    """Format 1 joined an event's target and detail into one text."""
    target, detail = old.target, old.detail
    separator = DETAIL_SEPARATORS.get(old.kind, "" if old.kind in FILE_CHANGES else ", ")
    if separator and separator in target and not detail:
        target, _, detail = target.rpartition(":") if separator == ":" else target.partition(separator)
    return kept_event(_event(KeptEvent(old.time, old.kind, target, detail)))


def _event(kept: KeptEvent) -> Event:
    return Event(cast(Kind, kept.kind), kept.time, target=kept.target, detail=kept.detail)


def _examples(examples: dict[str, str]) -> dict[str, str]:
    return {name: _example(name, text) for name, text in examples.items()}


def _example(fact: str, text: str) -> str:
    if fact.startswith("children."):
        return _short_command(text)
    indicator = all_indicators().get(fact)
    if indicator and any("registry" in conditions for conditions in indicator.when):
        return _parted(KeptEvent(0.0, "registry_set", text)).text
    return keep_text(text)


def _destinations(who: Identity, timeline: list[KeptEvent], connections_made: float) -> tuple[str, ...]:
    """Those that the timeline shows. If there were more connections, a last entry says that they are not known."""
    contacts = [kept for kept in timeline if kept.kind in DESTINATION_KINDS]
    known: tuple[str, ...] = ()
    for kept in contacts:
        known = with_destination(known, destination_of(kept.kind, kept.target, kept.detail), who.id)
    return with_destination(known, MORE_DESTINATIONS + who.id, who.id) if connections_made > len(contacts) else known
