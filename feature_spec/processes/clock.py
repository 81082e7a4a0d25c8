"""Event time, which cannot be trusted: a host's sensors may keep different clocks, and any stamp may be wrong."""

import msgspec

from feature_spec.event import Event, Sensor

# Stamps this far apart, such as 1970 and today, are never of one clock.
ABSURD_SECONDS = 10 * 365 * 86400.0
MAX_TRUST = 16
MAX_CLOCKS = 8


def sensor_of(event: Event) -> Sensor:
    """The kind of sensor that logged an event."""
    return "guid" if event.uid else "pid"


class HostClock(msgspec.Struct, array_like=True, gc=False):
    """A host's latest believable stamp. The majority of its recent events decides what is believable."""

    time: float = 0.0
    trust: int = 0

    def believes(self, stamp: float) -> bool:
        """Take note of a stamp. If it is absurd, `time` is the best guess at the truth."""
        if -ABSURD_SECONDS < stamp - self.time < ABSURD_SECONDS:
            if self.trust < MAX_TRUST:
                self.trust += 1
        elif self.trust > 1:
            self.trust -= 1
            return False
        else:
            self.trust = 1
        self.time = stamp
        return True


class SettledTime(msgspec.Struct, array_like=True, gc=False):
    """Follows a sensor's time, but follows a leap only once time has run on from there. It may be another clock."""

    latest: float
    leapt_from: float = 0.0
    leapt_to: float | None = None

    def advance(self, time: float, leap: float) -> float:
        """Take note of the time, and return the latest that is settled. A step longer than `leap` is a leap."""
        if abs(time - self.latest) > leap:
            self.leapt_from, self.leapt_to = self.latest, time
        self.latest = time
        is_settled = self.leapt_to is None or time - self.leapt_to > leap
        return time if is_settled else min(time, self.leapt_from)


class LastSeen(msgspec.Struct, array_like=True, gc=False):
    """When something last happened, by each clock that has stamped it. Stamps within `gap` are of one clock."""

    # The clock that was read last comes first.
    stamps: list[tuple[Sensor, float]] = []

    def note(self, event: Event, gap: float) -> None:
        """It has happened again."""
        sensor, time = sensor_of(event), event.time
        stamps = [(sensor, time)]
        for other in self.stamps:
            if other[0] != sensor or abs(time - other[1]) > gap:
                stamps.append(other)
        self.stamps = stamps[:MAX_CLOCKS]

    def is_recent(self, event: Event, gap: float) -> bool:
        """Whether, by some clock, it happened within `gap` of an event."""
        sensor = sensor_of(event)
        return any(own == sensor and abs(event.time - time) <= gap for own, time in self.stamps)

    def seems_past(self, event: Event, gap: float) -> bool:
        """Whether an event seems to come over `gap` later. If a later one `is_recent`, it was by another clock."""
        sensor = sensor_of(event)
        later = any(own == sensor and gap < event.time - time < ABSURD_SECONDS for own, time in self.stamps)
        return later and not self.is_recent(event, gap)
