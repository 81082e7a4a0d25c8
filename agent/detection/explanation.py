"""A case in plain words."""

from agent.detection.case import Case
from feature_spec.event import base_name
from feature_spec.process import Identity
from feature_spec.spec import load_spec

_LONGEST_NAME = 48
_GRADE_ORDER = {"strong": 0, "medium": 1, "weak": 2, "context": 3}


def program(who: Identity) -> str:
    return base_name(who.image) or (f"process {who.pid}" if who.pid is not None else "an unnamed process")


def describe(case: Case, fact: str) -> str:
    snapshot = case.snapshot
    return load_spec(snapshot.spec).describe(fact, snapshot.facts.get(fact, 0), snapshot.examples.get(fact, ""))


def reasons(case: Case, most: int = 5) -> list[str]:
    """What it did that counts against it: evidence in itself first, each kind by how far it pushed the score."""
    spec = load_spec(case.snapshot.spec)
    behaviours = set(case.behaviours)

    def rank(fact: str) -> tuple[bool, int]:
        indicator = spec.indicators.get(fact)
        return fact not in behaviours, _GRADE_ORDER[indicator.grade] if indicator else int("." in fact)

    facts = [
        fact
        for fact, push in case.pushes
        if push > 0.02 or (fact in behaviours and not spec.views and not spec.columns)
    ]
    # A score near the threshold can rest on many small pushes, or on counts that are not yet evidence.
    suggestive = behaviours | {name for name, measure in spec.measures.items() if measure.telling}
    facts = facts or [fact for fact in case.snapshot.facts if fact in suggestive]
    return [describe(case, fact) for fact in sorted(facts, key=rank)[:most]]


def headline(case: Case) -> str:
    # Samples are often named by their hash, which would push the reason out of sight.
    name = program(case.snapshot.who)
    name = f"{name[:16]}…{name[-10:]}" if len(name) > _LONGEST_NAME else name
    return f"{name} {next(iter(reasons(case, 1)), 'showed no known sign of attack')}"


def techniques(case: Case) -> list[str]:
    found = load_spec(case.snapshot.spec).techniques(case.behaviours)
    return sorted({*found, "T1486"}) if case.detector == "ransomware" else found


def technique_link(technique: str) -> str:
    return f"https://attack.mitre.org/techniques/{technique.replace('.', '/')}/"
