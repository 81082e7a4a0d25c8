"""The line to one sandbox: its requests at its rate, its clock, and what holds for all that is asked of it."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager

from agent.config import Sandbox
from agent.pace import Backoff, Pace
from agent.sources.children import Wait
from agent.sources.sandboxes.client import Client, Reply
from agent.sources.sandboxes.replies import Failure
from agent.sources.sandboxes.services import service_of
from agent.store import counters, sandbox_tasks
from agent.store.database import Database
from feature_spec.reading.batch import Batch

# One request and what comes of it. It runs in the daemon's transactions, and yields a `Wait` between them.
Job = Generator[tuple[str, Batch], None, None]


class Line:
    """`wake` is called from another thread when a reply has come."""

    def __init__(self, database: Database, sandbox: Sandbox, client: Client, wake: Callable[[], None]) -> None:
        self.database, self.url, self.service = database, sandbox.url, service_of(sandbox)
        self._client, self._wake = client, wake
        self.place = sandbox_tasks.place_of(database, self.url)
        self.pace = Pace(sandbox.rate)
        # If our clock has been set back, the rest is still no longer than it was.
        self.pace.rest(self.place.rest_seconds - max(0.0, time.time() - self.place.updated))
        # How far the service's clock is ahead of ours.
        self.skew = 0.0
        self._refusals, self._throttling = Backoff(60, 1800, patience=1), Backoff(5, 900, patience=4)

    @property
    def is_free(self) -> bool:
        """Whether a request may begin now."""
        return not self.pace.seconds_left and self._refusals.is_over and self._throttling.is_over

    @property
    def problem(self) -> str:
        """What keeps every request from being answered, if anything does."""
        return self._refusals.problem or self._throttling.problem

    @contextmanager
    def request(
        self, path: str, most_bytes: int, seconds: float
    ) -> Iterator[Generator[tuple[str, Batch], None, Reply]]:
        """Begin a request, and give the steps that wait for its reply. The reply lasts as long as the block."""

        def steps() -> Generator[tuple[str, Batch], None, Reply]:
            while not request.is_over():
                yield self.url, Wait(is_over=request.is_over)
            reply = request.reply()
            self.pace.rest(reply.retry_after)
            self.save_place()
            return reply

        self.pace.rest(self.pace.interval)
        self.save_place()
        self.count("requests")
        with closing(self._client.get(path, most_bytes, seconds, self.database.path(), self._wake)) as request:
            yield steps()

    def note_answer(self) -> None:
        """A request has been answered as it should be."""
        self._refusals.succeed()
        self._throttling.succeed()
        self.place.answered = time.time()
        self.save_place()

    def note_failure(self, failure: Failure) -> bool:
        """Make its text fit to keep. True if it says nothing about what was asked for, and has been dealt with."""
        failure.why = self._client.quote(failure.why)
        if failure.kind not in ("unfinished", "missing"):
            self.count("throttled" if failure.kind == "throttled" else "failed")
        if backoff := {"key": self._refusals, "throttled": self._throttling}.get(failure.kind):
            backoff.fail(failure.why)
        return backoff is not None

    def count(self, name: str, count: int = 1) -> None:
        """Raise one of the `sandbox` counters."""
        counters.add(self.database, {f"sandbox.{name}": count})

    def save_place(self) -> None:
        """A restart must not cut short a rest that the service has asked for."""
        self.place.updated, self.place.rest_seconds = time.time(), self.pace.seconds_left
        sandbox_tasks.save_place(self.database, self.place)
