"""Adding and removing a state's own tunings. The daemon takes them up by itself."""

from agent.config import OFF, Tuning
from agent.presentation import counted
from agent.rules.parsed import suggestion
from agent.rules.tuning import TURNED_OFF, in_words, name_in, names_of, tunings_by_id
from agent.store import rule_records
from agent.store.database import Database
from agent.store.rule_records import OWN_TUNINGS, RuleRecord
from feature_spec.errors import InputError

_SHORTEST_START = 8


def rule_named(rules: list[RuleRecord], name: str) -> RuleRecord:
    """The rule with this id or title, or else the one whose id starts so."""
    wanted = name_in(name)
    found = [rule for rule in rules if rule.id == name] or [rule for rule in rules if wanted in names_of(rule)]
    if not found and len(wanted) >= _SHORTEST_START:
        found = [rule for rule in rules if rule.id.casefold().startswith(wanted)]
    found = [rule for rule in found if rule.is_loaded] or found
    if len(found) > 1:
        ids = ", ".join(rule.id for rule in found[:5])
        raise InputError(f"{counted(len(found), 'rule')} are called {name!r}; give the id of one: {ids}")
    if not found:
        hint = suggestion(name, (rule.title for rule in rules)) if rules else "; no rule has been loaded in this state"
        raise InputError(f"no rule has the id or title {name[:200]!r}{hint}")
    return found[0]


def tune(database: Database, tuning: Tuning) -> str:
    """Store a tuning in the place of any earlier one of that rule. Returns what it does, in words."""
    with database.transaction():
        rule = rule_named(rule_records.everything(database), tuning.rule)
        if rule.off not in ("", TURNED_OFF):
            raise InputError(f"“{rule.title}” is off already, since {rule.off}")
        tuning.rule = rule.id
        OWN_TUNINGS.save(database, [*(one for one in OWN_TUNINGS.load(database) if one.rule != rule.id), tuning])
    said = [f"“{rule.title}” is {in_words(tuning, rule.level)}.", "Its findings and questions stay as they are."]
    if rule.always_alert and tuning.level != OFF:
        said.append("It is marked to always alert, and still does.")
    if not rule.is_loaded:
        said.append("It is not loaded here at present.")
    return " ".join(said)


def untune(database: Database, name: str) -> str:
    """Remove a rule's tuning, or one that names no rule. Returns how the rule then stands, in words."""
    with database.transaction():
        rules, own = rule_records.everything(database), OWN_TUNINGS.load(database)
        is_idle = any(one.rule == name for one in tunings_by_id(rules, own)[1])
        rule = RuleRecord(name, name, "", "") if is_idle else rule_named(rules, name)
        OWN_TUNINGS.save(database, kept := [one for one in own if one.rule != rule.id])
        other = tunings_by_id([rule], rule_records.tunings(database))[0].get(rule.id)
    if len(kept) == len(own):
        where = f"is {in_words(other, rule.level)}; change it there" if other else "is not tuned"
        raise InputError(f"“{rule.title}” {where}")
    now = in_words(other, rule.level) if other else f"{rule.level} again"
    return "The tuning is removed." + ("" if is_idle else f" “{rule.title}” is {now}.")
