"""The daemon's loop: read, judge and commit in one transaction; then acknowledge and deliver."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from agent.config import Config
from agent.daemon.signals import Signals
from agent.daemon.systemd import notify
from agent.detection.explanation import headline
from agent.engine import Engine
from agent.presentation import printable
from agent.sinks.journal import flush_journal
from agent.sources.directory import DirectorySource
from agent.store import models
from agent.store.answers import sync_suppressions
from agent.store.database import Database
from agent.store.processes import restore_table
from agent.store.retention import apply_retention
from agent.store.status import read_status
from feature_spec.errors import InputError

if TYPE_CHECKING:
    from agent.daemon.broker_side import BrokerSide
    from agent.daemon.metrics import MetricsServer

log = logging.getLogger("vedette")

IDLE_TICK_SECONDS = 0.25
# The longest that one source holds a transaction open, and so holds back an alert.
TURN_SECONDS = 0.06
# Under a steady stream, commits come no closer than this, so that each carries a worthwhile batch.
PACE_SECONDS = 0.02
DRAIN_SECONDS = 10.0
HEARTBEAT_SECONDS = 1.0
STATUS_SECONDS = 30.0
RETENTION_SECONDS = 600.0


class Daemon:
    def __init__(self, load_config: Callable[[], Config], signals: Signals) -> None:
        self._signals = signals
        self._load_config, self.config = load_config, load_config()
        _check(self.config)
        self.database = Database(Path(self.config.state))
        self._lock = self.database.lock()
        self._wake = threading.Event()
        self._broker: BrokerSide | None = None
        self._metrics: MetricsServer | None = None
        self._model_problems: list[str] = []
        self._storage_problem = ""
        self._outside_changes = None
        self._last_event = self.database.setting("daemon", {}).get("last_event")
        self._beat = (0.0, self.database.counters().get("events", 0))
        self._shown: tuple[object, float] = (None, 0.0)
        self._next_retention = 0.0
        self._apply_config()
        self._restore()

    def _apply_config(self) -> None:
        config, database = self.config, self.database
        if self._metrics and self._metrics.port != config.metrics_port:
            self._metrics.close()
            self._metrics = None
        if config.metrics_port and not self._metrics:
            from agent.daemon.metrics import MetricsServer

            self._metrics = MetricsServer(config.metrics_port)
        with database.transaction():
            database.set_setting("has_broker", bool(config.mqtt))
            database.set_setting("queue", msgspec.to_builtins(config.queue))
            database.set_setting("member_name", config.name if config.fleet.role == "member" else "")
        sync_suppressions(database, config.suppressions)
        if self._broker:
            self._broker.link.close()
            self._broker = None
        if config.mqtt:
            from agent.daemon.broker_side import BrokerSide

            self._broker = BrokerSide(database, config, config.mqtt, self._wake.set)

    def _restore(self) -> None:
        """Build all memory from the database: at the start, and after a transaction has failed."""
        running = models.running_models(self.database)
        self._engine = Engine(
            self.database, running, publish=bool(self._broker), max_processes=self.config.limits.processes
        )
        restore_table(self.database, self._engine.pipeline.table)
        self._directory = DirectorySource(self.database, self.config.folders, self._wake.set)
        self._outside_changes = None
        if self._broker:
            self._broker.restore()

    def run(self, until_idle: bool = False) -> None:
        sources = [str(folder) for folder in self.config.folders] + ([self.config.mqtt.url] if self.config.mqtt else [])
        log.info("running; reading %s; state in %s", ", ".join(sources), self.config.state)
        notify("READY=1")
        while not self._signals.stop and not (until_idle and self._directory.idle):
            began = time.monotonic()
            self._wake.clear()
            if self._turn():
                time.sleep(max(0.0, PACE_SECONDS - (time.monotonic() - began)) if not self._directory.scanning else 0)
            else:
                self._wake.wait(IDLE_TICK_SECONDS)
        self._drain()

    def _turn(self) -> bool:
        """One pass of the loop. A full disk costs time, and nothing else."""
        try:
            if self._storage_problem:
                self._directory.close()
                self._restore()
            if self._signals.reload:
                self._reload()
            worked = self._work()
            self._storage_problem = ""
        except (sqlite3.OperationalError, OSError) as error:
            if not self._storage_problem:
                log.error("the state cannot be written (%s); nothing is lost, and work resumes when it can", error)
            self._storage_problem, worked = f"the state cannot be written: {error}", False
            notify(f"STATUS={printable(self._storage_problem)}", "WATCHDOG=1")
            time.sleep(1)
        if self._metrics:
            self._metrics.last_progress, self._metrics.storage_problem = time.monotonic(), self._storage_problem
        return worked

    def _work(self) -> bool:
        database, engine, broker = self.database, self._engine, self._broker
        changes = database.value("PRAGMA data_version")
        if changes != self._outside_changes or (broker and broker.heard_from_fleet):
            self._take_up_changes()
            self._outside_changes = changes
        has_work = self._directory.look() or bool(broker and broker.has_work)
        if has_work:
            with database.transaction():
                if broker:
                    broker.read(engine, time.monotonic() + TURN_SECONDS)
                for source, batch in self._directory.read(time.monotonic() + TURN_SECONDS):
                    engine.take(source, batch)
                self._last_event = time.time() if engine.counters["events"] else self._last_event
                raised = engine.save()
            for case in raised:
                log.warning("%s on %s: %s (finding %s)", case.detector, case.snapshot.host, headline(case), case.uid)
        if broker:
            broker.committed()
            broker.courier.run()
        flush_journal(database)
        if time.monotonic() - self._beat[0] >= HEARTBEAT_SECONDS:
            self._heartbeat()
        if time.monotonic() >= self._next_retention:
            apply_retention(database, self.config.limits)
            self._next_retention = time.monotonic() + RETENTION_SECONDS
        return has_work

    def _take_up_changes(self) -> None:
        """Another process has written to the state: there may be new labels or a new model."""
        pipeline, problems = self._engine.pipeline, list[str]()
        running = models.running_models(self.database, pipeline.models, problems.append)
        for problem in set(problems) - set(self._model_problems):
            log.error("%s; the model before it keeps running", problem)
            self.database.count({"models.refused": 1})
        self._model_problems = problems
        if _versions(running) != _versions(pipeline.models):
            pipeline.use_models(running)
            log.info("now running %s", ", ".join(_versions(running).values()))
        self._engine.take_up_labels()
        if self._broker:
            self._broker.heard_from_fleet = False
            if self._broker.role:
                self._broker.role.announce(self._engine)

    def _heartbeat(self, running: bool = True) -> None:
        """Runs only when the loop has come round, so systemd's watchdog sees real progress."""
        now, events, broker = time.monotonic(), self.database.counters().get("events", 0), self._broker
        rate = (events - self._beat[1]) / (now - self._beat[0])
        self._beat = (now, events)
        sources: list[dict[str, Any]] = [{"folder": printable(root)} for root in self._directory.roots]
        if broker and self.config.mqtt:
            sources.append({"broker": self.config.mqtt.url, "connected": running and broker.link.connected})
        problems = [*self._directory.problems(), *self._model_problems, *(broker.problems() if broker else [])]
        live = {
            "agent": self.config.name,
            "events_per_second": round(rate, 1),
            "last_event": self._last_event,
            "lag_bytes": self._directory.lag_bytes + (broker.link.inbox_bytes if broker else 0),
            "processes": self._engine.pipeline.table.size,
            "models": _versions(self._engine.pipeline.models),
            "sources": sources,
            "problems": [printable(problem) for problem in problems],
        }
        view = (live, self._outside_changes, broker and broker.link.connections)
        changed = view != self._shown[0] or now - self._shown[1] > STATUS_SECONDS
        if changed:
            self._shown = (view, now)
            self.database.set_setting("daemon", live | {"updated": time.time(), "pid": os.getpid()})
        if changed or self._metrics:
            status = read_status(self.database, running)
            if self._metrics:
                self._metrics.status = status
            if broker and running and changed:
                broker.publish_status(status)
        notify("WATCHDOG=1", f"STATUS={events:,} events; {'; '.join(map(printable, problems)) or 'no problems'}")

    def _reload(self) -> None:
        self._signals.reload = False
        notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
        former = self.config
        try:
            self.config = self._load_config()
            _check(self.config)
            if self.config.state != former.state:
                raise InputError("`state` cannot change while the daemon runs")
            self._apply_config()
            log.info("the config was reloaded")
        except InputError as error:
            log.error("the new config is refused, and the old one stays: %s", error)
            self.config = former
            self._apply_config()
            self.database.count({"config.refused": 1})
        self._directory.close()
        self._restore()
        notify("READY=1")

    def _drain(self) -> None:
        """Finish what has arrived and deliver what is owed, for a while. The rest waits safely for the next start."""
        notify("STOPPING=1")
        deadline = time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < deadline and not self._storage_problem:
            if not self._turn():
                if not (self._broker and self._broker.courier.busy):
                    break
                time.sleep(0.01)
        if not self._storage_problem:
            self._heartbeat(running=False)
        self._directory.close()
        if self._broker:
            self._broker.link.close()
        if self._metrics:
            self._metrics.close()
        self.database.close()
        os.close(self._lock)
        log.info("stopped")


def _versions(running: dict[str, Any]) -> dict[str, str]:
    return {slot: model.manifest.version for slot, model in running.items()}


def _check(config: Config) -> None:
    """Everything that can be wrong with a config, before any of it is applied."""
    if not config.folders and not config.mqtt:
        raise InputError("there is nothing to read: give --watch DIR or --broker URL, or a --config that does")
    for folder in config.folders:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"`watch`: {folder} is not a folder")
        if folder.resolve().is_relative_to(Path(config.state).resolve()):
            raise InputError(f"`watch`: {folder} is inside the state folder, which is never read as telemetry")
    if config.mqtt:
        from agent.daemon.broker_side import fleet_role
        from agent.mqtt.connection import client_options

        client_options(config.mqtt)
        fleet_role(config)
