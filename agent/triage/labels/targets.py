"""Finds what an id names: a case, an incident, a sandbox report, a process or an answer."""

from dataclasses import dataclass, field
from functools import cache, partial
from typing import get_args

from agent.detection.case import Case, Verdict, case_id_of
from agent.detection.judge import Judge
from agent.detection.model import DetectorName
from agent.grouping import grouped
from agent.models.versions import running_models
from agent.store import cases, findings, ids, incidents, labels, processes, reports, rule_matches
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.rule_matches import Match
from agent.triage.incidents.folding import shown_rows
from agent.triage.incidents.summary import incident_named
from feature_spec.errors import InputError
from feature_spec.observer import snapshot_of
from feature_spec.process import Process
from feature_spec.spec import EVIDENCE, load_spec

DETECTORS: tuple[str, ...] = get_args(DetectorName)
# Any attack is an intrusion, so a label goes here when no detector saw anything.
_CATCH_ALL = "intrusion"


@dataclass
class Target:
    """What an analyst answers on. `task` is set for a whole report, and `incident` for a whole incident."""

    cases: list[Case]
    task: str = ""
    incident: str = ""
    # An incident's findings, one for each case.
    rows: list[FindingRow] = field(default_factory=list)
    # Those of a rollout's that need no label of their own, since the label on an earlier one covers them.
    repeats: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        """The report's task, the incident's id, or the first case's."""
        return self.task or self.incident or self.cases[0].id

    def rows_reached(self, verdict: Verdict) -> list[FindingRow]:
        """Those of an incident's findings that the answer is on."""
        # A dismissal must not excuse what there was no room to show.
        rows = shown_rows(self.rows) if verdict == "benign" else self.rows
        # What was closed on its own stays closed, unless the answer corrects one on the whole.
        return [row for row in rows if row.status in OPEN] or rows

    def resolved_by_each(self) -> dict[str, tuple[str, ...]]:
        """For each of an incident's findings that gets a label when it is resolved: itself, and those it stands for."""
        found: dict[str, tuple[str, ...]] = {}
        for alike in grouped(self.rows_reached("malicious"), lambda row: row.repeat_id).values():
            first, *others = (row.case_id for row in alike if row.case_id not in self.repeats)
            found |= {case_id: (case_id,) for case_id in others}
            found[first] = (first, *(row.case_id for row in alike if row.case_id in self.repeats))
        return found

    def to_label(self, verdict: Verdict) -> list[Case]:
        """The cases that get the label."""
        if self.incident:
            chosen = {row.case_id for row in self.rows_reached(verdict)} - self.repeats
            return [case for case in self.cases if case.id in chosen]
        if len(self.cases) == 1 or (self.task and verdict == "benign"):
            return self.cases
        # A malicious sample's tree also holds innocent helpers, and not every attack is ransomware.
        acting = [case for case in self.cases if case.level != "quiet" or _has_evidence(case)]
        return acting or [case for case in self.cases if case.detector == _CATCH_ALL][:1] or self.cases[:1]


def _has_evidence(case: Case) -> bool:
    """The ransomware detector reads Run keys too, but they alone do not make a process ransomware."""
    if case.detector == _CATCH_ALL or not case.evidence:
        return bool(case.evidence)
    spec = load_spec(case.snapshot.spec)
    return EVIDENCE not in spec.feature_names or EVIDENCE in spec.features(case.snapshot.facts)


def find_target(database: Database, name: str, detector: str | None = None) -> Target:
    """What an id, or the start of one, names. With `detector`, only that detector's cases."""
    name = name.strip()
    target = _named_in_full(database, name) or _named_by_start(database, name)
    if target is None:
        raise InputError(f"no queue item, finding, incident, report or process is named {name!r}")
    if detector:
        target.cases = [case for case in target.cases if case.detector == detector.lower()]
        if not target.cases:
            raise InputError(f"{name!r} has no {detector} case")
    return target


