"""Rows of Microsoft Defender's advanced hunting tables, from its portal, its APIs or Sentinel."""

from typing import Any

import orjson

from feature_spec.cache import cached
from feature_spec.event import NO_FILE, Event, Kind, base_name, stand_in_uid
from feature_spec.formats.edr import as_sysmon
from feature_spec.formats.edr.logons import logon_of
from feature_spec.formats.windows.acts import Values, task_commands, wmi_commands
from feature_spec.formats.windows.logons import session_of
from feature_spec.formats.windows.names import fields_named, place_of
from feature_spec.formats.windows.registry import details_of
from feature_spec.reading import dates
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.rule_records import record_for_rules
from feature_spec.reading.values import parse_hashes, parse_id, text_of
from feature_spec.rules.log_sources import Log
from feature_spec.sandbox.commands import host_of

# By `ActionType`: the kind of event, its target and its detail. `file` and `key` are put together from several columns.
_ACTIONS: dict[str, tuple[Kind, str, str]] = {
    "processcreated": ("process_start", "", ""),
    "filecreated": ("file_create", "{file}", ""),
    "filemodified": ("file_write", "{file}", ""),
    "filedeleted": ("file_delete", "{file}", ""),
    "filerenamed": ("file_rename", "{previousfile}", "{file}"),
    "imageloaded": ("module_load", "{file}", ""),
    "driverload": ("driver_load", "{file}", ""),
    "registrykeycreated": ("registry_create", "{key}", ""),
    "registryvalueset": ("registry_set", "{key}", "{registryvaluedata}"),
    "registrykeydeleted": ("registry_delete", "{key}", ""),
    "registryvaluedeleted": ("registry_delete", "{key}", ""),
    "connectionsuccess": ("network_connect", "{remoteip}", "{remoteport}"),
    "connectionfailed": ("network_connect", "{remoteip}", "{remoteport}"),
    "connectionrequest": ("network_connect", "{remoteip}", "{remoteport}"),
    "dnsqueryresponse": ("dns_query", "{dnsquerystring}", ""),
    "namedpipeevent": ("pipe_connect", "{pipename}", ""),
    "createremotethreadapicall": ("process_inject", "{file}", "thread"),
    "openprocessapicall": ("process_access", "{file}", "{desiredaccess}"),
    "powershellcommand": ("script_block", NO_FILE, "{command}"),
    "serviceinstalled": ("service_install", "{servicename}", "{file}"),
    "scheduledtaskcreated": ("task_create", "{taskname}", "{taskcontent}"),
    "scheduledtaskupdated": ("task_create", "{taskname}", "{taskcontent}"),
    "wmibindeventfiltertoconsumer": ("wmi_subscription", "consumer {consumer}", "{possiblecause}"),
    "securitylogcleared": ("log_clear", "Security", ""),
    "useraccountcreated": ("account_change", "{accountname}", "user created"),
    "useraccountaddedtolocalgroup": ("group_change", "{groupname} ({groupsid})", "added {member}"),
    "antivirusdetection": ("malware_detection", "{threatname}", "{file}"),
}
# What Defender saw in the traffic names no process, so only rules get it: as this event of Sysmon's, with this field
# from this column.
_INSPECTED = {
    "dnsconnectioninspected": ("22", "queryname", "query"),
    "httpconnectioninspected": ("3", "destinationhostname", "host"),
    "sslconnectioninspected": ("3", "destinationhostname", "servername"),
}
# `LogonAttempted` is followed by one of these.
_LOGONS = ("logonsuccess", "logonfailed")
# Only the logons of identities and cloud apps have these. Their `DeviceName` is where a logon came from.
_OF_OTHER_LOGONS = ("application", "destinationdevicename")
# The Security log's names for the columns of a logon.
_OF_A_LOGON = {"targetusername": "accountname", "targetdomainname": "accountdomain", "targetlogonid": "logonid"}
_OF_A_LOGON |= {"ipaddress": "remoteip", "workstationname": "remotedevicename", "processname": "initiatingprocessfile"}
_OF_A_LOGON |= {"logontype": "logontype", "failurereason": "failurereason"}
# The process that is named for these, such as services.exe, acts on an account's behalf.
_FOR_AN_ACCOUNT = ("service_install", "task_create", "wmi_subscription", "account_change", "group_change", "log_clear")
_INITIATOR = "initiatingprocess"
# For a query that leaves `ActionType` out: a column that only one table has, and what its rows then are.
_IMPLIED = {"processcommandline": "processcreated", "remoteip": "connectionsuccess", "remoteurl": "connectionsuccess"}
_IMPLIED |= {"registryvaluedata": "registryvalueset", "processid": "processcreated"}
# Only a table of events has one of these. The others list devices, software and the like.
_OF_EVENTS = ("filename", "folderpath", "registrykey", *(_INITIATOR + name for name in ("id", "file", "commandline")))
# Sysmon's names for the columns that only rules read.
_FURTHER = {
    "integritylevel": "processintegritylevel",
    "company": "processversioninfocompanyname",
    "product": "processversioninfoproductname",
    "description": "processversioninfofiledescription",
    "fileversion": "processversioninfoproductversion",
    "sourceip": "localip",
}


