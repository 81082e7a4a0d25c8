"""The days of the habits, summed up for the site, each host and each account."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from feature_spec.day import Day
from feature_spec.extractors.history import Seen
from feature_spec.history.days import Calendar, Days
from feature_spec.history.habits import LOGON, SYSTEMS, Habit, key_of, sign_of
from feature_spec.history.summary import Elsewhere, Key, Summary, digest_of
from feature_spec.processes.actors import MANAGED_SOFTWARE

# A summary says how many hosts took up an act on each of the last so many days on which any did.
_FIRST_DAYS_SUMMED_UP = 3
# Before that, most people's usual sources are still new.
_LEAST_DAYS_OF_LOGONS = 5


class Counts:
    """It only grows. To take a habit out, make another from the rest."""

    def __init__(self, calendar: Calendar, elsewhere: Elsewhere) -> None:
        self._calendar, self.elsewhere = calendar, elsewhere
        self._days: dict[Key, Days] = defaultdict(int)
        # For some groups of keys: how many were first seen on each day.
        self._firsts: dict[Key, Counter[Day]] = defaultdict(Counter)
        # By source, and then by host and account.
        self.logons: dict[str, dict[tuple[str, str], Days]] = defaultdict(dict)

    def add(self, habit: Habit, days: Days) -> None:
        """The habit was seen on these days."""
        counted, host = self._days, (habit.host, habit.reporter)
        if habit.actor == LOGON:
            theirs = self.logons[habit.program]
            theirs[habit.host, habit.account] = theirs.get((habit.host, habit.account), 0) | days
        if habit.sign:
            act = habit.act
            self._note_first(("hosts", act), counted["host", act, host], days)
            self._note_first(_kind_of(habit), counted["act", act], days)
            counted["host", act, host] |= days
            counted["account", act, habit.account] |= days
        counted["host's system", host, habit.system] |= days
        for key in _keys_of_site(habit):
            # Most keys have one habit, and then share its number.
            counted[key] = counted[key] | days if key in counted else days

    def _note_first(self, group: Key, known: Days, more: Days) -> None:
        firsts, listed = self._firsts[group], self._calendar.listed
        firsts[listed(known | more)[0]] += 1
        if known:
            before = listed(known)[0]
            firsts[before] -= 1
            if not firsts[before]:
                del firsts[before]

    def _days_of(self, *key: object) -> Days:
        return self._days.get(key, 0) | self.elsewhere.days(key)

    def is_new_logon(self, habit: Habit, among: Days) -> bool:
        """Whether the site has logged logons on enough of some days, and never this one."""
        known = self.logons.get(habit.program, {}).get((habit.host, habit.account), 0)
        return not known & among and (self.site_days(LOGON) & among).bit_count() >= _LEAST_DAYS_OF_LOGONS

    def site_days(self, system: str) -> Days:
        """The days on which hosts of this system logged something."""
        return self._days_of("system", system)

    def seen(self, habit: Habit, among: Days) -> Seen:
        """How usual a habit with a sign is, on those of some days on which its system logged something."""
        act, host, own = habit.act, (habit.host, habit.reporter), self._days
        # A record that names no program is of the system that its host has been seen to run.
        systems = (one for one in SYSTEMS if own.get(("host's system", host, one), 0) & among)
        among &= self.site_days(habit.system or next(systems, ""))

        def days(*key: object) -> int:
            return (self._days_of(*key) & among).bit_count()

        act_days = days("act", act)
        return Seen(
            days=among.bit_count(),
            sign_days=days(*_sign_key(habit)),
            act_days=act_days,
            act_hosts=self._hosts(act, self._calendar.listed(among)[-1]) if act_days else 0,
            host_days=(own.get(("host", act, host), 0) & among).bit_count(),
            account_days=(own.get(("account", act, habit.account), 0) & among).bit_count() if habit.account else 0,
            program_days=days("program", habit.program),
            start_days=days("start", habit.program, habit.parent),
            restless_days=(self._restless(_kind_of(habit)) & among).bit_count(),
        )

    def _hosts(self, act: Key, last: Day) -> int:
        """Our own hosts are among the site's, once it has heard of them."""
        both = self._firsts.get(("hosts", act), Counter()), self.elsewhere.firsts(("hosts", act))
        return max(sum(count for day, count in firsts.items() if day <= last) for firsts in both)

    def _restless(self, kind: Key) -> Days:
        """What is new to us need not be new to the site, so on the days that it knows of, it decides."""
        own = self._calendar.of(self._firsts.get(kind, ())) & ~self.elsewhere.all
        return own | self._calendar.of(self.elsewhere.firsts(kind))

    def summary(self, habits: Iterable[Habit], most_keys: int) -> Summary:
        """The site's counts for some habits that have been added, as far as there is room."""
        days: dict[Key, Days] = {}
        firsts: dict[Key, Mapping[Day, int]] = {}
        for habit in habits:
            if len(days) >= most_keys:
                break
            if habit.sign and ("act", habit.act) not in days:
                firsts["hosts", habit.act] = _only_the_last_days(self._firsts["hosts", habit.act])
                firsts[_kind_of(habit)] = self._firsts[_kind_of(habit)]
            days |= {key: self._days[key] for key in _keys_of_site(habit)}
        return Summary(
            dict(self._calendar.bits),
            {digest_of(key): its_days for key, its_days in days.items()},
            {digest_of(group): dict(counts) for group, counts in firsts.items()},
        )


def _keys_of_site(habit: Habit) -> tuple[Key, ...]:
    if habit.actor == LOGON:
        return (("system", LOGON),)
    keys = ("system", habit.system), ("program", habit.program), ("start", habit.program, habit.parent)
    return (*keys, _sign_key(habit), ("act", habit.act)) if habit.sign else keys


def _only_the_last_days(firsts: Counter[Day]) -> dict[Day, int]:
    """The earlier ones are counted on the very first."""
    days = sorted(firsts)
    last = {day: firsts[day] for day in days[1:][-_FIRST_DAYS_SUMMED_UP:]}
    return {days[0]: firsts.total() - sum(last.values())} | last


def _sign_key(habit: Habit) -> Key:
    """That an inventory agent lists the accounts each night does not make it usual for anybody else."""
    return "sign", key_of(habit.sign), _is_by_software(habit)


def _is_by_software(habit: Habit) -> bool:
    return habit.actor in MANAGED_SOFTWARE


def _kind_of(habit: Habit) -> Key:
    """A site's software may do new things each day, or trip new rules, while its people never do."""
    sign = sign_of(habit.sign)
    return "new acts", habit.system, _is_by_software(habit), sign and (sign.source, sign.level)
