"""Tries a candidate on the site's recent work, and scales back one that would swamp the analyst."""

import copy
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.gate.harmless import HarmlessTrial
from agent.models.gate.workload import has_few_more_questions
from agent.store.model_history import Forecast
from agent.triage.forecast.recent import RecentWork
from trainer.site.job import Job

if TYPE_CHECKING:
    from trainer.site.candidates import Candidate, Candidates

# The question margins that are tried after the base model's own. Below zero, a process is not asked about though the
# policies lean a little to attack, so the last ones are only to save a model from refusal.
_MARGINS, _LAST_MARGINS = (0.3, 0.2, 0.1, 0.05), (-0.1, -0.25, -0.5)


def site_model(job: Job, candidates: "Candidates", candidate: "Candidate") -> Model:
    """A candidate as a model that can run."""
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


class Tried(NamedTuple):
    """A candidate as a model, with what it would change at the site and what the gate says to that."""

    candidate: "Candidate"
    model: Model
    forecast: Forecast
    objection: str


def try_on_site(job: Job, candidates: "Candidates", candidate: "Candidate", recent: RecentWork) -> Tried:
    """Judges the site's recent work with a candidate."""
    model = site_model(job, candidates, candidate)
    model.manifest.labels = [job.labels[row].id for row in np.flatnonzero(candidate.included)]
    if model.site:
        _narrow_margin(job, model, recent)
    return Tried(candidate, model, recent.forecast(job.running, model), _objection(job, model, recent))


def _objection(job: Job, model: Model, recent: RecentWork) -> str:
    # A model that is out of date has to go, even if the site then has as much work as with no labels at all.
    if job.why_stale and not recent.objection(recent.forecast(job.untaught or job.base.model, model)):
        return ""
    return recent.objection(recent.forecast(job.running, model))


def _narrow_margin(job: Job, model: Model, recent: RecentWork) -> None:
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


def without_swamping(
    job: Job, candidates: "Candidates", wanted: Tried, is_running: Array, trial: HarmlessTrial, recent: RecentWork
) -> Tried:
    """Leaves out ever more answers: the new attacks most to blame, all new attacks, all that are new, and then all."""
    from trainer.site.likeness import most_to_blame

    included, attacks = wanted.candidate.included, np.array([one.verdict == "malicious" for one in job.labels], bool)
    suspects = np.flatnonzero(included & attacks & ~is_running)
    moves = list(recent.moves(job.running, wanted.model))
    blamed = suspects[most_to_blame(moves, [job.labels[row] for row in suspects], recent)]
    tried = wanted
    for left_out in (np.isin(range(len(included)), blamed), attacks & ~is_running, ~is_running, included):
        if (tried.candidate.included & left_out).any():
            tried = try_on_site(job, candidates, candidates.make(included & ~left_out), recent)
            adds_nothing = not (job.why_stale or (tried.candidate.included & ~is_running).any())
            is_sound = not (tried.objection or candidates.objection_to(tried.candidate, tried.candidate))
            if (adds_nothing or is_sound) and not trial.harms(tried.model):
                break
    return tried
