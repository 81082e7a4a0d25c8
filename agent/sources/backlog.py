"""How much waits in the watched folders, worked out without a running daemon."""

import os
import stat
from pathlib import Path

from agent.sources.cursors import ends_alike, owner_of
from agent.sources.folders import signature_of, state_prefix, walk
from agent.sources.watches import Watches
from agent.store import positions
from agent.store.database import Database


def unread_bytes(database: Database, watched: list[Path]) -> int | None:
    """The bytes that no stored position covers, or None if a folder cannot be listed. It writes nothing."""
    finished = positions.finished_files(database)
    unlisted: dict[bytes, str] = {}
    waiting = 0
    for path, status in filter(None, walk(Watches(watched), state_prefix(database), unlisted)):
        if stat.S_ISREG(status.st_mode) and finished.get(path) != signature_of(status):
            waiting += status.st_size - _bytes_read(database, path, status)
    return None if unlisted else waiting


def _bytes_read(database: Database, path: bytes, status: os.stat_result) -> int:
    cursors = positions.cursors_of(database, owner_of(status, ""))
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return max((one.fingerprint.length for one in cursors if ends_alike(file, one.fingerprint)), default=0)
    except OSError:
        return 0
