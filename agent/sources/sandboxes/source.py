"""The sandboxes as a source of the daemon. Only the requests have threads; all else happens in the daemon's loop."""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Literal

from agent.config import Sandbox
from agent.sources.children import Children, Wait
from agent.sources.sandboxes.client import Client
from agent.sources.sandboxes.fetcher import Fetcher
from agent.sources.sandboxes.line import Job, Line
from agent.sources.sandboxes.lister import Lister
from agent.store.database import Database
from feature_spec.reading.batch import Batch
from feature_spec.rules.kept_fields import KeptFields

log = logging.getLogger("vedette")

# So that one slow or huge report holds up no other.
_REPORTS_AT_ONCE = 3

_Request = Literal["poll", "sweep", "report"]


class _Puller:
    """Decides what one sandbox is asked next."""

    def __init__(self, line: Line, lister: Lister, fetcher: Fetcher) -> None:
        self._line, self._lister, self._fetcher = line, lister, fetcher
        # The jobs under way, each with what it waits for.
        self.jobs: dict[Job, Callable[[], bool]] = {}
        self._order: list[_Request] = ["poll", "sweep", "report"]
        self._logged = ""

    @property
    def problem(self) -> str:
        line = self._line
        if why := line.problem or self._lister.problem:
            return f"the sandbox at {line.url} cannot be read: {why}"
        if why := self._fetcher.problem:
            return f"reports cannot be fetched from {line.url}: {why}"
        if (seconds := line.pace.seconds_left) > max(900, line.pace.interval):
            return f"the sandbox at {line.url} has asked not to be called for {seconds / 3600:.1f} more hours"
        return ""

    def next_request(self) -> _Request | None:
        """Of the kinds that are due, the one that has waited longest. So none starves, however slow the service."""
        if not self._line.is_free:
            return None
        lister, fetcher = self._lister, self._fetcher
        may_list = len(self.jobs) == len(fetcher.under_way)
        is_due = {
            "poll": may_list and lister.is_poll_due,
            "sweep": may_list and lister.is_sweep_due,
            "report": len(fetcher.under_way) < _REPORTS_AT_ONCE and fetcher.is_due,
        }
        return next((kind for kind in self._order if is_due[kind]), None)

    def steps(self, deadline: float) -> Iterator[tuple[str, Batch]]:
        for job, may_go_on in list(self.jobs.items()):
            if time.monotonic() < deadline and may_go_on():
                yield from self._go_on_with(job)
        if kind := self.next_request():
            self._order.remove(kind)
            self._order.append(kind)
            begin = {"poll": self._lister.poll, "sweep": self._lister.sweep_on, "report": self._fetcher.fetch}[kind]
            yield from self._go_on_with(begin())
        if (problem := self.problem) and not self._logged:
            log.error("%s", problem)
        self._logged = problem

    def _go_on_with(self, job: Job) -> Iterator[tuple[str, Batch]]:
        for source, batch in job:
            if isinstance(batch, Wait):
                self.jobs[job] = batch.is_over
                return
            yield source, batch
        self.jobs.pop(job, None)


class SandboxSource:
    """`wake` is called from another thread when a reply has come."""

    def __init__(
        self,
        database: Database,
        sandboxes: list[tuple[Sandbox, Client]],
        children: Children,
        wake: Callable[[], None],
    ) -> None:
        self._keep: KeptFields | None = None
        self._pullers = []
        for sandbox, client in sandboxes:
            line = Line(database, sandbox, client, wake)
            self._pullers.append(_Puller(line, Lister(line, sandbox.days), Fetcher(line, children, lambda: self._keep)))

    def look(self) -> bool:
        """True if there is work for `read`. It writes nothing."""
        return any(any(is_over() for is_over in one.jobs.values()) or one.next_request() for one in self._pullers)

    def read(self, deadline: float, keep: KeptFields | None = None) -> Iterator[tuple[str, Batch]]:
        """Batches with their source's name. Each one's task is already marked as done in the transaction."""
        self._keep = keep
        # A different one goes first each time, so that none is always left to the deadline.
        self._pullers = self._pullers[1:] + self._pullers[:1]
        for puller in self._pullers:
            yield from puller.steps(deadline)

    def problems(self) -> list[str]:
        """What keeps reports from being pulled now."""
        return sorted(filter(None, (puller.problem for puller in self._pullers)))

    def close(self) -> None:
        """Break off what is under way, and ask no more. Its tasks go on waiting in the state."""
        for puller in self._pullers:
            for job in puller.jobs:
                job.close()
        self._pullers = []
