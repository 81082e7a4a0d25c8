"""The one mapping from Sysmon and Windows Security fields to events. Each export shape only unwraps to `Fields`."""

import re
from collections.abc import Callable
from typing import Annotated

import msgspec

from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS
from feature_spec.event import OVERWRITTEN, Event, Kind
from feature_spec.formats.refusals import UNKNOWN_RECORD
from feature_spec.formats.windows import openssh
from feature_spec.formats.windows.acts import ACT_READERS, ActReader, Values
from feature_spec.formats.windows.logons import LOGON_READERS, audit_session, session_of
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.dates import parse_event_time
from feature_spec.reading.values import (
    PLACEHOLDERS,
    AmbiguousDate,
    parse_guid,
    parse_hashes,
    parse_id,
    parse_time,
    present,
)
from feature_spec.rules.log_sources import Log, windows_log

_RecordNumber = Annotated[int, msgspec.Meta(ge=0, lt=10**18)] | str | None


class CommonFields(msgspec.Struct, gc=False):
    """All that is used of most records in a busy log. The fewer fields a struct has, the faster it is decoded."""

    EventID: int | str = ""
    Channel: str = ""
    Hostname: str = ""
    UtcTime: str = ""
    TimeCreated: str = ""
    SourceProcessGUID: str = ""
    SourceProcessGuid: str = ""
    SourceProcessId: int | str = ""
    SourceImage: str = ""
    TargetImage: str = ""
    GrantedAccess: str = ""
    CallTrace: str = ""
    ProcessGuid: str = ""
    ProcessId: int | str = ""
    Image: str = ""
    ImageLoaded: str = ""
    Signed: str = ""
    EventType: str = ""
    TargetObject: str = ""
    Details: str = ""
    EventRecordID: _RecordNumber = 0
    # NXLog's name for it.
    RecordNumber: _RecordNumber = 0


class Fields(CommonFields, gc=False):
    """The fields in use, under Windows' own names."""

    TargetFilename: str = ""
    Contents: str = ""
    CreationUtcTime: str = ""
    User: str = ""
    CommandLine: str = ""
    OriginalFileName: str = ""
    ParentProcessGuid: str = ""
    ParentProcessId: int | str = ""
    ParentImage: str = ""
    ParentCommandLine: str = ""
    TargetProcessId: int | str = ""
    StartModule: str = ""
    SourceIp: str = ""
    DestinationIp: str = ""
    DestinationPort: int | str = ""
    Initiated: str = ""
    QueryName: str = ""
    PipeName: str = ""
    NewProcessId: int | str = ""
    NewProcessName: str = ""
    ParentProcessName: str = ""
    ProcessName: str = ""
    SubjectUserName: str = ""
    SubjectDomainName: str = ""
    TargetUserName: str = ""
    TargetDomainName: str = ""
    ObjectType: str = ""
    ObjectName: str = ""
    AccessMask: str = ""
    LogonId: int | str = ""
    TerminalSessionId: int | str = ""
    SubjectLogonId: int | str = ""
    TargetLogonId: int | str = ""
    Hashes: str = ""
    MD5: str = ""
    SHA1: str = ""
    SHA256: str = ""


_SYSMON_FILE_KINDS: dict[int, Kind] = {
    11: "file_create",
    15: "file_write",
    23: "file_delete",
    26: "file_delete",
    29: "file_create",
}
_SYSMON_IDS = frozenset({1, 3, 5, 7, 8, 10, 12, 13, 17, 18, 22, 25, *_SYSMON_FILE_KINDS})
# Those that `CommonFields` is enough for.
_COMMON_IDS = frozenset({5, 7, 10, 12, 13})
_SECURITY_IDS = frozenset({4663, 4688, 4689})
# Where a download came from, as its mark of the web says. A query may hold a token, and is left out.
_HOST_URL = re.compile(r"HostUrl=([^\s?#]+)")
_DUMP_LIBRARY = re.compile(r"dbg(core|help)\.dll", re.IGNORECASE)
# A log that stamps a record later than this may be in another time zone.
_LONGEST_LAG_SECONDS = 600
_DELETE, _WRITE_OR_APPEND, _READ = 0x10000, 0x6, 0x1
# Windows' clock ticks slowly, so in a busy log most records have the stamp of the one before.
_parse_stamp = cached(16)(parse_time)


LogonsReader = Callable[[Values, float, ResumeStates], list[Event]]


class RecordType(msgspec.Struct, frozen=True):
    """What a channel and an event id say of a record."""

    number: int
    log: Log
    log_name: str
    # The counter that it is skipped under, or nothing if `event_of` has a use for it.
    skipped_as: str
    # The reader of a record that is an act of its own.
    act: ActReader | None
    logon: LogonsReader | None
    # Whether `event_of` reads more of it than `CommonFields`.
    needs_all_fields: bool


