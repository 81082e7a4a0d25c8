"""Events as auditd, its shippers and Tetragon would write them."""

import base64
import posixpath
from urllib.parse import quote

from tests.support.export_shapes import journal_entry
from tests.support.windows_shapes import as_lines, iso

_CALLS = {
    "c000003e": {"process_start": 59, "file_create": 257, "file_rename": 316, "file_delete": 263},
    "c00000b7": {"process_start": 221, "file_create": 56, "file_rename": 276, "file_delete": 35},
}
_CALL_NAMES = {"process_start": "execve", "file_create": "openat", "file_rename": "renameat2"}
_CALL_NAMES |= {"file_delete": "unlinkat"}
_TYPE_NUMBERS = {"SYSCALL": 1300, "PATH": 1302, "CWD": 1307, "EXECVE": 1309, "PROCTITLE": 1327}


def _audit_text(text):
    return f'"{text}"' if text.isascii() and " " not in text and '"' not in text else text.encode().hex().upper()


def _folder(event):
    return posixpath.dirname(event.target) or "/"


def _paths(event):
    """Paths are given relative to the working directory."""
    folder = _folder(event)
    return {
        "process_start": [("NORMAL", event.image)],
        "file_create": [("PARENT", folder), ("CREATE", posixpath.basename(event.target))],
        "file_delete": [("PARENT", folder), ("DELETE", posixpath.basename(event.target))],
        "file_rename": [
            ("PARENT", folder),
            ("PARENT", folder),
            ("DELETE", event.target),
            ("CREATE", posixpath.basename(event.detail)),
        ],
    }[event.kind]


def _arguments(event):
    return {"a0": "ffffff9c", "a1": "7f", "a2": "ffffff9c" if event.kind == "file_rename" else "41"}


def _bodies(event, arch="c000003e"):
    paths, arguments = _paths(event), " ".join(f"{name}={value}" for name, value in _arguments(event).items())
    call = f"arch={arch} syscall={_CALLS[arch][event.kind]} success=yes exit=0 {arguments} items={len(paths)}"
    bodies = [("SYSCALL", f'{call} ppid={event.parent_pid or 900} pid={event.pid} uid=1000 exe="{event.image}"')]
    if event.kind == "process_start":
        words = event.command_line.split()
        listed = " ".join(f"a{n}={_audit_text(word)}" for n, word in enumerate(words))
        bodies.append(("EXECVE", f"argc={len(words)} {listed}"))
    bodies.append(("CWD", f"cwd={_audit_text(_folder(event))}"))
    bodies += [
        ("PATH", f"item={n} name={_audit_text(path)} inode=5 nametype={role}") for n, (role, path) in enumerate(paths)
    ]
    return [*bodies, ("PROCTITLE", 'proctitle="x"')]


def audit_records(event, serial, arch="c000003e"):
    enriched = {"SYSCALL": '\x1dARCH=x UID="ann"'}
    return [
        f"node={event.host} type={kind} msg=audit({event.time:.3f}:{serial}): {body}{enriched.get(kind, '')}\n"
        for kind, body in _bodies(event, arch)
    ]


def auditd(events, arch="c000003e"):
    return "".join(line for serial, event in enumerate(events) for line in audit_records(event, serial, arch)).encode()


def go_audit(event):
    messages = [{"type": _TYPE_NUMBERS[kind], "data": body} for kind, body in _bodies(event)]
    return {"sequence": 1, "timestamp": f"{event.time:.3f}", "messages": messages, "uid_map": {"1000": "ann"}}


def laurel(event):
    call = {"arch": "0xc000003e", "syscall": _CALLS["c000003e"][event.kind], "success": "yes", "exit": 0, "key": None}
    call |= {"ppid": event.parent_pid or 900, "pid": event.pid, "uid": 1000, "UID": "ann", "exe": event.image}
    call["ARGV"] = [f"0x{value}" for value in _arguments(event).values()]
    paths = [{"item": n, "name": quote(path, " /"), "nametype": role} for n, (role, path) in enumerate(_paths(event))]
    record = {"ID": f"{event.time:.3f}:1", "NODE": event.host, "SYSCALL": call, "CWD": {"cwd": quote(_folder(event))}}
    words = [quote(word) for word in event.command_line.split()]
    return record | {"PATH": paths} | ({"EXECVE": {"argc": len(words), "ARGV": words}} if words else {})


def auditbeat(event):
    paths = [{"item": str(n), "name": path, "nametype": role} for n, (role, path) in enumerate(_paths(event))]
    data = {"syscall": _CALL_NAMES[event.kind], "arch": "x86_64", "tty": "(none)"} | _arguments(event)
    process = {"pid": event.pid, "parent": {"pid": event.parent_pid or 900}, "executable": event.image}
    process |= {"working_directory": _folder(event), "title": event.command_line}
    process |= {"args": event.command_line.split()} if event.command_line else {}
    head = {"@timestamp": iso(event), "host": {"name": event.host}, "user": {"id": "1000", "name": "ann"}}
    return head | {"process": process, "auditd": {"result": "success", "data": data, "paths": paths}}


def journald_audit(events):
    return as_lines(
        journal_entry(event, f"{kind} {body}", "audit") | {"_AUDIT_ID": str(serial), "_AUDIT_TYPE_NAME": kind}
        for serial, event in enumerate(events)
        for kind, body in _bodies(event)
    )


def wazuh_audit(events):
    logs = (" ".join(map(str.strip, audit_records(event, serial))) for serial, event in enumerate(events))
    return as_lines({"id": "1.2", "agent": {"name": "other"}, "decoder": {}, "full_log": log} for log in logs)


def tetragon_process(uid, pid, image, **more):
    return {"exec_id": base64.b64encode(uid.encode()).decode(), "pid": pid, "uid": 1000, "binary": image, **more}


def tetragon(event):
    process = tetragon_process(event.uid, event.pid, event.image, arguments=event.command_line.partition(" ")[2])
    head = {"node_name": event.host, "time": iso(event)}
    if event.kind == "process_start":
        parent = tetragon_process(event.parent_uid, event.parent_pid, event.parent_image)
        return {"process_exec": {"process": process, "parent": parent}} | head
    hook = {"file_create": "mknod", "file_delete": "unlink", "file_rename": "rename"}[event.kind]
    paths = (part for path in (event.target, event.detail) if path for part in (posixpath.dirname(path), path))
    arguments = [{"path_arg": {"path": path}} for path in paths]
    return {"process_kprobe": {"process": process, "function_name": f"security_path_{hook}", "args": arguments}} | head


LINUX_SHAPES = {
    "auditd": auditd,
    "auditd_aarch64": lambda events: auditd(events, "c00000b7"),
    "journald_audit": journald_audit,
    "wazuh_audit": wazuh_audit,
    **{
        shape.__name__: lambda events, shape=shape: as_lines(map(shape, events))
        for shape in (go_audit, laurel, auditbeat, tetragon)
    },
}
