"""Files a stored report under all that it can be found by."""

from collections.abc import Iterator

from agent.detection.case import Case
from agent.presentation import timestamp
from agent.store import report_index
from agent.store.database import Database
from agent.store.report_index import HARMLESS, term
from agent.store.reports import Grounds, ReportRecord
from agent.triage.samples.observables import host_in, host_term, names_above, term_of
from agent.triage.samples.traits import traits_in
from feature_spec.event import base_name
from feature_spec.overview import Observable, Overview


def index_report(
    database: Database, record: ReportRecord, grounds: Grounds, overview: Overview, tree: list[Case]
) -> None:
    """Call it whenever a report or its verdict has been stored."""
    hashes = list(filter(None, (record.sha256, overview.sha1, overview.md5)))
    families = overview.opinion.families if overview.opinion else ()
    terms = {term(kind, one) for kind in ("hash", "value") for one in hashes}
    terms |= {term("family", family) for family in families} | {term("number", overview.sandbox_task)}
    terms |= {term("value", value) for one in overview.observables for value in _values_of(one) if value}
    terms |= {*map(term_of, overview.observables), *map(host_term, filter(None, map(host_in, overview.observables)))}
    if record.verdict == "quiet" or record.label == "benign":
        terms.add(HARMLESS)
    words = dict.fromkeys(" ".join((*hashes, *_texts_of(record, grounds, overview))).split())
    traits = (term("trait", trait) for trait in traits_in(overview, tree))
    report_index.save(database, record.task, " ".join(words), terms, traits)


def _texts_of(record: ReportRecord, grounds: Grounds, overview: Overview) -> Iterator[str]:
    """What its row and its page tell of it. The guest's own processes are the same in every run."""
    yield from (record.task, record.name, record.sandbox, record.source, record.verdict, record.label or "")
    yield from (timestamp(record.time), overview.sandbox_task, overview.machine, *overview.errors)
    yield from (overview.opinion.in_words if overview.opinion else "", *grounds.reasons, *grounds.techniques)
    yield from (f"{one.value} {one.detail} {one.sha256}" for one in overview.observables)
    yield from (f"{one.image} {one.command_line}" for one in overview.processes if one.role != "background")


def _values_of(one: Observable) -> Iterator[str]:
    yield from (one.value, one.sha256, one.sha1, one.md5, host_in(one), *names_above(host_in(one)))
    if one.kind in ("file", "mutex", "persistence"):
        yield base_name(one.value)
