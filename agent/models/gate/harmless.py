"""Scores harmless commands that are started as some attacks were: by the same shell, parents and user.

That way of starting is a *wrapping*. A model that alerts on harmless commands in it has learnt the wrapping, and not
the attack.
"""

import copy
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from agent.detection.model import Model
from agent.detection.scorer import Scorer, Vector
from agent.detection.terms import Array
from agent.models.gate.costs import MISS_COST, miss_cost_at
from agent.presentation import printable
from agent.store.database import Database
from agent.store.settings import FALSE_ALARM_BUDGET
from feature_spec.harmless.wrapping import Wrapping, run_in
from feature_spec.process import shorten

# In any one wrapping, a model may flag this share of the harmless commands that its base does not.
_ALLOWED_SHARE = 0.03
# A model that is trained again until it passes is fitted to these very commands. So it must pass by more.
_STRICT_SHARE = _ALLOWED_SHARE * 2 / 3
# Each wrapping is first probed with a few commands. Only those that score highest are tried with all of them.
_PROBES, _MOST_TRIED = 3, 200
_LONGEST_EXAMPLE = 200


class Harm(NamedTuple):
    """The harmless commands in one wrapping that a model flags, and its base does not."""

    wrapping: Wrapping
    commands: list[str]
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


def leeway_at(database: Database) -> float:
    """The further share of harmless commands that a site has allowed, by a budget or by a dearer miss."""
    return FALSE_ALARM_BUDGET.load(database) + _ALLOWED_SHARE * max(miss_cost_at(database) / MISS_COST - 1, 0)


class HarmlessTrial:
    """Compares models with one base."""

    def __init__(self, base: Model, wrappings: Iterable[Wrapping], leeway: float = 0) -> None:
        self._base, self._leeway = Scorer(base), leeway
        self._tried: dict[Wrapping, _Tried] = {}
        # Wrappings whose probes give the same vectors are tried once. None is tried if words alone cannot alert.
        distinct: dict[tuple[Vector, ...], tuple[Wrapping, _Tried]] = {}
        for wrapping in wrappings if self._base.spec.words_are_evidence else ():
            commands = wrapping.harmless_commands("tried")
            probes = self._run(wrapping, commands[:: -(-len(commands) // _PROBES)])
            distinct.setdefault(tuple(probes.vectors), (wrapping, probes))
        self._probes = list(distinct.values())

    def __len__(self) -> int:
        return len(self._probes)

    def _run(self, wrapping: Wrapping, commands: list[str]) -> _Tried:
        vectors = [self._base.vector_of(one, True) for one in run_in(wrapping, commands, self._base.spec.name)]
        return _Tried(commands, vectors, _alerts(self._base, vectors))

    def harms(self, model: Model, is_strict: bool = False) -> list[Harm]:
        """Each wrapping in which the model flags too many of the commands, the worst first."""
        scorer, found = Scorer(model), []
        share = (_STRICT_SHARE if is_strict else _ALLOWED_SHARE) + self._leeway

        def blame(probed: tuple[Wrapping, _Tried]) -> float:
            scores = np.array([opinion.score for opinion in scorer.opinions(probed[1].vectors)])
            return float((scores * ~probed[1].base_alerts).mean())

        for wrapping, _ in sorted(self._probes, key=blame, reverse=True)[:_MOST_TRIED]:
            if wrapping not in self._tried:
                self._tried[wrapping] = self._run(wrapping, wrapping.harmless_commands("tried"))
            commands, vectors, base_alerts = self._tried[wrapping]
            rows = np.flatnonzero(_alerts(scorer, vectors) & ~base_alerts)
            # One command may happen to be much like a true attack, so one is allowed unless it is the only one.
            if len(rows) > max(share * len(commands), len(commands) > 1):
                found.append(Harm(wrapping, [commands[row] for row in rows], len(commands)))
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
