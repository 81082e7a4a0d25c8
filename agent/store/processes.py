"""Keeps the process table across restarts."""

import msgspec

from agent.store.database import Database
from feature_spec.host import HostState
from feature_spec.process import Process
from feature_spec.table import ProcessTable

_encode = msgspec.msgpack.Encoder().encode
_decode_process = msgspec.msgpack.Decoder(Process).decode


def restore_table(database: Database, table: ProcessTable) -> None:
    table.restore(
        (msgspec.msgpack.decode(state, type=HostState) for (state,) in database.execute("SELECT state FROM hosts")),
        (_decode_process(state) for (state,) in database.execute("SELECT state FROM processes")),
    )


def save_table(database: Database, table: ProcessTable) -> None:
    changed, hosts = table.changed, table.changed_hosts
    database.execute_many("DELETE FROM processes WHERE id = ?", ((key,) for key, one in changed.items() if one is None))
    database.execute_many(
        "INSERT INTO processes VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET text = excluded.text, state = excluded.state",
        ((key, _search_text(one), _encode(one)) for key, one in changed.items() if one is not None),
    )
    database.execute_many("DELETE FROM hosts WHERE name = ?", ((key,) for key, one in hosts.items() if one is None))
    database.execute_many(
        "REPLACE INTO hosts VALUES (?, ?)", ((key, _encode(one)) for key, one in hosts.items() if one)
    )
    table.forget_changes()


def _search_text(process: Process) -> str:
    return f"{process.host} {process.who.pid} {process.who.image} {process.who.command_line[:300]}".lower()


def find_process(database: Database, process_id: str) -> Process | None:
    state = database.value("SELECT state FROM processes WHERE id = ?", process_id)
    return state and _decode_process(state)


def search_processes(database: Database, text: str, most: int = 100) -> list[Process]:
    """Newest first."""
    rows = database.rows(
        "SELECT state FROM processes WHERE instr(text, ?) ORDER BY rowid DESC LIMIT ?", text.lower(), most
    )
    return [_decode_process(state) for (state,) in rows]
