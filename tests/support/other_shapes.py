"""Events as a CDM sensor and the sandboxes would write them, and the list of every format."""

import io
import json
import uuid

import fastavro

from tests.support.export_shapes import EXPORTS, OTHER_EXPORTS
from tests.support.linux_shapes import LINUX_SHAPES
from tests.support.stories import guid
from tests.support.windows_shapes import SHAPES, as_lines, security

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
    analysis["scores"] = {"verdict": {"threatLevel": 0}}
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


WINDOWS_FORMATS = {
    **SHAPES,
    **EXPORTS,
    **OTHER_EXPORTS,
    "security": lambda events: as_lines(map(security, events)),
    "anyrun": lambda events: json.dumps({"error": False, "data": anyrun_report(events)}, indent=2).encode(),
    "cuckoo": cuckoo,
    "cape": cape,
}
UNIX_FORMATS = LINUX_SHAPES | {
    "cdm_json": cdm_json,
    "cdm_avro": cdm_avro,
    "cdm_avro_deflate": lambda events: cdm_avro(events, "deflate"),
}
FORMATS = WINDOWS_FORMATS | UNIX_FORMATS
