"""Fetches the reports of the tasks that wait. A task is done in the transaction that its report is judged in."""

import logging
import time
from collections.abc import Callable, Generator
from functools import partial

from agent.pace import Backoff
from agent.sources import children
from agent.sources.children import ChildFailed, Children
from agent.sources.sandboxes.client import Reply
from agent.sources.sandboxes.line import Job, Line
from agent.sources.sandboxes.replies import Failure, report_in, require_report
from agent.store import rejections, sandbox_tasks
from agent.store.sandbox_tasks import Task
from feature_spec.reading import limits
from feature_spec.reading.batch import Batch, rejection
from feature_spec.rules.kept_fields import KeptFields

log = logging.getLogger("vedette")

REPORT_SECONDS = 900.0
FIRST_RETRY_SECONDS = 10.0
# The wait doubles up to the first of these. Much later it grows again, up to the second.
_RETRY_SECONDS_AT_FIRST, _LONGEST_RETRY_SECONDS = 120.0, 6 * 3600.0
# By then a sweep has dropped a task that was deleted, and any run is over.
_GRACE_SECONDS = 3600.0


class Fetcher:
    """`keep` gives the fields that the rules in force need."""

    def __init__(self, line: Line, at_work: Children, keep: Callable[[], KeptFields | None]) -> None:
        self._line, self._children, self._keep = line, at_work, keep
        self._backoff = Backoff(1, 60, patience=3)
        self._last_success = 0.0
        self.under_way: set[str] = set()

    @property
    def problem(self) -> str:
        """Why reports cannot be fetched, if the last few could not."""
        line, why = self._line, self._backoff.problem
        return why if why and sandbox_tasks.count_waiting(line.database, line.url) else ""

    @property
    def is_due(self) -> bool:
        """Whether to call `fetch`."""
        return self._backoff.is_over and self._next_task() is not None

    def _next_task(self) -> Task | None:
        """Those that have just finished go ahead of a backlog."""
        line, most = self._line, len(self.under_way) + 1
        due = sandbox_tasks.due(line.database, line.url, time.time(), _LONGEST_RETRY_SECONDS, most)
        return next((task for task in due if task.key not in self.under_way), None)

    def fetch(self) -> Job:
        """Ask for the next task's report, and give it out."""
        if (task := self._next_task()) is None:
            return
        line, path, was_interrupted = self._line, self._line.service.report_path(task.id), task.is_begun
        source = line.url + path
        task.is_begun, task.first_tried = True, task.first_tried or time.time()
        sandbox_tasks.save(line.database, task)
        self.under_way.add(task.key)
        try:
            with line.request(path, limits.MAX_DOCUMENT_BYTES, REPORT_SECONDS) as steps:
                batch = yield from self._read((yield from steps), source, task, was_interrupted)
            self._backoff.succeed()
            self._last_success = time.time()
            line.note_answer()
        except Failure as failure:
            if failure.kind != "too_large":
                self._put_off(task, source, failure)
                return
            batch = rejection("too_large", failure.why)
        finally:
            self.under_way.remove(task.key)
        sandbox_tasks.finish(line.database, task)
        yield source, batch

    def _read(
        self, reply: Reply, source: str, task: Task, was_interrupted: bool
    ) -> Generator[tuple[str, Batch], None, Batch]:
        """If the daemon ended during the last try, this report may have killed it. Now it can kill only a child."""
        require_report(reply)
        read = partial(report_in, reply, self._keep(), may_be_early=time.time() - task.first_tried > _GRACE_SECONDS)
        if reply.size <= children.LARGE_BYTES and not was_interrupted:
            return read()

        def judge() -> Batch | Failure:
            try:
                return self._children.judged([read()], source)
            except Failure as failure:
                return failure

        try:
            result = yield from self._children.run(judge, reply.body, source)
        except ChildFailed as error:
            raise Failure("error", str(error)) from error
        if isinstance(result, Failure):
            raise result
        yield from children.cases_ahead(result, source)
        return result

    def _put_off(self, task: Task, source: str, failure: Failure) -> None:
        line, now, task.is_begun = self._line, time.time(), False
        if not line.note_failure(failure):
            age = max(0.0, now - task.first_tried)
            wait = max(FIRST_RETRY_SECONDS, min(age, _RETRY_SECONDS_AT_FIRST), min(age / 4, _LONGEST_RETRY_SECONDS))
            task.tries, task.due, task.is_missing = task.tries + 1, now + wait, failure.kind == "missing"
            if failure.kind == "error" or age > _GRACE_SECONDS:
                self._tell(task, source, failure.why)
        sandbox_tasks.save(line.database, task)

    def _tell(self, task: Task, source: str, why: str) -> None:
        # If other reports have come since this one first failed, the fault is its own and not the service's.
        if task.first_tried >= self._last_success:
            self._backoff.fail(why)
        if task.why != why:
            task.why, explanation = why, f"{why}; it will be asked for again"
            log.warning("%s: %s", source, explanation)
            rejections.add(self._line.database, self._line.url, source, [explanation])
