"""Where the pulling from each sandbox stands: the period that has been listed, and each task in it."""

from collections.abc import Collection, Iterable, Mapping

import msgspec

from agent.store.database import Database

# Without statistics, SQLite would walk all of a sandbox's tasks for the few that wait.
_WAITING = "sandbox_tasks INDEXED BY sandbox_tasks_waiting WHERE url = ?1 AND due IS NOT NULL"


class Place(msgspec.Struct):
    """One sandbox."""

    url: str
    # On its own clock: the time from which tasks are wanted, and when the last whole sweep of its list began.
    since: float = 0.0
    swept: float = 0.0
    # When it last answered as it should.
    answered: float = 0.0
    # It must not be asked until so long after `updated`.
    updated: float = 0.0
    rest_seconds: float = 0.0


class Task(msgspec.Struct):
    """A task that a sandbox has listed."""

    url: str
    key: str
    id: str
    listed: float
    # Whether it was found as it finished, rather than in a backlog.
    is_fresh: bool
    # When to ask for its report. None once it is done with.
    due: float | None
    # The tries that gave no report.
    tries: int = 0
    first_tried: float = 0.0
    # Whether a try has begun that has no outcome yet.
    is_begun: bool = False
    # Whether the sandbox last said that it has no such report; and the last failure that was worth telling.
    is_missing: bool = False
    why: str = ""


def place_of(database: Database, url: str) -> Place:
    """The stored place, or a new one."""
    return database.record(Place, "SELECT * FROM sandboxes WHERE url = ?", url) or Place(url)


def save_place(database: Database, place: Place) -> None:
    """Store a place. Its tasks need it."""
    database.put("sandboxes", **msgspec.structs.asdict(place))


def add(database: Database, url: str, ids: Mapping[str, str], is_fresh: bool, now: float) -> list[str]:
    """Take ids by their keys, and return the keys that were not known. A task without an id is done with at once."""
    new = [key for key in ids if not database.value("SELECT 1 FROM sandbox_tasks WHERE url = ? AND key = ?", url, key)]
    for key in new:
        save(database, Task(url, key, ids[key], now, is_fresh, now if ids[key] else None))
    return new


def save(database: Database, task: Task) -> None:
    """Store a task, or replace it."""
    database.put("sandbox_tasks", **msgspec.structs.asdict(task))


def finish(database: Database, task: Task) -> None:
    """The task is never asked for again."""
    save(database, Task(task.url, task.key, task.id, task.listed, task.is_fresh, due=None))


def due(database: Database, url: str, now: float, longest_wait: float, most: int) -> list[Task]:
    """The next to ask for. A task that seems to wait for longer than any can was put off before the clock went back."""
    query = f"SELECT * FROM {_WAITING} AND (due <= ?2 OR due > ?3 OR NOT tries) ORDER BY is_fresh DESC, due LIMIT ?4"
    return database.records(Task, query, url, now, now + longest_wait, most)


def count_waiting(database: Database, url: str) -> int:
    """How many tasks are not done with."""
    return database.value(f"SELECT count(*) FROM {_WAITING}", url)


def failed(database: Database, url: str, listed_before: float) -> list[Task]:
    """The tasks that wait for another try."""
    return database.records(Task, f"SELECT * FROM {_WAITING} AND tries AND listed < ?2", url, listed_before)


def done_before(database: Database, url: str, listed_before: float) -> list[str]:
    """The keys of old tasks that are done with."""
    return database.column(
        "SELECT key FROM sandbox_tasks WHERE url = ? AND due IS NULL AND listed < ?", url, listed_before
    )


def forget(database: Database, url: str, keys: Iterable[str]) -> None:
    """These count as new if they are listed again."""
    database.execute_many("DELETE FROM sandbox_tasks WHERE url = ? AND key = ?", ((url, key) for key in keys))


def forget_unused_sandboxes(database: Database, in_use: Collection[str], updated_before: float) -> None:
    """Those that left the config long ago, with their tasks."""
    old = database.column("SELECT url FROM sandboxes WHERE updated < ?", updated_before)
    database.execute_many("DELETE FROM sandboxes WHERE url = ?", ((url,) for url in old if url not in in_use))
