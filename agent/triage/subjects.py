"""What an answer was given on, in words."""

from agent.detection.evidence import host_name
from agent.detection.explanation import headline
from agent.presentation import counted, short_name
from agent.store import cases, findings, incidents, reports
from agent.store.database import Database
from agent.store.labels import Label
from feature_spec.process import shorten


def subject_of(database: Database, of_answer: list[Label]) -> str:
    """What the labels of one answer were given on, in words."""
    first, case_ids = of_answer[0], {label.case_id for label in of_answer}
    if tasks := {label.task for label in of_answer} - {""}:
        report = reports.find(database, first.task)
        name = f"{short_name(report.name)} ({first.task})" if report and report.name else first.task
        return counted(len(tasks), "report") if len(tasks) > 1 else f"the report {name}"
    if len(case_ids) == 1:
        case = first.case or cases.body(database, first.case_id)
        what = f"{shorten(headline(case), 100)} on {short_name(host_name(case.snapshot))}" if case else "a case"
        return f"{what} ({first.case_id[:8]})"
    rows = [findings.find(database, case_id) for case_id in case_ids]
    incident_ids = {row.incident_id if row else "" for row in rows}
    if "" in incident_ids:
        return counted(len(case_ids), "case")
    incident = incidents.find(database, min(incident_ids))
    one = f"the incident on {short_name(incident.host_name)} ({incident.id[:8]})" if incident else ""
    return f"{len(case_ids):,} findings of {one if len(incident_ids) == 1 else counted(len(incident_ids), 'incident')}"
