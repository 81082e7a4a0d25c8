"""Unwraps a Windows record: its nesting, the XML, JSON or text inside its values, and its exporter's escapes."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import orjson

from feature_spec.cache import cached
from feature_spec.formats.windows import splunk_classic
from feature_spec.formats.windows.mapping import Fields
from feature_spec.formats.windows.names import BARE_ID_RANK, KEYS_WITH_OWN_MEANINGS, meant_keys, ranked_keys
from feature_spec.formats.windows.xml_element import parse_element
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import PLACEHOLDERS, text_of

# The keys whose text may hold more of the record, each with the prefix that its JSON's keys get.
EMBEDDED = {"eventdata": "EventData.", "system": "System.", "payload": "", "_raw": "", "xml": "", "rawxml": ""}
EMBEDDED |= {"event_data": "EventData.", "user_data": "UserData.Data."}
_MAX_DEPTH = 6
_SCALARS = frozenset({str, int, float, bool, type(None)})
# Each is searched for in the message. No event has this many fields.
_MOST_ESCAPED = 64
_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"', "&apos;": "'"}
_ENTITY = re.compile("|".join(_ENTITIES))
ENTITY_IN_LINE = re.compile(_ENTITY.pattern.encode())
_IN_WAZUH = re.compile(r"(?:_source\.)?(?:data\.)?win\.(system\.)?", re.IGNORECASE)
_decode_leniently = json.JSONDecoder(strict=False).decode
# Splunk's word for the header's user, and Kibana's for empty text.
_NO_VALUE = PLACEHOLDERS | {"NOT_TRANSLATED", "(empty)"}


def unwrap(leaves: dict[str, object]) -> Fields:
    """The fields of a record, wherever and under whatever names its exporter put them."""
    values: dict[str, str] = {}
    ranks: dict[str, int] = {}
    for rank, field, key in ranked_keys(tuple(leaves)):
        if field not in values:
            text = leaves[key]
            if type(text) is not str or not text.isascii() or field == "User":
                text = _one_text(field, text)
            if text not in _NO_VALUE:
                values[field], ranks[field] = text, rank
    message = values.pop("Message", "")
    if "Channel" not in values:
        is_sysmon = "UtcTime: " in message or not {"UtcTime", "Image", "SourceImage"}.isdisjoint(values)
        is_event = message and (is_sysmon or ranks.get("TimeCreated") == 1)
        if ranks.get("EventID", 0) >= BARE_ID_RANK and not is_event:
            del values["EventID"]
        elif message and not is_sysmon and len(values.get("EventID", "none")) < 4:
            values["Channel"] = "System"  # Other logs use Sysmon's ids too.
    return Fields(**values)


def _one_text(field: str, value: object) -> str:
    """Splunk's `User` is the header's and then the event's: a list, or a cell of two lines."""
    if isinstance(value, list) and value:
        value = value[-1 if field == "User" else 0]
    return text_of(value).rpartition("\n")[2] if field == "User" else text_of(value)


def _without_entities(record: dict[str, Any]) -> dict[str, Any]:
    """NXLog takes fields out of the event's XML as they stand there. The message has them as they were."""
    escaped = [key for key, value in record.items() if isinstance(value, str) and "&" in value][:_MOST_ESCAPED]
    if not escaped:
        return record
    message, is_nxlog = text_of(record.get("Message")), record.get("SourceModuleType") == "im_msvistalog"
    texts = {key: _unescaped(record[key]) for key in escaped if key.lower() not in EMBEDDED or key == "Payload"}
    # Newer versions undo it themselves, and a command may really hold `&amp;`.
    wrong = (key for key in texts if record[key] not in message)
    return record | {key: texts[key] for key in wrong if is_nxlog or (message and _first_line(texts[key]) in message)}


def _first_line(text: str) -> str:
    """A message's line breaks may differ from a field's."""
    return text.partition("\n")[0].rstrip()


def _unescaped(text: str) -> str:
    return _ENTITY.sub(lambda entity: _ENTITIES[entity[0]], text) if "&" in text else text


