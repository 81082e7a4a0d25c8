"""Events as each Windows exporter would write them."""

import csv
import io
import json
import struct
from datetime import UTC, datetime
from xml.sax.saxutils import escape

CHANNEL = "Microsoft-Windows-Sysmon/Operational"
_IDS = {"process_start": 1, "process_exit": 5, "file_create": 11, "file_delete": 26, "registry_create": 12}


def moment(event):
    return datetime.fromtimestamp(event.time, UTC)


def iso(event):
    return moment(event).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def data_of(event):
    data = {"UtcTime": iso(event)[:-1].replace("T", " "), "ProcessGuid": f"{{{event.uid.upper()}}}"}
    data |= {"ProcessId": str(event.pid), "Image": event.image}
    if event.kind == "process_start":
        data |= {"CommandLine": event.command_line, "ParentProcessGuid": f"{{{event.parent_uid}}}"}
        return data | {"ParentProcessId": str(event.parent_pid), "ParentImage": event.parent_image}
    return data | {"TargetObject" if event.kind == "registry_create" else "TargetFilename": event.target}


def flat(event):
    return {"EventID": _IDS[event.kind], "Channel": CHANNEL, "Hostname": event.host, **data_of(event)}


def _message(event):
    return "Event:\r\n" + "\r\n".join(f"{name}: {value}" for name, value in data_of(event).items())


def nxlog(event):
    record = flat(event) | {"ProcessID": 77, "ThreadID": 78, "Message": _message(event), "SourceModuleName": "eventlog"}
    del record["ProcessId"]
    return record


def winlogbeat6(event):
    head = {"event_id": _IDS[event.kind], "log_name": CHANNEL, "computer_name": event.host, "process_id": 77}
    return head | {"host": {"name": "collector"}, "event_data": data_of(event)}


def ecs(event):
    process = {"entity_id": f"{{{event.uid}}}", "pid": event.pid, "executable": event.image}
    if event.kind == "process_start":
        parent = {"entity_id": event.parent_uid, "pid": event.parent_pid, "executable": event.parent_image}
        process |= {"command_line": event.command_line, "parent": parent}
    winlog = {"channel": CHANNEL, "computer_name": event.host, "process": {"pid": 77}}
    head = {"@timestamp": iso(event), "event": {"code": str(_IDS[event.kind]), "kind": "event"}}
    target = {"registry" if event.kind == "registry_create" else "file": {"path": event.target}}
    return head | {"winlog": winlog, "process": process} | target


def evtx_dump(event):
    system = {"EventID": _IDS[event.kind], "Channel": CHANNEL, "Computer": event.host}
    system["Execution"] = {"#attributes": {"ProcessID": 77}}
    return {"Event": {"System": system, "EventData": data_of(event) | {"ProcessId": event.pid}}}


def _named_list(event):
    return {"EventData": {"Data": [{"@Name": name, "#text": value} for name, value in data_of(event).items()]}}


def evtxecmd(event):
    head = {"EventId": _IDS[event.kind], "Channel": CHANNEL, "Computer": event.host, "ProcessId": 77, "ThreadId": 78}
    return head | {"TimeCreated": iso(event), "Payload": json.dumps(_named_list(event))}


def evtxecmd_full(event):
    system = {
        "EventID": str(_IDS[event.kind]),
        "Provider": {"@Name": "Microsoft-Windows-Sysmon"},
        "Computer": event.host,
    }
    return {"Event": {"System": system | {"Execution": {"@ProcessID": "77"}}, **_named_list(event)}}


def embedded(event):
    return {
        "EventID": _IDS[event.kind],
        "Channel": CHANNEL,
        "Computer": event.host,
        "EventData": json.dumps(data_of(event)),
    }


def powershell(event):
    head = {"Id": _IDS[event.kind], "LogName": CHANNEL, "MachineName": event.host, "ProcessId": 77, "ThreadId": 78}
    return head | {"TimeCreated": f"/Date({round(event.time * 1000)})/", "Message": _message(event)}


def security(event):
    record = {"Channel": "Security", "Hostname": event.host, "TimeCreated": iso(event)}
    if event.kind == "process_start":
        record |= {"EventID": 4688, "NewProcessId": hex(event.pid), "NewProcessName": event.image}
        return record | {
            "ProcessId": hex(event.parent_pid),
            "ParentProcessName": event.parent_image,
            "CommandLine": event.command_line,
        }
    record |= {"EventID": 4663, "ProcessId": hex(event.pid), "ProcessName": event.image, "ObjectType": "File"}
    return record | {"ObjectName": event.target, "AccessMask": "0x10000" if event.kind == "file_delete" else "0x2"}


def xml(event):
    data = "".join(f"<Data Name='{name}'>{escape(value)}</Data>" for name, value in data_of(event).items())
    system = f"<EventID>{_IDS[event.kind]}</EventID><Channel>{CHANNEL}</Channel><Computer>{event.host}</Computer>"
    namespace = "http://schemas.microsoft.com/win/2004/08/events/event"
    return f"<Event xmlns='{namespace}'><System>{system}</System><EventData>{data}</EventData></Event>"


