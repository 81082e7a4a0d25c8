"""Prometheus metrics and a health check, on loopback."""

import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from feature_spec.errors import InputError

STALLED_SECONDS = 60

_GAUGES = {
    "lag_bytes": "Bytes of input that wait to be read",
    "seconds_since_event": "Seconds since the last event was taken in",
    "events_per_second": "Events taken in each second, lately",
    "processes": "Processes in the table",
    "queue": "Items in the review queue",
    "outbox": "Messages that wait for the broker",
    "labels": "Labels in force",
}


class MetricsServer:
    """Serves the last status that the daemon gave it, so a scrape never touches the database."""

    def __init__(self, port: int) -> None:
        self.port = port
        self.status: dict[str, Any] = {}
        self.last_progress = time.monotonic()
        self.storage_problem = ""
        registry = CollectorRegistry()
        registry.register(self)
        metrics = self

        class Handler(BaseHTTPRequestHandler):
            timeout = 5

            def do_GET(self) -> None:
                code, body, kind = 404, b"not found\n", "text/plain"
                if self.path.partition("?")[0] == "/metrics":
                    code, body, kind = 200, generate_latest(registry), CONTENT_TYPE_LATEST
                elif self.path in ("/health", "/healthz"):
                    problem = metrics.health_problem()
                    code, body = 503 if problem else 200, f"{problem or 'ok'}\n".encode()
                self.send_response(code)
                self.send_header("Content-Type", kind)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *arguments: Any) -> None:
                pass

        try:
            self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        except OSError as error:
            raise InputError(f"`metrics_port` {port} cannot be used: {error.strerror}") from error
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def health_problem(self) -> str:
        return self.storage_problem or ("stalled" if time.monotonic() - self.last_progress > STALLED_SECONDS else "")

    def collect(self) -> Iterator[Metric]:
        status = self.status
        for name, text in _GAUGES.items():
            if status.get(name) is not None:
                yield GaugeMetricFamily(
                    f"vedette_{name}" + "_depth" * (name in ("queue", "outbox")), text, status[name]
                )
        yield GaugeMetricFamily(
            "vedette_problems", "Problems that `vedette status` lists", len(status.get("problems", []))
        )
        families: dict[str, CounterMetricFamily] = {}
        for name, count in status.get("counters", {}).items():
            family, _, kind = name.partition(".")
            labels = ["kind"] * bool(kind)
            metric = f"vedette_{family}" + "_by_kind" * (bool(kind) and family == "reports")
            if metric not in families:
                families[metric] = CounterMetricFamily(
                    metric, f"See the `{family}` counters in docs/operations.md", labels=labels
                )
            families[metric].add_metric([kind] * bool(kind), count)
        yield from families.values()
        models = GaugeMetricFamily("vedette_model_info", "The running models", labels=["detector", "version"])
        drift = GaugeMetricFamily("vedette_drift", "1 while a detector's scores have drifted", labels=["detector"])
        for slot, version in status.get("models", {}).items():
            models.add_metric([slot, version], 1)
            drift.add_metric([slot], bool(status["drift"].get(slot, {}).get("drifting")))
        yield from (models, drift)

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
