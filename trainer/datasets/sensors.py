"""One run of a program, as each kind of sensor would log it. With every view, the sensor cannot become a label."""

from collections.abc import Callable

from msgspec.structs import replace

from feature_spec.event import FILE_CHANGES, OVERWRITTEN, Event

Sensor = Callable[[list[Event]], list[Event]]

# Common Sysmon configurations log new files of a few types only.
_WATCHED_ENDINGS = (".txt", ".html", ".hta", ".exe", ".dll", ".bat", ".ps1", ".docx", ".xlsx", ".pdf", ".zip")
_REMOVALS = ("file_delete", "file_rename")


def every_call(events: list[Event]) -> list[Event]:
    """auditd with full rules, CDM and Cuckoo."""
    return events


def renames_and_deletes(events: list[Event]) -> list[Event]:
    """auditd with the usual rules, which leave out opens."""
    return [event for event in events if event.kind not in ("file_create", "file_write")]


def creates_and_deletes(events: list[Event]) -> list[Event]:
    """Sysmon logs no rename, and an overwritten file as one that was created long ago."""
    kept = (event for event in events if event.kind != "file_rename")
    return [replace(one, kind="file_create", detail=OVERWRITTEN) if one.kind == "file_write" else one for one in kept]


def creates(events: list[Event]) -> list[Event]:
    """Sysmon without its events for deletion, in an export without the time of a file's creation."""
    kept = (event for event in creates_and_deletes(events) if event.kind != "file_delete")
    return [replace(event, detail="") if event.kind == "file_create" else event for event in kept]


def creates_of_watched_types(events: list[Event]) -> list[Event]:
    """Sysmon with a common configuration."""
    return [e for e in creates(events) if e.kind != "file_create" or e.target.lower().endswith(_WATCHED_ENDINGS)]


def files_left_behind(events: list[Event]) -> list[Event]:
    """ANY.RUN lists the modified files, under the names that they ended with."""
    left: dict[str, Event] = {}
    for event in events:
        if event.kind in FILE_CHANGES:
            left.pop(event.target, None)
            if event.kind != "file_delete":
                name = event.detail or event.target
                left[name] = replace(event, kind="file_create", target=name, detail="")
    others = [event for event in events if event.kind not in FILE_CHANGES]
    return sorted([*others, *left.values()], key=lambda event: event.time)


def security_log(events: list[Event]) -> list[Event]:
    """Security 4663 logs any write alike, and a rename as a deletion and a write to the new name's folder."""
    logged = []
    for event in events:
        event = replace(event, uid="", parent_uid="")
        if event.kind in FILE_CHANGES:
            change = replace(event, target=_on_windows(event.target), detail="")
            logged.append(replace(change, kind="file_delete" if event.kind in _REMOVALS else "file_create"))
            if event.kind == "file_rename":
                logged.append(replace(change, kind="file_create", target=_on_windows(event.detail.rpartition("/")[0])))
        elif event.kind in ("process_start", "process_exit"):
            logged.append(event)
    return logged


def _on_windows(path: str) -> str:
    path = "C:" + path.replace("/home/", "/Users/", 1) if path.startswith("/") else path
    return path.replace("/", "\\")


SENSORS: list[Sensor] = [
    every_call,
    renames_and_deletes,
    creates_and_deletes,
    creates,
    creates_of_watched_types,
    files_left_behind,
    security_log,
]
