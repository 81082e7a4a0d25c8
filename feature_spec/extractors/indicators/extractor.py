"""The indicators that a process shows, and those that its ancestors, siblings and children have shown."""

from collections import defaultdict
from functools import cache
from typing import Any, Literal

import msgspec

from feature_spec.event import CODE_KINDS, NO_FILE, TASK_SCOPE, Event, base_name, program_name
from feature_spec.extractor import Explanation, Extractor, Facts
from feature_spec.extractors.indicators.chains import ACTOR, Chains, ChainSettings, actor_in
from feature_spec.knowledge.indicators import SUBJECTS, Indicator, all_indicators
from feature_spec.knowledge.matching import bundled_matcher
from feature_spec.knowledge.programs import is_a
from feature_spec.process import Process
from feature_spec.processes.actors import SAYS, Actor, actor_of
from feature_spec.processes.clock import LastSeen
from feature_spec.processes.observation import Observation, state_of
from feature_spec.rules.facts import RULE_SIGNS, STRONG_LEVELS, sign_of, signs_in
from feature_spec.rules.rule import Rule
from feature_spec.text.kept_text import keep_action

# After this long without a dual-use act by any child, a process's children start with a clean record.
CHILDREN_GAP_SECONDS = 600
STATE_KEY = "indicators"

_CHILDREN = "children."
_ACTOR_IS_GIVEN = "actor_is_given"
_RELATIVES = {
    "ancestors": "an ancestor",
    "children": "a child",
    "earlier_children": "an earlier child",
    "siblings": "a sibling",
}
_LONGEST_TYPED_SCRIPT = 2000
_GRADE_ORDER = {"strong": 0, "medium": 1, "weak": 2, "context": 3}


