"""The connection to the state database, and its transactions."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agent.store import private_files
from feature_spec.errors import InputError

STATE_FORMAT = 3
# The first with the trigram index, and that of RHEL 9.
OLDEST_SQLITE = (3, 34)
DATABASE_FILE = "state.db"
SCHEMA = Path(__file__).with_name("schema")

Record = TypeVar("Record")


class StateReplaced(Exception):
    """A backup was restored under a process whose memory was built from the state before."""


class DamagedState(InputError):
    """The database's file is too damaged to open."""


# What any use of a database may raise: a full disk, a lock that is held too long, damage.
StorageError = sqlite3.DatabaseError


def is_damage(error: BaseException) -> bool:
    """Whether SQLite says that the file itself is unsound."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def describe_damage(found: object) -> str:
    """What to tell the user when SQLite finds the file damaged."""
    return f"the state database is damaged ({found}); go back to a backup with `vedette restore`"


def may_pass(error: BaseException) -> bool:
    """Whether it is the kind of failure that ends when space is freed or a lock is given up."""
    return isinstance(error, sqlite3.OperationalError | OSError)


class Database:
    """An open state. With no folder it lives in memory. `upgrade` is called on a state of an earlier format."""

    def __init__(
        self, folder: Path | None, create: bool = True, upgrade: "Callable[[Database], None] | None" = None
    ) -> None:
        self.folder = folder
        self._depth = 0
        self._expected_restore: bytes | None = None
        self._upserts: dict[tuple[str, ...], str] = {}
        _require_sqlite()
        try:
            self._connection = _connect(folder, create)
            try:
                self._prepare(upgrade)
            except BaseException:
                self.close()
                raise
        except (OSError, sqlite3.Error) as error:
            if is_damage(error):
                raise DamagedState(f"{folder}: {describe_damage(error)}") from error
            raise InputError(f"the state in {folder} cannot be opened: {error}") from error

    def _prepare(self, upgrade: "Callable[[Database], None] | None") -> None:
        self.execute("PRAGMA foreign_keys = ON")
        # A message is acknowledged after its commit, so the commit must survive a power cut.
        self.execute("PRAGMA synchronous = FULL")
        self.execute("PRAGMA journal_size_limit = 4194304")
        if self.format == 0:
            raise DamagedState(f"{self.folder}: {describe_damage('it is empty')}")
        if self.format < STATE_FORMAT and upgrade:
            upgrade(self)
        if self.format != STATE_FORMAT:
            raise InputError(
                f"the state in {self.folder} has format {self.format}; this release reads format {STATE_FORMAT}"
            )

    def close(self) -> None:
        """End the connection."""
        self._connection.close()

    @property
    def format(self) -> int:
        """The number of the stored format; 0 for an empty file."""
        return self.value("PRAGMA user_version")

    @property
    def outside_writes(self) -> int:
        """A number that changes whenever another connection commits."""
        return self.value("PRAGMA data_version")

    @property
    def in_transaction(self) -> bool:
        """Whether `transaction` has been entered."""
        return self._depth > 0

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All of the block's writes, or none. An inner transaction joins the outer one."""
        if not self._depth:
            self.execute("BEGIN IMMEDIATE")
        self._depth += 1
        try:
            if self._depth == 1:
                self.require_not_restored()
            yield
            if self._depth == 1:
                self.execute("COMMIT")
        finally:
            self._depth -= 1
            if not self._depth and self._connection.in_transaction:
                self.execute("ROLLBACK")

    def notice_restores(self) -> None:
        """From now on, a transaction raises StateReplaced once a backup has been restored."""
        self._expected_restore = self._last_restore()

    def require_not_restored(self) -> None:
        """Raise StateReplaced if a backup has been restored since `notice_restores`."""
        if self._expected_restore is not None and self._last_restore() != self._expected_restore:
            raise StateReplaced(f"a backup was restored into {self.folder} meanwhile")

    def _last_restore(self) -> bytes:
        return self.value("SELECT value FROM settings WHERE name = 'restored_at'") or b""

    def copy_to(self, other: "Database | Path") -> None:
        """Replace a database, or write a new file, with this one as it stands at one instant."""
        if isinstance(other, Database):
            self._connection.backup(other._connection)
            return
        os.close(private_files.open_private(other))
        with closing(sqlite3.connect(other)) as copy:
            self._connection.backup(copy)

    def damage(self) -> str:
        """What SQLite finds wrong with the file, or nothing. It reads every page."""
        try:
            found = self.value("PRAGMA quick_check(1)")
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            found = str(error)
        return "" if found == "ok" else found.splitlines()[-1]

    def run_script(self, path: Path) -> None:
        """Run a file of statements. Unlike `executescript`, this stays inside the open transaction."""
        for statement in path.read_text().split(";\n"):
            self.execute(statement)

    def execute(self, statement: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> sqlite3.Cursor:
        """Run one statement."""
        return self._connection.execute(statement, parameters)

    def execute_many(self, statement: str, rows: Iterable[Sequence[Any]]) -> None:
        """Run one statement for each row of parameters."""
        self._connection.executemany(statement, rows)

    def rows(self, statement: str, *parameters: Any) -> list[sqlite3.Row]:
        """All the rows of a query."""
        return self.execute(statement, parameters).fetchall()

    def row(self, statement: str, *parameters: Any) -> sqlite3.Row | None:
        """The first row of a query, if it has one."""
        return next(iter(self.rows(statement, *parameters)), None)

    def value(self, statement: str, *parameters: Any) -> Any:
        """The first value of a query's first row, or None."""
        row = self.row(statement, *parameters)
        return None if row is None else row[0]

    def column(self, statement: str, *parameters: Any) -> list[Any]:
        """The first value of each row of a query."""
        return [row[0] for row in self.execute(statement, parameters)]

    def integers(self, statement: str, *parameters: Any) -> list[int]:
        """`column` for a query that gives very many whole numbers. It takes a third of the time."""
        return msgspec.json.decode(
            self.value(f"WITH found(n) AS ({statement} LIMIT -1) SELECT json_group_array(n) FROM found", *parameters)
        )

    def records(self, kind: type[Record], statement: str, *parameters: Any) -> list[Record]:
        """A query's rows as records whose fields have the columns' names. Other columns are ignored."""
        cursor = self.execute(statement, parameters)
        names = [column[0] for column in cursor.description]
        return [msgspec.convert(dict(zip(names, row, strict=True)), kind, strict=False) for row in cursor]

    def record(self, kind: type[Record], statement: str, *parameters: Any) -> Record | None:
        """The first of `records`, if there is one."""
        return next(iter(self.records(kind, statement, *parameters)), None)

    def put(self, table: str, **columns: Any) -> int:
        """Insert a row, or update the one with its key. The names come from our code, never from input."""
        return self.execute(self.upsert(table, *columns), tuple(columns.values())).lastrowid or 0

    def upsert(self, table: str, *columns: str) -> str:
        """The statement that `put` runs. A row that is given without any key is always new."""
        if (table, *columns) not in self._upserts:
            statement = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({', '.join('?' * len(columns))})"
            if key := next((key for key in self._keys_of(table) if set(key) <= set(columns)), None):
                updates = ", ".join(f"{name} = excluded.{name}" for name in columns)
                statement += f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {updates}"
            self._upserts[table, *columns] = statement
        return self._upserts[table, *columns]

    def _keys_of(self, table: str) -> Iterator[list[str]]:
        """A `UNIQUE` key comes first, since the primary key beside it is a number that a new row does not know."""
        for index in self.column("SELECT name FROM pragma_index_list(?) WHERE origin = 'u'", table):
            yield self.column("SELECT name FROM pragma_index_info(?)", index)
        yield self.column("SELECT name FROM pragma_table_info(?) WHERE pk ORDER BY pk", table)

    def path(self, *names: str) -> Path:
        """A place in the state folder."""
        assert self.folder is not None
        return self.folder.joinpath(*names)

    def open_private(self, name: str) -> int:
        """A descriptor for a private file in the state folder."""
        return private_files.open_private(self.path(name))


def _require_sqlite() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InputError(
            f"Vedette needs SQLite {'.'.join(map(str, OLDEST_SQLITE))} or newer, and this Python has "
            f"{sqlite3.sqlite_version}; install it with a Python that brings its own, as conda's and uv's do"
        )


def _connect(folder: Path | None, create: bool) -> sqlite3.Connection:
    path = folder / DATABASE_FILE if folder else None
    if path and not path.exists():
        if not create:
            raise InputError(f"there is no state in {folder}; start `vedette run` first, or give --state")
        _create(path)
    connection = sqlite3.connect(path or ":memory:", timeout=30, isolation_level=None, check_same_thread=False)
    connection.row_factory = sqlite3.Row
    if path is None:
        _make_tables(connection)
    return connection


def _create(path: Path) -> None:
    """The file appears with its tables, so an empty one can only be one that has lost them."""
    private_files.make_state_folder(path.parent)
    unfinished = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    os.close(private_files.open_private(unfinished))
    try:
        with closing(sqlite3.connect(unfinished, isolation_level=None)) as connection:
            _make_tables(connection)
            connection.execute("PRAGMA journal_mode = WAL")
        # Unlike a rename, a link fails if another process was quicker.
        with suppress(FileExistsError):
            path.hardlink_to(unfinished)
    finally:
        unfinished.unlink()


def _make_tables(connection: sqlite3.Connection) -> None:
    schema = "".join(path.read_text() for path in sorted(SCHEMA.glob("*.sql")))
    connection.executescript(f"BEGIN; {schema} PRAGMA user_version = {STATE_FORMAT}; COMMIT;")
