"""OpenTelemetry's logs as JSON, which gives each value its type and each map as a list of pairs."""

from typing import Any

from feature_spec.formats.linux import journald
from feature_spec.reading.values import dig, objects_at, text_of

# The lists that lead from a batch down to its entries, and what stands beside the second of them.
_LEVELS, RESOURCE = ("resourceLogs", "scopeLogs", "logRecords"), "resource"
_TIMES = ("timeUnixNano", "observedTimeUnixNano")
KEYS = frozenset({*_LEVELS, *_TIMES})
_MAX_DEPTH = 8


def records_in(envelope: dict[str, Any], host: object = "", level: int = 0) -> list[Any]:
    """What was logged, in a batch or in any part of one."""
    if RESOURCE in envelope:
        host = _pairs(dig(envelope[RESOURCE], "attributes"), 0).get("host.name", host)
    for below, key in enumerate(_LEVELS[level:], level + 1):
        if key in envelope:
            return [record for part in objects_at(envelope, key) for record in records_in(part, host, below)]
    is_entry = level in (0, len(_LEVELS))
    return [_record(envelope, host)] if is_entry else []


def _record(entry: dict[str, Any], host: object) -> dict[str, Any]:
    attributes, body = _pairs(entry.get("attributes"), 0), _plain(entry.get("body"), 0)
    time = text_of(entry.get(_TIMES[0])).lstrip("0") or text_of(entry.get(_TIMES[1]))
    record = {"host": attributes.pop("host.name", host), "time": time}
    if not isinstance(body, dict):
        # A parser in the collector puts what it finds among the attributes.
        return record | attributes | {"message": attributes.get("log.record.original") or body}
    # The receiver for journald takes the time out of the entry.
    return record | ({journald.KEY: time} if "__CURSOR" in body else {}) | body


def _pairs(pairs: object, depth: int) -> dict[str, Any]:
    found = {}
    for pair in pairs if type(pairs) is list else ():
        if type(pair) is dict and type(key := pair.get("key")) is str:
            value: Any = pair.get("value")
            is_text = type(value) is dict and "stringValue" in value  # Nearly all are, and a call costs much.
            found[key] = value["stringValue"] if is_text else _plain(value, depth + 1)
    return found


def _plain(value: object, depth: int) -> Any:
    if type(value) is not dict:
        return value
    if "stringValue" in value:
        return value["stringValue"]
    if depth > _MAX_DEPTH:
        return None
    if type(inner := value.get("kvlistValue")) is dict:
        return _pairs(inner.get("values"), depth)
    if "arrayValue" in value:
        return [_plain(one, depth + 1) for one in objects_at(value, "arrayValue", "values")]
    # A whole number is written as text.
    number = text_of(value.get("intValue"))[:20]
    return int(number) if number.removeprefix("-").isdecimal() else next(iter(value.values()), None)
