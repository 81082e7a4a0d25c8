"""The site's history as people read it: how far it has come, and what is usual, rare or new."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from functools import cache
from typing import Literal, NamedTuple, get_args

import msgspec

from agent.presentation import counted
from agent.store import history, rule_records
from agent.store.database import Database
from agent.store.filters import searchable, words_of
from agent.store.settings import AGENT
from feature_spec.day import DAY_SECONDS, Day
from feature_spec.extractors.history import USUAL_FROM_DAYS
from feature_spec.history.days import Calendar, Days
from feature_spec.history.habits import LOGON, Habit, key_of, mark_of, sign_of, steady_program

# What was first seen on one of the history's last days is new.
NEW_FOR_DAYS = 7
_MOSTLY_GROWN_DAYS = 30
_NAMES_GIVEN = 3
_SYSTEM_NAMES = {"windows": "Windows hosts", "unix": "Linux hosts", LOGON: "logons"}
_ACTORS = {
    "script": "a script",
    "application": "an application",
    "person": "a person",
    "installer": "an installer",
    "installed": "installed software",
}

Kind = Literal["sign", "program", "logon"]
Standing = Literal["new", "usual", "rare", "attack"]
STANDINGS: tuple[Standing, ...] = ("new", "usual", "rare", "attack")
LEGEND = (
    f"Usual: seen on {USUAL_FROM_DAYS} days or more. New: first seen in the last {NEW_FOR_DAYS}. "
    "Being usual never excuses a strong sign."
)
PARTIAL = "This lists only what this member of the fleet has seen. The central Vedette lists the whole site."


class Progress(msgspec.Struct):
    """How far the history has come."""

    days: int
    days_by_system: dict[str, int]
    says: str


def progress_of(database: Database) -> Progress:
    """It reads no habit, so it is cheap."""
    by_system = history.DAYS_BY_SYSTEM.load(database)
    if not by_system:
        return Progress(0, {}, "none yet; Vedette learns from each day of events what is usual at this site")
    length = " and ".join(f"{counted(days, 'day')} of {_SYSTEM_NAMES[name]}" for name, days in by_system.items())
    growth = (
        f"sensitivity to what is rare here is still growing, and most of it has come after {_MOSTLY_GROWN_DAYS} days"
        if min(by_system.values()) < _MOSTLY_GROWN_DAYS
        else "that is enough to tell what is rare here"
    )
    return Progress(max(by_system.values()), by_system, f"{length}; {growth}")


class Entry(msgspec.Struct, kw_only=True, gc=False):
    """A sign with its program, parent and actor; a program, however it was started; or a source of logons."""

    kind: Kind
    standing: Standing
    # The sign or rule in words, its id and its grade.
    what: str
    sign: str
    grade: str
    program: str
    parent: str
    actor: str
    days: int
    hosts: int
    accounts: int
    # The first few, by the alphabet.
    host_names: list[str]
    account_names: list[str]
    first_day: str
    last_day: str

    @property
    def actor_in_words(self) -> str:
        """Nothing, where that is not known."""
        return _ACTORS.get(self.actor, "")

    @property
    def hosts_in_words(self) -> str:
        """A name, or a number if there are several."""
        return "".join(self.host_names) if self.hosts < 2 else counted(self.hosts, "host")

    @property
    def accounts_in_words(self) -> str:
        """A name, or a number if there are several."""
        return "".join(self.account_names) if self.accounts < 2 else counted(self.accounts, "account")


class Key(NamedTuple):
    """What the habits of one entry have in common."""

    sign: str
    program: str
    parent: str
    actor: str
    is_attack: bool

    @property
    def kind(self) -> Kind:
        """For a logon, `program` is where that came from."""
        return "sign" if self.sign else "logon" if self.actor == LOGON else "program"


class Listing:
    """The habits that hold all the words of a search, summed up. So with a host's name, the counts are that host's."""

    def __init__(self, database: Database, search: str = "") -> None:
        self.progress = progress_of(database)
        # The site's other counts come to a member only as digests.
        self.is_partial = AGENT.load(database).is_fleet_member
        self._titles = {rule.id: rule.title for rule in rule_records.everything(database)}
        self._calendar = calendar = Calendar(history.CALENDAR.load(database))
        self._earlier_days = calendar.of(sorted(calendar.bits)[:-NEW_FOR_DAYS])
        self._days: dict[Key, Days] = defaultdict(int)
        self._habits: dict[Key, list[Habit]] = defaultdict(list)
        attacks, fits, sign_key = set(history.attack_marks(database)), self._search_for(search), cache(key_of)
        for habit, days in history.habits(database):
            if days & calendar.all and fits(habit):
                act = (sign_key(habit.sign), habit.program, habit.parent) if habit.sign else ("", habit.program, "")
                key = Key(*act, habit.actor, bool(attacks) and mark_of(habit) in attacks)
                self._days[key] |= days & calendar.all
                self._habits[key].append(habit)
        # The newest of the new come first, and otherwise what was seen on the most days.
        self.groups: dict[tuple[Kind, Standing], list[Key]] = {
            (kind, standing): [] for kind in get_args(Kind) for standing in STANDINGS
        }
        ranks = {days: self._rank(days) for days in set(self._days.values())}
        for key, days in sorted(self._days.items(), key=lambda item: ranks[item[1]]):
            self.groups[key.kind, self._standing(key, days)].append(key)

    def _search_for(self, search: str) -> Callable[[Habit], bool]:
        # A path is kept without its versions and its user's name.
        words = [{word, steady_program(word) if "/" in word or "\\" in word else word} for word in words_of(search)]
        everything = (1 << len(words)) - 1

        @cache
        def found_in(text: str) -> int:
            text = searchable(text)
            return sum(1 << place for place, forms in enumerate(words) if any(form in text for form in forms))

        @cache
        def found_in_sign(fact: str) -> int:
            return found_in(f"{key_of(fact)} {self._in_words(fact)}")

        def fits(one: Habit) -> bool:
            found = found_in(one.host) | found_in(one.account) | found_in(one.program) | found_in(one.parent)
            found |= found_in(_ACTORS.get(one.actor, ""))
            return found | (found_in(LOGON) if one.actor == LOGON else found_in_sign(one.sign)) == everything

        return fits if words else lambda habit: True

    def _in_words(self, fact: str) -> str:
        sign = sign_of(fact)
        if sign is None:
            return fact
        if sign.id:
            return f"matched the {sign.source} “{self._titles.get(sign.id) or sign.id}”"
        return f"{sign.says} ({fact.replace('_', ' ')})" if sign.is_measure else sign.says

    def _is_new(self, days: Days) -> bool:
        return not days & self._earlier_days

    def _standing(self, key: Key, days: Days) -> Standing:
        if key.is_attack:
            return "attack"
        return "usual" if days.bit_count() >= USUAL_FROM_DAYS else "new" if self._is_new(days) else "rare"

    def _rank(self, days: Days) -> tuple[int, int]:
        return -self._calendar.listed(days)[0] if self._is_new(days) else 0, -days.bit_count()

    def entries(self, keys: Iterable[Key]) -> Iterable[Entry]:
        """Some of those in `groups`. Only what is shown is worked out."""
        return map(self._entry, keys)

    def _entry(self, key: Key) -> Entry:
        habits, days = self._habits[key], self._calendar.listed(self._days[key])
        hosts, accounts = (sorted({getattr(one, name) for one in habits} - {""}) for name in ("host", "account"))
        sign = sign_of(habits[0].sign)
        return Entry(
            kind=key.kind,
            standing=self._standing(key, self._days[key]),
            what=self._in_words(habits[0].sign),
            sign=key.sign,
            grade=sign.grade if sign else "",
            program=key.program,
            parent=key.parent,
            actor=key.actor,
            days=len(days),
            hosts=len(hosts),
            accounts=len(accounts),
            host_names=hosts[:_NAMES_GIVEN],
            account_names=accounts[:_NAMES_GIVEN],
            first_day=_date(days[0]),
            last_day=_date(days[-1]),
        )


def _date(day: Day) -> str:
    return datetime.fromtimestamp(day * DAY_SECONDS, UTC).date().isoformat()
