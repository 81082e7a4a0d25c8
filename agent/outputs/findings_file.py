"""Appends what was committed to the output files, exactly once even if the writer is killed midway."""

import os
from itertools import count
from pathlib import Path

from agent.store import counters, journal
from agent.store.database import Database
from agent.store.settings import FILE_SIZES

FINDINGS_FILE, INCIDENTS_FILE, VERDICTS_FILE = LOG_FILES = ("findings.jsonl", "incidents.jsonl", "verdicts.jsonl")
ROTATE_AT_BYTES = 256 << 20


def flush_findings(database: Database) -> None:
    """Append what is owed. Inside a transaction it waits, since what is not committed must not be told."""
    if database.folder is None or database.in_transaction or not journal.files_owed(database):
        return
    with database.transaction():
        sizes = FILE_SIZES.load(database)
        for name in journal.files_owed(database):
            sizes[name] = _append(database, name, sizes.get(name, 0))
        FILE_SIZES.save(database, sizes)


def _append(database: Database, name: str, recorded: int) -> int:
    """Returns the file's new size."""
    path, data = database.path(name), journal.take_lines(database, name)
    if recorded > ROTATE_AT_BYTES and path.exists() and path.stat().st_size == recorded:
        _rotate(path)
        counters.add(database, {"findings_file.rotated": 1})
    with os.fdopen(database.open_private(name), "r+b") as file:
        size = file.seek(0, os.SEEK_END)
        # Whatever lies past the recorded size was written by an attempt that did not get to commit.
        start = recorded if size >= recorded else 0
        written = os.pread(file.fileno(), min(size - start, len(data) + 1), start)
        file.write(data[len(written) :] if data.startswith(written) else data)
        file.flush()
        os.fsync(file.fileno())
        return file.tell()


def _rotate(path: Path) -> None:
    """The full file becomes `.1`, and each earlier one moves up a number."""

    def numbered(number: int) -> Path:
        return path.with_name(f"{path.name}.{number}") if number else path

    first_free = next(number for number in count(1) if not numbered(number).exists())
    for number in range(first_free, 0, -1):
        numbered(number - 1).rename(numbered(number))


def delete_old_files(database: Database, written_before: float, most_kept: int) -> tuple[int, int]:
    """Delete rotated files. Returns how many were old, and how many more went only because there were too many."""
    old, too_many = [], []
    for name in LOG_FILES:
        rotated = [path for path in database.path().glob(f"{name}.*") if path.suffix[1:].isdigit()]
        old += [path for path in rotated if path.stat().st_mtime < written_before]
        too_many += sorted(set(rotated) - set(old), key=lambda path: int(path.suffix[1:]))[most_kept:]
    for path in (*old, *too_many):
        path.unlink()
    return len(old), len(too_many)
