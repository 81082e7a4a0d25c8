"""What a process knows of its relatives' signs, as facts such as `ancestors.NAME`, `siblings.NAME`, `children.NAME`."""

import msgspec

from feature_spec.cache import cached
from feature_spec.event import Event
from feature_spec.process import Process
from feature_spec.processes.clock import LastSeen
from feature_spec.processes.observation import Observation, state_of

CHILDREN = "children."
# After this long without a dual-use act by any child, a process's children start with a clean record.
CHILDREN_GAP_SECONDS = 600
# As stored states have it.
STATE_KEY = "indicators"


class ChildrenState(msgspec.Struct, array_like=True, gc=False):
    """When one of a process's children last showed a sign, and what they had shown before the last pause."""

    last_sign: LastSeen = msgspec.field(default_factory=LastSeen)
    # Kept in case the pause was only another clock.
    last_earlier_sign: LastSeen | None = None
    earlier_facts: dict[str, int] = {}


def inherit(start: Event, observation: Observation) -> None:
    """A new process learns what its close ancestors, and lately their other children, have shown."""
    facts, ancestors, inherited = observation.process.facts, observation.close_ancestors(), observation.inherited
    for ancestor in ancestors:
        if STATE_KEY in ancestor.states:
            _age_children(ancestor, start)
        elif inherited.isdisjoint(ancestor.facts):
            continue
        names = tuple(ancestor.facts)
        facts |= _handed_down(names, names if ancestor is ancestors[0] else tuple(ancestors[0].facts), inherited)


@cached(1024)
def _handed_down(of_ancestor: tuple[str, ...], of_parent: tuple[str, ...], inherited: frozenset[str]) -> dict[str, int]:
    facts = {}
    for name in of_ancestor:
        if name in inherited:
            facts[f"ancestors.{name}"] = 1
        elif name.startswith(CHILDREN) and (sign := name.removeprefix(CHILDREN)) not in of_parent:
            facts[f"siblings.{sign}"] = 1
    return facts


def tell_ancestors(signs: list[str], event: Event, observation: Observation) -> None:
    """The process's close ancestors count these signs as their children's."""
    ancestors = observation.close_ancestors()
    # `sh -c X` and X itself both show what X does; the ancestors hear of it once.
    signs = [name for name in signs if ancestors and name not in ancestors[0].facts]
    if not signs:
        return
    for ancestor in ancestors:
        last_sign = state_of(ancestor, STATE_KEY, ChildrenState).last_sign
        # Weak signs come all day, so if they kept the record open it would join the morning's acts to the evening's.
        if not observation.dual_use.isdisjoint(signs) or not last_sign.stamps:
            last_sign.note(event, CHILDREN_GAP_SECONDS)
        for name in signs:
            observation.count(ancestor, CHILDREN + name, example=observation.process.who.command_line)


def _age_children(parent: Process, start: Event) -> None:
    """Set aside what a process's children showed before a pause, or take it back if there was no pause after all."""
    state, gap = state_of(parent, STATE_KEY, ChildrenState), CHILDREN_GAP_SECONDS
    if state.last_sign.is_recent(start, gap):
        return
    if state.last_earlier_sign and state.last_earlier_sign.is_recent(start, gap):
        for name, count in state.earlier_facts.items():
            parent.facts[name] = parent.facts.get(name, 0) + count
        state.last_sign.stamps += state.last_earlier_sign.stamps
        state.last_sign.note(start, gap)
        state.last_earlier_sign, state.earlier_facts = None, {}
    elif state.last_sign.seems_past(start, gap):
        state.earlier_facts = {name: parent.facts.pop(name) for name in list(parent.facts) if name.startswith(CHILDREN)}
        state.last_earlier_sign, state.last_sign = state.last_sign, LastSeen()
    elif state.last_sign.stamps:
        # This clock has stamped no sign, so by it the pause can be measured only from now.
        state.last_sign.note(start, gap)
