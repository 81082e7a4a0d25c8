"""Laurel, go-audit and Auditbeat. Each event is put back into the audit records that it was made from."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from feature_spec.formats.linux.auditd_fields import TEXT_FIELDS, Given, all_fields_in
from feature_spec.reading.batch import BadRecord, quoted
from feature_spec.reading.values import dig, objects_at, parse_time, text_of


class ShippedEvent(NamedTuple):
    """One audit event. Each record is its type and its fields."""

    node: str
    time: float
    records: list[tuple[str, Given]]
    # What the shipper has added.
    parent_image: str = ""
    container: str = ""


_RECORD_TYPE = re.compile(r"[A-Z][A-Z0-9_]{1,31}")
_LAUREL_ID = re.compile(r"(\d{1,11}\.\d{1,9}):\d+")
_ESCAPES = re.compile(r"(%[0-9A-Fa-f]{2}(?:%[0-9A-Fa-f]{2})*+)")
_UID = re.compile(r"uid=(?<!\Suid=)(\d+)")


def _fields(fields: Mapping[str, Any]) -> dict[str, str]:
    """As text. Only a field that holds text can be empty."""
    return {name: text for name, value in fields.items() if (text := text_of(value)) or name in TEXT_FIELDS}


def _arguments(words: Iterable[Any]) -> dict[str, str]:
    return {f"a{number}": text_of(word) for number, word in enumerate(words)}


def _socket_address(address: object, port: object) -> str:
    """As the kernel writes it, or nothing."""
    try:
        packed, port_bytes = ipaddress.ip_address(text_of(address)).packed, int(text_of(port)).to_bytes(2)
    except (ValueError, OverflowError):
        return ""
    family, gap = (b"\2\0", b"") if len(packed) == 4 else (b"\n\0", bytes(4))
    return (family + port_bytes + gap + packed).hex()


def from_go_audit(record: dict[str, Any]) -> ShippedEvent | None:
    """go-audit keeps the kernel's text, and names no host."""
    if "sequence" not in record or not isinstance(record["messages"], list):
        return None
    records: list[tuple[str, Given]] = []
    messages = objects_at(record, "messages")
    for message in messages:
        text = text_of(message.get("data"))
        name = text_of(dig(record, "uid_map", uid[1])) if (uid := _UID.search(text)) else ""
        if name and name != "UNKNOWN_USER" and '"' not in name:
            text += f'\x1dUID="{name}"'
        records.append((text_of(message.get("type")), text))
    container = dig(messages[0], "containers", "id") if messages else ""
    return ShippedEvent("", parse_time(record.get("timestamp")), records, container=text_of(container))


def from_laurel(record: dict[str, Any]) -> ShippedEvent | None:
    """Laurel's texts are percent-encoded, and its hex and octal numbers have a prefix."""
    stamp = _LAUREL_ID.fullmatch(text_of(record["ID"]))
    if stamp is None:
        return None
    records: list[tuple[str, Given]] = []
    for kind, bodies in record.items():
        if not isinstance(bodies, str) and _RECORD_TYPE.fullmatch(kind) and not kind.endswith("_INFO"):
            for body in bodies if isinstance(bodies, list) else [bodies]:
                if isinstance(body, dict):
                    records.append((kind, _laurel_fields(kind, body)))
    parent = dig(record, "SYSCALL", "PPID", "exe") or dig(record, "PARENT_INFO", "exe")
    container = text_of(dig(record, "CONTAINER_INFO", "ID"))
    return ShippedEvent(text_of(record.get("NODE")), parse_time(float(stamp[1])), records, _decoded(parent), container)


