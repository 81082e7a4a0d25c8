"""What a reader makes of some bytes: every record is used, skipped by kind, or rejected with a reason."""

from collections import Counter
from dataclasses import dataclass, field

from feature_spec.event import Event, Report
from feature_spec.formats.limits import MAX_NAMED_REJECTIONS


class BadRecord(Exception):
    """One record cannot be used. `reason` names its counter."""

    def __init__(self, reason: str, explanation: str) -> None:
        super().__init__(explanation)
        self.reason = reason


@dataclass
class Batch:
    events: list[Event] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    explanations: list[str] = field(default_factory=list)

    def reject(self, reason: str, explanation: str, line: int | None = None) -> None:
        self.rejected[reason] += 1
        if len(self.explanations) < MAX_NAMED_REJECTIONS:
            self.explanations.append((f"line {line}: " if line else "") + explanation[:300])

    def all_events(self) -> list[Event]:
        return self.events + [event for report in self.reports for event in report.events]
