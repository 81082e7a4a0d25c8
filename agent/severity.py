"""The scale of severity, which is OCSF's."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum


class Severity(IntEnum):
    """How much harm was done or prepared. It says nothing of how sure we are."""

    INFORMATIONAL = 1
    LOW = 2
    MEDIUM = 3
    HIGH = 4
    CRITICAL = 5

    def __str__(self) -> str:
        return self.name.lower()

    def __format__(self, layout: str) -> str:
        return format(str(self), layout)


def parse_severity(text: str) -> Severity:
    """A severity by its name, in any letter case, or a ValueError that lists the names."""
    try:
        return Severity[text.strip().upper()]
    except KeyError:
        raise ValueError(f"a severity is one of {', '.join(map(str, Severity))}") from None


def by_severity(severities: Iterable[int]) -> str:
    """Such as `2 critical, 1 low`."""
    counts = Counter(severities)
    return ", ".join(f"{counts[level]:,} {Severity(level)}" for level in sorted(counts, reverse=True))
