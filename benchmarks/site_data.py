"""The sites of `benchmarks.site`: four days on which the analyst answers, and a later time on which it is judged."""

import random
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.abuses import abuses
from benchmarks.common import DATA
from feature_spec.event import Event, base_name
from trainer.datasets.commands import Command, documented, one_liners, start_of
from trainer.datasets.corpus import class_of
from trainer.recordings.labels.table import match_labels, read_labels, recordings_in
from trainer.recordings.reading import events_in, record_events

DAYS = 4
LATER_SHARE = 0.4
_BEGAN = 1_750_000_000.0

# A process, as findings and queue items name it: host, PID, the sensor's id and program.
Name = tuple[str, int | None, str, str]


class Truth(NamedTuple):
    """What the analyst knows of a process. Processes with equal `command` count once."""

    is_attack: bool
    command: str
    # Whether no command of its page, or no abuse of its program, occurs on the four days.
    new_source: bool = False


class Part(NamedTuple):
    """The events of one command or recording, and the truth of each process in them that is not doubtful."""

    events: list[Event]
    truths: dict[Name, Truth]


@dataclass
class Site:
    """Five periods: the four days, then the later time."""

    periods: list[list[Part]] = field(default_factory=lambda: [[] for _ in range(DAYS + 1)])

    def events(self, period: int) -> list[Event]:
        """All that one period logs."""
        return [event for part in self.periods[period] for event in part.events]

    def truths(self, period: int) -> dict[Name, Truth]:
        """The truth of one period's processes."""
        return {name: truth for part in self.periods[period] for name, truth in part.truths.items()}


def name_of(host: str, pid: int | None, uid: str, image: str) -> Name:
    """A process's name."""
    return host.lower(), pid, uid, base_name(image).lower()


def _period(chance: random.Random) -> int:
    return DAYS if chance.random() < LATER_SHARE else chance.randrange(DAYS)


def _add_commands(site: Site, commands: list[Command], system: str, chance: random.Random) -> None:
    """A quarter of the sources occur only later. The other sources' commands are spread over all periods."""
    sources = sorted({command.source for command in commands})
    only_later = set(chance.sample(sources, len(sources) // 4))
    for command in dict.fromkeys(commands):
        is_new = command.source in only_later
        period = DAYS if is_new or chance.random() < 0.2 else chance.randrange(DAYS)
        _add_command(site, period, command, system, chance, is_new)


def _add_command(site: Site, period: int, command: Command, system: str, chance: random.Random, is_new: bool) -> None:
    number = sum(map(len, site.periods))
    start = start_of(command, system, number, _BEGAN + 86400 * period + number, chance)
    name = name_of(start.host, start.pid, start.uid, start.image)
    site.periods[period].append(Part([start], {name: Truth(command.is_attack, command.text, is_new)}))


@cache
def recordings(lab: str) -> list[Part]:
    """A lab's Windows recordings, each on hosts of its own, cut down to the events that Vedette keeps of a process."""
    parts, labels = [], read_labels()
    for number, (name, path) in enumerate(recordings_in(DATA).items()):
        if not name.startswith(lab) or "/linux/" in name:
            continue
        events = events_in(path)
        processes = [one for one in record_events(events, "intrusion").processes.values() if one.events]
        known = match_labels(name, labels.get(name, {}), processes)
        kept = {(one.who.pid, action.kind, action.time) for one in processes for action in one.timeline}
        events = [one for one in events if one.kind == "process_start" or (one.pid, one.kind, one.time) in kept]
        truths = {
            name_of(f"r{number}-{one.host}", one.who.pid, one.who.uid, one.who.image): Truth(
                known.get(one.who.id) == "attack", (one.who.command_line or one.who.image).lower()
            )
            for one in processes
            if class_of(known, one) is not None
        }
        parts.append(Part([replace(event, host=f"r{number}-{event.host}") for event in events], truths))
    return parts


def _lab(lab: str, chance: random.Random) -> Site:
    site, parts = Site(), chance.sample(recordings(lab), len(recordings(lab)))
    later = round(LATER_SHARE * len(parts))
    for number, part in enumerate(parts):
        site.periods[DAYS if number < later else number % DAYS].append(part)
    return site


def windows_quiet(chance: random.Random) -> Site:
    """OTRF's lab as it was recorded: attacks over Windows' own background, and no people."""
    return _lab("otrf", chance)


def kept_lab(chance: random.Random) -> Site:
    """Splunk's Windows range as it was recorded. Nothing was tuned on it as a site."""
    return _lab("splunk", chance)


def windows_busy(chance: random.Random) -> Site:
    """Administrators run tldr's Windows examples and common tools. The attacks are LOLBAS's."""
    site = Site()
    commands = documented("windows") + chance.sample(documented("common"), 1200)
    _add_commands(site, commands + abuses("windows"), "windows", chance)
    return site


def linux_busy(chance: random.Random) -> Site:
    """Administrators run NL2Bash's one-liners and tldr's Linux examples. The attacks are GTFOBins'."""
    site = Site()
    _add_commands(site, one_liners() + chance.sample(documented("linux"), 2000) + abuses("linux"), "linux", chance)
    return site


def linux_quiet(chance: random.Random) -> Site:
    """Servers repeat 150 jobs, a few of them often, and see some ten new commands a day. The attacks are GTFOBins'."""
    site, commands = Site(), chance.sample(one_liners() + documented("linux"), 220)
    _add_commands(site, commands[150:] + abuses("linux"), "linux", chance)
    for command in chance.choices(commands[:150], [1 / rank for rank in range(1, 151)], k=6000):
        _add_command(site, _period(chance), command, "linux", chance, False)
    return site


# Each with the lab that its starting model is trained without, if any.
SITES = {
    "windows-busy": (windows_busy, None),
    "linux-busy": (linux_busy, None),
    "windows-quiet": (windows_quiet, "otrf"),
    "linux-quiet": (linux_quiet, None),
    "kept-lab": (kept_lab, "splunk"),
}
