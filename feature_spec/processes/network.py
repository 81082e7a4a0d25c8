"""A host's place in the network, and the computers that a process reached. No feature: it links incidents."""

import msgspec

from feature_spec.cache import cached
from feature_spec.day import DAY_SECONDS
from feature_spec.event import Event, program_name
from feature_spec.knowledge.programs import is_a, is_in
from feature_spec.process import MAX_DESTINATIONS, Network, Process, Reach, is_built_in, plain_account
from feature_spec.text.addresses import parse_address, usable_address
from feature_spec.text.kept_text import keep_text

NETWORK_KINDS = frozenset({"network_connect", "dns_query", "logon", "logon_elsewhere"})
# How long an address is taken to stay with a host after it was last seen there, and how exactly that time is kept.
LEASE_SECONDS, _SEEN_SECONDS = DAY_SECONDS, 600
# Reaching a computer again after this long is a new attempt.
REACH_SECONDS = 600
_MAX_ADDRESSES, _MAX_EVERYDAY, _MAX_SUSPECTS, _CALLERS_OF_A_SERVER = 8, 64, 16, 6
# The ports by which one computer runs something on another.
WAYS_IN = {"22": "by SSH", "135": "by RPC", "139": "by SMB", "445": "by SMB", "3389": "by remote desktop"}
WAYS_IN |= dict.fromkeys(("5985", "5986"), "by WinRM")


class HostNetwork(msgspec.Struct, array_like=True, gc=False):
    """What a host's events have shown of it."""

    # What all its snapshots share.
    shared: Network = Network()
    # The first few computers that logged on to it.
    callers: tuple[str, ...] = ()
    # The latest destinations of its installed programs.
    everyday: tuple[str, ...] = ()
    # Until it has, `around` has nothing to give.
    has_anything: bool = False
    # The account and id of the latest processes with a dual-use sign. The host keeps them even after they have ended.
    suspects: tuple[tuple[str, str], ...] = ()

    def note_suspect(self, process: Process) -> None:
        """It has shown a dual-use sign or worse."""
        suspect = plain_account(process.who.user), process.who.id
        if process.who.user and suspect not in self.suspects and not is_built_in(process.who.user):
            self.suspects = (*self.suspects[1 - _MAX_SUSPECTS :], suspect)

    def suspects_behind(self, event: Event) -> list[str]:
        """An intruder mostly moves on with a program that shows no sign, so that counts for its whole account."""
        account = plain_account(event.user) if event.kind == "logon_elsewhere" else None
        return [id for name, id in self.suspects if name == account]

    def note(self, event: Event, process: Process, source: str) -> bool:
        """Learn from an event of one of `NETWORK_KINDS`. True if the process has reached a computer anew."""
        self.has_anything = True
        if event.kind == "logon":
            self._note_caller(event)
            return False
        if event.kind == "logon_elsewhere":
            how, account = "with other credentials", keep_text(event.target)
            others = filter(None, (event.computer, event.address))
            origin = process.origin_of(event, source)
            reaches = (Reach(event.time, keep_text(one), how, account, origin=origin) for one in others)
            return sum(_add_reach(process, reach) for reach in reaches) > 0
        if event.address and (own := usable_address(event.address)):
            self._note_own(own, event.time)
        if not process.notable and event.target not in self.everyday and _is_everyday(process.who.image, event.target):
            self.everyday = (*self.everyday[1 - _MAX_EVERYDAY :], keep_text(event.target))
        way_in = WAYS_IN.get(event.detail) if event.kind == "network_connect" else None
        other = way_in and usable_address(event.target)
        return bool(way_in and other and _add_reach(process, Reach(event.time, other, way_in, is_connection=True)))

    def _note_own(self, address: str, time: float) -> None:
        known = self.shared.addresses
        if not abs(time - known.get(address, 0.0)) < _SEEN_SECONDS:
            others = [one for one in known.items() if one[0] != address and abs(time - one[1]) < LEASE_SECONDS]
            addresses = dict([*others[1 - _MAX_ADDRESSES :], (address, time)])
            self.shared = msgspec.structs.replace(self.shared, addresses=addresses)

    def _note_caller(self, logon: Event) -> None:
        if self.shared.serves_many or not logon.address:
            return
        self.callers = tuple(dict.fromkeys((*self.callers, keep_text(logon.address))))
        # Only a domain controller logs the tickets that it gives.
        if len(self.callers) >= _CALLERS_OF_A_SERVER or logon.detail == "by Kerberos":
            self.shared, self.callers = msgspec.structs.replace(self.shared, serves_many=True), ()

    def around(self, process: Process) -> Network | None:
        """What a snapshot of one of the host's processes holds."""
        shared = self.shared
        if process.reached or (process.destinations and self.everyday):
            contacted = {part for one in process.destinations for part in (one, one.rpartition(":")[0])}
            everyday = tuple(one for one in self.everyday if one.lower() in contacted)
            return Network(shared.addresses, shared.serves_many, process.reached, everyday)
        return shared if shared.addresses or shared.serves_many else None


def _add_reach(process: Process, reach: Reach) -> bool:
    known = process.reached
    if any(one.other == reach.other and abs(one.time - reach.time) < REACH_SECONDS for one in known):
        return False
    process.reached = (*known[1 - MAX_DESTINATIONS :], reach)
    # A scan must not cost a snapshot for each address.
    return len(known) < MAX_DESTINATIONS or reach.time - known[-1].time > 1


@cached(4096)
def _is_everyday(image: str, destination: str) -> bool:
    """Whether this program's going there shows it to be a proxy, an update server or the like."""
    name = program_name(image)
    if not is_in("common", image) or (name != "svchost" and (is_a("runs_code", name) or is_a("fetches", name))):
        return False
    # A browser goes wherever a link leads.
    address = parse_address(usable_address(destination))
    return not is_a("takes_orders", name) or bool(address and address.is_private)
