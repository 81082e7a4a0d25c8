"""The bounded state of one process, and the snapshots of it that models score. All their text is masked."""

import re
from typing import Any, Literal

import msgspec

from feature_spec.event import Event, Sample, Sensor, base_name

MAX_STORED_COMMAND = 2048
MAX_STORED_TEXT = 260
MAX_STORED_SCRIPT = 12_000
MAX_ANCESTORS = 6
MAX_DESTINATIONS = 32

# What stands between an event's target and its detail, where it is not a comma.
DETAIL_SEPARATORS = {"file_rename": " to ", "registry_set": " = ", "network_connect": ":"}
# The start of the entry that stands for all destinations past the bound.
MORE_DESTINATIONS = "more:"

# A computer's own account, and those that Windows logs on for its services, windows and fonts.
_BUILT_IN = re.compile(r".*\bnt\b.*\\.*|(.*\\)?(system|anonymous logon|(dwm|umfd)-\d+|sshd_\d+|s-1-5-\d+|.*\$(@.*)?)")


class Identity(msgspec.Struct, frozen=True, omit_defaults=True, gc=False, cache_hash=True):
    """Who a process is. `id` is ours and is stable across replays; `uid` is the sensor's."""

    id: str
    uid: str = ""
    pid: int | None = None
    image: str = ""
    command_line: str = ""
    user: str = ""
    started: float | None = None
    original_name: str = ""
    hashes: str = ""
    # Set when `command_line` had to be cut: a digest of all of it, masked, so that two long commands stay apart.
    command_digest: str = ""
    # The id of the container that it runs in, or that it runs.
    container: str = ""
    has_terminal: bool = False

    @property
    def arguments(self) -> str:
        """The command line without the program."""
        command = self.command_line.lstrip()
        if command.startswith('"'):
            return command[1:].partition('"')[2]
        if self.image and command[: len(self.image)].lower() == self.image.lower():
            return command[len(self.image) :]
        return command.partition(" ")[2]


