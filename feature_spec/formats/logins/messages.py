"""The logons in the messages of sshd, login, su, sudo and PAM's modules.

A client chooses the name in a failure. So the source is read from the message's end, which is the program's own.
"""

import re
from typing import NamedTuple

from feature_spec.event import Event
from feature_spec.formats.logins.connections import Connections, is_news
from feature_spec.formats.logins.programs import HOW_BY_PROGRAM, how_through
from feature_spec.reading.logons import How, Why, logon_event, typed_account


class Attempt(NamedTuple):
    """What one message says."""

    account: str
    how: How
    why: Why | None = None
    source: str = ""
    port: str = ""
    tries: int = 1
    # Whether it tells of a whole connection, whose passwords have messages of their own.
    is_summary: bool = False
    # For a failure that one of PAM's modules logged: the service, and the module.
    service: str = ""
    module: str = ""


_LONGEST_MESSAGE = 2048
# A connection may try six passwords by default.
_MOST_REPEATS = 100
_REPEATED = re.compile(r"message repeated (\d{1,9}) times: \[ ?(.*?) ?\]")
_FROM = r" from (?P<source>\S+) port (?P<port>\d{1,5})"
_PEER = r" (?P<source>\S+) port (?P<port>\d{1,5})"
_WHO = r"(?:(?P<unknown>invalid|illegal) user ?)?(?P<account>.*)"
_ENDED_BY = r"(?:(?P<unknown>invalid)|authenticating) user "
# By a message's first word. A key that was only offered is no attempt, and nor is the method `none`.
_OF_SSHD = {
    word: re.compile(pattern)
    for words, pattern in {
        # A certificate's id may follow, so here the first source counts. The account exists.
        "Accepted": rf"\S+ \S+ for (?P<account>.+?){_FROM} ssh\d(?::.*)?",
        # PAM's prompts have this message for each failure only if the account is unknown, and `error:` otherwise.
        "Failed": rf"\S+ (?:password|keyboard-interactive(?!/pam for (?!invalid user))\S*) for {_WHO}{_FROM} ssh\d",
        "error:": r"\S+ PAM: [Aa]uthentication (?:failure|error) for (?!illegal user)(?P<account>.+?) "
        r"from (?P<source>\S+)(?: via \S+)?",
        "Invalid Illegal": r"(?P<unknown>\S+) user (?P<account>.*) from (?P<source>\S+)(?: port (?P<port>\d{1,5}))?",
        "Connection": rf"\S+ (?:closed|reset) by {_ENDED_BY}(?P<account>.*){_PEER} \[preauth\]",
        "Disconnected": rf"\S+ from {_ENDED_BY}(?P<account>.*){_PEER} \[preauth\]",
        # Its other reasons quote the client, after a colon.
        "Disconnecting": rf"\S+ {_ENDED_BY}(?P<account>[^:]*){_PEER}: Too many authentication failures \[preauth\]",
    }.items()
    for word in words.split()
}
_SESSION = re.compile(
    r"pam_unix\((?P<service>[\w.-]{1,64}):session\): session opened for user (?P<account>.+?)(?:\(uid=\d+\))? "
    r"by \S*\(uid=(?P<caller>\d+)\)"
)
_MODULE = re.compile(
    r"(?:pam_(?P<module>unix|sss)\((?P<service>[\w.-]{1,64}):auth\): authentication (?P<outcome>failure|success)"
    # pam_unix logs only a connection's first failure at once.
    r"|PAM (?P<more>\d{1,3}) more authentication failures?); "
    r"logname=.* rhost=(?P<source>\S*)(?: +user=(?P<account>.*))?"
)
# These give their own verdicts, whichever of PAM's modules they have asked.
_VERDICTS = {
    "login": re.compile(
        r"FAILED LOGIN (?:\(\d+\) on '[^']*'(?: from '(?P<source>[^']*)')? FOR '|\d+ FROM \S+ FOR )"
        r"(?P<account>.*?)'?, (?P<reason>[^,]*)"
    ),
    "su": re.compile(r"FAILED (?:SU \(to |su for )(?P<account>[^\s)]+).*"),
    "sudo": re.compile(r"(?P<account>[^\s:]+) : (?P<count>\d{1,3}) incorrect password attempts? ;.*"),
}
_HAS_VERDICT = frozenset({"sshd", "login", "remote", "su", "su-l", "sudo", "sudo-i"})


