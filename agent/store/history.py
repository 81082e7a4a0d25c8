"""The site's history across restarts, with the attacks that are left out of it and the periods that were forgotten."""

import time
from collections.abc import Iterator
from sys import intern

import msgspec

from agent.detection.case import Case
from agent.store.database import Database
from agent.store.settings import Setting
from feature_spec.history.days import Day, Days
from feature_spec.history.habits import Habit, marks_of
from feature_spec.history.history import History, Period, Watched


class Forgetting(msgspec.Struct, frozen=True):
    """One use of `vedette history forget`. Numbers only rise."""

    number: int
    period: Period


CALENDAR = Setting("history_calendar", dict[Day, Days])
WATCHED = Setting("history_watched", Watched)
# `History.days_by_system` as it was last saved, so that `status` need not load the habits.
DAYS_BY_SYSTEM = Setting("history_days", dict[str, int])
FORGETTINGS = Setting("history_forgettings", list[Forgetting])
_FORGETTINGS_KEPT = 1000

_COLUMNS = ", ".join(Habit._fields)
_IS_HABIT = " AND ".join(f"{name} = ?" for name in Habit._fields)


def load(database: Database) -> History:
    """The stored history, with the confirmed attacks left out."""
    calendar = CALENDAR.load(database)
    # Outside a transaction, the habits may be a day ahead of the calendar.
    known = sum(calendar.values())
    habits = ((habit, days & known) for habit, days in _select(database, "1") if days & known)
    return History(calendar, habits, WATCHED.load(database), attack_marks(database))


def _select(database: Database, condition: str) -> Iterator[tuple[Habit, Days]]:
    for *texts, days in database.execute(f"SELECT {_COLUMNS}, days FROM habits WHERE {condition}"):
        yield Habit._make(map(intern, texts)), int.from_bytes(days)


class StoredHistory:
    """A history in memory, and its copy in the state. After a failed transaction, make a new one."""

    def __init__(self, database: Database) -> None:
        self._database = database
        # Read first: to forget a period twice does no harm.
        self.last_forgetting = max((one.number for one in FORGETTINGS.load(database)), default=0)
        self.in_memory = load(database)

    def catch_up(self) -> None:
        """Take up what has been labelled or forgotten meanwhile, here or by another process."""
        self.in_memory.leave_out(attack_marks(self._database))
        self._take_up_forgettings()

    def _take_up_forgettings(self) -> None:
        for one in FORGETTINGS.load(self._database):
            if one.number > self.last_forgetting:
                self.in_memory.forget(one.period)
                self.last_forgetting = one.number

    def forget(self, period: Period) -> tuple[int, int]:
        """As `History.forget`. Whoever else holds this history in memory follows before it saves."""
        # Numbered by the clock, so that the numbers still rise if the state is ever restored or lost.
        self.last_forgetting = max(self.last_forgetting + 1, time.time_ns())
        done = [*FORGETTINGS.load(self._database), Forgetting(self.last_forgetting, period)]
        FORGETTINGS.save(self._database, done[-_FORGETTINGS_KEPT:])
        return self.in_memory.forget(period)

    def save(self) -> None:
        """Write what has changed, in the caller's transaction."""
        database, history = self._database, self.in_memory
        if database.folder and (history.changed or history.days_changed):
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
        history.changed, history.days_changed = set(), False


def note_verdict(database: Database, label_id: str, case: Case, is_attack: bool) -> None:
    """A label has decided a case. An attack's habits are left out for as long as that label is in force."""
    if is_attack:
        marks = ((case.id, label_id, mark) for mark in marks_of(case.snapshot))
        database.execute_many("INSERT OR IGNORE INTO attack_habits VALUES (?, ?, ?)", marks)
    else:
        # A label's own case keeps its marks, since that label may come back into force when the case is gone.
        is_repeat = "case_id != (SELECT case_id FROM labels WHERE id = label_id)"
        database.execute(f"DELETE FROM attack_habits WHERE case_id = ? AND {is_repeat}", (case.id,))


def attack_marks(database: Database) -> list[str]:
    """See `mark_of`."""
    in_force = "SELECT id FROM labels WHERE in_force AND verdict = 'malicious'"
    return database.column(f"SELECT DISTINCT mark FROM attack_habits WHERE label_id IN ({in_force})")
