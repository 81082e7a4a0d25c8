"""Linux audit logs, raw or enriched: gathers each event's records, which may be interleaved or out of order."""

import re

from feature_spec.formats.auditd_calls import is_complete, to_event
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.checkpoint import AuditEvent, Checkpoint
from feature_spec.formats.limits import MAX_COMMAND_CHARACTERS, MAX_FIELD_CHARACTERS, MAX_LINE_BYTES
from feature_spec.formats.lines import split_lines, too_long
from feature_spec.formats.values import parse_time
from feature_spec.masking import mask_secrets

MAX_OPEN_EVENTS = 64
_MAX_PATHS = 16

_RECORD = re.compile(r"(?:\bnode=(\S{1,255}) )?\btype=(\S{1,64}) (?:msg=)?audit\((\d{1,11}\.\d{1,9}):(\d{1,20})\):?")
_FIELD = re.compile(r'(?<!\S)([\w\[\]-]+)=("[^"]*"|\S*)')
_ARGUMENT = re.compile(r"a\d+(\[\d+\])?")
_CALL_FIELDS = ("arch", "syscall", "success", "exit", "a0", "a1", "a2", "items", "pid", "ppid", "uid")
_PARTS_OF_A_CALL = frozenset({"SYSCALL", "EXECVE", "CWD", "PATH", "SOCKADDR", "OPENAT2", "PROCTITLE", "EOE"})


def recognises(head: bytes) -> bool:
    return bool(re.search(rb"""^[^\n<"{]{0,400}\btype=\S+ (msg=)?audit\(\d""", head[:16384], re.MULTILINE))


def is_export(head: bytes) -> bool:
    return False


def read(data: bytes, ended: bool, state: Checkpoint, out: Batch) -> int:
    lines, tail = split_lines(data)
    if ended and tail:
        lines, tail = [*lines, tail], b""
    for line in lines:
        state.line += 1
        try:
            if len(line) > MAX_LINE_BYTES:
                raise too_long()
            _read_record(line.decode(errors="replace"), state, out)
        except BadRecord as error:
            out.reject(error.reason, str(error), state.line)
    while ended and state.audit_events:
        _release(next(iter(state.audit_events)), state, out)
    return len(data) - len(tail)


def _read_record(line: str, state: Checkpoint, out: Batch) -> None:
    record = _RECORD.search(line, 0, 1024)
    if record is None:
        if re.search(r"audit\(\d+[/.-]\d+[/.-]", line[:1024]):
            raise BadRecord("broken_record", "a record interpreted by `ausearch -i`; export with `ausearch --raw`")
        if line.strip("\0- \t\r\n") and not line.startswith("time->"):
            raise BadRecord("broken_record", "not an audit record")
        return
    node, record_type, stamp, serial = record.groups("")
    key = f"{node} {stamp}:{serial}"
    if record_type not in _PARTS_OF_A_CALL:
        out.skipped["auditd_not_a_system_call"] += 1
        return
    event = state.audit_events.get(key)
    if event is None:
        if record_type == "EOE":
            return
        event = state.audit_events[key] = AuditEvent(node, parse_time(float(stamp)))
    # An enriched record repeats its fields, interpreted, after a group separator.
    _add(event, record_type, dict(_FIELD.findall(line[record.end() :].partition("\x1d")[0])))
    if is_complete(event):
        _release(key, state, out)
    elif len(state.audit_events) > MAX_OPEN_EVENTS:
        _release(next(iter(state.audit_events)), state, out)


def _add(event: AuditEvent, record_type: str, fields: dict[str, str]) -> None:
    if record_type == "SYSCALL":
        event.call = {name: fields[name][:32] for name in _CALL_FIELDS if name in fields}
        event.call["exe"] = re.sub(r"(;\w+)? \(deleted\)$", "", _path(fields.get("exe") or fields.get("comm", "")))
    elif record_type == "EXECVE":
        command = event.arguments or ""
        for name, value in fields.items():
            if (argument := _ARGUMENT.fullmatch(name)) and len(command) < MAX_COMMAND_CHARACTERS:
                word = _decode(value)
                continues = argument[1] not in (None, "[0]")
                command += word if continues else f' "{word}"' if " " in word and not argument[1] else f" {word}"
        event.arguments = mask_secrets(command[:MAX_COMMAND_CHARACTERS])
    elif record_type == "CWD":
        event.directory = _path(fields.get("cwd", ""))
    elif record_type == "PATH":
        item = fields.get("item", "")
        if item.isascii() and item.isdigit() and len(item) < 3 and int(item) < _MAX_PATHS:
            role = fields.get("nametype") or fields.get("objtype", "")
            event.paths[int(item)] = (role[:16], _path(fields.get("name", "")), fields.get("inode", "")[:24])
    elif record_type == "SOCKADDR":
        event.address = fields.get("saddr", "")[:64]
    elif record_type == "OPENAT2":
        flags = fields.get("oflag", "")
        event.open_flags = int(flags, 8) if re.fullmatch("[0-7]{1,12}", flags) else 0
    else:
        event.closed = True
        event.title = event.title or mask_secrets(_path(fields.get("proctitle", "")).replace("\0", " "))


def _decode(value: str) -> str:
    """Audit quotes plain text, and writes anything with a space or an odd byte in hex."""
    if value.startswith('"'):
        return value.strip('"')
    try:
        return bytes.fromhex(value).decode(errors="replace")
    except ValueError:
        return "" if value == "(null)" else value


def _path(value: str) -> str:
    return _decode(value)[: 4 * MAX_FIELD_CHARACTERS]


def _release(key: str, state: Checkpoint, out: Batch) -> None:
    try:
        result = to_event(state.audit_events.pop(key))
    except BadRecord as error:
        out.reject(error.reason, f"audit event {key.strip()}: {error}")
        return
    if isinstance(result, str):
        out.skipped[result] += 1
    else:
        out.events.append(result)
