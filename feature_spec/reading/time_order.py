"""Tells which way an input runs, and puts an export in time order within bounded memory."""

import heapq
from collections.abc import Iterator
from itertools import chain, islice
from math import ceil
from operator import gt, lt

from feature_spec.event import Event, Report
from feature_spec.reading.batch import Batch
from feature_spec.reading.checkpoint import Trend
from feature_spec.reading.packed import pack, unpack

# A sensor's own threads put events this far out of order.
_JITTER_SECONDS = 0.01
_BATCH_EVENTS = 4000
# Events are packed away in sorted runs of this size, or of as many as came from this much input.
_RUN_EVENTS = 50_000
_RUN_BYTES = 32 << 20
# A merge holds one block of each run unpacked.
_BLOCKS_IN_RUN = 128
_ORDER_AT_ONE_INSTANT = {"process_start": 0, "process_exit": 2}


def follow(trend: Trend, events: list[Event]) -> None:
    """Add the steps between these events to a trend."""
    if not events:
        return
    if not trend.events:
        trend.first = trend.last = events[0].time
    times = [trend.last, *[event.time for event in events]]
    seconds = [time // 1 for time in times]
    trend.events, trend.last = trend.events + len(events), times[-1]
    trend.back += sum(map(gt, times, times[1:]))
    trend.forward += sum(map(lt, times, times[1:]))
    trend.seconds_back += sum(map(gt, seconds, seconds[1:]))
    trend.seconds_forward += sum(map(lt, seconds, seconds[1:]))


def runs_backwards(trend: Trend) -> bool:
    """Some exports order by whole seconds only, so those count for themselves."""
    return trend.back > 2 * trend.forward or trend.seconds_back > max(1, 2 * trend.seconds_forward)


def runs_forwards(trend: Trend) -> bool:
    """Whether an input is in time order, but for the disorder that any sensor has."""
    return 10 * trend.back <= trend.forward


def is_newest_first(trend: Trend) -> bool:
    """Whether what could be a growing log is rather an export with its newest event first."""
    return runs_backwards(trend) and (trend.back > 2 or trend.first - trend.last > _JITTER_SECONDS)


def _time_order(event: Event) -> tuple[float, int]:
    return event.time, _ORDER_AT_ONE_INSTANT.get(event.kind, 1)


def _unpack_run(blocks: list[bytes]) -> Iterator[Event]:
    for block in blocks:
        yield from unpack(block, list[Event])


class Export:
    """Holds all that an export gives until its end. A large one is held compressed."""

    def __init__(self) -> None:
        self.trend = Trend()
        self.input_bytes = 0
        self._latest = Batch()
        self._packed_at = 0
        self._runs: list[list[bytes]] = []
        self._reports: list[bytes] = []
        self._backwards = False

    def add(self, batch: Batch, input_bytes: int) -> None:
        """Hold a batch, which was read from so many bytes."""
        latest = self._latest
        is_full = len(latest.events) >= _RUN_EVENTS or self.input_bytes - self._packed_at >= _RUN_BYTES
        if is_full and (batch.events or batch.reports):
            self._pack_latest()
        follow(self.trend, batch.events)
        latest.events += batch.events
        latest.reports += batch.reports
        latest.add_counts(batch)
        self.input_bytes += input_bytes

    def pack_reports(self) -> None:
        """Make room for a large report by packing those before it."""
        self._reports += map(pack, self._latest.reports)
        self._latest.reports = []

    def _pack_latest(self) -> None:
        if events := self._take_sorted():
            size = 1 + len(events) // _BLOCKS_IN_RUN
            self._runs.append([pack(events[start : start + size]) for start in range(0, len(events), size)])
        self.pack_reports()
        self._packed_at = self.input_bytes

    def _take_sorted(self) -> list[Event]:
        """Events of one instant keep the order in which they happened, which is upside down in a backwards export."""
        if not self._runs:
            self._backwards = runs_backwards(self.trend)
        events, self._latest.events = self._latest.events, []
        if self._backwards:
            events.reverse()
        events.sort(key=_time_order)
        return events

    def as_it_came(self) -> Batch:
        """All that is held, in arrival order. It must be too little to have been packed."""
        assert not self._runs
        return self._latest

    @property
    def batch_count(self) -> int:
        """How many batches `in_time_order` will give."""
        return max(1, ceil(self.trend.events / _BATCH_EVENTS)) + len(self._reports) + len(self._latest.reports)

    def in_time_order(self) -> Iterator[Batch]:
        """All that is held, in batches that depend on the content alone. The first has the counts."""
        last = self._take_sorted()
        runs = [*map(_unpack_run, self._runs), iter(last)]
        events = heapq.merge(*(runs[::-1] if self._backwards else runs), key=_time_order) if self._runs else runs[0]
        batch = Batch(list(islice(events, _BATCH_EVENTS)))
        batch.add_counts(self._latest)
        yield batch
        while part := list(islice(events, _BATCH_EVENTS)):
            yield Batch(part)
        # Two large reports must never be unpacked together.
        if self._reports:
            self.pack_reports()
        unpacked = (unpack(report, Report) for report in self._reports)
        for report in chain(unpacked, self._latest.reports):
            yield Batch(reports=[report])