class _Rollup(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    says: str
    # It sums the indicators that have all of these tactics and grades.
    tags: list[str]
    of: Literal["own", "ancestors", "children", "siblings"] = "own"


class _Section(msgspec.Struct, forbid_unknown_fields=True):
    tactics: list[str]
    # Single indicators of other tactics.
    also: list[str] = []
    rollups: list[_Rollup] = []
    chains: ChainSettings | None = None
    with_rules: bool = False


class IndicatorState(msgspec.Struct, array_like=True, gc=False):
    """When one of a process's children last showed a sign, and what they had shown before the last pause."""

    last_sign: LastSeen = msgspec.field(default_factory=LastSeen)
    # Kept in case the pause was only another clock.
    last_earlier_sign: LastSeen | None = None
    earlier_facts: dict[str, int] = {}


class Indicators(Extractor):
    """An indicator is a fact and a feature. A relative's is a fact such as `siblings.NAME`, which rollups sum."""

    kinds = frozenset({"process_start", *(kind for kinds in SUBJECTS.values() for kind in kinds)})

    def __init__(self, section: Any) -> None:
        chosen = msgspec.convert(section, _Section)
        self.indicators = {
            name: indicator
            for name, indicator in all_indicators().items()
            if indicator.tactic in chosen.tactics or name in chosen.also
        }
        self._rollups = chosen.rollups
        # Matches of rules count in rollups and chains as these do, but have no features of their own here.
        self._rule_signs = RULE_SIGNS if chosen.with_rules else {}
        self._graded = self.indicators | self._rule_signs
        self._chains = chains = chosen.chains and Chains(chosen.chains, self._graded)
        summed = {
            name if rollup.of == "own" else f"{rollup.of}.{name}"
            for rollup in chosen.rollups
            for name, indicator in self._graded.items()
            if {indicator.tactic, indicator.grade} >= set(rollup.tags)
        } - RULE_SIGNS.keys()
        self.fact_names = frozenset({*self.indicators, *summed, *(chains.fact_names if chains else ())})
        self.feature_names = [*(rollup.name for rollup in chosen.rollups), *self.indicators]
        self.feature_names += chains.feature_names if chains else []
        self._rollups_of = cache(self._find_rollups)
        self._matcher = bundled_matcher()
        self._signs = frozenset(name for name, indicator in all_indicators().items() if indicator.grade != "context")
        # A shell and what it starts often match two medium rules for one act, so only stronger ones are inherited.
        self._inherited = self._signs | {name for name, sign in RULE_SIGNS.items() if sign.grade == "strong"}

    def observe(self, event: Event, observation: Observation) -> None:
        if event.kind == "process_start":
            ancestors = observation.process.ancestors
            if not observation.repeated_start:
                self._inherit(event, observation)
            if event.installs:
                observation.process.facts |= {ACTOR + event.installs: 1, _ACTOR_IS_GIVEN: 1}
            shown = self._matcher.at_start(event, ancestors[0].image if ancestors else event.parent_image)
            if is_a("elevator", program_name(event.image)):
                shown = [one for one in shown if one.grade in ("strong", "context")]
            self._record(shown, event, observation)
        elif rules := self._matcher.candidates(event.kind, event.target, event.detail):
            image = observation.process.who.image
            self._record(
                self._matcher.for_actor(rules, base_name(image) if event.staged else image), event, observation
            )
        if event.kind in CODE_KINDS:
            self._observe_code(event, observation)

    def _observe_code(self, event: Event, observation: Observation) -> None:
        """What a service or task runs, or what is typed at PowerShell, is a command. A module's source is not."""
        if event.kind != "script_block":
            self._record(
                [one for one in self._matcher.in_code(event.detail) if one.grade == "strong"], event, observation
            )
        elif event.target == NO_FILE and len(event.detail) <= _LONGEST_TYPED_SCRIPT:
            shown = self._matcher.in_code(f"powershell {event.detail}")
            strong, dual_use = ([one for one in shown if one.grade == grade] for grade in ("strong", "medium"))
            # One PowerShell may be an administrator's all day, so only its first dual-use act counts in its score.
            is_first = _dual_use().isdisjoint(observation.process.facts)
            self._record(strong + dual_use[:1] if is_first else strong, event, observation)
            if dual_use and not is_first:
                _note_act(dual_use[0], event, observation)

    def _record(self, shown: list[Indicator], event: Event, observation: Observation) -> None:
        process, new_signs = observation.process, []
        for indicator in shown:
            if indicator.name not in process.facts:
                observation.count(process, indicator.name, 1, "" if event.kind == "process_start" else event)
                observation.keep_event = True
                if indicator.name in self._signs:
                    new_signs.append(indicator.name)
            if event.kind != "process_start" and indicator.name in _dual_use():
                _note_act(indicator, event, observation)
        if new_signs:
            process.notable = True
            _note_setting(process, new_signs, is_own_act=event.kind != "process_start")
            _tell_ancestors(new_signs, event, observation)

    def _inherit(self, event: Event, observation: Observation) -> None:
        """A new process learns what its close ancestors, and lately their other children, have shown."""
        facts, ancestors = observation.process.facts, observation.close_ancestors()
        for ancestor in ancestors:
            if STATE_KEY in ancestor.states:
                _age_children(ancestor, event)
            for name in ancestor.facts:
                if name in self._inherited:
                    facts[f"ancestors.{name}"] = 1
                elif name.startswith(_CHILDREN) and (sign := name.removeprefix(_CHILDREN)) not in ancestors[0].facts:
                    facts[f"siblings.{sign}"] = 1

    def features(self, facts: Facts, acted: bool) -> dict[str, float]:
        actor = actor_in(facts)
        if self._rule_signs and (signs := signs_in(facts, not _dual_use().isdisjoint(facts))):
            facts = {**facts, **dict.fromkeys(signs, 1)}
        features: dict[str, float] = defaultdict(float, self._chains.features(facts, actor) if self._chains else {})
        # Relatives are context: they count once the process has done something itself. Where chains are followed,
        # siblings need more than a weak sign, or each `whoami` would be blamed for what was typed before it.
        counted = {"own": True, "children": True, "ancestors": acted}
        counted["siblings"] = self._chains.is_past_weak([*facts, *features]) if self._chains else acted
        for fact, count in facts.items():
            if fact in self.indicators:
                features[fact] = 1.0
            for rollup in self._rollups_of(fact, actor) if fact in self.fact_names or fact in RULE_SIGNS else ():
                if counted[rollup.of]:
                    features[rollup.name] += count if rollup.of == "children" else 1
        return features

    def _find_rollups(self, fact: str, actor: Actor) -> list[_Rollup]:
        relative, _, name = fact.rpartition(".")
        if name not in self._graded:
            return []
        indicator = self._graded[name]
        grade = self._chains.grade_of(name, actor) if self._chains else indicator.grade
        # A relative's match of a rule is one link of a chain, whatever its level.
        tags = {indicator.tactic, "medium" if relative and name in RULE_SIGNS else grade}
        return [one for one in self._rollups if one.of == (relative or "own") and tags >= set(one.tags)]

    def is_behaviour(self, fact: str, count: float) -> bool:
        name = fact.removeprefix(_CHILDREN)
        return name in self.indicators and name in self._signs

    def explain(self, fact: str, count: float, example: str) -> Explanation | None:
        if fact.startswith(ACTOR) and fact in self.fact_names:
            return Explanation(SAYS[actor_in({fact: count})], order=_GRADE_ORDER["context"])
        relative, _, name = fact.rpartition(".")
        indicator = self._graded.get(name)
        if indicator is None or (relative and relative not in _RELATIVES):
            return None
        text = f"{indicator.says} ({example})" if example else indicator.says
        if relative == "children" and count > 1:
            text = f"{int(count)} children each {text}"
        elif relative:
            text = f"{_RELATIVES[relative]} {text}"
        order = _GRADE_ORDER["medium" if relative else indicator.grade]
        return Explanation(text, indicator.attack, self.is_behaviour(fact, count), order)


def record_rule_sign(rule: Rule, event: Event, observation: Observation) -> None:
    """Have a match count as a sign, for the process and its relatives."""
    process, sign = observation.process, sign_of(rule.level, rule.tactic)
    is_new = sign not in process.facts and (rule.level in STRONG_LEVELS or _dual_use().isdisjoint(process.facts))
    if sign and is_new:
        _note_setting(process, [], is_own_act=event.kind != "process_start")
        process.facts[sign] = 1
        _tell_ancestors([sign], event, observation)


def _note_act(indicator: Indicator, event: Event, observation: Observation) -> None:
    observation.note_act(indicator.name, event, lambda: keep_action(event).text)


@cache
def _dual_use() -> frozenset[str]:
    """The signs that are a dual-use act or worse."""
    return frozenset(name for name, one in (all_indicators() | RULE_SIGNS).items() if one.grade in ("medium", "strong"))


def _note_setting(process: Process, new_signs: list[str], is_own_act: bool) -> None:
    """Who acts, and what the process's children have shown so far. Its first dual-use act settles the actor."""
    facts = process.facts
    if _ACTOR_IS_GIVEN not in facts and _dual_use().intersection(facts) <= set(new_signs):
        facts.pop(ACTOR + actor_in(facts), None)
        facts[ACTOR + actor_of(process.who, process.ancestors, is_own_act, process.host.startswith(TASK_SCOPE))] = 1
    facts |= {f"earlier_{fact}": 1 for fact in facts if fact.startswith(_CHILDREN)}


def _tell_ancestors(signs: list[str], event: Event, observation: Observation) -> None:
    ancestors = observation.close_ancestors()
    # `sh -c X` and X itself both show what X does; the ancestors hear of it once.
    signs = [name for name in signs if ancestors and name not in ancestors[0].facts]
    if not signs:
        return
    for ancestor in ancestors:
        last_sign = state_of(ancestor, STATE_KEY, IndicatorState).last_sign
        # Weak signs come all day, and would join the morning's acts to the evening's.
        if not _dual_use().isdisjoint(signs) or not last_sign.stamps:
            last_sign.note(event, CHILDREN_GAP_SECONDS)
        for name in signs:
            observation.count(ancestor, _CHILDREN + name, example=observation.process.who.command_line)


def _age_children(parent: Process, start: Event) -> None:
    """Set aside what a process's children showed before a pause, or take it back if there was no pause after all."""
    state, gap = state_of(parent, STATE_KEY, IndicatorState), CHILDREN_GAP_SECONDS
    if state.last_sign.is_recent(start, gap):
        return
    if state.last_earlier_sign and state.last_earlier_sign.is_recent(start, gap):
        for name, count in state.earlier_facts.items():
            parent.facts[name] = parent.facts.get(name, 0) + count
        state.last_sign.stamps += state.last_earlier_sign.stamps
        state.last_sign.note(start, gap)
        state.last_earlier_sign, state.earlier_facts = None, {}
    elif state.last_sign.seems_past(start, gap):
        state.earlier_facts = {
            name: parent.facts.pop(name) for name in list(parent.facts) if name.startswith(_CHILDREN)
        }
        state.last_earlier_sign, state.last_sign = state.last_sign, LastSeen()
    elif state.last_sign.stamps:
        # This clock has stamped no sign, so by it the pause can be measured only from now.
        state.last_sign.note(start, gap)
