"""The agent at a glance. `vedette status`, the retained MQTT status, the metrics and the console all show this."""

import time
from pathlib import Path
from typing import Literal

import msgspec

from agent import VERSION
from agent.models.versions import running_models, versions_of
from agent.presentation import counted, printable, timestamp
from agent.sources.auditd_check import auditd_problems
from agent.sources.backlog import unread_bytes
from agent.store import counters, incidents, labels, outbox, processes, queue, rule_records, sandbox_tasks, set_aside
from agent.store.database import Database, describe_damage
from agent.store.heartbeat import Heartbeat, daemon_is_alive, last_heartbeat
from agent.store.settings import AGENT, DRIFT, LAST_EVENT_TIME, Drift
from agent.triage.usual import Progress, progress_of

# The daemon's loop comes round at least once a second.
STALLED_SECONDS = 10

# Counters of what was lost, as against what was merely skipped.
LOSS_PREFIXES = (
    "rejected.",
    "processes.evicted",
    "hosts.evicted",
    "history.evicted",
    "history.over_cap",
    "history.refused",
    "queue.over_cap",
    "retention.undelivered",
    "outbox.too",
    "outbox.set_aside",
    "outbox.dropped",
    "notify.dropped",
    "rules.over_cap",
    "correlations.forgotten",
    "findings_file.over_limit",
)

Condition = Literal["running", "stalled", "failing", "stopped", "crashed"]


class FolderSource(msgspec.Struct):
    """A watched folder."""

    folder: str

    def __str__(self) -> str:
        return self.folder


class PulledSource(msgspec.Struct):
    """A sandbox, with how many of its tasks have no verdict yet."""

    sandbox: str
    kind: str
    waiting: int
    seconds_since_answer: float | None

    def __str__(self) -> str:
        seconds = self.seconds_since_answer
        answered = "it has not answered yet" if seconds is None else f"it answered {seconds:,.0f} s ago"
        return f"{self.sandbox} ({self.kind}; {answered}; tasks waiting: {self.waiting:,})"


class BrokerSource(msgspec.Struct):
    """The broker, and whether the daemon is talking to it."""

    broker: str
    connected: bool

    def __str__(self) -> str:
        return f"{self.broker} ({'connected' if self.connected else 'not connected'})"


Source = FolderSource | PulledSource | BrokerSource


class Status(msgspec.Struct, kw_only=True):
    """What `vedette status --json` prints. docs/operations.md describes `condition`."""

    agent: str
    version: str
    # Whether the daemon's process exists. `condition` says whether it works.
    running: bool
    state: Literal["online", "offline"]
    condition: Condition
    updated: float | None
    stopped_at: float | None
    stopped_cleanly: bool | None
    events: int
    events_per_second: float
    seconds_since_event: float | None
    # None if a watched folder cannot be listed.
    lag_bytes: int | None
    processes: int
    findings: int
    # Those that nobody has answered.
    incidents: int
    reports: int
    queue: int
    outbox: int
    outbox_set_aside: int
    labels: int
    rules: int
    history: Progress
    rejected: int
    skipped: int
    models: dict[str, str]
    sources: list[Source]
    problems: list[str]
    drift: dict[str, Drift]
    counters: dict[str, int]

    @property
    def condition_in_words(self) -> str:
        """The condition, with the time that it dates from."""
        when = f"{timestamp(self.updated)} UTC"
        return {
            "running": "running",
            "stalled": f"stalled since {when}",
            "failing": "failing: it reads nothing until its state can be used again",
            "stopped": f"stopped cleanly at {when}" if self.updated else "stopped",
            "crashed": f"stopped, and not cleanly: last alive at {when}",
        }[self.condition]


