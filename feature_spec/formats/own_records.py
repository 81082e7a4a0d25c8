"""Vedette's own events and reports, as JSON."""

import math
from typing import Any, get_args

import msgspec

from feature_spec.event import TASK_SCOPE, Event, Installs, Kind, Report, Sample, Staged
from feature_spec.formats.sandbox.anyrun_table import amount, table_row
from feature_spec.formats.sandbox.report_parts import Parts, values
from feature_spec.formats.sandbox.report_values import sample_text
from feature_spec.overview import Configuration, Observable, Overview, SecondOpinion, TreeProcess
from feature_spec.reading import dates
from feature_spec.reading.batch import BadRecord, Batch, quoted
from feature_spec.reading.logons import stand_in_for
from feature_spec.reading.rule_records import given_record
from feature_spec.reading.values import (
    dig,
    objects_at,
    parse_guid,
    parse_hashes,
    parse_id,
    parse_time,
    present,
    text_of,
)
from feature_spec.sandbox.publishing import fit_to_publish

# `vedette replay --to` sends a report under this key, so that it still gets its verdict.
REPORT_KEY = "vedette_report"

_KINDS: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
_STAGED: dict[str, Staged] = {name: name for name in get_args(Staged)}
_INSTALLS: dict[str, Installs] = {name: name for name in get_args(Installs)}
_TEXT_FIELDS = frozenset(
    {"host", "image", "target", "detail", "command_line", "original_name", "user", "parent_image"}
    | {"parent_command_line", "operation", "container", "part", "signature", "session", "address", "computer"}
)

REPORT_PARTS: Parts = {
    "sample": values(" ".join(Sample.__struct_fields__)),
    "time": {},
    "events": values(" ".join(Event.__struct_fields__)),
    "main": values("uid"),
    "overview": values(" ".join(Overview.__struct_fields__))
    | {"configurations": values(" ".join(Configuration.__struct_fields__))}
    | {
        name: values(" ".join(kind.__struct_fields__))
        for name, kind in (("opinion", SecondOpinion), ("processes", TreeProcess), ("observables", Observable))
    },
    "whole_report_facts": values(" ".join(table_row({}))),
}


def read_report(body: object) -> Report:
    """The report under `REPORT_KEY`."""
    texts = {name: sample_text(dig(body, "sample", name), 512) for name in Sample.__struct_fields__}
    if not texts["task"]:
        raise BadRecord("missing_field", "a report without `sample.task`")
    report = Report(Sample(**texts), parse_time(dig(body, "time")), [])
    for given in objects_at(body, "events"):
        event = read_event(given)
        event.host = report.scope
        _read_staging(given, event)
        report.events.append(event)
    try:
        report.overview = fit_to_publish(msgspec.convert(dig(body, "overview") or {}, Overview))
    except ValueError as error:
        raise BadRecord("bad_value", f"the report's overview is damaged: {error}") from error
    if not report.events:
        report.overview.gap = report.overview.gap or "not_started"
    report.main = next((event for event in report.events if event.uid == dig(body, "main", "uid")), None)
    facts = dig(body, "whole_report_facts")
    if isinstance(facts, dict):
        report.whole_report_facts = {name: amount(facts.get(name)) for name in table_row({}) if facts}
    return report


def read_event(record: dict[str, Any], out: Batch | None = None) -> Event:
    """One event. Only in a batch can its date wait for others to settle the order of day and month."""
    fields = {key.lower(): text_of(value) for key, value in record.items()}
    kind = _KINDS.get(fields.setdefault("kind", "").strip().lower())
    if kind is None:
        raise BadRecord("unknown_record", f"{quoted(fields['kind'])} is not a kind of event")
    if not fields.get("time"):
        raise BadRecord("bad_time", "the event has no time")
    time = record.get("time") if isinstance(record.get("time"), int | float) else fields["time"]
    if out and isinstance(time, str):
        dates.note_order(time, out)
    texts: dict[str, Any] = {name: present(value) for name, value in fields.items() if name in _TEXT_FIELDS}
    event = Event(
        kind,
        dates.parse_event_time(time) if out else parse_time(time),
        uid=parse_guid(fields.get("uid", "")),
        pid=parse_id(fields.get("pid", "")),
        parent_uid=parse_guid(fields.get("parent_uid", "")),
        grandparent_uid=parse_guid(fields["grandparent_uid"]) if "grandparent_uid" in fields else "",
        parent_pid=parse_id(fields.get("parent_pid", "")),
        target_pid=parse_id(fields["target_pid"]) if "target_pid" in fields else None,
        **texts,
    )
    event.has_terminal = fields.get("has_terminal", "").lower() in ("true", "1")
    if kind == "process_start" and "hashes" in fields:
        event.hashes = parse_hashes(fields["hashes"])
    if "log_ahead" in fields:
        event.log_ahead = _seconds(fields["log_ahead"])
    if event.host.startswith(TASK_SCOPE):
        _read_staging(fields, event)
    event.record = given_record(record.get("record"))
    if kind in ("logon", "logon_failure"):
        event.uid = stand_in_for(event)
    if not (event.uid or event.image) and event.pid is None:
        raise BadRecord("missing_field", "the event names no process: it needs a uid, a pid or an image")
    return event


def _read_staging(given: dict[str, Any], event: Event) -> None:
    """Only for a sandbox's event. On a real host these would excuse a process."""
    event.staged = _STAGED.get(text_of(given.get("staged")), "")
    event.installs = _INSTALLS.get(text_of(given.get("installs")), "")


def _seconds(text: str) -> float:
    try:
        seconds = float(present(text) or 0)
    except ValueError:
        seconds = math.nan
    if not math.isfinite(seconds):
        raise BadRecord("bad_value", f"{quoted(text)} is not a number of seconds")
    return seconds
