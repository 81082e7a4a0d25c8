"""A line of syslog, as rsyslog, syslog-ng, journalctl and dmesg write it."""

import re
from calendar import isleap
from datetime import UTC, datetime, time
from typing import NamedTuple

from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.reading.batch import BadRecord, quoted
from feature_spec.reading.values import parse_time

_PRIORITY = rb"(?:<\d{1,3}>(?:\d{1,2} )?)?"
_TRADITIONAL_TIME = rb"(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?"
_ISO_TIME = rb"(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
# `journalctl -o short-full` names the zone.
_FULL_TIME = rb"[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d:\d\d (?:[A-Z]{3,5}|[+-]\d\d(?:\d\d)?)"
_UPTIME, _UNIX_TIME = rb"\[ *\d+\.\d{6}\]", rb"\d{10}\.\d{6}"
_TIME = rb"|".join((_TRADITIONAL_TIME, _FULL_TIME, _ISO_TIME, _UPTIME, _UNIX_TIME))
LINE_START = _PRIORITY + rb"(?:" + _TIME + rb")  ?\S"
_LINE = re.compile(LINE_START)
# BusyBox adds the facility and the level.
_HOST = r"(?:([\w.:-]{0,254}\w) (?:[a-z\d]{3,8}\.[a-z]{3,7} )?)?"
_PARTS = re.compile(
    rf"{_PRIORITY.decode()}({_TIME.decode()}) +{_HOST}([\w./-]{{1,64}})\]?"
    # The PID as RFC 5424 has it, before the message's id and structured data; or in brackets.
    r'(?: (?:(\d{1,10})|-) \S{1,32} (?:-|(?:\[(?:[^\]"]|"(?:[^"\\]|\\.)*+")*+\])++) \ufeff?'
    r"|(?:\[(\d{1,10})\])?:? +(?:\[ID \d+ [\w.]+\] )?)(.*)"
)
# The lines about logons. They quote what a stranger typed, which may pose as a record of any kind.
QUOTES_CLIENTS = (
    rf"{_PRIORITY.decode()}(?:{_TIME.decode()}) +{_HOST.replace('([', '(?:[', 1)}"
    r"(?:(?:/[\w/]{1,32}/)?(?:sshd(?:-[a-z]+)?|login|su|sudo)(?:(?:\[\d+\])?:| (?:\d+|-) \S+ [-\[])"
    r"|[\w./\]-]{1,64}(?:(?:\[\d+\])?:| (?:\d+|-) - -) +(?:message repeated \d+ times: \[ ?)?(?:pam_|PAM ))"
).encode()
quotes_clients = re.compile(QUOTES_CLIENTS).match

_WITHOUT_YEAR = re.compile(r"(?:[A-Z][a-z]{2} )?([A-Z][a-z]{2}) +(\d+) (\d\d:\d\d:\d\d\S*)")
_MONTHS = {name: number for number, name in enumerate("Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(), 1)}  # noqa: SIM905
# A host's zone, and a clock that is a little ahead, put a line after the time of its file.
_SLACK_SECONDS = 2 * DAY_SECONDS


class Line(NamedTuple):
    """A line's parts. Its host and its PID may be missing."""

    stamp: str
    host: str
    program: str
    pid: str
    message: str


def is_syslog(line: bytes) -> bool:
    """Whether a line has syslog's header, whatever program wrote it."""
    return _LINE.match(line) is not None


def parts_of(line: str) -> Line | None:
    """None for a line that names no program."""
    found = _PARTS.match(line)
    if found is None:
        return None
    stamp, host, program, pid, pid_in_brackets, message = found.groups("")
    return Line(stamp, host, program.rpartition("/")[2].lower(), pid or pid_in_brackets, message.rstrip())


def lacks_year(stamp: str) -> bool:
    """Whether a line's time is in the traditional form."""
    return _WITHOUT_YEAR.fullmatch(stamp) is not None


def time_of(stamp: str, written: float) -> float:
    """A stamp without a year is taken for the latest that is not after the time at which its file was `written`."""
    if stamp.startswith("["):
        raise BadRecord("bad_time", "a line has only the time since the boot; use `journalctl -o short-iso`")
    if not (parts := _WITHOUT_YEAR.fullmatch(stamp)):
        return parse_time(stamp)
    try:
        clock = time.fromisoformat(parts[3])
        day = _latest_day(_MONTHS[parts[1]], int(parts[2]), day_of(written + _SLACK_SECONDS))
    except (KeyError, ValueError) as error:
        raise BadRecord("bad_time", f"{quoted(stamp)} is not a time") from error
    return day + clock.hour * 3600 + clock.minute * 60 + clock.second + clock.microsecond / 1e6


@cached(64)
def _latest_day(month: int, day: int, last_day: int) -> float:
    last = datetime.fromtimestamp(last_day * DAY_SECONDS, UTC)
    year = last.year - ((month, day) > (last.month, last.day))
    while (month, day) == (2, 29) and not isleap(year):
        year -= 1
    return datetime(year, month, day, tzinfo=UTC).timestamp()
