"""Drops the events that another input has given already, as overlapping exports of one host do."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator

import msgspec
from xxhash import xxh3_64_intdigest

from agent.store import event_digests
from agent.store.database import Database
from agent.store.event_digests import Digests
from feature_spec.event import FILE_CHANGES, Event, without_place
from feature_spec.formats.batch import Batch

# Digests are stored by the hour, so that one wrong clock does not make every input overlap every other.
_PERIOD_SECONDS = 3600
# A sensor logs the same keys and accesses many times in one instant, but only ever a few of the same files.
_MOST_FILES_AT_ROTATION = 4
_MAX_INPUTS_NOTED = 100_000

_encode = msgspec.msgpack.Encoder().encode


class Overlaps:
    """An event that one input holds three times and another twice has happened three times."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._begun: set[tuple[int, str]] = set()

    def drop_repeats(self, input_id: int, batch: Batch) -> None:
        """Remember the batch's events, and count as skipped those that came from another input before."""
        repeats: set[int] = set()
        for host, events in _by_host(batch.events).items():
            found = [repeat for part in _by_period(events) for repeat in self._repeats(input_id, *part)]
            if (input_id, host) in self._begun or not _may_be_a_rotation(found):
                repeats.update(map(id, found))
            if len(self._begun) >= _MAX_INPUTS_NOTED:
                self._begun.clear()
            self._begun.add((input_id, host))
        if repeats:
            batch.events = [event for event in batch.events if id(event) not in repeats]
            batch.skipped["duplicate_event"] += len(repeats)

    def _repeats(self, input_id: int, events: list[Event], first: float, last: float) -> list[Event]:
        """Of the events of one host and period."""
        database, host = self._database, events[0].host
        keys = array("Q", map(xxh3_64_intdigest, map(_encode, map(without_place, events))))
        span = (host, first, last, (first // _PERIOD_SECONDS + 1) * _PERIOD_SECONDS)
        repeats = []
        if others := event_digests.of_other_inputs(database, input_id, *span):
            if known := _most_in_one_input(others, set(keys)):
                known -= _most_in_one_input(event_digests.of_input(database, input_id, *span), set(known))
            for event, key in zip(events, keys, strict=True):
                if known.get(key):
                    known[key] -= 1
                    repeats.append(event)
        event_digests.add(database, host, first, last, len(events), Digests(input_id, keys.tobytes()))
        return repeats


def _by_host(events: list[Event]) -> dict[str, list[Event]]:
    groups = defaultdict(list)
    for event in events:
        groups[event.host].append(event)
    return groups


def _by_period(events: list[Event]) -> Iterator[tuple[list[Event], float, float]]:
    """The events of each period, with their first and last time."""
    times = [event.time for event in events]
    first, last = min(times), max(times)
    if first // _PERIOD_SECONDS == last // _PERIOD_SECONDS:
        yield events, first, last
        return
    groups = defaultdict(list)
    for event in events:
        groups[event.time // _PERIOD_SECONDS].append(event)
    for group in groups.values():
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
    """Whether what an input begins by repeating is no more than one instant that it shares with the log before it."""
    if len({event.time for event in repeats}) > 1 or any(event.kind == "process_start" for event in repeats):
        return False
    return len({event.target for event in repeats if event.kind in FILE_CHANGES}) <= _MOST_FILES_AT_ROTATION
