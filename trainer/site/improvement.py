"""Retrains a base model's policies at a site, each by its own algorithm: see `trainer.learning.retraining`.

A policy's margin there is the base policy's, plus that of a network that begins as its copy with an output of zero,
plus a weight for each term. Retraining the base networks themselves forgets more and learns less.
"""

from dataclasses import replace
from itertools import chain, groupby, repeat
from typing import Any

import msgspec
import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array, Layers
from agent.models.gate.costs import MISS_COST
from trainer.learning.buffers import AtSite, Buffer
from trainer.learning.retraining import Schedule, retrain
from trainer.policies.autoencoder import Shape
from trainer.policies.contract import Settings
from trainer.recipe import Member, Recipe
from trainer.site.prepared import Prepared, Taught

_UPDATES = 80
# A batch holds about half as many samples as all the rows count as, within these bounds.
_SMALLEST_BATCH, _LARGEST_BATCH = 256, 1024
# An answer that a policy was unsure or wrong about is replayed this many times as often as one that it was sure of.
DOUBT_STRESS = 1.4
_SEED = 0


class Improver:
    """The rows end with the answers. One that `is_rehearsed` is kept where the base model has it."""

    def __init__(
        self, base: Model, rows: Prepared, labels: Array, is_rehearsed: Array, miss_cost: float = MISS_COST
    ) -> None:
        self._recipe, self._rows = _recipe_of(base), rows
        site = AtSite(
            rows.terms.astype(np.float32), rows.margins, ~rows.has_strong_sign, is_rehearsed, miss_cost / MISS_COST
        )
        networks = list(map(_silent_copy, base.policies or [[(np.zeros((rows.states.shape[1], 2)), np.zeros(2))]]))
        states, nothing = rows.states.astype(np.float32), np.zeros(len(labels), bool)
        self._buffer = Buffer(states, rows.novelty, labels, nothing, nothing, _SEED, networks, site=site)

    def improve(self, each: list[Array], answers: int) -> list[Taught]:
        """What is learnt for each way to count the rows. The same counts always teach the same."""
        batch = int(np.clip(max(counts.sum() for counts in each) / 2, _SMALLEST_BATCH, _LARGEST_BATCH))
        schedule = Schedule(lambda settings: _at_site(settings, batch), least_stress=DOUBT_STRESS)
        leans = np.tanh(self._rows.margins[len(self._rows.margins) - answers :] / 2)
        buffers = [replace(self._buffer, counts=counts) for counts in each]
        return [
            Taught(np.column_stack([one.term_weights for one in policies]), [one.layers for one in policies])
            for policies in retrain(self._recipe, buffers, [leans] * len(each), schedule)
        ]


def _recipe_of(base: Model) -> Recipe:
    """The algorithms and rewards that a model was trained with. One without policies gets a linear Q-function."""
    stored = base.manifest.recipe
    members: list[dict[str, Any]] = [
        member for member in stored.get("policies", ()) for _ in range(member.get("count", 1))
    ]
    pairs = zip(base.manifest.policies, chain(members, repeat({})), strict=False)
    kinds = [(policy.algorithm, member.get("discount", 0.1), member.get("reward")) for policy, member in pairs]
    return Recipe(
        base.manifest.detector,
        [Member(name, len(list(alike)), discount, reward) for (name, discount, reward), alike in groupby(kinds)]
        or [Member("q_learning")],
        stored.get("reward", "R2"),
        # It is not trained here, but a recipe must name one to shape its reward by novelty.
        autoencoder=Shape(),
        shaping=stored.get("shaping", "none"),
        beta=stored.get("beta", 0),
    )


def _silent_copy(layers: Layers) -> Layers:
    return [*layers[:-1], (np.zeros_like(layers[-1][0]), np.zeros_like(layers[-1][1]))]


def _at_site(settings: Settings, batch: int) -> Settings:
    """A few large updates. Both actions are tried equally often, since no answer is harmed by a wrong one here."""
    return msgspec.structs.replace(
        settings,
        steps=_UPDATES * batch,
        buffer=_UPDATES * batch,
        batch=batch,
        update_every=batch,
        target_every=10 * batch,
        epochs=1,
        exploration=1.0,
        entropy=0.6,
        standardise_advantages=False,
        loss="squared",
        learning_rate=1e-3,
        term_rate=0.25,
        max_gradient=10.0,
        anneal=True,
    )
