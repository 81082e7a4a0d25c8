"""Patterns that hide matching cases until they expire."""

import time
from collections import Counter
from dataclasses import dataclass
from fnmatch import fnmatchcase

from agent.config import SuppressionRule
from agent.store.database import Database
from feature_spec.event import base_name
from feature_spec.process import Snapshot

FROM_CONFIG = "config"


@dataclass
class Suppression:
    id: int
    host: str
    image: str
    parent: str
    command: str
    reason: str
    expires: float
    author: str
    created: float

    @property
    def patterns(self) -> str:
        named = {"host": self.host, "image": self.image, "parent": self.parent, "command": self.command}
        return " and ".join(f"{name} {pattern}" for name, pattern in named.items() if pattern)

    def matches(self, snapshot: Snapshot) -> bool:
        parent = snapshot.ancestors[0].image if snapshot.ancestors else ""
        return (
            _fits(self.host, snapshot.host)
            and _fits(self.image, snapshot.who.image, base_name(snapshot.who.image))
            and _fits(self.parent, parent, base_name(parent))
            and _fits(self.command, snapshot.who.command_line)
        )


def _fits(pattern: str, *texts: str) -> bool:
    # Only * and ? are special: brackets are common in PowerShell.
    pattern = pattern.lower().replace("[", "[[]")
    return not pattern or any(fnmatchcase(text.lower(), pattern) for text in texts)


def all_suppressions(database: Database) -> list[Suppression]:
    return [Suppression(*row) for row in database.rows("SELECT * FROM suppressions ORDER BY id DESC")]


def active_suppressions(database: Database) -> list[Suppression]:
    return [one for one in all_suppressions(database) if one.expires > time.time()]


def hidden_counts(database: Database) -> Counter[int]:
    rows = database.rows("SELECT suppression, count(*) FROM cases WHERE suppression IS NOT NULL GROUP BY suppression")
    return Counter(dict(map(tuple, rows)))


def columns_of(rule: SuppressionRule) -> dict[str, str | float]:
    patterns = {name: getattr(rule, name).strip() for name in ("host", "image", "parent", "command", "reason")}
    return patterns | {"expires": rule.expiry_time()}
