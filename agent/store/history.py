"""The site's history across restarts, with the attacks that are left out of it and the periods that were forgotten."""

import time
from collections.abc import Iterator
from itertools import accumulate
from sys import intern

import msgspec

from agent.detection.case import Case
from agent.store.database import Database
from agent.store.settings import AGENT, Setting
from feature_spec.compression import zstd
from feature_spec.day import Day
from feature_spec.history.days import Days, Watched
from feature_spec.history.habits import Habit, marks_of
from feature_spec.history.history import History, Period
from feature_spec.history.summary import Summary


class Forgetting(msgspec.Struct, frozen=True):
    """One use of `vedette history forget`. Numbers only rise."""

    number: int
    period: Period


class HistoryNews(msgspec.Struct, omit_defaults=True):
    """Part of a member's history, for the central Vedette."""

    # The number of the last forgetting that the member has followed.
    last_forgetting: int
    calendar: dict[Day, Days]
    habits: list[tuple[Habit, Days]] = []
    watched: Watched = []


class SiteHistory(msgspec.Struct):
    """What the central Vedette sends to its members. Numbers only rise."""

    format: int
    number: int = 0
    forgettings: list[Forgetting] = []
    summary: Summary = msgspec.field(default_factory=Summary)


CALENDAR = Setting("history_calendar", dict[Day, Days])
WATCHED = Setting("history_watched", Watched)
# `History.days_by_system` as it was last saved, so that `status` need not load the habits.
DAYS_BY_SYSTEM = Setting("history_days", dict[str, int])
FORGETTINGS = Setting("history_forgettings", list[Forgetting])
# The numbers of the last `SiteHistory`.
SENT_SUMMARY, RECEIVED_SUMMARY = Setting("history_sent", int), Setting("history_received", int)
_FORGETTINGS_KEPT = 1000

_COLUMNS = ", ".join(Habit._fields)
_IS_HABIT = " AND ".join(f"{name} = ?" for name in Habit._fields)


def load(database: Database) -> History:
    """The stored history, with the confirmed attacks left out. A fleet's member has its site's counts in it too."""
    return StoredHistory(database).in_memory


def habits(database: Database) -> Iterator[tuple[Habit, Days]]:
    """Each stored habit with its days, for those who need no counts."""
    return _select(database, "1")


def _select(database: Database, condition: str) -> Iterator[tuple[Habit, Days]]:
    for *texts, days in database.execute(f"SELECT {_COLUMNS}, days FROM habits WHERE {condition}"):
        yield Habit._make(map(intern, texts)), int.from_bytes(days)


