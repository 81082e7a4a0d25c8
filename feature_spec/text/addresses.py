"""Reads IP addresses out of text."""

import ipaddress

from feature_spec.cache import cached

Address = ipaddress.IPv4Address | ipaddress.IPv6Address
_LONGEST = 64


def parse_address(text: str) -> Address | None:
    """The address that a text is. Windows writes some IPv4 addresses as `::ffff:10.0.0.1`."""
    return _parsed(text[:_LONGEST])


@cached(4096)
def _parsed(text: str) -> Address | None:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address


def address_in(text: str) -> Address | None:
    """The same without the interface that a log may name after a `%`."""
    return _parsed(text[:_LONGEST].partition("%")[0])


def is_address(host: str) -> bool:
    """Whether a host is given as an IP address rather than by a name."""
    return parse_address(host) is not None


def is_here(address: Address) -> bool:
    """Whether it is one by which any host speaks of itself."""
    return address.is_loopback or address.is_unspecified


@cached(4096)
def usable_address(text: str) -> str:
    """An address in its usual spelling, or nothing if it is none that a host could be known by."""
    address = address_in(text)
    return "" if address is None or is_here(address) or address.is_multicast else str(address)
