"""The process table across restarts, and a history of the processes that have left it.

Most of what is known of a process is the same for its siblings. That part, its setting, is stored once for all of them.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec.structs import replace

from agent.store import cases, correlation_groups, ids
from agent.store.database import Database
from agent.store.filters import Conditions, in_times, searchable, words_of
from feature_spec.event import RECORDING_SCOPE, base_name
from feature_spec.process import Identity, Logon, Process
from feature_spec.processes.host import HostState
from feature_spec.table import ProcessTable

# Gives a process's repeat key, or only the start of that: see `agent.triage.cases.scope`.
KeyOf = Callable[[Process], str]


class _Setting(msgspec.Struct, array_like=True, gc=False):
    host: str
    user: str
    image: str
    original_name: str
    hashes: str
    ancestors: tuple[Identity, ...]
    # Only of a process that has done nothing yet. A busy one's would make a new setting each time that it is stored.
    facts: dict[str, int]
    # The file or topic that it was read from. It is here for the search alone.
    source: str = ""
    logon: Logon | None = None


_encode = msgspec.msgpack.Encoder().encode
_decode_process = msgspec.msgpack.Decoder(Process).decode
_decode_setting = msgspec.msgpack.Decoder(_Setting).decode
# A text to search has what a list shows of the process, then this, and then what only its page shows.
_PAGE = "\x1f"
_COLUMNS = ("id", "is_live", "stored", "last_time", "repeat_key", "text", "state", "setting")


def restore_table(database: Database, table: ProcessTable) -> None:
    """Fill an empty table with the stored hosts and their live processes."""
    table.restore(hosts(database), live(database))
    correlation_groups.restore(database, table.correlations)


def save_table(database: Database, table: ProcessTable, key_start_of: KeyOf) -> None:
    """Write what has changed in the table."""
    changed, hosts = table.changed, table.changed_hosts
    correlation_groups.save(database, table.correlations)
    _save(database, table.forgotten, key_start_of, is_live=False)
    gone = ((key,) for key, process in changed.items() if process is None)
    database.execute_many("UPDATE processes SET is_live = 0 WHERE id = ? AND is_live", gone)
    _save(database, filter(None, changed.values()), key_start_of, is_live=True)
    database.execute_many("DELETE FROM hosts WHERE name = ?", ((key,) for key, one in hosts.items() if one is None))
    database.execute_many(
        "REPLACE INTO hosts VALUES (?, ?)", ((key, _encode(one)) for key, one in hosts.items() if one)
    )


def _save(database: Database, processes: Iterable[Process], key_start_of: KeyOf, is_live: bool) -> None:
    now, numbers = time.time(), dict[bytes, int]()
    rows = (
        (one.who.id, is_live, now, one.last_time, key_start_of(one), *_taken_apart(database, one, numbers))
        for one in processes
    )
    database.execute_many(database.upsert("processes", *_COLUMNS), rows)


def _taken_apart(database: Database, process: Process, numbers: dict[bytes, int]) -> tuple[str, bytes, int]:
    """A process's own text to search, its own state, and its setting's number. `numbers` holds those looked up."""
    who = process.who
    own_facts, shared_facts = (process.facts, {}) if process.timeline else ({}, process.facts)
    program, source = (who.image, who.original_name, who.hashes), process.origin.source if process.origin else ""
    setting = _Setting(process.host, who.user, *program, process.ancestors, shared_facts, source, process.logon)
    packed = _encode(setting)
    if (number := numbers.get(packed)) is None:
        number = numbers[packed] = _number_of(database, setting, packed)
    own_who = replace(who, id="", user="", image="", original_name="", hashes="")
    own = replace(process, who=own_who, host="", ancestors=(), facts=own_facts, logon=None)
    touched = " ".join([f"{kept.target} {kept.detail}" for kept in process.timeline])
    return searchable(f"{who.id} {who.pid} {who.uid} {who.command_line}{_PAGE}{touched}"), _encode(own), number


def _number_of(database: Database, setting: _Setting, packed: bytes) -> int:
    digest = hashlib.blake2b(packed, digest_size=16).digest()
    return database.value("SELECT id FROM process_settings WHERE digest = ?", digest) or database.put(
        "process_settings",
        digest=digest,
        text=_text_of(setting),
        body=packed,
    )


def _text_of(setting: _Setting) -> str:
    # A recording that names no host goes by its file's name.
    recording = base_name(setting.source) if setting.host.startswith(RECORDING_SCOPE) else ""
    above = " ".join(f"{one.image} {one.command_line}" for one in setting.ancestors)
    on_page = f"{setting.source} {setting.hashes} {setting.logon.text if setting.logon else ''} {above}"
    return searchable(f"{setting.host} {recording} {setting.user} {setting.image}{_PAGE}{on_page}")


def _select(database: Database, condition: str, *parameters: object) -> Iterator[Process]:
    """Processes with one setting share its parts in memory too. A row from state format 2 has none, and is whole."""
    settings: dict[int, _Setting] = {}
    body = "SELECT body FROM process_settings WHERE process_settings.id = setting"
    query = f"SELECT id, state, setting, ({body}) FROM processes WHERE {condition}"
    for process_id, state, number, packed in database.execute(query, parameters):
        process = _decode_process(state)
        if number:
            if number not in settings:
                settings[number] = _decode_setting(packed)
            _put_together(process_id, process, settings[number])
        yield process


def _put_together(process_id: str, own: Process, shared: _Setting) -> None:
    own.who = replace(
        own.who,
        id=process_id,
        user=shared.user,
        image=shared.image,
        original_name=shared.original_name,
        hashes=shared.hashes,
    )
    own.host, own.ancestors, own.facts = shared.host, shared.ancestors, own.facts or shared.facts.copy()
    own.logon = shared.logon


def live(database: Database) -> Iterator[Process]:
    """The processes that are in the table."""
    return _select(database, "is_live")


def everything(database: Database) -> Iterator[Process]:
    """Those too that have left it."""
    return _select(database, "1")


def find(database: Database, process_id: str) -> Process | None:
    """The process with this id."""
    return next(_select(database, "id = ?", process_id), None)


def with_repeat_key(database: Database, key: str, key_start: str, repeat_key_of: KeyOf) -> list[Process]:
    """The runs of one program, parent and command. Those that have only the key's start get their whole key first."""
    if key != key_start and database.row("SELECT 1 FROM processes WHERE repeat_key = ? LIMIT 1", key_start):
        with database.transaction():
            _set_keys(database, _select(database, "repeat_key = ?", key_start), repeat_key_of)
    return list(_select(database, "repeat_key = ?", key))


