"""Processes, hosts and snapshots as state format 1 held them."""

import re

import msgspec
from msgspec.structs import replace

from feature_spec.destinations import DESTINATION_KINDS, destination_of, with_destination
from feature_spec.event import FILE_CHANGES, Event
from feature_spec.file_activity import _name_key as name_key
from feature_spec.host import HostState
from feature_spec.indicators import all_indicators
from feature_spec.kept_text import digest, keep_action, keep_command, keep_name, keep_text
from feature_spec.process import DETAIL_SEPARATORS, Action, Identity, Process, Snapshot

# Format 1 cut a parent's command line at 1,024 characters without a mark, and masking then changed its length a little.
_MAYBE_CUT_PARENT_COMMAND = 960
# What follows a cut may be the rest of a secret or of an encoded command, which masking can no longer recognise.
_WORD_AFTER_CUT = re.compile(r"…\S+")


def upgrade_host(blob: bytes) -> HostState:
    """A stored host. Format 1 did not know who reported an event, so it is the host's own table."""
    state = msgspec.msgpack.decode(blob, type=HostState)
    return replace(state, name=keep_name(state.name))


def upgrade_process(blob: bytes) -> Process:
    """A stored process, ready for its next event."""
    process = msgspec.msgpack.decode(blob, type=Process)
    process.who, process.host = _identity(process.who), keep_name(process.host)
    process.ancestors = tuple(map(_ancestor, process.ancestors))
    process.examples = _examples(process.examples)
    process.timeline = [_action(action) for action in process.timeline]
    process.destinations = _destinations(process.who, process.timeline, process.facts.get("connections_made", 0))
    process.provenance = process.provenance and {_fact(name): 1 for name in process.provenance}
    if files := process.files:
        files.folders_by_name = {name_key(name): count for name, count in files.folders_by_name.items()}
        files.files_by_extension = {name_key(name): count for name, count in files.files_by_extension.items()}
    return process


def upgrade_snapshot(snapshot: Snapshot) -> Snapshot:
    """A snapshot that was decoded from format 1, in today's form."""
    timeline = [_action(action) for action in snapshot.timeline]
    return replace(
        snapshot,
        host=keep_name(snapshot.host),
        who=_identity(snapshot.who),
        facts={_fact(name): count for name, count in snapshot.facts.items()},
        ancestors=tuple(map(_ancestor, snapshot.ancestors)),
        examples=_examples(snapshot.examples),
        timeline=tuple(timeline),
        destinations=_destinations(snapshot.who, timeline, snapshot.facts.get("connections_made", 0)),
    )


def _identity(who: Identity) -> Identity:
    command, command_digest = keep_command(_WORD_AFTER_CUT.sub("…", who.command_line))
    if "…" in command or (who.started is None and len(who.command_line) >= _MAYBE_CUT_PARENT_COMMAND):
        # The rest of the command is gone, so no other can be known to be the same.
        command_digest = digest(who.id)
    image, user = keep_text(who.image), keep_text(who.user)
    return Identity(who.id, keep_name(who.uid), who.pid, image, command, user, who.started, "", "", command_digest)


def _ancestor(who: Identity) -> Identity:
    return replace(_identity(who), command_line=_short_command(who.command_line), command_digest="")


def _short_command(command: str) -> str:
    return keep_text(_WORD_AFTER_CUT.sub("…", command))


def _fact(name: str) -> str:
    """A provenance fact's name holds text from the telemetry."""
    view, colon, value = name.partition(":")
    return view + colon + keep_text(value)


def _action(old: Action) -> Action:
    """Format 1 joined an action's target and detail into one text."""
    target, detail = old.target, old.detail
    separator = DETAIL_SEPARATORS.get(old.kind, "" if old.kind in FILE_CHANGES else ", ")
    if separator and separator in target and not detail:
        target, _, detail = target.rpartition(":") if separator == ":" else target.partition(separator)
    return keep_action(Event(old.kind, old.time, target=target, detail=detail))  # type: ignore[arg-type]


def _examples(examples: dict[str, str]) -> dict[str, str]:
    return {name: _example(name, text) for name, text in examples.items()}


def _example(fact: str, text: str) -> str:
    if fact.startswith("children."):
        return _short_command(text)
    indicator = all_indicators().get(fact)
    if indicator and any("registry" in conditions for conditions in indicator.when):
        return _action(Action(0.0, "registry_set", text)).text
    return keep_text(text)


def _destinations(who: Identity, timeline: list[Action], connections_made: float) -> tuple[str, ...]:
    """Those that the timeline shows. If there were more connections, a last entry says that they are not known."""
    contacts = [action for action in timeline if action.kind in DESTINATION_KINDS]
    known: tuple[str, ...] = ()
    for action in contacts:
        known = with_destination(known, destination_of(action.kind, action.target, action.detail), who.id)
    return with_destination(known, f"more:{who.id}", who.id) if connections_made > len(contacts) else known
