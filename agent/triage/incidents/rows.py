"""What is kept of a finding for lists, searches and incidents."""

from collections.abc import Iterator

from agent.detection.case import Case, digest, techniques_of
from agent.detection.evidence import Trace, decoded_script, host_name
from agent.detection.explanation import further_reasons, headline, history_reason, program, reasons, short_program
from agent.store.cases import OPEN, CaseRecord
from agent.store.findings import FindingRow
from agent.triage.incidents.points import points_of
from agent.triage.incidents.rollouts import fits_a_rollout
from agent.triage.incidents.severity import severity_of, severity_of_rare, severity_of_sign, steps_of, worst_sign
from agent.triage.incidents.ties import is_by_a_person, person_of, starter_of
from feature_spec.event import program_name
from feature_spec.knowledge.attack import catalogue, tactic_name, technique_name
from feature_spec.sign import Sign


def row_of(case: Case, record: CaseRecord, signs: list[Sign], earlier: FindingRow | None) -> FindingRow:
    """A stored case's row. It keeps the place that its `earlier` row had in an incident."""
    worst = worst_sign(signs)
    tactics = {sign.attack_tactic for sign in signs}
    snapshot, person = case.snapshot, person_of(case.snapshot)
    title = f"{tactic_name(worst.attack_tactic)}: {short_program(case)} {worst.says}" if worst else headline(case)
    is_known_attack = record.label_id is not None and record.status in OPEN
    is_only_rare, is_like_rollout = case.why == "rare" and not is_known_attack, fits_a_rollout(case)
    row = FindingRow(
        case_id=record.id,
        host_name=earlier.host_name if earlier else host_name(case.snapshot),
        person=person,
        detector=case.detector,
        status=record.status,
        severity=severity_of_rare(signs, is_by_a_person(snapshot)) if is_only_rare else severity_of(signs),
        first_time=record.first_time,
        time=record.time,
        title=title,
        # A named program says more than an account does, and ransomware more than what it ran.
        title_rank=(4 * severity_of_sign(worst) if worst else 0)
        + 2 * (case.detector == "ransomware")
        + bool(case.snapshot.who.image),
        tactics=" ".join(tactic for tactic in catalogue().tactics if tactic in tactics),
        steps="" if is_only_rare else " ".join(sorted(steps_of(signs))),
        techniques=" ".join(techniques_of(signs)),
        points="" if is_only_rare else "\n".join(dict.fromkeys(points_of(snapshot, signs))),
        # A job such as a logon script has another account on each host.
        repeat_id=digest(record.group_id, "" if is_like_rollout and not is_by_a_person(snapshot) else person),
        job_id=digest(title, person, *(program_name(parent.image) for parent in snapshot.ancestors[:1])),
        starter_id=digest(*starter_of(snapshot)),
        history=history_reason(case),
        is_only_rare=is_only_rare,
        may_roll_out=is_like_rollout and not is_known_attack,
    )
    if earlier:
        row.number, row.incident_id, row.place = earlier.number, earlier.incident_id, earlier.place
        row.tied_to, row.tied_by, row.is_caused = earlier.tied_to, earlier.tied_by, earlier.is_caused
        row.recurs = earlier.recurs
    return row


def texts_of(case: Case, row: FindingRow, signs: list[Sign], traces: list[Trace]) -> Iterator[str]:
    """What a search looks in: all that the finding's row, its page and its incident's page tell of it."""
    snapshot, who = case.snapshot, case.snapshot.who
    yield from (row.title, row.host_name, row.history and f"{row.history}.", program(who), str(who.pid or ""))
    yield from (snapshot.reporter, snapshot.logon.text if snapshot.logon else "", *further_reasons(case))
    yield from (case.id, case.detector, snapshot.host, who.user, who.uid, who.image, who.hashes, who.command_line)
    yield from (decoded_script(snapshot), *reasons(case, 20), *snapshot.examples.values())
    yield from (f"{act.example} {act.uncut}" for act in snapshot.acts)
    yield from (f"{parent.image} {parent.command_line}" for parent in case.ancestors)
    yield from (f"{one.technique} {technique_name(one.technique)} {tactic_name(one.attack_tactic)}" for one in signs)
    yield from (f"{sign.id} {sign.title} {sign.author}" for sign in case.imported_signs)
    yield from (f"{trace.value} {trace.detail}" for trace in traces)
    yield from (kept.text for kept in snapshot.timeline)
    yield from (snapshot.sample.name if snapshot.sample else "", str(snapshot.origin or ""))
