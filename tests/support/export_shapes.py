"""Windows events as Event Viewer, PowerShell, shippers and SIEMs export them."""

import csv
import io
import json
from xml.sax.saxutils import escape

from tests.support.windows_shapes import CHANNEL, as_lines, data_of, ecs, flat, iso, moment, nxlog, security, xml

PROVIDER = "Microsoft-Windows-Sysmon"
# As Sysmon 15 writes them.
_FIELDS = {
    1: "RuleName UtcTime ProcessGuid ProcessId Image FileVersion Description Product Company OriginalFileName "
    "CommandLine CurrentDirectory User LogonGuid LogonId TerminalSessionId IntegrityLevel Hashes ParentProcessGuid "
    "ParentProcessId ParentImage ParentCommandLine ParentUser",
    5: "RuleName UtcTime ProcessGuid ProcessId Image User",
    11: "RuleName UtcTime ProcessGuid ProcessId Image TargetFilename CreationUtcTime User",
    12: "RuleName EventType UtcTime ProcessGuid ProcessId Image TargetObject User",
    26: "RuleName UtcTime ProcessGuid ProcessId User Image TargetFilename Hashes IsExecutable",
}


def number_of(event):
    return flat(event)["EventID"]


def all_data(event):
    data = data_of(event) | {"User": event.user or "-"}
    return {name: data.get(name, "-") for name in _FIELDS[number_of(event)].split()}


def message(event):
    return "Something happened:\r\n" + "\r\n".join(f"{name}: {value}" for name, value in all_data(event).items())


def security_message(event, runs_as=("-", "-")):
    subject = "\tSecurity ID:\t\tSYSTEM\r\n\tAccount Name:\t\t{1}\r\n\tAccount Domain:\t\t{0}\r\n\tLogon ID:\t\t0x3E7"
    creator = subject.format(*(event.user.split("\\") if event.user else "--"))
    if event.kind == "process_start":
        return (
            f"A new process has been created.\r\n\r\nCreator Subject:\r\n{creator}\r\n\r\nTarget Subject:\r\n"
            f"{subject.format(*runs_as)}\r\n\r\nProcess Information:\r\n\tNew Process ID:\t\t{event.pid:#x}\r\n"
            f"\tNew Process Name:\t{event.image}\r\n\tToken Elevation Type:\t%%1936\r\n"
            f"\tCreator Process ID:\t{event.parent_pid:#x}\r\n\tCreator Process Name:\t{event.parent_image}\r\n"
            f"\tProcess Command Line:\t{event.command_line}\r\n\r\nToken Elevation Type indicates a kind of token."
        )
    return (
        f"An attempt was made to access an object.\r\n\r\nSubject:\r\n{creator}\r\n\r\nObject:\r\n"
        f"\tObject Server:\t\tSecurity\r\n\tObject Type:\t\tFile\r\n\tObject Name:\t\t{event.target}\r\n"
        f"\tHandle ID:\t\t0x4\r\n\r\nProcess Information:\r\n\tProcess ID:\t\t{event.pid:#x}\r\n"
        f"\tProcess Name:\t\t{event.image}\r\n\r\nAccess Request Information:\r\n\tAccesses:\t\tSome\r\n\t\t\t\t\r\n"
        f"\tAccess Mask:\t\t{security(event)['AccessMask']}"
    )


def as_csv(header, rows, separator=",", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting).writerows([header, *rows])
    return text.getvalue().encode()


def american(event):
    when = moment(event)
    return f"{when.month}/{when.day}/{when.year} {when:%I:%M:%S %p}"


EVENT_VIEWER = ["Level", "Date and Time", "Source", "Event ID", "Task Category"]


def event_viewer(events, header=EVENT_VIEWER):
    rows = (["Information", american(one), PROVIDER, number_of(one), "None", message(one)] for one in events[::-1])
    return b"\xef\xbb\xbf" + as_csv(header, rows)


def security_row(event, stamp=None):
    number = security(event)["EventID"]
    provider = "Microsoft-Windows-Security-Auditing"
    return ["Audit Success", stamp or iso(event), provider, number, "None", security_message(event)]


def event_viewer_security(events):
    return as_csv(["Keywords", *EVENT_VIEWER[1:]], map(security_row, events[::-1]))


