"""ANY.RUN's JSON report, in each envelope. The sandbox's own verdicts and signatures never become events."""

from typing import Any

import msgspec

from feature_spec.event import TASK_SCOPE, Event, Kind, Report, Sample
from feature_spec.formats.anyrun_table import COUNTER_PARTS, SCORE_PARTS, table_row
from feature_spec.formats.batch import BadRecord, Batch, quoted
from feature_spec.formats.report_parts import Parts, values
from feature_spec.formats.sandbox import act, finish_report, hashes_in, sample_text, time_or
from feature_spec.formats.values import dig, objects_at, parse_guid, parse_id, text_of

_UNFINISHED = ("progress", "running", "queue", "pending", "prepar", "start", "wait", "fail", "error")

_HASHES = values("md5 sha1 sha256")
_BODY: dict[str, Parts] = {
    "status": {},
    "analysis": values("uuid creation permanentUrl")
    | {"content": {"mainObject": values("filename url") | {"hashes": _HASHES}}},
    "processes": values("pid ppid uuid parentUUID image fileName commandLine mainProcess")
    | {"times": values("start terminate"), "context": values("userName"), "modules": values("time image")}
    | {"hashes": _HASHES, "scores": SCORE_PARTS},
    "modified": {
        "files": values("process time filename size type"),
        "registry": values("process time operation key name value"),
    },
    "network": {
        "connections": values("process time ip port"),
        "dnsRequests": values("process time domain reputationNumber"),
    },
    "counters": COUNTER_PARTS,
    "incidents": values("count threatLevel"),
}
# All that this module and `anyrun_table` read of a report, in each envelope.
PARTS = _BODY | values("error message uuid public times") | {"data": _BODY, "reports": _BODY | {"data": _BODY}}


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a report, or something that ANY.RUN gives in a report's place."""
    if record.get("error") is True or "analysis" in record or "reports" in record or _is_task(record):
        return True
    body = record.get("data")
    return isinstance(body, dict) and ("analysis" in body or "status" in body or "processes" in body)


def _is_task(record: dict[str, Any]) -> bool:
    return "uuid" in record and "public" in record and "times" in record


def read(record: dict[str, Any], out: Batch) -> list[Report]:
    """The reports in an envelope."""
    if record.get("error") is True:
        raise BadRecord("api_error", f"an ANY.RUN API error, not a report: {text_of(record.get('message'))}")
    if _is_task(record):
        raise BadRecord("not_a_report", "a task object of ANY.RUN's web application, not a report; get the JSON report")
    inner = record.get("reports", record)
    bodies = [
        body.get("data", body) for body in (inner if isinstance(inner, list) else [inner]) if isinstance(body, dict)
    ]
    if not bodies:
        raise BadRecord("missing_field", "an ANY.RUN envelope with no report in it")
    return [_report(body, out) for body in bodies]


def _report(body: Any, out: Batch) -> Report:
    status = text_of(dig(body, "status")).lower()
    if any(word in status for word in _UNFINISHED) or (status.isdigit() and status != "100"):
        raise BadRecord("unfinished_report", f"an unfinished ANY.RUN report (its status is {quoted(status)})")
    task = text_of(dig(body, "analysis", "uuid"))[:128]
    for key, found in (("analysis.uuid", task), ("processes", isinstance(dig(body, "processes"), list))):
        if not found:
            raise BadRecord("missing_field", f"an ANY.RUN report without `{key}`")
    subject = dig(body, "analysis", "content", "mainObject")
    sample = Sample(
        task,
        "ANY.RUN",
        name=sample_text(dig(subject, "filename") or dig(subject, "url"), 255),
        sha256=text_of(dig(subject, "hashes", "sha256"))[:64].lower(),
        link=sample_text(dig(body, "analysis", "permanentUrl"), 512),
    )
    created = time_or(dig(body, "analysis", "creation"), 0.0)
    events: list[Event] = []
    starts: dict[str, Event] = {}
    main = None
    for process in objects_at(body, "processes"):
        start = _start(process, TASK_SCOPE + task, created)
        starts[start.uid] = start
        main = start if process.get("mainProcess") is True and main is None else main
        events.append(start)
        for module in objects_at(process, "modules"):
            events.append(act(start, "module_load", module.get("time"), module.get("image")))
        if stopped := dig(process, "times", "terminate"):
            events.append(act(start, "process_exit", stopped))
    main = main or min(starts.values(), key=lambda start: start.time, default=None)
    for kind, entry, target, detail in _activity(body):
        # DNS lookups name no process, since Windows makes them on the caller's behalf.
        owner = text_of(entry.get("process"))
        actor = starts.get(parse_guid(owner)) if owner else main
        if actor is None and parse_guid(owner):
            actor = Event("other", created, TASK_SCOPE + task, parse_guid(owner))
        if actor is None:
            out.skipped["report_entry_without_process"] += 1
        else:
            events.append(act(actor, kind, entry.get("time"), target, detail))
    for start in starts.values():
        parent = starts.get(start.parent_uid)
        if parent is not None and parent is not start:
            start.parent_image, start.parent_command_line = parent.image, parent.command_line
    return msgspec.structs.replace(finish_report(sample, created, events, main), whole_report_facts=table_row(body))


def _start(process: dict[str, Any], scope: str, created: float) -> Event:
    pid = parse_id(text_of(process.get("pid")))
    return Event(
        "process_start",
        time_or(dig(process, "times", "start"), created),
        scope,
        parse_guid(text_of(process.get("uuid"))) or f"pid-{pid}",
        pid,
        text_of(process.get("image") or process.get("fileName")),
        command_line=text_of(process.get("commandLine")),
        user=text_of(dig(process, "context", "userName")),
        parent_uid=parse_guid(text_of(process.get("parentUUID"))),
        parent_pid=parse_id(text_of(process.get("ppid"))),
        hashes=hashes_in(dig(process, "hashes")),
    )


def _activity(body: Any) -> list[tuple[Kind, dict[str, Any], object, object]]:
    # The list of modified files names no operation. Like Sysmon's FileCreate, an entry is a new or rewritten file.
    found: list[tuple[Kind, dict[str, Any], object, object]] = [
        ("file_create", entry, entry.get("filename"), "") for entry in objects_at(body, "modified", "files")
    ]
    for entry in objects_at(body, "modified", "registry"):
        kind: Kind = "registry_delete" if "delete" in text_of(entry.get("operation")).lower() else "registry_set"
        key = "\\".join(filter(None, (text_of(entry.get("key")), text_of(entry.get("name")))))
        found.append((kind, entry, key, entry.get("value")))
    for entry in objects_at(body, "network", "connections"):
        found.append(("network_connect", entry, entry.get("ip"), entry.get("port")))
    found += [("dns_query", entry, entry.get("domain"), "") for entry in objects_at(body, "network", "dnsRequests")]
    return found
