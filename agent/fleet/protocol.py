"""The fleet's topics, and models, labels and news as they travel."""

import zlib
from pathlib import Path
from typing import TypeVar

import msgspec

from agent.models.files import MANIFEST, WEIGHTS
from agent.store.labels import Label
from agent.triage.recording.announcer import FLEET_FORMAT, FleetNews
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_bytes

REVIEW, STATUS, MODELS, LABELS = (f"vedette/{name}/" for name in ("review", "status", "models", "labels"))
# Mosquitto 2.1 refuses packets over 2,000,000 bytes.
MAX_MODEL_BYTES = 1_990_000
CENTRAL = "the central Vedette"

Message = TypeVar("Message")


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
    format: int
    label: Label


def pack_label(label: Label) -> bytes:
    """A label as the body of a message. Its case stays behind."""
    return msgspec.json.encode(_SentLabel(FLEET_FORMAT, msgspec.structs.replace(label, case=None)))


def unpack_label(body: bytes) -> Label:
    """Undo `pack_label`."""
    return decode_message(body, _SentLabel, CENTRAL).label


def unpack_news(payload: bytes, member: str) -> FleetNews:
    """What a member's `Announcer` has sent."""
    return decode_message(payload, FleetNews, member)


class _AnyFormat(msgspec.Struct):
    format: int = 0


def decode_message(message: bytes, kind: type[Message], sender: str) -> Message:
    """The format is read first, since the rest of another release's message may not decode."""
    require_format(msgspec.json.decode(message, type=_AnyFormat).format, FLEET_FORMAT, sender)
    return msgspec.json.decode(message, type=kind)


def require_format(found: int, ours: int, sender: str) -> None:
    """Refuse a message of another release."""
    if found != ours:
        raise InputError(
            f"{sender} sent this with {'an older' if found < ours else 'a later'} release of Vedette; "
            "upgrade the central Vedette and all its members together"
        )
