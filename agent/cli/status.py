"""`vedette status`."""

from typing import TYPE_CHECKING

import typer

from agent.cli.options import Json, State, open_state
from agent.cli.output import print_json, print_table
from agent.presentation import timestamp

if TYPE_CHECKING:
    from agent.health import Status
    from agent.models.lessons import Learning
    from agent.store.members import MemberStatus

_REJECTIONS_LISTED, _REJECTIONS_SHOWN = 20, 5


def status(state: State = None, as_json: Json = False) -> None:
    """Show the agent at a glance, whether or not it is running. The exit status is 1 if its database is damaged."""
    import msgspec

    from agent.health import read_status
    from agent.models.lessons import learning_by_slot
    from agent.store import members, rejections

    database = open_state(state)
    damage = database.damage()
    now = read_status(database, damage)
    rejected, fleet = rejections.recent(database, _REJECTIONS_LISTED), members.everyone(database)
    learning = learning_by_slot(database)
    if as_json:
        print_json([msgspec.structs.asdict(now) | {"rejections": rejected, "fleet": fleet, "learning": learning}])
    else:
        _print_status(now, learning)
        rows = ((timestamp(one.time), one.source, one.explanation) for one in rejected[:_REJECTIONS_SHOWN])
        print_table("Last rejected input", ("time (UTC)", "source", "reason"), rows, ("source", "reason"))
        _print_fleet(fleet)
    if damage:
        raise typer.Exit(1)


def _print_status(now: "Status", learning: "dict[str, Learning]") -> None:
    from agent.health import describe_drift

    last = "" if now.seconds_since_event is None else f"; the last {now.seconds_since_event:,.0f} s ago"
    depths = ("processes", "findings", "incidents", "reports", "queue", "outbox", "labels", "rules")
    rows = [
        ("daemon", now.condition_in_words),
        *(("source", source) for source in now.sources),
        *(("problem", problem) for problem in now.problems),
        ("events", f"{now.events:,} ({now.events_per_second:,.0f} a second{last})"),
        ("lag", "unknown" if now.lag_bytes is None else f"{now.lag_bytes:,} bytes"),
        *((name, f"{getattr(now, name):,}") for name in depths),
        *([("set aside", f"{now.outbox_set_aside:,}")] if now.outbox_set_aside else []),
        ("history", now.history.says),
        *(("model", version) for version in now.models.values()),
        *(("learning", f"{slot}: {one.in_words}") for slot, one in learning.items() if one.in_words),
        *(("drift", f"{slot}: {describe_drift(drift)}") for slot, drift in now.drift.items()),
    ]
    print_table("", ("", ""), rows, ("",))
    print_table("Counters", ("", ""), ((name, f"{count:,}") for name, count in now.counters.items() if "." in name))


def _print_fleet(fleet: "list[MemberStatus]") -> None:
    rows = (
        (
            one.agent,
            "online" if one.running else "offline",
            f"{one.events:,}",
            " ".join(one.models.values()),
            "; ".join(one.problems),
        )
        for one in fleet
    )
    print_table("Fleet", ("agent", "state", "events", "models", "problems"), rows, ("models", "problems"))
