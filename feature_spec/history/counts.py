"""The days of the habits, summed up for the site, each host and each account."""

from collections import Counter, defaultdict

from feature_spec.extractors.history import Seen
from feature_spec.history.days import Calendar, Day, Days
from feature_spec.history.habits import SYSTEMS, Habit, key_of, sign_of

Key = tuple[object, ...]


class Counts:
    """It only grows. To take a habit out, make another from the rest."""

    def __init__(self, calendar: Calendar) -> None:
        self._calendar = calendar
        self._days: dict[Key, Days] = defaultdict(int)
        self._first_day: dict[Key, Day] = {}
        # For some groups of keys: how many were first seen on each day.
        self._firsts: dict[Key, Counter[Day]] = defaultdict(Counter)

    def add(self, habit: Habit, days: Days) -> None:
        """The habit was seen on these days."""
        counted, system, host = self._days, habit.system, (habit.host, habit.reporter)
        counted["system", system] |= days
        counted["host's system", host, system] |= days
        counted["program", habit.program] |= days
        counted["start", habit.program, habit.parent] |= days
        if habit.sign:
            act, first = habit.act, self._calendar.listed(days)[0]
            counted["sign", act[0]] |= days
            counted["act", act] |= days
            counted["host", act, host] |= days
            counted["account", act, habit.account] |= days
            self._note_first(("hosts", act), ("host", act, host), first)
            self._note_first(_kind_of(habit), ("act", act), first)

    def _note_first(self, group: Key, key: Key, day: Day) -> None:
        known = self._first_day.get(key)
        if known is None or day < known:
            self._first_day[key] = day
            self._firsts[group][day] += 1
            if known is not None:
                self._firsts[group] -= Counter([known])

    def site_days(self, system: str) -> Days:
        """The days on which hosts of this system logged something."""
        return self._days.get(("system", system), 0)

    def seen(self, habit: Habit, among: Days) -> Seen:
        """How usual a habit with a sign is, on those of some days on which its system logged something."""
        host = habit.host, habit.reporter
        # A record that names no program is of the system that its host has been seen to run.
        systems = (one for one in SYSTEMS if self._days.get(("host's system", host, one), 0) & among)
        among &= self.site_days(habit.system or next(systems, ""))
        act, bits = habit.act, self._calendar.bits

        def days(*key: object) -> int:
            return (self._days.get(key, 0) & among).bit_count()

        def firsts(group: Key) -> list[int]:
            return [count for day, count in self._firsts.get(group, Counter()).items() if bits[day] & among]

        return Seen(
            days=among.bit_count(),
            sign_days=days("sign", key_of(habit.sign)),
            act_days=days("act", act),
            act_hosts=sum(firsts(("hosts", act))),
            host_days=days("host", act, host),
            account_days=days("account", act, habit.account) if habit.account else 0,
            program_days=days("program", habit.program),
            start_days=days("start", habit.program, habit.parent),
            restless_days=len(firsts(_kind_of(habit))),
        )


def _kind_of(habit: Habit) -> Key:
    """A site may do new weak things each day and never a new dual-use one. Its rules or software may be restless."""
    sign = sign_of(habit.sign)
    return (
        "new acts",
        habit.system,
        habit.actor in ("installed", "installer"),
        *((sign.source, sign.grade) if sign else ()),
    )
