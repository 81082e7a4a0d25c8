"""Ranks the queue again when a model changes, and adds the sampled processes that the new model doubts."""

import msgspec

from agent.detection.case import Case
from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.models.versions import running_models, versions_of
from agent.store import cases, site_sample
from agent.store import queue as queue_rows
from agent.store.database import Database
from agent.store.settings import AGENT, RANKED_BY
from agent.triage.cases import queue
from agent.triage.recording.recorder import Recorder, recording


def next_questions(database: Database, most: int | None = None) -> list[Case]:
    """The queue as the running models rank it. By default, as many as today's budget has left."""
    rank_again(database)
    return queue.ranked_cases(database, most)


def rank_again(database: Database) -> None:
    """If a model has changed, judge its queue items again, and add what it now doubts in the site's sample."""
    models, ranked_by = running_models(database), RANKED_BY.load(database)
    changed = [model for slot, model in models.items() if ranked_by.get(slot) != model.manifest.version]
    if not changed:
        return
    # Scoring the sample takes a second or so, and the daemon must not wait for that.
    doubted = [found for model in changed if model.site for found in _most_doubted(database, model)]
    with recording(database) as recorder:
        _judge_items_again(database, {model.manifest.slot: model for model in changed})
        _add_questions(database, recorder, doubted)
        RANKED_BY.save(database, versions_of(models))


def _judge_items_again(database: Database, models: dict[str, Model]) -> None:
    judge = Judge(models)
    for row in queue_rows.ranked(database):
        record, old = cases.find(database, row.case_id), cases.body(database, row.case_id)
        if record and old and old.slot in models and old.model != models[old.slot].manifest.version:
            (new,) = judge.cases_of([old.snapshot])
            # It stays a question even if it would alert now. Only new events raise findings; a new model does not.
            why = new.why if new.level == "unsure" and old.why not in ("audit", "second_opinion") else old.why
            case = msgspec.structs.replace(new, level="unsure", why=why)
            cases.save(database, record, case)
            queue_rows.save(database, queue.row_for(record.group_id, case))


def _most_doubted(database: Database, model: Model) -> list[tuple[Case, str]]:
    """Cases from the sample, each with the fleet member that saw it."""
    rows, judge = site_sample.of_spec(database, model.manifest.spec), Judge({model.manifest.slot: model})
    priorities = judge.priorities([row.snapshot for row in rows])
    # More than a day's worth, since some will be labelled or queued already.
    best = sorted(range(len(rows)), key=lambda place: -priorities[place])[: 6 * AGENT.load(database).queue.daily_budget]
    judged = judge.cases_of(rows[place].snapshot for place in best)
    return [(case, rows[place].agent) for case, place in zip(judged, best, strict=True)]


def _add_questions(database: Database, recorder: Recorder, doubted: list[tuple[Case, str]]) -> None:
    """Only those that would come up within a day, so that the queue does not grow with each model."""
    budget = AGENT.load(database).queue.daily_budget
    waiting = sorted((row.priority for row in queue_rows.ranked(database) if not row.skipped), reverse=True)
    fresh = [(case, agent) for case, agent in doubted if not cases.find(database, case.id)]
    for added, (case, agent) in enumerate(sorted(fresh, key=lambda pair: -pair[0].priority)[:budget]):
        if sum(priority >= case.priority for priority in waiting[:budget]) + added < budget:
            recorder.record([msgspec.structs.replace(case, level="unsure", why="looked_back")], agent)
