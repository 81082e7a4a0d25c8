"""A Linux guest's system calls, as CAPE has them from strace and Cuckoo from SystemTap."""

import posixpath
import re
from itertools import islice
from typing import Any

from feature_spec.day import DAY_SECONDS
from feature_spec.formats.sandbox.hooked_calls import CallReader
from feature_spec.formats.sandbox.hooks import UNREADABLE, Call
from feature_spec.formats.sandbox.report_values import number_in, pid_in, time_or
from feature_spec.reading.bounds import bound_field
from feature_spec.reading.values import text_of
from feature_spec.sandbox.knowledge import path_tags, search_tags
from feature_spec.sandbox.run import GuestProcess, Run

# For each call: its purpose, and the places of the arguments that this takes. None stands for the working folder.
CALLS: dict[str, tuple[str, tuple[int | None, ...]]] = {
    name: (purpose, places)
    for names, purpose, places in (
        ("execve", "execute", (None, 0, 1)),
        ("execveat", "execute", (0, 1, 2)),
        ("fork vfork clone clone3", "fork", ()),
        ("open", "open", (None, 0, 1)),
        ("openat openat2", "open", (0, 1, 2)),
        ("creat", "create", (None, 0)),
        ("write pwrite64 writev pwritev pwritev2 ftruncate sendfile sendfile64", "write", (0,)),
        ("read pread64", "read", (0,)),
        ("getdents getdents64", "list", (0,)),
        ("dup dup2 dup3", "duplicate", (0,)),
        ("close", "close", (0,)),
        ("chdir", "enter", (None, 0)),
        ("rename", "rename", (None, 0, None, 1)),
        ("renameat renameat2", "rename", (0, 1, 2, 3)),
        ("unlink", "delete", (None, 0)),
        ("unlinkat", "delete", (0, 1)),
        ("connect", "connect", (1,)),
        ("sendto", "connect", (4,)),
        ("ptrace", "trace", (0, 1)),
        ("process_vm_writev", "write_memory", (0,)),
        ("memfd_create init_module finit_module", "note", ()),
        ("exit_group", "exit", ()),
    )
    for name in names.split()
}
ARGUMENT_NAMES = [f"p{place}" for place in range(6)]

