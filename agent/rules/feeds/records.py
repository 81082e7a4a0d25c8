"""Takes the entries from a table's rows or from JSON records, by the names of their fields."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from agent.rules.feeds.entries import Entry, entry_of, network_of, numbered, range_of
from agent.rules.feeds.intake import NEVER, NO_ENTRY, Intake
from agent.rules.feeds.lines import with_whole_values
from agent.rules.feeds.names import WITH_ENTRIES, Meaning, meaning_of, words_of
from agent.rules.feeds.stix_patterns import values_in
from agent.rules.parsed import one_line
from feature_spec.cache import cached
from feature_spec.reading.batch import BadRecord
from feature_spec.reading.values import AmbiguousDate, parse_cell_time

_BLANKS = frozenset({"", "-", "?", "n/a", "na", "none", "null", "nil", "unknown"})
_BETWEEN_VALUES = re.compile(r"[\s,;|]+")
# In so many rows, the fields that are not read are searched for what looks like an entry.
_ROWS_SEARCHED = 200

_TYPE = re.compile(
    r"(?:ioc|indicator|attribute|observable|artifact|value|data|entity|hash|i)?(?:type|kind)|observablekey"
)
_OF_RANGE = "(?:ip(?:v[46])?|addr(?:ess)?|range|net(?:work)?|block|bound|of|num(?:ber)?|int)*"
_START = re.compile(f"{_OF_RANGE}(?:start(?:ing)?|first|from|begin(?:ning)?|low(?:er|est)?|min){_OF_RANGE}")
_END = re.compile(f"{_OF_RANGE}(?:end(?:ing)?|last|to|stop|high(?:er|est)?|upper|max){_OF_RANGE}")
_MASK = re.compile(r"(?:net|subnet)?mask|prefix(?:len|length)?|cidr|bits")
_EXPIRY = re.compile(r"valid(?:until|to)|expir(?:y|es|ation)(?:at|on|date|time|datetime)?(?:utc)?")
_PATTERN = re.compile(r"(?:stix|indicator)?pattern")
_STIX_PATTERN = re.compile(r"[(\s]*\[[(\s]*[\w-]+:")
# Beside any of some fields, a name after an address was looked up for it, and is its provider's.
_LOOKED_UP_BESIDE = {
    "hostname": ("asn", "asnumber", "asname", "isp", "abuseconfidencescore"),
    "domain": ("isp", "abuseconfidencescore"),
}
_SOURCE, _DESTINATION = re.compile(r"(?:src|source)(?:ip|addr).*"), re.compile(r"(?:dst|dest|destination)(?:ip|addr).*")
_YES, _NO = {"1", "1.0", "true", "yes", "y"}, {"0", "0.0", "false", "no", "n"}
_HARMLESS = {
    *("allow", "allowed", "benign", "clean", "harmless", "legitimate", "safe", "quiet", "whitelisted"),
    *("false positive", "false_positive", "no_action"),
}
# The hashes in these objects of MISP's are not those of a file.
NOT_FILES = ("pe-section", "elf-section", "macho-section", "x509")
# By a field's name: the values by which a publisher says not to use a row.
_WITHDRAWALS = (
    dict.fromkeys(("toids", "active", "isactive", "enabled"), _NO)
    | dict.fromkeys(("deleted", "revoked", "expired", "falsepositive", "whitelisted"), _YES)
    | dict.fromkeys(("action", "verdict", "disposition", "status"), _HARMLESS | {"revoked", "expired"})
    | dict.fromkeys(("classification", "reputation", "label", "category"), _HARMLESS)
    | {"objectname": set(NOT_FILES)}
)


class Fields:
    """The names of a table's columns or of a record's keys, and what is read from each."""

    def __init__(self, names: Sequence[str], noun: str) -> None:
        self._names = [one_line(name, 40) for name in names]
        self._sources = [f"the {noun} `{name}`" for name in self._names]
        plain = ["".join(words_of(name)) for name in names]

        def place_of(pattern: re.Pattern[str]) -> int | None:
            return next((place for place, name in enumerate(plain) if pattern.fullmatch(name)), None)

        self._type, self._mask, self._expiry = place_of(_TYPE), place_of(_MASK), place_of(_EXPIRY)
        start, end = place_of(_START), place_of(_END)
        self._range = None if start is None or end is None else (start, end)
        # Any other `start` and `end` that are numbers may be times.
        self._takes_numbers = start is not None and "ip" in plain[start]
        self._pattern = place_of(_PATTERN)
        self._flags = [(place, _WITHDRAWALS[name]) for place, name in enumerate(plain) if name in _WITHDRAWALS]
        meanings = list(map(meaning_of, names))
        if "listingreason" in plain:
            # SSLBL's `SHA1` is a certificate's.
            meanings = [Meaning.OTHER_HASH if one is Meaning.HASH else one for one in meanings]
        if place_of(_DESTINATION) is not None and (victim := place_of(_SOURCE)) is not None:
            meanings[victim] = Meaning.OTHER
        for place in _looked_up(plain):
            meanings[place] = Meaning.OTHER
        if Meaning.ANY not in meanings and (self._type is not None or not any(one in WITH_ENTRIES for one in meanings)):
            meanings = [Meaning.ANY if one is Meaning.VALUE else one for one in meanings]
        self._read = [(place, one) for place, one in enumerate(meanings) if one in WITH_ENTRIES]
        self._unread = {place: one for place, one in enumerate(meanings) if one not in WITH_ENTRIES}
        self._files = [place for place, one in enumerate(meanings) if one is Meaning.FILE]
        for place in (*self._files, *(self._range or ())):
            self._unread.pop(place, None)
        self._typed = {
            place
            for place, one in self._read
            if self._type is not None and (one is Meaning.ANY or plain[place] in ("hash", "hashvalue"))
        }
        self._rows = 0
        # Whether the names are those of a feed at all, even of one with nothing that can be used.
        self.are_known = bool(self._read or self._range) or self._pattern is not None or Meaning.OTHER_HASH in meanings
        self.has_types = bool(self._typed)

    def __len__(self) -> int:
        return len(self._names)

    def read(self, cells: list[str], intake: Intake) -> bool:
        """Take a row's entries. False if it has no value where one could be."""
        cells = [cell.strip() for cell in cells] + [""] * (len(self) - len(cells))
        self._rows += 1
        if self._rows <= _ROWS_SEARCHED:
            self._point_out_unread(cells, intake)
        filled = [(place, one) for place, one in self._read if not _is_blank(cells[place])]
        filled += [(place, Meaning.HASH) for place in self._files if _is_hash(cells[place])]
        if self._pattern is not None and _STIX_PATTERN.match(cells[self._pattern]):
            filled = [(self._pattern, Meaning.ANY)]
        span = self._range_in(cells)
        if not (filled or span):
            return False
        for place, values in self._flags:
            if cells[place].lower() in values:
                value = span.text if span else cells[filled[0][0]]
                intake.withdraw(f"its `{self._names[place]}` is {cells[place].lower()}", value)
                return True
        until = NEVER if self._expiry is None else expiry_in(cells[self._expiry], intake)
        if span and self._range:
            intake.take(span, f"{self._sources[self._range[0]]} to `{self._names[self._range[1]]}`", until)
        mask = "" if self._mask is None else cells[self._mask].lstrip("/")
        for place, meaning in filled:
            if span and place in (self._range or ()):
                continue
            if place == self._pattern:
                take_pattern(cells[place], "a row", self._sources[place], until, intake)
            elif self._type is not None and place in self._typed:
                take_typed(cells[self._type], cells[place], self._sources[place], until, intake)
            elif mask and place != self._mask and (network := _network_in(cells[place], mask)):
                intake.take(network, self._sources[place], until)
            else:
                take_cell(meaning, cells[place], self._sources[place], until, intake)
        return True

    def _range_in(self, cells: list[str]) -> Entry | None:
        """`start` and `end` may as well be dates."""
        if self._range is None:
            return None
        start, end = (
            (self._takes_numbers and numbered(cells[place])) or entry_of(cells[place].lower()) for place in self._range
        )
        if start and end:
            return range_of(start, end)
        return start if start and start.kind == "addresses" else None

    def _point_out_unread(self, cells: list[str], intake: Intake) -> None:
        for place, meaning in list(self._unread.items()):
            entry = entry_of(cells[place].lower())
            if entry and entry.kind in ("hash", "domain", "addresses") and place != self._mask:
                del self._unread[place]
                if meaning is Meaning.UNKNOWN:
                    intake.has_samples |= entry.kind == "hash"
                    reason = "its name does not say what it holds; call it `indicator` to have it read"
                    intake.doubt(f"{self._sources[place]} is not read, since {reason}", entry.text)
                else:
                    what = "no file's hash" if meaning is Meaning.OTHER_HASH else "no indicator"
                    intake.set_aside(
                        f"all of {self._sources[place]} is left, since by its name it is {what}", entry.text
                    )


