"""Rows as a site's policies see them, worked out once for all the candidates, and their scores under each."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from agent.detection.model import Model, added_by, with_head_start
from agent.detection.terms import (
    BY_SOFTWARE,
    DOWN,
    HEAD_START,
    UP,
    Array,
    Familiar,
    Layers,
    SiteWeights,
    Terms,
    flatten,
    look_up,
)
from trainer.site.rows import Rows

MAX_TERMS = 20_000


class Taught(NamedTuple):
    """What a site's policies have learnt. `weights` has each term's raising part, then each one's lowering part."""

    weights: Array
    networks: list[Layers]


class Prepared(NamedTuple):
    """Rows with what the base model makes of them."""

    terms: sparse.csr_array
    # Only the terms that are words.
    words: sparse.csr_array
    states: Array
    margins: Array
    novelty: Array
    has_evidence: Array
    has_strong_sign: Array
    head_start_from: Array

    def take(self, rows: Array) -> "Prepared":
        """Some of the rows, by their numbers."""
        return Prepared(*(part[rows] for part in self))


def stacked(parts: list[Prepared]) -> Prepared:
    """Several lots of rows as one."""
    terms, words, *arrays = zip(*parts, strict=True)
    return Prepared(sparse.vstack(terms, "csr"), sparse.vstack(words, "csr"), *map(np.concatenate, arrays))


class Judged:
    """Some rows under what has been taught."""

    def __init__(self, base: Model, rows: Prepared, taught: Taught) -> None:
        self._base, self._rows = base, rows
        added = rows.terms @ taught.weights + added_by(taught.networks, rows.states, rows.has_strong_sign)
        self._margins = rows.margins + added
        self._can_alert = rows.has_evidence | base.are_evident(rows.words @ taught.weights)

    def scores(self, head_start: float = 0, given_from: Array | None = None) -> Array:
        """A row that could not alert gets 0. `given_from` takes the place of the rows' own `head_start_from`."""
        given_from = self._rows.head_start_from if given_from is None else given_from
        margins = with_head_start(self._margins, given_from, head_start)
        return np.where(self._can_alert, self._base.scores_of(margins, self._rows.novelty), 0)


class Preparer:
    """Only the terms that occur in the answers get weights. Other rows bear on those weights, but add no term."""

    def __init__(self, base: Model, answers: Rows, familiar: Familiar, private_keys: Array) -> None:
        self.base, self._familiar = base, familiar
        keys, counts = np.unique(np.concatenate([one.keys for one in self._terms(answers, True)]), return_counts=True)
        commonest = keys[np.argsort(-counts, kind="stable")[:MAX_TERMS]]
        self._keys = np.setdiff1d(commonest, np.concatenate([private_keys, private_keys + BY_SOFTWARE]))

    def _terms(self, rows: Rows, of_site: bool) -> list[Terms]:
        reader = self.base.term_reader
        signs, words = reader.signs(rows.matrix), flatten(rows.words)
        terms = [reader.word_terms(words, signs), reader.feature_terms(rows.matrix, signs)]
        # Rarity is only for the site's own rows. Every command of the labs would look rare here.
        return [*terms, reader.rarity_terms(words, signs, self._familiar, own=1)] if of_site else terms

    def prepare(self, rows: Rows, of_site: bool) -> Prepared:
        """The rows' terms, and what the base model makes of them."""
        base = self.base
        words, *others = (self._matrix(terms, len(rows)) for terms in self._terms(rows, of_site))
        states, novelty = base.states(rows.matrix)
        margins, is_strong = base.teachable(base.margins(states, novelty)), base.term_reader.signs(rows.matrix).keys > 0
        of_base = base.has_evidence(rows.matrix), is_strong, base.head_start_from(margins, novelty, is_strong)
        return Prepared(sum(others, words), words, states, margins, novelty, *of_base)

    def _matrix(self, terms: Terms, count: int) -> sparse.csr_array:
        (places, known), size = look_up(self._keys, terms.keys), len(self._keys)
        raises, lowers = known & (terms.directions != DOWN), known & (terms.directions != UP)
        values = np.concatenate([terms.values[raises], -terms.values[lowers]])
        rows = np.concatenate([terms.rows[raises], terms.rows[lowers]])
        return sparse.csr_array(
            (values, (rows, np.concatenate([places[raises], size + places[lowers]]))), (count, 2 * size)
        )

    def export(self, taught: Taught, head_start: float) -> SiteWeights:
        """What has been taught, as a model holds it."""
        raising, lowering = np.split(taught.weights, 2)
        used = (raising + lowering).any(axis=1)
        last = np.full((1, raising.shape[1]), head_start)
        raising, lowering = np.vstack([raising[used], last]), np.vstack([lowering[used], 0 * last])
        keys = np.append(self._keys[used], HEAD_START)
        return SiteWeights(keys, raising, lowering, self._familiar, taught.networks)
