"""An incident is resolved for as long as labels that resolve cover all that its findings have done."""

from collections.abc import Iterable

from agent.store import cases, resolutions
from agent.store.cases import OPEN
from agent.store.database import Database
from agent.store.findings import FindingRow
from agent.triage.cases.scope import did_no_more


def resolver_of(database: Database, incident_id: str, rows: list[FindingRow]) -> str | None:
    """The analyst who has resolved the incident with these findings, if it is resolved."""
    open_rows = [row for row in rows if row.status in OPEN]
    if not open_rows or any(row.status == "new" for row in open_rows):
        return None
    analysts = resolutions.analysts_in(database, incident_id)
    return [*analysts.values()][-1] if all(row.case_id in analysts for row in open_rows) else None


def reopen_outgrown(database: Database, case_ids: Iterable[str]) -> None:
    """End the resolving of those findings that have done more than the analyst saw."""
    for case_id in case_ids:
        if (seen := resolutions.scopes_on(database, case_id)) and (record := cases.find(database, case_id)):
            resolutions.reopen(database, [one for one, scope in seen.items() if not did_no_more(record.scope, scope)])
