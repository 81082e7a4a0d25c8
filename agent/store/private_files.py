"""Files and locks in the state folder, which only its owner, or its group, may read."""

import fcntl
import os
import stat
import time
from pathlib import Path

from feature_spec.errors import InputError

# Whoever holds this lock may move the read positions and the process table.
READER_LOCK = "daemon.lock"


def make_state_folder(folder: Path) -> None:
    """Create the folder if need be, and close it to others."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that holds other things is not ours to close; every file that we put in it is private all the same.
    status = folder.stat()
    if status.st_uid == os.geteuid() and not any(folder.iterdir()):
        private = 0o2770 if status.st_mode & stat.S_ISGID else 0o700
        if stat.S_IMODE(status.st_mode) != private:
            folder.chmod(private)


def file_mode(folder: Path) -> int:
    """Analysts share the state through the folder's group, if its setgid bit says so."""
    return 0o660 if folder.stat().st_mode & stat.S_ISGID else 0o600


def make_subfolder(path: Path) -> None:
    """A folder as private as its parent. Not by chmod, which would clear the setgid bit that the units cannot set."""
    mode = 0o770 if path.parent.stat().st_mode & stat.S_ISGID else 0o700
    umask = os.umask(0)
    try:
        path.mkdir(mode, exist_ok=True)
    finally:
        os.umask(umask)


def open_private(path: Path) -> int:
    """A descriptor for reading and writing. The file is created if it is absent."""
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    if os.fstat(descriptor).st_uid == os.geteuid():
        os.fchmod(descriptor, file_mode(path.parent))
    return descriptor


def move_into_place(finished: Path, target: Path) -> None:
    """Rename a finished file so that, after a power cut, `target` is whole or as it was."""
    _sync(finished)
    finished.replace(target)
    _sync(target.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def lock(path: Path, holder: str) -> int:
    """Take a lock, or say that another `holder` has it. It lasts until the descriptor is closed or the process ends."""
    descriptor = open_private(path)
    # `is_locked` holds the lock for an instant, so one refusal proves nothing.
    for _ in range(10):
        if _try_lock(descriptor, fcntl.LOCK_EX):
            return descriptor
        time.sleep(0.05)
    os.close(descriptor)
    raise InputError(f"another {holder} is already using the state in {path.parent}")


def wait_for_lock(path: Path) -> int:
    """Like `lock`, but waits for its turn."""
    descriptor = open_private(path)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def is_locked(path: Path) -> bool:
    """Whether some process holds the lock now."""
    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    except FileNotFoundError:
        return False
    try:
        return not _try_lock(descriptor, fcntl.LOCK_SH)
    finally:
        os.close(descriptor)


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