def leaves_of(record: dict[str, Any], keeps_order: bool) -> dict[str, object]:
    """Every value of a record, under its dotted key."""
    if "Message" in record or "SourceModuleType" in record:
        record = _without_entities(record)
    if (
        "winlog" not in record
        and not KEYS_WITH_OWN_MEANINGS.isdisjoint(record)
        and (meant := meant_keys(tuple(record)))
    ):
        record = {meant.get(key, key): value for key, value in record.items()}
    if "user_data" in record and record["user_data"] == record.get("event_data"):  # Promtail repeats it there.
        record = record | {"user_data": ""}
    leaves: dict[str, object] = {}
    if _SCALARS.issuperset(map(type, record.values())) and not _may_embed(tuple(record)):
        leaves.update(record)
    else:
        _add_leaves(leaves, record, "", 0)
    # Winlogbeat shuffles the keys of each record, which would make each a shape that has never been seen.
    if not keeps_order and ("winlog" in record or "event_data" in record):
        leaves = {key: leaves[key] for key in sorted(leaves)}
    for key, is_in_header in _wazuh_keys(tuple(leaves)):
        if isinstance(text := leaves[key], str):
            leaves[key] = _from_wazuh(text, is_in_header)
    return leaves


@cached(512)
def _may_embed(keys: tuple[str, ...]) -> bool:
    return any(key.lower() in EMBEDDED for key in keys)


@cached(512)
def _wazuh_keys(keys: tuple[str, ...]) -> list[tuple[str, bool]]:
    """Each with whether it is in the record's header."""
    return [(key, bool(found[1])) for key in keys if (found := _IN_WAZUH.match(key))]


def _from_wazuh(text: str, is_in_header: bool) -> str:
    """Wazuh prints an event's XML as a JSON string, and then takes values out of that without undoing either."""
    if is_in_header:
        return text.removeprefix('"').removesuffix('"')
    if "\\" in text:
        with suppress(ValueError):  # Some forwarders have undone it already.
            text = _decode_leniently(f'"{text}"')
    return _unescaped(text)


def _add_leaves(leaves: dict[str, object], node: dict[str, Any], prefix: str, depth: int) -> None:
    for key, value in node.items():
        if isinstance(value, str):
            # PowerShell's log has a field called `Payload`.
            may_embed = key.lower() in EMBEDDED and depth < _MAX_DEPTH and "data." not in prefix.lower()
            if not (may_embed and value) or (inner := _parse_embedded(key, value)) is None:
                leaves[prefix + key] = value
            elif value.startswith("<"):  # XML gives its leaves at once.
                leaves.update(inner)
            else:
                _add_leaves(leaves, inner, EMBEDDED[key.lower()] if value.startswith("{") else "", depth + 1)
        elif key == "Data" and isinstance(value, list | dict):
            leaves.update(_data_entries(value if isinstance(value, list) else [value]))
        elif key == "data" and prefix.endswith(("event_data.", "user_data.")):
            _add_pairs(leaves, value if isinstance(value, list) else [value], prefix)
        elif not isinstance(value, dict):
            leaves[prefix + key] = value
        elif depth < _MAX_DEPTH:
            _add_leaves(leaves, value, f"{prefix}{key}.", depth + 1)


def _add_pairs(leaves: dict[str, object], entries: list[Any], prefix: str) -> None:
    """OpenTelemetry gives each value an object of its own, and no name where the log has none."""
    unnamed = []
    for entry in entries:
        for name, value in entry.items() if isinstance(entry, dict) else ():
            if name:
                leaves[prefix + name] = value
            else:
                unnamed.append(value)
    if unnamed:
        leaves["EventData.Data"] = unnamed


def _data_entries(entries: list[Any]) -> Iterator[tuple[str, object]]:
    """Older logs give their values no names. Those are all one field, `Data`."""
    unnamed: list[object] = []
    for entry in entries:
        text = entry.get("#text") if isinstance(entry, dict) else entry
        if isinstance(entry, dict) and (name := text_of(entry.get("@Name", entry.get("Name")))):
            yield f"EventData.{name}", text
        else:
            unnamed += text if isinstance(text, list) else [text]
    if unnamed:
        yield "EventData.Data", unnamed


def _parse_embedded(key: str, text: str) -> dict[str, Any] | None:
    if text.startswith(("<Event", "<DataItem", "<UserData", "<?xml", "<!DOCTYPE")):
        return parse_element(text_of(text))
    if key.lower().endswith("_data") and text.lstrip().startswith("<"):
        # Alloy gives what is inside the element.
        tag = "UserData" if key.lower() == "user_data" else "EventData"
        return parse_element(f"<{tag}>{text_of(text)}</{tag}>")
    if not text.startswith('{"') and not re.match(r'\{\s+"', text):
        return splunk_classic.parse(text)
    try:
        parsed: dict[str, Any] = orjson.loads(text_of(text))
    except orjson.JSONDecodeError as error:
        raise BadRecord("broken_record", f"the embedded event data is not valid JSON ({error.msg})") from error
    return parsed