def as_lines(records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode()


def kibana(events, separator=","):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    process = ["entity_id", "pid", "executable", "command_line", "parent.entity_id", "parent.pid", "parent.executable"]
    writer.writerow(
        [
            "@timestamp",
            "event.code",
            "host.name",
            *(f"process.{name}" for name in process),
            "file.path",
            "registry.path",
        ]
    )
    for event in events:
        when = moment(event).strftime("%b %d, %Y @ %H:%M:%S.%f")[:-3]
        actor = [event.uid, f"{event.pid:,}", event.image, event.command_line]
        cells = [
            when,
            _IDS[event.kind],
            event.host,
            *actor,
            event.parent_uid,
            event.parent_pid,
            event.parent_image,
            *(["", event.target] if event.kind.startswith("registry") else [event.target, ""]),
        ]
        writer.writerow([cell or "-" for cell in cells])
    return text.getvalue().encode()


def _binary_xml(chunk, name, content, attribute=None):
    """Appends an element in the event log's binary XML, with its names inline."""

    def put_name(text):
        chunk.extend(struct.pack("<IIHH", len(chunk) + 4, 0, 0, len(text)) + text.encode("utf-16-le") + b"\0\0")

    def put_text(text):
        encoded = text.encode("utf-16-le")
        chunk.extend(b"\x05\x01" + struct.pack("<H", len(encoded) // 2) + encoded)

    chunk.extend(struct.pack("<BHI", 0x41 if attribute else 0x01, 0xFFFF, 0))
    begun = len(chunk)
    put_name(name)
    if attribute:
        chunk.extend(struct.pack("<I", 0) + b"\x06")
        listed = len(chunk) - 1
        put_name("Name")
        put_text(attribute)
        struct.pack_into("<I", chunk, listed - 4, len(chunk) - listed)
    chunk.append(0x02)
    if isinstance(content, str):
        put_text(content)
    for child in content if isinstance(content, list) else []:
        _binary_xml(chunk, *child)
    chunk.append(0x04)
    struct.pack_into("<I", chunk, begun - 4, len(chunk) - begun)


def evtx(events, per_chunk=30):
    chunks = []
    for first in range(0, len(events), per_chunk):
        chunk, members = bytearray(512), events[first : first + per_chunk]
        for number, event in enumerate(members, first + 1):
            start = len(chunk)
            chunk.extend(
                b"**\0\0" + struct.pack("<IQQ", 0, number, int((event.time + 11644473600) * 1e7)) + b"\x0f\x01\x01\x00"
            )
            system = [("EventID", str(_IDS[event.kind])), ("Channel", CHANNEL), ("Computer", event.host)]
            data = [("Data", value, name) for name, value in data_of(event).items()]
            # A template of its own for each record, with the values written into it and none to substitute.
            chunk.extend(
                struct.pack("<BBIII16sI", 0x0C, 1, number, len(chunk) + 10, 0, number.to_bytes(16, "little"), 0)
            )
            body = len(chunk)
            chunk.extend(b"\x0f\x01\x01\x00")
            _binary_xml(chunk, "Event", [("System", system), ("EventData", data)])
            chunk.append(0)
            struct.pack_into("<I", chunk, body - 4, len(chunk) - body)
            chunk.extend(bytes(4))
            chunk.extend(b"\0" + struct.pack("<I", len(chunk) + 5 - start))
            struct.pack_into("<I", chunk, start + 4, len(chunk) - start)
        numbers = (first + 1, first + len(members))
        struct.pack_into("<8sQQQQIII", chunk, 0, b"ElfChnk\0", *numbers, *numbers, 128, start, len(chunk))
        chunks.append(chunk.ljust(65536, b"\0"))
    header = struct.pack("<8sQQQIHHHH", b"ElfFile\0", 0, len(chunks) - 1, len(events) + 1, 128, 1, 3, 4096, len(chunks))
    return header.ljust(4096, b"\0") + b"".join(chunks)


SHAPES = {
    shape.__name__: lambda events, shape=shape: as_lines(map(shape, events))
    for shape in (flat, nxlog, winlogbeat6, ecs, evtx_dump, evtxecmd, evtxecmd_full, embedded)
} | {
    "array": lambda events: json.dumps([flat(event) for event in events]).encode(),
    "pretty": lambda events: "\n".join(json.dumps(flat(event), indent=2) for event in events).encode(),
    "powershell": lambda events: json.dumps([powershell(event) for event in events[::-1]], indent=4).encode("utf-16"),
    "splunk": lambda events: as_lines({"result": {"_raw": xml(event), "host": "indexer"}} for event in events),
    "xml_lines": lambda events: "".join(f"{xml(event)}\n" for event in events).encode(),
    "xml_syslog": lambda events: "".join(f"Jun 10 06:13:20 desk sysmon: {xml(event)}\n" for event in events).encode(),
    "xml_document": lambda events: f"<?xml version='1.0'?>\n<Events>{''.join(map(xml, events))}</Events>\n".encode(),
    "kibana": kibana,
    "evtx": evtx,
}
