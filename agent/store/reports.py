"""Sandbox reports: each one's verdict with its grounds, its overview, and the last state of its sample's processes."""

from typing import Any, Literal

import msgspec

from agent.detection.case import Case, Verdict
from agent.detection.decision import ReportVerdict
from agent.store.database import Database
from agent.store.filters import Conditions, text_matches
from agent.store.report_index import TermKind, having, term
from feature_spec.overview import Overview


class Override(msgspec.Struct, frozen=True):
    """A label or a suppression that changed a verdict."""

    kind: Literal["label", "suppression"]
    # The answer's id, which `undo` takes, or the suppression's.
    id: str
    by: str
    # The label's verdict, or the suppression's reason.
    says: str


class Grounds(msgspec.Struct, kw_only=True):
    """Why a report has its verdict. They are stored, so that they outlive the cases that they were drawn from."""

    # The verdict without any label or suppression.
    original: ReportVerdict | None = None
    changed_by: list[Override] = []
    reasons: list[str] = []
    # Those of them that are the sandbox's word.
    sandbox_reasons: list[str] = []
    techniques: list[str] = []
    # The id of the answer that gave the report its label.
    answer: str = ""


class ReportRecord(msgspec.Struct, kw_only=True):
    """One sandbox run and its verdict."""

    task: str
    sandbox: str
    name: str
    sha256: str
    link: str
    time: float
    stored: float
    verdict: ReportVerdict
    score: float
    # The fleet member that read it, which announces it itself.
    agent: str
    label: Verdict | None = None
    # The file, topic or sandbox that it was read from.
    source: str = ""
    # How often its verdict has changed.
    sequence: int = 0


class ReportFilter(msgspec.Struct, kw_only=True):
    """Which reports to list. An empty field lets all through, and the label `none` picks those without one."""

    search: str = ""
    verdict: str = ""
    label: str = ""
    stored_since: float = 0.0
    # Each of these is a whole value. `number` is the sandbox's own id of the task.
    family: str = ""
    number: str = ""
    observable: str = ""
    # When it was run.
    since: float = 0.0
    until: float = 0.0


def _select(database: Database, condition: str, *parameters: Any) -> list[ReportRecord]:
    query = f"SELECT {', '.join(ReportRecord.__struct_fields__)} FROM reports WHERE {condition}"
    return database.records(ReportRecord, query, *parameters)


def save(database: Database, record: ReportRecord, tree: list[Case], overview: Overview, grounds: Grounds) -> None:
    """Store a report, or replace it."""
    parts = {"tree": tree, "overview": overview, "grounds": grounds}
    encoded = {name: msgspec.json.encode(part) for name, part in parts.items()}
    database.put("reports", **msgspec.structs.asdict(record))
    database.put("report_bodies", task=record.task, **encoded)


def set_verdict(database: Database, record: ReportRecord, grounds: Grounds) -> None:
    """Change a stored report's verdict and label."""
    database.put("reports", **msgspec.structs.asdict(record))
    database.execute("UPDATE report_bodies SET grounds = ? WHERE task = ?", (msgspec.json.encode(grounds), record.task))


def find(database: Database, task: str) -> ReportRecord | None:
    """The report of this task."""
    return next(iter(_select(database, "task = ?", task)), None)


def number_of(database: Database, task: str) -> int:
    """The number that the index knows a report by. One that was first read later has a higher one."""
    return database.value("SELECT number FROM reports WHERE task = ?", task) or 0


def numbered(database: Database, number: int) -> ReportRecord | None:
    """The report with this number."""
    return next(iter(_select(database, "number = ?", number)), None)


def last_run_before(database: Database, time: float) -> int:
    """The highest number of a report whose run began before a time."""
    return database.value("SELECT max(number) FROM reports INDEXED BY reports_by_time WHERE time < ?", time) or 0


def all_tasks(database: Database) -> list[str]:
    """Every report's task."""
    return database.column("SELECT task FROM reports")


def tasks_after(database: Database, number: int, most: int) -> dict[int, str]:
    """The next reports' tasks in the order of storing, each by its number."""
    query = "SELECT number, task FROM reports WHERE number > ? ORDER BY number LIMIT ?"
    return dict(map(tuple, database.rows(query, number, most)))


def of_sample(database: Database, hash_or_task: str) -> list[ReportRecord]:
    """Every run of one sample, newest first."""
    query, value = having(term("hash", hash_or_task))
    condition = f"task = ?1 OR (sha256 = lower(?1) AND sha256 != '') OR number IN ({query})"
    return _select(database, f"{condition} ORDER BY stored DESC", hash_or_task, value)


def changed_by_suppression(database: Database, suppression_id: int) -> list[ReportRecord]:
    """The reports whose verdict a suppression has changed, newest first."""
    condition = """task IN (SELECT task FROM cases WHERE suppression_id = ?1 AND task != '') AND EXISTS (
        SELECT 1 FROM report_bodies AS body, json_each(CAST(grounds AS TEXT), '$.changed_by')
        WHERE body.task = reports.task
            AND json_extract(value, '$.kind') = 'suppression' AND json_extract(value, '$.id') = CAST(?1 AS TEXT)
    )"""
    return _select(database, f"{condition} ORDER BY stored DESC", suppression_id)


def _part(database: Database, column: str, task: str, kind: Any, missing: bytes) -> Any:
    """Retention may remove a report between two queries."""
    return msgspec.json.decode(
        database.value(f"SELECT {column} FROM report_bodies WHERE task = ?", task) or missing, type=kind
    )


def tree(database: Database, task: str) -> list[Case]:
    """Each detector's last judgement of each process that the sample ran."""
    return _part(database, "tree", task, list[Case], b"[]")


def overview(database: Database, task: str) -> Overview:
    """What the report told beside its events."""
    return _part(database, "overview", task, Overview, b"{}")


def grounds(database: Database, task: str) -> Grounds:
    """Why it has its verdict."""
    return _part(database, "grounds", task, Grounds, b"{}")


def _where(wanted: ReportFilter) -> Conditions:
    where = Conditions()
    by_words, words = text_matches("report_text", wanted.search)
    if words:
        by_value, value = having(term("value", wanted.search))
        where.add(f"number IN ({by_words} UNION ALL {by_value})", *words, value)
    given: dict[TermKind, str] = {"family": wanted.family, "number": wanted.number, "value": wanted.observable}
    by_terms, terms = having(*(term(kind, text) for kind, text in given.items() if text.strip()))
    where.add(f"number IN ({by_terms})", terms)
    where.add("time >= ?", wanted.since)
    where.add("time <= ?", wanted.until)
    where.add("stored >= ?", wanted.stored_since)
    where.add("verdict = ?", wanted.verdict)
    where.add("coalesce(label, 'none') = ?", wanted.label)
    return where


def search(database: Database, wanted: ReportFilter, most: int = -1, skip: int = 0) -> list[ReportRecord]:
    """The last that was read comes first."""
    where = _where(wanted)
    return _select(database, f"{where} ORDER BY stored DESC LIMIT ? OFFSET ?", *where.values, most, skip)


def count(database: Database, wanted: ReportFilter) -> int:
    """How many `search` would find."""
    where = _where(wanted)
    return database.value(f"SELECT count(*) FROM reports WHERE {where}", *where.values)
