"""A spec's signs as features: each of Vedette's own, their sums by grade and tactic, and the chains that they make."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache
from typing import Literal

import msgspec
from msgspec.structs import replace

from feature_spec.extractor import Facts
from feature_spec.knowledge.indicators import Grade
from feature_spec.processes.actors import ACTOR, SAYS, Actor, actor_in
from feature_spec.sign import Sign
from feature_spec.weighing.chains import Chains, ChainSettings, has_dual_use_act

_RELATIVES = {
    "ancestors": "an ancestor",
    "children": "a child",
    "earlier_children": "an earlier child",
    "siblings": "a sibling",
}
_ACTORS = {ACTOR + actor: Sign(ACTOR + actor, says, "context") for actor, says in SAYS.items()}


class Rollup(msgspec.Struct, forbid_unknown_fields=True):
    """One entry under a spec's `rollups`."""

    name: str
    says: str
    # It sums the signs that have all of these tactics and grades.
    tags: list[str]
    of: Literal["own", "ancestors", "children", "siblings"] = "own"


class Weighing:
    """The signs of all of one spec's extractors. A relative's sign is a fact such as `siblings.NAME`."""

    def __init__(self, signs: Mapping[str, Sign], rollups: list[Rollup], settings: ChainSettings | None) -> None:
        self._signs, self._rollups = signs, rollups
        self._chains = chains = settings and Chains(settings, signs)
        # No model was trained on an imported sign, so it counts only in sums and chains.
        self._with_feature = {name: sign for name, sign in signs.items() if not sign.level}
        of_relatives = {
            f"{rollup.of}.{name}"
            for rollup in rollups
            for name, sign in signs.items()
            if rollup.of != "own" and {sign.tactic, sign.grade} >= set(rollup.tags)
        }
        self.fact_names = frozenset({*self._with_feature, *of_relatives, *(chains.fact_names if chains else ())})
        self.feature_names = [*(rollup.name for rollup in rollups), *self._with_feature]
        self.feature_names += chains.feature_names if chains else []
        self.strong = {name: sign for name, sign in self._with_feature.items() if sign.grade == "strong"}
        self._rollups_of = cache(self._find_rollups)

    def features(self, facts: Facts, imported: list[Sign], acted: bool) -> dict[str, float]:
        """`imported` has the highest level first. `acted` says whether the process has shown any evidence itself."""
        # Many imported signs, and one of our own too, may describe one act. So together they add at most one sign.
        for best in imported[:1]:
            has_dual_use = any(self._signs[fact].is_dual_use for fact in facts if fact in self._signs)
            if best.weighed_as in self._signs and (best.grade == "strong" or not has_dual_use):
                facts = {**facts, best.weighed_as: 1}
        actor = actor_in(facts)
        features: dict[str, float] = defaultdict(float, self._chains.features(facts, actor) if self._chains else {})
        # Relatives are context: they count once the process has done something itself. Where chains are followed,
        # siblings need more than a person's weak sign, or each `whoami` would be blamed for what was typed before it.
        counted = {"own": True, "children": True, "ancestors": acted}
        counted["siblings"] = (has_dual_use_act(features) or "act_by_script" in features) if self._chains else acted
        for fact, count in facts.items():
            if fact in self._with_feature:
                features[fact] = 1.0
            for rollup in self._rollups_of(fact, actor) if fact in self.fact_names or fact in self._signs else ():
                if counted[rollup.of]:
                    features[rollup.name] += count if rollup.of == "children" else 1
        return features

    def grade_of(self, sign: Sign, actor: Actor, in_relative: bool = False) -> Grade:
        """A sign's grade when this actor shows it."""
        return self._chains.grade_of(sign, actor, in_relative) if self._chains else sign.grade

    def _find_rollups(self, fact: str, actor: Actor) -> list[Rollup]:
        relative, _, name = fact.rpartition(".")
        if not (sign := self._signs.get(name)):
            return []
        grade = self.grade_of(sign, actor, bool(relative))
        return [one for one in self._rollups if one.of == (relative or "own") and {sign.tactic, grade} >= set(one.tags)]

    def sign(self, fact: str, count: float, example: str) -> Sign | None:
        """The sign of a relative, or who acts."""
        relative, _, name = fact.partition(".")
        sign = self._signs.get(name)
        if sign is None or relative not in _RELATIVES:
            return _ACTORS.get(fact)
        who = f"{int(count)} children each" if relative == "children" and count > 1 else _RELATIVES[relative]
        says = f"started a program that {sign.says}" if relative == "children" else f"{who} {sign.says}"
        wording = f"{who} {replace(sign, example=example).reason}"
        return replace(sign, fact=fact, says=says, example=example, wording=wording, relative=relative)
