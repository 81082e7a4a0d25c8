"""The pages of users' rules, and their tuning."""

from starlette.responses import Response

from agent.config import OFF, Tuning
from agent.console import shown
from agent.console.rendering import Visit
from agent.models.versions import running_models
from agent.store.rule_records import OWN_TUNINGS, PROBLEMS
from agent.triage.labels import rule_standing, rule_tuning
from agent.triage.labels.teaching import taught_by
from feature_spec.errors import InputError
from feature_spec.sign import LEVELS

_RULES_ON_A_PAGE, _MATCHES_ON_A_PAGE = 100, 50


def rules(visit: Visit) -> Response:
    """Each rule's matches and alerts, its precision against labels, and what was learnt."""
    database, everything = visit.database, rule_standing.standings(visit.database)
    found = [one for one in everything if one.fits(visit.given("search"))] if visit.given("search") else everything
    paging = visit.paging(len(found), _RULES_ON_A_PAGE)
    rows = list(paging.of(found))
    rule_standing.add_lessons(database, rows)
    return visit.page(
        "rules",
        shown=rows,
        problems=PROBLEMS.load(database),
        idle=rule_standing.idle_tunings(database, everything),
        own_tunings=OWN_TUNINGS.load(database),
        in_force=sum(one.is_on for one in everything),
        matched=sum(bool(one.matches) for one in everything if not one.rule.is_signature),
        signatures=sum(one.rule.is_signature for one in everything),
        tuned=sum(bool(one.tuned) for one in everything),
        has_any=bool(everything),
        paging=paging,
    )


def rule(visit: Visit) -> Response:
    """One rule, with its matches and the buttons that answer them."""
    database, only = visit.database, visit.given("only")
    if only not in rule_standing.LISTS:
        raise InputError(f"a rule has no list of matches named {only!r}")
    one, models = rule_standing.standing_named(database, visit.given("id")), running_models(database)
    rule_standing.add_lessons(database, [one])
    paging = visit.paging(one.sizes[only], _MATCHES_ON_A_PAGE)
    found = rule_standing.matches_of(database, one, only, paging.size, paging.skip)
    return visit.page(
        "rule",
        one=one,
        lists=rule_standing.LISTS,
        only=only,
        levels=(OFF, *LEVELS),
        own_tunings=OWN_TUNINGS.load(database),
        rows=[(row, shown.of_case(row.case), taught_by([row.case], "benign", models)) for row in found],
        paging=paging,
    )


def tune(visit: Visit) -> Response:
    """Turn a rule off, or give it another level."""
    try:
        tuning = Tuning(**{name: visit.given(name) for name in ("rule", "level", "reason")}, author=visit.analyst)
    except ValueError as error:
        raise InputError(str(error).replace("`", "")) from error
    return visit.done(rule_tuning.tune(visit.database, tuning))


def untune(visit: Visit) -> Response:
    """Take a tuning back."""
    return visit.done(rule_tuning.untune(visit.database, visit.given("rule")))
