"""Feature specs: which extractors a model reads, and which of their features. Each is a file in `specs/`."""

from collections.abc import Collection, Iterable
from functools import cache, lru_cache
from typing import Any, TypeVar

import msgspec

from feature_spec.errors import InputError
from feature_spec.extractor import Explanation, Extractor, Facts
from feature_spec.extractors import EXTRACTORS
from feature_spec.extractors.rules.extractor import STRONG_FEATURES
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import Snapshot

# In the order in which one event's snapshots are taken.
SPEC_NAMES = ("ransomware", "intrusion", "provenance", "anyrun")

# The feature that says a process has shown something. Without it, a process can be asked about but cannot alert.
EVIDENCE = "evidence"

SomeExtractor = TypeVar("SomeExtractor", bound=Extractor)


class _Pairing(msgspec.Struct, forbid_unknown_fields=True):
    """Facts that are evidence only beside another sign."""

    # Any one of these facts, from its count on.
    facts: dict[str, float]
    # Features or facts.
    signs: list[str]

    def reached(self, facts: Facts) -> list[str]:
        """Those of its facts that have reached their count."""
        return [name for name, lowest in self.facts.items() if facts.get(name, 0) >= lowest]

    def has_sign(self, features: Facts, facts: Facts) -> bool:
        """Whether one of its signs is there."""
        return any(features.get(sign) or facts.get(sign) for sign in self.signs)


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    """A spec's file. docs/features.md describes each key."""

    extractors: dict[str, Any]
    whole_report: bool = False
    scored_at_start: bool = False
    needs_own_facts: bool = False
    evidence_from: list[str] = []
    evidence_beside: list[_Pairing] = []
    attack_shows_from: dict[str, float] = {}
    blatant_from: dict[str, float] = {}


class Spec:
    """What one model sees. It only joins its extractors' answers."""

    def __init__(self, name: str, document: _Document) -> None:
        self.name = name
        self.extractors = {key: EXTRACTORS[key](section) for key, section in document.extractors.items()}
        # Whether it describes a whole sandbox report rather than a process.
        self.whole_report = document.whole_report
        self.scored_at_start = document.scored_at_start
        self._document = document
        self._parts = parts = list(self.extractors.values())
        self._rules = self.extractors.get("rules")
        # Explaining one score asks about the same few facts hundreds of times.
        self._extractors_acting = lru_cache(maxsize=4096)(self._find_extractors_acting)
        self._fact_names = frozenset(fact for part in parts for fact in part.fact_names)
        self._prefixes = tuple(prefix for part in parts for prefix in part.prefixes)
        # Those that can be listed. Others are named by the telemetry.
        self.feature_names = [feature for part in parts for feature in part.feature_names]
        if document.evidence_from:
            self.feature_names.append(EVIDENCE)
        self.text_kinds = frozenset(kind for part in parts for kind in part.text_kinds)
        self.words_are_evidence = "words" in document.evidence_from
        # What a site's answers may not simply outweigh: see `agent.detection.terms`. Where the spec names blatant
        # measures, any evidence is a strong sign, and a whole program is never excused, since it may be an interpreter.
        strong = [one for one in all_indicators().values() if one.grade == "strong" and one.name in self.feature_names]
        self.excused_by_command_only = bool(document.blatant_from)
        self.strong_features = {EVIDENCE} if document.blatant_from else {one.name for one in strong}
        self.strong_features |= STRONG_FEATURES.intersection(self.feature_names)
        self.blatant_from = document.blatant_from or {one.name: 1.0 for one in strong if one.blatant}

    def extractor(self, kind: type[SomeExtractor]) -> SomeExtractor | None:
        """Its extractor of one class, if it reads one."""
        return next((part for part in self._parts if isinstance(part, kind)), None)

    def select(self, facts: Facts) -> dict[str, float]:
        """The facts that it reads, of those that are not zero."""
        names, prefixes = self._fact_names, self._prefixes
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
            features |= part.features(facts, bool(acting or waiting))
        if any(pairing.has_sign(features, facts) for pairing in waiting):
            features[EVIDENCE] = 1.0
        return features

    def _find_extractors_acting(self, fact: str, count: float) -> tuple[str, ...]:
        return tuple(key for key, part in self.extractors.items() if part.is_behaviour(fact, count))

    def has_paired_evidence(self, facts: Facts) -> bool:
        """Whether a fact that is evidence only beside another sign has one."""
        waiting = [pairing for pairing in self._document.evidence_beside if pairing.reached(facts)]
        return any(pairing.has_sign(self.features(facts), facts) for pairing in waiting)

    def words(self, snapshot: Snapshot) -> list[str]:
        """The words of a snapshot, if the spec reads any. Those of the rules that it matched come last."""
        reader = self.extractors.get("words")
        words = reader.words(snapshot) if reader else []
        return words + self._rules.words(snapshot) if self._rules else words

    def behaviours(self, facts: Facts) -> list[str]:
        """The facts that are evidence, in themselves or beside another sign."""
        found = {name for part in self._parts for name, count in facts.items() if part.is_behaviour(name, count)}
        return sorted(found.union(*(pairing.reached(facts) for pairing in self._document.evidence_beside)))

    def shows_attack(self, facts: Facts) -> bool:
        """Whether an attacker's process has done enough by now that staying quiet about it would be a miss."""
        features, lowest = self.features(facts), self._document.attack_shows_from
        return any(features.get(name, 0) >= value for name, value in lowest.items()) if lowest else bool(features)

    def explain(self, fact: str, count: float = 1, example: str = "") -> Explanation:
        """One fact in plain words. A fact that no extractor knows any more is given by its name."""
        answers = (part.explain(fact, count, example) for part in self._parts)
        return next((answer for answer in answers if answer), Explanation(fact))

    def techniques(self, behaviours: Iterable[str]) -> list[str]:
        """The ATT&CK ids of some behaviours."""
        return sorted({self.explain(name).technique for name in behaviours} - {""})


@cache
def load_spec(name: str) -> Spec:
    """A spec by its name."""
    if name not in SPEC_NAMES:
        raise InputError(f"there is no feature spec named {name!r}; there are {', '.join(SPEC_NAMES)}")
    return Spec(name, msgspec.convert(load_bundled(name), _Document))


def spec_reading(kind: type[SomeExtractor]) -> tuple[Spec, SomeExtractor]:
    """The first spec that reads an extractor of one class, and that extractor."""
    return next((spec, found) for spec in map(load_spec, SPEC_NAMES) if (found := spec.extractor(kind)))
