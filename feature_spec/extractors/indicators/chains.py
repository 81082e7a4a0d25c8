"""Whether a process's dual-use acts stand alone or are links in a chain. Links are counted in ATT&CK tactics.

An administrator's task keeps to a tactic or two, and an intrusion goes through many.
"""

from collections.abc import Iterable, Mapping

import msgspec

from feature_spec.extractor import Facts
from feature_spec.knowledge.indicators import Indicator
from feature_spec.processes.actors import SAYS, Actor
from feature_spec.rules.facts import HIGH_RULE_SIGNS, MEDIUM_RULE_SIGNS, RULE_SIGNS

ACTOR = "actor."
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
    """The `chains` key of a spec's `indicators`."""

    # Strong signs that are only dual-use when software shows them.
    routine_for_software: list[str] = []
    # Weak signs that are a link beside a dual-use act, in the process or in a relative.
    supporting: list[str] = []
    # Weak signs that are dual-use once a relative has shown one of some others.
    dual_use_after: dict[str, list[str]] = {}


class Chains:
    """Weighs the signs of a process and its relatives by who acts."""

    def __init__(self, settings: ChainSettings, indicators: Mapping[str, Indicator]) -> None:
        self._indicators, self._after = indicators, settings.dual_use_after
        self._routine, self._supporting = frozenset(settings.routine_for_software), frozenset(settings.supporting)
        self._signs = {name for name, one in indicators.items() if one.grade in ("strong", "medium")}
        self.fact_names = {ACTOR + actor for actor in SAYS}
        of_relatives = self._signs.union(self._supporting, *self._after.values())
        self.fact_names |= {f"{relative}.{name}" for relative in RELATIVES for name in of_relatives}
        self.feature_names = [LONE_ACT, CHAIN, STRONG_ACT, *(f"act_by_{actor}" for actor in SAYS)]

    def grade_of(self, name: str, actor: Actor) -> str:
        """An indicator's grade when this actor shows it."""
        if name in HIGH_RULE_SIGNS:
            return "medium" if actor == "installed" else "strong"
        return "medium" if name in self._routine and actor in _SOFTWARE else self._indicators[name].grade

    def features(self, facts: Facts, actor: Actor) -> dict[str, float]:
        """Who acts, if the process has shown a sign; and whether its dual-use acts stand alone or make a chain."""
        own = [name for name in facts if name in self._indicators and self._indicators[name].grade != "context"]
        if not own:
            return {}
        features = {f"act_by_{actor}": 1.0}
        if self._any_strong(own, actor):
            features[STRONG_ACT] = 1.0
        others = {name for relative, _, name in (fact.partition(".") for fact in facts) if relative in RELATIVES}
        others &= self._indicators.keys()
        if self._links(own, others, actor):
            if self._is_chain(own, others, actor):
                features[CHAIN] = 1.0
            elif STRONG_ACT not in features and (actor != "installed" or not HIGH_RULE_SIGNS.isdisjoint(own)):
                features[LONE_ACT] = 1.0
        elif actor == "script":
            # A script's dual-use act alerts, so its weak sign is worth the question.
            features[LONE_ACT] = 1.0
        return features

    def is_past_weak(self, facts_and_features: Iterable[str]) -> bool:
        """Whether a process has done a dual-use act, or worse."""
        return any(name in (LONE_ACT, CHAIN) or name in self._signs for name in facts_and_features)

    def _links(self, own: list[str], others: set[str], actor: Actor) -> set[str]:
        return self._tactics(own, actor) or self._tactics_of_weak(own, others)

    def _is_chain(self, own: list[str], others: set[str], actor: Actor) -> bool:
        """Medium rules match everyday work more often than indicators do, so a chain that needs one must be longer."""
        if self._is_long([one for one in own if one not in MEDIUM_RULE_SIGNS], others - MEDIUM_RULE_SIGNS, actor, 0):
            return True
        return not MEDIUM_RULE_SIGNS.isdisjoint([*own, *others]) and self._is_long(own, others, actor, 1)

    def _is_long(self, own: list[str], others: set[str], actor: Actor, more_tactics: int) -> bool:
        if not (links := self._links(own, others, actor)):
            return False
        earlier = self._tactics(others, actor)
        if not more_tactics:
            earlier |= {self._indicators[name].tactic for name in self._supporting & {*own, *others}}
        if sum(self._indicators[name].tactic == "discovery" for name in others) >= _DISCOVERIES_PER_ACT:
            earlier.add("discovery")
        alone, together = _TACTICS_NEEDED[actor]
        together += more_tactics
        # A person's day is long, so each chain in it is told once, by the act that completes it.
        told = len(earlier) // together if actor == "person" else 0
        # A noisy rule's match would otherwise make an alert of all that follows it, even once answers had quietened it.
        is_after_strong = self._any_strong(others - RULE_SIGNS.keys(), actor)
        return len(links) >= alone or len(links | earlier) // together > told or is_after_strong

    def _any_strong(self, names: Iterable[str], actor: Actor) -> bool:
        return any(self.grade_of(name, actor) == "strong" for name in names)

    def _tactics(self, names: Iterable[str], actor: Actor) -> set[str]:
        return {self._indicators[name].tactic for name in names if self.grade_of(name, actor) in ("strong", "medium")}

    def _tactics_of_weak(self, own: list[str], others: set[str]) -> set[str]:
        weak = sorted(name for name in own if self._indicators[name].grade == "weak")
        counted = [name for name in weak if not others.isdisjoint(self._after.get(name, ()))]
        counted = counted or (weak if len(weak) >= _WEAK_SIGNS_PER_ACT else [])
        return {self._indicators[name].tactic for name in counted[:1]}


def actor_in(facts: Facts) -> Actor:
    """Who acts, by a process's facts."""
    return next((actor for actor in SAYS if ACTOR + actor in facts), "unknown")
