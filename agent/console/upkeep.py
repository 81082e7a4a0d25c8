"""The pages about the agent itself: models and health."""

import math
from statistics import fmean
from urllib.parse import quote

from starlette.responses import Response

from agent.console.charts import Chart, line_chart
from agent.console.rendering import NAME_COOKIE, Visit
from agent.grouping import grouped
from agent.health import LOSS_PREFIXES, DamageCheck, read_status
from agent.models import versions
from agent.models.lessons import command_of, learn_again, learning_of, lessons_of, outcomes_under
from agent.presentation import counted, timestamp
from agent.store import members, rejections, scores
from agent.store.database import Database
from agent.store.label_outcomes import LEVELS
from agent.store.model_history import ModelDecision
from agent.store.settings import DRIFT, PROMOTIONS
from agent.triage.labels.answers import MAX_ANALYST_CHARACTERS
from agent.users import current_user
from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError

_DRIFT_POINTS = 40
_DRIFT_BATCHES = 2000
_REJECTIONS_SHOWN = 10
_LABELS_SHOWN = 30
# The list that a label is in, by its fate. Each is named as its count is in `Learning`.
_LISTS = {
    "set_aside": "set_aside",
    "not_learnt": "not_learnt",
    "held_back": "not_learnt",
    "new": "new",
    "asked_for": "new",
    "learnt": "learnt",
}

_check_damage = DamageCheck()


def model_versions(visit: Visit) -> Response:
    """Each detector's versions, with its quality and drift."""
    database = visit.database
    slots = grouped(versions.history(database), lambda entry: entry.slot)
    running = {slot: next((entry for entry in entries if entry.running), None) for slot, entries in slots.items()}
    charts = {slot: [_quality_chart(entries), _drift_chart(database, running[slot])] for slot, entries in slots.items()}
    learning, lessons, most = {}, {}, None if visit.given("all") else _LABELS_SHOWN
    for slot, model in versions.running_models(database).items():
        outcomes = outcomes_under(database, model)
        learning[slot] = learning_of(database, model, outcomes)
        by_list = grouped(outcomes, lambda outcome: _LISTS[outcome.fate])
        lessons[slot] = {name: lessons_of(database, by_list[name][:most]) for name in dict.fromkeys(_LISTS.values())}
    return visit.page(
        "models",
        learning=learning,
        lessons=lessons,
        levels=LEVELS,
        slots=dict(sorted(slots.items())),
        running=running,
        charts=charts,
        restorable=versions.restorable(database),
        drift=DRIFT.load(database),
    )


def _quality_chart(entries: list[ModelDecision]) -> Chart | None:
    """Of the versions that have not been rolled back."""
    last = {entry.version: entry for entry in reversed(entries) if entry.decision != "refused"}
    tuned = [entry for entry in last.values() if entry.decision == "promoted" and "labels_cost" in entry.figures]
    if not tuned:
        return None

    def errors(entry: ModelDecision, cases_of: str, when: str = "") -> float:
        return entry.figures[f"{cases_of}_misses{when}"] + entry.figures[f"{cases_of}_false_alarms{when}"]

    series = {
        name: [(0.0, errors(tuned[0], key, "_before")), *((entry.labels, errors(entry, key)) for entry in tuned)]
        for name, key in (("on the validation set", "validation"), ("on the labels, by cross-validation", "labels"))
    }
    most = max(entry.labels for entry in tuned)
    return line_chart("Errors against labels learnt from", series, ("0 labels", f"{most} labels"))


def _drift_chart(database: Database, running: ModelDecision | None) -> Chart | None:
    batches = scores.of_version(database, running.version, _DRIFT_BATCHES) if running else []
    in_order = [score for batch in batches for score in batch.scores]
    if not in_order:
        return None
    step = math.ceil(len(in_order) / _DRIFT_POINTS)
    means = [(float(start), fmean(in_order[start : start + step])) for start in range(0, len(in_order), step)]
    ends = timestamp(batches[0].time)[:16], timestamp(batches[-1].time)[:16]
    return line_chart("Mean score, in order of scoring", {"running version": means}, ends)


def ask_to_roll_back(visit: Visit) -> Response:
    """Say what a rollback would do, before it is done."""
    plan = versions.plan_rollback(visit.database, visit.given("slot"))
    paging = visit.paging(len(plan.set_aside))
    shown = [(label, command_of(label)) for label in paging.of(plan.set_aside)]
    return visit.page("rollback", plan=plan, shown=shown, paging=paging)


def relearn(visit: Visit) -> Response:
    """Have the next fine-tuning learn one label that was set aside, or all of a detector's."""
    return visit.done(learn_again(visit.database, visit.all_given("label"), visit.given("slot")))


def restore(visit: Visit) -> Response:
    """Run a version again that was rolled back."""
    versions.bring_back(visit.database, visit.given("version"), visit.analyst)
    return visit.done(f"{visit.given('version')} runs again.")


def roll_back(visit: Visit) -> Response:
    """Go back from the version that the page showed as running."""
    slot = visit.given("slot")
    if PROMOTIONS.load(visit.database).get(slot, [])[-1:] != [visit.given("version")]:
        raise InputError("that version is no longer the running one")
    done = versions.roll_back(visit.database, slot, visit.analyst)
    aside = f" That set aside {counted(len(done.set_aside), 'label')}." if done.set_aside else ""
    return visit.done(f"{done.version} is rolled back; {done.successor} runs.{aside}")


def health(visit: Visit) -> Response:
    """The status, the counters and the fleet."""
    status = read_status(visit.database, _check_damage(visit.database))
    losses = {name: count for name, count in status.counters.items() if name.startswith(LOSS_PREFIXES)}
    others = {name: count for name, count in status.counters.items() if name not in losses}
    rejected = rejections.recent(visit.database, _REJECTIONS_SHOWN + 1)
    return visit.page(
        "health",
        now=status,
        losses=losses,
        others=others,
        rejections=rejected[:_REJECTIONS_SHOWN],
        has_more_rejections=len(rejected) > _REJECTIONS_SHOWN,
        fleet=members.everyone(visit.database),
    )


def rejected_input(visit: Visit) -> Response:
    """Every explanation that is kept."""
    kept = rejections.recent(visit.database, rejections.MAX_REJECTIONS)
    paging = visit.paging(len(kept))
    return visit.page("rejections", rejections=paging.of(kept), paging=paging)


def set_analyst(visit: Visit) -> Response:
    """Remember the name that this browser's answers carry."""
    name = visit.given("name")[:MAX_ANALYST_CHARACTERS]
    response = visit.done(f"Your answers now carry the name {name or current_user()}.")
    response.set_cookie(NAME_COOKIE, quote(name), max_age=365 * DAY_SECONDS, samesite="strict")
    return response
