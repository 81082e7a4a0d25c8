"""Runs independent jobs here, on local cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack
from itertools import islice
from typing import Any, TypeVar

from feature_spec.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

_MAX_RESTARTS = 3
_CLUSTER_WINDOW = 256

# In a local worker: the function, which comes once with the models or data that it holds, and not with every job.
_installed: list[Callable[[Any], Any]] = []


def _install(function: Callable[[Any], Any]) -> None:
    _installed.append(function)


def _call_installed(job: Any) -> Any:
    return _installed[0](job)


class Workers:
    """A job whose worker dies is run again, so jobs must have no side effects."""

    def __init__(self, jobs: int = 1, scheduler: str | None = None, start_method: str = "fork") -> None:
        self._jobs, self._scheduler, self._start_method = jobs, scheduler, start_method
        self._resources = ExitStack()
        self._executor: Executor | None = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *exception: object) -> None:
        self._resources.close()

    def _connect(self, function: Callable[[Job], Result]) -> Executor:
        if self._scheduler is None:
            pool = ProcessPoolExecutor(
                self._jobs, multiprocessing.get_context(self._start_method), _install, (function,)
            )
            self._resources.callback(pool.shutdown, cancel_futures=True)
            return pool
        try:
            from distributed import Client

            return self._resources.enter_context(Client(self._scheduler, timeout=10)).get_executor(pure=False)
        except ImportError as error:
            raise InputError("--scheduler needs the `cluster` extra: pip install '.[cluster]'") from error
        except (OSError, ValueError) as error:
            raise InputError(f"the Dask scheduler at {self._scheduler} cannot be reached: {error}") from error

    def run(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[int, Result]]:
        """Each job's position and result, as they finish. Jobs are drawn only a little ahead of the workers."""
        waiting = enumerate(jobs)
        if self._jobs == 1 and self._scheduler is None:
            yield from ((number, function(job)) for number, job in waiting)
            return
        running: dict[Future[Any], tuple[int, Job]] = {}
        lost: list[tuple[int, Job]] = []
        restarts, call = 0, function if self._scheduler else _call_installed
        if self._scheduler is None:
            self._resources.close()
            self._executor = None
        while True:
            self._executor = self._executor or self._connect(function)
            lost += islice(
                waiting, max(0, (_CLUSTER_WINDOW if self._scheduler else 3 * self._jobs) - len(running) - len(lost))
            )
            if not running and not lost:
                return
            try:
                while lost:
                    running[self._executor.submit(call, lost[0][1])] = lost[0]
                    del lost[0]
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    result = future.result()
                    yield running.pop(future)[0], result
            except BrokenExecutor as error:
                restarts += 1
                if restarts > _MAX_RESTARTS:
                    raise InputError(
                        "workers keep dying; there may be too little memory for this many --jobs"
                    ) from error
                lost, running, self._executor = [*running.values(), *lost], {}, None
