"""Each rule's matches: one row for each stored case that shows the rule, and one for each quiet process.

A row points to a case, a process or a report's tree, and is listed while that is kept. `evidence` is empty unless a
stored case shows the rule. `is_cause` says whether an alert needs the rule, and is NULL until that is worked out.
"""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

import msgspec

from agent.detection.case import Case, case_id_of, digest
from agent.store import rule_records
from agent.store.database import Database
from feature_spec.process import Process, Snapshot
from feature_spec.spec import load_spec

# Of the matches that raised no case. The others are kept as long as their cases are.
MAX_QUIET_OF_A_RULE, MAX_QUIET = 1000, 50_000
# The one detector that weighs rules.
DETECTOR = "intrusion"

# An alert that needs the rule, one that stands without it, a question, or none of these.
Kind = Literal["caused", "beside", "questions", "quiet"]
KINDS: tuple[Kind, ...] = get_args(Kind)

_KIND = """CASE
    WHEN level IS NULL OR level = 'quiet' THEN 'quiet' WHEN level = 'unsure' THEN 'questions'
    WHEN is_cause AND evidence != '' THEN 'caused' ELSE 'beside' END"""
_WITH_CASES = "rule_matches AS found LEFT JOIN cases ON cases.id = case_id"
_IS_KEPT = """(
    cases.id IS NOT NULL
    OR EXISTS (SELECT 1 FROM processes WHERE processes.id = process_id)
    OR EXISTS (SELECT 1 FROM reports WHERE reports.task = found.task AND found.task != ''))"""
_SELECT = f"SELECT case_id, process_id, found.task FROM {_WITH_CASES} WHERE {_IS_KEPT}"


class Match(msgspec.Struct):
    """A process that matched a rule. Unless its case is stored, `case_id` is the id that one would get."""

    case_id: str
    process_id: str
    task: str


def note_case(database: Database, case: Case) -> None:
    """A case has been stored."""
    snapshot, signs = case.snapshot, case.imported_signs
    if not signs:
        return
    evidence, task = digest(case.level, *snapshot.facts), snapshot.sample.task if snapshot.sample else ""
    needs = None if case.level == "alert" else False
    database.execute("UPDATE rule_matches SET evidence = '' WHERE case_id = ? AND evidence != ?", (case.id, evidence))
    database.execute_many(
        "INSERT INTO rule_matches VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) "
        "ON CONFLICT (case_id, rule_id) DO UPDATE SET evidence = ?6, is_cause = ?7 WHERE evidence = ''",
        ((case.id, sign.id, snapshot.who.id, task, snapshot.time, evidence, needs) for sign in signs),
    )
    rule_records.remember_signatures(database, signs)
    # A fleet's member may have rules that the central Vedette lacks.
    database.execute_many(
        "INSERT OR IGNORE INTO rules VALUES (?, ?, ?, ?, '', '', 0, 0, 0, NULL, '')",
        ((sign.id, sign.title, sign.level, sign.author) for sign in signs),
    )


def note_processes(database: Database, processes: Iterable[Process | None]) -> None:
    """These processes have been stored."""
    _note_quiet(database, ((one, "", one.last_time) for one in processes if one and one.citations))


def note_report(database: Database, task: str, tree: list[Case]) -> None:
    """A report has been stored with this tree, in the place of any earlier one."""
    database.execute("DELETE FROM rule_matches WHERE task = ? AND task != '' AND evidence = ''", (task,))
    _note_quiet(database, ((case.snapshot, task, case.snapshot.time) for case in tree if case.detector == DETECTOR))
    rule_records.remember_signatures(database, (sign for case in tree for sign in case.imported_signs))


def _note_quiet(database: Database, found: Iterable[tuple[Process | Snapshot, str, float]]) -> None:
    sign_named = load_spec(DETECTOR).sign_named
    database.execute_many(
        "INSERT OR IGNORE INTO rule_matches SELECT ?1, ?2, ?3, ?4, ?5, '', 0 "
        "WHERE NOT EXISTS (SELECT 1 FROM rule_matches WHERE process_id = ?3 AND +rule_id = ?2)",
        (
            (case_id_of(one.who.id, DETECTOR), sign.id, one.who.id, task, time)
            for one, task, time in found
            for cited in one.citations
            if (sign := sign_named(cited.fact)) and sign.id
        ),
    )


def unweighed(database: Database, most: int) -> list[tuple[str, str]]:
    """The ids of alerts, each with that of a rule of which it is not yet known whether the alert needs it."""
    query = "SELECT case_id, rule_id FROM rule_matches WHERE is_cause IS NULL LIMIT ?"
    return [(case_id, rule_id) for case_id, rule_id in database.rows(query, most)]


def save_causes(database: Database, causes: Mapping[tuple[str, str], bool]) -> None:
    """For what `unweighed` gave: whether the alert needs the rule."""
    statement = "UPDATE rule_matches SET is_cause = ? WHERE case_id = ? AND rule_id = ?"
    database.execute_many(statement, ((needs, *key) for key, needs in causes.items()))


def is_cause(database: Database, case_id: str, rule_id: str) -> bool:
    """Whether a stored alert needs a rule."""
    query = f"SELECT {_KIND} FROM {_WITH_CASES} WHERE case_id = ? AND rule_id = ?"
    return database.value(query, case_id, rule_id) == "caused"


def counts(database: Database) -> dict[str, dict[Kind, int]]:
    """By rule and kind, how many matches `of_rule` lists."""
    query = f"SELECT rule_id, {_KIND}, count(*) FROM {_WITH_CASES} WHERE {_IS_KEPT} GROUP BY +rule_id, 2"
    found: dict[str, dict[Kind, int]] = {}
    for rule_id, kind, count in database.rows(query):
        found.setdefault(rule_id, {})[kind] = count
    return found


def of_rule(database: Database, rule_id: str, kind: str, most: int, skip: int = 0) -> list[Match]:
    """A rule's matches of one kind, or of any, newest first."""
    order = "ORDER BY found.time DESC, case_id DESC"
    query = f"{_SELECT} AND rule_id = ? AND ? IN ('', {_KIND}) {order} LIMIT ? OFFSET ?"
    return database.records(Match, query, rule_id, kind, most, skip)


def find(database: Database, case_id: str) -> Match | None:
    """A match with this id."""
    return database.record(Match, f"{_SELECT} AND case_id = ? LIMIT 1", case_id)


def delete_old(database: Database) -> int:
    """Those that point to nothing, and the oldest quiet ones past the limits. The busiest rules give way first."""
    rule_records.forget_old_signatures(database)
    statement = f"""
        DELETE FROM rule_matches WHERE (case_id, rule_id) IN (
            SELECT case_id, rule_id FROM (
                SELECT *, row_number() OVER (ORDER BY NOT is_kept, place) AS place_of_all FROM (
                    SELECT case_id, rule_id, {_IS_KEPT} AS is_kept,
                        row_number() OVER (PARTITION BY rule_id ORDER BY found.time DESC) AS place
                    FROM {_WITH_CASES} WHERE cases.id IS NULL
                )
            ) WHERE NOT is_kept OR place > ? OR place_of_all > ?
        )"""
    return database.execute(statement, (MAX_QUIET_OF_A_RULE, MAX_QUIET)).rowcount
