"""Stores cases, incidents and reports as they stand, and has each change announced and queued."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

import msgspec

from agent.detection.case import Case, Contacts, ReportOutcome, digest
from agent.detection.decision import RANK
from agent.detection.model import Model
from agent.outputs.findings_file import flush_findings
from agent.store import cases, counters, labels, reports, rule_matches
from agent.store.cases import NEVER_ANNOUNCED, OPEN, CaseRecord
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.reports import ReportRecord
from agent.store.scope import Scope
from agent.triage.cases import queue
from agent.triage.cases.findings import label_on
from agent.triage.cases.hiding import Hider
from agent.triage.cases.later_cases import LaterCases, Placed
from agent.triage.cases.rule_causes import RuleCauses
from agent.triage.cases.scope import did_no_more, group_id_of, scope_of
from agent.triage.cases.standing import Standing, standing_of
from agent.triage.incidents.joining import Joiner
from agent.triage.recording.announcer import Announcer
from agent.triage.recording.incident_news import count_growth, revise_incidents
from agent.triage.recording.late_zones import corrected_by, log_on_host
from agent.triage.samples import verdicts
from agent.triage.samples.indexing import index_report
from agent.triage.samples.summaries import summary_of
from feature_spec.extractors.history import without_history
from feature_spec.history.history import History
from feature_spec.process import Snapshot


class Recorder:
    """Use it within one transaction, and call `finish` last."""

    def __init__(
        self,
        database: Database,
        publish: bool = True,
        models: Mapping[str, Model] | None = None,
        history: History | None = None,
    ) -> None:
        self._database = database
        self._later_cases = LaterCases(database, models)
        self._announcer = Announcer(database, publish)
        self._joiner = Joiner(database)
        self._causes = RuleCauses(database, models, history)
        self._hider = Hider(database, self._causes)
        self._counters: Counter[str] = Counter()
        self._changed_tasks: set[str] = set()
        self._new_verdicts: dict[str, ReportRecord] = {}
        # By id: the findings in which new evidence has given an analyst something to answer.
        self._unseen: dict[str, Case] = {}
        # The incidents that `finish` must link again, though none of their findings may have changed.
        self.relinked: set[str] = set()
        # The cases that became findings.
        self.raised: list[Case] = []

    def record(self, judged: Iterable[Case | Contacts], agent: str = "", known_since: float | None = None) -> None:
        """Take in what a judge found. `agent` names the fleet member that it came from, and `known_since` is its."""
        for one in judged:
            for case, record in corrected_by(self._database, one.snapshot) if isinstance(one, Case) else ():
                self._take(case, record, record.agent)
            if isinstance(one, Contacts):
                self._add_contacts_to_all(one.first_id, one)
            elif (placed := self._place(one, agent)) is None:
                self._add_contacts_to_all(one.first_id, one.snapshot)
            elif placed.before is None or _replaces(placed.case, placed.before):
                self._take(placed.case, placed.before, agent, known_since)
            else:
                self._add_contacts(placed.before, one.snapshot)

    def _place(self, case: Case, agent: str) -> Placed | None:
        # A member has placed its cases itself, and a sandbox run is over before anybody answers.
        if agent or case.snapshot.sample:
            return Placed(case, cases.find(self._database, case.id))
        return self._later_cases.place(case)

    def _add_contacts_to_all(self, first_id: str, now: Contacts | Snapshot) -> None:
        for record in cases.of_process(self._database, first_id):
            self._add_contacts(record, now)

    def _add_contacts(self, before: CaseRecord, now: Contacts | Snapshot) -> None:
        has_any = now.destinations or now.planted or now.network or now.logon
        case = cases.body(self._database, before.id) if has_any else None
        if case is None:
            return
        kept = case.snapshot
        has_reached = now.network and now.network.adds_to(kept.network)
        has_acted = has_reached or len(now.planted) > len(kept.planted) or (now.logon and not kept.logon)
        if has_acted or len(now.destinations) > len(kept.destinations):
            kept.logon = kept.logon or now.logon
            kept.destinations = max(kept.destinations, now.destinations, key=len)
            kept.planted = max(kept.planted, now.planted, key=len)
            kept.network = now.network or kept.network
            self._take(case, before, before.agent)
            if has_acted and before.is_finding and not before.agent:
                self._announcer.case_to_central(case, before.known_since)

    def _take(self, case: Case, before: CaseRecord | None, agent: str, since: float | None = None) -> None:
        if earlier := before and cases.body(self._database, before.id):
            case = _with_what_raised_it(case, earlier, before.is_finding)
        scope = scope_of(case.snapshot, case.detector)
        near = labels.for_case(self._database, case.id, scope.repeat_key)
        known = [one.scope for one in (before, *(label for label in near if label.case_id == case.id)) if one]
        has_grown = not any(did_no_more(scope, one) for one in known)
        if since is None:
            since = before.known_since if before and not has_grown else time.time()
        standing = standing_of(case.id, case.level, scope, since, near, self._hider, lambda: case)
        was_unanswered = before is not None and before.is_finding and before.status == "new"
        if standing.is_finding and not was_unanswered and (has_grown or standing.status == "new"):
            self._unseen[case.id] = case
        if before or case.level != "quiet" or standing.is_finding:
            self.store(case, scope, standing, before, agent, case.snapshot.time)

    def store(
        self, case: Case, scope: Scope, standing: Standing, before: CaseRecord | None, agent: str, when: float
    ) -> None:
        """Write a case whose standing has been decided. `before` is its stored record, and `when` dates any news."""
        record = _record_of(case, scope, standing, before, agent)
        row = self._joiner.take(case, record) if record.is_finding or (before and before.is_finding) else None
        record.announced += f" {row.incident_id}" if row and record.is_finding else ""
        has_news = before is None or before.announced != record.announced
        # A finding's first revision is dated by the act, even if an answer has raised it.
        if has_news and before and (before.is_finding or before.revision != NEVER_ANNOUNCED):
            record.changed = when
        if not agent:
            self._announce(case, record, row, standing, before)
        cases.save(self._database, record, case)
        self._announce_moves(when)
        self._count(record, before)
        if record.task:
            self._changed_tasks.add(record.task)
        queue.refresh_item(self._database, record.group_id)
        if before and before.group_id != record.group_id:
            queue.refresh_item(self._database, before.group_id)

    def _announce(
        self, case: Case, record: CaseRecord, row: FindingRow | None, standing: Standing, before: CaseRecord | None
    ) -> None:
        has_news = before is None or before.announced != record.announced
        if has_news and row and (record.revision != NEVER_ANNOUNCED or record.status in OPEN):
            record.revision += 1
            self._announcer.finding(case, record, row, standing.label)
            if record.revision == 0:
                self._counters[f"findings.{case.detector}"] += 1
                self.raised.append(case)
        # The central Vedette decides a case's status itself, so it hears only of new evidence.
        if before is None or before.scope != record.scope or (has_news and before.status == record.status):
            self._announcer.case_to_central(case, record.known_since)

    def _announce_moves(self, when: float) -> None:
        """When two incidents prove to be one, the findings of the smaller get the other's id."""
        for row in self._joiner.take_moved():
            if stored := cases.with_body(self._database, row.case_id):
                record, case = stored
                record.announced = f"{record.announced.rpartition(' ')[0]} {row.incident_id}"
                record.changed, record.stored = when, time.time()
                if not record.agent:
                    record.revision += 1
                    self._announcer.finding(case, record, row, label_on(self._database, record))
                cases.save(self._database, record, case)

    def _count(self, record: CaseRecord, before: CaseRecord | None) -> None:
        if record.status != (before.status if before else "new"):
            self._counters["cases.reopened" if record.status == "new" else f"cases.{record.status}"] += 1
        if before is None and record.level == "unsure" and record.status == "new" and not record.is_finding:
            self._counters["queue.added"] += 1

    def record_report(self, report: ReportOutcome, agent: str = "") -> None:
        """Take in a judged report, and give it its verdict."""
        database, task = self._database, report.sample.task
        before = reports.find(database, task)
        gain = report.overview.fullness - reports.overview(database, task).fullness if before else 0
        if gain < 0:
            self._counters["reports.repeated"] += 1
            return
        self.record(report.cases[report.recorded :], agent)
        scores = [case.score for case in (*report.cases, *report.tree) if isinstance(case, Case)]
        verdict, label, grounds = verdicts.standing_of_report(database, task, report.overview, report.tree)
        # A fuller report has more to block, even if its verdict is the same.
        has_news = before is None or before.verdict != verdict or gain > 0
        record = ReportRecord(
            **msgspec.structs.asdict(report.sample),
            time=report.time,
            stored=time.time(),
            verdict=verdict,
            score=max(scores, default=0.0),
            agent=agent,
            label=label,
            source=report.source,
            sequence=before.sequence + has_news if before else 0,
        )
        reports.save(database, record, report.tree, report.overview, grounds)
        index_report(database, record, grounds, report.overview, report.tree)
        rule_matches.note_report(database, task, report.tree)
        self._changed_tasks.discard(task)
        self._counters["reports.repeated" if before else "reports"] += 1
        if has_news:
            self._new_verdicts[task] = record
            if not agent:
                self._announcer.report_to_central(report)

    def reconsider(self, tasks: Iterable[str]) -> None:
        """Have `finish` decide these reports again, though none of their cases may have changed."""
        self._changed_tasks.update(tasks)

    def reconsider_incidents(self, ids: Iterable[str]) -> None:
        """Have `finish` sum up these incidents again, though none of their findings may have changed."""
        self._joiner.changed.update(ids)

    def finish(self) -> None:
        """Revise the incidents and the verdicts whose cases have changed, and store the counts."""
        database = self._database
        self._joiner.save_texts()
        changed = self._joiner.changed.union(count_growth(database, self._joiner.grown))
        revise_incidents(database, self._announcer, changed, self._unseen, self.relinked | self._joiner.mark_again())
        for report in filter(None, (reports.find(database, task) for task in sorted(self._changed_tasks))):
            task, before = report.task, report.verdict
            overview, tree = reports.overview(database, task), reports.tree(database, task)
            report.verdict, report.label, grounds = verdicts.standing_of_report(database, task, overview, tree)
            report.sequence += report.verdict != before
            reports.set_verdict(database, report, grounds)
            index_report(database, report, grounds, overview, tree)
            if report.verdict != before or task in self._new_verdicts:
                self._new_verdicts[task] = report
        for report in self._new_verdicts.values():
            self._announcer.verdict(summary_of(database, report), is_ours=not report.agent)
        if self._counters["queue.added"]:
            queue.enforce_cap(database)
        self._causes.weigh_new_alerts()
        counters.add(database, self._counters)


