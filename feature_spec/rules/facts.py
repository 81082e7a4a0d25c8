"""A match as a process keeps it. It holds all that scoring and a finding need, so it outlives its rule."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple

from feature_spec.rules.rule import LEVELS, Rule

# The fact `rule:LEVEL:TACTIC:ID`.
RULE = "rule:"
# The fact of a process that matched a rule which is marked to alert whatever a model says.
ALWAYS_ALERT = "rule_always_alerts"
STRONG_LEVELS = ("high", "critical")
# The words that a site's model knows a rule by.
RULE_WORD, STRONG_RULE_WORD = "matched:", "strongly_matched:"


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


def matches_in(facts: Iterable[str], examples: Mapping[str, str] | None = None) -> list[Match]:
    """The matches among some facts, highest level first."""
    found = (match_in(fact, (examples or {}).get(fact, "")) for fact in facts if fact.startswith(RULE))
    return sorted(filter(None, found), key=lambda match: (-LEVELS.index(match.level), match.id))  # type: ignore[arg-type]
