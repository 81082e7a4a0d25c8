"""All that an analyst is shown about one case, in the terminal or the console."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from agent.detection.case import WHY, Case, Verdict
from agent.detection.explanation import all_pushes, describe
from agent.grouping import grouped
from agent.models.lessons import outcomes_on_case
from agent.outputs.ocsf import with_cause
from agent.presentation import counted
from agent.store import cases, findings, labels
from agent.store.cases import Status
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.label_outcomes import LabelOutcome
from agent.store.labels import Label
from agent.triage.cases.findings import label_on
from agent.triage.cases.scope import group_id_of
from agent.triage.labels.answer_history import AnswerHistory, GivenAnswer
from agent.triage.labels.answers import would_cover, would_teach
from agent.triage.labels.changes import Change
from agent.triage.labels.targets import Target
from agent.triage.labels.teaching import Taught
from feature_spec.extractors.history import without_history
from feature_spec.process import Identity

_LABELS_COMPARED = 300
_RELATIVES_SHOWN = 12


@dataclass
class Reach:
    """The cases that one answer would open or close."""

    changes: list[Change]

    @property
    def count(self) -> int:
        """How many cases."""
        return len(self.changes)

    @cached_property
    def folds(self) -> list[list[Change]]:
        """The cases, with the repeats on one host together."""
        return list(grouped(self.changes, lambda one: (one.host.lower(), group_id_of(one.scope), one.was)).values())

    @property
    def hosts(self) -> int:
        """On how many hosts."""
        return len({change.host.lower() for change in self.changes})


@dataclass
class Briefing:
    """A case, how it stands, and what bears on the answer."""

    case: Case
    status: Status
    is_finding: bool
    why: str
    # The label that gave it its status: its own, or one on a repeat.
    covered_by: Label | None
    if_benign: Reach
    if_malicious: Reach
    # By verdict: what the model would learn.
    teaches: dict[Verdict, list[Taught]]
    # Oldest ancestor first.
    ancestors: list[Identity]
    relatives: list[Case]
    relatives_left_out: int
    # Set while it is a finding.
    finding: FindingRow | None
    towards_attack: list[tuple[str, float]]
    towards_benign: list[tuple[str, float]]
    answers: list[GivenAnswer]
    # By the id of a label in force: what the last fine-tuning made of it.
    outcomes: dict[str, LabelOutcome]
    nearest: list[tuple[Label, float]]

    @property
    def rarity(self) -> str:
        """How usual such a command is, if a site's model has said."""
        seen = self.case.times_seen
        if seen is None:
            return ""
        return f"such a command had run {counted(seen, 'time')}" if seen else "no such command had run before"


def brief(database: Database, case: Case) -> Briefing:
    """Gather a case's briefing."""
    record = cases.find(database, case.id)
    covered_by = label_on(database, record) if record else None
    tree = case.snapshot.tree
    relatives = [one for _, one in cases.in_tree(database, tree, _RELATIVES_SHOWN + 1) if one.id != case.id]
    relatives = relatives[:_RELATIVES_SHOWN]
    evidence = set(case.evidence)
    rising = [(fact, push) for fact, push in all_pushes(case) if push > 0.005 or (push >= 0 and fact in evidence)]
    falling = [(fact, push) for fact, push in reversed(all_pushes(case)) if push < -0.005]
    return Briefing(
        case=case,
        status=record.status if record else "new",
        is_finding=bool(record and record.is_finding),
        why=WHY[with_cause(case, covered_by).why],
        covered_by=covered_by,
        if_benign=Reach(would_cover(database, Target([case]), "benign")),
        if_malicious=Reach(would_cover(database, Target([case]), "malicious")),
        teaches={verdict: would_teach(database, Target([case]), verdict) for verdict in get_args(Verdict)},
        ancestors=case.ancestors,
        relatives=sorted(relatives, key=lambda relative: relative.snapshot.time),
        relatives_left_out=cases.count_in_tree(database, tree) - len(relatives) - bool(record),
        finding=findings.find(database, case.id),
        towards_attack=[(describe(case, fact), push) for fact, push in rising],
        towards_benign=[(describe(case, fact), push) for fact, push in falling],
        answers=AnswerHistory(database).on([case.id]),
        outcomes={outcome.label_id: outcome for outcome in outcomes_on_case(database, case.slot, case.id)},
        nearest=_nearest_labels(database, case),
    )


def _nearest_labels(database: Database, case: Case) -> list[tuple[Label, float]]:
    recent = labels.in_force(database, case.slot, _LABELS_COMPARED)
    scored = [(label, _similarity(case, label.case)) for label in recent if label.case and label.case_id != case.id]
    return sorted((pair for pair in scored if pair[1] > 0.2), key=lambda pair: -pair[1])[:3]


def _similarity(one: Case, other: Case) -> float:
    """The cosine of their facts on a log scale."""
    both = (without_history(case.snapshot.facts) for case in (one, other))
    left, right = ({name: math.log1p(count) for name, count in facts.items()} for facts in both)
    lengths = math.hypot(*left.values()) * math.hypot(*right.values())
    return sum(value * right.get(name, 0) for name, value in left.items()) / lengths if lengths else 0.0
