"""What one side of a comparison makes of the inputs."""

import sys
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from agent.compare.sides import Side, Site
from agent.detection.case import Case
from agent.detection.decision import RANK
from agent.detection.pipeline import Outcome
from agent.engine import Engine
from agent.grouping import grouped
from agent.outputs.ocsf import with_cause
from agent.replay.judging import commit, engine_on
from agent.severity import Severity
from agent.store import cases, findings, reports, suppressions
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.settings import AGENT
from agent.triage.cases.findings import label_on
from agent.triage.incidents import summary as incidents
from agent.triage.samples.summaries import ReportSummary, summary_of
from feature_spec.processes.signs import MATCHED
from feature_spec.reading.batch import Batch

# A case's id or a report's task. It comes with its input where those are judged apart, since two may share one.
Key = tuple[Path | None, str]


class JudgedCase(NamedTuple):
    """How a case ended. `level` is `alert`, `unsure`, `dismissed` or `suppressed`."""

    path: Path
    case: Case
    level: str
    severity: str
    # The label or the suppression that decided it, in words.
    decided_by: str


class JudgedReport(NamedTuple):
    """A report's verdict, with the input that held it."""

    path: Path
    report: ReportSummary


@dataclass
class Results:
    """All that a side has found."""

    cases: dict[Key, JudgedCase] = field(default_factory=dict)
    reports: dict[Key, JudgedReport] = field(default_factory=dict)
    incidents: int = 0
    # By each rule's id, how many processes it matched.
    matches: Counter[str] = field(default_factory=Counter)

    def by_input(self) -> tuple[dict[Path, list[JudgedCase]], dict[Path, list[JudgedReport]]]:
        """The cases and the reports of each input that has any."""
        return grouped(self.cases.values(), lambda one: one.path), grouped(self.reports.values(), lambda one: one.path)


class Replay:
    """A side's replay, on copies of the site."""

    def __init__(self, site: Site, side: Side) -> None:
        self._site, self._side = site, side
        self.results = Results()
        self._engine: Engine | None = None
        # The input in which each process reached its highest level, and that of each report.
        self._raised_in: dict[str, tuple[int, Path]] = {}
        self._reported_in: dict[str, Path] = {}

    def take(self, path: Path, source: str, batch: Batch) -> Outcome:
        """Judge and record a batch of the input at `path`."""
        engine = self._engine = self._engine or self._new_engine()
        outcome = engine.pipeline.run(batch, source)
        for case in (*outcome.cases, *(one for report in outcome.reports for one in report.cases)):
            if isinstance(case, Case) and RANK[case.level] > self._raised_in.get(case.first_id, (-1,))[0]:
                self._raised_in[case.first_id] = RANK[case.level], path
        self._reported_in |= {report.sample.task: path for report in outcome.reports}
        for name, count in outcome.counters.items():
            if name.startswith(MATCHED):
                self.results.matches[name.removeprefix(MATCHED)] += count
        commit(engine, source, outcome)
        return outcome

    def _new_engine(self) -> Engine:
        side, database = self._side, self._site.copy()
        engine = engine_on(database, side.models, side.config, side.rules)
        # Questions that a full queue had dropped would look like questions that are no longer asked.
        agent = AGENT.load(database)
        agent.queue.cap = sys.maxsize
        AGENT.save(database, agent)
        return engine

    def finish(self, alone: Path | None) -> None:
        """Add what has been found, in one input `alone` or in all, to `results`. The next input starts afresh."""
        if self._engine is None:
            return
        database, results = self._engine.database, self.results
        for record, case in filter(None, (cases.with_body(database, one) for one in cases.all_ids(database))):
            # An audit is drawn by lot, and says nothing of the side.
            if record.is_finding or (case.level != "quiet" and case.why != "audit"):
                results.cases[alone, case.id] = _judged(database, record, case, self._raised_in[case.first_id][1])
        for task, path in self._reported_in.items():
            if report := reports.find(database, task):
                results.reports[alone, task] = JudgedReport(path, summary_of(database, report))
        results.incidents += sum(1 for _ in incidents.summaries(database, Filter()))
        database.close()
        self._engine, self._raised_in, self._reported_in = None, {}, {}


def _judged(database: Database, record: CaseRecord, case: Case, path: Path) -> JudgedCase:
    level = record.status if record.status not in OPEN else "alert" if record.is_finding else "unsure"
    row = findings.find(database, case.id) if level == "alert" else None
    label = label_on(database, record)
    decided_by = f"labelled {label.verdict} by {label.analyst}" if label else ""
    if record.suppression_id:
        hiding = next(one for one in suppressions.everything(database) if one.id == record.suppression_id)
        decided_by = f"suppressed: {hiding.reason}"
    return JudgedCase(path, with_cause(case, label), level, str(Severity(row.severity)) if row else "", decided_by)
