"""All of a Windows record's values under the names that rules use, whatever its exporter called them."""

from collections.abc import Callable, Iterable, Mapping

from feature_spec.cache import cached
from feature_spec.formats.windows.acts import WRITER
from feature_spec.formats.windows.names import Place, fields_named, place_of, writer_key
from feature_spec.formats.windows.registry import details_of
from feature_spec.reading.values import text_of

_MAX_FIELDS = 512
# Names beyond those of `names.py`: the record's header, and what Elastic's schema moves out of the event's data.
_OTHER_NAMES = {
    "providername": "provider provider.name event.provider sourcename eventsourcename",
    WRITER: "execution.processid executionprocessid winlog.process.pid",
    "userid": "security.userid securityuserid userid.value winlog.user.identifier user.identifier",
    "executionthreadid": "execution.threadid threadid winlog.process.thread.id winlog.thread_id",
    "providerguid": "provider.guid",
    "correlationactivityid": "correlation.activityid activityid",
    "accountname": "winlog.user.name",
    "domain": "winlog.user.domain user.domain",
    "company": "process.pe.company file.pe.company",
    "description": "process.pe.description file.pe.description",
    "fileversion": "process.pe.file_version file.pe.file_version",
    "product": "process.pe.product file.pe.product",
    "originalfilename": "file.pe.original_file_name",
    "imphash": "process.pe.imphash file.pe.imphash hash.imphash",
    "md5": "file.hash.md5",
    "sha1": "file.hash.sha1",
    "sha256": "file.hash.sha256",
    "currentdirectory": "process.working_directory",
    "signature": "file.code_signature.subject_name",
    "signaturestatus": "file.code_signature.status",
    "sourceimage": "process.executable",
    "processname": "process.executable",
    "sourceip": "source.ip",
    "ipaddress": "source.ip",
    "sourceport": "source.port",
    "sourcehostname": "source.domain",
    "workstationname": "source.domain",
    "destinationhostname": "destination.domain",
    "protocol": "network.transport",
    "scriptblocktext": "powershell.file.script_block_text",
    "scriptblockid": "powershell.file.script_block_id",
    "messagenumber": "powershell.sequence",
    "messagetotal": "powershell.total",
    "path": "file.path",
    "registrytype": "registry.data.type",
}
_NAMES_OF: dict[str, list[str]] = {}
for _name, _keys in _OTHER_NAMES.items():
    for _key in _keys.split():
        _NAMES_OF.setdefault(_key.replace("_", ""), []).append(_name)
# Sigma's names for what is read under another. It joins a tag of the header to its attribute: `Execution_ProcessID`.
_SAME_AS = {
    "computer": "hostname",
    "computername": "hostname",
    "providername": "channel",
    "eventlog": "channel",
    "executionprocessid": WRITER,
    "securityuserid": "userid",
    "timecreatedsystemtime": "timecreated",
}
_DIGESTS = ("sha1", "md5", "sha256", "imphash")
_DIRECTIONS = {"egress": "true", "outbound": "true", "ingress": "false", "inbound": "false"}
# What `tidy` makes a field from.
MADE_FROM = {"hashes": _DIGESTS, "hash": _DIGESTS, "user": ("domain",), "data": ("message",)}
# Windows prints these in hex. Velociraptor and PowerShell give them as numbers.
_MASKS = frozenset({"grantedaccess", "accessmask", "ticketencryptiontype", "ticketoptions"})
NEEDS_TIDYING = frozenset({*_DIGESTS, *_MASKS, "domain", "initiated", "message", "registrytype"})


@cached(512)
def keys_by_name(keys: tuple[str, ...]) -> dict[str, str]:
    """For a record with these dotted keys: the key that holds each name's value. The event's own data comes first."""
    best: dict[str, tuple[int, str]] = {}
    writer = writer_key(keys)
    for key in keys[:_MAX_FIELDS]:
        for name, rank in [(WRITER, 0)] if key == writer else _names_of(key[:128]):
            best[name] = min(best.get(name, (rank, key)), (rank, key))
    for name, other in _SAME_AS.items():
        if other in best:
            best.setdefault(name, best[other])
    return {name: key for name, (_, key) in best.items()}


@cached(4096)
def _names_of(key: str) -> list[tuple[str, int]]:
    place, name = place_of(key)
    if place in (Place.EVENT_DATA, Place.USER_DATA):
        return [(name, 0)]
    names = [(field.lower(), 2 + rank) for field, rank in fields_named(key)]
    names += [(other, 3) for other in _NAMES_OF.get(name, ())]
    if "." not in name:
        # Defender's `Source Name` stands beside NXLog's own `SourceName`.
        names.append((name, 1 if " " in key else 2))
    return names


def texts_of(named: Iterable[tuple[str, object]]) -> dict[str, str]:
    """Each value as text. One that is null is left out."""
    values = {}
    for name, value in named:
        if isinstance(value, list):
            values[name] = "\n".join(map(text_of, value))
        elif value is not None and not isinstance(value, dict):
            values[name] = text_of(value)
    return values


def text_reader(leaves: Mapping[str, object]) -> Callable[[str], str]:
    """Gives a record's tidied values by name. Few of them are ever asked for, so each is made text only then."""
    keys, to_tidy = _keys_and_untidy(tuple(leaves))
    tidied = texts_of((name, leaves[keys[name]]) for name in to_tidy)
    tidy(tidied)

    def text(name: str) -> str:
        value = tidied[name] if name in tidied else leaves[keys[name]] if name in keys else ""
        return value if type(value) is str and value.isascii() else texts_of([(name, value)]).get(name, "")

    return text


@cached(512)
def _keys_and_untidy(record_keys: tuple[str, ...]) -> tuple[dict[str, str], list[str]]:
    keys = keys_by_name(record_keys)
    return keys, [name for name in keys if name in NEEDS_TIDYING or name in (*MADE_FROM, "details")]


def tidy(values: dict[str, str]) -> None:
    """Put back as Windows wrote it what an exporter has taken apart."""
    if digests := [f"{kind.upper()}={values[kind]}" for kind in _DIGESTS if values.get(kind)]:
        values.setdefault("hashes", ",".join(digests))
        values.setdefault("hash", ",".join(digests))
    if values.get("domain") and "\\" not in values.get("user", "\\"):
        values["user"] = f"{values['domain']}\\{values['user']}"
    for name in _MASKS.intersection(values):
        if values[name].isdecimal() and len(values[name]) <= 20:
            values[name] = hex(int(values[name]))
    if values.get("registrytype") and "details" in values:
        values["details"] = details_of(values["details"], values["registrytype"])
    if values.get("initiated") in _DIRECTIONS:
        values["initiated"] = _DIRECTIONS[values["initiated"]]
    # Older logs have no named fields, and most shippers give only the sentence that their values were put into.
    if "message" in values:
        values.setdefault("data", values["message"])
