"""Model versions in the state folder. A folder is complete before a transaction makes it the running one."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import msgspec

from agent.detection.model import Model
from agent.models import gate
from agent.models.files import MANIFEST, MEMORY, WEIGHTS, load_model, require_runnable, shipped_models
from agent.store import label_outcomes, model_history, private_files
from agent.store.database import Database
from agent.store.model_history import ModelDecision
from agent.store.settings import LAST_ATTEMPTS, PROMOTIONS
from feature_spec.errors import InputError

MODELS_FOLDER = "models"

_shipped_models = cache(shipped_models)


def shipped_model(slot: str) -> Model | None:
    """The model that this release has for a slot, if it has one."""
    return _shipped_models().get(slot)


def folder_of(database: Database, version: str) -> Path:
    """Where a promoted version is kept."""
    return database.path(MODELS_FOLDER, version)


def _runnable(database: Database, version: str) -> Model:
    return require_runnable(load_model(folder_of(database, version)))


def running_models(
    database: Database, loaded: Mapping[str, Model] | None = None, refuse: Callable[[str], None] = lambda problem: None
) -> dict[str, Model]:
    """Each slot's model. A damaged version is refused, and the one before it runs. `loaded` ones are not read again."""
    models = dict(_shipped_models())
    in_memory = {model.manifest.version: model for model in (loaded or {}).values()}
    for slot, versions in PROMOTIONS.load(database).items():
        for version in reversed(versions):
            try:
                models[slot] = in_memory.get(version) or _runnable(database, version)
                break
            except InputError as error:
                refuse(str(error))
    return models


def versions_of(models: Mapping[str, Model]) -> dict[str, str]:
    """Each slot's version."""
    return {slot: model.manifest.version for slot, model in models.items()}


def copy_into_state(state_folder: Path, source: Path, version: str) -> None:
    """Put a model's files in their place, whole or not at all."""
    target = state_folder / MODELS_FOLDER / version
    private_files.make_subfolder(target.parent)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        staged = Path(scratch, "model")
        private_files.make_subfolder(staged)
        for name in (MANIFEST, WEIGHTS, MEMORY):
            if (source / name).is_file():
                with os.fdopen(private_files.open_private(staged / name), "wb") as copy:
                    copy.write((source / name).read_bytes())
                    copy.flush()
                    os.fsync(copy.fileno())
        if target.exists():
            target.rename(Path(scratch, "replaced"))
        staged.rename(target)


def install(database: Database, source: Path, origin: str, reason: str) -> Model:
    """Copy a model folder into the state and make it the running one."""
    manifest = require_runnable(load_model(source)).manifest
    copy_into_state(database.path(), source, manifest.version)
    model = load_model(folder_of(database, manifest.version))
    with database.transaction():
        _put_on_top(database, manifest.slot, manifest.version)
        log_decision(database, model, origin, "promoted", reason)
    return model


def _put_on_top(database: Database, slot: str, version: str) -> None:
    promotions = PROMOTIONS.load(database)
    earlier = [one for one in promotions.get(slot, []) if one != version]
    PROMOTIONS.save(database, promotions | {slot: [*earlier, version]})


def log_decision(database: Database, model: Model, origin: str, decision: str, reason: str) -> None:
    """Add a promotion or a refusal to the history."""
    manifest = model.manifest
    entry = ModelDecision(
        version=manifest.version,
        slot=manifest.slot,
        parent=manifest.parent,
        time=time.time(),
        source=origin,
        decision=decision,
        reason=reason,
        labels=len(manifest.labels),
        figures=manifest.figures,
    )
    model_history.add(database, entry)


def roll_back(database: Database, slot: str | None, analyst: str) -> tuple[str, str]:
    """Undo the slot's newest promotion, or the newest of all, and any harmful ones that would run in its place.

    Returns the version undone and the one now running.
    """
    promotions = PROMOTIONS.load(database)
    newest = {versions[-1] for name, versions in promotions.items() if versions and slot in (None, name)}
    entries = model_history.everything(database)
    undone = next((one for one in entries if one.decision == "promoted" and one.version in newest), None)
    if undone is None:
        raise InputError(
            f"there is nothing to roll back{f' for {slot}' if slot else ''}: only shipped models are running"
        )
    harmful = _harmful_on_top(database, promotions[undone.slot][:-1])
    _withdraw(database, undone.slot, {undone.version: f"by {analyst}"} | harmful)
    return undone.version, versions_of(running_models(database)).get(undone.slot, "no model")


