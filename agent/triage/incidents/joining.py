"""Keeps each finding's row, and puts the findings of one attack into one incident."""

from collections import Counter
from collections.abc import Callable, Iterable

from agent.detection.case import Case, digest
from agent.detection.evidence import traces_of
from agent.store import campaigns, cases, findings, incidents, ties
from agent.store.cases import NEVER_ANNOUNCED, OPEN, CaseRecord
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord
from agent.store.ties import Meeting, Role, Tie
from agent.triage.incidents.marks import marks_of
from agent.triage.incidents.rollouts import fits_a_rollout, job_among
from agent.triage.incidents.rows import row_of, texts_of
from agent.triage.incidents.summary import links_with_runs
from agent.triage.incidents.ties import (
    NEAR_SECONDS,
    tie_across_hosts,
    tie_in_time,
    tie_in_tree,
    tie_of_steps,
    ties_of,
    ties_of_runs,
    ties_of_visit,
)
from feature_spec.process import Snapshot
from feature_spec.sign import Sign

# Past this, further findings begin another incident, so that a page, a message and an answer stay bounded.
MAX_FINDINGS, MAX_FINDINGS_OF_A_ROLLOUT = 1000, 20_000
# A late cause may explain many findings. Otherwise the nearest few are enough, since those have met theirs.
_EFFECTS_MET, _OTHERS_MET = 200, 3
_RUNS_OF_A_RECURRING_JOB = 3
_TEXTS_SAVED_AT_ONCE = 500

# Whether a finding may join another that it has met. It may rearrange their incidents to that end.
_Admits = Callable[[FindingRow, FindingRow, Meeting], bool]


