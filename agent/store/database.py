"""Opens the state folder, keeps it private, and runs transactions."""

import fcntl
import os
import sqlite3
import stat
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson

from feature_spec.errors import InputError

STATE_FORMAT = 1
DATABASE_FILE = "state.db"
_LOCK_FILE = "daemon.lock"


class Database:
    """With no folder, the state lives in memory."""

    def __init__(self, folder: Path | None, create: bool = True) -> None:
        self.folder = folder
        self._depth = 0
        try:
            if folder is not None:
                if not create and not (folder / DATABASE_FILE).exists():
                    raise InputError(f"there is no state in {folder}; start `vedette run` first, or give --state")
                _make_private_folder(folder)
                if not (folder / DATABASE_FILE).exists():
                    # Only a new file: closing any descriptor of an open database would drop SQLite's locks on it.
                    os.close(self.open_private(DATABASE_FILE))
            path = folder / DATABASE_FILE if folder else ":memory:"
            self._connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
            self._connection.row_factory = sqlite3.Row
            self._prepare()
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"the state in {folder} cannot be opened: {error}") from error

    def _prepare(self) -> None:
        self.execute("PRAGMA foreign_keys = ON")
        # A message is acknowledged after its commit, so the commit must survive a power cut.
        self.execute("PRAGMA synchronous = FULL")
        self.execute("PRAGMA journal_size_limit = 67108864")
        if self.value("PRAGMA user_version") == 0:
            self.execute("PRAGMA journal_mode = WAL")
            with self.transaction():
                if self.value("PRAGMA user_version") == 0:
                    for path in sorted(Path(__file__).with_name("schema").glob("*.sql")):
                        for statement in path.read_text().split(";\n"):
                            self.execute(statement)
                    self.set_setting("state_id", os.urandom(6).hex())
                    self.execute(f"PRAGMA user_version = {STATE_FORMAT}")
        found = self.value("PRAGMA user_version")
        if found != STATE_FORMAT:
            raise InputError(f"the state in {self.folder} has format {found}; this release reads format {STATE_FORMAT}")

    def close(self) -> None:
        self._connection.close()

    @property
    def in_transaction(self) -> bool:
        return self._depth > 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """An inner transaction joins the outer one."""
        if not self._depth:
            self.execute("BEGIN IMMEDIATE")
        self._depth += 1
        try:
            yield
            if self._depth == 1:
                self.execute("COMMIT")
        finally:
            self._depth -= 1
            if not self._depth and self._connection.in_transaction:
                self.execute("ROLLBACK")

    def execute(self, statement: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        return self._connection.execute(statement, parameters)

    def execute_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        self._connection.executemany(statement, rows)

    def rows(self, statement: str, *parameters: Any) -> list[sqlite3.Row]:
        return self.execute(statement, parameters).fetchall()

    def row(self, statement: str, *parameters: Any) -> sqlite3.Row | None:
        return next(iter(self.rows(statement, *parameters)), None)

    def value(self, statement: str, *parameters: Any) -> Any:
        row = self.row(statement, *parameters)
        return None if row is None else row[0]

    def put(self, table: str, **columns: Any) -> int:
        """Insert a row, or update the one with its key. The names come from our code, never from input."""
        names = ", ".join(columns)
        updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
        places = ", ".join("?" * len(columns))
        statement = f"INSERT INTO {table} ({names}) VALUES ({places}) ON CONFLICT DO UPDATE SET {updates}"
        return self.execute(statement, tuple(columns.values())).lastrowid or 0

    def setting(self, name: str, default: Any = None) -> Any:
        stored = self.value("SELECT value FROM settings WHERE name = ?", name)
        return default if stored is None else orjson.loads(stored)

    def set_setting(self, name: str, value: object) -> None:
        self.put("settings", name=name, value=orjson.dumps(value))

    def count(self, counts: Mapping[str, int]) -> None:
        statement = "INSERT INTO counters VALUES (?, ?) ON CONFLICT DO UPDATE SET value = value + excluded.value"
        self.execute_many(statement, ((name, count) for name, count in counts.items() if count))

    def counters(self) -> dict[str, int]:
        return dict(map(tuple, self.rows("SELECT name, value FROM counters ORDER BY name")))

    @property
    def file_mode(self) -> int:
        """Analysts share the state through the folder's group, if its setgid bit says so."""
        assert self.folder is not None
        return 0o660 if self.folder.stat().st_mode & stat.S_ISGID else 0o600

    def make_folder(self, path: Path) -> None:
        """Not by chmod, which would clear the inherited setgid bit. The units forbid setting it."""
        umask = os.umask(0)
        try:
            path.mkdir(self.file_mode | (self.file_mode & 0o440) >> 2, exist_ok=True)
        finally:
            os.umask(umask)

    def open_private(self, name: str) -> int:
        assert self.folder is not None
        descriptor = os.open(self.folder / name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        if os.fstat(descriptor).st_uid == os.geteuid():
            os.fchmod(descriptor, self.file_mode)
        return descriptor

    def lock(self, name: str = _LOCK_FILE, holder: str = "daemon or replay") -> int:
        """Held until the descriptor is closed or the process ends."""
        descriptor = self.open_private(name)
        # `daemon_is_running` holds the lock for an instant, so one refusal proves nothing.
        for _ in range(10):
            if _try_lock(descriptor, fcntl.LOCK_EX):
                return descriptor
            time.sleep(0.05)
        os.close(descriptor)
        raise InputError(f"another {holder} is already using the state in {self.folder}")

    def daemon_is_running(self) -> bool:
        descriptor = self.open_private(_LOCK_FILE)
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


def _make_private_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # A folder that holds other things is not ours to close; every file that we put in it is private all the same.
    status = folder.stat()
    if status.st_uid == os.geteuid() and not any(folder.iterdir()):
        private = 0o2770 if status.st_mode & stat.S_ISGID else 0o700
        if stat.S_IMODE(status.st_mode) != private:
            folder.chmod(private)
