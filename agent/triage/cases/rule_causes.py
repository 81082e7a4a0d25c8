"""Whether a case needs some of the rules that its process matched: it is judged again as if it had not."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import NamedTuple

import msgspec

from agent.detection.case import Case
from agent.detection.decision import RANK, Level
from agent.detection.judge import situation_of
from agent.detection.model import Model
from agent.detection.scorer import Scorer
from agent.grouping import grouped
from agent.models.versions import running_models
from agent.store import cases, history, rule_matches
from agent.store.database import Database
from feature_spec.extractors.history import without_history
from feature_spec.history.habits import habits_of
from feature_spec.history.history import History
from feature_spec.process import Snapshot
from feature_spec.sign import ALWAYS_ALERT, Sign
from feature_spec.spec import load_spec

# These questions are not asked for anything that the process showed.
_ASKED_ANYWAY = ("audit", "second_opinion")
_AT_ONCE = 1000


class Judged(NamedTuple):
    """As much of a case as is needed here."""

    snapshot: Snapshot
    level: Level
    why: str = ""

    @property
    def imported_signs(self) -> list[Sign]:
        """As `Case.imported_signs`."""
        return load_spec(self.snapshot.spec).imported_signs(self.snapshot)


class RuleCauses:
    """Without `models` and `site_history`, the state's are loaded if they are needed."""

    def __init__(
        self, database: Database, models: Mapping[str, Model] | None = None, site_history: History | None = None
    ) -> None:
        self._database, self._models, self._history = database, models, site_history

    @cached_property
    def _scorers(self) -> dict[str, Scorer]:
        return {one.manifest.spec: Scorer(one) for one in (self._models or running_models(self._database)).values()}

    def use_model(self, model: Model) -> None:
        """Judge with this one in the place of its detector's."""
        self._scorers[model.manifest.spec] = Scorer(model)

    def needs(self, case: Case | Judged, rule_ids: Collection[str]) -> bool:
        """Whether an alert would be none without these rules, or a question would be quiet."""
        return self._each_needs(case.snapshot.spec, [(case, rule_ids)])[0]

    def weigh_new_alerts(self) -> None:
        """Store, for each rule in an alert that has new evidence, whether the alert needs it."""
        while waiting := rule_matches.unweighed(self._database, _AT_ONCE):
            bodies = {case_id: cases.body(self._database, case_id) for case_id in dict(waiting)}
            stored = ((case, rule_id) for case_id, rule_id in waiting if (case := bodies[case_id]))
            causes = dict.fromkeys(waiting, False)
            for spec, some in grouped(stored, lambda pair: pair[0].snapshot.spec).items():
                needs = self._each_needs(spec, [(case, [rule_id]) for case, rule_id in some])
                causes.update(zip(((case.id, rule_id) for case, rule_id in some), needs, strict=True))
            rule_matches.save_causes(self._database, causes)

    def _each_needs(self, spec: str, asked: list[tuple[Case | Judged, Collection[str]]]) -> list[bool]:
        if (scorer := self._scorers.get(spec)) is None:
            return [False] * len(asked)
        reads_words = scorer.model.site is not None
        vectors = [scorer.vector_of(self._without(case, ids), reads_words) for case, ids in asked]
        needs = []
        for (case, _), opinion in zip(asked, scorer.opinions(vectors), strict=True):
            level = scorer.in_situation(opinion, situation_of(case.snapshot, scorer.model)).level
            needs.append(RANK[level] < RANK[case.level] and case.why not in _ASKED_ANYWAY)
        return needs

    def _without(self, case: Case | Judged, rule_ids: Collection[str]) -> Snapshot:
        """What the process's relatives matched stays, since it knows that only by level and tactic."""
        snapshot, signs = case.snapshot, case.imported_signs
        gone = [sign for sign in signs if sign.id in rule_ids]
        dropped = {sign.fact for sign in gone}
        still_marked = snapshot.facts.get(ALWAYS_ALERT, 0) - sum(always_alerts(sign, snapshot) for sign in gone)
        if still_marked <= 0 or gone == signs:
            dropped.add(ALWAYS_ALERT)
        facts = {fact: count for fact, count in without_history(snapshot.facts).items() if fact not in dropped}
        rest = msgspec.structs.replace(snapshot, facts=facts)
        # The history speaks of one sign, and that may now be another.
        if not rest.sample and (habits := habits_of(rest)):
            self._history = self._history or history.load(self._database)
            rest.facts |= self._history.facts_of(rest, habits)
        return rest


def always_alerts(sign: Sign, snapshot: Snapshot) -> bool:
    """Whether a rule that the process matched was marked to always alert."""
    return msgspec.structs.replace(sign.citation, fact=ALWAYS_ALERT) in snapshot.citations
