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
    """Show the agent at a glance, whether or not it is running. The exit status is 1 if its database is damaged.

    The counters are totals since the state folder was made. Those whose names do not explain them:

    skipped.*: good records that are of no use, that were read before, or that a sandbox's guest caused by itself.

    rejected.*: input that could not be read, by reason. `set_aside` is a file that crashed the agent twice.

    incomplete.*: events that were used, but lack this field.

    replaced.bad_bytes, times.replaced: bytes that were not text, and timestamps that were decades off.

    processes.expired: processes forgotten 10 minutes after their exit, or after a silent day.

    *.evicted, *.over_cap, *.over_limit, correlations.forgotten, history.days_dropped: dropped to stay within a limit.

    history.refused: entries from a fleet's member that were too long, or named an unknown sign.

    cases.*: findings and questions that an answer or a suppression closed, or that opened again.

    queue.became_usual: questions dropped because the act has become usual at this site.

    sandbox.throttled, .deleted: requests that got HTTP 429, and tasks that were gone before they were fetched.

    signatures.*: a sandbox's signatures that were turned off or unreadable.

    rules.undecided: matches that could not be decided, because a record lacked a field that a filter needs.

    mqtt.redelivered, reports.repeated: messages and reports that came twice, and were used once.

    outbox.retried, .dropped: messages left unanswered when a connection ended, and those that a user gave up.

    notify.dropped: notices for a target that was removed from the config.

    fleet.case_too_large: answers sent to members without their evidence, so that a restore gets back only the answer.

    retention.*: what was removed for its age. `undelivered` counts messages that were never accepted.

    models.refused, config.refused: damaged models and wrong configs. The one before stays in use.
    """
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
