"""The central Vedette's suppressions as they travel: all together, so that one that is gone there goes everywhere."""

import time

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.detection.case import digest
from agent.fleet.protocol import CENTRAL, MODELS, decode_message
from agent.fleet.signing import sign
from agent.store import outbox, suppressions
from agent.store.database import Database
from agent.store.roll_calls import SHARED_SUPPRESSIONS
from agent.store.suppressions import Suppression
from agent.triage.labels.suppressing import follow_central
from agent.triage.recording.announcer import FLEET_FORMAT
from feature_spec.compression import zstd

# Under the models' topic, so that the same ACL lines cover it. No slot's name has a dot, so none can clash.
SUPPRESSIONS = f"{MODELS}suppressions.site"


class _Shared(msgspec.Struct):
    format: int
    number: int
    suppressions: list[Suppression]


def digest_of(shared: list[Suppression]) -> str:
    """Equal on the central Vedette and on a member that has the same ones."""
    return digest(*sorted(msgspec.json.encode(one.as_shared()).decode() for one in shared))


def send_suppressions(database: Database, key: Ed25519PrivateKey) -> None:
    """Replace those that the broker retains."""
    number = max(SHARED_SUPPRESSIONS.load(database) + 1, time.time_ns())
    shared = _Shared(FLEET_FORMAT, number, [one.as_shared() for one in reversed(suppressions.everything(database))])
    payload = sign(key, SUPPRESSIONS, zstd.compress(msgspec.json.encode(shared)))
    outbox.enqueue(database, SUPPRESSIONS, payload, "models", retain=True, subject=SUPPRESSIONS)
    SHARED_SUPPRESSIONS.save(database, number)


def take_suppressions(database: Database, signed_body: bytes) -> None:
    """Follow a list whose signature has been checked, unless a later one has come."""
    shared = decode_message(zstd.decompress(signed_body), _Shared, CENTRAL)
    if shared.number >= SHARED_SUPPRESSIONS.load(database):
        follow_central(database, shared.suppressions)
        SHARED_SUPPRESSIONS.save(database, shared.number)
