"""Chooses the answers that must wait, because with them the model would alert on harmless commands.

Such answers may well be true, so they are not refused: each later fine-tuning tries them again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np
from scipy.special import expit

from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.gate.harmless import Harm, HarmlessTrial
from feature_spec.spec import load_spec
from trainer.site.candidates import Candidate, Candidates
from trainer.site.choice import Choice
from trainer.site.rows import Rows

# Each round leaves out the answers that are most to blame, until they make up this share of the blame.
_LEFT_OUT_BLAME, _MOST_ROUNDS = 0.4, 6
_WRAPPING_LEARNT = "the model would learn how the attacks were started and not what they did"

HarmsOf = Callable[[Candidate], list[Harm]]


def spare_harmless(
    candidates: Candidates,
    choice: Choice,
    is_waiting: Array,
    is_running: Array,
    trial: HarmlessTrial,
    model_of: Callable[[Candidate], Model],
) -> Choice:
    """The choice with as many answers as do no harm. Those that the running model has are the last to go."""
    passed = choice.candidate
    again = is_waiting & ~np.isin(np.arange(len(is_waiting)), list(choice.unteachable))
    wanted = candidates.make(passed.included | again) if again.any() else passed
    harms = trial.harms(model_of(wanted)) if wanted.included.any() else []
    too_costly = candidates.objection_to(wanted, passed) if again.any() else ""
    if not harms and not too_costly:
        return replace(choice, candidate=wanted)

    def harms_of(candidate: Candidate) -> list[Harm]:
        return trial.harms(model_of(candidate), is_strict=bool(harms))

    def smaller_ones() -> Iterator[Candidate]:
        if harms:
            yield _without_the_cause(candidates, wanted, is_running, harms_of)
        yield passed
        yield candidates.make(wanted.included & is_running)

    # Without those attacks, the benign answers may make the model miss too much. So the costs are checked too.
    sound = (one for one in smaller_ones() if not harms_of(one) and not candidates.objection_to(one, one))
    spared = next(sound, None) or candidates.make(np.zeros_like(is_running))
    why = f"{_WRAPPING_LEARNT}: {harms[0].in_words}" if harms else f"otherwise, {too_costly}"
    waiting = frozenset(np.flatnonzero(wanted.included & ~spared.included).tolist())
    return replace(choice, candidate=spared, waiting=waiting, why_waiting=why)


def _without_the_cause(candidates: Candidates, candidate: Candidate, is_running: Array, harms_of: HarmsOf) -> Candidate:
    """Leaves out malicious answers, a few at a time: new ones if that can be enough, or else any."""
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
        included[_most_to_blame(candidates, candidate, harms, suspects & included)] = False
        candidate = candidates.make(included)
    return without_any if harms_of(candidate) else candidate


def _most_to_blame(candidates: Candidates, candidate: Candidate, harms: list[Harm], suspects: Array) -> Array:
    """An answer's blame grows with the terms that it shares with the flagged commands, and with how low it scored."""
    base, vectors = candidates.base, [vector for harm in harms for vector in harm.vectors]
    spec = load_spec(base.manifest.spec)
    rows = Rows(base.matrix(spec.features(dict(facts)) for facts, _ in vectors), [words for _, words in vectors])
    likeness = candidates.likeness(candidates.improver.prepare(rows, of_site=True), np.zeros(len(rows)))
    margins = candidates.answers.margins + candidates.answers.terms @ candidate.weights
    places = np.flatnonzero(suspects)
    blame = (likeness * expit(-margins).mean(axis=1))[places].clip(min=0)
    order = np.argsort(-blame, kind="stable")
    return places[order[: np.searchsorted(np.cumsum(blame[order]), _LEFT_OUT_BLAME * blame.sum()) + 1]]
