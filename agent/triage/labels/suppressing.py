"""Adding, removing and expiring suppressions. Each acts at once on the stored cases."""

import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from agent.config import SuppressionRule
from agent.detection.decision import ReportVerdict
from agent.presentation import counted
from agent.store import cases, labels, reports, suppressions
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.reports import ReportFilter, ReportRecord
from agent.store.suppressions import Suppression
from agent.triage.cases.hiding import hides
from agent.triage.cases.standing import standing_of
from agent.triage.labels.changes import carry_out, changes_to
from agent.triage.labels.subjects import named, report_in_words
from agent.triage.recording.recorder import recording
from agent.triage.samples.verdicts import verdict_without
from feature_spec.errors import InputError

log = logging.getLogger("vedette")

FROM_CONFIG = "config"
# Changes go in small transactions, so that the daemon is never kept waiting.
_CASES_AT_ONCE = 100


class VerdictChange(NamedTuple):
    """A sandbox report as it stands, and the verdict that a suppression would give it."""

    report: ReportRecord
    verdict: ReportVerdict


def verdicts_changed_by(database: Database, rule: SuppressionRule) -> list[VerdictChange]:
    """What adding a suppression would do to samples. A new verdict is published at once, so say this beforehand."""
    suppression, changes = _suppression_of(rule, "", time.time()), []
    for verdict in ("alert", "unsure") if suppression.expires > time.time() else ():
        for report in reports.search(database, ReportFilter(verdict=verdict)):
            hidden = {one.id for one in cases.of_task(database, report.task) if _would_hide(database, suppression, one)}
            if hidden and (after := verdict_without(database, report.task, hidden)) != verdict:
                changes.append(VerdictChange(report, after))
    return changes


def _would_hide(database: Database, suppression: Suppression, record: CaseRecord) -> bool:
    case = cases.body(database, record.id) if record.status in OPEN else None
    if case is None:
        return False
    near = labels.for_case(database, record.id, record.scope.repeat_key)
    standing = standing_of(
        record.id, record.level, record.scope, record.known_since, near, [suppression], lambda: case.snapshot
    )
    return standing.status == "suppressed"


def changes_in_words(database: Database, changes: list[VerdictChange]) -> str:
    """The warning that the console, the command and the log give."""
    moves = {change.report.task: f"from {change.report.verdict} to {change.verdict}" for change in changes}
    names = named(moves, lambda task: f"{report_in_words(database, task)} {moves[task]}")
    return f"It changes the verdict of {counted(len(changes), 'sample')}: {names}."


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
            if changes := verdicts_changed_by(database, rule):
                log.warning("the config adds the suppression %r. %s", rule.reason, changes_in_words(database, changes))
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
