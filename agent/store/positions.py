"""Where reading stands: finished files, positions in logs, messages seen, and what each topic left open."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from agent.store.database import Database
from feature_spec.day import DAY_SECONDS
from feature_spec.reading.checkpoint import Checkpoint

MAX_ORPHANED_CURSORS = 20_000
MESSAGE_DIGEST_BYTES = 12
_MAX_CURSORS_PER_FILE = 100
_TOPIC_SECONDS = 7 * DAY_SECONDS
_CANDIDATES = 20


class Fingerprint(msgspec.Struct):
    """Recognises the bytes that have been read, without holding any of them."""

    length: int = 0
    checksum: int = 0
    # Digests of the first bytes at several lengths, and of the last bytes.
    heads: list[bytes] = []
    window: bytes = b""
    # The length and checksum at earlier places, by which a shorter copy is known.
    waypoints: list[tuple[int, int]] = []
    # Where runs of zeros were passed over.
    gaps: list[int] = []
    # An export may be rewritten anywhere, so its ends say nothing about the rest.
    of_export: bool = False
    # The ids of the positions in the parts of the same log that came just before. What they gave is no overlap.
    follows: list[int] = []


@dataclass
class Cursor:
    """A position in one file or archive member. Its checkpoint can be large, and is loaded apart."""

    # The inode and archive member that the position belongs to.
    owner: bytes
    path: bytes
    fingerprint: Fingerprint
    id: int | None = None


def finished_files(database: Database) -> dict[bytes, str]:
    """Each file that was read to its end, with the signature that it had then."""
    return dict(map(tuple, database.execute("SELECT path, signature FROM files")))


def finish_file(database: Database, path: bytes, signature: str) -> None:
    """Note that this version of a file needs no more reading."""
    database.put("files", path=path, signature=signature)


def forget_files(database: Database, paths: Iterable[bytes]) -> None:
    """Forget files that have gone. Their cursors stay, in case they come back renamed or compressed."""
    database.execute_many("DELETE FROM files WHERE path = ?", ((path,) for path in paths))


def save_cursor(database: Database, cursor: Cursor, checkpoint: Checkpoint) -> None:
    """Store a position, and give a new cursor its id."""
    number = database.put(
        "cursors",
        id=cursor.id,
        owner=cursor.owner,
        path=cursor.path,
        head=cursor.fingerprint.heads[-1],
        updated=time.time(),
        fingerprint=msgspec.msgpack.encode(cursor.fingerprint),
        checkpoint=msgspec.msgpack.encode(checkpoint),
    )
    cursor.id = cursor.id or number


def checkpoint_of(database: Database, cursor: Cursor) -> Checkpoint | None:
    """What the decoder knew at a stored position, or None if that has moved since the cursor was loaded."""
    row = database.row("SELECT fingerprint, checkpoint FROM cursors WHERE id = ?", cursor.id)
    if row is None or msgspec.msgpack.decode(row[0], type=Fingerprint) != cursor.fingerprint:
        return None
    return msgspec.msgpack.decode(row[1], type=Checkpoint)


def cursors_of(database: Database, owner: bytes) -> list[Cursor]:
    """The latest positions in one file."""
    return _cursors(database, "owner = ?", owner)


def cursors_with_head(database: Database, head: bytes) -> list[Cursor]:
    """The latest positions in any file whose first bytes have this digest."""
    return _cursors(database, "head = ?", head)


def _cursors(database: Database, condition: str, *parameters: object) -> list[Cursor]:
    query = f"SELECT owner, path, fingerprint, id FROM cursors WHERE {condition} ORDER BY updated DESC LIMIT ?"
    return [
        Cursor(owner, path, msgspec.msgpack.decode(fingerprint, type=Fingerprint), number)
        for owner, path, fingerprint, number in database.rows(query, *parameters, _CANDIDATES)
    ]


def message_digests(database: Database) -> list[bytes]:
    """The digests of the latest MQTT messages, oldest first."""
    packed = b"".join(database.column("SELECT digest FROM messages ORDER BY id"))
    return [packed[start : start + MESSAGE_DIGEST_BYTES] for start in range(0, len(packed), MESSAGE_DIGEST_BYTES)]


def add_message_digests(database: Database, digests: list[bytes], keep: int) -> None:
    """Add digests as one row, and drop the rows before the latest `keep`. An id counts all the digests up to it."""
    statement = "INSERT INTO messages SELECT coalesce(max(id), 0) + ?, ? FROM messages"
    count = database.execute(statement, (len(digests), b"".join(digests))).lastrowid or 0
    database.execute("DELETE FROM messages WHERE id <= ?", (count - keep,))


def forget_message_digests(database: Database) -> None:
    """Forget every message."""
    database.execute("DELETE FROM messages")


def topic_states(database: Database) -> dict[str, dict[str, bytes]]:
    """What each topic's messages have left for its next one."""
    rows = database.execute("SELECT topic, states FROM topics")
    return {topic: msgspec.msgpack.decode(stored, type=dict[str, bytes]) for topic, stored in rows}


def save_topic(database: Database, topic: str, states: dict[str, bytes]) -> None:
    """Store what a topic has left for its next message."""
    database.put("topics", topic=topic, updated=time.time(), states=msgspec.msgpack.encode(states))


def forget_topic(database: Database, topic: str) -> None:
    """Forget a topic that has left nothing open."""
    database.execute("DELETE FROM topics WHERE topic = ?", (topic,))


def prune_positions(database: Database) -> None:
    """Keep these tables bounded. Call it in a transaction."""
    database.execute("DELETE FROM topics WHERE updated < ?", (time.time() - _TOPIC_SECONDS,))
    orphans = "SELECT id FROM cursors WHERE path NOT IN (SELECT path FROM files) ORDER BY updated DESC"
    database.execute(f"DELETE FROM cursors WHERE id IN ({orphans} LIMIT -1 OFFSET ?)", (MAX_ORPHANED_CURSORS,))
    # A log that is truncated in place leaves a position behind at each rotation.
    ranked = "SELECT id, row_number() OVER (PARTITION BY owner, path ORDER BY updated DESC) AS age FROM cursors"
    database.execute(
        f"DELETE FROM cursors WHERE id IN (SELECT id FROM ({ranked}) WHERE age > ?)", (_MAX_CURSORS_PER_FILE,)
    )
