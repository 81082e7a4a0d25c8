"""What every source of imported signs has in common. A subclass names its `source`, and observes."""

from typing import Any, ClassVar

from msgspec.structs import replace

from feature_spec.cache import cached
from feature_spec.extractor import Extractor, Facts
from feature_spec.knowledge.indicators import TACTICS
from feature_spec.process import Citation
from feature_spec.sign import GRADE_OF_LEVEL, LEVELS, Level, Sign, imported_sign


class ImportedSigns(Extractor):
    """Its features say how many signs of each level a process has. It reads them without the knowledge behind them."""

    # One word, as in "matched the high rule".
    source: ClassVar[str]

    def __init__(self, section: Any) -> None:
        self.prefixes = (f"{self.source}:",)
        self._features: dict[Level | None, str] = {level: f"{level}_{self.source}s" for level in LEVELS[1:]}
        self.feature_names = list(self._features.values())
        self.strong_features = frozenset(self._features[one] for one in LEVELS if GRADE_OF_LEVEL[one] == "strong")
        kinds = (self._any_of(level, tactic) for level in LEVELS for tactic in TACTICS)
        self.signs = {sign.fact: sign for sign in kinds if sign.is_dual_use}

    def _any_of(self, level: Level, tactic: str) -> Sign:
        """What chains and relatives know of any sign of this level and tactic."""
        sign = imported_sign(self.source, level, tactic, "")
        return replace(sign, fact=sign.weighed_as, says=f"matched a {level} {self.source} about {_spelt(tactic)}")

    def features(self, facts: Facts) -> dict[str, float]:
        levels = [sign.level for fact in facts if fact.startswith(self.prefixes) and (sign := _named(fact))]
        return {name: float(levels.count(level)) for level, name in self._features.items() if level in levels}

    def sign(self, fact: str, count: float = 1, example: str = "", citation: Citation | None = None) -> Sign | None:
        sign = _named(fact, citation) if fact.startswith(self.prefixes) else None
        if sign is None:
            return super().sign(fact, count, example)
        wording = f"matched the {sign.level} {self.source} “{sign.title or sign.id}”{credit(sign.author)}"
        return replace(sign, example=example, wording=f"{wording} ({example})" if example else wording)

    def is_evidence(self, fact: str, count: float) -> bool:
        sign = self.sign(fact)
        return sign is not None and sign.grade != "context"


def credit(author: str) -> str:
    """Many rules' licences ask that a match names their author."""
    return f" by {author}" if author else ""


@cached(8192)
def _named(fact: str, citation: Citation | None = None) -> Sign | None:
    """None for a name that `imported_sign` cannot have given, as a forged label may hold."""
    match fact.split(":", 3):
        case [source, level, tactic, id] if level in LEVELS and id:
            cited = citation or Citation(fact)
            return imported_sign(source, level, tactic, id, cited.title, cited.author, cited.techniques)
    return None


def _spelt(tactic: str) -> str:
    return tactic.replace("_", " ")
