"""Events of Elastic Defend, in Elastic's common schema: nested, under dotted keys, or as the columns of a table."""

import hashlib
import re
from collections.abc import Iterable
from typing import Any

from feature_spec.cache import cached
from feature_spec.event import OVERWRITTEN, Event, Kind, stand_in_uid
from feature_spec.formats.edr import as_sysmon
from feature_spec.formats.edr.logons import logon_of
from feature_spec.formats.windows.acts import Values
from feature_spec.formats.windows.logons import session_of
from feature_spec.formats.windows.names import place_of
from feature_spec.formats.windows.registry import details_of
from feature_spec.reading import dates
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.values import parse_hashes, parse_id, text_of

# Each field is named as `place_of` spells it: in lower case, and without `_`.
# By category and action: the kind of event, and the fields of its target and its detail.
_ACTS: dict[tuple[str, str], tuple[Kind, str, str]] = {
    ("file", "creation"): ("file_create", "file.path", ""),
    ("file", "overwrite"): ("file_create", "file.path", ""),
    ("file", "modification"): ("file_write", "file.path", ""),
    ("file", "rename"): ("file_rename", "file.ext.original.path", "file.path"),
    ("file", "deletion"): ("file_delete", "file.path", ""),
    ("file", "open"): ("file_read", "file.path", ""),
    ("registry", "creation"): ("registry_create", "registry.path", ""),
    ("registry", "modification"): ("registry_set", "registry.path", "registry.data.strings"),
    ("registry", "deletion"): ("registry_delete", "registry.path", ""),
    ("network", "connection_attempted"): ("network_connect", "destination.ip", "destination.port"),
    ("network", "lookup_requested"): ("dns_query", "dns.question.name", ""),
    ("network", "lookup_result"): ("dns_query", "dns.question.name", ""),
    ("driver", "load"): ("driver_load", "dll.path", ""),
    ("library", "load"): ("module_load", "dll.path", ""),
    ("api", "openprocess"): (
        "process_access",
        "target.process.name",
        "process.ext.api.parameters.desiredaccessnumeric",
    ),
    ("malware", "malicious_file"): ("malware_detection", "rule.name", "file.path"),
}
# For an export without the category: a field that only one has.
_CATEGORY_OF = {"registry.path": "registry", "dll.path": "library", "file.path": "file"}
_CATEGORY_OF |= {"destination.ip": "network", "dns.question.name": "network"}
# A fork alone starts no program.
_STARTS, _ENDS = frozenset({"start", "exec", "already_running"}), frozenset({"end", "exit"})
# Each with the system call that it is.
_CALLS = {"ptrace": "ptrace", "memfd_create": "memfd_create", "load_module": "init_module"}
# Each with the program that it goes through, if the action says that.
_LOGONS = {"log_on": "", "ssh_log_on": "sshd", "rdp_log_on": ""}
# The Security log's names for the fields of a logon.
_OF_A_LOGON = {
    "targetlogonid": "target.process.ext.authenticationid",
    "logontype": "process.ext.sessioninfo.logontype",
    "failurereason": "process.ext.sessioninfo.failurereason",
    "ipaddress": "source.ip",
    **{name: name for name in ("status", "substatus", "workstationname")},
}
_ROUTINE = "fork uid_change gid_change session_id_change query connection_accepted disconnect_received log_off"
_OWN_ACTIONS = frozenset({*(action for _, action in _ACTS), *_STARTS, *_ENDS, *_CALLS, *_LOGONS, *_ROUTINE.split()})
# Sysmon's names for the fields that only rules read. `{file}` is the program that starts, or the file that is acted on.
_FURTHER = {
    "integritylevel": "process.ext.token.integritylevelname",
    "logonid": "process.ext.authenticationid",
    "currentdirectory": "process.workingdirectory",
    "destinationhostname": "destination.domain",
    "protocol": "network.transport",
    "sourceip": "source.ip",
    "originalfilename": "{file}.pe.originalfilename",
    "company": "{file}.pe.company",
    "product": "{file}.pe.product",
    "description": "{file}.pe.description",
    "fileversion": "{file}.pe.fileversion",
    "signature": "{file}.codesignature.subjectname",
}
_MARKS = ("event.module", "agent.type", "event.dataset", "datastream.dataset")
_WORD = re.compile(r"\w+")
_MAX_DEPTH = 6


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record says that it is Defend's."""
    event = record.get("event")
    return (event.get("module") if type(event) is dict else record.get("event.module")) == "endpoint"


