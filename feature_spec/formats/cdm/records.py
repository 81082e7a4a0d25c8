"""DARPA Transparent Computing records, CDM 17 to 20, from JSON or Avro."""

import uuid
from typing import Any, ClassVar, Self

import msgspec

from feature_spec.cache import cached
from feature_spec.event import Event, Kind, base_name
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.checkpoint import ResumeState
from feature_spec.reading.values import parse_guid, parse_id, parse_time, text_of
from feature_spec.text.masking import mask_secrets

MAX_REMEMBERED_OBJECTS = 20_000

_FILE_KINDS: dict[str, Kind] = {
    "EVENT_CREATE_OBJECT": "file_create",
    "EVENT_WRITE": "file_write",
    "EVENT_TRUNCATE": "file_write",
    "EVENT_UNLINK": "file_delete",
    "EVENT_LOADLIBRARY": "module_load",
}
_KEY_KINDS: dict[str, Kind] = {
    "EVENT_CREATE_OBJECT": "registry_create",
    "EVENT_WRITE": "registry_set",
    "EVENT_UNLINK": "registry_delete",
}
_FLOW_EVENTS = frozenset({"EVENT_ACCEPT", "EVENT_SENDTO", "EVENT_SENDMSG", "EVENT_RECVFROM", "EVENT_RECVMSG"})
_O_CREAT = {"bsd": 0x200, "linux": 0x40}


class ProvenanceObject(msgspec.Struct, array_like=True, gc=False):
    """A subject, file, key or flow that later events name only by its id."""

    kind: str
    name: str = ""
    number: int | None = None
    parent: str = ""


class KnownObjects(ResumeState, dict=True):
    """The objects that earlier records defined, by their ids."""

    name: ClassVar[str] = "cdm"
    spans_messages: ClassVar[bool] = True
    objects: dict[str, ProvenanceObject] = {}  # noqa: RUF012

    def masked(self) -> Self:
        """A copy with each name masked. It is stored often, so only the names that are new are looked at."""
        names = {one.name for one in self.objects.values()}
        secret = {name for name in names - getattr(self, "_harmless_names", set()) if mask_secrets(name) != name}
        self._harmless_names = names - secret
        if not secret:
            return self
        changed = {
            key: msgspec.structs.replace(one, name=mask_secrets(one.name))
            for key, one in self.objects.items()
            if one.name in secret
        }
        return msgspec.structs.replace(self, objects=self.objects | changed)


_UNKNOWN = ProvenanceObject("unknown")


def read(record: Any, state: KnownObjects, out: Batch) -> None:
    """Read one record: an event, or the definition of an object."""
    name, body = _branch(record.get("datum") if isinstance(record, dict) else None)
    if not isinstance(body, dict):
        raise BadRecord("unknown_record", "a CDM record without a datum")
    name = name.rpartition(".")[2]
    if name == "Event":
        event = _event(record, body, state)
        if event is None:
            out.skipped["cdm_event_without_subject"] += 1
        else:
            out.events.append(event)
        return
    remembered = _object(name, body)
    if remembered:
        _remember(state, _uuid(body.get("uuid")), remembered)
    command = _text(body.get("cmdLine"))
    started = _plain(body.get("startTimestampNanos"))
    if remembered and remembered.kind == "process" and command and started:
        start = _acting("process_start", parse_time(started), record, body, _uuid(body.get("uuid")), state)
        start.command_line = command
        out.events.append(start)
    else:
        out.skipped["cdm_definition"] += 1


def _branch(union: object) -> tuple[str, Any]:
    """A union's type name and value: a pair from Avro, an object with one key from JSON."""
    if isinstance(union, dict) and len(union) == 1:
        union = next(iter(union.items()))
    return (str(union[0]), union[1]) if isinstance(union, tuple) else ("", union)


def _plain(union: object) -> Any:
    if type(union) is tuple:
        return union[1]
    return next(iter(union.values())) if type(union) is dict and len(union) == 1 else union


def _text(union: object) -> str:
    return "" if union is None else text_of(_plain(union))


def _number(union: object) -> int | None:
    text = _text(union)
    return None if text.startswith("-") else parse_id(text)


def _uuid(union: object) -> str:
    value = _plain(union)
    if isinstance(value, bytes):
        return _uuid_of_bytes(value) if len(value) == 16 else parse_guid(value.hex())
    return parse_guid(text_of(value))


@cached(8192)
def _uuid_of_bytes(value: bytes) -> str:
    return parse_guid(str(uuid.UUID(bytes=value)))


def _properties(body: object) -> dict[str, Any]:
    properties = body.get("properties") if isinstance(body, dict) else None
    if isinstance(properties, dict) and isinstance(properties.get("map"), dict):
        return properties["map"]
    return properties if isinstance(properties, dict) else {}


