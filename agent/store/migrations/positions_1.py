"""Brings the read positions of state format 1 to their present shape."""

import msgspec

from agent.store.database import Database

_STATEMENTS = (
    "ALTER TABLE cursors RENAME COLUMN mark TO fingerprint",
    "ALTER TABLE topics RENAME COLUMN checkpoint TO states",
    """CREATE TABLE event_digests (
    id INTEGER PRIMARY KEY, host TEXT NOT NULL, first REAL NOT NULL, last REAL NOT NULL, input_id INTEGER NOT NULL,
    digests BLOB NOT NULL
)""",
    "CREATE INDEX event_digests_by_time ON event_digests (host, last, first, input_id)",
)


def upgrade_positions(database: Database) -> None:
    """Runs inside the caller's transaction."""
    from feature_spec.formats.checkpoint_1 import upgrade_checkpoint, upgrade_stream_states, was_export

    for statement in _STATEMENTS:
        database.execute(statement)
    for number in database.column("SELECT id FROM cursors"):
        path, fingerprint, stored = database.rows(
            "SELECT path, fingerprint, checkpoint FROM cursors WHERE id = ?", number
        )[0]
        checkpoint = upgrade_checkpoint(stored)
        if checkpoint is None:
            # It was refused by its first bytes alone, so it gets another look.
            database.execute("DELETE FROM cursors WHERE id = ?", (number,))
            database.execute("DELETE FROM files WHERE path = ?", (path,))
            continue
        fields = msgspec.msgpack.decode(fingerprint) | {"of_export": was_export(stored)}
        database.execute(
            "UPDATE cursors SET fingerprint = ?, checkpoint = ? WHERE id = ?",
            (msgspec.msgpack.encode(fields), msgspec.msgpack.encode(checkpoint), number),
        )
    for topic, stored in database.rows("SELECT topic, states FROM topics"):
        states = msgspec.msgpack.encode(upgrade_stream_states(stored))
        database.execute("UPDATE topics SET states = ? WHERE topic = ?", (states, topic))
