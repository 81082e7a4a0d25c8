"""The page of users' rules."""

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.model_versions import running_models
from agent.triage.rule_standing import add_lessons, standings

_ROWS = 100


def rules(visit: Visit) -> Response:
    """Each rule's matches, its precision against labels, and what was learnt."""
    everything, search, page = standings(visit.database), visit.given("search").lower(), visit.number("page")
    found = [
        one
        for one in everything
        if search in f"{one.rule.title} {one.rule.id} {one.rule.author} {one.rule.level} {one.rule.file}".lower()
    ]
    shown = found[page * _ROWS : (page + 1) * _ROWS]
    if model := running_models(visit.database).get("intrusion"):
        add_lessons(shown, model)
    return visit.page(
        "rules",
        shown=shown,
        in_force=sum(bool(one.rule.in_force) for one in everything),
        matched=sum(bool(one.rule.matches) for one in everything),
        has_any=bool(everything),
        page=page,
        has_more=len(found) > (page + 1) * _ROWS,
    )
