"""`vedette-train finetune`: from the labels in a state folder to a new running model."""

import copy
import os
import shutil
import tempfile
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agent.detection.case import digest
from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models import versions as model_versions
from agent.models.files import MEMORY, save_model
from agent.models.gate.costs import MISS_COST, miss_cost_at
from agent.models.gate.harmless import HarmlessTrial, leeway_at
from agent.models.gate.workload import has_few_more_questions
from agent.models.lessons import outcomes_under
from agent.presentation import counted
from agent.store import label_outcomes, model_history, private_files, site_sample
from agent.store import labels as stored_labels
from agent.store.database import Database
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from agent.store.model_history import Forecast
from agent.store.settings import DRIFT, FALSE_ALARM_BUDGET, LAST_ATTEMPTS
from agent.triage.forecast.recent import RecentWork
from agent.triage.recording.reranking import rank_again
from feature_spec.errors import InputError
from feature_spec.harmless.wrapping import wrappings_in
from trainer.site.base_model import BaseModel, base_of

if TYPE_CHECKING:
    from trainer.site.candidates import Candidate, Candidates

DUE_AFTER_SECONDS = 24 * 3600
# Among a model's figures: in how many wrappings the gate tried harmless commands.
WRAPPINGS_TRIED = "wrappings_tried"
# The question margins that are tried after the base model's own. Below zero, a process is not asked about though the
# policies lean a little to attack, so the last ones are only to save a model from refusal.
_MARGINS, _LAST_MARGINS = (0.3, 0.2, 0.1, 0.05), (-0.1, -0.25, -0.5)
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


@dataclass
class _Job:
    running: Model
    base: BaseModel
    # Oldest first, without those that a rollback has set aside.
    labels: list[Label]
    # By label: the outcomes of those that the last attempt did not learn.
    unlearnt: dict[str, LabelOutcome]
    budget: float
    miss_cost: float
    vouched_for: bool
    # By label: how each stands with the running model.
    outcomes: dict[str, LabelOutcome]
    # Under a budget or a cost of the site's own: the model that would keep to it with no labels.
    untaught: Model | None = None

    @property
    def held_back(self) -> dict[str, LabelOutcome]:
        """The labels that a gate has refused."""
        return {key: outcome for key, outcome in self.unlearnt.items() if outcome.fate == "held_back"}

    def among(self, ids: Iterable[str]) -> Array:
        """For each label: whether it is one of these."""
        wanted = set(ids)
        return np.array([label.id in wanted for label in self.labels], bool)

    @property
    def has_new_base(self) -> bool:
        """Whether the running model is built on an earlier one."""
        manifest = self.running.manifest
        return (manifest.base.version if manifest.base else manifest.version) != self.base.model.manifest.version

    @property
    def is_untried(self) -> bool:
        """Whether the running model is a site's that no gate has tried on harmless commands."""
        return bool(self.running.site) and WRAPPINGS_TRIED not in self.running.manifest.figures

    @property
    def new(self) -> list[bool]:
        """For each label: whether no gate has passed or refused it yet, on this base."""
        judged = {*self.unlearnt, *(() if self.has_new_base else self.running.manifest.labels)}
        return [label.id not in judged for label in self.labels]

    @property
    def why_stale(self) -> str:
        """What makes the running model out of date, however few labels are new."""
        manifest = self.running.manifest
        if self.has_new_base:
            return f"it is built on {self.base.model.manifest.version} now"
        if set(manifest.labels if manifest.base else ()) - {label.id for label in self.labels}:
            return "labels that were undone or corrected are forgotten"
        if self.is_untried:
            return "it had not been tried on harmless commands"
        if manifest.figures.get("miss_cost", MISS_COST) != self.miss_cost:
            return "the cost of a miss has changed"
        return "the false-alarm budget has changed" if manifest.figures.get("budget", 0) != self.budget else ""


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
        job = _Job(running, base, usable, unlearnt, budget, miss_cost_at(database), again, outcomes)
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


def _why_not_now(database: Database, job: _Job, min_labels: int, if_due: bool) -> str:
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


