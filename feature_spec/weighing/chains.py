"""What the signs of a process and its relatives add up to, counted in ATT&CK tactics.

An administrator's task keeps to a tactic or two, and an intrusion goes through many. How many is too many is for the
policies to say.
"""

from collections.abc import Mapping

import msgspec

from feature_spec.extractor import Facts
from feature_spec.knowledge.indicators import Grade
from feature_spec.processes.actors import ACTOR, SAYS, Actor
from feature_spec.sign import Sign

RELATIVES = ("ancestors", "siblings", "earlier_children")
# The tactics of the process's dual-use acts, of its relatives', and of both. Imported medium signs match everyday work
# more often than ours, so they count only in the second three, which a process has only if there are such signs.
TACTICS = ("own_tactics", "earlier_tactics", "joint_tactics")
WITH_IMPORTED = tuple(f"{name}_with_imported" for name in TACTICS)
# Counts reach the policies as logarithms, which hardly part three from four. So these also have a mark for each step.
_STEPS = [(name, step) for name in (TACTICS[0], TACTICS[2], WITH_IMPORTED[2]) for step in (2, 3, 4)]
NEW_TACTIC, AFTER_STRONG, DISCOVERIES = "adds_a_tactic", "after_strong_sign", "earlier_discoveries"
TALLIES = [*TACTICS, *WITH_IMPORTED, NEW_TACTIC, AFTER_STRONG, DISCOVERIES]
TALLIES += [f"{name}_from_{step}" for name, step in _STEPS]

SOFTWARE = ("application", "installer", "installed")
# So many weak signs in one process are worth a dual-use act, and so are so many kinds of discovery among relatives.
_WEAK_SIGNS_PER_ACT, _DISCOVERIES_PER_ACT = 3, 4


class ChainSettings(msgspec.Struct, forbid_unknown_fields=True):
    """The `chains` key of a spec."""

    # Strong signs that are only dual-use when software shows them.
    routine_for_software: list[str] = []
    # Weak signs that are a link beside a dual-use act, in the process or in a relative.
    supporting: list[str] = []
    # Weak signs that are dual-use once a relative has shown one of some others.
    dual_use_after: dict[str, list[str]] = {}
    # Facts of a shell. Its signs are those of its statements, which add up as those of relatives do.
    shells: list[str] = []


def has_dual_use_act(features: Facts) -> bool:
    """Whether a process has done a dual-use act, or worse."""
    return bool(features.get(TACTICS[0]) or features.get(WITH_IMPORTED[0]))


class Chains:
    """Grades signs by who acts, and counts their tactics."""

    def __init__(self, settings: ChainSettings, signs: Mapping[str, Sign]) -> None:
        self._signs, self._after, self._shells = signs, settings.dual_use_after, settings.shells
        self._routine, self._supporting = frozenset(settings.routine_for_software), frozenset(settings.supporting)
        of_relatives = {name for name, sign in signs.items() if sign.is_dual_use}
        of_relatives = of_relatives.union(self._supporting, *self._after.values())
        self.fact_names = {ACTOR + actor for actor in SAYS}
        self.fact_names |= {f"{relative}.{name}" for relative in RELATIVES for name in of_relatives}
        self.feature_names = [*TALLIES, *(f"act_by_{actor}" for actor in SAYS)]

    def grade_of(self, sign: Sign, actor: Actor, in_relative: bool = False) -> Grade:
        """A sign's grade when this actor shows it."""
        if sign.level and sign.grade == "strong":
            # An imported sign may be noisy. Installed software trips high ones, and one that was strong for relatives
            # would make an alert of all that follows it, even once answers had quietened it.
            return "medium" if in_relative or (sign.level == "high" and actor == "installed") else "strong"
        return "medium" if sign.fact in self._routine and actor in SOFTWARE else sign.grade

    def features(self, facts: Facts, actor: Actor) -> dict[str, float]:
        """Who acts and what has added up, if the process has shown a sign."""
        own = [sign for name in facts if (sign := self._signs.get(name)) and sign.grade != "context"]
        if not own:
            return {}
        names = {name for relative, _, name in (fact.partition(".") for fact in facts) if relative in RELATIVES}
        others = [self._signs[name] for name in names if name in self._signs]
        in_line = self._links_in_line(own) if any(name in facts for name in self._shells) else set()
        if actor == "person" and not self._links(own, others, in_line):
            # All that a person types shares one shell, so a weak sign there is not blamed for what went before.
            others = []
        firm_own, firm_others = ([sign for sign in signs if sign.level != "medium"] for signs in (own, others))
        supporting = {sign.tactic for sign in (*own, *others) if sign.fact in self._supporting}
        counts = dict(zip(TACTICS, self._count(firm_own, firm_others, supporting, in_line), strict=True))
        if (firm_own, firm_others) != (own, others):
            counts |= zip(WITH_IMPORTED, self._count(own, others, set(), in_line), strict=True)
        counts |= {f"{name}_from_{step}": counts.get(name, 0) >= step for name, step in _STEPS}
        counts[NEW_TACTIC] = counts[TACTICS[2]] > counts[TACTICS[1]]
        counts[AFTER_STRONG] = any(self.grade_of(sign, actor, in_relative=True) == "strong" for sign in others)
        counts[DISCOVERIES] = _discoveries(others)
        return {f"act_by_{actor}": 1.0} | {name: float(count) for name, count in counts.items() if count}

    def _count(
        self, own: list[Sign], others: list[Sign], supporting: set[str], in_line: set[str]
    ) -> tuple[int, int, int]:
        links = self._links(own, others, in_line)
        earlier = supporting | {sign.tactic for sign in others if sign.is_dual_use}
        if _discoveries(others) >= _DISCOVERIES_PER_ACT:
            earlier.add("discovery")
        return len(links), len(earlier), len(links | earlier)

    def _links_in_line(self, own: list[Sign]) -> set[str]:
        """The tactics that the weak signs of one line gain from its other statements."""
        shown = {sign.fact for sign in own}
        tactics = {sign.tactic for sign in own if not shown.isdisjoint(self._after.get(sign.fact, ()))}
        is_survey = _discoveries([sign for sign in own if not sign.level]) >= _DISCOVERIES_PER_ACT
        return tactics | {"discovery"} if is_survey else tactics

    def _links(self, own: list[Sign], others: list[Sign], in_line: set[str]) -> set[str]:
        """The tactics of its dual-use acts. Without any, weak signs may add up to one."""
        if tactics := in_line | {sign.tactic for sign in own if sign.is_dual_use}:
            return tactics
        weak, around = sorted(own, key=lambda sign: sign.fact), {sign.fact for sign in others}
        counted = [sign for sign in weak if not around.isdisjoint(self._after.get(sign.fact, ()))]
        counted = counted or (weak if len(weak) >= _WEAK_SIGNS_PER_ACT else [])
        return {sign.tactic for sign in counted[:1]}


def _discoveries(signs: list[Sign]) -> int:
    return sum(sign.tactic == "discovery" for sign in signs)
