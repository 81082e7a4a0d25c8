"""What the analyst would have met under a model: the site's recent processes and sandbox reports, judged again."""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from agent.detection.case import case_id_of
from agent.detection.decision import ORDINARY, Figures, Level, ReportVerdict, Situation, decide, decide_report
from agent.detection.model import Model
from agent.detection.scorer import Scorer, Vector
from agent.grouping import grouped
from agent.models.gate import workload
from agent.store import cases, labels, reports, site_sample, suppressions
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.history import CALENDAR
from agent.store.model_history import Changed, Forecast, Workload
from agent.store.reports import ReportFilter, ReportRecord
from agent.store.settings import AGENT, FALSE_ALARM_BUDGET
from agent.triage.cases.scope import MaliciousRepeats, group_id_of, key_start_of, scope_of
from agent.triage.cases.standing import standing_of
from feature_spec.history.days import DAY_SECONDS, day_of
from feature_spec.overview import Overview
from feature_spec.process import Snapshot, shorten

# The newest reports are judged, until either limit is reached.
_MOST_REPORTS, _MOST_REPORT_SNAPSHOTS = 1000, 5000
_VERDICTS_KEPT, _EXAMPLES_KEPT = 50, 5
_RANK = {"quiet": 0, "unsure": 1, "alert": 2}


@dataclass(eq=False)
class _Row:
    """A snapshot, which stands for `weight` like it, of which `count` were seen."""

    snapshot: Snapshot
    vector: Vector
    count: int = 1
    weight: float = 1.0
    # By level: what the analyst meets if it has that level. It is worked out when first needed.
    met: dict[Level, "_Met"] = field(default_factory=dict)


class _Met(NamedTuple):
    """A process after labels and suppressions. Questions with one `group` are one item of the queue."""

    level: Level
    group: str = ""
    is_closed: bool = False
    # Whether no other process can be its repeat.
    is_alone: bool = False


class _Run(NamedTuple):
    """A sandbox report, with this detector's rows by process, and all its stored cases."""

    record: ReportRecord
    overview: Overview
    processes: list[list[_Row]]
    stored: list[CaseRecord]


class Move(NamedTuple):
    """Some like processes to which two models give different levels, whatever labels cover them."""

    snapshot: Snapshot
    vector: Vector
    before: Level
    after: Level
    processes: float

    @property
    def is_raised(self) -> bool:
        """Whether it moved towards an alert."""
        return _RANK[self.after] > _RANK[self.before]


