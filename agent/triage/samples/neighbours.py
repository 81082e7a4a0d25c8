"""The other samples that left the same things as one, and the earlier ones that behaved most like it."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import msgspec

from agent.detection.case import Verdict
from agent.detection.decision import ReportVerdict
from agent.store import labels, report_index, reports
from agent.store.database import Database
from agent.store.report_index import term
from agent.store.reports import ReportFilter, ReportRecord
from agent.triage.samples.observables import term_of
from agent.triage.samples.summaries import ReportSummary
from feature_spec.overview import Observable

MOST_RELATED, MOST_SIMILAR = 10, 5
# Only the last reports with each term are looked at, and only the likeliest of them are compared in full.
_HOLDERS_READ = 200
_COMPARED = 30
# Nearly any two samples have a trait in common.
_LEAST_LIKENESS = 0.1


class Neighbour(msgspec.Struct, kw_only=True):
    """Another sample, with what is known of it. `note` is its label's, and `families` are the sandbox's."""

    task: str
    name: str
    sha256: str
    time: float
    verdict: ReportVerdict
    label: Verdict | None
    note: str
    families: tuple[str, ...]


class Related(Neighbour, kw_only=True):
    """One that left some of the same things."""

    shares: list[str]


class Similar(Neighbour, kw_only=True):
    """One that behaved alike, from 0 to 1."""

    likeness: float


def related_to(database: Database, report: ReportSummary) -> list[Related]:
    """Those that share the most, and the rarest, come first. A public service or an allowed value relates nothing."""
    telling = [*report.observables, *(one for one in report.withheld if one.why in ("harmless_sample", "no_process"))]
    values = {term_of(one): one.value for one in telling}
    # One sample may be a file that the other dropped.
    values |= {term("hash", one.sha256): one.value for one in telling if one.sha256}
    if report.sha256:
        values.setdefault(term_of(Observable("file", "", sha256=report.sha256)), report.name or report.sha256)
    shares: dict[int, dict[str, None]] = defaultdict(dict)
    weights: dict[int, float] = defaultdict(float)
    for left, value in values.items():
        numbers = report_index.newest_having(database, [left], _HOLDERS_READ)
        for number in numbers:
            shares[number][value] = None
            weights[number] += 1 / len(numbers)
    ranked = sorted(weights, key=lambda number: (-weights[number], -number))
    others = islice(_other_samples(database, report, ranked), MOST_RELATED)
    return [Related(**_facts_of(database, other), shares=list(shares[number])) for number, other in others]


def similar_to(database: Database, report: ReportSummary, only_earlier: bool = True) -> list[Similar]:
    """The likest first. An earlier sample is one that was run, or was read, before this one."""
    own = reports.number_of(database, report.task)
    likeness = _Likeness(database, own)
    last = max(own - 1, reports.last_run_before(database, report.time)) if only_earlier else 1 << 62
    others = _other_samples(database, report, likeness.candidates(last))
    earlier = ((number, other) for number, other in others if number < own or other.time < report.time)
    compared = islice(earlier if only_earlier else others, _COMPARED)
    # Of equals, one that has an answer says the most.
    ranked = sorted(
        ((round(likeness.to(number), 3), other) for number, other in compared),
        key=lambda pair: (-pair[0], pair[1].label is None),
    )
    alike = [(share, other) for share, other in ranked[:MOST_SIMILAR] if share >= _LEAST_LIKENESS]
    return [Similar(**_facts_of(database, other), likeness=share) for share, other in alike]


class _Likeness:
    """The share of two reports' traits that both have (Jaccard's index), where a rare trait weighs more."""

    def __init__(self, database: Database, number: int) -> None:
        self._database, self._total = database, reports.count(database, ReportFilter())
        self._traits, self._holders = report_index.traits_of(database, number), dict[str, int]()
        self._count_holders(self._traits)

    def _count_holders(self, traits: frozenset[str]) -> None:
        self._holders |= report_index.holders(self._database, traits.difference(self._holders))

    def _weight(self, trait: str) -> float:
        return math.log1p(self._total / self._holders.get(trait, 1))

    def candidates(self, last: int) -> list[int]:
        """The numbers, up to `last`, of reports that share a trait. Those that seem to share the most come first."""
        shared = (trait for trait in self._traits if self._holders.get(trait, 0) > 1)
        rarest_first = sorted(shared, key=lambda trait: (self._holders[trait], trait))
        found: dict[int, set[str]] = defaultdict(set)
        for trait in rarest_first:
            for number in report_index.newest_having(self._database, [trait], _HOLDERS_READ, last):
                found[number].add(trait)
        # An old report may have only common traits, but have them all. So ask for ever more of them together.
        common = [trait for trait in rarest_first if self._holders[trait] > _HOLDERS_READ]
        for count in sorted({min(2**power, len(common)) for power in range(1, 10)} - {0}):
            numbers = report_index.newest_having(self._database, common[:count], _COMPARED, last)
            for number in numbers:
                found[number].update(common[:count])
            if not numbers:
                break
        weights = {trait: self._weight(trait) for trait in rarest_first}
        return sorted(found, key=lambda number: (-math.fsum(map(weights.__getitem__, found[number])), -number))

    def to(self, number: int) -> float:
        """The likeness to another report."""
        theirs = report_index.traits_of(self._database, number)
        self._count_holders(theirs)
        both, either = self._traits & theirs, self._traits | theirs
        return math.fsum(map(self._weight, both)) / math.fsum(map(self._weight, either))


def _other_samples(
    database: Database, report: ReportSummary, numbers: Iterable[int]
) -> Iterator[tuple[int, ReportRecord]]:
    """The first run of each sample but the report's own."""
    seen = {report.sha256 or report.task}
    for number in numbers:
        if (other := reports.numbered(database, number)) and (other.sha256 or other.task) not in seen:
            seen.add(other.sha256 or other.task)
            yield number, other


def _facts_of(database: Database, record: ReportRecord) -> dict[str, Any]:
    opinion, answer = reports.overview(database, record.task).opinion, reports.grounds(database, record.task).answer
    notes = (label.note for label in (labels.of_answer(database, answer) if answer else ()))
    copied = {name: getattr(record, name) for name in ("task", "name", "sha256", "time", "verdict", "label")}
    return copied | {"note": next(notes, ""), "families": opinion.families if opinion else ()}
