"""Works out by how much each of a host's Windows logs is ahead of Sysmon, whose own stamps are always in UTC."""

import msgspec

from feature_spec.event import STAND_IN, Event, base_name, program_name
from feature_spec.knowledge.programs import is_a

SECURITY, POWERSHELL, SYSTEM = LOGS = "security", "powershell", "system"
# Zones differ by multiples of a quarter of an hour, and by no more than 26 hours.
_ZONE_SECONDS, _MAX_GAP = 900, 26 * 3600
# How far apart two logs stamp one moment, and how long a shipper may take to stamp a record.
_SAME_MOMENT_SECONDS, _SHIPPING_SECONDS = 5, 120
# A log's next file goes on from the last if it begins within this time.
_RUNS_ON_SECONDS = 600
_MAX_MOMENTS = 32
LOG_OF_KIND = {"script_block": POWERSHELL, "service_install": SYSTEM, "driver_load": "", "wmi_subscription": ""}
_MOMENT_KINDS = frozenset({"process_start", "script_block", "service_install", "task_create"})
# Those that `Zones.correction` is not shown, since Sysmon logs so many.
SYSMON_MOMENT_KINDS = ("registry_set", "file_create")


def _zone_gap(seconds: float, tolerance: float = _SAME_MOMENT_SECONDS) -> float | None:
    """The difference of zones that makes two stamps of one moment so far apart, if one does."""
    if not abs(seconds) <= _MAX_GAP + tolerance:
        return None
    gap = float(round(seconds / _ZONE_SECONDS) * _ZONE_SECONDS)
    return gap if abs(seconds - gap) <= tolerance else None


def log_of(event: Event) -> str:
    """The log whose stamp an event has, or nothing for a sensor's own. Logs with no name here count as Security."""
    if (event.uid and not event.uid.startswith(STAND_IN)) or event.image.startswith("/"):
        return ""
    is_sysmons = event.kind == "record" and event.target.startswith("sysmon")
    return "" if is_sysmons else LOG_OF_KIND.get(event.kind, SECURITY)


class LogZone(msgspec.Struct, array_like=True, gc=False):
    """What is known of one log's stamps."""

    # The input that it was last read from, and its last stamp there.
    source: str = ""
    latest: float = 0.0
    gap: float | None = None
    # Whether Sysmon has borne the gap out.
    is_sure: bool = False
    # Another gap that the last moment gave. One such may be chance, so it takes two in a row.
    rival: float | None = None


