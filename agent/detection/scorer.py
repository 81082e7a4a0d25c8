"""One model applied to snapshots, with a memory of what it has scored: most processes look like an earlier one."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from agent.detection.case import Case
from agent.detection.decision import Figures, Level, Situation, decide, is_worth_a_question, with_history
from agent.detection.model import Assessment, FromFeatures, Model
from agent.detection.terms import Array, word_keys
from feature_spec.cache import Budget, Memo
from feature_spec.extractors.history import HISTORY, PREFIX, seen_in, without_history
from feature_spec.process import Snapshot
from feature_spec.sign import ALWAYS_ALERT
from feature_spec.spec import load_spec

_CACHE_MEGABYTES = 32
# The networks' steps on so many rows stay in the processor's cache.
_SCORED_AT_ONCE = 128
_EXPLAINED_AT_ONCE = 32
_MAX_EXPLAINED_FACTS = 64
_MAX_EXPLAINED_WORDS = 8
_SMALLEST_WORD_PUSH = 0.002

Facts = tuple[tuple[str, float], ...]
# All that a score depends on: the facts, and the checksums of the words.
Vector = tuple[Facts, tuple[int, ...]]
Pushes = list[tuple[str, float]]
# The pushes of the facts, and those of the words by their places.
Explained = tuple[Pushes, dict[int, float]]


class Opinion(NamedTuple):
    """What a model makes of one vector, and what is decided."""

    figures: Figures
    level: Level
    why: str

    @property
    def score(self) -> float:
        """From 0 to 1."""
        return self.figures.score

    @property
    def leans(self) -> list[float]:
        """Each policy's."""
        return self.figures.leans


class Scorer:
    """Gives opinions on vectors, and turns one into a case with its explanation."""

    def __init__(self, model: Model) -> None:
        self.model, self.spec = model, load_spec(model.manifest.spec)
        budget = Budget(_CACHE_MEGABYTES)
        self._opinions = Memo[Vector, Opinion](budget, None, _size_of)
        # For each set of facts: one row of `FromFeatures`, whether they are a lone act, and whether a usual one.
        self._from_facts = Memo[Facts, tuple[Any, ...]](budget, None, lambda facts: _size_of((facts, ())))
        self._pushes = Memo[Vector, Explained](budget, None, _size_of)
        self._paired = Memo[tuple[Any, ...], Facts](budget, _paired, lambda flat: 60 * len(flat))

    def vector_of(self, snapshot: Snapshot, with_words: bool) -> Vector:
        """Reading words takes time, and only a site's model and its sample need them."""
        # Most processes have an earlier one's facts, and looking those up costs less than making a pair for each.
        facts = self._paired[*snapshot.facts, *snapshot.facts.values()]
        return facts, word_keys(self.spec.words(snapshot)) if with_words else ()

    def opinions(self, vectors: list[Vector]) -> list[Opinion]:
        """One for each vector, as if its situation were ordinary."""
        if not self.model.site:
            vectors = [(facts, ()) for facts, _ in vectors]
        return self._opinions.many(vectors, self._new_opinions)

    def _new_opinions(self, vectors: list[Vector]) -> Iterator[Opinion]:
        plain = [(tuple(without_history(dict(facts)).items()), words) for facts, words in vectors]
        distinct = list(dict.fromkeys([*vectors, *plain]))
        figures = dict(zip(distinct, self._figures(distinct), strict=True))
        for here, anywhere in zip(vectors, plain, strict=True):
            counted = with_history(figures[here], figures[anywhere])
            yield Opinion(counted, *decide(counted, self.model.manifest.thresholds))

    def _figures(self, vectors: list[Vector]) -> list[Figures]:
        (assessment, *marks), site = self._assess(vectors), self.model.site
        each = zip(vectors, *(part.tolist() for part in (*assessment, *marks)), strict=True)
        return [
            Figures(
                score,
                leans,
                novelty,
                has_evidence,
                always_alerts=any(name == ALWAYS_ALERT for name, _ in facts),
                is_lone_act=is_lone_act,
                times_seen=partial(site.familiar.times_seen, words) if site else _never,
                score_without_history=score,
                is_usual=is_usual,
                is_taught=site is not None,
            )
            for (facts, words), score, leans, novelty, has_evidence, is_lone_act, is_usual in each
        ]

    def _assess(self, vectors: list[Vector]) -> tuple[Assessment, Array, Array, Array]:
        places: dict[Facts, int] = {}
        rows = np.array([places.setdefault(facts, len(places)) for facts, _ in vectors])
        of_facts = self._from_facts.many(list(places), self._read_facts)
        *so_far, is_lone_act, is_usual = (np.array(part)[rows] for part in zip(*of_facts, strict=True))
        return *self.model.with_words(FromFeatures(*so_far), [words for _, words in vectors]), is_lone_act, is_usual

    def _read_facts(self, all_facts: list[Facts]) -> Iterator[tuple[Any, ...]]:
        for start in range(0, len(all_facts), _SCORED_AT_ONCE):
            yield from self._read_some_facts(all_facts[start : start + _SCORED_AT_ONCE])

    def _read_some_facts(self, all_facts: list[Facts]) -> Iterable[tuple[Any, ...]]:
        features = [self.spec.features(dict(facts)) for facts in all_facts]
        found = self.model.from_features(self.model.matrix(features))
        # The features tell of no habit beside a strong sign.
        are_usual = (
            "usual_at_site" in one and seen_in(dict(facts)).is_usual
            for one, facts in zip(features, all_facts, strict=True)
        )
        return zip(*(part.tolist() for part in found), map(is_worth_a_question, features), are_usual, strict=True)

    def in_situation(self, opinion: Opinion, situation: Situation) -> Opinion:
        """The same figures, decided again."""
        return Opinion(opinion.figures, *decide(opinion.figures, self.model.manifest.thresholds, situation))

    def case(self, snapshot: Snapshot, vector: Vector, opinion: Opinion) -> Case:
        """The opinion with all that explains it."""
        manifest, site = self.model.manifest, self.model.site
        vector = vector if site else (vector[0], ())
        ((fact_pushes, by_place),) = self._pushes.many([vector], self._explain)
        words = self.spec.words(snapshot) if by_place else []
        return Case(
            detector=manifest.detector,
            slot=manifest.slot,
            model=manifest.version,
            level=opinion.level,
            why=opinion.why,
            score=opinion.score,
            threshold=manifest.thresholds.alert,
            votes={policy.name: round(lean, 4) for policy, lean in zip(manifest.policies, opinion.leans, strict=True)},
            novelty=opinion.figures.novelty,
            pushes=fact_pushes,
            snapshot=snapshot,
            word_pushes=_largest_first([(words[place], push) for place, push in by_place.items()]),
            times_seen=site.familiar.times_seen(vector[1]) if site and len(site.familiar.keys) else None,
        )

    def explain(self, vectors: list[Vector]) -> None:
        """Work out the pushes for `case`. Many together cost far less than each alone."""
        site = self.model.site
        self._pushes.many([vector if site else (vector[0], ()) for vector in vectors], self._explain)

    def _explain(self, new: list[Vector]) -> Iterator[Explained]:
        site = self.model.site
        for start in range(0, len(new), _EXPLAINED_AT_ONCE):
            some = new[start : start + _EXPLAINED_AT_ONCE]
            places = [site.strongest(words, _MAX_EXPLAINED_WORDS) if site else [] for _, words in some]
            trials = list(map(_trials, some, places))
            scores = self._assess([trial for each in trials for trial in each])[0].scores
            each_scores = np.split(scores, np.cumsum([len(each) for each in trials])[:-1])
            yield from map(_pushes_from, some, places, each_scores)