@contextmanager
def recording(database: Database) -> Iterator[Recorder]:
    """A recorder in a transaction. What it announces has reached the findings file when the block ends."""
    with database.transaction():
        recorder = Recorder(database)
        yield recorder
        recorder.finish()
    flush_findings(database)


def _replaces(case: Case, before: CaseRecord) -> bool:
    """A finding keeps the evidence that raised it, but a dismissed case takes in any new sign or act."""
    if RANK[case.level] >= RANK[before.level]:
        return True
    return before.status == "dismissed" and not did_no_more(scope_of(case.snapshot, case.detector), before.scope)


def _with_what_raised_it(case: Case, earlier: Case, was_finding: bool) -> Case:
    """Later evidence on a process does not bring the first script again, or the record that made it a finding."""
    origin = (was_finding and earlier.snapshot.origin) or case.snapshot.origin
    snapshot = msgspec.structs.replace(
        case.snapshot, origin=origin, script=earlier.snapshot.script or case.snapshot.script
    )
    return msgspec.structs.replace(case, snapshot=snapshot, uncut_commands=earlier.uncut_commands | case.uncut_commands)


def _record_of(case: Case, scope: Scope, standing: Standing, before: CaseRecord | None, agent: str) -> CaseRecord:
    snapshot = case.snapshot
    unchecked_log = log_on_host(snapshot, snapshot.unchecked_log)
    return CaseRecord(
        id=case.id,
        uid=snapshot.who.uid,
        detector=case.detector,
        host=snapshot.host,
        tree=snapshot.tree,
        task=snapshot.sample.task if snapshot.sample else "",
        agent=agent,
        level=case.level,
        status=standing.status,
        is_finding=standing.is_finding,
        label_id=standing.label.id if standing.label else None,
        suppression_id=standing.suppression_id,
        scope=scope,
        group_id=group_id_of(scope),
        first_time=before.first_time if before and before.is_finding else snapshot.time,
        time=snapshot.time,
        stored=time.time(),
        revision=before.revision if before else NEVER_ANNOUNCED,
        announced=news_of(case, scope, standing),
        changed=before.changed if before and before.is_finding else snapshot.time,
        follows=case.first_id if case.sequel else "",
        known_since=standing.known_since,
        unchecked_log=before.unchecked_log if before and before.is_finding else unchecked_log,
    )


def news_of(case: Case, scope: Scope, standing: Standing) -> str:
    """A finding is announced again only when this changes: for a new sign, act or logon, but not for each file."""
    digits = len(str(int(max(without_history(case.snapshot.facts).values(), default=0))))
    # Only so many acts are kept, so their number comes to stand still, and a flood of them is no news.
    evidence = digest(scope.repeat_key, case.snapshot.who.uid, *scope.signs, str(len(scope.acts)))
    # A finding that would now alert anyway is more severe.
    level = "rare" if case.why == "rare" else case.level
    return f"{level} {standing.status} {standing.is_finding} {digits} {evidence}{'+' * bool(case.snapshot.logon)}"