class RecentWork:
    """What one detector has lately judged. Reading it takes most of the time, so use it for many models."""

    def __init__(self, database: Database, model: Model) -> None:
        self._database, self._scorer, self._manifest = database, Scorer(model), model.manifest
        self._labels = labels.in_force(database, model.manifest.slot)
        self._labels_by_key = grouped(self._labels, lambda label: label.scope.repeat_key)
        self._labels_by_case = grouped(self._labels, lambda label: label.case_id)
        self._is_known_attack = MaliciousRepeats(one.scope for one in self._labels if one.verdict == "malicious")
        self._suppressions = suppressions.active(database, time.time())
        self._figures: dict[int, tuple[Model, list[Figures]]] = {}
        self._rows: list[_Row] = []
        sample = site_sample.of_spec(database, model.manifest.spec)
        self._processes = _by_process([self._add(one.snapshot, one.count, one.weight) for one in sample])
        self._days = _days_in([one.snapshot.time for one in sample], list(CALENDAR.load(database)) if sample else [])
        self._runs = list(self._read_runs())
        self._report_days = _days_in([run.record.time for run in self._runs], [])

    def vector_of(self, snapshot: Snapshot) -> Vector:
        """With its words."""
        return self._scorer.vector_of(snapshot, with_words=True)

    @property
    def vectors(self) -> list[Vector]:
        """Of all that is judged again."""
        return [row.vector for row in self._rows]

    def _add(self, snapshot: Snapshot, count: int = 1, weight: float = 1.0) -> _Row:
        self._rows.append(_Row(snapshot, self.vector_of(snapshot), count, weight))
        return self._rows[-1]

    def _read_runs(self) -> Iterator[_Run]:
        """A report keeps each process's last state, and its cases keep the states that were flagged."""
        database, slot, most_rows = self._database, self._manifest.slot, len(self._rows) + _MOST_REPORT_SNAPSHOTS
        for record in reports.search(database, ReportFilter(), _MOST_REPORTS):
            if len(self._rows) >= most_rows:
                return
            stored = cases.of_task(database, record.task)
            bodies = (cases.body(database, one.id) for one in stored if one.detector == self._manifest.detector)
            judged = (case for case in (*reports.tree(database, record.task), *bodies) if case and case.slot == slot)
            distinct = {(case.id, *case.snapshot.facts.items()): case.snapshot for case in judged}
            processes = _by_process(list(map(self._add, distinct.values())))
            yield _Run(record, reports.overview(database, record.task), processes, stored)

    def _levels(self, model: Model) -> dict[_Row, Level]:
        """The figures are kept, so a model whose question margin has changed is only decided again."""
        if id(model) not in self._figures:
            opinions = Scorer(model).opinions(self.vectors)
            self._figures[id(model)] = model, [opinion.figures for opinion in opinions]
        each = zip(self._rows, self._figures[id(model)][1], strict=True)
        return {row: _decide(model, row.snapshot, figures)[0] for row, figures in each}

    def decisions(self, model: Model, snapshots: list[Snapshot]) -> list[tuple[Level, str]]:
        """The level that a model alone gives each of some other snapshots, and why."""
        opinions = Scorer(model).opinions(list(map(self.vector_of, snapshots)))
        return [_decide(model, one, opinion.figures) for one, opinion in zip(snapshots, opinions, strict=True)]

    def _meet(self, row: _Row, level: Level) -> _Met:
        if level not in row.met:
            row.met[level] = self._stand(row.snapshot, level)
        return row.met[level]

    def _stand(self, snapshot: Snapshot, level: Level) -> _Met:
        detector = self._manifest.detector
        case_id = case_id_of(snapshot.who.id, detector)
        own = self._labels_by_case.get(case_id, [])
        if level == "quiet" and not own and not self._is_known_attack(snapshot, detector):
            return _Met("quiet")
        scope = scope_of(snapshot, detector)
        near = [*own, *self._labels_by_key.get(scope.repeat_key, ())]
        standing = standing_of(case_id, level, scope, 0, near, self._suppressions, lambda: snapshot)
        if standing.status not in OPEN:
            return _Met("quiet", is_closed=level != "quiet")
        is_alone = scope.repeat_key == key_start_of(snapshot)
        return _Met("alert" if standing.is_finding else level, group_id_of(scope), is_alone=is_alone)

    def _case_of(self, rows: list[_Row], levels: dict[_Row, Level]) -> tuple[_Row, _Met]:
        """The row at which a process reached its highest level; and its case, which keeps the last such row."""
        first, last = (rows[0], rows[0]) if len(rows) == 1 else (_highest(rows, levels), _highest(rows[::-1], levels))
        return first, self._meet(last, levels[last])

    def _on_hosts(self, levels: dict[_Row, Level]) -> Workload:
        alerts, questions = 0.0, dict[str, float]()
        for rows in self._processes:
            row, met = self._case_of(rows, levels)
            if met.level == "alert":
                alerts += row.weight
            elif met.level == "unsure":
                items = row.weight if met.is_alone else row.weight / row.count
                questions[met.group] = max(questions.get(met.group, 0), items)
        return Workload(alerts, sum(questions.values()))

    def _in_sandbox(self, levels: dict[_Row, Level]) -> tuple[Workload, list[ReportVerdict]]:
        alerts, questions, verdicts = 0, set[str](), []
        for run in self._runs:
            own = [self._case_of(rows, levels)[1] for rows in run.processes]
            others = (one for one in run.stored if one.detector != self._manifest.detector and one.status in OPEN)
            found = {*(met.level for met in own), *("alert" if one.is_finding else one.level for one in others)}
            is_any_closed = any(met.is_closed for met in own) or any(one.status not in OPEN for one in run.stored)
            verdicts.append(decide_report(found, run.overview, run.record.label == "benign", is_any_closed))
            alerts += sum(met.level == "alert" for met in own)
            questions.update(met.group for met in own if met.level == "unsure")
            # Where only the sandbox calls the sample malicious, one of its processes is asked about.
            if verdicts[-1] == "unsure" and "unsure" not in found:
                questions.add(run.record.sha256 or run.record.task)
        return Workload(alerts, len(questions)), verdicts

    def _workload(self, levels: dict[_Row, Level]) -> tuple[Workload, list[ReportVerdict]]:
        hosts, (sandbox, verdicts) = self._on_hosts(levels), self._in_sandbox(levels)
        days, report_days = max(self._days, 1), max(self._report_days, 1)
        alerts = hosts.alerts / days + sandbox.alerts / report_days
        return Workload(round(alerts, 2), round(hosts.questions / days + sandbox.questions / report_days, 2)), verdicts

    def forecast(self, running: Model, model: Model) -> Forecast:
        """What would change if `model` took the place of `running`."""
        levels = self._levels(running), self._levels(model)
        (before, old), (after, new) = map(self._workload, levels)
        verdicts = [
            Changed(run.record.task, run.record.name, was, now)
            for run, was, now in zip(self._runs, old, new, strict=True)
            if was != now
        ]
        quiet = {run.record.task for run, was in zip(self._runs, old, strict=True) if was == "quiet"}
        quiet -= {run.record.task for run in self._runs if run.record.label}
        added = set(model.manifest.labels) - set(running.manifest.labels)
        forecast = Forecast(
            days=round(max(self._days, self._report_days), 3),
            processes=sum(rows[0].weight for rows in self._processes) / max(self._days, 1),
            reports=len(self._runs),
            new_attacks=sum(label.verdict == "malicious" and label.id in added for label in self._labels),
            before=before,
            after=after,
            quiet_reports=len(quiet),
            quiet_reports_lost=sum(one.id in quiet for one in verdicts),
            verdicts_changed=len(verdicts),
            verdicts=verdicts[:_VERDICTS_KEPT],
            examples=self._examples(*levels),
        )
        forecast.says = workload.in_words(forecast)
        return forecast

    def _examples(self, before: dict[_Row, Level], after: dict[_Row, Level]) -> list[Changed]:
        """One process for each of the largest changes: those of one program, from one level to another."""
        sizes, examples = Counter[tuple[str, ...]](), dict[tuple[str, ...], Changed]()
        for rows in self._processes:
            (_, was), (row, now) = self._case_of(rows, before), self._case_of(rows, after)
            if was.level != now.level:
                who = row.snapshot.who
                kind = (who.image, was.level, now.level)
                sizes[kind] += round(row.weight)
                examples.setdefault(kind, Changed(who.id, shorten(who.command_line or who.image), was.level, now.level))
        return [examples[kind] for kind, _ in sizes.most_common(_EXAMPLES_KEPT)]

    def moves(self, running: Model, model: Model) -> Iterator[Move]:
        """The processes on hosts and in sandboxes that `model` judges otherwise than `running`."""
        before, after = self._levels(running), self._levels(model)
        for rows in (*self._processes, *(rows for run in self._runs for rows in run.processes)):
            was, now = _highest(rows, before), _highest(rows, after)
            if before[was] != after[now]:
                row = now if _RANK[after[now]] > _RANK[before[was]] else was
                yield Move(row.snapshot, row.vector, before[was], after[now], row.weight)

    def objection(self, forecast: Forecast) -> str:
        """What the gate says to a forecast, given the site's budgets."""
        return workload.objection_to_workload(forecast, self.daily_budget, FALSE_ALARM_BUDGET.load(self._database))

    @property
    def daily_budget(self) -> int:
        """How many questions the site answers in a day."""
        return AGENT.load(self._database).queue.daily_budget


