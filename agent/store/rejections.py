"""The last explanations of rejected input, kept for inspection."""

import time

import msgspec

from agent.store.database import Database

MAX_REJECTIONS = 1000
MAX_PER_INPUT = 20
_KEPT_WHEN_FULL = MAX_REJECTIONS * 9 // 10

_RANKED = "SELECT *, row_number() OVER (PARTITION BY origin ORDER BY id DESC) AS place FROM rejections"


class Rejection(msgspec.Struct):
    """Why some input could not be read."""

    time: float
    source: str
    explanation: str


def add(database: Database, origin: str, source: str, explanations: list[str]) -> None:
    """`origin` is the file or topic, which has a share of its own; `source` may go on to name a member of it."""
    # A file name need not be valid Unicode, but a database's text must be.
    origin, source, *explanations = (
        text.encode(errors="backslashreplace").decode() for text in (origin, source, *explanations)
    )
    for explanation in explanations:
        database.put("rejections", time=time.time(), origin=origin, source=source, explanation=explanation)
    newest = """SELECT id FROM rejections WHERE origin = ?1
        ORDER BY row_number() OVER (PARTITION BY source ORDER BY id DESC), id DESC LIMIT ?2"""
    database.execute(f"DELETE FROM rejections WHERE origin = ?1 AND id NOT IN ({newest})", (origin, MAX_PER_INPUT))
    if database.value("SELECT count(*) FROM rejections") > MAX_REJECTIONS:
        fairest = f"SELECT id FROM ({_RANKED}) ORDER BY place, id DESC LIMIT ?"
        database.execute(f"DELETE FROM rejections WHERE id NOT IN ({fairest})", (_KEPT_WHEN_FULL,))


def recent(database: Database, most: int) -> list[Rejection]:
    """The newest of each file or topic, then the second newest of each, and so on."""
    query = f"SELECT time, source, explanation FROM ({_RANKED}) ORDER BY place, id DESC LIMIT ?"
    return database.records(Rejection, query, most)


def last_of_each_source(database: Database) -> list[Rejection]:
    """One for each file, member of an archive or topic, the newest first."""
    last = "SELECT max(id) FROM rejections GROUP BY source"
    query = f"SELECT time, source, explanation FROM rejections WHERE id IN ({last}) ORDER BY id DESC"
    return database.records(Rejection, query)


def may_have_forgotten_sources(database: Database) -> bool:
    """Whether there are so many that the limits may have left nothing of some."""
    sources = database.column("SELECT count(DISTINCT source) FROM rejections GROUP BY origin")
    is_full = database.value("SELECT count(*) FROM rejections") >= _KEPT_WHEN_FULL
    return MAX_PER_INPUT in sources or (is_full and (len(sources) >= _KEPT_WHEN_FULL or max(sources) > 1))
