"""Works out what labels and suppressions do to the cases. The same list is shown beforehand and then carried out."""

import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial

from agent.detection.case import Case, case_id_of
from agent.detection.decision import Level
from agent.detection.judge import Judge
from agent.detection.model import Model
from agent.grouping import grouped
from agent.models.versions import running_models
from agent.store import cases, labels, processes, reports
from agent.store.cases import CaseRecord
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.scope import Scope
from agent.store.settings import AGENT
from agent.triage.cases.hiding import Hider
from agent.triage.cases.rule_causes import RuleCauses
from agent.triage.cases.scope import covers, repeat_key_of, scope_of, start_of_key
from agent.triage.cases.standing import Standing, standing_of
from agent.triage.recording.recorder import Recorder
from feature_spec.errors import InputError
from feature_spec.observer import snapshot_of
from feature_spec.process import Snapshot


@dataclass
class Change:
    """One case whose standing would change. It has `before` if it is stored, and otherwise `unstored`."""

    case_id: str
    host: str
    level: Level
    scope: Scope
    agent: str
    standing: Standing
    before: CaseRecord | None = None
    unstored: Case | None = None

    @property
    def is_visible(self) -> bool:
        """Whether an analyst would see it open or close. A quiet case shows only while it is a finding."""
        was_finding = self.before is not None and self.before.is_finding
        shows = self.level != "quiet" or was_finding or self.standing.is_finding
        return shows and self.standing.status != (self.before.status if self.before else "new")

    @property
    def was(self) -> str:
        """The status before, or `quiet` for a process that nothing had drawn attention to."""
        if self.before is None or (self.level == "quiet" and not self.before.is_finding):
            return "quiet"
        return self.before.status

    def case(self, database: Database) -> Case:
        """The evidence."""
        return self.unstored or _body(database, self.case_id)


def carry_out(database: Database, recorder: Recorder, changes: Iterable[Change]) -> list[Change]:
    """Store and announce the changes, and return those that an analyst sees."""
    visible = []
    for change in changes:
        recorder.store(change.case(database), change.scope, change.standing, change.before, change.agent, time.time())
        if change.is_visible:
            visible.append(change)
    return visible


def changes_from_labels(database: Database, revised: Mapping[str, Label]) -> list[Change]:
    """What storing these labels would do: to stored cases, and to quiet processes that a malicious one covers."""
    decider = _Decider(database, revised)
    records: dict[str, CaseRecord] = {}
    for key in sorted({label.scope.repeat_key for label in revised.values()}):
        records |= {record.id: record for record in cases.with_repeat_key(database, key)}
    for label in revised.values():
        own = cases.find(database, label.case_id)
        records |= {record.id: record for record in (own, *cases.decided_by(database, label.id)) if record}
    found = {change.case_id: change for change in decider.of_records(records.values())}
    malicious = (label for label in revised.values() if label.in_force and label.verdict == "malicious")
    alike = grouped(malicious, lambda label: (label.slot, label.scope.repeat_key, label.scope.sample))
    models, is_central = cache(partial(running_models, database)), AGENT.load(database).is_fleet_central
    for together in alike.values():
        for case, agent, label in _already_ran(database, together, records, models, is_central):
            if case.id not in found and not cases.find(database, case.id):
                # The analyst was shown our own processes, but not those of the fleet's members.
                change = decider.of_unstored(case, agent, label.time if label.case else time.time())
                if change.standing.label and change.standing.label.verdict == "malicious":
                    found[case.id] = change
    return list(found.values())


def changes_to(database: Database, records: Iterable[CaseRecord], causes: RuleCauses) -> list[Change]:
    """What the labels and suppressions that are stored now would do to these cases."""
    return list(_Decider(database, {}, causes).of_records(records))