def may_be_in(columns: Iterable[str]) -> bool:
    """Whether a table has the columns that tell what a process did."""
    names = set(map(_name, columns))
    return "event.action" in names and not names.isdisjoint(("process.pid", "process.executable", "process.name"))


def resembles(record: dict[str, Any]) -> bool:
    """For a record that no other reader knows. Its keys may be dotted, and a user may have picked only a few."""
    texts = texts_of(record)
    products = {texts[name].partition(".")[0] for name in _MARKS if texts.get(name)}
    if products:
        return "endpoint" in products
    return may_be_in(texts) and _OWN_ACTIONS.issuperset(_WORD.findall(texts["event.action"].lower()) or [""])


@cached(4096)
def _name(key: str) -> str:
    return place_of(key[:128])[1]


def texts_of(node: dict[str, Any], prefix: str = "", depth: int = 0) -> dict[str, str]:
    """Each value under its dotted name. A list gives a line for each entry."""
    texts: dict[str, str] = {}
    for key, value in node.items():
        if isinstance(value, dict):
            texts |= texts_of(value, f"{prefix}{key}.", depth + 1) if depth < _MAX_DEPTH else {}
        else:
            texts[_name(prefix + key)] = "\n".join(map(text_of, value)) if isinstance(value, list) else text_of(value)
    return texts


def read(record: dict[str, Any], out: Batch) -> None:
    """Read one event, or count it as skipped. One record may tell of a short process's start and its end."""
    values, known = Values(texts_of(record).get), len(out.events)
    dates.note_order(values["@timestamp"], out)
    categories = _categories(values)
    named = f"{values['event.action']} {values['process.ext.api.name']} {values['event.code']}"
    actions = _WORD.findall((named.strip() or values["event.type"]).lower())
    if act := next((_ACTS[one, action] for one in categories for action in actions if (one, action) in _ACTS), None):
        _read_act(act, actions, values, out)
    # Event 4648 is of credentials that were used, for a logon that has its own event.
    elif actions and actions[0] in _LOGONS and "4648" not in actions:
        out.events.append(_logon(actions[0], values))
    elif "process" in categories:
        _read_process(actions, values, out)
    if len(out.events) > known:
        return
    if not actions and values["process.pid"] and values["event.kind"] in ("", "event"):
        raise _lacks("event.action")
    out.skipped["elastic_other_event"] += 1


def _lacks(field: str) -> BadRecord:
    return BadRecord("missing_field", f"an event of Elastic Defend has no {field}; export that field too")


def _categories(values: Values) -> list[str]:
    dataset = values["event.dataset"] or values["datastream.dataset"]
    named = _WORD.findall(f"{values['event.category']} {dataset.rpartition('.')[2]}".lower())[:8]
    return named or [next((category for name, category in _CATEGORY_OF.items() if values[name]), "process")]


def _uid(entity_id: str) -> str:
    """An entity's id is long, and its letter case counts."""
    return hashlib.blake2b(entity_id.encode(), digest_size=16).hexdigest() if entity_id else ""


def _by_its_process(kind: Kind, values: Values, stamp: str = "") -> Event:
    stamp = stamp or values["@timestamp"] or values["event.created"] or values["time"]
    if not stamp:
        raise _lacks("@timestamp")
    event = Event(kind, dates.parse_event_time(stamp), values["host.name"] or values["host.hostname"])
    event.uid, event.pid = _uid(values["process.entityid"]), parse_id(values["process.pid"])
    event.image = values["process.executable"] or values["process.name"]
    event.user = "\\".join(filter(None, (values["user.domain"], values["user.name"])))
    if not (event.uid or event.image or event.pid):
        event.uid, event.pid = stand_in_uid(event.user, event.time), None
    return event


def _logon(action: str, values: Values) -> Event:
    """Where there is an effective or a target user, `user` is only the one who asked for the logon."""
    actor = _by_its_process("logon", values)
    user = next((user for user in ("user.effective", "user.target") if values[f"{user}.name"]), "user")
    fields = {name: values[field] for name, field in _OF_A_LOGON.items()}
    fields |= {"targetusername": values[f"{user}.name"], "targetdomainname": values[f"{user}.domain"]}
    fields |= {"hostname": actor.host, "processname": _LOGONS[action] or actor.image}
    fields |= {"logontype": "remoteinteractive"} if action == "rdp_log_on" else {}
    return logon_of(
        fields, actor.time, actor.pid, values["event.outcome"] == "failure" or "4625" in values["event.code"]
    )


