"""Incidents and verdicts as notices for people. No command line is in one, since a notice leaves the site."""

from agent.outputs.notices import Notice, defanged
from agent.presentation import timestamp
from agent.severity import Severity
from agent.triage.incidents.summary import IncidentSummary
from agent.triage.samples.summaries import ReportSummary

_TECHNIQUES_NAMED, _LINKS_NAMED, _REASONS_NAMED = 12, 5, 3


def of_incident(incident: IncidentSummary, latest_news: str) -> Notice:
    """What the person on call needs, to decide whether to look now."""
    lines = [f"{incident.size_in_words} since {timestamp(incident.first_time)} UTC"]
    if latest_news:
        lines.append(f"Latest: {defanged(latest_news)}")
    if incident.history:
        lines.append(f"History: {incident.history}")
    if incident.tactics:
        lines.append(f"Tactics: {incident.tactics_in_words}")
    if incident.techniques:
        lines.append(f"Techniques: {' '.join(incident.techniques[:_TECHNIQUES_NAMED])}")
    if hosts := list(dict.fromkeys(link.host for link in incident.links))[:_LINKS_NAMED]:
        lines.append(f"Linked to: {defanged(', '.join(hosts))}")
    where = defanged(incident.hosts_in_words)
    title = f"{incident.severity.capitalize()} incident on {where} - {defanged(incident.title)}"
    return Notice(Severity(incident.severity_id), title, [*lines, f"See: vedette incidents show {incident.id}"])


def of_verdict(report: ReportSummary) -> Notice:
    """The verdict, its first reasons, and how to find the sample."""
    severity = Severity(report.severity_id)
    lines = [*report.reasons[:_REASONS_NAMED], f"Task: {report.task}", report.sha256 and f"SHA-256: {report.sha256}"]
    title = f"Sandbox verdict {report.verdict} ({severity}) on {defanged(report.name or report.task)}"
    return Notice(severity, title, [defanged(line) for line in lines if line])
