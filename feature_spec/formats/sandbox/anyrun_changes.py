"""What an ANY.RUN report says was done to files and keys: its lists of changes, and the events inside its incidents.

The lists name no renames, deletions or reads. An act may be in a list and in several incidents, and counts once.
"""

from collections.abc import Iterator
from typing import Any

from feature_spec.event import Kind
from feature_spec.formats.sandbox.anyrun_processes import Actors, act_of, mutex_in
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.formats.sandbox.report_values import hashes_in, number_in, word_in
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import objects_at, parse_guid, text_of
from feature_spec.sandbox.knowledge import file_key
from feature_spec.sandbox.run import FIRST_ERROR_STATUS, DroppedFile, GuestEvent, Run
from feature_spec.text.paths import true_path

MODIFIED_PARTS: Parts = {
    "files": values("process time filename size type") | {"hashes": values("md5 sha1 sha256")},
    "registry": values("process time operation key name value"),
}
EVENT_PARTS: Parts = values(
    "time operation type status name newname key value filename md5 sha1 sha256 cmdline cmdChild image"
)
_FILE_OPERATIONS: dict[str, Kind] = {
    "create": "file_create",
    "write": "file_write",
    "read": "file_read",
    "delete": "file_delete",
}


def read_changes(body: Any, run: Run, actors: Actors) -> None:
    """Give each act to its process."""
    inside = [
        (incident, act)
        for incident in objects_at(body, "incidents")
        for event in objects_at(incident, "events")
        for act in _acts_in(event, run)
    ]
    # An entry in the list of files names no operation. Like Sysmon's FileCreate, it is a new or rewritten file.
    listed = [(entry, _written(entry, entry.get("hashes"), run)) for entry in objects_at(body, "modified", "files")]
    listed += [(entry, _on_key(entry)) for entry in objects_at(body, "modified", "registry")]
    # The list has a renamed file under its new name, as if it had been written there.
    seen = {_identity(entry, GuestEvent("file_create", 0, act.detail)) for entry, act in inside if _is_rename(act)}
    for entry, act in listed:
        if not (seen and _identity(entry, act) in seen):
            actors.add(entry, act)
    seen.update(_identity(entry, act) for entry, act in listed if inside)
    for entry, act in inside:
        if act.target and (identity := _identity(entry, act)) not in seen:
            seen.add(identity)
            actors.add(entry, act)


def subject_of(incident: dict[str, Any]) -> str:
    """What an incident's first event was done to."""
    for event in objects_at(incident, "events")[:1]:
        return _key(event) or text_of(event.get("cmdline") or event.get("cmdChild") or event.get("filename"))
    return ""


def _is_rename(act: GuestEvent) -> bool:
    return act.kind == "file_rename"


def _identity(entry: dict[str, Any], act: GuestEvent) -> tuple[str, ...]:
    kind = "file_create" if act.kind == "file_write" else act.kind
    return parse_guid(text_of(entry.get("process"))), kind, file_key(act.target), act.detail


def _acts_in(event: dict[str, Any], run: Run) -> Iterator[GuestEvent]:
    """An event has no kind, and is known by its keys."""
    if event.get("key"):
        yield _on_key(event)
    elif event.get("filename"):
        yield _written(event, event, run)
    elif command := text_of(event.get("cmdline") or event.get("cmdChild")):
        yield act_of("spawn", event, command, _path(event.get("image")))
    elif word_in(event.get("type")) in ("mutex", "event"):
        yield from filter(None, [mutex_in(event)])
    elif path := _path(event.get("name")):
        kind = _FILE_OPERATIONS.get(word_in(event.get("operation")))
        if (number_in(text_of(event.get("status"))) or 0) & 0xFFFFFFFF >= FIRST_ERROR_STATUS:
            yield act_of("sought", event, path)
        elif new_path := _path(event.get("newname")):
            yield act_of("file_rename", event, path, new_path)
        else:
            yield act_of(kind or "opened", event, path)


def _path(value: object) -> str:
    return true_path(bound_field(text_of(value)))


def _written(entry: dict[str, Any], digests: object, run: Run) -> GuestEvent:
    path, hashes, is_program = _path(entry.get("filename")), hashes_in(digests), entry.get("type") == "executable"
    if hashes or is_program:
        run.dropped.append(DroppedFile(path, hashes, is_program))
    return act_of("file_create", entry, path)


def _key(entry: dict[str, Any]) -> str:
    return "\\".join(filter(None, (text_of(entry.get("key")), text_of(entry.get("name")))))


def _on_key(entry: dict[str, Any]) -> GuestEvent:
    operation = word_in(entry.get("operation"))
    if operation.startswith(("read", "open", "query", "enum")):
        return act_of("sought", entry, _key(entry))
    return act_of(
        "registry_delete" if "delete" in operation else "registry_set", entry, _key(entry), entry.get("value")
    )
