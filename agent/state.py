"""Opens a state folder, ready for use."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from agent.outputs.findings_file import flush_findings
from agent.store.database import Database, StorageError
from agent.store.heartbeat import daemon_is_alive
from agent.store.migrations import migrate
from agent.triage.labels.suppressing import release_expired
from agent.triage.upgrade import derive_again


def open_state(folder: Path | None, create: bool = False) -> Database:
    """A state of an earlier format is migrated first. With no folder, the state lives in memory."""
    return Database(folder, create, partial(migrate, derive_again=derive_again))


def open_for_analyst(folder: Path, create: bool = False) -> Database:
    """Like `open_state`, but with no daemon there, expired suppressions are released and owed findings written."""
    database = open_state(folder, create)
    if not daemon_is_alive(folder):
        # `status` must still be able to say that the disk is full or the database damaged.
        with suppress(StorageError, OSError):
            release_expired(database)
            flush_findings(database)
    return database
