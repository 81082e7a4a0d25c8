"""Keeps each finding's row, and puts the findings of one attack into one incident."""

from collections.abc import Iterator

from agent.detection.case import Case, digest, techniques_of
from agent.detection.evidence import Trace, decoded_script, host_name, traces_of
from agent.detection.explanation import headline, reasons, short_program
from agent.store import findings, incidents, ties
from agent.store.cases import NEVER_ANNOUNCED, OPEN, CaseRecord
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.store.incidents import IncidentRecord
from agent.store.ties import Meeting, Role, Tie
from agent.triage.incidents.points import points_of
from agent.triage.incidents.severity import severity_of, severity_of_sign, steps_of, worst_sign
from agent.triage.incidents.ties import marks_of, person_of, tie_in_tree, ties_in_time, ties_of, ties_of_runs
from feature_spec.event import program_name
from feature_spec.knowledge.attack import catalogue, tactic_name, technique_name
from feature_spec.sign import Sign

# Past this, further findings begin another incident, so that a page, a message and an answer stay bounded.
MAX_FINDINGS = 1000
# A late cause may explain many findings. Otherwise the nearest few are enough, since those have met theirs.
_EFFECTS_MET, _OTHERS_MET = 200, 3
_RUNS_OF_A_RECURRING_JOB = 3


class Joiner:
    """Use it within one transaction. `changed` gathers the ids of the incidents that must be summed up again."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.changed: set[str] = set()
        self._moved: list[FindingRow] = []

    def take(self, case: Case, record: CaseRecord) -> FindingRow | None:
        """Bring a case's row up to date, and return it. For a case that has ceased to be a finding, its last row."""
        database, earlier = self._database, findings.find(self._database, record.id)
        if earlier and earlier.incident_id:
            self.changed.add(earlier.incident_id)
        if not record.is_finding:
            findings.remove(database, record.id)
            return earlier
        signs, traces = case.signs, traces_of(case.snapshot)
        row = _row_of(case, record, signs, earlier)
        findings.save(database, row)
        findings.save_text(database, row, _texts_of(case, signs, traces))
        if record.status in OPEN:
            self._join(row, case, record, signs)
            incidents.add_marks(database, row.incident_id, marks_of(case.snapshot, traces))
        return row

    def take_moved(self) -> list[FindingRow]:
        """The findings that have gone over to another incident since the last call."""
        moved, self._moved = self._moved, []
        return list({row.case_id: row for row in moved}.values())

    def _join(self, row: FindingRow, case: Case, record: CaseRecord, signs: list[Sign]) -> None:
        database, snapshot = self._database, case.snapshot
        firm = [*ties_of(snapshot, signs, row.first_time), *(() if row.incident_id else ties_of_runs(snapshot, row))]
        met = self._follow(row, firm)
        # A job that alerts all day is near everything, so being near it says nothing.
        if row.recurs or self._recurs(row, met):
            row.recurs = True
        else:
            self._follow(row, [tie_in_tree(snapshot, row.first_time)])
            self._follow(row, ties_in_time(snapshot, row.first_time), only_by_time=True)
        if not row.incident_id:
            self._add(row, self._new_incident(row, record))
        if row.recurs:
            ties.remove_loose(database, findings.mark_recurring(database, row.incident_id, row.job_id))

    def _follow(self, row: FindingRow, its_ties: list[Tie], only_by_time: bool = False) -> list[Meeting]:
        """Join the findings that these ties meet. Returns all the meetings, also those that joined nothing."""
        database, all_met = self._database, []
        assert row.number is not None
        for tie in ties.add_new(database, row.number, its_ties):
            most = _EFFECTS_MET if tie.role > Role.PEER else _OTHERS_MET
            for met in ties.meetings(database, row.number, tie, most):
                all_met.append(met)
                # An earlier merge may have moved it.
                other = findings.find(database, met.case_id) if met.incident_id != row.incident_id or tie.role else None
                if other and (
                    other.incident_id == row.incident_id or self._may_join(row, other.incident_id, only_by_time)
                ):
                    self._tie_together(row, other, tie, met.says)
        return all_met

    def _recurs(self, row: FindingRow, met: list[Meeting]) -> bool:
        if any(one.recurring_job == row.job_id for one in met):
            return True
        if not (met and row.incident_id):
            return False
        minutes = findings.minutes_with_job(self._database, row.incident_id, row.job_id, _RUNS_OF_A_RECURRING_JOB)
        return minutes >= _RUNS_OF_A_RECURRING_JOB

    def _may_join(self, row: FindingRow, incident_id: str, only_by_time: bool) -> bool:
        database = self._database
        both = [incidents.find(database, one) for one in (row.incident_id, incident_id) if one]
        if not all(one and one.status in OPEN for one in both):
            return False
        size = findings.last_place(database, row.incident_id) if row.incident_id else 1
        if size + findings.last_place(database, incident_id) > MAX_FINDINGS:
            return False
        if not only_by_time:
            return True
        # Two people's findings at one time are two matters.
        ours = findings.people_of(database, row.incident_id) if row.incident_id else {row.person} - {""}
        theirs = findings.people_of(database, incident_id) if ours else set()
        return not theirs or not ours.isdisjoint(theirs)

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
        self.changed.add(incident_id)

    def _new_incident(self, row: FindingRow, record: CaseRecord) -> str:
        """Named after its first finding, so that a replay gives the same id."""
        incident_id = digest("incident", record.id)
        while (earlier := incidents.find(self._database, incident_id)) and (earlier.size or earlier.merged_into):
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
        """The larger of the two goes on, or else the earlier."""
        database = self._database
        both = filter(None, (incidents.find(database, one) for one in (row.incident_id, other_id)))
        kept, given_up = sorted(both, key=lambda one: (-findings.last_place(database, one.id), one.first_time, one.id))
        for moved in findings.of_incident(database, given_up.id):
            is_ours = moved.case_id == row.case_id
            self._add(row if is_ours else moved, kept.id)
            self._moved += [] if is_ours else [moved]
        incidents.add_marks(database, kept.id, incidents.marks_of(database, given_up.id))
        given_up.status, given_up.merged_into = "merged", kept.id
        incidents.save(database, given_up)
        self.changed.add(given_up.id)


