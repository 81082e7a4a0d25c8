"""Replay on many workers: files are parsed apart, then each host's events are observed in their serial order.

What needs the site's history is then judged here. Order within a day is no matter to that, so the input is cut into
stretches of one day, and only those must keep their order. If a correlation counts across hosts, one worker observes
them all.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from agent.detection.judge import Judge, Wanted
from agent.detection.model import Model
from agent.detection.pipeline import HalfJudged, Outcome, Pipeline, tally
from agent.detection.sampler import Sampler
from agent.grouping import grouped
from agent.parallel import Workers
from agent.replay.inputs import RepeatFilter, read_input
from feature_spec.day import day_of
from feature_spec.event import Event
from feature_spec.process import Process
from feature_spec.processes.host import HostState, host_key
from feature_spec.processes.packing import whole
from feature_spec.reading.batch import Batch
from feature_spec.reading.packed import pack, unpack
from feature_spec.rules.correlation import Windows
from feature_spec.rules.kept_fields import KeptFields, fields_for
from feature_spec.rules.rule_set import RuleSet
from feature_spec.table import ProcessTable
from feature_spec.text.kept_text import keep_name

# About so many cases are recorded in one transaction.
_CASES_AT_ONCE = 2000
# In place of a host's key, which is in lower case.
_ALL_HOSTS = "ALL"


class _Piece(NamedTuple):
    """One host's events in one stretch of a file. Packed, they cost less to pass on and to hold."""

    stretch: int
    source: str
    events: bytes


@dataclass
class _Setup:
    models: dict[str, Model]
    wanted: Wanted | None
    max_processes: int
    forced_format: str | None
    sampler: Sampler | None
    returns_processes: bool
    rules: RuleSet | None

    @cached_property
    def _judge(self) -> Judge:
        """A worker's jobs share it, because it remembers the vectors that it has scored."""
        return Judge(self.models)

    @cached_property
    def kept_fields(self) -> KeptFields | None:
        return fields_for(self.rules)

    def job_of(self, event: Event) -> str:
        if self.rules and self.rules.counts_across_hosts:
            return _ALL_HOSTS
        return host_key(keep_name(event.host), keep_name(event.reporter))

    def pipeline(self) -> Pipeline:
        pipeline = Pipeline(self.models, self.max_processes, self.sampler and Sampler(self.sampler.one_in), self.rules)
        pipeline.judge = self._judge
        pipeline.judge.wanted = self.wanted
        pipeline.judge.scores.clear()
        return pipeline


@dataclass
class _HostJob:
    # Each with the number of its file.
    pieces: list[tuple[int, _Piece]] = field(default_factory=list)
    states: list[HostState] = field(default_factory=list)
    processes: list[Process] = field(default_factory=list)
    correlations: Windows = field(default_factory=dict)


class _HostResult(NamedTuple):
    outcome: Outcome
    # Each with the numbers of its file and its stretch.
    halves: list[tuple[tuple[int, int], HalfJudged]]
    changed: dict[str, Process | None]
    changed_hosts: dict[str, HostState | None]
    forgotten: list[Process]
    changed_correlations: Windows


def _parse(setup: _Setup, job: tuple[Path, bytes | None]) -> tuple[list[tuple[str, Outcome]], dict[str, list[_Piece]]]:
    outcomes, pieces, stretch = [], defaultdict(list), 0
    for source, batch in read_input(job[0], setup.forced_format, job[1], keep=setup.kept_fields):
        for _, of_day in groupby(batch.events, lambda event: day_of(event.time)):
            stretch += 1
            for host, events in grouped(of_day, setup.job_of).items():
                pieces[host].append(_Piece(stretch, source, pack(events)))
        outcome = tally(batch)
        if batch.reports:
            outcome.reports = setup.pipeline().run(Batch(reports=batch.reports), source).reports
        outcomes.append((source, outcome))
    return outcomes, pieces


