"""Lists the files in the watched folders."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent.sources.watches import Watches
from agent.store.database import Database


def signature_of(status: os.stat_result) -> str:
    """Changes whenever the file does."""
    return f"{status.st_ino} {status.st_size} {status.st_ctime_ns}"


def status_of(path: bytes) -> os.stat_result | None:
    """None if nothing can be seen there. A link is not followed."""
    try:
        return os.lstat(path)
    except OSError:
        return None


def size_in(signature: str) -> int:
    """The size that a file had."""
    return int(signature.split()[1])


def state_prefix(database: Database) -> bytes:
    """How the paths in the state folder begin. They are never telemetry."""
    return os.fsencode((database.folder or Path("/dev/null")).resolve()) + b"/"


def walk(watches: Watches, ignored: bytes, unlisted: dict[bytes, str]) -> Iterator[tuple[bytes, os.stat_result] | None]:
    """Each watched path but folders, without following links, and None for each other one, so that a caller can pause.

    A folder that cannot be listed goes in `unlisted`, with the cause.
    """
    tops = [os.fsencode(root) for root in watches.roots]
    folders = tops.copy()
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    is_folder = entry.is_dir(follow_symlinks=False)
                    if is_folder and entry.path + b"/" != ignored and watches.lead_through(entry.path):
                        folders.append(entry.path)
                    if is_folder or not watches.covers(entry.path):
                        yield None
                        continue
                    try:
                        yield entry.path, entry.stat(follow_symlinks=False)
                    except FileNotFoundError:
                        continue
                    except OSError as error:
                        unlisted[folder] = str(error.strerror)
        except OSError as error:
            # A subfolder that has just been removed is no problem.
            if folder in tops or not isinstance(error, FileNotFoundError):
                unlisted[folder] = str(error.strerror)
