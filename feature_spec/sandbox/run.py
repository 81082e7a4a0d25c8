"""One sandbox run as a reader found it: every process in the guest, with what each did. Its text is raw."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import msgspec

from feature_spec.event import Event, Kind, Sample, base_name, program_name
from feature_spec.overview import Overview, Role
from feature_spec.sign import Level

FIRST_ERROR_STATUS = 0xC0000000
_FIRST_OWN_STATUS, _CLOSED_BY_USER = 0xF0000000, 0xC000013A

# What is no event in itself, but shows a behaviour or an observable. Each line says what `target` and `detail` hold.
Clue = Literal[
    "spawn",  # the command line; the image. `pid` is the new process's, if it is known.
    "tamper",  # a `Step`; the other process's handle. `pid` is that process's, if it is known.
    "copy",  # the source; the copy.
    "wrote_program",  # a file whose content is a program's.
    "opened",  # a file that was there already.
    "sought",  # a file, key, library or window that it looked for, found or not.
    "listed",  # a folder.
    "unresolved",  # a name whose look-up failed.
    "url",  # the URL; the file that it was to be saved as.
    "mutex",  # its name.
    "service",  # the name of a new service; its command.
    "service_stop",  # the name of a service that it stopped, or opened to stop.
    "scheduler",  # the command of a new task, or nothing if the call does not show one.
    "wmi",  # a query or a method.
    "keys",  # "hook", or the code of a key that it polled.
    "code",  # the size of executable memory that it allocated for itself.
    "shellcode",  # a host that was contacted from such memory.
    "encrypted",  # one call that encrypts data.
    "slept",  # the seconds.
    "refused",  # the message that a library could not be run.
    "crash",  # the status code.
]
# `inject` is all of an injection, from a sandbox that logs no calls.
Step = Literal["inject", "write", "write_program", "make_code", "map_code", "unmap", "context", "thread", "apc"]


class GuestEvent(msgspec.Struct, gc=False):
    """One thing that a process did."""

    kind: Kind | Clue
    time: float
    target: str = ""
    detail: str = ""
    pid: int | None = None


@dataclass(eq=False)
class GuestProcess:
    """A process of the guest. A reader gives the first group of fields, and `lineage` the second."""

    start: Event
    acts: list[GuestEvent] = field(default_factory=list)
    # False for one that the sandbox did not watch, and that only another's calls or entries show.
    is_watched: bool = True
    # How many calls the report has of it, and how many of those could and could not be made sense of.
    calls: int = 0
    understood: int = 0
    unreadable: int = 0

    parent: "GuestProcess | None" = None
    children: "list[GuestProcess]" = field(default_factory=list)
    role: Role = "background"
    # The process that injected it.
    injector: "GuestProcess | None" = None
    _by_kind: dict[str, list[GuestEvent]] | None = None

    @property
    def program(self) -> str:
        """Its program's name, in lower case and without `.exe`."""
        return program_name(self.start.image)

    @property
    def name(self) -> str:
        """What to call it."""
        return base_name(self.start.image) or "another process"

    def did(self, *kinds: Kind | Clue) -> Iterator[GuestEvent]:
        """Its acts of some kinds, kind by kind."""
        if self._by_kind is None:
            self._by_kind = defaultdict(list)
            for act in self.acts:
                self._by_kind[act.kind].append(act)
        return (act for kind in kinds for act in self._by_kind.get(kind, ()))

    def keep_acts(self, acts: list[GuestEvent]) -> None:
        """Replace its acts."""
        self.acts, self._by_kind = acts, None

    def written(self) -> Iterator[tuple[GuestEvent, str]]:
        """Each act that put content under a path, with that path."""
        for act in self.did("file_create", "file_write", "file_rename"):
            yield act, act.detail if act.kind == "file_rename" else act.target


@dataclass
class DroppedFile:
    """A file of which the sandbox kept a copy."""

    path: str
    # As `Event.hashes` has them.
    hashes: str
    is_program: bool = False


@dataclass
class Signature:
    """One match of one of the sandbox's own signatures."""

    # The sandbox's name for it, which is the title where it has no other.
    name: str
    title: str
    level: Level
    techniques: tuple[str, ...] = ()
    time: float = 0.0
    names_a_threat: bool = False
    families: tuple[str, ...] = ()
    # Who matched it, as far as the report tells, and the commands, files, keys and hosts that it mentions.
    process: GuestProcess | None = None
    pids: list[int] = field(default_factory=list)
    mentions: list[str] = field(default_factory=list)

    @property
    def subject(self) -> str:
        """The first thing that it mentions."""
        return next(iter(self.mentions), "")


@dataclass
class Traffic:
    """What the guest's network capture shows. It names no process."""

    # Each name that was looked up, with the addresses that it gave.
    names: dict[str, list[str]] = field(default_factory=dict)
    addresses: list[str] = field(default_factory=list)
    urls: list[str] = field(default_factory=list)
    # Names, addresses and URLs that the sandbox knows as harmless, and the guest's name servers.
    harmless: set[str] = field(default_factory=set)

    @cached_property
    def names_of(self) -> dict[str, tuple[str, ...]]:
        """By address: the names that gave it. Ask only once the reader has finished."""
        found: dict[str, dict[str, None]] = defaultdict(dict)
        for name, addresses in self.names.items():
            for address in addresses:
                found[address][name.rstrip(".")] = None
        return {address: tuple(names) for address, names in found.items()}


@dataclass
class Run:
    """All that a reader takes from one report."""

    sample: Sample
    time: float
    # The reader fills in the sandbox's task, machine, errors, opinion and configurations.
    overview: Overview
    # The file's name or the URL as it was submitted.
    submitted: str
    processes: list[GuestProcess] = field(default_factory=list)
    # The sample's first process, if the report says which that is.
    main: GuestProcess | None = None
    # Whether the sandbox records calls, so that a process without any was not properly watched.
    records_calls: bool = True
    # Whether it follows the sample's processes and no others.
    follows_only_sample: bool = False
    # Whether only a summary of the whole guest says what was done.
    is_summary: bool = False
    # The programs of processes that are known only from a listing, by PID.
    programs: dict[int, str] = field(default_factory=dict)
    dropped: list[DroppedFile] = field(default_factory=list)
    traffic: Traffic = field(default_factory=Traffic)
    # Those that describe behaviour.
    signatures: list[Signature] = field(default_factory=list)

    def new_process(
        self, time: float, pid: int | None, image: str, command: str, parent_pid: int | None
    ) -> GuestProcess:
        """Add a process under the next id."""
        start = Event("process_start", time, uid=f"process-{len(self.processes)}", pid=pid, image=image)
        start.command_line, start.parent_pid = command, parent_pid
        self.processes.append(GuestProcess(start))
        return self.processes[-1]


def is_crash(exit_code: int) -> bool:
    """Whether Windows ended a process for an error. Programs give small negative codes themselves."""
    code = exit_code & 0xFFFFFFFF
    return FIRST_ERROR_STATUS <= code < _FIRST_OWN_STATUS and code != _CLOSED_BY_USER


def behaviour(time: float, verb: str, subject: str = "") -> GuestEvent:
    """Something that several calls show together. `specs/indicators/sandbox.yaml` knows it by its first words."""
    return GuestEvent("behaviour", time, f"{verb} {subject}".rstrip())
