"""Tetragon's JSON events: processes with their containers, and the kernel functions that policies usually hook."""

import hashlib
import posixpath
import re
from typing import Any

from feature_spec.event import Event, Kind
from feature_spec.formats.linux.auditd_programs import common_name
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.values import dig, objects_at, parse_id, parse_time, text_of

_HOOKED = ("process_kprobe", "process_lsm", "process_tracepoint", "process_uprobe")
_OTHERS = ("process_loader", "process_throttle", "process_usdt", "rate_limit_info")
KEYS = frozenset({"process_exec", "process_exit", *_HOOKED, *_OTHERS})

# By the function's name, without the prefix of a system call or a security hook.
_KINDS: dict[str, Kind] = {
    **dict.fromkeys(("file_open", "fd_install", "mmap_file"), "file_read"),
    **dict.fromkeys(("path_truncate", "file_truncate", "truncate"), "file_write"),
    **dict.fromkeys(("path_mknod", "inode_create", "creat"), "file_create"),
    **dict.fromkeys(("path_unlink", "inode_unlink", "unlink", "unlinkat"), "file_delete"),
    **dict.fromkeys(("path_rename", "inode_rename", "rename", "renameat", "renameat2"), "file_rename"),
    **dict.fromkeys(("tcp_connect", "socket_connect", "connect"), "network_connect"),
    **dict.fromkeys(("ptrace", "init_module", "finit_module", "memfd_create"), "api_call"),
    "process_vm_writev": "process_inject",
    "getaddrinfo": "dns_query",
}
# These read a file, unless the number after its path has one of these bits.
_WRITE_BITS = {"file_permission": 0x2, "open": 0x3, "openat": 0x3}
_CREATES = 0x40
_PROT_WRITE, _PROT_EXEC, _MAP_SHARED = 0x2, 0x4, 0x1
_LIBRARY = re.compile(r"\.so(?:\.\d+)*$")
# Those of 64 bits are written as text.
_NUMBERS = ("int_arg", "uint_arg", "size_arg", "long_arg")
_PREFIX = re.compile(r"^(?:__\w+?_)?(?:sys_(?:enter_)?|security_)")
_EINPROGRESS = -115


def read(record: dict[str, Any], out: Batch) -> None:
    """Read one event, or count it as skipped."""
    key = min(KEYS.intersection(record))
    body, process = record[key], dig(record, key, "process")
    if key in _OTHERS:
        out.skipped["tetragon_other_event"] += 1
        return
    if not isinstance(process, dict) or not (process.get("exec_id") or "pid" in process):
        raise BadRecord("missing_field", f"Tetragon's {key} names no process")
    if text_of(process.get("binary")).startswith(("[", "<kernel>")):
        out.skipped["tetragon_kernel_thread"] += 1
        return
    # A process that ran before Tetragon did is told of late, with the time at which it started.
    stamp = (key == "process_exec" and process.get("start_time")) or record.get("time")
    event = _by(process, parse_time(stamp), text_of(record.get("node_name")))
    if key == "process_exec":
        _as_start(event, process, body.get("parent"))
    elif key == "process_exit":
        event.kind = "process_exit"
    elif not _as_act(event, body):
        out.skipped["tetragon_other_event"] += 1
        return
    out.events.append(event)


def _by(process: dict[str, Any], time: float, host: str) -> Event:
    event = Event("other", time, host, _uid(process.get("exec_id")), parse_id(text_of(process.get("pid"))))
    event.image, event.parent_uid = common_name(text_of(process.get("binary"))), _uid(process.get("parent_exec_id"))
    uid = text_of(process.get("uid"))
    event.user = text_of(dig(process, "user", "name")) or ("root" if uid == "0" else uid)
    return event


def _uid(exec_id: object) -> str:
    """Its id holds the node's name, and can be longer than a uid may be."""
    return hashlib.blake2b(text_of(exec_id).encode(), digest_size=16).hexdigest() if exec_id else ""


def _command(process: dict[str, Any]) -> str:
    return f"{text_of(process.get('binary'))} {text_of(process.get('arguments'))}".strip()


