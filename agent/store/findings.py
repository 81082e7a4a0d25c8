"""One narrow row for each finding, by which findings are listed, searched and gathered into incidents."""

from collections import defaultdict
from collections.abc import Iterable
from typing import get_args

import msgspec

from agent.detection.case import case_id_of
from agent.detection.model import DetectorName
from agent.store import ids
from agent.store.cases import Status
from agent.store.database import Database
from agent.store.filters import (
    Condition,
    Conditions,
    Filter,
    as_json,
    common_conditions,
    in_standing,
    in_times,
    searchable,
    text_matches,
    words_of,
)


class FindingRow(msgspec.Struct, kw_only=True, gc=False):
    """Lists of tactics and techniques are separated by spaces."""

    number: int | None = None
    case_id: str
    # Empty for one that was closed from the start. `place` counts up in the order of joining.
    incident_id: str = ""
    place: int = 0
    host_name: str
    # The account or container, unless it is the system's own.
    person: str
    detector: str
    status: Status
    severity: int
    first_time: float
    time: float
    # Its worst sign, and how well that would name an incident.
    title: str
    title_rank: int
    tactics: str
    # The tactics that count towards a chain.
    steps: str
    techniques: str
    # What people hear of if it is new to the incident, in words, one on each line.
    points: str
    # Equal for one person's true repeats, and for the runs of a job, whose commands may differ.
    repeat_id: str
    job_id: str
    # Equal for what one account has started in one way, such as through its shells or through a management agent.
    starter_id: str
    # What the site's history says of it, and whether it would be no finding without that.
    history: str
    is_only_rare: bool
    # Whether it may be a step of one job on several hosts.
    may_roll_out: bool
    # Whether its job runs again and again.
    recurs: bool = False
    # The finding by which it joined its incident, and why, in words.
    tied_to: str = ""
    tied_by: str = ""
    # Whether that finding planted what this one ran, rather than being a relative or near in time.
    is_caused: bool = False


def save(database: Database, row: FindingRow) -> None:
    """Store a row, or replace it. A new one gets its number."""
    number = database.put("findings", **msgspec.structs.asdict(row))
    row.number = row.number or number


def save_incident(database: Database, row: FindingRow) -> None:
    """Store only the row's incident, place and tie, which spares most of the indexes."""
    statement = (
        "UPDATE findings SET incident_id = ?, place = ?, tied_to = ?, tied_by = ?, is_caused = ? WHERE number = ?"
    )
    database.execute(statement, (row.incident_id, row.place, row.tied_to, row.tied_by, row.is_caused, row.number))


def save_texts(database: Database, rows: Iterable[tuple[FindingRow, Iterable[str]]]) -> None:
    """Have the search find each finding by any part of any word in its texts."""
    for row, texts in rows:
        text = " ".join(dict.fromkeys(searchable(" ".join(texts)).split()))
        if text != database.value("SELECT text FROM finding_text WHERE rowid = ?", row.number):
            database.execute("REPLACE INTO finding_text (rowid, text) VALUES (?, ?)", (row.number, text))


def remove(database: Database, case_id: str) -> None:
    """Forget a case that is no finding any more."""
    database.execute("DELETE FROM findings WHERE case_id = ?", (case_id,))


def find(database: Database, case_id: str) -> FindingRow | None:
    """The row of the case with this id."""
    return database.record(FindingRow, "SELECT * FROM findings WHERE case_id = ?", case_id)


def of_processes(database: Database, process_ids: Iterable[str]) -> defaultdict[str, list[FindingRow]]:
    """By a process's id: its findings, whatever their status."""
    by_first_case = {case_id_of(one, detector): one for one in process_ids for detector in get_args(DetectorName)}
    query = """SELECT value, number FROM json_each(?) CROSS JOIN cases
        ON cases.id = value OR (follows = value AND follows != '') CROSS JOIN findings ON case_id = cases.id"""
    found = defaultdict[str, list[FindingRow]](list)
    for first_case, number in database.rows(query, as_json(list(by_first_case))):
        found[by_first_case[first_case]] += numbered(database, [number])
    return found


def of_incident(database: Database, incident_id: str) -> list[FindingRow]:
    """An incident's findings, in the order in which they joined it."""
    return database.records(FindingRow, "SELECT * FROM findings WHERE incident_id = ? ORDER BY place", incident_id)


def last_place(database: Database, incident_id: str) -> int:
    """That of the finding which joined an incident last."""
    return database.value("SELECT max(place) FROM findings WHERE incident_id = ?", incident_id) or 0


