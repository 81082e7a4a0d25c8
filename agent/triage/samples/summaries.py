"""A sandbox report as it is published, listed and exported."""

import re
from collections.abc import Iterator, Set

import msgspec
from msgspec.structs import asdict

from agent.detection.case import Verdict
from agent.detection.decision import ReportVerdict
from agent.severity import Severity
from agent.store import cases, ids, incidents, reports
from agent.store.database import Database
from agent.store.reports import Override, ReportFilter, ReportRecord
from agent.triage.cases.listing import parse_filter
from agent.triage.samples.blocking import Withheld, split_observables
from feature_spec.errors import InputError
from feature_spec.overview import Configuration, GapKind, Observable, ObservableKind, SecondOpinion, TreeProcess

_SEVERITIES = {"unsure": Severity.LOW, "inconclusive": Severity.LOW, "quiet": Severity.INFORMATIONAL}


class ReportSummary(msgspec.Struct, kw_only=True):
    """docs/sandbox.md describes each field."""

    task: str
    sequence: int
    verdict: ReportVerdict
    severity: str
    severity_id: int
    name: str
    sha256: str
    sha1: str
    md5: str
    source: str
    link: str
    sandbox: str
    time: float
    score: float
    detectors: list[str]
    findings: list[str]
    label: Verdict | None
    reasons: list[str]
    sandbox_reasons: list[str]
    techniques: list[str]
    original_verdict: ReportVerdict
    changed_by: list[Override]
    gap: GapKind | None
    sandbox_errors: list[str]
    sandbox_verdict: SecondOpinion | None
    configurations: list[Configuration]
    sandbox_task: str
    machine: str
    processes: list[TreeProcess]
    processes_left_out: int
    observables: list[Observable]
    observables_left_out: int
    withheld: list[Withheld]

    @property
    def families(self) -> tuple[str, ...]:
        """Those that the sandbox names."""
        return self.sandbox_verdict.families if self.sandbox_verdict else ()

    @property
    def observables_title(self) -> str:
        """Only an alert's observables are to be blocked."""
        return "To block or hunt for" if self.verdict == "alert" else "What it left"

    @property
    def subject(self) -> Observable:
        """The sample as an observable: a file, or a URL that was submitted."""
        kind: ObservableKind = "url" if "://" in self.name and not self.sha256 else "file"
        sha256 = self.sha256 if re.fullmatch("[0-9a-f]{64}", self.sha256) else ""
        return Observable(kind, self.name or self.task, sha256=sha256, sha1=self.sha1, md5=self.md5)

    @property
    def is_allowed(self) -> bool:
        """Whether the sample itself is on the allow-list."""
        subject = self.subject
        return any(
            (one.value, one.sha256) == (subject.value, subject.sha256)
            for one in self.withheld[:1]
            if one.why == "allow_list"
        )

    @property
    def exported(self) -> list[Observable]:
        """Its observables, after the sample itself unless that is on the allow-list."""
        return self.observables if self.is_allowed else [self.subject, *self.observables]

    @property
    def own_reasons(self) -> list[str]:
        """Those of `reasons` that are not the sandbox's word."""
        return [reason for reason in self.reasons if reason not in self.sandbox_reasons]

    @property
    def first_reason(self) -> str:
        """The reason that a list has room for."""
        return next(iter(self.reasons), "")


def summary_of(database: Database, report: ReportRecord, also_allowed: Set[str] = frozenset()) -> ReportSummary:
    """A report with all that is known of it. `also_allowed` adds entries to the site's allow-list."""
    findings = [record for record in cases.of_task(database, report.task) if record.is_finding]
    grounds, overview = reports.grounds(database, report.task), reports.overview(database, report.task)
    severity = _severity_of(database, report)
    renamed_or_derived = {
        "withheld": [],
        "severity": str(severity),
        "severity_id": severity.value,
        "score": round(report.score, 6),
        "detectors": sorted({record.detector for record in findings}),
        "findings": [record.id for record in findings],
        "original_verdict": grounds.original or report.verdict,
        "sandbox_errors": overview.errors,
        "sandbox_verdict": overview.opinion,
    }
    summary = msgspec.convert(asdict(report) | asdict(grounds) | asdict(overview) | renamed_or_derived, ReportSummary)
    summary.observables, summary.withheld = split_observables(
        database, report.task, summary.subject, overview.observables, also_allowed
    )
    return summary


def _severity_of(database: Database, report: ReportRecord) -> Severity:
    """A sample that alerts is malware, so it is at least high, however little harm it got to do in its run."""
    if report.verdict != "alert":
        return _SEVERITIES[report.verdict]
    incident = incidents.worst_of_task(database, report.task)
    return Severity(max(incident.severity if incident else 0, Severity.HIGH))


def summaries(database: Database, wanted: ReportFilter, most: int = -1, skip: int = 0) -> Iterator[ReportSummary]:
    """Stored reports, newest first."""
    return (summary_of(database, report) for report in reports.search(database, wanted, most, skip))


def report_named(database: Database, name: str) -> ReportRecord:
    """The report with this task, its start or the sandbox's number, or the newest run of the sample with this hash."""
    name = name.strip()
    if runs := reports.of_sample(database, name):
        return runs[0]
    tasks = ids.starting(database, "report", name)
    if len(tasks) > 1:
        raise InputError(f"more than one report's task starts with {name!r}")
    if tasks and (report := reports.find(database, tasks[0])):
        return report
    numbered = reports.search(database, ReportFilter(number=name), most=2) if name else []
    if len(numbered) > 1:
        raise InputError(f"more than one report has the number {name!r}; `vedette reports --number` lists them")
    if not numbered:
        raise InputError(f"no report has the task, the number or the hash {name!r}")
    return numbered[0]


def parse_report_filter(since: str, until: str, **texts: str) -> ReportFilter:
    """A filter as a person types it. Raises InputError for a time that cannot be meant."""
    period = parse_filter(since=since, until=until)
    return msgspec.convert(texts | {"since": period.since, "until": period.until}, ReportFilter)
