"""One attempt to log on leaves several records. What is remembered here lets only one of them be its event."""

from typing import ClassVar

import msgspec

from feature_spec.reading.checkpoint import ResumeState

_MOST_REMEMBERED = 256
# sshd gives a client two minutes to log on.
_LONGEST_SECONDS = 600


class Connection(msgspec.Struct, array_like=True, gc=False):
    """What one process has logged so far of a client that tries to log on."""

    time: float
    port: str = ""
    is_of_unknown_account: bool = False
    has_event: bool = False
    # Whether its latest event is of a failure that one more record will tell of.
    is_ahead: bool = False

    def is_told_again(self) -> bool:
        """For a record of one failed password: whether that has its event already."""
        is_again, self.is_ahead, self.has_event = self.is_ahead, False, True
        return is_again


class Connections(ResumeState):
    """The latest connections, oldest first. No name that a client typed is kept."""

    name: ClassVar[str] = "logins"
    spans_messages: ClassVar[bool] = True
    trying: dict[str, Connection] = {}  # noqa: RUF012
    # The open audit sessions that have their event, by host and process.
    sessions: dict[str, str] = {}  # noqa: RUF012
    # The PAM services that ask a directory after pam_unix has failed, by host and service.
    directories: dict[str, str] = {}  # noqa: RUF012

    def of(self, host: str, process: str, time: float, port: str = "") -> Connection:
        """Another port, or a much later time, means that the process's id is in use again."""
        key, trying = f"{host[:255]} {process[:64]}", self.trying
        known = trying.get(key)
        if known and abs(time - known.time) < _LONGEST_SECONDS and (port == known.port or not (port and known.port)):
            known.port = known.port or port
            return known
        trying.pop(key, None)
        while trying and (
            len(trying) >= _MOST_REMEMBERED or abs(time - next(iter(trying.values())).time) >= _LONGEST_SECONDS
        ):
            del trying[next(iter(trying))]
        known = trying[key] = Connection(time, port)
        return known


def is_news(known: dict[str, str], key: str, value: str) -> bool:
    """Note a value in one of the tables of `Connections`. False if it was there."""
    if known.get(key) == value:
        return False
    known[key] = value
    if len(known) > _MOST_REMEMBERED:
        del known[next(iter(known))]
    return True
