"""A feed in JSON: STIX 2 and MISP wherever they stand in it, and other lists of records by their keys."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from agent.rules.feeds.entries import entry_of
from agent.rules.feeds.intake import Intake
from agent.rules.feeds.misp import is_misp, read_misp
from agent.rules.feeds.names import WITH_ENTRIES, Meaning, meaning_of
from agent.rules.feeds.records import Fields
from agent.rules.feeds.stix import is_stix, read_stix
from feature_spec.reading.values import text_of

OTHER_FORMATS = "export it as STIX 2, MISP JSON or CSV"

# Spaces, comments, and the fence around JSON that was copied from a page.
_BETWEEN_DOCUMENTS = re.compile(r"(?:\s++|(?:#|//|```).*+)*+")
_START = re.compile(_BETWEEN_DOCUMENTS.pattern + r'(?:\{\s*+["}]|\[\s*+[\[{"\]])')
_MAX_DEPTH = 8
_MAX_KEYS = 200
# A recording or a rule has hashes and addresses too, and may lie among the lists.
_NO_FEED = frozenset(
    {"EventID", "EventData", "ProcessId", "ProcessGuid", "CommandLine", "ActionType", "winlog", "logsource", "behavior"}
)


def is_json(text: str) -> bool:
    """Whether a text begins as a JSON object or list does."""
    return _START.match(text) is not None


def documents_in(text: str) -> list[object]:
    """One document, or several in a row. Raises ValueError, since JSON that breaks off is a failed download."""
    decode, documents, end = json.JSONDecoder(strict=False).raw_decode, [], 0
    try:
        while (gap := _BETWEEN_DOCUMENTS.match(text, end)) and gap.end() < len(text):
            document, end = decode(text, gap.end())
            documents.append(document)
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated")
        what = "the JSON stops early" if is_cut else f"not valid JSON: {error.msg}"
        raise ValueError(f"line {error.lineno}: {what}") from error
    except RecursionError as error:
        raise ValueError("the JSON is nested too deep") from error
    return documents


def read_json(documents: list[object], intake: Intake) -> None:
    """Take the entries of some documents."""
    intake.keeps_private = False
    read_stix(_Walk(intake).stix_in(documents[0] if len(documents) == 1 else documents, 0, False), intake)


def _is_keyed_by_entries(record: dict[str, Any]) -> bool:
    """A name with a dot may be a field's or a file's, so some key must be a hash or an address."""
    entries = [entry_of(key.lower()) for key in islice(record, _MAX_KEYS)]
    if not entries or not all(entries):
        return False
    return any(one and one.kind in ("hash", "addresses") for one in entries)


class _Walk:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._fields_of = lru_cache(256)(lambda keys: Fields(keys, "key"))

    def stix_in(self, value: object, depth: int, is_listed: bool) -> Iterator[dict[str, Any]]:
        """Read all else, and give the STIX objects, which may replace each other."""
        if depth > _MAX_DEPTH:
            self._intake.leave(f"it lies deeper than the limit of {_MAX_DEPTH} levels", "a part of the JSON")
        elif isinstance(value, list):
            for item in value:
                if isinstance(item, str) and depth == 0:
                    self._intake.take_value(item, "its list")
                else:
                    yield from self.stix_in(item, depth + 1, True)
        elif not isinstance(value, dict) or not _NO_FEED.isdisjoint(value):
            return
        elif "stix_header" in value:
            raise ValueError(f"it is STIX 1, which is not read; {OTHER_FORMATS}")
        elif is_stix(value):
            yield value
        elif is_misp(value):
            read_misp(value, self._intake)
        elif not is_listed and _is_keyed_by_entries(value):
            for key in value:
                self._intake.take_value(key, "its keys")
        elif not self._read_record(value, is_listed):
            for key, inner in value.items():
                if isinstance(inner, list | dict) and (meaning_of(key) is not Meaning.OTHER or key == "reports"):
                    yield from self.stix_in(inner, depth + 1, is_listed)

    def _read_record(self, record: dict[str, Any], is_listed: bool) -> bool:
        """False if its entries may lie deeper. Outside any list, a lone value is a setting or tells of the feed."""
        cells = {}
        for key, value in record.items():
            if isinstance(value, list):
                if value and isinstance(value[0], str):
                    cells[key] = "\n".join(map(text_of, value))
            elif is_listed and not isinstance(value, dict):
                cells[key] = text_of(value)
        if not 0 < len(cells) <= _MAX_KEYS or not (fields := self._fields_of(tuple(cells))).are_known:
            return False
        inner = (key for key, one in record.items() if isinstance(one, list | dict) and key not in cells)
        has_more = any(meaning_of(key) in (*WITH_ENTRIES, Meaning.FILE) for key in inner)
        return fields.read(list(cells.values()), self._intake) and is_listed and not has_more
