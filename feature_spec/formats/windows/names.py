"""What exporters call the fields of a Windows event."""

import re
from collections.abc import Container
from enum import Enum, auto

from feature_spec.cache import cached
from feature_spec.formats.windows.acts import WRITER
from feature_spec.formats.windows.mapping import Fields


class Place(Enum):
    """The part of a record that a key is in."""

    EVENT_DATA = auto()
    # Where some providers keep their values, in place of the event data.
    USER_DATA = auto()
    HEADER = auto()
    UNKNOWN = auto()


# Other names of each field, best first. Windows' own name ranks above them all. Case, spaces and `_` do not count.
_ALIASES = {
    "EventID": "eventid.value eventid.id event.code eventcode id",
    "Channel": "logname eventlog providername provider.name provider event.provider sourcename eventsourcename",
    "Hostname": "computer computername machinename host.name host.hostname agent.name host",
    "TimeCreated": "timecreated.systemtime timecreated.value systemtime @timestamp timegenerated eventtime dateandtime "
    "_time timestamp time date",
    "EventRecordID": "recordid recordnumber",
    "ProcessGuid": "process.entityid",
    "ProcessId": "process.pid",
    "NewProcessId": "process.pid",
    "Image": "process.executable process.name",
    "CommandLine": "process.commandline processcommandline",
    "OriginalFileName": "process.pe.originalfilename",
    "MD5": "process.hash.md5 hash.md5",
    "SHA1": "process.hash.sha1 hash.sha1",
    "SHA256": "process.hash.sha256 hash.sha256",
    "User": "user.name",
    "ParentProcessGuid": "process.parent.entityid",
    "ParentProcessId": "process.parent.pid creatorprocessid",
    "ParentImage": "process.parent.executable creatorprocessname process.parent.name",
    "ParentCommandLine": "process.parent.commandline",
    "TargetFilename": "file.path",
    "ImageLoaded": "file.path dll.path",
    "Signed": "file.codesignature.signed",
    "TargetObject": "registry.path",
    "Details": "registry.data.strings",
    "SourceIp": "source.ip",
    "DestinationIp": "destination.ip",
    "DestinationPort": "destination.port",
    "Initiated": "network.direction",
    "QueryName": "dns.question.name",
    "PipeName": "file.name",
    "Message": "rendereddescription renderinginfo.message",
}
_HEADER_FIELDS = frozenset({"EventID", "Channel", "Hostname", "TimeCreated", "EventRecordID"})
# What exporters put around a field's name, which is the pattern's group.
_PLACES = {
    Place.USER_DATA: re.compile(
        r".*(?:user[_ ]data[._]|(?:userdata\.[^.]+|\bwin\.(?!system\.|eventdata\.)[^.]+)\.)([^.]+)"
    ),
    Place.EVENT_DATA: re.compile(r"(?:.*[._ ])?event[_ ]?data[._ ](.+)"),
    Place.HEADER: re.compile(r"(?:(?:event\.|payload\.|(?:data\.)?win\.)?system\.|winlog\.(?=[\w ]+$))(.+)"),
}
_DECORATION = re.compile(
    r"^(?:_source|result)\.|#attributes\.|(?<=\.)@(?!timestamp)|\.#text$|\.keyword$"
    r"| \[[^\]]*\]$|(?:\.keyword)?: \w+scending$"
)
# Graylog puts the shipper's name before a field, and `_` in place of each dot.
_FROM_GRAYLOG = re.compile(
    r"^(?:(?:winlog|file)beat[_ ]|(?=winlog[_ ]))"
    r"((?:(?:winlog|parent|pe|hash|dll|registry|data|destination|network|dns|question|host|agent|powershell"
    r"|(?:event|user|process|source|file)(?![_ ](?:data|id|version)|(?<=source)[_ ]name))[_ ])*)"
)
_WORD_GAPS = re.compile(r"(?<=.)[ _]")
_THREAD_KEYS = {"ThreadId": "ProcessId", "ThreadID": "ProcessID", "threadid": "processid", "THREADID": "PROCESSID"}
# The rank of an event id that is only called `id`, as a field of any JSON may be.
BARE_ID_RANK = 2 + _ALIASES["EventID"].split().index("id")
_LAST_RANK = 50
# Keys that mean one thing to one exporter, and another to the next. An entry has the names that give the exporter away,
# each of which may be one of several, and what its keys then are. A name after `=` must be spelled just so. The first
# entry that fits counts.
_OWN_MEANINGS = (
    # Get-EventLog. Its `Data` is raw bytes, not the event's values.
    ("source entrytype", {"source": "ProviderName", "data": "RawBytes"}),
    # Azure Diagnostics
    ("roleinstance", {"description": "Message", "roleinstance": "host", "pid": "Execution.ProcessID"}),
    # Alloy and Promtail
    ("source timecreated eventrecordid", {"source": "ProviderName"}),
    # Graylog. To Windows, `Source` is the provider.
    (
        "=source =timestamp channel|logname|sourcename|providername|event.code|beatstype|gl2sourceinput",
        {"source": "host"},
    ),
)
# A record of any of those has one of these keys.
KEYS_WITH_OWN_MEANINGS = frozenset({"source", "Source", "RoleInstance"})