@cached(1024)
def type_of(channel: str, event_id: int | str) -> RecordType:
    """Raises BadRecord if there is no event id."""
    number = parse_id(event_id)
    if number is None:
        raise BadRecord("unknown_record", UNKNOWN_RECORD)
    log, skipped_as = windows_log(channel, number), "other_channel"
    if log.service == "sysmon":
        skipped_as = "" if number in _SYSMON_IDS else f"sysmon_{min(number, 255)}"
    elif log.service == "security":
        skipped_as = "" if number in _SECURITY_IDS else "windows_security"
    needs_all_fields = not skipped_as and number not in _COMMON_IDS
    act, logon = ACT_READERS.get((log.service, number)), _logons_reader(log.service, number)
    return RecordType(number, log, log.name, skipped_as, act, logon, needs_all_fields)


def _logons_reader(service: str, number: int) -> LogonsReader | None:
    if service == "security" and (read := LOGON_READERS.get(number)):
        return lambda values, time, _: [read(values, time)]
    return openssh.logons_in if (service, number) == ("openssh", 4) else None


def event_of(fields: Fields, record_type: RecordType) -> Event | str:
    """The event of a process that a record tells, or the counter that it is skipped under."""
    number = record_type.number
    return record_type.skipped_as or (_from_security if number in _SECURITY_IDS else _from_sysmon)(number, fields)


def event_if_complete(fields: Fields, record_type: RecordType) -> Event | str | None:
    """`event_of` for the fields of a flat record, or None if they are not enough, and it must be unwrapped."""
    stamp, number = fields.UtcTime or fields.TimeCreated, record_type.number
    # A date that does not begin with its year may say something about the file's other dates.
    if not (fields.Channel and fields.Hostname) or (stamp and not stamp[:4].isdigit()):
        return None
    if record_type.skipped_as:
        return None if record_type.act or record_type.logon else record_type.skipped_as
    if number in _SECURITY_IDS:
        is_complete = fields.TimeCreated and fields.ProcessId != "" and (fields.NewProcessName or fields.ProcessName)
        return _from_security(number, fields) if is_complete else None
    if fields.UtcTime and (fields.ProcessId != "" or fields.SourceProcessId != ""):
        return _from_sysmon(number, fields)
    return None


def time_of(sensor_time: str, log_time: str) -> float:
    """The sensor's own stamp, or else the log's."""
    if not (sensor_time or log_time):
        raise BadRecord("bad_time", "the record has no time under a name that Vedette knows, such as TimeCreated")
    try:
        return _parse_stamp(sensor_time or log_time)
    except AmbiguousDate:
        return parse_event_time(log_time if log_time[:4].isdigit() else sensor_time or log_time)
    except BadRecord:
        return parse_event_time(log_time or sensor_time)


def _from_sysmon(number: int, fields: Fields) -> Event | str:
    kind: Kind
    target = detail = ""
    guid, pid, image = fields.ProcessGuid, fields.ProcessId, fields.Image
    if number == 10 or number == 8:
        guid = fields.SourceProcessGUID or fields.SourceProcessGuid or guid
        pid, image, target = fields.SourceProcessId or pid, fields.SourceImage or image, fields.TargetImage
        if number == 10:
            kind, detail = "process_access", _access_mask(fields.GrantedAccess)
            if "UNKNOWN" in fields.CallTrace:
                detail += " unbacked"
            elif target.endswith("lsass.exe") and _DUMP_LIBRARY.search(fields.CallTrace):
                detail += " dumping"
        else:
            kind, detail = "process_inject", "thread" if present(fields.StartModule) else "thread unbacked"
    elif number == 7:
        kind, target = "module_load", fields.ImageLoaded
        detail = "unsigned" if fields.Signed.lower() == "false" else ""
    elif number == 12:
        kind = "registry_delete" if fields.EventType.lower().startswith("delete") else "registry_create"
        target = fields.TargetObject
    elif number == 13:
        kind, target, detail = "registry_set", fields.TargetObject, present(fields.Details)
    elif number in _SYSMON_FILE_KINDS:
        kind, target = _SYSMON_FILE_KINDS[number], fields.TargetFilename
        if number == 15 and (origin := _HOST_URL.search(fields.Contents)):
            detail = f"from {origin[1]}"
        if number == 11 and fields.CreationUtcTime and _was_overwritten(fields):
            detail = OVERWRITTEN
    elif number == 3:
        if fields.Initiated.lower() in ("false", "ingress", "inbound"):
            return "inbound_connection"
        kind, target, detail = "network_connect", fields.DestinationIp, str(parse_id(fields.DestinationPort) or "")
    elif number == 22:
        kind, target = "dns_query", fields.QueryName
    elif number == 17 or number == 18:
        kind, target = "pipe_create" if number == 17 else "pipe_connect", fields.PipeName
    elif number == 25:
        kind, target, detail = "process_inject", image, "image replaced"
    else:
        kind = "process_start" if number == 1 else "process_exit"
    event = Event(
        kind,
        time_of(fields.UtcTime, fields.TimeCreated),
        fields.Hostname,
        parse_guid(guid),
        parse_id(pid),
        "" if image in PLACEHOLDERS else image,
        "" if target in PLACEHOLDERS else target,
        detail,
    )
    if number == 1:
        if not event.image:
            raise BadRecord("missing_field", "a Sysmon record of a new process has no Image; export that field too")
        event.command_line = present(fields.CommandLine)
        event.original_name = present(fields.OriginalFileName)
        event.user = present(fields.User)
        event.hashes = parse_hashes(fields.Hashes, fields.MD5, fields.SHA1, fields.SHA256)
        event.parent_uid = parse_guid(fields.ParentProcessGuid)
        event.parent_pid = parse_id(fields.ParentProcessId)
        event.parent_image = present(fields.ParentImage)
        event.parent_command_line = present(fields.ParentCommandLine)
        event.session = audit_session(fields.TerminalSessionId) if image[0] == "/" else session_of(fields.LogonId)
        event.log_ahead = _log_ahead(fields, event.time)
    elif number == 3:
        event.address, event.log_ahead = present(fields.SourceIp), _log_ahead(fields, event.time)
    elif number == 8:
        event.target_pid = parse_id(fields.TargetProcessId)
    if event.uid or event.image or event.pid is not None:
        return event
    if guid or image or kind in ("dns_query", "network_connect"):
        return "process_unknown_to_sensor"
    raise BadRecord("missing_field", f"a Sysmon {number} record names no process")


