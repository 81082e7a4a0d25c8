"""Finds an event's own values in a record that gives them only in order, or only as message text."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from feature_spec.cache import cached
from feature_spec.formats.windows.layouts import LAYOUTS, NEED_NO_VALUES, Layout
from feature_spec.formats.windows.mapping import RecordType
from feature_spec.formats.windows.message import fields_in, language_of
from feature_spec.formats.windows.names import Place, place_of
from feature_spec.formats.windows.values import keys_by_name
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import PLACEHOLDERS, text_of
from feature_spec.rules.log_sources import Log

# Exporters have fields of these names too, for the record's header. Their `ProcessId` is the log writer's.
_ALSO_IN_HEADERS = frozenset({"ProcessId", "User", "EventType", "Type", "AccountName", "SourceName", "Channel"})
# Fluent Bit's, Get-EventLog's, Get-WinEvent's and early OpenTelemetry's.
_VALUES_IN_ORDER = ("stringinserts", "replacementstrings", "properties", "eventdata")
# What PowerShell writes in place of an object that lies too deep.
_LOST_VALUE = "System.Diagnostics."
_STAMP = re.compile(r"\d{4}-\d\d-\d\d ")
_KNOWN = "under names that Vedette knows"
# Words of the first sentence of most English messages.
_ENGLISH = re.compile(r"[ -~]{0,80}\b(?:was|has|have|were) ")
_REMEDY = "save the log as EVTX or XML, which hold the fields themselves"


class _Sources(NamedTuple):
    """Where the records that have one set of keys keep an event's values."""

    keys: Mapping[str, str]
    message: str
    listed: str
    # Whether any of the event's values is under a name such as `EventData`, and not beside the header's.
    is_wrapped: bool


@cached(512)
def _sources_of(record_keys: tuple[str, ...]) -> _Sources:
    keys = keys_by_name(record_keys)
    listed = next((keys[name] for name in _VALUES_IN_ORDER if name in keys), "")
    is_wrapped = any(place_of(key[:128])[0] is Place.EVENT_DATA for key in record_keys)
    return _Sources(keys, keys.get("message", ""), listed, is_wrapped)


@cache
def _own_names(layout: Layout) -> frozenset[str]:
    """The fields which show that a record has the event's values by name."""
    return frozenset(name.lower() for name in layout.fields if name not in _ALSO_IN_HEADERS)


def has_named_values(record_type: RecordType, leaves: Mapping[str, object]) -> bool:
    """False if the event's own values can only be in the record's message, or in a list."""
    layout = LAYOUTS.get((record_type.log.service, record_type.number))
    return layout is None or not _own_names(layout).isdisjoint(_sources_of(tuple(leaves)).keys)


def missing_values(record_type: RecordType, leaves: Mapping[str, object]) -> dict[str, str]:
    """The values that the record lacks by name. Raises BadRecord if it has them in no form that can be read."""
    log, sources = record_type.log, _sources_of(tuple(leaves))
    layout = LAYOUTS.get((log.service, record_type.number))
    listed = given if isinstance(given := leaves.get(sources.listed), list) else []
    if layout is None:
        return _unnamed(listed, sources.keys)
    own = _own_names(layout)
    named = len(own.intersection(sources.keys))
    # An exporter that wraps the values gives all but the empty ones, unless a user has picked a few columns.
    if named and ((sources.is_wrapped and 2 * named >= len(own)) or not (sources.message or listed)):
        return {}
    message = text_of(leaves.get(sources.message))
    # Values in order come first: they are the same in every language, and no value can pass for another.
    values = (listed and _named(listed, layout)) or ({} if language_of(message) else fields_in(message, layout))
    if not (values or named or (log.service, record_type.number) in NEED_NO_VALUES):
        raise _why_unreadable(log, message)
    key_of = sources.keys.get
    return {
        name: text
        for name, text in values.items()
        if (key := key_of(name.lower())) is None or (leaves[key] != text and _is_better(name, text, key, leaves[key]))
    }


def _is_better(name: str, text: str, key: str, value: object) -> bool:
    """Whether a field's text is to be believed over the different value that the record has under `key`."""
    given = text_of(value)
    # A SIEM that takes fields out of the message stops at the first line break.
    if given in PLACEHOLDERS or ("\n" in text and text.startswith(given)):
        return True
    return name in _ALSO_IN_HEADERS and place_of(key[:128])[0] is not Place.EVENT_DATA


def _named(listed: list[object], layout: Layout) -> dict[str, str]:
    """Nothing, unless the values fit a version of the event."""
    texts = list(map(_text_of_value, listed[:64]))
    if len(texts) < min(len(layout.fields), 4) or texts[0].startswith(_LOST_VALUE):
        return {}
    fields = list(layout.fields)
    for additions in layout.later_additions:
        if len(fields) > len(texts):
            fields = [field for field in fields if field not in additions]
    values = dict(zip(fields, texts, strict=False))
    is_fit = not layout.later_additions or (len(values) == len(fields) and _STAMP.match(values["UtcTime"]))
    return values if is_fit else {}


def _unnamed(listed: list[object], keys: Mapping[str, str]) -> dict[str, str]:
    """As older logs hold their values: all in `Data`, or as `param1` and so on."""
    texts = list(map(_text_of_value, listed[:64]))
    if not texts or texts[0].startswith(_LOST_VALUE):
        return {}
    values = {"Data": "\n".join(texts)} | {f"param{number}": text for number, text in enumerate(texts, 1)}
    return {name: text for name, text in values.items() if name.lower() not in keys}


def _text_of_value(value: object) -> str:
    """PowerShell wraps each value, and a SID or a GUID once more."""
    for _ in range(2):
        if isinstance(value, dict):
            value = value.get("Value", value.get("value"))
    return text_of(value)


def _why_unreadable(log: Log, message: str) -> BadRecord:
    event = f"{log.service.capitalize()} event {log.event}"
    if message.strip() in PLACEHOLDERS:
        return BadRecord("missing_field", f"{event} has none of its fields and no message {_KNOWN}; export those too")
    if message.startswith("The description for Event ID"):
        return BadRecord("missing_field", f"the machine that exported {event} could not describe it; {_REMEDY}")
    if log.service == "sysmon" or (_ENGLISH.match(message) and not language_of(message)):
        return BadRecord("missing_field", f"{event} has its fields neither by name nor in its message; {_REMEDY}")
    language = language_of(message) or "another language"
    return BadRecord("other_language", f"{event} is only message text in {language}, and English is read; {_REMEDY}")
