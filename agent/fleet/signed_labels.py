"""Labels as they travel. A member keeps each signed copy, so that it can give back what the central Vedette has lost.

A label's case goes with it, sealed: only the central Vedette can read one host's command lines.
"""

import hashlib
from collections.abc import Iterable

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from agent.detection.case import Case, decode_case
from agent.fleet.protocol import CENTRAL, LABELS, decode_message
from agent.fleet.signing import body_of, public_text, sign, verify
from agent.store import counters, label_copies, labels, outbox, resolutions
from agent.store.database import Database
from agent.store.label_copies import VERSIONS
from agent.store.labels import Label
from agent.store.roll_calls import SIGNED_WITH
from agent.triage.labels.merging import includes
from agent.triage.recording.announcer import FLEET_FORMAT
from feature_spec.compression import zstd

LANE = "labels"
_SIGNED_AT_ONCE = 250
# With the ids of the largest rollout's findings, a copy then still fits a member's message.
_MOST_SEALED_BYTES = 250_000


class _Copy(msgspec.Struct):
    format: int
    label: Label
    sealed_case: bytes = b""


def _version_of(label: Label) -> int:
    said = msgspec.json.encode((label.id, label.undone, label.reopened, label.note))
    return int.from_bytes(hashlib.blake2b(said, digest_size=8).digest()) % VERSIONS


class LabelSigner:
    """The central Vedette's side. It also takes back labels that its `earlier_keys` signed, without their cases."""

    def __init__(self, key: Ed25519PrivateKey, earlier_keys: list[Ed25519PublicKey]) -> None:
        self._key, self._own_keys = key, [key.public_key(), *earlier_keys]
        # This cipher needs no nonce, so a label that has not changed gives the same message again.
        self._cipher = AESSIV(hashlib.blake2b(b"sealed cases", key=key.private_bytes_raw()).digest())
        self._is_key_checked = False

    def send_changed(self, database: Database) -> bool:
        """Send some of the labels that are new or changed. False if there were none."""
        if not self._is_key_checked:
            self._follow_key(database)
        if not labels.has_unsent(database):
            return False
        with database.transaction():
            for label in labels.take_unsent(database, _SIGNED_AT_ONCE):
                earlier, signed = label_copies.of_label(database, label.id), self._signed(database, label)
                if signed not in earlier.values():
                    label_copies.remove(database, earlier)
                    label_copies.add(database, _version_of(label), label.id, signed)
                    _publish(database, label.id, signed)
        return True

    def _follow_key(self, database: Database) -> None:
        if SIGNED_WITH.load(database) != (key := public_text(self._key)):
            with database.transaction():
                labels.mark_all_unsent(database)
                SIGNED_WITH.save(database, key)
        self._is_key_checked = True

    def _signed(self, database: Database, label: Label) -> bytes:
        sealed = self._cipher.encrypt(zstd.compress(msgspec.json.encode(label.case)), None) if label.case else b""
        if len(sealed) > _MOST_SEALED_BYTES:
            counters.add(database, {"fleet.case_too_large": 1})
            sealed = b""
        resolves = resolutions.of_label(database, label.id)
        bare = msgspec.structs.replace(label, case=None, in_force=False, resolves=resolves)
        return sign(self._key, LABELS + label.id, msgspec.json.encode(_Copy(FLEET_FORMAT, bare, sealed)))

    def taken_back(self, label_id: str, signed: bytes) -> Label:
        """A label that a member has given back. It can have neither made one up nor changed one."""
        copy = decode_message(verify(self._own_keys, LABELS + label_id, signed), _Copy, CENTRAL)
        return msgspec.structs.replace(copy.label, case=self._unsealed(copy.sealed_case))

    def _unsealed(self, sealed: bytes) -> Case | None:
        try:
            return decode_case(zstd.decompress(self._cipher.decrypt(sealed, None))) if sealed else None
        except InvalidTag:
            return None


def send_again(database: Database, versions: Iterable[int]) -> None:
    """Publish copies that a member lacks. The broker may have lost them."""
    for label_id, signed in filter(None, (label_copies.find(database, version) for version in versions)):
        _publish(database, label_id, signed)


def _publish(database: Database, label_id: str, signed: bytes) -> None:
    outbox.enqueue(database, LABELS + label_id, signed, LANE, retain=True, subject=LABELS + label_id)


def keep_copy(database: Database, keys: list[Ed25519PublicKey], topic: str, signed: bytes) -> Label | None:
    """On a member: check a copy and keep it, unless one that is kept says more. Returns its label if it is news."""
    label_id = topic.removeprefix(LABELS)
    stored = label_copies.of_label(database, label_id)
    if signed in stored.values():
        return None
    label = decode_message(verify(keys, topic, signed), _Copy, CENTRAL).label
    kept = {version: decode_message(body_of(one), _Copy, CENTRAL).label for version, one in stored.items()}
    if any(includes(one, label) and not includes(label, one) for one in kept.values()):
        return None
    label_copies.remove(database, (version for version, one in kept.items() if includes(label, one)))
    label_copies.add(database, _version_of(label), label_id, signed)
    return label
