"""Which labels are in force: on each report and on each case, those of the newest answer that is not undone."""

from collections.abc import Iterable

import msgspec

from agent.grouping import grouped
from agent.store import labels
from agent.store.database import Database
from agent.store.labels import Label


def revised(database: Database, given: list[Label]) -> dict[str, Label]:
    """By id: the given labels, and each stored one that they put in or out of force, as they would then be."""
    given_by_id = {label.id: label for label in given}

    def with_given(stored: list[Label], own: Iterable[Label]) -> list[Label]:
        return list({label.id: label for label in (*stored, *own)}.values())

    given_on_case, given_on_task = grouped(given, lambda one: one.case_id), grouped(given, lambda one: one.task)
    newest_on_task: dict[str, str | None] = {}

    def is_current(label: Label) -> bool:
        if label.task and label.task not in newest_on_task:
            on_task = with_given(labels.on_task(database, label.task), given_on_task.get(label.task, ()))
            newest_on_task[label.task] = _newest_answer(one for one in on_task if not one.undone)
        return not label.undone and (not label.task or label.answer == newest_on_task[label.task])

    in_same_reports = [label for task in given_on_task if task for label in labels.on_task(database, task)]
    changed = {}
    for case_id in {label.case_id for label in (*given, *in_same_reports)}:
        on_case = with_given(labels.on_case(database, case_id), given_on_case.get(case_id, ()))
        newest = _newest_answer(filter(is_current, on_case))
        for label in on_case:
            in_force = label.answer == newest and not label.undone
            if label.id in given_by_id or label.in_force != in_force:
                changed[label.id] = msgspec.structs.replace(label, in_force=in_force)
    return changed


def _newest_answer(candidates: Iterable[Label]) -> str | None:
    newest = max(candidates, key=lambda label: (label.time, label.answer), default=None)
    return newest.answer if newest else None
