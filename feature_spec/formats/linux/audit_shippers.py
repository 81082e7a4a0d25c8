"""Laurel, go-audit and Auditbeat. Each event is put back into the audit records that it was made from."""

import ipaddress
import re
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote_to_bytes

from feature_spec.formats.linux.auditd_records import ARGUMENT, TEXT_FIELDS
from feature_spec.reading.batch import BadRecord, quoted
from feature_spec.reading.values import dig, objects_at, parse_time, text_of


class ShippedEvent(NamedTuple):
    """One audit event. Each record is its type, and its fields as the kernel writes them."""

    node: str
    time: float
    records: list[tuple[str, str]]
    # What the shipper has added.
    parent_image: str = ""
    container: str = ""


_NAME = re.compile(r"[\w\[\]-]{1,32}")
_WORD = re.compile(r"[^\s\"'\x1d]+")
_RECORD_TYPE = re.compile(r"[A-Z][A-Z0-9_]{1,31}")


def _fields(fields: Mapping[str, Any], is_execve: bool = False) -> str:
    """Text is written in hex, which holds any bytes. Names in capitals are auditd's interpretations."""
    raw, interpreted = [], []
    for name, value in fields.items():
        text = text_of(value)
        if not _NAME.fullmatch(name):
            continue
        if name in TEXT_FIELDS or (is_execve and ARGUMENT.fullmatch(name)):
            raw.append(f"{name}={text.encode().hex() or '(null)'}")
        elif name.isupper() and text and '"' not in text:
            interpreted.append(f'{name}="{text}"')
        elif _WORD.fullmatch(text):
            raw.append(f"{name}={text}")
    return " ".join(raw) + "\x1d" + " ".join(interpreted)


def _execve(words: Iterable[Any]) -> tuple[str, str]:
    return "EXECVE", _fields({f"a{number}": word for number, word in enumerate(words)}, is_execve=True)


def _socket_address(address: object, port: object) -> list[tuple[str, str]]:
    try:
        packed, port_bytes = ipaddress.ip_address(text_of(address)).packed, int(text_of(port)).to_bytes(2)
    except (ValueError, OverflowError):
        return []
    family, gap = (b"\2\0", b"") if len(packed) == 4 else (b"\n\0", bytes(4))
    return [("SOCKADDR", f"saddr={(family + port_bytes + gap + packed).hex()}")]


def from_go_audit(record: dict[str, Any]) -> ShippedEvent | None:
    """go-audit keeps the kernel's text, and names no host."""
    if "sequence" not in record or not isinstance(record["messages"], list):
        return None
    records = []
    for message in objects_at(record, "messages"):
        text = text_of(message.get("data"))
        if (uid := re.search(r"(?<!\S)uid=(\d+)", text)) and (name := dig(record, "uid_map", uid[1])):
            text += _fields({"UID": "" if name == "UNKNOWN_USER" else name})
        records.append((text_of(message.get("type")), text))
    container = dig(next(iter(objects_at(record, "messages")), None), "containers", "id")
    return ShippedEvent("", parse_time(record.get("timestamp")), records, container=text_of(container))


def from_laurel(record: dict[str, Any]) -> ShippedEvent | None:
    """Laurel's texts are percent-encoded, and its hex and octal numbers have a prefix."""
    stamp = re.fullmatch(r"(\d{1,11}\.\d{1,9}):\d+", text_of(record["ID"]))
    if stamp is None:
        return None
    records: list[tuple[str, str]] = []
    for kind, bodies in record.items():
        for body in bodies if isinstance(bodies, list) else [bodies]:
            if isinstance(body, dict) and _RECORD_TYPE.fullmatch(kind) and not kind.endswith("_INFO"):
                records += _laurel_records(kind, body)
    parent = dig(record, "SYSCALL", "PPID", "exe") or dig(record, "PARENT_INFO", "exe")
    container = text_of(dig(record, "CONTAINER_INFO", "ID"))
    return ShippedEvent(text_of(record.get("NODE")), parse_time(float(stamp[1])), records, _decoded(parent), container)


def _laurel_records(kind: str, body: dict[str, Any]) -> list[tuple[str, str]]:
    listed = body.get("ARGV")
    # In a very long list, an object stands for the arguments that were left out.
    words = [_decoded(word) for word in listed if isinstance(word, str)] if isinstance(listed, list) else []
    if kind == "EXECVE" and (words or "ARGV_STR" in body):
        return [_execve(words or _decoded(body["ARGV_STR"]).split(" "))]
    if kind == "PROCTITLE" and words:
        return [(kind, _fields({"proctitle": "\0".join(words)}))]
    if kind == "SOCKADDR":
        told = _socket_address(dig(body, "SADDR", "addr"), dig(body, "SADDR", "port"))
        return told or [(kind, f"saddr={unquote_to_bytes(text_of(body.get('saddr'))).hex()}")]
    inner = body.get("msg")
    fields = body | (inner if isinstance(inner, dict) else {}) | {f"a{n}": word for n, word in enumerate(words)}
    is_execve = kind == "EXECVE"
    texts = {name: _decoded(value) for name, value in fields.items()}
    numbers = {name: re.sub(r"^0[xo]", "", text) for name, text in texts.items() if name not in TEXT_FIELDS}
    return [(kind, _fields(texts if is_execve else texts | numbers, is_execve))]


def _decoded(value: object) -> str:
    return unquote_to_bytes(text_of(value)).decode(errors="replace")


def from_auditbeat(record: dict[str, Any]) -> ShippedEvent | None:
    """Auditbeat's `auditd` module, which has moved some fields to Elastic's common schema."""
    audit, process = record["auditd"], record.get("process")
    if not isinstance(audit, dict) or not isinstance(data := audit.get("data"), dict):
        return None
    node, time = text_of(dig(record, "host", "name")), parse_time(record.get("@timestamp"))
    if "syscall" not in data:
        return ShippedEvent(node, time, [(text_of(audit.get("message_type")).upper(), _fields(data))])
    if not isinstance(process, dict):
        raise BadRecord("missing_field", f"Auditbeat's record of {quoted(data['syscall'])} names no process")
    call = {name: data[name] for name in data if name != "exit"} | {
        "success": "no" if audit.get("result") == "fail" else "yes",
        "exit": "-115" if data.get("exit") == "EINPROGRESS" else data.get("exit"),
        "pid": process.get("pid"),
        "ppid": dig(process, "parent", "pid") or process.get("ppid"),
        "uid": dig(record, "user", "id"),
        "UID": dig(record, "user", "name"),
        "exe": process.get("executable") or process.get("name"),
    }
    paths = objects_at(audit, "paths") or [{"name": dig(record, "file", "path")}]
    records = [("SYSCALL", _fields(call)), ("CWD", _fields({"cwd": process.get("working_directory")}))]
    records += [("PATH", _fields({"item": number} | path)) for number, path in enumerate(paths)]
    records += [_execve(process["args"])] if isinstance(process.get("args"), list) else []
    address = dig(record, "destination", "ip") or dig(data, "socket", "addr")
    records += _socket_address(address, dig(record, "destination", "port") or dig(data, "socket", "port"))
    records.append(("PROCTITLE", _fields({"proctitle": process.get("title")})))
    parent, container = dig(process, "parent", "executable"), dig(record, "container", "id")
    return ShippedEvent(node, time, records, text_of(parent), text_of(container))


# By a key that each of its events has.
SHIPPERS = {"messages": from_go_audit, "ID": from_laurel, "auditd": from_auditbeat}
