"""Finds the model that a site's model is built from: this release's, unless the user has installed another."""

from pathlib import Path
from typing import NamedTuple

from agent.detection.model import Base, Model
from agent.models import versions as model_versions
from agent.models.files import SHIPPED, load_model
from agent.models.gate.harmless import without_site
from agent.store import model_history
from agent.store.database import Database


class BaseModel(NamedTuple):
    """A model without site weights, and the folder that holds its memory."""

    model: Model
    folder: Path
    is_shipped: bool

    def as_base(self) -> Base:
        """How a site's model refers to it."""
        return Base(self.model.manifest.version, self.is_shipped, self.model.manifest.thresholds.alert)


def base_of(database: Database, running: Model) -> BaseModel:
    """The base behind a running model."""
    manifest, shipped = running.manifest, model_versions.shipped_model(running.manifest.slot)
    folder = model_versions.folder_of(database, manifest.version)
    if manifest.base and not (manifest.base.is_shipped and shipped):
        # A site's model holds its base's networks and memory, so the base's own folder may have been pruned.
        return BaseModel(without_site(running), folder, False)
    installed = None if manifest.base else _installed_ancestor(database, manifest.version)
    if shipped and not installed:
        return BaseModel(shipped, SHIPPED / manifest.slot, True)
    if installed and (kept := model_versions.folder_of(database, installed)).exists():
        folder = kept
    return BaseModel(load_model(folder), folder, False)


def _installed_ancestor(database: Database, version: str) -> str | None:
    """Models of format 1 were tuned one from another, and name only their parent."""
    promoted = {one.version: one for one in model_history.everything(database) if one.decision == "promoted"}
    while entry := promoted.pop(version, None):
        if entry.source != "finetune":
            return version
        version = entry.parent
    return None