def _laurel_fields(kind: str, body: dict[str, Any]) -> dict[str, str]:
    if kind == "SOCKADDR":
        told = _socket_address(dig(body, "SADDR", "addr"), dig(body, "SADDR", "port"))
        return {"saddr": told or unquote_to_bytes(text_of(body.get("saddr"))).hex()}
    listed = body.get("ARGV")
    # In a very long list, an object stands for the arguments that were left out.
    words = [word for word in listed if isinstance(word, str)] if isinstance(listed, list) else []
    if kind == "EXECVE" and (words or "ARGV_STR" in body):
        return _arguments(map(_decoded, words) if words else _decoded(body["ARGV_STR"]).split(" "))
    if kind == "PROCTITLE" and words:
        return {"proctitle": "\0".join(map(_decoded, words))}
    if isinstance(inner := body.get("msg"), dict):
        body = body | inner
    elif isinstance(inner, str):
        body = body | all_fields_in(kind, inner)
    fields = {}
    for name, value in (body | _arguments(words) if words else body).items():
        if type(value) is int:
            fields[name] = str(value)
        elif name in TEXT_FIELDS or kind == "EXECVE":
            fields[name] = _decoded(value)
        elif text := _decoded(value):
            fields[name] = text[2:] if text[:2] in ("0x", "0o") else text
    return fields


def _decoded(value: object) -> str:
    """`urllib.parse.unquote`, but a run of escapes at a time, which is several times as fast."""
    text = value if type(value) is str and value.isascii() else text_of(value)
    if "%" not in text:
        return text
    pieces = _ESCAPES.split(text)
    pieces[1::2] = [bytes.fromhex(run.replace("%", "")).decode("utf-8", "replace") for run in pieces[1::2]]
    return "".join(pieces)


def from_auditbeat(record: dict[str, Any]) -> ShippedEvent | None:
    """Auditbeat's `auditd` module, which has moved some fields to Elastic's common schema."""
    audit, process = record["auditd"], record.get("process")
    if not isinstance(audit, dict) or not isinstance(data := audit.get("data"), dict):
        return None
    node, time = text_of(dig(record, "host", "name")), parse_time(record.get("@timestamp"))
    if "syscall" not in data:
        moved = {
            "pid": dig(process, "pid"),
            "exe": dig(process, "executable"),
            "uid": dig(record, "user", "id"),
            "ses": audit.get("session"),
            "addr": dig(record, "source", "ip"),
            "res": "failed" if audit.get("result") == "fail" else audit.get("result"),
            "ID": data.get("id") and dig(audit, "summary", "actor", "secondary"),
        }
        fields = _fields({name: value for name, value in moved.items() if value is not None} | data)
        return ShippedEvent(node, time, [(text_of(audit.get("message_type")).upper(), fields)])
    if not isinstance(process, dict):
        raise BadRecord("missing_field", f"Auditbeat's record of {quoted(data['syscall'])} names no process")
    call = {name: data[name] for name in data if name != "exit"} | {
        "success": "no" if audit.get("result") == "fail" else "yes",
        "exit": "-115" if data.get("exit") == "EINPROGRESS" else data.get("exit"),
        "pid": process.get("pid"),
        "ppid": dig(process, "parent", "pid") or process.get("ppid"),
        "uid": dig(record, "user", "id"),
        "UID": dig(record, "user", "name"),
        "ses": audit.get("session"),
        "exe": process.get("executable") or process.get("name"),
    }
    paths = objects_at(audit, "paths") or [{"name": dig(record, "file", "path")}]
    records: list[tuple[str, Given]] = [("SYSCALL", _fields(call))]
    records.append(("CWD", {"cwd": text_of(process.get("working_directory"))}))
    records += [("PATH", _fields({"item": number} | path)) for number, path in enumerate(paths)]
    records += [("EXECVE", _arguments(process["args"]))] if isinstance(process.get("args"), list) else []
    address = dig(record, "destination", "ip") or dig(data, "socket", "addr")
    if told := address and _socket_address(address, dig(record, "destination", "port") or dig(data, "socket", "port")):
        records.append(("SOCKADDR", {"saddr": told}))
    records.append(("PROCTITLE", {"proctitle": text_of(process.get("title"))}))
    parent, container = dig(process, "parent", "executable"), dig(record, "container", "id")
    return ShippedEvent(node, time, records, text_of(parent), text_of(container))


# By a key that each of its events has.
SHIPPERS = {"messages": from_go_audit, "ID": from_laurel, "auditd": from_auditbeat}
