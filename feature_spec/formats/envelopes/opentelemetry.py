"""OpenTelemetry's logs as JSON, which gives each value its type and each map as a list of pairs."""

from typing import Any

from feature_spec.formats.linux import journald
from feature_spec.formats.sandbox.report_parts import RECORDS, Parts
from feature_spec.reading.values import dig, objects_at, text_of

_BATCH, _TIMES = "resourceLogs", ("timeUnixNano", "observedTimeUnixNano")
KEYS = frozenset({_BATCH, *_TIMES})
PARTS: dict[str, Parts] = {_BATCH: {"scopeLogs": {"logRecords": RECORDS}}}
_MAX_DEPTH = 8


def records_in(envelope: dict[str, Any]) -> list[Any]:
    """What was logged, in a batch or in one of its entries."""
    if _BATCH not in envelope:
        return [_record(envelope, {})]
    found = []
    for logs in objects_at(envelope, _BATCH):
        resource = _pairs(objects_at(logs, "resource", "attributes"), 0)
        for scope in objects_at(logs, "scopeLogs"):
            found += [_record(entry, resource) for entry in objects_at(scope, "logRecords")]
    return found


def _record(entry: dict[str, Any], resource: dict[str, Any]) -> dict[str, Any]:
    attributes, body = _pairs(objects_at(entry, "attributes"), 0), _plain(entry.get("body"), 0)
    time = next((stamp for key in _TIMES if (stamp := text_of(entry.get(key)).lstrip("0"))), "")
    record = {"host": attributes.pop("host.name", resource.get("host.name", "")), "time": time}
    if not isinstance(body, dict):
        # A parser in the collector puts what it finds among the attributes.
        return record | attributes | {"message": attributes.get("log.record.original") or body}
    # The receiver for journald takes the time out of the entry.
    return record | ({journald.KEY: time} if "__CURSOR" in body else {}) | body


def _pairs(pairs: list[dict[str, Any]], depth: int) -> dict[str, Any]:
    return {text_of(pair.get("key")): _plain(pair.get("value"), depth + 1) for pair in pairs}


def _plain(value: object, depth: int) -> Any:
    if not isinstance(value, dict):
        return value
    if "stringValue" in value:
        return value["stringValue"]
    if depth > _MAX_DEPTH:
        return None
    if "kvlistValue" in value:
        return _pairs(objects_at(value, "kvlistValue", "values"), depth)
    if "arrayValue" in value:
        return [_plain(one, depth + 1) for one in objects_at(value, "arrayValue", "values")]
    # A whole number is written as text.
    number = text_of(dig(value, "intValue"))[:20]
    return int(number) if number.removeprefix("-").isdecimal() else next(iter(value.values()), None)
