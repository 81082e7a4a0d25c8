"""An entry of `journalctl -o json`: an audit record, or the line that a program wrote."""

from datetime import UTC, datetime
from typing import Any

from feature_spec.cache import cached
from feature_spec.formats.linux.auditd import AuditRecords
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.values import parse_time, text_of

KEY = "__REALTIME_TIMESTAMP"
AUDIT_KEY = "_AUDIT_ID"
_WRITE_JSON = ("laurel", "go-audit", "tetragon")


def message_in(entry: dict[str, Any]) -> str:
    """journald gives text that is not valid UTF-8 as a list of bytes."""
    message = entry.get("MESSAGE")
    if type(message) is list and all(type(byte) is int and 0 <= byte < 256 for byte in message):
        return bytes(message).decode(errors="replace")
    return text_of(message)


def read_audit(entry: dict[str, Any], message: str, host: str, audit: AuditRecords, out: Batch) -> None:
    """Read an entry that has `AUDIT_KEY`. journald has taken its header apart."""
    kind, _, fields = message.partition(" ")
    kind, serial = text_of(entry.get("_AUDIT_TYPE_NAME")) or kind, text_of(entry[AUDIT_KEY])
    if not (serial.isdecimal() and len(serial) <= 20 and 0 < len(kind) <= 64):
        raise BadRecord("broken_record", "not a whole audit record")
    stamp = _audit_stamp(text_of(entry.get("_SOURCE_REALTIME_TIMESTAMP") or entry[KEY]))
    audit.read_record(host, kind, stamp, serial, fields, 0, out)


# The records of one event share their time.
@cached(16)
def _audit_stamp(time: str) -> str:
    return f"{parse_time(time):.3f}"


def line_of(entry: dict[str, Any], message: str) -> str:
    """The JSON or XML of a sensor, or else a line of syslog."""
    program = text_of(entry.get("SYSLOG_IDENTIFIER") or entry.get("_COMM"))
    if not message and program == "sysmon":
        raise BadRecord("missing_field", "journalctl left out a long message; export with `journalctl --all -o json`")
    if (program == "sysmon" and message.startswith(("<Event ", "<Event>"))) or (
        program in _WRITE_JSON and message.startswith('{"')
    ):
        return message
    stamp = datetime.fromtimestamp(parse_time(entry.get("_SOURCE_REALTIME_TIMESTAMP") or entry[KEY]), UTC).isoformat()
    pid = text_of(entry.get("_PID") or entry.get("SYSLOG_PID"))
    return f"{stamp} {text_of(entry.get('_HOSTNAME'))} {program}{f'[{pid}]' if pid else ''}: {message}"
