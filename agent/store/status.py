"""The agent at a glance. `vedette status`, the retained MQTT status, the metrics and the console all show this."""

import time
from typing import Any

import orjson

from agent import VERSION
from agent.store import queue
from agent.store.database import Database

LOSS_PREFIXES = (
    "rejected.",
    "processes.evicted",
    "hosts.evicted",
    "queue.over_cap",
    "retention.undelivered",
    "outbox.too",
)


def read_status(database: Database, running: bool | None = None) -> dict[str, Any]:
    counters = database.counters()
    running = database.daemon_is_running() if running is None else running
    live = database.setting("daemon", {})

    def section(prefix: str) -> dict[str, int]:
        return {name.removeprefix(prefix): count for name, count in counters.items() if name.startswith(prefix)}

    return {
        "agent": live.get("agent", ""),
        "version": VERSION,
        "running": running,
        "state": "online" if running else "offline",
        "updated": live.get("updated"),
        "events": counters.get("events", 0),
        "events_per_second": live.get("events_per_second", 0) if running else 0,
        "seconds_since_event": round(time.time() - live["last_event"], 1) if live.get("last_event") else None,
        "lag_bytes": live.get("lag_bytes", 0),
        "processes": live.get("processes", 0),
        "findings": sum(section("findings.").values()),
        "reports": counters.get("reports", 0),
        "queue": queue.depth(database),
        "outbox": database.value("SELECT count(*) FROM outbox"),
        "labels": database.value("SELECT count(*) FROM labels WHERE NOT undone"),
        "rejected": sum(section("rejected.").values()),
        "skipped": sum(section("skipped.").values()),
        "models": live.get("models", {}),
        "sources": live.get("sources", []),
        "problems": live.get("problems", []) if running else [],
        "drift": database.setting("drift", {}),
        "counters": counters,
    }


def recent_rejections(database: Database, most: int = 20) -> list[dict[str, Any]]:
    return [
        dict(row)
        for row in database.rows("SELECT time, source, explanation FROM rejections ORDER BY id DESC LIMIT ?", most)
    ]


def fleet_status(database: Database) -> list[dict[str, Any]]:
    rows = database.rows("SELECT * FROM agents ORDER BY name")
    return [orjson.loads(row["status"]) | {"agent": row["name"], "heard": row["time"]} for row in rows]


def describe_source(source: dict[str, Any]) -> str:
    if "folder" in source:
        return source["folder"]
    return f"{source['broker']} ({'connected' if source['connected'] else 'not connected'})"


def describe_drift(drift: dict[str, Any]) -> str:
    precision = f"; precision {drift['precision']:.2f} over {drift['verdicts']} verdicts" if drift["verdicts"] else ""
    return ("scores have drifted" if drift["drifting"] else "steady") + precision
