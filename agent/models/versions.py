"""Model versions in the state folder. A folder is complete before a transaction makes it the running one."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent.detection.model import Model
from agent.models import gate
from agent.models.files import MANIFEST, MEMORY, WEIGHTS, load_model, require_runnable, shipped_models
from agent.presentation import counted
from agent.store import label_outcomes, labels, model_history, private_files
from agent.store.database import Database
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from agent.store.model_history import Forecast, ModelDecision
from agent.store.settings import DRIFT, LAST_ATTEMPTS, PROMOTIONS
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


def install(database: Database, source: Path, origin: str, reason: str, forecast: Forecast | None = None) -> Model:
    """Copy a model folder into the state and make it the running one."""
    manifest = require_runnable(load_model(source)).manifest
    copy_into_state(database.path(), source, manifest.version)
    model = load_model(folder_of(database, manifest.version))
    with database.transaction():
        _put_on_top(database, manifest.slot, manifest.version)
        log_decision(database, model, origin, "promoted", reason, forecast)
    return model


def _put_on_top(database: Database, slot: str, version: str) -> None:
    earlier = [one for one in PROMOTIONS.load(database).get(slot, []) if one != version]
    _set_promotions(database, slot, [*earlier, version])


def _set_promotions(database: Database, slot: str, versions: list[str]) -> None:
    """What the state says of the slot's labels and drift must then be true of the model that runs."""
    PROMOTIONS.save(database, PROMOTIONS.load(database) | {slot: versions})
    if running := _newest_runnable(database, slot, versions):
        manifest, drift = running.manifest, DRIFT.load(database)
        label_outcomes.release(database, manifest.labels)
        if slot in drift and drift[slot].version != manifest.version:
            drift[slot] = msgspec.structs.replace(drift[slot], version=manifest.version, drifting=False, shift=None)
            DRIFT.save(database, drift)


def _newest_runnable(database: Database, slot: str, versions: list[str]) -> Model | None:
    for version in reversed(versions):
        with suppress(InputError):
            return _runnable(database, version)
    return shipped_model(slot)


def log_decision(
    database: Database, model: Model, origin: str, decision: str, reason: str, forecast: Forecast | None = None
) -> None:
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
        forecast=forecast,
    )
    model_history.add(database, entry)


class Rollback(NamedTuple):
    """What rolling a version back does."""

    version: str
    successor: str
    slot: str
    # Why each version between the two may not run.
    harmful: dict[str, str]
    # The labels that it has and its successor lacks, newest first. Some may be out of force.
    added: list[Label]

    @property
    def set_aside(self) -> list[Label]:
        """Those that the user would otherwise expect the next model to learn."""
        return [label for label in self.added if label.in_force]


def plan_rollback(database: Database, slot: str | None) -> Rollback:
    """For the slot's newest promotion, or the newest of all. Harmful versions that would run in its place go too."""
    promotions = PROMOTIONS.load(database)
    newest = {versions[-1] for name, versions in promotions.items() if versions and slot in (None, name)}
    entries = model_history.everything(database)
    undone = next((one for one in entries if one.decision == "promoted" and one.version in newest), None)
    if undone is None:
        raise InputError(
            f"there is nothing to roll back{f' for {slot}' if slot else ''}: only shipped models are running"
        )
    versions = promotions[undone.slot]
    harmful = _harmful_on_top(database, versions[:-1])
    running = _newest_runnable(database, undone.slot, versions)
    successor = _newest_runnable(database, undone.slot, [one for one in versions[:-1] if one not in harmful])
    ids = set(running.manifest.labels if running else ()) - set(successor.manifest.labels if successor else ())
    added = [label for label in labels.everything(database) if label.id in ids and label.case] if ids else []
    return Rollback(
        undone.version, successor.manifest.version if successor else "no model", undone.slot, harmful, added
    )


def roll_back(database: Database, slot: str | None, analyst: str) -> Rollback:
    """Carry out `plan_rollback`. No fine-tuning learns the labels that the version added until the user says so."""
    plan = plan_rollback(database, slot)
    why = f"{analyst} rolled back {plan.version}, which added it"
    with database.transaction():
        if PROMOTIONS.load(database)[plan.slot][-1:] != [plan.version]:
            raise InputError(f"{plan.version} is no longer the running version")
        aside = f", which set aside {counted(len(plan.set_aside), 'label')}" if plan.set_aside else ""
        _withdraw(database, plan.slot, {plan.version: f"by {analyst}{aside}"} | plan.harmful)
        label_outcomes.save(database, "", (LabelOutcome(one.id, one.case_id, "set_aside", why) for one in plan.added))
    return plan


def withdraw_harmful(database: Database) -> None:
    """Roll back each running model that the gate would not let run again."""
    for slot, versions in PROMOTIONS.load(database).items():
        if harmful := _harmful_on_top(database, versions):
            _withdraw(database, slot, harmful)
            # Unlike an analyst's rollback, this one does not mean that the same labels are not to be tried again.
            LAST_ATTEMPTS.save(database, LAST_ATTEMPTS.load(database) | {slot: ""})
            label_outcomes.forget_refusals(database, slot)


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
        entries = model_history.everything(database)
        _set_promotions(database, slot, [one for one in PROMOTIONS.load(database)[slot] if one not in reasons])
        for version, reason in reasons.items():
            entry = next(one for one in entries if (one.version, one.decision) == (version, "promoted"))
            _log_again(database, entry, "rolled back", reason)


def _log_again(database: Database, entry: ModelDecision, decision: str, reason: str) -> None:
    """The forecast is left out: it was made beside the model that ran at the time."""
    later = msgspec.structs.replace(entry, time=time.time(), decision=decision, reason=reason, forecast=None)
    model_history.add(database, later)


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
        _put_on_top(database, entry.slot, version)
        _log_again(database, entry, "promoted", f"brought back by {analyst}")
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
        label_outcomes.forget_version(database, folder.name)
    return len(old)
