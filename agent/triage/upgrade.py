"""After a migration, works out again all that the state derives from its evidence."""

import msgspec

from agent.models.versions import withdraw_harmful
from agent.store import cases, findings, labels, processes, reports, rule_matches
from agent.store import queue as queue_rows
from agent.store.database import Database
from agent.store.filters import Filter
from agent.triage.cases import queue
from agent.triage.cases.scope import group_id_of, key_start_of, scope_of
from agent.triage.cases.standing import Standing
from agent.triage.incidents.joining import Joiner
from agent.triage.labels.applying import apply_labels
from agent.triage.labels.labels_in_force import revised
from agent.triage.recording.incident_news import sum_up_quietly
from agent.triage.recording.recorder import news_of, recording


def derive_again(database: Database) -> None:
    """Give labels, cases and processes today's scope, and announce each case that then opens or closes."""
    processes.set_all_keys(database, key_start_of)
    skipped = {row.group_id: row.skipped for row in queue_rows.ranked(database) if row.skipped}
    groups = {row.group_id for row in queue_rows.ranked(database)}
    skipped_cases = {}
    for case_id in cases.all_ids(database):
        record, case = cases.find(database, case_id), cases.body(database, case_id)
        if record and case:
            was_queued, was_skipped = record.group_id in groups, skipped.get(record.group_id)
            record.scope, record.uid = scope_of(case.snapshot, case.detector), case.snapshot.who.uid
            record.group_id = group_id_of(record.scope)
            record.announced = news_of(case, record.scope, Standing(record.status, record.is_finding))
            cases.save(database, record, case)
            if was_queued:
                queue.refresh_item(database, record.group_id)
            if was_skipped:
                skipped_cases[case_id] = was_skipped
    for group_id in groups:
        queue.refresh_item(database, group_id)
    for row in queue_rows.ranked(database):
        if case := cases.body(database, row.case_id):
            queue_rows.save(database, queue.row_for(row.group_id, case))
    for case_id, when in skipped_cases.items():
        queue_rows.skip(database, case_id, when)
    rule_matches.note_processes(database, processes.everything(database))
    for task in reports.all_tasks(database):
        rule_matches.note_report(database, task, reports.tree(database, task))
    _gather_incidents(database)
    # An earlier gate may have promoted a model that alerts on everyday commands.
    withdraw_harmful(database)
    _scope_labels(database)
    with recording(database) as recorder:
        recorder.reconsider(reports.all_tasks(database))


def _gather_incidents(database: Database) -> None:
    """These findings were announced long ago, so nobody is told of their incidents until something changes."""
    joiner, ids = Joiner(database), cases.all_ids(database)
    for record, case in filter(None, (cases.with_body(database, case_id) for case_id in ids)):
        if record.is_finding:
            joiner.take(case, record)
            joiner.take_moved()
    joiner.save_texts()
    joiner.mark_again()
    for row in findings.oldest_first(database, Filter(statuses=())):
        if stored := cases.with_body(database, row.case_id):
            stored[0].announced += f" {row.incident_id}"
            cases.save(database, *stored)
    sum_up_quietly(database, sorted(joiner.changed.union(joiner.grown)))


def _scope_labels(database: Database) -> None:
    stored = labels.everything(database)
    # A label from the fleet has no case to take a scope from. The central Vedette sends it again.
    from_fleet = [label for label in stored if label.case is None]
    for label in revised(database, from_fleet).values():
        labels.save(database, label)
    rescoped = [
        msgspec.structs.replace(label, scope=scope_of(label.case.snapshot, label.case.detector))
        for label in stored
        if label.case
    ]
    apply_labels(database, rescoped)
