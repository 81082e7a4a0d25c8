"""Sigma's fields for an event whose format has no such names, and for what only the process table knows."""

import re

from feature_spec.event import Event, base_name
from feature_spec.process import Process
from feature_spec.rules.log_sources import LOG, Log

# For each kind of event: the id that its log goes by, the fields of its target and detail, and those that it implies.
_KINDS: dict[str, tuple[str, str, str, dict[str, str]]] = {
    "process_start": ("1", "", "", {}),
    "process_exit": ("5", "", "", {}),
    "file_create": ("11", "targetfilename", "", {}),
    "file_write": ("11", "targetfilename", "", {}),
    "file_read": ("read", "filename", "", {}),
    "file_rename": ("rename", "sourcefilename", "targetfilename", {}),
    "file_delete": ("23", "targetfilename", "", {}),
    "registry_set": ("13", "targetobject", "details", {"eventtype": "SetValue"}),
    "registry_create": ("12", "targetobject", "", {"eventtype": "CreateKey"}),
    "registry_delete": ("12", "targetobject", "", {"eventtype": "DeleteKey"}),
    "network_connect": ("3", "destinationip", "destinationport", {"initiated": "true"}),
    "dns_query": ("22", "queryname", "", {}),
    "driver_load": ("6", "imageloaded", "", {}),
    "module_load": ("7", "imageloaded", "", {}),
    "process_access": ("10", "targetimage", "grantedaccess", {}),
    "process_inject": ("8", "targetimage", "", {}),
    "pipe_create": ("17", "pipename", "", {}),
    "pipe_connect": ("18", "pipename", "", {}),
    "script_block": ("4104", "", "scriptblocktext", {}),
}
_LOGS = {
    (kind, is_windows): Log("windows" if is_windows else "linux", "", number).name
    for kind, (number, *_) in _KINDS.items()
    for is_windows in (True, False)
}
_ONLY_WINDOWS = ("registry", "script_block", "driver_load")
_HIVE = re.compile(r"(hkey_local_machine|\\registry\\machine)|(hkey_users|\\registry\\user)|(hkey_current_user)", re.I)
_HIVES = ("HKLM", "HKU", "HKCU")


def log_of(event: Event, process: Process) -> str:
    """The name of the log that an event stands in for, or nothing."""
    image = process.who.image or event.target
    is_windows = "\\" in image or image[-4:].lower() == ".exe" or event.kind.startswith(_ONLY_WINDOWS)
    return _LOGS.get((event.kind, is_windows), "")


def fields_of(event: Event, process: Process, log: str) -> dict[str, str]:
    """The event as a record of that log. What its sensor did not give is left out."""
    _, target, detail, implied = _KINDS[event.kind]
    image = event.image or process.who.image
    # Where a sandbox put its sample, and how it ran it, is no evidence.
    image, context = (f"\\{base_name(image)}", {}) if event.staged else (image, context_of(process))
    given = {"sourceimage" if target == "targetimage" else "image": image, target: event.target, detail: event.detail}
    if event.kind == "process_start":
        given = start_fields(event)
    elif event.kind == "process_access":
        given[detail] = event.detail.partition(" ")[0]
    elif target == "targetobject" and (hive := _HIVE.match(event.target)):
        given[target] = _HIVES[(hive.lastindex or 1) - 1] + event.target[hive.end() :]
    given |= {"computer": event.host, "computername": event.host}
    return {LOG: log} | context | implied | {name: value for name, value in given.items() if name and value}


def start_fields(start: Event) -> dict[str, str]:
    """What a process start says, with nothing for what it does not."""
    return {
        "image": start.image,
        "commandline": start.command_line,
        "originalfilename": start.original_name,
        "user": start.user,
        "hashes": start.hashes,
        "processid": "" if start.pid is None else str(start.pid),
        "parentimage": start.parent_image,
        "parentcommandline": start.parent_command_line,
        "parentprocessid": "" if start.parent_pid is None else str(start.parent_pid),
    }


def context_of(process: Process) -> dict[str, str]:
    """The fields that some sensors add to each record, from what is known of its process. This text is masked."""
    who = process.who
    known = {"commandline": who.command_line, "sourcecommandline": who.command_line, "user": who.user}
    known["sourceuser"] = who.user
    if process.ancestors:
        parent = process.ancestors[0]
        known |= {"parentimage": parent.image, "sourceparentimage": parent.image}
        known |= {"parentcommandline": parent.command_line, "parentuser": parent.user}
        known["grandparentimage"] = process.ancestors[1].image if process.ancestors[1:] else ""
    return {name: value for name, value in known.items() if value}