def export_csv(events):
    rows = ([message(one), number_of(one), 77, one.host, american(one)] for one in events[::-1])
    header = ["Message", "Id", "ProcessId", "MachineName", "TimeCreated"]
    return b"#TYPE System.Diagnostics.Eventing.Reader.EventLogRecord\r\n" + as_csv(header, rows)


def powershell_values(event):
    head = {"Id": number_of(event), "LogName": CHANNEL, "MachineName": event.host, "ProcessId": 77, "ThreadId": 78}
    return head | {"Message": None, "Properties": [{"Value": value} for value in all_data(event).values()]}


def fluent_bit(event):
    head = {"ProviderName": PROVIDER, "EventID": number_of(event), "ProcessID": 77, "ThreadID": 78}
    head |= {"Channel": CHANNEL, "Computer": event.host, "TimeCreated": f"{moment(event):%Y-%m-%d %H:%M:%S %z}"}
    return head | {"Message": "Ein Ereignis", "StringInserts": list(all_data(event).values())}


def fluent_bit_file(events):
    return "".join(f"winevtlog.0: [{one.time:.9f}, {json.dumps(fluent_bit(one))}]\n" for one in events).encode()


def wazuh(event):
    system = {"providerName": PROVIDER, "eventID": str(number_of(event)), "systemTime": iso(event), "processID": "77"}
    system |= {"channel": CHANNEL, "computer": event.host, "message": f'"{message(event)}"'}
    data = {
        name[0].lower() + name[1:]: json.dumps(escape(value), ensure_ascii=False)[1:-1]
        for name, value in data_of(event).items()
    }
    head = {"timestamp": iso(event), "id": "1718000000.1", "agent": {"name": "other"}, "manager": {}, "decoder": {}}
    return head | {"data": {"win": {"system": system, "eventdata": data}}}


def splunk_text(event):
    header = f"LogName={CHANNEL}\nEventCode={number_of(event)}\nEventType=4\nComputerName={event.host}"
    lines = message(event).replace("\r\n", "\n")
    return f"{moment(event):%m/%d/%Y %I:%M:%S %p}\n{header}\nUser=NOT_TRANSLATED\nMessage={lines}\n"


def dotted(record, prefix=""):
    for key, value in record.items():
        yield from dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def hits(records):
    return {"took": 1, "hits": {"total": {}, "hits": [{"_index": "a", "_source": one} for one in records]}, "z": [{}]}


def kibana_document(record):
    return json.dumps({"_index": "a", "fields": {key: [value] for key, value in dotted(record)}}, indent=2)


SENTINEL = ["TimeGenerated [UTC]", "Source", "EventLog", "Computer", "EventData", "EventID"]


def sentinel_row(event):
    data = "".join(f'<Data Name="{name}">{escape(value)}</Data>' for name, value in data_of(event).items())
    item = f'<DataItem type="System.XmlData"><EventData>{data}</EventData></DataItem>'
    return [american(event).replace(" ", ", ", 1), PROVIDER, CHANNEL, event.host, item, number_of(event)]


def log_analytics(events):
    table = {"name": "PrimaryResult", "columns": [{"name": name} for name in SENTINEL]}
    return json.dumps({"tables": [table | {"rows": list(map(sentinel_row, events))}]}, indent=1).encode()


def velociraptor(event):
    system = {"EventID": {"Value": number_of(event)}, "TimeCreated": {"SystemTime": event.time}}
    system |= {"Execution": {"ProcessID": 77}, "Channel": CHANNEL, "Computer": event.host}
    return {"System": system, "EventData": data_of(event) | {"ProcessId": event.pid}}


def journal_entry(event, text, program="sysmon"):
    stamp = str(round(event.time * 10**6))
    return {"__REALTIME_TIMESTAMP": stamp, "_HOSTNAME": event.host, "SYSLOG_IDENTIFIER": program, "MESSAGE": text}


def title_case_csv(events):
    names = ["UtcTime", "ProcessGuid", "ProcessId", "Image", "CommandLine", "ParentProcessGuid", "ParentProcessId"]
    names += ["ParentImage", "TargetFilename", "TargetObject"]
    spaced = ("".join(f" {letter}" if letter.isupper() else letter for letter in name).strip() for name in names)
    header = ["Event.Code", "Winlog.Computer Name", *(f"Winlog.Event Data.{name}" for name in spaced)]
    return as_csv(header, ([number_of(one), one.host, *map(data_of(one).get, names)] for one in events))


