"""Prometheus metrics and a health check, on loopback."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import ThreadingWSGIServer

from agent.health import DamageCheck, PulledSource, Status, read_status
from agent.store.database import Database, StorageError
from feature_spec.errors import InputError

# For each gauge: the status field, and its help.
_GAUGES = {
    "vedette_lag_bytes": ("lag_bytes", "Bytes of input that wait to be read"),
    "vedette_seconds_since_event": ("seconds_since_event", "Seconds since the last event was taken in"),
    "vedette_events_per_second": ("events_per_second", "Events taken in each second, lately"),
    "vedette_processes": ("processes", "Processes in the table"),
    "vedette_queue_depth": ("queue", "Items in the review queue"),
    "vedette_new_incidents": ("incidents", "Incidents that nobody has answered"),
    "vedette_outbox_depth": ("outbox", "Messages that wait for the broker or a notify target"),
    "vedette_outbox_set_aside": ("outbox_set_aside", "Messages that were refused, and are set aside"),
    "vedette_labels": ("labels", "Labels that were given and not undone"),
}


class _QuietHandler(WSGIRequestHandler):
    timeout = 5

    def log_message(self, *arguments: Any) -> None:
        pass


class MetricsServer:
    """Reads the status afresh for each request, so that it tells the truth when the daemon's loop cannot."""

    def __init__(self, folder: Path, port: int) -> None:
        self.port, self._folder, self._check_damage = port, folder, DamageCheck()
        registry = CollectorRegistry()
        registry.register(self)
        self._metrics_app = make_wsgi_app(registry)
        try:
            self._server = make_server("127.0.0.1", port, self._app, ThreadingWSGIServer, _QuietHandler)
        except OSError as error:
            raise InputError(f"`metrics_port` {port} cannot be used: {error.strerror}") from error
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def _app(self, environment: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = environment["PATH_INFO"]
        if path == "/metrics":
            return self._metrics_app(environment, start_response)
        code, text = "404 Not Found", "not found"
        if path in ("/health", "/healthz"):
            failure = self._read()[1]
            code, text = ("503 Service Unavailable", failure) if failure else ("200 OK", "ok")
        start_response(code, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{text}\n".encode()]

    def _read(self) -> tuple[Status | None, str]:
        """The status if it can be read, and what keeps the daemon from its work if anything does."""
        try:
            with closing(Database(self._folder, create=False)) as database:
                damage = self._check_damage(database)
                status = read_status(database, damage)
        except (InputError, StorageError, OSError) as error:
            return None, f"the state cannot be read: {error}"
        return status, next(iter(status.problems), status.condition) if damage or status.condition != "running" else ""

    def collect(self) -> Iterator[Metric]:
        """What prometheus-client asks of a collector."""
        status = self._read()[0]
        problems = len(status.problems) if status else 1
        yield GaugeMetricFamily("vedette_problems", "Problems that `vedette status` lists", problems)
        if status:
            yield from _gauges(status)
            yield from _sandbox_gauges(status)
            yield from _counters(status)

    def close(self) -> None:
        """Stop serving."""
        self._server.shutdown()
        self._server.server_close()


def _gauges(status: Status) -> Iterator[Metric]:
    for name, (field, text) in _GAUGES.items():
        if getattr(status, field) is not None:
            yield GaugeMetricFamily(name, text, getattr(status, field))
    yield GaugeMetricFamily("vedette_history_days", "Days in the site's history", status.history.days)
    models = GaugeMetricFamily("vedette_model_info", "The running models", labels=["detector", "version"])
    drift = GaugeMetricFamily("vedette_drift", "1 while a detector's scores have drifted", labels=["detector"])
    for slot, version in status.models.items():
        models.add_metric([slot, version], 1)
        drift.add_metric([slot], slot in status.drift and status.drift[slot].drifting)
    yield from (models, drift)


def _sandbox_gauges(status: Status) -> Iterator[Metric]:
    waiting = GaugeMetricFamily("vedette_sandbox_waiting", "Listed tasks with no verdict yet", labels=["sandbox"])
    silence = GaugeMetricFamily(
        "vedette_sandbox_seconds_since_answer", "Seconds since a sandbox answered as it should", labels=["sandbox"]
    )
    for source in status.sources:
        if isinstance(source, PulledSource):
            waiting.add_metric([source.sandbox], source.waiting)
            if source.seconds_since_answer is not None:
                silence.add_metric([source.sandbox], source.seconds_since_answer)
    yield from (waiting, silence)


def _counters(status: Status) -> Iterable[Metric]:
    families: dict[str, CounterMetricFamily] = {}
    for name, count in status.counters.items():
        family, _, kind = name.partition(".")
        # One metric cannot be both a plain total and one with kinds.
        metric = f"vedette_{family}_by_kind" if kind and family in ("reports", "events") else f"vedette_{family}"
        if metric not in families:
            text = f"See the `{family}` counters in `vedette status --help`"
            families[metric] = CounterMetricFamily(metric, text, labels=["kind"] if kind else [])
        families[metric].add_metric([kind] if kind else [], count)
    return families.values()
