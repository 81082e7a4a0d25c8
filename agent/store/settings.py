"""The single values that the state holds, each with its type."""

from dataclasses import dataclass
from typing import Generic, TypeVar

import msgspec

from agent.config import Queue
from agent.store.database import Database

Value = TypeVar("Value")


@dataclass(frozen=True)
class Setting(Generic[Value]):
    """One named value, stored as JSON."""

    name: str
    kind: type[Value]

    def load(self, database: Database) -> Value:
        """The stored value, or else what `kind()` gives."""
        stored = database.value("SELECT value FROM settings WHERE name = ?", self.name)
        return self.kind() if stored is None else msgspec.json.decode(stored, type=self.kind)

    def save(self, database: Database, value: Value) -> None:
        """Replace the stored value."""
        database.put("settings", name=self.name, value=msgspec.json.encode(value))


class AgentSettings(msgspec.Struct, kw_only=True):
    """What the daemon stores of its config, so that other commands need no config file."""

    name: str = ""
    folders: list[str] = []
    # The kind of each sandbox that is pulled from, by its URL.
    sandboxes: dict[str, str] = {}
    broker_url: str = ""
    is_fleet_member: bool = False
    is_fleet_central: bool = False
    queue: Queue = msgspec.field(default_factory=Queue)
    # The name of each notify target, with the lowest severity that it is told of. Its URL is never stored.
    notify: dict[str, int] = {}
    # The same of the targets that are sent verdicts instead of notices.
    verdict_hooks: dict[str, int] = {}
    # By the name of each target of either kind.
    notify_url_hashes: dict[str, str] = {}


class Shift(msgspec.Struct, rename={"before": "from", "after": "to"}):
    """When a detector's mean score moved, and how far."""

    time: float
    before: float
    after: float


class Drift(msgspec.Struct):
    """The last check of one model's scores, with its precision over the last `verdicts` labelled alerts."""

    version: str
    drifting: bool
    shift: Shift | None
    precision: float | None
    verdicts: int
    checked: float


class SentModel(msgspec.Struct):
    """What the central Vedette last sent for a slot. No version means that it withdrew the model."""

    version: str | None
    release: int


class SentRules(msgspec.Struct):
    """The rules that the central Vedette last sent, and how many parts of any release the broker retains."""

    digest: str = ""
    release: int = 0
    parts: int = 0


AGENT = Setting("agent", AgentSettings)
# Made with the state. It names the MQTT session.
STATE_ID = Setting("state_id", str)
SUBSCRIPTIONS = Setting("subscriptions", list[str])
LAST_EVENT_TIME = Setting("last_event", float)
# How much of each output file has been committed, by name.
FILE_SIZES = Setting("file_sizes", dict[str, int])
RESTORED_AT = Setting("restored_at", float)
# The share of processes that may be false alarms, or 0 if the user has not said.
FALSE_ALARM_BUDGET = Setting("false_alarm_budget", float)
# How many false alarms a miss costs, or 0 if the user has not said.
STATED_MISS_COST = Setting("miss_cost", float)
SENT_RULES = Setting("announced_rules", SentRules)

# The rest go by model slot. Versions that were promoted and not rolled back, oldest first:
PROMOTIONS = Setting("promotions", dict[str, list[str]])
DRIFT = Setting("drift", dict[str, Drift])
# The version that the queue was last ranked by.
RANKED_BY = Setting("ranked_by", dict[str, str])
# A digest of the base model, labels, budget and cost of a miss at the last fine-tuning.
LAST_ATTEMPTS = Setting("last_attempts", dict[str, str])
SENT_MODELS = Setting("announced_models", dict[str, SentModel])
RECEIVED_RELEASES = Setting("releases", dict[str, int])


def save_stated(database: Database, false_alarm_budget: float | None, miss_cost: float | None) -> None:
    """Remember what the user has said about errors. What is None stays as it was."""
    for setting, value in ((FALSE_ALARM_BUDGET, false_alarm_budget), (STATED_MISS_COST, miss_cost)):
        if value is not None:
            setting.save(database, value)
