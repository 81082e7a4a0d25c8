"""The pages of sandbox reports."""

from starlette.responses import Response

from agent.console import shown
from agent.console.rendering import Visit
from agent.grouping import grouped
from agent.store import cases, labels, reports
from agent.triage.labels.subjects import subject_of
from agent.triage.samples.neighbours import related_to, similar_to
from agent.triage.samples.summaries import parse_report_filter, report_named, summaries, summary_of
from feature_spec.errors import InputError

_FILTERS = ("search", "verdict", "label", "family", "number", "observable", "since", "until")


def samples(visit: Visit) -> Response:
    """Sandbox reports, newest first."""
    try:
        wanted = parse_report_filter(**{name: visit.given(name) for name in _FILTERS})
    except InputError as error:
        return visit.page("samples", reports=[], paging=visit.paging(0), mistake=str(error))
    paging = visit.paging(reports.count(visit.database, wanted))
    found = [(one, shown.of_report(one.task)) for one in summaries(visit.database, wanted, paging.size, paging.skip)]
    return visit.page("samples", reports=found, paging=paging, mistake="")


def sample(visit: Visit) -> Response:
    """One report: its verdict, its processes, what it left, and the samples that are like it."""
    database = visit.database
    record = report_named(database, visit.given("task"))
    judged = (case for case in cases.of_task(database, record.task) if case.level != "quiet" or case.is_finding)
    others = [run for run in reports.of_sample(database, record.sha256 or record.task) if run.task != record.task]
    answer = reports.grounds(database, record.task).answer
    given = labels.of_answer(database, answer) if answer else []
    report = summary_of(database, record)
    return visit.page(
        "sample",
        report=report,
        related=related_to(database, report),
        similar=similar_to(database, report),
        token=shown.of_report(record.task),
        label=given and given[0],
        answer_was_on=given and subject_of(database, given),
        answer_was_on_it_alone=len(given) == 1 or {label.task for label in given} == {record.task},
        cases=grouped(judged, lambda case: case.uid),
        other_runs=others,
    )
