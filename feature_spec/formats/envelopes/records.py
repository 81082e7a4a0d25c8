"""Takes a parsed record out of its envelopes, and sends it to the reader that knows its keys."""

import re
from typing import Any

import orjson

from feature_spec.formats import own_records, syslog
from feature_spec.formats.cdm import records as cdm
from feature_spec.formats.edr import defender, elastic, system_module
from feature_spec.formats.envelopes import wrappers
from feature_spec.formats.linux import auditbeat_system, journald, tetragon
from feature_spec.formats.linux.audit_shippers import SHIPPERS
from feature_spec.formats.linux.auditd import AuditRecords
from feature_spec.formats.linux.syslog_records import read_line
from feature_spec.formats.logins.connections import Connections
from feature_spec.formats.own_records import REPORT_KEY
from feature_spec.formats.refusals import UNKNOWN_RECORD, what_record_seems
from feature_spec.formats.sandbox import anyrun, cuckoo, other_replies
from feature_spec.formats.sandbox.report_parts import Parts, joined
from feature_spec.formats.windows import plaso
from feature_spec.formats.windows import records as windows_records
from feature_spec.formats.windows.xml_element import parse_element
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeStates
from feature_spec.reading.values import text_of

# All that is read of a large document: a report of any kind, or an envelope.
DOCUMENT_PARTS: Parts = joined(
    wrappers.PARTS, other_replies.PARTS, cuckoo.PARTS, anyrun.PARTS, {REPORT_KEY: own_records.REPORT_PARTS}
)
_MAX_ENVELOPES = 6
# How many of a list's entries are tried, to tell whether it is a list of records.
ENTRIES_TRIED = 3
# How many of an object's lists and objects are tried in vain, before it is taken for no envelope.
MOST_VALUES_TRIED = 16
_DEEPEST_TRIAL = 4
# The reasons for which any JSON at all may be rejected.
_NO_RECORD = frozenset({"unknown_record", "not_a_report", "api_error", "bad_value"})
_XML_EVENT = re.compile(r"<Event[\s>]")
# Wazuh's records of its own doings have no line of a log.
_WAZUH_KEYS = frozenset({"manager", "decoder"})
_AUDIT_RECORD = re.compile(r"(?:node=\S+ )?type=\S+ msg=audit\(")


def is_report(record: object) -> bool:
    """Whether a record is a sandbox's report."""
    return isinstance(record, dict) and (REPORT_KEY in record or cuckoo.recognises(record) or anyrun.recognises(record))


