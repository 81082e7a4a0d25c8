"""How each rule is doing at a site: its matches, what analysts said of them, and what the site's model has learnt."""

from collections import Counter
from dataclasses import dataclass, field, replace

import msgspec

from agent.config import OFF, Tuning
from agent.detection.case import Case
from agent.detection.decision import RANK, Level
from agent.detection.scorer import Scorer
from agent.detection.terms import word_keys
from agent.models.versions import running_models, shipped_model
from agent.rules.tuning import TURNED_OFF, in_words, tunings_by_id
from agent.store import cases, labels, rule_matches, rule_records
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.filters import searchable, words_of
from agent.store.rule_matches import KINDS, Kind
from agent.store.rule_records import RuleRecord
from agent.triage.labels.rule_tuning import rule_named
from agent.triage.labels.targets import cases_of_matches
from feature_spec.sign import LEVELS

# A smaller change of the policies' mean lean is no lesson.
_NOTICEABLE = 0.02
_COMPARED = 20
_OUTCOMES = {"alert": "an alert", "unsure": "a question", "quiet": "quiet"}
# The lists of a rule's matches, by name.
LISTS = {
    "": "All",
    "caused": "Alerts that it causes",
    "beside": "Alerts that stand without it",
    "questions": "Questions",
    "quiet": "Quiet",
    "labelled": "Labelled",
}


@dataclass
class Lesson:
    """What answers have changed, as shown by a rule's latest labelled matches."""

    # How many of them have each pair of levels: under the base model, and under the site's.
    moves: Counter[tuple[Level, Level]]
    # What the rule's own weight adds to the policies' mean lean, where it adds most.
    own_weight: float

    @property
    def direction(self) -> str:
        """What became of the matches or, if their levels are as they were, of the rule's own weight."""
        ways = {RANK[after] > RANK[before] for before, after in self.moves if before != after}
        if not ways and abs(self.own_weight) > _NOTICEABLE:
            ways = {self.own_weight > 0}
        return "mixed" if len(ways) > 1 else "unchanged" if not ways else "louder" if True in ways else "quieter"

    @property
    def in_words(self) -> list[str]:
        """The changes first. If the rule's own weight is not behind them, the last line says so."""
        lines = [
            f"{count:,} still {_OUTCOMES[after]}"
            if before == after
            else f"{count:,} {'was' if count == 1 else 'were'} {_OUTCOMES[before]}, now {_OUTCOMES[after]}"
            for (before, after), count in sorted(self.moves.items(), key=lambda pair: (len(set(pair[0])) < 2, -pair[1]))
        ]
        own = "louder" if self.own_weight > _NOTICEABLE else "quieter" if self.own_weight < -_NOTICEABLE else ""
        is_its_own = self.direction in ("unchanged", own) or (self.direction == "mixed" and own)
        return lines if is_its_own else [*lines, "through other signs or words, and not this rule's weight"]


@dataclass
class RuleStanding:
    """One rule, with the labelled cases that matched it, newest first."""

    rule: RuleRecord
    tuning: Tuning | None = None
    # How many matches of each kind can be listed.
    kept: dict[Kind, int] = field(default_factory=dict)
    cases: list[tuple[str, Case]] = field(default_factory=list)
    lesson: Lesson | None = None

    @property
    def why_off(self) -> str:
        """Why its file or a later one keeps it off, whatever the tuning."""
        return "" if self.rule.off == TURNED_OFF else self.rule.off

    @property
    def level(self) -> str:
        """As it is tuned, or `off`."""
        return OFF if self.why_off else str(self.tuning.level) if self.tuning else self.rule.level

    @property
    def is_on(self) -> bool:
        """Whether it is a rule that is loaded, and not off."""
        return self.rule.is_loaded and self.level != OFF and not self.rule.is_signature

    @property
    def tuned(self) -> str:
        """Why it is not as its file has it, if it is not."""
        if self.why_off:
            return f"off, since {self.why_off}"
        return in_words(self.tuning, self.rule.level) if self.tuning else ""

    @property
    def sizes(self) -> dict[str, int]:
        """The length of each of `LISTS`."""
        by_kind = {str(kind): self.kept.get(kind, 0) for kind in KINDS}
        return {"": sum(by_kind.values()), **by_kind, "labelled": len(self.cases)}

    @property
    def matches(self) -> int:
        """With those that are no longer kept. The cases of a fleet's members are kept here, and counted there."""
        return max(self.rule.matches, sum(self.kept.values()))

    @property
    def malicious(self) -> int:
        """How many of the labelled cases were malicious."""
        return sum(verdict == "malicious" for verdict, _ in self.cases)

    @property
    def precision(self) -> float | None:
        """The share of them that were."""
        return self.malicious / len(self.cases) if self.cases else None

    def fits(self, search: str) -> bool:
        """Whether it has all the words."""
        rule, tuned = self.rule, f"tuned: {self.tuned}" if self.tuned else ""
        kind = rule.kind if rule.is_signature else ""
        marks = f"{'always alerts' if rule.always_alert else ''} {'' if rule.is_loaded else 'not in force'}"
        text = searchable(f"{rule.title} {rule.id} {rule.author} {self.level} {rule.file} {kind} {tuned} {marks}")
        return all(word in text for word in words_of(search))


