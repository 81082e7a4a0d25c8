"""Dates such as 6/12/2023, which mean one day or another until some other date in their file settles the order."""

from collections.abc import Iterator
from typing import ClassVar

from feature_spec.day import DAY_SECONDS
from feature_spec.event import STAND_IN, Event, stand_in_name, stand_in_uid
from feature_spec.reading.batch import BadRecord, Batch
from feature_spec.reading.checkpoint import ResumeState, ResumeStates
from feature_spec.reading.packed import pack, unpack
from feature_spec.reading.values import NUMERIC_DATE, AmbiguousDate, parse_time, without_marks

_UNSETTLED = (
    "dates such as 6/12/2023 are ambiguous, and none in the file shows whether the day or the month is first; "
    "export them as YYYY-MM-DD, or save the log as EVTX or XML"
)


class OpenTime(float):
    """An event's time with the month first. No event leaves the decoder with one."""

    day_first: float


def parse_event_time(value: object) -> float:
    """`parse_time`, but a date that can be read both ways gives an `OpenTime`."""
    try:
        return parse_time(value)
    except AmbiguousDate as error:
        time = OpenTime(error.month_first)
        time.day_first = error.day_first
        return time


def note_order(stamp: str, out: Batch, in_utc: str = "") -> None:
    """Tell the batch what a record's date shows, alone or beside the same moment in another spelling."""
    found = None if out.date_order or stamp[:4].isdigit() or not stamp else NUMERIC_DATE.match(without_marks(stamp))
    if found is None:
        return
    if max(int(found[1]), int(found[2])) > 12:
        out.date_order = "day" if int(found[1]) > 12 else "month"
    elif in_utc[:4].isdigit():
        try:
            time, known = parse_event_time(stamp), parse_time(in_utc)
        except BadRecord:
            return
        if isinstance(time, OpenTime):
            out.date_order = (
                "month"
                if abs(time - known) < DAY_SECONDS
                else "day"
                if abs(time.day_first - known) < DAY_SECONDS
                else ""
            )


def has_open_times(events: list[Event]) -> bool:
    """Whether any of them waits for the order."""
    return OpenTime in {type(event.time) for event in events}


class DateOrder(ResumeState):
    """What comes first in an input's dates: `day` or `month`."""

    name: ClassVar[str] = "dates"
    first: str = ""


class OpenDates:
    """Holds an input's events whose dates are open, compressed, until the order is known."""

    def __init__(self, states: ResumeStates) -> None:
        self._order = states.of(DateOrder)
        self._blocks: list[bytes] = []
        self._count = self._first_line = 0

    @property
    def is_waiting(self) -> bool:
        """Whether any events are held."""
        return bool(self._blocks)

    def take_from(self, out: Batch, ended: bool) -> None:
        """Settle the batch's open dates, or hold those events. At the input's end, what is held is rejected."""
        first = self._order.first = self._order.first or out.date_order
        if has_open_times(out.events):
            held = [event for event in out.events if isinstance(event.time, OpenTime)]
            times = [(float(event.time), event.time.day_first) for event in held]  # type: ignore[attr-defined]
            if not first:
                out.events = [event for event in out.events if not isinstance(event.time, OpenTime)]
            _settle(held, times, first)
            if not first:
                self._blocks.append(pack((held, times)))
                self._count, self._first_line = self._count + len(held), self._first_line or held[0].line
        if ended and self._blocks and not first:
            out.reject("bad_time", _UNSETTLED, self._first_line, self._count)
            self._blocks, self._count, self._first_line = [], 0, 0

    def settled(self) -> Iterator[list[Event]]:
        """The held events, once the order is known."""
        while self._blocks and self._order.first:
            events, times = unpack(self._blocks.pop(0), tuple[list[Event], list[tuple[float, float]]])
            _settle(events, times, self._order.first)
            yield events


def _settle(events: list[Event], times: list[tuple[float, float]], first: str) -> None:
    for event, (month_first, day_first) in zip(events, times, strict=True):
        event.time = day_first if first == "day" else month_first
        if event.uid.startswith(STAND_IN):
            event.uid = stand_in_uid(stand_in_name(event.uid), event.time)
