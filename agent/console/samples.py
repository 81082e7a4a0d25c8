"""The pages of sandbox reports, and their exports."""

import io
import time

from starlette.responses import Response

from agent.console import shown
from agent.console.rendering import Visit, download
from agent.grouping import grouped
from agent.presentation import json_line
from agent.store import cases, labels, reports
from agent.store.reports import ReportFilter
from agent.triage.labels.subjects import subject_of
from agent.triage.samples.exports import stix_bundle, write_observables
from agent.triage.samples.summaries import report_named, summaries, summary_of


def samples(visit: Visit) -> Response:
    """Sandbox reports, newest first."""
    wanted = ReportFilter(search=visit.given("search"), verdict=visit.given("verdict"), label=visit.given("label"))
    paging = visit.paging(reports.count(visit.database, wanted))
    found = summaries(visit.database, wanted, paging.size, paging.skip)
    return visit.page("samples", reports=[(report, shown.of_report(report.task)) for report in found], paging=paging)


def sample(visit: Visit) -> Response:
    """One report: its verdict, its processes, and what it left."""
    database = visit.database
    record = report_named(database, visit.given("task"))
    judged = (case for case in cases.of_task(database, record.task) if case.level != "quiet" or case.is_finding)
    others = [run for run in reports.of_sample(database, record.sha256 or record.task) if run.task != record.task]
    answer = reports.grounds(database, record.task).answer
    given = labels.of_answer(database, answer) if answer else []
    return visit.page(
        "sample",
        report=summary_of(database, record),
        token=shown.of_report(record.task),
        label=given and given[0],
        answer_was_on=given and subject_of(database, given),
        answer_was_on_it_alone=len(given) == 1 or {label.task for label in given} == {record.task},
        cases=grouped(judged, lambda case: case.uid),
        other_runs=others,
    )


def export(visit: Visit) -> Response:
    """One report's observables as a file."""
    report = summary_of(visit.database, report_named(visit.database, visit.given("task")))
    if visit.given("format") == "stix":
        bundle = json_line(stix_bundle([report], time.time()))
        return download(bundle, "application/stix+json", report.task, "stix.json")
    write_observables([report], text := io.StringIO())
    # The byte-order mark tells Excel that the text is UTF-8.
    return download(text.getvalue().encode("utf-8-sig"), "text/csv", report.task, "csv")
