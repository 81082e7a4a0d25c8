"""Analysts' labels, and which label settles a case."""

import sqlite3
from typing import Any

import msgspec

from agent.detection.case import Case, Verdict, decode_case
from agent.store.database import Database


class Label(msgspec.Struct, kw_only=True):
    id: str
    # Labels given by one answer, such as on a whole report, share this and are undone together.
    answer: str
    uid: str
    slot: str
    verdict: Verdict
    analyst: str
    time: float
    note: str = ""
    likeness: str
    behaviours: list[str]
    task: str = ""
    undone: bool = False
    # Absent on a label that came from the fleet: one host's command lines do not go to the others.
    case: Case | None = None

    def covers(self, behaviours: list[str]) -> bool:
        """`benign` excuses only what the analyst saw. `malicious` needs all that the analyst saw."""
        if self.verdict == "benign":
            return set(behaviours) <= set(self.behaviours)
        return set(behaviours) >= set(self.behaviours)


def _from_row(row: sqlite3.Row, with_case: bool) -> Label:
    fields: dict[str, Any] = {name: row[name] for name in Label.__struct_fields__ if name != "case"}
    fields |= {"behaviours": msgspec.json.decode(row["behaviours"]), "undone": bool(row["undone"])}
    return Label(**fields, case=decode_case(row["body"]) if with_case and row["body"] else None)


def select_labels(database: Database, condition: str = "1", *parameters: Any, with_cases: bool = False) -> list[Label]:
    """Newest first."""
    rows = database.rows(f"SELECT * FROM labels WHERE {condition} ORDER BY time DESC, rowid DESC", *parameters)
    return [_from_row(row, with_cases) for row in rows]


def save_label(database: Database, label: Label) -> None:
    columns = {name: getattr(label, name) for name in Label.__struct_fields__ if name != "case"}
    columns["behaviours"] = msgspec.json.encode(label.behaviours)
    body = {"body": msgspec.json.encode(label.case)} if label.case else {}
    database.put("labels", **columns, **body, announced=False)


def in_force(labels: list[Label]) -> list[Label]:
    """Of labels given newest first: the newest on each case."""
    newest: dict[str, Label] = {}
    for label in labels:
        if not label.undone:
            newest.setdefault(label.uid, label)
    return list(newest.values())


def settling_label(labels: list[Label], case: Case) -> Label | None:
    """A case's own label first; then the newest on a process like it."""
    behaviours = case.behaviours
    for label in sorted(labels, key=lambda label: label.uid != case.uid):
        if label.covers(behaviours) or (label.uid == case.uid and label.verdict == "malicious"):
            return label
    return None


def labels_near(database: Database, uid: str, likeness: str) -> list[Label]:
    return in_force(select_labels(database, "uid = ? OR likeness = ?", uid, likeness))


def malicious_likenesses(database: Database) -> frozenset[str]:
    rows = database.rows("SELECT DISTINCT likeness FROM labels WHERE verdict = 'malicious' AND NOT undone")
    return frozenset(likeness for (likeness,) in rows)
