"""Rows of Microsoft Defender's advanced hunting tables, from its portal, its APIs or Sentinel."""

import re
from typing import Any

import orjson

from feature_spec.cache import cached
from feature_spec.event import NO_FILE, Event, Kind, stand_in_uid
from feature_spec.formats.windows.acts import Values, task_commands
from feature_spec.formats.windows.names import place_of
from feature_spec.reading import dates
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.values import parse_hashes, parse_id, text_of

# By `ActionType`: the kind of event, its target and its detail. `file` and `key` are put together from several columns.
_ACTIONS: dict[str, tuple[Kind, str, str]] = {
    "processcreated": ("process_start", "", ""),
    "filecreated": ("file_create", "{file}", ""),
    "filemodified": ("file_write", "{file}", ""),
    "filedeleted": ("file_delete", "{file}", ""),
    "filerenamed": ("file_rename", "{previousfile}", "{file}"),
    "imageloaded": ("module_load", "{file}", ""),
    "registrykeycreated": ("registry_create", "{key}", ""),
    "registryvalueset": ("registry_set", "{key}", "{registryvaluedata}"),
    "registrykeydeleted": ("registry_delete", "{key}", ""),
    "registryvaluedeleted": ("registry_delete", "{key}", ""),
    "connectionsuccess": ("network_connect", "{remoteip}", "{remoteport}"),
    "connectionfailed": ("network_connect", "{remoteip}", "{remoteport}"),
    "connectionrequest": ("network_connect", "{remoteip}", "{remoteport}"),
    "dnsqueryresponse": ("dns_query", "{dnsquerystring}", ""),
    "createremotethreadapicall": ("process_inject", "{file}", "thread"),
    "openprocessapicall": ("process_access", "{file}", "{desiredaccess}"),
    "powershellcommand": ("script_block", NO_FILE, "{command}"),
    "serviceinstalled": ("service_install", "{servicename}", "{file}"),
    "scheduledtaskcreated": ("task_create", "{taskname}", "{taskcontent}"),
    "scheduledtaskupdated": ("task_create", "{taskname}", "{taskcontent}"),
    "securitylogcleared": ("log_clear", "Security", ""),
    "useraccountcreated": ("account_change", "{accountname}", "user created"),
    "antivirusdetection": ("malware_detection", "{threatname}", "{file}"),
}
# For a query that leaves `ActionType` out: a column that only one table has, and what its rows then are.
_IMPLIED = {"processcommandline": "processcreated", "remoteip": "connectionsuccess"}
_IMPLIED |= {"registryvaluedata": "registryvalueset", "processid": "processcreated"}
_HIVES = {"HKEY_LOCAL_MACHINE": "HKLM", "HKEY_CURRENT_USER": "HKU", "HKEY_USERS": "HKU"}
_INITIATOR = "initiatingprocess"


@cached(512)
def recognises(columns: tuple[str, ...]) -> bool:
    """Whether a row with these columns is from a hunting table."""
    names = set(map(_name, columns))
    is_of_device = "devicename" in names and not names.isdisjoint(("actiontype", "processcommandline"))
    return is_of_device or any(name.startswith(_INITIATOR) for name in names)


def _name(column: str) -> str:
    return place_of(column[:128].replace("_", ""))[1]


def read(row: dict[str, Any], out: Batch) -> None:
    """Read one row, or count it as skipped."""
    values = _values_of(row)
    stamp = values["timestamp"] or values["timegenerated"] or values["eventtime"] or values["processcreationtime"]
    dates.note_order(stamp, out)
    action = values["actiontype"].lower() or next((kind for name, kind in _IMPLIED.items() if values[name]), "")
    if not action or not stamp:
        missing = "ActionType" if stamp else "Timestamp"
        raise BadRecord("missing_field", f"a row of Defender's hunting tables has no {missing}; keep that column")
    if action not in _ACTIONS:
        out.skipped["defender_other_action"] += 1
        return
    kind, target, detail = _ACTIONS[action]
    event = Event(kind, dates.parse_event_time(stamp), values["devicename"] or values["computername"])
    event.target, event.detail = target.format_map(values), detail.format_map(values)
    if kind == "process_start":
        _as_start(event, values)
    else:
        _as_act(event, values)
    out.events.append(event)


def _values_of(row: dict[str, Any]) -> Values:
    texts = {_name(column): text_of(value) for column, value in row.items()}
    additional = row.get("AdditionalFields") or texts.get("additionalfields")
    try:
        additional = orjson.loads(additional) if isinstance(additional, str) and additional else additional
    except orjson.JSONDecodeError as error:
        raise BadRecord("broken_record", f"AdditionalFields is not valid JSON ({error.msg})") from error
    if isinstance(additional, dict):
        texts |= {_name(name): text_of(value) for name, value in additional.items() if not texts.get(_name(name))}
    values = Values(texts)
    for prefix in ("", "previous", _INITIATOR):
        texts[f"{prefix}file"] = _path(values[f"{prefix}folderpath"], values[f"{prefix}filename"])
    hive, _, rest = (values["registrykey"] or values["previousregistrykey"]).partition("\\")
    name = values["registryvaluename"] or values["previousregistryvaluename"]
    texts["key"] = "\\".join(filter(None, (_HIVES.get(hive.upper(), hive), rest, name)))
    return values


def _path(folder: str, name: str) -> str:
    """`FolderPath` ends in the file's name in some tables, and not in others."""
    separator = "/" if folder.startswith("/") else "\\"
    if not name or re.split(r"[\\/]", folder)[-1].lower() == name.lower():
        return folder
    return folder.rstrip(separator) + separator + name if folder else name


def _account(values: Values, prefix: str) -> str:
    return "\\".join(filter(None, (values[f"{prefix}accountdomain"], values[f"{prefix}accountname"])))


def _as_start(event: Event, values: Values) -> None:
    event.pid, event.image = parse_id(values["processid"]), values["file"]
    if not event.image:
        raise BadRecord("missing_field", "Defender's row of a new process has no FolderPath or FileName; keep those")
    event.command_line, event.user = values["processcommandline"], _account(values, "")
    event.original_name = values["processversioninfooriginalfilename"]
    event.hashes = parse_hashes("", values["md5"], values["sha1"], values["sha256"])
    event.parent_pid, event.parent_image = parse_id(values[f"{_INITIATOR}id"]), values[f"{_INITIATOR}file"]
    event.parent_command_line = values[f"{_INITIATOR}commandline"]


def _as_act(event: Event, values: Values) -> None:
    event.pid, event.image = parse_id(values[f"{_INITIATOR}id"]) or None, values[f"{_INITIATOR}file"]
    event.command_line, event.user = values[f"{_INITIATOR}commandline"], _account(values, _INITIATOR)
    if event.kind in ("service_install", "task_create", "account_change", "log_clear") or not (
        event.pid or event.image
    ):
        # The process that is named for these, such as services.exe, acts on an account's behalf.
        event.uid, event.pid, event.image, event.command_line = stand_in_uid(event.user, event.time), None, "", ""
    if event.kind == "task_create":
        event.detail = task_commands(event.detail)
    elif event.kind == "process_access":
        event.detail = hex(parse_id(event.detail) or 0)
    elif event.kind == "process_inject":
        event.target_pid = parse_id(values["processid"])
    elif event.kind == "network_connect":
        event.detail = str(parse_id(event.detail) or "")
