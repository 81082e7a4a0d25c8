"""Sends a parsed record to the reader that knows its keys."""

from typing import Any, get_args

from feature_spec.event import Event, Kind, Report, Sample
from feature_spec.formats import anyrun, cdm, cuckoo, windows_records
from feature_spec.formats.anyrun_table import amount, table_row
from feature_spec.formats.batch import BadRecord, Batch, quoted
from feature_spec.formats.report_parts import Parts, values
from feature_spec.formats.rule_records import given_record
from feature_spec.formats.sandbox import sample_text
from feature_spec.formats.values import (
    dig,
    objects_at,
    parse_guid,
    parse_hashes,
    parse_id,
    parse_time,
    present,
    text_of,
)

# `vedette replay --to` sends a report under this key, so that it still gets its verdict.
REPORT_KEY = "vedette_report"

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_TEXT_FIELDS = frozenset(Event.__struct_fields__) - {
    "kind",
    "time",
    "pid",
    "parent_pid",
    "uid",
    "parent_uid",
    "hashes",
    "reporter",
    "record",
}

_OWN_REPORT_PARTS: Parts = {
    "sample": values(" ".join(Sample.__struct_fields__)),
    "time": {},
    "events": values(" ".join(Event.__struct_fields__)),
    "main": values("uid"),
    "whole_report_facts": values(" ".join(table_row({}))),
}
# All that is read of a report of any kind.
REPORT_PARTS: Parts = cuckoo.PARTS | anyrun.PARTS | {REPORT_KEY: _OWN_REPORT_PARTS}


def is_report(record: object) -> bool:
    """Whether a record is one of the kinds that may be larger than a line."""
    return isinstance(record, dict) and (REPORT_KEY in record or cuckoo.recognises(record) or anyrun.recognises(record))


def read_record(record: object, objects: cdm.KnownObjects, out: Batch) -> None:
    """Read one JSON value."""
    if not isinstance(record, dict):
        raise BadRecord("unknown_record", "a JSON value that is not an object")
    if "kind" in record or "Kind" in record or "KIND" in record:
        out.events.append(_own_event(record))
    elif REPORT_KEY in record:
        out.reports.append(_own_report(record[REPORT_KEY]))
    elif "datum" in record:
        cdm.read(record, objects, out)
    elif cuckoo.recognises(record):
        out.reports.append(cuckoo.read(record, out))
    elif anyrun.recognises(record):
        out.reports.extend(anyrun.read(record, out))
    else:
        windows_records.read(record, out)


def _own_report(body: object) -> Report:
    texts = {name: sample_text(dig(body, "sample", name), 512) for name in Sample.__struct_fields__}
    if not texts["task"]:
        raise BadRecord("missing_field", "a report without `sample.task`")
    report = Report(Sample(**texts), parse_time(dig(body, "time")), [])
    report.events = [_own_event(event) for event in objects_at(body, "events")]
    for event in report.events:
        event.host = report.scope
    report.main = next((event for event in report.events if event.uid == dig(body, "main", "uid")), None)
    facts = dig(body, "whole_report_facts")
    if isinstance(facts, dict):
        report.whole_report_facts = {name: amount(facts.get(name)) for name in table_row({}) if facts}
    return report


def _own_event(record: dict[str, Any]) -> Event:
    fields = {key.lower(): text_of(value) for key, value in record.items()}
    kind = _KINDS.get(fields.setdefault("kind", "").strip().lower())
    if kind is None:
        raise BadRecord("unknown_record", f"{quoted(fields['kind'])} is not a kind of event")
    if not fields.get("time"):
        raise BadRecord("bad_time", "the event has no time")
    time = record.get("time")
    event = Event(
        kind,
        parse_time(time if isinstance(time, int | float) else fields["time"]),
        uid=parse_guid(fields.get("uid", "")),
        pid=parse_id(fields.get("pid", "")),
        parent_uid=parse_guid(fields.get("parent_uid", "")),
        parent_pid=parse_id(fields.get("parent_pid", "")),
        **{name: present(value) for name, value in fields.items() if name in _TEXT_FIELDS},
    )
    if kind == "process_start" and "hashes" in fields:
        event.hashes = parse_hashes(fields["hashes"])
    event.record = given_record(record.get("record"))
    if not (event.uid or event.image) and event.pid is None:
        raise BadRecord("missing_field", "the event names no process: it needs a uid, a pid or an image")
    return event