def standings(database: Database) -> list[RuleStanding]:
    """Every rule: those that cause most alerts first, and then the busiest. One may be known only from a label."""
    found = {record.id: RuleStanding(record) for record in rule_records.everything(database)}
    for label in labels.in_force(database, rule_matches.DETECTOR):
        if case := label.case:
            for sign in {sign.id: sign for sign in case.imported_signs}.values():
                standing = RuleStanding(
                    RuleRecord(sign.id, sign.title, sign.level or "medium", sign.author, sign.source)
                )
                found.setdefault(sign.id, standing).cases.append((label.verdict, case))
    tunings, _ = tunings_by_id((one.rule for one in found.values()), rule_records.tunings(database))
    kept = rule_matches.counts(database)
    for rule_id, standing in found.items():
        standing.tuning, standing.kept = tunings.get(rule_id), kept.get(rule_id, {})

    def order(one: RuleStanding) -> tuple[int, int, int, bool, int, str]:
        level = LEVELS.index(one.rule.level)
        return -one.kept.get("caused", 0), -one.matches, -len(one.cases), not one.tuned, -level, one.rule.title

    return sorted(found.values(), key=order)


def standing_named(database: Database, name: str) -> RuleStanding:
    """The rule with this id or title."""
    found = {one.rule.id: one for one in standings(database)}
    return found[rule_named([one.rule for one in found.values()], name).id]


def idle_tunings(database: Database, everything: list[RuleStanding]) -> list[Tuning]:
    """Those that name no loaded rule."""
    return tunings_by_id((one.rule for one in everything if one.rule.is_loaded), rule_records.tunings(database))[1]


@dataclass
class ListedMatch:
    """A row of one of `LISTS`."""

    case: Case
    # None if it raised no case, and no label has made it one.
    record: CaseRecord | None
    # That of its own label in force.
    verdict: str
    is_cause: bool
    # What met the rule, unless that was the process's start.
    seen: str

    @property
    def outcome(self) -> str:
        """What was made of it at the time."""
        return {"alert": "alert", "unsure": "question"}.get(self.record.level if self.record else "", "quiet")

    @property
    def status(self) -> str:
        """What answers and suppressions have made of it since, if anything."""
        return self.verdict or (self.record.status if self.record and self.record.status != "new" else "")


def matches_of(database: Database, standing: RuleStanding, name: str, most: int, skip: int = 0) -> list[ListedMatch]:
    """Part of one of `LISTS`, newest first."""
    if name == "labelled":
        found = [cases.body(database, case.id) or case for _, case in standing.cases[skip : skip + most]]
    else:
        found = cases_of_matches(database, rule_matches.of_rule(database, standing.rule.id, name, most, skip))
    verdicts = {case.id: verdict for verdict, case in reversed(standing.cases)}
    return [
        ListedMatch(
            case,
            cases.find(database, case.id),
            verdicts.get(case.id, ""),
            rule_matches.is_cause(database, case.id, standing.rule.id),
            next((sign.example for sign in case.imported_signs if sign.id == standing.rule.id), ""),
        )
        for case in found
    ]


def add_lessons(database: Database, shown: list[RuleStanding]) -> None:
    """Say of each labelled rule what the site's model has made of it."""
    model = running_models(database)[rule_matches.DETECTOR]
    manifest = model.manifest
    if not model.site or not manifest.base:
        return
    base = shipped_model(manifest.slot) if manifest.base.is_shipped else None
    thresholds = msgspec.structs.replace(manifest.thresholds, alert=manifest.base.alert_threshold)
    before = Scorer(
        base or replace(model, site=None, manifest=msgspec.structs.replace(manifest, thresholds=thresholds))
    )
    after = Scorer(model)
    for standing in (one for one in shown if one.cases):
        compared = [case for _, case in standing.cases[:_COMPARED]]
        vectors = [after.vector_of(case.snapshot, with_words=True) for case in compared]
        now, then = after.opinions(vectors), before.opinions(vectors)
        unknown = [
            (facts, _as_another_rule(words, case, standing.rule.id))
            for (facts, words), case in zip(vectors, compared, strict=True)
        ]
        moved = (
            (sum(one.leans) - sum(other.leans)) / max(len(one.leans), 1)
            for one, other in zip(now, after.opinions(unknown), strict=True)
        )
        moves = Counter((old.level, new.level) for old, new in zip(then, now, strict=True))
        standing.lesson = Lesson(moves, max(moved, key=abs))


def _as_another_rule(words: tuple[int, ...], case: Case, rule_id: str) -> tuple[int, ...]:
    """The same words, had the match been of a rule of its level that no answer has touched."""
    sign = next(one for one in case.imported_signs if one.id == rule_id)
    own, other = word_keys([sign.word, msgspec.structs.replace(sign, id="|").word])
    return tuple(other if word == own else word for word in words)
