"""The central Vedette's rules as they travel: compiled, signed, and in parts that any broker takes."""

import time
from pathlib import PurePosixPath
from typing import NamedTuple

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from xxhash import xxh3_128_hexdigest

from agent.fleet.protocol import CENTRAL, MODELS, require_format
from agent.fleet.signing import sign
from agent.rules.last_good import Fault
from agent.rules.parsed import RULES_FORMAT, Note, Parsed
from agent.store import outbox, rule_records
from agent.store.database import Database
from agent.store.settings import SENT_RULES, SentRules
from feature_spec.compression import zstd
from feature_spec.errors import InputError
from feature_spec.rules.rule import Rule

# Under the models' topic, so that the same ACL lines cover it. No slot's name has a dot, so none can clash.
RULES = f"{MODELS}rules."
# What is wrong with the central rule files. It is sent as a `_Part` that belongs to no release.
PROBLEMS = f"{RULES}problems"
_PART_BYTES = 1_500_000


class _Part(msgspec.Struct):
    format: int
    release: int
    part: int
    parts: int
    body: bytes


class Packed(NamedTuple):
    """Rules that are ready to be sent."""

    digest: str
    ids: set[str]
    is_empty: bool
    # Nothing if they are those that were last sent.
    body: bytes


def pack(own: Parsed, last_digest: str = "") -> Packed:
    """The slow part of sending, which needs no database."""
    # Sigma filters are sent as they are, and each member applies them together with its own.
    shared = [msgspec.structs.replace(one, file=f"{CENTRAL}: {PurePosixPath(one.file).name}") for one in own.rules]
    tunings = [
        msgspec.structs.replace(one, author=f"{one.author} on {CENTRAL}".removeprefix(" on ")) for one in own.tunings
    ]
    body = msgspec.msgpack.encode(Parsed(shared, tunings=tunings), order="deterministic")
    digest = f"{RULES_FORMAT} {xxh3_128_hexdigest(body)}"
    body = b"" if digest == last_digest else zstd.compress(body, level=9)
    return Packed(digest, {one.id for one in shared}, not (shared or tunings), body)


def send_rules(database: Database, key: Ed25519PrivateKey, packed: Packed, gaps: list[Fault]) -> Fault | None:
    """Send the rules if they have changed. If a new fault in `gaps` may have lost some, return it and send nothing."""
    last, ids = SENT_RULES.load(database), packed.ids
    if packed.body and packed.digest != last.digest:
        sent = rule_records.SENT_CONTENTS.load(database)
        # If nothing was ever sent, a broken rule takes nothing from the members. A file that failed to load may.
        suspects = [gap for gap in gaps if gap.file not in sent.gaps and (last.release or gap.is_failure)]
        if suspects and (sent.ids is None or not sent.ids <= ids):
            return suspects[0]
        if packed.is_empty and not last.release:
            return None
        _release(database, key, packed.body, packed.digest, last)
    rule_records.SENT_CONTENTS.save(database, rule_records.SentContents(ids, {gap.file for gap in gaps}))
    return None


def _release(database: Database, key: Ed25519PrivateKey, packed: bytes, digest: str, last: SentRules) -> None:
    pieces = [packed[start : start + _PART_BYTES] for start in range(0, len(packed), _PART_BYTES)]
    # Numbered by the clock, so that the numbers still rise if the central state is ever lost.
    release = max(last.release + 1, int(time.time()))
    with database.transaction():
        for number in range(max(len(pieces), last.parts)):
            # If an earlier release had more parts, empty ones replace them, or the broker would go on retaining them.
            part = _Part(RULES_FORMAT, release, number, len(pieces), b"".join(pieces[number : number + 1]))
            topic = f"{RULES}{number}"
            outbox.enqueue(database, topic, sign(key, topic, msgspec.msgpack.encode(part)), "models", retain=True)
        SENT_RULES.save(database, SentRules(digest, release, max(len(pieces), last.parts)))


def send_problems(database: Database, key: Ed25519PrivateKey, problems: list[str]) -> None:
    """Sent even if unchanged: after a restore, the broker may retain a newer report than the state remembers."""
    report = rule_records.CentralProblems(
        max(rule_records.SENT_PROBLEMS.load(database).number + 1, time.time_ns()), problems
    )
    payload = sign(key, PROBLEMS, msgspec.msgpack.encode(_Part(RULES_FORMAT, 0, 0, 0, msgspec.msgpack.encode(report))))
    outbox.enqueue(database, PROBLEMS, payload, "models", retain=True, subject=PROBLEMS)
    rule_records.SENT_PROBLEMS.save(database, report)


def take_problems(database: Database, signed_body: bytes) -> None:
    """Store a report whose signature has been checked, unless a later one has come."""
    report = msgspec.msgpack.decode(
        msgspec.msgpack.decode(signed_body, type=_Part).body, type=rule_records.CentralProblems
    )
    if report.number > rule_records.CENTRAL_PROBLEMS.load(database).number:
        rule_records.CENTRAL_PROBLEMS.save(database, report)


def take_part(database: Database, signed_body: bytes) -> None:
    """Store a part whose signature has been checked."""
    part, newest = msgspec.msgpack.decode(signed_body, type=_Part), rule_records.newest_release(database)
    require_format(part.format, RULES_FORMAT, CENTRAL)
    if part.part >= part.parts or part.release == rule_records.whole_release(database):
        return  # A retained copy, sent again on each connection.
    if part.release < newest:
        raise InputError(f"release {part.release} of the rules is older than release {newest}, which has come")
    rule_records.save_part(database, part.release, part.part, part.parts, part.body)


def received_rules(database: Database, release: int) -> Parsed:
    """The rules and tunings of a whole release."""
    try:
        # A state of format 2 holds a bare list.
        sent = msgspec.msgpack.decode(
            zstd.decompress(rule_records.body_of(database, release)), type=Parsed | list[Rule]
        )
        return Parsed(sent) if isinstance(sent, list) else sent
    except (msgspec.DecodeError, zstd.ZstdError) as error:
        return Parsed(notes=[Note("broken", CENTRAL, f"this release cannot read its rules: {error}")])
