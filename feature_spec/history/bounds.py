"""What a history that is full lets go of. A flood, of names or of wrong dates, should push out only itself."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from feature_spec.history.days import REMEMBERED_DAYS, Calendar, Days
from feature_spec.history.habits import Habit

MAX_HABITS = 200_000
MAX_DAYS = 2 * REMEMBERED_DAYS
# A day with less than this share of a typical day's habits may be only a wrong date.
_THIN = 0.1
_SAMPLED = 4000
# That so many hosts start a program says all that the history needs to know of it.
_ENOUGH_HOSTS = 20


def days_to_keep(calendar: Calendar, habits: Mapping[Habit, Days]) -> Days:
    """The latest of the best attested days, and then some of the last to come, which may have only begun."""
    by_reporter: dict[str, Days] = defaultdict(int)
    for habit, days in habits.items():
        by_reporter[habit.reporter] |= days
    counts, reporters = _count_by_day(calendar, list(habits.values())), _count_by_day(calendar, [*by_reporter.values()])
    typical = sum(count**2 for count in counts.values()) / max(1, sum(counts.values()))
    latest = [bit for _, bit in sorted(calendar.bits.items(), reverse=True)]
    attested = sorted(latest, key=lambda bit: (reporters[bit] < 2, counts[bit] < _THIN * typical))
    kept = sum(attested[:REMEMBERED_DAYS])
    return kept | sum([bit for bit in reversed(calendar.bits.values()) if not bit & kept][: REMEMBERED_DAYS // 2])


def _count_by_day(calendar: Calendar, sets: list[Days]) -> dict[Days, int]:
    sample = sorted(sets)[:: 1 + len(sets) // _SAMPLED]
    return {bit: sum(1 for days in sample if days & bit) for bit in calendar.bits.values()}


def best_first(calendar: Calendar, habits: Mapping[Habit, Days]) -> list[Habit]:
    """Those of the most days first, and each reporter in turn, so that none can crowd out the others."""
    recent = sum(list(calendar.bits.values())[-REMEMBERED_DAYS // 6 :])

    def worth(habit: Habit) -> tuple[int, bool, int, Habit]:
        return habits[habit].bit_count(), bool(habit.sign), (habits[habit] & recent).bit_count(), habit

    ranked = sorted(habits, key=worth, reverse=True)
    turns = dict(zip(ranked, _turns(ranked), strict=True))
    return sorted(ranked, key=turns.__getitem__)


def _turns(ranked: list[Habit]) -> Iterator[int]:
    starts, reported = Counter[tuple[str, str]](), Counter[str]()
    for habit in ranked:
        starts[habit.program, habit.parent] += not habit.actor
        if not habit.actor and starts[habit.program, habit.parent] > _ENOUGH_HOSTS:
            yield len(ranked) + starts[habit.program, habit.parent]
        else:
            reported[habit.reporter] += 1
            yield reported[habit.reporter]
