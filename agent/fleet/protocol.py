"""The fleet's topics, and the check of a message's format."""

from typing import TypeVar

import msgspec

from agent.triage.recording.announcer import FLEET_FORMAT, FleetNews
from feature_spec.errors import InputError

REVIEW, STATUS, MODELS, LABELS = (f"vedette/{name}/" for name in ("review", "status", "models", "labels"))
# Under the models' topic, so that the same ACL lines cover them. No slot's name has a dot, so none can clash.
CALL, WANTED = f"{MODELS}roll.call", f"{MODELS}roll.wanted"
# Mosquitto 2.1 refuses packets over 2,000,000 bytes.
MAX_MODEL_BYTES = 1_990_000
CENTRAL = "the central Vedette"

Message = TypeVar("Message")


class Wanted(msgspec.Struct):
    """The versions of labels that the central Vedette asks one member to give back."""

    format: int
    member: str
    versions: list[int]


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
