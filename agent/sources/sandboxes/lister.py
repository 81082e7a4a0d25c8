"""Finds a sandbox's tasks. A frequent look at the newest page makes that prompt; the sweeps make it complete."""

import time
from collections.abc import Generator

from agent.pace import Backoff
from agent.sources.sandboxes.line import Job, Line
from agent.sources.sandboxes.replies import MAX_LIST_BYTES, Failure, page_in
from agent.sources.sandboxes.services import Page
from agent.sources.sandboxes.sweep import Sweep
from agent.store import sandbox_tasks
from feature_spec.day import DAY_SECONDS
from feature_spec.reading.batch import Batch, rejection

POLL_SECONDS = 15.0
SWEEP_SECONDS = 600.0
LIST_SECONDS = 120.0
# Polls and sweeps take at most these shares of the service's rate.
_POLL_SHARE, _SWEEP_SHARE = 0.25, 0.1
# How long after its run a task may be reported and still be found.
_LATE_SECONDS = 7 * DAY_SECONDS
_RECENT_SECONDS = 3600
_SKEW_THAT_MATTERS = 300.0
_FAILURES_TO_BEGIN_AGAIN = 8
# A task that has left the list is given up only when it has had this many tries.
_FEWEST_TRIES = 10


class Lister:
    """It notes each new task as waiting, in the transaction that reads the page."""

    def __init__(self, line: Line, days: float) -> None:
        self._line, self._days = line, days
        self._polling, self._sweeping = Backoff(2, 600, patience=2), Backoff(2, 600, patience=2)
        self._next_poll = self._next_sweep = 0.0
        self._sweep: Sweep | None = None
        self._sweep_began = 0.0
        # For a list with the newest last: the time that the polls list from, and how long that list now is.
        self._tail: tuple[float, int] | None = None

    @property
    def problem(self) -> str:
        """Why tasks cannot be listed, if they cannot."""
        return self._polling.problem or self._sweeping.problem

    @property
    def is_poll_due(self) -> bool:
        """Whether to call `poll`."""
        return time.monotonic() >= self._next_poll and self._polling.is_over

    @property
    def is_sweep_due(self) -> bool:
        """Whether to call `sweep_on`."""
        return time.monotonic() >= self._next_sweep and self._sweeping.is_over

    def poll(self) -> Job:
        """Look at the page with the newest tasks."""
        line = self._line
        self._next_poll = time.monotonic() + max(POLL_SECONDS, line.pace.interval / _POLL_SHARE)
        if not (line.service.is_newest_first or self._tail):
            self._tail = max(self._window_start(), time.time() + line.skew - _RECENT_SECONDS), 0
        after, length = self._tail or (self._window_start(), 0)
        offset = max(0, length - line.service.page_size // 2)
        page = yield from self._page(offset, after, self._polling)
        if page is None:
            return
        if self._tail:
            self._tail = after, offset + len(page.entries)
        new = yield from self._note(page, after, is_fresh=True)
        # With nothing on it that was known, there may be more beside it.
        if new == len(page.entries) and (offset or new > 1):
            self._next_sweep = 0.0

    def sweep_on(self) -> Job:
        """Look at the next page of the sweep."""
        line = self._line
        if self._sweep is None:
            self._sweep, self._sweep_began = Sweep(self._window_start(), line.service.page_size), time.time()
        sweep = self._sweep
        page = yield from self._page(sweep.offset, sweep.after, self._sweeping)
        if page is None:
            if self._sweeping.failures and not self._sweeping.failures % _FAILURES_TO_BEGIN_AGAIN:
                self._sweep = None
            return
        sweep.take(page)
        yield from self._note(page, sweep.after, is_fresh=False)
        if sweep.is_done or sweep.is_endless:
            self._sweep = None
            self._next_sweep = time.monotonic() + max(SWEEP_SECONDS, sweep.pages * line.pace.interval / _SWEEP_SHARE)
        if sweep.is_done:
            yield from self._finish(sweep)
        elif sweep.is_endless:
            while not self._sweeping.problem:
                self._sweeping.fail("its list of tasks never ends")

    def _window_start(self) -> float:
        """On the service's clock. It goes back to before the last sweep, however long ago that was."""
        place, now = self._line.place, time.time() + self._line.skew
        first = now - self._days * DAY_SECONDS
        if not place.since or first < place.since - _SKEW_THAT_MATTERS:
            return max(1.0, first)
        return max(1.0, place.since, min(place.swept, now) - _LATE_SECONDS)

    def _page(self, offset: int, after: float, backoff: Backoff) -> Generator[tuple[str, Batch], None, Page | None]:
        line = self._line
        with line.request(line.service.list_path(offset, after), MAX_LIST_BYTES, LIST_SECONDS) as steps:
            reply = yield from steps
            try:
                page = page_in(reply, line.service)
            except Failure as failure:
                if not line.note_failure(failure):
                    backoff.fail(failure.why)
                return None
        backoff.succeed()
        line.note_answer()
        if reply.date is not None and abs(reply.date - time.time() - line.skew) > _SKEW_THAT_MATTERS:
            # It was asked for by the wrong clock.
            line.skew, self._sweep, self._tail, self._next_sweep = reply.date - time.time(), None, None, 0.0
            return None
        if not line.place.since or after < line.place.since:
            line.place.since = line.place.swept = after
            line.save_place()
        return page

    def _note(self, page: Page, after: float, is_fresh: bool) -> Generator[tuple[str, Batch], None, int]:
        """Returns how many of the tasks were new."""
        line = self._line
        ids = {entry.key: entry.id for entry in page.since(after)}
        new = sandbox_tasks.add(line.database, line.url, ids, is_fresh, time.time())
        if unusable := sum(not ids[key] for key in new):
            batch = Batch()
            batch.reject("bad_task_id", "it lists a task whose id is no id, and which is not asked for", count=unusable)
            yield line.url, batch
        return len(new)

    def _finish(self, sweep: Sweep) -> Job:
        line, database = self._line, self._line.database
        line.place.swept = self._sweep_began + line.skew
        line.save_place()
        self._tail = None if line.service.is_newest_first else (sweep.after, sweep.offset)
        # These can be in no later sweep, so nothing needs to say that they were judged.
        old = sandbox_tasks.done_before(database, line.url, self._sweep_began - 2 * _LATE_SECONDS)
        sandbox_tasks.forget(database, line.url, [key for key in old if key not in sweep.found])
        for task in sandbox_tasks.failed(database, line.url, listed_before=self._sweep_began):
            # One that was listed for days without a report has only grown too old for the list.
            is_deleted = task.is_missing and task.first_tried > self._sweep_began - DAY_SECONDS
            if task.key in sweep.found or task.is_begun or not (is_deleted or task.tries >= _FEWEST_TRIES):
                continue
            sandbox_tasks.forget(database, line.url, [task.key])
            if is_deleted:
                line.count("deleted")
            else:
                explanation = f"it is no longer listed, and was given up after {task.tries} tries: {task.why}"
                yield line.url + line.service.report_path(task.id), rejection("not_fetched", explanation)
