"""Scores snapshots and says which deserve an alert or a question."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from agent.detection.case import Case, Level, likeness_of
from agent.detection.model import Model
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec

AUDIT_ONE_IN = 1000
# One policy this sure of an attack is worth a question, whatever the others say.
_FIRM_LEAN = 0.5
_CACHE_SIZE = 20_000
_MAX_EXPLAINED_FACTS = 64

_Key = tuple[tuple[str, float], ...]


class _Opinion(NamedTuple):
    score: float
    leans: list[float]
    novelty: float
    level: Level
    why: str


class _Scorer:
    """One model, with a memory of the vectors that it has scored: most processes look like an earlier one."""

    def __init__(self, model: Model) -> None:
        self.model, self.spec = model, load_spec(model.manifest.spec)
        self._opinions: dict[_Key, _Opinion] = {}
        self._pushes: dict[_Key, list[tuple[str, float]]] = {}

    def opinions(self, keys: list[_Key]) -> list[_Opinion]:
        if len(self._opinions) > _CACHE_SIZE:
            self._opinions.clear()
            self._pushes.clear()
        if new := list(dict.fromkeys(key for key in keys if key not in self._opinions)):
            assessed = self.model.assess(self.model.matrix(self.spec.features(dict(key)) for key in new))
            for key, score, leans, novelty in zip(new, *(part.tolist() for part in assessed), strict=True):
                self._opinions[key] = _Opinion(score, leans, novelty, *self._level(score, leans, novelty))
        return [self._opinions[key] for key in keys]

    def _level(self, score: float, leans: list[float], novelty: float) -> tuple[Level, str]:
        thresholds = self.model.manifest.thresholds
        if score >= thresholds.alert:
            return "alert", "score"
        if leans and (sum(leans) / len(leans) > -thresholds.margin or max(leans) > _FIRM_LEAN):
            return "unsure", "near_threshold" if min(leans) > 0 else "disputed" if max(leans) > 0 else "low_margin"
        if thresholds.novelty is not None and novelty >= thresholds.novelty:
            return "unsure", "novel"
        return "quiet", ""

    def pushes(self, key: _Key) -> list[tuple[str, float]]:
        """The mean of what a fact adds to all the others and to none, so that redundant facts keep their credit."""
        if key not in self._pushes:
            facts = dict(key)
            names = list(facts)[:_MAX_EXPLAINED_FACTS]
            without = [{other: count for other, count in key if other != name} for name in names]
            rows = [facts, {}, *without, *({name: facts[name]} for name in names)]
            full, empty, *rest = self.model.assess(self.model.matrix(map(self.spec.features, rows))).scores.tolist()
            moves = [(full - less + alone - empty) / 2 for less, alone in zip(rest, rest[len(names) :], strict=False)]
            pairs = [(name, round(move, 4)) for name, move in zip(names, moves, strict=True)]
            self._pushes[key] = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        return self._pushes[key]


class Judge:
    def __init__(self, models: Mapping[str, Model]) -> None:
        self._scorers = [_Scorer(models[slot]) for slot in sorted(models)]
        # Likenesses that an analyst has called malicious: these are passed on however they score.
        self.wanted: Collection[str] = ()
        # By model version: the scores since this was last emptied, for watching drift.
        self.scores: dict[str, list[float]] = defaultdict(list)

    def judge(self, snapshots: Iterable[Snapshot], keep_quiet: bool = False) -> list[Case]:
        """A case for each snapshot that is not quiet, in the snapshots' order."""
        numbered = list(enumerate(snapshot for snapshot in snapshots if not snapshot.destination_only))
        cases = []
        for scorer in self._scorers:
            manifest = scorer.model.manifest
            mine = [(number, snapshot) for number, snapshot in numbered if snapshot.spec == manifest.spec]
            keys = [tuple(snapshot.facts.items()) for _, snapshot in mine]
            for (number, snapshot), key, opinion in zip(mine, keys, scorer.opinions(keys), strict=True):
                if not keep_quiet:
                    self.scores[manifest.version].append(opinion.score)
                if opinion.level == "quiet" and not keep_quiet:
                    if _is_audited(snapshot):
                        opinion = opinion._replace(level="unsure", why="audit")
                    elif not self.wanted or likeness_of(snapshot, manifest.detector) not in self.wanted:
                        continue
                cases.append((number, _case(scorer, snapshot, key, opinion)))
        return [case for _, case in sorted(cases, key=lambda pair: pair[0])]


def _is_audited(snapshot: Snapshot) -> bool:
    # Drawn by the process's id, so that a replay asks the same questions. A report's verdict is never left to chance.
    first_look = snapshot.events == 1 and snapshot.sample is None and len(snapshot.who.id) == 20
    return first_look and int(snapshot.who.id, 16) % AUDIT_ONE_IN == 0


def _case(scorer: _Scorer, snapshot: Snapshot, key: _Key, opinion: _Opinion) -> Case:
    manifest = scorer.model.manifest
    return Case(
        detector=manifest.detector,
        slot=manifest.slot,
        model=manifest.version,
        level=opinion.level,
        why=opinion.why,
        score=opinion.score,
        threshold=manifest.thresholds.alert,
        votes={policy.name: round(lean, 4) for policy, lean in zip(manifest.policies, opinion.leans, strict=True)},
        novelty=opinion.novelty,
        pushes=scorer.pushes(key),
        snapshot=snapshot,
    )
