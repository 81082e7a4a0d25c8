"""The fleet's topics, and models and labels as they travel."""

import zlib
from pathlib import Path

import msgspec

from agent.models.files import MANIFEST, WEIGHTS
from agent.store.labels import Label
from feature_spec.text.user_files import read_bytes

REVIEW, STATUS, MODELS, LABELS = (f"vedette/{name}/" for name in ("review", "status", "models", "labels"))
# Mosquitto 2.1 refuses packets over 2,000,000 bytes.
MAX_MODEL_BYTES = 1_990_000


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


def unpack_release(body: bytes) -> Release:
    """Undo `pack_release`."""
    return msgspec.msgpack.decode(zlib.decompress(body), type=Release)


class _SentLabel(msgspec.Struct):
    # A label of format 1 has other fields, and no scope.
    label: Label | None = None


def pack_label(label: Label) -> bytes:
    """A label as the body of a message. Its case stays behind."""
    return msgspec.json.encode(_SentLabel(msgspec.structs.replace(label, case=None)))


def unpack_label(body: bytes) -> Label | None:
    """None for a label of format 1, which the broker retains until the central Vedette is upgraded."""
    return msgspec.json.decode(body, type=_SentLabel).label
