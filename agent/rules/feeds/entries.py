"""What one value of a list is: a hash, a domain, some addresses, or something that no sensor could match."""

import re
from typing import Literal, NamedTuple

from feature_spec.rules.lists import spelt
from feature_spec.text.addresses import address_in
from feature_spec.text.defanging import refanged

Kind = Literal["hash", "domain", "addresses", "other hash", "link", "mail", "file"]

_LONGEST_VALUE = 2048
_HASH = re.compile(r"(?:(?:md5|sha-?1|sha-?256|sha-?512|imphash)[:=])?([0-9a-f]{32,128})")
_DOMAIN = re.compile(r"(?:[\w-]{1,63}\.){1,30}([^\W\d_]{2,24}|xn--[a-z0-9-]{1,59})")
_IPV4 = re.compile(r"(\d{1,3})\.(\d{1,3})\.(\d{1,3})\.(\d{1,3})", re.ASCII)
_WILDCARD = re.compile(r"(?:\d{1,3}\.){1,3}\*(?:\.\*){0,2}|(?:\d{1,3}\.){3}x", re.ASCII)
_BETWEEN_ENDS = re.compile(r"-|~|\.\.\.?")
_SCHEME = re.compile(r"[a-z]{2,8}(?:\[s\])?://(?:[^/@]{1,256}@)?")
_PORT = re.compile(r"\[(.+)\](?::\d{1,5})?|([^:]+):\d{1,5}(?:/(?:tcp|udp))?")
_MAIL = re.compile(r"[^@\s]+@[^@\s]+\.\w+")
# None of these is a top-level domain.
_FILE_ENDING = re.compile(
    "exe|dll|sys|scr|msi|bat|cmd|vb[se]|jse?|wsf|hta|lnk|pif|cpl|ocx|chm|jar|apk|elf|bin|dat|tmp|log|txt|ini|cfg|conf"
    "|json|xml|ya?ml|csv|do[ct][xm]?|xls[xm]?|xll|pptx?|rtf|pdf|rar|t?gz|tar|iso|img|vhd|dmg|pkg|deb|rpm|php|aspx?|jsp"
    "|html?|png|jpe?g|gif|svg|ico|dylib|plist|yar"
)
# These are, so they are taken for a file's only beside its hash.
_SHARED_ENDINGS = (".zip", ".sh", ".py", ".pl", ".so", ".ps", ".rs", ".md", ".mov", ".cab", ".one", ".app", ".run")


class Entry(NamedTuple):
    """A value in lower case. Addresses run from `first` to `last`, as numbers of so many `bits`."""

    kind: Kind
    text: str
    first: int = 0
    last: int = 0
    bits: int = 0

    @property
    def may_be_a_file(self) -> bool:
        """Whether it is a file's name, or a domain that looks like one."""
        return self.kind == "file" or (self.kind == "domain" and self.text.endswith(_SHARED_ENDINGS))


def is_defanged(word: str) -> bool:
    """Whether its author has made it unclickable, which marks it as bad."""
    return "hxxp" in word or refanged(word) != word


def entry_of(value: str) -> Entry | None:
    """What a value in lower case is, with or without the punctuation around it. None for any other text."""
    text = refanged(value[:_LONGEST_VALUE])
    if entry := _entry_of(text):
        return entry
    bare = text.strip("\"'`*<>()[]{}.,;:!?=^“”‘’«»\ufeff\u200b")  # noqa: RUF001
    return _entry_of(bare) if bare != text else None


def _entry_of(text: str) -> Entry | None:
    if "." not in text and (found := _HASH.fullmatch(text)):
        if len(found[1]) in (32, 40, 64):
            return Entry("hash", found[1])
        return Entry("other hash", text) if len(found[1]) in (56, 96, 128) else None
    if entry := _host(text):
        return entry
    if scheme := _SCHEME.match(text):
        host, _, page = text[scheme.end() :].partition("/")
        return Entry("link", text) if page or "?" in host else _host(host)
    host, slash, rest = text.partition("/")
    if slash and (entry := _host(host)):
        if entry.kind == "addresses" and rest.replace(".", "").isdecimal():
            return network_of(entry, rest)
        return Entry("link", text) if rest else entry
    if _MAIL.fullmatch(text):
        return Entry("mail", text)
    return _range(text)


def _host(text: str) -> Entry | None:
    if (":" in text or "[" in text) and (with_port := _PORT.fullmatch(text)):
        text = with_port[1] or with_port[2]
    if address := _address(text):
        return address
    name = text.removeprefix("*").strip(".")
    if found := _DOMAIN.fullmatch(name):
        return Entry("file" if _FILE_ENDING.fullmatch(found[1]) else "domain", name)
    return None


def _address(text: str) -> Entry | None:
    """Feeds pad the parts of an address with zeros, and never mean them as octal."""
    if found := _IPV4.fullmatch(text):
        a, b, c, d = map(int, found.groups())
        number = a << 24 | b << 16 | c << 8 | d
        return Entry("addresses", f"{a}.{b}.{c}.{d}", number, number, 32) if a | b | c | d < 256 else None
    if text.count(":") > 1 and (address := address_in(text)):
        return Entry("addresses", str(address), int(address), int(address), address.max_prefixlen)
    return None


def network_of(address: Entry, mask: str) -> Entry | None:
    """The network around an address, by the length of its prefix or by a netmask."""
    if mask.isascii() and mask.isdecimal() and len(mask) <= 3:
        spare = address.bits - int(mask)
    elif (netmask := _address(mask)) and netmask.bits == address.bits == 32:
        hosts = netmask.first ^ 0xFFFFFFFF
        spare = hosts.bit_length() if hosts & (hosts + 1) == 0 else -1
    else:
        return None
    if spare < 0:
        return None
    first = address.first >> spare << spare
    return Entry("addresses", f"{address.text}/{mask}", first, first + (1 << spare) - 1, address.bits)


def numbered(text: str) -> Entry | None:
    """An IPv4 address that is written as one number."""
    if text.isascii() and text.isdecimal() and len(text) <= 10 and (number := int(text)) < 1 << 32:
        return Entry("addresses", spelt(number, 32), number, number, 32)
    return None


def range_of(start: Entry, end: Entry) -> Entry | None:
    """All the addresses from one to another."""
    if start.kind == end.kind == "addresses" and start.bits == end.bits and start.first <= end.last:
        return Entry("addresses", f"{start.text}-{end.text}", start.first, end.last, start.bits)
    return None


def _range(text: str) -> Entry | None:
    """As `192.0.2.1-192.0.2.9`, `192.0.2.1-9` or `192.0.2.*`."""
    if _WILDCARD.fullmatch(text):
        parts = text.rstrip(".*x").split(".")
        start = _address(".".join([*parts, "0", "0", "0"][:4]))
        return start and network_of(start, str(8 * len(parts)))
    ends = _BETWEEN_ENDS.split(text, maxsplit=1)
    if not ends[1:] or (start := _address(ends[0])) is None:
        return None
    last = ends[1]
    end = _address(f"{start.text.rpartition('.')[0]}.{last}" if last.isdecimal() else last)
    return end and range_of(start, end)
