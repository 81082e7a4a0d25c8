"""The page of users' rules."""

from starlette.responses import Response

from agent.console.rendering import Visit
from agent.models.versions import running_models
from agent.store.filters import searchable, words_of
from agent.store.rule_records import PROBLEMS
from agent.triage.labels.rule_standing import add_lessons, standings

_ROWS = 100


def rules(visit: Visit) -> Response:
    """Each rule's matches, its precision against labels, and what was learnt."""
    everything, words = standings(visit.database), words_of(visit.given("search"))
    texts = (
        searchable(f"{one.rule.title} {one.rule.id} {one.rule.author} {one.rule.level} {one.rule.file}")
        for one in everything
    )
    found = [one for one, text in zip(everything, texts, strict=True) if all(word in text for word in words)]
    paging = visit.paging(len(found), _ROWS)
    shown = list(paging.of(found))
    if model := running_models(visit.database).get("intrusion"):
        add_lessons(shown, model)
    return visit.page(
        "rules",
        shown=shown,
        problems=PROBLEMS.load(visit.database),
        in_force=sum(bool(one.rule.in_force) for one in everything),
        matched=sum(bool(one.rule.matches) for one in everything),
        has_any=bool(everything),
        paging=paging,
    )
