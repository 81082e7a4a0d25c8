"""Cuckoo and CAPE reports, from their API calls."""

from typing import Any, cast

from feature_spec.event import TASK_SCOPE, Event, Kind, Report, Sample
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.report_parts import Condensed, Entries, Parts, values
from feature_spec.formats.sandbox import act, finish_report, sample_text, time_or
from feature_spec.formats.values import dig, objects_at, parse_id, text_of

# For each call: its kind, and the arguments (Cuckoo's names, then CAPE's) that hold the target and the detail.
_PATH = ("filepath", "filename", "handlename")
_KEY = ("regkey", "fullname", "objectattributes")
_PID = ("process_identifier", "processid", "processidentifier")
_CALLS: dict[str, tuple[Kind, tuple[str, ...], tuple[str, ...]]] = {
    name: (cast(Kind, kind), target, detail)
    for names, kind, target, detail in (
        ("NtCreateFile", "file_create", _PATH, ()),
        ("NtWriteFile", "file_write", _PATH, ()),
        ("NtReadFile", "file_read", _PATH, ()),
        ("DeleteFile NtDeleteFile", "file_delete", _PATH, ()),
        ("CopyFile CopyFileEx", "file_create", ("newfilepath", "newfilename"), ()),
        (
            "MoveFile MoveFileEx MoveFileWithProgress MoveFileWithProgressTransacted",
            "file_rename",
            ("oldfilepath", "existingfilename"),
            ("newfilepath", "newfilename"),
        ),
        ("RegSetValueEx NtSetValueKey", "registry_set", _KEY, ("value", "buffer")),
        ("RegCreateKeyEx NtCreateKey", "registry_create", _KEY, ()),
        ("RegDeleteValue RegDeleteKey NtDeleteKey NtDeleteValueKey", "registry_delete", _KEY, ()),
        ("connect ConnectEx WSAConnect", "network_connect", ("ip_address", "ip"), ("port",)),
        ("InternetConnect", "network_connect", ("hostname", "servername"), ("port", "serverport")),
        ("getaddrinfo GetAddrInfo gethostbyname DnsQuery_", "dns_query", ("hostname", "nodename", "name"), ()),
        ("LdrLoadDll", "module_load", ("module_name", "filename"), ()),
        ("NtOpenProcess", "process_access", _PID, ("desired_access", "desiredaccess")),
        ("CreateRemoteThread NtSetContextThread NtQueueApcThread", "process_inject", _PID, ()),
    )
    for name in names.split()
}
_CRYPTO_PREFIXES = ("Crypt", "BCrypt", "NCrypt")
_SUMMARY: dict[str, Kind] = {
    "file_created": "file_create",
    "file_written": "file_write",
    "file_moved": "file_rename",
    "file_deleted": "file_delete",
    "regkey_written": "registry_set",
}
_FILE_OPEN = 1
_DIRECTORY_FILE = 1


# What a call that gives an event says: the kind, the time, the target, the detail, and the target process's name.
Call = tuple[Kind, float, str, str, str | None]


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is a report of either sandbox."""
    return isinstance(record.get("info"), dict) and ("behavior" in record or "target" in record)


def read(record: dict[str, Any], out: Batch) -> Report:
    """The report of one task."""
    if not isinstance(dig(record, "behavior", "processes"), list):
        raise BadRecord("missing_field", "a Cuckoo or CAPE report without `behavior.processes`")
    sandbox = "CAPE" if "CAPE" in record or "CAPE" in text_of(dig(record, "info", "version")) else "Cuckoo"
    sha256 = text_of(dig(record, "target", "file", "sha256"))[:64].lower()
    # Task numbers start again on every sandbox, so the sample's hash is part of the id.
    task = "-".join(filter(None, (sandbox.lower(), text_of(dig(record, "info", "id"))[:32], sha256[:12])))
    name = sample_text(dig(record, "target", "file", "name") or dig(record, "target", "url"), 255)
    started = time_or(dig(record, "info", "started"), 0.0)
    processes = objects_at(record, "behavior", "processes")
    starts = [_start(process, index, TASK_SCOPE + task, started) for index, process in enumerate(processes)]
    by_pid = {start.pid: start for start in starts}
    summaries = {text_of(entry.get("pid")): entry.get("summary") for entry in objects_at(record, "behavior", "generic")}
    events = list(starts)
    for process, start in zip(processes, starts, strict=True):
        if (parent := by_pid.get(start.parent_pid)) and parent is not start:
            start.parent_uid, start.parent_image = parent.uid, parent.image
        calls, unused = _calls_of(process)
        if not calls and not unused:
            events += _from_summary(summaries.get(str(start.pid)), start)
        known = len(events)
        events += filter(None, (_from_call(call, start, by_pid) for call in calls))
        if skipped := unused + len(calls) - (len(events) - known):
            out.skipped["other_api_call"] += skipped
    # Cuckoo also watches lsass.exe, to read TLS keys, and marks it as not tracked.
    tracked = [start for process, start in zip(processes, starts, strict=True) if process.get("track") is not False]
    main = min(tracked, key=lambda start: start.time, default=None)
    return finish_report(Sample(task, sandbox, name, sha256), started, events, main)


def _start(process: dict[str, Any], index: int, scope: str, started: float) -> Event:
    return Event(
        "process_start",
        time_or(process.get("first_seen"), started),
        scope,
        f"process-{index}",
        parse_id(text_of(process.get("pid", process.get("process_id")))),
        text_of(process.get("process_path") or process.get("module_path") or process.get("process_name")),
        command_line=text_of(process.get("command_line") or dig(process, "environ", "CommandLine")),
        parent_pid=parse_id(text_of(process.get("ppid", process.get("parent_id")))),
    )


def _calls_of(process: dict[str, Any]) -> tuple[list[Call], int]:
    """The calls that may give an event, and the count of the others. A large report's are condensed already."""
    given = process.get("calls")
    if isinstance(given, Entries):
        return [call for call in given if isinstance(call, tuple)], given.unused
    entries = objects_at(process, "calls")
    calls = list(filter(None, map(_condense_call, entries)))
    return calls, len(entries) - len(calls)


