"""What a reader makes of some bytes: every record is used, skipped by kind, or rejected with a reason."""

from collections import Counter
from dataclasses import dataclass, field

from feature_spec.event import Event, Report
from feature_spec.reading.limits import MAX_NAMED_REJECTIONS
from feature_spec.rules.kept_fields import KeptFields
from feature_spec.text.masking import mask_secrets


class BadRecord(Exception):
    """One record cannot be used. `reason` names its counter."""

    def __init__(self, reason: str, explanation: str) -> None:
        super().__init__(explanation)
        self.reason = reason


@dataclass(slots=True)
class Batch:
    """Events and reports, and the count of all else that was read with them."""

    events: list[Event] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    rejected: Counter[str] = field(default_factory=Counter)
    explanations: list[str] = field(default_factory=list)
    # The places where bytes that are not text became U+FFFD.
    bad_bytes: int = 0
    # `day` or `month`, if some record's date showed which of them the input writes first.
    date_order: str = ""
    # What a reader must keep in each event's `record`, if the events will meet rules.
    keep: KeptFields | None = field(default=None, compare=False)
    # When the input was last written, if that is known; and how many events had no year but the one that this gives.
    written: float = field(default=0.0, compare=False)
    without_year: int = 0

    def reject(self, reason: str, explanation: str, line: int | None = None, count: int = 1) -> None:
        """Count what cannot be used, and keep the first few explanations."""
        self.rejected[reason] += count
        if len(self.explanations) < MAX_NAMED_REJECTIONS:
            self.explanations.append((f"line {line}: " if line else "") + mask_secrets(explanation)[:300])

    def place(self, since: int, line: int = 0, record_id: int = 0) -> None:
        """Say where the input holds the events from index `since` on. One that has a number of its own keeps it."""
        for event in self.events[since:]:
            event.line, event.record_id = line, event.record_id or record_id

    def add_counts(self, other: "Batch") -> None:
        """Take over all of another batch but its events and reports."""
        self.skipped.update(other.skipped)
        self.rejected.update(other.rejected)
        self.explanations += other.explanations[: max(0, MAX_NAMED_REJECTIONS - len(self.explanations))]
        self.bad_bytes += other.bad_bytes
        self.without_year += other.without_year

    def all_events(self) -> list[Event]:
        """The events, then those of each report."""
        return self.events + [event for report in self.reports for event in report.events]


def rejection(reason: str, explanation: str) -> Batch:
    """A batch that holds one rejection."""
    batch = Batch()
    batch.reject(reason, explanation)
    return batch


def quoted(value: object) -> str:
    """The start of a value from the input, for an explanation."""
    return repr(mask_secrets(str(value))[:40])