def _looked_up(names: list[str]) -> Iterator[int]:
    is_after_address = False
    for place, name in enumerate(names):
        if is_after_address and any(other in names for other in _LOOKED_UP_BESIDE.get(name.removesuffix("s"), ())):
            yield place
        is_after_address |= name in ("ip", "ipaddress")


def _is_blank(cell: str) -> bool:
    """A number alone is a count or the length of a prefix."""
    return len(cell) < 8 and (cell.lower() in _BLANKS or cell.lstrip("/").isdecimal())


def _is_hash(cell: str) -> bool:
    entry = entry_of(cell.lower())
    return entry is not None and entry.kind == "hash"


def _network_in(cell: str, mask: str) -> Entry | None:
    entry = entry_of(cell.lower())
    return network_of(entry, mask) if entry and entry.kind == "addresses" and entry.first == entry.last else None


def take_typed(
    type_name: str, value: str, source: str, until: float, intake: Intake, unknown: Meaning = Meaning.UNKNOWN
) -> None:
    """Take a value as its type says. MISP joins two of each, as in `filename|sha256`."""
    types = type_name.split("|")
    parts = value.rsplit("|", 1) if len(types) == 2 and "|" in value else [value]
    for name, part in zip(types if parts[1:] else [type_name], parts, strict=True):
        meaning = Meaning.OTHER if name == "port" else meaning_of(name)
        meaning = unknown if meaning is Meaning.UNKNOWN else meaning
        if meaning is Meaning.FILE:
            # MISP's `malware-sample` is a name and a hash. As a type, `malware` may as well be what a host is for.
            part = part.rpartition("|")[2]
            is_any = name.lower() in ("malware", "payload", "dropper")
            meaning = Meaning.UNKNOWN if is_any else Meaning.HASH if _is_hash(part) else Meaning.OTHER
        if meaning not in (Meaning.OTHER, Meaning.OTHER_HASH):
            take_cell(meaning, part, source, until, intake)
        elif not parts[1:] or name not in ("port", "filename"):
            intake.leave(f"a list cannot match the type `{one_line(name, 40)}`", part)


