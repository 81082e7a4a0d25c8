"""Finds the incidents that one incident's marks lead to, and the moves between them."""

from collections.abc import Iterator
from functools import cache, partial
from typing import NamedTuple

from agent.store import campaigns, incidents
from agent.store.campaigns import Mark, MarkKind
from agent.store.database import Database
from agent.triage.incidents.hubs import is_hub
from agent.triage.incidents.ties import CAUSE_SECONDS, NEAR_SECONDS, TREE_SECONDS, account_name
from feature_spec.processes.network import LEASE_SECONDS
from feature_spec.text.addresses import is_address

# The nearest few on each side are enough, since those have met theirs. But one host may lead to many.
_NEAREST, _LED_TO = 10, 100
# Two hosts' clocks, or two logs' stamps, may be so far apart.
_SKEW_SECONDS = 120


class Edge(NamedTuple):
    """Two linked incidents. If it is a move, that went from the first to the second, as `mark` tells."""

    first: str
    second: str
    mark: Mark
    is_move: bool = False


class Linker:
    """It remembers what it has read, so make a new one once marks or incidents change."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self.incident = cache(partial(incidents.find, database))
        self.marks_of = cache(partial(campaigns.marks_of, database))
        self._is_hub = cache(partial(is_hub, database))

    def edges_of(self, incident_id: str) -> Iterator[Edge]:
        """Those that its own marks give. A move shows in the source of where it led, or the reach of where it began."""
        for mark in self.marks_of(incident_id):
            if mark.kind == "reach":
                yield from self._move_to(mark)
            elif mark.kind == "source":
                yield from self._move_from(mark)
            if mark.kind in ("tool", "destination") or (mark.kind == "source" and not self.is_everybodys(mark)):
                yield from self._sharing(mark)

    def may_lead_to(self, incident_id: str) -> Iterator[str]:
        """The other incidents whose edges may end at this one."""
        for mark in self.marks_of(incident_id):
            # A reach may tell whose an address is.
            reaches = self._around(mark.value, "reach", mark) if mark.kind == "host" else [mark]
            for address in {one.alias for one in reaches if one.kind == "reach" and is_address(one.alias)}:
                yield from (one.incident_id for one in self._around(address, "source", mark, _LED_TO))
            for kind in ("source", "reach") if mark.kind == "host" else ():
                around = self._around(mark.value, kind, mark, _LED_TO)
                seconds = mark.seconds if kind == "source" or mark.value != mark.alias else TREE_SECONDS
                yield from (one.incident_id for one in around if abs(one.time - mark.time) <= seconds)

    def is_everybodys(self, source: Mark) -> bool:
        """Whether it is a hub, or a host that everybody logs on to."""
        is_shared = any(one.is_weak for one in self._hosts_named(self.computer_of(source), source))
        return is_shared or self._is_hub(source.value) or bool(source.alias and self._is_hub(source.alias))

    def computer_of(self, mark: Mark) -> str:
        """The name of the computer that a source or a reach stands for at its time, or nothing if that is unknown."""
        if not is_address(mark.value):
            return mark.value
        claims = sorted(
            (apart, one.alias)
            for one in self._around(mark.value, "host", mark)
            if (apart := abs(one.time - mark.time)) <= LEASE_SECONDS
        )
        # What a logon calls its computer is the caller's own word, so a host's fresh claim goes before it.
        if claims and not (mark.alias and claims[0][0] > TREE_SECONDS):
            # Hosts behind different routers have one address at one time.
            names = {name for apart, name in claims if apart <= claims[0][0] + NEAR_SECONDS}
            return names.pop() if len(names) == 1 else mark.alias
        others = (
            [] if mark.alias else [*self._around(mark.value, "source", mark), *self._around(mark.value, "reach", mark)]
        )
        named = sorted((abs(one.time - mark.time), one.alias) for one in others if one.alias)
        return named[0][1] if named and named[0][0] <= LEASE_SECONDS else mark.alias

    def _around(self, value: str, kind: MarkKind, ours: Mark, most: int = _NEAREST) -> list[Mark]:
        return campaigns.marks_around(self._database, value, kind, ours, most) if value else []

    def _hosts_named(self, name: str, ours: Mark) -> list[Mark]:
        """The marks of the incidents on that host. A rollout is near all that happens on its hosts, so it has none."""
        found = ((one, self.incident(one.incident_id)) for one in self._around(name, "host", ours))
        return [one for one, record in found if record and not record.is_rollout]

    def _is_elsewhere(self, ours: Mark, theirs: Mark) -> bool:
        both = filter(None, map(self.incident, (ours.incident_id, theirs.incident_id)))
        return len({record.host.lower() for record in both}) > 1

    def _sharing(self, mark: Mark) -> Iterator[Edge]:
        """With the nearest earlier incident that has the mark too, and with the nearest later one."""
        sides: set[bool] = set()
        for other in self._around(mark.value, mark.kind, mark):
            is_earlier = (other.time, other.incident_id) < (mark.time, mark.incident_id)
            if is_earlier not in sides and other.incident_id != mark.incident_id and self._is_the_same(mark, other):
                sides.add(is_earlier)
                yield Edge(other.incident_id, mark.incident_id, mark)

    def _is_the_same(self, ours: Mark, theirs: Mark) -> bool:
        apart = abs(ours.time - theirs.time)
        if apart > min(ours.seconds, theirs.seconds):
            return False
        if ours.kind != "source":
            # Two programs that both have hashes are told apart by those.
            return not (ours.is_weak and theirs.is_weak)
        # An address may have been handed out again. Within a day, another name is rather a tool's made-up one.
        return apart <= LEASE_SECONDS or len({self.computer_of(ours), self.computer_of(theirs)} - {""}) < 2

    def _move_from(self, logon: Mark) -> Iterator[Edge]:
        """From the incident that was going on where a logon came from."""
        candidates = []
        for host in self._hosts_named(self.computer_of(logon), logon):
            record = self.incident(host.incident_id)
            assert record is not None
            seconds = min(CAUSE_SECONDS, logon.seconds, host.seconds)
            if self.is_everybodys(logon):
                # From there, only the very account that has just been misused makes a move.
                is_same_account = account_name(host.account) == account_name(logon.account) != ""
                seconds = TREE_SECONDS if is_same_account else -CAUSE_SECONDS
            # What began there a little later is taken for the same attack, noticed late.
            lateness, pause = record.first_time - logon.time, max(0.0, logon.time - record.last_time)
            if lateness <= min(seconds, TREE_SECONDS) and pause <= seconds and self._is_elsewhere(logon, host):
                candidates.append((max(0.0, lateness - _SKEW_SECONDS), pause, record.id))
        if candidates:
            yield Edge(min(candidates)[-1], logon.incident_id, logon, is_move=True)

    def _move_to(self, reach: Mark) -> Iterator[Edge]:
        """To the incidents that began, or whose logon came, just after a finding reached their host."""
        hosts = self._hosts_named(self.computer_of(reach), reach)
        # Everybody connects to a domain controller or a file server.
        for host in [] if reach.is_weak and any(one.is_weak for one in hosts) else hosts:
            record = self.incident(host.incident_id)
            logons = (one for one in self.marks_of(host.incident_id) if one.kind == "source")
            times = [one.time for one in logons if account_name(one.account) == account_name(reach.account) != ""]
            times += [record.first_time] if record else []
            is_next = any(-_SKEW_SECONDS <= time - reach.time <= NEAR_SECONDS for time in times)
            if is_next and self._is_elsewhere(reach, host):
                yield Edge(reach.incident_id, host.incident_id, reach, is_move=True)
