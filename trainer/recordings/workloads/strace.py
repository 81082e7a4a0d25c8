"""Converts the output of `strace -f -ttt -y -z` to events."""

import posixpath
import re
from collections.abc import Iterator

from feature_spec.event import Event

CALLS = "execve,clone,clone3,fork,vfork,chdir,fchdir,open,openat,creat,rename,renameat,renameat2,unlink,unlinkat"

_LINE = re.compile(r"(\d+) +([\d.]+) (\w+)\((.*)\) += (\d+)(?:<(.*)>)?$")
_PATH = re.compile(r'(?:<([^>]*)>, )?"((?:[^"\\]|\\.)*)"')


def to_events(trace: str, home: str, existing: set[str]) -> Iterator[Event]:
    """`existing` holds the files that were there before, so that a new file can be told from an overwritten one."""
    calls = [match.groups("") for match in map(_LINE.match, trace.splitlines()) if match]
    creators = {int(result): (int(task), "CLONE_THREAD" in arguments) for task, _, name, arguments, result, _ in calls
                if name in ("clone", "clone3", "fork", "vfork")}  # fmt: skip
    images: dict[int | None, str] = {}
    folders: dict[int | None, str] = {}

    def process_of(task: int) -> int:
        creator, is_thread = creators.get(task, (task, False))
        return process_of(creator) if is_thread else task

    for task, time, name, arguments, _, opened in calls:
        pid = process_of(int(task))
        parent = process_of(creators[pid][0]) if pid in creators else None
        folder = folders.setdefault(pid, folders.get(parent, home))
        found = _PATH.findall(arguments)
        paths = [posixpath.normpath(posixpath.join(base or folder, path)) for base, path in found]
        event = Event("other", float(time), pid=pid, image=images.setdefault(pid, images.get(parent, "")))
        event.parent_pid = parent
        if name == "execve":
            images[pid] = event.image = paths[0]
            event.kind, event.command_line = "process_start", " ".join(word for _, word in found[1:12])
        elif name.endswith("chdir"):
            folders[pid] = paths[0] if paths else arguments.partition("<")[2].rstrip(">")
        elif name.startswith("rename"):
            event.kind, event.target, event.detail = "file_rename", paths[0], paths[1]
            existing.discard(paths[0])
            existing.add(paths[1])
        elif name.startswith("unlink") and "AT_REMOVEDIR" not in arguments:
            event.kind, event.target = "file_delete", paths[0]
            existing.discard(paths[0])
        elif opened.startswith(("/home", "/tmp", home)) and (
            name == "creat" or re.search("O_WRONLY|O_RDWR", arguments)
        ):
            event.kind, event.target = "file_write" if opened in existing else "file_create", opened
            existing.add(opened)
        if event.kind != "other":
            yield event
