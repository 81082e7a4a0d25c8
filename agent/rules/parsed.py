"""What comes of reading rules: those that load, a note on each that does not, and the limits on both."""

import difflib
import re
from collections.abc import Iterable
from typing import Literal

import msgspec

from agent.config import Tuning
from feature_spec.rules.rule import Rule
from feature_spec.sign import LEVELS, Level

# Raise it when the same file would compile to something else. Caches and fleet members then know.
RULES_FORMAT = 3

MAX_RULE_FILE_BYTES = 4 << 20
MAX_LIST_FILE_BYTES = 64 << 20
MAX_ARCHIVE_BYTES = 256 << 20
MAX_RULES = 50_000
MAX_VALUES_IN_RULE = 100_000
MAX_VALUES = 1_000_000
MAX_VALUE_CHARACTERS = 8192
MAX_LIST_ENTRIES = 1_000_000
# Of users' indicators, whose patterns for one field share one automaton.
MAX_PATTERNS = 2000

EMPTY_ON_PURPOSE = "it is empty on purpose"

_ID = re.compile(r"[^\s|]{1,128}")
_TECHNIQUE = re.compile(r"T\d{4}(\.\d{3})?")


class Note(msgspec.Struct, omit_defaults=True):
    """A rule that is `broken`, is sound but `unused`, loads but is `doubtful`, or has been `tuned`."""

    kind: Literal["broken", "unused", "doubtful", "tuned"]
    file: str
    reason: str
    rule: str = ""
    id: str = ""
    # How many of a list's values it is about.
    count: int = 1

    def __str__(self) -> str:
        return ": ".join(filter(None, (self.file, self.rule, self.reason)))


class Parsed(msgspec.Struct):
    """Rules before their filters and correlations are linked."""

    rules: list[Rule] = []
    notes: list[Note] = []
    # Of one file: why it could not be read to its end, or is something other than a file of rules.
    failure: str = ""
    # Of several that name one rule, the last counts.
    tunings: list[Tuning] = []

    @classmethod
    def failed(cls, reason: str) -> "Parsed":
        """A file of which nothing can be used."""
        return cls(notes=[Note("broken", "", reason)], failure=reason)

    @property
    def broken(self) -> list[Note]:
        """The notes on what needs mending."""
        return [note for note in self.notes if note.kind == "broken"]

    @property
    def is_empty_on_purpose(self) -> bool:
        """Whether a file has said that it is meant to hold no rule."""
        return any(note.reason == EMPTY_ON_PURPOSE for note in self.notes)

    @property
    def is_empty_without_a_word(self) -> bool:
        """Whether there is no rule, though nothing is broken and nothing says that this is meant."""
        return not (self.rules or self.broken or self.is_empty_on_purpose)

    def add(self, other: "Parsed") -> None:
        """Take in some more."""
        self.rules += other.rules
        self.notes += other.notes
        self.tunings += other.tunings


class Unused(Exception):
    """A sound rule that is of no use here."""


def one_line(value: object, limit: int = 256) -> str:
    """A rule's title or author, as it is kept."""
    text = ", ".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
    return " ".join(text.encode(errors="replace").decode().split())[:limit]


def checked_id(value: object) -> str:
    """A rule's id, or a ValueError."""
    if not isinstance(value, str | int) or not _ID.fullmatch(str(value)) or not str(value).isprintable():
        raise ValueError("an id must be one word of at most 128 characters")
    return str(value)


def checked_level(value: object) -> Level:
    """One of Sigma's levels, or a ValueError."""
    for level in LEVELS:
        if level == str(value).strip().lower():
            return level
    raise ValueError(f"`{one_line(value, 40)}` is not a level; the levels are {', '.join(LEVELS)}")


def checked_flag(value: object, key: str) -> bool:
    """True or false, or a ValueError."""
    word = str(value).strip().lower()
    if word not in ("true", "yes", "false", "no"):
        raise ValueError(f"`{key}` must be true or false")
    return word in ("true", "yes")


def techniques_in(names: Iterable[str]) -> list[str]:
    """The ATT&CK ids among some names."""
    return [name.upper() for name in names if _TECHNIQUE.fullmatch(name.upper())][:12]


def suggestion(word: str, known: Iterable[str], cutoff: float = 0.75) -> str:
    """The end of a message about a word that may be mistyped."""
    close = difflib.get_close_matches(word[:64], sorted(known), 1, cutoff)
    return f"; did you mean `{close[0]}`?" if close else ""
