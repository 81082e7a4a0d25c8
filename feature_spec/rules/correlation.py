"""Counts the matches of some rules on one host, within a span of event time."""

from collections import Counter
from collections.abc import Mapping

from xxhash import xxh3_64_hexdigest

from feature_spec.rules.rule import Correlation, Rule

# What a host remembers, least recently used first. For each correlation and group: each match's time, and a digest
# of what it adds to the count. No text of a record is kept.
Windows = dict[str, list[tuple[float, str]]]

MAX_GROUPS = 2000


def is_completed(
    windows: Windows, rule: Rule, matched: str, record: Mapping[str, str], time: float, counters: Counter[str]
) -> bool:
    """Note that the rule with the id `matched` met a record. A correlation that this completes starts again."""
    correlation = rule.correlation
    assert correlation is not None
    group = [record.get(name) for name in correlation.fields_of(matched)]
    counted = [record.get(name) for name in correlation.counted_fields]
    if None in group or None in counted:
        return False
    key = _digest(rule.id, *group)
    # Stamps that are far off either way may be another clock's.
    seen = [one for one in windows.pop(key, ()) if abs(time - one[0]) <= correlation.seconds]
    if correlation.kind == "temporal_ordered":
        seen = _in_order(seen, correlation, matched, time)
    elif correlation.kind == "event_count":
        seen.append((time, ""))
    else:
        value = _digest(*counted) if correlation.kind == "value_count" else matched
        seen = [*(one for one in seen if one[1] != value), (time, value)]
    if len(seen) >= correlation.least:
        return True
    if seen:
        windows[key] = seen
    if len(windows) > MAX_GROUPS:
        del windows[next(iter(windows))]
        counters["correlations.forgotten"] += 1
    return False


def _in_order(
    seen: list[tuple[float, str]], correlation: Correlation, matched: str, time: float
) -> list[tuple[float, str]]:
    """For each step that has been reached: when the latest run that reached it began."""
    step = correlation.rules.index(matched)
    if step > len(seen):
        return seen
    return [*seen[:step], (seen[step - 1][0] if step else time, matched), *seen[step + 1 :]]


def _digest(*parts: str | None) -> str:
    return xxh3_64_hexdigest("\0".join(map(str, parts)).lower().encode(errors="replace"))
