"""Takes the entries from a line that has no header over it: of a plain list, a hosts file, a blocklist or a report."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.rules.feeds.entries import Entry, entry_of, is_defanged, network_of, range_of
from agent.rules.feeds.intake import FILE_NAME, Intake, is_local, looks_mistyped
from agent.rules.feeds.names import Meaning, meaning_of, words_of

_SOURCE = "its lines"
_REMARK_OR_BULLET = re.compile(r"(?:^|\s)(?:#|//|;\s|!).*|(?<=\d)#\d.*|^(?:[-*+•]|\d{1,4}[.)])\s")
_BETWEEN_CELLS = re.compile(r"[,;|\t]")
_WORD = re.compile(r"""[^\s"'\ufeff\u200b]+""")
_SPACED_DOT = re.compile(r" ?(\[\.\]|\[dot\]|\(dot\)) ?")
_ADDRESS = r"(?<![\w.:])(?:\d{1,3}(?:\[?\.\]?\d{1,3}){3}|[0-9a-f]{1,4}(?::[0-9a-f]{0,4}){2,7})"
# In a sentence, traffic goes from one address `to` another.
_SPACED_RANGE = re.compile(
    rf"({_ADDRESS}) {{0,4}}(?:[-~\u2013\u2014]|\.\.\.?) {{0,4}}(?={_ADDRESS})|^({_ADDRESS}) to (?={_ADDRESS})"
)
_SPACED_PREFIX = re.compile(rf"({_ADDRESS}) {{1,2}}/ ?(?=\d)")
_PAIR = re.compile(rf"""["']?({_ADDRESS})["']?[\s,;|]+["']?({_ADDRESS})(?![\d.])(?!["']?[\s,;|]+["']?{_ADDRESS})""")
# The blocking rules of ad blockers, dnsmasq, Unbound, PeerGuardian, web servers, firewalls and ClamAV.
_BLOCKING = re.compile(
    r"\|\|([^\s^/$|]+)\^?\|?(?:\$(?:all|important|document|doc|third-party|3p|popup|,)+)?"
    r'|(?:address|local)=/([^\s/]+)/\S*|server=/([^\s/]+)/|local-(?:zone|data): *"?([^\s"]+).*'
    r"|[^:]*: ?((?:\d{1,3}\.){3}\d{1,3}-[\d.]{7,15})"
    r"|deny (?:from )?([\d.:/a-f]{7,}+);?|add [\w-]+ ([\d.:/a-f]{7,}+)(?: (?:timeout|comment) .*)?"
    r"|add (?:list=\S+ )?address=(\S+).*"
    r"|(?:ip6?tables )?-[ai] \w+ -[sd] (\S+) -j (?:drop|reject).*|([0-9a-f]{32,64}):(?:\d+|\*):\S+"
)
# Their ways to let a domain through, or to block a part of a page.
_NOT_BLOCKING = re.compile(r"@@|\|\||server=/|[^\s/#]*#[@?$]?#\S|.*(?:rpz-passthru| transparent$)")
# A hosts file sends each listed name to one of these.
_SINKHOLES = ("0.0.0.0", "127.0.0.1", "0", "::", "::1")
_HOSTS_LINE = re.compile(rf"\s*(?:{'|'.join(map(re.escape, _SINKHOLES))})[ \t]+[\w-]*[a-z]", re.IGNORECASE)
_HOST_NAME = re.compile(r"[\w.-]*[a-z][\w.-]*")
_OWN_ENDINGS = (".local", ".localdomain", ".internal", ".lan", ".home.arpa")
_OWN_NAME = "it names the machine itself or its network"
# What kind of list a file is shows in so many lines.
_LINES_SEARCHED = 500
_NO_REMARK = re.compile(r"[\d./:+tz-]+|n/a|none|null")
_NUMBERS = re.compile(r"[\d./]+")
# Labels and headings. What stands after the first kind is no indicator, and after the second kind only a hash is one.
_ASIDE = re.compile(r"false positives?|(?:legitimate|benign|victim|certificate)s?(?: [\w-]+){0,2}")
_NO_HOST = re.compile(r"references?|sources?|further reading|see also|file ?(?:name|path)s?")
_IMPORT_HASH = re.compile(r"imp(?:ort )?hash(?:es)?")
_HOST_LABEL = re.compile(
    r"(?:\S+ )?(?:c2|c&c|domain|ip|ipv[46]|address|ioc|indicator|range|cidr|inetnum)(?:e?s)?(?: server)?"
)
# With so many plain words, a line is a sentence.
_SENTENCE_WORDS = 5


class _Value(NamedTuple):
    entry: Entry
    is_defanged: bool
    # The last label before it, or a first cell that is no value.
    label: str
    begins_cell: bool
    # Whether no remark lies between the line's first value and this one.
    is_in_first_run: bool
    # Whether a hash stands before it in its cell, as in the lines of `sha256sum`.
    follows_hash: bool


