"""Model versions in the state folder. A folder is complete before a transaction makes it the running one."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import orjson

from agent.detection.model import Model
from agent.detection.model_files import MANIFEST, MEMORY, WEIGHTS, load_model, require_runnable, shipped_models
from agent.store.database import Database
from feature_spec.errors import InputError


def promotions(database: Database) -> dict[str, list[str]]:
    """Each slot's versions that were promoted and not rolled back, oldest first. The shipped model is beneath."""
    return database.setting("promotions", {})


def folder_of(database: Database, version: str) -> Path:
    assert database.folder is not None
    return database.folder / "models" / version


def running_models(
    database: Database, loaded: Mapping[str, Model] | None = None, refuse: Callable[[str], None] = lambda problem: None
) -> dict[str, Model]:
    """A damaged version is refused, and the one before it runs. Models in `loaded` are not read again."""
    models = shipped_models()
    for slot, stack in promotions(database).items():
        for version in reversed(stack):
            try:
                same = loaded and slot in loaded and loaded[slot].manifest.version == version
                models[slot] = (
                    loaded[slot] if loaded and same else require_runnable(load_model(folder_of(database, version)))
                )
                break
            except InputError as error:
                refuse(str(error))
    return models


def install(
    database: Database, source: Path, origin: str, reason: str, figures: Mapping[str, Any] | None = None
) -> Model:
    """Copy a model folder into the state and make it the running one."""
    manifest = require_runnable(load_model(source)).manifest
    target = folder_of(database, manifest.version)
    database.make_folder(target.parent)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as scratch:
        staged = Path(scratch, "model")
        database.make_folder(staged)
        for name in (MANIFEST, WEIGHTS, MEMORY):
            if (source / name).is_file():
                with (staged / name).open("wb") as copy:
                    copy.write((source / name).read_bytes())
                    os.fchmod(copy.fileno(), database.file_mode)
                    copy.flush()
                    os.fsync(copy.fileno())
        model = load_model(staged)
        if target.exists():
            target.rename(Path(scratch, "replaced"))
        staged.rename(target)
    with database.transaction():
        stacks = promotions(database)
        stacks[manifest.slot] = [
            *(old for old in stacks.get(manifest.slot, []) if old != manifest.version),
            manifest.version,
        ]
        database.set_setting("promotions", stacks)
        log_decision(database, model, origin, "promoted", reason, figures)
    return model


def log_decision(
    database: Database, model: Model, origin: str, decision: str, reason: str, figures: Mapping[str, Any] | None = None
) -> None:
    manifest = model.manifest
    database.put(
        "models",
        version=manifest.version,
        slot=manifest.slot,
        parent=manifest.parent,
        time=time.time(),
        source=origin,
        decision=decision,
        reason=reason,
        labels=len(manifest.labels),
        figures=orjson.dumps(manifest.figures if figures is None else figures),
    )


def roll_back(database: Database, slot: str | None, analyst: str) -> tuple[str, str]:
    """Undo the slot's newest promotion, or the newest of all. Returns the version undone and the one now running."""
    with database.transaction():
        stacks = promotions(database)
        tops = {stack[-1]: name for name, stack in stacks.items() if stack and slot in (None, name)}
        newest = [
            row
            for row in database.rows("SELECT * FROM models WHERE decision = 'promoted' ORDER BY id DESC")
            if row["version"] in tops
        ]
        if not newest:
            raise InputError(
                f"there is nothing to roll back{f' for {slot}' if slot else ''}: only shipped models are running"
            )
        row = dict(newest[0])
        stacks[row["slot"]].pop()
        database.set_setting("promotions", stacks)
        del row["id"]
        database.put("models", **row | {"time": time.time(), "decision": "rolled back", "reason": f"by {analyst}"})
    running = running_models(database).get(row["slot"])
    return row["version"], running.manifest.version if running else "no model"


def history(database: Database) -> list[dict[str, Any]]:
    """Every decision, newest first, then the shipped models."""
    running = {model.manifest.version for model in running_models(database).values()}
    entries = [
        dict(row) | {"figures": orjson.loads(row["figures"])}
        for row in database.rows("SELECT * FROM models ORDER BY id DESC")
    ]
    for model in shipped_models().values():
        manifest = model.manifest
        origin = {"version": manifest.version, "slot": manifest.slot, "parent": "", "time": None, "source": "shipped"}
        entries.append(origin | {"decision": "shipped", "reason": "", "labels": 0, "figures": manifest.figures})
    for entry in entries:
        entry.pop("id", None)
        entry["running"] = entry["decision"] in ("promoted", "shipped") and entry["version"] in running
        running -= {entry["version"]} if entry["running"] else set()
    return entries


def prune(database: Database, most: int) -> int:
    """Keep the newest `most` versions of each slot."""
    stacks = {slot: stack[-most:] for slot, stack in promotions(database).items()}
    database.set_setting("promotions", stacks)
    kept = {version for stack in stacks.values() for version in stack}
    # A folder that was written moments ago may be on its way to being promoted.
    old = [
        one
        for one in folder_of(database, "").glob("*")
        if one.name not in kept and one.stat().st_mtime < time.time() - 3600
    ]
    for folder in old:
        shutil.rmtree(folder, ignore_errors=True)
    return len(old)
