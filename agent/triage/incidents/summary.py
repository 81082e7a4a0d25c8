"""An incident summed up from its findings, as it is stored, published, listed and exported."""

from collections.abc import Iterator

import msgspec

from agent.detection.case import digest
from agent.presentation import counted, hosts_in_words
from agent.severity import Severity
from agent.store import campaigns, findings, ids, incidents
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord, IncidentStatus
from agent.triage.incidents.campaigns import MAX_LINKS, listed_members
from agent.triage.incidents.folding import folds_of, hosts_in
from agent.triage.incidents.severity import STEPS_OF_A_CHAIN
from feature_spec.errors import InputError
from feature_spec.knowledge.attack import catalogue, tactic_name

# A run and an incident seldom share more values than this.
_VALUES_SHARED = 8


class Link(msgspec.Struct):
    """Another incident of a campaign, with what it shares with ours, or else with the rest."""

    id: str
    host: str
    shares: list[str]


class IncidentSummary(msgspec.Struct, kw_only=True):
    """docs/incidents.md describes each field."""

    id: str
    title: str
    status: IncidentStatus
    severity: str
    severity_id: int
    severity_reason: str
    host: str
    host_id: str
    hosts: list[str]
    history: str
    first_time: float
    last_time: float
    tactics: list[str]
    techniques: list[str]
    attack_version: str
    findings: list[str]
    repeats: int
    unanswered: int
    campaign: str
    links: list[Link]
    has_more_links: bool
    task: str
    resolved_by: str
    merged_into: str
    sequence: int
    updated: float

    def is_near(self, time: float) -> bool:
        """Whether a time is within an hour of the incident."""
        return self.first_time - 3600 <= time <= self.last_time + 3600

    @property
    def hosts_in_words(self) -> str:
        """Such as `desk-1 and 999 other hosts`."""
        return hosts_in_words(self.hosts)

    @property
    def size_in_words(self) -> str:
        """Such as `2 findings and 287 repeats`."""
        distinct = counted(len(self.findings) - self.repeats, "finding")
        return f"{distinct} and {counted(self.repeats, 'repeat')}" if self.repeats else distinct

    @property
    def campaign_in_words(self) -> str:
        """Such as `0c5e21aa, linked to desk-1 and 2 other hosts`, or nothing."""
        hosts = list(dict.fromkeys(link.host for link in self.links))
        return self.campaign and f"{self.campaign[:8]}, linked to {hosts_in_words(hosts)}"

    @property
    def tactics_in_words(self) -> str:
        """Such as `Execution → Persistence`."""
        return " → ".join(map(tactic_name, self.tactics))


def sum_up(record: IncidentRecord, rows: list[FindingRow], resolver: str | None) -> None:
    """Make the record say what its findings do. Once some are dismissed, the others speak for it."""
    record.size, record.resolved_by = len(rows), resolver or ""
    if not rows:
        record.status = "merged" if record.merged_into else "dismissed"
        return
    counting, statuses = _counting(rows), {row.status for row in rows}
    is_chain = len(_steps(counting)) >= STEPS_OF_A_CHAIN
    record.severity = Severity.CRITICAL if is_chain else max(row.severity for row in counting)
    record.title = _naming(counting).title
    record.first_time, record.last_time = min(row.first_time for row in rows), max(row.time for row in rows)
    record.tactics = " ".join(dict.fromkeys(tactic for row in counting for tactic in row.tactics.split()))
    record.techniques = " ".join(sorted({technique for row in counting for technique in row.techniques.split()}))
    status = next(one for one in ("confirmed", "new", "dismissed", "suppressed") if one in statuses)
    record.status = status if resolver is None else "resolved"


def news_of(summary: IncidentSummary) -> str:
    """An incident is announced again only when this changes, and so not for each further file that is encrypted."""
    lasting = msgspec.structs.replace(summary, history="", last_time=0, sequence=0, updated=0)
    return digest(msgspec.json.encode(lasting).decode())


def _counting(rows: list[FindingRow]) -> list[FindingRow]:
    return sorted([row for row in rows if row.status in OPEN] or rows, key=lambda row: (row.first_time, row.place))


