"""Tells a source that everybody uses, such as a jump host or a scanner, from an attacker's."""

from agent.store import campaigns
from agent.store.campaigns import SourceUse
from agent.store.database import Database
from feature_spec.history.habits import LOGON, steady_source
from feature_spec.history.history import History

_ACCOUNTS_OF_A_JUMP_HOST, _ACCOUNTS_IN_NO_INCIDENT, _HOSTS_OF_A_SCANNER = 5, 3, 8
# A source is established once so many accounts or hosts have each had logons from it on so many days.
_REGULARS, _DAYS_OF_A_REGULAR = 3, 5


def is_hub(database: Database, source: str) -> bool:
    """Only logons that succeeded count, so spraying makes no hub. Nor do the logons that led to incidents."""
    use = campaigns.use_of(database, steady_source(source))
    if use is None or use.is_established or use.is_new:
        return bool(use and use.is_established)
    hosts, accounts = campaigns.attacked_from(database, source)
    is_jump_host = use.accounts >= max(_ACCOUNTS_OF_A_JUMP_HOST, accounts + _ACCOUNTS_IN_NO_INCIDENT)
    return is_jump_host or use.hosts >= max(_HOSTS_OF_A_SCANNER, 2 * hosts + 1)


def follow_history(database: Database, history: History) -> list[str]:
    """Call it before the history is saved. Returns the incidents whose source has become a hub, or ceased to be one."""
    changed = []
    for source, habit in {habit.program: habit for habit in history.changed if habit.actor == LOGON}.items():
        logons = history.logons_from(source)
        regulars = [who for who, days in logons.items() if len(days) >= _DAYS_OF_A_REGULAR]
        is_established = any(len(set(names)) >= _REGULARS for names in zip(*regulars, strict=True))
        hosts, accounts = (len({who[side] for who in logons}) for side in (0, 1))
        use = None
        if is_established or accounts >= _ACCOUNTS_OF_A_JUMP_HOST or hosts >= _HOSTS_OF_A_SCANNER:
            days = {day for each in logons.values() for day in each}
            is_new = history.counts.is_new_logon(habit, history.calendar.before(min(days, default=0)))
            use = SourceUse(source, hosts, accounts, is_established, is_new and len(days) < _DAYS_OF_A_REGULAR)
        if use != campaigns.use_of(database, source):
            was_hub = is_hub(database, source)
            campaigns.save_use(database, source, use)
            changed += campaigns.with_source(database, source) if is_hub(database, source) != was_hub else []
    return changed
