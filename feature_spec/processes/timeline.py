"""Chooses the few events that a process keeps, for an analyst to read."""

from feature_spec.event import Event
from feature_spec.process import Process
from feature_spec.text.kept_text import keep_text, kept_event

TARGETS_PER_KIND = 4
MAX_LASTING_EVENTS = 48
MAX_LATEST_EVENTS = 16


def is_new_sample(process: Process, event: Event) -> bool:
    """Whether the event's target is among the first few distinct ones of its kind. If so, it is no longer new."""
    known = process.sampled.get(event.kind, ())
    if len(known) >= TARGETS_PER_KIND or (target := keep_text(event.target)) in known:
        return False
    process.sampled[event.kind] = (*known, target)
    return True


def add_to_timeline(process: Process, event: Event, source: str, lasting: bool) -> None:
    """Keep an event for good, or only while it is among the latest. The order is that of arrival, not of stamps."""
    timeline, places = process.timeline, process.temporary_places
    if not lasting or len(timeline) - len(places) >= MAX_LASTING_EVENTS:
        if len(places) >= MAX_LATEST_EVENTS:
            timeline = timeline[: places[0]] + timeline[places[0] + 1 :]
            places = tuple(place - 1 for place in places[1:])
        process.temporary_places = (*places, len(timeline))
    process.timeline = (*timeline, kept_event(event, process.origin_of(event, source)))
