"""Keeps the state bounded."""

import time

from agent.config import Limits
from agent.models import versions as model_versions
from agent.outputs.findings_file import delete_old_files
from agent.store import correlation_groups, counters, history, retention, rule_matches, sandbox_tasks, site_sample
from agent.store import queue as queue_rows
from agent.store.database import Database
from agent.store.positions import prune_positions
from agent.store.settings import AGENT
from agent.triage.cases import queue
from agent.triage.recording.incident_news import sum_up_quietly
from feature_spec.day import DAY_SECONDS


def apply_retention(database: Database, limits: Limits) -> None:
    """Delete what is past its age or number, and count it."""
    oldest = time.time() - limits.retention_days * DAY_SECONDS
    with database.transaction():
        old_files, excess_files = delete_old_files(database, oldest, limits.findings_files)
        deleted = {
            "retention.cases": retention.delete_cases(database, oldest, limits.findings),
            "retention.incidents": retention.delete_incidents(database, oldest),
            "retention.reports": retention.delete_reports(database, oldest),
            "retention.undelivered": retention.delete_undelivered(database, oldest),
            "retention.processes": retention.delete_past_processes(database, oldest, limits.past_processes),
            "retention.rule_matches": rule_matches.delete_old(database),
            "retention.correlations": correlation_groups.delete_old(database, oldest),
            "retention.sample": site_sample.delete_old(database, oldest),
            "retention.model_versions": model_versions.prune(database, limits.model_versions),
            "retention.findings_files": old_files,
            "findings_file.over_limit": excess_files,
        }
        counters.add(database, deleted)
        for group_id in queue_rows.groups_whose_case_is_gone(database):
            queue.refresh_item(database, group_id)
        if deleted["retention.cases"]:
            history.fold_marks_of_deleted_cases(database)
            sum_up_quietly(database, retention.incidents_that_lost_findings(database))
        retention.delete_scores(database)
        prune_positions(database)
        sandbox_tasks.forget_unused_sandboxes(database, AGENT.load(database).sandboxes, oldest)