def _naming(rows: list[FindingRow]) -> FindingRow:
    def rank(row: FindingRow) -> tuple[int, int, bool]:
        # One that is only rare comes just below the others of its severity.
        return 4 * row.severity - 1 if row.is_only_rare else row.title_rank, row.title_rank, not row.recurs

    return max(rows, key=rank)


def _steps(rows: list[FindingRow]) -> set[str]:
    return {step for row in rows for step in row.steps.split()}


def _severity_reason(rows: list[FindingRow]) -> str:
    steps = len(_steps(rows))
    if _naming(rows).is_only_rare and steps < STEPS_OF_A_CHAIN:
        return "what is rare at this site"
    worst = _naming(rows).title.partition(": ")[0] if any(row.tactics for row in rows) else ""
    chain = f"a chain of {counted(steps, 'tactic')}" if steps >= STEPS_OF_A_CHAIN else ""
    return ", in ".join(filter(None, (worst.lower(), chain))) or "no known sign"


def _campaign_of(database: Database, incident_id: str) -> tuple[str, list[Link]]:
    if not (own := campaigns.member(database, incident_id)):
        return "", []
    ours, links = set(own.shares.split("\n")), []
    for other in listed_members(database, own.campaign_id):
        if other.incident_id != incident_id:
            theirs = other.shares.split("\n")
            links.append(Link(other.incident_id, other.host_name, sorted(ours.intersection(theirs)) or theirs))
    return own.campaign_id if links else "", links


def links_with_runs(database: Database, record: IncidentRecord) -> list[Link]:
    """A sandbox run is of no campaign. It is linked only to what shares a hash or a destination with the run itself."""
    links: dict[str, Link] = {}
    most = _VALUES_SHARED * MAX_LINKS
    for other, host, value in sorted(campaigns.sharing_with_runs(database, record.id, bool(record.task), most)):
        links.setdefault(other, Link(other, host, [])).shares.append(value)
    return list(links.values())


def summary_of(database: Database, record: IncidentRecord, rows: list[FindingRow] | None = None) -> IncidentSummary:
    """An incident with its findings' ids and its links."""
    rows = findings.of_incident(database, record.id) if rows is None else rows
    campaign, links = _campaign_of(database, record.id)
    links += links_with_runs(database, record)
    severity = Severity(record.severity or Severity.INFORMATIONAL)
    return IncidentSummary(
        id=record.id,
        title=record.title,
        status=record.status,
        severity=str(severity),
        severity_id=severity.value,
        severity_reason=_severity_reason(_counting(rows)) if rows else "",
        host=record.host_name,
        host_id=record.host,
        hosts=hosts_in(rows) if record.is_rollout and rows else [record.host_name],
        history=_naming(_counting(rows)).history if rows else "",
        first_time=record.first_time,
        last_time=record.last_time,
        tactics=record.tactics.split(),
        techniques=record.techniques.split(),
        attack_version=catalogue().version,
        findings=[row.case_id for row in rows],
        repeats=len(rows) - len(folds_of(rows)),
        unanswered=sum(row.status == "new" for row in rows),
        campaign=campaign,
        links=links[:MAX_LINKS],
        has_more_links=len(links) > MAX_LINKS,
        task=record.task,
        resolved_by=record.resolved_by,
        merged_into=record.merged_into,
        sequence=max(record.revision, 0),
        updated=record.stored,
    )


def summaries(database: Database, wanted: Filter) -> Iterator[IncidentSummary]:
    """Stored incidents, the worst first."""
    return (summary_of(database, one) for one in incidents.numbered(database, incidents.matching(database, wanted)))


def current(database: Database, incident_id: str) -> IncidentRecord | None:
    """The incident with this id, or the one that it has become a part of."""
    record = incidents.find(database, incident_id)
    while record and record.merged_into:
        record = incidents.find(database, record.merged_into)
    return record if record and record.size else None


def incident_named(database: Database, name: str) -> IncidentRecord:
    """The incident whose id, or one of whose findings' ids, begins with `name`."""
    start = name.strip().lower()
    found = ids.starting(database, "incident", start) or ids.starting(database, "incident by finding", start)
    if len(found) > 1:
        raise InputError(f"more than one incident starts with {name!r}")
    if not found or not (record := current(database, found[0])):
        raise InputError(f"no incident is named {name!r}")
    return record
