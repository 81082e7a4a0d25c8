"""Appends committed findings to findings.jsonl, exactly once even if the writer is killed midway."""

import os

from agent.store.database import Database

FINDINGS_FILE = "findings.jsonl"
ROTATE_AT_BYTES = 256 << 20


def flush_journal(database: Database) -> None:
    if database.folder is None or not database.value("SELECT 1 FROM journal LIMIT 1"):
        return
    path = database.folder / FINDINGS_FILE
    with database.transaction():
        data = b"".join(line for (line,) in database.execute("SELECT line FROM journal ORDER BY id"))
        recorded = database.setting("journal_size", 0)
        if recorded > ROTATE_AT_BYTES and path.exists() and path.stat().st_size == recorded:
            path.replace(path.with_name(f"{FINDINGS_FILE}.1"))
        with os.fdopen(database.open_private(FINDINGS_FILE), "r+b") as file:
            size = file.seek(0, os.SEEK_END)
            # Whatever lies past the recorded size was written by an attempt that did not get to commit.
            start = recorded if size >= recorded else 0
            written = os.pread(file.fileno(), min(size - start, len(data) + 1), start)
            file.write(data[len(written) :] if data.startswith(written) else data)
            file.flush()
            os.fsync(file.fileno())
            database.set_setting("journal_size", file.tell())
        database.execute("DELETE FROM journal")
