"""What each model version made of each label, and the labels that are kept out of every version."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from agent.presentation import counted
from agent.store.database import Database

# `learnt` and `not_learnt` are true of one version. The others hold whichever version runs:
# - `held_back`: the gate refused it, and it stays out of later attempts so that it blocks no other label;
# - `set_aside`: a version that added it was rolled back;
# - `asked_for`: it was set aside, and the user wants it learnt again.
# `new` is never stored: no fine-tuning has tried the label on the running version.
Fate = Literal["learnt", "not_learnt", "held_back", "set_aside", "asked_for", "new"]
_OF_A_VERSION = ("learnt", "not_learnt")

LEVELS = {"alert": "an alert", "unsure": "a question", "quiet": "quiet"}


class LabelOutcome(msgspec.Struct):
    """Whether a model agrees with a label: if so, what that changed, and if not, why."""

    label_id: str
    case_id: str
    fate: Fate
    why: str = ""
    # Its own case's level when it was answered, and by the model alone.
    was: str = ""
    now: str = ""
    # How many like processes changed their level when it was first learnt.
    moved: int = 0

    @property
    def in_words(self) -> str:
        """For the analyst."""
        if self.fate == "learnt":
            return f"learnt: {self._change}" if self.now else "learnt"
        if self.fate in ("new", "asked_for"):
            return "not learnt yet: it waits for the next fine-tuning"
        return f"{'set aside' if self.fate == 'set_aside' else 'not learnt'}: {self.why}"

    @property
    def _change(self) -> str:
        own = f"{'still' if self.was == self.now else f'was {LEVELS[self.was]}, now'} {LEVELS[self.now]}"
        return f"{own}; {counted(self.moved, 'like process', 'like processes')} moved with it" if self.moved else own


def save(database: Database, version: str, outcomes: Iterable[LabelOutcome]) -> None:
    """Replace these labels' outcomes under a version."""
    rows = [(version if one.fate in _OF_A_VERSION else "", *msgspec.structs.astuple(one)) for one in outcomes]
    release(database, (label_id for _, label_id, *_ in rows))
    database.execute_many("REPLACE INTO label_outcomes VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)


def release(database: Database, label_ids: Iterable[str]) -> None:
    """No longer hold these labels back, or set them aside."""
    statement = "DELETE FROM label_outcomes WHERE version = '' AND label_id = ?"
    database.execute_many(statement, ((label_id,) for label_id in label_ids))


def forget_refusals(database: Database, slot: str) -> None:
    """Have a slot's labels judged afresh, but for those that the user has set aside."""
    of_slot = "label_id IN (SELECT id FROM labels WHERE slot = ?)"
    database.execute(f"DELETE FROM label_outcomes WHERE fate IN ('held_back', 'not_learnt') AND {of_slot}", (slot,))


def forget_version(database: Database, version: str) -> None:
    """For a version that can never run again."""
    database.execute("DELETE FROM label_outcomes WHERE version = ?", (version,))


def is_set_aside(database: Database, label_id: str) -> bool:
    """Whether a rollback has set it aside."""
    query = "SELECT 1 FROM label_outcomes WHERE version = '' AND label_id = ? AND fate = 'set_aside'"
    return bool(database.value(query, label_id))


def of_slot(database: Database, slot: str, version: str, case_id: str = "") -> list[LabelOutcome]:
    """One for each label in force that a model could learn, or for those on one case. The newest come first."""
    query = f"""
        SELECT id AS label_id, labels.case_id, coalesce(fate, 'new') AS fate, coalesce(why, '') AS why,
            coalesce(was, '') AS was, coalesce(now, '') AS now, coalesce(moved, 0) AS moved
        FROM labels LEFT JOIN label_outcomes ON label_id = id
            AND version = coalesce((SELECT version FROM label_outcomes WHERE version = '' AND label_id = id), ?1)
        WHERE in_force AND slot = ?2 AND body IS NOT NULL AND {"labels.case_id = ?3" if case_id else "?3 = ''"}
        ORDER BY time DESC, labels.rowid DESC"""
    return database.records(LabelOutcome, query, version, slot, case_id)