def defender_row(event):
    actions = {"process_start": "ProcessCreated", "file_create": "FileCreated", "file_delete": "FileDeleted"}
    is_start = event.kind == "process_start"
    path, by = (event.image, event.parent_image) if is_start else (event.target, event.image)
    row = {"Timestamp": iso(event), "DeviceName": event.host, "ActionType": actions[event.kind]}
    row |= {"FileName": path.rpartition("\\")[2], "FolderPath": path, "ProcessId": event.pid if is_start else None}
    row |= {"ProcessCommandLine": event.command_line, "InitiatingProcessFolderPath": by.lower()}
    return row | {"InitiatingProcessId": event.parent_pid if is_start else event.pid}


def defender_csv(events):
    rows = list(map(defender_row, events))
    return as_csv(list(rows[0]), (row.values() for row in rows))


def elastic_defend(event):
    actions = {"process_start": "start", "file_create": "creation", "file_delete": "deletion"}
    category = event.kind.partition("_")[0]
    about = {"module": "endpoint", "kind": "event", "category": [category], "action": actions[event.kind]}
    record = ecs(event) | {"event": about, "host": {"name": event.host}, "message": f"Endpoint {category} event"}
    return {key: value for key, value in record.items() if key != "winlog"}


def dicts_as_csv(records):
    rows = [dict(dotted(record)) for record in records]
    header = list(dict.fromkeys(name for row in rows for name in row))
    cells = ([row.get(name, "-") for name in header] for row in rows)
    texts = ([", ".join(cell) if isinstance(cell, list) else cell for cell in row] for row in cells)
    return as_csv(header, texts, quoting=csv.QUOTE_ALL)


def typed(value):
    """OpenTelemetry's spelling of a value."""
    if isinstance(value, dict):
        return {"kvlistValue": {"values": [{"key": key, "value": typed(one)} for key, one in value.items()]}}
    if isinstance(value, list):
        return {"arrayValue": {"values": list(map(typed, value))}}
    return {"intValue": str(value)} if isinstance(value, int) else {"stringValue": value}


def otel_body(event):
    head = {"channel": CHANNEL, "computer": event.host, "event_id": {"id": number_of(event), "qualifiers": 0}}
    head |= {"system_time": iso(event), "execution": {"process_id": 77}, "message": ""}
    return head | {"event_data": {"data": [{name: value} for name, value in data_of(event).items()]}}


def otel(bodies, host="collector"):
    entries = [{"timeUnixNano": "1718000000000000000", "body": typed(body)} for body in bodies]
    resource = {"attributes": typed({"host.name": host})["kvlistValue"]["values"]}
    return {"resourceLogs": [{"resource": resource, "scopeLogs": [{"scope": {}, "logRecords": entries}]}]}


def graylog(event):
    fields = {f"winlogbeat_{key.replace('.', '_')}": value for key, value in dotted(ecs(event))}
    return {"timestamp": iso(event), "source": "collector", "message": "-"} | fields


def gelf(event):
    fields = {f"_{name}": value for name, value in nxlog(event).items() if name not in ("Hostname", "Message")}
    return {"host": event.host, "short_message": message(event)[:64], "full_message": message(event)} | fields


def graylog_nxlog(event):
    names = {"host": "source", "short_message": "message"}
    return {"timestamp": iso(event)} | {names.get(key, key.lstrip("_")): value for key, value in gelf(event).items()}


def alloy(event):
    head = {"source": PROVIDER, "channel": CHANNEL, "computer": event.host, "event_id": number_of(event)}
    data = "".join(f"<Data Name='{name}'>{escape(value)}</Data>" for name, value in data_of(event).items())
    head |= {"timeCreated": iso(event), "eventRecordID": 1, "execution": {"processId": 77}}
    return head | {"event_data": data, "user_data": data}


def loki(events):
    stream = {"stream": {"job": "windows"}, "values": [["1", json.dumps(alloy(one))] for one in events[::-1]]}
    return json.dumps({"status": "success", "data": {"resultType": "streams", "result": [stream]}}, indent=1).encode()


