"""The pages of sandbox reports, and their exports."""

import io
import re
import time
from collections import defaultdict

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.console.triage import PAGE_SIZE
from agent.presentation import json_line
from agent.store import cases, reports
from agent.store.cases import CaseRecord
from agent.store.reports import ReportFilter
from agent.triage.exports import stix_bundle, write_observables
from agent.triage.summaries import report_named, summaries, summary_of

_OTHER_RUNS_SHOWN = 10


def samples(visit: Visit) -> Response:
    """Sandbox reports, newest first."""
    page = visit.number("page")
    wanted = ReportFilter(search=visit.given("search"), verdict=visit.given("verdict"), label=visit.given("label"))
    found = list(summaries(visit.database, wanted, PAGE_SIZE + 1, page * PAGE_SIZE))
    shown = [(report, reports.grounds(visit.database, report.task).answer) for report in found[:PAGE_SIZE]]
    return visit.page("samples", reports=shown, page=page, more=len(found) > PAGE_SIZE)


def sample(visit: Visit) -> Response:
    """One report: its verdict, its processes, and what it left."""
    database = visit.database
    record = report_named(database, visit.given("task"))
    by_process: dict[str, list[CaseRecord]] = defaultdict(list)
    for case in cases.of_task(database, record.task):
        if case.level != "quiet" or case.is_finding:
            by_process[case.uid].append(case)
    others = [run for run in reports.of_sample(database, record.sha256 or record.task) if run.task != record.task]
    return visit.page(
        "sample",
        report=summary_of(database, record),
        answer=reports.grounds(database, record.task).answer,
        cases=by_process,
        other_runs=others[:_OTHER_RUNS_SHOWN],
    )


def export(visit: Visit) -> Response:
    """One report's observables as a file."""
    report = summary_of(visit.database, report_named(visit.database, visit.given("task")))
    if visit.given("format") == "stix":
        content, kind, ending = json_line(stix_bundle([report], time.time())), "application/stix+json", "stix.json"
    else:
        write_observables([report], text := io.StringIO())
        # The byte-order mark tells Excel that the text is UTF-8.
        content, kind, ending = text.getvalue().encode("utf-8-sig"), "text/csv", "csv"
    name = re.sub(r"[^A-Za-z0-9-]", "_", report.task)[:80]
    return Response(
        content, media_type=kind, headers={"Content-Disposition": f'attachment; filename="{name}.{ending}"'}
    )
