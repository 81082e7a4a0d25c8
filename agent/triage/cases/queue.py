"""The review queue: one item for each group of unsure cases that are repeats of each other."""

import time
from collections import Counter

from agent.detection.case import Case, digest
from agent.store import cases, counters, labels
from agent.store import queue as rows
from agent.store.database import Database
from agent.store.queue import QueueRow
from agent.store.settings import AGENT
from agent.triage.cases.ranking import in_turns
from feature_spec.day import DAY_SECONDS
from feature_spec.event import program_name
from feature_spec.history.history import History

_DROPPED_AT_ONCE = 50
# A question's priority falls by this for each one of its kind that is ahead of it, or was answered today.
_SAME_KIND_PENALTY = 0.12


def refresh_item(database: Database, group_id: str) -> None:
    """Make the group's item exist exactly while one of its cases waits."""
    if rows.is_current(database, group_id):
        return
    if case := cases.first_waiting(database, group_id):
        rows.save(database, row_for(group_id, case))
    else:
        rows.remove(database, group_id)


def row_for(group_id: str, case: Case) -> QueueRow:
    """The queue's row for a group that this case stands for."""
    return QueueRow(group_id, case.id, case.snapshot.host, case.why, case.priority, kind_of(case))


def kind_of(case: Case) -> str:
    """Equal for cases of one program with the same evidence, whose answers teach much the same."""
    return digest(case.detector, program_name(case.snapshot.who.image), *case.evidence)


def enforce_cap(database: Database) -> None:
    """The host with the most items gives up its least useful ones."""
    excess = rows.depth(database) - AGENT.load(database).queue.cap
    while excess > 0:
        for group_id in rows.lowest_of_busiest_host(database, min(excess, _DROPPED_AT_ONCE)):
            _drop(database, group_id, "queue.over_cap")
            excess -= 1


def withdraw_usual(database: Database, history: History) -> None:
    """A job is asked about in its first days. Once it is usual, nobody need answer those questions."""
    for row in rows.ranked(database):
        case = cases.body(database, row.case_id) if row.why != "audit" else None
        if case and not case.snapshot.sample and history.is_usual_by_now(case.snapshot):
            _drop(database, row.group_id, "queue.became_usual")


def _drop(database: Database, group_id: str, counter: str) -> None:
    counters.add(database, {counter: cases.drop_waiting(database, group_id)})
    rows.remove(database, group_id)


def budget_left(database: Database) -> int:
    """How many more questions may be asked today (UTC). Answers on findings, processes and reports are free."""
    return max(0, AGENT.load(database).queue.daily_budget - len(_answered_today(database)))


def _answered_today(database: Database) -> list[str]:
    return labels.kinds_answered_since(database, time.time() // DAY_SECONDS * DAY_SECONDS)


def _with_variety(ranked: list[QueueRow], answered: list[str]) -> list[QueueRow]:
    ahead, worth = Counter(answered), {}
    for row in ranked:
        worth[row.group_id] = row.priority - _SAME_KIND_PENALTY * ahead[row.kind]
        ahead[row.kind] += 1
    return sorted(ranked, key=lambda row: -worth[row.group_id])


def ranked_cases(database: Database, most: int | None = None) -> list[Case]:
    """Most useful first; what was skipped goes last. By default, as many as today's budget has left."""
    everything = rows.ranked(database)
    fresh = _with_variety([row for row in everything if not row.skipped], _answered_today(database))
    doubtful = (row for row in fresh if row.why not in ("novel", "audit"))
    novel, audits = (row for row in fresh if row.why == "novel"), (row for row in fresh if row.why == "audit")
    order = [*in_turns(doubtful, novel, audits), *everything[len(fresh) :]]
    bodies = (cases.body(database, row.case_id) for row in order[: budget_left(database) if most is None else most])
    return [case for case in bodies if case]
