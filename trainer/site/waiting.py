"""Keeps a model from alerting on harmless commands: by a higher threshold, by more contrast, or else by fewer answers.

Answers that are left out may well be true, so they are not refused. They wait: each later fine-tuning tries them again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.gate.harmless import Harm, HarmlessTrial
from trainer.site.candidates import Candidate, Candidates
from trainer.site.choice import Choice

# How often the contrast is stressed, and how far the threshold is raised: one step further each time.
_MOST_STRESSES, _CAUTIONS = 2, (0, 0.25, 0.5, 1)
_WRAPPING_LEARNT = "the model would learn how the attacks were started and not what they did"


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

    def others() -> Iterator[Candidate]:
        for stresses in range(_MOST_STRESSES + 1 if harms else 0):
            if stresses:
                candidates.stress_contrast(harm.wrapping for harm in harms_of(candidates.make(wanted.included)))
            for caution in _CAUTIONS[: stresses + 2]:
                candidates.caution = caution
                yield candidates.make(wanted.included)
            candidates.caution = 0
        attacks = candidates.site.verdicts == 1
        for kept in (passed.included, ~attacks | is_running, is_running, ~attacks):
            yield candidates.make(wanted.included & kept)

    # Without those attacks, the benign answers may make the model miss too much. So the costs are checked too.
    sound = (one for one in others() if not harms_of(one) and not candidates.objection_to(one, one))
    spared = next(sound, None) or candidates.make(np.zeros_like(is_running))
    why = f"{_WRAPPING_LEARNT}: {harms[0].in_words}" if harms else f"otherwise, {too_costly}"
    waiting = frozenset(np.flatnonzero(wanted.included & ~spared.included).tolist())
    return replace(choice, candidate=spared, waiting=waiting, why_waiting=why)
