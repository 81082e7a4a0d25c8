"""Which changed file is read next.

One host's story may span several files, so files that came together are read one at a time, in order. Only live logs,
and later arrivals that a long read would hold up, are read beside them.
"""

import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field

_MAX_LANES = 8
# Files that changed closer together than this came together.
_TOGETHER_SECONDS = 0.1
# How long a lane has the reading to itself.
_LONG_READ_SECONDS = 0.2
# Files with more than this to read wait for each other, so that lanes stay free for small ones.
_SMALL_BYTES = 4 << 20


@dataclass(eq=False)
class _Lane:
    """Files that came together, each with the count of its unread bytes."""

    last_change: float
    waiting: OrderedDict[bytes, int] = field(default_factory=OrderedDict)
    began: float | None = None
    reading: bytes | None = None
    reads_large_file: bool = False


class Turns:
    """A path is added when it has changed, taken with `next_path`, and handed back with `done`."""

    def __init__(self) -> None:
        self._live: deque[bytes] = deque()
        self._lanes: deque[_Lane] = deque()
        self._backlog = _Lane(0.0)
        self._busy: dict[bytes, _Lane] = {}
        self._waiting_in: dict[bytes, _Lane] = {}

    def __bool__(self) -> bool:
        return bool(self._live or self._lanes or self._backlog.waiting)

    def add_live(self, path: bytes) -> None:
        """A log that has been read before, and has grown a little."""
        self._live.append(path)

    def add_fresh(self, path: bytes, unread_bytes: int, changed_at: float) -> None:
        """A file that has just been written."""
        if not self._lanes or abs(changed_at - self._lanes[-1].last_change) > _TOGETHER_SECONDS:
            self._lanes.append(_Lane(changed_at))
        lane = self._lanes[-1]
        if lane.reading and lane.reads_large_file and unread_bytes <= _SMALL_BYTES and not lane.waiting:
            self._lanes.append(lane := _Lane(changed_at))
        lane.last_change = changed_at
        lane.waiting[path], self._waiting_in[path] = unread_bytes, lane

    def add_old(self, path: bytes, unread_bytes: int) -> None:
        """A file that was finished some time ago. Fresh ones go ahead of these."""
        self._backlog.waiting[path], self._waiting_in[path] = unread_bytes, self._backlog

    def remove(self, path: bytes) -> None:
        """The file no longer waits for a turn, if it did."""
        if lane := self._waiting_in.pop(path, None):
            del lane.waiting[path]
            self._drop_if_empty(lane)
        elif path in self._live:
            self._live.remove(path)

    def next_path(self) -> bytes | None:
        """A file to begin now, beside those being read."""
        if self._live:
            return self._live.popleft()
        if len(self._busy) >= _MAX_LANES:
            return None
        now = time.monotonic()
        has_large = any(lane.reads_large_file for lane in self._busy.values())
        for lane in self._lanes:
            if not lane.reading and not (has_large and next(iter(lane.waiting.values())) > _SMALL_BYTES):
                return self._begin(lane, now)
            if lane.began is not None and now - lane.began < _LONG_READ_SECONDS:
                return None
        return self._begin(self._backlog, now) if self._backlog.waiting and not self._busy else None

    def done(self, path: bytes) -> None:
        """The file is no longer being read."""
        lane = self._busy.pop(path, None)
        if lane is not None:
            lane.reading, lane.reads_large_file = None, False
            self._drop_if_empty(lane)

    def _drop_if_empty(self, lane: _Lane) -> None:
        if not (lane.waiting or lane.reading or lane is self._backlog):
            self._lanes.remove(lane)

    def _begin(self, lane: _Lane, now: float) -> bytes:
        path, unread_bytes = lane.waiting.popitem(last=False)
        del self._waiting_in[path]
        lane.began = now if lane.began is None else lane.began
        lane.reading, lane.reads_large_file = path, unread_bytes > _SMALL_BYTES
        self._busy[path] = lane
        return path
