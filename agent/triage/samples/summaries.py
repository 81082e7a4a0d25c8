"""A sandbox report as it is published, listed and exported."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict

from agent.detection.case import Verdict
from agent.detection.decision import ReportVerdict
from agent.severity import Severity
from agent.store import cases, ids, incidents, reports
from agent.store.database import Database
from agent.store.reports import Override, ReportFilter, ReportRecord
from feature_spec.errors import InputError
from feature_spec.overview import GapKind, Observable, SecondOpinion, TreeProcess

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
    techniques: list[str]
    original_verdict: ReportVerdict
    changed_by: list[Override]
    gap: GapKind | None
    sandbox_errors: list[str]
    sandbox_verdict: SecondOpinion | None
    sandbox_task: str
    machine: str
    processes: list[TreeProcess]
    processes_left_out: int
    observables: list[Observable]
    observables_left_out: int

    @property
    def first_reason(self) -> str:
        """The reason that a list has room for."""
        return next(iter(self.reasons), "")


def summary_of(database: Database, report: ReportRecord) -> ReportSummary:
    """A report with all that is known of it."""
    findings = [record for record in cases.of_task(database, report.task) if record.is_finding]
    grounds, overview = reports.grounds(database, report.task), reports.overview(database, report.task)
    severity = _severity_of(database, report)
    renamed_or_derived = {
        "severity": str(severity),
        "severity_id": severity.value,
        "score": round(report.score, 6),
        "detectors": sorted({record.detector for record in findings}),
        "findings": [record.id for record in findings],
        "original_verdict": grounds.original or report.verdict,
        "sandbox_errors": overview.errors,
        "sandbox_verdict": overview.opinion,
    }
    return msgspec.convert(asdict(report) | asdict(grounds) | asdict(overview) | renamed_or_derived, ReportSummary)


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
    """The report with this task or the start of one, or the newest run of the sample with this SHA-256."""
    name = name.strip()
    if runs := reports.of_sample(database, name):
        return runs[0]
    tasks = ids.starting(database, "report", name)
    if len(tasks) > 1:
        raise InputError(f"more than one report's task starts with {name!r}")
    if not tasks or not (report := reports.find(database, tasks[0])):
        raise InputError(f"no report has the task or the SHA-256 {name!r}")
    return report
