"""Cuckoo and CAPE reports, from their API calls."""

from typing import Any, cast

from feature_spec.event import TASK_SCOPE, Event, Kind, Report, Sample
from feature_spec.formats.batch import BadRecord, Batch
from feature_spec.formats.sandbox import act, finish_report, time_or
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


def recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("info"), dict) and ("behavior" in record or "target" in record)


def read(record: dict[str, Any], out: Batch) -> Report:
    if not isinstance(dig(record, "behavior", "processes"), list):
        raise BadRecord("missing_field", "a Cuckoo or CAPE report without `behavior.processes`")
    sandbox = "CAPE" if "CAPE" in record or "CAPE" in text_of(dig(record, "info", "version")) else "Cuckoo"
    sha256 = text_of(dig(record, "target", "file", "sha256"))[:64].lower()
    # Task numbers start again on every sandbox, so the sample's hash is part of the id.
    task = "-".join(filter(None, (sandbox.lower(), text_of(dig(record, "info", "id"))[:32], sha256[:12])))
    name = text_of(dig(record, "target", "file", "name") or dig(record, "target", "url"))[:255]
    started = time_or(dig(record, "info", "started"), 0.0)
    processes = objects_at(record, "behavior", "processes")
    starts = [_start(process, index, TASK_SCOPE + task, started) for index, process in enumerate(processes)]
    by_pid = {start.pid: start for start in starts}
    summaries = {text_of(entry.get("pid")): entry.get("summary") for entry in objects_at(record, "behavior", "generic")}
    events = list(starts)
    for process, start in zip(processes, starts, strict=True):
        if (parent := by_pid.get(start.parent_pid)) and parent is not start:
            start.parent_uid, start.parent_image = parent.uid, parent.image
        calls = objects_at(process, "calls")
        for call in calls:
            event = _from_call(call, start, by_pid)
            if event is None:
                out.skipped["other_api_call"] += 1
            else:
                events.append(event)
        if not calls:
            events += _from_summary(summaries.get(str(start.pid)), start)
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


def _from_call(call: dict[str, Any], start: Event, by_pid: dict[int | None, Event]) -> Event | None:
    api = text_of(call.get("api"))
    time = call.get("time", call.get("timestamp"))
    if not call.get("status", True):
        return None
    if api.startswith(_CRYPTO_PREFIXES):
        return act(start, "api_call", time, api)
    known = _CALLS.get(api) or (_CALLS.get(api[:-1]) if api.endswith(("A", "W")) else None)
    if known is None:
        return None
    kind, target_names, detail_names = known
    arguments = _arguments(call)
    target, detail = (next(filter(None, map(arguments.get, names)), "") for names in (target_names, detail_names))
    if api == "NtCreateFile" and not _creates_a_file(arguments):
        return None
    if kind in ("process_access", "process_inject"):
        other = by_pid.get(_number(target))
        if other is start or not target:
            return None
        target = other.image if other else arguments.get("processname", f"pid {target}")
        detail = hex(_number(detail) or 0) if kind == "process_access" else "thread"
    if kind == "file_rename" and not detail:
        kind = "file_delete"  # A move to nowhere deletes the file at the next boot.
    return act(start, kind, time, target.removeprefix("\\??\\"), detail) if target else None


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
