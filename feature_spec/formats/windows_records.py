"""The way in for a Windows record of any shape and channel: to its event, with what the rules ask of it."""

from collections.abc import Mapping
from functools import lru_cache
from operator import itemgetter
from typing import Any

from feature_spec.event import Event, program_name, stand_in_uid
from feature_spec.formats import windows, windows_shapes
from feature_spec.formats.batch import Batch
from feature_spec.formats.rule_records import NO_RECORD, as_record, names_to_keep
from feature_spec.formats.values import cache_short, parse_guid, parse_id
from feature_spec.formats.windows_acts import ACT_READERS, Values
from feature_spec.formats.windows_values import MADE_FROM, keys_by_name, tidy, values_of
from feature_spec.rules.event_fields import start_fields
from feature_spec.rules.index import NO_MATCHES
from feature_spec.rules.log_sources import Log, windows_log
from feature_spec.rules.memo import Memo
from feature_spec.rules.rule_set import RuleSet, rules_in_use

Leaves = Mapping[str, Any]

# These log on behalf of the account that asked them.
_SERVES_OTHERS = frozenset({"lsass", "services", "svchost", "winlogon"})
_LOGONS = frozenset({"4624", "4625", "4634", "4768", "4769", "4771", "4776", "4964"})
_INTEGRITY_LEVELS = {"0": "Untrusted", "4096": "Low", "8192": "Medium", "8448": "Medium", "12288": "High"}
_INTEGRITY_LEVELS |= {"16384": "System"}
# In these logs, the message only repeats the fields.
_WITH_FIELDS = ("sysmon", "security", "powershell")
# Rules see these only beside more than the record holds, so no reader can rule them out.
_ALWAYS_KEPT = (["process_creation"], ["ps_script"])


def read(record: dict[str, Any], out: Batch) -> None:
    """Read one record, or count it as skipped."""
    rules = rules_in_use()
    if isinstance(channel := record.get("Channel"), str) and type(number := record.get("EventID")) is int:
        # The shortcut for a flat record that `windows.read` has no use for.
        log = _log_of(channel, number)
        is_flat = "Hostname" in record and "EventData" not in record
        if is_flat and not windows.is_read(channel, number) and (rules or _has_act(log)):
            return _read_further(log, record, _record_of(rules, log, record), out)
    fields = windows_shapes.unwrap(record)
    log = _log_of(fields.Channel, windows.number_of(fields))
    if not (_has_act(log) or (rules and rules.index_of[log.name])):
        return windows.read(fields, out)
    leaves = windows_shapes.leaves_of(record)
    kept = _record_of(rules, log, leaves)
    if not windows.is_read(fields.Channel, fields.EventID):
        return _read_further(log, leaves, kept, out)
    before, skipped = len(out.events), out.skipped.copy()
    windows.read(fields, out)
    if len(out.events) > before:
        _attach(kept, out.events[-1])
    elif kept:
        out.skipped = skipped
        _read_further(log, leaves, kept, out)
    return None


def read_flat(rules: RuleSet, fields: windows.Fields, record: dict[str, Any], out: Batch) -> bool:
    """`windows.read_if_complete`, while rules are in use."""
    sieve = _sieves_of(rules)[fields.Channel, fields.EventID, *record]
    if sieve.needs_full_reading:
        return False
    kept, events = sieve.record_in(record), out.events
    if not kept:
        count = len(events)
        is_read = windows.read_if_complete(fields, out)
        if len(events) > count:
            events[-1].record = NO_RECORD
        return is_read
    own = Batch()
    if not (windows.read_if_complete(fields, own) and own.events):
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

    def __init__(self, rules: RuleSet, log: Log | None, keys: tuple[str, ...]) -> None:
        self.needs_full_reading = log is None or "EventData" in keys
        self._log, self._rules = log, rules
        self._index = rules.index_of[log.name] if log else None
        self._keys: dict[str, str] = {}
        if log and self._index:
            by_name = keys_by_name(keys)
            if log.service in _WITH_FIELDS and "message" not in self._index.fields:
                by_name = {name: key for name, key in by_name.items() if name != "message"}
            names = names_to_keep(rules, self._index, by_name)
            names += [part for name in self._index.fields for part in MADE_FROM.get(name, ())]
            names += ["mandatorylabel", "newprocessname"] if log.event == "4688" else []
            self._keys = {name: by_name[name] for name in names if name in by_name}
        self._in_order = tuple(dict.fromkeys(self._keys.values())) or keys[:1]
        # With one key, the getter would give no tuple.
        self._get = itemgetter(*self._in_order, self._in_order[0])
        self._records = Memo(rules.budget, self._sift, _size_of)
        self._keeps_all = log is not None and log.categories in _ALWAYS_KEPT

    def record_in(self, leaves: Leaves) -> dict[str, str]:
        """What the rules need of one record. Equal records share the result."""
        if self._index is None:
            return NO_RECORD
        values = self._get(leaves)
        if self._keeps_all:
            return self._sift(values)
        try:
            return self._records[values]
        except TypeError:
            # A list cannot be a key.
            return self._sift(values)

    def _sift(self, given: tuple[Any, ...]) -> dict[str, str]:
        assert self._log and self._index
        values = values_of(dict(zip(self._in_order, given, strict=False)), self._keys)
        tidy(values)
        if "eventid" in self._index.fields:
            values["eventid"] = self._log.event
        record = as_record(self._log.name, values)
        return record if self._keeps_all or self._index.match(record) is not NO_MATCHES else NO_RECORD


def _size_of(values: tuple[Any, ...]) -> int:
    return sum(100 + 2 * len(value) for value in values if isinstance(value, str))


@lru_cache(maxsize=1)
def _sieves_of(rules: RuleSet) -> Memo[tuple[Any, ...], _Sieve]:
    """By channel, event id and keys."""

    def make(shape: tuple[Any, ...]) -> _Sieve:
        number = parse_id(shape[1])
        return _Sieve(rules, None if number is None else _log_of(shape[0], number), shape[2:])

    return Memo(rules.budget, make, _size_of)


def _record_of(rules: RuleSet | None, log: Log, leaves: Leaves) -> dict[str, str] | None:
    return _sieves_of(rules)[log.channel, log.event, *leaves].record_in(leaves) if rules else None


def _attach(kept: dict[str, str] | None, event: Event) -> None:
    event.record = kept
    if not kept or event.kind != "process_start":
        return
    known = {name: value for name, value in start_fields(event).items() if value}
    if "newprocessname" in kept or "mandatorylabel" in kept or not event.uid:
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
    texts = values_of(leaves, keys_by_name(tuple(leaves))) if reader or kept else {}
    tidy(texts)
    values = Values(texts)
    act = reader(values) if reader else None
    if act and act[0] == "script_block":
        act = (*act[:2], texts.get("scriptblocktext", ""))
    if not (act and act[1] and (act[2] or act[0] != "script_block")):
        if not kept:
            out.skipped[windows.counter_of(log.channel, log.event)] += 1
            return
        act = ("record", f"{log.service} {log.event}", "")
    event = Event(act[0], windows.time_of(values["utctime"], values["timecreated"]), values["hostname"])
    event.target, event.detail, event.record = act[1], act[2], kept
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
        event.pid = _number(values["writerprocessid"] or values["processid"])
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
