"""The contract that the reader of each format meets."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from typing import ClassVar

from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import ResumeStates

# How much of an input its format is recognised by.
HEAD_BYTES = 256 << 10
# What may stand between records. A crash or a rotation leaves zeros.
BLANK = b"\0 \t\r\n"


class Ending(Enum):
    """What the last bytes of an input say about whether its writer has finished."""

    # A closing mark says that nothing is missing.
    CLOSED = auto()
    # The last record is whole, and the format has no closing mark.
    BETWEEN_RECORDS = auto()
    # The last record looks whole, but may not be.
    DOUBTFUL = auto()
    CUT_OFF = auto()
    # Room has been made for records that are not there yet.
    UNFILLED = auto()


@dataclass(slots=True)
class Unread:
    """The bytes that wait for a reader, which moves `position` past each record that it takes. Text is UTF-8."""

    data: bytes
    # Where `data` begins in the input.
    offset: int
    # The count of lines before `position`.
    line: int
    # Whether the input is over.
    ended: bool
    position: int = 0

    def advance(self, position: int) -> None:
        """Move on to a later place in text."""
        self.line += self.data.count(b"\n", self.position, position)
        self.position = position


class Reader(ABC):
    """Reads one input. All that it needs to go on after a restart is in its own entries of `states`."""

    # A binary format's first bytes. Its input is not decoded as text.
    signature: ClassVar[bytes] = b""
    # A run of zeros that finished input never holds, or nothing if it may hold any.
    unwritten: ClassVar[bytes] = bytes(8)
    # Whether this is a finished export, which is put in time order, rather than a log that may grow.
    is_export: ClassVar[bool] = False
    _ending = Ending.BETWEEN_RECORDS

    def __init__(self, states: ResumeStates, forced_format: str | None) -> None:
        self.states, self.forced_format = states, forced_format
        # It is no use calling `read` again with fewer bytes than this, unless the input is over.
        self.wanted_bytes = 0
        # Whether `read` left whole records for its next call, because they expand to too much for one batch.
        self.stopped_early = False

    @classmethod
    def recognises(cls, head: bytes, ended: bool) -> bool | None:
        """Whether an input that begins with `head` is in this format, or None if only more of it can tell."""
        return head.startswith(cls.signature)

    @abstractmethod
    def read(self, unread: Unread, out: Batch) -> None:
        """Take the whole records of `unread`. Raising BadRecord refuses the rest of the input."""

    @property
    def is_inside_record(self) -> bool:
        """Whether the bytes taken end inside a record too large to wait for. It began where a `read` did."""
        return False

    @property
    def is_inside_report(self) -> bool:
        """Whether that record gives nothing until its end, as a sandbox's report does."""
        return False

    @property
    def has_open_records(self) -> bool:
        """Whether records have been taken that `close` would account for."""
        return False

    def close(self, out: Batch, more_may_follow: bool) -> None:  # noqa: B027
        """The input is over. Account for records that wait for others, unless a next message may bring those."""

    def ending(self) -> Ending:
        """How the bytes that were taken end."""
        return self._ending


def read_guarded(read: Callable[[Unread, Batch], None], unread: Unread, out: Batch) -> None:
    """Call a reader. A fault in it is a rejection."""
    try:
        read(unread, out)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        # The input would be read again after a crash, so one bad record could blind the agent for good.
        lost = len(unread.data) - unread.position
        out.reject("reader_fault", f"a fault in Vedette cost up to {lost:,} bytes; please report {error!r}")
        unread.advance(len(unread.data))
