"""A filter on findings or incidents, as a person types it."""

import re
import time

from agent.severity import parse_severity
from agent.store.filters import Filter
from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError
from feature_spec.knowledge.attack import current_id
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import parse_time

_SECONDS = {"m": 60, "h": 3600, "d": DAY_SECONDS, "w": 7 * DAY_SECONDS}


def parse_filter(
    host: str = "", since: str = "", until: str = "", severity: str = "", technique: str = "", search: str = ""
) -> Filter:
    """A filter on what is open. Raises InputError for a value that cannot be meant."""
    technique = technique.strip().upper().replace("/", ".").removeprefix("ATTACK.")
    if technique and not re.fullmatch(r"T\d{4}(\.\d{3})?", technique):
        raise InputError(f"{technique[:40]!r} is not an ATT&CK id such as T1003 or T1003.001")
    try:
        lowest = parse_severity(severity) if severity.strip() else 0
    except ValueError as error:
        raise InputError(str(error)) from error
    return Filter(
        host=host.strip(),
        since=_moment(since.strip(), "00:00:00"),
        until=_moment(until.strip(), "23:59:59.999"),
        severity=int(lowest),
        technique=current_id(technique),
        search=search,
    )


def _moment(text: str, time_of_day: str) -> float:
    """A span such as `24h` counts back from now. A date alone gets `time_of_day`."""
    if not text:
        return 0.0
    if span := re.fullmatch(r"(\d{1,6}) ?([mhdw])", text.lower()):
        return max(time.time() - int(span[1]) * _SECONDS[span[2]], 1.0)
    try:
        return parse_time(text if ":" in text else f"{text} {time_of_day}") or 1.0
    except BadRecord as error:
        raise InputError(f"{text[:40]!r} is not a time such as 24h, 7d, 2030-01-31 or 2030-01-31 14:00") from error
