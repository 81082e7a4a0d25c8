"""Cases with a history, made by hand, so that a test of what becomes of them does not depend on a model's weights."""

from msgspec.structs import replace

from agent.detection.case import Case
from agent.detection.pipeline import Pipeline
from agent.severity import Severity
from feature_spec.extractors.history import Seen, as_facts, without_history
from feature_spec.reading.batch import Batch
from tests.support.pipeline import Bench, models

NEVER = Seen(days=34, program_days=20, start_days=20)
MOST_DAYS = Seen(34, 30, 30, 1, 30, 30, 30, 30)


def with_history(case, seen=NEVER):
    """A case with a sign alerts for being rare, unless it alerts anyway."""
    snapshot = replace(case.snapshot, facts=without_history(case.snapshot.facts) | as_facts(seen, "medium"))
    case = replace(case, snapshot=snapshot, pushes=[("history.days", 0.9), *case.pushes])
    return case if case.level == "alert" or seen.is_usual else replace(case, level="alert", why="rare", score=0.9)


class QuietSite(Bench):
    """A site whose history says the same of every sign."""

    def __init__(self, folder=None, seen=NEVER):
        super().__init__(folder, notify={"chat": Severity.LOW})
        self.seen, self._pipeline = seen, Pipeline({"intrusion": models()["intrusion"]})
        self._pipeline.judge.wanted = lambda snapshot, detector: True
        self._pipeline.history.take = lambda snapshots, logged=(): None

    def judge(self, events):
        found = self._pipeline.run(Batch(list(events))).cases
        return [with_history(case, self.seen) for case in found if isinstance(case, Case) and case.evidence]

    def record(self, cases):
        with self.database.transaction():
            self.engine.recorder.record(cases)
            self.engine.save()
        return self

    def feed(self, *inputs):
        for given in inputs:
            self.record(self.judge(getattr(given, "events", given)))
        return self
