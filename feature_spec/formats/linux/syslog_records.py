"""Lines of syslog that hold no sensor's record: those of logons, and those that rules ask for."""

import re
import time
from contextlib import suppress

from feature_spec.event import Event, stand_in_uid
from feature_spec.formats import syslog
from feature_spec.formats.logins.connections import Connections
from feature_spec.formats.logins.messages import attempt_in, events_of
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.rule_records import record_for_rules
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.rules.log_sources import SYSLOG, Log

# As sudo writes them.
_PAIR = re.compile(r"(?:^|[;:] )([A-Z]{2,16})=(.*?)(?= ; |$)")


def read_line(line: syslog.Line | None, connections: Connections, out: Batch, shipped: float = 0.0) -> bool:
    """Read a line, or count it as skipped. True if it tells of a logon. `shipped` is the time on its envelope."""
    events: list[Event] = []
    attempt = line and attempt_in(line.program, line.message)
    if line and attempt:
        when = syslog.time_of(line.stamp, shipped or out.written or time.time())
        events = events_of(attempt, when, line.host, line.pid, connections)
        if events and not shipped and syslog.lacks_year(line.stamp):
            out.without_year += len(events)
    if line and out.keep and out.keep.reads_syslog:
        with suppress(BadRecord):
            events += _events_for_rules(out.keep, line, shipped or out.written or time.time())
    if events:
        out.events += events
    else:
        out.skipped["other_syslog_line"] += 1
    return bool(attempt)


def tells_of_logon(raw: bytes) -> bool:
    """Whether a line is a whole message of an attempt."""
    line = syslog.parts_of(raw.decode(errors="replace"))
    return bool(line and attempt_in(line.program, line.message))


def _events_for_rules(keep: KeptFields, line: syslog.Line, written: float) -> list[Event]:
    """The line as an event of its host's stand-in, if a rule matches it."""
    stamp, host, program, _, message = line
    values = {name.lower(): value for name, value in _PAIR.findall(message[:4096])}
    values |= {"message": message, "program": program, "computer": host}
    record = record_for_rules(keep, Log("linux", SYSLOG, program).name, values)
    if not record:
        return []
    when = syslog.time_of(stamp, written)
    return [Event("record", when, host, stand_in_uid("", when), target=program, detail=message, record=record)]
