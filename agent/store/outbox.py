"""Messages that wait for the word of the broker, or of a notify target, that it has them."""

import time
from collections.abc import Collection, Iterable, Mapping

import msgspec

from agent.store import counters
from agent.store.database import Database


class OutboxMessage(msgspec.Struct):
    """One message that is owed."""

    id: int
    lane: str
    topic: str
    retain: bool
    payload: bytes
    time: float
    subject: str
    # How often it has failed while it was in line.
    tries: int
    # Where the cause lies if it is set aside, and otherwise empty.
    fault: str
    # If it is set aside, when it is tried again. None is only when a user asks.
    due: float | None
    # Those of its target's recipients that already have it.
    reached: str


# The target of what goes to the broker.
BROKER = ""
# The fault of the messages on a topic that the broker refuses.
TOPIC_FAULT = "topic"


def enqueue(
    database: Database, topic: str, payload: bytes, lane: str, retain: bool = False, subject: str = "", about: str = ""
) -> None:
    """Lanes take turns, so that one host's flood of alerts cannot hold back another's.

    A message with a `subject` replaces any on that subject that still waits. One that is `about` something, as a
    retained one is about its topic, replaces the earlier ones only once it is delivered.
    """
    withdraw(database, subject)
    front = database.value("SELECT min(turn) FROM outbox WHERE target = ? AND fault = ''", BROKER) or 0
    last_in_lane = database.value("SELECT max(turn) FROM outbox WHERE lane = ?", lane)
    turn = front if last_in_lane is None else last_in_lane + 1
    subject = subject or about or (topic if retain else "")
    message = {"topic": topic, "retain": retain, "payload": payload, "subject": subject}
    held = "SELECT why FROM outbox WHERE target = ? AND fault > '' AND fault = ? AND topic = ? LIMIT 1"
    if why := database.value(held, BROKER, TOPIC_FAULT, topic):
        message |= {"fault": TOPIC_FAULT, "why": why}
        counters.add(database, {"outbox.set_aside": 1})
    database.put("outbox", target=BROKER, lane=lane, turn=turn, time=time.time(), **message)


def enqueue_notice(database: Database, target: str, subject: str, payload: bytes) -> None:
    """Owe a notify target a notice. It takes the place, and the age, of one on the same subject."""
    query = "SELECT time FROM outbox WHERE subject = ? AND subject != '' AND +target = ? AND fault = ''"
    since = database.value(query, subject, target) or time.time()
    withdraw(database, subject, target)
    _owe(database, target, subject, payload, since)


def enqueue_verdict(database: Database, target: str, about: str, payload: bytes) -> None:
    """Owe a program a verdict. It replaces earlier ones `about` the same task only once it is delivered."""
    _owe(database, target, about, payload, time.time())


def _owe(database: Database, target: str, subject: str, payload: bytes, since: float) -> None:
    unused = {"lane": "", "turn": 0, "topic": "", "retain": False}
    database.put("outbox", target=target, time=since, subject=subject, payload=payload, **unused)


def update_notice(database: Database, target: str, subject: str, payload: bytes) -> None:
    """Change the text of a notice that still waits. One that is on its way is not sent again for this."""
    statement = "UPDATE outbox SET payload = ? WHERE subject = ? AND subject != '' AND +target = ?"
    database.execute(statement, (payload, subject, target))


def withdraw(database: Database, subject: str, target: str = BROKER) -> None:
    """Forget what waits on a subject."""
    if subject:
        database.execute("DELETE FROM outbox WHERE subject = ? AND subject != '' AND +target = ?", (subject, target))


def notices_for(database: Database, target: str, settled_before: float, most: int) -> list[OutboxMessage]:
    """All that is in line for a target, oldest first, once the oldest has waited long enough."""
    in_line = "FROM outbox WHERE target = ? AND fault = ''"
    if not database.value(f"SELECT 1 {in_line} AND time <= ? LIMIT 1", target, settled_before):
        return []
    return database.records(OutboxMessage, f"SELECT * {in_line} ORDER BY turn, id LIMIT ?", target, most)


def keep_notices_of(database: Database, former_names: Mapping[str, str]) -> int:
    """Each target, by its name, is owed what it was under its former name. Returns how many are owed to no one."""
    statement = f"DELETE FROM outbox WHERE target NOT IN (?{', ?' * len(former_names)})"
    dropped = database.execute(statement, (BROKER, *former_names.values())).rowcount
    query = "SELECT id FROM outbox WHERE target = ?"
    renamed = [(name, former) for name, former in former_names.items() if name != former]
    moved = [(name, number) for name, former in renamed for number in database.column(query, former)]
    database.execute_many("UPDATE outbox SET target = ? WHERE id = ?", moved)
    return dropped


def next_messages(database: Database, count: int, except_ids: Collection[int] = ()) -> list[OutboxMessage]:
    """The broker's messages whose turn it is."""
    others = f"id NOT IN ({','.join('?' * len(except_ids))})"
    query = f"SELECT * FROM outbox WHERE target = ? AND fault = '' AND {others} ORDER BY turn, id LIMIT ?"
    return database.records(OutboxMessage, query, BROKER, *except_ids, count)


def count_try(database: Database, ids: Iterable[int]) -> None:
    """These have failed once more, and keep their place."""
    database.execute_many("UPDATE outbox SET tries = tries + 1 WHERE id = ?", ((number,) for number in ids))


def remove_outdated(database: Database, target: str, delivered: Iterable[OutboxMessage]) -> None:
    """Forget what is set aside and must not arrive after these, since it is older and on the same subject."""
    statement = "DELETE FROM outbox WHERE subject = ? AND subject != '' AND +target = ? AND +fault > '' AND id < ?"
    database.execute_many(statement, ((one.subject, target, one.id) for one in delivered if one.subject))


def remove(database: Database, ids: Iterable[int]) -> None:
    """Forget messages that were delivered or given up."""
    database.execute_many("DELETE FROM outbox WHERE id = ?", ((number,) for number in ids))


def has_any_in(database: Database, lane: str) -> bool:
    """Whether a message waits in this lane. One that is set aside for a fault of its own does not count."""
    return _has_any(database, "lane = ?", lane)


def has_any_in_lanes(database: Database, start: str) -> bool:
    """The same of all lanes whose names start so."""
    return _has_any(database, "lane >= ? AND lane < ? || char(1114111)", start, start)


def _has_any(database: Database, lanes: str, *names: str) -> bool:
    query = f"SELECT 1 FROM outbox WHERE {lanes} AND +fault IN ('', ?) LIMIT 1"
    return database.row(query, *names, TOPIC_FAULT) is not None


def depth(database: Database) -> int:
    """How many messages wait, apart from those that are sent only if a user asks."""
    given_up = "SELECT count(*) FROM outbox WHERE fault > '' AND due IS NULL"
    return database.value(f"SELECT (SELECT count(*) FROM outbox) - ({given_up})")
