"""The matches of users' rules, as features: how many of each level, and for a site's model, which."""

from collections import Counter
from typing import Any

from feature_spec.extractor import Explanation, Extractor, Facts
from feature_spec.process import Snapshot
from feature_spec.rules.facts import (
    ALWAYS_ALERT,
    RULE,
    RULE_WORD,
    STRONG_LEVELS,
    STRONG_RULE_WORD,
    match_in,
    matches_in,
)
from feature_spec.rules.rule import LEVELS

LEVEL_FEATURES: dict[str, str] = {level: f"{level}_rules" for level in LEVELS[1:]}
STRONG_FEATURES = frozenset(LEVEL_FEATURES[level] for level in STRONG_LEVELS)
# Among reasons, a rule comes after an indicator of the same weight, whose words say more.
_ORDER = {"critical": 0.25, "high": 0.5, "medium": 1.5, "low": 2.5, "informational": 3.5}


class Rules(Extractor):
    """It reads what `feature_spec.extractors.rules.watcher` has recorded, and so needs no rule itself."""

    fact_names = frozenset({ALWAYS_ALERT})
    feature_names = tuple(LEVEL_FEATURES.values())
    prefixes = (RULE,)

    def __init__(self, section: Any) -> None:
        pass

    def words(self, snapshot: Snapshot) -> list[str]:
        return [match.word for match in matches_in(snapshot.facts)]

    def features(self, facts: Facts, acted: bool) -> dict[str, float]:
        levels = Counter(match.level for match in matches_in(facts))
        return {name: float(levels[level]) for level, name in LEVEL_FEATURES.items() if levels[level]}

    def is_behaviour(self, fact: str, count: float) -> bool:
        match = match_in(fact) if fact.startswith(RULE) else None
        return match.is_sign if match else fact == ALWAYS_ALERT

    def explain(self, fact: str, count: float, example: str) -> Explanation | None:
        if fact == ALWAYS_ALERT:
            title, _, rest = example.partition("\t")
            by = f" by {author}" if (author := rest.partition("\t")[0]) else ""
            return Explanation(f"matched the rule “{title}”{by}, which always alerts", is_sign=True, order=4)
        if fact.startswith((RULE_WORD, STRONG_RULE_WORD)):
            return Explanation(f"matched the rule {fact.partition(':')[2]}, which this site's answers have weighed")
        if not (match := match_in(fact, example)):
            return None
        text = f"matched the {match.level} rule “{match.title or match.id}”"
        text += (f" by {match.author}" if match.author else "") + (f" ({match.seen})" if match.seen else "")
        return Explanation(text, match.techniques.partition(" ")[0], match.is_sign, _ORDER[match.level])
