"""What was decided about each model version."""

import msgspec

from agent.store.database import Database


class ModelDecision(msgspec.Struct, kw_only=True):
    """A promotion, refusal or rollback. A shipped model has no time."""

    version: str
    slot: str
    parent: str = ""
    time: float | None = None
    # Where the model came from: shipped, install, finetune or fleet.
    source: str
    decision: str
    reason: str = ""
    labels: int = 0
    figures: dict[str, float | int] = {}
    # Not stored: `agent.models.versions.history` fills it in.
    running: bool = False


def add(database: Database, decision: ModelDecision) -> None:
    """Append to the history."""
    columns = msgspec.structs.asdict(decision) | {"figures": msgspec.json.encode(decision.figures)}
    del columns["running"]
    database.put("models", **columns)


def everything(database: Database) -> list[ModelDecision]:
    """Every decision, newest first."""
    rows = database.rows("SELECT * FROM models ORDER BY id DESC")
    return [
        msgspec.convert(dict(row) | {"figures": msgspec.json.decode(row["figures"])}, ModelDecision) for row in rows
    ]
