"""Events as auditd, a CDM sensor and the sandboxes would write them."""

import io
import json
import posixpath
import uuid

import fastavro

from tests.support.stories import guid
from tests.support.windows_shapes import SHAPES, as_lines, security

_CALLS = {
    "c000003e": {"process_start": 59, "file_create": 257, "file_rename": 316, "file_delete": 263},
    "c00000b7": {"process_start": 221, "file_create": 56, "file_rename": 276, "file_delete": 35},
}


def _audit_text(text):
    return f'"{text}"' if text.isascii() and " " not in text and '"' not in text else text.encode().hex().upper()


def audit_records(event, serial, arch="c000003e"):
    """Paths are given relative to the working directory."""
    folder = posixpath.dirname(event.target) or "/"
    paths = {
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
    third = "ffffff9c" if event.kind == "file_rename" else "41"
    call = f"arch={arch} syscall={_CALLS[arch][event.kind]} success=yes exit=0 "
    call += f"a0=ffffff9c a1=7f a2={third} items={len(paths)}"
    bodies = [
        (
            "SYSCALL",
            f'{call} ppid={event.parent_pid or 900} pid={event.pid} uid=1000 exe="{event.image}"\x1dARCH=x UID="ann"',
        )
    ]
    if event.kind == "process_start":
        words = event.command_line.split()
        bodies.append(
            ("EXECVE", f"argc={len(words)} " + " ".join(f"a{n}={_audit_text(word)}" for n, word in enumerate(words)))
        )
    bodies.append(("CWD", f"cwd={_audit_text(folder)}"))
    bodies += [
        ("PATH", f"item={n} name={_audit_text(path)} inode=5 nametype={role}") for n, (role, path) in enumerate(paths)
    ]
    bodies.append(("PROCTITLE", 'proctitle="x"'))
    return [f"node={event.host} type={kind} msg=audit({event.time:.3f}:{serial}): {body}\n" for kind, body in bodies]


def auditd(events, arch="c000003e"):
    return "".join(line for serial, event in enumerate(events) for line in audit_records(event, serial, arch)).encode()


_CDM_TYPES = {
    "process_start": "EXECUTE",
    "file_create": "CREATE_OBJECT",
    "file_rename": "RENAME",
    "file_delete": "UNLINK",
}


def _cdm_records(events):
    for event in events:
        if event.kind == "process_start":
            yield (
                "Subject",
                {"uuid": event.uid, "type": "SUBJECT_PROCESS", "cid": event.pid, "parentSubject": event.parent_uid},
            )
        body = {"type": f"EVENT_{_CDM_TYPES[event.kind]}", "subject": event.uid, "hostId": guid(event.host)}
        body |= {"predicateObjectPath": event.target or event.image, "predicateObject2Path": event.detail or None}
        yield (
            "Event",
            body | {"timestampNanos": round(event.time * 1000) * 10**6, "properties": {"cmdLine": event.command_line}},
        )


def cdm_json(events):
    def wrapped(name, value):
        if name in ("subject", "parentSubject"):
            return {"com.bbn.tc.schema.avro.cdm18.UUID": value.upper()}
        return {"map": value} if name == "properties" else {"string": value} if "Path" in name and value else value

    return as_lines(
        {
            "datum": {
                f"com.bbn.tc.schema.avro.cdm18.{kind}": {name: wrapped(name, value) for name, value in body.items()}
            }
        }
        for kind, body in _cdm_records(events)
    )


def cdm_avro(events, codec="null"):
    def record(name, **fields):
        return {"type": "record", "name": name, "fields": [{"name": key, "type": kind} for key, kind in fields.items()]}

    text = ["null", "string"]
    subject = record(
        "Subject",
        uuid={"type": "fixed", "name": "UUID", "size": 16},
        type="string",
        cid="int",
        parentSubject=["null", "UUID"],
    )
    paths = {"predicateObjectPath": text, "predicateObject2Path": text}
    event = record(
        "Event",
        type="string",
        subject=["null", "UUID"],
        hostId="UUID",
        **paths,
        timestampNanos="long",
        properties={"type": "map", "values": "string"},
    )
    ids = ("uuid", "subject", "parentSubject", "hostId")
    data = [
        {"datum": (kind, {key: uuid.UUID(value).bytes if key in ids else value for key, value in body.items()})}
        for kind, body in _cdm_records(events)
    ]
    file = io.BytesIO()
    fastavro.writer(
        file,
        record("TCCDMDatum", datum=[subject, event]),
        data,
        codec,
        sync_interval=2000,
        sync_marker=b"0123456789abcdef",
    )
    return file.getvalue()


def anyrun_report(events, task="5b1e0c0e-0000-4000-8000-000000000001", name="sample.exe"):
    starts = [event for event in events if event.kind == "process_start"]
    processes = [
        {"uuid": one.uid, "parentUUID": one.parent_uid, "pid": one.pid, "ppid": one.parent_pid, "image": one.image}
        | {"commandLine": one.command_line, "mainProcess": one is starts[0], "times": {"start": round(one.time * 1000)}}
        for one in starts
    ]
    files = [
        {"filename": one.detail or one.target, "process": one.uid, "time": round(one.time * 1000), "size": 4096}
        for one in reversed(events)
        if one.kind in ("file_create", "file_rename")
    ]
    subject = {"type": "file", "filename": name, "hashes": {"sha256": "ab" * 32}}
    analysis = {"uuid": task, "creation": round(events[0].time * 1000), "content": {"mainObject": subject}}
    analysis["permanentUrl"] = f"https://app.any.run/tasks/{task}"
    return {"status": "done", "analysis": analysis, "processes": processes, "modified": {"files": files}}


_APIS = {
    "file_create": "NtCreateFile",
    "file_delete": "DeleteFileW",
    "file_rename": "MoveFileWithProgressW",
    "api_call": "CryptEncrypt",
}


def _by_process(events):
    return [
        (start, [one for one in events if one.uid == start.uid and one is not start])
        for start in events
        if start.kind == "process_start"
    ]


def cuckoo(events):
    def call(event):
        arguments = {
            "filepath": event.target,
            "oldfilepath": event.target,
            "newfilepath": event.detail,
            "create_disposition": 5,
        }
        return {"api": _APIS[event.kind], "status": 1, "time": event.time, "arguments": arguments}

    processes = [
        {"pid": start.pid, "ppid": start.parent_pid, "process_path": start.image, "command_line": start.command_line}
        | {"first_seen": start.time, "calls": list(map(call, acts))}
        for start, acts in _by_process(events)
    ]
    target = {"file": {"name": "sample.exe", "sha256": "cd" * 32}}
    return json.dumps(
        {"info": {"id": 7, "started": events[0].time}, "target": target, "behavior": {"processes": processes}}, indent=1
    ).encode()


def cape(events):
    def call(event):
        arguments = {
            "FileName": event.target,
            "ExistingFileName": event.target,
            "NewFileName": event.detail,
            "CreateDisposition": "5",
        }
        listed = [{"name": name, "value": value} for name, value in arguments.items()]
        return {"api": _APIS[event.kind], "status": True, "timestamp": "2024-06-10 06:13:21,500", "arguments": listed}

    processes = [
        {
            "process_id": start.pid,
            "parent_id": start.parent_pid,
            "module_path": start.image,
            "calls": list(map(call, acts)),
        }
        | {"environ": {"CommandLine": start.command_line}, "first_seen": "2024-06-10 06:13:20,020"}
        for start, acts in _by_process(events)
    ]
    info = {"id": 8, "version": "2.4-CAPE", "started": "2024-06-10 06:13:20"}
    return json.dumps(
        {"info": info, "target": {"file": {"name": "sample.exe"}}, "behavior": {"processes": processes}}
    ).encode()


WINDOWS_FORMATS = SHAPES | {
    "security": lambda events: as_lines(map(security, events)),
    "anyrun": lambda events: json.dumps({"error": False, "data": anyrun_report(events)}, indent=2).encode(),
    "cuckoo": cuckoo,
    "cape": cape,
}
UNIX_FORMATS = {
    "auditd": auditd,
    "auditd_aarch64": lambda events: auditd(events, "c00000b7"),
    "cdm_json": cdm_json,
    "cdm_avro": cdm_avro,
    "cdm_avro_deflate": lambda events: cdm_avro(events, "deflate"),
}
FORMATS = WINDOWS_FORMATS | UNIX_FORMATS
