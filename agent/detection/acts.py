"""A snapshot's signs, one act at a time, and the snapshot as it would be with only some of them."""

from collections.abc import Collection

import msgspec

from feature_spec.extractors.history import without_history
from feature_spec.process import Act, Snapshot
from feature_spec.spec import load_spec


def is_shown_by_acts(snapshot: Snapshot, fact: str) -> bool:
    """Whether a fact is a sign that single acts show, and not a count that they add up to."""
    sign = load_spec(snapshot.spec).sign_named(fact)
    return sign is not None and not sign.is_measure


def acts_of(snapshot: Snapshot) -> list[Act]:
    """Each sign with each thing that it was done to. A sign in the process's own command is not among them."""
    kept = {(act.fact, act.example) for act in snapshot.acts}
    facts = (fact for fact in load_spec(snapshot.spec).evidence(snapshot.facts) if is_shown_by_acts(snapshot, fact))
    firsts = map(snapshot.first_act, facts)
    return [*(act for act in firsts if act.example and (act.fact, act.example) not in kept), *snapshot.acts]


def with_only(snapshot: Snapshot, acts: Collection[Act], without: Collection[str] = ()) -> Snapshot:
    """As if the process had done only these acts, and had not shown the signs `without`. Its measures stay."""
    dropped = {act.fact for act in acts_of(snapshot)}.union(one for one in without if is_shown_by_acts(snapshot, one))
    # Acts that were not counted in the score must not add up now, so only the latest counts.
    uncounted = [act for act in acts if act.fact not in snapshot.facts]
    counted = [act for act in acts if act.fact in snapshot.facts] + uncounted[-1:]
    facts = {fact: count for fact, count in snapshot.facts.items() if fact not in dropped}
    facts |= {act.fact: snapshot.facts.get(act.fact, 1) for act in counted}
    examples = {fact: example for fact, example in snapshot.examples.items() if fact not in dropped}
    citations = {one.fact: one for one in snapshot.citations if one.fact not in dropped}
    citations |= {act.fact: act.citation for act in reversed(counted) if act.citation}
    return msgspec.structs.replace(
        snapshot,
        # The history speaks of one of the signs, which may be one that has gone.
        facts=facts if facts.keys() == snapshot.facts.keys() else without_history(facts),
        examples=examples | {act.fact: act.example for act in reversed(counted)},
        acts=tuple(act for act in snapshot.acts if act in acts),
        citations=tuple(citations.values()),
    )
