"""What each audited system call means, on x86-64, aarch64 and i386."""

import ipaddress
import posixpath
import re

import msgspec

from feature_spec.cache import cached
from feature_spec.event import FORKED, Event, base_name
from feature_spec.formats.linux.auditd_fields import session_in
from feature_spec.formats.linux.auditd_programs import common_name, container_started, program_started
from feature_spec.reading.batch import BadRecord, quoted
from feature_spec.reading.values import parse_id

_ARCHITECTURES = ("c000003e", "c00000b7", "40000003")
_NUMBERS = {
    "execve": (59, 221, 11),
    "execveat": (322, 281, 358),
    "exit_group": (231, 94, 252),
    "clone": (56, 220, 120),
    "clone3": (435, 435, 435),
    "fork": (57, None, 2),
    "vfork": (58, None, 190),
    "open": (2, None, 5),
    "openat": (257, 56, 295),
    "openat2": (437, 437, 437),
    "creat": (85, None, 8),
    "truncate": (76, 45, 92),
    "rename": (82, None, 38),
    "renameat": (264, 38, 302),
    "renameat2": (316, 276, 353),
    "unlink": (87, None, 10),
    "unlinkat": (263, 35, 301),
    "connect": (42, 203, 362),
    "ptrace": (101, 117, 26),
    "process_vm_writev": (311, 271, 348),
    "init_module": (175, 105, 128),
    "finit_module": (313, 273, 350),
    "memfd_create": (319, 279, 356),
}
_CALLS = {
    (architecture, str(number)): name
    for name, numbers in _NUMBERS.items()
    for architecture, number in zip(_ARCHITECTURES, numbers, strict=True)
}
_TAKES_A_DIRECTORY = frozenset({"openat", "openat2", "renameat", "renameat2", "unlinkat"})
_AT_FDCWD = "ffffff9c"
_AT_REMOVEDIR = 0x200
_EINPROGRESS = "-115"
_PTRACE_WRITES = frozenset({"4", "5", "d"})
_FORKS = frozenset({"clone", "clone3", "fork", "vfork"})
_CLONE_VM = 0x100
# A process sets these about itself, as every login and service does. They are not files.
_OWN_SETTINGS = re.compile(r"/proc/(?:thread-)?self/(?:oom_\w+|loginuid|setgroups|[ug]id_map|attr/.+)")


class AuditEvent(msgspec.Struct, omit_defaults=True):
    """What the records of one audit event have said so far."""

    node: str
    time: float
    # Of its first record.
    line: int = 0
    call: dict[str, str] = {}
    arguments: str | None = None
    title: str = ""
    directory: str = ""
    # By item number: the path's role, its name and its inode.
    paths: dict[int, tuple[str, str, str]] = {}
    address: str | None = None
    open_flags: int | None = None
    closed: bool = False
    # Those of its records that a rule may match.
    for_rules: list[dict[str, str]] = []


def _name(audit: AuditEvent) -> str:
    return call_name(audit.call.get("arch", ""), audit.call.get("syscall", ""))


@cached(256)
def call_name(architecture: str, number: str) -> str:
    """The name of a system call, if it is one that is read. Auditbeat gives the name in place of the number."""
    return _CALLS.get((architecture.lower(), number), number if number in _NUMBERS else "")


def is_complete(audit: AuditEvent) -> bool:
    """Whether every record that the event needs has arrived."""
    if not audit.closed or not audit.call or str(len(audit.paths)) != audit.call.get("items", "0"):
        return False
    name = _name(audit)
    if name.startswith("execve") and audit.call.get("success") == "yes" and audit.arguments is None:
        return False
    if not audit.directory and any(path and not path.startswith("/") for _, path, _ in audit.paths.values()):
        return False
    return name != "connect" or audit.address is not None


def to_event(audit: AuditEvent) -> Event | str:
    """The event, or the name of the counter that it is skipped under."""
    call, name = audit.call, _name(audit)
    if not call:
        return "auditd_lost_system_call"
    if not name:
        return "auditd_other_system_call"
    if call.get("success") == "no" and call.get("exit") != _EINPROGRESS:
        return "auditd_failed_call"
    event = Event("other", audit.time, audit.node, pid=parse_id(call.get("pid", "")), image=common_name(call["exe"]))
    if event.pid is None:
        raise BadRecord("missing_field", "the system call has no pid")
    event.parent_pid, event.line = parse_id(call.get("ppid", "")), audit.line
    event.user = call.get("user") or ("root" if call.get("uid") == "0" else call.get("uid", ""))
    event.has_terminal = call.get("tty", "(none)") != "(none)"
    # The title is all that is known of a process whose start is not in the log.
    event.command_line = audit.title.strip()
    if name.startswith("execve"):
        _as_start(event, audit)
    elif name in _FORKS:
        _as_fork(event, name, call)
    elif name == "exit_group":
        event.kind = "process_exit"
    elif name == "connect":
        event.kind, (event.target, event.detail) = "network_connect", _endpoint(audit.address or "")
        if not event.target:
            return "auditd_local_socket"
    elif name == "process_vm_writev" or (name == "ptrace" and call.get("a0") in _PTRACE_WRITES):
        event.kind, event.detail = "process_inject", "memory write"
    elif name in ("ptrace", "init_module", "finit_module", "memfd_create"):
        event.kind, event.target = "api_call", name
    elif name == "unlinkat" and _hex(call.get("a2")) & _AT_REMOVEDIR:
        return "auditd_other_system_call"
    else:
        _as_file_event(event, name, audit)
        if not event.target or (event.kind == "file_rename" and not event.detail):
            return "auditd_lost_path"
        if _OWN_SETTINGS.fullmatch(event.target):
            return "auditd_other_system_call"
    return event