def _read_process(actions: list[str], values: Values, out: Batch) -> None:
    if not _STARTS.isdisjoint(actions):
        start = _by_its_process(
            "process_start", values, values["process.start"] if "already_running" in actions else ""
        )
        _describe_start(start, values)
        as_sysmon.finish(start, _further_fields(values, "process") if out.keep else {}, out)
    if call := next((_CALLS[action] for action in actions if action in _CALLS), ""):
        event = _by_its_process("api_call", values)
        event.target = call
        as_sysmon.finish(event, {}, out)
    if not _ENDS.isdisjoint(actions):
        as_sysmon.finish(_by_its_process("process_exit", values, values["process.end"]), {}, out)


def _describe_start(event: Event, values: Values) -> None:
    if not event.image:
        raise _lacks("process.executable")
    event.command_line, event.original_name = _command(values, "process"), values["process.pe.originalfilename"]
    event.hashes, event.container = _hashes(values, "process"), values["container.id"]
    event.session = session_of(values["process.ext.authenticationid"])
    event.has_terminal = values["process.interactive"].lower() == "true"
    event.parent_uid, event.parent_pid = _uid(values["process.parent.entityid"]), parse_id(values["process.parent.pid"])
    event.parent_image = values["process.parent.executable"] or values["process.parent.name"]
    event.parent_command_line = _command(values, "process.parent")
    if event.parent_pid == event.pid:
        event.parent_pid = None  # It is the process itself, before it called exec.
    ancestry = values["process.ext.ancestry"].replace(",", " ").split()
    event.grandparent_uid = _uid(ancestry[1]) if ancestry[1:] else ""


def _command(values: Values, process: str) -> str:
    words = values[f"{process}.args"].split("\n")
    return values[f"{process}.commandline"] or " ".join(f'"{word}"' if " " in word else word for word in words)


def _hashes(values: Values, file: str) -> str:
    return parse_hashes("", *(values[f"{file}.hash.{name}"] for name in ("md5", "sha1", "sha256")))


def _read_act(act: tuple[Kind, str, str], actions: list[str], values: Values, out: Batch) -> None:
    kind, target, detail = act
    event = _by_its_process(kind, values)
    event.target, event.detail = values[target], values[detail]
    is_signed = values["dll.codesignature.exists"].lower()
    if kind == "malware_detection":
        event.target = event.target or "malware"
    elif kind == "file_rename" and not event.target:
        event.kind, event.target, event.detail, target = "file_create", event.detail, "", detail
    if not event.target:
        raise _lacks(target)
    if "overwrite" in actions:
        event.detail = OVERWRITTEN
    elif kind.startswith("registry"):
        event.target = as_sysmon.registry_key(event.target)
        event.detail = details_of(event.detail, values["registry.data.type"]) if kind == "registry_set" else ""
    elif kind == "network_connect":
        event.detail = str(parse_id(event.detail) or "")
    elif kind == "process_access":
        event.target = values["target.process.executable"] or f"\\{event.target}"
        event.detail = hex(parse_id(event.detail) or 0)
    elif kind == "module_load" and is_signed == "false":
        event.detail = "unsigned"
    elif kind == "driver_load" and is_signed:
        event.detail = f"signed {is_signed}, {values['dll.codesignature.status']}"
    as_sysmon.finish(event, _further_fields(values, "dll" if target == "dll.path" else "file") if out.keep else {}, out)


def _further_fields(values: Values, file: str) -> dict[str, str]:
    further = {name: values[field.format(file=file)] for name, field in _FURTHER.items()}
    imports = values[f"{file}.pe.imphash"]
    further["hashes"] = ",".join(filter(None, (_hashes(values, file), imports and f"imphash={imports}")))
    further["signed"] = values[f"{file}.codesignature.exists"].lower()
    further["sourceport"] = values["source.port"].replace(",", "")
    if trusted := values[f"{file}.codesignature.trusted"].lower():
        further["signaturestatus"] = "Valid" if trusted == "true" else values[f"{file}.codesignature.status"]
    return further