def _object(name: str, body: dict[str, Any]) -> ProvenanceObject | None:
    if name == "Subject":
        properties = _properties(body)
        image = _text(properties.get("path") or properties.get("name")) or _first_word(_text(body.get("cmdLine")))
        kind = "process" if _text(body.get("type")) in ("SUBJECT_PROCESS", "") else "thread"
        return ProvenanceObject(kind, image, _number(body.get("cid")), _uuid(body.get("parentSubject")))
    if name == "Host":
        return ProvenanceObject("host", _text(body.get("hostName")))
    if name == "NetFlowObject":
        return ProvenanceObject("flow", _text(body.get("remoteAddress")), _number(body.get("remotePort")))
    if name == "RegistryKeyObject":
        return ProvenanceObject("key", _text(body.get("key")))
    if name == "FileObject":
        properties = _properties(body.get("baseObject"))
        path = _text(properties.get("path") or properties.get("filename"))
        return ProvenanceObject("file", path) if path else None
    return None


def _first_word(command: str) -> str:
    return command[1:].partition('"')[0] if command.startswith('"') else command.partition(" ")[0]


def _remember(state: KnownObjects, key: str, thing: ProvenanceObject) -> None:
    thing.name = bound_field(thing.name)
    known = state.objects
    known[key] = thing
    if len(known) > MAX_REMEMBERED_OBJECTS:
        # Files and flows are many and short-lived, so they go before processes and hosts.
        by_worth = sorted(known, key=lambda name: (known[name].kind == "host", known[name].kind == "process"))
        for name in by_worth[: MAX_REMEMBERED_OBJECTS // 4]:
            del known[name]


def _acting(kind: Kind, time: float, record: Any, body: dict[str, Any], subject: str, state: KnownObjects) -> Event:
    """An event with its host and acting process filled in."""
    known = state.objects
    properties = _properties(body)
    process = known.get(subject, _UNKNOWN)
    if process.kind == "thread" and process.parent:
        subject, process = process.parent, known.get(process.parent, _UNKNOWN)
    # The id names the host even where the Host record was in an earlier file.
    host = _uuid(body.get("hostId") or record.get("hostId") or properties.get("host"))
    image, executing = process.name, _text(properties.get("exec"))
    if executing and not base_name(image).startswith(executing):
        image = executing
    parent = known.get(process.parent, _UNKNOWN)
    return Event(
        kind,
        time,
        host,
        subject,
        process.number,
        image,
        parent_uid=process.parent,
        parent_pid=_number(properties.get("ppid")) if parent.number is None else parent.number,
        parent_image=parent.name,
    )


def _event(record: Any, body: dict[str, Any], state: KnownObjects) -> Event | None:
    subject = _uuid(body.get("subject"))
    if not subject:
        return None
    event = _acting("other", parse_time(_plain(body.get("timestampNanos"))), record, body, subject, state)
    event.operation = operation = _text(body.get("type"))[:64]
    properties = _properties(body)
    object_id = _uuid(body.get("predicateObject"))
    thing = state.objects.get(object_id, _UNKNOWN)
    path = _text(body.get("predicateObjectPath")) or (thing.name if thing.kind == "file" else "")
    if path == "<unknown>":
        path = ""
    if operation == "EVENT_EXECUTE":
        event.kind, event.image = "process_start", path or event.image
        event.command_line = _text(properties.get("cmdLine") or properties.get("CommandLine"))
        if event.uid in state.objects:
            state.objects[event.uid].name = bound_field(event.image)
    elif operation in ("EVENT_FORK", "EVENT_CLONE"):
        if thing.kind == "process":
            thing.parent, thing.name = thing.parent or event.uid, thing.name or bound_field(event.image)
    elif operation == "EVENT_EXIT":
        event.kind = "process_exit"
    elif operation == "EVENT_CONNECT" or operation in _FLOW_EVENTS:
        flow = thing if thing.kind == "flow" else _UNKNOWN
        event.target = _text(properties.get("address")) or flow.name
        event.detail = _text(properties.get("port")) or str(flow.number or "")
        if operation == "EVENT_CONNECT" and event.target:
            event.kind = "network_connect"
    elif thing.kind == "key" and operation in _KEY_KINDS:
        event.kind, event.target = _KEY_KINDS[operation], thing.name
    elif path and _text(properties.get("return_value")) != "-1":
        _as_file_event(event, path, body, "bsd" if "FREEBSD" in _text(record.get("source")) else "linux")
        if event.kind in ("file_create", "file_write") and object_id:
            _remember(state, object_id, ProvenanceObject("file", path))
    return event


def _as_file_event(event: Event, path: str, body: dict[str, Any], system: str) -> None:
    kind = _FILE_KINDS.get(event.operation)
    if event.operation == "EVENT_RENAME":
        event.detail = _text(body.get("predicateObject2Path"))
        kind = "file_rename" if event.detail else None
    elif event.operation == "EVENT_OPEN":
        flags = _open_flags(body)
        kind = "file_create" if flags & _O_CREAT[system] else "file_write" if flags & 3 else "file_read"
    if kind:
        event.kind, event.target = kind, path


def _open_flags(body: dict[str, Any]) -> int:
    parameters = _plain(body.get("parameters"))
    for parameter in parameters if isinstance(parameters, list) else []:
        if isinstance(parameter, dict) and _text(parameter.get("name")) == "flags":
            value = _plain(parameter.get("valueBytes"))
            try:
                return int.from_bytes(value) if isinstance(value, bytes) else int(value, 16)
            except (TypeError, ValueError):
                return 0
    return 0
