"""Stores labels, and then opens and closes the cases that they cover."""

from agent.detection.case import Case
from agent.store import cases, labels, resolutions
from agent.store.database import Database
from agent.store.labels import Label
from agent.triage.cases.queue import kind_of
from agent.triage.cases.scope import did_no_more
from agent.triage.labels.changes import Change, carry_out, changes_from_labels
from agent.triage.labels.labels_in_force import revised
from agent.triage.recording.recorder import recording


class LabelBatch:
    """Use it within one transaction, and call `apply` last. Each case and incident is then revised only once."""

    def __init__(self, database: Database) -> None:
        self.database = database
        self._revised: dict[str, Label] = {}
        self._answered_groups: set[str] = set()

    def note_questions(self, given: list[Label]) -> None:
        """Mark those of one answer's labels that answer a question of the queue, which has a budget for each day."""
        groups = set()
        for label in given:
            record = None if label.task else cases.find(self.database, label.case_id)
            is_waiting = record is not None and (record.level, record.status) == ("unsure", "new")
            if label.case and record and is_waiting and record.group_id not in self._answered_groups:
                label.question_kind = kind_of(label.case)
                groups.add(record.group_id)
        self._answered_groups |= groups

    def store(self, given: list[Label]) -> list[Label]:
        """Store new or changed labels, and those that they put in or out of force. Returns them all."""
        changed = revised(self.database, given)
        for label in changed.values():
            labels.save(self.database, label)
        self._revised |= changed
        return list(changed.values())

    def apply(self) -> list[Change]:
        """Returns the cases that the stored labels opened or closed."""
        database, stored = self.database, self._revised.values()
        with recording(database) as recorder:
            recorder.reconsider(label.task for label in stored if label.task)
            for label in stored:
                recorder.reconsider_incidents(resolutions.incidents_of_label(database, label.id))
            visible = carry_out(database, recorder, changes_from_labels(database, self._revised))
            # A label from the fleet or a file may find that its process has done more than the analyst saw.
            recorder.record(filter(None, (_outgrown_case(database, label) for label in stored)))
        return visible


def apply_labels(database: Database, given: list[Label]) -> list[Change]:
    """Store new or changed labels, and return the cases that this opened or closed."""
    with database.transaction():
        batch = LabelBatch(database)
        batch.store(given)
        return batch.apply()


def _outgrown_case(database: Database, label: Label) -> Case | None:
    record = cases.find(database, label.case_id) if label.in_force and label.scope.repeat_key else None
    is_ours = record is not None and record.label_id == label.id and not record.agent and not record.task
    return (
        cases.body(database, label.case_id)
        if record and is_ours and not did_no_more(record.scope, label.scope)
        else None
    )
