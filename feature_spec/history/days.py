"""Sets of days as bits, so that counting the days on which something was seen is one operation."""

from collections.abc import Iterable, Mapping

from feature_spec.cache import cached
from feature_spec.day import Day

# The history looks back over so many days on which the site logged something. A pause forgets nothing.
REMEMBERED_DAYS = 180

# Some of a `Calendar`'s days.
Days = int
# Some days, each lot with the signs that were looked for on just those.
Watched = list[tuple[Days, list[str]]]


class Calendar:
    """Gives each day the lowest free bit, for as long as it is kept. So a wrong date costs one bit, however far off."""

    def __init__(self, bits: Mapping[Day, Days] | None = None) -> None:
        # In the order in which the days came.
        self.bits = dict(bits or {})
        self.all: Days = sum(self.bits.values())
        self._before: dict[Day, Days] = {}
        # The days themselves, earliest first.
        self.listed = cached(4096)(self._list)

    def add(self, day: Day) -> Days:
        """A day's bit, which it is given if it has none."""
        if day not in self.bits:
            self.bits[day] = ~self.all & (self.all + 1)
            self.all |= self.bits[day]
            self._before.clear()
        return self.bits[day]

    def without(self, days: Days) -> "Calendar":
        """A calendar in which the other days have the same bits."""
        return Calendar({day: bit for day, bit in self.bits.items() if not bit & days})

    def of(self, days: Iterable[Day]) -> Days:
        """Those of some days that have a bit."""
        return sum(self.bits.get(day, 0) for day in set(days))

    def between(self, first: Day, last: Day) -> Days:
        """Both are included."""
        return sum(bit for day, bit in self.bits.items() if first <= day <= last)

    def latest(self) -> Days:
        """The days that count for what happens after the last."""
        return self.before(max(self.bits, default=0) + 1)

    def before(self, day: Day) -> Days:
        """The days that count for what happens on `day`."""
        if day not in self._before:
            if len(self._before) > REMEMBERED_DAYS:
                self._before.clear()
            self._before[day] = self.of(sorted(one for one in self.bits if one < day)[-REMEMBERED_DAYS:])
        return self._before[day]

    def _list(self, days: Days) -> tuple[Day, ...]:
        return tuple(sorted(day for day, bit in self.bits.items() if days & bit))
