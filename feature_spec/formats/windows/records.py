"""The way in for a Windows record of any shape and channel: to its event, with what the rules ask of it."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from operator import itemgetter
from sys import getsizeof
from typing import Any

import msgspec

from feature_spec.event import Event, program_name, stand_in_uid
from feature_spec.formats.windows import mapping, shapes
from feature_spec.formats.windows.acts import ACT_READERS, Values
from feature_spec.formats.windows.event_data import layout_of, missing_values, own_fields
from feature_spec.formats.windows.names import WRITER
from feature_spec.formats.windows.values import MADE_FROM, NEEDS_TIDYING, keys_by_name, texts_of, tidy
from feature_spec.reading import dates
from feature_spec.reading.batch import Batch
from feature_spec.reading.bounds import bound_command
from feature_spec.reading.limits import MAX_COMMAND_CHARACTERS
from feature_spec.reading.rule_records import NO_RECORD, summary_of
from feature_spec.reading.values import cache_short, parse_guid, parse_id, present, text_of
from feature_spec.rules.event_fields import start_fields
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.rules.log_sources import LOG, Log, log_named, windows_log
from feature_spec.rules.memo import Memo

Leaves = Mapping[str, Any]

# A cleared log's record has a `Channel` of its own among its values.
_EVENT_FIELDS = frozenset(mapping.Fields.__struct_fields__) - {"Channel"}
# These log on behalf of the account that asked them.
_SERVES_OTHERS = frozenset({"lsass", "services", "svchost", "winlogon"})
_LOGONS = frozenset({"4624", "4625", "4634", "4768", "4769", "4771", "4776", "4964"})
_INTEGRITY_LEVELS = {"0": "Untrusted", "4096": "Low", "8192": "Medium", "8448": "Medium", "12288": "High"}
_INTEGRITY_LEVELS |= {"16384": "System"}
# In these logs, the message only repeats the fields.
_WITH_FIELDS = ("sysmon", "security", "powershell")
# Rules see these only beside more than the record holds, so no reader can rule them out.
_ALWAYS_KEPT = (["process_creation"], ["ps_script"])


def read(record: dict[str, Any], out: Batch, whole: Callable[[], dict[str, Any]] | None = None) -> None:
    """Read one record, or count it as skipped. If it holds only the usual fields, `whole` gives all of it."""
    keep = out.keep
    record = shapes.without_entities(record)
    if (log := _log_if_flat(record)) and mapping.counter_of(log.channel, log.event) and (keep or _has_act(log)):
        return _read_further(log, record, _record_of(keep, log, record), out)
    leaves = shapes.leaves_of(record)
    fields = shapes.unwrap(leaves)
    log = _log_of(fields.Channel, mapping.number_of(fields.Channel, fields.EventID))
    needs_all_values = _has_act(log) or (keep and keep.reads(log.name))
    if needs_all_values and whole:
        leaves = shapes.leaves_of(shapes.without_entities(whole()))
    if needs_all_values or not mapping.counter_of(fields.Channel, fields.EventID):
        for name, text in missing_values(log, leaves).items():
            leaves[f"EventData.{name}"] = text
            if name in _EVENT_FIELDS:
                setattr(fields, name, present(text))
    dates.note_order(fields.UtcTime, out)
    dates.note_order(fields.TimeCreated, out, fields.UtcTime)
    if not needs_all_values:
        return mapping.read(fields, out)
    kept = _record_of(keep, log, leaves)
    if mapping.counter_of(fields.Channel, fields.EventID):
        return _read_further(log, leaves, kept, out)
    # A record that gives no event of its own is not skipped if a rule may match it.
    own = Batch() if kept else out
    before = len(own.events)
    mapping.read(fields, own)
    if len(own.events) > before:
        _attach(kept, own.events[-1])
        out.events += own.events if kept else ()
    elif kept:
        _read_further(log, leaves, kept, out)
    return None


def _log_if_flat(record: dict[str, Any]) -> Log | None:
    """The log of a record that needs no unwrapping."""
    channel, number, stamp = record.get("Channel"), record.get("EventID"), record.get("TimeCreated", "0000")
    if not (isinstance(channel, str) and type(number) is int and "Hostname" in record and "EventData" not in record):
        return None
    log = _log_of(channel, number)
    layout = layout_of(log)
    has_values = layout is None or not own_fields(layout).isdisjoint(record)
    return log if has_values and text_of(stamp)[:4].isdigit() else None


def read_flat(keep: KeptFields, record: dict[str, Any], out: Batch) -> bool:
    """`windows.read_if_complete`, while rules are in use."""
    fields = msgspec.convert(record, mapping.Fields)
    sieve = _sieves_of(keep)[fields.Channel, fields.EventID, *record]
    if not sieve.is_flat:
        return False
    kept, events = sieve.record_in(record), out.events
    if not kept:
        count = len(events)
        is_read = mapping.read_if_complete(fields, out)
        if len(events) > count:
            events[-1].record = NO_RECORD
        return is_read
    own = Batch()
    if not (mapping.read_if_complete(fields, own) and own.events):
        return False
    _attach(kept, own.events[0])
    events += own.events
    return True


@cache_short(1024)
def _log_of(channel: str, number: int) -> Log:
    return windows_log(channel, number)


def _has_act(log: Log) -> bool:
    return (log.service, int(log.event)) in ACT_READERS


class _Sieve:
    """For the records of one log that have the same keys: what the rules need of each, remembered by its values."""

    def __init__(self, keep: KeptFields, log: Log, keys: tuple[str, ...]) -> None:
        self.is_flat = "EventData" not in keys
        self._keep, self._is_read = keep, keep.reads(log.name)
        if not self._is_read:
            return
        by_name, named = dict(keys_by_name(keys)), keep.named_in(log.name)
        if log.service in _WITH_FIELDS and "message" not in named:
            by_name.pop("message", None)
        names = keep.among(log.name, by_name)
        names += [part for name in sorted(named) if name not in by_name for part in MADE_FROM.get(name, ())]
        names += ["domain", "mandatorylabel"] if log.event == "4688" or "user.name" in keys else []
        self._names = [name for name in dict.fromkeys(names) if name in by_name and name != "eventid"]
        # The getter gives a tuple only for two keys or more.
        wanted = [by_name[name] for name in self._names]
        self._get = itemgetter(*wanted) if wanted[1:] else lambda leaves: tuple(leaves[key] for key in wanted)
        self._constants = {LOG: log.name} | ({"eventid": log.event} if "eventid" in named else {})
        self._needs_tidying = not NEEDS_TIDYING.isdisjoint(self._names)
        self._records = Memo(keep.budget, self._sift, _size_of)
        self._keeps_all = log.categories in _ALWAYS_KEPT

    def record_in(self, leaves: Leaves) -> dict[str, str]:
        """What the rules need of one record. Equal records share the result, unless all are kept."""
        if not self._is_read:
            return NO_RECORD
        values = self._get(leaves)
        if self._keeps_all:
            return self._sift(values)
        try:
            return self._records[values]
        except TypeError:
            # A list cannot be a key.
            return self._sift(values)

    def _sift(self, values: tuple[Any, ...]) -> dict[str, str]:
        record = dict(zip(self._names, values, strict=True))
        if not _is_plain(values):
            record = {name: bound_command(text) for name, text in texts_of(record.items()).items()}
        if self._needs_tidying:
            tidy(record)
        record |= self._constants
        return record if self._keeps_all or self._keep.is_of_use(record) else NO_RECORD


def _is_plain(values: tuple[Any, ...]) -> bool:
    """Whether they are all short and valid text, as nearly always."""
    try:
        return len("".join(values).encode()) <= MAX_COMMAND_CHARACTERS
    except (TypeError, UnicodeEncodeError):
        return False


def _size_of(values: tuple[Any, ...]) -> int:
    return sum(map(getsizeof, values))


@lru_cache(maxsize=1)
def _sieves_of(keep: KeptFields) -> Memo[tuple[Any, ...], _Sieve]:
    """By channel, event id and keys."""

    def make(shape: tuple[Any, ...]) -> _Sieve:
        return _Sieve(keep, _log_of(shape[0], mapping.number_of(*shape[:2])), shape[2:])

    return Memo(keep.budget, make, _size_of)


def _record_of(keep: KeptFields | None, log: Log, leaves: Leaves) -> dict[str, str] | None:
    return _sieves_of(keep)[log.channel, log.event, *leaves].record_in(leaves) if keep else None


def _attach(kept: dict[str, str] | None, event: Event) -> None:
    event.record = kept
    if not kept or event.kind != "process_start":
        return
    is_sysmon = log_named(kept[LOG]).service == "sysmon"
    if is_sysmon and "commandline" in kept and "image" in kept:
        return
    known = {name: value for name, value in start_fields(event).items() if value}
    if not is_sysmon:
        # Security's 4688 has other names. Its command line is empty unless a policy turns that on.
        kept |= known
        if not event.command_line:
            kept.pop("commandline", None)
        label = kept.get("mandatorylabel", "").rpartition("\\")[2].removesuffix(" Mandatory Level")
        if label:
            kept["integritylevel"] = _INTEGRITY_LEVELS.get(label.removeprefix("S-1-16-"), label)
    else:
        event.record = known | kept


def _read_further(log: Log, leaves: Leaves, kept: dict[str, str] | None, out: Batch) -> None:
    """A record that is an act of its own, or that only rules have a use for."""
    reader = ACT_READERS.get((log.service, int(log.event)))
    keys = keys_by_name(tuple(leaves)) if reader or kept else {}
    texts = texts_of((name, leaves[key]) for name, key in keys.items())
    tidy(texts)
    values = Values(texts)
    act = reader(values) if reader else None
    if not (act and act[1]):
        act = ("record", f"{log.service} {log.event}", summary_of(kept)) if kept else None
    if act is None:
        out.skipped[mapping.counter_of(log.channel, log.event)] += 1
        return
    kind, target, detail = act
    time = mapping.time_of(values["utctime"], values["timecreated"])
    event = Event(kind, time, values["hostname"], target=target, detail=detail, record=kept)
    if kept and event.kind == "script_block":
        # Exporters leave out the empty path of a script that is in no file.
        kept.setdefault("path", "")
    if event.kind == "script_block" and (_number(values["messagetotal"]) or 1) > 1:
        event.part = f"{values['scriptblockid'][:64]} {_number(values['messagenumber']) or 0}"
    _name_actor(event, log, values)
    out.events.append(event)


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
