"""Joins the pipeline to the store. All that a batch changes is written in the caller's transaction."""

import logging
import time
from array import array
from collections import Counter
from collections.abc import Mapping

from agent.detection.case import Case
from agent.detection.model import Model
from agent.detection.pipeline import Outcome, Pipeline
from agent.store.database import Database
from agent.store.labels import malicious_likenesses
from agent.store.ledger import Ledger
from agent.store.processes import save_table
from agent.store.retention import MAX_REJECTIONS
from feature_spec.formats.batch import Batch
from feature_spec.table import MAX_PROCESSES

log = logging.getLogger("vedette")
_SCORES_PER_BATCH = 256


class Engine:
    def __init__(
        self, database: Database, models: Mapping[str, Model], publish: bool, max_processes: int = MAX_PROCESSES
    ) -> None:
        self.database, self._publish = database, publish
        self.pipeline = Pipeline(models, max_processes)
        self.counters: Counter[str] = Counter()
        self._ledger: Ledger | None = None
        self.take_up_labels()

    def take_up_labels(self) -> None:
        self.pipeline.judge.wanted = malicious_likenesses(self.database)

    @property
    def ledger(self) -> Ledger:
        self._ledger = self._ledger or Ledger(self.database, self._publish)
        return self._ledger

    def take(self, source: str, batch: Batch) -> None:
        self.record(source, self.pipeline.run(batch))

    def record(self, source: str, outcome: Outcome) -> None:
        self.counters.update(outcome.counters)
        if outcome.cases:
            self.ledger.record(outcome.cases)
        for report in outcome.reports:
            self.ledger.record_report(report)
        for explanation in outcome.explanations:
            log.warning("%s: %s", source, explanation)
            # A file name need not be valid Unicode, but a database's text must be.
            name, text = (part.encode(errors="backslashreplace").decode() for part in (source, explanation))
            number = self.database.put("rejections", time=time.time(), source=name, explanation=text)
            self.database.execute("DELETE FROM rejections WHERE id <= ?", (number - MAX_REJECTIONS,))

    def save(self, keep_processes: bool = True) -> list[Case]:
        """Call it last in the transaction. Returns the cases that became findings."""
        database, judge = self.database, self.pipeline.judge
        if keep_processes:
            save_table(database, self.pipeline.table)
            for version, scores in judge.scores.items():
                sample = array("f", scores[:: 1 + len(scores) // _SCORES_PER_BATCH])
                database.put("scores", version=version, time=time.time(), scores=sample.tobytes())
        self.pipeline.table.forget_changes()
        judge.scores.clear()
        database.count(self.counters)
        self.counters.clear()
        ledger, self._ledger = self._ledger, None
        if ledger is None:
            return []
        ledger.finish()
        return ledger.raised
