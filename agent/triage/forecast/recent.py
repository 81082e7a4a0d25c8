"""The site's recent processes and sandbox reports, judged again by two models."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from agent.detection.decision import RANK, Figures, Level, ReportVerdict, decide, decide_report
from agent.detection.judge import situation_of
from agent.detection.model import Model
from agent.detection.scorer import Scorer, Vector
from agent.models.gate import workload
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.model_history import Changed, Forecast, Workload
from agent.store.settings import AGENT, FALSE_ALARM_BUDGET
from agent.triage.forecast.meeting import Meeting, Met
from agent.triage.forecast.rows import Process, Row, Run, days_in, read_processes, read_runs
from feature_spec.process import Snapshot, shorten

_VERDICTS_KEPT, _EXAMPLES_KEPT, _LONGEST_EXAMPLE = 50, 3, 120


class Move(NamedTuple):
    """Some like processes to which two models give different levels, whatever labels cover them."""

    snapshot: Snapshot
    vector: Vector
    is_raised: bool
    processes: float


class _Judged(NamedTuple):
    """All that comes of one model, under one question margin."""

    levels: dict[Row, Level]
    # For each of the sample's processes, and for each report.
    met: list[Met]
    verdicts: list[ReportVerdict]
    workload: Workload


class RecentWork:
    """What one detector has lately judged. Reading it takes most of the time, so use one for many models."""

    def __init__(self, database: Database, model: Model) -> None:
        self._scorer, self._meeting = Scorer(model), Meeting(database, model.manifest)
        self.daily_budget = AGENT.load(database).queue.daily_budget
        self._false_alarm_budget = FALSE_ALARM_BUDGET.load(database)
        self._processes, self._days = read_processes(database, model.manifest.spec, self.vector_of)
        self._runs = list(read_runs(database, model.manifest, self.vector_of))
        self._report_days = days_in([run.record.time for run in self._runs], [])
        self._everywhere = [*self._processes, *(process for run in self._runs for process in run.processes)]
        self._rows = [row for process in self._everywhere for row in process]
        self.vectors = [row.vector for row in self._rows]
        # By the model's identity. The model is kept too, so that no other gets that identity.
        self._figures: dict[int, tuple[Model, list[Figures]]] = {}
        self._judged: dict[tuple[int, float], _Judged] = {}

    def vector_of(self, snapshot: Snapshot) -> Vector:
        """With its words."""
        return self._scorer.vector_of(snapshot, with_words=True)

    def _judge(self, model: Model) -> _Judged:
        """A model may come again with another question margin, but with no other change."""
        if id(model) not in self._figures:
            self._figures[id(model)] = model, [opinion.figures for opinion in Scorer(model).opinions(self.vectors)]
        key = id(model), model.manifest.thresholds.margin
        if key not in self._judged:
            each = zip(self._rows, self._figures[id(model)][1], strict=True)
            levels = {row: _decide(model, row.snapshot, figures)[0] for row, figures in each}
            self._meeting.use_model(model)
            met = [self._meet(process, levels) for process in self._processes]
            in_runs = [self._judge_run(model, run, levels) for run in self._runs]
            parts = (
                _in_a_day(met, self._days),
                _in_a_day([one for _, own in in_runs for one in own], self._report_days),
            )
            total = Workload(*(round(sum(amounts), 2) for amounts in zip(*parts, strict=True)))
            self._judged[key] = _Judged(levels, met, [verdict for verdict, _ in in_runs], total)
        return self._judged[key]

    def _meet(self, process: Process, levels: dict[Row, Level]) -> Met:
        first = last = process[0]
        if len(process) > 1:
            first, last = _highest(process, levels), _highest(process[::-1], levels)
        return self._meeting.of(first, last, levels[last])

    def _judge_run(self, model: Model, run: Run, levels: dict[Row, Level]) -> tuple[ReportVerdict, list[Met]]:
        """The other detectors' cases stay as they are."""
        record, overview, processes, stored = run
        own = [self._meet(process, levels) for process in processes]
        others = (one for one in stored if one.detector != model.manifest.detector and one.status in OPEN)
        found = {*(met.level for met in own), *("alert" if one.is_finding else one.level for one in others)}
        is_any_closed = any(met.is_closed for met in own) or any(one.status not in OPEN for one in stored)
        verdict = decide_report(found, overview, record.label == "benign", is_any_closed)
        # Where only the sandbox calls the sample malicious, one of its processes is asked about.
        is_disputed = verdict == "unsure" and "unsure" not in found
        return verdict, [*own, Met(0, {record.sha256 or record.task: 1}, False)] if is_disputed else own

    def forecast(self, running: Model, model: Model) -> Forecast:
        """What would change if `model` took the place of `running`."""
        before, after = self._judge(running), self._judge(model)
        each = list(zip((run.record for run in self._runs), before.verdicts, after.verdicts, strict=True))
        changed = [Changed(record.task, record.name, was, now) for record, was, now in each if was != now]
        of_quiet = [now for record, was, now in each if was == "quiet" and not record.label]
        added = set(model.manifest.labels) - set(running.manifest.labels)
        forecast = Forecast(
            days=round(max(self._days, self._report_days), 3),
            processes=round(sum(process[0].weight for process in self._processes) / max(self._days, 1), 2),
            reports=len(self._runs),
            new_attacks=sum(label.verdict == "malicious" and label.id in added for label in self._meeting.labels),
            before=before.workload,
            after=after.workload,
            quiet_reports=len(of_quiet),
            quiet_reports_lost=len(of_quiet) - of_quiet.count("quiet"),
            verdicts_changed=len(changed),
            verdicts=changed[:_VERDICTS_KEPT],
            examples=self._examples(before, after),
        )
        forecast.says = workload.in_words(forecast)
        return forecast

    def _examples(self, before: _Judged, after: _Judged) -> list[Changed]:
        """One process for each of the largest changes: those of one program, from one level to another."""
        sizes, examples = Counter[tuple[str, ...]](), dict[tuple[str, ...], Changed]()
        for process, was, now in zip(self._processes, before.met, after.met, strict=True):
            if (was.alerts, was.questions) != (now.alerts, now.questions):
                who = process[0].snapshot.who
                levels = (
                    before.levels[_highest(process, before.levels)],
                    after.levels[_highest(process, after.levels)],
                )
                if levels[0] != levels[1]:
                    sizes[who.image, *levels] += round(process[0].weight)
                    command = shorten(who.command_line or who.image, _LONGEST_EXAMPLE)
                    examples.setdefault((who.image, *levels), Changed(who.id, command, *levels))
        return [examples[kind] for kind, _ in sizes.most_common(_EXAMPLES_KEPT)]

    def objection(self, forecast: Forecast) -> str:
        """What the gate says to a forecast, given the site's budgets."""
        return workload.objection_to_workload(forecast, self.daily_budget, self._false_alarm_budget)

    def moves(self, running: Model, model: Model) -> Iterator[Move]:
        """The processes on hosts and in sandboxes that `model` judges otherwise than `running`."""
        before, after = self._judge(running).levels, self._judge(model).levels
        for process in self._everywhere:
            was, now = _highest(process, before), _highest(process, after)
            if rise := RANK[after[now]] - RANK[before[was]]:
                row = now if rise > 0 else was
                yield Move(row.snapshot, row.vector, rise > 0, row.weight)

    def decisions(self, model: Model, snapshots: list[Snapshot]) -> list[tuple[Level, str]]:
        """The level that a model alone gives each of some other snapshots, and why."""
        opinions = Scorer(model).opinions(list(map(self.vector_of, snapshots)))
        return [_decide(model, one, opinion.figures) for one, opinion in zip(snapshots, opinions, strict=True)]


def _decide(model: Model, snapshot: Snapshot, figures: Figures) -> tuple[Level, str]:
    return decide(figures, model.manifest.thresholds, situation_of(snapshot, model))


def _highest(rows: list[Row], levels: dict[Row, Level]) -> Row:
    return max(rows, key=lambda row: RANK[levels[row]])


def _in_a_day(all_met: list[Met], days: float) -> tuple[float, float]:
    """The alerts and the questions."""
    questions: dict[str, float] = {}
    for met in all_met:
        for group, items in met.questions.items():
            questions[group] = max(questions.get(group, 0), items)
    return sum(met.alerts for met in all_met) / max(days, 1), sum(questions.values()) / max(days, 1)
