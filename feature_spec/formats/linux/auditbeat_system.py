"""Auditbeat's modules other than `auditd`. Only the `process` dataset, which polls the host's processes, is of use."""

from typing import Any

from feature_spec.event import Event, Kind
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.values import dig, parse_guid, parse_id, parse_time, text_of

_KINDS: dict[str, Kind] = {
    "process_started": "process_start",
    "existing_process": "process_start",
    "process_stopped": "process_exit",
}


def recognises(record: dict[str, Any]) -> bool:
    """Whether Auditbeat wrote it."""
    return "agent" in record and dig(record, "agent", "type") == "auditbeat"


def read(record: dict[str, Any], out: Batch) -> None:
    """Read one record, or count it as skipped."""
    kind, process = _KINDS.get(text_of(dig(record, "event", "action"))), record.get("process")
    if kind is None or not isinstance(process, dict):
        out.skipped["auditbeat_other_event"] += 1
        return
    time = parse_time((kind == "process_start" and process.get("start")) or record.get("@timestamp"))
    event = Event(kind, time, text_of(dig(record, "host", "name")), parse_guid(text_of(process.get("entity_id"))))
    event.pid = parse_id(text_of(process.get("pid")))
    event.image = common_name(text_of(process.get("executable") or process.get("name")))
    if not event.image:
        raise BadRecord("missing_field", "Auditbeat's record of a process has no executable")
    if kind == "process_start":
        words = map(text_of, process["args"] if isinstance(process.get("args"), list) else [])
        event.command_line = " ".join(f'"{word}"' if " " in word else word for word in words)
        event.parent_pid = parse_id(text_of(dig(process, "parent", "pid") or process.get("ppid")))
        event.user = text_of(dig(record, "user", "name"))
    out.events.append(event)