def _condense_call(call: dict[str, Any]) -> Call | None:
    api = text_of(call.get("api"))
    if not call.get("status", True):
        return None
    if api.startswith(_CRYPTO_PREFIXES):
        return "api_call", _time_of(call), api, "", None
    known = _CALLS.get(api) or (_CALLS.get(api[:-1]) if api.endswith(("A", "W")) else None)
    if known is None:
        return None
    kind, target_names, detail_names = known
    arguments = _arguments(call)
    target, detail = _first_of(arguments, target_names), _first_of(arguments, detail_names)
    if not target or (api == "NtCreateFile" and not _creates_a_file(arguments)):
        return None
    if kind == "file_rename" and not detail:
        kind = "file_delete"  # A move to nowhere deletes the file at the next boot.
    return kind, _time_of(call), target.removeprefix("\\??\\"), detail, arguments.get("processname")


def _first_of(arguments: dict[str, str], names: tuple[str, ...]) -> str:
    for name in names:
        if value := arguments.get(name):
            return value
    return ""


def _time_of(call: dict[str, Any]) -> float:
    return time_or(call.get("time", call.get("timestamp")), 0.0)


def _from_call(call: Call, start: Event, by_pid: dict[int | None, Event]) -> Event | None:
    kind, time, target, detail, process_name = call
    if kind in ("process_access", "process_inject"):
        other = by_pid.get(_number(target))
        if other is start:
            return None
        target = other.image if other else f"pid {target}" if process_name is None else process_name
        detail = hex(_number(detail) or 0) if kind == "process_access" else "thread"
        if not target:
            return None
    return Event(kind, max(time, start.time), start.host, start.uid, start.pid, start.image, target, detail)


def _arguments(call: dict[str, Any]) -> dict[str, str]:
    given = call.get("arguments")
    if isinstance(given, dict):
        return {name: text_of(value) for name, value in given.items()}
    return {text_of(entry.get("name")).lower(): text_of(entry.get("value")) for entry in objects_at(call, "arguments")}


def _number(text: str) -> int | None:
    try:
        return parse_id(text)
    except BadRecord:
        return None


def _creates_a_file(arguments: dict[str, str]) -> bool:
    disposition = _number(arguments.get("create_disposition") or arguments.get("createdisposition", ""))
    if (_number(arguments.get("create_options", "")) or 0) & _DIRECTORY_FILE:
        return False
    return disposition != _FILE_OPEN and _number(arguments.get("status_info", "")) != _FILE_OPEN


def _from_summary(summary: object, start: Event) -> list[Event]:
    """For reports whose calls were stripped to save space."""
    events = []
    for key, kind in _SUMMARY.items():
        entries = dig(summary, key)
        for entry in entries if isinstance(entries, list) else []:
            events.append(act(start, kind, None, *(entry[:2] if isinstance(entry, list) else [entry])))
    return events


_ARGUMENTS = values(
    " ".join(name for _, targets, details in _CALLS.values() for name in (*targets, *details))
) | values("name value processname create_disposition createdisposition create_options status_info")
_PROCESS = values("pid process_id ppid parent_id process_path module_path process_name command_line first_seen track")
# All that this module reads of a report.
PARTS: dict[str, Parts] = {
    "CAPE": {},
    "info": values("id version started"),
    "target": {"file": values("name sha256"), "url": {}},
    "behavior": {
        "processes": _PROCESS
        | {"environ": values("CommandLine")}
        | {"calls": Condensed(values("api status time timestamp") | {"arguments": _ARGUMENTS}, _condense_call)},
        "generic": {"pid": {}, "summary": values(" ".join(_SUMMARY))},
    },
}
