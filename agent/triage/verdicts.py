"""A sandbox report's one verdict."""

import msgspec

from agent.detection.case import Level, Verdict
from agent.store import cases, labels, reports
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.reports import ReportRecord


class ReportSummary(msgspec.Struct, kw_only=True):
    """A verdict as it is published and listed."""

    task: str
    verdict: Level
    name: str
    sha256: str
    link: str
    sandbox: str
    time: float
    score: float
    detectors: list[str]
    findings: list[str]
    label: Verdict | None


def verdict_of(database: Database, task: str) -> Level:
    """The worst of the report's open cases."""
    open_cases = [record for record in cases.of_task(database, task) if record.status in OPEN]
    if any(record.is_finding for record in open_cases):
        return "alert"
    return "unsure" if any(record.level == "unsure" for record in open_cases) else "quiet"


def summary_of(database: Database, report: ReportRecord) -> ReportSummary:
    """A report with its findings and its label."""
    findings = [record for record in cases.of_task(database, report.task) if record.is_finding]
    return ReportSummary(
        task=report.task,
        verdict=report.verdict,
        name=report.name,
        sha256=report.sha256,
        link=report.link,
        sandbox=report.sandbox,
        time=report.time,
        score=round(report.score, 6),
        detectors=sorted({record.detector for record in findings}),
        findings=[record.id for record in findings],
        label=next((label.verdict for label in labels.on_task(database, report.task) if label.in_force), None),
    )


def summaries(
    database: Database, search: str = "", stored_since: float = 0, most: int = -1, skip: int = 0
) -> list[ReportSummary]:
    """Stored reports, newest first."""
    return [summary_of(database, report) for report in reports.search(database, search, stored_since, most, skip)]
