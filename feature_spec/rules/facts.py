"""A match as a process keeps it. It holds all that scoring and a finding need, so it outlives its rule."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Literal, NamedTuple

from feature_spec.knowledge.indicators import TACTICS, Indicator
from feature_spec.rules.rule import LEVELS, Rule

# The fact `rule:LEVEL:TACTIC:ID`.
RULE = "rule:"
# The fact of a process that matched a rule which is marked to alert whatever a model says.
ALWAYS_ALERT = "rule_always_alerts"
STRONG_LEVELS = ("high", "critical")
_GRADES: dict[str, Literal["medium", "strong"]] = {"medium": "medium", "high": "strong", "critical": "strong"}
# The words that a site's model knows a rule by.
RULE_WORD, STRONG_RULE_WORD = "matched:", "strongly_matched:"

# What a match is in a chain of acts, and what its process's relatives know of it.
RULE_SIGNS = {
    f"{level}_rule_on_{tactic}": Indicator(
        f"{level}_rule_on_{tactic}",
        f"matched a {level} rule about {tactic.replace('_', ' ')}",
        grade,
        "",
        [],
        tactic=tactic,
    )
    for level, grade in _GRADES.items()
    for tactic in TACTICS
}
# Installed software trips these too, so from it they are only dual-use.
HIGH_RULE_SIGNS = frozenset(f"high_rule_on_{tactic}" for tactic in TACTICS)
MEDIUM_RULE_SIGNS = frozenset(f"medium_rule_on_{tactic}" for tactic in TACTICS)


class Match(NamedTuple):
    """One rule that a process matched. `seen` is the act that did, unless that was its start."""

    level: str
    tactic: str
    id: str
    title: str = ""
    author: str = ""
    techniques: str = ""
    seen: str = ""

    @property
    def is_sign(self) -> bool:
        """Whether its level makes it evidence in itself."""
        return self.level == "medium" or self.level in STRONG_LEVELS

    @property
    def listed_value(self) -> str:
        """The entry that it met, if the rule is a list."""
        return self.seen if self.id.startswith("list:") else ""

    @property
    def word(self) -> str:
        """The word that carries a site's weight for the rule."""
        return (STRONG_RULE_WORD if self.level in STRONG_LEVELS else RULE_WORD) + self.id


def fact_of(rule: Rule) -> str:
    """The name of the fact that a match of this rule sets."""
    return f"{RULE}{rule.level}:{rule.tactic}:{rule.id}"


def example_of(rule: Rule, seen: str) -> str:
    """The rest of a match, which is kept as the fact's example. A rule's texts hold no tab."""
    return "\t".join((rule.title, rule.author, " ".join(rule.techniques), seen))


@lru_cache(maxsize=8192)
def match_in(fact: str, example: str = "") -> Match | None:
    """Undo `fact_of` and `example_of`. None for any other fact."""
    parts = fact.split(":", 3)
    if not fact.startswith(RULE) or len(parts) < 4 or parts[1] not in LEVELS:
        return None
    return Match(*parts[1:], *example.split("\t", 3))


def acted_on(fact: str, example: str) -> str:
    """The part of a fact's example that tells of the act. That of a match begins with its rule."""
    return "".join(example.split("\t", 3)[3:]) if fact.startswith(RULE) or fact == ALWAYS_ALERT else example


def matches_in(facts: Iterable[str], examples: Mapping[str, str] | None = None) -> list[Match]:
    """The matches among some facts, highest level first."""
    found = (match_in(fact, (examples or {}).get(fact, "")) for fact in facts if fact.startswith(RULE))
    return sorted(filter(None, found), key=lambda match: (-LEVELS.index(match.level), match.id))


def is_of_rules(fact: str) -> bool:
    """Whether a fact is a match, or what a process knows of a relative's."""
    return fact.startswith(RULE) or fact.partition(".")[2] in RULE_SIGNS


def sign_of(level: str, tactic: str) -> str:
    """The name of a match among `RULE_SIGNS`, or nothing if its level is too low."""
    name = f"{level}_rule_on_{tactic}"
    return name if name in RULE_SIGNS else ""


def signs_in(facts: Iterable[str], has_dual_use_act: bool) -> list[str]:
    """Many rules, and an indicator too, may see one act. So a process's matches add at most one sign."""
    best = next(iter(matches_in(facts)), None)
    if best is None or (has_dual_use_act and best.level not in STRONG_LEVELS):
        return []
    return list(filter(None, [sign_of(best.level, best.tactic)]))