def with_whole_values(text: str) -> str:
    """Without the spaces inside a range or a defanged name."""
    if " " not in text and text.isascii():
        return text
    text = _SPACED_RANGE.sub(r"\1\2-", _SPACED_DOT.sub(r"\1", text))
    return _SPACED_PREFIX.sub(r"\1/", text) if " /" in text else text


class LineReader:
    """Reads the lines of one file in their order, since a heading says what the lines under it are."""

    def __init__(self, intake: Intake, lines: Sequence[str]) -> None:
        self._intake = intake
        # In a text that defangs what is bad, a plain name in a sentence is not.
        self._defangs = any("[.]" in line for line in lines)
        self._is_hosts_file = any(map(_HOSTS_LINE.match, lines[:_LINES_SEARCHED]))
        self._has_ranges = _are_ranges(lines[:_LINES_SEARCHED])
        self._heading, self._is_heading_used = "", False
        self.with_values = self.with_text = 0
        # Whether it has anything but plain names, which any text may have.
        self.has_sure_entry = False

    def end_paragraph(self) -> None:
        """An empty line ends what a heading covers."""
        if self._is_heading_used:
            self._heading = ""

    def begin_section(self, heading: str) -> None:
        """The lines that follow stand under this."""
        self._heading, self._is_heading_used = heading.lower().strip(" :*=-_#"), False

    def read(self, given: str) -> bool:
        """False if the line holds no value."""
        line = given.lower()
        if " " not in line and _BETWEEN_CELLS.search(line) is None and (entry := entry_of(line)):
            values = [_Value(entry, self._defangs and is_defanged(line), "", True, True, False)]
            self._take(values, 0, True)
        elif not self._read_words(line):
            self.begin_section(line)
            if self.with_values or looks_mistyped(given):
                # Any other text before the first entry is a title.
                self.with_text += 1
                self._intake.refuse(given)
            return False
        self.with_values += 1
        return True

    def _read_words(self, line: str) -> bool:
        if _NOT_BLOCKING.match(line) and (not _BLOCKING.fullmatch(line) or line.endswith("transparent")):
            self._intake.leave("it is an exception, or blocks less than a whole domain", line)
            return True
        line = _REMARK_OR_BULLET.sub("", line).strip()
        if blocking := _BLOCKING.fullmatch(line):
            self._intake.take_value(next(filter(None, blocking.groups())), "its blocking rules")
            return True
        if self._read_hosts_line(line.split()):
            return True
        cells = list(filter(None, map(_WORD.findall, _BETWEEN_CELLS.split(with_whole_values(line)))))
        values = list(_values_in(cells))
        if not values:
            return False
        words = [word for cell in cells for word in cell]
        is_prose = not re.search(r'[\t|"]|[,;]\S', line)
        plain_words = sum(word.isalpha() for word in words) if is_prose else 0
        is_set_off = len(cells[0]) == 1 or cells[0][1] in ("-", "\u2013", ":") or cells[0][1].startswith("(")
        leads = entry_of(words[0]) is not None and (is_set_off or not self._defangs or values[0].entry.bits > 0)
        self._take(self._as_range(values, words), plain_words, leads)
        return True

    def _read_hosts_line(self, words: list[str]) -> bool:
        """Its address is where the names are sent, and never an entry. Only a sinkhole's names are blocked."""
        if not words[1:] or words[1] in ("-", "to") or (words[1] != words[0] and _NUMBERS.fullmatch(words[1])):
            return False
        if words[0] in _SINKHOLES and (words[0] != "0" or "." in words[1]):
            self._is_hosts_file = True
            # A machine gives itself a short name beside its full one.
            is_own = any("." not in name for name in words[1:]) and words[0] in ("127.0.0.1", "::1")
            for name in words[1:]:
                if (entry := entry_of(name)) and not (is_own or _is_own_name(name)):
                    self._intake.take(entry, "its hosts lines")
                else:
                    self._intake.set_aside(_OWN_NAME, name)
            return True
        address = entry_of(words[0]) if self._is_hosts_file and all(map(_HOST_NAME.fullmatch, words[1:])) else None
        if address and address.bits and address.first == address.last:
            self._intake.set_aside(_OWN_NAME if is_local(address) else "the hosts file does not block it", words[1])
            return True
        return False

    def _as_range(self, values: list[_Value], words: list[str]) -> list[_Value]:
        """Two addresses are a network if the second is a netmask, or if they are its two ends."""
        if len(values) < 2 or not all(one.entry.bits and one.entry.first == one.entry.last for one in values[:2]):
            return values
        start, end = values[0].entry, values[1].entry
        rest = values[2:]
        span = network_of(start, end.text) if end.text.startswith("255.") else range_of(start, end)
        if span is None or any(one.entry.bits and not one.entry.text.startswith("255.") for one in rest):
            return values
        masked = network_of(start, words[2].lstrip("/")) if words[2:] else None
        has_mask = masked is not None and (masked.first, masked.last) == (span.first, span.last)
        if has_mask or end.text.startswith("255.") or _is_round(span) or (self._has_ranges and _is_narrow(span)):
            # A name beside a range is its owner's.
            return [
                values[0]._replace(entry=span),
                *(one._replace(begins_cell=False) for one in rest if not one.entry.bits),
            ]
        if _is_narrow(span):
            self._intake.doubt(
                "they are read as two addresses; for a range, put `-` between them", span.text.replace("-", " ")
            )
        return values

    def _take(self, values: list[_Value], plain_words: int, leads: bool) -> None:
        """`leads` says that the line begins with a value, which is then an entry whatever follows it."""
        intake, self._is_heading_used = self._intake, True
        lengths = [len(one.entry.text) for one in values if one.entry.kind == "hash"]
        # A sample has one hash of each kind, so a second MD5 beside its SHA-256 is that of its imports.
        is_one_sample = lengths.count(32) == 2 and lengths.count(64) == 1
        has_md5 = has_link = False
        for value in values:
            entry, label = value.entry, value.label or (self._heading if len(values) == 1 and leads else "")
            is_md5 = entry.kind == "hash" and len(entry.text) == 32
            if label and _sets_aside(label, entry):
                intake.set_aside(f"it stands under `{label}`", entry.text)
            elif is_md5 and (_IMPORT_HASH.fullmatch(label.rpartition(": ")[2]) or (is_one_sample and has_md5)):
                intake.take_import_hash(entry, _SOURCE)
            elif entry.kind == "hash" or value.is_defanged:
                self.has_sure_entry, has_md5 = True, has_md5 or is_md5
                intake.take(entry, _SOURCE)
            elif lengths and (entry.may_be_a_file or (value.follows_hash and entry.kind == "domain")):
                intake.set_aside(FILE_NAME, entry.text)
            elif (label and _HOST_LABEL.fullmatch(label) and plain_words < _SENTENCE_WORDS) or (
                value.begins_cell
                and value.is_in_first_run
                and not has_link
                and (leads or plain_words < _SENTENCE_WORDS)
            ):
                self.has_sure_entry |= entry.kind == "addresses"
                intake.take(entry, _SOURCE)
            else:
                intake.set_aside("it stands in a sentence or a remark, and is not defanged", entry.text)
            # A link may itself hold commas.
            has_link |= entry.kind == "link"


