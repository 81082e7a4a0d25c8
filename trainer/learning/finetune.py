"""`vedette-train finetune`: from the labels in a state folder to a new running model."""

import hashlib
import os
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent import model_versions
from agent.detection.model import Model
from agent.detection.model_files import SHIPPED
from agent.presentation import counted
from agent.store import labels as stored_labels
from agent.store import model_history, private_files
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.settings import DRIFT, LAST_ATTEMPTS
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset, from_rows

DUE_AFTER_SECONDS = 24 * 3600


@dataclass
class Result:
    """What came of one detector's fine-tuning."""

    slot: str
    decision: str
    reason: str
    version: str = ""


def labels_as_dataset(labels: list[Label], model: Model) -> Dataset:
    """One row for each label, in the model's features."""
    spec, features = load_spec(model.manifest.spec), model.manifest.features
    rows = (spec.features(label.case.snapshot.facts if label.case else {}) for label in labels)
    verdicts = np.array([label.verdict == "malicious" for label in labels], np.int8)
    return Dataset(features, from_rows(features, rows), verdicts, np.arange(len(labels)), spec.name)


def finetune(database: Database, min_labels: int, only: str | None = None, if_due: bool = False) -> list[Result]:
    """Fine-tune each running model, or `only` one, that has enough new labels."""
    lock = private_files.lock(database.path("trainer.lock"), "trainer")
    database.notice_restores()
    try:
        running = model_versions.running_models(database)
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
    # Calling a process malicious that shows nothing would teach that everything is. Such a label only covers repeats.
    given = stored_labels.in_force(database, slot)
    labels = [
        label for label in reversed(given) if label.case and (label.verdict == "benign" or label.scope.behaviours)
    ]
    is_new = np.array([label.id not in manifest.labels for label in labels], bool)
    drift = DRIFT.load(database).get(slot)
    drifting = drift is not None and drift.drifting and drift.version == manifest.version
    earlier = [one for one in model_history.everything(database) if (one.slot, one.source) == (slot, "finetune")]
    last = max((one.time or 0 for one in earlier), default=0)
    if if_due and not drifting and time.time() - last < DUE_AFTER_SECONDS:
        return Result(slot, "skipped", "fine-tuned less than a day ago, and no drift since")
    needed = 1 if drifting else min_labels
    if is_new.sum() < needed:
        return Result(slot, "skipped", f"{counted(int(is_new.sum()), 'new label')}, and {needed} needed")
    # The same attempt is not made twice: it was refused, or an analyst has rolled it back.
    attempt = hashlib.sha256(" ".join([manifest.version, *(label.id for label in labels)]).encode()).hexdigest()
    if LAST_ATTEMPTS.load(database).get(slot) == attempt:
        return Result(slot, "skipped", "these labels have been tried on this model already")
    result = _train_and_decide(database, model, labels, is_new)
    LAST_ATTEMPTS.save(database, LAST_ATTEMPTS.load(database) | {slot: attempt})
    return result


def _train_and_decide(database: Database, model: Model, labels: list[Label], is_new: np.ndarray) -> Result:
    # Imported here, so that a timer's run with nothing to do does not pay for torch.
    from trainer.learning.gate import fine_tune
    from trainer.learning.memory import load_learner, save_learner

    parent, slot = model.manifest.version, model.manifest.slot
    folder = model_versions.folder_of(database, parent)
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
        if model_versions.running_models(database)[slot].manifest.version != parent:
            return Result(slot, "skipped", "the running model changed during training")
        if decision.promoted:
            model_versions.install(database, Path(scratch), "finetune", reason)
        else:
            model_versions.log_decision(database, decision.candidate.model, "finetune", "refused", reason)
    return Result(slot, "promoted" if decision.promoted else "refused", reason, manifest.version)


def _suspects(labels: list[Label]) -> str:
    """The labels that the model disagreed with most firmly."""
    surprise = Counter(
        {label.case_id: abs(label.case.score - (label.verdict == "malicious")) for label in labels if label.case}
    )
    firm = [case_id[:8] for case_id, gap in surprise.most_common(5) if gap > 0.9]
    return f". Check the labels on {', '.join(firm)}" if firm else ""
