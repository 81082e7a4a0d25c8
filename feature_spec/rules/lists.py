"""Looks for a list's hashes, domains and addresses in the fields that may hold them."""

import ipaddress
import re
import time
from collections.abc import Collection, Iterator, Mapping

from feature_spec.rules.rule import Check, Condition, Group, Listed, Test
from feature_spec.text.addresses import Address, address_in

# How each field is looked up.
_FIELDS = {
    "hashes": "hashes",
    "hash": "hashes",
    "queryname": "host",
    "destinationhostname": "host",
    "destinationip": "host",
    "commandline": "links",
    "scriptblocktext": "links",
}
# The kinds of record that a list is about.
LIST_CATEGORIES = frozenset(
    {"process_creation", "image_load", "driver_load", "create_stream_hash", "file_executable_detected"}
    | {"dns_query", "network_connection", "ps_script"}
)

_HASH = re.compile(r"\b[0-9a-f]{32,64}\b")
_LINK_HOST = re.compile(r"""(?:://(?:[^\s/@'"]{1,256}@)?|(?<![^\s'"])\\\\)(?:\[([0-9a-f:.]{2,45})\]|([\w.-]{1,253}))""")


def spelt(address: int, bits: int) -> str:
    """An address of so many bits, as `ipaddress` writes it."""
    if bits == 32:
        return f"{address >> 24}.{address >> 16 & 255}.{address >> 8 & 255}.{address & 255}"
    return str(ipaddress.IPv6Address(address))


class Networks:
    """Finds the networks that hold an address, with one look-up for each length of prefix.

    They must be written as `ipaddress` writes them. None is parsed, since a reload would wait for that.
    """

    def __init__(self, networks: Collection[str]) -> None:
        self._known = set(networks)
        # By the bits of an address, the longest first.
        self._lengths: dict[int, list[int]] = {}
        for bits in (32, 128):
            ends = {text[-4:] for text in networks if (":" in text) == (bits == 128)}
            self._lengths[bits] = sorted({int(end.rpartition("/")[2]) for end in ends}, reverse=True)

    def holding(self, address: Address) -> Iterator[str]:
        """Each of them, the smallest first."""
        number, bits = int(address), address.max_prefixlen
        for length in self._lengths[bits]:
            if (text := f"{spelt(number >> bits - length << bits - length, bits)}/{length}") in self._known:
                yield text


def condition_of(list_id: str) -> Condition:
    """What a record must meet to match a list."""
    return Group(False, [Test(field, checks=[Check("listed", list_id, how)]) for field, how in _FIELDS.items()])


class LookUp:
    """One list, ready for use."""

    def __init__(self, listed: Listed) -> None:
        self._listed, self._networks = listed, Networks(listed.networks)

    def entry_in(self, value: str, how: str) -> str:
        """The first entry that a value in lower case holds, or nothing."""
        if how == "hashes":
            return next((one for one in _HASH.findall(value) if one in self._listed.hashes and self._lasts(one)), "")
        hosts = [value] if how == "host" else (address or name for address, name in _LINK_HOST.findall(value))
        return next(filter(None, map(self._entry_for_host, hosts)), "")

    def entry_in_record(self, record: Mapping[str, str]) -> str:
        """The first entry that a record holds, or nothing."""
        found = (self.entry_in(record.get(field, "").lower(), how) for field, how in _FIELDS.items())
        return next(filter(None, found), "")

    def _entry_for_host(self, host: str) -> str:
        if (host[-1:].isdigit() or ":" in host) and (address := address_in(host)):
            if (text := str(address)) in self._listed.addresses and self._lasts(text):
                return text
            return next(filter(self._lasts, self._networks.holding(address)), "")
        name = host[-254:].rstrip(".")
        while name and not (name in self._listed.domains and self._lasts(name)):
            name = name.partition(".")[2]
        return name

    def _lasts(self, entry: str) -> bool:
        """By the clock, since a publisher withdraws an entry from all use."""
        return entry not in self._listed.expiry or time.time() < self._listed.expiry[entry]
