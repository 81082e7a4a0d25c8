"""`vedette-train finetune`: from the labels in a state folder to a new running model."""

import os
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from agent.detection.case import digest
from agent.detection.model import Model
from agent.models import versions as model_versions
from agent.models.files import MEMORY, save_model
from agent.models.gate.costs import MISS_COST, miss_cost_at
from agent.models.gate.harmless import HarmlessTrial, leeway_at
from agent.models.lessons import outcomes_under
from agent.presentation import counted
from agent.store import label_outcomes, model_history, private_files, site_sample
from agent.store import labels as stored_labels
from agent.store.database import Database
from agent.store.label_outcomes import LabelOutcome
from agent.store.model_history import Forecast
from agent.store.settings import DRIFT, FALSE_ALARM_BUDGET, LAST_ATTEMPTS
from agent.triage.forecast.recent import RecentWork
from agent.triage.recording.reranking import rank_again
from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError
from feature_spec.harmless.wrapping import wrappings_in
from trainer.site.base_model import base_of
from trainer.site.job import WRAPPINGS_TRIED, Job
from trainer.site.trying import site_model, try_on_site, without_swamping

DUE_AFTER_SECONDS = DAY_SECONDS
_ADVICE = "Each fine-tuning tries it again, and answers on some of the processes or reports that would change will help"


@dataclass
class Result:
    """What came of one detector's fine-tuning."""

    slot: str
    decision: str
    reason: str
    version: str = ""
    labels: list[LabelOutcome] = field(default_factory=list)
    # What the new model changes; or, if it was refused, what it would have changed.
    forecast: Forecast | None = None


def finetune(
    database: Database, min_labels: int, only: str | None = None, if_due: bool = False, again: bool = False
) -> list[Result]:
    """Rebuild each running model, or `only` one, that has enough new labels. `again` forgets earlier refusals."""
    lock = private_files.lock(database.path("trainer.lock"), "trainer")
    database.notice_restores()
    try:
        running = model_versions.running_models(database)
        if only and only not in running:
            raise InputError(f"there is no detector {only!r}; there are {', '.join(running)}")
        chosen = [model for slot, model in running.items() if only in (None, slot)]
        results = [_finetune_slot(database, model, min_labels, if_due, again) for model in chosen]
        rank_again(database)
        return results
    finally:
        os.close(lock)


def _finetune_slot(database: Database, running: Model, min_labels: int, if_due: bool, again: bool) -> Result:
    slot = running.manifest.slot
    labels = [label for label in reversed(stored_labels.in_force(database, slot)) if label.case]
    outcomes = {outcome.label_id: outcome for outcome in outcomes_under(database, running)}
    unlearnt = {key: one for key, one in outcomes.items() if one.fate in ("not_learnt", "held_back") and not again}
    aside = {key: one for key, one in outcomes.items() if one.fate == "set_aside"}
    usable, budget = [label for label in labels if label.id not in aside], FALSE_ALARM_BUDGET.load(database)
    try:
        base = base_of(database, running)
        job = Job(running, base, usable, unlearnt, budget, miss_cost_at(database), again, outcomes)
        if not job.why_stale and (why := _why_not_now(database, job, 1 if again else min_labels, if_due)):
            return Result(slot, "skipped", why, labels=list(aside.values()))
        # The same attempt is not made twice: it was refused, or an analyst has rolled it back.
        versions = (running.manifest.version, job.base.model.manifest.version)
        # An attempt that was made before the gate tried harmless commands does not count as this one.
        untried = [WRAPPINGS_TRIED] if job.is_untried else []
        attempt = digest(*versions, f"{job.budget} {job.miss_cost}", *(label.id for label in labels), *untried)
        if LAST_ATTEMPTS.load(database).get(slot) == attempt and not again:
            return Result(
                slot, "skipped", "these labels have been tried on this model already", labels=[*aside.values()]
            )
        result = _rebuild(database, job)
        result.labels[:0] = aside.values()
    except InputError as error:
        return Result(slot, "failed", str(error))
    LAST_ATTEMPTS.save(database, LAST_ATTEMPTS.load(database) | {slot: attempt})
    return result


def _why_not_now(database: Database, job: Job, min_labels: int, if_due: bool) -> str:
    if any(outcome.fate == "asked_for" for outcome in job.outcomes.values()):
        return ""
    manifest = job.running.manifest
    drift = DRIFT.load(database).get(manifest.slot)
    drifting = drift is not None and drift.drifting and drift.version == manifest.version
    earlier = [
        one for one in model_history.everything(database) if (one.slot, one.source) == (manifest.slot, "finetune")
    ]
    if if_due and not drifting and time.time() - max((one.time or 0 for one in earlier), default=0) < DUE_AFTER_SECONDS:
        return "fine-tuned less than a day ago, and no drift since"
    needed = 1 if drifting else min_labels
    return f"{counted(sum(job.new), 'new label')}, and {needed} needed" if sum(job.new) < needed else ""


