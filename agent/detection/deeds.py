"""What a case's process did, in ATT&CK's terms."""

from typing import NamedTuple

from agent.detection.case import Case
from feature_spec.knowledge.attack import current_id, tactic_of
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.rules.facts import STRONG_LEVELS, matches_in
from feature_spec.spec import load_spec

ENCRYPTION = "T1486"


class Deed(NamedTuple):
    """One sign. A rule may name no technique."""

    technique: str
    tactic: str
    # In words, without an example.
    says: str
    grade: str
    # The tactic that its indicator or rule is filed under, which ATT&CK may not list for the technique.
    filed_under: str


def deeds_of(case: Case) -> list[Deed]:
    """The signs that are evidence in themselves: its own before its children's, and indicators before rules."""
    snapshot, found = case.snapshot, []

    def add(technique: str, tactic: str, says: str, grade: str) -> None:
        technique = current_id(technique, on_unix=snapshot.who.image.startswith("/"))
        found.append(Deed(technique, tactic_of(technique, tactic), says, grade, tactic))

    if case.detector == "ransomware":
        add(ENCRYPTION, "impact", "behaved like ransomware", "strong")
    spec, indicators = load_spec(snapshot.spec), all_indicators()
    for fact in sorted(case.behaviours, key=lambda fact: "." in fact):
        if indicator := indicators.get(fact.removeprefix("children.")):
            says = indicator.says if fact in indicators else f"started a program that {indicator.says}"
            add(indicator.attack, indicator.tactic, says, indicator.grade)
        elif not fact.startswith("rule") and (sign := spec.explain(fact, snapshot.facts[fact])).technique:
            add(sign.technique, "impact", "changed files as ransomware does", "medium")
    for match in matches_in(snapshot.facts, snapshot.examples):
        for technique in (match.techniques.split() or [""]) if match.is_sign else ():
            grade = "strong" if match.level in STRONG_LEVELS else "medium"
            add(technique, match.tactic, f"matched the rule “{match.title or match.id}”", grade)
    return list(dict.fromkeys(found))


def techniques(case: Case) -> list[str]:
    """A case's ATT&CK ids."""
    return sorted({deed.technique for deed in deeds_of(case)} - {""})
