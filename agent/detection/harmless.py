"""Tries a model on harmless commands in some wrappings, to see whether it has learnt a wrapping for an attack."""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agent.detection.model import Model
from agent.detection.scorer import Scorer, Vector
from agent.detection.terms import Array
from agent.presentation import printable
from feature_spec.harmless.wrapping import Wrapping, run_in
from feature_spec.process import shorten

# In any one wrapping, a model may flag this share of the harmless commands that its base does not.
ALLOWED_SHARE = 0.03
# A word's weight is the same for all commands, so a few commands show which wrappings a model blames most.
_PROBES, _MOST_TRIED = 3, 200
_LONGEST_EXAMPLE = 200


class Harm(NamedTuple):
    """The harmless commands in one wrapping that a model flags, and its base does not."""

    wrapping: Wrapping
    commands: list[str]
    vectors: list[Vector]
    tried: int

    @property
    def in_words(self) -> str:
        """For the user, with an example."""
        example = printable(shorten(self.wrapping.in_words(self.commands[0]), _LONGEST_EXAMPLE))
        if self.tried == 1:
            return f"it would alert on a shell that does nothing: {example}"
        return f"it would alert on {len(self.commands)} of {self.tried} harmless commands such as {example}"


class _Tried(NamedTuple):
    commands: list[str]
    vectors: list[Vector]
    base_alerts: Array


class HarmlessTrial:
    """Compares models with one base. `budget` is the share of false alarms that the site has asked for, if any."""

    def __init__(self, base: Model, wrappings: Iterable[Wrapping], budget: float = 0) -> None:
        self._base, self._budget = Scorer(base), budget
        self._tried: dict[Wrapping, _Tried] = {}
        # Of wrappings that no model can tell apart, one is kept. The ransomware detector needs more than a start.
        distinct: dict[tuple[Vector, ...], tuple[Wrapping, _Tried]] = {}
        for wrapping in wrappings if self._base.spec.words_are_evidence else ():
            commands = wrapping.harmless_commands
            probes = self._run(wrapping, commands[:: -(-len(commands) // _PROBES)])
            distinct.setdefault(tuple(probes.vectors), (wrapping, probes))
        self._probes = list(distinct.values())

    def __len__(self) -> int:
        return len(self._probes)

    def _run(self, wrapping: Wrapping, commands: list[str]) -> _Tried:
        vectors = [self._base.vector_of(one, True) for one in run_in(wrapping, commands, self._base.spec.name)]
        return _Tried(commands, vectors, _alerts(self._base, vectors))

    def harms(self, model: Model, share: float = ALLOWED_SHARE) -> list[Harm]:
        """Each wrapping in which the model flags more than a share of the commands, the worst first."""
        scorer, found = Scorer(model), []

        def blame(probed: tuple[Wrapping, _Tried]) -> float:
            scores = np.array([opinion.score for opinion in scorer.opinions(probed[1].vectors)])
            return float((scores * ~probed[1].base_alerts).mean())

        for wrapping, _ in sorted(self._probes, key=blame, reverse=True)[:_MOST_TRIED]:
            if wrapping not in self._tried:
                self._tried[wrapping] = self._run(wrapping, wrapping.harmless_commands)
            commands, vectors, base_alerts = self._tried[wrapping]
            rows = np.flatnonzero(_alerts(scorer, vectors) & ~base_alerts)
            # In a short list, one command may be much like a true attack.
            if len(rows) > max((share + self._budget) * len(commands), len(commands) > 1):
                found.append(
                    Harm(wrapping, [commands[row] for row in rows], [vectors[row] for row in rows], len(commands))
                )
        return sorted(found, key=lambda harm: -len(harm.commands))

    def objection_to(self, model: Model) -> str:
        """The worst harm in words, if there is any."""
        return next((harm.in_words for harm in self.harms(model)), "")


def without_site(model: Model) -> Model:
    """The base of a site's model, whose networks it holds."""
    base = copy.deepcopy(model)
    if named := base.manifest.base:
        base.site, base.manifest.version, base.manifest.thresholds.alert = None, named.version, named.alert_threshold
    return base


def _alerts(scorer: Scorer, vectors: list[Vector]) -> Array:
    return np.array([opinion.level == "alert" for opinion in scorer.opinions(vectors)], bool)
