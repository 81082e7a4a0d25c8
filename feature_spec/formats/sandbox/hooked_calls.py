"""One Windows process's calls, as `hooks` kept them, to its acts. Many name a file or a process only by a handle."""

import re
from collections import deque
from math import inf

from feature_spec.event import Kind
from feature_spec.formats.sandbox.hooks import Call, is_own_handle
from feature_spec.formats.sandbox.report_values import number_in, pid_in
from feature_spec.reading.bounds import bound_field
from feature_spec.sandbox.commands import host_of
from feature_spec.sandbox.knowledge import path_tags, search_tags
from feature_spec.sandbox.run import Clue, GuestEvent, GuestProcess, Step, is_crash
from feature_spec.text.addresses import is_address
from feature_spec.text.paths import true_path

# The purposes whose values are an act's target and detail, and those whose first two name another process.
_PLAIN_ACTS = frozenset({"registry_delete", "mutex", "refused", "keys", "service", "wmi"})
_PLAIN_STEPS = frozenset({"make_code", "map_code", "unmap", "apc", "context"})

_OPEN, _OPEN_IF = 1, 3
_WAS_REPLACED, _WAS_OPENED, _WAS_OVERWRITTEN = "0", "1", "3"
_DIRECTORY, _DELETE_ON_CLOSE = 0x1, 0x1000
_KEY_EXISTED = "2"
_KEYBOARD_HOOK, _LOW_LEVEL_KEYBOARD_HOOK = 2, 13
_SERVICE_STOP_ACCESS, _SERVICE_CONTROL_STOP = 0x20, 1
_SECURE_REQUEST = 0x800000
_FTP_SERVICE = "1"
_REGIONS_KEPT = 64
_SHELL_SECONDS = 5
_ACTS_WITHIN_A_START = 64
# These compile code as they run, so that calls from memory that no file backs are usual.
_COMPILERS = re.compile(r"clr|mscor|jvm|jscript9|chakra|node|libcef|lua", re.IGNORECASE)
_ESCAPED_BYTE = re.compile(r"\\x([0-9a-fA-F]{2})")


def _handle(text: str) -> int:
    """A handle has 32 bits, however wide it is printed."""
    return (number_in(text) or 0) & 0xFFFFFFFF


def _path(text: str) -> str:
    return true_path(bound_field(text))


class CallReader:
    """Adds acts to the process whose calls are being read, at the time of the present call."""

    _process: GuestProcess
    _time: float
    _seen: set[tuple[str, str, str]]

    def _add(self, kind: Kind | Clue, target: str = "", detail: str = "", pid: int | None = None) -> None:
        self._process.acts.append(GuestEvent(kind, self._time, target, detail, pid))

    def _is_new(self, what: str, target: str = "", detail: str = "") -> bool:
        is_new = (what, target, detail) not in self._seen
        self._seen.add((what, target, detail))
        return is_new

    def _add_once(self, kind: Kind | Clue, target: str, detail: str = "") -> None:
        """A file is written in many pieces, and a monitor logs one request at several depths."""
        if target and self._is_new(kind, target, detail):
            self._add(kind, target, detail)