def newest_with_key_start(database: Database, key_start: str, most: int) -> list[Process]:
    """Some runs of one program and parent."""
    newest = (
        "SELECT rowid FROM processes WHERE repeat_key >= ?1 AND repeat_key < ?1 || '~' ORDER BY rowid DESC LIMIT ?2"
    )
    return list(_select(database, f"rowid IN ({newest})", key_start, most))


def set_all_keys(database: Database, key_start_of: KeyOf) -> None:
    """Forget the repeat keys that an earlier release worked out."""
    _set_keys(database, _select(database, "1"), key_start_of)


def _set_keys(database: Database, processes: Iterable[Process], key_of: KeyOf) -> None:
    keys = [(key_of(one), one.who.id) for one in processes]
    database.execute_many("UPDATE processes SET repeat_key = ?1 WHERE id = ?2 AND repeat_key != ?1", keys)


def change_all(database: Database, change: Callable[[Process], Process]) -> None:
    """Replace each stored process with what `change` makes of it. Nothing of the old one stays."""
    numbers: dict[bytes, int] = {}
    for row_id in database.integers("SELECT rowid FROM processes"):
        (process,) = _select(database, "rowid = ?", row_id)
        statement = "UPDATE processes SET text = ?, state = ?, setting = ? WHERE rowid = ?"
        database.execute(statement, (*_taken_apart(database, change(process), numbers), row_id))
    delete_unused_settings(database)


def delete_unused_settings(database: Database) -> None:
    """Those whose processes have all been deleted, or have changed."""
    database.execute("DELETE FROM process_settings WHERE id NOT IN (SELECT setting FROM processes)")


def matching(database: Database, search: str) -> list[int]:
    """The row numbers of those that show each word. Those whose own row does come first, then the last seen."""
    before_page = f"instr(text, ?) BETWEEN 1 AND instr(text, '{_PAGE}')"
    where, in_row = _showing(database, search, "instr(text, ?)"), _showing(database, search, before_page)
    # With a search this stays off the index, since one pass over the table is quicker than jumping about in it.
    order = f"({in_row}) DESC, last_time DESC" if where.values else "last_time DESC"
    return database.integers(
        f"SELECT rowid FROM processes WHERE {where} ORDER BY {order}", *where.values, *in_row.values
    )


def _showing(database: Database, search: str, holds: str) -> Conditions:
    where = Conditions()
    for word in words_of(search):
        in_setting = f"setting IN (SELECT id FROM process_settings WHERE {holds})"
        raised = filter(None, (cases.body(database, one) for one in ids.starting(database, "case", word)))
        by_finding = (("id = ?", case.snapshot.who.id) for case in raised)
        where.add_any((holds, word), (in_setting, word), *in_times(word, "last_time"), *by_finding)
    return where


def numbered(database: Database, numbers: Iterable[int]) -> list[Process]:
    """The processes with these row numbers, in their order."""
    return [process for number in numbers for process in _select(database, "rowid = ?", number)]


def count_live(database: Database) -> int:
    """How many processes are in the table."""
    # Both of these are counted in an index.
    return database.value(
        "SELECT (SELECT count(*) FROM processes) - (SELECT count(*) FROM processes WHERE NOT is_live)"
    )


def hosts(database: Database) -> Iterator[HostState]:
    """Each host that has a process table."""
    return (msgspec.msgpack.decode(state, type=HostState) for (state,) in database.execute("SELECT state FROM hosts"))
