"""What an answer was given on, in words."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from agent.detection.evidence import host_name
from agent.detection.explanation import headline
from agent.presentation import counted, short_name
from agent.store import cases, findings, incidents, labels, reports
from agent.store.database import Database
from agent.store.labels import Label
from feature_spec.process import shorten

MOST_NAMED = 5
_LONGEST_TITLE = 100


def subject_of(database: Database, of_answer: list[Label]) -> str:
    """What the labels of one answer were given on. Several things are counted, and the first few are named."""
    if tasks := {label.task for label in of_answer} - {""}:
        names = named(tasks, lambda task: report_in_words(database, task))
        return f"{len(tasks):,} reports: {names}" if len(tasks) > 1 else f"the report {names}"
    by_case = {label.case_id: label for label in of_answer}
    rows = {case_id: findings.find(database, case_id) for case_id in sorted(by_case, reverse=True)}
    # One finding stands for its repeats on a host, which would otherwise leave no room for the others' names.
    different = {(row.host_name, row.repeat_id) if row else case_id: case_id for case_id, row in rows.items()}
    names = _named_by_title(different.values(), lambda case_id: _title_and_host_of_case(database, by_case[case_id]))
    if len(by_case) == 1:
        return names
    incident_ids = {row.incident_id if row else "" for row in rows.values()}
    if "" in incident_ids:
        return f"{len(by_case):,} cases: {names}"
    if len(incident_ids) == 1:
        incident = incidents.find(database, min(incident_ids))
        whole = f"the incident on {short_name(incident.host_name)} ({incident.id[:8]})" if incident else "an incident"
    else:
        whole = counted(len(incident_ids), "incident")
        # The first few findings might all be of one incident, and would leave the others unnamed.
        if len(different) > max(MOST_NAMED, len(incident_ids)):
            names = _named_by_title(incident_ids, lambda one: _title_and_host_of_incident(database, one))
    return f"{len(by_case):,} findings of {whole}: {names}"


def named(ids: Iterable[str], in_words: Callable[[str], str]) -> str:
    """The first few in words, always in one order, and how many more there are."""
    ordered = sorted(ids)
    return "; ".join(map(in_words, ordered[:MOST_NAMED])) + _rest_of(ordered)


def _named_by_title(ids: Iterable[str], title_and_host: Callable[[str], tuple[str, str]]) -> str:
    """Like `named`, but a title that several share is said once."""
    ordered, places = sorted(ids), defaultdict[str, list[str]](list)
    for one in ordered[:MOST_NAMED]:
        title, host = title_and_host(one)
        places[shorten(title, _LONGEST_TITLE)].append(f"on {short_name(host)} ({one[:8]})" if host else f"({one[:8]})")
    return "; ".join(f"{title} {', '.join(where)}" for title, where in places.items()) + _rest_of(ordered)


def _rest_of(ids: list[str]) -> str:
    return f"; and {len(ids) - MOST_NAMED:,} more" if len(ids) > MOST_NAMED else ""


def report_in_words(database: Database, task: str) -> str:
    """A sandbox report's sample and task."""
    report = reports.find(database, task)
    return f"{short_name(report.name)} ({task})" if report and report.name else task


def _title_and_host_of_case(database: Database, label: Label) -> tuple[str, str]:
    case = label.case or cases.body(database, label.case_id) or labels.case_of(database, label.case_id)
    return (headline(case), host_name(case.snapshot)) if case else ("a case", "")


def _title_and_host_of_incident(database: Database, incident_id: str) -> tuple[str, str]:
    incident = incidents.find(database, incident_id)
    return (incident.title, incident.host_name) if incident else ("an incident", "")
