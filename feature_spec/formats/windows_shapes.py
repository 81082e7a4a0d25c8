"""Unwraps the many shapes in which Windows events are exported."""

import re
from collections.abc import Container, Iterator
from functools import lru_cache
from typing import Any

import orjson

from feature_spec.formats.batch import BadRecord
from feature_spec.formats.values import PLACEHOLDERS, text_of
from feature_spec.formats.windows import Fields

# Other names of each field, best first. Windows' own name ranks above them all.
_ALIASES = {
    "EventID": ("event_id", "event.code", "eventcode", "event id", "id"),
    "Channel": ("log_name", "logname", "provider_name", "providername", "provider.name", "provider", "event.provider",
                "sourcename", "source_name"),
    "Hostname": ("computer", "computer_name", "computername", "machinename", "host.name", "host.hostname"),
    "TimeCreated": ("timecreated.systemtime", "systemtime", "@timestamp", "timegenerated", "eventtime", "_time",
                    "timestamp", "time"),
    "ProcessGuid": ("process.entity_id",),
    "ProcessId": ("process.pid",),
    "Image": ("process.executable",),
    "CommandLine": ("process.command_line",),
    "OriginalFileName": ("process.pe.original_file_name",),
    "MD5": ("process.hash.md5", "hash.md5"),
    "SHA1": ("process.hash.sha1", "hash.sha1"),
    "SHA256": ("process.hash.sha256", "hash.sha256"),
    "User": ("user.name",),
    "ParentProcessGuid": ("process.parent.entity_id",),
    "ParentProcessId": ("process.parent.pid",),
    "ParentImage": ("process.parent.executable",),
    "ParentCommandLine": ("process.parent.command_line",),
    "TargetFilename": ("file.path",),
    "ImageLoaded": ("file.path", "dll.path"),
    "Signed": ("file.code_signature.signed",),
    "TargetObject": ("registry.path",),
    "Details": ("registry.data.strings",),
    "DestinationIp": ("destination.ip",),
    "DestinationPort": ("destination.port",),
    "Initiated": ("network.direction",),
    "QueryName": ("dns.question.name",),
    "PipeName": ("file.name",),
    "Message": (),
}  # fmt: skip
_WRAPPERS = re.compile(
    r"^(?:_source\.|result\.)?"
    r"(?:(?:event\.|payload\.)?(?:system|eventdata)\.|(?:winlog\.)?event_data\.|winlog\.(?=\w+$))?"
)
_DECORATION = re.compile(r"#attributes\.|\.#text$|\.keyword$|(?<=\.)@(?!timestamp)")
_EMBEDDED = frozenset({"eventdata", "payload", "_raw"})
_MESSAGE_LINE = re.compile(r"^(\w+): ([^\r\n]*)", re.MULTILINE)
_MAX_DEPTH = 6


def _ranked_names() -> dict[str, list[tuple[str, int]]]:
    names: dict[str, list[tuple[str, int]]] = {}
    for field in (*Fields.__struct_fields__, "Message"):
        for rank, name in enumerate((field.lower(), *_ALIASES.get(field, ()))):
            names.setdefault(name, []).append((field, rank))
    return names


_NAMES = _ranked_names()


def without_wrappers(key: str) -> str:
    """A dotted key in lower case, without what its exporter has put around the field's name."""
    return _WRAPPERS.sub("", _DECORATION.sub("", key.strip().lower()))


def writer_key(keys: Container[str]) -> str | None:
    """Beside a thread id of the same spelling, a process id is the log writer's (NXLog, EvtxECmd, PowerShell)."""
    return "ProcessId" if "ThreadId" in keys else "ProcessID" if "ThreadID" in keys else None


@lru_cache(maxsize=4096)
def fields_named(key: str) -> list[tuple[str, int]]:
    """The fields that a dotted key can fill, each with its rank."""
    name = without_wrappers(key)
    spelt_out = _NAMES.get(name) or _NAMES.get(name.replace(" ", "_"))
    if spelt_out or name == "process_id":  # Winlogbeat's `process_id` is the log writer's.
        return spelt_out or []
    return _NAMES.get(name.replace(" ", "").replace("_", ""), [])


def unwrap(leaves: dict[str, object]) -> Fields:
    """The fields of a record, wherever and under whatever names its exporter put them."""
    values: dict[str, str] = {}
    ranks: dict[str, int] = {}
    writer = writer_key(leaves)
    for key, value in leaves.items():
        for field, rank in fields_named(key[:128]):
            text = text_of(value[0] if isinstance(value, list) and value else value)
            if rank < ranks.get(field, 99) and key != writer and text not in PLACEHOLDERS:
                values[field], ranks[field] = text, rank
    message = values.pop("Message", "")
    if "ProcessId" not in values and "SourceProcessId" not in values:
        for name, text in _MESSAGE_LINE.findall(message):
            if name in Fields.__struct_fields__:
                values.setdefault(name, text)
    if ranks.get("EventID", 0) > _ALIASES["EventID"].index("id") and "Channel" not in values:
        del values["EventID"]  # Any JSON may have an `id`.
    return Fields(**values)


def leaves_of(record: dict[str, Any]) -> dict[str, object]:
    """Every value of a record, under its dotted key."""
    return dict(_leaves(record, "", 0))


def with_message_lines(leaves: dict[str, object]) -> dict[str, object]:
    """A Sysmon record that is only a message gives that one's lines too."""
    message = leaves.get("Message") or leaves.get("message")
    if isinstance(message, str) and "\nUtcTime: " in message and not any(key.endswith("Image") for key in leaves):
        return {f"eventdata.{name}": text for name, text in _MESSAGE_LINE.findall(message)} | leaves
    return leaves


def _leaves(node: dict[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, object]]:
    for key, value in node.items():
        if isinstance(value, str):
            if key.lower() not in _EMBEDDED or depth >= _MAX_DEPTH:
                yield prefix + key, value
            else:
                yield from _leaves(_parse_embedded(value), "eventdata.", depth + 1)
        elif key.lower() == "data" and isinstance(value, list | dict):
            yield from _data_entries(value if isinstance(value, list) else [value])
        elif isinstance(value, dict):
            if depth < _MAX_DEPTH:
                yield from _leaves(value, f"{prefix}{key}.", depth + 1)
        else:
            yield prefix + key, value


def _data_entries(entries: list[Any]) -> Iterator[tuple[str, object]]:
    """Older logs give their values no names. Those are all one field, `Data`."""
    unnamed: list[object] = []
    for entry in entries:
        text = entry.get("#text") if isinstance(entry, dict) else entry
        if isinstance(entry, dict) and (name := text_of(entry.get("@Name", entry.get("Name")))):
            yield f"eventdata.{name}", text
        else:
            unnamed += text if isinstance(text, list) else [text]
    if unnamed:
        yield "eventdata.data", unnamed


def _parse_embedded(text: str) -> dict[str, Any]:
    from feature_spec.formats.windows_xml import parse_element

    if text.startswith("<"):
        return parse_element(text_of(text))
    try:
        parsed = orjson.loads(text_of(text)) if text.startswith("{") else {}
    except orjson.JSONDecodeError as error:
        raise BadRecord("broken_record", f"the embedded event data is not valid JSON ({error.msg})") from error
    return parsed
