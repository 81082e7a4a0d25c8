"""How a line of syslog begins, as rsyslog, syslog-ng, journalctl and dmesg write it."""

import re

_PRIORITY = rb"(?:<\d{1,3}>(?:\d{1,2} )?)?"
_TRADITIONAL_TIME = rb"(?:[A-Z][a-z]{2} )?[A-Z][a-z]{2} [ \d]?\d (?:\d{4} )?\d\d:\d\d:\d\d(?:\.\d+)?"
_ISO_TIME = rb"(?:[A-Z][a-z]{2} )?\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_UPTIME = rb"\[ *\d+\.\d{6}\]"
HEADER = _PRIORITY + rb"(?P<time>" + rb"|".join((_TRADITIONAL_TIME, _ISO_TIME, _UPTIME)) + rb")"
LINE_START = HEADER + rb" \S"
_LINE = re.compile(LINE_START)


def is_syslog(line: bytes) -> bool:
    """Whether a line has syslog's header, whatever program wrote it."""
    return _LINE.match(line) is not None
