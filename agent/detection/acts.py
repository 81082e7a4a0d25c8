"""A snapshot's signs, one act at a time, and the snapshot as it would be with only some of them."""

from collections.abc import Collection

import msgspec

from feature_spec.knowledge.indicators import all_indicators
from feature_spec.process import Act, Snapshot
from feature_spec.rules.facts import ALWAYS_ALERT, RULE, acted_on
from feature_spec.spec import load_spec


def is_sign(fact: str) -> bool:
    """Whether an indicator or a rule gave this behaviour. The others are measures, such as of files."""
    return fact.startswith(RULE) or fact == ALWAYS_ALERT or fact.removeprefix("children.") in all_indicators()


def acts_of(snapshot: Snapshot) -> list[Act]:
    """Each sign with each thing that it was done to. A sign in the process's own command is not among them."""
    kept = {(act.fact, act.example) for act in snapshot.acts}
    signs = filter(is_sign, load_spec(snapshot.spec).behaviours(snapshot.facts))
    firsts = ((fact, snapshot.examples.get(fact, "")) for fact in signs)
    return [*(Act(*first) for first in firsts if acted_on(*first) and first not in kept), *snapshot.acts]


def further_acts(snapshot: Snapshot) -> list[Act]:
    """The acts that the examples of its facts do not tell of."""
    return [act for act in snapshot.acts if act.example != snapshot.examples.get(act.fact) and act.fact != ALWAYS_ALERT]


def with_only(snapshot: Snapshot, acts: Collection[Act], without: Collection[str] = ()) -> Snapshot:
    """As if the process had done only these acts, and had not shown the signs `without`. Its measures stay."""
    dropped = {act.fact for act in acts_of(snapshot)}.union(filter(is_sign, without))
    # Acts that were not counted in the score must not add up now, so only the latest counts.
    uncounted = [act for act in acts if act.fact not in snapshot.facts]
    counted = [act for act in acts if act.fact in snapshot.facts] + uncounted[-1:]
    facts = {fact: count for fact, count in snapshot.facts.items() if fact not in dropped}
    examples = {fact: example for fact, example in snapshot.examples.items() if fact not in dropped}
    return msgspec.structs.replace(
        snapshot,
        facts=facts | {act.fact: snapshot.facts.get(act.fact, 1) for act in counted},
        examples=examples | {act.fact: act.example for act in reversed(counted)},
        acts=tuple(act for act in snapshot.acts if act in acts),
    )