def _values_in(cells: list[list[str]]) -> Iterator[_Value]:
    has_value = has_gap = False
    label = ""
    for number, cell in enumerate(cells):
        before: list[str] = []
        begins, follows_hash = True, False
        for word in cell:
            # `C2:bad.example` and `MD5=…` are a label and a value.
            name, _, rest = word.replace("=", ":", 1).partition(":")
            entry = entry_of(word)
            if (entry is None or name == "imphash") and name.isalnum() and (labelled := entry_of(rest)):
                entry, before = labelled, [*before, f"{name}:"]
            if entry is None:
                before.append(word)
                begins, has_gap = False, has_gap or (has_value and not _NO_REMARK.fullmatch(word))
                continue
            if before:
                is_label = before[-1].endswith((":", "=")) or entry.kind == "hash"
                label = " ".join(before[-3:]).strip(" :=*-(") if is_label else ""
                label = "imphash" if _IMPORT_HASH.fullmatch(before[-1].strip(":=*(")) else label
                begins, before = False, []
            yield _Value(entry, is_defanged(word), label, begins, not has_gap, follows_hash)
            has_value, follows_hash = True, follows_hash or entry.kind == "hash"
        if number == 0 and not has_value:
            label = " ".join(cell).strip(" :*")
        elif before:
            label = ""


def _sets_aside(label: str, entry: Entry) -> bool:
    if _ASIDE.fullmatch(label):
        return True
    if entry.kind != "hash":
        return _NO_HOST.fullmatch(label) is not None
    # A longer label may list several kinds of hash.
    return len(words_of(label)) <= 2 and meaning_of(label) is Meaning.OTHER_HASH


def _is_own_name(name: str) -> bool:
    return name.startswith("localhost") or name.endswith(_OWN_ENDINGS)


def _is_round(span: Entry) -> bool:
    """Whether it is a network, or whole blocks of 256, as two unrelated addresses hardly ever are."""
    size = span.last - span.first + 1
    is_network = size & (size - 1) == 0 and span.first % size == 0 and size >= 16
    return is_network or (span.bits == 32 and span.first % 256 == 0 and span.last % 256 == 255)


def _is_narrow(span: Entry) -> bool:
    return span.last - span.first < 1 << span.bits // 2


def _are_ranges(lines: Sequence[str]) -> bool:
    """Whether several lines begin with two addresses, and in each the second lies shortly after the first."""
    pairs = [map(entry_of, found.groups()) for line in lines if (found := _PAIR.match(line[:200].lower()))]
    spans = [start and end and range_of(start, end) for start, end in pairs]
    return len(spans) > 1 and all(span and (_is_narrow(span) or _is_round(span)) for span in spans)
