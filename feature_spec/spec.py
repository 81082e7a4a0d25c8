"""Feature specs: which extractors a model reads, and which of their features. Each is a file in `specs/`."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal, TypeVar

import msgspec

from feature_spec.cache import cached
from feature_spec.errors import InputError
from feature_spec.extractor import Extractor, Facts
from feature_spec.extractors import EXTRACTORS
from feature_spec.extractors.history import HISTORY, HistoryFacts, seen_in
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.knowledge.indicators import TACTICS, Grade
from feature_spec.process import Act, Snapshot
from feature_spec.processes.actors import actor_in
from feature_spec.sign import LEVELS, Sign
from feature_spec.weighing.chains import ChainSettings
from feature_spec.weighing.rollups import Rollup, Weighing

# In the order in which one event's snapshots are taken.
SPEC_NAMES = ("ransomware", "intrusion", "provenance", "anyrun")

# The feature that says a process has shown something. Without it, a process can be asked about but cannot alert.
EVIDENCE = "evidence"

SomeExtractor = TypeVar("SomeExtractor", bound=Extractor)


class _Pairing(msgspec.Struct, forbid_unknown_fields=True):
    """Facts that are evidence only beside another sign."""

    # Any one of these facts, from its count on.
    facts: dict[str, float]
    # Features or facts. One that is only half there, as rarity may be, takes twice the count.
    signs: list[str]

    def reached(self, facts: Facts) -> list[str]:
        """Those of its facts that have reached their count."""
        return [name for name, lowest in self.facts.items() if facts.get(name, 0) >= lowest]

    def holds(self, features: Facts, facts: Facts) -> bool:
        """Whether one of its facts has reached its count beside one of its signs."""
        strength = min(1, max(features.get(sign) or facts.get(sign, 0) for sign in self.signs))
        return any(strength * facts.get(name, 0) >= lowest for name, lowest in self.facts.items())


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """A spec's file."""

    # The settings of each one, by its name in `EXTRACTORS`.
    extractors: dict[str, Any]
    # It describes a sandbox report, and not a process.
    whole_report: bool = False
    # A process is scored at each new sign and whenever a count passes a step, and with this at its start too.
    scored_at_start: bool = False
    # Only processes with one of its facts are judged. For a spec that needs a particular sensor.
    needs_own_facts: bool = False
    # The shipped policies see how many of these a process has, and not which. A site's model sees them all.
    hidden_from_policies: list[Literal["signs", "tactics"]] = []
    # The model may alert only once one of these extractors has found evidence.
    evidence_from: list[str] = []
    evidence_beside: list[_Pairing] = []
    # Training leaves out an attacker's snapshots until one of these features has its value. If none does, it keeps one.
    attack_shows_from: dict[str, float] = {}
    # The counts from which answers can hardly excuse a process.
    blatant_from: dict[str, float] = {}
    # Sums of signs by grade and tactic. Through them a new sign moves the score without retraining.
    rollups: list[Rollup] = []
    chains: ChainSettings | None = None


