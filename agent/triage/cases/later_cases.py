"""An answer is about the acts that the analyst saw. What the process does afterwards is its next case."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from agent.detection.acts import acts_of, with_only
from agent.detection.case import Case, case_id_of
from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.models.versions import running_models
from agent.store import cases, labels
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.labels import Label
from agent.triage.cases.scope import digest_of_act, scope_of
from feature_spec.history.habits import key_of


class Placed(NamedTuple):
    """A judgement as one of its process's cases, and that case's record if it is stored."""

    case: Case
    before: CaseRecord | None


class _Earlier(NamedTuple):
    """A case that takes no further act. `seen` is all that the cases before it showed."""

    sequel: int
    record: CaseRecord | None
    is_attack: bool
    seen: frozenset[str]


class LaterCases:
    """Finds which of a process's cases a judgement belongs to. Without `models`, the state's running ones judge."""

    def __init__(self, database: Database, models: Mapping[str, Model] | None) -> None:
        self._database, self._models = database, models

    def place(self, case: Case) -> Placed | None:
        """None if no case has anything to take from it."""
        records = {record.id: record for record in cases.of_process(self._database, case.first_id)}
        process_id, sequel, seen, earlier, shown = case.snapshot.who.id, 0, frozenset[str](), None, None
        while True:
            case_id = case_id_of(process_id, case.detector, sequel)
            record, label = records.get(case_id), self._answer_on(case_id, records.get(case_id))
            # Once a case has a sequel it stays as it is, also if its answer is taken back.
            if not (label or case_id_of(process_id, case.detector, sequel + 1) in records):
                return self._unanswered(case, sequel, record, seen, earlier)
            shown = shown or scope_of(case.snapshot, case.detector).shown
            earlier = _Earlier(sequel, record, label is not None and label.verdict == "malicious", seen)
            if closed := label or record:
                seen |= closed.scope.shown
            if shown <= seen and not _alerts_only_now(case, earlier):
                return self._answered(case, earlier)
            sequel += 1

    def _answer_on(self, case_id: str, record: CaseRecord | None) -> Label | None:
        """A label outlives its case's record."""
        if record and not record.label_id:
            return None
        own = (label for label in labels.on_case(self._database, case_id) if label.in_force)
        return next((label for label in own if record is None or record.label_id == label.id), None)

    def _unanswered(
        self, case: Case, sequel: int, record: CaseRecord | None, seen: frozenset[str], earlier: _Earlier | None
    ) -> Placed | None:
        later = self._without(case, sequel, seen)
        # What a known attacker does is evidence, also where it would not alert by itself.
        if earlier and earlier.is_attack and record is None and later.level != "alert":
            return self._answered(case, earlier)
        return Placed(later, record)

    def _answered(self, case: Case, earlier: _Earlier) -> Placed | None:
        is_dismissed = earlier.record is not None and earlier.record.status == "dismissed"
        return None if is_dismissed else Placed(self._without(case, earlier.sequel, earlier.seen), earlier.record)

    def _without(self, case: Case, sequel: int, seen: frozenset[str]) -> Case:
        """The process judged as if it had not done the acts that were seen."""
        if not sequel:
            return case
        self._models = self._models or running_models(self._database)
        if case.slot not in self._models:
            return msgspec.structs.replace(case, sequel=sequel)
        acts = [act for act in acts_of(case.snapshot) if digest_of_act(act, case.snapshot) not in seen]
        # The signs in its command were answered too, so they are named again only if the acts need them to alert.
        answered = [fact for fact in case.snapshot.facts if key_of(fact) in seen]
        snapshots = [with_only(case.snapshot, acts, without=answered), with_only(case.snapshot, acts)]
        alone, with_start = Judge({case.slot: self._models[case.slot]}).cases_of(snapshots)
        judged = alone if alone.level == "alert" else with_start
        return msgspec.structs.replace(judged, sequel=sequel, uncut_commands=case.uncut_commands)


def _alerts_only_now(case: Case, earlier: _Earlier) -> bool:
    """With no new sign, more files or other words can still turn a dismissed question into an alert."""
    record = earlier.record
    return case.level == "alert" and record is not None and record.status == "dismissed" and record.level != "alert"