class Joiner:
    """Use it within one transaction, and call `save_texts` last. `changed` gathers the incidents to sum up again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.changed: set[str] = set()
        # The rollouts that have only got more of the same, each with how many findings that added.
        self.grown: Counter[str] = Counter()
        # The incidents that have lost an open finding, and so perhaps a mark.
        self.shrunk: set[str] = set()
        self._moved: list[FindingRow] = []
        # By case: its row, and the texts that a search has yet to find it by.
        self._texts: dict[str, tuple[FindingRow, Iterable[str]]] = {}

    def take(self, case: Case, record: CaseRecord) -> FindingRow | None:
        """Bring a case's row up to date, and return it. For a case that has ceased to be a finding, its last row."""
        database, earlier = self._database, findings.find(self._database, record.id)
        if earlier and earlier.status in OPEN:
            is_as_it_was = record.is_finding and record.status in OPEN and record.first_time == earlier.first_time
            self.shrunk.update([] if is_as_it_was else [earlier.incident_id])
        if not record.is_finding:
            findings.remove(database, record.id)
            self._texts.pop(record.id, None)
            self.changed.update([earlier.incident_id] if earlier and earlier.incident_id else [])
            return earlier
        signs, traces = case.signs, traces_of(case.snapshot)
        row = row_of(case, record, signs, earlier)
        findings.save(database, row)
        self._texts[record.id] = row, texts_of(case, row, signs, traces)
        if len(self._texts) >= _TEXTS_SAVED_AT_ONCE:
            self.save_texts()
        assert row.number is not None
        if earlier and earlier.first_time != row.first_time:
            ties.remove(database, row.number)
        if row.incident_id:
            self._note_change(row, added=0)
        if record.status in OPEN:
            if self._is_rollout(row.incident_id) and not fits_a_rollout(case):
                self._take_out(row)
            self._join(row, case, record, signs)
            # No move leads to or from a rollout, and its hosts are many.
            unused = "host" if self._is_rollout(row.incident_id) else ""
            if marks := [one for one in marks_of(case.snapshot, traces, row.is_only_rare) if one.kind != unused]:
                campaigns.add_marks(database, row.incident_id, marks)
            self._moved = [one for one in self._moved if one.case_id != row.case_id]
        elif not earlier and self._began_a_lost_incident(row):
            self._add(row, self._new_incident(row, record))
        return row

    def _began_a_lost_incident(self, row: FindingRow) -> bool:
        """One that was published and then lost in a restore. Its readers must hear that it has come back closed."""
        incident = incidents.find(self._database, digest("incident", row.case_id))
        return incident is not None and not (incident.size or incident.merged_into)

    def save_texts(self) -> None:
        """Have searches find what was taken. SQLite writes its text index out whenever another table is written."""
        findings.save_texts(self._database, self._texts.values())
        self._texts.clear()

    def mark_again(self) -> set[str]:
        """Leave the incidents that have shrunk only their open findings' marks. Returns the runs that shared one."""
        database, runs = self._database, set[str]()
        for incident in filter(None, (incidents.find(database, one) for one in sorted(self.shrunk))):
            runs.update(link.id for link in links_with_runs(database, incident))
            campaigns.remove_marks(database, incident.id)
            rows = [row for row in findings.of_incident(database, incident.id) if row.status in OPEN][:MAX_FINDINGS]
            bodies = ((row, case.snapshot) for row in rows if (case := cases.body(database, row.case_id)))
            marks = (mark for row, one in bodies for mark in marks_of(one, traces_of(one), row.is_only_rare))
            campaigns.add_marks(database, incident.id, marks)
        return runs

    def take_moved(self) -> list[FindingRow]:
        """The findings that have gone over to another incident since the last call."""
        moved, self._moved = self._moved, []
        return list({row.case_id: row for row in moved}.values())

    def _join(self, row: FindingRow, case: Case, record: CaseRecord, signs: list[Sign]) -> None:
        snapshot = case.snapshot
        firm = [*ties_of(snapshot, signs, row.first_time), *(() if row.incident_id else ties_of_runs(snapshot, row))]
        met = self._follow(row, firm, self._admits_relative)
        if row.may_roll_out:
            self._follow(row, [tie_across_hosts(snapshot, record.scope, row.first_time)], self._admits_other_host)
        if not self._is_rollout(row.incident_id):
            self._join_neighbours(row, snapshot, met)
        if row.may_roll_out:
            self._follow(row, [tie_of_steps(snapshot, row)], self._admits_step)
        if not row.incident_id:
            self._add(row, self._new_incident(row, record))
        if row.recurs and not self._is_rollout(row.incident_id):
            ties.remove_loose(self._database, findings.mark_recurring(self._database, row.incident_id, row.job_id))

    def _join_neighbours(self, row: FindingRow, snapshot: Snapshot, met: list[Meeting]) -> None:
        # A job that alerts all day is near everything, so being near it says nothing.
        if row.recurs or self._recurs(row, met):
            row.recurs = True
        else:
            self._follow(row, [tie_in_tree(snapshot, row.first_time)], self._admits_neighbour)
            self._follow(row, [tie_in_time(snapshot, row.first_time)], self._admits_by_time)
        if row.is_only_rare:
            self._follow(row, ties_of_visit(snapshot, row.first_time), self._admits_neighbour)

    def _follow(self, row: FindingRow, its_ties: list[Tie], admits: _Admits) -> list[Meeting]:
        """Join the findings that these ties meet. Returns all the meetings, also those that joined nothing."""
        database, all_met = self._database, []
        assert row.number is not None
        for tie in ties.add_new(database, row.number, its_ties):
            most = _EFFECTS_MET if tie.role > Role.PEER else _OTHERS_MET
            for met in ties.meetings(database, row.number, tie, most):
                all_met.append(met)
                # An earlier merge may have moved it.
                other = findings.find(database, met.case_id) if met.incident_id != row.incident_id or tie.role else None
                if other and (other.incident_id == row.incident_id or admits(row, other, met)):
                    self._tie_together(row, other, tie, met.says)
        return all_met

    def _recurs(self, row: FindingRow, met: list[Meeting]) -> bool:
        if any(one.recurring_job == row.job_id for one in met):
            return True
        if not (met and row.incident_id):
            return False
        minutes = findings.minutes_with_job(self._database, row.incident_id, row.job_id, _RUNS_OF_A_RECURRING_JOB)
        return minutes >= _RUNS_OF_A_RECURRING_JOB

    def _is_rollout(self, incident_id: str) -> bool:
        return bool(incident_id) and incidents.is_rollout(self._database, incident_id)

    def _has_rollout(self, row: FindingRow, other: FindingRow) -> bool:
        return self._is_rollout(row.incident_id) or self._is_rollout(other.incident_id)

    def _has_room(self, row: FindingRow, other: FindingRow, most: int) -> bool:
        database = self._database
        both = [incidents.find(database, one) for one in (row.incident_id, other.incident_id) if one]
        if not all(one and one.status in OPEN for one in both):
            return False
        size = findings.last_place(database, row.incident_id) if row.incident_id else 1
        return size + findings.last_place(database, other.incident_id) <= most

    def _admits_neighbour(self, row: FindingRow, other: FindingRow, met: Meeting) -> bool:
        """A rollout is near all that happens on its hosts, so it takes in no neighbour."""
        return not self._has_rollout(row, other) and self._has_room(row, other, MAX_FINDINGS)

    def _admits_by_time(self, row: FindingRow, other: FindingRow, met: Meeting) -> bool:
        """Two people's findings at one time are two matters."""
        if not self._admits_neighbour(row, other, met):
            return False
        ours = findings.people_of(self._database, row.incident_id) if row.incident_id else {row.person} - {""}
        theirs = findings.people_of(self._database, other.incident_id) if ours else set()
        return not theirs or not ours.isdisjoint(theirs)

    def _admits_relative(self, row: FindingRow, other: FindingRow, met: Meeting) -> bool:
        if self._has_rollout(row, other):
            return self._make_rollout(row, other)
        return self._has_room(row, other, MAX_FINDINGS)

    def _admits_other_host(self, row: FindingRow, other: FindingRow, met: Meeting) -> bool:
        is_elsewhere = row.host_name.lower() != other.host_name.lower() or self._has_rollout(row, other)
        return is_elsewhere and self._make_rollout(row, other)

    def _admits_step(self, row: FindingRow, other: FindingRow, met: Meeting) -> bool:
        """A command that no other host has run yet is taken for the job's next only if it follows closely."""
        rollouts = self._is_rollout(row.incident_id) + self._is_rollout(other.incident_id)
        return rollouts >= (1 if met.seconds_apart <= NEAR_SECONDS else 2) and self._make_rollout(row, other)

    def _make_rollout(self, row: FindingRow, other: FindingRow) -> bool:
        """Leave nothing but the job in the incidents of two findings, if both are of one."""
        if not (row.may_roll_out and other.may_roll_out and self._has_room(row, other, MAX_FINDINGS_OF_A_ROLLOUT)):
            return False
        members = [one for one in (row, other) if one.incident_id and not self._is_rollout(one.incident_id)]
        all_rows = [findings.of_incident(self._database, one.incident_id) for one in members]
        jobs = list(map(job_among, all_rows, members))
        if not all(jobs):
            return False
        for member, rows, job in zip(members, all_rows, jobs, strict=True):
            self._part(member, rows, {one.case_id for one in job})
            incidents.mark_rollout(self._database, member.incident_id)
        return True

    def _part(self, member: FindingRow, rows: list[FindingRow], job: set[str]) -> None:
        """Split an incident in two. Its id stays with what people have heard of under it."""
        database, rows = self._database, [member if one.case_id == member.case_id else one for one in rows]
        others, incident = [one for one in rows if one.case_id not in job], incidents.find(database, member.incident_id)
        if not (others and incident):
            return
        others_stay = rows[0] is others[0] or not all(one.is_only_rare for one in others)
        leaving = [one for one in rows if one.case_id in job] if others_stay else others
        for one in rows:
            if one.tied_to and (one.tied_to in job) != (one.case_id in job):
                one.tied_to, one.tied_by, one.is_caused = "", "", False
                findings.save_incident(database, one)
        self.changed.add(incident.id)
        self._move(leaving, self._new_incident(leaving[0], incident), member)
        self.shrunk.update((incident.id, leaving[0].incident_id))

    def _take_out(self, row: FindingRow) -> None:
        """It then joins as a new finding would."""
        assert row.number is not None
        self.changed.add(row.incident_id)
        self.shrunk.add(row.incident_id)
        row.incident_id, row.place, row.tied_to, row.tied_by, row.is_caused = "", 0, "", "", False
        findings.save_incident(self._database, row)
        ties.remove(self._database, row.number)

    def _tie_together(self, row: FindingRow, other: FindingRow, tie: Tie, says: str) -> None:
        effect, cause = (other, row) if tie.role > Role.PEER else (row, other)
        is_caused = tie.role in (Role.CAUSE, Role.EFFECT)
        # A cause that comes to light later says more than closeness in time did.
        if not effect.tied_to or (is_caused and not effect.is_caused and cause.tied_to != effect.case_id):
            effect.tied_to, effect.tied_by, effect.is_caused = cause.case_id, tie.says or says, is_caused
            findings.save_incident(self._database, effect)
        if not row.incident_id:
            self._add(row, other.incident_id)
        elif row.incident_id != other.incident_id:
            self._merge(row, other.incident_id)

    def _add(self, row: FindingRow, incident_id: str) -> None:
        row.incident_id, row.place = incident_id, findings.last_place(self._database, incident_id) + 1
        findings.save_incident(self._database, row)
        self._note_change(row, added=1)

    def _note_change(self, row: FindingRow, added: int) -> None:
        if row.status == "new" and self._is_rollout(row.incident_id) and findings.has_like(self._database, row):
            self.grown[row.incident_id] += added
        else:
            self.changed.add(row.incident_id)

    def _move(self, rows: list[FindingRow], incident_id: str, held: FindingRow) -> None:
        """`held` is the caller's own copy of a row that may be among them."""
        for one in rows:
            moved = held if one.case_id == held.case_id else one
            self._add(moved, incident_id)
            self._moved.append(moved)

    def _new_incident(self, row: FindingRow, record: CaseRecord | IncidentRecord) -> str:
        """Named after its first finding, so that a replay gives the same id."""
        database, incident_id = self._database, digest("incident", row.case_id)
        while (earlier := incidents.find(database, incident_id)) and (
            earlier.size or earlier.merged_into or findings.last_place(database, incident_id)
        ):
            incident_id = digest(incident_id)
        incident = IncidentRecord(
            id=incident_id,
            host=record.host,
            host_name=row.host_name,
            task=record.task,
            agent=record.agent,
            first_time=row.first_time,
            revision=earlier.revision if earlier else NEVER_ANNOUNCED,
        )
        incidents.save(self._database, incident)
        return incident_id

    def _merge(self, row: FindingRow, other_id: str) -> None:
        """The larger of the two goes on, or else the earlier. Before that comes a rollout that people have heard of."""
        database = self._database
        both = filter(None, (incidents.find(database, one) for one in (row.incident_id, other_id)))

        def rank(one: IncidentRecord) -> tuple[bool, int, float, str]:
            return not (one.is_rollout and one.told), -findings.last_place(database, one.id), one.first_time, one.id

        kept, given_up = sorted(both, key=rank)
        self._move(findings.of_incident(database, given_up.id), kept.id, row)
        campaigns.add_marks(database, kept.id, campaigns.marks_of(database, given_up.id))
        self.shrunk.update([given_up.id, kept.id] if given_up.id in self.shrunk else [given_up.id])
        given_up.status, given_up.merged_into = "merged", kept.id
        incidents.save(database, given_up)
        self.changed.add(given_up.id)
