"""Finds ids by their start, which is all that a person types."""

from agent.store.database import Database

_SHORTEST_START = 4

# Each gives `id`, and the `name` by which it is found.
_PLACES = {
    "case": "SELECT id, id AS name FROM cases UNION ALL SELECT case_id, case_id FROM labels "
    "UNION ALL SELECT case_id, case_id FROM rule_matches",
    "incident": "SELECT id, id AS name FROM incidents",
    "incident by finding": "SELECT incident_id AS id, case_id AS name FROM findings WHERE incident_id != ''",
    "report": "SELECT task AS id, task AS name FROM reports",
    "process": "SELECT id, id AS name FROM processes",
    "answer": "SELECT answer AS id, id AS name FROM labels",
}


def starting(database: Database, kind: str, start: str) -> list[str]:
    """At most two ids of a kind, which is enough to tell whether `start` names only one."""
    query = f"SELECT DISTINCT id FROM ({_PLACES[kind]}) WHERE name >= ?1 AND name < ?1 || char(0x10FFFF) LIMIT 2"
    return database.column(query, start) if len(start) >= _SHORTEST_START else []
