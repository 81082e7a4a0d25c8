"""Times, numbers and ids, however a sensor or a spreadsheet spelled them."""

import re
from datetime import UTC, datetime
from typing import Any

from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS
from feature_spec.reading.batch import BadRecord, quoted

PLACEHOLDERS = frozenset({"", "-", "<unknown process>", "(null)", "?", "null", "N/A"})

_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC = _EPOCH.replace(tzinfo=UTC)
_LAST_TIME = datetime(9000, 1, 1, tzinfo=UTC).timestamp()
_KIBANA = re.compile(r"([A-Za-z]{3} \d\d?, \d{4}) @ (\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_DOTNET = re.compile(r"/Date\((\d+)[-+\d]*\)/")
_DIGESTS = {name: re.compile(f"[0-9a-f]{{{size}}}") for name, size in (("md5", 32), ("sha1", 40), ("sha256", 64))}
# A day and a month in either order, and then a year.
NUMERIC_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-]\d\d")
_SURROGATE = re.compile("[\ud800-\udfff]")
_INVISIBLE_OR_QUOTE = re.compile("[\u200e\u200f']")
_EPOCH_NUMBER = re.compile(r"\d{9,19}(\.\d+)?")
# A spreadsheet counts days.
_SERIAL_DATE, _SERIAL_OF_1970 = re.compile(r"[3-9][0-9]{4}([.,][0-9]+)?"), 25569


class AmbiguousDate(BadRecord):
    """A whole date that is one time with the month first, and another with the day first."""

    def __init__(self, text: str, month_first: float, day_first: float) -> None:
        super().__init__("bad_time", f"the date of {quoted(text)} is ambiguous; export it as YYYY-MM-DD")
        self.month_first, self.day_first = month_first, day_first


def parse_time(value: object) -> float:
    """Seconds since 1970. A time without a zone is taken as UTC."""
    if isinstance(value, str):
        try:
            # Without the test for a dash, a ten-digit number would pass as a compact date.
            moment = datetime.fromisoformat(value) if value[4:5] == "-" else None
        except ValueError:
            moment = None
        if moment is None:
            seconds = _parse_other_spelling(without_marks(value))
        else:
            seconds = (moment - (_EPOCH_IN_UTC if moment.tzinfo else _EPOCH)).total_seconds()
    elif isinstance(value, int | float) and 0 <= value < 1e20:
        seconds = _from_epoch(value)
    else:
        raise BadRecord("bad_time", f"{quoted(value)} is not a time")
    if not 0 <= seconds < _LAST_TIME:
        raise BadRecord("bad_time", f"the time {quoted(value)} is out of range")
    return seconds


def parse_cell_time(text: str, time_of_day: str) -> float:
    """`parse_time` for a cell that a person or a spreadsheet wrote. A date alone is taken at `time_of_day`."""
    if serial := _SERIAL_DATE.fullmatch(text):
        days = float(text.replace(",", ".")) - _SERIAL_OF_1970
        return round(days * DAY_SECONDS) + (0 if serial[1] else parse_time(f"1970-01-01 {time_of_day}"))
    is_whole = ":" in text or _EPOCH_NUMBER.fullmatch(text) or re.search(r"\dT\d{6}", text)
    return parse_time(text if is_whole else f"{text} {time_of_day}")


def without_marks(stamp: str) -> str:
    """Windows puts invisible marks of direction into dates, and Splunk leaves XML's quotes around them."""
    return _INVISIBLE_OR_QUOTE.sub("", stamp).strip()


def _from_epoch(number: float) -> float:
    """Seconds, or milli-, micro- or nanoseconds: their size tells them apart."""
    for unit in (1, 10**3, 10**6):
        if number < 10**11 * unit:
            return number / unit
    return round(number / 10**9, 6)


def _parse_other_spelling(text: str) -> float:
    if _EPOCH_NUMBER.fullmatch(text):
        return _from_epoch(float(text))
    if match := _KIBANA.fullmatch(text):
        return round(_parse_date(match[1]) + int(match[2]) * 3600 + int(match[3]) * 60 + float(match[4]), 6)
    if match := _DOTNET.fullmatch(text):
        return _from_epoch(int(match[1][:19]))
    if not re.search(r"\d:\d\d|\dT\d{6}", text):
        raise BadRecord("bad_time", f"{quoted(text)} is not a date with a time of day")
    return _parse_date(text.replace(" @ ", " "))


