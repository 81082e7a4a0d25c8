"""Event time, which cannot be trusted: a host's sensors may keep different clocks, and any stamp may be wrong.

So the times of a sensor that gives GUIDs, such as Sysmon, are never compared with those of one that does not. A stamp
that is absurdly far from the host's recent ones is replaced by the host's latest, in findings too.
"""

import msgspec

from feature_spec.day import DAY_SECONDS
from feature_spec.event import Event, Sensor
from feature_spec.processes.zones import Zones

# Stamps this far apart, such as 1970 and today, are never of one clock.
ABSURD_SECONDS = 10 * 365 * DAY_SECONDS
MAX_TRUST = 16
MAX_CLOCKS = 8


def sensor_of(event: Event) -> Sensor:
    """The kind of sensor that logged an event."""
    return "guid" if event.uid else "pid"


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


class HostClock(msgspec.Struct, array_like=True, gc=False):
    """All that is known of a host's time, and the one place where its sensors' stamps are corrected."""

    # The latest believable stamp. The majority of the host's recent events decides what is believable.
    time: float = 0.0
    trust: int = 0
    presents: dict[Sensor, SettledTime] = {}
    zones: Zones = msgspec.field(default_factory=Zones)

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

    def present(self, sensor: Sensor, stamps: list[float], leap: float) -> float:
        """A sensor's time, from the lower quartile of its latest stamps: those that run ahead cannot move that."""
        time = sorted(stamps)[len(stamps) // 4]
        return self.presents.setdefault(sensor, SettledTime(time)).advance(time, leap)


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
        for own, time in self.stamps:  # noqa: SIM110 - each start asks this, and `any` takes three times as long
            if own == sensor and abs(event.time - time) <= gap:
                return True
        return False

    def seems_past(self, event: Event, gap: float) -> bool:
        """Whether an event seems to come over `gap` later. If a later one `is_recent`, it was by another clock."""
        sensor = sensor_of(event)
        later = any(own == sensor and gap < event.time - time < ABSURD_SECONDS for own, time in self.stamps)
        return later and not self.is_recent(event, gap)
