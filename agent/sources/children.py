"""Does long work, such as judging a large report, in a forked child, so that the daemon's loop goes on meanwhile.

The child has a copy of the models, the rules and what has been parsed so far. It stores nothing: the daemon records its
outcome, for a report in the same transaction as the position.
"""

import faulthandler
import gc
import os
import pickle
import signal
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any, Generic, NoReturn, TypeVar

from agent.detection.pipeline import Judged, Outcome
from feature_spec.errors import InputError
from feature_spec.reading.batch import Batch

# A smaller report takes the loop no longer than a few ordinary turns.
LARGE_BYTES = 8 << 20
# With two, no one report holds up another large one. Each may take a gigabyte.
_MOST_AT_ONCE = 2
_MOST_SECONDS = 1800
_LOWER_PRIORITY = 5
# Recording a case takes about 2 ms.
_CASES_IN_ONE_TURN = 50

Result = TypeVar("Result")


@dataclass(slots=True)
class Wait(Batch):
    """What a reading yields when it cannot go on until `is_over`. It is for its source, and is never judged."""

    is_over: Callable[[], bool] = field(kw_only=True)
    # Whether a child is doing the work, so that the daemon may as well begin the next input.
    is_under_way: bool = False


class ChildFailed(Exception):
    """The child gave no result. The text says why."""


class Children:
    """The children at work, for all of the daemon's sources. `judge` is the pipeline's `run`."""

    def __init__(self, judge: Callable[[Batch, str], Outcome]) -> None:
        self._judge = judge
        self._running: set[Child[Any]] = set()

    def judged(self, batches: Iterable[Batch], source: str) -> Judged:
        """For a child to call: what comes of some batches, as one."""
        whole = Judged()
        for batch in batches:
            whole.outcomes.append(self._judge(batch, source))
            whole.explanations += batch.explanations
        return whole

    def run(self, work: Callable[[], Result], file: IO[bytes], name: str) -> Generator[tuple[str, Batch], None, Result]:
        """What `work` returns in a child, which can use no file but `file`. Closing the generator ends the child."""
        while len(self._running) >= _MOST_AT_ONCE:
            yield name, Wait(is_over=lambda: len(self._running) < _MOST_AT_ONCE)
        # The two processes share the file's offset.
        descriptor = file.fileno()
        offset = os.lseek(descriptor, 0, os.SEEK_CUR)
        child = Child(work, "judging it", descriptor)
        self._running.add(child)
        try:
            while not child.has_ended():
                yield name, Wait(is_over=child.has_ended, is_under_way=True)
            os.lseek(descriptor, offset, os.SEEK_SET)
            return child.result()
        finally:
            self._running.remove(child)
            child.close()


def cases_ahead(batch: Batch, name: str) -> Iterator[tuple[str, Batch]]:
    """Give out most of a report's many cases over several turns. If the report never follows, it is read again."""
    for report in (one for outcome in (batch.outcomes if isinstance(batch, Judged) else ()) for one in outcome.reports):
        # A lesser report may turn out not to be wanted.
        while report.overview.is_whole and len(report.cases) - report.recorded > _CASES_IN_ONE_TURN:
            cases = report.cases[report.recorded : report.recorded + _CASES_IN_ONE_TURN]
            report.recorded += len(cases)
            yield name, Judged(outcomes=[Outcome(cases)])
            yield name, Wait(is_over=lambda: True, is_under_way=True)


def _unnamed_file() -> IO[bytes]:
    """In memory, so that a full disk does not matter. Some builds of Python, such as conda's, cannot do that."""
    return os.fdopen(os.memfd_create("outcome"), "r+b") if hasattr(os, "memfd_create") else tempfile.TemporaryFile()


class Child(Generic[Result]):
    """Some work under way. It can use no open file but `descriptor`, and so no database. `doing` is for messages."""

    def __init__(self, work: Callable[[], Result], doing: str, descriptor: int = 2) -> None:
        self._doing = doing
        self._exit_code: int | None = None
        self._why_not_started = ""
        self._result = _unnamed_file()
        try:
            self._pid = os.fork()
        except OSError as error:
            self._exit_code, self._why_not_started = 1, f"no process could be started for {doing} ({error.strerror})"
            return
        if not self._pid:
            self._work_and_exit(work, descriptor)

    def _work_and_exit(self, work: Callable[[], object], descriptor: int) -> NoReturn:
        exit_code = 1
        try:
            # A crash here is not the daemon's, and none of the daemon's objects may be finalised here.
            faulthandler.disable()
            gc.freeze()
            # If the daemon is killed, its locks and its connections must end with it.
            low, high = sorted((descriptor, self._result.fileno()))
            for first, end in ((3, low), (low + 1, high), (high + 1, os.sysconf("SC_OPEN_MAX"))):
                os.closerange(first, end)
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(_MOST_SECONDS)
            os.nice(_LOWER_PRIORITY)
            try:
                result = work()
            except InputError as error:
                result = ChildFailed(str(error))
            except Exception as error:
                result = ChildFailed(f"{self._doing} failed with {type(error).__name__}")
            pickle.dump(result, self._result)
            self._result.flush()
            exit_code = 0
        finally:
            os._exit(exit_code)

    def has_ended(self) -> bool:
        """Whether `result` can be had."""
        if self._exit_code is None:
            pid, status = os.waitpid(self._pid, os.WNOHANG)
            self._exit_code = os.waitstatus_to_exitcode(status) if pid else None
        return self._exit_code is not None

    def result(self) -> Result:
        """What the work returned. Raises ChildFailed."""
        if self._why_not_started:
            raise ChildFailed(self._why_not_started)
        if self._exit_code == -signal.SIGALRM:
            raise ChildFailed(f"{self._doing} took more than {_MOST_SECONDS // 60} minutes")
        if self._exit_code:
            raise ChildFailed(f"the process {self._doing} died (status {self._exit_code}), perhaps for lack of memory")
        self._result.seek(0)
        result = pickle.load(self._result)
        if isinstance(result, ChildFailed):
            raise result
        return result

    def close(self) -> None:
        """End the child, if it is still at work."""
        if self._exit_code is None:
            os.kill(self._pid, signal.SIGKILL)
            self._exit_code = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        self._result.close()