@cached(256)
def _parse_date(text: str) -> float:
    from dateutil import parser

    def zone(name: str | None, offset: int | None) -> Any:
        if offset is None and name:
            raise BadRecord("bad_time", f"the zone of {quoted(text)} is ambiguous; export in UTC or with an offset")
        return offset or UTC

    def parse(day_first: bool, default: datetime) -> float:
        return parser.parse(text[:64], dayfirst=day_first, default=default, tzinfos=zone).timestamp()

    # Dots mean day first, and a leading year means month first. Other dates must read the same both ways.
    orders = [True] * 2 if re.match(r"\d\d?\.\d\d?\.", text) else [False, not re.match(r"\d{4}", text)]
    try:
        first, second = parse(orders[0], datetime(1971, 1, 1)), parse(orders[1], datetime(1972, 3, 3))
    except (ValueError, ArithmeticError) as error:
        raise BadRecord("bad_time", f"{quoted(text)} is not a time") from error
    if first != second and NUMERIC_DATE.match(text) and 0 <= min(first, second) <= max(first, second) < _LAST_TIME:
        raise AmbiguousDate(text, first, second)
    if first != second:
        raise BadRecord("bad_time", f"the date of {quoted(text)} is ambiguous or incomplete; export it as YYYY-MM-DD")
    return first


@cached(8192)
def parse_id(value: int | str) -> int | None:
    """A process or event id: decimal, hex, or as Kibana and spreadsheets print it (5,584 or 5584.0)."""
    text = str(value).strip().lower()
    if len(text) <= 12 and text.isascii() and text.isdigit():
        return int(text)
    if text in PLACEHOLDERS or text == "-1":
        return None
    if re.fullmatch(r"0x0{0,16}[0-9a-f]{1,12}", text):
        return int(text, 16)
    if re.fullmatch(r"[0-9]{1,3}([,. '\xa0\u202f][0-9]{3}){1,3}", text):
        return int(re.sub(r"\D", "", text))
    if match := re.fullmatch(r"([0-9]{1,12})([.,]00?)?", text):
        return int(match[1])
    raise BadRecord("bad_value", f"{quoted(value)} is not an id number")


@cached(8192)
def parse_guid(value: str) -> str:
    """Lower case without braces; empty for `-` and the all-zero placeholder."""
    guid = value.strip("{} ").lower()[:128]
    return guid if guid.strip("0-") else ""


@cached(4096)
def parse_hashes(listed: str = "", md5: str = "", sha1: str = "", sha256: str = "", /) -> str:
    """`md5=…,sha1=…,sha256=…` from Sysmon's list, or from digests by name. Malformed ones are left out."""
    digests = {name.strip(): digest for name, _, digest in (one.partition("=") for one in listed.lower().split(","))}
    named, found = {"md5": md5, "sha1": sha1, "sha256": sha256}, []
    for name, pattern in _DIGESTS.items():
        candidates = (digests.get(name, "").strip(), named[name].strip().lower())
        # Sysmon writes zeros where it could not read the file.
        if digest := next((one for one in candidates if pattern.fullmatch(one) and one.strip("0")), ""):
            found.append(f"{name}={digest}")
    return ",".join(found)


def present(value: str) -> str:
    """The value, or nothing if it only stands in for a missing one."""
    return "" if value in PLACEHOLDERS else value


def text_of(value: object) -> str:
    """Any JSON scalar as valid Unicode. Lists and objects give nothing."""
    if isinstance(value, str):
        try:
            if not value.isascii():
                value.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", value)
        return value
    # Some tools write every number with a point.
    return str(value).removesuffix(".0") if isinstance(value, int | float) else ""


def dig(record: object, *keys: str) -> Any:
    """The value at a path of keys, or None where the path ends early."""
    for key in keys:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def objects_at(record: object, *keys: str) -> list[dict[str, Any]]:
    """The objects in the list at a path of keys."""
    found = dig(record, *keys)
    return [entry for entry in found if isinstance(entry, dict)] if isinstance(found, list) else []
