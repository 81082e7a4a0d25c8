"""A process's wrapping is all that is known of it but what it was told to do. Any command can be put into one.

The commands are only made into events, which a process table then reads like any others.
"""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cache
from typing import Literal, NamedTuple, cast

from msgspec.structs import replace

from feature_spec.event import Event, Kind, base_name
from feature_spec.extractors.words.unstaging import unstaged
from feature_spec.harmless.launchers import Launch, launches_in
from feature_spec.knowledge.bundled import load_bundled
from feature_spec.knowledge.launchers import launchers
from feature_spec.process import Identity, KeptEvent, Snapshot
from feature_spec.table import ProcessTable
from feature_spec.text.words import SAMPLE

_BEGAN = 1_750_000_000.0
# So long that no command counts as the sibling of another.
_SECONDS_APART = 3600
# A launcher within a command may be the attack itself. It counts as wrapping once this many processes have it.
_SHARED_BY = 3
_WINDOWS_PROGRAMS, _LINUX_PROGRAMS = "C:\\Windows\\System32\\", "/usr/bin/"

# Fine-tuning learns from some harmless commands, and the gate tries others.
Use = Literal["learnt", "tried"]


class Wrapping(NamedTuple):
    """A way to start a command. With a `launch`, `who` is given the command; with none, the command takes its place."""

    host: str
    who: Identity
    # Nearest first.
    ancestors: tuple[Identity, ...]
    is_windows: bool
    launch: Launch | None = None
    # What the shell wrote by itself.
    routine: tuple[KeptEvent, ...] = ()

    @property
    def kind(self) -> Hashable:
        """What it has in common with the same wrapping on another host or day."""
        image = self.who.image if self.launch else self.who.image.removesuffix(base_name(self.who.image))
        return image, self.launch, self.who.user, bool(self.routine), tuple(one.image for one in self.ancestors)

    def harmless_commands(self, use: Use) -> list[str]:
        """Those in `specs/harmless/` that fit it."""
        lists = (self.launch and self.launch.takes) or ("windows" if self.is_windows else "linux",)
        return [command for name in lists for command in _harmless(use)[name]]

    def identity_with(self, command: str) -> Identity:
        """The process that runs a command."""
        if self.launch:
            line = f"{_quoted(base_name(self.who.image))} {self.launch.around(command)}"
            return replace(self.who, command_line=line.strip())
        folder, program = self.who.image.removesuffix(base_name(self.who.image)), command.partition(" ")[0]
        return replace(self.who, image=folder + program + (".exe" if self.is_windows else ""), command_line=command)

    def in_words(self, command: str) -> str:
        """A command in this wrapping, for the user."""
        who, parent = self.identity_with(command), base_name(self.ancestors[0].image) if self.ancestors else ""
        started = f" started by {'a sample' if parent == SAMPLE else parent}" if parent else ""
        folder = "" if self.launch else who.image.removesuffix(base_name(who.image))
        return f"`{who.command_line}`{f' in {folder}' if folder else ''}{started}"


# A shell that is opened, and given nothing to do.
_LEFT_OPEN = Launch(takes=("nothing",))


@cache
def _harmless(use: Use) -> dict[str, list[str]]:
    return {name: text.splitlines() for name, text in load_bundled(f"harmless/{use}").items()} | {"nothing": [""]}


@cache
def harmless_acts() -> list[KeptEvent]:
    """What harmless programs write, set and contact."""
    lines = (line.split(" ", 1) for line in _harmless("learnt")["acts"])
    return [KeptEvent(0, kind, *rest.partition("  ")[::2]) for kind, rest in lines]


def wrappings_of_each(snapshots: Iterable[Snapshot]) -> list[list[Wrapping]]:
    """For each of some processes: each way in which a harmless command could have been started as it was."""
    found = [list(_wrappings_of(snapshot)) for snapshot in snapshots]
    shared = Counter(one.launch.through for each in found for one in each if one.launch)
    rare = {through for through, count in shared.items() if through and count < _SHARED_BY}
    return [[one for one in each if not (one.launch and one.launch.through in rare)] for each in found]


def wrappings_in(snapshots: Iterable[Snapshot]) -> list[Wrapping]:
    """One of each kind among some processes' wrappings."""
    return list({one.kind: one for each in wrappings_of_each(snapshots) for one in each}.values())


def _wrappings_of(snapshot: Snapshot) -> Iterator[Wrapping]:
    is_windows = not any(one.image.startswith("/") for one in (snapshot.who, *snapshot.ancestors))
    snapshot = unstaged(snapshot)
    who, ancestors = snapshot.who, snapshot.ancestors
    own, launches = Wrapping(snapshot.host, who, ancestors, is_windows), launches_in(who.image, who.arguments)
    routine = tuple(one for one in snapshot.timeline if re.search(launchers().routine, one.target, re.IGNORECASE))
    yield from (own._replace(launch=launch, routine=routine) for launch in launches)
    if launches and not who.arguments.strip():
        yield own._replace(launch=_LEFT_OPEN, routine=routine)
    if who.image == SAMPLE or (launches and launches[0].starts_child):
        program = replace(who, image=(_WINDOWS_PROGRAMS if is_windows else _LINUX_PROGRAMS) + "program")
        yield own._replace(who=program, ancestors=(who, *ancestors))
    elif who.image and not launches:
        yield own


def common_wrappings() -> Iterator[Wrapping]:
    """Those that nearly every Windows or Linux site has."""
    for user, *commands in launchers().common:
        who, *above = (Identity("", image=one.partition(" ")[0], command_line=one, user=user) for one in commands[::-1])
        yield from _wrappings_of(Snapshot("", "host", who, "", _BEGAN, {}, tuple(above)))


def run_in(wrapping: Wrapping, commands: Sequence[str], spec: str) -> list[Snapshot]:
    """The last snapshot of each command's process. The ancestors show no signs, since those are no wrapping."""
    events, parent = [], Event("other", _BEGAN)
    for number, who in enumerate(reversed(wrapping.ancestors)):
        child = Event("other", _BEGAN, wrapping.host, f"ancestor-{number}", image=who.image)
        events.append(_below(parent, child))
        parent = replace(child, command_line=who.command_line)
    for number, command in enumerate(commands):
        who, time = wrapping.identity_with(command), _BEGAN + _SECONDS_APART * (number + 1)
        actor = Event("other", time, wrapping.host, f"command-{number}", image=who.image)
        start = replace(actor, kind="process_start", command_line=who.command_line, user=who.user)
        events.append(_below(parent, replace(start, container=who.container, has_terminal=who.has_terminal)))
        events += [replace(actor, kind=cast(Kind, one.kind), target=one.target) for one in wrapping.routine]
    last = {snapshot.who.uid: snapshot for snapshot in ProcessTable([spec]).observe(events)}
    return [last[f"command-{number}"] for number in range(len(commands))]


def _below(parent: Event, child: Event) -> Event:
    return replace(child, parent_uid=parent.uid, parent_image=parent.image, parent_command_line=parent.command_line)


def _quoted(name: str) -> str:
    return f'"{name}"' if " " in name else name
