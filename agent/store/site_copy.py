"""A copy in memory of what a site knows. The state that it is taken from is only read."""

import sqlite3
import tempfile
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from agent.store.database import DATABASE_FILE, STATE_FORMAT, Database
from feature_spec.errors import InputError

# What the site has read, found and sent. With these, an input that it has seen would not be judged afresh.
_LEFT_OUT = {
    *("files", "cursors", "messages", "topics", "event_digests", "rejections", "counters", "scores", "sample"),
    *("hosts", "correlation_groups", "processes", "process_settings", "cases", "case_bodies", "queue"),
    *("reports", "report_bodies", "allowed"),
    *("findings", "ties", "incidents", "marks", "campaign_members", "journal", "outbox", "rule_matches"),
    *("sandboxes", "sandbox_tasks", "label_copies"),
}
# Each is several tables, whose names begin with its own.
_INDEXES = ("finding_text", "report_text", "report_terms")


def copy_of_site(folder: Path, upgrade: Callable[[Path], None]) -> Database:
    """Its history, labels, suppressions and settings. `upgrade` is given a folder with a copy of an older state."""
    file = folder / DATABASE_FILE
    if not file.is_file():
        raise InputError(f"there is no state in {folder}")
    written = file.stat().st_mtime_ns
    # Even a reader would leave a write-ahead log behind where there is none.
    is_at_rest = not Path(f"{file}-wal").exists()
    address = f"{file.absolute().as_uri()}?{'immutable=1' if is_at_rest else 'mode=ro'}"
    with closing(sqlite3.connect(address, uri=True, timeout=30, isolation_level=None)) as source:
        source.execute("BEGIN")
        is_current = source.execute("PRAGMA user_version").fetchone()[0] == STATE_FORMAT
        copy = _in_memory(source) if is_current else _upgraded(source, folder, upgrade)
    return copy_of_site(folder, upgrade) if is_at_rest and file.stat().st_mtime_ns != written else copy


def _in_memory(source: sqlite3.Connection) -> Database:
    copy = Database(None)
    names = copy.column("SELECT name FROM sqlite_master WHERE type = 'table'")
    tables = [name for name in names if not name.startswith(_INDEXES)]
    # Rows may refer to those that are left out.
    copy.execute("PRAGMA foreign_keys = OFF")
    with copy.transaction():
        for table in sorted(set(tables) - _LEFT_OUT - {"sqlite_sequence"}):
            rows = source.execute(f"SELECT * FROM {table}")
            names = [column[0] for column in rows.description]
            copy.execute_many(f"REPLACE INTO {table} ({', '.join(names)}) VALUES ({', '.join('?' * len(names))})", rows)
    return copy


def _upgraded(source: sqlite3.Connection, folder: Path, upgrade: Callable[[Path], None]) -> Database:
    with tempfile.TemporaryDirectory(prefix="vedette-") as scratch:
        with closing(sqlite3.connect(Path(scratch, DATABASE_FILE), isolation_level=None)) as whole:
            source.backup(whole)
            whole.execute("PRAGMA journal_mode = WAL")
        try:
            upgrade(Path(scratch))
        except InputError as error:
            raise InputError(str(error).replace(scratch, str(folder))) from error
        return copy_of_site(Path(scratch), upgrade)
