"""Gathers one file's entries, and keeps the account of what was taken from where, and what was left and why."""

import hashlib
import ipaddress
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from agent.presentation import counted
from agent.rules.feeds.entries import Entry, entry_of
from agent.rules.parsed import MAX_LIST_ENTRIES, Note, one_line
from feature_spec.rules.lists import spelt
from feature_spec.rules.rule import Listed
from feature_spec.text.masking import mask_secrets

NEVER = math.inf
NO_ENTRY = "it is not an MD5, SHA-1 or SHA-256 hash, a domain, an address or a network"
FILE_NAME = "it is a file's name"

_EVERYDAY = "private, loopback, link-local and multicast addresses are everyday traffic"
# With so many public addresses, a list is a published one, whose private addresses are somebody else's.
_PUBLISHED_ADDRESSES = 100
_MAX_NAMED_MISTAKES = 5
# A file's own words are part of some reasons and sources.
_MAX_KINDS_OF_NOTE = 30
_WHY_NO_USE = {
    "link": "it is a link to one page, and sensors see only hosts; list its domain if all of it is bad",
    "mail": "it is a mail address",
    "file": FILE_NAME,
    "other hash": "sensors log no hash of its length",
}
_COMMON_HASHES = {
    **{hashlib.new(name, usedforsecurity=False).hexdigest(): "every empty file" for name in ("md5", "sha1", "sha256")},
    **{"0" * length: "whatever a sensor could not hash" for length in (32, 40, 64)},
    "f34d5f2d4577ed6d9ceec516c1f5a744": "every .NET program's imports",
    "dae02f32a21e03ce65412f6e56942daa": "every .NET library's imports",
}
_OWN_NAMES = ("localhost.localdomain", "localhost4.localdomain4", "localhost6.localdomain6")
_MEANT_AS_ENTRY = re.compile(r"(?![\d.]{6,8}\d\d$)[\w\[-][^\s\\.]*\.[^\s\\]*\w|[0-9a-z]{0,8}[0-9a-f]{20}\w*")


class _Block(NamedTuple):
    first: int
    last: int
    is_private: bool


def _blocks(unroutable: str, private: str) -> list[_Block]:
    networks = ((ipaddress.ip_network(text), text in private.split()) for text in f"{unroutable} {private}".split())
    return sorted(_Block(int(one[0]), int(one[-1]), is_private) for one, is_private in networks)


# By the bits of an address. The ranges for documentation are not here, since no host has one.
_LOCAL = {
    32: _blocks(
        "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/3",
        "10.0.0.0/8 100.64.0.0/10 172.16.0.0/12 192.0.0.0/24 192.168.0.0/16 198.18.0.0/15",
    ),
    128: _blocks(
        "::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9 fe80::/10 ff00::/8", "fc00::/7 fec0::/10"
    ),
}


def is_local(entry: Entry) -> bool:
    """Whether it is an address that is not on the Internet."""
    return any(block.first <= entry.first <= block.last for block in _LOCAL.get(entry.bits, ()))


class TooMany(Exception):
    """A file has more entries than the limit."""


