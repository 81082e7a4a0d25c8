"""The way in for a Windows record of any shape and channel: to its event, with what the rules ask of it."""

from collections.abc import Callable, Mapping
from typing import Any

import msgspec
import orjson

from feature_spec.event import Event
from feature_spec.formats.windows import shapes
from feature_spec.formats.windows.event_data import has_named_values, missing_values
from feature_spec.formats.windows.mapping import CommonFields, Fields, RecordType, event_if_complete, event_of, type_of
from feature_spec.formats.windows.other_events import other_events
from feature_spec.formats.windows.rule_fields import attach, record_of
from feature_spec.reading import dates
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.values import PLACEHOLDERS

# A cleared log's record has a `Channel` of its own among its values.
_EVENT_FIELDS = frozenset(Fields.__struct_fields__) - {"Channel"}
# As a number, since `in` finds that faster than it does bytes.
_AMPERSAND = ord("&")
# Decodes only the fields in use, and skips the rest, such as the long Message, without building it.
_decode_fields = msgspec.json.Decoder(Fields).decode
_decode_common: Callable[[bytes], Any] = msgspec.json.Decoder(CommonFields).decode


def recognises(record: dict[str, Any]) -> bool:
    """Whether a record is plainly Windows', so that no other reader need be asked. Many that `read` takes are not."""
    if "Channel" in record:
        return "EventID" in record or "EventId" in record
    return "channel" in record and "event_id" in record


def read(
    record: dict[str, Any], states: ResumeStates, out: Batch, whole: Callable[[], dict[str, Any]] | None = None
) -> None:
    """Read one record, or count it as skipped. If it holds only the usual fields, `whole` gives all of it."""
    # A rule's match shows the fields in the record's own order.
    leaves = shapes.leaves_of(record, keeps_order=out.keep is not None)
    fields = shapes.unwrap(leaves)
    record_type = type_of(fields.Channel, fields.EventID)
    needs_all_values = record_type.act or record_type.logon or (out.keep and out.keep.reads(record_type.log_name))
    if needs_all_values and whole:
        leaves = shapes.leaves_of(whole(), keeps_order=True)
    if needs_all_values or not record_type.skipped_as:
        missing = missing_values(record_type, leaves)
        for name in _EVENT_FIELDS.intersection(missing) if missing else ():
            setattr(fields, name, "" if missing[name] in PLACEHOLDERS else missing[name])
        if needs_all_values:
            leaves |= {f"EventData.{name}": text for name, text in missing.items()}
    dates.note_order(fields.UtcTime, out)
    dates.note_order(fields.TimeCreated, out, fields.UtcTime)
    made = event_of(fields, record_type)
    if needs_all_values and (others := _with_all_values(made, record_type, leaves, states, out)):
        for event in others:
            event.record_id = _record_number(fields.EventRecordID)
        out.events += others
    elif isinstance(made, str):
        out.skipped[made] += 1
    else:
        made.record_id = _record_number(fields.EventRecordID)
        out.events.append(made)


def _record_number(given: object) -> int:
    """It only says where a record is, so one that is no number must not cost the event."""
    digits = given.replace(",", "") if type(given) is str else ""
    return int(digits) if digits.isdecimal() and len(digits) <= 18 else 0


class FlatLines:
    """The shortcut for lines of JSON that have their fields at the top, under Windows' own names."""

    def __init__(self, states: ResumeStates) -> None:
        self._states = states
        # Records of one type come together, so each line is first decoded as the one before had to be.
        self._needs_all_fields = True

    def read(self, line: bytes, line_number: int, out: Batch) -> bool:
        """False for any other line."""
        if _AMPERSAND in line and shapes.ENTITY_IN_LINE.search(line):
            return False
        try:
            if leaves := out.keep and orjson.loads(line):
                fields = msgspec.convert(leaves, Fields)
            else:
                fields = _decode_fields(line) if self._needs_all_fields else _decode_common(line)
            record_type = type_of(fields.Channel, fields.EventID)
            self._needs_all_fields = record_type.needs_all_fields
            if self._needs_all_fields and type(fields) is not Fields:
                fields = _decode_fields(line)
            made = event_if_complete(fields, record_type)
            if made is None:
                return False
            if leaves:
                if "EventData" in leaves or (isinstance(made, str) and not has_named_values(record_type, leaves)):
                    return False
                # A logon is read the long way, so this is one event at most.
                (made,) = _with_all_values(made, record_type, leaves, self._states, out) or (made,)
        except (ValueError, RecursionError, BadRecord):
            return False
        if isinstance(made, str):
            out.skipped[made] += 1
        else:
            made.line = line_number
            if number := fields.EventRecordID or fields.RecordNumber:
                made.record_id = number if type(number) is int else _record_number(number)
            out.events.append(made)
        return True


def _with_all_values(
    made: Event | str, record_type: RecordType, leaves: Mapping[str, Any], states: ResumeStates, out: Batch
) -> list[Event]:
    """Show a record to the rules and the other readers too. Returns the events that they make of a skipped one."""
    kept = record_of(out.keep, record_type.log_name, leaves) if out.keep else None
    if isinstance(made, str):
        return other_events(record_type, leaves, kept, states) if kept or record_type.act or record_type.logon else []
    if kept is not None:
        attach(kept, made)
    return []
