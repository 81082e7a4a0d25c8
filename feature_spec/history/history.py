"""A site's history: it takes in snapshots, and adds to each what the earlier days say of its signs."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping

from feature_spec.cache import Budget
from feature_spec.extractors.history import Seen, as_facts
from feature_spec.extractors.rules.watcher import SOURCE
from feature_spec.history.counts import Counts
from feature_spec.history.days import DAY_SECONDS, REMEMBERED_DAYS, Calendar, Day, Days
from feature_spec.history.habits import Habit, habits_of, imported_key, key_of, start_of
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import Snapshot
from feature_spec.rules.rule_set import RuleSet
from feature_spec.sign import Sign
from feature_spec.spec import load_spec

MAX_HABITS = 300_000
_GRADES = ("weak", "medium", "strong")
_RECENT_MEGABYTES, _BYTES_A_START = 8, 400
# Forgetting goes through all habits, so it waits for one new sighting to so many of them.
_HABITS_PER_SIGHTING = 8

Listed = tuple[Day, ...]


class History:
    """The days on which each habit was seen. A day counts only from the next, so their order within it is no matter.

    A store keeps the calendar's days in their order, `watched_on()` and the days of each habit in `changed`, and gives
    them back to the constructor.
    """

    def __init__(
        self,
        days: Iterable[Day] = (),
        habits: Iterable[tuple[Habit, Listed]] = (),
        watched: Iterable[tuple[Listed, Collection[str]]] = (),
        attacks: Collection[Habit] = (),
        max_habits: int = MAX_HABITS,
    ) -> None:
        self.changed: set[Habit] = set()
        self.counters: Counter[str] = Counter()
        self._attacks, self._max_habits = frozenset(attacks), max_habits
        self._budget, self._sightings = Budget(_RECENT_MEGABYTES), 0
        self._in_force: Collection[str] = all_indicators()
        self._build(days, habits, watched)

    def _build(
        self,
        days: Iterable[Day],
        habits: Iterable[tuple[Habit, Listed]],
        watched: Iterable[tuple[Listed, Collection[str]]],
    ) -> None:
        calendar, known = Calendar(days), dict[Listed, Days]()
        self.calendar, self.counts = calendar, Counts(calendar)
        self.habits: dict[Habit, Days] = {}
        for habit, listed in habits:
            if bits := known.get(listed) or known.setdefault(listed, calendar.of(listed)):
                self._count(habit, bits)
            else:
                self.changed.add(habit)
        # By sign: the days on which it was looked for. A rule that is new today has not been quiet for a month.
        self._watched = {key: bits for listed, keys in watched if (bits := calendar.of(listed)) for key in keys}
        self._days_watched: set[Day] = set()
        self._recent_starts: set[tuple[object, ...]] = set()

    def _count(self, habit: Habit, days: Days) -> None:
        self.habits[habit] = self.habits.get(habit, 0) | days
        if habit not in self._attacks:
            self.counts.add(habit, days)

    def watch(self, rules: RuleSet | None) -> None:
        """From now on these rules are in force, beside Vedette's own signs."""
        self._in_force = [*all_indicators(), *(imported_key(SOURCE, id) for id in (rules.rules if rules else ()))]
        self._days_watched.clear()

    def take(self, snapshots: Iterable[Snapshot]) -> None:
        """Give each snapshot that has a sign the facts of `HistoryFacts`, and count what is new in it."""
        # This loop runs once for every process, so it does as little as it can for one that shows nothing.
        for snapshot in snapshots:
            who, day = snapshot.who, int(snapshot.time // DAY_SECONDS)
            if who.started == snapshot.time:
                parent = snapshot.ancestors[0].image if snapshot.ancestors else ""
                start = (day, snapshot.host, who.user, who.image, parent)
                if start not in self._recent_starts:
                    self.add(start_of(snapshot), day)
                    self._budget.spend(self, self._forget_recent_starts, _BYTES_A_START)
                    self._recent_starts.add(start)
            if habits := habits_of(snapshot):
                snapshot.facts |= as_facts(*self._rarest(snapshot, habits, day))
                for habit in habits:
                    # A process that lives for weeks does not make its one act usual.
                    if habit.sign in snapshot.news:
                        self.add(habit, day)

    def _forget_recent_starts(self) -> None:
        self._recent_starts.clear()

    def _rarest(self, snapshot: Snapshot, habits: Mapping[Habit, Sign], day: Day) -> tuple[Seen, str]:
        """Of its signs of the highest grade. So usual acts that are added to a rare one hide nothing."""
        spec, by_grade = load_spec(snapshot.spec), defaultdict[str, list[Habit]](list)
        for habit, sign in habits.items():
            by_grade[spec.grade_of(sign, snapshot.facts)].append(habit)
        grade = next((one for one in reversed(_GRADES) if one in by_grade), "")
        each = [self.seen(habit, day) for habit in by_grade[grade]]
        return min(each, key=lambda one: (one.act_days, one.sign_days, -one.days, one), default=Seen()), grade

    def seen(self, habit: Habit, day: Day) -> Seen:
        """What the days before `day` say of a habit with a sign."""
        among = self.calendar.before(day)
        key = key_of(habit.sign)
        # A measure is made of counts that have always been kept.
        if key != habit.sign or key in all_indicators():
            among &= self._watched.get(key, 0)
        return self.counts.seen(habit, among)

    def add(self, habit: Habit, day: Day) -> None:
        """A habit was seen on a day."""
        self._sightings += 1
        if day not in self.calendar.bits and len(self.calendar.bits) >= 2 * REMEMBERED_DAYS:
            if self._sightings * _HABITS_PER_SIGHTING < len(self.habits):
                self.counters["history.over_cap"] += 1
                return
            self._keep(list(self.calendar.bits)[-REMEMBERED_DAYS:], self.habits)
        bit = self.calendar.add(day)
        if day not in self._days_watched:
            self._days_watched.add(day)
            self._watched |= {key: self._watched.get(key, 0) | bit for key in self._in_force}
        if not self.habits.get(habit, 0) & bit:
            self._count(habit, bit)
            self.changed.add(habit)
            if len(self.habits) > self._max_habits:
                self._evict()

    def _evict(self) -> None:
        """What was seen on the fewest days goes first, so a flood of new names pushes out only itself."""

        def worth(habit: Habit) -> tuple[int, bool, int, Habit]:
            days = self.habits[habit]
            return days.bit_count(), bool(habit.sign), days.bit_length(), habit

        evicted = len(self.habits) // 5
        self.counters["history.evicted"] += evicted
        self._keep(self.calendar.bits, sorted(self.habits, key=worth)[evicted:])

    def _keep(self, days: Iterable[Day], habits: Collection[Habit]) -> None:
        self.changed |= self.habits.keys() - habits
        self._build(list(days), [(habit, self.days_of(habit)) for habit in habits], self.watched_on())
        self._sightings = 0

    def leave_out(self, attacks: Collection[Habit]) -> None:
        """From now on these habits count for nothing. They are kept, since a label can be undone."""
        if self._attacks != frozenset(attacks):
            self._attacks, self.counts = frozenset(attacks), Counts(self.calendar)
            for habit, days in self.habits.items():
                self._count(habit, days)

    def days_of(self, habit: Habit) -> Listed:
        """The days on which a habit was seen: none if it has been forgotten."""
        return self.calendar.listed(self.habits.get(habit, 0))

    def watched_on(self) -> list[tuple[Listed, list[str]]]:
        """Days, each lot with the signs that were looked for on just those."""
        groups = defaultdict(list)
        for key, days in self._watched.items():
            groups[days].append(key)
        return [(self.calendar.listed(days), keys) for days, keys in groups.items()]
