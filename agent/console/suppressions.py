"""The pages and actions of suppressions."""

import time

from starlette.responses import Response

from agent.config import SuppressionRule
from agent.console.flashes import Flash
from agent.console.rendering import Visit
from agent.detection.case import digest
from agent.presentation import timestamp
from agent.store import cases, reports, rule_records, suppressions
from agent.triage.cases.hiding import patterns_for
from agent.triage.labels import suppressing
from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError

_HIDDEN_SHOWN = 10
_SUGGESTED_SECONDS = 30 * DAY_SECONDS


def suppression_list(visit: Visit) -> Response:
    """The suppressions, with some of what each hides. A case or a rule in the query fills the form in."""
    database, rules = visit.database, suppressions.everything(visit.database)
    hidden = {}
    for rule in rules:
        bodies = (cases.body(database, record.id) for record in cases.hidden_by(database, rule.id, _HIDDEN_SHOWN))
        hidden[rule.id] = list(filter(None, bodies))
    case = cases.body(database, visit.given("case"))
    suggested = patterns_for(case.snapshot) if case else {"rule": visit.given("rule")}
    known = rule_records.everything(database) if any(one.rule for one in rules) else []
    return visit.page(
        "suppressions",
        rules=rules,
        hidden=hidden,
        named={one.id: suppressing.rules_named(known, one.rule) for one in rules},
        counts=suppressions.hidden_counts(database),
        changed={rule.id: reports.changed_by_suppression(database, rule.id) for rule in rules},
        now=time.time(),
        suggested=suggested | {"expires": timestamp(time.time() + _SUGGESTED_SECONDS)[:10]},
    )


def hidden_cases(visit: Visit) -> Response:
    """All that one suppression hides."""
    database, number = visit.database, visit.number("id")
    paging = visit.paging(suppressions.hidden_counts(database)[number])
    found = (cases.with_body(database, one.id) for one in cases.hidden_by(database, number, paging.size, paging.skip))
    return visit.page("cases", title=f"What suppression {number} hides", cases=list(filter(None, found)), paging=paging)


def add(visit: Visit) -> Response:
    """Add the form's suppression. One that changes samples' verdicts asks first, and again if the list changes."""
    database, typed = visit.database, {name: visit.given(name) for name in SuppressionRule.__struct_fields__}
    try:
        rule = SuppressionRule(**typed)
        rule.require_in_future()
    except ValueError as error:
        raise InputError(str(error).replace("`", "")) from error
    changes = suppressing.verdicts_changed_by(database, rule)
    warning = suppressing.changes_in_words(database, changes) if changes else ""
    samples = digest(*(change.report.task for change in changes))
    if changes and visit.given("agreed_for") != samples:
        return visit.go_on("/suppressions", Flash(typed=typed | {"warning": warning, "samples": samples}))
    added = f"Added; it hides {suppressing.suppress(database, rule, visit.analyst):,} now."
    return visit.done(" ".join(filter(None, (added, warning, suppressing.doubt_about(database, rule)))))


def lift(visit: Visit) -> Response:
    """Remove a suppression."""
    return visit.done(f"Removed; {suppressing.lift(visit.database, visit.number('id')):,} came back.")