class Records:
    """Reads the JSON values or table rows of one input."""

    def __init__(self, states: ResumeStates, on_trial: bool = False) -> None:
        self._states, self._objects, self._audit = states, states.of(cdm.KnownObjects), AuditRecords(states)
        self._on_trial = on_trial

    def read(self, record: object, line: int, out: Batch, number: int = 0, depth: int = 0) -> None:
        """Read or reject one value, which begins at `line`. `number` is its place in an envelope's list."""
        known = len(out.events)
        try:
            try:
                inner = self._read(record, out, depth)
            except BadRecord as failure:
                inner = _under_any_key(record, failure, depth)
            if inner and depth == _MAX_ENVELOPES:
                raise BadRecord("too_deep", f"a record is inside more than {_MAX_ENVELOPES} envelopes")
        except BadRecord as error:
            out.reject(error.reason, f"record {number}: {error}" if number else str(error), line)
            return
        if self._on_trial:
            inner = inner and inner[:ENTRIES_TRIED]
            self.close(out)
        if inner:
            for place, one in enumerate(inner, 1):
                self.read(one, line, out, place if len(inner) > 1 else number, depth + 1)
        elif len(out.events) > known:
            out.place(known, line, number)

    def close(self, out: Batch) -> None:
        """Give out the audit events whose last records never came."""
        self._audit.close(out)

    def _read(self, record: object, out: Batch, depth: int) -> list[Any] | None:
        """Returns the records inside, if it is an envelope."""
        if not isinstance(record, dict):
            raise BadRecord("unknown_record", "a JSON value that is not an object")
        if journald.KEY in record:
            return self._read_journal(record, out)
        if "kind" in record or "Kind" in record or "KIND" in record:
            out.events.append(own_records.read_event(record, out))
        elif REPORT_KEY in record:
            out.reports.append(own_records.read_report(record[REPORT_KEY]))
        elif "datum" in record:
            cdm.read(record, self._objects, out)
        elif cuckoo.recognises(record):
            out.reports.append(cuckoo.read(record, out))
        elif anyrun.recognises(record):
            out.reports.extend(anyrun.read(record, out))
        elif not wrappers.KEYS.isdisjoint(record) and (inner := wrappers.records_in(record)) is not None:
            out.skipped.update(() if inner else ["empty_envelope"])
            return inner
        elif record.keys() <= wrappers.AROUND_A_LINE:
            return self._read_line(wrappers.line_in(record), record, out)
        else:
            return self._read_sensor(record, out, depth)
        return None

    def _read_journal(self, entry: dict[str, Any], out: Batch) -> list[Any] | None:
        message = journald.message_in(entry) or wrappers.line_in(entry)
        if entry.get(journald.AUDIT_KEY):
            journald.read_audit(
                entry, message, text_of(entry.get("_HOSTNAME")) or wrappers.host_in(entry), self._audit, out
            )
            return None
        return self._read_line(journald.line_of(entry, message), entry, out)

    def _read_sensor(self, record: dict[str, Any], out: Batch, depth: int) -> list[Any] | None:
        if windows_records.recognises(record):
            return self._read_windows(record, out)
        for key, unpack in SHIPPERS.items():
            if key in record and (shipped := unpack(record)):
                self._audit.read_shipped(shipped._replace(node=shipped.node or wrappers.host_in(record)), out)
                return None
        if not tetragon.KEYS.isdisjoint(record):
            tetragon.read(record, out)
        elif not plaso.KEYS.isdisjoint(record):
            plaso.read(record, self._states, out)
        elif elastic.recognises(record):
            elastic.read(record, out)
        elif system_module.recognises(record):
            system_module.read(record, self._states.of(Connections), out)
        elif auditbeat_system.recognises(record):
            auditbeat_system.read(record, out)
        elif isinstance(line := record.get("full_log"), str) and _AUDIT_RECORD.match(line):
            self._audit.read_text(text_of(line), wrappers.host_in(record), out)
        elif "winlog" not in record and (defender.recognises(tuple(sorted(record))) or defender.is_streamed(record)):
            # An export's heading may name a device, as a row of the inventory does.
            if "ActionType" not in record and (inner := _records_among(record, list, depth)):
                return inner
            defender.read(record, out)
        else:
            return self._read_windows(record, out)
        return None

    def _read_windows(self, record: dict[str, Any], out: Batch) -> list[Any] | None:
        try:
            windows_records.read(record, self._states, out)
        except BadRecord as error:
            if error.reason != "unknown_record":
                raise
            line = wrappers.line_in(record)
            if _is_logged(line) or not elastic.resembles(record):
                return self._read_line(line, record, out)
            elastic.read(record, out)
        return None

    def _read_line(self, line: str, envelope: dict[str, Any], out: Batch) -> list[Any] | None:
        """Read the line of a log that a shipper has wrapped. One that is JSON is returned, parsed."""
        if line.startswith('{"'):
            try:
                return [{"host": wrappers.host_in(envelope)} | orjson.loads(line)]
            except orjson.JSONDecodeError as error:
                raise BadRecord("broken_record", f"the wrapped line is not valid JSON ({error.msg})") from error
        raw, element = line.encode(), _XML_EVENT.search(line)
        audit, is_syslog = AuditRecords.find(raw), syslog.is_syslog(raw)
        if is_syslog and syslog.quotes_clients(raw):
            element = audit = None
        if element and (audit is None or element.start() < audit):
            windows_records.read(parse_element(line[element.start() :].rstrip()), self._states, out)
        elif audit is not None:
            self._audit.read_text(line, wrappers.host_in(envelope), out)
        elif is_syslog:
            self._read_syslog(syslog.parts_of(line), envelope, out)
        elif journald.KEY in envelope or _WAZUH_KEYS.issubset(envelope):
            out.skipped["other_syslog_line"] += 1
        else:
            raise BadRecord("unknown_record", UNKNOWN_RECORD)
        return None

    def _read_syslog(self, line: syslog.Line | None, envelope: dict[str, Any], out: Batch) -> None:
        shipped = 0.0
        if line and syslog.lacks_year(line.stamp):
            shipped, is_the_lines_own = wrappers.time_in(envelope)
            line = line._replace(stamp=f"{shipped:.6f}") if is_the_lines_own else line
        if line and not line.host:
            line = line._replace(host=wrappers.host_in(envelope))
        read_line(line, self._states.of(Connections), out, shipped)


def _is_logged(line: str) -> bool:
    """Whether a shipper's text is a line of a log, and not only its own words about the record."""
    return line.startswith(('{"', "<")) or "msg=audit(" in line or syslog.is_syslog(line.encode())


def _under_any_key(record: object, failure: BadRecord, depth: int) -> list[Any]:
    """For what no reader could use: the records that it holds all the same. Raises the best reason if it has none."""
    if refusal := other_replies.refusal_of(record):
        raise refusal
    if seems := what_record_seems(record):
        raise BadRecord("unknown_record", seems)
    # An object in a record that is only damaged is a part of that record.
    is_damaged = failure.reason != "unknown_record" and not (failure.reason == "missing_field" and is_report(record))
    if isinstance(record, dict) and (found := _records_among(record, list if is_damaged else (list, dict), depth)):
        return found
    seems = what_record_seems(record, levels=3)
    raise BadRecord("unknown_record", seems) if seems else failure


def _records_among(record: dict[str, Any], kinds: type | tuple[type, ...], depth: int) -> list[Any]:
    found: list[Any] = []
    for tried, value in enumerate(one for one in record.values() if isinstance(one, kinds)):
        if (found and has_same_keys(value, found[-1])) or holds_records(value, depth):
            found += value if isinstance(value, list) else [value]
        elif tried >= MOST_VALUES_TRIED and not found:
            break
    return found


def has_same_keys(value: object, record: object) -> bool:
    """A value with the keys of the record before it needs no trial."""
    return isinstance(value, dict) and isinstance(record, dict) and value.keys() == record.keys()


def holds_records(value: object, depth: int = 0) -> bool:
    """Whether a value under a key that no envelope has is a record, or a list of them. It is read on trial to tell."""
    entries = value[:ENTRIES_TRIED] if isinstance(value, list) else [value]
    for entry in entries if depth < _DEEPEST_TRIAL else ():
        if isinstance(entry, dict) and entry:
            Records(ResumeStates({}), on_trial=True).read(entry, 0, trial := Batch(), depth=depth + 1)
            del trial.skipped["empty_envelope"]
            # A damaged record is still one, and must be counted.
            is_damaged = not _NO_RECORD.issuperset(trial.rejected) and not is_report(entry)
            if trial.events or trial.reports or trial.skipped or is_damaged:
                return True
    return False
