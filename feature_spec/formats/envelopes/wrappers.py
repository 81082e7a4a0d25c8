"""What SIEMs, search APIs and log shippers put around records. Each kind of envelope is a line in a table."""

from contextlib import suppress
from typing import Any

from feature_spec.formats.envelopes import opentelemetry
from feature_spec.formats.sandbox.report_parts import RECORDS, Parts
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import dig, parse_time, text_of

# The keys that lead to a list of records.
_LISTS = (
    ("hits", "hits"),  # Elasticsearch and OpenSearch
    ("responses",),  # Their `_msearch`
    ("results",),  # Splunk's REST API; Defender's hunting through Microsoft Graph
    ("Results",),  # Defender's own API
    ("records",),  # Azure's streaming exports
    ("tables",),  # Log Analytics
    ("Events", "Event"),  # An XML export that was turned into JSON
)
# The key of one record, a key that must stand beside it, and those beside it that are part of the record.
_SINGLE = (
    ("_source", "_source", ()),  # Elasticsearch
    ("fields", "_index", ()),  # A document copied from Kibana's Discover
    ("result", "result", ()),  # Splunk's export
    ("properties", "category", ("category", "time")),  # Defender's streaming export; Azure Diagnostics
    ("message", "index", ()),  # Graylog's search
)
# The keys of a table's rows, and of its columns: in Log Analytics and Splunk, ES|QL, and Graylog and OpenSearch.
_ROWS, _COLUMNS = ("rows", "values", "datarows"), ("columns", "fields", "schema")
# Graylog's own format, GELF, has this key, and a `_` before each of the sender's fields.
_GELF = "short_message"
# What stands between records, and holds none: the end of Splunk's export, and the commands of a bulk file.
_FILLERS = frozenset({"preview", "lastrow", "offset", "index", "create"})
# Where a line of a log is kept: by Splunk, Wazuh, journald, Elastic's agents, Graylog, Fluent Bit, Loki and the
# stores that OpenTelemetry writes to.
_LINES: tuple[tuple[str, ...], ...] = (("_raw",), ("full_log",), ("MESSAGE",), ("event", "original"))
_LINES += (("full_message",), ("message",), ("log",), ("line",), ("Line",), ("body",), ("Body",))
_HOSTS = (("_HOSTNAME",), ("host", "name"), ("agent", "name"), ("host",), ("hostname",), ("labels", "host"))

_KEYS_OF_LISTS = frozenset(path[0] for path in _LISTS)
KEYS = _KEYS_OF_LISTS | {beside for _, beside, _ in _SINGLE} | {*_ROWS, _GELF} | _FILLERS | opentelemetry.KEYS
# A record with no other keys than these holds nothing but a line.
AROUND_A_LINE = frozenset({"time", "timestamp", "host", "labels", "message", "line"})
LINE_COLUMNS = frozenset({"_raw", "full_log", "_source.full_log", "event.original"})
# Columns that hold lines only in a table with all of these: Graylog's, and Grafana's.
_WITH_LINES = ({"timestamp", "source", "message"}, {"time", "line"})


def _parts(path: tuple[str, ...]) -> Parts:
    return {path[0]: _parts(path[1:])} if path else RECORDS


# For an envelope that is too large to parse whole.
PARTS: dict[str, Parts] = {path[0]: _parts(path[1:]) for path in _LISTS if path != ("tables",)}
# What stands before a list of such an envelope, and tells how to read its entries.
HEADINGS = frozenset({*_COLUMNS, "stream", opentelemetry.RESOURCE})


def under_heading(heading: dict[str, Any], entry: object) -> object:
    """An entry of a large envelope's list, with what it needs of the heading to be read alone."""
    if isinstance(entry, list):
        return (_rows_as_records([entry], heading) or [entry])[0]
    return heading | entry if isinstance(entry, dict) and not opentelemetry.KEYS.isdisjoint(entry) else entry


def records_in(envelope: dict[str, Any]) -> list[Any] | None:
    """The records inside, or None if this is no envelope."""
    if not opentelemetry.KEYS.isdisjoint(envelope):
        return opentelemetry.records_in(envelope)
    for path in () if _KEYS_OF_LISTS.isdisjoint(envelope) else _LISTS:
        found = dig(envelope, *path)
        if isinstance(found, list) and all(isinstance(one, dict) for one in found[:1]):
            return found
    for key, beside, shared in _SINGLE:
        if beside in envelope and isinstance(inner := envelope.get(key), dict):
            if shared:
                inner = {name: envelope[name] for name in shared if name in envelope} | inner
            return [nested(_without_lists(inner)) if key == "fields" else inner]
    if _GELF in envelope:
        return [{"message" if key == _GELF else key.lstrip("_"): value for key, value in envelope.items()}]
    rows = next((envelope[key] for key in _ROWS if key in envelope), None)
    if isinstance(rows, list) and (records := _rows_as_records(rows, envelope)) is not None:
        return records
    return [] if _FILLERS.issuperset(envelope) and list not in map(type, envelope.values()) else None


def _rows_as_records(rows: list[Any], table: dict[str, Any]) -> list[Any] | None:
    if "stream" in table:  # Loki gives times and lines, under the labels that they share.
        names, shared = ["time", "line"], {"labels": table["stream"]}
    elif isinstance(columns := next(filter(None, map(table.get, _COLUMNS)), None), list):
        names, shared = [text_of(dig(column, "field") or dig(column, "name") or column) for column in columns], {}
    else:
        return None
    return [shared | dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]


def may_hold_lines(columns: set[str]) -> bool:
    """For a table with no event id, whose columns have these names in lower case."""
    return any(columns >= names for names in _WITH_LINES)


def _without_lists(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value[0] if isinstance(value, list) and len(value) == 1 else value for key, value in fields.items()}


def nested(record: dict[str, Any]) -> dict[str, Any]:
    """A record whose keys are dotted paths, as its sensor wrote it. Of `a` and `a.keyword`, `a` is kept."""
    root: dict[str, Any] = {}
    for key in sorted(record, key=len):
        if "." not in key:
            root.setdefault(key, record[key])
            continue
        *path, last = key.removesuffix(".keyword").split(".", 8)
        node: Any = root
        for step in path:
            node = node.setdefault(step, {}) if isinstance(node, dict) else None
        if isinstance(node, dict):
            node.setdefault(last, record[key])
    return root


def line_in(record: dict[str, Any]) -> str:
    """The line of a log that a shipper has wrapped, if any."""
    for path in _LINES:
        if path[0] in record and isinstance(line := dig(record, *path), str) and line:
            return text_of(line)
    return ""


def time_in(record: dict[str, Any]) -> tuple[float, bool]:
    """The time on an envelope, or 0; and whether it was read from the line, in the host's zone, as Splunk's is."""
    for key in ("_time", "@timestamp", "timestamp", "time", "Time", "date"):
        if key in record:
            with suppress(BadRecord):
                return parse_time(record[key]), key == "_time"
    return 0.0, False


def host_in(record: dict[str, Any]) -> str:
    """The host that the shipper names."""
    for path in _HOSTS:
        if path[0] in record and (host := text_of(dig(record, *path))):
            return host
    # Graylog's. To others, the source is a file.
    return text_of(record.get("source")) if "timestamp" in record else ""
