"""The pages on which an analyst answers: review, findings, processes and samples."""

import time
from dataclasses import dataclass

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.detection.case import Case, decode_case
from agent.detection.judge import Judge
from agent.store import answers, queue
from agent.store.briefing import brief
from agent.store.findings import report_records
from agent.store.label_files import parse_verdict
from agent.store.models import running_models
from agent.store.processes import find_process, search_processes
from feature_spec.errors import InputError
from feature_spec.observer import snapshot_of

PAGE_SIZE = 25
_FINDINGS_PER_INCIDENT = 8
_STATUSES = {"": "status IN ('new', 'confirmed')", "all": "1"}


@dataclass
class Incident:
    total: int
    findings: list[tuple[Case, str]]


def review(visit: Visit) -> Response:
    database, left = visit.database, queue.budget_left(visit.database)
    items = queue.ranked_items(database, PAGE_SIZE if visit.given("all") else min(left, PAGE_SIZE))
    chosen = next((item for item in items if item.case.uid == visit.given("item")), items[0] if items else None)
    return visit.page("review", items=items, briefing=chosen and brief(database, chosen.case), budget_left=left)


def findings(visit: Visit) -> Response:
    status = visit.given("status")
    conditions, values = (
        ["is_finding", _STATUSES.get(status, "status = ?")],
        list[object]([] if status in _STATUSES else [status]),
    )
    filters = {
        "instr(text, ?) > 0": visit.given("search").lower(),
        "host = ? COLLATE NOCASE": visit.given("host"),
        "detector = ?": visit.given("detector"),
        "time >= ?": visit.number("hours") and time.time() - 3600 * visit.number("hours"),
    }
    conditions += [condition for condition, value in filters.items() if value]
    values += [value for value in filters.values() if value]
    where, skip = " AND ".join(conditions), visit.number("page") * PAGE_SIZE
    trees: dict[str, None] = {}
    # Newest first down the index, stopping as soon as the page is full.
    for (tree,) in visit.database.execute(
        f"SELECT tree FROM cases INDEXED BY findings_by_time WHERE {where} ORDER BY time DESC", values
    ):
        trees[tree] = None
        if len(trees) > skip + PAGE_SIZE:
            break
    incidents = [_incident(visit, tree, where, values) for tree in list(trees)[skip : skip + PAGE_SIZE]]
    return visit.page("findings", incidents=incidents, page=visit.number("page"), more=len(trees) > skip + PAGE_SIZE)


def _incident(visit: Visit, tree: str, where: str, values: list[object]) -> Incident:
    query = f"SELECT uid, status FROM cases INDEXED BY cases_by_tree WHERE tree = ? AND {where} ORDER BY first_time"
    rows = visit.database.rows(query, tree, *values)
    shown = rows if visit.given("tree") == tree else rows[:_FINDINGS_PER_INCIDENT]
    bodies = (visit.database.value("SELECT body FROM case_bodies WHERE uid = ?", row["uid"]) for row in shown)
    return Incident(
        len(rows), [(decode_case(body), row["status"]) for body, row in zip(bodies, shown, strict=True) if body]
    )


def case(visit: Visit) -> Response:
    return visit.page("case", briefing=brief(visit.database, _case_of(visit)))


def _case_of(visit: Visit) -> Case:
    """A stored case, or a recent process as a detector sees it now."""
    if not visit.given("process"):
        cases, task = answers.find_target(visit.database, visit.given("uid"))
        if task:
            raise InputError("that is a report: find it under Samples")
        return cases[0]
    process, detector = find_process(visit.database, visit.given("process")), visit.given("detector") or "intrusion"
    model = running_models(visit.database).get(detector)
    if process is None or model is None or detector not in ("intrusion", "ransomware"):
        raise InputError("that process is no longer in the table")
    return Judge({detector: model}).judge([snapshot_of(process, detector, process.last_time)], keep_quiet=True)[0]


def processes(visit: Visit) -> Response:
    return visit.page("processes", processes=search_processes(visit.database, visit.given("search"), 2 * PAGE_SIZE))


def samples(visit: Visit) -> Response:
    page = visit.number("page")
    reports = report_records(visit.database, visit.given("search"), PAGE_SIZE + 1, page * PAGE_SIZE)
    return visit.page("samples", reports=reports[:PAGE_SIZE], page=page, more=len(reports) > PAGE_SIZE)


def label(visit: Visit) -> Response:
    verdict, note = parse_verdict(visit.given("verdict")), visit.given("note")
    if visit.given("task"):
        answer = answers.label_target(visit.database, visit.given("task"), verdict, visit.analyst, note)
    else:
        labelled = _case_of(visit)
        if verdict == "benign" and labelled.group != visit.given("group"):
            raise InputError("the process has done more since that page was drawn; look again")
        answer = answers.label_cases(visit.database, [labelled], verdict, visit.analyst, note)
    return visit.done(f"Labelled {verdict}, which settled {answer.covered:,}.")


def skip(visit: Visit) -> Response:
    queue.skip(visit.database, visit.given("uid"))
    return visit.done("Skipped: it is now last in the queue.")


def undo(visit: Visit) -> Response:
    undone = answers.undo(visit.database, visit.given("answer") or answers.last_answer(visit.database, visit.analyst))
    return visit.done(f"Undone, which changed {undone.covered:,}.")
