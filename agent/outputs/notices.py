"""What people are told in chat, mail, a webhook or syslog: one notice, or a digest of many."""

import re
import unicodedata
from collections.abc import Iterator

import msgspec

from agent.presentation import counted, printable
from agent.severity import Severity, by_severity

_LONGEST_LINE = 300
_TITLE_STEP = 10

# Chat and mail programs make a mention or a link of each of these. `.exe` and `.dll` end no domain.
_LIVE = (
    (re.compile(r"\]\s*(?=[(\[:])"), "] \u00b7"),
    (re.compile(r"(?<=\w)[.\u3002](?=\w)(?!(?:exe|dll)(?![\w-]))", re.IGNORECASE), "[.]"),
    (re.compile(r"(?<=[a-z0-9]{2}):(?=\S)(?<!\d:)|:(?=//)", re.IGNORECASE), "[:]"),
    (re.compile(r"@"), "[at]"),
    (re.compile(r"([\\/])(?=\1)"), r"\1 "),
    (re.compile(r"&(?=#?\w+;)"), "& "),
    (re.compile("<"), "\u2039"),
    (re.compile(">"), "\u203a"),
    # Our own brackets must not complete a Markdown link.
    (re.compile(r"\](?=\()"), "] "),
)


class Notice(msgspec.Struct):
    """One incident or verdict. Its text has been through `defanged`."""

    severity: Severity
    title: str
    lines: list[str]


def defanged(text: str) -> str:
    """Text from telemetry on one line, in which nothing mentions anyone or is a link."""
    text = printable(unicodedata.normalize("NFKC", text[:_LONGEST_LINE]))
    for pattern, replacement in _LIVE:
        text = pattern.sub(replacement, text)
    return text


def digest_of(notices: list[Notice], listed: int) -> Notice:
    """Many notices as one, which names the worst of them."""
    severities = [notice.severity for notice in notices]
    lines = [notice.title for notice in sorted(notices, key=lambda notice: -notice.severity)[:listed]]
    if len(notices) > len(lines):
        more = f"and {len(notices) - len(lines):,} more: " if lines else ""
        lines.append(f"{more}see `vedette incidents` and `vedette reports`")
    title = f"Vedette digest: {counted(len(notices), 'notice')} ({by_severity(severities)})"
    return Notice(max(severities), title, lines)


def ever_shorter(notice: Notice) -> Iterator[Notice]:
    """The notice, then with fewer lines, then with less of its title. The last line stays: it says where to look."""
    for kept in reversed(range(len(notice.lines))):
        yield Notice(notice.severity, notice.title, [*notice.lines[:kept], notice.lines[-1]])
    for length in range(len(notice.title) - _TITLE_STEP, _TITLE_STEP, -_TITLE_STEP):
        yield Notice(notice.severity, cut_to(notice.title, length), notice.lines[-1:])


def cut_to(text: str, length: int) -> str:
    """Defanged text in at most so many characters. A bare `.ex` or `.dl` that the cut leaves would end a domain."""
    if len(text) <= length:
        return text
    return re.sub(r"\.[a-z]{0,2}$", "", text[: length - 3], flags=re.IGNORECASE) + "..."
