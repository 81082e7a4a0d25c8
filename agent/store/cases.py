"""Findings and review items. A narrow record says how each stands, and its body holds the evidence."""

import sqlite3
from collections.abc import Iterator
from typing import Any, Literal

import msgspec

from agent.detection.case import Case, decode_case
from agent.detection.decision import Level
from agent.store import history, rule_matches
from agent.store.database import Database
from agent.store.scope import Scope, decode_scope

Status = Literal["new", "confirmed", "dismissed", "suppressed"]
OPEN: tuple[Status, ...] = ("new", "confirmed")
NEVER_ANNOUNCED = -1

WAITING = "status = 'new' AND level = 'unsure' AND NOT is_finding"


class CaseRecord(msgspec.Struct, kw_only=True, gc=False):
    """How a stored case stands."""

    id: str
    # The sensor's id of the process.
    uid: str
    detector: str
    host: str
    tree: str
    task: str
    # The fleet member that it came from, which announces it itself.
    agent: str
    level: Level
    status: Status
    is_finding: bool
    label_id: str | None
    suppression_id: int | None
    scope: Scope
    # Shared by cases of equal scope.
    group_id: str
    first_time: float
    time: float
    stored: float
    revision: int
    # A summary of what was last announced, to tell whether there is news.
    announced: str
    # When the last news happened: an event's time, or an answer's.
    changed: float
    # On a later case of a process, the id of its first.
    follows: str
    # Since when, by our clock, it has shown all that it shows now.
    known_since: float
    # The host's log that `first_time` is from, while that may yet prove to be in another time zone.
    unchecked_log: str


_COLUMNS = ", ".join(CaseRecord.__struct_fields__)


def _record(row: sqlite3.Row) -> CaseRecord:
    record = CaseRecord(**dict(zip(CaseRecord.__struct_fields__, row, strict=False)))
    record.scope, record.is_finding = decode_scope(row["scope"]), bool(row["is_finding"])
    return record


def _select(database: Database, condition: str, *parameters: Any) -> list[CaseRecord]:
    return [_record(row) for row in database.execute(f"SELECT {_COLUMNS} FROM cases WHERE {condition}", parameters)]


def _with_bodies(database: Database, condition: str, *parameters: Any) -> Iterator[tuple[CaseRecord, Case]]:
    query = f"SELECT {_COLUMNS}, body FROM cases JOIN case_bodies USING (id) WHERE {condition}"
    return ((_record(row), decode_case(row["body"])) for row in database.execute(query, parameters))


def save(database: Database, record: CaseRecord, case: Case) -> None:
    """Store a case, or replace it."""
    columns = msgspec.structs.asdict(record) | {"scope": msgspec.json.encode(record.scope)}
    database.put("cases", **columns, repeat_key=record.scope.repeat_key)
    database.put("case_bodies", id=record.id, body=msgspec.json.encode(case))
    rule_matches.note_case(database, case)
    if record.label_id:
        history.note_verdict(database, record.label_id, case, is_attack=record.status != "dismissed")


def find(database: Database, case_id: str) -> CaseRecord | None:
    """The record with this id."""
    return next(iter(_select(database, "id = ?", case_id)), None)


def body(database: Database, case_id: str) -> Case | None:
    """The evidence of the case with this id."""
    stored = database.value("SELECT body FROM case_bodies WHERE id = ?", case_id)
    return decode_case(stored) if stored else None


def all_ids(database: Database) -> list[str]:
    """Every case's id, oldest first."""
    return database.column("SELECT id FROM cases ORDER BY first_time, rowid")


def ids_after(database: Database, number: int, most: int) -> dict[int, str]:
    """The next cases' ids in the order of storing, each by its number."""
    return dict(
        map(tuple, database.rows("SELECT rowid, id FROM cases WHERE rowid > ? ORDER BY 1 LIMIT ?", number, most))
    )


def with_uid(database: Database, uid: str) -> list[CaseRecord]:
    """The cases of the processes to which their sensor gave this id."""
    return _select(database, "uid = ? AND uid != ''", uid)


def of_process(database: Database, first_id: str) -> list[CaseRecord]:
    """One detector's cases on one process, in the order of storing."""
    return _select(database, "id = ?1 OR (follows = ?1 AND follows != '') ORDER BY rowid", first_id)


def with_repeat_key(database: Database, key: str) -> list[CaseRecord]:
    """The cases of one program, parent and command."""
    return _select(database, "repeat_key = ?", key)


def decided_by(database: Database, label_id: str) -> list[CaseRecord]:
    """The cases that a label covers."""
    return _select(database, "label_id = ?", label_id)


def hidden_by(database: Database, suppression_id: int, most: int = -1, skip: int = 0) -> list[CaseRecord]:
    """The cases that a suppression hides, the last to be stored first."""
    return _select(database, "suppression_id = ? ORDER BY rowid DESC LIMIT ? OFFSET ?", suppression_id, most, skip)


def of_task(database: Database, task: str) -> list[CaseRecord]:
    """The cases of one sandbox report."""
    return _select(database, "task = ? AND task != '' ORDER BY id", task)


def dated_by(database: Database, unchecked_log: str, since: float, until: float, most: int) -> list[CaseRecord]:
    """The latest open cases that have their time from this log."""
    condition = "unchecked_log = ? AND unchecked_log != '' AND first_time BETWEEN ? AND ? AND status IN (?, ?)"
    return _select(database, f"{condition} ORDER BY first_time DESC LIMIT ?", unchecked_log, since, until, *OPEN, most)


def first_waiting(database: Database, group_id: str) -> Case | None:
    """One case of a group that waits for an answer."""
    case_id = database.value(f"SELECT id FROM cases WHERE group_id = ? AND {WAITING} LIMIT 1", group_id)
    return body(database, case_id) if case_id else None


def drop_waiting(database: Database, group_id: str) -> int:
    """Delete a group's unanswered cases, unless they were once findings. Returns how many."""
    statement = f"DELETE FROM cases WHERE group_id = ? AND {WAITING} AND revision = ?"
    return database.execute(statement, (group_id, NEVER_ANNOUNCED)).rowcount


def in_tree(database: Database, tree: str, most: int, skip: int = 0) -> list[tuple[CaseRecord, Case]]:
    """Some cases of one process tree, in the order of storing."""
    return list(_with_bodies(database, "tree = ? ORDER BY cases.rowid LIMIT ? OFFSET ?", tree, most, skip))


def count_in_tree(database: Database, tree: str) -> int:
    """How many cases one process tree has."""
    return database.value("SELECT count(*) FROM cases WHERE tree = ?", tree)


def with_body(database: Database, case_id: str) -> tuple[CaseRecord, Case] | None:
    """The record and the evidence of the case with this id."""
    return next(iter(list(_with_bodies(database, "id = ?", case_id))), None)


def open_cases(database: Database) -> Iterator[tuple[CaseRecord, Case]]:
    """Every case that is neither dismissed nor suppressed."""
    return _with_bodies(database, "status IN (?, ?)", *OPEN)


def questions(database: Database) -> Iterator[tuple[CaseRecord, Case]]:
    """Every case that was asked about and is no finding, answered or not."""
    return _with_bodies(database, "level = 'unsure' AND NOT is_finding")
