"""The last explanations of rejected input, kept for inspection."""

import time

import msgspec

from agent.store.database import Database

MAX_REJECTIONS = 1000
MAX_PER_INPUT = 20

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
    newest = "SELECT id FROM rejections WHERE origin = ?1 ORDER BY id DESC LIMIT ?2"
    database.execute(f"DELETE FROM rejections WHERE origin = ?1 AND id NOT IN ({newest})", (origin, MAX_PER_INPUT))
    if database.value("SELECT count(*) FROM rejections") > MAX_REJECTIONS:
        fairest = f"SELECT id FROM ({_RANKED}) ORDER BY place, id DESC LIMIT ?"
        database.execute(f"DELETE FROM rejections WHERE id NOT IN ({fairest})", (MAX_REJECTIONS * 9 // 10,))


def recent(database: Database, most: int) -> list[Rejection]:
    """The newest of each file or topic, then the second newest of each, and so on."""
    query = f"SELECT time, source, explanation FROM ({_RANKED}) ORDER BY place, id DESC LIMIT ?"
    return database.records(Rejection, query, most)
