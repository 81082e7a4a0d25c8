"""The gate's last step, for every candidate: it must spare harmless commands in the answers' wrappings.

The answers that it must go without for that may well be true. So they only wait, and each later model tries them again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from agent.detection.harmless import ALLOWED_SHARE, Harm, HarmlessTrial
from agent.detection.model import Model
from agent.detection.terms import Array
from feature_spec.spec import load_spec
from trainer.site.candidates import Candidate, Candidates
from trainer.site.gate import Decision, cost_objection
from trainer.site.rows import Rows

# Each round leaves out the answers that make up this share of the pull on the flagged commands.
_LEFT_OUT_PULL, _MOST_ROUNDS = 0.4, 6

# A model that is cut down until it passes is fitted to the trial's own commands, so it has to pass by more.
_SHARE_ONCE_FAILED = ALLOWED_SHARE * 2 / 3
_WRAPPING_LEARNT = "the model would learn how the attacks were started and not what they did"

HarmsOf = Callable[[Candidate], list[Harm]]


def spare_harmless(
    candidates: Candidates,
    decision: Decision,
    is_waiting: Array,
    is_running: Array,
    trial: HarmlessTrial,
    model_of: Callable[[Candidate], Model],
) -> Decision:
    """The decision with as many answers as do no harm. Those that the running model has are the last to go."""
    passed = decision.candidate
    again = is_waiting & ~np.isin(np.arange(len(is_waiting)), list(decision.unteachable))
    wanted = candidates.make(passed.included | again) if again.any() else passed
    harms = trial.harms(model_of(wanted)) if wanted.included.any() else []
    too_costly = cost_objection(candidates, wanted, passed) if again.any() else ""
    if not harms and not too_costly:
        return replace(decision, candidate=wanted)

    def harms_of(candidate: Candidate) -> list[Harm]:
        return trial.harms(model_of(candidate), _SHARE_ONCE_FAILED if harms else ALLOWED_SHARE)

    def smaller_ones() -> Iterator[Candidate]:
        if harms:
            yield _without_the_cause(candidates, wanted, is_running, harms_of)
        yield passed
        yield candidates.make(wanted.included & is_running)

    # What is left may be one-sided the other way, so its costs are checked too.
    sound = (one for one in smaller_ones() if not harms_of(one) and not cost_objection(candidates, one, one))
    spared = next(sound, None) or candidates.make(np.zeros_like(is_running))
    why = f"{_WRAPPING_LEARNT}: {harms[0].in_words}" if harms else f"otherwise, {too_costly}"
    waiting = frozenset(np.flatnonzero(wanted.included & ~spared.included).tolist())
    return replace(decision, candidate=spared, waiting=waiting, why_waiting=why)


def _without_the_cause(candidates: Candidates, candidate: Candidate, is_running: Array, harms_of: HarmsOf) -> Candidate:
    attacks = candidate.included & (candidates.site.verdicts == 1)
    for suspects in (attacks & ~is_running, attacks):
        without_any = candidates.make(candidate.included & ~suspects)
        if not harms_of(without_any):
            break
    else:
        return candidates.make(np.zeros_like(attacks))
    for _ in range(_MOST_ROUNDS):
        if not (harms := harms_of(candidate)):
            return candidate
        included = candidate.included.copy()
        included[_pulling_hardest(candidates, candidate, harms, suspects & included)] = False
        candidate = candidates.make(included)
    return without_any if harms_of(candidate) else candidate


def _pulling_hardest(candidates: Candidates, candidate: Candidate, harms: list[Harm], suspects: Array) -> Array:
    """An answer pulls a command up by the terms that they share, and by how much it had to teach the model."""
    base, vectors = candidates.base, [vector for harm in harms for vector in harm.vectors]
    spec = load_spec(base.manifest.spec)
    rows = Rows(base.matrix(spec.features(dict(facts)) for facts, _ in vectors), [words for _, words in vectors])
    likeness = candidates.likeness(candidates.improver.prepare(rows, of_site=True), np.zeros(len(rows)))
    margins = candidates.answers.margins + candidates.answers.terms @ candidate.weights
    places = np.flatnonzero(suspects)
    pulls = (likeness * expit(-margins).mean(axis=1))[places].clip(min=0)
    order = np.argsort(-pulls, kind="stable")
    return places[order[: np.searchsorted(np.cumsum(pulls[order]), _LEFT_OUT_PULL * pulls.sum()) + 1]]
