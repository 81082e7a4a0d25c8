"""Audit records as rules see them: one at a time, with the fields of its line."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from feature_spec.event import Event, stand_in_uid
from feature_spec.formats.linux.auditd_calls import AuditEvent, call_name
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.reading.rule_records import NO_RECORD, record_for_rules, summary_of
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.rules.log_sources import Log
from feature_spec.rules.rule import field_name

AUDITD_LOG = Log("linux", "auditd").name
MAX_RECORDS_IN_EVENT = 8

_MAX_FIELDS = 256
# A program's own record holds its fields inside `msg='…'`.
_FIELD = re.compile(r"""(?<![^\s'])([\w-]{1,32})=(?!')("[^"]*"|[^\s']*)""")
# The fields that hold text, which audit may write in hex; and the names of a command's arguments, which it may too.
TEXT_FIELDS = frozenset({"name", "cwd", "exe", "comm", "proctitle", "key", "cmd", "acct", "data", "path"})
ARGUMENT = re.compile(r"a\d+(\[\d+\])?")


def kept_of(keep: KeptFields, record_type: str, text: str, decode: Callable[[str], str]) -> dict[str, str]:
    """What the rules need of a record, whose fields are in `text`."""
    if not keep.reads(AUDITD_LOG):
        return NO_RECORD
    raw, _, interpreted = text.partition("\x1d")
    values = {field_name(name): value.strip('"') for name, value in _FIELD.findall(interpreted)[:_MAX_FIELDS]}
    named_call = values.get("syscall")
    for name, value in _FIELD.findall(raw)[:_MAX_FIELDS]:
        is_text = name in TEXT_FIELDS or (record_type == "EXECVE" and name != "argc")
        values[field_name(name)] = decode(value).replace("\0", " ") if is_text else value.strip('"')
    if "syscall" in values:
        values["syscall"] = named_call or call_name(values.get("arch", ""), values["syscall"]) or values["syscall"]
    return record_for_rules(keep, AUDITD_LOG, values | {"type": record_type})


def events_for(audit: AuditEvent, records: list[dict[str, str]]) -> list[Event]:
    """An event for each record, by the process that made the call, or else by the host's stand-in."""
    digits, image = audit.call.get("pid", ""), common_name(audit.call.get("exe", ""))
    pid = int(digits) if digits.isascii() and digits.isdigit() else None
    uid, image = (stand_in_uid("", audit.time), "") if pid is None else ("", image)
    actor = Event("record", audit.time, audit.node, uid, pid, image, line=audit.line)
    return [
        replace(actor, target=f"audit {one.get('type', '')}", detail=summary_of(one), record=one) for one in records
    ]
