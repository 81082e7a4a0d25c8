"""Sandbox reports: each one's verdict, and the last state of its sample's process tree."""

from typing import Any

import msgspec

from agent.detection.case import Case, Level
from agent.store.database import Database


class ReportRecord(msgspec.Struct, kw_only=True):
    """One sandbox run and its verdict."""

    task: str
    sandbox: str
    name: str
    sha256: str
    link: str
    time: float
    stored: float
    verdict: Level
    score: float
    # The fleet member that read it, which announces it itself.
    agent: str


def _select(database: Database, condition: str, *parameters: Any) -> list[ReportRecord]:
    query = f"SELECT {', '.join(ReportRecord.__struct_fields__)} FROM reports WHERE {condition}"
    return database.records(ReportRecord, query, *parameters)


def save(database: Database, record: ReportRecord, tree: list[Case]) -> None:
    """Store a report, or replace it."""
    database.put("reports", **msgspec.structs.asdict(record), tree=msgspec.json.encode(tree))


def set_verdict(database: Database, task: str, verdict: Level) -> None:
    """Change a stored report's verdict."""
    database.execute("UPDATE reports SET verdict = ? WHERE task = ?", (verdict, task))


def find(database: Database, task: str) -> ReportRecord | None:
    """The report of this task."""
    return next(iter(_select(database, "task = ?", task)), None)


def of_sample(database: Database, sha256_or_task: str) -> list[ReportRecord]:
    """Every run of one sample, newest first."""
    return _select(database, "task = ?1 OR (sha256 = lower(?1) AND sha256 != '') ORDER BY stored DESC", sha256_or_task)


def tasks_starting(database: Database, start: str, most: int) -> list[str]:
    """Tasks that begin with `start`."""
    return database.column("SELECT task FROM reports WHERE task >= ?1 AND task < ?1 || '~' LIMIT ?2", start, most)


def tree(database: Database, task: str) -> list[Case]:
    """Each detector's last judgement of each process that the sample ran."""
    return msgspec.json.decode(database.value("SELECT tree FROM reports WHERE task = ?", task), type=list[Case])


def search(database: Database, text: str, stored_since: float, most: int, skip: int) -> list[ReportRecord]:
    """Reports whose task, name or hash holds the text, newest first."""
    condition = "instr(lower(task || ' ' || name || ' ' || sha256), ?) AND stored >= ?"
    return _select(
        database, f"{condition} ORDER BY stored DESC LIMIT ? OFFSET ?", text.lower(), stored_since, most, skip
    )
