"""Tells a rule file that a download or an edit has spoilt from one that was changed on purpose."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

import msgspec

from agent.rules.feeds.names import WITH_ENTRIES, meaning_of
from agent.rules.parsed import EMPTY_ON_PURPOSE, Note, Parsed
from feature_spec.rules.rule import Rule

_REMEDY = "if that is meant, make `# end` its last line"
_END_MARK = re.compile(r"#\s*end\b.*", re.IGNORECASE)
_LONGEST_ERROR = 8192
_WEB_PAGE = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body|title|meta|script|h1|error)\b",
    re.IGNORECASE | re.DOTALL,
)
_ERROR_KEY = re.compile(r"error\w*|message|msg|detail|fault|\w*status\w*|code|success|request_?id", re.IGNORECASE)
_KEYS_OF_CONTENT = ("title", "indicators", "data", "objects", "results", "response", "Event", "pattern")
# To lose fewer rules or entries than this from the end of a file is everyday editing.
_MANY = 10


def why_no_rules(data: bytes) -> str:
    """Why these bytes are what a download left in a file's place, or nothing. An error's own ids look like hashes."""
    head = _text_of(data[:_LONGEST_ERROR])
    if data.endswith(b"\0\0\0\0"):
        return "it ends in zeros, as an unfinished download does"
    if _WEB_PAGE.match(head):
        return "it is a web page"
    return "it is a server's error message" if _is_json_error(head) else ""


def _is_json_error(text: str) -> bool:
    try:
        answer = json.loads(text)
    except (ValueError, RecursionError):
        return False
    if not isinstance(answer, dict) or not any(map(_ERROR_KEY.fullmatch, answer)):
        return False
    lists = (key for key, value in answer.items() if value and isinstance(value, list))
    return not any(map(answer.get, _KEYS_OF_CONTENT)) and not any(meaning_of(key) in WITH_ENTRIES for key in lists)


def why_empty(data: bytes) -> str:
    """The complaint about a file with nothing in it, or nothing."""
    return f"it is empty; {_REMEDY}" if len(data) < _LONGEST_ERROR and not _text_of(data).strip() else ""


def marks_its_end(data: bytes) -> bool:
    """Whether the last line says that the file is whole."""
    return _END_MARK.fullmatch(_text_of(data).rstrip().rpartition("\n")[2].strip()) is not None


def contents_of(rules: Iterable[Rule]) -> set[str]:
    """What can be lost: each rule's id, and each entry of a list."""
    contents: set[str] = set()
    for rule in rules:
        if listed := rule.listed:
            contents.update(listed.hashes, listed.domains, listed.addresses, listed.networks)
        else:
            contents.add(rule.id)
    return contents


def why_spoilt(new: Parsed, last: Parsed) -> str:
    """The mistake through which a file has lost rules since its last good version, or nothing."""
    mistakes = _mistakes(new)
    if not new.rules and mistakes:
        return str(mistakes[0]) + (f"; {_REMEDY}" if mistakes[0].kind == "unused" else "")
    # A feed drops old entries all the time, and a bad line in it costs only itself.
    if any(rule.listed for rule in new.rules) or contents_of(last.rules) <= contents_of(new.rules):
        return ""
    fresh = Counter(note.rule for note in mistakes) - Counter(note.rule for note in _mistakes(last))
    return next((str(note) for note in reversed(mistakes) if note.rule in fresh), "")


def _mistakes(parsed: Parsed) -> list[Note]:
    """A sound rule that is left out, such as one that has been deprecated, is no mistake."""
    return [
        Note(note.kind, "", note.reason, note.rule)
        for note in parsed.notes
        if note.kind == "broken" or (note.kind == "unused" and not note.rule and note.reason != EMPTY_ON_PURPOSE)
    ]


def why_not_whole(new_data: bytes, new: Parsed, last_data: bytes, last: Parsed) -> str:
    """Plain text has no checksum, so that only its last good version can show that it was cut off or replaced."""
    text, last_text = _text_of(new_data), _text_of(last_data)
    if marks_its_end(new_data) or _is_one_json_document(text):
        return ""
    now, before = contents_of(new.rules), contents_of(last.rules)
    is_start_of_last = last_text.startswith(text)
    if not text.rstrip(" \t").endswith(("\n", "\r")):
        if is_start_of_last:
            is_cut = bool(last_text[len(text) :].partition("\n")[0].strip())
        else:
            is_cut = last_text.endswith("\n") and (len(text) < len(last_text) or not before <= now)
        if is_cut:
            return f"it stops in the middle of a line; {_REMEDY}"
    if len(before) - len(now) < _MANY:
        return ""
    lines = _lines_of(text)
    if now.isdisjoint(before):
        is_prose = 2 * len(now) <= sum(not line.startswith(("#", ";")) for line in lines)
        is_message = is_prose and len(now) < _MANY and any(rule.listed for rule in new.rules)
        return f"it reads as a message, and holds nothing that it held before; {_REMEDY}" if is_message else ""
    last_lines = _lines_of(last_text)
    lost_at_the_end = sum(1 for _ in takewhile(lambda line: line not in lines, reversed(last_lines)))
    if is_start_of_last or (2 * lost_at_the_end > len(last_lines) and 2 * len(now) < len(before)):
        return f"it stops early, with {len(now):,} rules or entries where it had {len(before):,}; {_REMEDY}"
    return ""


def _is_one_json_document(text: str) -> bool:
    """Its closing bracket shows that it is whole."""
    try:
        msgspec.json.decode(text, type=list[msgspec.Raw] | dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True


def _lines_of(text: str) -> dict[str, None]:
    """Each different line, in the order in which they first come."""
    return dict.fromkeys(filter(None, map(str.strip, text.splitlines())))


def _text_of(data: bytes) -> str:
    return data.decode(json.detect_encoding(data[:4]), errors="replace")
