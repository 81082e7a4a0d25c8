"""The contract of an extractor: observe an event, give signs or features, explain a fact. They are in `extractors/`.

A fact is a raw count with a name, such as `note_folders` or `ancestors.encoded_powershell`. Facts are what is stored;
signs and features are derived from them on demand, so stored labels outlive a change of spec.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from feature_spec.event import Event, Report
from feature_spec.process import Citation, Process, Snapshot
from feature_spec.processes.observation import Observation
from feature_spec.rules.correlation import SharedWindows
from feature_spec.rules.rule import Rule
from feature_spec.rules.rule_set import RuleSet
from feature_spec.sign import Sign

Facts = Mapping[str, float]
# Hears of every match of a rule, and whether it is sure.
Listener = Callable[[Rule, Event, Process, bool], None]


class Site(NamedTuple):
    """What one process table knows beside its events. Extractors are shared by all tables, so they cannot hold it."""

    rules: RuleSet | None
    listener: Listener | None
    correlations: SharedWindows


class Watcher:
    """The part of an extractor that sees events."""

    # The kinds of event that `observe` is given.
    kinds: frozenset[str] = frozenset()

    def prepare(self, starts: list[Event]) -> None:
        """These starts come next. Costly work on their text alone is a third quicker in one run, if it is cached."""

    def observe(self, event: Event, observation: Observation) -> None:
        """Record what an event shows. Its text is raw: any that goes into a name or a state needs `keep_text`."""


class Extractor(Watcher, ABC):
    """One kind of evidence, as one spec reads it. It is made from that spec's section for it.

    One instance observes for all the specs in use, so the section may choose features, but not what is observed.
    """

    # By fact: the signs that the spec reads. `observe` records them with `feature_spec.processes.signs.show`.
    signs: Mapping[str, Sign] = {}

    # The other facts that the spec reads and the features that it gets, where they can be listed.
    fact_names: frozenset[str] = frozenset()
    feature_names: Sequence[str] = ()
    # Those of its features that count strong signs.
    strong_features: frozenset[str] = frozenset()
    # Where names come from the telemetry: the beginnings of those facts and features.
    prefixes: tuple[str, ...] = ()

    # The kinds of event whose first few targets `words` reads, so that each is worth a snapshot.
    text_kinds: frozenset[str] = frozenset()

    @abstractmethod
    def __init__(self, section: Any) -> None: ...

    @property
    def observed_signs(self) -> Mapping[str, Sign]:
        """`signs`, and any that it shows for another spec."""
        return self.signs

    def watcher(self, site: Site) -> Watcher | None:
        """What sees the events of one table, if anything needs to."""
        return self

    def observe_report(self, report: Report) -> Facts:
        """The facts of a whole sandbox report."""
        return {}

    def words(self, snapshot: Snapshot, signs: Mapping[str, Sign]) -> list[str]:
        """What is read from a snapshot's kept text whenever it is scored. `signs` are all those of the spec."""
        return []

    def features(self, facts: Facts) -> dict[str, float]:
        """Its features that are not zero. Those of `signs` are made by `feature_spec.weighing`."""
        if not (self.fact_names or self.prefixes):
            return {}
        return {name: count for name, count in facts.items() if self.reads(name) and name not in self.signs}

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        """The sign that one of its facts stands for, if any."""
        sign = self.signs.get(fact)
        return replace(sign, example=example) if sign and example else sign

    def is_evidence(self, fact: str, count: float) -> bool:
        """Whether a fact is one of its own, and evidence in itself rather than context."""
        sign = self.sign(fact, count)
        return sign.grade != "context" if sign else self.reads(fact)

    def explain(self, fact: str, count: float, example: str) -> str | None:
        """One of its facts or words that is no sign, in plain words. None for any other."""
        return None

    def reads(self, fact: str) -> bool:
        """Whether the spec reads this fact through this extractor."""
        return fact in self.signs or fact in self.fact_names or fact.startswith(self.prefixes)
