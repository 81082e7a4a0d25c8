"""The fleet's topics, and a model as it travels."""

import zlib
from pathlib import Path

import msgspec

from agent.detection.model_files import MANIFEST, WEIGHTS
from feature_spec.text import read_bytes

REVIEW, STATUS, MODELS, LABELS = (f"vedette/{name}/" for name in ("review", "status", "models", "labels"))
# Mosquitto 2.1 refuses packets over 2,000,000 bytes.
MAX_MODEL_BYTES = 1_990_000


class Release(msgspec.Struct):
    """Numbers only rise: a rollback is a newer release of an older model. No manifest withdraws the slot's model."""

    number: int
    manifest: bytes = b""
    weights: bytes = b""


def pack_release(number: int, folder: Path | None) -> bytes:
    # The rehearsal vectors stay behind: members do not train.
    release = (
        Release(number, read_bytes(folder / MANIFEST), read_bytes(folder / WEIGHTS)) if folder else Release(number)
    )
    return zlib.compress(msgspec.msgpack.encode(release))


def unpack_release(body: bytes) -> Release:
    return msgspec.msgpack.decode(zlib.decompress(body), type=Release)
