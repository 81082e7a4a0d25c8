"""Models as they travel. Members run what the central Vedette runs, also when that is an earlier model again."""

import logging
import re
import tempfile
import time
import zlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.fleet.protocol import MAX_MODEL_BYTES, MODELS
from agent.fleet.signing import sign
from agent.models import versions as model_versions
from agent.models.files import MANIFEST, SHIPPED, WEIGHTS, parse_model, require_runnable
from agent.store import counters, outbox
from agent.store.database import Database
from agent.store.settings import PROMOTIONS, RECEIVED_RELEASES, SENT_MODELS, SentModel
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_bytes

log = logging.getLogger("vedette")

_SLOT = re.compile(r"[\w-]{1,80}", re.ASCII)
_MOST_SLOTS = 32


class Release(msgspec.Struct):
    """Numbers only rise: a rollback is a newer release of an older model. No manifest withdraws the slot's model."""

    number: int
    manifest: bytes = b""
    weights: bytes = b""


def pack_release(number: int, folder: Path | None) -> bytes:
    """A model folder as the body of a message."""
    # The rehearsal vectors stay behind: members do not train.
    release = (
        Release(number, read_bytes(folder / MANIFEST), read_bytes(folder / WEIGHTS)) if folder else Release(number)
    )
    return zlib.compress(msgspec.msgpack.encode(release))


def send_changed_models(database: Database, key: Ed25519PrivateKey, running: Mapping[str, str]) -> None:
    """Release each running version that has not been released."""
    sent = SENT_MODELS.load(database)
    promoted = {slot for slot, versions in PROMOTIONS.load(database).items() if versions}
    for slot in sorted(sent.keys() | promoted):
        if slot not in sent or sent[slot].version != running.get(slot):
            _release(database, key, slot, running.get(slot))


def send_models_again(
    database: Database, key: Ed25519PrivateKey, running: Mapping[str, str], taken: Mapping[str, int]
) -> None:
    """For a member that runs other models, and has `taken` these releases. One that was installed on it stays."""
    sent = SENT_MODELS.load(database)
    if len(taken.keys() | sent.keys()) > _MOST_SLOTS or not all(map(_SLOT.fullmatch, taken)):
        raise ValueError("it names models that no member has")
    for slot, number in taken.items():
        last = sent.get(slot)
        if last is None and not number:
            continue
        if last is None or number > last.release:
            _release(database, key, slot, running.get(slot))
        elif number < last.release:
            _publish(database, key, slot, last)


def _release(database: Database, key: Ed25519PrivateKey, slot: str, version: str | None) -> None:
    sent = SENT_MODELS.load(database)
    # Numbered by the clock, so that the numbers still rise if the central state is restored or lost.
    sent[slot] = SentModel(version, max(sent[slot].release + 1 if slot in sent else 0, time.time_ns()))
    SENT_MODELS.save(database, sent)
    _publish(database, key, slot, sent[slot])


def _publish(database: Database, key: Ed25519PrivateKey, slot: str, model: SentModel) -> None:
    folder = model_versions.folder_of(database, model.version) if model.version else None
    if folder and not folder.exists():
        folder = SHIPPED / slot
    payload = sign(key, MODELS + slot, pack_release(model.release, folder))
    if len(payload) > MAX_MODEL_BYTES:
        log.error("%s is not sent to the fleet: it is over %s bytes", model.version, f"{MAX_MODEL_BYTES:,}")
        counters.add(database, {"outbox.too_large": 1})
    else:
        outbox.enqueue(database, MODELS + slot, payload, "models", retain=True, subject=MODELS + slot)


def take_model(database: Database, slot: str, signed_body: bytes) -> None:
    """Install a release whose signature has been checked."""
    release = msgspec.msgpack.decode(zlib.decompress(signed_body), type=Release)
    installed = RECEIVED_RELEASES.load(database)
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