def _judge(setup: _Setup, job: _HostJob) -> _HostResult:
    pipeline, total, halves = setup.pipeline(), Outcome(), []
    table = pipeline.table
    table.restore(job.states, job.processes)
    table.correlations.restore(job.correlations.items())
    repeats, may_overlap = RepeatFilter(), len({(file, piece.source) for file, piece in job.pieces}) > 1
    for file, piece in job.pieces:
        batch = Batch(unpack(piece.events, list[Event]))
        if may_overlap:
            repeats.drop_repeats((file, piece.source), batch)
            total.counters += Counter({f"skipped.{name}": count for name, count in batch.skipped.items()})
        halves.append(((file, piece.stretch), pipeline.begin(batch.events, piece.source)))
        if not setup.returns_processes:
            table.forget_changes()
    total = pipeline.with_sample_and_counters(total)
    # Events were counted when they were parsed, and the repeats among them too.
    total.counters["events"] = -total.counters["skipped.duplicate_event"]
    return _HostResult(total, halves, table.changed, table.changed_hosts, table.forgotten, table.correlations.changed)


def spread(
    paths: list[Path],
    pipeline: Pipeline,
    workers: Workers,
    forced_format: str | None,
    remote: bool,
    keep_processes: bool,
    advance: Callable[[int], None],
) -> Iterator[tuple[Path | None, str, Outcome]]:
    """Outcomes with the path and name of their source. Changed processes stay in the pipeline's table."""
    setup = _Setup(
        pipeline.models,
        pipeline.judge.wanted,
        pipeline.table.max_processes,
        forced_format,
        pipeline.sampler,
        keep_processes,
        pipeline.table.rules,
    )
    # The largest first, so that no worker is left with a long job at the end.
    order = sorted(range(len(paths)), key=lambda number: -size_of(paths[number]))
    # A cluster's workers need not see our files.
    files = ((paths[number], _content(paths[number]) if remote else None) for number in order)
    parsed = {}
    for position, result in workers.run(partial(_parse, setup), files):
        parsed[order[position]] = result
        advance(size_of(paths[order[position]]))
    hosts: dict[str, _HostJob] = defaultdict(_HostJob)
    for number, path in enumerate(paths):
        outcomes, pieces = parsed.pop(number)
        yield from ((path, source, outcome) for source, outcome in outcomes)
        for host, encoded in pieces.items():
            hosts[host].pieces += [(number, piece) for piece in encoded]
    jobs = sorted(
        (_with_stored_state(job, name, pipeline.table) for name, job in hosts.items()),
        key=lambda job: -sum(len(piece.events) for _, piece in job.pieces),
    )
    results = [result for _, result in sorted(workers.run(partial(_judge, setup), jobs))]
    yield from ((None, "", outcome) for outcome in _finish(pipeline, results))


def _finish(pipeline: Pipeline, results: list[_HostResult]) -> Iterator[Outcome]:
    outcome = Outcome()
    for _, half in sorted((one for result in results for one in result.halves), key=lambda one: one[0]):
        outcome.cases += pipeline.finish(half)
        if len(outcome.cases) >= _CASES_AT_ONCE:
            yield pipeline.with_sample_and_counters(outcome)
            outcome = Outcome()
    yield pipeline.with_sample_and_counters(outcome)
    for result in results:
        pipeline.table.changed.update(result.changed)
        pipeline.table.changed_hosts.update(result.changed_hosts)
        pipeline.table.correlations.changed.update(result.changed_correlations)
        pipeline.table.forgotten += result.forgotten
        yield result.outcome


def _with_stored_state(job: _HostJob, name: str, table: ProcessTable) -> _HostJob:
    for host in table.hosts.values() if name == _ALL_HOSTS else filter(None, [table.hosts.get(name)]):
        job.states.append(host.state)
        job.processes += map(whole, host.processes.values())
    if name == _ALL_HOSTS:
        job.correlations = table.correlations.groups
    return job


def size_of(path: Path) -> int:
    """A file's bytes, or 0 for anything else."""
    return path.stat().st_size if path.is_file() else 0


def _content(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None  # The worker then fails to open it too, and reports that as any reader does.
