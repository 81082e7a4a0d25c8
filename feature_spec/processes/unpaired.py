"""A process and its logon may be in two logs. Whichever is read first waits for the other."""

from collections import defaultdict
from collections.abc import Iterable

from feature_spec.process import Process
from feature_spec.processes.packing import Packed

# How many processes that wait for their logon, and how many logons, are kept past their time for a later log.
MAX_UNPAIRED = 200


class Waiting:
    """The processes of one host that wait for their logon."""

    def __init__(self) -> None:
        self._by_session: dict[str, dict[str, None]] = defaultdict(dict)

    def add(self, process: Process) -> None:
        """Have it wait for any of its sessions."""
        for session in process.sessions:
            process.is_unpaired = True
            self._by_session[session][process.who.id] = None

    def remove(self, process: Process) -> None:
        """Undo `add`."""
        process.is_unpaired = False
        for session in process.sessions:
            self._by_session[session].pop(process.who.id, None)
            if not self._by_session[session]:
                del self._by_session[session]

    def take(self, session: str) -> Iterable[str]:
        """The ids of those that have waited for a session. Each must still be removed from its others."""
        return self._by_session.pop(session, ())


def kept_for_a_later_log(expired: Iterable[Process | Packed]) -> set[str]:
    """The ids of the latest that wait for a logon, and of the latest that hold one."""
    unpaired = sorted((one.seen, one.who.id, bool(one.logon)) for one in expired if one.is_unpaired)
    return {one[1] for has in (False, True) for one in [one for one in unpaired if one[2] is has][-MAX_UNPAIRED:]}