def _rebuild(database: Database, job: _Job) -> Result:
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
    choice = spare_harmless(candidates, choice, is_waiting, is_running, trial, partial(_site_model, job, candidates))

    recent = RecentWork(database, base)
    if job.budget or job.miss_cost != MISS_COST:
        job.untaught = _site_model(job, candidates, candidates.make(np.zeros_like(is_new)))
    wanted = tried = _try_on_site(job, candidates, choice.candidate, recent)
    if wanted.objection:
        tried = _without_swamping(job, candidates, wanted, is_running, trial, recent)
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
        forecast = (wanted if swamping else _try_on_site(job, candidates, candidates.make(refused), recent)).forecast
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


def _site_model(job: _Job, candidates: "Candidates", candidate: "Candidate") -> Model:
    model = copy.deepcopy(job.base.model)
    manifest = model.manifest
    manifest.parent, manifest.base = job.running.manifest.version, job.base.as_base()
    if job.budget:
        # A stated budget holds for every process, so none has a head start.
        model.site = candidates.preparer.export(candidate.taught, 0)
        shift = candidate.traffic.shift_for_budget(job.budget)
        manifest.thresholds.alert = candidates.threshold(candidate.taught, shift)
    elif candidate.taught.networks:
        model.site = candidates.preparer.export(candidate.taught, candidate.head_start)
        manifest.thresholds.alert = candidate.threshold
    return model


class _Tried(NamedTuple):
    """A candidate as a model, with what it would change at the site and what the gate says to that."""

    candidate: "Candidate"
    model: Model
    forecast: Forecast
    objection: str


def _try_on_site(job: _Job, candidates: "Candidates", candidate: "Candidate", recent: RecentWork) -> _Tried:
    model = _site_model(job, candidates, candidate)
    model.manifest.labels = [job.labels[row].id for row in np.flatnonzero(candidate.included)]
    if model.site:
        _narrow_margin(job, model, recent)
    return _Tried(candidate, model, recent.forecast(job.running, model), _objection(job, model, recent))


def _objection(job: _Job, model: Model, recent: RecentWork) -> str:
    # A model that is out of date has to go, even if the site then has as much work as with no labels at all.
    if job.why_stale and not recent.objection(recent.forecast(job.untaught or job.base.model, model)):
        return ""
    return recent.objection(recent.forecast(job.running, model))


def _narrow_margin(job: _Job, model: Model, recent: RecentWork) -> None:
    """Learnt words bring many processes near the boundary. Narrows the margin in which those are asked about.

    The questions are held to the base model's too, or they could grow a little with each fine-tuning.
    """
    thresholds, widest = model.manifest.thresholds, dict[float, float]()
    for margin in (thresholds.margin, *(one for one in (*_MARGINS, *_LAST_MARGINS) if one < thresholds.margin)):
        thresholds.margin = margin
        forecast = recent.forecast(job.base.model, model)
        # A margin that spares no further question is of no use.
        thresholds.margin = widest.setdefault(forecast.after.questions, margin)
        is_enough = margin <= _MARGINS[-1] or has_few_more_questions(forecast, recent.daily_budget)
        if is_enough and not _objection(job, model, recent):
            return


def _without_swamping(
    job: _Job, candidates: "Candidates", wanted: _Tried, is_running: Array, trial: HarmlessTrial, recent: RecentWork
) -> _Tried:
    """Leaves out ever more answers: the new attacks most to blame, all new attacks, all that are new, and then all."""
    from trainer.site.likeness import most_to_blame

    included, attacks = wanted.candidate.included, np.array([one.verdict == "malicious" for one in job.labels], bool)
    suspects = np.flatnonzero(included & attacks & ~is_running)
    moves = list(recent.moves(job.running, wanted.model))
    blamed = suspects[most_to_blame(moves, [job.labels[row] for row in suspects], recent)]
    tried = wanted
    for left_out in (np.isin(range(len(included)), blamed), attacks & ~is_running, ~is_running, included):
        if (tried.candidate.included & left_out).any():
            tried = _try_on_site(job, candidates, candidates.make(included & ~left_out), recent)
            adds_nothing = not (job.why_stale or (tried.candidate.included & ~is_running).any())
            is_sound = not (tried.objection or candidates.objection_to(tried.candidate, tried.candidate))
            if (adds_nothing or is_sound) and not trial.harms(tried.model):
                break
    return tried
