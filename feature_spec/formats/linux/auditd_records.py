"""Audit records as rules see them: one at a time, with the fields of its line."""

from itertools import islice

from msgspec.structs import replace

from feature_spec.event import Event, stand_in_uid
from feature_spec.formats.linux.auditd_calls import AuditEvent, call_name
from feature_spec.formats.linux.auditd_fields import Given, all_fields_in
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.reading.rule_records import record_for_rules, summary_of
from feature_spec.rules.kept_fields import NO_RECORD, KeptFields
from feature_spec.rules.log_sources import Log
from feature_spec.rules.rule import field_name

AUDITD_LOG = Log("linux", "auditd").name
MAX_RECORDS_IN_EVENT = 8

_MAX_FIELDS, _LONGEST_NAME = 512, 32


def kept_of(keep: KeptFields, record_type: str, given: Given) -> dict[str, str]:
    """What the rules need of a record. They see a field as the kernel wrote it, but a system call by its name."""
    if not keep.reads(AUDITD_LOG):
        return NO_RECORD
    fields = all_fields_in(record_type, given) if isinstance(given, str) else given
    names = sorted((name for name in islice(fields, _MAX_FIELDS) if len(name) <= _LONGEST_NAME), key=_is_raw)
    values = {field_name(name): fields[name].replace("\0", " ") for name in names}
    if number := values.get("syscall"):
        values["syscall"] = fields.get("SYSCALL") or call_name(values.get("arch", ""), number) or number
    return record_for_rules(keep, AUDITD_LOG, values | {"type": record_type})


def _is_raw(name: str) -> bool:
    return not name.isupper()


def events_for(audit: AuditEvent, records: list[dict[str, str]]) -> list[Event]:
    """An event for each record, by the process that made the call, or else by the host's stand-in."""
    digits, image = audit.call.get("pid", ""), common_name(audit.call.get("exe", ""))
    pid = int(digits) if digits.isascii() and digits.isdigit() else None
    uid, image = (stand_in_uid("", audit.time), "") if pid is None else ("", image)
    actor = Event("record", audit.time, audit.node, uid, pid, image, line=audit.line)
    return [
        replace(actor, target=f"audit {one.get('type', '')}", detail=summary_of(one), record=one) for one in records
    ]