_FILES_INHERITED = 64
_TIME_OF_DAY = re.compile(r"(\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)"')
_ESCAPE = re.compile(rb"\\(?:x([0-9a-f]{2})|([0-3]?[0-7]{1,2})|(.))", re.DOTALL)
_ADDRESS = re.compile(r'"([0-9a-fA-F:.]+)"|\b(\d+\.\d+\.\d+\.\d+)\b')
_PORT = re.compile(r"htons\((\d+)\)|[ ,](\d+)\}?$")
_CREATING = 0o100
_TRACE_STEPS = {"PTRACE_POKETEXT": "write", "PTRACE_POKEDATA": "write", "PTRACE_SETREGS": "context"}


def condense(call: dict[str, Any], api: str) -> Call | None:
    """What is worth keeping of a call. Its purpose is marked, since a Windows call may have the same."""
    purpose, places = CALLS[api]
    given = call.get("arguments")
    if isinstance(given, dict):
        arguments = [given.get(name) for name in ARGUMENT_NAMES if name in given]
    else:
        arguments = (
            [one.get("value") if isinstance(one, dict) else one for one in given] if isinstance(given, list) else []
        )
    if any(place is not None and place >= len(arguments) for place in places):
        return UNREADABLE
    values = [_text(arguments[place]) if place is not None else "" for place in places]
    result = text_of(call.get("return", call.get("return_value")))
    if purpose == "fork":
        values = ["thread" if "CLONE_THREAD" in str(arguments) else ""]
    elif purpose == "note":
        values = [api]
    elif purpose in ("write", "read", "list"):
        result = "-1" if result.startswith("-") else "0"
    return f"linux {purpose}", time_of(call.get("time") or call.get("timestamp")), result.partition(" ")[0], *values


def _text(value: object) -> str:
    return f"[{' '.join(map(text_of, value))}]" if isinstance(value, list) else text_of(value)


def time_of(stamp: object) -> float:
    """Seconds since 1970, or since midnight where strace gives only the time of day. Zero if there is none."""
    if isinstance(stamp, str) and (parts := _TIME_OF_DAY.fullmatch(stamp)):
        return int(parts[1]) * 3600 + int(parts[2]) * 60 + float(parts[3])
    return time_or(stamp, 0.0)


def time_in_run(time: float, began: float) -> float:
    """A time of day is on the day nearest to the run's beginning."""
    if not time or time >= DAY_SECONDS:
        return time or began
    return max(0.0, time + round((began - time) / DAY_SECONDS) * DAY_SECONDS)


def _unescaped(text: str) -> str:
    def byte(escape: re.Match[bytes]) -> bytes:
        if escape[3]:
            return {b"n": b"\n", b"t": b"\t"}.get(escape[3], escape[3])
        return bytes([int(escape[1], 16) if escape[1] else int(escape[2], 8)])

    return _ESCAPE.sub(byte, text.encode()).decode(errors="replace") if "\\" in text else text


def _string(argument: str) -> str:
    quoted = _QUOTED.match(argument)
    return _unescaped(quoted[1]) if quoted else argument


class TracedCalls(CallReader):
    """Reads the processes of one guest, parents first. Each purpose is a method, as in `hooked_calls`."""

    def __init__(self, run: Run) -> None:
        self._run = run
        # What a process or thread takes over from its parent: the process, its open files, and its working folder.
        self._forks: dict[int | None, tuple[GuestProcess, dict[str, str], str, bool]] = {}

    def read(self, process: GuestProcess, calls: list[Call]) -> None:
        """Add the calls of the run's newest process. A thread's go to its process, and a new program begins another."""
        self._process, self._time, self._has_program = process, process.start.time, False
        self._files, self._folder, self._seen = dict[str, str](), "", set()
        start = process.start
        if fork := self._forks.pop(start.pid, None):
            parent, self._files, self._folder, is_thread = fork
            start.parent_uid, start.parent_pid = parent.start.uid, parent.start.pid
            # Until it runs another program, a fork is its parent once more, whose start has been judged.
            start.image, start.command_line, start.staged = parent.start.image, parent.start.command_line, "command"
            if is_thread:
                self._run.processes.pop()
                self._process, self._has_program = parent, True
                parent.calls += process.calls
        for purpose, time, self._result, *values in calls:
            self._time = time_in_run(time, self._time)
            if purpose.startswith("linux "):
                self._process.understood += 1
                if not self._result.startswith("-") or purpose in ("linux connect", "linux open"):
                    getattr(self, f"_{purpose[6:]}")(*values)
            else:
                self._process.unreadable += 1

    def _file(self, descriptor: str) -> str:
        """CAPE may have put the path after the number."""
        number, _, path = descriptor.partition(" (")
        return self._files.get(number) or (path[:-1] if path.startswith("/") else "")

    def _path(self, folder: str, name: str) -> str:
        base = self._file(folder) or self._folder
        return bound_field(posixpath.normpath(posixpath.join(base, _string(name))))

    def _execute(self, folder: str, path: str, words: str) -> None:
        image = self._path(folder, path)
        command = " ".join(map(_unescaped, _QUOTED.findall(words))) if words.startswith('["') else words.strip("[]")
        if self._has_program or self._process.acts:
            before = self._process
            self._process = self._run.new_process(self._time, before.start.pid, image, command, before.start.pid)
            self._process.start.parent_uid, self._seen = before.start.uid, set()
            self._process.understood = 1
        start = self._process.start
        start.image, start.command_line, start.staged, self._has_program = image, command, "", True

    def _fork(self, kind: str) -> None:
        is_thread = kind == "thread"
        files = self._files if is_thread else dict(islice(self._files.items(), _FILES_INHERITED))
        self._forks[pid_in(self._result)] = (self._process, files, self._folder, is_thread)

    def _open(self, folder: str, name: str, flags: str) -> None:
        path, number = self._path(folder, name), number_in(flags) or 0
        if self._result.startswith("-"):
            if search_tags(path):
                self._add_once("sought", path)
            return
        self._files[self._result] = path
        was_read = ("opened", path, "") in self._seen
        if "O_CREAT" in flags or number & _CREATING:
            self._add_once("file_write" if was_read or "O_APPEND" in flags else "file_create", path)
        elif "O_TRUNC" in flags:
            self._add_once("file_write", path)
        elif "personal" in path_tags(path) or search_tags(path):
            self._add_once("opened", path)

    def _create(self, folder: str, name: str) -> None:
        self._open(folder, name, "O_CREAT")

    def _write(self, descriptor: str) -> None:
        self._add_once("file_write", self._file(descriptor))

    def _read(self, descriptor: str) -> None:
        self._add_once("file_read", self._file(descriptor))

    def _list(self, descriptor: str) -> None:
        self._add_once("listed", self._file(descriptor))

    def _duplicate(self, descriptor: str) -> None:
        self._files[self._result] = self._file(descriptor)

    def _close(self, descriptor: str) -> None:
        self._files.pop(descriptor.partition(" ")[0], None)

    def _enter(self, folder: str, name: str) -> None:
        self._folder = self._path(folder, name)

    def _rename(self, folder: str, name: str, new_folder: str, new_name: str) -> None:
        self._add_once("file_rename", self._path(folder, name), self._path(new_folder, new_name))

    def _delete(self, folder: str, name: str) -> None:
        self._add_once("file_delete", self._path(folder, name))

    def _connect(self, place: str) -> None:
        address, port = _ADDRESS.search(place[:512]), _PORT.search(place[:512])
        if address and "AF_INET" in place:
            self._add("network_connect", address[1] or address[2], (port[1] or port[2]) if port else "")

    def _trace(self, request: str, pid: str) -> None:
        if step := _TRACE_STEPS.get(request):
            self._tamper(step, pid)

    def _write_memory(self, pid: str) -> None:
        self._tamper("write", pid)

    def _tamper(self, step: str, pid: str) -> None:
        if pid_in(pid) != self._process.start.pid and self._is_new(step, pid):
            self._add("tamper", step, pid, pid_in(pid))

    def _note(self, api: str) -> None:
        self._add_once("api_call", api)

    def _exit(self) -> None:
        self._add("process_exit")