class Origin(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """Where an event was read: the file or topic, and its `line` and `record_id` there.

    Among a process's own events, `source` is empty where it is that of the process's first.
    """

    source: str
    line: int = 0
    record_id: int = 0

    def __str__(self) -> str:
        places = (f"{name} {number}" for name, number in (("line", self.line), ("record", self.record_id)) if number)
        return ", ".join(filter(None, (self.source, *places)))

    def in_full(self, first: "Origin | None") -> "Origin":
        """With its source, given the origin of the process's first event."""
        return self if self.source or first is None else Origin(first.source, self.line, self.record_id)


class KeptEvent(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """An event as a timeline keeps it: masked and cut."""

    time: float
    kind: str
    target: str
    detail: str = ""
    origin: Origin | None = None

    @property
    def text(self) -> str:
        """The target and the detail in one line, for display."""
        if not self.detail:
            return self.target
        return shorten(f"{self.target}{DETAIL_SEPARATORS.get(self.kind, ', ')}{self.detail}")


class Citation(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """The rule or other entry behind an imported sign (see `feature_spec.sign`), as it was when it matched."""

    fact: str
    title: str = ""
    author: str = ""
    techniques: tuple[str, ...] = ()


class Act(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """One time that a process showed a sign, such as one of the services that it installed."""

    fact: str
    example: str
    # Where the example had to be cut: the event's detail, as far as a command is kept, and a digest if that is not all.
    uncut: str = ""
    citation: Citation | None = None


class Logon(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """How an account came to be on a host."""

    time: float
    account: str
    # In words that follow "logged on", such as "by remote desktop".
    how: str
    # Where it came from: an address, and the name that the computer there gave itself. Either may be missing.
    address: str = ""
    computer: str = ""
    has_failed: bool = False
    origin: Origin | None = None

    @property
    def is_a_persons(self) -> bool:
        """Whether it is neither the system's own, nor that of a service or a job."""
        return not (self.how.startswith("as a ") or is_built_in(self.account))

    @property
    def source(self) -> str:
        """Where it came from, or nothing if that was the host itself or is not known."""
        return self.address or self.computer

    @property
    def text(self) -> str:
        """All of it in one line, for display."""
        computer = f" ({self.computer})" if self.address and self.computer else ""
        source = f" from {self.source}{computer}" if self.source else ""
        return f"{self.account} {'failed to log' if self.has_failed else 'logged'} on {self.how}{source}"


class Reach(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A process turned to another computer in a way that could run something there."""

    time: float
    # Its address or its name.
    other: str
    how: str
    account: str = ""
    # Whether the log shows no more than a connection.
    is_connection: bool = False
    # Only where it used an account's credentials.
    origin: Origin | None = None


class Network(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    """What could link a process to an incident on another host. See `feature_spec.processes.network`."""

    # Its host's own, each with when it was last seen to be.
    addresses: dict[str, float] = {}
    # Whether its host is one that everybody connects to, such as a domain controller.
    serves_many: bool = False
    reached: tuple[Reach, ...] = ()
    # Those of its destinations that the host's installed programs use too.
    everyday: tuple[str, ...] = ()

    def adds_to(self, known: "Network | None") -> bool:
        """Whether it names an address, a role or a reach that `known` lacks."""
        known = known or Network()
        has_reached = bool(self.reached) and self.reached[-1] not in known.reached
        return (
            has_reached or self.serves_many > known.serves_many or not self.addresses.keys() <= known.addresses.keys()
        )


PlantKind = Literal["file", "service", "task", "autostart", "injection"]


class Plant(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A file that may be run, the command of a service, task or autostart entry, or an injection's target."""

    kind: PlantKind
    what: str
    pid: int | None = None


class Process(msgspec.Struct, omit_defaults=True, gc=False):
    """All that the table knows of one process."""

    who: Identity
    host: str
    # The id of the process at the top of its tree.
    tree: str
    # Nearest first.
    ancestors: tuple[Identity, ...] = ()
    # The names that the host's index knows this process by.
    keys: tuple[str, ...] = ()
    # When it started, according to each kind of sensor that logged that.
    start_times: dict[Sensor, float] = {}
    exited: bool = False
    # When it last acted, and by whose clock.
    last_time: float = 0.0
    last_sensor: Sensor = "guid"
    # The table's event count when this process last acted. Unlike a clock, no sensor can get it wrong.
    seen: int = 0
    events: int = 0
    # Whether it has done anything that forgetting it would lose.
    notable: bool = False
    facts: dict[str, int] = {}
    examples: dict[str, str] = {}
    # Each extractor's own state (see `observation.state_of`).
    states: dict[str, Any] = {}
    timeline: tuple[KeptEvent, ...] = ()
    # The places in the timeline of the events that newer ones will push out.
    temporary_places: tuple[int, ...] = ()
    # By kind of event: the first targets, which are in the timeline for good.
    sampled: dict[str, tuple[str, ...]] = {}
    # The addresses (with their ports) and names that it contacted, in order.
    destinations: tuple[str, ...] = ()
    # Who sent its events, if that was not the host which they name.
    reporter: str = ""
    planted: tuple[Plant, ...] = ()
    # Of its first event, and of the one that `who.started` is the time of.
    origin: Origin | None = None
    start_origin: Origin | None = None
    # Its different acts that are dual-use or worse, oldest first.
    acts: tuple[Act, ...] = ()
    has_lost_acts: bool = False
    # Each sign in the script whose parts were read last, with that script's id.
    signs_in_script: tuple[tuple[str, str], ...] = ()
    citations: tuple[Citation, ...] = ()
    # The host's id for its logon session, and the logon that began that, where the logs show these.
    session: str = ""
    logon: Logon | None = None
    reached: tuple[Reach, ...] = ()
    # Whether it waits for its logon, or is a logon's stand-in. The other of the two may be in a log that is read later.
    is_unpaired: bool = False

    @property
    def sessions(self) -> list[str]:
        """The ids that a logon may know its session by. Syslog gives only the PID of the sshd that began it."""
        by_pid = [f"pid {who.pid}" for who in self.ancestors if "sshd" in who.image[-13:]]
        return [self.session, *by_pid] if self.session else by_pid

    def origin_of(self, event: Event, source: str) -> Origin:
        """Where an event was read, as this process keeps that."""
        return Origin("" if self.origin and self.origin.source == source else source, event.line, event.record_id)


class Snapshot(msgspec.Struct, omit_defaults=True, gc=False):
    """A process at one point that its own events fix, as one spec sees it."""

    spec: str
    host: str
    who: Identity
    tree: str
    time: float
    facts: dict[str, float]
    ancestors: tuple[Identity, ...] = ()
    examples: dict[str, str] = {}
    timeline: tuple[KeptEvent, ...] = ()
    events: int = 0
    sample: Sample | None = None
    destinations: tuple[str, ...] = ()
    reporter: str = ""
    # True when all that is new is a destination or another target. Only a model that reads words is asked again.
    text_only: bool = False
    planted: tuple[Plant, ...] = ()
    # Of the event that it was taken at. A finding keeps those of the event that raised it.
    origin: Origin | None = None
    script: str = ""
    # See `Zones.gaps` and `Zones.unchecked_log`.
    zone_gaps: dict[str, float] | None = None
    unchecked_log: str = ""
    network: Network | None = None
    acts: tuple[Act, ...] = ()
    # Whether the process has done more acts than are kept.
    has_lost_acts: bool = False
    citations: tuple[Citation, ...] = ()
    # Those of its facts that the event which it was taken at has raised.
    news: tuple[str, ...] = ()
    logon: Logon | None = None
    # The process's `origin` and `start_origin`.
    first_origin: Origin | None = None
    start_origin: Origin | None = None

    def first_act(self, fact: str) -> Act:
        """The first time that the process showed a fact."""
        citation = next((one for one in self.citations if one.fact == fact), None)
        return Act(fact, self.examples.get(fact, ""), "", citation)


def plain_account(account: str) -> str:
    """An account's name without its domain, which logs spell in several ways."""
    return base_name(account).partition("@")[0].lower()


def is_built_in(account: str) -> bool:
    """Whether Windows made the account for itself."""
    return bool(_BUILT_IN.fullmatch(account.lower()))


def shorten(text: str, limit: int = MAX_STORED_TEXT) -> str:
    """The text within a limit. Both ends are kept, since the end of a path says the most."""
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]}…{text[-(limit // 3) + 1 :]}"
