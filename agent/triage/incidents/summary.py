"""An incident summed up from its findings, as it is stored, published, listed and exported."""

from collections.abc import Iterator

import msgspec

from agent.detection.case import digest
from agent.presentation import counted, hosts_in_words
from agent.severity import Severity
from agent.store import findings, ids, incidents
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord, IncidentStatus
from agent.triage.incidents.folding import folds_of, hosts_in
from agent.triage.incidents.severity import STEPS_OF_A_CHAIN
from feature_spec.errors import InputError
from feature_spec.knowledge.attack import catalogue, tactic_name

MAX_LINKS = 20


class Link(msgspec.Struct):
    """An incident on another host, with the hashes and destinations that it shares."""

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
    links: list[Link]
    has_more_links: bool
    task: str
    resolved_by: str
    merged_into: str
    sequence: int
    updated: float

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


def summary_of(database: Database, record: IncidentRecord, rows: list[FindingRow] | None = None) -> IncidentSummary:
    """An incident with its findings' ids and its links."""
    rows = findings.of_incident(database, record.id) if rows is None else rows
    links: dict[str, Link] = {}
    for shared in incidents.sharing_marks(database, record, MAX_LINKS + 1) if rows else ():
        link = links.setdefault(shared.incident_id, Link(shared.incident_id, shared.host_name, []))
        link.shares.append(shared.mark)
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
        links=sorted(links.values(), key=lambda link: link.id)[:MAX_LINKS],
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
