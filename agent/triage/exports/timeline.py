"""The findings, questions and logons of a case in order, across hosts."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from agent.detection.case import Case
from agent.detection.evidence import host_name, traces_of
from agent.grouping import grouped
from agent.outputs.timeline import Entry, Kind, entries_of
from agent.store import campaigns, cases, findings
from agent.store.database import Database
from agent.store.filters import Filter, hosts_meant, searchable, words_of
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord
from agent.triage.incidents.rows import row_of, texts_of
from agent.triage.incidents.summary import IncidentSummary, current, summary_of


def timeline_of(database: Database, wanted: Filter, incidents: Sequence[IncidentRecord] = ()) -> list[Entry]:
    """With `incidents`, only their campaigns. The filter's times choose rows, and the rest of it chooses cases."""
    campaign = _campaigns_of(database, incidents)
    # A finding may have been raised long after its logon or its first act.
    of_cases = replace(wanted, until=0.0)
    entries, logons = [], dict[tuple[object, ...], Entry]()
    for case, row, kind in (*_findings(database, of_cases, campaign), *_questions(database, of_cases, campaign)):
        for entry in entries_of(case, row, kind):
            if entry.kind == "logon":
                key = (entry.host.lower(), entry.timestamp, entry.timestamp_desc, entry.account, entry.address)
                logons.setdefault(key, entry)
            else:
                entries.append(entry)
    first, last = wanted.since * 1e6, wanted.until * 1e6 or float("inf")
    chosen = (entry for entry in (*logons.values(), *entries) if first <= entry.timestamp <= last)
    return sorted(chosen, key=lambda entry: entry.timestamp)


def _campaigns_of(database: Database, incidents: Sequence[IncidentRecord]) -> list[IncidentSummary]:
    """Whole, though an incident's `links` name only so many."""
    memberships = filter(None, (campaigns.member(database, one.id) for one in incidents))
    ids = {one.id for one in incidents}
    for campaign_id in {one.campaign_id for one in memberships}:
        ids.update(one.incident_id for one in campaigns.members(database, campaign_id))
    return [summary_of(database, record) for name in ids if (record := current(database, name))]


def _findings(
    database: Database, wanted: Filter, campaign: list[IncidentSummary]
) -> Iterator[tuple[Case, FindingRow, Kind]]:
    ids = {one.id for one in campaign}
    for row in findings.oldest_first(database, wanted):
        if (not ids or row.incident_id in ids) and (case := cases.body(database, row.case_id)):
            yield case, row, "finding"


def _questions(
    database: Database, wanted: Filter, campaign: list[IncidentSummary]
) -> Iterator[tuple[Case, FindingRow, Kind]]:
    on_host = grouped(((host, one) for one in campaign for host in one.hosts), lambda pair: pair[0].lower())
    questions = list(cases.questions(database))
    hosts = set(hosts_meant(database, wanted.host, (host_name(case.snapshot) for _, case in questions)))
    for record, case in questions:
        if host_name(case.snapshot) not in hosts or (wanted.statuses and record.status not in wanted.statuses):
            continue
        row = row_of(case, record, case.signs, None)
        # A question belongs to a campaign if it is near an incident on its own host.
        is_near = any(one.is_near(row.first_time) for _, one in on_host[row.host_name.lower()])
        if (is_near or not campaign) and _fits(case, row, wanted):
            yield case, row, "question"


def _fits(case: Case, row: FindingRow, wanted: Filter) -> bool:
    """A question has no row in the store, by which SQL could choose it as it does a finding."""
    words = words_of(wanted.search)
    text = searchable(" ".join(texts_of(case, row, case.signs, traces_of(case.snapshot)))) if words else ""
    return (
        row.severity >= wanted.severity
        and f" {wanted.technique}" in f" {row.techniques}"
        and all(word in text for word in words)
    )
