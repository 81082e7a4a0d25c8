"""The review queue: one item for each group of unsure cases that behave alike."""

import time
from dataclasses import dataclass
from itertools import zip_longest

import msgspec

from agent.config import Queue
from agent.detection.case import Case, decode_case
from agent.store.database import Database

_WAITING = "status = 'new' AND level = 'unsure'"
# Of every ten questions, one goes to a novel process and one to an audit, if there are any.
_UNCERTAIN_PER_ROUND = 8


@dataclass
class Item:
    case: Case
    covers: int
    hosts: int


def sync_group(database: Database, group: str) -> None:
    """Make the group's item exist exactly while one of its cases waits."""
    current = database.value(
        f"SELECT 1 FROM queue JOIN cases USING (uid) WHERE queue.grp = ?1 AND cases.grp = ?1 AND {_WAITING}", group
    )
    if current:
        return
    body = database.value(
        f"SELECT body FROM cases JOIN case_bodies USING (uid) WHERE grp = ? AND {_WAITING} LIMIT 1", group
    )
    if body is None:
        database.execute("DELETE FROM queue WHERE grp = ?", (group,))
    else:
        case = decode_case(body)
        database.put("queue", grp=group, uid=case.uid, host=case.snapshot.host, why=case.why, priority=case.priority)


def enforce_cap(database: Database, cap: int) -> None:
    """The host with the most items gives up its least useful ones."""
    excess = depth(database) - cap
    while excess > 0:
        host = database.value("SELECT host FROM queue GROUP BY host ORDER BY count(*) DESC LIMIT 1")
        groups = database.rows("SELECT grp FROM queue WHERE host = ? ORDER BY priority LIMIT ?", host, min(excess, 50))
        for (group,) in groups:
            dropped = database.execute(f"DELETE FROM cases WHERE grp = ? AND {_WAITING} AND revision < 0", (group,))
            database.execute("DELETE FROM queue WHERE grp = ?", (group,))
            database.count({"queue.over_cap": dropped.rowcount})
        excess -= len(groups)


def depth(database: Database) -> int:
    return database.value("SELECT count(*) FROM queue")


def settings_of(database: Database) -> Queue:
    """The daemon stores its queue settings, so that other commands need no config file."""
    return msgspec.convert(database.setting("queue", {}), Queue)


def budget_left(database: Database) -> int:
    today = time.time() // 86400 * 86400
    answered = database.value("SELECT count(DISTINCT answer) FROM labels WHERE time >= ? AND NOT undone", today)
    return max(0, settings_of(database).daily_budget - answered)


def ranked_items(database: Database, most: int | None = None) -> list[Item]:
    """Most useful first; what was skipped goes last. By default, as many as today's budget has left."""
    rows = database.rows("SELECT uid, why, skipped FROM queue ORDER BY skipped, priority DESC, uid")
    fresh = [row for row in rows if not row["skipped"]]
    uncertain = [row for row in fresh if row["why"] not in ("novel", "audit")]
    rounds = zip_longest(
        (uncertain[start : start + _UNCERTAIN_PER_ROUND] for start in range(0, len(uncertain), _UNCERTAIN_PER_ROUND)),
        *([[row] for row in fresh if row["why"] == why] for why in ("novel", "audit")),
        fillvalue=[],
    )
    order = [row for parts in rounds for part in parts for row in part] + rows[len(fresh) :]
    return [item_for(database, row["uid"]) for row in order[: budget_left(database) if most is None else most]]


def item_for(database: Database, uid: str) -> Item:
    case = decode_case(database.value("SELECT body FROM case_bodies WHERE uid = ?", uid))
    covers, hosts = database.rows("SELECT count(*), count(DISTINCT host) FROM cases WHERE grp = ?", case.group)[0]
    return Item(case, covers, hosts)


def skip(database: Database, uid: str) -> None:
    database.execute("UPDATE queue SET skipped = ? WHERE uid = ?", (time.time(), uid))