def _as_start(event: Event, process: dict[str, Any], parent: object) -> None:
    if not event.image:
        raise BadRecord("missing_field", "Tetragon's process_exec has no `binary`; check its field filters")
    event.kind, event.command_line = "process_start", _command(process)
    container = text_of(dig(process, "pod", "container", "id") or process.get("docker"))
    event.container = container.rpartition("/")[2]
    if isinstance(parent, dict):
        above = _by(parent, event.time, event.host)
        event.parent_uid, event.parent_pid = event.parent_uid or above.uid, above.pid
        event.parent_image, event.parent_command_line = above.image, _command(parent)
        event.grandparent_uid = above.parent_uid


def _as_act(event: Event, body: dict[str, Any]) -> bool:
    """Whether the hooked call is one that is read, and did not fail."""
    name = _PREFIX.sub("", text_of(body.get("function_name") or body.get("event") or body.get("symbol")))
    result = dig(body, "return", "int_arg")
    kind = _KINDS.get(name, "file_read" if name in _WRITE_BITS else None)
    if kind is None or (isinstance(result, int) and _EINPROGRESS != result < 0):
        return False
    event.kind, arguments = kind, objects_at(body, "args")
    if kind == "network_connect":
        event.target, event.detail = _endpoint(arguments)
    elif kind == "dns_query":
        event.target = next((text_of(one["string_arg"]) for one in arguments if "string_arg" in one), "")
    elif kind == "api_call":
        event.target = name
    elif kind == "process_inject":
        event.detail = "memory write"
    else:
        _as_file_act(event, name, arguments, text_of(dig(body, "process", "cwd")))
    return bool(event.target) or kind == "process_inject"


def _endpoint(arguments: list[dict[str, Any]]) -> tuple[str, str]:
    for argument in arguments:
        for key, address, port in (("sock_arg", "daddr", "dport"), ("sockaddr_arg", "addr", "port")):
            if dig(argument, key, port):
                return text_of(argument[key].get(address)), text_of(argument[key][port])
    return "", ""


def _as_file_act(event: Event, name: str, arguments: list[dict[str, Any]], directory: str) -> None:
    paths: list[str] = []
    numbers: list[int] = []
    for argument in arguments:
        path = dig(argument, "file_arg", "path") or dig(argument, "path_arg", "path") or argument.get("string_arg")
        if path:
            paths.append(posixpath.join(directory, text_of(path).removesuffix(" (deleted)")))
        elif paths:
            given = (text_of(argument[key]) for key in _NUMBERS if key in argument)
            numbers += (int(text[:20]) for text in given if text.isdecimal())
    if name.startswith("path_") and len(paths) == (4 if event.kind == "file_rename" else 2):
        # A folder, and an entry in it whose own path stops at its mount point.
        paths = [posixpath.join(paths[n], posixpath.basename(paths[n + 1])) for n in range(0, len(paths), 2)]
    if len(paths) < (2 if event.kind == "file_rename" else 1):
        return
    event.target = posixpath.normpath(paths[0])
    event.detail = posixpath.normpath(paths[-1]) if event.kind == "file_rename" else ""
    flags = numbers[0] if numbers else 0
    if name == "mmap_file":
        event.kind = _mapping(event.target, numbers)
    elif name.startswith("open") and flags & _CREATES:
        event.kind = "file_create"
    elif flags & _WRITE_BITS.get(name, 0):
        event.kind = "file_write"


def _mapping(path: str, numbers: list[int]) -> Kind:
    """Only a shared mapping writes to its file. The loader maps each library's data as writable, but in private."""
    is_library = bool(_LIBRARY.search(path))
    # The hook ends with the protection and the flags. A policy may leave out the flags, or both.
    protection, flags = numbers[-2:] if numbers[1:] else (sum(numbers), 0 if is_library else _MAP_SHARED)
    if protection & _PROT_WRITE and flags & _MAP_SHARED:
        return "file_write"
    return "module_load" if is_library or protection & _PROT_EXEC else "file_read"
