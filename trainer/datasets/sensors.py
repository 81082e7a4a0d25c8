"""One run of a program, as each kind of sensor would log it. With every view, the sensor cannot become a label."""

from collections.abc import Callable

from msgspec.structs import replace

from feature_spec.event import FILE_CHANGES, Event

Sensor = Callable[[list[Event]], list[Event]]

# Common Sysmon configurations log new files of a few types only.
_WATCHED_ENDINGS = (".txt", ".html", ".hta", ".exe", ".dll", ".bat", ".ps1", ".docx", ".xlsx", ".pdf", ".zip")


def every_call(events: list[Event]) -> list[Event]:
    """auditd with full rules, CDM and Cuckoo."""
    return events


def renames_and_deletes(events: list[Event]) -> list[Event]:
    """auditd with the usual rules, which leave out opens."""
    return [event for event in events if event.kind not in ("file_create", "file_write")]


def creates_and_deletes(events: list[Event]) -> list[Event]:
    """Sysmon logs no rename, and cannot tell an overwritten file from a new one."""
    kept = (event for event in events if event.kind != "file_rename")
    return [replace(event, kind="file_create") if event.kind == "file_write" else event for event in kept]


def creates(events: list[Event]) -> list[Event]:
    """Sysmon without its events for deletion."""
    return [event for event in creates_and_deletes(events) if event.kind != "file_delete"]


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


SENSORS: list[Sensor] = [
    every_call,
    renames_and_deletes,
    creates_and_deletes,
    creates,
    creates_of_watched_types,
    files_left_behind,
]
