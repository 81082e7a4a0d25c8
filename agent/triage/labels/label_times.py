"""The `time` column of a label file, however a spreadsheet has respelled it."""

from collections.abc import Iterable

from feature_spec.day import DAY_SECONDS
from feature_spec.errors import InputError
from feature_spec.reading.batch import BadRecord, quoted
from feature_spec.reading.values import NUMERIC_DATE, AmbiguousDate, parse_cell_time, present, without_marks

_REMEDY = "write it as YYYY-MM-DD HH:MM, or empty it to date the label from now"


def date_order(cells: Iterable[tuple[str, float | None]]) -> str:
    """`day` or `month`, if a file's cells agree on which is first. Some come with the time that was exported."""
    shown = {_order_shown(cell, exported) for cell, exported in cells} - {""}
    return shown.pop() if len(shown) == 1 else ""


def _order_shown(cell: str, exported: float | None) -> str:
    try:
        parse_cell_time(cell, "00:00")
    except AmbiguousDate as date:
        readings = {"day": date.day_first, "month": date.month_first}
        return next((first for first, time in readings.items() if exported and abs(time - exported) < DAY_SECONDS), "")
    except BadRecord:
        return ""
    found = NUMERIC_DATE.match(without_marks(cell))
    return "" if found is None else "day" if int(found[1]) > 12 else "month" if int(found[2]) > 12 else ""


def time_in(cell: str, first: str) -> float | None:
    """None for an empty cell. `first` is the file's `date_order`."""
    if not present(cell):
        return None
    try:
        return parse_cell_time(cell, "00:00")
    except AmbiguousDate as date:
        if first:
            return date.day_first if first == "day" else date.month_first
        doubt = "the file does not show whether the day or the month is first"
        raise InputError(f"the `time` {quoted(cell)} is ambiguous: {doubt}; {_REMEDY}") from date
    except BadRecord as error:
        raise InputError(f"the `time` {quoted(cell)} is not a whole date in a known zone; {_REMEDY}") from error
