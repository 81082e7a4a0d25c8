"""A member takes signed models and labels from the central Vedette."""

import tempfile
import zlib
from pathlib import Path

import msgspec

from agent.config import Fleet
from agent.detection.model_files import MANIFEST, WEIGHTS, parse_model, require_runnable
from agent.engine import Engine
from agent.fleet.protocol import LABELS, MODELS, unpack_release
from agent.fleet.signing import parse_trusted_keys, verify
from agent.store import models
from agent.store.answers import apply_labels
from agent.store.database import Database
from agent.store.labels import Label, select_labels
from feature_spec.errors import InputError


class Member:
    topics = (f"{MODELS}+", f"{LABELS}+")

    def __init__(self, fleet: Fleet) -> None:
        self._keys = parse_trusted_keys(fleet.trusted_keys)

    def receive(self, engine: Engine, topic: str, payload: bytes) -> None:
        body = verify(self._keys, topic, payload)
        try:
            if topic.startswith(MODELS):
                _take_model(engine.database, topic.removeprefix(MODELS), body)
            else:
                _take_label(engine.database, msgspec.json.decode(body, type=Label))
        except (msgspec.DecodeError, zlib.error) as error:
            raise InputError(f"it is signed, but this release cannot read it: {error}") from error

    def announce(self, engine: Engine) -> None:
        """A member's news goes out with each case; see the ledger."""


def _take_model(database: Database, slot: str, body: bytes) -> None:
    release, installed = unpack_release(body), database.setting("releases", {})
    if release.number < installed.get(slot, 0):
        raise InputError(
            f"release {release.number} of {slot} is older than release {installed[slot]}, which is installed"
        )
    if release.number == installed.get(slot):
        return  # The retained copy, sent again on each connection.
    if release.manifest:
        model = require_runnable(parse_model(release.manifest, release.weights, f"release {release.number}"))
        if model.manifest.slot != slot:
            raise InputError(f"release {release.number} is not a model of {slot}")
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, MANIFEST).write_bytes(release.manifest)
            Path(folder, WEIGHTS).write_bytes(release.weights)
            models.install(database, Path(folder), "fleet", f"release {release.number}")
    else:
        database.set_setting("promotions", models.promotions(database) | {slot: []})
    database.set_setting("releases", installed | {slot: release.number})


def _take_label(database: Database, label: Label) -> None:
    known = select_labels(database, "id = ?", label.id)
    # A label changes once at most, when it is undone, so an old copy sent again can never bring it back.
    if not known or (label.undone and not known[0].undone):
        apply_labels(database, [label])