class Zones(msgspec.Struct, array_like=True, gc=False):
    """A log's gap comes from a moment that two logs stamp, or from a Sysmon record that its input has stamped again."""

    logs: dict[str, LogZone] = {}
    # By log, where it is not 0. One with no gap of its own is taken to have Security's.
    gaps: dict[str, float] = {}
    # The latest input that stamped a Sysmon record again, and how far ahead.
    restamped: tuple[str, float] | None = None
    # Those that one log has stamped, and another may yet: the log, and its stamp.
    moments: dict[str, tuple[str, float]] = {}
    # The gaps that have just come to light, for `late_stamps` to take off what was kept before.
    late: dict[str, float] = {}

    def correction(self, event: Event, source: str) -> float:
        """Take note of an event that was read from `source`, and say how far ahead its stamp is."""
        if not (log := log_of(event)):
            if (event.log_ahead or self.restamped) and event.kind == "process_start":
                self._note_restamping(source, _zone_gap(event.log_ahead, _SHIPPING_SECONDS))
        else:
            self._follow(log, event.time, source)
        if event.kind in _MOMENT_KINDS:
            self.note_moment(event)
        return self.gaps.get(log, 0.0)

    def drift(self, connection: Event, source: str, last: float) -> float:
        """How far ahead Sysmon has stamped a connection. Its clock for those stands still while a machine is suspended.

        The log's stamp is believed only if that fits the host's `last` one, and Sysmon's does not.
        """
        gap = self.restamped[1] if self.restamped and self.restamped[0] == source else None
        if gap is None and _zone_gap(connection.log_ahead, _SHIPPING_SECONDS) is not None:
            return 0.0
        logged = connection.time + connection.log_ahead
        right = logged - (gap or 0.0)
        fits = min(abs(logged - last), abs(right - last)) <= _RUNS_ON_SECONDS
        is_astray = min(abs(connection.time - last), abs(connection.time - right)) > _RUNS_ON_SECONDS
        return connection.time - right if fits and is_astray else 0.0

    def _follow(self, log: str, stamp: float, source: str) -> None:
        zone = self.logs.get(log) or self.logs.setdefault(log, LogZone())
        if zone.source != source:
            if zone.source and abs(stamp - zone.latest) > _RUNS_ON_SECONDS:
                self._set(log, None, False)
            if self.restamped and self.restamped[0] == source:
                self._set(log, self.restamped[1], True)
            zone.source = source
        zone.latest = stamp

    def _note_restamping(self, source: str, gap: float | None) -> None:
        is_news = self.restamped != (source, gap) and (gap or (self.restamped and self.restamped[0] == source))
        if is_news and gap is not None:
            self.restamped = source, gap
            for log in LOGS:
                if log in self.logs and self.logs[log].source == source:
                    self._set(log, gap, True)

    def compare(self, log: str, seconds_ahead: float, is_by_sysmon: bool = True) -> None:
        """Learn from one moment, which this log has stamped so far ahead of another."""
        if (gap := _zone_gap(seconds_ahead)) is None:
            return
        zone = self.logs.setdefault(log, LogZone())
        if zone.gap is None or gap == zone.rival or (is_by_sysmon and not zone.is_sure):
            self._set(log, gap, is_by_sysmon)
        else:
            zone.rival = None if gap == zone.gap else gap

    def _set(self, log: str, gap: float | None, is_sure: bool) -> None:
        zone = self.logs[log]
        unchecked = [
            name for name, one in self.logs.items() if one.source and not one.is_sure and name not in self.gaps
        ]
        zone.gap, zone.is_sure, zone.rival = gap, is_sure, None
        if log == SECURITY:
            # These were measured against Security's stamps.
            for other in self.logs.values():
                other.gap = other.gap if other.is_sure else None
        known = {name: one.gap for name, one in self.logs.items() if one.gap is not None}
        self.gaps = {name: ahead for name in LOGS if (ahead := known.get(name, known.get(SECURITY)))}
        self.late |= {name: self.gaps[name] for name in unchecked if name in self.gaps}

    def note_moment(self, event: Event) -> None:
        """Compare an event's own stamp with another log's of the same moment, or keep it for that."""
        if not (name := _moment_of(event)):
            return
        log = log_of(event)
        other, stamp = self.moments.get(name, (log, None))
        # Sysmon's stamp is the measure, or else Security's.
        (measure, then), (later, now) = sorted(((other, stamp or 0.0), (log, event.time)), key=_rank)
        is_two_starts = later == SECURITY and name.startswith(POWERSHELL)
        if other != log and not is_two_starts:
            del self.moments[name]
            self.compare(later, now - then + self.gaps.get(measure, 0.0), is_by_sysmon=not measure)
        # Only PowerShell's first script comes as it starts.
        elif log == measure and not (log == POWERSHELL and stamp):
            self.moments[name] = log, event.time
            if len(self.moments) > _MAX_MOMENTS:
                del self.moments[next(iter(self.moments))]

    def unchecked_log(self, event: Event) -> str:
        """The event's log, if its stamp was left as it is and may yet prove to be in another zone."""
        log = log_of(event)
        zone = self.logs.get(log)
        return log if zone and not zone.is_sure and log not in self.gaps else ""


def _rank(moment: tuple[str, float]) -> int:
    return ("", *LOGS).index(moment[0])


def _moment_of(event: Event) -> str:
    """A name for what happened, if another log tells it too: PowerShell started, or a service or a task was made."""
    kind, target = event.kind, event.target
    if kind == "file_create":
        return f"task {base_name(target)[:64].lower()}" if "\\Tasks\\" in target else ""
    if kind == "registry_set":
        return f"service {base_name(target[:-10])[:64].lower()}" if target.endswith("\\ImagePath") else ""
    if kind == "process_start":
        return f"powershell {event.pid}" if is_a("powershell", program_name(event.image)) else ""
    if kind == "script_block":
        return f"powershell {event.pid}" if event.pid else ""
    return f"{kind.partition('_')[0]} {base_name(target)[:64].lower()}"
