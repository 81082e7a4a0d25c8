"""Lines of syslog that are no telemetry of ours, for the rules that ask for them."""

import re
import time
from datetime import UTC, datetime

from feature_spec.event import Event, stand_in_uid
from feature_spec.formats.syslog import HEADER
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.rule_records import record_for_rules
from feature_spec.reading.values import parse_time
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.rules.log_sources import SYSLOG, Log

_LINE = re.compile(HEADER.decode() + r" (?:(?P<host>[\w.-]{1,255}) )?(?P<program>[\w./-]{1,64})(?:\[\d+\])?:? (.*)")
# As sudo writes them.
_PAIR = re.compile(r"(?:^|[;:] )([A-Z]{2,16})=(.*?)(?= ; |$)")
_WITHOUT_YEAR = re.compile(r"(?:[A-Z][a-z]{2} )?([A-Z][a-z]{2}) +(\d+) (\d\d:\d\d:\d\d\S*)")


def event_for_rules(keep: KeptFields, line: bytes) -> Event | None:
    """The line as an event of its host's stand-in, if a rule matches it."""
    found = _LINE.match(line.decode(errors="replace").rstrip())
    if found is None:
        return None
    program, message = found["program"].rpartition("/")[2].lower(), found.groups()[-1]
    values = {name.lower(): value for name, value in _PAIR.findall(message[:4096])}
    values |= {"message": message, "program": program, "computer": found["host"] or ""}
    record = record_for_rules(keep, Log("linux", SYSLOG, program).name, values)
    if not record:
        return None
    try:
        when = _time_of(found["time"])
    except BadRecord:
        return None
    return Event(
        "record", when, found["host"] or "", stand_in_uid("", when), target=program, detail=message, record=record
    )


def _time_of(stamp: str) -> float:
    """A stamp without a year is taken for the latest that is not in the future."""
    if not (parts := _WITHOUT_YEAR.fullmatch(stamp)):
        return parse_time(stamp)
    year = datetime.now(UTC).year
    when = parse_time(f"{year} {parts[1]} {parts[2]} {parts[3]}")
    return when if when < time.time() + 2 * 86400 else parse_time(f"{year - 1} {parts[1]} {parts[2]} {parts[3]}")
