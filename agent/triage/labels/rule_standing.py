"""How each rule is doing at a site: its matches, what analysts said of them, and what the site's model has learnt."""

from dataclasses import dataclass, field, replace

import msgspec

from agent.detection.case import Case
from agent.detection.decision import Level
from agent.detection.model import Model
from agent.detection.scorer import Scorer
from agent.detection.terms import word_keys
from agent.store import labels, rule_records
from agent.store.database import Database
from agent.store.rule_records import RuleRecord
from feature_spec.sign import LEVELS, Sign

# A smaller change of the policies' mean lean is no lesson.
_NOTICEABLE = 0.02


@dataclass
class Lesson:
    """What answers have changed, as shown by a rule's latest labelled match."""

    direction: str
    before: Level
    after: Level


@dataclass
class RuleStanding:
    """One rule, with the labelled cases that matched it, newest first."""

    rule: RuleRecord
    cases: list[tuple[str, Case]] = field(default_factory=list)
    lesson: Lesson | None = None

    @property
    def malicious(self) -> int:
        """How many of those were malicious."""
        return sum(verdict == "malicious" for verdict, _ in self.cases)

    @property
    def precision(self) -> float | None:
        """The share of them that were."""
        return self.malicious / len(self.cases) if self.cases else None


def standings(database: Database) -> list[RuleStanding]:
    """Every rule, the busiest first. A rule that is only known from a label is among them."""
    found = {record.id: RuleStanding(record) for record in rule_records.everything(database)}
    for label in labels.in_force(database, "intrusion"):
        if case := label.case:
            for sign in case.imported_signs:
                standing = RuleStanding(RuleRecord(sign.id, sign.title, sign.level or "medium", sign.author))
                found.setdefault(sign.id, standing).cases.append((label.verdict, case))

    def order(one: RuleStanding) -> tuple[int, int, int, str]:
        return -one.rule.matches, -len(one.cases), -LEVELS.index(one.rule.level), one.rule.title

    return sorted(found.values(), key=order)


def add_lessons(shown: list[RuleStanding], model: Model) -> None:
    """Say of each labelled rule what a site's model has made of it."""
    if not model.site or not model.manifest.base:
        return
    thresholds = msgspec.structs.replace(model.manifest.thresholds, alert=model.manifest.base.alert_threshold)
    base = replace(model, site=None, manifest=msgspec.structs.replace(model.manifest, thresholds=thresholds))
    before, after = Scorer(base), Scorer(model)
    for standing in shown:
        if standing.cases:
            case = standing.cases[0][1]
            vector = facts, words = after.vector_of(case.snapshot, with_words=True)
            sign = next(one for one in case.imported_signs if one.id == standing.rule.id)
            now, as_unknown = after.opinions([vector, (facts, _as_another_rule(words, sign))])
            moved = (sum(now.leans) - sum(as_unknown.leans)) / max(len(now.leans), 1)
            direction = "louder" if moved > _NOTICEABLE else "quieter" if moved < -_NOTICEABLE else "unchanged"
            standing.lesson = Lesson(direction, before.opinions([vector])[0].level, now.level)


def _as_another_rule(words: tuple[int, ...], sign: Sign) -> tuple[int, ...]:
    """The same words, had the match been of a rule of its level that no answer has touched."""
    own, other = word_keys([sign.word, msgspec.structs.replace(sign, id="|").word])
    return tuple(other if word == own else word for word in words)
