"""Giving an answer and taking it back, from any page."""

import time

from starlette.responses import Response

from agent.console import shown
from agent.console.flashes import Flash
from agent.console.rendering import Visit
from agent.console.triage import queue_item_of
from agent.detection.case import Verdict
from agent.detection.explanation import headline
from agent.presentation import counted
from agent.store import cases, findings, labels, queue, reports
from agent.store.cases import OPEN
from agent.triage.incidents.folding import folds_of
from agent.triage.incidents.summary import incident_named
from agent.triage.labels import answers
from agent.triage.labels.briefing import Reach
from agent.triage.labels.targets import Target
from feature_spec.errors import InputError

# The third answer on an incident: it was an attack, and it has been dealt with.
RESOLVED = "resolved"
_MOST_AT_ONCE = 200


def _asked(visit: Visit) -> tuple[list[Target], Verdict, list[str]]:
    """The form's targets, verdict and tokens. A button in a row sends `VERDICT TOKEN`, and overrides any ticks."""
    answer, _, own = visit.given("verdict").partition(" ")
    tokens = [own] if own else list(dict.fromkeys(visit.all_given("shown")))
    verdict: Verdict = "malicious" if answer == RESOLVED else answers.parse_verdict(answer)
    if not 0 < len(tokens) <= _MOST_AT_ONCE:
        raise InputError("tick the rows that the answer is for")
    targets = [
        shown.target_of(visit.database, token, closes=answer == RESOLVED or verdict == "benign") for token in tokens
    ]
    if answer == RESOLVED and not all(target.incident for target in targets):
        raise InputError("only an incident can be resolved")
    return targets, verdict, tokens


def label(visit: Visit) -> Response:
    """Give an answer. If it would cover or teach more than its page showed, say so and ask first."""
    database, answer, note = visit.database, visit.given("verdict").partition(" ")[0], visit.given("note")
    targets, verdict, tokens = _asked(visit)
    if not visit.given("reach_was_told") and _goes_beyond_page(visit, targets, verdict):
        typed = {"note": note, "draft": visit.given("draft")}
        return visit.go_on("/covers", Flash(typed=typed), verdict=answer, shown=tokens)
    given = (answers.close if answer == RESOLVED else answers.give)(database, targets, verdict, visit.analyst, note)
    return visit.done(f"{given.in_words} {_state_of_incidents(visit, targets)}".strip(), given.id)


def _goes_beyond_page(visit: Visit, targets: list[Target], verdict: Verdict) -> bool:
    # The list of incidents shows only titles, so dismissing one there may hide findings that nobody has seen.
    has_several = any(len(folds_of(row for row in target.rows if row.status in OPEN)) > 1 for target in targets)
    if has_several and verdict == "benign" and not visit.given("findings_were_shown"):
        return True
    if verdict == "benign" and _teaches_something_else(visit, targets):
        return True
    own = {case.id for target in targets for case in target.cases}
    return any(change.case_id not in own for change in answers.would_cover(visit.database, targets, verdict))


def _teaches_something_else(visit: Visit, targets: list[Target]) -> bool:
    """Whether a dismissal would miss the page's rule or hit other strong evidence, or a strong rule in no headline."""
    taught = answers.would_teach(visit.database, targets, "benign")
    strong = [one for one in taught if one.counts and one.is_strong]
    if rule_id := visit.given("rule"):
        is_hit = {one.counts for one in taught if one.rule_id == rule_id} == {True}
        return not is_hit or any(one.rule_id != rule_id for one in strong)
    if not (titles := [one.name for one in strong if one.rule_id]):
        return False
    headlines = "\n".join(headline(case) for target in targets for case in target.to_label("benign"))
    return any(f"“{title}”" not in headlines for title in titles)


def _state_of_incidents(visit: Visit, targets: list[Target]) -> str:
    now = [(incident_named(visit.database, one.incident), len(one.cases)) for one in targets if one.incident]
    if later := sum(incident.size - seen for incident, seen in now):
        return f"{counted(later, 'finding')} came after the page was drawn, and must be answered too."
    rows = (row for incident, _ in now for row in findings.of_incident(visit.database, incident.id))
    if unanswered := sum(row.status == "new" for row in rows):
        return f"{counted(unanswered, 'finding')} did not fit on the page, and must be answered too."
    return f"The incident is {now[0][0].status}." if len(now) == 1 else ""


def covers(visit: Visit) -> Response:
    """The cases that an answer would open or close and what it would teach, with the button that gives it."""
    targets, verdict, tokens = _asked(visit)
    reach = Reach(answers.would_cover(visit.database, targets, verdict))
    paging = visit.paging(len(reach.folds))
    return visit.page(
        "covers",
        subject=answers.subject_of_targets(visit.database, targets, verdict),
        tokens=tokens,
        draft=visit.given("draft") or targets[0].name,
        verdict=verdict,
        answer=visit.given("verdict").partition(" ")[0],
        reach=reach,
        taught=answers.would_teach(visit.database, targets, verdict),
        changes=[(fold[0].case(visit.database), fold[0], len(fold)) for fold in paging.of(reach.folds)],
        paging=paging,
    )


def answered(visit: Visit) -> Response:
    """All the reports or cases that one answer was given on."""
    database, given = visit.database, labels.of_answer(visit.database, visit.given("answer"))
    if not given:
        raise InputError(f"there is no answer {visit.given('answer')!r}")
    ids = sorted({label.task or label.case_id for label in given})
    paging = visit.paging(len(ids))
    title = f"What {given[0].analyst} labelled {given[0].verdict}{', and took back' if given[0].undone else ''}"
    if given[0].task:
        runs = (reports.find(database, task) for task in paging.of(ids))
        return visit.page("runs", title=title, runs=list(filter(None, runs)), paging=paging)
    found = (cases.with_body(database, case_id) for case_id in paging.of(ids))
    return visit.page("cases", title=title, cases=list(filter(None, found)), paging=paging)


def skip(visit: Visit) -> Response:
    """Put a queue item last."""
    targets = [shown.target_of(visit.database, visit.given("shown"), closes=False)]
    subject = answers.subject_of_targets(visit.database, targets, "malicious")
    item = queue_item_of(visit.database, targets[0].name)
    if item is None:
        return visit.done(f"No longer in the queue: {subject}.")
    queue.skip(visit.database, item, time.time())
    return visit.done(f"Skipped, and now last in the queue: {subject}.")


def undo(visit: Visit) -> Response:
    """Take back the answer that the page named."""
    if not visit.given("answer"):
        raise InputError("the form names no answer")
    return visit.done(answers.undo(visit.database, visit.given("answer")).in_words)


def reopen(visit: Visit) -> Response:
    """Open a resolved incident again."""
    answers.reopen(visit.database, visit.given("incident"))
    return visit.done(f"The incident {visit.given('incident')[:8]} is open again.")
