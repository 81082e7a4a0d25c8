"""Sets a file aside once the daemon has died twice of reading it.

A death rolls the transaction back, so what is being read is noted in a file beside the database. A file is blamed if
the daemon crashed while reading it, or was killed while it was held in memory and large enough to fill that. A kill at
any other time says nothing about a file: reading a log takes little memory, and must go on however often the daemon is
killed.
"""

import atexit
import faulthandler
import logging
import os
from contextlib import suppress
from typing import IO

import msgspec

from agent.sources.cursors import window_digest
from agent.store.database import Database

log = logging.getLogger("vedette")

DEATHS_TO_SET_ASIDE = 2
_NOTES_FILE, _CRASH_FILE = "reading.notes", "crash.txt"
_LENGTH_BYTES = 4


class FileVersion(msgspec.Struct, frozen=True):
    """A file as it was when it was opened. It is still that file after it has grown."""

    path: bytes
    inode: int
    size: int
    window: bytes


class _Suspect(msgspec.Struct):
    version: FileVersion
    deaths: int = 0
    was_named: bool = False


class _Notes(msgspec.Struct):
    reading: FileVersion | None = None
    filling_memory: FileVersion | None = None
    suspects: dict[bytes, _Suspect] = {}


def version_of(file: IO[bytes], path: bytes, status: os.stat_result) -> FileVersion:
    """How to know an open file again."""
    return FileVersion(path, status.st_ino, status.st_size, window_digest(file, status.st_size))


class CrashGuard:
    """Blames the file that the last daemon died of, if any. `close` says that this one did not die."""

    def __init__(self, database: Database) -> None:
        self._notes_file, self._crash_file = database.open_private(_NOTES_FILE), database.open_private(_CRASH_FILE)
        self._notes = self._load()
        crash = os.pread(self._crash_file, 4096, 0).decode(errors="replace").strip()
        blamed = (self._notes.reading if crash else None) or self._notes.filling_memory
        if blamed:
            log.warning("the daemon died while reading %s: %s", os.fsdecode(blamed.path), crash or "it was killed")
            self._notes.suspects.setdefault(blamed.path, _Suspect(blamed)).deaths += 1
        self._notes.reading = self._notes.filling_memory = None
        self._write()
        os.ftruncate(self._crash_file, 0)
        atexit.register(self._note_uncaught_error)
        self._handles_faults = not faulthandler.is_enabled()
        if self._handles_faults:
            faulthandler.enable(self._crash_file, all_threads=False)

    def note(self, reading: FileVersion | None, filling_memory: FileVersion | None) -> None:
        """Say which file the next step reads, and which one is taking ever more memory."""
        notes = self._notes
        if (reading, filling_memory) != (notes.reading, notes.filling_memory):
            notes.reading, notes.filling_memory = reading, filling_memory
            self._write()

    def is_set_aside(self, file: IO[bytes], version: FileVersion) -> bool:
        """Whether this file must not be read. Another file under its name starts with a clean record."""
        suspect = self._notes.suspects.get(version.path)
        if suspect is None:
            return False
        known = suspect.version
        if known.inode != version.inode or window_digest(file, known.size) != known.window:
            self.forget(version.path)
            return False
        return suspect.deaths >= DEATHS_TO_SET_ASIDE

    def name_once(self, path: bytes) -> bool:
        """True the first time that it is asked of a file that is set aside."""
        suspect = self._notes.suspects[path]
        is_first, suspect.was_named = not suspect.was_named, True
        self._write()
        return is_first

    def paths_set_aside(self) -> list[bytes]:
        """The files that are not being read."""
        return [path for path, suspect in self._notes.suspects.items() if suspect.deaths >= DEATHS_TO_SET_ASIDE]

    def forget(self, path: bytes) -> None:
        """The file has been read through, or has gone."""
        if self._notes.suspects.pop(path, None):
            self._write()

    def close(self) -> None:
        """It may be called twice."""
        if self._notes_file < 0:
            return
        self.note(None, None)
        atexit.unregister(self._note_uncaught_error)
        if self._handles_faults:
            faulthandler.disable()
        os.close(self._notes_file)
        os.close(self._crash_file)
        self._notes_file = -1

    def _note_uncaught_error(self) -> None:
        with suppress(OSError):
            os.write(self._crash_file, b"an error that was not caught")

    def _load(self) -> _Notes:
        length = int.from_bytes(os.pread(self._notes_file, _LENGTH_BYTES, 0))
        length = min(length, os.fstat(self._notes_file).st_size)
        try:
            return msgspec.msgpack.decode(os.pread(self._notes_file, length, _LENGTH_BYTES), type=_Notes)
        except msgspec.DecodeError:
            return _Notes()  # It is new, or a power cut tore it.

    def _write(self) -> None:
        """One write in place, which outlives the process. A full disk is reported by the database."""
        encoded = msgspec.msgpack.encode(self._notes)
        with suppress(OSError):
            os.pwrite(self._notes_file, len(encoded).to_bytes(_LENGTH_BYTES) + encoded, 0)
