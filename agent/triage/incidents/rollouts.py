"""A rollout is one job on several hosts. Its incident holds that job's findings, and no other of those hosts'.

Findings on two hosts join if they are repeats that were started in the same way. If a person ran them, it must be the
same account, within an hour. A further command joins if that account starts it in the same way within ten minutes.
"""

from agent.detection.case import Case
from agent.severity import Severity
from agent.store.findings import FindingRow
from agent.triage.incidents.severity import severity_of
from feature_spec.event import names_a_host
from feature_spec.extractors.history import seen_in
from feature_spec.processes.actors import MANAGED_SOFTWARE, actor_in
from feature_spec.sign import ALWAYS_ALERT


def fits_a_rollout(case: Case) -> bool:
    """What is rarely innocent stays on its host, so that people hear of each host that it reaches.

    Only where the site's own software does it, and it is not critical, is it taken for a job.
    """
    snapshot = case.snapshot
    if not (seen_in(snapshot.facts).days and names_a_host(snapshot.host)):
        return False
    if case.why == "rare":
        return True
    is_managed = actor_in(snapshot.facts) in MANAGED_SOFTWARE and severity_of(case.signs) < Severity.CRITICAL
    return ALWAYS_ALERT not in snapshot.facts and (is_managed or not case.has_strong_sign)


def job_among(rows: list[FindingRow], member: FindingRow) -> list[FindingRow]:
    """Of one host's findings, those that were started as `member` was, with their causes and effects.

    None, if one of them cannot be in a rollout: then they are all that attack's.
    """
    starter_of = {row.case_id: row.starter_id for row in rows}
    caused = [{row.starter_id, starter_of[row.tied_to]} for row in rows if row.is_caused and row.tied_to in starter_of]
    starters = {member.starter_id}
    while further := {one for pair in caused if pair & starters for one in pair} - starters:
        starters |= further
    job = [row for row in rows if row.starter_id in starters]
    return job if all(row.may_roll_out for row in job) else []