class Spec:
    """What one model sees. It joins its extractors' answers, and has their signs weighed together."""

    def __init__(self, name: str, document: _Document) -> None:
        self.name = name
        self.extractors = {key: EXTRACTORS[key](section) for key, section in document.extractors.items()}
        # Whether it describes a whole sandbox report rather than a process.
        self.whole_report = document.whole_report
        self.scored_at_start = document.scored_at_start
        self._document = document
        self._parts = parts = list(self.extractors.values())
        self._history = self.extractor(HistoryFacts)
        self._signs = {fact: sign for part in parts for fact, sign in part.signs.items()}
        self._weighing = weighing = Weighing(self._signs, document.rollups, document.chains)
        # Explaining one score asks about the same few facts hundreds of times.
        self._extractors_acting = cached(4096)(self._find_extractors_acting)
        # The sign that a fact stands for, if any, without an example.
        self.sign_named = cached(4096)(lambda fact: self.sign(Act(fact, "")))
        self._fact_names = weighing.fact_names.union(*(part.fact_names for part in parts))
        self._prefixes = tuple(prefix for part in parts for prefix in part.prefixes)
        # Those that can be listed. Others are named by the telemetry.
        self.feature_names = [*(feature for part in parts for feature in part.feature_names), *weighing.feature_names]
        if document.evidence_from:
            self.feature_names.append(EVIDENCE)
        # What policies see that are trained at assembled sites. `evidence` only says whether a process may alert.
        of_tactics = [rollup.name for rollup in document.rollups if set(rollup.tags) <= set(TACTICS)]
        kinds = {"signs": list(self._signs), "tactics": of_tactics}
        hidden = {EVIDENCE, *(name for kind in document.hidden_from_policies for name in kinds[kind])}
        self.policy_inputs = [name for name in self.feature_names if name not in hidden]
        self.text_kinds = frozenset(kind for part in parts for kind in part.text_kinds)
        self.words_are_evidence = "words" in document.evidence_from
        # What a site's answers may not simply outweigh: see `agent.detection.terms`. Where the spec names blatant
        # measures, any evidence is a strong sign, and a whole program is never excused, since it may be an interpreter.
        self.excused_by_command_only = bool(document.blatant_from)
        self.strong_features = {EVIDENCE} if document.blatant_from else set(weighing.strong)
        self.strong_features.update(*(part.strong_features for part in parts))
        self.blatant_from = document.blatant_from or {name: 1.0 for name, one in weighing.strong.items() if one.blatant}

    def extractor(self, kind: type[SomeExtractor]) -> SomeExtractor | None:
        """Its extractor of one class, if it reads one."""
        return next((part for part in self._parts if isinstance(part, kind)), None)

    def select(self, facts: Facts) -> dict[str, float]:
        """The facts that it reads, of those that are not zero."""
        names, prefixes = self._fact_names, self._prefixes
        if names.issuperset(facts) and all(facts.values()):
            return dict(facts)
        return {
            name: count
            for name, count in facts.items()
            if count and (name in names or (prefixes and name.startswith(prefixes)))
        }

    def reads_any(self, facts: Collection[str]) -> bool:
        """Whether it reads one of these facts."""
        if not self._fact_names.isdisjoint(facts):
            return True
        return bool(self._prefixes) and any(fact.startswith(self._prefixes) for fact in facts)

    def applies_to(self, facts: Facts) -> bool:
        """Whether it can judge a process with these facts. Some specs need a sensor of their own."""
        return not self._document.needs_own_facts or self.reads_any(facts)

    def computes(self, feature: str) -> bool:
        """Whether a model that wants this feature can get it."""
        return feature in self.feature_names or feature.startswith(self._prefixes)

    def features(self, facts: Facts) -> dict[str, float]:
        """The features that are not zero."""
        acting = set().union(*map(self._extractors_acting, facts, facts.values()))
        features = {} if acting.isdisjoint(self._document.evidence_from) else {EVIDENCE: 1.0}
        waiting = [pairing for pairing in self._document.evidence_beside if pairing.reached(facts)]
        for part in self._parts:
            if part is not self._history:
                features |= part.features(facts)
        features |= self._weighing.features(facts, self._imported(facts), bool(acting or waiting))
        if any(pairing.holds(features, facts) for pairing in waiting):
            features[EVIDENCE] = 1.0
        if self._history and HISTORY in facts and not features.get(self._history.never_beside):
            features |= self._history.features(facts)
            if any(pairing.holds(features, facts) for pairing in waiting):
                features[EVIDENCE] = 1.0
        return features

    def grade_of(self, sign: Sign, facts: Facts) -> Grade:
        """A sign's grade in the process that has these facts."""
        return self._weighing.grade_of(sign, actor_in(facts))

    def _find_extractors_acting(self, fact: str, count: float) -> tuple[str, ...]:
        relative, _, name = fact.partition(".")
        # A process answers for its children's signs, but not for imported ones, which may be noisy.
        if relative == "children" and name in self._signs and not self._signs[name].level:
            fact = name
        return tuple(key for key, part in self.extractors.items() if part.is_evidence(fact, count))

    def has_paired_evidence(self, facts: Facts) -> bool:
        """Whether a fact that is evidence only beside another sign has one."""
        waiting = [pairing for pairing in self._document.evidence_beside if pairing.reached(facts)]
        return any(pairing.holds(self.features(facts), facts) for pairing in waiting)

    def words(self, snapshot: Snapshot) -> list[str]:
        """The words of a snapshot, if the spec reads any. Those of its imported signs come last."""
        reader = self.extractors.get("words")
        words = reader.words(snapshot, self._signs) if reader else []
        return words + [sign.word for sign in self._imported(snapshot.facts)]

    def evidence(self, facts: Facts) -> list[str]:
        """The facts that are evidence, in themselves or beside another sign."""
        found = {name for name, count in facts.items() if self._extractors_acting(name, count)}
        return sorted(found.union(*(pairing.reached(facts) for pairing in self._document.evidence_beside)))

    def shows_attack(self, facts: Facts) -> bool:
        """Whether an attacker's process has done enough by now that staying quiet about it would be a miss."""
        features, lowest = self.features(facts), self._document.attack_shows_from
        return any(features.get(name, 0) >= value for name, value in lowest.items()) if lowest else bool(features)

    def sign(self, act: Act, count: float = 1) -> Sign | None:
        """The sign that an act showed, or None if its fact is a plain count."""
        signs = (part.sign(act.fact, count, act.example, act.citation) for part in self._parts)
        return next(filter(None, signs), None) or self._weighing.sign(act.fact, count, act.example)

    def sign_in(self, snapshot: Snapshot, fact: str) -> Sign | None:
        """The sign that one of a snapshot's facts stands for, with its first example."""
        return self.sign(snapshot.first_act(fact), snapshot.facts.get(fact, 0))

    def imported_signs(self, snapshot: Snapshot) -> list[Sign]:
        """The rules and the like that a snapshot's process matched, highest level first."""
        return list(filter(None, (self.sign_in(snapshot, sign.fact) for sign in self._imported(snapshot.facts))))

    def _imported(self, facts: Facts) -> list[Sign]:
        signs = [one for fact in facts if fact.startswith(self._prefixes) and (one := self.sign_named(fact)) and one.id]
        return signs and sorted(signs, key=lambda sign: (-LEVELS.index(sign.level), sign.id))

    def explain(self, snapshot: Snapshot, fact: str) -> str:
        """One of a snapshot's facts or words in plain words. One that no extractor knows any more keeps its name."""
        if sign := self.sign_in(snapshot, fact):
            return sign.reason
        if fact == HISTORY:
            return seen_in(snapshot.facts).in_words()
        for sign in self._imported(snapshot.facts):
            if sign.word == fact:
                return f"matched the {sign.source} {sign.id}, which this site's answers have weighed"
        count, example = snapshot.facts.get(fact, 0), snapshot.examples.get(fact, "")
        return next(filter(None, (part.explain(fact, count, example) for part in self._parts)), fact)


@cache
def load_spec(name: str) -> Spec:
    """A spec by its name."""
    if name not in SPEC_NAMES:
        raise InputError(f"there is no feature spec named {name!r}; there are {', '.join(SPEC_NAMES)}")
    return Spec(name, msgspec.convert(load_bundled(name), _Document))


def spec_reading(kind: type[SomeExtractor]) -> tuple[Spec, SomeExtractor]:
    """The first spec that reads an extractor of one class, and that extractor."""
    return next((spec, found) for spec in map(load_spec, SPEC_NAMES) if (found := spec.extractor(kind)))
