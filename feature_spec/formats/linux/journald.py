"""Puts an entry of `journalctl -o json` back into the line that its program wrote."""

from datetime import UTC, datetime
from typing import Any

from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import parse_time, text_of

KEY = "__REALTIME_TIMESTAMP"
_WRITE_JSON = ("laurel", "go-audit", "tetragon")


def line_of(entry: dict[str, Any], message: str) -> str:
    """An audit record, the JSON of a sensor, or else a line of syslog."""
    program = text_of(entry.get("SYSLOG_IDENTIFIER") or entry.get("_COMM"))
    if not message and program == "sysmon":
        raise BadRecord("missing_field", "journalctl left out a long message; export with `journalctl --all -o json`")
    if program in _WRITE_JSON and message.startswith('{"'):
        return message
    time = parse_time(entry.get("_SOURCE_REALTIME_TIMESTAMP") or entry[KEY])
    if serial := text_of(entry.get("_AUDIT_ID")):
        kind, _, fields = message.partition(" ")
        return f"type={text_of(entry.get('_AUDIT_TYPE_NAME')) or kind} msg=audit({time:.3f}:{serial}): {fields}"
    stamp = datetime.fromtimestamp(time, UTC).isoformat()
    return f"{stamp} {text_of(entry.get('_HOSTNAME'))} {program}: {message}"
