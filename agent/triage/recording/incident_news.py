"""Revises the incidents whose findings have changed, and announces what is news."""

import math
import time
from collections.abc import Collection, Iterator, Mapping

from msgspec.structs import replace

from agent.detection.case import Case, digest
from agent.store import counters, findings, incidents
from agent.store.cases import NEVER_ANNOUNCED, OPEN
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.campaigns import relink
from agent.triage.incidents.resolving import reopen_outgrown, resolver_of
from agent.triage.incidents.summary import links_with_runs, news_of, sum_up, summary_of
from agent.triage.recording.announcer import Announcer

_MOST_REMEMBERED = 1000
_NEWS_NAMED = 5
# A rollout that only gets more of the same is summed up each time that it has grown so much, so the work stays linear.
_GROWTH = 1.25


def revise_incidents(
    database: Database, announcer: Announcer, ids: Collection[str], unseen: Mapping[str, Case], linked: set[str]
) -> None:
    """Once in a transaction, so that one batch makes one announcement. `unseen` has the findings with new evidence.

    `linked` are incidents whose links alone may have changed.
    """
    reopen_outgrown(database, unseen)
    changed = list(filter(None, (incidents.find(database, one) for one in sorted(ids))))
    news = {}
    for record in changed:
        news[record.id], record.stored = _sum_up_with_news(database, record, unseen), time.time()
        incidents.save(database, record)
    linked = linked | relink(database, linked.union(ids))
    for record in changed:
        if _announce(database, announcer, record, news[record.id]):
            linked.update(link.id for link in links_with_runs(database, record))
    for record in filter(None, (incidents.find(database, one) for one in sorted(linked.difference(ids)))):
        _announce(database, announcer, record, False)


def count_growth(database: Database, grown: Mapping[str, int]) -> Iterator[str]:
    """Count the findings that rollouts have gained, and give the ids of those that must now be revised."""
    for incident_id, added in grown.items():
        if not (record := incidents.find(database, incident_id)):
            continue
        before, after = (int(math.log(max(size, 1), _GROWTH)) for size in (record.size, record.size + added))
        if after > before or record.status != "new":
            yield incident_id
        else:
            record.size, record.stored = record.size + added, time.time()
            record.last_time = max(record.last_time, findings.last_time(database, incident_id, added))
            incidents.save(database, record)


def sum_up_quietly(database: Database, ids: Collection[str]) -> None:
    """After retention or an upgrade, when nothing has happened that anybody should hear of."""
    for record in filter(None, (incidents.find(database, one) for one in ids)):
        _sum_up_with_news(database, record, {})
        record.stored = record.stored or time.time()
        incidents.save(database, record)
    for record in filter(None, (incidents.find(database, one) for one in sorted(relink(database, ids).union(ids)))):
        record.revision, record.announced = max(record.revision, 0), news_of(summary_of(database, record))
        incidents.save(database, record)


def keep_sequences(replaced: Database, restored: Database) -> list[str]:
    """Readers keep an incident's highest `sequence`, so it goes on after a restore. Returns those to sum up again."""
    outdated = []
    for last in incidents.announced_ever(replaced):
        if not (record := incidents.find(restored, last.id)):
            # It has no findings yet, and takes its number along if they come again.
            incidents.save(restored, replace(last, status="dismissed", size=0, merged_into="", resolved_by=""))
        elif record.revision < last.revision:
            incidents.save(restored, replace(record, revision=last.revision, announced=last.announced))
            outdated += [record.id] if record.size else []
    return outdated


def _sum_up_with_news(database: Database, record: IncidentRecord, unseen: Mapping[str, Case]) -> bool:
    """Bring an incident's record up to date. True if people should hear of it."""
    rows = findings.of_incident(database, record.id)
    is_past_answer = _goes_past_answer(record, rows, unseen)
    sum_up(record, rows, resolver_of(database, record.id, rows))
    news = _take_new_points(record, rows) + ["more was done after an analyst's answer"] * is_past_answer
    if news and (record.told or is_past_answer):
        record.latest_news = "; ".join(news[-_NEWS_NAMED:])
    is_news = bool(news) or record.severity > record.told
    # All is news again if a closed incident opens.
    if record.status in OPEN:
        record.told = max(record.told, record.severity)
    else:
        record.told, record.told_of, record.latest_news = 0, "", ""
    return is_news and record.status in OPEN


def _take_new_points(record: IncidentRecord, rows: list[FindingRow]) -> list[str]:
    """The points of its open findings that it did not have yet, and now has."""
    distinct = dict.fromkeys(point for row in rows if row.status in OPEN for point in row.points.splitlines())
    points = {digest(point): point for point in distinct}
    known = dict.fromkeys(record.told_of.split())
    record.told_of = " ".join(dict.fromkeys((*list(known)[-_MOST_REMEMBERED:], *points)))
    return [point for key, point in points.items() if key not in known]


def _goes_past_answer(record: IncidentRecord, rows: list[FindingRow], unseen: Mapping[str, Case]) -> bool:
    """Whether an analyst who has answered would think that there is nothing more to see."""
    fresh = [row for row in rows if row.case_id in unseen and row.status in OPEN]
    if record.status == "resolved":
        return bool(fresh)
    unanswered, others = (
        [row for row in fresh if row.status == "new"],
        [row for row in rows if row.case_id not in unseen],
    )
    if any(unseen[row.case_id].sequel for row in unanswered):
        return record.revision != NEVER_ANNOUNCED
    answered = {row.repeat_id for row in others if row.status == "confirmed"}
    # A repeat of what was confirmed is no news here, and so must not use up the notice of what is.
    is_waiting = any(row.status == "new" and row.repeat_id not in answered for row in others)
    return record.status == "confirmed" and not is_waiting and any(row.repeat_id not in answered for row in unanswered)


def _announce(database: Database, announcer: Announcer, record: IncidentRecord, is_news_for_people: bool) -> bool:
    """False if it has no new revision. One that came and was merged within a transaction is never heard of."""
    summary = summary_of(database, record)
    announcer.incident_to_people(summary, record.latest_news, is_news_for_people)
    news = news_of(summary)
    if news == record.announced or (record.revision == NEVER_ANNOUNCED and not record.size):
        return False
    summary.sequence = record.revision = record.revision + 1
    summary.updated, record.announced = time.time(), news
    incidents.save(database, record)
    counters.add(database, {"incidents.opened": record.revision == 0, "incidents.merged": record.status == "merged"})
    if not record.agent:
        announcer.incident(summary)
    return True