class StoredHistory:
    """A history in memory, and its copy in the state. After a failed transaction, make a new one."""

    def __init__(self, database: Database) -> None:
        self._database, self._saved_revision = database, 0
        # Read first: to forget a period twice does no harm.
        self.last_forgetting = max((one.number for one in FORGETTINGS.load(database)), default=0)
        site, calendar = _site_summary(database), CALENDAR.load(database)
        self._attacks_at_site = site.attacks
        # Outside a transaction, the habits may be a day ahead of the calendar.
        known = sum(calendar.values())
        habits = ((habit, days & known) for habit, days in _select(database, "1") if days & known)
        self.in_memory = History(calendar, habits, WATCHED.load(database), self._attacks())
        self.in_memory.use_site(site)

    def _attacks(self) -> list[str]:
        return [*attack_marks(self._database), *self._attacks_at_site]

    def catch_up(self) -> None:
        """Take up what has been labelled or forgotten meanwhile, here or by another process."""
        self.in_memory.leave_out(self._attacks())
        self._take_up_forgettings()

    def _take_up_forgettings(self) -> None:
        for one in FORGETTINGS.load(self._database):
            if one.number > self.last_forgetting:
                self.in_memory.forget(one.period)
                self.last_forgetting = one.number

    def forget(self, period: Period, number: int = 0) -> tuple[int, int]:
        """As `History.forget`. Whoever else holds this history in memory follows before it saves."""
        # Numbered by the clock, so that the numbers still rise if the state is ever restored or lost.
        self.last_forgetting = number or max(self.last_forgetting + 1, time.time_ns())
        done = [*FORGETTINGS.load(self._database), Forgetting(self.last_forgetting, period)]
        FORGETTINGS.save(self._database, done[-_FORGETTINGS_KEPT:])
        return self.in_memory.forget(period)

    def use_site(self, site: SiteHistory, packed: bytes) -> None:
        """On a member, keep what the central Vedette has sent, and judge by it."""
        self._database.put("site_history", id=1, body=packed)
        RECEIVED_SUMMARY.save(self._database, site.number)
        self._attacks_at_site = site.summary.attacks
        self.in_memory.use_site(site.summary)
        self.catch_up()

    def save(self) -> None:
        """Write what has changed, in the caller's transaction."""
        database, history = self._database, self.in_memory
        if database.folder and history.revision != self._saved_revision:
            self._take_up_forgettings()
            changed, habits = sorted(history.changed), history.habits
            database.execute_many(
                f"DELETE FROM habits WHERE {_IS_HABIT}", (one for one in changed if one not in habits)
            )
            database.execute_many(
                f"REPLACE INTO habits ({_COLUMNS}, days, unsent) VALUES ({'?, ' * len(Habit._fields)}?, 1)",
                ((*one, days.to_bytes(days.bit_length() // 8 + 1)) for one in changed if (days := habits.get(one))),
            )
            DAYS_BY_SYSTEM.save(database, history.days_by_system())
            if history.days_changed:
                CALENDAR.save(database, history.calendar.bits)
                WATCHED.save(database, history.watched_on())
        history.changed, history.days_changed, self._saved_revision = set(), False, history.revision


def attack_marks(database: Database) -> list[str]:
    """The `mark_of` of each habit that a label in force here calls an attack's."""
    in_force = "SELECT id FROM labels WHERE in_force AND verdict = 'malicious'"
    return database.column(f"SELECT DISTINCT mark FROM attack_habits WHERE label_id IN ({in_force})")


def note_verdict(database: Database, label_id: str, case: Case, is_attack: bool) -> None:
    """A label has decided a case. An attack's habits are left out for as long as that label is in force."""
    if is_attack:
        marks = ((case.id, label_id, mark) for mark in marks_of(case.snapshot))
        database.execute_many("INSERT OR IGNORE INTO attack_habits VALUES (?, ?, ?)", marks)
    else:
        # A label's own case keeps its marks, since that label may come back into force when the case is gone.
        is_repeat = "case_id != (SELECT case_id FROM labels WHERE id = label_id)"
        database.execute(f"DELETE FROM attack_habits WHERE case_id = ? AND {is_repeat}", (case.id,))


def fold_marks_of_deleted_cases(database: Database) -> None:
    """An attack may come back any number of times. Of the cases that are gone, a label keeps each mark once."""
    gone = "case_id != '' AND case_id NOT IN (SELECT id FROM cases)"
    database.execute(f"UPDATE OR REPLACE attack_habits SET case_id = '' WHERE {gone}")


def mark_all_unsent(database: Database) -> None:
    """Have every habit sent to the central Vedette again."""
    database.execute("UPDATE habits SET unsent = 1")


def has_unsent(database: Database) -> bool:
    """Whether `take_unsent` would give anything."""
    return database.row("SELECT 1 FROM habits WHERE unsent LIMIT 1") is not None


def take_unsent(database: Database, most: int, most_bytes: int) -> list[tuple[Habit, Days]]:
    """Habits that have changed since the central Vedette was told of them. They now count as sent."""
    unsent = list(_select(database, f"unsent LIMIT {most}"))
    sizes = accumulate(len(msgspec.json.encode(one)) for one in unsent)
    taken = [one for one, size in zip(unsent, sizes, strict=True) if size <= most_bytes]
    database.execute_many(f"UPDATE habits SET unsent = 0 WHERE {_IS_HABIT}", (habit for habit, _ in taken))
    return taken


def pack_site(site: SiteHistory) -> bytes:
    """As it is sent, and as a member stores it."""
    return zstd.compress(msgspec.json.encode(site))


def _site_summary(database: Database) -> Summary:
    packed = database.value("SELECT body FROM site_history") if AGENT.load(database).is_fleet_member else None
    return msgspec.json.decode(zstd.decompress(packed), type=SiteHistory).summary if packed else Summary()
