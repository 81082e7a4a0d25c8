"""What was decided about each model version."""

import msgspec

from agent.store.database import Database


class Workload(msgspec.Struct):
    """New findings and new items of the queue: in a day, or in all if the site has logged for less."""

    alerts: float
    questions: float


class Changed(msgspec.Struct):
    """A report by its task and sample, with two verdicts; or a process by its id and command, with two levels."""

    id: str
    name: str
    before: str
    after: str


class Forecast(msgspec.Struct, kw_only=True):
    """One detector's recent work at the site, under the running model and under another."""

    says: str = ""
    # Of event time.
    days: float
    # In a day, as in `Workload`.
    processes: float
    reports: int
    # The answers `malicious` that only the other model has learnt.
    new_attacks: int
    before: Workload
    after: Workload
    # Those that nobody has answered.
    quiet_reports: int
    quiet_reports_lost: int
    verdicts_changed: int
    # The newest of them.
    verdicts: list[Changed]
    examples: list[Changed]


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
    forecast: Forecast | None = None
    # Not stored: `agent.models.versions.history` fills it in.
    running: bool = False

    @property
    def in_words(self) -> str:
        """The forecast and the reason."""
        if not (self.forecast and self.forecast.says):
            return self.reason
        opening = "it would have meant" if self.decision == "refused" else "forecast:"
        return f"{opening} {self.forecast.says}; {self.reason}"


_AS_JSON = ("figures", "forecast")


def add(database: Database, decision: ModelDecision) -> None:
    """Append to the history."""
    columns = msgspec.structs.asdict(decision)
    columns |= {name: msgspec.json.encode(columns[name]) for name in _AS_JSON}
    del columns["running"]
    database.put("models", **columns)


def everything(database: Database) -> list[ModelDecision]:
    """Every decision, newest first."""
    rows = database.rows("SELECT * FROM models ORDER BY id DESC")
    return [
        msgspec.convert(dict(row) | {name: msgspec.json.decode(row[name]) for name in _AS_JSON}, ModelDecision)
        for row in rows
    ]
