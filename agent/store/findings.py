"""Reads findings and reports back."""

import sqlite3
from collections.abc import Iterator
from typing import Any

from agent.detection.case import decode_case
from agent.sinks.ocsf import to_finding
from agent.store.database import Database
from agent.store.labels import select_labels
from agent.store.ledger import label_note, verdict_record, with_cause


def finding_of(database: Database, row: sqlite3.Row) -> dict[str, Any]:
    label = next(iter(select_labels(database, "id = ?", row["label"])), None) if row["label"] else None
    case = with_cause(decode_case(row["body"]), label)
    return to_finding(case, row["status"], row["first_time"], max(row["revision"], 0), label_note(label))


def current_findings(database: Database, stored_since: float = 0, closed_too: bool = False) -> Iterator[dict[str, Any]]:
    """Each finding as it stands now, oldest first."""
    statuses = "" if closed_too else "AND status IN ('new', 'confirmed')"
    query = f"SELECT * FROM cases JOIN case_bodies USING (uid) WHERE is_finding AND stored >= ? {statuses}"
    return (finding_of(database, row) for row in database.execute(f"{query} ORDER BY first_time, uid", (stored_since,)))


def report_records(database: Database, search: str = "", most: int = -1, skip: int = 0) -> list[dict[str, Any]]:
    """Newest first."""
    rows = database.rows(
        "SELECT task, verdict, name, sha256, link, sandbox, time, score FROM reports "
        "WHERE instr(lower(task || ' ' || name || ' ' || sha256), ?) ORDER BY stored DESC LIMIT ? OFFSET ?",
        search.lower(),
        most,
        skip,
    )
    return [verdict_record(database, row) for row in rows]
