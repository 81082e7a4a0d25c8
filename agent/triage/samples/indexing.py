"""Files a stored report under all that it can be found by."""

from collections.abc import Iterator

from agent.detection.case import Case
from agent.store import report_index
from agent.store.database import Database
from agent.store.report_index import HARMLESS, term
from agent.store.reports import Grounds, ReportRecord
from agent.triage.samples.observables import host_in, host_term, names_above, term_of
from agent.triage.samples.traits import traits_in
from feature_spec.event import base_name
from feature_spec.overview import Observable, Overview

# Any part of these finds a report. Paths are long and much alike, so only the whole of one, or its file's name, does.
_FOUND_BY_A_PART = ("domain", "address", "url", "mutex", "ransom_note", "extension")
_LONGEST_SEARCHED = 120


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
    words = [record.task, record.name, *hashes, *families, *grounds.reasons, *grounds.techniques]
    words += [one.value[:_LONGEST_SEARCHED] for one in overview.observables if one.kind in _FOUND_BY_A_PART]
    traits = (term("trait", trait) for trait in traits_in(overview, tree))
    report_index.save(database, record.task, " ".join(words), terms, traits)


def _values_of(one: Observable) -> Iterator[str]:
    yield from (one.value, one.sha256, one.sha1, one.md5, host_in(one), *names_above(host_in(one)))
    if one.kind in ("file", "mutex", "persistence"):
        yield base_name(one.value)
