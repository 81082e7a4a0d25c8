"""Improves each policy on a buffer of rewarded rows, by giving weights to terms. Its network stays as it is.

A label tells the reward of both actions, and no action changes the next sample. So nothing needs exploring: the policy
moves towards the better action in proportion to the reward at stake (reward-weighted regression). That is a convex
problem, so the same labels always give the same model.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse
from scipy.special import expit

from agent.detection.model import Model
from agent.detection.terms import (
    BY_SOFTWARE,
    DOWN,
    HEAD_START,
    UP,
    Array,
    Familiar,
    SiteWeights,
    Terms,
    flatten,
    look_up,
)
from trainer.rewards import parse_reward
from trainer.site.rows import Rows

MAX_TERMS = 20_000
# The cost of a weight, against the reward of one answer.
WEIGHT_DECAY = 0.5
_ITERATIONS = 40


class Prepared(NamedTuple):
    """Rows as the weights see them. A weight vector holds each term's raising part, then each one's lowering part."""

    terms: sparse.csr_array
    # Only the terms that are words.
    words: sparse.csr_array
    margins: Array
    novelty: Array
    has_evidence: Array
    has_strong_sign: Array

    def take(self, rows: Array) -> "Prepared":
        """Some of the rows, by their numbers."""
        return Prepared(*(part[rows] for part in self))


def stacked(parts: list[Prepared]) -> Prepared:
    """Several lots of rows as one."""
    terms, words, *arrays = zip(*parts, strict=True)
    return Prepared(sparse.vstack(terms, "csr"), sparse.vstack(words, "csr"), *map(np.concatenate, arrays))


class Improver:
    """Learns weights for the terms that occur in the answers. Other rows bear on those weights, but add no term."""

    def __init__(self, base: Model, answers: Rows, familiar: Familiar, private_keys: Array) -> None:
        self.base, self._familiar = base, familiar
        keys, counts = np.unique(np.concatenate([one.keys for one in self._terms(answers, True)]), return_counts=True)
        commonest = keys[np.argsort(-counts, kind="stable")[:MAX_TERMS]]
        self._keys = np.setdiff1d(commonest, np.concatenate([private_keys, private_keys + BY_SOFTWARE, [HEAD_START]]))

    def _terms(self, rows: Rows, of_site: bool) -> list[Terms]:
        reader = self.base.term_reader
        signs, words = reader.signs(rows.matrix), flatten(rows.words)
        terms = [reader.word_terms(words, signs), reader.feature_terms(rows.matrix, signs)]
        # Rarity is only for the site's own rows. Every command of the labs would look rare here.
        return [*terms, reader.rarity_terms(words, signs, self._familiar, own=1)] if of_site else terms

    def prepare(self, rows: Rows, of_site: bool) -> Prepared:
        """The rows' terms, and what the base model makes of them."""
        words, *others = (self._matrix(terms, len(rows)) for terms in self._terms(rows, of_site))
        margins, novelty = self.base.margins(rows.matrix)
        clipped = self.base.teachable(margins)
        is_strong = self.base.term_reader.signs(rows.matrix).keys > 0
        return Prepared(sum(others, words), words, clipped, novelty, self.base.has_evidence(rows.matrix), is_strong)

    def _matrix(self, terms: Terms, count: int) -> sparse.csr_array:
        (places, known), size = look_up(self._keys, terms.keys), len(self._keys)
        raises, lowers = known & (terms.directions != DOWN), known & (terms.directions != UP)
        values = np.concatenate([terms.values[raises], -terms.values[lowers]])
        rows = np.concatenate([terms.rows[raises], terms.rows[lowers]])
        return sparse.csr_array(
            (values, (rows, np.concatenate([places[raises], size + places[lowers]]))), (count, 2 * size)
        )

    def stakes(self, labels: Array, novelty: Array) -> Array:
        """For each row and policy: how much more the right action earns under the recipe's shaped reward, about 1."""
        recipe = self.base.manifest.recipe
        members = [member for member in recipe.get("policies", ()) for _ in range(member.get("count", 1))]
        columns = []
        for member in members if self.base.policies and members else [{}]:
            reward = parse_reward(member.get("reward") or recipe.get("reward", "R2"))
            table = reward.table(labels, novelty, recipe.get("shaping", "none"), recipe.get("beta", 0))
            usual = 2 * reward.correct + (reward.miss + reward.false_alarm) / 2 - reward.correct
            columns.append(np.abs(table[:, 1] - table[:, 0]) / usual)
        return np.column_stack(columns)

    def improve(self, buffer: Prepared, targets: Array, stakes: Array) -> Array:
        """The weights, for each policy, that earn the most. `targets` says how likely each should be to alert."""
        terms, transposed = buffer.terms, buffer.terms.T.tocsr()
        shape = (terms.shape[1], buffer.margins.shape[1])
        if not shape[0]:
            return np.zeros(shape)

        def regret(flat: Array) -> tuple[float, Array]:
            weights = flat.reshape(shape)
            margins = buffer.margins + terms @ weights
            slope = transposed @ (stakes * (expit(margins) - targets)) + WEIGHT_DECAY * weights
            lost = stakes * (np.logaddexp(0, margins) - targets * margins)
            return lost.sum() + WEIGHT_DECAY / 2 * flat @ flat, slope.ravel()

        options = {"maxiter": _ITERATIONS, "maxcor": 5}
        start, bounds = np.zeros(shape[0] * shape[1]), optimize.Bounds(0, np.inf)
        return optimize.minimize(regret, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options).x.reshape(
            shape
        )

    def scores(self, rows: Prepared, weights: Array, head_start: float = 0) -> Array:
        """The scores under some weights. A row that could not alert gets 0."""
        margins = rows.margins + rows.terms @ weights + head_start * rows.has_strong_sign[:, None]
        scores = self.base.scores_of(margins, rows.novelty)
        return np.where(rows.has_evidence | self.base.are_evident(rows.words @ weights), scores, 0)

    def export(self, weights: Array, head_start: float) -> SiteWeights:
        """The weights as a model holds them."""
        raising, lowering = np.split(weights, 2)
        used = (raising + lowering).any(axis=1)
        last = np.full((1, weights.shape[1]), head_start)
        raising, lowering = np.vstack([raising[used], last]), np.vstack([lowering[used], 0 * last])
        return SiteWeights(np.append(self._keys[used], HEAD_START), raising, lowering, self._familiar)