def has_like(database: Database, row: FindingRow) -> bool:
    """Whether another finding of its incident adds all that it does to the incident's summary."""
    same = ("incident_id", "status", "severity", "title", "tactics", "steps", "techniques", "points")
    condition = " AND ".join(f"{name} = ?" for name in same)
    query = f"SELECT 1 FROM findings WHERE {condition} AND number != ? ORDER BY place DESC LIMIT 1"
    return bool(database.value(query, *(getattr(row, name) for name in same), row.number))


def last_time(database: Database, incident_id: str, newest: int) -> float:
    """The latest time of the findings that joined an incident last."""
    query = "SELECT max(time) FROM (SELECT time FROM findings WHERE incident_id = ? ORDER BY place DESC LIMIT ?)"
    return database.value(query, incident_id, newest) or 0.0


def people_of(database: Database, incident_id: str) -> set[str]:
    """Whose findings an incident holds."""
    return set(database.column("SELECT DISTINCT person FROM findings WHERE incident_id = ?", incident_id)) - {""}


def minutes_with_job(database: Database, incident_id: str, job_id: str, most: int) -> int:
    """In how many different minutes a job has raised findings of an incident, up to `most`."""
    query = (
        "SELECT DISTINCT CAST(first_time / 60 AS INTEGER) FROM findings WHERE incident_id = ? AND job_id = ? LIMIT ?"
    )
    return len(database.column(query, incident_id, job_id, most))


def mark_recurring(database: Database, incident_id: str, job_id: str) -> list[int]:
    """Note that an incident's findings of one job recur. Returns the numbers of those that were not marked yet."""
    condition = "incident_id = ? AND job_id = ? AND NOT recurs"
    numbers = database.column(f"SELECT number FROM findings WHERE {condition}", incident_id, job_id)
    database.execute_many("UPDATE findings SET recurs = 1 WHERE number = ?", ((number,) for number in numbers))
    return numbers


def _where(database: Database, wanted: Filter) -> Conditions:
    where = common_conditions(database, "findings", "time", wanted)
    where.add("detector = ?", wanted.detector)
    where.add("incident_id = ?", wanted.incident)
    where.add("case_id IN (SELECT id FROM cases WHERE stored >= ?)", wanted.stored_since)
    ways = ways_to_show(database, wanted.search)
    # Words that can only be in the text are looked up together, which is quicker.
    if in_text := [word for word, conditions in ways.items() if len(conditions) == 1]:
        where.add_any(_in_text(" ".join(in_text)))
    for word in ways.keys() - in_text:
        where.add_any(*ways[word])
    return where


def ways_to_show(database: Database, search: str) -> dict[str, list[Condition]]:
    """For each word, the conditions under which a finding shows it. What can change is not in its text."""
    words = words_of(search)
    query = """SELECT answer, analyst || ' ' || note FROM labels
        WHERE rowid IN (SELECT min(rowid) FROM labels GROUP BY answer) AND NOT undone"""
    answers = {answer: searchable(text) for answer, text in database.rows(query)} if words else {}
    ways = {}
    for word in words:
        ways[word] = [_in_text(word), *in_standing(word), *in_times(word, "first_time", "time")]
        if ids.starting(database, "incident", word):
            ways[word].append(("incident_id BETWEEN ? AND ?", word, f"{word}~"))
        if given := [answer for answer, text in answers.items() if word in text]:
            of_answers = "FROM labels WHERE answer IN (SELECT value FROM json_each(?))"
            answered = (
                f"SELECT case_id {of_answers} UNION SELECT id FROM cases WHERE label_id IN (SELECT id {of_answers})"
            )
            ways[word].append((f"+case_id IN ({answered})", as_json(given), as_json(given)))
    return ways


def _in_text(words: str) -> Condition:
    query, values = text_matches("finding_text", words)
    # `+` has it go down an index in order, instead of fetching each match and sorting them all.
    return f"+number IN ({query})", *values


def matching(database: Database, wanted: Filter) -> list[int]:
    """The numbers of such findings, newest first."""
    where = _where(database, wanted)
    return database.integers(f"SELECT number FROM findings WHERE {where} ORDER BY first_time DESC", *where.values)


def numbered(database: Database, numbers: Iterable[int]) -> list[FindingRow]:
    """The rows with these numbers, in their order. Retention may have removed some."""
    query = "SELECT * FROM findings WHERE number = ?"
    return [row for number in numbers for row in database.records(FindingRow, query, number)]


def oldest_first(database: Database, wanted: Filter) -> list[FindingRow]:
    """All such findings."""
    where = _where(database, wanted)
    query = f"SELECT * FROM findings WHERE {where} ORDER BY first_time, case_id"
    return database.records(FindingRow, query, *where.values)
