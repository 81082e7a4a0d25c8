"""Which findings each label has resolved. A fleet's agents may group them differently, so no incident is named."""

from agent.store.database import Database
from agent.store.scope import Scope, decode_scope

_FINDINGS_AND_LABELS = "findings JOIN resolved_findings AS resolved USING (case_id) JOIN labels ON labels.id = label_id"
# A dismissal takes back that there was an attack to deal with.
_STANDS = """NOT labels.undone AND NOT labels.reopened AND NOT EXISTS (
    SELECT 1 FROM labels AS later WHERE later.case_id = labels.case_id AND later.time > labels.time
        AND later.verdict = 'benign' AND NOT later.undone)"""


def add(database: Database, label_id: str, case_ids: tuple[str, ...]) -> None:
    """Note that a label resolves these findings."""
    database.execute_many(
        "INSERT OR IGNORE INTO resolved_findings VALUES (?, ?)", ((case_id, label_id) for case_id in case_ids)
    )


def of_label(database: Database, label_id: str) -> tuple[str, ...]:
    """The ids of the findings that a label was given to resolve."""
    return tuple(database.column("SELECT case_id FROM resolved_findings WHERE label_id = ? ORDER BY 1", label_id))


def incidents_of_label(database: Database, label_id: str) -> list[str]:
    """The ids of the incidents that these findings are in."""
    query = f"SELECT DISTINCT incident_id FROM {_FINDINGS_AND_LABELS} WHERE label_id = ? AND incident_id != ''"
    return database.column(query, label_id)


def analysts_in(database: Database, incident_id: str) -> dict[str, str]:
    """Who has last resolved each of an incident's findings that is resolved. The latest comes last."""
    query = f"""SELECT findings.case_id, analyst FROM {_FINDINGS_AND_LABELS} WHERE incident_id = ? AND {_STANDS}
        GROUP BY findings.case_id HAVING max(labels.time) IS NOT NULL ORDER BY max(labels.time)"""
    return dict(map(tuple, database.rows(query, incident_id)))


def labels_in(database: Database, incident_id: str) -> list[str]:
    """The ids of the labels that resolve any of an incident's findings."""
    query = f"SELECT DISTINCT label_id FROM {_FINDINGS_AND_LABELS} WHERE incident_id = ? AND {_STANDS}"
    return database.column(query, incident_id)


def scopes_on(database: Database, case_id: str) -> dict[str, Scope]:
    """By label: what the analyst had seen when they resolved a finding."""
    query = f"SELECT label_id, scope FROM {_FINDINGS_AND_LABELS} WHERE findings.case_id = ? AND {_STANDS}"
    return {label_id: decode_scope(scope) for label_id, scope in database.rows(query, case_id)}


def reopen(database: Database, label_ids: list[str]) -> None:
    """These labels stay, but resolve nothing any more."""
    statement = "UPDATE labels SET reopened = 1, sent_to_fleet = 0 WHERE id = ?"
    database.execute_many(statement, ((label_id,) for label_id in label_ids))
