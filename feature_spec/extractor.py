"""The contract of an extractor: observe an event, give features, explain one. They are in `extractors/`.

A fact is a raw count with a name, such as `note_folders` or `ancestors.encoded_powershell`. Facts are what is stored;
features are derived from them on demand, so stored labels outlive a change of spec.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from feature_spec.event import Event, Report
from feature_spec.process import Snapshot
from feature_spec.processes.observation import Observation

Facts = Mapping[str, float]


class Explanation(NamedTuple):
    """One fact in plain words."""

    text: str
    # Its ATT&CK id, if it has one.
    technique: str = ""
    # Whether it is a known sign of attack, and so worth telling an analyst even where it hardly moved the score.
    is_sign: bool = False
    # Reasons of a lower order are given first.
    order: float = 0


class Extractor(ABC):
    """One kind of evidence, as one spec reads it. It is made from that spec's section for it.

    One instance observes for all the specs in use, so the section may choose features, but not what is observed.
    """

    # The kinds of event that `observe` is given.
    kinds: ClassVar[frozenset[str]] = frozenset()

    # The kinds of event whose first few targets `words` reads, so that each is worth a snapshot.
    text_kinds: frozenset[str] = frozenset()

    # The facts that the spec reads and the features that it gets, where they can be listed.
    fact_names: frozenset[str] = frozenset()
    feature_names: Sequence[str] = ()
    # Where names come from the telemetry: the beginnings of those facts and features.
    prefixes: tuple[str, ...] = ()

    @abstractmethod
    def __init__(self, section: Any) -> None: ...

    def observe(self, event: Event, observation: Observation) -> None:  # noqa: B027
        """Record what an event shows. Its text is raw: any that goes into a name or a state needs `keep_text`."""

    def observe_report(self, report: Report) -> Facts:
        """The facts of a whole sandbox report."""
        return {}

    def words(self, snapshot: Snapshot) -> list[str]:
        """Features that are read from a snapshot's kept text whenever it is scored. `explain` takes them too."""
        return []

    def features(self, facts: Facts, acted: bool) -> dict[str, float]:
        """Its features that are not zero. `acted` says whether any extractor of the spec found a behaviour."""
        return {name: count for name, count in facts.items() if self.reads(name)}

    def is_behaviour(self, fact: str, count: float) -> bool:
        """Whether a fact is one of its own, and evidence in itself rather than context."""
        return self.reads(fact)

    @abstractmethod
    def explain(self, fact: str, count: float, example: str) -> Explanation | None:
        """A fact in plain words, or None if it is not one of its own."""

    def reads(self, fact: str) -> bool:
        """Whether the spec reads this fact through this extractor."""
        return fact in self.fact_names or fact.startswith(self.prefixes)