class _Decider:
    """Decides standings as they would be once the revised labels are stored."""

    def __init__(self, database: Database, revised: Mapping[str, Label], causes: RuleCauses | None = None) -> None:
        self._database, self._revised = database, revised
        self._hider = Hider(database, causes)
        self._awaited = set(labels.ids_without_scope(database)) - revised.keys()
        self._newest_by_key: dict[str, list[Label]] = {}
        self._revised_by_key: dict[str, list[Label]] = defaultdict(list)
        self._by_case: dict[str, dict[str, Label]] = defaultdict(dict)
        for label in revised.values():
            if label.in_force:
                self._revised_by_key[label.scope.repeat_key].append(label)
                self._by_case[label.case_id][label.id] = label

    def _labels(self, case_id: str, key: str) -> list[Label]:
        """The case's own labels, and those on its repeats. Of many that say the same, only the newest can decide."""
        if key not in self._newest_by_key:
            stored = [label for label in labels.for_repeat_key(self._database, key) if label.id not in self._revised]
            for label in stored:
                self._by_case[label.case_id][label.id] = label
            in_order = sorted(stored + self._revised_by_key[key], key=lambda label: (label.time, label.id))
            self._newest_by_key[key] = list({(label.verdict, label.scope): label for label in in_order}.values())
        return [*self._newest_by_key[key], *self._by_case[case_id].values()]

    def of_records(self, records: Iterable[CaseRecord]) -> Iterator[Change]:
        for record in records:
            near = self._labels(record.id, record.scope.repeat_key)
            load_case = partial(_body, self._database, record.id)
            standing = standing_of(
                record.id, record.level, record.scope, record.known_since, near, self._hider, load_case
            )
            label_id = standing.label.id if standing.label else None
            # Until the fleet sends a label again, we cannot tell what it rightly closed, and would page for all of it.
            if record.label_id in self._awaited and label_id is None and not record.suppression_id:
                continue
            stored = (record.status, record.label_id, record.suppression_id)
            if (standing.status, label_id, standing.suppression_id) != stored:
                yield Change(record.id, record.host, record.level, record.scope, record.agent, standing, before=record)

    def of_unstored(self, case: Case, agent: str, since: float) -> Change:
        scope = scope_of(case.snapshot, case.detector)
        near = self._labels(case.id, scope.repeat_key)
        standing = standing_of(case.id, case.level, scope, since, near, self._hider, lambda: case)
        return Change(case.id, case.snapshot.host, case.level, scope, agent, standing, unstored=case)


def _already_ran(
    database: Database,
    alike: list[Label],
    skip: Container[str],
    models: Callable[[], Mapping[str, Model]],
    is_central: bool,
) -> Iterator[tuple[Case, str, Label]]:
    """The labelled processes and their true repeats, each with the fleet member that saw it and a label that covers it.

    The labels are malicious, and share their slot, repeat key and sample.
    """
    scope, slot = alike[0].scope, alike[0].slot
    own, distinct = {label.case_id: label for label in alike}, {label.scope: label for label in alike}
    covering: dict[str, Label] = {}

    def is_covered(snapshot: Snapshot) -> bool:
        case_id = case_id_of(snapshot.who.id, scope.detector)
        if case_id in skip:
            return False
        its_scope = scope_of(snapshot, scope.detector)
        on_repeats = (label for one, label in distinct.items() if covers(one, "malicious", its_scope))
        if label := own.get(case_id) or next(on_repeats, None):
            covering[snapshot.who.id] = label
        return label is not None

    found: list[tuple[Case, str]] = []
    if scope.sample:
        for report in reports.of_sample(database, scope.sample):
            tree = reports.tree(database, report.task)
            found += [(case, report.agent) for case in tree if case.slot == slot and is_covered(case.snapshot)]
    else:
        runs = processes.with_repeat_key(database, scope.repeat_key, start_of_key(scope.repeat_key), repeat_key_of)
        runs = [run for run in runs if case_id_of(run.who.id, scope.detector) not in skip]
        if model := models().get(slot) if runs else None:
            snapshots = (snapshot_of(run, model.manifest.spec, run.last_time) for run in runs)
            found = [(case, "") for case in Judge({slot: model}).cases_of(filter(is_covered, snapshots))]
    yield from ((case, agent, covering[case.snapshot.who.id]) for case, agent in found)
    for label in alike:
        # A case that the central Vedette has lost must not come back as its own. The member whose it is will send it.
        if label.case and (not is_central or processes.find(database, label.case.snapshot.who.id)):
            yield label.case, "", label


def _body(database: Database, case_id: str) -> Case:
    case = cases.body(database, case_id)
    if case is None:
        raise InputError(f"the case {case_id} has just been removed; try again")
    return case
