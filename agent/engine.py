"""Joins the pipeline to the store. All that a batch changes is written in the caller's transaction."""

import logging
import os
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Judged, Outcome, Pipeline
from agent.detection.sampler import Sampler
from agent.store import (
    counters,
    history,
    labels,
    processes,
    rejections,
    rule_matches,
    rule_records,
    scores,
    site_sample,
)
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.settings import LAST_EVENT_TIME
from agent.triage.cases import queue
from agent.triage.cases.scope import MaliciousRepeats, key_start_of
from agent.triage.incidents.hubs import follow_history
from agent.triage.recording.recorder import Recorder
from feature_spec.processes.signs import MATCHED
from feature_spec.reading.batch import Batch
from feature_spec.rules.rule_set import RuleSet
from feature_spec.spec import SPEC_NAMES
from feature_spec.table import MAX_PROCESSES

log = logging.getLogger("vedette")
_SCORES_PER_BATCH = 256


class Engine:
    """A pipeline that goes on from the stored state. Without `publish`, nothing goes to the broker."""

    def __init__(
        self,
        database: Database,
        models: Mapping[str, Model],
        publish: bool,
        max_processes: int = MAX_PROCESSES,
        rules: RuleSet | None = None,
    ) -> None:
        self.database, self._publish = database, publish
        self._sampler = Sampler({spec: site_sample.one_in(database, spec) for spec in SPEC_NAMES})
        self.history = history.StoredHistory(database)
        sampler = self._sampler if database.folder else None
        self.pipeline = Pipeline(models, max_processes, sampler, rules, self.history.in_memory)
        self.counters: Counter[str] = Counter()
        self._recorder: Recorder | None = None
        self._days_known = set(self.pipeline.history.calendar.bits)
        processes.restore_table(database, self.pipeline.table)
        self.take_up_labels()

    def take_up_labels(self) -> None:
        """Call it when the labels may have changed, or a period may have been forgotten."""
        self.history.catch_up()
        scopes = labels.malicious_scopes(self.database)
        self.pipeline.judge.wanted = MaliciousRepeats(scopes) if scopes else None

    def take_up_changed(self, changed: list[Label]) -> None:
        """Like `take_up_labels`, but it reads no other labels. What one no longer covers is judged until then."""
        scopes = [label.scope for label in changed if label.in_force and label.verdict == "malicious"]
        if isinstance(wanted := self.pipeline.judge.wanted, MaliciousRepeats):
            wanted.add(scopes)
        elif scopes:
            self.pipeline.judge.wanted = MaliciousRepeats(scopes)

    @property
    def recorder(self) -> Recorder:
        """The recorder of the present transaction."""
        pipeline = self.pipeline
        self._recorder = self._recorder or Recorder(self.database, self._publish, pipeline.models, pipeline.history)
        return self._recorder

    def take(self, source: str, batch: Batch) -> None:
        """Judge a batch, and record the outcome."""
        for outcome in batch.outcomes if isinstance(batch, Judged) else [self.pipeline.run(batch, source)]:
            self.record(source, outcome)
        for explanation in batch.explanations:
            log.warning("%s: %s", source, explanation)

    def record(self, source: str, outcome: Outcome) -> None:
        """Record what the pipeline, here or on a worker, made of a batch."""
        self.counters.update(outcome.counters)
        if outcome.cases:
            self.recorder.record(outcome.cases)
        self._sampler.one_in |= site_sample.add(self.database, outcome.examined)
        for report in outcome.reports:
            self.recorder.record_report(report)
        if outcome.explanations:
            rejections.add(self.database, _file_or_topic(source), source, outcome.explanations)

    def save_processes(self) -> None:
        """Write what has changed in the process table, where a label can then find it."""
        if self.database.folder:
            processes.save_table(self.database, self.pipeline.table, key_start_of)
            if (table := self.pipeline.table).rules:
                rule_matches.note_processes(self.database, (*table.forgotten, *table.changed.values()))
        self.pipeline.table.forget_changes()

    def save(self) -> list[Case]:
        """Call it last in the transaction. Returns the cases that became findings."""
        database, judge = self.database, self.pipeline.judge
        self.save_processes()
        if relinked := follow_history(database, self.pipeline.history):
            self.recorder.relinked.update(relinked)
        self.history.save()
        if (days := self.pipeline.history.calendar.bits.keys()) != self._days_known:
            self._days_known = set(days)
            queue.withdraw_usual(database, self.pipeline.history)
        if database.folder:
            for version, found in judge.scores.items():
                scores.add(database, version, found[:: 1 + len(found) // _SCORES_PER_BATCH])
            if self.counters["events"]:
                LAST_EVENT_TIME.save(database, time.time())
        judge.scores.clear()
        matched = [name for name in self.counters if name.startswith(MATCHED)]
        if matched:
            counts = {name.removeprefix(MATCHED): self.counters.pop(name) for name in matched}
            if rules := self.pipeline.table.rules:
                rule_records.remember(database, filter(None, map(rules.rules.get, counts)))
            rule_records.add_matches(database, counts)
        counters.add(database, self.counters)
        self.counters.clear()
        recorder, self._recorder = self._recorder, None
        if recorder is None:
            return []
        recorder.finish()
        return recorder.raised


def _file_or_topic(source: str) -> str:
    """An archive member's name goes on from its archive's path."""
    return next((str(parent) for parent in Path(source).parents if os.path.isfile(parent)), source)  # noqa: PTH113
