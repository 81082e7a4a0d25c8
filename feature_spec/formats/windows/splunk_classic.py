"""Splunk's classic `WinEventLog` text: a line with the time, lines of `Name=value`, and last the message."""

import re

START = r"\d\d?/\d\d?/\d{4} \d\d?:\d\d:\d\d(?:\.\d{1,9})?(?: [AP]M)?[ \t]*\r?\nLogName="
_START = re.compile(START)
_MONTH_FIRST = re.compile(r"^(0?[1-9]|1[0-2])/(\d\d?)/(\d{4})")
# The other lines of the header have names that events use for something else, such as `User`.
_NAMES = {"LogName": "Channel", "EventCode": "EventID", "ComputerName": "Computer", "SourceName": "Provider"}
_NAMES |= {"Sid": "Security.UserID"}
_HEADER_LINE = re.compile(rf"\n({'|'.join(_NAMES)})=(.*)")


def parse(text: str) -> dict[str, str] | None:
    """One event's header and message, or None for other text."""
    if not _START.match(text):
        return None
    header, _, message = text.partition("\nMessage=")
    stamp = header.partition("\n")[0]
    record = {_NAMES[name]: value.strip() for name, value in _HEADER_LINE.findall(header)}
    # Splunk writes the month first in every country. As `date`, this local time yields to Splunk's own `_time`.
    date = _MONTH_FIRST.match(stamp)
    record["date"] = (f"{date[3]}/{date[1]}/{date[2]}{stamp[date.end() :]}" if date else stamp).strip()
    record["Message"] = message.rstrip("\r\n")
    return record
