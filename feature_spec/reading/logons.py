"""The events of logons, which every log's reader makes here, so that they agree."""

import re
import zlib
from typing import Literal

from feature_spec.cache import cached
from feature_spec.event import FROM, Event, stand_in_uid
from feature_spec.text.addresses import address_in, is_here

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

# What passes for the name of an account, with any domain. One that is known to be no account's must be plainer.
_NAME = r"(?:[\w.-]{1,64}\\)?(?:%s)\$?(?:@[\w-]+(?:\.[\w-]+)+)?"
_LIKELY_NAME = re.compile(_NAME % r"(?:[^\W\d]|[ .-]){1,32}|[a-z][a-z\d._-]{0,31}|[A-Z][A-Z\d._-]{0,31}|\d{1,10}")
_PLAIN_NAME = re.compile(_NAME % r"[A-Z]?[a-z._-]{1,20}|[A-Z._-]{1,20}|[a-z._-]{1,20}\d{1,2}[a-z._-]{0,20}")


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
    event = Event("logon_failure" if why else "logon", time, host, target=account)
    event.detail, event.user = (f"{how}: {why}", "") if why else (how, account)
    event.session, event.address, event.computer = session, address, computer
    event.uid = stand_in_for(event)
    return event


def stand_in_for(logon: Event) -> str:
    """A source may try any number of names, so one stand-in takes all its failures."""
    account = logon.target[:80] if logon.kind == "logon" else ""
    return stand_in_uid(f"{account}{FROM}{logon.address or logon.computer}", logon.time)


@cached(32768)
def _kept_of_name(name: str, is_unknown: bool) -> str:
    if (_PLAIN_NAME if is_unknown else _LIKELY_NAME).fullmatch(name):
        return name
    # Enough to tell a few names apart, and far too little to find one by.
    return f"(hidden name {zlib.crc32(name.encode(errors='replace')) % 256:02x})"


def typed_account(name: str, *, is_unknown: bool) -> str:
    """What is kept of a name that is, or may be, no account's. People type their password there by mistake."""
    return _kept_of_name(name[:256], is_unknown) if name else "(unknown)"


@cached(4096)
def other_side(host: str, address: str, computer: str) -> tuple[str, str]:
    """An address in its usual spelling, and a name in lower case. Each is empty if it is the host's own or nobody's."""
    name = computer.lstrip("\\").lower()[:255]
    given, named = (address_in(text.strip("[]")) for text in (address, name))
    name = "" if named else name or ("" if given else address.lower()[:255])
    parsed = given or named
    is_nobodys = parsed is None or is_here(parsed)
    is_own = name.partition(".")[0] in ("-", "?", "localhost", "unknown", host.lower().partition(".")[0])
    return "" if is_nobodys else str(parsed), "" if is_own else name
