"""The pages about the agent itself: suppressions, models and health."""

import time
from array import array
from statistics import fmean
from typing import Any
from urllib.parse import quote

from starlette.responses import Response

from agent.config import SuppressionRule
from agent.console.charts import Chart, line_chart
from agent.console.rendering import ANALYST_COOKIE, Visit
from agent.detection.case import decode_case
from agent.presentation import timestamp
from agent.store import answers, models
from agent.store.database import Database
from agent.store.status import LOSS_PREFIXES, fleet_status, read_status, recent_rejections
from agent.store.suppressions import all_suppressions, hidden_counts
from feature_spec.errors import InputError

_DRIFT_POINTS = 40
_DRIFT_BATCHES = 2000


def suppressions(visit: Visit) -> Response:
    database, rules = visit.database, all_suppressions(visit.database)
    query = "SELECT body FROM cases JOIN case_bodies USING (uid) WHERE suppression = ? LIMIT 20"
    hidden = {rule.id: [decode_case(body) for (body,) in database.rows(query, rule.id)] for rule in rules}
    suggested = timestamp(time.time() + 30 * 86400)[:10]
    return visit.page(
        "suppressions", rules=rules, hidden=hidden, counts=hidden_counts(database), now=time.time(), suggested=suggested
    )


def add_suppression(visit: Visit) -> Response:
    try:
        rule = SuppressionRule(**{name: visit.given(name)[:500] for name in SuppressionRule.__struct_fields__})
        rule.require_in_future()
    except ValueError as error:
        raise InputError(str(error).replace("`", "")) from error
    return visit.done(f"Added; it hides {answers.suppress(visit.database, rule, visit.analyst):,} now.")


def lift_suppression(visit: Visit) -> Response:
    return visit.done(f"Removed; {answers.lift_suppression(visit.database, visit.number('id')):,} came back.")


def model_versions(visit: Visit) -> Response:
    database, slots = visit.database, dict[str, list[dict[str, Any]]]()
    for entry in models.history(database):
        slots.setdefault(entry["slot"], []).append(entry)
    running = {slot: next((entry for entry in entries if entry["running"]), None) for slot, entries in slots.items()}
    charts = {slot: [_quality_chart(entries), _drift_chart(database, running[slot])] for slot, entries in slots.items()}
    return visit.page(
        "models", slots=dict(sorted(slots.items())), running=running, charts=charts, drift=database.setting("drift", {})
    )


def _quality_chart(entries: list[dict[str, Any]]) -> Chart | None:
    tuned = [
        entry for entry in reversed(entries) if entry["decision"] == "promoted" and "labels_cost" in entry["figures"]
    ]
    if not tuned:
        return None
    series = {}
    for name, key in (("on the validation set", "validation"), ("on the labels", "labels")):
        errors = [(entry["labels"], entry["figures"], "") for entry in tuned]
        series[name] = [
            (labels, figures[f"{key}_misses{when}"] + figures[f"{key}_false_alarms{when}"])
            for labels, figures, when in [(0, tuned[0]["figures"], "_before"), *errors]
        ]
    return line_chart(
        "Errors against labels learnt from", series, ("0 labels", f"{max(entry['labels'] for entry in tuned)} labels")
    )


def _drift_chart(database: Database, running: dict[str, Any] | None) -> Chart | None:
    query = "SELECT time, scores FROM scores WHERE version = ? ORDER BY id DESC LIMIT ?"
    rows = database.rows(query, running["version"], _DRIFT_BATCHES)[::-1] if running else []
    if not rows:
        return None
    scores = array("f", b"".join(row["scores"] for row in rows))
    step = -(-len(scores) // _DRIFT_POINTS)
    means = [(float(start), fmean(scores[start : start + step])) for start in range(0, len(scores), step)]
    return line_chart(
        "Mean score, in order of scoring",
        {"running version": means},
        (timestamp(rows[0]["time"])[:16], timestamp(rows[-1]["time"])[:16]),
    )


def roll_back(visit: Visit) -> Response:
    slot = visit.given("slot")
    if models.promotions(visit.database).get(slot, [])[-1:] != [visit.given("version")]:
        raise InputError("that version is no longer the running one")
    undone, running = models.roll_back(visit.database, slot, visit.analyst)
    return visit.done(f"{undone} is rolled back; {running} runs.")


def health(visit: Visit) -> Response:
    status = read_status(visit.database)
    losses = {name: count for name, count in status["counters"].items() if name.startswith(LOSS_PREFIXES)}
    others = {name: count for name, count in status["counters"].items() if name not in losses}
    rejections, fleet = recent_rejections(visit.database, 10), fleet_status(visit.database)
    return visit.page("health", now=status, losses=losses, others=others, rejections=rejections, fleet=fleet)


def set_analyst(visit: Visit) -> Response:
    response = visit.done("Your answers now carry that name.")
    response.set_cookie(
        ANALYST_COOKIE, quote(visit.given("name")[:100]), max_age=365 * 86400, httponly=True, samesite="strict"
    )
    return response
