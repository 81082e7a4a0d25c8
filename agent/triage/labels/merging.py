"""Joins two copies of one label. A label is only ever added to, so the order in which copies come does not matter."""

from collections.abc import Iterable

from msgspec.structs import replace

from agent.store import labels, resolutions
from agent.store.database import Database
from agent.store.labels import Label
from agent.store.settings import AGENT
from agent.triage.incidents.resolving import reopen_outgrown
from agent.triage.labels.applying import LabelBatch

_BETWEEN_NOTES = "; "


def includes(one: Label, other: Label) -> bool:
    """Whether one copy of a label says all that another does."""
    return one.undone >= other.undone and one.reopened >= other.reopened and {*_notes(one)} >= {*_notes(other)}


def _notes(label: Label) -> list[str]:
    return label.note.split(_BETWEEN_NOTES) if label.note else []


def _joined(ours: Label, theirs: Label) -> Label:
    lacking = [note for note in _notes(ours) if note not in _notes(theirs)]
    return replace(
        theirs,
        undone=ours.undone or theirs.undone,
        reopened=ours.reopened or theirs.reopened,
        note=_BETWEEN_NOTES.join([*_notes(theirs), *lacking]),
        case=theirs.case or ours.case,
    )


def merge_labels(database: Database, copies: Iterable[Label]) -> list[Label]:
    """Store what these copies add to the labels here, and apply it. Returns the labels that have changed."""
    changed: dict[str, Label] = {}
    for copy in copies:
        known = changed.get(copy.id) or labels.find(database, copy.id)
        # A member's label has no scope after an upgrade, and resolves nothing.
        is_whole = (
            known and known.scope == copy.scope and (not copy.resolves or resolutions.of_label(database, copy.id))
        )
        if not (known and is_whole and includes(known, copy)):
            changed[copy.id] = _joined(known, copy) if known else copy
    if not changed:
        return []
    with database.transaction():
        batch = LabelBatch(database)
        stored = batch.store(list(changed.values()))
        # The finding may have done more while its label was lost. Members hear of that from the central Vedette.
        if AGENT.load(database).is_fleet_central:
            reopen_outgrown(database, (case_id for label in changed.values() for case_id in label.resolves))
        batch.apply()
    return stored


def keep_answers(replaced: Database, restored: Database) -> None:
    """Give a restored central Vedette the labels of the state that it replaces, which the fleet may not have had."""
    given = (replace(one, resolves=resolutions.of_label(replaced, one.id)) for one in labels.everything(replaced))
    AGENT.save(restored, replace(AGENT.load(restored), is_fleet_central=True))
    merge_labels(restored, given)
