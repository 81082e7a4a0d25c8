"""Turns rules off, or gives them another level, without a change to their files."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from msgspec.structs import replace

from agent.config import OFF, Tuning
from agent.rules.parsed import Note, checked_level
from feature_spec.extractors.signatures import ID
from feature_spec.rules.rule import Rule
from feature_spec.sign import Level

TURNED_OFF = "it is turned off"
# In a note, it stands in the place of a file.
TUNING = "tuning"


class Named(Protocol):
    """A rule, or the record of one."""

    id: str
    title: str


def names_of(rule: Named) -> tuple[str, str]:
    """What a user may call a rule, as `name_in` gives it."""
    return name_in(rule.id), name_in(rule.title)


def name_in(text: str) -> str:
    """An id or a title, whatever its letter case and spaces."""
    return " ".join(text.casefold().split())


def tunings_by_id(rules: Iterable[Named], tunings: Sequence[Tuning]) -> tuple[dict[str, Tuning], list[Tuning]]:
    """The last tuning that names each rule, and those that name none."""
    places, found, used = {name_in(one.rule): place for place, one in enumerate(tunings)}, {}, set[str]()
    for rule in rules if tunings else ():
        if names := places.keys() & names_of(rule):
            found[rule.id] = tunings[max(places[name] for name in names)]
            used |= names
    return found, [tunings[place] for name, place in places.items() if name not in used]


def tuned(rules: list[Rule], tunings: Sequence[Tuning], notes: list[Note]) -> list[Rule]:
    """The rules as the tunings leave them. One that is deprecated stays off."""
    by_id, idle = tunings_by_id(rules, tunings)
    notes += [
        Note("doubtful", TUNING, "it names no loaded rule", one.rule) for one in idle if not ID.fullmatch(one.rule)
    ]
    result = []
    for rule in rules:
        if (tuning := by_id.get(rule.id)) and not rule.off:
            notes.append(Note("tuned", rule.file, in_words(tuning, rule.level), rule.title))
            if tuning.level == OFF:
                rule = replace(rule, off=TURNED_OFF)
            else:
                rule = replace(rule, level=checked_level(tuning.level), own_level=rule.level)
        result.append(rule)
    return result


def signature_levels(rules: Iterable[Rule], tunings: Sequence[Tuning]) -> dict[str, Level | None]:
    """A sandbox's signatures are not known beforehand, so a tuning that names no rule may name one of them."""
    others = tunings_by_id(rules, tunings)[1]
    return {name_in(one.rule): None if one.level == OFF else checked_level(one.level) for one in others}


def in_words(tuning: Tuning, own_level: str) -> str:
    """What a tuning does to a rule, who gave it, and why."""
    done = {OFF: "turned off", own_level: f"kept {own_level}"}.get(str(tuning.level))
    who, why = f"by {tuning.author}" if tuning.author else "in the config", tuning.reason and f" ({tuning.reason})"
    return f"{done or f'changed from {own_level} to {tuning.level}'} {who}{why}"
