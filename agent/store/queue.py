"""The review queue's rows: one for each group of cases that wait for an answer."""

import msgspec

from agent.store.cases import WAITING
from agent.store.database import Database


class QueueRow(msgspec.Struct):
    """A group, with the case that stands for it."""

    group_id: str
    case_id: str
    host: str
    why: str
    priority: float
    # Shared by questions about the same program and evidence.
    kind: str
    # When an analyst last skipped it, or 0.
    skipped: float = 0.0


class Waiting(msgspec.Struct):
    """Some cases of one group, the first of them by its id."""

    case_id: str
    kind: str
    cases: int
    hosts: list[str]


def waiting_since(database: Database, stored: float) -> list[Waiting]:
    """For each row, those of its cases that have been stored since then."""
    query = f"""SELECT id, kind, count(*), json_group_array(DISTINCT cases.host), min(first_time)
        FROM queue CROSS JOIN cases USING (group_id) WHERE {WAITING} AND stored >= ? GROUP BY group_id"""
    return [Waiting(row[0], row[1], row[2], msgspec.json.decode(row[3])) for row in database.rows(query, stored)]


def save(database: Database, row: QueueRow) -> None:
    """Add a row, or give its group another case. A skip stays."""
    columns = msgspec.structs.asdict(row)
    del columns["skipped"]
    database.put("queue", **columns)


def remove(database: Database, group_id: str) -> None:
    """Take a group out of the queue."""
    database.execute("DELETE FROM queue WHERE group_id = ?", (group_id,))


def is_current(database: Database, group_id: str) -> bool:
    """Whether the group has a row whose case is still in it, and still waits."""
    query = "SELECT 1 FROM queue JOIN cases ON id = case_id WHERE queue.group_id = ?1 AND cases.group_id = ?1"
    return bool(database.value(f"{query} AND {WAITING}", group_id))


def ranked(database: Database) -> list[QueueRow]:
    """Every row by priority, with the skipped ones last."""
    return database.records(QueueRow, "SELECT * FROM queue ORDER BY skipped, priority DESC, case_id")


def depth(database: Database) -> int:
    """How many rows there are."""
    return database.value("SELECT count(*) FROM queue")


def lowest_of_busiest_host(database: Database, most: int) -> list[str]:
    """The groups of lowest priority, of the host that has the most."""
    host = database.value("SELECT host FROM queue GROUP BY host ORDER BY count(*) DESC LIMIT 1")
    return database.column("SELECT group_id FROM queue WHERE host = ? ORDER BY priority LIMIT ?", host, most)


def groups_whose_case_is_gone(database: Database) -> list[str]:
    """Groups whose case has been deleted."""
    return database.column("SELECT group_id FROM queue WHERE case_id NOT IN (SELECT id FROM cases)")


def skip(database: Database, case_id: str, when: float) -> None:
    """Note that an analyst passed over this case's row."""
    database.execute("UPDATE queue SET skipped = ? WHERE case_id = ?", (when, case_id))
