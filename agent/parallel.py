"""Runs independent jobs here, on local cores, or on a Dask cluster."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import chain, islice
from typing import Any, TypeVar

from feature_spec.cache import cached
from feature_spec.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")
_Numbered = Iterator[tuple[int, Any]]

_MAX_RESTARTS = 3
_CLUSTER_WINDOW = 256

# A function comes with models or data. A worker unpacks it once, and so keeps whatever it caches from job to job.
_unpack = cached(1)(pickle.loads)


def _run_job(packed_function: bytes, number: int, job: Any) -> tuple[int, Any]:
    return number, _unpack(packed_function)(job)


class Workers:
    """A job whose worker dies is run again, so jobs must have no side effects."""

    def __init__(self, jobs: int = 1, scheduler: str | None = None) -> None:
        self._jobs, self._scheduler = jobs, scheduler
        self._client: Any = None

    def __enter__(self) -> "Workers":
        return self

    def __exit__(self, *exception: object) -> None:
        if self._client is not None:
            self._client.close()

    def run(self, function: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[int, Result]]:
        """Each job's position and result, as they finish. Jobs are drawn only a little ahead of the workers."""
        if self._scheduler is not None:
            self._client = self._client or _connect(self._scheduler)
            return _on_cluster(self._client, pickle.dumps(function), enumerate(jobs))
        if self._jobs > 1:
            return _on_cores(self._jobs, pickle.dumps(function), enumerate(jobs))
        return enumerate(map(function, jobs))


def _on_cores(cores: int, packed_function: bytes, waiting: _Numbered) -> _Numbered:
    from joblib import Parallel, delayed

    unfinished: dict[int, Any] = {}

    def calls() -> Iterator[Any]:
        for number, job in chain(list(unfinished.items()), waiting):
            unfinished[number] = job
            yield delayed(_run_job)(packed_function, number, job)

    for _ in range(1 + _MAX_RESTARTS):
        with suppress(BrokenExecutor):
            for number, result in Parallel(cores, return_as="generator_unordered")(calls()):
                del unfinished[number]
                yield number, result
            return
    raise InputError("workers keep dying; there may be too little memory for this many --jobs")


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client

        return Client(scheduler, timeout=10)
    except ImportError as error:
        raise InputError("--scheduler needs the `cluster` extra; see docs/install.md") from error
    except (OSError, ValueError) as error:
        raise InputError(f"the Dask scheduler at {scheduler} cannot be reached: {error}") from error


def _on_cluster(client: Any, packed_function: bytes, waiting: _Numbered) -> _Numbered:
    """Not through joblib, whose Dask backend hands a job's data to one worker, and loses it if that worker dies."""
    from distributed import as_completed

    submitted = (client.submit(_run_job, packed_function, number, job, pure=False) for number, job in waiting)
    running = as_completed(list(islice(submitted, _CLUSTER_WINDOW)))
    for future in running:
        running.update(list(islice(submitted, 1)))
        yield future.result()
