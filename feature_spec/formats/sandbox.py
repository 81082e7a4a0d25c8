"""What the readers of sandbox reports share."""

from feature_spec.event import Event, Kind, Report, Sample
from feature_spec.formats.batch import BadRecord
from feature_spec.formats.values import dig, parse_hashes, parse_time, text_of
from feature_spec.masking import mask_secrets


def time_or(value: object, fallback: float) -> float:
    """Within a report, an entry with no readable time still belongs to the run."""
    try:
        return parse_time(value)
    except BadRecord:
        return fallback


def sample_text(value: object, limit: int) -> str:
    """A sample's name or link. These are stored and published as they are, and a URL may hold a secret."""
    return mask_secrets(text_of(value))[:limit]


def hashes_in(entry: object) -> str:
    """The hashes of a file that a report describes."""
    return parse_hashes("", *(text_of(dig(entry, name)) for name in ("md5", "sha1", "sha256")))


def act(start: Event, kind: Kind, time: object, target: object = "", detail: object = "") -> Event:
    """An event of the process that `start` began. It cannot precede that start."""
    moment = max(time_or(time, start.time), start.time)
    return Event(kind, moment, start.host, start.uid, start.pid, start.image, text_of(target), text_of(detail))


def finish_report(sample: Sample, time: float, events: list[Event], main: Event | None) -> Report:
    """A report with its events in time order."""
    events.sort(key=lambda event: (event.time, event.kind != "process_start"))
    return Report(sample, time, events, main)