def _log_ahead(fields: Fields, time: float) -> float:
    own, logs = fields.UtcTime, fields.TimeCreated
    if not (own and logs) or (own[:10] == logs[:10] and own[11:16] == logs[11:16]):
        return 0.0
    try:
        seconds = parse_time(logs) - time
    except BadRecord:
        return 0.0
    return float(round(seconds)) if abs(seconds) > _LONGEST_LAG_SECONDS else 0.0


def _was_overwritten(fields: Fields) -> bool:
    """Sysmon logs an overwritten file as created, but with the time at which it really was."""
    # Nearly always the two share their minute, and need no parsing.
    if fields.CreationUtcTime[:16] == fields.UtcTime[:16]:
        return False
    try:
        age = parse_time(fields.UtcTime or fields.TimeCreated) - parse_time(fields.CreationUtcTime)
    except BadRecord:
        return False
    # An export that has dropped Sysmon's own time may give the log's in any zone.
    return age > (60 if fields.UtcTime else DAY_SECONDS)


@cached(256)
def _access_mask(mask: str) -> str:
    return hex(parse_id(mask) or 0)


def _from_security(number: int, fields: Fields) -> Event | str:
    event = Event("process_exit", time_of(fields.UtcTime, fields.TimeCreated), fields.Hostname)
    event.pid, event.image = parse_id(fields.ProcessId), present(fields.ProcessName or fields.Image)
    if number == 4688:
        _as_start(event, fields)
    elif number == 4663:
        kind = _object_access(fields.ObjectType.lower(), parse_id(fields.AccessMask) or 0)
        if kind is None:
            return "windows_security"
        event.kind, event.target = kind, fields.ObjectName
        event.detail = _access_mask(fields.AccessMask) if kind == "process_access" else ""
    if event.pid is None and not event.image:
        raise BadRecord("missing_field", f"a Security {number} record names no process")
    return event


def _as_start(event: Event, fields: Fields) -> None:
    event.kind, event.pid = "process_start", parse_id(fields.NewProcessId)
    # 4688's ProcessId is the creator's, unless Elastic's schema has put the new process there.
    creator = parse_id(fields.ProcessId)
    event.parent_pid = parse_id(fields.ParentProcessId) or (None if creator == event.pid else creator)
    event.image = present(fields.NewProcessName or fields.Image)
    if not event.image:
        raise BadRecord("missing_field", "a Security 4688 record has no NewProcessName; export that field too")
    event.parent_image = present(fields.ParentProcessName or fields.ParentImage)
    event.command_line = present(fields.CommandLine)
    # The subject is the creator. The target is given where the new process runs as someone else.
    account = (fields.TargetDomainName, fields.TargetUserName)
    account = account if present(fields.TargetUserName) else (fields.SubjectDomainName, fields.SubjectUserName)
    event.user = "\\".join(filter(present, account))
    event.session = session_of(fields.TargetLogonId if present(fields.TargetUserName) else fields.SubjectLogonId)


def _object_access(object_type: str, mask: int) -> Kind | None:
    if object_type == "process":
        return "process_access"
    if object_type != "file":
        return None
    if mask & _DELETE:
        return "file_delete"
    # 4663 cannot tell a new file from an overwritten one. A rename is a deletion, and then a write to the folder.
    return "file_create" if mask & _WRITE_OR_APPEND else "file_read" if mask & _READ else None
