"""What a fleet's member is told of its site's history. It holds only digests, and no count for a host or an account."""

from collections.abc import Mapping

import msgspec

from feature_spec.cache import cached
from feature_spec.day import Day
from feature_spec.history.days import Calendar, Days, Watched
from feature_spec.text.kept_text import digest

Key = tuple[object, ...]


class Summary(msgspec.Struct):
    """The part of `Counts` that is of the whole site, by `digest_of` each key."""

    calendar: dict[Day, Days] = {}
    days: dict[str, Days] = {}
    firsts: dict[str, dict[Day, int]] = {}
    watched: Watched = []
    # The marks of confirmed attacks, which a member leaves out of its own habits too.
    attacks: list[str] = []


def digest_of(key: Key) -> str:
    """Stands for a key of `Counts`."""
    return digest(msgspec.json.encode(key).decode())


class Elsewhere:
    """A summary, read with the bits of our own calendar, which has all its days."""

    def __init__(self, summary: Summary, ours: Calendar) -> None:
        self._summary, theirs = summary, Calendar(summary.calendar)
        self.in_our_bits = cached(4096)(lambda days: ours.of(theirs.listed(days)))
        self.all: Days = ours.of(theirs.bits)

    def days(self, key: Key) -> Days:
        """The days on which the site saw it."""
        return self.in_our_bits(self._summary.days.get(digest_of(key), 0)) if self.all else 0

    def firsts(self, group: Key) -> Mapping[Day, int]:
        """How many of a group were first seen on each day."""
        return self._summary.firsts.get(digest_of(group), {}) if self.all else {}
