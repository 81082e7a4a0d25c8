"""Watches each detector's scores for drift, and keeps its running precision. Both are rebuilt on each run."""

import time
from array import array
from typing import Any

from river import drift, metrics

from agent.presentation import json_line, topic_level
from agent.store import models, outbox
from agent.store.database import Database
from agent.store.labels import in_force, select_labels

# Real scores come in bursts, so ADWIN's default of 0.002 would cry wolf; and a shift this small matters to nobody.
CONFIDENCE = 1e-5
SMALLEST_SHIFT = 0.05
PRECISION_WINDOW = 100


def watch_drift(database: Database) -> dict[str, dict[str, Any]]:
    before, now = database.setting("drift", {}), {}
    for slot, model in models.running_models(database).items():
        version = model.manifest.version
        earlier = before[slot] if before.get(slot, {}).get("version") == version else {}
        shift = _last_shift(database, version) or earlier.get("shift")
        now[slot] = {"version": version, "drifting": shift is not None, "shift": shift, **_precision(database, slot)}
    with database.transaction():
        database.set_setting("drift", {slot: entry | {"checked": time.time()} for slot, entry in now.items()})
        agent = database.setting("daemon", {}).get("agent", "")
        for slot, entry in now.items():
            if (
                entry["shift"]
                and entry["shift"] != before.get(slot, {}).get("shift")
                and database.setting("has_broker")
            ):
                payload = json_line({"agent": agent, "detector": slot, **entry})[:-1]
                outbox.enqueue(database, f"vedette/drift/{topic_level(agent)}/{slot}", payload, "drift")
    return now


def _last_shift(database: Database, version: str) -> dict[str, float] | None:
    detector, usual, shift = drift.ADWIN(delta=CONFIDENCE, min_window_length=200), None, None
    for stored, scores in database.rows("SELECT time, scores FROM scores WHERE version = ? ORDER BY id", version):
        for score in array("f", scores):
            mean = detector.estimation
            detector.update(score)
            if detector.drift_detected:
                usual = mean if usual is None else usual
                shift = {"time": stored, "from": round(usual, 4)}
    # A burst that has passed is no drift: the present window must still differ from the first.
    if shift is None or abs(detector.estimation - shift["from"]) < SMALLEST_SHIFT:
        return None
    return shift | {"to": round(detector.estimation, 2)}


def _precision(database: Database, slot: str) -> dict[str, float | None]:
    labels = in_force(select_labels(database, "slot = ?", slot, with_cases=True))
    on_alerts = [label for label in labels if label.case and label.case.level == "alert"][:PRECISION_WINDOW]
    precision = metrics.Precision()
    for label in on_alerts:
        precision.update(label.verdict == "malicious", True)
    return {"precision": precision.get() if on_alerts else None, "verdicts": len(on_alerts)}
