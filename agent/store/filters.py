"""What to list of the findings or the incidents, and that as SQL."""

import re
import unicodedata
from collections.abc import Iterable

import msgspec

from agent.patterns import fits_host
from agent.severity import Severity
from agent.store.cases import OPEN
from agent.store.database import Database

MAX_SEARCH_WORDS = 20
_TRIGRAM = 3
# Where a page has cut a text, or has spelt out an invisible character.
_NOT_AS_STORED = re.compile(r"…|\\u[0-9a-f]{4}")
_PART_OF_A_TIME = re.compile(r"\d{4}-\d\d(?:-\d\d)?|\d\d-\d\d|\d\d:\d\d(?::\d\d)?")

# A piece of SQL, and then its values.
Condition = tuple[str, *tuple[object, ...]]


class Filter(msgspec.Struct, kw_only=True):
    """An empty field lets all through."""

    statuses: tuple[str, ...] = OPEN
    # Words that must all occur, in any order.
    search: str = ""
    # A pattern, for the whole name or the part before its first dot. If no host fits so, for any part of a name.
    host: str = ""
    since: float = 0.0
    until: float = 0.0
    # The lowest.
    severity: int = 0
    # With its sub-techniques.
    technique: str = ""
    detector: str = ""
    incident: str = ""
    stored_since: float = 0.0


class Conditions:
    """The parts of a WHERE clause, with their values."""

    def __init__(self) -> None:
        self._parts = ["1"]
        self.values: list[object] = []

    def add(self, condition: str, *values: object) -> None:
        """One more that must hold. It is left out if its first value is empty."""
        if not values or values[0]:
            self._parts.append(condition)
            self.values += values

    def add_any(self, *conditions: Condition) -> None:
        """At least one of these must hold."""
        self._parts.append(f"({' OR '.join(condition for condition, *_ in conditions)})")
        self.values += (value for _, *values in conditions for value in values)

    def add_words(self, column: str, search: str) -> None:
        """Each word of a search must be in a column of `searchable` text."""
        for word in words_of(search):
            self.add(f"instr({column}, ?)", word)

    def __str__(self) -> str:
        return " AND ".join(self._parts)


def searchable(text: str) -> str:
    """Text as it is stored for searching, and as it is searched for."""
    return unicodedata.normalize("NFKC", text).casefold().replace("\0", " ")


def words_of(search: str) -> list[str]:
    """The words to look for. Quotes, as people type for a phrase, and a page's punctuation around them are dropped."""
    words = (word.strip("\"'“”*(),;·→") for word in searchable(_NOT_AS_STORED.sub(" ", search)).split())
    return list(dict.fromkeys(filter(None, words)))[:MAX_SEARCH_WORDS]


def as_json(values: list[str]) -> str:
    """A list as one value, for `json_each`."""
    return msgspec.json.encode(values).decode()


def in_times(word: str, *columns: str) -> list[Condition]:
    """If the word is a date or a time of day: that one of these columns shows it."""
    is_time = _PART_OF_A_TIME.fullmatch(word)
    return [(f"instr(datetime(CAST({one} AS INTEGER), 'unixepoch'), ?)", word) for one in columns if is_time]


def in_standing(word: str) -> list[Condition]:
    """If the word names a status or a severity: that a finding or an incident has it."""
    if word in ("new", "confirmed", "resolved", "dismissed", "suppressed"):
        return [("status = ?", word)]
    return [("severity = ?", level.value) for level in Severity if str(level) == word]


def hosts_meant(database: Database, pattern: str, others: Iterable[str] = ()) -> list[str]:
    """Those that `Filter.host` lets through, of the hosts with a finding or a question, and these others."""
    names = {*database.column("SELECT DISTINCT host_name FROM findings UNION ALL SELECT host FROM queue"), *others}
    whole = [name for name in names if fits_host(pattern, name)]
    return whole or [name for name in names if fits_host(f"*{pattern.strip('*')}*", name)]


def common_conditions(database: Database, table: str, last_time: str, wanted: Filter) -> Conditions:
    """Those that read the same for findings and incidents."""
    where = Conditions()
    where.add(f"status IN ({', '.join('?' * len(wanted.statuses))})", *wanted.statuses or [""])
    where.add(f"{last_time} >= ?", wanted.since)
    where.add("first_time <= ?", wanted.until)
    where.add("severity >= ?", wanted.severity)
    where.add("instr(' ' || techniques, ' ' || ?)", wanted.technique)
    if wanted.host:
        fitting = as_json(hosts_meant(database, wanted.host))
        on_host = "host_name IN (SELECT value FROM json_each(?))"
        # An incident may have findings on several hosts.
        of_incident = f"id IN (SELECT incident_id FROM findings WHERE {on_host})"
        where.add(of_incident if table == "incidents" else on_host, fitting)
    return where


def text_matches(table: str, search: str) -> tuple[str, list[object]]:
    """A query for the numbers of the rows that hold all the words, in a table of trigrams."""
    words, where = words_of(search), Conditions()
    phrases = ('"' + word.replace('"', '""') + '"' for word in words if len(word) >= _TRIGRAM)
    where.add(f"{table} MATCH ?", " ".join(phrases))
    # The index cannot find a word that is shorter than a trigram.
    where.add_words("text", " ".join(word for word in words if len(word) < _TRIGRAM))
    return f"SELECT rowid FROM {table} WHERE {where}", where.values