def _as_start(event: Event, audit: AuditEvent) -> None:
    file, command, script = event.image, (audit.arguments or event.command_line).strip(), _script(audit)
    if script and not script.startswith("/"):
        named, script = script, posixpath.normpath(posixpath.join(audit.directory, script))
        command = command.replace(f" {named}", f" {script}", 1).replace(f' "{named}"', f' "{script}"', 1)
    event.kind, event.command_line, event.session = "process_start", command, session_in(audit.call)
    event.image = program_started(file, command, script)
    # The process's later records name the file, and are matched to it by this.
    event.original_name = base_name(file) if event.image != file else ""
    event.container = container_started(event.image, command)


def _script(audit: AuditEvent) -> str:
    """The file that was executed, if the kernel handed it to the interpreter that its first line names."""
    _, path, _ = audit.paths.get(0, ("", "", ""))
    # The others are the interpreter and the dynamic loader. Some kernels list a file twice.
    others = (other for _, other, _ in audit.paths.values() if other != path)
    interpreter = (audit.arguments or "").lstrip().partition(" ")[0]
    return path if interpreter in others else ""


def _as_fork(event: Event, name: str, call: dict[str, str]) -> None:
    """That the caller exists is news in itself: a worker forks, in its turn, before it runs anything."""
    child = parse_id(call.get("exit", ""))
    # A child that shares its parent's memory is a thread, or calls exec at once.
    is_copy = name == "fork" or (name == "clone" and not _hex(call.get("a0")) & _CLONE_VM)
    # In a container the result is a PID of the container's own, which is nearly always the smaller.
    if is_copy and child and event.pid and child > event.pid:
        event.target, event.detail = str(child), FORKED


def _as_file_event(event: Event, name: str, audit: AuditEvent) -> None:
    folders, files = [], []
    for _, (role, path, inode) in sorted(audit.paths.items()):
        if role == "PARENT":
            folders.append(inode)
        elif path:
            files.append((role, path))
    if not files:
        return
    (role, path), folders = files[0], folders or [""]
    event.target = _resolved(path, audit, name, "a0", folders[0])
    if name.startswith("rename"):
        event.kind = "file_rename"
        event.detail = _resolved(files[-1][1], audit, name, "a2", folders[-1]) if len(files) > 1 else ""
    elif name.startswith("unlink"):
        event.kind = "file_delete"
    elif role == "CREATE" or name == "creat":
        event.kind = "file_create"
    else:
        flags = audit.open_flags if name == "openat2" else _hex(audit.call.get("a1" if name == "open" else "a2"))
        event.kind = "file_write" if name == "truncate" or (flags or 0) & 3 else "file_read"


def _resolved(path: str, audit: AuditEvent, call: str, descriptor: str, inode: str) -> str:
    """A whole path. `descriptor` is the argument that may name an open directory, and `inode` that directory's."""
    if path[0] != "/":
        is_in_open_one = call in _TAKES_A_DIRECTORY and not audit.call.get(descriptor, _AT_FDCWD).endswith(_AT_FDCWD)
        # The log does not say where an open directory is; its inode still tells folders apart.
        folder = f"<inode {inode}>" if is_in_open_one else audit.directory
        path = folder + path if folder[-1:] in "/" else f"{folder}/{path}"
    return posixpath.normpath(path)


def _hex(text: str | None) -> int:
    try:
        return int(text or "0", 16)
    except ValueError as error:
        raise BadRecord("bad_value", f"the argument {quoted(text)} is not a hex number") from error


def _endpoint(socket_address: str) -> tuple[str, str]:
    try:
        raw = bytes.fromhex(socket_address)
        address, port = ipaddress.ip_address({2: raw[4:8], 10: raw[8:24]}[raw[0]]), int.from_bytes(raw[2:4])
    except (ValueError, LookupError):
        return "", ""
    # A name lookup connects like this to learn its routes, and sends nothing.
    return ("", "") if address.is_unspecified or not port else (str(address), str(port))
