"""Watches each detector's scores for drift, and keeps its running precision. Both are rebuilt on each run."""

import time

import msgspec
from river import drift, metrics

from agent.models.versions import running_models, versions_of
from agent.presentation import json_line, topic_level
from agent.store import labels, outbox, scores
from agent.store.database import Database
from agent.store.settings import AGENT, DRIFT, Drift, Shift

# Real scores come in bursts, which ADWIN's default of 0.002 would take for drift. Very small shifts are ignored too.
CONFIDENCE = 1e-5
SMALLEST_SHIFT = 0.05
PRECISION_WINDOW = 100


def watch_drift(database: Database) -> dict[str, Drift]:
    """Check and store each slot's drift, and publish a shift that is new."""
    before, now, shifted = DRIFT.load(database), {}, []
    for slot, version in versions_of(running_models(database)).items():
        earlier = before[slot].shift if slot in before and before[slot].version == version else None
        shift = _last_shift(database, version) or earlier
        now[slot] = Drift(version, shift is not None, shift, *_precision(database, slot), time.time())
        if shift != earlier:
            shifted.append(slot)
    with database.transaction():
        DRIFT.save(database, now)
        agent = AGENT.load(database)
        for slot in shifted if agent.broker_url else ():
            payload = json_line({"agent": agent.name, "detector": slot, **msgspec.to_builtins(now[slot])})[:-1]
            outbox.enqueue(database, f"vedette/drift/{topic_level(agent.name)}/{slot}", payload, "drift")
    return now


def _last_shift(database: Database, version: str) -> Shift | None:
    detector, usual, shifted_at = drift.ADWIN(delta=CONFIDENCE, min_window_length=200), None, 0.0
    for batch in scores.of_version(database, version):
        for score in batch.scores:
            mean = detector.estimation
            detector.update(score)
            if detector.drift_detected:
                usual, shifted_at = mean if usual is None else usual, batch.time
    # A burst that has passed is no drift: the present window must still differ from the first.
    if usual is None or abs(detector.estimation - usual) < SMALLEST_SHIFT:
        return None
    return Shift(shifted_at, round(usual, 4), round(detector.estimation, 2))


def _precision(database: Database, slot: str) -> tuple[float | None, int]:
    """The precision over the last labelled alerts, and their number."""
    given = labels.in_force(database, slot)
    on_alerts = [label for label in given if label.case and label.case.level == "alert"][:PRECISION_WINDOW]
    precision = metrics.Precision()
    for label in on_alerts:
        precision.update(label.verdict == "malicious", True)
    return precision.get() if on_alerts else None, len(on_alerts)
