"""Drops the events that another input has given already, as overlapping exports of one host do."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from math import inf
from operator import attrgetter

import msgspec
from xxhash import xxh3_64_intdigest

from agent.grouping import grouped
from agent.store import event_digests
from agent.store.database import Database
from agent.store.event_digests import Digests
from feature_spec.event import FILE_CHANGES, Event, without_place
from feature_spec.reading.batch import Batch

# Digests are stored by the hour, so that one wrong clock does not make every input overlap every other.
_PERIOD_SECONDS = 3600
# A sensor logs the same keys and accesses many times in one instant, but only ever a few of the same files.
_MOST_FILES_AT_ROTATION = 4
# A log's events are out of order by less than this.
_DISORDER_SECONDS = 60

_encode = msgspec.msgpack.Encoder().encode


class _Period:
    """The events of one host and period, and their digests."""

    def __init__(self, events: list[Event], first: float, last: float) -> None:
        self.events, self.first, self.last = events, first, last
        self.keys = array("Q", map(xxh3_64_intdigest, map(_encode, map(without_place, events))))
        self.span = (events[0].host, first, last, (first // _PERIOD_SECONDS + 1) * _PERIOD_SECONDS)


class Overlaps:
    """An event that one input holds three times and another twice has happened three times."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def drop_repeats(self, input_id: int, batch: Batch, follows: Collection[int] = ()) -> None:
        """Remember the batch's events, and count as skipped those that came from another input before.

        `follows` names the inputs that this one is known to go on from. An event that is like theirs is a new one.
        """
        repeats: set[int] = set()
        for host, events in grouped(batch.events, attrgetter("host")).items():
            periods = [_Period(*part) for part in _by_period(events)]
            others = [self._of_others(input_id, follows, period) for period in periods]
            found = [one for pair in zip(periods, others, strict=True) for one in self._repeats(input_id, *pair)]
            other_ids = {row.input_id for rows in others for row in rows}
            if found and not (_may_be_a_rotation(found) and self._meet_at(found[0], input_id, other_ids)):
                repeats.update(map(id, found))
            for period in periods:
                digests = Digests(input_id, period.keys.tobytes())
                event_digests.add(self._database, host, period.first, period.last, len(period.events), digests)
        if repeats:
            batch.events = [event for event in batch.events if id(event) not in repeats]
            batch.skipped["duplicate_event"] += len(repeats)

    def reaches_past(self, input_ids: Collection[int], host: str, time: float) -> bool:
        """Whether these inputs go on for longer after a time than a sensor's disorder explains."""
        after = time + _DISORDER_SECONDS
        return any(event_digests.has_any(self._database, one, host, after, inf, inf) for one in input_ids)

    def _of_others(self, input_id: int, follows: Collection[int], period: _Period) -> list[Digests]:
        rows = event_digests.between(self._database, *period.span, input_id, own=False)
        return [row for row in rows if row.input_id not in follows]

    def _repeats(self, input_id: int, period: _Period, others: list[Digests]) -> list[Event]:
        known = _most_in_one_input(others, set(period.keys)) if others else None
        if not known:
            return []
        own = event_digests.between(self._database, *period.span, input_id, own=True)
        known -= _most_in_one_input(own, set(known))
        repeats = []
        for event, key in zip(period.events, period.keys, strict=True):
            if known.get(key):
                known[key] -= 1
                repeats.append(event)
        return repeats

    def _meet_at(self, event: Event, input_id: int, other_ids: set[int]) -> bool:
        """Whether this input, or each of the others, had given nothing from before an event."""
        span = (event.host, event.time - _PERIOD_SECONDS, event.time, event.time + _PERIOD_SECONDS)

        def began_earlier(one: int) -> bool:
            return event_digests.has_any(self._database, one, *span)

        return not (began_earlier(input_id) and any(map(began_earlier, other_ids)))


def _by_period(events: list[Event]) -> Iterator[tuple[list[Event], float, float]]:
    """The events of each period, with their first and last time."""
    times = [event.time for event in events]
    first, last = min(times), max(times)
    if first // _PERIOD_SECONDS == last // _PERIOD_SECONDS:
        yield events, first, last
        return
    for group in grouped(events, lambda event: event.time // _PERIOD_SECONDS).values():
        yield from _by_period(group)


def _most_in_one_input(rows: list[Digests], wanted: set[int]) -> Counter[int]:
    """How often each wanted event occurs in the input that holds it most often."""
    by_input: dict[int, Counter[int]] = defaultdict(Counter)
    for row in rows:
        by_input[row.input_id].update(filter(wanted.__contains__, array("Q", row.packed)))
    most: Counter[int] = Counter()
    for counts in by_input.values():
        most |= counts
    return most


def _may_be_a_rotation(repeats: list[Event]) -> bool:
    """Whether the repeats are no more than one instant, which two parts of a log may share."""
    if len({event.time for event in repeats}) > 1 or any(event.kind == "process_start" for event in repeats):
        return False
    return len({event.target for event in repeats if event.kind in FILE_CHANGES}) <= _MOST_FILES_AT_ROTATION
