"""A form names what its page showed, so that an answer acts on that and on nothing that came later."""

from collections.abc import Sequence

from agent.detection.case import Case, Verdict, digest
from agent.store import findings
from agent.store.database import Database
from agent.triage.scope import group_id_of, scope_of
from agent.triage.targets import Target, find_target
from feature_spec.errors import InputError

# A case's id, with that of its group, which changes when its process does more.
Seen = tuple[str, str]


def _token(name: str, seen: Sequence[Seen], detector: str = "") -> str:
    which, what = digest(*(case_id for case_id, _ in seen))[:8], digest(*(group for _, group in seen))[:8]
    return f"{len(seen)},{which},{what},{detector},{name}"


def _seen(case: Case) -> Seen:
    return case.id, group_id_of(scope_of(case.snapshot, case.detector))


def of_case(case: Case, as_process: bool = False) -> str:
    """The token of a stored case, or of a process as one detector sees it now."""
    return _token(case.snapshot.who.id, [_seen(case)], case.detector) if as_process else _token(case.id, [_seen(case)])


def of_incident(database: Database, incident_id: str, size: int) -> str:
    """The token of an incident's first `size` findings."""
    return _token(incident_id, findings.groups_of_incident(database, incident_id)[:size])


def of_report(task: str) -> str:
    """A sandbox run is over, so it cannot do more."""
    return _token(task, [])


def target_of(database: Database, token: str, verdict: Verdict) -> Target:
    """What a token names. A benign answer excuses only what was seen, so it is refused if there is more by now."""
    parts = token.split(",", 4)
    if len(parts) < 5 or not (parts[0].isascii() and parts[0].isdigit() and len(parts[0]) < 9):
        raise InputError("the form does not say what the answer is on; reload the page")
    target = find_target(database, parts[4], parts[3])
    if target.task:
        return target
    del target.cases[int(parts[0]) :]
    seen = findings.groups_of_incident(database, target.incident) if target.incident else list(map(_seen, target.cases))
    now = _token(parts[4], seen[: len(target.cases)]).split(",")
    if now[:2] != parts[:2] or not target.cases:
        raise InputError("the incident has changed since that page was drawn; look again")
    if verdict == "benign" and now[2] != parts[2]:
        raise InputError("the process has done more since that page was drawn; look again")
    return target
