"""What the last fine-tuning made of each label."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from agent.store.database import Database

# `held_back`: the gate refused it, and it stays out of later attempts so that it blocks no other label.
Fate = Literal["learnt", "not_learnt", "held_back"]


class LabelOutcome(msgspec.Struct):
    """Whether the running model now agrees with a label and, if not, why."""

    label_id: str
    case_id: str
    fate: Fate
    why: str = ""

    @property
    def in_words(self) -> str:
        """For the analyst."""
        return "learnt" if self.fate == "learnt" else f"not learnt: {self.why}"


def save(database: Database, outcomes: Iterable[LabelOutcome]) -> None:
    """Replace these labels' outcomes."""
    database.execute_many("REPLACE INTO label_outcomes VALUES (?, ?, ?, ?)", map(msgspec.structs.astuple, outcomes))


def forget(database: Database, slot: str) -> None:
    """Have a slot's labels judged afresh."""
    database.execute("DELETE FROM label_outcomes WHERE label_id IN (SELECT id FROM labels WHERE slot = ?)", (slot,))


def find(database: Database, label_id: str) -> LabelOutcome | None:
    """None until a fine-tuning has seen the label."""
    return database.record(LabelOutcome, "SELECT * FROM label_outcomes WHERE label_id = ?", label_id)


def of_slot(database: Database, slot: str) -> list[LabelOutcome]:
    """Those of a slot's labels in force, newest first."""
    query = "SELECT label_outcomes.* FROM label_outcomes JOIN labels ON id = label_id WHERE in_force AND slot = ?"
    return database.records(LabelOutcome, f"{query} ORDER BY time DESC", slot)
