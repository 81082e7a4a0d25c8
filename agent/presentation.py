"""Telemetry is hostile text. These keep it text in a terminal, a log line, JSON, a topic and a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from typing import IO
from urllib.parse import quote

import msgspec

# Control characters, line separators, direction overrides, invisible characters and lone surrogates.
_UNPRINTABLE = re.compile("[\0-\x1f\x7f-\x9f\u061c\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff\ud800-\udfff]")
_FORMULA = re.compile(r"'*\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")


def _escape(match: re.Match[str]) -> str:
    return f"\\u{ord(match[0]):04x}"


def printable(text: object) -> str:
    """The text with control and invisible characters spelt out."""
    return _UNPRINTABLE.sub(_escape, str(text))


def json_line(value: object) -> bytes:
    """One line of JSON that is safe to print."""
    return safe_json(msgspec.json.encode(value)) + b"\n"


def safe_json(encoded: bytes) -> bytes:
    """JSON encoders escape ASCII controls only; the rest would reach a terminal as they are."""
    if encoded.isascii() and b"\x7f" not in encoded:
        return encoded
    return b"\n".join(printable(line.decode()).encode() for line in encoded.split(b"\n"))


def topic_level(text: str) -> str:
    """One level of an MQTT topic: no wildcard, no slash, no leading $."""
    return quote(text, safe=":")[:200] or "-"


def spreadsheet_cell(value: object) -> str:
    """A leading apostrophe stops a formula. Some locales split at any semicolon, so those get one too."""
    text = re.sub(r";(?=[\s\"']*[=+\-@])", ";'", printable(value))
    return "'" + text if _FORMULA.match(text) else text


def write_csv(rows: Iterable[Iterable[object]], file: IO[str]) -> None:
    """CSV that is safe to open in a spreadsheet."""
    csv.writer(file, quoting=csv.QUOTE_ALL).writerows(map(spreadsheet_cell, row) for row in rows)


def from_spreadsheet_cell(text: str) -> str:
    """Undo `spreadsheet_cell`."""
    text = re.sub(r";'(?=[\s\"']*[=+\-@])", ";", text)
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def short_name(name: str) -> str:
    """A file's name in at most 40 characters, with its end."""
    return name if len(name) <= 40 else f"{name[:24]}…{name[-12:]}"


def timestamp(seconds: float | None) -> str:
    """A time in UTC, to the second."""
    return "" if seconds is None else datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")


def counted(count: int, noun: str, plural: str = "") -> str:
    """A number with its noun, such as `1 case` or `1,200 cases`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def hosts_in_words(hosts: Sequence[str]) -> str:
    """The first by name, such as `desk-1 and 999 other hosts`."""
    return f"{hosts[0]} and {counted(len(hosts) - 1, 'other host')}" if len(hosts) > 1 else hosts[0]