def attempt_in(program: str, message: str) -> Attempt | None:
    """None for a message that tells of no attempt, or that only repeats what another does."""
    if len(message) > _LONGEST_MESSAGE:
        return None
    if message.startswith("message repeated") and (repeated := _REPEATED.fullmatch(message)):
        attempt = attempt_in(program, repeated[2])
        return attempt and attempt._replace(tries=min(attempt.tries * int(repeated[1]), _MOST_REPEATS))
    if HOW_BY_PROGRAM.get(program) == "by SSH":
        return _of_sshd(message)
    if message.startswith(("pam_", "PAM ")):
        return _of_session(message) or _of_module(program, message)
    return _of_verdict(program, message)


def _of_sshd(message: str) -> Attempt | None:
    word = message.partition(" ")[0]
    if not (word in _OF_SSHD and (found := _OF_SSHD[word].fullmatch(message))):
        return None
    parts, is_password = found.groupdict(""), word in ("Failed", "error:")
    why: Why | None = "unknown account" if parts.get("unknown") else "wrong password" if is_password else "other"
    why = None if word == "Accepted" else why
    return Attempt(parts["account"], "by SSH", why, parts["source"], parts.get("port", ""), 1, not is_password)


def _of_session(message: str) -> Attempt | None:
    found = _SESSION.fullmatch(message)
    if found is None:
        return None
    how = HOW_BY_PROGRAM.get(found["service"])
    # Root needs no password for `su`, and `sudo` opens a session for each command.
    is_switch = found["service"] in ("su", "su-l") and found["caller"] != "0"
    is_logon = how and (is_switch or how in ("at the console", "by remote desktop"))
    return Attempt(found["account"], how) if how and is_logon else None


def _of_module(program: str, message: str) -> Attempt | None:
    found = _MODULE.fullmatch(message)
    if found is None or (service := found["service"] or program) in _HAS_VERDICT:
        return None
    # A name stands on either side of the source, so if one poses as a source, neither can be believed.
    source = found["source"] if message.count(" rhost=") == 1 else ""
    how, account = how_through(service, bool(found["source"])), found["account"] or ""
    why: Why = "wrong password" if account else "unknown account"
    count = min(int(found["more"] or found["outcome"] == "failure"), _MOST_REPEATS)
    return Attempt(account, how, why, source, "", count, False, service, found["module"] or "unix")


def _of_verdict(program: str, message: str) -> Attempt | None:
    if not (program in _VERDICTS and (found := _VERDICTS[program].fullmatch(message))):
        return None
    parts = found.groupdict("")
    is_nameless = parts["account"] in ("UNKNOWN", "(unknown)")
    why: Why = "unknown account" if is_nameless or "not known" in parts.get("reason", "") else "wrong password"
    source, count = parts.get("source", ""), min(int(parts.get("count", 1)), _MOST_REPEATS)
    return Attempt("" if is_nameless else parts["account"], how_through(program, bool(source)), why, source, "", count)


def events_of(attempt: Attempt, time: float, host: str, pid: str, connections: Connections) -> list[Event]:
    """An event for each try that has none yet."""
    account, how, why, source, port, count = attempt[:6]
    if why is None:
        # `su` goes on in its caller's session.
        session = f"pid {pid}" if pid and how != "with other credentials" else ""
        return [logon_event(time, host, account, how, address=source, session=session) for _ in range(count)]
    if attempt.module:
        count = _count_of_module(attempt, host, connections)
    elif how == "by SSH":
        connection = connections.of(host, pid or f"{source} {port}", time, port)
        connection.is_of_unknown_account |= why == "unknown account"
        why = "unknown account" if connection.is_of_unknown_account else why
        if not attempt.is_summary:
            count -= connection.is_told_again()
        elif connection.has_event:
            return []
        else:
            connection.has_event, connection.is_ahead = True, why == "unknown account"
    if why == "unknown account" or attempt.module == "sss":
        account = typed_account(account, is_unknown=why == "unknown account")
    return [logon_event(time, host, account, how, why=why, address=source) for _ in range(count)]


def _count_of_module(attempt: Attempt, host: str, connections: Connections) -> int:
    """Where a directory is asked next, pam_unix fails even for the right password. Its first failure has counted."""
    key = f"{host[:255]} {attempt.service}"
    if attempt.module == "unix":
        return 0 if key in connections.directories else attempt.tries
    return attempt.tries - is_news(connections.directories, key, attempt.module)
