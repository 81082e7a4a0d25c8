"""Which kinds of event a site logs. What it has only begun to log is not new for that."""

from typing import NamedTuple

from feature_spec.day import Day, day_of
from feature_spec.event import FILE_CHANGES, Event
from feature_spec.process import Process, Snapshot

# A site that logs one of these has it every day. Other kinds may be missing because nothing of the sort happened.
EVERYDAY_KINDS = FILE_CHANGES | {
    *("file_read", "registry_set", "registry_create", "registry_delete", "network_connect", "dns_query", "module_load"),
    *("process_access", "pipe_create", "pipe_connect", "script_block", "share_access", "directory_access"),
    "ticket_request",
}
# By kind, and whether the program is a Unix one.
_KEYS = {
    (kind, is_unix): f"logged:{'unix' if is_unix else 'windows'}:{kind}"
    for kind in EVERYDAY_KINDS
    for is_unix in (False, True)
}
LOGGING_KEYS = frozenset(_KEYS.values())


class Logged(NamedTuple):
    """One of `LOGGING_KEYS`, and a day with such an event."""

    key: str
    day: Day


def logged_by(event: Event, process: Process) -> Logged:
    """What an event of one of `EVERYDAY_KINDS` shows of the site's logging."""
    return Logged(_KEYS[event.kind, process.who.image[:1] == "/"], day_of(event.time))


def logging_behind(snapshot: Snapshot) -> set[str]:
    """Those of `LOGGING_KEYS` without which its process would have shown less."""
    is_unix = snapshot.who.image[:1] == "/"
    return {_KEYS[kept.kind, is_unix] for kept in snapshot.timeline if kept.kind in EVERYDAY_KINDS}
