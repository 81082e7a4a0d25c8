"""`vedette history forget`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import Since, State, filter_option, open_state
from agent.cli.running import tell
from agent.presentation import counted, printable
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from feature_spec.history.history import History, Period


def forget(
    since: Since,
    host: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this host, or all that this collector or member reported.")
    ] = None,
    state: State = None,
) -> None:
    """Drop whole days (UTC) from the history, as when a host was compromised. At a terminal it asks first."""
    from agent.store import history
    from agent.store.settings import AGENT
    from feature_spec.day import day_of

    if not since.strip() or (host is not None and not host.strip()):
        raise typer.BadParameter("--since and --host must not be empty")
    first, database = day_of(filter_option(False, "", since).since), open_state(state)
    if AGENT.load(database).is_fleet_member:
        raise InputError("this is a member of a fleet; forget on the central Vedette, and every member follows")
    if sys.stdin.isatty():
        trial = history.load(database)
        if what := _forgotten_in_words(trial.forget(_period(trial, first, host))):
            typer.confirm(f"Forget {what}? It cannot be undone.", abort=True, err=True)
    with database.transaction():
        stored = history.StoredHistory(database)
        what = _forgotten_in_words(stored.forget(_period(stored.in_memory, first, host)))
        stored.save()
    tell(f"Forgot {what}." if what else "The history holds nothing since then.")


def _period(history: "History", first: int, host: str | None) -> "Period":
    import time
    from difflib import get_close_matches

    from feature_spec.day import day_of
    from feature_spec.history.history import Period
    from feature_spec.text.kept_text import digest

    name = printable(host or "").strip().lower()
    known = {one for habit in history.habits for one in (habit.host, habit.reporter)}
    if name and name not in known:
        like = sorted(one for one in known if one.startswith(f"{name}.")) or get_close_matches(name, known)
        hint = f"; did you mean {printable(like[0])}?" if like else ""
        raise InputError(f"the history knows no host named {name!r}{hint}")
    return Period(first, max([day_of(time.time()), *history.calendar.bits]), name and digest(name))


def _forgotten_in_words(forgotten: tuple[int, int]) -> str:
    habits, days = forgotten
    return f"{counted(days, 'day')} of {counted(habits, 'habit')}" if habits else ""
