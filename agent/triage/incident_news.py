"""Revises the incidents whose findings have changed, and announces what is news."""

import time
from collections.abc import Collection

from agent.store import counters, findings, incidents
from agent.store.cases import NEVER_ANNOUNCED, OPEN
from agent.store.database import Database
from agent.store.incidents import IncidentRecord
from agent.triage.announcer import Announcer
from agent.triage.incidents import MAX_LINKS, news_of, sum_up, summary_of


def revise_incidents(database: Database, announcer: Announcer, ids: Collection[str]) -> None:
    """Once in a transaction, so that the findings of one batch make one announcement."""
    changed = list(filter(None, (incidents.find(database, one) for one in sorted(ids))))
    for record in changed:
        sum_up(record, findings.of_incident(database, record.id))
        record.stored = time.time()
        incidents.save(database, record)
    # A link runs both ways, so an incident on another host may have gained or lost one.
    linked: set[str] = set()
    for record in changed:
        if _announce(database, announcer, record):
            linked.update(shared.incident_id for shared in incidents.sharing_marks(database, record, MAX_LINKS))
    for record in filter(None, (incidents.find(database, one) for one in sorted(linked.difference(ids)))):
        _announce(database, announcer, record)


def _announce(database: Database, announcer: Announcer, record: IncidentRecord) -> bool:
    """False if there was no news. One that came and was merged within a transaction is never heard of."""
    summary = summary_of(database, record)
    news, is_open = news_of(summary), record.status in OPEN
    if news == record.announced or (record.revision == NEVER_ANNOUNCED and not record.size):
        return False
    announcer.incident_to_people(summary, is_worse=record.severity > record.told)
    summary.sequence = record.revision = record.revision + 1
    summary.updated = time.time()
    record.announced, record.told = news, max(record.told, record.severity) if is_open else 0
    incidents.save(database, record)
    counters.add(database, {"incidents.opened": record.revision == 0, "incidents.merged": record.status == "merged"})
    if not record.agent:
        announcer.incident(summary)
    return True
