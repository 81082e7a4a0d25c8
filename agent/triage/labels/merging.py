"""Joins two copies of one label. A label is only ever added to, so the order in which copies come does not matter."""

from collections.abc import Iterable

from msgspec.structs import replace

from agent.store import labels, resolutions
from agent.store.database import Database
from agent.store.labels import Label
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


def merge_labels(database: Database, copies: Iterable[Label], check_resolving: bool = False) -> list[Label]:
    """Store what these copies add to the labels here, and apply it. Returns the labels that have changed.

    With `check_resolving`, a finding that has meanwhile done more than the analyst saw is not resolved by them.
    """
    changed: dict[str, Label] = {}
    for copy in copies:
        known = changed.get(copy.id) or labels.find(database, copy.id)
        # A member's label has no scope after an upgrade.
        if not (known and includes(known, copy) and known.scope == copy.scope):
            changed[copy.id] = _joined(known, copy) if known else copy
    if not changed:
        return []
    with database.transaction():
        batch = LabelBatch(database)
        stored = batch.store(list(changed.values()))
        if check_resolving:
            reopen_outgrown(database, (one for label_id in changed for one in resolutions.of_label(database, label_id)))
        batch.apply()
    return stored
