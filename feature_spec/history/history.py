"""A site's history: it takes in snapshots, and adds to each what the earlier days say of its signs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from feature_spec.cache import Budget
from feature_spec.day import DAY_SECONDS, Day, day_of
from feature_spec.extractors.history import Seen, as_facts
from feature_spec.extractors.rules.watcher import SOURCE
from feature_spec.history.bounds import MAX_DAYS, MAX_HABITS, best_first, days_to_keep
from feature_spec.history.counts import Counts
from feature_spec.history.days import Calendar, Days, Watched
from feature_spec.history.habits import (
    LOGON,
    NEW_SOURCE,
    SYSTEMS,
    Habit,
    habits_of,
    imported_key,
    is_loose,
    is_of_a_logon,
    key_of,
    logon_of,
    mark_of,
    start_of,
    steady_source,
)
from feature_spec.history.summary import Elsewhere, Summary
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import Snapshot
from feature_spec.processes.logged_kinds import LOGGING_KEYS, Logged, logging_behind
from feature_spec.rules.rule_set import RuleSet
from feature_spec.sign import Sign
from feature_spec.spec import load_spec
from feature_spec.text.kept_text import digest

_GRADES = ("weak", "medium", "strong")
_RECENT_MEGABYTES, _BYTES_A_START = 8, 400
# Making room for days goes through all habits, so it waits for one new sighting to so many of them.
_HABITS_PER_SIGHTING = 8


class Period(NamedTuple):
    """Days to forget."""

    first: Day
    last: Day
    # The digest of a host's or a reporter's name in lower case. Empty for the whole site.
    host: str = ""


def hosts_that_cover(habit: Habit) -> tuple[str, ...]:
    """Each `Period.host` that applies to a habit."""
    return "", digest(habit.host), digest(habit.reporter)


class History:
    """The days on which each habit was seen. A day counts only from the next, so their order within it is no matter.

    A store keeps the days of each habit in `changed`, and if `days_changed` the calendar's bits and `watched_on()`. It
    gives them back to the constructor.
    """

    def __init__(
        self,
        days: Mapping[Day, Days] | None = None,
        habits: Iterable[tuple[Habit, Days]] = (),
        watched: Iterable[tuple[Days, Collection[str]]] = (),
        attacks: Iterable[str] = (),
        max_habits: int = MAX_HABITS,
    ) -> None:
        self.calendar, self.habits = Calendar(days), dict(habits)
        # The `mark_of` of each habit that counts for nothing.
        self.attacks = frozenset(attacks)
        self.changed: set[Habit] = set()
        self.days_changed = False
        # It rises with every change.
        self.revision = 0
        self._site = Summary()
        self.counters: Counter[str] = Counter()
        self._max_habits, self._budget, self._sightings_to_wait = max_habits, Budget(_RECENT_MEGABYTES), 0
        self._in_force: Collection[str] = all_indicators()
        # By sign: the days on which it was looked for. A rule that is new today has not been quiet for a month.
        # And by each of `LOGGING_KEYS`: the days on which that was logged.
        self._watched = {key: bits for bits, keys in watched for key in keys}
        self._count_again()

    def _count_again(self) -> None:
        self.counts = Counts(self.calendar, Elsewhere(self._site, self.calendar))
        self.revision += 1
        self._days_watched: set[Day] = set()
        self._recent_starts: set[tuple[object, ...]] = set()
        for habit, days in self.habits.items():
            if not self.is_attack(habit):
                self.counts.add(habit, days)

    def is_attack(self, habit: Habit) -> bool:
        """Whether the habit is left out."""
        return bool(self.attacks) and mark_of(habit) in self.attacks

    def watch(self, rules: RuleSet | None) -> None:
        """From now on these rules are in force, beside Vedette's own signs."""
        self._in_force = [*all_indicators(), *(imported_key(SOURCE, id) for id in (rules.rules if rules else ()))]
        self._days_watched.clear()

    def take(self, snapshots: Iterable[Snapshot], logged: Iterable[Logged] = ()) -> None:
        """Give each snapshot that has a sign the facts of `HistoryFacts`, and count what is new in it.

        `logged` is what the same events show of the site's logging.
        """
        for key, day in sorted(logged):
            self._note_watched((key,), self._bit_of(day))
        # This loop runs once for every process, so it does as little as it can for one that shows nothing.
        for snapshot in snapshots:
            who, day = snapshot.who, int(snapshot.time // DAY_SECONDS)
            if who.started == snapshot.time:
                parent = snapshot.ancestors[0].image if snapshot.ancestors else ""
                start = (day, snapshot.host, who.user, who.image, parent, snapshot.reporter)
                if start not in self._recent_starts:
                    self.add(start_of(snapshot), day)
                    self._budget.spend(self, self._forget_recent_starts, _BYTES_A_START + len(who.image))
                    self._recent_starts.add(start)
            if snapshot.logon and is_of_a_logon(snapshot):
                self._take_logon(snapshot, day)
            if habits := habits_of(snapshot):
                snapshot.facts |= self.facts_of(snapshot, habits)
                for habit in habits:
                    # A process that lives for weeks does not make its one act usual.
                    if habit.sign in snapshot.news:
                        self.add(habit, day)

    def _take_logon(self, snapshot: Snapshot, day: Day) -> None:
        if snapshot.logon and (habit := logon_of(snapshot)):
            if self.counts.is_new_logon(habit, self.calendar.before(day)):
                snapshot.facts[NEW_SOURCE] = 1
                snapshot.examples[NEW_SOURCE] = f"first logged on from {snapshot.logon.source}"
                snapshot.news += (NEW_SOURCE,)
            self.add(habit, day)

    def logons_from(self, source: str) -> dict[tuple[str, str], tuple[Day, ...]]:
        """By host and account: the days on which it logged on from a source. Confirmed attacks are left out."""
        theirs = self.counts.logons.get(steady_source(source), {})
        return {who: self.calendar.listed(days) for who, days in theirs.items()}

    def facts_of(self, snapshot: Snapshot, habits: Mapping[Habit, Sign]) -> dict[str, float]:
        """What the days before a snapshot's say of its `habits_of`. Nothing is counted."""
        return as_facts(*self._rarest(snapshot, habits, day_of(snapshot.time)), is_loose(snapshot.who.image))

    def _forget_recent_starts(self) -> None:
        self._recent_starts.clear()

    def _rarest(self, snapshot: Snapshot, habits: Mapping[Habit, Sign], day: Day) -> tuple[Seen, str]:
        """Of its signs of the highest grade. So usual acts that are added to a rare one hide nothing."""
        spec, by_grade = load_spec(snapshot.spec), defaultdict[str, list[Habit]](list)
        for habit, sign in habits.items():
            by_grade[spec.grade_of(sign, snapshot.facts)].append(habit)
        grade = next((one for one in reversed(_GRADES) if one in by_grade), "")
        unlogged = self._unlogged_days(snapshot)
        each = [
            self.seen(habit, day, unlogged and self._blind_days(snapshot, habit, unlogged)) for habit in by_grade[grade]
        ]
        return min(each, key=lambda one: (one.act_days, one.sign_days, -one.days, one), default=Seen()), grade

    def _unlogged_days(self, snapshot: Snapshot) -> Days:
        """Those before the site had begun to log each kind of event that the process has shown."""
        firsts = [self.calendar.listed(days)[0] for key in logging_behind(snapshot) if (days := self._watched.get(key))]
        return self.calendar.before(max(firsts)) if firsts else 0

    def _blind_days(self, snapshot: Snapshot, habit: Habit, unlogged: Days) -> Days:
        """The unlogged days, if the program may have had the habit on them unseen."""
        then = self.counts.seen(habit, unlogged)
        may_have_run = then.program_days or not snapshot.who.started
        return unlogged if may_have_run and not then.act_days else 0

    def is_usual_by_now(self, snapshot: Snapshot) -> bool:
        """Whether what an earlier snapshot shows has become one of the site's jobs."""
        seen, grade = self._rarest(snapshot, habits_of(snapshot), max(self.calendar.bits, default=0))
        return seen.is_usual and grade != "strong"

    def seen(self, habit: Habit, day: Day, left_out: Days = 0) -> Seen:
        """What the days before `day` say of a habit with a sign."""
        among = self.calendar.before(day) & ~left_out
        key = key_of(habit.sign)
        # A measure is made of counts that have always been kept.
        if key != habit.sign or key in all_indicators():
            among &= self._watched.get(key, 0)
        return self.counts.seen(habit, among)

    def add(self, habit: Habit, day: Day) -> None:
        """A habit was seen on a day."""
        bit = self._bit_of(day)
        if bit and day not in self._days_watched:
            self._days_watched.add(day)
            self._note_watched(self._in_force, bit)
        self._note(habit, bit)

    def _bit_of(self, day: Day) -> Days:
        """None if there is no room for the day yet."""
        if day not in self.calendar.bits:
            if self._is_full_of_days():
                if self._sightings_to_wait > 0:
                    self._sightings_to_wait -= 1
                    self.counters["history.over_cap"] += 1
                    return 0
                self._make_room_for_days()
            self.days_changed = True
            self.revision += 1
        return self.calendar.add(day)

    def _is_full_of_days(self) -> bool:
        return len(self.calendar.bits) >= MAX_DAYS + len(self._site.calendar)

    def _make_room_for_days(self) -> None:
        kept = days_to_keep(self.calendar, self.habits) | self.calendar.of(self._site.calendar)
        self.counters["history.days_dropped"] += (self.calendar.all & ~kept).bit_count()
        self._drop_days(self.calendar.all & ~kept)
        self._sightings_to_wait = len(self.habits) // _HABITS_PER_SIGHTING

    def _note_watched(self, keys: Iterable[str], days: Days) -> None:
        if more := {key: known | days for key in keys if days & ~(known := self._watched.get(key, 0))}:
            self._watched |= more
            self.days_changed = True
            self.revision += 1

    def _note(self, habit: Habit, days: Days) -> None:
        known = self.habits.get(habit, 0)
        if days & ~known:
            self.habits[habit] = known | days
            self.changed.add(habit)
            self.revision += 1
            self._sightings_to_wait -= 1
            if not self.is_attack(habit):
                self.counts.add(habit, days)
            if len(self.habits) > self._max_habits:
                evicted = best_first(self.calendar, self.habits)[self._max_habits * 4 // 5 :]
                self.counters["history.evicted"] += len(evicted)
                self._take_out(evicted, self.calendar.all)

    def _take_out(self, habits: list[Habit], days: Days) -> None:
        for habit in habits:
            self.habits[habit] &= ~days
        self.changed.update(habits)
        self.habits = {habit: left for habit, left in self.habits.items() if left}
        self._count_again()

    def _drop_days(self, days: Days) -> None:
        self.calendar, self.days_changed = self.calendar.without(days), True
        self._watched = {key: left for key, its_days in self._watched.items() if (left := its_days & ~days)}
        self._take_out([habit for habit, its_days in self.habits.items() if its_days & days], days)

    def forget(self, period: Period) -> tuple[int, int]:
        """Returns from how many habits how many days were dropped. What happens on them from now on counts again."""
        days = self.calendar.between(period.first, period.last)
        seen_then = (habit for habit, its_days in self.habits.items() if its_days & days)
        habits, dropped = [habit for habit in seen_then if period.host in hosts_that_cover(habit)], 0
        for habit in habits:
            dropped |= self.habits[habit] & days
        if period.host:
            self._take_out(habits, days)
        else:
            self._drop_days(days)
        return len(habits), dropped.bit_count()

    def leave_out(self, attacks: Iterable[str]) -> None:
        """From now on the habits with these marks count for nothing. They are kept, since a label can be undone."""
        before, self.attacks = self.attacks, frozenset(attacks)
        if before != self.attacks:
            self._count_again()

    def merge(
        self, habits: list[tuple[Habit, tuple[Day, ...]]], watched: Iterable[tuple[Iterable[Day], Iterable[str]]]
    ) -> None:
        """Take in what a member of the fleet has seen, and when it looked for the signs that are in force here."""
        distinct = {days for _, days in habits}
        for day in sorted(set().union(*distinct)):
            self._bit_of(day)
        bits, in_force = {days: self.calendar.of(days) for days in distinct}, LOGGING_KEYS.union(self._in_force)
        for habit, days in habits:
            self._note(habit, bits[days])
        for its_days, keys in watched:
            self._note_watched(in_force.intersection(keys), self.calendar.of(its_days))

    def summary(self, most_keys: int) -> Summary:
        """For the members of a fleet. What does not fit is what the site has seen least."""
        habits = [habit for habit in best_first(self.calendar, self.habits) if not self.is_attack(habit)]
        summary = self.counts.summary(habits, most_keys)
        summary.watched, summary.attacks = self.watched_on(), sorted(self.attacks)[:most_keys]
        return summary

    def use_site(self, site: Summary) -> None:
        """From now on the counts of the whole site are added to our own."""
        self._site = site
        self.revision += 1
        if site.calendar.keys() - self.calendar.bits.keys():
            self.days_changed = True
            for day in site.calendar:
                self.calendar.add(day)
            if self._is_full_of_days():
                self._make_room_for_days()
        self.counts.elsewhere = elsewhere = Elsewhere(site, self.calendar)
        for days, keys in site.watched:
            self._note_watched(keys, elsewhere.in_our_bits(days))

    def days_of(self, habit: Habit) -> tuple[Day, ...]:
        """The days on which a habit was seen: none if it has been forgotten."""
        return self.calendar.listed(self.habits.get(habit, 0))

    def days_by_system(self) -> dict[str, int]:
        """How many days will count for what Windows hosts do, what Unix hosts do, and logons, after the last day."""
        counting = self.calendar.latest()
        days = {system: (self.counts.site_days(system) & counting).bit_count() for system in (*SYSTEMS, LOGON)}
        return {system: count for system, count in days.items() if count}

    def watched_on(self) -> Watched:
        """When each sign was looked for."""
        groups = defaultdict(list)
        for key, days in self._watched.items():
            groups[days].append(key)
        return list(groups.items())
