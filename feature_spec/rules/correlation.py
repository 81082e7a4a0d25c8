"""Counts the matches of some rules in each group, within a span of event time."""

from bisect import bisect_left, bisect_right
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterable, Mapping
from operator import itemgetter

from xxhash import xxh3_64_hexdigest

from feature_spec.rules.rule import Correlation, Rule

# A group's matches in the order of their times. Each has its time, and a digest of what it adds to the count, so no
# text of a record is kept.
Seen = list[tuple[float, str]]
# What a host remembers, by correlation and group, least recently used first.
Windows = dict[str, Seen]

MAX_GROUPS = 2000
MAX_SHARED_MATCHES = 200_000
# One host's log may be read long after another's, so a shared group keeps this many matches beyond what a count needs.
_SPARE_MATCHES = 1000

_TIME = itemgetter(0)


class SharedWindows:
    """The groups of the correlations that count across hosts."""

    def __init__(self) -> None:
        self.groups: OrderedDict[str, Seen] = OrderedDict()
        # What a store must write to keep up. An empty group is a removal.
        self.changed: Windows = {}
        self._size = 0

    def restore(self, groups: Iterable[tuple[str, Seen]]) -> None:
        """Go on from stored groups, the least recently used first."""
        self.groups.update(groups)
        self._size = sum(map(len, self.groups.values()))

    def put(self, key: str, seen: Seen) -> int:
        """Replace a group. Returns how many others were forgotten to make room."""
        self._size += len(seen) - len(self.groups.pop(key, ()))
        self.changed[key] = seen
        if seen:
            self.groups[key] = seen
        before = len(self.groups)
        while self._size > MAX_SHARED_MATCHES:
            oldest, matches = self.groups.popitem(last=False)
            self._size -= len(matches)
            self.changed[oldest] = []
        return before - len(self.groups)


class Counting:
    """Where one record's matches are counted."""

    def __init__(self, own: Windows, shared: SharedWindows, counters: Counter[str]) -> None:
        self._own, self._shared, self._counters = own, shared, counters

    def completes(self, rule: Rule, matched: Collection[str], record: Mapping[str, str], time: float) -> bool:
        """Count a record that met the rules with these ids. True if that completes the correlation."""
        correlation, is_complete = rule.correlation, False
        assert correlation is not None
        is_shared = correlation.crosses_hosts
        for group, values in _values_by_group(correlation, matched, record).items():
            key = _digest(rule.id, *group)
            if is_shared:
                seen = self._shared.groups.get(key, []).copy()
            else:
                # Stamps that are far off either way may be another clock's.
                seen = [one for one in self._own.pop(key, ()) if abs(time - one[0]) <= correlation.seconds]
            is_complete |= _add(seen, correlation, values, time)
            if is_shared:
                self._note_forgotten(self._shared.put(key, seen))
            elif seen:
                self._own[key] = seen
                if len(self._own) > MAX_GROUPS:
                    del self._own[next(iter(self._own))]
                    self._note_forgotten(1)
        return is_complete

    def _note_forgotten(self, count: int) -> None:
        if count:
            self._counters["correlations.forgotten"] += count


def _values_by_group(
    correlation: Correlation, matched: Collection[str], record: Mapping[str, str]
) -> dict[tuple[str, ...], dict[str, None]]:
    """What a record adds to each group. It is one event, however many of the rules it meets."""
    found: dict[tuple[str, ...], dict[str, None]] = {}
    # Later steps come first, so that no record follows itself.
    for rule_id in reversed(correlation.rules):
        group_by, counted = correlation.fields_of(rule_id)
        if rule_id in matched and all(name in record for name in (*group_by, *counted)):
            value = rule_id if correlation.kind.startswith("temporal") else ""
            value = _digest(*(record[name] for name in counted)) if counted else value
            found.setdefault(tuple(record[name].lower() for name in group_by), {})[value] = None
    return found


def _add(seen: Seen, correlation: Correlation, values: Iterable[str], time: float) -> bool:
    """Add one record's values to a group, and say whether they complete it."""
    start = bisect_left(seen, time - correlation.seconds, key=_TIME)
    end = bisect_right(seen, time + correlation.seconds, key=_TIME)
    near = seen[start:end]
    # A range ends, so its count goes on, and it matches only as the count enters it.
    was_met = correlation.most is not None and _is_met(near, correlation)
    for value in values:
        place = bisect_right(near, time, key=_TIME)
        near.insert(place, (time, value))
        _drop_needless(near, place, correlation)
    is_complete = not was_met and _is_met(near, correlation)
    seen[start:end] = [] if is_complete and correlation.most is None else near
    while len(seen) > 4 * correlation.least + _SPARE_MATCHES:
        del seen[0 if time - seen[0][0] >= seen[-1][0] - time else -1]
    return is_complete


def _drop_needless(near: Seen, place: int, correlation: Correlation) -> None:
    """Of three matches with one value within a span, the middle one adds nothing to a count of different values."""
    if correlation.kind == "event_count":
        return
    value = near[place][1]
    same = [number for number, one in enumerate(near) if one[1] == value]
    for first, middle, last in zip(same, same[1:], same[2:], strict=False):
        is_a_step = correlation.kind == "temporal_ordered" and last - first > 2
        if near[last][0] - near[first][0] <= correlation.seconds and not is_a_step:
            del near[middle]
            return


def _is_met(near: Seen, correlation: Correlation) -> bool:
    """Whether any one span holds enough of these matches."""
    least, seconds = correlation.least, correlation.seconds
    if len(near) < least:
        return False
    if correlation.kind == "event_count":
        return any(last[0] - first[0] <= seconds for first, last in zip(near, near[least - 1 :], strict=False))
    if correlation.kind == "temporal_ordered":
        return _has_run(near, correlation)
    # By value, its latest time. The oldest comes first.
    latest: OrderedDict[str, float] = OrderedDict()
    for time, value in near:
        latest[value] = time
        latest.move_to_end(value)
        if len(latest) >= least and time - latest.popitem(last=False)[1] <= seconds:
            return True
    return False


def _has_run(near: Seen, correlation: Correlation) -> bool:
    """Whether enough of the rules matched in their order, within one span."""
    steps = {rule_id: step for step, rule_id in enumerate(correlation.rules)}
    # By the last step of a run and its length: when the latest such run began.
    began: dict[tuple[int, int], float] = {}
    for time, rule_id in near:
        if (step := steps.get(rule_id)) is None:
            continue  # The correlation has been edited since.
        runs = [(length + 1, start) for (last, length), start in began.items() if last < step]
        for length, start in (*runs, (1, time)):
            if length >= correlation.least and time - start <= correlation.seconds:
                return True
            began[step, length] = max(start, began.get((step, length), start))
    return False


def _digest(*parts: str) -> str:
    return xxh3_64_hexdigest("\0".join(parts).lower().encode(errors="replace"))
