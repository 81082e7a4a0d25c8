"""The events of logons, which every log's reader makes here, so that they agree."""

import ipaddress
from typing import Literal

from feature_spec.cache import cached
from feature_spec.event import Event, stand_in_uid

# Each follows the words "logged on".
How = Literal[
    "at the console",
    "over the network",
    "by remote desktop",
    "by SSH",
    "by Kerberos",
    "by NTLM",
    "as a service",
    "as a scheduled job",
    "with other credentials",
]
# Why a logon failed. Only the first two can be a guess.
Why = Literal["wrong password", "unknown account", "locked out", "not allowed", "other"]


def logon_event(
    time: float,
    host: str,
    account: str,
    how: How,
    *,
    why: Why | None = None,
    address: str = "",
    computer: str = "",
    session: str = "",
) -> Event:
    """A logon, or with `why` a failed one. `address` and `computer` are where it came from, as the log gives them."""
    address, computer = other_side(host, address, computer)
    # A source tries many accounts, so its stand-in takes them all.
    uid = stand_in_uid(f"from {address or computer or 'here'}", time)
    detail = f"{how}: {why}" if why else how
    event = Event("logon_failure" if why else "logon", time, host, uid, target=account, detail=detail)
    event.session, event.address, event.computer = session, address, computer
    return event


@cached(4096)
def other_side(host: str, address: str, computer: str) -> tuple[str, str]:
    """An address in its usual spelling, and a name in lower case. Each is empty if it is the host's own or nobody's."""
    name = computer.lstrip("\\").lower()[:255]
    given, named = _address_in(address), _address_in(name)
    name = "" if named else name or ("" if given else address.lower()[:255])
    parsed = given or named
    is_nobodys = parsed is None or parsed.is_loopback or parsed.is_unspecified
    is_own = name.partition(".")[0] in ("-", "?", "localhost", "unknown", host.lower().partition(".")[0])
    return "" if is_nobodys else str(parsed), "" if is_own else name


def _address_in(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        address = ipaddress.ip_address(text.partition("%")[0].strip("[]"))
    except ValueError:
        return None
    return getattr(address, "ipv4_mapped", None) or address
