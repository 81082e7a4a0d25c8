"""What an analyst can do: label, undo and suppress. Each acts at once on the stored cases."""

import getpass
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec

from agent.config import SuppressionRule
from agent.detection.case import Case, Verdict, decode_case
from agent.sinks.journal import flush_journal
from agent.store.database import Database
from agent.store.labels import Label, save_label, select_labels
from agent.store.ledger import Ledger
from agent.store.suppressions import FROM_CONFIG, Suppression, all_suppressions, columns_of
from feature_spec.errors import InputError

MAX_NOTE_CHARACTERS = 2000


@dataclass
class Answer:
    id: str
    # How many cases it settled or reopened.
    covered: int


@contextmanager
def amending(database: Database) -> Iterator[Ledger]:
    outermost = not database.in_transaction
    with database.transaction():
        ledger = Ledger(database, publish=database.setting("has_broker", False))
        yield ledger
        ledger.finish()
    if outermost:
        flush_journal(database)


def current_user() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def find_target(database: Database, name: str) -> tuple[list[Case], str]:
    """The case, or the report's cases and its task, that an id or the start of one names."""
    name = name.strip()
    tasks = database.rows("SELECT task FROM reports WHERE task = ?1 OR sha256 = lower(?1)", name)
    uids = []
    if len(name) >= 4 and not tasks:
        uids = database.rows("SELECT uid FROM cases WHERE uid >= lower(?1) AND uid < lower(?1) || '~' LIMIT 2", name)
        tasks = database.rows("SELECT task FROM reports WHERE task >= ?1 AND task < ?1 || '~' LIMIT 2", name)
    if len(uids) + len(tasks) != 1:
        problem = "more than one item starts with" if uids or tasks else "no queue item, finding or report is named"
        raise InputError(f"{problem} {name!r}")
    if uids:
        return [decode_case(database.value("SELECT body FROM case_bodies WHERE uid = ?", uids[0][0]))], ""
    task = tasks[0][0]
    tree = msgspec.json.decode(database.value("SELECT tree FROM reports WHERE task = ?", task), type=list[Case])
    stored = database.rows("SELECT body FROM cases JOIN case_bodies USING (uid) WHERE task = ? AND task != ''", task)
    cases = {(case.uid, case.slot): case for case in (*tree, *(decode_case(body) for (body,) in stored))}
    return list(cases.values()), task


def label_target(database: Database, name: str, verdict: Verdict, analyst: str, note: str = "") -> Answer:
    cases, task = find_target(database, name)
    if task and verdict == "malicious":
        # A malicious sample's tree also holds innocent helpers, and not every malicious sample is ransomware.
        acting = [case for case in cases if case.level != "quiet" or case.behaviours]
        cases = acting or [case for case in cases if case.detector == "intrusion"][:1] or cases[:1]
    if not cases:
        raise InputError(f"the report {task} shows no process to label")
    return label_cases(database, cases, verdict, analyst, note, task)


def label_cases(
    database: Database,
    cases: list[Case],
    verdict: Verdict,
    analyst: str,
    note: str = "",
    task: str = "",
    when: float | None = None,
) -> Answer:
    answer, now = os.urandom(8).hex(), when or time.time()
    labels = [
        Label(
            id=f"{answer}-{number}",
            answer=answer,
            uid=case.uid,
            slot=case.slot,
            verdict=verdict,
            analyst=analyst[:100],
            time=now,
            note=note[:MAX_NOTE_CHARACTERS],
            likeness=case.likeness,
            behaviours=case.behaviours,
            task=task,
            case=case,
        )
        for number, case in enumerate(cases)
    ]
    return Answer(answer, apply_labels(database, labels))


def apply_labels(database: Database, labels: list[Label]) -> int:
    """Store new or undone labels, and return how many cases that changed."""
    with amending(database) as ledger:
        for label in labels:
            save_label(database, label)
        changed = 0
        for label in labels:
            changed += ledger.resettle("likeness = ? OR uid = ?", label.likeness, label.uid)
            if label.case and label.verdict == "malicious" and not label.undone:
                changed += ledger.keep(label.case)
        return changed


def undo(database: Database, answer: str) -> Answer:
    labels = select_labels(database, "answer = ? AND NOT undone", answer)
    if not labels:
        raise InputError(f"there is no answer {answer!r} to undo")
    return Answer(answer, apply_labels(database, [msgspec.structs.replace(label, undone=True) for label in labels]))


def last_answer(database: Database, analyst: str) -> str:
    answer = database.value(
        "SELECT answer FROM labels WHERE analyst = ? AND NOT undone ORDER BY time DESC LIMIT 1", analyst
    )
    if answer is None:
        raise InputError(f"{analyst} has no answer to undo")
    return answer


def suppress(database: Database, rule: SuppressionRule, author: str) -> int:
    """Returns how many stored cases it hides."""
    with database.transaction():
        number = database.put("suppressions", **columns_of(rule), author=author, created=time.time())
    suppression = Suppression(*database.rows("SELECT * FROM suppressions WHERE id = ?", number)[0])
    # The search holds no lock, and the changes go in small transactions, so that the daemon is never kept waiting.
    rows = database.execute("SELECT uid, body FROM cases JOIN case_bodies USING (uid) WHERE status = 'new'")
    return _resettle_each(database, [uid for uid, body in rows if suppression.matches(decode_case(body).snapshot)])


def lift_suppression(database: Database, number: int) -> int:
    """What it hid comes back, and findings among that are announced."""
    with database.transaction():
        if not database.execute("DELETE FROM suppressions WHERE id = ?", (number,)).rowcount:
            raise InputError(f"there is no suppression {number}")
    return _resettle_each(
        database, [uid for (uid,) in database.rows("SELECT uid FROM cases WHERE suppression = ?", number)]
    )


def _resettle_each(database: Database, uids: list[str]) -> int:
    changed = 0
    for start in range(0, len(uids), 100):
        with amending(database) as ledger:
            changed += sum(ledger.resettle("uid = ?", uid) for uid in uids[start : start + 100])
    return changed


def sync_suppressions(database: Database, rules: list[SuppressionRule]) -> None:
    """Make the stored suppressions from the config file equal to the file's."""
    stored = [one for one in all_suppressions(database) if one.author == FROM_CONFIG]

    def same(one: Suppression, rule: SuppressionRule) -> bool:
        return all(getattr(one, name) == value for name, value in columns_of(rule).items())

    for rule in rules:
        if not any(same(one, rule) for one in stored):
            suppress(database, rule, FROM_CONFIG)
    for one in stored:
        if not any(same(one, rule) for rule in rules):
            lift_suppression(database, one.id)