def _ranked_names() -> dict[str, list[tuple[str, int]]]:
    names: dict[str, list[tuple[str, int]]] = {}
    for field in (*Fields.__struct_fields__, "Message"):
        for rank, name in enumerate((field.lower(), *_ALIASES.get(field, "").split()), 1):
            names.setdefault(name, []).append((field, rank))
    # Beside this, Graylog's `message` is only its start.
    return names | {"fullmessage": [("Message", -1)]}


_NAMES = _ranked_names()


@cached(4096)
def place_of(key: str) -> tuple[Place, str]:
    """Where a dotted key is in its record, and its name there in one spelling."""
    place, name = Place.UNKNOWN, _DECORATION.sub("", key.strip().lower())
    name = _FROM_GRAYLOG.sub(lambda found: re.sub("[_ ]", ".", found[1]), name)
    for candidate, pattern in _PLACES.items():
        if found := pattern.fullmatch(name):
            place, name = candidate, found[1]
            break
    plain = _WORD_GAPS.sub("", name)
    # Winlogbeat's `process_id` and a header's own are the log writer's.
    is_writer = (place is Place.HEADER and plain == "processid") or (place is Place.UNKNOWN and name == "process_id")
    return place, WRITER if is_writer else plain


@cached(512)
def meant_keys(keys: tuple[str, ...]) -> dict[str, str]:
    """For a record with these keys: those whose meaning depends on the exporter, each with a name that does not."""
    places = {key: place_of(key[:128]) for key in keys}
    names = {key: name for key, (place, name) in places.items() if place in (Place.HEADER, Place.UNKNOWN)}
    given = {*names.values(), *(f"={key}" for key in names)}
    for signs, meanings in _OWN_MEANINGS:
        if all(not given.isdisjoint(sign.split("|")) for sign in signs.split()):
            return {
                key: meanings[name] for key, name in names.items() if name in meanings and meanings[name] not in keys
            }
    return {}


def writer_key(keys: Container[str]) -> str | None:
    """Beside a thread id of the same spelling, a process id is the log writer's (NXLog, EvtxECmd, PowerShell)."""
    return next((process for thread, process in _THREAD_KEYS.items() if thread in keys), None)


@cached(4096)
def fields_named(key: str) -> list[tuple[str, int]]:
    """The fields that a dotted key can fill, each with its rank. The lowest rank wins."""
    place, name = place_of(key)
    if place is Place.EVENT_DATA:
        return [(field, _LAST_RANK if field in _HEADER_FIELDS else rank - 1) for field, rank in _NAMES.get(name, [])]
    return [] if place is Place.USER_DATA else _NAMES.get(name, [])


@cached(512)
def ranked_keys(keys: tuple[str, ...]) -> list[tuple[int, str, str]]:
    """For a record with these keys: each rank, field and key that could fill that field, the best first."""
    writer = writer_key(keys)
    found = ((rank, field, key) for key in keys if key != writer for field, rank in fields_named(key[:128]))
    return sorted(found, key=lambda candidate: candidate[0])
