"""Incidents."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from agent.store import findings
from agent.store.cases import NEVER_ANNOUNCED
from agent.store.database import Database
from agent.store.filters import Condition, Conditions, Filter, common_conditions, in_standing

IncidentStatus = Literal["new", "confirmed", "resolved", "dismissed", "suppressed", "merged"]


class IncidentRecord(msgspec.Struct, kw_only=True, gc=False):
    """How an incident stands. What it says of the attack follows from its findings."""

    id: str
    host: str
    host_name: str
    task: str
    # The fleet member that it came from, which announces it itself.
    agent: str
    # Whether it is one job on several hosts. `host` is then the first of them.
    is_rollout: bool = False
    status: IncidentStatus = "new"
    severity: int = 0
    title: str = ""
    first_time: float
    last_time: float = 0.0
    # How many findings it has.
    size: int = 0
    # Separated by spaces. The tactics are in the order in which they were first seen.
    tactics: str = ""
    techniques: str = ""
    # The analyst whose labels resolve it.
    resolved_by: str = ""
    merged_into: str = ""
    stored: float = 0.0
    revision: int = NEVER_ANNOUNCED
    # A digest of what was last announced, and the highest severity at which people were told of it.
    announced: str = ""
    told: int = 0
    # Digests of the points that its findings had by then, and the last news in words.
    told_of: str = ""
    latest_news: str = ""


def save(database: Database, record: IncidentRecord) -> None:
    """Store an incident, or replace it."""
    database.put("incidents", **msgspec.structs.asdict(record))


def find(database: Database, incident_id: str) -> IncidentRecord | None:
    """The incident with this id."""
    return database.record(IncidentRecord, "SELECT * FROM incidents WHERE id = ?", incident_id)


def is_rollout(database: Database, incident_id: str) -> bool:
    """See `IncidentRecord.is_rollout`."""
    return bool(database.value("SELECT is_rollout FROM incidents WHERE id = ?", incident_id))


def mark_rollout(database: Database, incident_id: str) -> None:
    """From now on it is one."""
    database.execute("UPDATE incidents SET is_rollout = 1 WHERE id = ?", (incident_id,))


def announced_ever(database: Database) -> list[IncidentRecord]:
    """Those of which any revision has been published."""
    return database.records(IncidentRecord, "SELECT * FROM incidents WHERE revision != ?", NEVER_ANNOUNCED)


def worst_of_task(database: Database, task: str) -> IncidentRecord | None:
    """A sandbox run's incident."""
    query = "SELECT * FROM incidents WHERE task = ? AND task != '' AND size ORDER BY severity DESC LIMIT 1"
    return database.record(IncidentRecord, query, task)


def count_new(database: Database) -> int:
    """How many nobody has answered."""
    return database.value("SELECT count(*) FROM incidents WHERE status = 'new' AND size")


def _where(database: Database, wanted: Filter) -> Conditions:
    where = common_conditions(database, "incidents", "last_time", wanted)
    where.add("size")
    where.add("stored >= ?", wanted.stored_since)
    # Each word may be in another of its findings.
    for word, ways in findings.ways_to_show(database, wanted.search).items():
        showing = Conditions()
        showing.add_any(*ways)
        of_findings = f"SELECT incident_id FROM findings INDEXED BY findings_by_incident WHERE {showing}"
        numbers = f"SELECT rowid FROM incidents WHERE id IN ({of_findings})"
        where.add_any((f"rowid IN ({numbers})", *showing.values), *in_standing(word), *_in_campaign(word))
    return where


def _in_campaign(word: str) -> list[Condition]:
    """If the word is the start of a campaign's id, or the word that stands before that in a list."""
    start = "" if word == "campaign" else word
    query = "id IN (SELECT incident_id FROM campaign_members WHERE campaign_id BETWEEN ? AND ?)"
    return [(query, start, start + "~")] if len(word) > 3 else []


def matching(database: Database, wanted: Filter, worst_first: bool = True) -> list[int]:
    """The row numbers of such incidents. The newest come first, or first within each severity."""
    where, order = _where(database, wanted), "severity DESC, first_time DESC" if worst_first else "first_time DESC"
    return database.integers(f"SELECT rowid FROM incidents WHERE {where} ORDER BY {order}", *where.values)


def numbered(database: Database, numbers: Iterable[int]) -> list[IncidentRecord]:
    """The incidents with these row numbers, in their order."""
    query = "SELECT * FROM incidents WHERE rowid = ?"
    return [record for number in numbers for record in database.records(IncidentRecord, query, number)]