def _rebuild(database: Database, job: Job) -> Result:
    # Imported here, so that a timer's run with nothing to do does not pay for SciPy and torch.
    from trainer.site.candidates import Candidates
    from trainer.site.choice import choose
    from trainer.site.contrast import contrast_to
    from trainer.site.likeness import moved_with
    from trainer.site.report import figures_of, outcomes_of, summary_of
    from trainer.site.rows import read_base_memory, read_site
    from trainer.site.waiting import spare_harmless

    base, slot = job.base.model, job.running.manifest.slot
    snapshots = [label.case.snapshot for label in job.labels if label.case]
    verdicts = np.array([label.verdict == "malicious" for label in job.labels], int)
    site = read_site(base, snapshots, verdicts, site_sample.of_spec(database, base.manifest.spec))
    memory = read_base_memory(base, job.base.folder, job.miss_cost)
    candidates = Candidates(base, site, memory, contrast_to(base, snapshots, verdicts))
    trial = HarmlessTrial(base, wrappings_in(snapshots), leeway_at(database))
    # The running model may alert on harmless commands too: in a wrapping of the new answers, or if it was never tried.
    is_harmful = bool(job.running.site and job.running.manifest.labels and trial.harms(job.running))
    # Only if no gate has tried it: otherwise a wrong batch could lower the bar by bringing a new wrapping.
    is_discredited = is_harmful and job.is_untried
    if is_discredited:
        # Dismissals of its false alarms may have been refused for contradicting it. They are judged afresh.
        dismissals = {label.id for label in job.labels if label.verdict == "benign"} & job.held_back.keys()
        job.unlearnt = {key: outcome for key, outcome in job.unlearnt.items() if key not in dismissals}
    is_new, held_back = np.array(job.new, bool), job.held_back
    is_held_back, is_running = job.among(held_back), job.among(job.running.manifest.labels)
    is_running &= ~(is_discredited & (verdicts == 1))
    is_waiting = ~(is_new | is_held_back | is_running)
    choice = choose(candidates, job.labels, is_new, is_held_back | is_waiting, job.vouched_for)
    choice = spare_harmless(candidates, choice, is_waiting, is_running, trial, partial(site_model, job, candidates))

    recent = RecentWork(database, base)
    if job.budget or job.miss_cost != MISS_COST:
        job.untaught = site_model(job, candidates, candidates.make(np.zeros_like(is_new)))
    wanted = tried = try_on_site(job, candidates, choice.candidate, recent)
    if wanted.objection:
        tried = without_swamping(job, candidates, wanted, is_running, trial, recent)
        why = f"a model with it was refused, since {wanted.objection}. {_ADVICE}"
        for row in np.flatnonzero(wanted.candidate.included & ~tried.candidate.included):
            label = job.labels[row]
            held_back[label.id] = LabelOutcome(label.id, label.case_id, "not_learnt", why)
        choice.candidate = tried.candidate

    model = tried.model
    left_out = {job.labels[row].id for row in (*choice.held_back, *choice.waiting)} | held_back.keys()
    model.manifest.labels = [label.id for label in job.labels if label.id not in left_out]
    model.manifest.figures = figures_of(candidates, choice.candidate)
    model.manifest.figures |= {"budget": job.budget, "miss_cost": job.miss_cost, WRAPPINGS_TRIED: len(trial)}
    outcomes = outcomes_of(job.labels, candidates, choice, recent.decisions(model, snapshots), held_back)
    added = [job.labels[row] for row in np.flatnonzero(choice.candidate.included & ~is_running)]
    moved = moved_with(list(recent.moves(job.running, model)), added, recent)
    by_label = {key: one.moved for key, one in job.outcomes.items()}
    by_label.update(zip((label.id for label in added), moved, strict=True))
    for outcome in outcomes:
        outcome.moved = by_label.get(outcome.label_id, 0)
    learns_more = bool((choice.candidate.included & (is_new | is_waiting)).any())
    why_stale = "the model before it alerted on harmless commands" if is_harmful else job.why_stale
    promoted, forecast = learns_more or bool(why_stale), tried.forecast
    swamping = wanted.objection if tried is not wanted else ""
    if swamping and not promoted:
        choice.refusal = choice.refusal or swamping
    why_less = f"with all the labels, {swamping}" if swamping and promoted else ""
    reason = summary_of(candidates, choice, outcomes, why_less, why_stale)
    if not promoted:
        refused = wanted.candidate.included | (is_new | is_waiting) & ~np.isin(
            range(len(is_new)), [*choice.unteachable]
        )
        forecast = (wanted if swamping else try_on_site(job, candidates, candidates.make(refused), recent)).forecast
    with tempfile.TemporaryDirectory() as scratch, database.transaction():
        save_model(model, Path(scratch))
        shutil.copyfile(job.base.folder / MEMORY, Path(scratch, MEMORY))
        if model_versions.running_models(database)[slot].manifest.version != job.running.manifest.version:
            return Result(slot, "skipped", "the running model changed during training")
        if promoted:
            model_versions.install(database, Path(scratch), "finetune", reason, forecast)
        else:
            model_versions.log_decision(database, model, "finetune", "refused", reason, forecast)
            # The running model is unchanged, and so is what it made of its own labels.
            outcomes = [
                job.outcomes[one.label_id] if kept else one for one, kept in zip(outcomes, is_running, strict=True)
            ]
        label_outcomes.save(database, (model if promoted else job.running).manifest.version, outcomes)
    return Result(slot, "promoted" if promoted else "refused", reason, model.manifest.version, outcomes, forecast)