def _row_of(case: Case, record: CaseRecord, signs: list[Sign], earlier: FindingRow | None) -> FindingRow:
    worst = worst_sign(signs)
    tactics = {sign.attack_tactic for sign in signs}
    snapshot, person = case.snapshot, person_of(case.snapshot)
    title = f"{tactic_name(worst.attack_tactic)}: {short_program(case)} {worst.says}" if worst else headline(case)
    row = FindingRow(
        case_id=record.id,
        host_name=earlier.host_name if earlier else host_name(case.snapshot),
        person=person,
        detector=case.detector,
        status=record.status,
        severity=severity_of(signs),
        first_time=record.first_time,
        time=record.time,
        title=title,
        # A named program says more than an account does, and ransomware more than what it ran.
        title_rank=(4 * severity_of_sign(worst) if worst else 0)
        + 2 * (case.detector == "ransomware")
        + bool(case.snapshot.who.image),
        tactics=" ".join(tactic for tactic in catalogue().tactics if tactic in tactics),
        steps=" ".join(sorted(steps_of(signs))),
        techniques=" ".join(techniques_of(signs)),
        points="\n".join(dict.fromkeys(points_of(snapshot, signs))),
        repeat_id=digest(record.group_id, person),
        job_id=digest(title, person, *(program_name(parent.image) for parent in snapshot.ancestors[:1])),
    )
    if earlier:
        row.number, row.incident_id, row.place = earlier.number, earlier.incident_id, earlier.place
        row.tied_to, row.tied_by, row.is_caused = earlier.tied_to, earlier.tied_by, earlier.is_caused
        row.recurs = earlier.recurs
    return row


def _texts_of(case: Case, signs: list[Sign], traces: list[Trace]) -> Iterator[str]:
    """What a search looks in."""
    snapshot, who = case.snapshot, case.snapshot.who
    yield from (case.id, case.detector, snapshot.host, who.user, who.uid, who.image, who.hashes, who.command_line)
    yield from (decoded_script(snapshot), *reasons(case, 20), *snapshot.examples.values())
    yield from (f"{act.example} {act.uncut}" for act in snapshot.acts)
    yield from (parent.image for parent in snapshot.ancestors[:1])
    yield from (f"{one.technique} {technique_name(one.technique)} {tactic_name(one.attack_tactic)}" for one in signs)
    yield from (f"{sign.id} {sign.title} {sign.author}" for sign in case.imported_signs)
    yield from (trace.value for trace in traces)
    yield from (kept.text for kept in snapshot.timeline)
    yield from (snapshot.sample.name if snapshot.sample else "", snapshot.origin.source if snapshot.origin else "")
