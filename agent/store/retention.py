"""Deletes old rows. Each function returns how many. Labels are never deleted."""

from agent.store.database import Database
from agent.store.processes import delete_unused_settings

MAX_SCORE_BATCHES = 20_000
# One pass deletes no more cases than this, so that it never holds up an alert for long.
_AT_ONCE = 20_000


def _delete(database: Database, table: str, condition: str, *parameters: object) -> int:
    return database.execute(f"DELETE FROM {table} WHERE {condition}", parameters).rowcount


def delete_cases(database: Database, stored_before: float, most_kept: int) -> int:
    """Old cases, and past the limit the oldest of the host that has the most."""
    old = "rowid IN (SELECT rowid FROM cases WHERE stored < ? LIMIT ?)"
    deleted = _delete(database, "cases", old, stored_before, _AT_ONCE)
    excess = min(database.value("SELECT count(*) FROM cases") - most_kept, _AT_ONCE)
    while excess > 0:
        host, count = database.rows("SELECT host, count(*) FROM cases GROUP BY host ORDER BY 2 DESC LIMIT 1")[0]
        from_any_host = count < excess
        oldest = "rowid IN (SELECT rowid FROM cases WHERE host = ? OR ? ORDER BY stored LIMIT ?)"
        removed = _delete(database, "cases", oldest, host, from_any_host, excess)
        deleted, excess = deleted + removed, excess - removed
    return deleted


def incidents_that_lost_findings(database: Database) -> list[str]:
    """The ids of those that `delete_cases` has left smaller than their records say."""
    return database.column(
        "SELECT id FROM incidents WHERE size > (SELECT count(*) FROM findings WHERE incident_id = id)"
    )


def delete_incidents(database: Database, stored_before: float) -> int:
    """Those whose findings are all gone. A merged one is kept as long as any would be, so that its id leads on."""
    is_empty = "NOT EXISTS (SELECT 1 FROM findings WHERE incident_id = id)"
    return _delete(database, "incidents", f"(size OR stored < ?) AND {is_empty}", stored_before)


def delete_reports(database: Database, stored_before: float) -> int:
    """Old sandbox reports."""
    return _delete(database, "reports", "stored < ?", stored_before)


def delete_undelivered(database: Database, stored_before: float) -> int:
    """Messages that the broker or a notify target never took."""
    return _delete(database, "outbox", "time < ?", stored_before)


def delete_past_processes(database: Database, stored_before: float, most_kept: int) -> int:
    """The oldest of the processes that have left the table. A rule's quiet match goes only by age."""
    past = "SELECT rowid FROM processes WHERE NOT is_live ORDER BY stored DESC LIMIT -1 OFFSET ?"
    matched = "SELECT 1 FROM rule_matches WHERE process_id = id AND evidence = ''"
    too_many = _delete(database, "processes", f"rowid IN ({past}) AND NOT EXISTS ({matched})", most_kept)
    too_old = _delete(database, "processes", "stored < ? AND NOT is_live", stored_before)
    delete_unused_settings(database)
    return too_many + too_old


def delete_scores(database: Database) -> int:
    """All but the last batches of scores."""
    return _delete(database, "scores", "id <= (SELECT max(id) FROM scores) - ?", MAX_SCORE_BATCHES)
