"""The events of a Windows record that is a logon or an act of its own, or that only rules have a use for."""

from collections.abc import Mapping

from feature_spec.event import Event, program_name, stand_in_uid
from feature_spec.formats.windows import mapping
from feature_spec.formats.windows.acts import WRITER, Values
from feature_spec.formats.windows.logons import session_of
from feature_spec.formats.windows.mapping import RecordType
from feature_spec.formats.windows.values import text_reader
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.logons import other_side
from feature_spec.reading.rule_records import summary_of
from feature_spec.reading.values import parse_guid, parse_id
from feature_spec.rules.log_sources import Log

# These log on behalf of the account that asked them.
_SERVES_OTHERS = frozenset({"lsass", "services", "svchost", "winlogon"})
_LOGONS = frozenset({"4624", "4625", "4634", "4768", "4769", "4771", "4776", "4964"})


def other_events(
    record_type: RecordType, leaves: Mapping[str, object], kept: dict[str, str] | None, states: ResumeStates
) -> list[Event]:
    """None for a record that is only routine. `kept` is what rules need of it."""
    values = Values(text_reader(leaves))
    read = record_type.logon
    logons = read(values, mapping.time_of(values["utctime"], values["timecreated"]), states) if read else []
    return [*logons, act] if (act := _act_in(record_type, values, kept)) else logons


def _act_in(record_type: RecordType, values: Values, kept: dict[str, str] | None) -> Event | None:
    log, act = record_type.log, record_type.act(values) if record_type.act else None
    if not (act and act[1]):
        act = ("record", f"{log.service} {log.event}", summary_of(kept)) if kept else None
    if act is None:
        return None
    kind, target, detail = act
    time = mapping.time_of(values["utctime"], values["timecreated"])
    event = Event(kind, time, values["hostname"], target=target, detail=detail, record=kept)
    if kept and event.kind == "script_block":
        # Exporters leave out the empty path of a script that is in no file.
        kept.setdefault("path", "")
    if event.kind == "script_block" and (_number(values["messagetotal"]) or 1) > 1:
        event.part = f"{values['scriptblockid'][:64]} {_number(values['messagenumber']) or 0}"
    _name_actor(event, log, values)
    if log.service in ("security", "system"):
        _name_session(event, log, values)
    return event


def _name_session(event: Event, log: Log, values: Values) -> None:
    """The actor's session, and the other computer of a record that names one."""
    event.session = session_of(values["targetlogonid" if log.event in _LOGONS else "subjectlogonid"])
    server = values["targetservername"]
    # Where a password was used on the host itself, the address is that of whoever gave it.
    if event.kind != "logon_elsewhere" or any(other_side(event.host, "", server)):
        event.address, event.computer = other_side(event.host, values["ipaddress"], server)


def _name_actor(event: Event, log: Log, values: Values) -> None:
    """The process, where the record names one, or else the stand-in for its account."""
    if log.service == "sysmon":
        side = "source" if values["sourceprocessguid"] else ""
        event.uid, event.pid = parse_guid(values[f"{side}processguid"]), _number(values[f"{side}processid"])
        event.image = values[f"{side}image"]
    elif log.service == "powershell":
        event.pid = _number(values[WRITER] or values["processid"])
    elif log.service == "security" and log.event not in _LOGONS:
        image = values["processname"] or values["application"] or values["callerprocessname"]
        if image and program_name(image) not in _SERVES_OTHERS:
            event.pid = _number(values["processid"] or values["callerprocessid"])
            event.image = image if event.pid else ""
        event.pid = event.pid or _number(values["clientprocessid"])
    event.user = _account(log, values)
    if not event.uid and not event.pid:
        event.uid, event.pid, event.image = stand_in_uid(event.user, event.time), None, ""


def _account(log: Log, values: Values) -> str:
    for side in ("target", "subject") if log.event in _LOGONS else ("subject",):
        if name := values[f"{side}username"]:
            return "\\".join(filter(None, (values[f"{side}domainname"], name)))
    if name := values["detectionuser"] or values["user"]:
        return name
    # A new service's `AccountName` is the one that it will run as.
    if values["accountname"] and values["domain"] and log.event != "7045":
        return f"{values['domain']}\\{values['accountname']}"
    return values["userid"]


def _number(text: str) -> int | None:
    return parse_id(text) if text[:1].isdigit() else None
