"""The process table across restarts, and a history of the processes that have left it."""

import time
from collections.abc import Callable, Iterable, Iterator

import msgspec

from agent.store.database import Database
from agent.store.filters import Conditions, searchable
from feature_spec.process import Process
from feature_spec.processes.host import HostState
from feature_spec.table import ProcessTable

RepeatKeyOf = Callable[[Process], str]

_encode = msgspec.msgpack.Encoder().encode
_decode_process = msgspec.msgpack.Decoder(Process).decode
_UPSERT = (
    "INSERT INTO processes (id, is_live, stored, last_time, repeat_key, text, state) VALUES (?, ?, ?, ?, ?, ?, ?) "
    "ON CONFLICT DO UPDATE SET is_live = excluded.is_live, stored = excluded.stored, last_time = excluded.last_time, "
    "repeat_key = excluded.repeat_key, text = excluded.text, state = excluded.state"
)


def restore_table(database: Database, table: ProcessTable) -> None:
    """Fill an empty table with the stored hosts and their live processes."""
    hosts = (msgspec.msgpack.decode(state, type=HostState) for (state,) in database.execute("SELECT state FROM hosts"))
    table.restore(hosts, live(database))


def live(database: Database) -> Iterator[Process]:
    """The processes that are in the table."""
    return (_decode_process(state) for (state,) in database.execute("SELECT state FROM processes WHERE is_live"))


def save_table(database: Database, table: ProcessTable, repeat_key_of: RepeatKeyOf) -> None:
    """Write what has changed in the table."""
    changed, hosts = table.changed, table.changed_hosts
    save(database, table.forgotten, repeat_key_of, is_live=False)
    gone = ((key,) for key, process in changed.items() if process is None)
    database.execute_many("UPDATE processes SET is_live = 0 WHERE id = ? AND is_live", gone)
    save(database, filter(None, changed.values()), repeat_key_of, is_live=True)
    database.execute_many("DELETE FROM hosts WHERE name = ?", ((key,) for key, one in hosts.items() if one is None))
    database.execute_many(
        "REPLACE INTO hosts VALUES (?, ?)", ((key, _encode(one)) for key, one in hosts.items() if one)
    )


def save(database: Database, processes: Iterable[Process], repeat_key_of: RepeatKeyOf, is_live: bool) -> None:
    """Store processes, or replace them."""
    now = time.time()
    rows = (
        (one.who.id, is_live, now, one.last_time, repeat_key_of(one), _search_text(one), _encode(one))
        for one in processes
    )
    database.execute_many(_UPSERT, rows)


def _search_text(process: Process) -> str:
    who = process.who
    return searchable(f"{who.id} {process.host} {who.pid} {who.uid} {who.user} {who.image} {who.command_line}")


def find(database: Database, process_id: str) -> Process | None:
    """The process with this id."""
    state = database.value("SELECT state FROM processes WHERE id = ?", process_id)
    return _decode_process(state) if state else None


def ids_starting(database: Database, start: str, most: int) -> list[str]:
    """Ids that begin with `start`."""
    return database.column("SELECT id FROM processes WHERE id >= ?1 AND id < ?1 || '~' LIMIT ?2", start, most)


def with_repeat_key(database: Database, key: str) -> list[Process]:
    """The runs of one program, parent and command."""
    return [_decode_process(one) for one in database.column("SELECT state FROM processes WHERE repeat_key = ?", key)]


def matching(database: Database, search: str) -> list[int]:
    """The row numbers of those whose host, ids, user, program or command hold each word, the last seen first."""
    where = Conditions()
    where.add_words("text", search)
    # `+` keeps a search off the index, since one pass over the table is quicker than jumping about in it.
    order = "+last_time" if where.values else "last_time"
    return database.integers(f"SELECT rowid FROM processes WHERE {where} ORDER BY {order} DESC", *where.values)


def numbered(database: Database, numbers: Iterable[int]) -> list[Process]:
    """The processes with these row numbers, in their order."""
    states = (database.value("SELECT state FROM processes WHERE rowid = ?", number) for number in numbers)
    return [_decode_process(state) for state in states if state]


def count_live(database: Database) -> int:
    """How many processes are in the table."""
    return database.value("SELECT count(*) FROM processes WHERE is_live")