def _decide(model: Model, snapshot: Snapshot, figures: Figures) -> tuple[Level, str]:
    situation = Situation(is_novelty_expected=model.manifest.detector == "intrusion") if snapshot.sample else ORDINARY
    return decide(figures, model.manifest.thresholds, situation)


def _by_process(rows: list[_Row]) -> list[list[_Row]]:
    """Each process's rows, earliest first.

    One process can repeat a snapshot many times. So a row stands for no more processes than those before it do.
    """
    processes = grouped(sorted(rows, key=lambda row: row.snapshot.events), lambda row: row.snapshot.who.id).values()
    for earlier, later in (pair for own in processes for pair in pairwise(own)):
        if earlier.weight < later.weight:
            later.count, later.weight = earlier.count, earlier.weight
    return list(processes)


def _highest(rows: list[_Row], levels: dict[_Row, Level]) -> _Row:
    return max(rows, key=lambda row: _RANK[levels[row]])


def _days_in(times: list[float], other_days: list[int]) -> float:
    """How long these events went on, without the days on which nothing was logged."""
    if not times:
        return 0.0
    days = {*map(day_of, times), *(day for day in other_days if day >= day_of(min(times)))}
    span = max(*times, max(days) * DAY_SECONDS) - min(times)
    if span >= DAY_SECONDS:
        # Two working days span only a day and a third. The pause between them comes after the second too.
        span += max((later - earlier for earlier, later in pairwise(sorted(times))), default=0)
    return min(span / DAY_SECONDS, len(days))
