"""What SIEMs, search APIs and log shippers put around records. Each kind of envelope is a line in a table."""

from typing import Any

from feature_spec.formats.sandbox.report_parts import RECORDS, Parts
from feature_spec.reading.values import dig, text_of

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
# The key of one record, and a key that must stand beside it.
_SINGLE = (
    ("_source", "_source"),  # Elasticsearch
    ("fields", "_index"),  # A document copied from Kibana's Discover
    ("result", "result"),  # Splunk's export
    ("properties", "category"),  # Defender's streaming export
)
# The key that names the columns of `rows`: Log Analytics' and Splunk's.
_COLUMNS = ("columns", "fields")
# What stands between records, and holds none: the end of Splunk's export, and the commands of a bulk file.
_FILLERS = frozenset({"preview", "lastrow", "offset", "index", "create"})
# Where a line of a log is kept: by Splunk, Wazuh, journald, Elastic's agents and Fluent Bit.
_LINES = (("_raw",), ("full_log",), ("MESSAGE",), ("event", "original"), ("message",), ("log",))
_HOSTS = (("_HOSTNAME",), ("host", "name"), ("agent", "name"), ("host",), ("hostname",))

KEYS = frozenset({path[0] for path in (*_LISTS, *_SINGLE)} | {"rows"} | _FILLERS)
LINE_COLUMNS = frozenset({"_raw", "full_log", "_source.full_log", "event.original"})


def _parts(path: tuple[str, ...]) -> Parts:
    return {path[0]: _parts(path[1:])} if path else RECORDS


# For an envelope that is too large to parse whole.
PARTS: dict[str, Parts] = {path[0]: _parts(path[1:]) for path in _LISTS if path != ("tables",)}


def records_in(envelope: dict[str, Any]) -> list[Any] | None:
    """The records inside, or None if this is no envelope."""
    for path in _LISTS:
        found = dig(envelope, *path) if path[0] in envelope else None
        if isinstance(found, list) and all(isinstance(one, dict) for one in found[:1]):
            return found
    for key, beside in _SINGLE:
        if isinstance(inner := envelope.get(key), dict) and beside in envelope:
            return [nested(_without_lists(inner)) if key == "fields" else inner]
    rows, columns = envelope.get("rows"), next(filter(None, map(envelope.get, _COLUMNS)), None)
    if isinstance(rows, list) and isinstance(columns, list):
        names = [text_of(dig(column, "name") or column) for column in columns]
        return [dict(zip(names, row, strict=False)) if isinstance(row, list) else row for row in rows]
    return [] if _FILLERS.issuperset(envelope) else None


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


def host_in(record: dict[str, Any]) -> str:
    """The host that the shipper names."""
    for path in _HOSTS:
        if path[0] in record and (host := text_of(dig(record, *path))):
            return host
    return ""
