"""Adding, removing and expiring suppressions. Each acts at once on the stored cases."""

import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from agent.config import SuppressionRule
from agent.detection.decision import ReportVerdict
from agent.patterns import PATTERNS, fits_pattern
from agent.presentation import counted
from agent.store import cases, labels, reports, rule_records, suppressions
from agent.store.cases import OPEN, CaseRecord
from agent.store.database import Database
from agent.store.reports import ReportFilter, ReportRecord
from agent.store.rule_records import RuleRecord
from agent.store.suppressions import Suppression
from agent.triage.cases.hiding import Hider, fits
from agent.triage.cases.rule_causes import RuleCauses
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
    hider = Hider(database)
    hider.suppressions.append(suppression)
    for verdict in ("alert", "unsure") if suppression.expires > time.time() else ():
        for report in reports.search(database, ReportFilter(verdict=verdict)):
            hidden = {one.id for one in cases.of_task(database, report.task) if _would_hide(database, hider, one)}
            if hidden and (after := verdict_without(database, report.task, hidden)) != verdict:
                changes.append(VerdictChange(report, after))
    return changes


def _would_hide(database: Database, hider: Hider, record: CaseRecord) -> bool:
    case = cases.body(database, record.id) if record.status in OPEN else None
    if case is None:
        return False
    near = labels.for_case(database, record.id, record.scope.repeat_key)
    standing = standing_of(record.id, record.level, record.scope, record.known_since, near, hider, lambda: case)
    return standing.status == "suppressed"


def changes_in_words(database: Database, changes: list[VerdictChange]) -> str:
    """The warning that the console, the command and the log give."""
    moves = {change.report.task: f"from {change.report.verdict} to {change.verdict}" for change in changes}
    names = named(moves, lambda task: f"{report_in_words(database, task)} {moves[task]}")
    return f"It changes the verdict of {counted(len(changes), 'sample')}: {names}."


def rules_named(known: Iterable[RuleRecord], pattern: str) -> list[RuleRecord]:
    """Those that a suppression's `rule` fits."""
    return [one for one in known if fits_pattern(pattern, one.id, one.title)] if pattern else []


def doubt_about(database: Database, rule: SuppressionRule) -> str:
    """A warning, if the suppression names no known rule."""
    pattern = rule.rule.strip()
    is_known = not pattern or rules_named(rule_records.everything(database), pattern)
    return "" if is_known else f"No rule that is known here has the id or title {pattern!r}."


def suppress(database: Database, rule: SuppressionRule, author: str) -> int:
    """Add a suppression, and return how many open cases it hides."""
    return _add(database, [_suppression_of(rule, author, time.time())])


def _add(database: Database, new: list[Suppression]) -> int:
    with database.transaction():
        for one in new:
            suppressions.add(database, one)
    fitting = (record for record, case in cases.open_cases(database) if any(fits(one, case) for one in new))
    return _decide_again(database, fitting)


def lift(database: Database, suppression_id: int) -> int:
    """Remove a suppression, and return how many cases came back. Those that another one hides do not count."""
    if any(one.is_central and one.id == suppression_id for one in suppressions.everything(database)):
        raise InputError(
            f"suppression {suppression_id} is the central Vedette's; remove it there, and the fleet follows"
        )
    return _remove(database, suppression_id)


def _remove(database: Database, suppression_id: int) -> int:
    with database.transaction():
        by_rule = {one.id for one in suppressions.everything(database) if one.rule}
        if not suppressions.remove(database, suppression_id):
            raise InputError(f"there is no suppression {suppression_id}")
    # It may take several suppressions by rule to hide a case, and the case names only one.
    affected = by_rule if suppression_id in by_rule else {suppression_id}
    return _decide_again(database, (record for one in affected for record in cases.hidden_by(database, one)))


def release_expired(database: Database, most: int = -1) -> int:
    """Bring back what expired suppressions hid, up to `most` cases of each. Returns how many came back."""
    ended = suppressions.ended_but_still_hiding(database, time.time())
    return sum(_decide_again(database, cases.hidden_by(database, one, most)) for one in ended)


def follow_config(database: Database, rules: list[SuppressionRule]) -> None:
    """Make the stored suppressions from the config file equal to the file's."""
    stored = [one for one in suppressions.everything(database) if one.author == FROM_CONFIG and not one.is_central]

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


def follow_central(database: Database, shared: list[Suppression]) -> None:
    """Make the stored suppressions from a fleet's central Vedette equal to these."""
    stored = {msgspec.json.encode(one.as_shared()): one for one in suppressions.everything(database) if one.is_central}
    wanted = {msgspec.json.encode(one): one for one in shared}
    # The new ones come first, so that nothing that they hide comes back for a moment.
    if new := [one for key, one in wanted.items() if key not in stored]:
        _add(database, new)
    for key in stored.keys() - wanted.keys():
        _remove(database, stored[key].id)


def _suppression_of(rule: SuppressionRule, author: str, created: float) -> Suppression:
    texts = {name: getattr(rule, name).strip() for name in (*PATTERNS, "reason")}
    return Suppression(**texts, expires=rule.expiry_time(), author=author, created=created)


def _decide_again(database: Database, records: Iterable[CaseRecord]) -> int:
    ids, changed, causes = [record.id for record in records], 0, RuleCauses(database)
    for start in range(0, len(ids), _CASES_AT_ONCE):
        with recording(database) as recorder:
            # Read again, since the search held no lock.
            current = filter(None, (cases.find(database, case_id) for case_id in ids[start : start + _CASES_AT_ONCE]))
            changed += len(carry_out(database, recorder, changes_to(database, current, causes)))
    return changed
