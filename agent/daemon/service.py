"""The daemon's loop: read, judge and commit in one transaction; then acknowledge and deliver."""

import gc
import logging
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from agent.config import Config, Sandbox
from agent.daemon.checks import require_usable
from agent.daemon.housekeeping import apply_retention
from agent.daemon.reloading import Reload, allowed_by
from agent.daemon.rule_reloading import DaemonRules
from agent.daemon.signals import Signals
from agent.daemon.systemd import notify
from agent.detection.evidence import host_name
from agent.detection.explanation import headline
from agent.engine import Engine
from agent.health import read_status
from agent.models.versions import running_models, versions_of
from agent.outputs.findings_file import flush_findings
from agent.outputs.succession import enter_targets, former_names
from agent.presentation import printable
from agent.sources.children import Children
from agent.sources.directory import DirectorySource
from agent.sources.watches import Watch
from agent.state import open_state
from agent.store import allowed, counters, outbox, private_files
from agent.store.database import StateReplaced, StorageError, describe_damage, is_damage, may_pass
from agent.store.heartbeat import Heartbeat, HeartbeatWriter
from agent.store.settings import AGENT, STATE_ID, AgentSettings, save_stated
from agent.triage.labels import suppressing
from agent.triage.recording.announcer import Announcer
from feature_spec.errors import InputError
from feature_spec.text.masking import mask_secrets

if TYPE_CHECKING:
    from agent.daemon.broker_side import BrokerSide
    from agent.daemon.metrics import MetricsServer
    from agent.outputs.notifier import Notifier
    from agent.sources.sandboxes.client import Client
    from agent.sources.sandboxes.source import SandboxSource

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
# An expired suppression may have hidden very many cases. They come back a few at a time, between other work.
RELEASED_EACH_SECOND = 300