def _named_in_full(database: Database, name: str) -> Target | None:
    if runs := reports.of_sample(database, name):
        return _report(database, runs[0].task)
    found = [_case(database, record.id) for record in cases.with_uid(database, name.strip("{}").lower())]
    if len({case.snapshot.who.id for case in found}) > 1:
        raise InputError(f"more than one process has the uid {name!r}; give the case's id")
    latest = {case.detector: case for case in sorted(found, key=lambda case: case.sequel)}
    return Target(list(latest.values())) if found else None


def _named_by_start(database: Database, name: str) -> Target | None:
    start = name.lower()
    case_ids, incident_ids = ids.starting(database, "case", start), ids.starting(database, "incident", start)
    tasks = ids.starting(database, "report", name)
    # There are so many processes that a short start would often fit one by chance.
    process_ids = [] if case_ids or tasks or incident_ids else ids.starting(database, "process", start)
    if len(case_ids) + len(tasks) + len(incident_ids) + len(process_ids) > 1:
        raise InputError(f"more than one item starts with {name!r}")
    if case_ids:
        return Target([_case(database, case_ids[0])])
    if tasks:
        return _report(database, tasks[0])
    if incident_ids:
        return of_incident(database, incident_named(database, incident_ids[0]).id)
    process = processes.find(database, process_ids[0]) if process_ids else None
    return Target(cases_of_process(database, process)) if process else None


def of_incident(database: Database, incident_id: str) -> Target:
    """An incident's findings, in the order in which they joined it."""
    rows = findings.of_incident(database, incident_id)
    target = Target([_case(database, row.case_id) for row in rows], incident=incident_id, rows=rows)
    if incidents.is_rollout(database, incident_id):
        later = (row for alike in grouped(rows, lambda row: (row.repeat_id, row.status)).values() for row in alike[1:])
        target.repeats = frozenset(row.case_id for row in later if not labels.on_case(database, row.case_id))
    return target


def _case(database: Database, case_id: str) -> Case:
    case = cases.body(database, case_id) or labels.case_of(database, case_id)
    if case is None and (match := rule_matches.find(database, case_id)):
        case = next(iter(cases_of_matches(database, [match])), None)
    if case is None:
        raise InputError(f"the case {case_id} is on another agent of the fleet, or is no longer kept")
    return case


def cases_of_matches(database: Database, matches: list[Match]) -> list[Case]:
    """Each match's stored case or, failing that, how its process is judged now."""
    detector, found = rule_matches.DETECTOR, []
    judge = cache(lambda: Judge({detector: running_models(database)[detector]}))
    tree_of = cache(partial(reports.tree, database))
    for match in matches:
        if case := cases.body(database, match.case_id) or labels.case_of(database, match.case_id):
            found.append(case)
        elif match.task:
            found += [case for case in tree_of(match.task) if case.id == match.case_id and case.slot == detector]
        elif process := processes.find(database, match.process_id):
            found += judge().cases_of([snapshot_of(process, detector, process.last_time)])
    return found


def _report(database: Database, task: str) -> Target:
    stored = [_case(database, record.id) for record in cases.of_task(database, task)]
    return Target(
        list({(case.id, case.slot): case for case in (*reports.tree(database, task), *stored)}.values()), task
    )


def cases_of_process(database: Database, process: Process) -> list[Case]:
    """Each detector's latest case on a process or, failing that, how it judges the process now."""
    models, found = running_models(database), []
    for detector in DETECTORS:
        if records := cases.of_process(database, case_id_of(process.who.id, detector)):
            found.append(_case(database, records[-1].id))
        elif model := models.get(detector):
            found += Judge({detector: model}).cases_of([snapshot_of(process, model.manifest.spec, process.last_time)])
    return found


def answer_named(database: Database, name: str) -> str | None:
    """The answer whose id, or the id of one of whose labels, starts with `name`."""
    name = name.strip().lower()
    found = ids.starting(database, "answer", name)
    if len(found) > 1:
        raise InputError(f"more than one answer starts with {name!r}")
    return found[0] if found else None
