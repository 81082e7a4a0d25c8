"""A member sends all its cases, reports and habits again when the central Vedette may have lost some."""

from agent.detection.case import ReportOutcome
from agent.store import cases, history, reports
from agent.store.database import Database
from agent.store.roll_calls import RETELLING, Retelling
from agent.triage.recording.announcer import Announcer
from feature_spec.event import Sample

_CASES_AT_ONCE, _REPORTS_AT_ONCE = 50, 5


def begin_retelling(database: Database) -> None:
    """From the start, also if an earlier retelling is not over."""
    RETELLING.save(database, Retelling(is_due=True))
    history.mark_all_unsent(database)


def retell_some(database: Database) -> None:
    """A few at a time, once the broker has taken all other news, so that no new finding waits for old ones."""
    place = RETELLING.load(database)
    if not place.is_due or (announcer := Announcer(database, publish=True)).has_waiting_for_central():
        return
    with database.transaction():
        if later_cases := cases.ids_after(database, place.case, _CASES_AT_ONCE):
            for record, case in filter(None, (cases.with_body(database, one) for one in later_cases.values())):
                announcer.case_to_central(case, record.known_since)
            place.case = max(later_cases)
        elif later_tasks := reports.tasks_after(database, place.report, _REPORTS_AT_ONCE):
            for one in filter(None, (reports.find(database, task) for task in later_tasks.values())):
                sample = Sample(one.task, one.sandbox, one.name, one.sha256, one.link)
                tree, overview = reports.tree(database, one.task), reports.overview(database, one.task)
                announcer.report_to_central(ReportOutcome(sample, one.time, [], tree, overview, one.source))
            place.report = max(later_tasks)
        else:
            place.is_due = False
        RETELLING.save(database, place)