def _paired(names_then_counts: tuple[Any, ...]) -> Facts:
    half = len(names_then_counts) // 2
    return tuple(zip(names_then_counts[:half], names_then_counts[half:], strict=True))


def _size_of(vector: Vector) -> int:
    return 100 * len(vector[0]) + 40 * len(vector[1])


def _never() -> int:
    return 0


def _explained(facts: Facts) -> list[tuple[str, float]]:
    return [fact for fact in facts if fact[0] == HISTORY or not fact[0].startswith(PREFIX)][:_MAX_EXPLAINED_FACTS]


def _trials(vector: Vector, places: list[int]) -> list[Vector]:
    """The vector; then for each fact and word: the vector without it, with it alone, and with none of its kind."""
    (facts, words), trials = vector, [vector]
    for fact in _explained(facts):
        rest = (tuple(other for other in facts if other != fact), words)
        # Alone, the history's days would read as a rare act, whatever its other counts say.
        trials += [rest, vector, rest] if fact[0] == HISTORY else [rest, ((fact,), words), ((), words)]
    for place in places:
        without, alone = (*words[:place], 0, *words[place + 1 :]), (*[0] * place, words[place])
        trials += [(facts, without), (facts, alone), (facts, ())]
    return trials


def _pushes_from(vector: Vector, places: list[int], scores: Array) -> Explained:
    """The mean of what a fact or word adds to all the others and to none, so redundant ones keep their credit."""
    explained, (less, only, none) = _explained(vector[0]), scores[1:].reshape(-1, 3).T
    moves = [round(move, 4) for move in ((scores[0] - less + only - none) / 2).tolist()]
    by_place = zip(places, moves[len(explained) :], strict=True)
    return (
        _largest_first([(name, move) for (name, _), move in zip(explained, moves, strict=False)]),
        {place: move for place, move in by_place if abs(move) >= _SMALLEST_WORD_PUSH},
    )


def _largest_first(pushes: Pushes) -> Pushes:
    return sorted(pushes, key=lambda pair: (-pair[1], pair[0]))