def azure_row(event):
    head = {"RoleInstance": event.host, "ProviderName": PROVIDER, "EventId": number_of(event), "Pid": 77, "Tid": 78}
    return head | {"Channel": CHANNEL, "Description": message(event)}


def azure(event, **more):
    return {"time": iso(event), "category": "WindowsEventLogsTable", "properties": azure_row(event) | more}


def plaso(event, time_name="Creation Time"):
    head = {"data_type": "windows:evtx:record", "timestamp": round(event.time * 10**6), "timestamp_desc": time_name}
    head |= {"event_identifier": number_of(event), "source_name": PROVIDER, "computer_name": event.host}
    return head | {"hostname": "image", "strings": list(all_data(event).values()), "xml_string": xml(event) + "\n"}


def plaso_rows(events):
    return [plaso(one, name) for one in events for name in ("Content Modification Time", "Creation Time")]


def plaso_document(events):
    members = (f'"event_{number}": {json.dumps(row)}\n' for number, row in enumerate(plaso_rows(events)))
    return ("{" + ", ".join(members) + "}").encode()


def _lines(shape):
    return lambda events: as_lines(map(shape, events))


# These give back Sysmon's events exactly.
EXPORTS = {
    "export_csv": export_csv,
    "powershell_values": lambda events: json.dumps(list(map(powershell_values, events)), indent=4).encode(),
    "fluent_bit": _lines(fluent_bit),
    "fluent_bit_xml": _lines(lambda event: {"date": event.time, "System": xml(event), "Message": "Ein Ereignis"}),
    "fluent_bit_file": fluent_bit_file,
    "wazuh": _lines(wazuh),
    "splunk_classic": _lines(lambda event: {"preview": False, "result": {"_raw": splunk_text(event), "host": "x"}}),
    "splunk_text": lambda events: "".join(map(splunk_text, events[::-1])).encode(),
    "splunk_csv": lambda events: as_csv(["_time", "_raw"], ([iso(one), splunk_text(one)] for one in events)),
    "splunk_rest": lambda events: json.dumps({"results": [{"_raw": xml(one)} for one in events]}).encode(),
    "elasticsearch": lambda events: json.dumps(hits(map(ecs, events[::-1])), indent=2).encode(),
    "kibana_documents": lambda events: "\n".join(kibana_document(ecs(one)) for one in events).encode(),
    "title_case_csv": title_case_csv,
    "sentinel": lambda events: as_csv(SENTINEL, map(sentinel_row, events)),
    "log_analytics": log_analytics,
    "velociraptor": _lines(velociraptor),
    "journald": _lines(lambda event: journal_entry(event, xml(event))),
    "otel": lambda events: as_lines(otel(map(otel_body, events[n : n + 3])) for n in range(0, len(events), 3)),
    "otel_xml": _lines(lambda event: otel([xml(event)])),
    "graylog_csv": lambda events: dicts_as_csv(map(graylog, events)),
    "graylog_search": lambda events: json.dumps(
        {"query": "*", "messages": [{"message": graylog(one), "index": "graylog_0"} for one in events]}
    ).encode(),
    "graylog_nxlog": lambda events: dicts_as_csv(map(graylog_nxlog, events)),
    "gelf": _lines(gelf),
    "alloy_xml": _lines(alloy),
    "loki_xml": loki,
    "azure": _lines(azure),
    "azure_xml": _lines(lambda event: azure(event, Description="", RoleInstance="_vm", RawXml=xml(event))),
    "azure_table": lambda events: dicts_as_csv({"Timestamp": iso(one)} | azure_row(one) for one in events),
    "plaso_xml": lambda events: as_lines(plaso_rows(events)),
    "plaso_strings": _lines(lambda event: plaso(event) | {"xml_string": "<Event><Syst"}),
    "plaso_document_xml": plaso_document,
    "any_key": lambda events: json.dumps({"Export": {"Count": 1}, "Found": list(map(flat, events))}, indent=1).encode(),
}
# These name no host, or have no GUIDs.
OTHER_EXPORTS = {"event_viewer": event_viewer, "event_viewer_security": event_viewer_security, "defender": defender_csv}
OTHER_EXPORTS |= {"elastic_defend": _lines(elastic_defend)}
OTHER_EXPORTS |= {"elastic_defend_csv": lambda events: dicts_as_csv(map(elastic_defend, events))}
