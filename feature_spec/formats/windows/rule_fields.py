"""What rules need of a Windows record, under the names that they use."""

from collections.abc import Mapping
from operator import itemgetter
from typing import Any

from feature_spec.cache import Memo
from feature_spec.event import Event
from feature_spec.formats.windows.values import MADE_FROM, NEEDS_TIDYING, keys_by_name, texts_of, tidy
from feature_spec.reading.bounds import bound_command
from feature_spec.reading.limits import MAX_COMMAND_CHARACTERS
from feature_spec.rules.event_fields import start_fields
from feature_spec.rules.kept_fields import NO_RECORD, KeptFields, size_of
from feature_spec.rules.log_sources import LOG, log_named

_INTEGRITY_LEVELS = {"0": "Untrusted", "4096": "Low", "8192": "Medium", "8448": "Medium", "12288": "High"}
_INTEGRITY_LEVELS |= {"16384": "System"}
# In these logs, the message only repeats the fields.
_WITH_FIELDS = ("sysmon", "security", "powershell")
# Rules see these only beside more than the record holds, so only the process table can match them.
_ALWAYS_KEPT = (["process_creation"], ["ps_script"])


def record_of(keep: KeptFields, log_name: str, leaves: Mapping[str, Any]) -> dict[str, str]:
    """What the rules need of a record, or `NO_RECORD`."""
    record: dict[str, str] = keep.plans[_Sieve, log_name, *leaves].record_in(leaves)
    return record


class _Sieve:
    """For the records of one log that have the same keys: what the rules need of each, remembered by its values."""

    def __init__(self, keep: KeptFields, log_name: str, *keys: str) -> None:
        log = log_named(log_name)
        self._keep, self._is_read = keep, keep.reads(log.name)
        if not self._is_read:
            return
        by_name, named = dict(keys_by_name(keys)), keep.named_in(log.name)
        if log.service in _WITH_FIELDS and "message" not in named:
            by_name.pop("message", None)
        names = keep.among(log.name, by_name)
        names += [part for name in sorted(named) if name not in by_name for part in MADE_FROM.get(name, ())]
        names += ["domain", "mandatorylabel"] if log.event == "4688" or "user.name" in keys else []
        names += ["registrytype"] if "details" in names else []
        self._names = [name for name in dict.fromkeys(names) if name in by_name and name != "eventid"]
        # The getter gives a tuple only for two keys or more.
        wanted = [by_name[name] for name in self._names]
        self._get = itemgetter(*wanted) if wanted[1:] else lambda leaves: tuple(leaves[key] for key in wanted)
        self._constants = {LOG: log.name} | ({"eventid": log.event} if keep.among(log.name, ["eventid"]) else {})
        self._needs_tidying = not NEEDS_TIDYING.isdisjoint(self._names)
        self._records = Memo(keep.budget, self._sift, size_of)
        self._keeps_all = log.categories in _ALWAYS_KEPT

    def record_in(self, leaves: Mapping[str, Any]) -> dict[str, str]:
        """What the rules need of one record. Equal records share the result, unless all are kept."""
        if not self._is_read:
            return NO_RECORD
        self._keep.tried += 1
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
        return record if self._keeps_all else self._keep.sifted(record)


def _is_plain(values: tuple[Any, ...]) -> bool:
    """Whether they are all short and valid text, as nearly always."""
    try:
        return len("".join(values).encode()) <= MAX_COMMAND_CHARACTERS
    except (TypeError, UnicodeEncodeError):
        return False


def attach(kept: dict[str, str], event: Event) -> None:
    """Give an event its record. That of a process start gets Sysmon's fields, whichever log it is from."""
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