class HookedCalls(CallReader):
    """Each purpose in `hooks` is a kind of act, a `Step`, or a method here which takes that hook's values."""

    def __init__(self, process: GuestProcess, programs: dict[int, str]) -> None:
        self._process, self._programs, self._own_pid = process, programs, process.start.pid
        self._time, self._succeeded = process.start.time, True
        self._seen = set()
        self._files: dict[int, str] = {}
        # By the handle of a process or of one of its threads.
        self._pids: dict[int, int | None] = {}
        self._spawns: dict[int, GuestEvent] = {}
        self._last_spawn = -inf
        self._services: dict[int, str] = {}
        self._servers: dict[int, tuple[str, str, str]] = {}
        self._code: deque[range] = deque(maxlen=_REGIONS_KEPT)
        self._compiles = False

    def read(self, call: Call) -> None:
        """Add what the next call shows to the process."""
        purpose, time, self._succeeded, *values = call
        self._time = time or self._time
        if purpose == "unreadable":
            self._process.unreadable += 1
            return
        self._process.understood += 1
        if purpose in _PLAIN_ACTS:
            self._add_once(purpose, bound_field(values[0]), *values[1:])
        elif purpose in _PLAIN_STEPS:
            self._tamper(purpose, *values[:2])
        else:
            getattr(self, f"_{purpose}")(*values)

    def _create(self, path: str, handle: str, disposition: str, options: str, outcome: str, existed: str) -> None:
        if (number_in(options) or 0) & _DIRECTORY:
            return
        how = number_in(disposition)
        is_old = existed == "yes" or outcome in (_WAS_REPLACED, _WAS_OPENED, _WAS_OVERWRITTEN)
        if not self._succeeded or how == _OPEN or outcome == _WAS_OPENED or (how == _OPEN_IF and is_old):
            self._open(path, handle, options)
            return
        path = self._files[_handle(handle)] = _path(path)
        self._add_once("file_write" if is_old else "file_create", path)

    def _open(self, path: str, handle: str, options: str) -> None:
        path = _path(path)
        if not self._succeeded:
            self._add_once("sought", path)
            return
        self._files[_handle(handle)] = path
        if "personal" in path_tags(path) or search_tags(path):
            self._add_once("opened", path)
        if (number_in(options) or 0) & _DELETE_ON_CLOSE:
            self._add_once("file_delete", path)

    def _file(self, path: str, handle: str) -> str:
        return _path(path) if path else self._files.get(_handle(handle), "")

    def _write(self, path: str, handle: str, content: str) -> None:
        path = self._file(path, handle)
        if content:
            self._add_once("wrote_program", path)
        self._add_once("file_write", path)

    def _read(self, path: str, handle: str) -> None:
        self._add_once("file_read", self._file(path, handle))

    def _set_information(self, path: str, handle: str, change: str, new_path: str, content: str) -> None:
        path = self._file(path, handle)
        if change == "delete":
            # A first byte of zero takes a deletion back.
            if not content.startswith(("\\x00", "\0")):
                self._add_once("file_delete", path)
            return
        new_path = _path(new_path or _name_in(content))
        if new_path and "\\" not in new_path:
            new_path = path[: path.rfind("\\") + 1] + new_path
        # Cuckoo does not log the new name. Its reader looks for that among the dropped files.
        self._add_once("file_rename", path, new_path)
        self._files[_handle(handle)] = new_path or path

    def _delete(self, path: str) -> None:
        self._add_once("file_delete", _path(path))

    def _copy(self, source: str, copy: str) -> None:
        if self._succeeded:
            self._add_once("copy", _path(source), _path(copy))
            self._add_once("file_create", _path(copy))
        else:
            self._seek(source)

    def _move(self, path: str, new_path: str) -> None:
        if new_path:
            self._add_once("file_rename", _path(path), _path(new_path))
        else:
            self._delete(path)  # A move to nowhere deletes the file at the next boot.

    def _list(self, pattern: str) -> None:
        folder, _, name = _path(pattern).rpartition("\\")
        # Windows looks up each part of a path in this way, without a wildcard.
        if "*" in name or name.startswith("<"):
            self._add_once("listed", folder)
        else:
            self._seek(pattern)

    def _seek(self, *names: str) -> None:
        for name in names:
            if name and search_tags(name):
                self._add_once("sought", _path(name))

    def _set_value(self, key: str, value: str) -> None:
        self._add("registry_set", key, value)

    def _create_key(self, key: str, disposition: str) -> None:
        if disposition != _KEY_EXISTED:
            self._add_once("registry_create", key)

    def _load(self, name: str) -> None:
        self._compiles = self._compiles or bool(_COMPILERS.search(name[-32:]))
        self._add_once("module_load", _path(name))

    def _pipe(self, name: str) -> None:
        # As Sysmon names one.
        self._add_once("pipe_create", re.sub(r"(?i)^\\(?:\?\?\\pipe|\\\.\\pipe|device\\namedpipe)", "", name))

    def _crypto(self, api: str) -> None:
        self._add_once("api_call", api)
        if api.lower().endswith("encrypt"):
            self._add_once("encrypted", api)

    def _spawn(self, pid: str, handle: str, command: str, image: str, thread: str) -> None:
        child, self._last_spawn = pid_in(pid), self._time
        self._pids[_handle(handle)] = self._pids[_handle(thread)] = child
        # The inner and the outer call each know a part.
        known = self._spawns.get(child or 0)
        if known and self._time - known.time < 1:
            known.target, known.detail = known.target or command, known.detail or _path(image)
            self._forget_setting_up(known)
        elif command or image:
            self._add("spawn", command, _path(image), child)
            if child:
                self._spawns[child] = self._process.acts[-1]

    def _forget_setting_up(self, spawn: GuestEvent) -> None:
        """Between the two calls, it was Windows that wrote into the new process."""
        acts = self._process.acts
        for place in range(len(acts) - 1, max(0, len(acts) - _ACTS_WITHIN_A_START), -1):
            act = acts[place]
            if act is spawn:
                break
            if (act.kind, act.target, act.pid) == ("tamper", "write", spawn.pid):
                self._seen.discard((act.target, str(act.pid), act.detail))
                del acts[place]

    def _shell(self, path: str, parameters: str) -> None:
        if "://" in path:
            self._add("url", path)
        elif parameters and self._time - self._last_spawn > _SHELL_SECONDS:
            # No start of its own came just before, so Windows made this one, to elevate it.
            self._add("spawn", f'"{path}" {parameters}')

    def _name_process(self, pid: str, name: str) -> None:
        if (number := pid_in(pid)) and name:
            self._programs[number] = name if "\\" in name else f"\\{name}"

    def _open_process(self, pid: str, handle: str, access: str, name: str) -> None:
        other = self._pids[_handle(handle)] = pid_in(pid)
        self._name_process(pid, name)
        mask = hex(number_in(access) or 0)
        if other != self._own_pid and self._is_new("process_access", pid, mask):
            self._add("process_access", "", mask, other)

    def _open_thread(self, pid: str, handle: str) -> None:
        self._pids[_handle(handle)] = pid_in(pid)

    def _duplicate(self, source: str, copy: str) -> None:
        self._pids[_handle(copy)] = self._own_pid if is_own_handle(source) else self._pids.get(_handle(source))

    def _other(self, pid: str, handle: str) -> int | None:
        if is_own_handle(handle):
            return self._own_pid
        return pid_in(pid) or (self._pids.get(_handle(handle)) if _handle(handle) else None)

    def _tamper(self, step: Step, pid: str, handle: str) -> None:
        other, name = self._other(pid, handle), hex(_handle(handle))
        if other != self._own_pid and self._is_new(step, str(other), name):
            self._add("tamper", step, name, other)

    def _write_memory(self, pid: str, handle: str, content: str) -> None:
        self._tamper("write_program" if content else "write", pid, handle)

    def _allocate(self, pid: str, handle: str, _: str, address: str, size: str) -> None:
        if self._other(pid, handle) != self._own_pid:
            self._tamper("make_code", pid, handle)
        elif (start := number_in(address)) and (length := number_in(size)):
            self._code.append(range(start, start + length))
            if not self._compiles:
                self._add_once("code", str(length))

    def _thread(self, pid: str, handle: str, module: str) -> None:
        # Windows lists another process's modules and heaps with a thread of its own there.
        has_written = ("write", str(self._other(pid, handle)), hex(_handle(handle))) in self._seen
        if has_written or module.lower() != "ntdll.dll":
            self._tamper("thread", pid, handle)

    def _first_thread(self, pid: str, handle: str) -> None:
        # Before Vista, each new process got its thread in this way.
        if (other := self._other(pid, handle)) and other not in self._spawns:
            self._tamper("thread", pid, handle)

    def _terminate(self, handle: str, status: str) -> None:
        if _handle(handle) and self._other("", handle) != self._own_pid:
            return
        if is_crash(code := _handle(status)):
            self._add_once("crash", hex(code))
        if self._is_new("process_exit"):
            self._add("process_exit")

    def _sleep(self, milliseconds: str) -> None:
        self._add("slept", str((number_in(milliseconds) or 0) / 1000))

    def _hook(self, kind: str, thread: str) -> None:
        # Any program with a window may hook the keys of its own thread.
        if number_in(kind) == _LOW_LEVEL_KEYBOARD_HOOK or (number_in(kind) == _KEYBOARD_HOOK and not number_in(thread)):
            self._add_once("keys", "hook")

    def _open_service(self, name: str, handle: str, access: str) -> None:
        self._services[_handle(handle)] = name
        # A guest lacks most of the services that ransomware means to stop.
        if not self._succeeded and (number_in(access) or 0) & _SERVICE_STOP_ACCESS:
            self._add_once("service_stop", name)
        self._seek(name)

    def _control_service(self, name: str, handle: str, control: str) -> None:
        if number_in(control) == _SERVICE_CONTROL_STOP:
            self._delete_service(name, handle)

    def _delete_service(self, name: str, handle: str) -> None:
        self._add_once("service_stop", name or self._services.get(_handle(handle), ""))

    def _scheduler(self, _: str) -> None:
        self._add("scheduler")

    def _method(self, path: str, method: str, command: str) -> None:
        self._add_once("wmi", bound_field(f"{path} {method}"))
        if command:
            self._add("spawn", command)

    def _note_caller(self, host: str, callers: tuple[str, ...]) -> None:
        addresses = [number_in(caller) or 0 for caller in callers]
        if any(address in region for region in self._code for address in addresses):
            self._add_once("shellcode", host)

    def _connect(self, host: str, port: str, *callers: str) -> None:
        self._add("network_connect", bound_field(host), port)
        if not self._compiles:
            self._note_caller(host, callers)

    def _look_up(self, name: str) -> None:
        if not is_address(name):
            self._add("dns_query", bound_field(name))
            if not self._succeeded:
                self._add_once("unresolved", bound_field(name))

    def _web_connect(self, host: str, port: str, handle: str, service: str, *callers: str) -> None:
        host = bound_field(host)
        self._servers[_handle(handle)] = (host, port, service)
        self._add("network_connect", host, port)
        if not is_address(host):
            self._add_once("dns_query", host)
        # Compiled code has libraries of its own for the web, so here a call from bare memory tells even beside it.
        self._note_caller(host, callers)

    def _web_request(self, handle: str, path: str, flags: str, *callers: str) -> None:
        if server := self._servers.get(_handle(handle)):
            host, port, service = server
            is_secure = (number_in(flags) or 0) & _SECURE_REQUEST
            scheme, usual = (
                ("ftp", "21") if service == _FTP_SERVICE else ("https", "443") if is_secure else ("http", "80")
            )
            place = (f"[{host}]" if ":" in host else host) + ("" if port in (usual, "0", "") else f":{port}")
            self._add("url", f"{scheme}://{place}/{path.removeprefix('/')}")
            self._note_caller(host, callers)

    def _fetch(self, url: str, path: str, *callers: str) -> None:
        self._add("url", url, _path(path))
        if host := bound_field(host_of(url)):
            self._add("network_connect" if is_address(host) else "dns_query", host)
            self._note_caller(host, callers)
        if path and self._succeeded:
            self._add_once("file_create", _path(path))


def _name_in(logged: str) -> str:
    """The new name in a FILE_RENAME_INFORMATION that capemon logged as bytes. Pointers have two sizes."""
    content = _ESCAPED_BYTE.sub(lambda byte: chr(int(byte[1], 16)), logged[:8192]).encode("latin-1", "replace")
    for start in (20, 12):
        length = int.from_bytes(content[start - 4 : start], "little")
        if 0 < length <= len(content) - start:
            return content[start : start + length].decode("utf-16-le", "replace")
    return ""
