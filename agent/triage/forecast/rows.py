"""Reads what one detector has lately judged: the site's sample, and its newest sandbox reports."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from agent.detection.model import Manifest
from agent.detection.scorer import Vector
from agent.grouping import grouped
from agent.store import cases, reports, site_sample
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.history import CALENDAR
from agent.store.reports import ReportFilter, ReportRecord
from feature_spec.day import DAY_SECONDS, day_of
from feature_spec.overview import Overview
from feature_spec.process import Snapshot

# The newest reports are read, until either limit is reached.
_MOST_REPORTS, _MOST_REPORT_ROWS = 1000, 5000
_SHORTEST_RECORD_SECONDS = 30 * DAY_SECONDS

VectorOf = Callable[[Snapshot], Vector]


@dataclass(eq=False, slots=True)
class Row:
    """A snapshot that stands for `weight` processes, of which `count` were read."""

    snapshot: Snapshot
    vector: Vector
    count: float = 1
    weight: float = 1


# One process's rows, earliest first.
Process = list[Row]


class Run(NamedTuple):
    """A sandbox report, with its processes as this detector sees them and the stored cases of every detector."""

    record: ReportRecord
    overview: Overview
    processes: list[Process]
    stored: list[CaseRecord]


def read_processes(database: Database, spec: str, vector_of: VectorOf) -> tuple[list[Process], float]:
    """The sample's processes, and how many days of events they stand for."""
    sample = site_sample.of_spec(database, spec)
    if not sample:
        return [], 0
    rows = [Row(one.snapshot, vector_of(one.snapshot), one.count, one.weight) for one in sample]
    known_days = CALENDAR.load(database)
    end = max(*(row.snapshot.time for row in rows), max(known_days, default=0) * DAY_SECONDS)
    # Retention drops what ran once long ago, but a job that still runs has been counted since its first day.
    start = min([end - _SHORTEST_RECORD_SECONDS, *(row.snapshot.time for row in rows if row.count == 1)])
    for row in rows:
        if row.snapshot.time < start:
            share = (end - start) / (end - row.snapshot.time)
            row.count, row.weight = row.count * share, row.weight * share
    times = [max(row.snapshot.time, start) for row in rows]
    return _by_process(rows), days_in(times, [day for day in known_days if day >= day_of(min(times))])


def read_runs(database: Database, manifest: Manifest, vector_of: VectorOf) -> Iterator[Run]:
    """Newest first. A report keeps each process's last state, and its cases keep the states that were flagged."""
    rows_left = _MOST_REPORT_ROWS
    for record in reports.search(database, ReportFilter(), _MOST_REPORTS):
        stored = cases.of_task(database, record.task)
        bodies = (cases.body(database, one.id) for one in stored if one.detector == manifest.detector)
        judged = (one for one in (*reports.tree(database, record.task), *bodies) if one and one.slot == manifest.slot)
        distinct = {(case.id, *case.snapshot.facts.items()): case.snapshot for case in judged}
        rows = [Row(snapshot, vector_of(snapshot)) for snapshot in distinct.values()]
        yield Run(record, reports.overview(database, record.task), _by_process(rows), stored)
        if (rows_left := rows_left - len(rows)) <= 0:
            return


def _by_process(rows: list[Row]) -> list[Process]:
    """One process can repeat a snapshot many times. So a row stands for no more processes than those before it do."""
    processes = grouped(sorted(rows, key=lambda row: row.snapshot.events), lambda row: row.snapshot.who.id).values()
    for earlier, later in (pair for own in processes for pair in pairwise(own)):
        if earlier.weight < later.weight:
            later.count, later.weight = earlier.count, earlier.weight
    return list(processes)


def days_in(times: list[float], other_days: list[int]) -> float:
    """How long some events went on, without the days on which nothing was logged. `other_days` had events too."""
    if not times:
        return 0
    days = {*map(day_of, times), *other_days}
    span = max(*times, max(days) * DAY_SECONDS) - min(times)
    if span >= DAY_SECONDS:
        # Two working days span only a day and a third. The pause between them comes after the second too.
        span += max((later - earlier for earlier, later in pairwise(sorted(times))), default=DAY_SECONDS)
    return min(span / DAY_SECONDS, len(days))