@cached(512)
def recognises(columns: tuple[str, ...]) -> bool:
    """Whether a row with these columns is from a hunting table."""
    names = set(map(_name, columns))
    if "devicename" in names and not names.isdisjoint(("actiontype", "processcommandline")):
        return True
    if any(name.startswith(_INITIATOR) for name in names):
        return True
    # Windows logs its own devices under these names, beside an event id.
    is_of_device = "devicename" in names and not names.isdisjoint(("deviceid", "osplatform"))
    return is_of_device and all(field != "EventID" for column in columns for field, _ in fields_named(column[:128]))


def is_streamed(row: dict[str, Any]) -> bool:
    """Whether the streaming export says that a row is from a hunting table, whichever that is."""
    return "category" in row and text_of(row["category"]).startswith("AdvancedHunting-")


@cached(4096)
def _name(column: str) -> str:
    return place_of(column[:128].replace("_", ""))[1]


def read(row: dict[str, Any], out: Batch) -> None:
    """Read one row, or count it as skipped."""
    texts = {_name(column): text_of(value) for column, value in row.items()}
    values = Values(texts.get)
    stamp = values["timestamp"] or values["timegenerated"] or values["eventtime"] or values["processcreationtime"]
    dates.note_order(stamp, out)
    for prefix in ("", "previous", _INITIATOR):
        texts[f"{prefix}file"] = _path(values[f"{prefix}folderpath"], values[f"{prefix}filename"])
    action = values["actiontype"].lower() or _implied_action(values)
    is_logon = action in _LOGONS and not any(name in texts for name in _OF_OTHER_LOGONS)
    if not (action in _ACTIONS or is_logon or (action in _INSPECTED and out.keep)):
        out.skipped["defender_other_action" if action else "defender_other_table"] += 1
        return
    if not stamp:
        raise _lacks("Timestamp")
    _add_additional_fields(texts, row.get("AdditionalFields") or texts.get("additionalfields"))
    event = Event("record", dates.parse_event_time(stamp), values["devicename"] or values["computername"])
    if is_logon:
        fields = {name: values[column] for name, column in _OF_A_LOGON.items()} | {"hostname": event.host}
        out.events.append(logon_of(fields, event.time, parse_id(values[f"{_INITIATOR}id"]), action == "logonfailed"))
        return
    if action in _INSPECTED:
        _read_inspected(event, action, values, out)
        return
    event.kind, target, detail = _ACTIONS[action]
    texts["key"] = _key(values) if target == "{key}" else ""
    texts["member"] = values["accountname"] or values["accountsid"]
    event.target, event.detail = target.format_map(values), detail.format_map(values)
    if event.kind == "process_start":
        _as_start(event, values)
    else:
        _name_actor(event, values)
        _respell(event, values)
    as_sysmon.finish(event, _further_fields(event, action, values) if out.keep else {}, out)


def _lacks(column: str) -> BadRecord:
    return BadRecord("missing_field", f"a row of Defender's hunting tables has no {column}; keep that column")


def _implied_action(values: Values) -> str:
    """Nothing for a row that tells of no act. The evidence of alerts, and logons, have those columns too."""
    if values["entitytype"]:
        return ""
    if values["logontype"]:
        raise _lacks("ActionType")
    action = next((action for name, action in _IMPLIED.items() if values[name]), "")
    if not action and any(values[name] for name in _OF_EVENTS):
        raise _lacks("ActionType")
    return action


def _add_additional_fields(texts: dict[str, str], additional: object) -> None:
    try:
        additional = orjson.loads(additional) if isinstance(additional, str) and additional else additional
    except orjson.JSONDecodeError as error:
        raise BadRecord("broken_record", f"AdditionalFields is not valid JSON ({error.msg})") from error
    if isinstance(additional, dict):
        texts |= {_name(name): text_of(value) for name, value in additional.items() if not texts.get(_name(name))}


def _path(folder: str, name: str) -> str:
    """`FolderPath` ends in the file's name in some tables, and not in others."""
    separator = "/" if folder.startswith("/") else "\\"
    if not name or base_name(folder).lower() == name.lower():
        return folder
    return folder.rstrip(separator) + separator + name if folder else name


def _key(values: Values) -> str:
    key = as_sysmon.registry_key(values["registrykey"] or values["previousregistrykey"])
    name = values["registryvaluename"] or values["previousregistryvaluename"]
    is_default_value = values["registryvaluetype"].lower() not in ("", "none")
    return "\\".join(filter(None, (key, name or ("(Default)" if is_default_value else ""))))


