"""Brings a state of an earlier format up to date, wholly or not at all."""

import logging
import os
from collections.abc import Callable

from agent.store import private_files
from agent.store.database import DATABASE_FILE, STATE_FORMAT, Database
from agent.store.migrations import state_1, state_2
from feature_spec.errors import InputError

log = logging.getLogger("vedette")

# By the format that each starts from. A step changes how things are stored, and never what they mean.
STEPS: dict[int, Callable[[Database], None]] = {1: state_1.upgrade, 2: state_2.upgrade}


def migrate(database: Database, derive_again: Callable[[Database], None]) -> None:
    """Keep a copy of the database, then run each step and `derive_again` in one transaction."""
    lock = private_files.wait_for_lock(database.path("upgrade.lock"))
    try:
        found = database.format
        if found >= STATE_FORMAT:
            return  # Another process did it while we waited.
        if private_files.is_locked(database.path(private_files.READER_LOCK)):
            raise InputError(
                f"the state in {database.folder} must be upgraded from format {found}, "
                "but an earlier release is still running on it; stop that first"
            )
        copy = database.path(f"{DATABASE_FILE}.format-{found}")
        log.info("upgrading the state from format %s to %s; the old database is kept as %s", found, STATE_FORMAT, copy)
        unfinished = database.path(f"{DATABASE_FILE}.unfinished")
        for leftover in database.path().glob(f"{unfinished.name}*"):
            leftover.unlink()
        database.copy_to(unfinished)
        private_files.move_into_place(unfinished, copy)
        _run_steps(database, found, derive_again)
    finally:
        os.close(lock)


def _run_steps(database: Database, found: int, derive_again: Callable[[Database], None]) -> None:
    # A step may mask text again, and then the old text must not linger in free pages or in the log.
    database.execute("PRAGMA secure_delete = ON")
    try:
        with database.transaction():
            for number in range(found, STATE_FORMAT):
                STEPS[number](database)
            derive_again(database)
            database.execute(f"PRAGMA user_version = {STATE_FORMAT}")
    except (ValueError, LookupError) as error:
        raise InputError(f"the state in {database.folder} is damaged, and was left as it is: {error}") from error
    database.execute("PRAGMA secure_delete = OFF")
    database.execute("VACUUM")
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
