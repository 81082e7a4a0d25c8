"""Analysts' labels. None is ever deleted."""

import sqlite3
from typing import Any

import msgspec

from agent.detection.case import Case, Verdict, decode_case
from agent.store import history, resolutions
from agent.store.database import Database
from agent.store.scope import Scope, decode_scope


class Label(msgspec.Struct, kw_only=True):
    """One analyst's verdict on one case."""

    id: str
    # Labels given by one answer, such as on a whole report, share this and are undone together.
    answer: str
    case_id: str
    slot: str
    verdict: Verdict
    analyst: str
    time: float
    note: str = ""
    scope: Scope
    # Set if the answer was on a whole report.
    task: str = ""
    # Set if it answered a question of the queue: see `QueueRow.kind`.
    question_kind: str = ""
    undone: bool = False
    # If the answer resolved an incident: the label's own finding, and the repeats that it stands for. It is not loaded.
    resolves: tuple[str, ...] = ()
    # Set once that incident has opened again.
    reopened: bool = False
    # False once it is undone or corrected.
    in_force: bool = False
    # Loaded only where asked for. A label from the fleet has none: one host's command lines do not go to the others.
    case: Case | None = None


_FIELDS = [name for name in Label.__struct_fields__ if name not in ("case", "resolves")]


def _label(row: sqlite3.Row) -> Label:
    label = Label(**dict(zip(_FIELDS, row, strict=False)), case=decode_case(row["body"]) if row["body"] else None)
    label.scope, label.undone, label.in_force = decode_scope(row["scope"]), bool(label.undone), bool(label.in_force)
    label.reopened = bool(label.reopened)
    return label


def _select(
    database: Database, condition: str, *parameters: Any, with_cases: bool = False, most: int = -1
) -> list[Label]:
    columns = ", ".join([*_FIELDS, "body" if with_cases else "NULL AS body"])
    query = f"SELECT {columns} FROM labels WHERE {condition} ORDER BY time DESC, rowid DESC LIMIT {most}"
    return [_label(row) for row in database.rows(query, *parameters)]


def save(database: Database, label: Label) -> None:
    """Store a new or changed label, as not yet sent to the fleet. Its stored case stays if it comes without one."""
    columns = {name: getattr(label, name) for name in _FIELDS} | {"scope": msgspec.json.encode(label.scope)}
    if label.case:
        columns["body"] = msgspec.json.encode(label.case)
        if label.verdict == "malicious":
            history.note_verdict(database, label.id, label.case, is_attack=True)
    database.put("labels", **columns, repeat_key=label.scope.repeat_key, sent_to_fleet=False)
    if label.resolves:
        resolutions.add(database, label.id, label.resolves)


def find(database: Database, label_id: str, with_case: bool = False) -> Label | None:
    """The label with this id."""
    return next(iter(_select(database, "id = ?", label_id, with_cases=with_case)), None)


def everything(database: Database) -> list[Label]:
    """Every label with its case, newest first, as all the lists here are."""
    return _select(database, "1", with_cases=True)


def in_force(database: Database, slot: str | None = None, most: int = -1) -> list[Label]:
    """The labels in force, with their cases."""
    return _select(database, "in_force AND (?1 IS NULL OR slot = ?1)", slot, with_cases=True, most=most)


def malicious_scopes(database: Database) -> list[Scope]:
    """What the labels that raise findings cover. The daemon asks after each answer, so it reads only an index."""
    query = "SELECT DISTINCT scope FROM labels WHERE in_force AND verdict = 'malicious'"
    return list(map(decode_scope, database.column(query)))


def on_case(database: Database, case_id: str) -> list[Label]:
    """All that were ever given on one case."""
    return _select(database, "case_id = ?", case_id)


def case_of(database: Database, case_id: str) -> Case | None:
    """A case as its newest label keeps it, also when retention has removed the finding."""
    found = _select(database, "case_id = ? AND body IS NOT NULL", case_id, with_cases=True, most=1)
    return found[0].case if found else None


def on_task(database: Database, task: str) -> list[Label]:
    """All that were ever given on one report as a whole."""
    return _select(database, "task = ? AND task != ''", task)


def of_answer(database: Database, answer: str) -> list[Label]:
    """The labels that one answer gave."""
    return _select(database, "answer = ?", answer)


def last_by(database: Database, analyst: str) -> Label | None:
    """An analyst's newest label that is not undone."""
    return next(iter(_select(database, "analyst = ? AND NOT undone", analyst, most=1)), None)


def for_case(database: Database, case_id: str, repeat_key: str) -> list[Label]:
    """The labels in force that might cover one case."""
    return _select(database, "in_force AND (case_id = ? OR repeat_key = ?)", case_id, repeat_key)


def for_repeat_key(database: Database, repeat_key: str) -> list[Label]:
    """The labels in force that might cover any case with this key."""
    own = "case_id IN (SELECT id FROM cases WHERE repeat_key = ?1)"
    return _select(database, f"in_force AND (repeat_key = ?1 OR {own})", repeat_key)


def has_case(database: Database, label_id: str) -> bool:
    """Whether a label keeps its case. On a fleet's member, that tells those which were given there."""
    return bool(database.value("SELECT body IS NOT NULL FROM labels WHERE id = ?", label_id))


def ids_without_scope(database: Database) -> list[str]:
    """Labels that came from the fleet before an upgrade, and have yet to come again."""
    return database.column("SELECT id FROM labels WHERE repeat_key = '' AND in_force")


def ids_out_of_force(database: Database) -> set[str]:
    """Labels that were undone or corrected."""
    return set(database.column("SELECT id FROM labels WHERE NOT in_force"))


def count_not_undone(database: Database) -> int:
    """How many labels were given and not taken back."""
    return database.value("SELECT count(*) FROM labels WHERE NOT undone")


def kinds_answered_since(database: Database, since: float) -> list[str]:
    """The kind of each question of the queue that was answered since then, unless the answer was taken back."""
    # `+` has it search by time, instead of reading every label in the order of the answers.
    query = (
        "SELECT max(question_kind) FROM labels WHERE time >= ? AND question_kind != '' AND NOT undone GROUP BY +answer"
    )
    return database.column(query, since)


def count_answers_not_from_fleet(database: Database) -> int:
    """On a member: the answers in force that were given there, and that the central Vedette has not given too."""
    from_fleet = """SELECT 1 FROM labels AS other JOIN label_copies ON label_id = other.id
        WHERE other.case_id = labels.case_id AND other.verdict = labels.verdict AND NOT other.undone"""
    query = (
        f"SELECT count(DISTINCT answer) FROM labels WHERE in_force AND body IS NOT NULL AND NOT EXISTS ({from_fleet})"
    )
    return database.value(query)


def has_unsent(database: Database) -> bool:
    """Whether `take_unsent` would give anything."""
    return database.row("SELECT 1 FROM labels WHERE NOT sent_to_fleet LIMIT 1") is not None


def take_unsent(database: Database, most: int) -> list[Label]:
    """Labels that the fleet has not been sent as they are now, with their cases. They now count as sent."""
    unsent = _select(database, "NOT sent_to_fleet", with_cases=True, most=most)
    database.execute_many("UPDATE labels SET sent_to_fleet = 1 WHERE id = ?", ((label.id,) for label in unsent))
    return unsent


def mark_all_unsent(database: Database) -> None:
    """Have every label sent to the fleet again."""
    database.execute("UPDATE labels SET sent_to_fleet = 0")
