"""The rows of a plaso or Timesketch timeline. Those from EVTX files are Windows records."""

import hashlib
import re
from contextlib import suppress
from typing import Any, ClassVar

from feature_spec.formats.windows import records
from feature_spec.formats.windows.xml_element import parse_element
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.values import text_of

_TIME_NAME, XML = "timestamp_desc", "xml_string"
KEYS = frozenset({_TIME_NAME, XML})
_HEADER = {"event_identifier": "EventID", "source_name": "Provider", "computer_name": "Computer"}
_HEADER |= {"timestamp": "TimeCreated", "datetime": "TimeCreated", "record_number": "EventRecordID"}
# plaso fills a number up with zeros, which Windows does not.
_PADDED = re.compile(r"0x0+([0-9a-fA-F]+)")
_MOST_REMEMBERED = 4096


class SeenRecords(ResumeState):
    """plaso gives a record one row for each of its two times. These have had only one so far, under this name."""

    name: ClassVar[str] = "plaso"
    times: dict[bytes, str] = {}  # noqa: RUF012


def read(row: dict[str, Any], states: ResumeStates, out: Batch) -> None:
    """Read one row, or count it as skipped."""
    xml, listed = text_of(row.get(XML)), row.get("strings")
    if not xml and text_of(row.get("data_type")) != "windows:evtx:record":
        out.skipped["plaso_other_source"] += 1
        return
    identity = xml or repr((listed, row.get("computer_name"), row.get("record_number")))
    if _is_second_row(identity, text_of(row.get(_TIME_NAME))[:64], states.of(SeenRecords)):
        out.skipped["plaso_second_time"] += 1
        return
    record = {name: row[key] for key, name in _HEADER.items() if key in row}
    records.read(record | _values(xml, listed if isinstance(listed, list) else []), states, out)


def _values(xml: str, listed: list[object]) -> dict[str, Any]:
    """The event's values by name, or else in order. plaso's XML is not always well formed."""
    if not (xml or listed):
        raise BadRecord("missing_field", "plaso's row has no `xml_string`; export with `psort -o json_line`")
    named: dict[str, Any] = {}
    with suppress(*([BadRecord] if listed else [])):
        named = parse_element(xml.strip()) if xml else {}
    if "0x0" in xml:
        named = {name: _unpadded(text) for name, text in named.items()}
    if "<Data Name=" in xml and named:
        return named
    return named | {"StringInserts": [_unpadded(text_of(one)) for one in listed]}


def _unpadded(text: str) -> str:
    padded = text.startswith("0x0") and _PADDED.fullmatch(text)
    return f"0x{padded[1]}" if padded else text


def _is_second_row(identity: str, time_name: str, seen: SeenRecords) -> bool:
    key = hashlib.blake2b(identity.encode(), digest_size=8).digest()
    if seen.times.setdefault(key, time_name) != time_name:
        del seen.times[key]
        return True
    if len(seen.times) > _MOST_REMEMBERED:
        del seen.times[next(iter(seen.times))]
    return False
