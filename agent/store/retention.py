"""Keeps the state bounded. Labels are never removed."""

import time

from agent.config import Limits
from agent.store import models, queue
from agent.store.database import Database

MAX_REJECTIONS = 1000
MAX_SCORE_BATCHES = 20_000
MAX_ORPHANED_CURSORS = 20_000
_AT_ONCE = 20_000


def apply_retention(database: Database, limits: Limits) -> None:
    oldest = time.time() - limits.retention_days * 86400

    def delete(table: str, condition: str, *parameters: object) -> int:
        return database.execute(f"DELETE FROM {table} WHERE {condition}", parameters).rowcount

    with database.transaction():
        cases = delete("cases", "rowid IN (SELECT rowid FROM cases WHERE stored < ? LIMIT ?)", oldest, _AT_ONCE)
        excess = min(database.value("SELECT count(*) FROM cases") - limits.findings, _AT_ONCE)
        while excess > 0:
            # The host with the most pays, so that a noisy one cannot push out the others' findings.
            host, most = database.rows("SELECT host, count(*) FROM cases GROUP BY host ORDER BY 2 DESC LIMIT 1")[0]
            mine = "rowid IN (SELECT rowid FROM cases WHERE host = ? OR ? ORDER BY stored LIMIT ?)"
            removed = delete("cases", mine, host, most < excess, excess)
            cases, excess = cases + removed, excess - removed
        for (group,) in database.rows("SELECT grp FROM queue WHERE uid NOT IN (SELECT uid FROM cases)"):
            queue.sync_group(database, group)
        database.count(
            {
                "retention.cases": cases,
                "retention.reports": delete("reports", "stored < ?", oldest),
                "retention.undelivered": delete("outbox", "time < ?", oldest),
                "retention.model_versions": models.prune(database, limits.model_versions),
            }
        )
        delete("scores", "id <= (SELECT max(id) FROM scores) - ?", MAX_SCORE_BATCHES)
        delete("topics", "updated < ?", time.time() - 7 * 86400)
        # A vanished file's position is kept a while, in case it comes back renamed or compressed.
        orphans = (
            "SELECT id FROM cursors WHERE path NOT IN (SELECT path FROM files) ORDER BY updated DESC LIMIT -1 OFFSET ?"
        )
        delete("cursors", f"id IN ({orphans})", MAX_ORPHANED_CURSORS)
        # A log that is truncated in place leaves a position behind at each rotation.
        ranked = "SELECT id, row_number() OVER (PARTITION BY owner, path ORDER BY updated DESC) AS age FROM cursors"
        delete("cursors", f"id IN (SELECT id FROM ({ranked}) WHERE age > 100)")
