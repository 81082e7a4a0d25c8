"""`vedette-train finetune`: from the labels in a state folder to a new running model."""

import hashlib
import os
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.detection.model import Model
from agent.detection.model_files import SHIPPED
from agent.store import models
from agent.store.database import Database
from agent.store.labels import Label, in_force, select_labels
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset, from_rows

DUE_AFTER_SECONDS = 24 * 3600


@dataclass
class Result:
    slot: str
    decision: str
    reason: str
    version: str = ""


def labels_as_dataset(labels: list[Label], model: Model) -> Dataset:
    spec, features = load_spec(model.manifest.spec), model.manifest.features
    rows = (spec.features(label.case.snapshot.facts if label.case else {}) for label in labels)
    verdicts = np.array([label.verdict == "malicious" for label in labels], np.int8)
    return Dataset(features, from_rows(features, rows), verdicts, np.arange(len(labels)), spec.name)


def finetune(database: Database, min_labels: int, only: str | None = None, if_due: bool = False) -> list[Result]:
    lock = database.lock("trainer.lock", "trainer")
    try:
        running = models.running_models(database)
        if only and only not in running:
            raise InputError(f"there is no detector {only!r}; there are {', '.join(running)}")
        return [
            _finetune_slot(database, model, min_labels, if_due)
            for slot, model in running.items()
            if only in (None, slot)
        ]
    finally:
        os.close(lock)


def _finetune_slot(database: Database, model: Model, min_labels: int, if_due: bool) -> Result:
    manifest, slot = model.manifest, model.manifest.slot
    # Calling a process malicious that shows nothing would teach that everything is. Such a label only settles its like.
    given = in_force(select_labels(database, "slot = ?", slot, with_cases=True))
    labels = [label for label in reversed(given) if label.case and (label.verdict == "benign" or label.behaviours)]
    is_new = np.array([label.id not in manifest.labels for label in labels], bool)
    drift = database.setting("drift", {}).get(slot, {})
    drifting = drift.get("drifting") and drift.get("version") == manifest.version
    last = database.value("SELECT max(time) FROM models WHERE slot = ? AND source = 'finetune'", slot) or 0
    if if_due and not drifting and time.time() - last < DUE_AFTER_SECONDS:
        return Result(slot, "skipped", "fine-tuned less than a day ago, and no drift since")
    needed = 1 if drifting else min_labels
    if is_new.sum() < needed:
        return Result(slot, "skipped", f"{is_new.sum()} new label{'s' * (int(is_new.sum()) != 1)}, and {needed} needed")
    # The same attempt is not made twice: it was refused, or an analyst has rolled it back.
    attempt = hashlib.sha256(" ".join([manifest.version, *(label.id for label in labels)]).encode()).hexdigest()
    if database.setting(f"last_attempt {slot}") == attempt:
        return Result(slot, "skipped", "these labels have been tried on this model already")
    result = _train_and_decide(database, model, labels, is_new)
    database.set_setting(f"last_attempt {slot}", attempt)
    return result


def _train_and_decide(database: Database, model: Model, labels: list[Label], is_new: np.ndarray) -> Result:
    # Imported here, so that a timer's run with nothing to do does not pay for torch.
    from trainer.learning.gate import fine_tune
    from trainer.learning.memory import load_learner, save_learner

    parent, slot = model.manifest.version, model.manifest.slot
    folder = models.folder_of(database, parent)
    try:
        running, recipe = load_learner(folder if folder.exists() else SHIPPED / slot, seed=len(labels))
    except InputError as error:
        return Result(slot, "failed", str(error))
    decision = fine_tune(running, recipe, labels_as_dataset(labels, model), is_new)
    manifest = decision.candidate.model.manifest
    manifest.parent, manifest.labels, manifest.figures = parent, [label.id for label in labels], decision.figures
    reason = decision.reason if decision.promoted else decision.reason + _suspects(labels)
    with tempfile.TemporaryDirectory() as scratch, database.transaction():
        save_learner(decision.candidate, Path(scratch))
        if models.running_models(database)[slot].manifest.version != parent:
            return Result(slot, "skipped", "the running model changed during training")
        if decision.promoted:
            models.install(database, Path(scratch), "finetune", reason)
        else:
            models.log_decision(database, decision.candidate.model, "finetune", "refused", reason)
    return Result(slot, "promoted" if decision.promoted else "refused", reason, manifest.version)


def _suspects(labels: list[Label]) -> str:
    """The labels that the model disagreed with most firmly."""
    surprise = {label.uid: abs(label.case.score - (label.verdict == "malicious")) for label in labels if label.case}
    firm = [uid[:8] for uid in sorted(surprise, key=lambda uid: -surprise[uid])[:5] if surprise[uid] > 0.9]
    return f". Check the labels on {', '.join(firm)}" if firm else ""
