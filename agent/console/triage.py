"""The pages of single cases: the review queue, a case's evidence, its tree, and processes."""

from typing import Any

from starlette.responses import Response

from agent.console import shown
from agent.console.paging import PAGE_SIZE
from agent.console.rendering import Visit
from agent.detection.case import Case
from agent.store import cases, findings, labels
from agent.store import processes as stored_processes
from agent.store import queue as queue_rows
from agent.store.database import Database
from agent.triage.cases import queue
from agent.triage.labels import answers
from agent.triage.labels.briefing import brief
from agent.triage.labels.subjects import subject_of
from agent.triage.labels.targets import Target, find_target
from agent.triage.recording.reranking import next_questions

_PROCESSES_ON_A_PAGE = 50


def review(visit: Visit) -> Response:
    """The queue, with the evidence on one item."""
    database, left = visit.database, queue.budget_left(visit.database)
    waiting = next_questions(database, PAGE_SIZE if visit.given("all") else min(left, PAGE_SIZE))
    if asked_for := cases.with_body(database, visit.given("item")):
        chosen, item = asked_for[1], queue_item_of(database, asked_for[1].id)
        if item is None:
            # It is no longer in the queue. If the next item were shown, a key press meant for this one would answer it.
            return visit.go_on(f"/cases/{chosen.id}")
        is_listed = any(case.id == item for case in waiting)
        waiting = [chosen if case.id == item else case for case in waiting] if is_listed else [chosen, *waiting]
    elif waiting:
        chosen = waiting[0]
    else:
        return visit.page("review", briefing=None)
    items = [(case, len(answers.would_cover(database, Target([case]), "benign"))) for case in waiting]
    return visit.page(
        "review", pinned={"item": chosen.id}, items=items, budget_left=left, **_evidence_on(visit, chosen)
    )


def queue_item_of(database: Database, case_id: str) -> str | None:
    """If a case waits for an answer, the id of the case that stands for it and its repeats in the queue."""
    record = cases.find(database, case_id)
    if record is None or (record.level, record.status) != ("unsure", "new"):
        return None
    return next((row.case_id for row in queue_rows.ranked(database) if row.group_id == record.group_id), None)


def case(visit: Visit) -> Response:
    """The evidence on a stored case, or on a recent process as a detector sees it now."""
    process = visit.given("process")
    detector = visit.given("detector") or "intrusion" if process else None
    target = find_target(visit.database, process or visit.given("case"), detector)
    if target.task:
        return visit.go_on("/sample", task=target.task)
    if target.incident:
        return visit.go_on(f"/incidents/{target.incident}")
    return visit.page("case", **_evidence_on(visit, target.cases[0], as_process=bool(process)))


def _evidence_on(visit: Visit, case: Case, as_process: bool = False) -> dict[str, Any]:
    briefing = brief(visit.database, case)
    with_it = labels.of_answer(visit.database, briefing.covered_by.answer) if briefing.covered_by else []
    return {
        "briefing": briefing,
        "token": shown.of_case(case, as_process),
        "answer_was_on": with_it and subject_of(visit.database, with_it),
        "answer_was_on_it_alone": {label.case_id for label in with_it} == {case.id},
    }


def tree(visit: Visit) -> Response:
    """All the cases of one process tree."""
    paging = visit.paging(cases.count_in_tree(visit.database, visit.given("tree")))
    found = cases.in_tree(visit.database, visit.given("tree"), paging.size, paging.skip)
    return visit.page("cases", title="The cases of one process tree", cases=found, paging=paging)


def processes(visit: Visit) -> Response:
    """Recent processes, to find one that was missed."""
    numbers = stored_processes.matching(visit.database, visit.given("search"))
    paging = visit.paging(len(numbers), _PROCESSES_ON_A_PAGE)
    listed = stored_processes.numbered(visit.database, paging.of(numbers))
    raised = findings.of_processes(visit.database, (process.who.id for process in listed))
    return visit.page("processes", processes=listed, findings=raised, paging=paging)