def _account(values: Values, prefix: str) -> str:
    return "\\".join(filter(None, (values[f"{prefix}accountdomain"], values[f"{prefix}accountname"])))


def _host_in(url: str) -> str:
    """`RemoteUrl` is a whole URL, or only a host."""
    return host_of(url if "://" in url else f"://{url}")


def _as_start(event: Event, values: Values) -> None:
    event.pid, event.image = parse_id(values["processid"]), values["file"]
    if not event.image:
        raise BadRecord("missing_field", "Defender's row of a new process has no FolderPath or FileName; keep those")
    event.command_line, event.user = values["processcommandline"], _account(values, "")
    event.session = session_of(values["logonid"])
    event.original_name = values["processversioninfooriginalfilename"]
    event.hashes = parse_hashes("", values["md5"], values["sha1"], values["sha256"])
    event.parent_pid, event.parent_image = parse_id(values[f"{_INITIATOR}id"]), values[f"{_INITIATOR}file"]
    event.parent_command_line = values[f"{_INITIATOR}commandline"]
    if event.pid is not None and event.parent_pid == event.pid:
        _take_initiators_parent(event, values)


def _take_initiators_parent(event: Event, values: Values) -> None:
    """On Linux and macOS the initiator is the process itself before it called exec: mostly a copy of its parent."""
    pid, image = parse_id(values[f"{_INITIATOR}parentid"]), values[f"{_INITIATOR}parentfilename"]
    event.parent_pid = pid if pid and pid != event.pid else None
    if image and base_name(image).lower() != base_name(event.parent_image).lower():
        event.parent_image, event.parent_command_line = image, ""


def _name_actor(event: Event, values: Values) -> None:
    event.pid, event.image = parse_id(values[f"{_INITIATOR}id"]) or None, values[f"{_INITIATOR}file"]
    event.command_line, event.user = values[f"{_INITIATOR}commandline"], _account(values, _INITIATOR)
    if event.kind in _FOR_AN_ACCOUNT or not (event.pid or event.image):
        event.uid, event.pid, event.image, event.command_line = stand_in_uid(event.user, event.time), None, "", ""


def _respell(event: Event, values: Values) -> None:
    if event.kind == "registry_set":
        event.detail = details_of(event.detail, values["registryvaluetype"])
    elif event.kind == "group_change" and not (values["groupname"] or values["groupsid"]):
        raise _lacks("AdditionalFields")
    elif event.kind == "task_create":
        event.detail = task_commands(event.detail)
    elif event.kind == "wmi_subscription":
        event.detail = wmi_commands(event.detail)
    elif event.kind == "process_access":
        event.detail = hex(parse_id(event.detail) or 0)
    elif event.kind == "process_inject":
        event.target_pid = parse_id(values["processid"])
    elif event.kind == "network_connect":
        event.target, event.detail = event.target or _host_in(values["remoteurl"]), str(parse_id(event.detail) or "")
    elif event.kind == "pipe_connect":
        event.kind = "pipe_create" if "created" in values["fileoperation"].lower() else "pipe_connect"
        event.target = event.target.removeprefix("\\Device\\NamedPipe")


def _further_fields(event: Event, action: str, values: Values) -> dict[str, str]:
    further = {name: values[column] for name, column in _FURTHER.items()}
    if event.kind == "process_start":
        logon = values["logonid"]
        further["logonid"] = hex(int(logon[:20])) if logon.isdecimal() else logon
        further["parentuser"] = _account(values, _INITIATOR)
        further["currentdirectory"] = values["processcurrentworkingdirectory"]
        return further
    further["integritylevel"] = values[f"{_INITIATOR}integritylevel"]
    further["hashes"] = parse_hashes("", values["md5"], values["sha1"], values["sha256"])
    if event.kind == "network_connect":
        further["destinationhostname"] = _host_in(values["remoteurl"])
        further["protocol"] = values["protocol"][:3].lower()  # It may be `TcpV4`.
        further["sourceport"] = "".join(filter(str.isdecimal, values["localport"].removesuffix(".0")))
    elif action == "registryvaluedeleted":
        further["eventtype"] = "DeleteValue"
    return further


def _read_inspected(event: Event, action: str, values: Values, out: Batch) -> None:
    number, field, column = _INSPECTED[action]
    event.uid, event.target, event.detail = stand_in_uid("", event.time), values["actiontype"], _host_in(values[column])
    if out.keep and event.detail and values["direction"].lower() != "in":
        given = {field: event.detail, "initiated": "true", "computer": event.host, "computername": event.host}
        event.record = record_for_rules(out.keep, Log("windows", "", number).name, given)
    if event.record:
        out.events.append(event)
    else:
        out.skipped["defender_other_action"] += 1
