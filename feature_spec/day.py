"""Days, which begin at midnight in UTC."""

DAY_SECONDS = 86_400

# A day's number since 1970.
Day = int


def day_of(time: float) -> Day:
    """The day of an event."""
    return int(time // DAY_SECONDS)