class Intake:
    """One file. An allow-list takes even what would be too common in a rule, and may leave nothing out."""

    def __init__(self, is_allow_list: bool = False) -> None:
        self.listed = Listed()
        # The line that is being read, if the file has lines.
        self.line = 0
        # People write lines and tables, and may mean a private address. In a published feed it is a sandbox's.
        self.keeps_private = True
        self.withdrawn = 0
        # Whether it has files' hashes, even if they are not read.
        self.has_samples = False
        self._is_allow_list = is_allow_list
        self._networks: set[str] = set()
        self._taken: dict[str, Counter[str]] = {}
        self._import_hashes: list[tuple[Entry, str, float, int]] = []
        self._private: list[tuple[Entry, str, float, int]] = []
        self._has_whole_private_range = False
        # By kind and reason.
        self._notes: dict[tuple[str, str], Note] = {}
        self._mistakes: list[Note] = []
        self._mistake_count = self._size = 0

    def take(self, entry: Entry, source: str, until: float = NEVER) -> None:
        """Add an entry, unless it could match nothing or would match everywhere."""
        text, listed = entry.text, self.listed
        if entry.kind == "addresses":
            self._take_addresses(entry, source, until)
        elif entry.kind in _WHY_NO_USE:
            self.leave(_WHY_NO_USE[entry.kind], text)
        elif text in _COMMON_HASHES and not self._is_allow_list:
            self.leave(f"it is the hash of {_COMMON_HASHES[text]}", text)
        elif entry.kind == "hash":
            self._add(listed.hashes, "hash", text, source, until)
        elif text in _OWN_NAMES and not self._is_allow_list:
            self.leave("every host calls itself so", text)
        else:
            self._add(listed.domains, "domain", text, source, until)
            if not text.isascii():
                with suppress(UnicodeError):
                    self._add(listed.domains, "domain", text.encode("idna").decode(), source, until)

    def take_import_hash(self, entry: Entry, source: str, until: float = NEVER) -> None:
        """It counts only in a file that lists no file's hash. In any other it describes a sample."""
        self._import_hashes.append((entry, source, until, self.line))

    def take_value(self, value: str, source: str, until: float = NEVER) -> None:
        """Add a text that is meant as one entry."""
        if entry := entry_of(value.strip().lower()):
            self.take(entry, source, until)
        else:
            self.refuse(value)

    def _add(self, entries: set[str], noun: str, text: str, source: str, until: float) -> None:
        expiry = self.listed.expiry
        if text in entries:
            if text in expiry and until > expiry[text]:
                expiry[text] = until
            return
        entries.add(text)
        if until != NEVER:
            expiry[text] = until
        if source not in self._taken:
            source = source if len(self._taken) < _MAX_KINDS_OF_NOTE else "other places"
            self._taken.setdefault(source, Counter())
        self._taken[source][noun] += 1
        self._size += 1
        self._check_size(self._size)

    @staticmethod
    def _check_size(size: int) -> None:
        if size > MAX_LIST_ENTRIES:
            raise TooMany

    def _take_addresses(self, entry: Entry, source: str, until: float) -> None:
        for part in [entry] if self._is_allow_list else self._without_local(entry, source, until):
            self._add_addresses(part, source, until)

    def _add_addresses(self, entry: Entry, source: str, until: float) -> None:
        first, last = entry.first, entry.last
        if first == last:
            self._add(self.listed.addresses, "address", spelt(first, entry.bits), source, until)
        else:
            while first <= last:
                # The largest network that begins here and fits.
                spare = min((first & -first or 1 << entry.bits).bit_length(), (last - first + 1).bit_length()) - 1
                self._add(self._networks, "network", f"{spelt(first, entry.bits)}/{entry.bits - spare}", source, until)
                first += 1 << spare

    def _without_local(self, entry: Entry, source: str, until: float) -> Iterator[Entry]:
        """A firewall's list names what must not come in from outside, while inside it is everyday traffic."""
        first, last = entry.first, entry.last
        if last - first >= 1 << entry.bits - 3:
            self.leave("it covers much of the Internet", entry.text)
            return
        for block in _LOCAL[entry.bits]:
            if block.first > last:
                break
            if block.last < first:
                continue
            low, high = max(first, block.first), min(last, block.last)
            is_most_of_it = 2 * (high - low + 1) > block.last - block.first
            self._has_whole_private_range |= block.is_private and is_most_of_it
            if block.is_private and self.keeps_private and not is_most_of_it:
                self._private.append((entry._replace(first=low, last=high), source, until, self.line))
                self._check_size(len(self._private))
            else:
                self.leave(_EVERYDAY, entry.text)
            if first < block.first:
                yield entry._replace(first=first, last=block.first - 1)
            first = block.last + 1
        if first <= last:
            yield entry if first == entry.first else entry._replace(first=first)

    def _take_private(self) -> None:
        public = len(self.listed.addresses) + len(self._networks)
        is_published = self._has_whole_private_range or public >= max(_PUBLISHED_ADDRESSES, len(self._private))
        for entry, source, until, self.line in self._private:  # noqa: B020
            if is_published:
                self.leave(
                    "it is a private address in a public list; to match it, give it a list of its own", entry.text
                )
            else:
                self.doubt("it is in a private range, so it matches traffic inside your own network", entry.text)
                self._add_addresses(entry, source, until)

    def leave(self, reason: str, value: str) -> None:
        """Note a value that is left out."""
        if self._is_allow_list:
            self.mistake(f"{_shown(value)}: {reason}")
        else:
            self.set_aside(reason, value)

    def set_aside(self, reason: str, value: str) -> None:
        """Note a value that only describes the entries."""
        self._note(Note("unused", "", reason), value)

    def withdraw(self, reason: str, value: str) -> None:
        """Note a value that its own publisher says not to use."""
        self.withdrawn += 1
        self.set_aside(reason, value)

    def doubt(self, reason: str, value: str) -> None:
        """Note a value that is worth a look."""
        self._note(Note("doubtful", "", reason), value)

    def refuse(self, value: str) -> None:
        """Note a text that is no entry. If it looks like a mistyped one, that is a mistake."""
        if looks_mistyped(value):
            self.mistake(f"{_shown(value)}: {NO_ENTRY}")
        else:
            self.leave(NO_ENTRY, value)

    def mistake(self, what: str) -> None:
        """Note something that needs mending."""
        self._mistake_count += 1
        if self._mistake_count <= _MAX_NAMED_MISTAKES:
            self._mistakes.append(Note("broken", "", f"line {self.line}: {what}" if self.line else what))

    def _note(self, note: Note, value: str) -> None:
        if (note.kind, note.reason) not in self._notes and len(self._notes) >= _MAX_KINDS_OF_NOTE:
            note.reason = "for other reasons"
        if known := self._notes.get((note.kind, note.reason)):
            known.count += 1
        else:
            self._notes[note.kind, note.reason] = note
            note.reason = f"line {self.line}: {_shown(value)}" if self.line else _shown(value)

    def finish(self) -> list[Note]:
        """Complete `listed`, and give the notes on all else."""
        self._take_private()
        has_samples = self.has_samples or bool(self.listed.hashes)
        for entry, source, until, self.line in self._import_hashes:  # noqa: B020
            if has_samples:
                self.set_aside("it is a sample's import hash, which harmless programs share", entry.text)
            else:
                self.take(entry, source, until)
        listed = self.listed
        listed.networks = sorted(self._networks)
        listed.expiry = {entry: until for entry, until in listed.expiry.items() if until != NEVER}
        listed.sources = {source: dict(counts) for source, counts in self._taken.items()}
        for (_, reason), note in self._notes.items():
            note.reason += f"{f' and {note.count - 1:,} more' if note.count > 1 else ''}: {reason}"
        if (more := self._mistake_count - _MAX_NAMED_MISTAKES) > 0:
            self._mistakes.append(Note("broken", "", f"and {counted(more, 'more mistake')}"))
        return [*self._mistakes, *self._notes.values()]


def looks_mistyped(value: str) -> bool:
    """Whether a text that is no entry was probably meant as one."""
    return _MEANT_AS_ENTRY.fullmatch(value.strip()[:300].lower()) is not None


def _shown(value: str) -> str:
    text = one_line(mask_secrets(value[:1024]), 1024)
    return f"`{text[:80]}{'…' if text[80:] else ''}`"
