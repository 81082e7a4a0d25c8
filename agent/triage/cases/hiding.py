"""What a suppression hides."""

import time

from agent.detection.case import Case
from agent.detection.evidence import host_name
from agent.patterns import fits_host, fits_pattern, pattern_for
from agent.store import suppressions
from agent.store.database import Database
from agent.store.suppressions import Suppression
from agent.triage.cases.rule_causes import Judged, RuleCauses
from feature_spec.cache import cached
from feature_spec.event import base_name
from feature_spec.process import Snapshot
from feature_spec.text.kept_text import keep_command


class Hider:
    """The suppressions that are in force when it is made."""

    def __init__(self, database: Database, causes: RuleCauses | None = None) -> None:
        self.suppressions = suppressions.active(database, time.time())
        self._causes = causes or RuleCauses(database)

    def hiding(self, case: Case | Judged, is_labelled: bool) -> Suppression | None:
        """The one that hides a case, if any. Those by rule hide only what would not stand without their rules."""
        fitting = [one for one in self.suppressions if fits(one, case)]
        if plain := next((one for one in fitting if not one.rule), None):
            return plain
        if is_labelled or not self._needs(case, fitting):
            return None
        # It goes under the first to expire of those that it takes, so that it comes back in time.
        for one in sorted(fitting, key=lambda one: one.expires):
            others = [other for other in fitting if other is not one]
            fitting = others if self._needs(case, others) else fitting
        return min(fitting, key=lambda one: one.expires)

    def _needs(self, case: Case | Judged, by_rule: list[Suppression]) -> bool:
        return bool(by_rule) and self._causes.needs(case, {id for one in by_rule for id in _rules_in(one, case)})


def fits(suppression: Suppression, case: Case | Judged) -> bool:
    """Whether all of a suppression's patterns match."""
    snapshot = case.snapshot
    parent, command = _parent_of(snapshot), snapshot.who.command_line
    return (
        _fits_its_host(suppression.host, snapshot)
        and _fits_its_account(suppression, snapshot)
        and (not suppression.rule or bool(_rules_in(suppression, case)))
        and fits_pattern(suppression.image, snapshot.who.image, base_name(snapshot.who.image))
        and fits_pattern(suppression.parent, parent, base_name(parent))
        # A page shows the image in the place of a command that was not logged.
        and any(fits_pattern(form, command or snapshot.who.image) for form in _forms_of(suppression.command))
    )


def patterns_for(snapshot: Snapshot) -> dict[str, str]:
    """The patterns of a suppression that hides this program, with this parent and command, on this host."""
    who = snapshot.who
    texts = {"host": snapshot.host, "image": who.image, "parent": _parent_of(snapshot), "command": who.command_line}
    return {name: pattern_for(text) for name, text in texts.items()}


def _rules_in(suppression: Suppression, case: Case | Judged) -> list[str]:
    return [sign.id for sign in case.imported_signs if fits_pattern(suppression.rule, sign.id, sign.title)]


def _fits_its_account(suppression: Suppression, snapshot: Snapshot) -> bool:
    # A sandbox's `admin` is not the site's, and every sample runs as it.
    if suppression.account and snapshot.sample and not suppression.host:
        return False
    user = snapshot.who.user
    return fits_pattern(suppression.account, user, user.rpartition("\\")[2], user.partition("@")[0])


def _parent_of(snapshot: Snapshot) -> str:
    return snapshot.ancestors[0].image if snapshot.ancestors else ""


def _fits_its_host(pattern: str, snapshot: Snapshot) -> bool:
    if not snapshot.sample:
        return fits_host(pattern, snapshot.host) or fits_host(pattern, host_name(snapshot))
    # Whoever sends a sample chooses its name, so `build`, `build-*` and `*.com`, which mean hosts, must not fit it.
    spells_both_ends = pattern == pattern.strip("*?")
    return fits_pattern(pattern, snapshot.host) or (spells_both_ends and fits_pattern(pattern, host_name(snapshot)))


@cached(1024)
def _forms_of(command: str) -> frozenset[str]:
    """A case's command is masked and cut, and a pattern that was taken from the log itself is not."""
    return frozenset((command, keep_command(command)[0]))
