"""A member takes signed models, labels, rules and the site's history from the central Vedette."""

import tempfile
import zlib
from pathlib import Path

import msgspec

from agent.config import Fleet
from agent.engine import Engine
from agent.fleet.protocol import LABELS, MODELS, unpack_label, unpack_release
from agent.fleet.rule_releases import PROBLEMS, RULES, take_part, take_problems
from agent.fleet.signing import parse_trusted_keys, verify
from agent.fleet.site_history import HISTORY, HabitSender, take_summary
from agent.models import versions as model_versions
from agent.models.files import MANIFEST, WEIGHTS, parse_model, require_runnable
from agent.store import labels
from agent.store.database import Database
from agent.store.settings import PROMOTIONS, RECEIVED_RELEASES
from agent.triage.labels.applying import apply_labels
from feature_spec.compression import zstd
from feature_spec.errors import InputError


class Member:
    """The role of an agent that reports to a central Vedette."""

    topics: tuple[str, ...] = (f"{MODELS}+", f"{LABELS}+")
    probed: tuple[str, ...] = (MODELS, LABELS)

    def __init__(self, fleet: Fleet) -> None:
        self._keys = parse_trusted_keys(fleet.trusted_keys)
        self.history_sender = HabitSender()

    def receive(self, engine: Engine, topic: str, payload: bytes) -> None:
        """Take in a signed model, label, summary of the history, or part of the rules."""
        body = verify(self._keys, topic, payload)
        try:
            if topic == PROBLEMS:
                take_problems(engine.database, body)
            elif topic == HISTORY:
                take_summary(engine, body)
            elif topic.startswith(RULES):
                take_part(engine.database, body)
            elif topic.startswith(MODELS):
                _take_model(engine.database, topic.removeprefix(MODELS), body)
            else:
                _take_label(engine, body)
        except (msgspec.DecodeError, zlib.error, zstd.ZstdError) as error:
            raise InputError(f"it is signed, but this release cannot read it: {error}") from error

    def announce(self, engine: Engine) -> None:
        """A member's news goes out with each case; see `agent.triage.recording.announcer`."""


def _take_model(database: Database, slot: str, body: bytes) -> None:
    release, installed = unpack_release(body), RECEIVED_RELEASES.load(database)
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
            model_versions.install(database, Path(folder), "fleet", f"release {release.number}")
    else:
        PROMOTIONS.save(database, PROMOTIONS.load(database) | {slot: []})
    RECEIVED_RELEASES.save(database, installed | {slot: release.number})


def _take_label(engine: Engine, body: bytes) -> None:
    label = unpack_label(body)
    known = labels.find(engine.database, label.id)
    if known:
        # An old copy may arrive after a newer one. It must not restore an undone label, or shorten its note.
        label.undone |= known.undone
        label.note = max(label.note, known.note, key=len)
    if known is None or (label.undone, label.note, label.scope) != (known.undone, known.note, known.scope):
        apply_labels(engine.database, [label])
