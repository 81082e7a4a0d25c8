"""The index that finds sandbox reports by what they are, what they left and how they behaved.

A report is filed under *terms*. Each is stored as a short digest, so that a long path takes no more room than a port.
"""

import re
from collections.abc import Collection, Iterable
from typing import Literal

import msgspec
from xxhash import xxh3_64_hexdigest

from agent.store.database import Database
from agent.store.filters import searchable
from feature_spec.text.addresses import address_in
from feature_spec.text.defanging import refanged

# What a term's text is: one of the sample's hashes, its family, the sandbox's id of the task, any value to find it by,
# one observable as it is compared with another's, or something that it did.
TermKind = Literal["hash", "family", "number", "value", "left", "trait"]
# The term of each report that is quiet or labelled benign.
HARMLESS = "harmless"

_WITH_PORT = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w-]+(?:\.[\w-]+)+))(?::\d{1,5})?")
_HIVES = {"hklm": "hkey_local_machine", "hkcu": "hkey_current_user", "hku": "hkey_users", "hkcr": "hkey_classes_root"}


def term(kind: TermKind, text: str) -> str:
    """A term as it is stored. A value gives the same one however it was typed or pasted."""
    text = text if kind in ("left", "trait") else _one_spelling(text)
    return xxh3_64_hexdigest(f"{kind} {text}".encode(errors="replace"))


def _one_spelling(text: str) -> str:
    text = refanged(searchable(text).strip().strip("\"'“”"))
    first, slash, rest = text.replace("\\", "/").rstrip("./").partition("/")
    if not slash and (host := _WITH_PORT.fullmatch(first)):
        first = host[1] or host[2]
    if ":" in first and (address := address_in(first)):
        first = str(address)
    return _HIVES.get(first, re.sub("^hxxp", "http", first)) + slash + rest


def save(database: Database, task: str, text: str, terms: Iterable[str], traits: Iterable[str]) -> None:
    """File a stored report under these alone. Any part of `text` finds it too."""
    number = database.value("SELECT number FROM reports WHERE task = ?", task)
    database.execute("REPLACE INTO report_text (rowid, text) VALUES (?, ?)", (number, searchable(text)))
    columns = (number, " ".join(terms), " ".join(traits))
    database.execute("REPLACE INTO report_terms (rowid, terms, traits) VALUES (?, ?, ?)", columns)


def having(*terms: str) -> tuple[str, str]:
    """A query for the numbers of the reports that have all these terms, and its one value."""
    return "SELECT rowid FROM report_terms WHERE report_terms MATCH ?", " ".join(terms)


def newest_having(database: Database, terms: Iterable[str], most: int, up_to: int = 1 << 62) -> list[int]:
    """The numbers of the last reports that have all these terms."""
    query, value = having(*terms)
    return database.column(f"{query} AND rowid <= ? ORDER BY rowid DESC LIMIT ?", value, up_to, most)


def traits_of(database: Database, number: int) -> frozenset[str]:
    """The terms that say how a report's sample behaved."""
    return frozenset((database.value("SELECT traits FROM report_terms WHERE rowid = ?", number) or "").split())


def holders(database: Database, terms: Collection[str]) -> dict[str, int]:
    """How many reports have each term."""
    query = "SELECT term, doc FROM json_each(?) CROSS JOIN report_terms_held ON term = value"
    return dict(map(tuple, database.rows(query, msgspec.json.encode(list(terms)).decode())))


def harmless_task_with(database: Database, left: str, but_task: str) -> str | None:
    """A harmless report with a term. A run does not count if another of its sample alerts, or is `but_task`."""
    query = """SELECT task FROM report_terms CROSS JOIN reports ON number = report_terms.rowid
        WHERE report_terms MATCH ?1 AND task != ?2 AND (sha256 = '' OR NOT EXISTS (
            SELECT 1 FROM reports AS run WHERE run.sha256 = reports.sha256 AND (run.verdict = 'alert' OR run.task = ?2)
        )) LIMIT 1"""
    return database.value(query, f"{left} {HARMLESS}", but_task)
