"""Scores snapshots and says which deserve an alert or a question."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from operator import itemgetter
from typing import NamedTuple

from agent.detection.case import Case, Contacts, Level, case_id_of
from agent.detection.model import Model
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec

AUDIT_ONE_IN = 1000
# One policy this sure of an attack is worth a question, whatever the others say.
_FIRM_LEAN = 0.5
_CACHE_SIZE = 20_000
_MAX_EXPLAINED_FACTS = 64

# Says of a snapshot and a detector whether to pass it on however it scores.
Wanted = Callable[[Snapshot, str], bool]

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
            pairs_of_scores = zip(rest[: len(names)], rest[len(names) :], strict=True)
            moves = [(full - less + alone - empty) / 2 for less, alone in pairs_of_scores]
            pairs = [(name, round(move, 4)) for name, move in zip(names, moves, strict=True)]
            self._pushes[key] = sorted(pairs, key=lambda pair: (-pair[1], pair[0]))
        return self._pushes[key]


class Judge:
    """The running models, applied to snapshots."""

    def __init__(self, models: Mapping[str, Model]) -> None:
        self._scorers = [_Scorer(models[slot]) for slot in sorted(models)]
        self.wanted: Wanted | None = None
        # By model version: the scores since this was last emptied, for watching drift.
        self.scores: dict[str, list[float]] = defaultdict(list)

    def judge(self, snapshots: Iterable[Snapshot]) -> list[Case | Contacts]:
        """In the snapshots' order: a case for each that needs attention, and the contacts of the others."""
        found: list[Case | Contacts] = []
        for scorer, snapshot, key, opinion in self._opinions(snapshots):
            manifest = scorer.model.manifest
            if snapshot.destination_only:
                opinion = opinion._replace(level="quiet", why="")
            else:
                self.scores[manifest.version].append(opinion.score)
                if opinion.level == "quiet" and _is_audited(snapshot):
                    opinion = opinion._replace(level="unsure", why="audit")
            if opinion.level != "quiet" or (self.wanted and self.wanted(snapshot, manifest.detector)):
                found.append(_case(scorer, snapshot, key, opinion))
            elif snapshot.destinations:
                found.append(Contacts(case_id_of(snapshot.who.id, manifest.detector), snapshot.destinations))
        return found

    def cases_of(self, snapshots: Iterable[Snapshot]) -> list[Case]:
        """A case for every snapshot, however quiet. These do not count towards drift."""
        return [_case(*judged) for judged in self._opinions(snapshots)]

    def _opinions(self, snapshots: Iterable[Snapshot]) -> list[tuple[_Scorer, Snapshot, _Key, _Opinion]]:
        numbered = list(enumerate(snapshots))
        judged = []
        for scorer in self._scorers:
            spec = scorer.model.manifest.spec
            mine = [(number, snapshot) for number, snapshot in numbered if snapshot.spec == spec]
            keys = [tuple(snapshot.facts.items()) for _, snapshot in mine]
            for (number, snapshot), key, opinion in zip(mine, keys, scorer.opinions(keys), strict=True):
                judged.append((number, (scorer, snapshot, key, opinion)))
        return [entry for _, entry in sorted(judged, key=itemgetter(0))]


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
