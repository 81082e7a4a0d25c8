"""Feature specs: which facts about a process a model sees, and the features derived from them.

A fact is a raw count with a name, such as `note_folders` or `ancestors.encoded_powershell`. Facts are what is stored;
features are derived from them on demand, so stored labels outlive a change of spec.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Literal

import msgspec

from feature_spec.errors import InputError
from feature_spec.indicators import Indicator, all_indicators, load_bundled

SPEC_NAMES = ("ransomware", "intrusion", "provenance", "anyrun")
RELATIVES = {"ancestors": "an ancestor", "children": "a child", "siblings": "a sibling"}

# The feature that says a process has shown something. Without it, a process can be asked about but cannot alert.
EVIDENCE = "evidence"

Facts = Mapping[str, float]


class _Entry(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str


class Measure(_Entry):
    attack: str = ""
    telling: int = 0


class Share(_Entry):
    part: str
    whole: list[str]


class Rollup(_Entry):
    tags: list[str]
    of: Literal["own", "ancestors", "children", "siblings"] = "own"


class View(_Entry):
    table: str
    prefix: str


class Column(_Entry):
    slots: int = 1
    verdict: bool = False


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    indicators: list[str] = []
    borrowed: list[str] = []
    measures: list[Measure] = []
    shares: list[Share] = []
    rollups: list[Rollup] = []
    views: list[View] = []
    columns: list[Column] = []


class Spec:
    def __init__(self, name: str, document: _Document) -> None:
        self.name = name
        self.indicators: dict[str, Indicator] = {
            indicator.name: indicator
            for indicator in all_indicators().values()
            if indicator.tactic in document.indicators or indicator.name in document.borrowed
        }
        self.measures = {measure.name: measure for measure in document.measures}
        self.views = {view.name: view for view in document.views}
        self.columns = {
            column.name.format(slot=slot): msgspec.structs.replace(column, says=column.says.format(slot=slot))
            for column in document.columns
            for slot in range(column.slots)
        }
        self.shares, self.rollups = document.shares, document.rollups
        self._feeds: dict[str, list[Rollup]] = defaultdict(list)
        for rollup in self.rollups:
            for indicator in self.indicators.values():
                if {indicator.tactic, indicator.grade} >= set(rollup.tags):
                    fact = indicator.name if rollup.of == "own" else f"{rollup.of}.{indicator.name}"
                    self._feeds[fact].append(rollup)
        self.fact_names = frozenset({*self.indicators, *self.measures, *self._feeds})
        derived = [entry.name for entry in (*self.shares, *self.rollups)]
        self.feature_names = [*self.measures, *derived, *self.indicators, *self.columns]
        self.feature_names += [EVIDENCE] * bool(self.indicators)

    def computes(self, feature: str) -> bool:
        return feature.partition(":")[0] in self.views if self.views else feature in self.feature_names

    def features(self, facts: Facts) -> dict[str, float]:
        """The features that are not zero."""
        if self.views or self.columns:
            return dict(facts)
        features: dict[str, float] = defaultdict(float)
        # Relatives are context: they count once the process has done something itself.
        acted = self.behaviours(facts)
        # Where a spec measures file work, only that is evidence: tampering alone is the intrusion detector's business.
        if any(name in self.measures or not self.measures for name in acted):
            features[EVIDENCE] = 1.0
        for name, count in facts.items():
            if name in self.measures:
                features[name] = count
            elif name in self.indicators:
                features[name] = 1.0
            for rollup in self._feeds.get(name, ()):
                if rollup.of == "children":
                    features[rollup.name] += count
                elif rollup.of == "own" or acted:
                    features[rollup.name] += 1
        for share in self.shares:
            if part := facts.get(share.part):
                features[share.name] = part / max(part, sum(facts.get(name, 0) for name in share.whole))
        return features

    def behaviours(self, facts: Facts) -> list[str]:
        """The facts that are evidence in themselves."""
        if self.views or self.columns:
            return sorted(facts)
        return sorted(name for name, count in facts.items() if self._is_behaviour(name, count))

    def _is_behaviour(self, name: str, count: float) -> bool:
        if name in self.measures:
            return 0 < self.measures[name].telling <= count
        indicator = self.indicators.get(name.removeprefix("children."))
        return indicator is not None and indicator.grade != "context"

    def describe(self, name: str, count: float, example: str = "") -> str:
        """One fact in plain words."""
        relative, _, own_name = name.rpartition(".")
        view, _, value = name.partition(":")
        if view in self.views:
            return self.views[view].says.format(value=value)
        if name in self.columns:
            return f"{self.columns[name].says}: {count:g}"
        if name in self.measures:
            says = self.measures[name].says
            text = says.format(n=int(count), example=example)
            return text if "{example}" in says or not example else f"{text} (such as {example})"
        if own_name not in self.indicators:
            return name
        text = self.indicators[own_name].says + (f" ({example})" if example else "")
        if relative == "children" and count > 1:
            return f"{int(count)} children each {text}"
        return f"{RELATIVES[relative]} {text}" if relative else text

    def techniques(self, behaviours: Iterable[str]) -> list[str]:
        entries = (
            self.measures.get(name) or self.indicators.get(name.removeprefix("children.")) for name in behaviours
        )
        return sorted({entry.attack for entry in entries if entry and entry.attack})


@cache
def load_spec(name: str) -> Spec:
    if name not in SPEC_NAMES:
        raise InputError(f"there is no feature spec named {name!r}; there are {', '.join(SPEC_NAMES)}")
    return Spec(name, msgspec.convert(load_bundled(name), _Document))