def read_status(database: Database, damage: str = "") -> Status:
    """The status now, whatever the daemon's condition. `damage` is what a check of the database has found."""
    agent, totals, last_event = AGENT.load(database), counters.totals(database), LAST_EVENT_TIME.load(database)
    # In this order, a daemon that stops cleanly in between is not taken for one that crashed.
    alive, heartbeat = daemon_is_alive(database.path()), last_heartbeat(database.path())
    condition = condition_of(heartbeat, alive)
    running = condition not in ("stopped", "crashed")
    current = heartbeat if running else None
    sources: list[Source] = [FolderSource(printable(folder)) for folder in agent.folders]
    sources += [_pulled_source(database, url, kind) for url, kind in agent.sandboxes.items()]
    if agent.broker_url:
        sources.append(
            BrokerSource(agent.broker_url, bool(current and current.broker_connected and condition != "stalled"))
        )
    problems = _problems(database, condition, heartbeat, damage) + auditd_problems(agent.folders)
    undelivered = set_aside.tallies(database)

    def total(prefix: str) -> int:
        return sum(count for name, count in totals.items() if name.startswith(prefix))

    return Status(
        agent=agent.name,
        version=VERSION,
        running=running,
        state="online" if running else "offline",
        condition=condition,
        updated=heartbeat.time if heartbeat else None,
        stopped_at=heartbeat.time if heartbeat and not running else None,
        stopped_cleanly=heartbeat.stopped_cleanly if heartbeat and not running else None,
        events=totals.get("events", 0),
        events_per_second=current.events_per_second if current and condition == "running" else 0,
        seconds_since_event=round(time.time() - last_event, 1) if last_event else None,
        lag_bytes=_lag_bytes(database, agent.folders, condition, current),
        processes=current.processes if current else processes.count_live(database),
        findings=total("findings."),
        incidents=incidents.count_new(database),
        reports=totals.get("reports", 0),
        queue=queue.depth(database),
        outbox=outbox.depth(database),
        outbox_set_aside=sum(tally.count for tally in undelivered),
        labels=labels.count_not_undone(database),
        rules=rule_records.count_in_force(database),
        history=progress_of(database),
        rejected=total("rejected."),
        skipped=total("skipped."),
        models=current.models if current else versions_of(running_models(database)),
        sources=sources,
        problems=problems + [_set_aside_in_words(tally) for tally in undelivered],
        drift=DRIFT.load(database),
        counters=totals,
    )


def _pulled_source(database: Database, url: str, kind: str) -> PulledSource:
    answered = sandbox_tasks.place_of(database, url).answered
    seconds = round(max(0.0, time.time() - answered), 1) if answered else None
    return PulledSource(url, kind, sandbox_tasks.count_waiting(database, url), seconds)


def condition_of(heartbeat: Heartbeat | None, alive: bool) -> Condition:
    """What a heartbeat, and whether its writer lives, say together."""
    if heartbeat is None or heartbeat.stopped_cleanly:
        return "stopped"
    if not alive:
        return "crashed"
    if time.time() - heartbeat.time > STALLED_SECONDS:
        return "stalled"
    return "failing" if heartbeat.storage_problem else "running"


def _lag_bytes(database: Database, folders: list[str], condition: Condition, current: Heartbeat | None) -> int | None:
    if current and condition == "running":
        return current.folder_lag_bytes + current.broker_lag_bytes
    # The daemon is not looking at the folders, so what it last said of them is stale.
    waiting = unread_bytes(database, [Path(folder) for folder in folders])
    return None if waiting is None else waiting + (current.broker_lag_bytes if current else 0)


def _problems(database: Database, condition: Condition, heartbeat: Heartbeat | None, damage: str) -> list[str]:
    problems = [describe_damage(damage)] if damage else []
    if heartbeat and condition == "crashed":
        problems.append(f"the daemon did not stop cleanly; it was last alive at {timestamp(heartbeat.time)} UTC")
    elif heartbeat and condition != "stopped":
        if condition == "stalled":
            problems.append(f"the daemon has made no progress for {time.time() - heartbeat.time:,.0f} s")
        problems += filter(None, (heartbeat.storage_problem, *heartbeat.problems))
    if condition in ("stopped", "crashed"):
        problems += map(printable, rule_records.PROBLEMS.load(database))
    if awaited := labels.ids_without_scope(database):
        problems.append(
            f"{len(awaited):,} labels cover no repeats until the central Vedette, upgraded, sends them again"
        )
    return problems


def _set_aside_in_words(tally: set_aside.Tally) -> str:
    latest = tally.latest
    return printable(
        f"{counted(tally.count, 'message')} set aside for {latest.target}, last {latest.about} ({latest.why}); "
        "see `vedette outbox list`"
    )


class DamageCheck:
    """For those who ask often: looks for damage again only when that takes a small share of the time."""

    def __init__(self) -> None:
        self._found, self._next_check = "", 0.0

    def __call__(self, database: Database) -> str:
        began = time.monotonic()
        if began >= self._next_check:
            self._found = database.damage()
            self._next_check = began + 200 * (time.monotonic() - began)
        return self._found


def describe_drift(drift: Drift) -> str:
    """A drift check in a few words."""
    precision = f"; precision {drift.precision:.2f} over {drift.verdicts} verdicts" if drift.verdicts else ""
    return ("scores have drifted" if drift.drifting else "steady") + precision
