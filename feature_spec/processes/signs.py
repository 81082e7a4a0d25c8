"""Records the signs that an event shows: their facts and examples, their acts, who acts, and what relatives hear."""

from collections.abc import Iterable

from msgspec.structs import replace

from feature_spec.event import TASK_SCOPE, Event
from feature_spec.processes.actors import ACTOR, actor_in, actor_of
from feature_spec.processes.acts import add_act, is_same_script
from feature_spec.processes.observation import Observation
from feature_spec.processes.relatives import CHILDREN, inherit, tell_ancestors
from feature_spec.sign import ALWAYS_ALERT, Sign
from feature_spec.text.kept_text import kept_event

# With an imported sign's id: the counter of the processes that have shown it.
MATCHED = "matched:"
# Past this many of one source, a process takes only strong imported signs, and only as many again.
MAX_IMPORTED = 48

_ACTOR_IS_GIVEN = "actor_is_given"


def begin(event: Event, observation: Observation) -> None:
    """What a process has before its start is searched for signs."""
    if not observation.repeated_start:
        inherit(event, observation)
    if event.installs:
        observation.process.facts |= {ACTOR + event.installs: 1, _ACTOR_IS_GIVEN: 1}


def show(signs: Iterable[Sign], event: Event, observation: Observation) -> None:
    """The process has shown these signs in this event. One without an `example` takes the event's text."""
    process, is_start, new = observation.process, event.kind == "process_start", []
    for sign in signs:
        # A start's own command is no example, and no act that could be done again.
        is_act = not is_start or bool(sign.example)
        if sign.fact not in process.facts and (not sign.level or _has_room(sign, observation)):
            process.facts[sign.fact] = 1
            observation.news.append((process, sign.fact))
            if is_act:
                process.examples[sign.fact] = sign.example or kept_event(event).text
                observation.keep_event |= sign.grade != "context" or not sign.level
            if sign.level:
                _cite(sign, observation)
            if sign.grade != "context":
                new.append(sign)
        if is_act and (sign.is_dual_use or sign.always_alerts):
            note_act(sign, event, observation)
    if new:
        process.notable = True
        _add_to_chain(new, event, observation)


def note_act(sign: Sign, event: Event, observation: Observation) -> None:
    """Keep one time that the process showed a sign. One that differs from the others has it scored again."""
    process = observation.process
    is_told = is_same_script(process, sign.fact, event)
    if not is_told and add_act(process, sign, sign.example or kept_event(event).text, event):
        observation.news.append((process, sign.fact))
        observation.keep_event = True
    if sign.always_alerts:
        note_act(_as_always_alerting(sign), event, observation)


def _has_room(sign: Sign, observation: Observation) -> bool:
    facts, prefix = observation.process.facts, f"{sign.source}:"
    room = MAX_IMPORTED * (3 if sign.always_alerts else 2 if sign.grade == "strong" else 1)
    if len(facts) < room or sum(name.startswith(prefix) for name in facts) < room:
        return True
    observation.counters[f"{sign.source}s.over_cap"] += 1
    return False


def _cite(sign: Sign, observation: Observation) -> None:
    process = observation.process
    observation.counters[MATCHED + sign.id] += 1
    process.citations += (sign.citation,)
    if sign.always_alerts:
        process.citations += (_as_always_alerting(sign).citation,)
        if ALWAYS_ALERT not in process.facts:
            process.examples[ALWAYS_ALERT] = process.examples.get(sign.fact, "")
        observation.count(process, ALWAYS_ALERT)
        process.notable = observation.keep_event = True


def _as_always_alerting(sign: Sign) -> Sign:
    return replace(sign, fact=ALWAYS_ALERT, always_alerts=False)


def _add_to_chain(new: list[Sign], event: Event, observation: Observation) -> None:
    process, facts = observation.process, observation.process.facts
    is_first = observation.dual_use.intersection(facts) <= {sign.fact for sign in new}
    # Several imported signs often describe one act, so a medium one adds nothing to a process with a dual-use act.
    names = [
        sign.weighed_as
        for sign in new
        if not sign.level or (sign.weighed_as not in facts and (is_first or sign.grade == "strong"))
    ]
    if not names:
        return
    # The first dual-use act settles who acts.
    if is_first and _ACTOR_IS_GIVEN not in facts:
        is_own_act, in_sandbox = event.kind != "process_start", process.host.startswith(TASK_SCOPE)
        facts.pop(ACTOR + actor_in(facts), None)
        facts[ACTOR + actor_of(process.who, process.ancestors, is_own_act, in_sandbox)] = 1
    facts |= {f"earlier_{fact}": 1 for fact in facts if fact.startswith(CHILDREN)}
    facts |= dict.fromkeys(names, 1)
    tell_ancestors(names, event, observation)
