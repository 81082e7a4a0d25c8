"""Adding, removing and expiring suppressions. Each acts at once on the stored cases."""

import time
from collections.abc import Iterable

import msgspec

from agent.config import SuppressionRule
from agent.store import cases, suppressions
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.suppressions import Suppression
from agent.triage.changes import carry_out, changes_to
from agent.triage.hiding import hides
from agent.triage.recorder import recording
from feature_spec.errors import InputError

FROM_CONFIG = "config"
# Changes go in small transactions, so that the daemon is never kept waiting.
_CASES_AT_ONCE = 100


def suppress(database: Database, rule: SuppressionRule, author: str) -> int:
    """Add a suppression, and return how many open cases it hides."""
    suppression = _suppression_of(rule, author, time.time())
    with database.transaction():
        suppressions.add(database, suppression)
    return _decide_again(
        database, (record for record, case in cases.open_cases(database) if hides(suppression, case.snapshot))
    )


def lift(database: Database, suppression_id: int) -> int:
    """Remove a suppression, and return how many cases came back. Those that another one hides do not count."""
    with database.transaction():
        if not suppressions.remove(database, suppression_id):
            raise InputError(f"there is no suppression {suppression_id}")
    return _decide_again(database, cases.hidden_by(database, suppression_id))


def release_expired(database: Database, most: int = -1) -> int:
    """Bring back what expired suppressions hid, up to `most` cases of each. Returns how many came back."""
    ended = suppressions.ended_but_still_hiding(database, time.time())
    return sum(_decide_again(database, cases.hidden_by(database, one, most)) for one in ended)


def follow_config(database: Database, rules: list[SuppressionRule]) -> None:
    """Make the stored suppressions from the config file equal to the file's."""
    stored = [one for one in suppressions.everything(database) if one.author == FROM_CONFIG]

    def same(one: Suppression, rule: SuppressionRule) -> bool:
        return one == msgspec.structs.replace(_suppression_of(rule, FROM_CONFIG, one.created), id=one.id)

    for rule in rules:
        if not any(same(one, rule) for one in stored):
            suppress(database, rule, FROM_CONFIG)
    for one in stored:
        if not any(same(one, rule) for rule in rules):
            lift(database, one.id)


def _suppression_of(rule: SuppressionRule, author: str, created: float) -> Suppression:
    texts = {name: getattr(rule, name).strip() for name in ("host", "image", "parent", "command", "reason")}
    return Suppression(**texts, expires=rule.expiry_time(), author=author, created=created)


def _decide_again(database: Database, records: Iterable[CaseRecord]) -> int:
    ids, changed = [record.id for record in records], 0
    for start in range(0, len(ids), _CASES_AT_ONCE):
        with recording(database) as recorder:
            # Read again, since the search held no lock.
            current = filter(None, (cases.find(database, case_id) for case_id in ids[start : start + _CASES_AT_ONCE]))
            changed += len(carry_out(database, recorder, changes_to(database, current)))
    return changed
