"""When another service may next be asked."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz

from feature_spec.day import DAY_SECONDS

# Nobody who gives `Retry-After` means more, and a wrong one must not end the pulling for good.
LONGEST_REST_SECONDS = DAY_SECONDS
# A service counts the requests that arrive in any 60 s, and one may arrive a little late.
_MINUTE_SECONDS = 61.0


class Pace:
    """The service's rate, and the rests that hold for every request."""

    def __init__(self, requests_per_minute: float) -> None:
        self.interval = _MINUTE_SECONDS / requests_per_minute
        self._free_at = 0.0

    @property
    def seconds_left(self) -> float:
        """Until the next request."""
        return max(0.0, self._free_at - time.monotonic())

    def rest(self, seconds: float) -> None:
        """Ask nothing for at least so long."""
        self._free_at = max(self._free_at, time.monotonic() + min(seconds, LONGEST_REST_SECONDS))


class Backoff:
    """The failures in a row of one kind of request. They are a problem once there are `patience` of them."""

    def __init__(self, first_seconds: float, most_seconds: float, patience: int) -> None:
        self._first_seconds, self._most_seconds, self._patience = first_seconds, most_seconds, patience
        self.failures, self._why, self._retry_at = 0, "", 0.0

    @property
    def is_over(self) -> bool:
        """Whether it is time to try again."""
        return time.monotonic() >= self._retry_at

    @property
    def problem(self) -> str:
        """Why the last request failed, if that is more than a passing fault."""
        return self._why if self.failures >= self._patience else ""

    def fail(self, why: str) -> None:
        """Each failure doubles the wait."""
        seconds = min(self._most_seconds, self._first_seconds * 2 ** min(self.failures, 20))
        self.failures, self._why, self._retry_at = self.failures + 1, why, time.monotonic() + seconds

    def succeed(self) -> None:
        """Forget the failures."""
        self.failures, self._retry_at = 0, 0.0


def time_in(header: str) -> float | None:
    """The date in an HTTP header, in seconds since 1970."""
    with suppress(ValueError, OverflowError, IndexError):
        if parts := parsedate_tz(header):
            return mktime_tz(parts)
    return None


def seconds_in(retry_after: str, now: float) -> float:
    """`Retry-After` is a number of seconds, or a date on the service's clock."""
    try:
        return max(0.0, float(retry_after))
    except ValueError:
        return max(0.0, (time_in(retry_after) or now) - now)
