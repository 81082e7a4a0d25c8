"""Whether a process's dual-use acts stand alone or are links in a chain. Links are counted in ATT&CK tactics.

An administrator's task keeps to a tactic or two, and an intrusion goes through many.
"""

from collections.abc import Iterable, Mapping

import msgspec

from feature_spec.extractor import Facts
from feature_spec.knowledge.indicators import Grade
from feature_spec.processes.actors import ACTOR, SAYS, Actor
from feature_spec.sign import Sign

LONE_ACT, CHAIN, STRONG_ACT = "lone_act", "chain_of_acts", "strong_act"
RELATIVES = ("ancestors", "siblings", "earlier_children")

# How many tactics make a chain: in one process, and together with its relatives.
_TACTICS_NEEDED: dict[Actor, tuple[int, int]] = {
    "script": (1, 1),
    "unknown": (2, 2),
    "application": (2, 2),
    "person": (2, 3),
    "installer": (3, 3),
    "installed": (4, 4),
}
_SOFTWARE = ("application", "installer", "installed")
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


class Chains:
    """Weighs the signs of a process and its relatives by who acts."""

    def __init__(self, settings: ChainSettings, signs: Mapping[str, Sign]) -> None:
        self._signs, self._after = signs, settings.dual_use_after
        self._routine, self._supporting = frozenset(settings.routine_for_software), frozenset(settings.supporting)
        self._dual_use = {name for name, sign in signs.items() if sign.is_dual_use}
        self.fact_names = {ACTOR + actor for actor in SAYS}
        of_relatives = self._dual_use.union(self._supporting, *self._after.values())
        self.fact_names |= {f"{relative}.{name}" for relative in RELATIVES for name in of_relatives}
        self.feature_names = [LONE_ACT, CHAIN, STRONG_ACT, *(f"act_by_{actor}" for actor in SAYS)]

    def grade_of(self, sign: Sign, actor: Actor, in_relative: bool = False) -> Grade:
        """A sign's grade when this actor shows it."""
        if sign.level and sign.grade == "strong":
            # An imported sign may be noisy. Installed software trips high ones, and one that was strong for relatives
            # would make an alert of all that follows it, even once answers had quietened it.
            return "medium" if in_relative or (sign.level == "high" and actor == "installed") else "strong"
        return "medium" if sign.fact in self._routine and actor in _SOFTWARE else sign.grade

    def features(self, facts: Facts, actor: Actor) -> dict[str, float]:
        """Who acts, if the process has shown a sign; and whether its dual-use acts stand alone or make a chain."""
        own = [sign for name in facts if (sign := self._signs.get(name)) and sign.grade != "context"]
        if not own:
            return {}
        features = {f"act_by_{actor}": 1.0}
        if any(self.grade_of(sign, actor) == "strong" for sign in own):
            features[STRONG_ACT] = 1.0
        names = {name for relative, _, name in (fact.partition(".") for fact in facts) if relative in RELATIVES}
        others = [self._signs[name] for name in names if name in self._signs]
        if not self._links(own, others):
            # A script's dual-use act alerts, so its weak sign is worth a question.
            is_lone = actor == "script"
        elif self._is_chain(own, others, actor):
            return features | {CHAIN: 1.0}
        else:
            # A single act by installed software is no question, unless the site's own knowledge calls it strong.
            is_asked = actor != "installed" or any(sign.level and sign.grade == "strong" for sign in own)
            is_lone = is_asked and STRONG_ACT not in features
        return features | {LONE_ACT: 1.0} if is_lone else features

    def is_past_weak(self, facts_and_features: Iterable[str]) -> bool:
        """Whether a process has done a dual-use act, or worse."""
        return any(name in (LONE_ACT, CHAIN) or name in self._dual_use for name in facts_and_features)

    def _is_chain(self, own: list[Sign], others: list[Sign], actor: Actor) -> bool:
        """Imported medium signs match everyday work more often than ours, so a chain that needs one must be longer."""
        firm = [[sign for sign in signs if sign.level != "medium"] for signs in (own, others)]
        if self._is_long(firm[0], firm[1], actor, more_tactics=0):
            return True
        return firm != [own, others] and self._is_long(own, others, actor, more_tactics=1)

    def _is_long(self, own: list[Sign], others: list[Sign], actor: Actor, more_tactics: int) -> bool:
        if not (links := self._links(own, others)):
            return False
        earlier = {sign.tactic for sign in others if sign.is_dual_use}
        if not more_tactics:
            earlier |= {sign.tactic for sign in (*own, *others) if sign.fact in self._supporting}
        if sum(sign.tactic == "discovery" for sign in others) >= _DISCOVERIES_PER_ACT:
            earlier.add("discovery")
        alone, together = _TACTICS_NEEDED[actor]
        together += more_tactics
        # A person's session gathers tactics for hours. So only the act that completes a chain alerts, and the next
        # alert takes as many new tactics again.
        completed = len(earlier) // together if actor == "person" else 0
        is_after_strong = any(self.grade_of(sign, actor, in_relative=True) == "strong" for sign in others)
        return len(links) >= alone or len(links | earlier) // together > completed or is_after_strong

    def _links(self, own: list[Sign], others: list[Sign]) -> set[str]:
        """The tactics of its dual-use acts. Without any, weak signs may add up to one."""
        if tactics := {sign.tactic for sign in own if sign.is_dual_use}:
            return tactics
        weak, around = sorted(own, key=lambda sign: sign.fact), {sign.fact for sign in others}
        counted = [sign for sign in weak if not around.isdisjoint(self._after.get(sign.fact, ()))]
        counted = counted or (weak if len(weak) >= _WEAK_SIGNS_PER_ACT else [])
        return {sign.tactic for sign in counted[:1]}