class Daemon:
    """`vedette run`. `load_config` is called again for each reload."""

    def __init__(self, load_config: Callable[[], Config], signals: Signals) -> None:
        self._signals, self._load_config = signals, load_config
        self.config = require_usable(load_config())
        self._allowed = allowed_by(self.config)
        self.database = open_state(Path(self.config.state), create=True)
        self._lock = private_files.lock(self.database.path(private_files.READER_LOCK), "daemon or replay")
        self._rules = DaemonRules(self.config, self.database)
        self._heartbeats = HeartbeatWriter(self.database.path())
        self._wake = threading.Event()
        self._broker: BrokerSide | None = None
        self._sandbox_clients: list[tuple[Sandbox, Client]] = []
        self._sandboxes: SandboxSource | None = None
        self._metrics: MetricsServer | None = None
        self._notifier: Notifier | None = None
        self._model_problems: list[str] = []
        self._reload: Reload | None = None
        self._storage_problem = self._reload_problem = ""
        self._restored = self._has_old_rules = False
        self._outside_writes: int | None = None
        self._last_beat, self._events_since_beat = 0.0, 0
        self._published: tuple[object, float] = (None, 0.0)
        self._next_retention = 0.0
        self.database.notice_restores()
        self._apply_config()
        allowed.replace_all(self.database, self._allowed.splitlines())
        self._sandbox_clients = _clients_of(self.config)
        self._load_state()

    def _apply_config(self) -> None:
        config, database = self.config, self.database
        agent = AgentSettings(
            name=config.name,
            folders=[str(Watch(folder)) for folder in config.folders],
            sandboxes={sandbox.url: sandbox.kind for sandbox in config.sandboxes},
            broker_url=config.mqtt.url if config.mqtt else "",
            is_fleet_member=config.fleet.role == "member",
            is_fleet_central=config.fleet.role == "central",
            queue=config.queue,
        )
        self._save_with_notify_targets(agent)
        save_stated(database, config.false_alarm_budget, config.miss_cost)
        suppressing.follow_config(database, config.suppressions)
        if not agent.is_fleet_member:
            suppressing.follow_central(database, [])
        if self._metrics and self._metrics.port != config.metrics_port:
            self._metrics.close()
            self._metrics = None
        if config.metrics_port and not self._metrics:
            from agent.daemon.metrics import MetricsServer

            self._metrics = MetricsServer(database.path(), config.metrics_port)
        if self._broker:
            self._broker.link.close()
            self._broker = None
        if config.mqtt:
            from agent.daemon.broker_side import BrokerSide

            self._broker = BrokerSide(database, config, config.mqtt, self._wake.set)

    def _save_with_notify_targets(self, agent: AgentSettings) -> None:
        """Apprise is large, so it is loaded only if there is a target."""
        database, targets = self.database, []
        if self.config.notify_targets:
            from agent.outputs.notifier import Notifier
            from agent.outputs.target import load_targets

            targets = load_targets(self.config.notify_targets)
            self._notifier = self._notifier or Notifier(database)
        enter_targets(agent, targets, STATE_ID.load(database))
        with database.transaction():
            former = former_names(AGENT.load(database), agent)
            counters.add(database, {"notify.dropped": outbox.keep_notices_of(database, former)})
            AGENT.save(database, agent)
        if self._notifier:
            self._notifier.use(targets, former)

    def _load_state(self) -> None:
        """Build all memory from the database: at the start, and whenever the two may have parted."""
        database = self.database
        self._rules.take_up(again=True)
        self._engine = Engine(
            database, running_models(database), True, self.config.limits.processes, self._rules.in_force
        )
        self._open_sources()

    def _open_sources(self) -> None:
        database = self.database
        children = Children(self._engine.pipeline.run)
        self._directory = DirectorySource(database, self.config.folders, self._wake.set, children)
        self._stop_pulling()
        if self._sandbox_clients:
            from agent.sources.sandboxes.source import SandboxSource

            self._sandboxes = SandboxSource(database, self._sandbox_clients, children, self._wake.set)
        self._outside_writes = None
        if self._broker:
            self._broker.load_state()
        self._has_old_rules = True

    def _stop_pulling(self) -> None:
        if self._sandboxes:
            self._sandboxes.close()
            self._sandboxes = None

    def run(self, until_idle: bool = False) -> None:
        """Work until a signal says to stop or, with `until_idle`, until the folders have been read."""
        sources = [*map(str, self.config.folders), *(sandbox.url for sandbox in self.config.sandboxes)]
        sources += [self.config.mqtt.url] if self.config.mqtt else []
        self._beat(stopping=False, tell_systemd=False)
        log.info("running; reading %s; state in %s", ", ".join(sources), self.config.state)
        notify("READY=1")
        while not self._signals.stop and not (until_idle and self._directory.idle):
            began = time.monotonic()
            self._wake.clear()
            if not self._turn():
                self._wake.wait(IDLE_TICK_SECONDS)
            elif not self._directory.scanning:
                time.sleep(max(0.0, PACE_SECONDS - (time.monotonic() - began)))
        self._drain()

    def _turn(self) -> bool:
        """One pass of the loop; true if it had work. A full disk costs time, and nothing else."""
        worked = False
        try:
            self._recover()
            self._go_on_reloading()
            worked = self._work()
            self._storage_problem = ""
        except StateReplaced:
            log.info("a backup was restored; going on from it")
            self._restored = True
        except (StorageError, OSError) as error:
            self._note_failure(error)
        if time.monotonic() - self._last_beat >= HEARTBEAT_SECONDS:
            self._beat(stopping=False)
        return worked

    def _recover(self) -> None:
        if self._restored:
            self.database.notice_restores()
            if self._reload:
                self._end_reload()
                self._signals.reload = True
            self._apply_config()
            allowed.replace_all(self.database, self._allowed.splitlines())
            self._rules.read()
        if self._restored or self._storage_problem:
            self._directory.close()
            self._load_state()
        self._restored = False

    def _note_failure(self, error: Exception) -> None:
        if is_damage(error):
            problem = describe_damage(error)
        elif may_pass(error):
            problem = f"the state cannot be written: {error}"
        else:
            raise error
        if problem != self._storage_problem:
            log.error("%s; input waits, and work resumes when it can", problem)
        self._storage_problem = problem
        self._beat(stopping=False)
        time.sleep(1)

    def _work(self) -> bool:
        database, engine, broker = self.database, self._engine, self._broker
        if self._rules.keep_up(may_read=not self._reload):
            self._outside_writes = None
        self._take_up_changes()
        # A source holds on to the rules that it last read with.
        has_old_rules, self._has_old_rules = self._has_old_rules, False
        readers = [one for one in (self._directory, self._sandboxes) if one and (one.look() or has_old_rules)]
        has_work = bool(readers or (broker and broker.has_work))
        if has_work:
            with database.transaction():
                # Again under the lock, so that no process is judged without a label that did not find it stored.
                self._take_up_changes()
                if broker:
                    broker.read(engine, time.monotonic() + TURN_SECONDS)
                for reader in readers:
                    for source, batch in reader.read(
                        time.monotonic() + TURN_SECONDS, engine.pipeline.table.kept_fields
                    ):
                        engine.take(source, batch)
                events = engine.counters["events"]
                raised = engine.save()
            self._events_since_beat += events
            for case in raised:
                log.warning(
                    "%s on %s: %s (finding %s)", case.detector, host_name(case.snapshot), headline(case), case.id
                )
        if broker:
            broker.committed()
            if broker.role:
                broker.role.run(engine, broker.link.connections)
            broker.courier.run()
        if self._notifier:
            self._notifier.run()
        if time.monotonic() - self._last_beat >= HEARTBEAT_SECONDS:
            suppressing.release_expired(database, RELEASED_EACH_SECOND)
        flush_findings(database)
        if has_old_rules:
            # A rule set and its caches refer to each other, and are too few objects ever to rouse the collector.
            gc.collect()
        if time.monotonic() >= self._next_retention:
            apply_retention(database, self.config.limits)
            # A labelled attack may have come back on another host.
            engine.history.catch_up()
            with database.transaction():
                Announcer(database, publish=True).sample_to_central()
            self._next_retention = time.monotonic() + RETENTION_SECONDS
        return has_work

    def _take_up_changes(self) -> None:
        """If another process has written to the state, there may be new labels, models or rules, or a restore."""
        writes, broker = self.database.outside_writes, self._broker
        must_send_rules = bool(broker and broker.role and broker.role.take_wish_for_rules())
        if writes == self._outside_writes and not (must_send_rules or (broker and broker.heard_from_fleet)):
            return
        self.database.require_not_restored()
        pipeline, problems = self._engine.pipeline, list[str]()
        running = running_models(self.database, pipeline.models, problems.append)
        for problem in set(problems) - set(self._model_problems):
            log.error("%s; the model before it keeps running", problem)
            counters.add(self.database, {"models.refused": 1})
        self._model_problems = problems
        if versions_of(running) != versions_of(pipeline.models):
            pipeline.use_models(running)
            log.info("now running %s", ", ".join(versions_of(running).values()))
        if self._rules.take_up(again=must_send_rules):
            pipeline.match_with(self._rules.in_force)
            self._has_old_rules = True
        self._engine.take_up_labels()
        if broker:
            broker.heard_from_fleet = False
            if broker.role:
                broker.role.notice_change(self._engine)
        self._outside_writes = writes

    def _beat(self, stopping: bool, tell_systemd: bool = True) -> None:
        """Runs only when the loop has come round, so that `status` and systemd's watchdog see real progress."""
        now, broker, pipeline = time.monotonic(), self._broker, self._engine.pipeline
        problems = [*self._directory.problems(), *self._model_problems, *(broker.problems() if broker else [])]
        problems += [*self._rules.problems, *(self._notifier.problems() if self._notifier else [])]
        problems += self._sandboxes.problems() if self._sandboxes else []
        problems += [self._reload_problem] if self._reload_problem else []
        heartbeat = Heartbeat(
            time=time.time(),
            stopped_cleanly=stopping,
            storage_problem=printable(self._storage_problem),
            problems=[printable(problem) for problem in problems],
            events_per_second=round(self._events_since_beat / (now - self._last_beat), 1),
            folder_lag_bytes=self._directory.lag_bytes,
            broker_lag_bytes=broker.link.inbox_bytes if broker else 0,
            broker_connected=bool(broker and broker.link.connected),
            processes=pipeline.table.size,
            models=versions_of(pipeline.models),
        )
        self._last_beat, self._events_since_beat = now, 0
        # If even this cannot be written, the heartbeat goes stale, which `status` reports.
        with suppress(OSError):
            self._heartbeats.write(heartbeat)
        if broker and not stopping:
            self._publish_status(broker, heartbeat)
        if tell_systemd:
            summary = "; ".join(filter(None, (heartbeat.storage_problem, *heartbeat.problems))) or "no problems"
            notify("WATCHDOG=1", f"STATUS={heartbeat.events_per_second:,.0f} events a second; {summary}")

    def _publish_status(self, broker: "BrokerSide", heartbeat: Heartbeat) -> None:
        view = (msgspec.structs.replace(heartbeat, time=0), self._outside_writes, broker.link.connections)
        if view != self._published[0] or time.monotonic() - self._published[1] > STATUS_SECONDS:
            self._published = (view, time.monotonic())
            try:
                broker.publish_status(read_status(self.database))
            except (StorageError, OSError) as error:
                problem = heartbeat.storage_problem or f"the state cannot be read: {error}"
                brief = {"agent": self.config.name, "running": True, "state": "online", "condition": "failing"}
                broker.publish_status(brief | {"problems": [problem]})

    def _go_on_reloading(self) -> None:
        """A reload that fails for the state's sake stays under way, and is applied again when that can be written."""
        try:
            if self._signals.reload and not self._reload:
                notify("RELOADING=1", f"MONOTONIC_USEC={time.monotonic_ns() // 1000}")
                self._signals.reload = False
                self._reload = Reload(self.config, require_usable(self._load_config()), self.database)
            if not (self._reload and self._reload.is_ready):
                return
            self._apply_reload(self._reload)
            self._reload_problem = ""
            log.info("the config was reloaded")
        except InputError as error:
            self._reload_problem = f"the new config is refused, and the old one stays: {mask_secrets(str(error))}"
            log.error("%s", self._reload_problem)
            counters.add(self.database, {"config.refused": 1})
        except (StorageError, OSError):
            self._signals.reload |= self._reload is None
            raise
        self._end_reload()
        notify("READY=1")

    def _apply_reload(self, reload: Reload) -> None:
        (entries, own), config, former = reload.files, reload.config, reload.former
        rules, clients = DaemonRules(config, self.database, own), _clients_of(config)
        try:
            self.config = config
            self._apply_config()
        except InputError:
            self.config, self._outside_writes = former, None
            self._apply_config()
            raise
        if entries != self._allowed:
            allowed.replace_all(self.database, entries.splitlines())
        self._rules.close()
        self._rules, self._sandbox_clients, self._allowed = rules, clients, entries
        self._directory.close()
        if (config.limits.processes, config.fleet.role) != (former.limits.processes, former.fleet.role):
            self._load_state()
            return
        # To build the engine anew would read all live processes and the whole history.
        rules.take_up()
        self._engine.pipeline.match_with(rules.in_force)
        self._open_sources()

    def _end_reload(self) -> None:
        if self._reload:
            self._reload.close()
            self._reload = None

    def _drain(self) -> None:
        """Finish what has arrived and deliver what is owed, for a while. The rest waits safely for the next start."""
        notify("STOPPING=1")
        self._stop_pulling()
        deadline = time.monotonic() + DRAIN_SECONDS
        while time.monotonic() < deadline and not self._storage_problem:
            if not self._turn():
                if not ((self._broker and self._broker.courier.busy) or (self._notifier and self._notifier.busy)):
                    break
                time.sleep(0.01)
        self._beat(stopping=True)
        self._end_reload()
        self._rules.close()
        self._directory.close()
        if self._broker:
            self._broker.link.close()
        if self._metrics:
            self._metrics.close()
        self.database.close()
        self._heartbeats.close()
        os.close(self._lock)
        log.info("stopped")


def _clients_of(config: Config) -> "list[tuple[Sandbox, Client]]":
    """Each sandbox with its key, which is read only here. The HTTP client is loaded only if there is one."""
    if not config.sandboxes:
        return []
    from agent.sources.sandboxes.client import load_clients

    return list(zip(config.sandboxes, load_clients(config.sandboxes), strict=True))
