"""A form names what its page showed, so that an answer acts on that and on nothing that came later."""

from collections.abc import Sequence

from agent.detection.case import Case, digest
from agent.store import findings
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.triage.cases.scope import group_id_of, scope_of
from agent.triage.incidents.folding import shown_rows
from agent.triage.labels.targets import Target, find_target
from feature_spec.errors import InputError

# A case's id, and the id that it shares with its repeats. The second changes when its process does more.
Seen = tuple[str, str]


def _token(name: str, case_ids: Sequence[str], seen: Sequence[Seen], detector: str = "") -> str:
    which, what = digest(*case_ids)[:8], digest(*map(" ".join, seen))[:8]
    return f"{len(case_ids)},{which},{what},{detector},{name}"


def _token_of_rows(name: str, rows: list[FindingRow]) -> str:
    return _token(name, [row.case_id for row in rows], [(row.case_id, row.repeat_id) for row in shown_rows(rows)])


def _token_of_cases(name: str, cases: list[Case], detector: str = "") -> str:
    return _token(name, [case.id for case in cases], list(map(_seen, cases)), detector)


def _seen(case: Case) -> Seen:
    return case.id, group_id_of(scope_of(case.snapshot, case.detector))


def of_case(case: Case, as_process: bool = False) -> str:
    """The token of a stored case, or of a process as one detector sees it now."""
    return (
        _token_of_cases(case.snapshot.who.id, [case], case.detector) if as_process else _token_of_cases(case.id, [case])
    )


def of_incident(database: Database, incident_id: str, size: int) -> str:
    """The token of an incident's first `size` findings."""
    return _token_of_rows(incident_id, findings.of_incident(database, incident_id)[:size])


def of_report(task: str) -> str:
    """The token of a report. It needs no digests, since a finished run cannot change."""
    return _token(task, [], [])


def target_of(database: Database, token: str, closes: bool) -> Target:
    """What a token names. An answer that `closes` it is refused if its process has done more than the page showed."""
    parts = token.split(",", 4)
    if len(parts) < 5 or not (parts[0].isascii() and parts[0].isdigit() and len(parts[0]) < 9):
        raise InputError("the form does not say what the answer is on; reload the page")
    target = find_target(database, parts[4], parts[3])
    if target.task:
        return target
    del target.cases[int(parts[0]) :], target.rows[int(parts[0]) :]
    now = (_token_of_rows("", target.rows) if target.incident else _token_of_cases("", target.cases)).split(",")
    if now[:2] != parts[:2] or not target.cases:
        raise InputError("the incident has changed since that page was drawn; look again")
    if closes and now[2] != parts[2]:
        raise InputError("the process has done more since that page was drawn; look again")
    return target