def take_pattern(
    pattern: str, name: str, source: str, until: float, intake: Intake, is_from_misp: bool = False
) -> None:
    """Take the values of a STIX pattern. MISP writes its `domain|ip` as where a domain leads, and means both."""
    try:
        found = values_in(pattern)
    except ValueError as error:
        intake.mistake(f"the pattern of {name} is not valid: {error}")
        return
    takes_resolutions = is_from_misp or all(value.is_resolution for value in found.values)
    for value in found.values:
        if takes_resolutions or not value.is_resolution:
            take_cell(value.meaning, value.text, source, until, intake)
        else:
            intake.set_aside("it is only where a listed domain leads, and others may share it", value.text)
    for reason in dict.fromkeys(found.reasons):
        intake.leave(reason, pattern)


def take_cell(meaning: Meaning, cell: str, source: str, until: float, intake: Intake) -> None:
    """Take the values with which each line of a cell begins. Any words after them are a remark."""
    for line in cell.lower().splitlines():
        entries = list(_leading_entries(line))
        for entry in entries:
            if meaning is Meaning.IMPORT_HASH and entry.kind == "hash":
                intake.take_import_hash(entry, source, until)
            elif meaning in (Meaning.HASH, Meaning.IMPORT_HASH) and entry.kind in ("domain", "addresses"):
                intake.leave("it stands where a hash should", entry.text)
            else:
                intake.take(entry, source, until)
        if not entries and line.strip() not in _BLANKS:
            if meaning is Meaning.UNKNOWN:
                intake.leave(NO_ENTRY, line)
            else:
                intake.refuse(line)


def _leading_entries(text: str) -> Iterator[Entry]:
    # A link may itself hold commas.
    if " " not in text and ("://" in text or not _BETWEEN_VALUES.search(text)) and (whole := entry_of(text)):
        yield whole
        return
    for word in filter(None, _BETWEEN_VALUES.split(with_whole_values(text))):
        if (entry := entry_of(word)) is None:
            return
        yield entry


def expiry_in(text: str, intake: Intake) -> float:
    """When an entry stops counting. One whose date cannot be read never does."""
    if text.lower() in _BLANKS or text.lower() in ("0", "never"):
        return NEVER
    if (until := _time_in(text[:64])) is None:
        intake.doubt("this date of expiry cannot be read, so its entry stays; write it as YYYY-MM-DD", text)
    return NEVER if until is None else until


@cached(1024)
def _time_in(text: str) -> float | None:
    """A date alone lasts to its end. Of a date that reads two ways, the later counts."""
    if text.startswith("9999-"):
        return NEVER
    with suppress(BadRecord):
        try:
            return parse_cell_time(text, "23:59:59")
        except AmbiguousDate as date:
            return max(date.month_first, date.day_first)
    return None
