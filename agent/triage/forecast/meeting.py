"""What the analyst meets of a row at some level: labels and suppressions apply, and repeats share a question."""

import math
from collections import Counter
from typing import NamedTuple

from agent.detection.case import case_id_of
from agent.detection.decision import Level
from agent.detection.model import Manifest, Model
from agent.grouping import grouped
from agent.store import labels, processes
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.scope import Scope
from agent.triage.cases.hiding import Hider
from agent.triage.cases.rule_causes import Judged, RuleCauses
from agent.triage.cases.scope import group_id_of, key_start_of, scope_of, start_of_key
from agent.triage.cases.standing import Standing, standing_of
from agent.triage.forecast.rows import Row
from feature_spec.observer import snapshot_of
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec

# How many stored processes are read in all, and of one program and parent; and how many are judged for one row.
_MOST_READ, _MOST_READ_OF_A_PROGRAM, _MOST_TWINS = 4000, 1000, 100


class Met(NamedTuple):
    """What comes of the processes that a row stands for."""

    alerts: float
    # By the queue's group: how many items it stands for.
    questions: dict[str, float]
    # Whether a label or a suppression has closed one.
    is_closed: bool

    @property
    def level(self) -> Level:
        """The highest that is met."""
        return "alert" if self.alerts else "unsure" if self.questions else "quiet"


_NOTHING = Met(0, {}, False)


class Meeting:
    """For one detector, with the labels and suppressions that are in force now."""

    def __init__(self, database: Database, manifest: Manifest) -> None:
        self._database, self._detector, self._spec = database, manifest.detector, load_spec(manifest.spec)
        self.labels = labels.in_force(database, manifest.slot)
        self._by_key = grouped(self.labels, lambda label: label.scope.repeat_key)
        self._by_case = grouped(self.labels, lambda label: label.case_id)
        self._attacks = {start_of_key(one.scope.repeat_key) for one in self.labels if one.verdict == "malicious"}
        self._causes = RuleCauses(database)
        self._hider = Hider(database, self._causes)
        self._met: dict[tuple[Row, Row, Level], Met] = {}
        self._scopes: dict[tuple[str, int], Scope] = {}
        self._stored: dict[str, dict[tuple[str, ...], list[Snapshot]]] = {}
        self._reads_left = _MOST_READ

    def use_model(self, model: Model) -> None:
        """The levels that follow are this model's. What a suppression by rule hides depends on that."""
        if any(one.rule for one in self._hider.suppressions):
            self._causes.use_model(model)
            self._met.clear()

    def of(self, first: Row, last: Row, level: Level) -> Met:
        """Of a process that has this level at two of its rows. Its case keeps the last, but more got to the first."""
        key = first, last, level
        if key not in self._met:
            may_be_met = level != "quiet" or (self._attacks and key_start_of(last.snapshot) in self._attacks)
            self._met[key] = self._work_out(first, last.snapshot, level) if may_be_met else _NOTHING
        return self._met[key]

    def _work_out(self, row: Row, own: Snapshot, level: Level) -> Met:
        twins = self._twins_of(row.snapshot) if row.count > 1 else []
        snapshots = [own, *twins[: min(math.ceil(row.count), _MOST_TWINS) - 1]]
        # A shell whose commands are not on its command line has no repeats, and its twins cannot be looked up.
        has_repeats = self._scope_of(own).repeat_key != key_start_of(own)
        # Where two sensors log each start, the sample has counted both.
        is_doubled = has_repeats and row.count == 2 * (1 + len(twins))
        alerts, groups, is_closed = 0, Counter[str](), False
        for snapshot in snapshots:
            standing = self._standing_of(snapshot, level)
            if standing.status not in OPEN:
                is_closed = level != "quiet"
            elif standing.is_finding:
                alerts += 1
            elif level == "unsure":
                groups[group_id_of(self._scope_of(snapshot))] += 1
        each = row.weight / len(snapshots) / (2 if is_doubled else 1)
        # A command that came once among those at hand stands for new ones among the rest (Good-Turing). With only one
        # at hand, the runs that were read are taken for its repeats.
        single = row.weight / row.count if has_repeats and not twins else each
        return Met(alerts * each, {group: single if size == 1 else 1 for group, size in groups.items()}, is_closed)

    def _standing_of(self, snapshot: Snapshot, level: Level) -> Standing:
        case_id, scope = case_id_of(snapshot.who.id, self._detector), self._scope_of(snapshot)
        near = [*self._by_case.get(case_id, ()), *self._by_key.get(scope.repeat_key, ())]
        return standing_of(case_id, level, scope, 0, near, self._hider, lambda: Judged(snapshot, level))

    def _scope_of(self, snapshot: Snapshot) -> Scope:
        key = snapshot.who.id, snapshot.events
        if key not in self._scopes:
            self._scopes[key] = scope_of(snapshot, self._detector)
        return self._scopes[key]

    def _twins_of(self, own: Snapshot) -> list[Snapshot]:
        """Other processes with its words. A model cannot tell them apart, but they may name another host or number."""
        start = key_start_of(own)
        if start not in self._stored:
            found = processes.newest_with_key_start(
                self._database, start, min(self._reads_left, _MOST_READ_OF_A_PROGRAM)
            )
            self._reads_left -= len(found)
            snapshots = (snapshot_of(one, self._spec.name, one.last_time) for one in found)
            self._stored[start] = grouped(snapshots, self._command_words)
        evidence = set(self._spec.evidence(own.facts))
        alike = self._stored[start].get(self._command_words(own), ())
        return [one for one in alike if one.who.id != own.who.id and one.facts.keys() >= evidence]

    def _command_words(self, snapshot: Snapshot) -> tuple[str, ...]:
        bare = Snapshot(snapshot.spec, snapshot.host, snapshot.who, snapshot.tree, 0, {}, snapshot.ancestors)
        return tuple(self._spec.words(bare))
