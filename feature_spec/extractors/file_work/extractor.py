"""What a process does to files, and counts of its other routine work to weigh that against."""

from typing import Any

import msgspec

from feature_spec.event import FILE_CHANGES, Event
from feature_spec.extractor import Extractor, Facts
from feature_spec.extractors.file_work import packing
from feature_spec.extractors.file_work.bursts import observe_change, observe_exit, observe_read
from feature_spec.knowledge.file_names import parse
from feature_spec.process import Citation, Process
from feature_spec.processes.observation import Observation
from feature_spec.sign import Sign

_ROUTINE_WORK = {
    "registry_set": "registry_values_set",
    "network_connect": "connections_made",
    "dns_query": "connections_made",
}


class _Measure(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str
    attack: str = ""
    # The count from which it is evidence in itself, or 0 if it never is.
    evidence_at: int = 0
    # Whether it is a sign all the same, which is evidence beside another.
    is_sign: bool = False

    def in_words(self, count: float, example: str) -> str:
        text = self.says.format(n=int(count), example=example)
        return f"{text} (such as {example})" if example and "{example}" not in self.says else text


class _Share(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str
    part: str
    whole: list[str]


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    measures: list[_Measure]
    shares: list[_Share] = []


class FileWork(Extractor):
    """A measure is a fact and a feature. A share is a feature that divides one measure by others."""

    kinds = frozenset({*FILE_CHANGES, *_ROUTINE_WORK, "file_read", "process_start", "process_exit"})

    def __init__(self, section: Any) -> None:
        chosen = msgspec.convert(section, _Section)
        self._measures, self._shares = {measure.name: measure for measure in chosen.measures}, chosen.shares
        self.fact_names = frozenset(self._measures)
        self.feature_names = [*self._measures, *(share.name for share in self._shares)]

    def observe(self, event: Event, observation: Observation) -> None:
        kind = event.kind
        if kind in _ROUTINE_WORK:
            _add_one(observation.process, _ROUTINE_WORK[kind])
        elif kind in FILE_CHANGES:
            file = parse(event.target)
            observe_change(event, file, observation)
            packing.observe_change(event, file, observation)
        elif kind == "file_read":
            observe_read(event, observation)
        elif kind == "process_exit":
            observe_exit(observation)
        elif not observation.repeated_start:
            packing.observe_start(event, observation)
            for parent in observation.close_ancestors()[:1]:
                _add_one(parent, "children_started")

    def features(self, facts: Facts) -> dict[str, float]:
        features = {name: count for name, count in facts.items() if name in self._measures}
        for share in self._shares:
            if part := facts.get(share.part):
                features[share.name] = part / max(part, sum(facts.get(name, 0) for name in share.whole))
        return features

    def is_evidence(self, fact: str, count: float) -> bool:
        return fact in self._measures and 0 < self._measures[fact].evidence_at <= count

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        measure = self._measures.get(fact)
        if measure is None or not (measure.is_sign or measure.evidence_at):
            return None
        says, wording = "changed files as ransomware does", measure.in_words(count, example)
        return Sign(fact, says, "medium", "impact", (measure.attack,), "measure", example, wording, is_measure=True)

    def explain(self, fact: str, count: float, example: str) -> str | None:
        return self._measures[fact].in_words(count, example) if fact in self._measures else None


def _add_one(process: Process, fact: str) -> None:
    process.facts[fact] = process.facts.get(fact, 0) + 1