def withdraw_harmful(database: Database) -> None:
    """Roll back each running model that the gate would not let run again."""
    for slot, versions in PROMOTIONS.load(database).items():
        if harmful := _harmful_on_top(database, versions):
            _withdraw(database, slot, harmful)
            # Unlike an analyst's rollback, this one does not mean that the same labels are not to be tried again.
            LAST_ATTEMPTS.save(database, LAST_ATTEMPTS.load(database) | {slot: ""})
            label_outcomes.forget(database, slot)


def _harmful_on_top(database: Database, versions: list[str]) -> dict[str, str]:
    """Why each of the last versions may not run, down to the first that may."""
    found = {}
    for version in reversed(versions):
        # One that is damaged never runs.
        with suppress(InputError):
            if not (harm := gate.objection_to_running_again(database, _runnable(database, version))):
                break
            found[version] = harm
    return found


def _withdraw(database: Database, slot: str, reasons: Mapping[str, str]) -> None:
    with database.transaction():
        promotions, entries = PROMOTIONS.load(database), model_history.everything(database)
        PROMOTIONS.save(database, promotions | {slot: [one for one in promotions[slot] if one not in reasons]})
        for version, reason in reasons.items():
            entry = next(one for one in entries if (one.version, one.decision) == (version, "promoted"))
            model_history.add(
                database, msgspec.structs.replace(entry, time=time.time(), decision="rolled back", reason=reason)
            )


def bring_back(database: Database, version: str, analyst: str) -> str:
    """Run a version again that was rolled back. Returns its slot."""
    entry = next((one for one in restorable(database) if one.version == version), None)
    if entry is None:
        raise InputError(f"{version!r} is not a version that was rolled back and is still kept")
    if harm := gate.objection_to_running_again(database, _runnable(database, version)):
        folder = folder_of(database, version)
        raise InputError(
            f"{version} is not brought back: {harm}. To run it all the same: vedette models install --force {folder}"
        )
    with database.transaction():
        reason = f"brought back by {analyst}"
        _put_on_top(database, entry.slot, version)
        model_history.add(
            database, msgspec.structs.replace(entry, time=time.time(), decision="promoted", reason=reason)
        )
    return entry.slot


def restorable(database: Database) -> list[ModelDecision]:
    """The versions whose last fate was to be rolled back, and whose files are still there. The newest come first."""
    last: dict[str, ModelDecision] = {}
    for entry in model_history.everything(database):
        if entry.decision != "refused":
            last.setdefault(entry.version, entry)
    return [one for one in last.values() if one.decision == "rolled back" and folder_of(database, one.version).exists()]


def history(database: Database) -> list[ModelDecision]:
    """Every decision, newest first, then the shipped models."""
    entries = model_history.everything(database)
    for slot, model in _shipped_models().items():
        version, figures = model.manifest.version, model.manifest.figures
        entries.append(ModelDecision(version=version, slot=slot, source="shipped", decision="shipped", figures=figures))
    for version in versions_of(running_models(database)).values():
        for entry in entries:
            if entry.version == version and entry.decision in ("promoted", "shipped"):
                entry.running = True
                break
    return entries


def prune(database: Database, most: int) -> int:
    """Keep `most` versions of each slot, and as many that were rolled back. Returns how many folders were removed."""
    promotions = {slot: versions[-most:] for slot, versions in PROMOTIONS.load(database).items()}
    PROMOTIONS.save(database, promotions)
    kept = {version for versions in promotions.values() for version in versions}
    kept.update(entry.version for entry in restorable(database)[:most])
    # A folder that was written moments ago may be on its way to being promoted.
    old = [
        folder
        for folder in database.path(MODELS_FOLDER).glob("*")
        if folder.name not in kept and folder.stat().st_mtime < time.time() - 3600
    ]
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return len(old)
