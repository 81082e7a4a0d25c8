"""Format 2 kept only a sample's SHA-256. Its other hashes may be with its process, or with a copy that it dropped."""

from agent.detection.evidence import hashes_of
from agent.store import reports
from agent.store.database import Database


def find_other_hashes(database: Database) -> None:
    """Give each report the MD5 and the SHA-1 that it holds."""
    for record in filter(None, (reports.find(database, task) for task in reports.all_tasks(database))):
        overview, tree = reports.overview(database, record.task), reports.tree(database, record.task)
        files = [{"sha256": one.sha256, "sha1": one.sha1, "md5": one.md5} for one in overview.observables]
        files += [hashes_of(case.snapshot.who) for case in tree]
        if copies := [hashes for hashes in files if record.sha256 and hashes.get("sha256") == record.sha256]:
            overview.sha1, overview.md5 = (max(hashes.get(name, "") for hashes in copies) for name in ("sha1", "md5"))
            reports.save(database, record, tree, overview, reports.grounds(database, record.task))
