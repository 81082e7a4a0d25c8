"""The pages on which an analyst answers: review, findings and processes."""

import time
from dataclasses import dataclass

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.detection.case import Case
from agent.store import cases
from agent.store import processes as stored_processes
from agent.store.cases import OPEN, CaseRecord, FindingFilter
from agent.triage import answers, queue
from agent.triage.briefing import Reach, brief
from agent.triage.reranking import next_questions
from agent.triage.scope import group_id_of, scope_of
from agent.triage.targets import Target, find_target
from feature_spec.errors import InputError

PAGE_SIZE = 25
_FINDINGS_PER_TREE = 8


@dataclass
class TreeOfFindings:
    """The findings of one process tree that are shown, and how many it has."""

    total: int
    findings: list[tuple[Case, CaseRecord]]


def review(visit: Visit) -> Response:
    """The queue, with the evidence on one item."""
    database, left = visit.database, queue.budget_left(visit.database)
    waiting = next_questions(database, PAGE_SIZE if visit.given("all") else min(left, PAGE_SIZE))
    items = [(case, len(answers.would_cover(database, Target([case]), "benign"))) for case in waiting]
    chosen = next((case for case in waiting if case.id == visit.given("item")), waiting[0] if waiting else None)
    return visit.page("review", items=items, briefing=chosen and brief(database, chosen), budget_left=left)


def findings(visit: Visit) -> Response:
    """Findings by process tree, newest first."""
    status, hours, page = visit.given("status"), visit.number("hours"), visit.number("page")
    wanted = FindingFilter(
        statuses={"": OPEN, "all": ()}.get(status, (status,)),
        search=visit.given("search"),
        host=visit.given("host"),
        detector=visit.given("detector"),
        since=time.time() - 3600 * hours if hours else 0,
    )
    trees = cases.trees_with_findings(visit.database, wanted, (page + 1) * PAGE_SIZE + 1)[page * PAGE_SIZE :]
    shown = [_tree_of_findings(visit, tree, wanted) for tree in trees[:PAGE_SIZE]]
    return visit.page("findings", trees=shown, page=page, more=len(trees) > PAGE_SIZE)


def _tree_of_findings(visit: Visit, tree: str, wanted: FindingFilter) -> TreeOfFindings:
    records = cases.findings_in_tree(visit.database, tree, wanted)
    shown = records if visit.given("tree") == tree else records[:_FINDINGS_PER_TREE]
    with_bodies = ((cases.body(visit.database, record.id), record) for record in shown)
    return TreeOfFindings(len(records), [(case, record) for case, record in with_bodies if case])


def case(visit: Visit) -> Response:
    """The evidence on a stored case, or on a recent process as a detector sees it now."""
    target = _target_of(visit)
    if target.task:
        return visit.go_on("/sample", task=target.task)
    return visit.page("case", briefing=brief(visit.database, target.cases[0]))


def _target_of(visit: Visit) -> Target:
    if process := visit.given("process"):
        return find_target(visit.database, process, visit.given("detector") or "intrusion")
    return find_target(visit.database, visit.given("task") or visit.given("case"))


def covers(visit: Visit) -> Response:
    """The cases that an answer would open or close, with the button that gives it."""
    target, verdict, page = _target_of(visit), answers.parse_verdict(visit.given("verdict")), visit.number("page")
    reach = Reach(answers.would_cover(visit.database, target, verdict))
    following = reach.changes[page * PAGE_SIZE :]
    shown = [(change.case(visit.database), change) for change in following[:PAGE_SIZE]]
    return visit.page(
        "covers",
        target=target,
        group_id=_group_of(target),
        verdict=verdict,
        reach=reach,
        shown=shown,
        page=page,
        more=len(following) > PAGE_SIZE,
    )


def _group_of(target: Target) -> str:
    return "" if target.task else group_id_of(scope_of(target.cases[0].snapshot, target.cases[0].detector))


def processes(visit: Visit) -> Response:
    """Recent processes, to find one that was missed."""
    found = stored_processes.search(visit.database, visit.given("search"), 2 * PAGE_SIZE)
    return visit.page("processes", processes=list(found))


def label(visit: Visit) -> Response:
    """Give an answer. A button in a list has told nothing of its reach, so one that reaches further asks first."""
    target, verdict = _target_of(visit), answers.parse_verdict(visit.given("verdict"))
    if verdict == "benign" and _group_of(target) != visit.given("group"):
        raise InputError("the process has done more since that page was drawn; look again")
    if visit.given("in_list"):
        own = {case.id for case in target.cases}
        if any(change.case_id not in own for change in answers.would_cover(visit.database, target, verdict)):
            named = {"task" if target.task else "case": target.name}
            return visit.go_on("/covers", verdict=verdict, note=visit.given("note"), **named)
    return visit.done(answers.give(visit.database, target, verdict, visit.analyst, visit.given("note")).in_words)


def skip(visit: Visit) -> Response:
    """Put a queue item last."""
    queue.skip(visit.database, visit.given("case"))
    return visit.done("Skipped: it is now last in the queue.")


def undo(visit: Visit) -> Response:
    """Take back the answer that is named, or else the analyst's last."""
    answer = visit.given("answer") or answers.last_answer(visit.database, visit.analyst)
    return visit.done(answers.undo(visit.database, answer).in_words)
