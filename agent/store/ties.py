"""What may tie a finding to another. `agent.triage.incidents.ties` works them out."""

from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from agent.store.database import Database


class Role(IntEnum):
    """Each meets its negative: a cause its effects, an ancestor its descendants, and a peer other peers."""

    EFFECT, DESCENDANT, PEER, ANCESTOR, CAUSE = -2, -1, 0, 1, 2


class Tie(NamedTuple):
    """Two meet if their keys are equal, their details do not differ, and each is within the other's `seconds`."""

    key: int
    role: Role
    time: float
    detail: str
    seconds: float
    # What a cause, an ancestor or a peer has to do with the other finding.
    says: str = ""
    # Whether it says no more than that the two were near each other.
    is_loose: bool = False


class Meeting(NamedTuple):
    """A stored tie that meets one of ours."""

    incident_id: str
    case_id: str
    says: str
    seconds_apart: float
    # Set if that finding's job recurs.
    recurring_job: str


def add_new(database: Database, finding: int, ties: Iterable[Tie]) -> list[Tie]:
    """Store a finding's ties, and return those that it did not have yet."""
    known = set(map(tuple, database.rows("SELECT key, role, time, detail FROM ties WHERE finding = ?", finding)))
    distinct: dict[tuple[object, ...], Tie] = {}
    for tie in ties:
        distinct.setdefault(tie[:4], tie)
    new = [tie for identity, tie in distinct.items() if identity not in known]
    database.execute_many("INSERT INTO ties VALUES (?1, ?2, ?3, ?8, ?4, ?5, ?6, ?7)", ((*tie, finding) for tie in new))
    return new


def remove(database: Database, finding: int) -> None:
    """Forget all of a finding's ties."""
    database.execute("DELETE FROM ties WHERE finding = ?", (finding,))


def remove_loose(database: Database, findings: Iterable[int]) -> None:
    """Have nothing join these findings only for being near them."""
    database.execute_many("DELETE FROM ties WHERE finding = ? AND is_loose", ((number,) for number in findings))


_NEAREST = """SELECT * FROM (
    SELECT finding, says, abs(time - :time) AS apart FROM ties
    WHERE key = :key AND role = :role AND time {} AND finding != :finding AND abs(time - :time) <= seconds
    AND (detail = :detail OR '' IN (detail, :detail)) ORDER BY time {} LIMIT :most
)"""
_EARLIER = _NEAREST.format("BETWEEN :time - :seconds AND :time", "DESC")
_LATER = _NEAREST.format("> :time AND time <= :time + :seconds", "ASC")
_MEETINGS = f"""SELECT incident_id, case_id, says, apart, CASE WHEN recurs THEN job_id ELSE '' END
    FROM ({_EARLIER} UNION ALL {_LATER})
    CROSS JOIN findings ON number = finding WHERE status IN ('new', 'confirmed') ORDER BY apart, case_id"""


def meetings(database: Database, finding: int, tie: Tie, most: int) -> list[Meeting]:
    """The open findings that meet a tie, nearest in time first, and no more than `most` on each side of it."""
    values = tie._asdict() | {"role": -tie.role, "finding": finding, "most": most}
    return [Meeting(*row) for row in database.execute(_MEETINGS, values)]
