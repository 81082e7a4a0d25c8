"""The sites of `benchmarks.site`: four days on which the analyst answers, and a later one on which it is judged.

A quiet site has had a month without attacks before them.
"""

import random
import re
from dataclasses import dataclass, field
from functools import cache
from itertools import cycle
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.abuses import abuses
from benchmarks.common import DATA
from feature_spec.day import DAY_SECONDS
from feature_spec.event import Event, base_name
from trainer.datasets.commands import Command, documented, filled_in, is_trained_on, one_liners, start_of
from trainer.datasets.corpus import class_of
from trainer.recordings.labels.table import match_labels, read_labels, recordings_in
from trainer.recordings.reading import events_in, record_events

MONTH, DAYS = 30, 4
LATER_SHARE = 0.4
WRAPPED = 500
_FIRST_DAY = 20_000
# A shell with what stands before its command.
_SHELL = re.compile(r"""(?i)\S*\b(cmd(\.exe)?"? +(/\w +)*/[ck]|(powershell|pwsh)(\.exe)?"?(?= )|sh -c)""")

# A process, as findings and queue items name it: host, PID, the sensor's id and program.
Name = tuple[str, int | None, str, str]


class Truth(NamedTuple):
    """What the analyst knows of a process. Processes with equal `command` count once."""

    is_attack: bool
    command: str
    # Whether no command of its page, or no abuse of its program, occurs on the four days.
    new_source: bool = False
    # Whether it is a harmless command that was started as one of the attacks was.
    is_wrapped: bool = False


class Part(NamedTuple):
    """The events of one command or recording, and the truth of each process in them that is not doubtful."""

    events: list[Event]
    truths: dict[Name, Truth]


@dataclass
class Site:
    """Five periods: the four days, then the later one."""

    month: list[Event] = field(default_factory=list)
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


def name_in_event(event: Event) -> Name:
    """The name of the process that acted."""
    return name_of(event.host, event.pid, event.uid, event.image)


def _start_of_day(day: int) -> float:
    return (_FIRST_DAY + day) * DAY_SECONDS + 600


def on_day(events: list[Event], day: int) -> list[Event]:
    """A recording that is longer than a day is pressed into one."""
    first, last = min((event.time for event in events), default=0), max((event.time for event in events), default=0)
    pace = min(1.0, 80_000 / (last - first + 1))
    return [replace(event, time=_start_of_day(day) + pace * (event.time - first)) for event in events]


def events_of_month(days: list[list[Part]]) -> list[Event]:
    """A part that comes twice runs on another host the second time, or its processes would be the same ones."""
    each = ((day, event) for day, parts in enumerate(days) for part in parts for event in on_day(part.events, day))
    return [replace(event, host=f"{event.host}-{day}") for day, event in each]


def benign_of(part: Part) -> Part:
    """Only its benign processes."""
    benign = {name[:3] for name, truth in part.truths.items() if not truth.is_attack}
    return Part([event for event in part.events if name_in_event(event)[:3] in benign], {})


def benign_days(parts: list[Part]) -> list[list[Part]]:
    """A month of the benign processes of some recordings."""
    days: list[list[Part]] = [[] for _ in range(MONTH)]
    for number, part in zip(range(max(MONTH, len(parts))), cycle(map(benign_of, parts))):
        days[number % MONTH].append(part)
    return days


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
    start = start_of(command, system, number, _start_of_day(MONTH + period) + number, chance)
    site.periods[period].append(Part([start], {name_in_event(start): Truth(command.is_attack, command.text, is_new)}))


def add_wrapped(site: Site, chance: random.Random) -> Site:
    """Adds to the later day some published harmless commands, each started as one of the four days' attacks was.

    They are new to the site, and no model is trained on them.
    """
    parts = [part for period in site.periods[:DAYS] for part in period]
    starts = [(part, event) for part in parts for event in part.events if event.kind == "process_start"]
    attacks = [(part, one) for part, one in starts if part.truths.get(name_in_event(one), Truth(False, "")).is_attack]
    system = "linux" if attacks[0][1].image.startswith("/") else "windows"
    known = {truth.command for period in range(DAYS + 1) for truth in site.truths(period).values()}
    pools = (one_liners() + documented("linux") if system == "linux" else documented("windows"), documented("common"))
    shuffled = (one for pool in pools for one in chance.sample(pool, len(pool)))
    commands = list(dict.fromkeys(one for one in shuffled if not is_trained_on(one) and one.text not in known))
    for number, command in enumerate(commands[:WRAPPED]):
        events = _in_place_of(*chance.choice(attacks), command, system, chance)
        time, host = _start_of_day(MONTH + DAYS) + number, f"wrapped-{number}"
        events = [replace(event, time=time, host=host) for event in events]
        site.periods[DAYS].append(Part(events, {name_in_event(events[-1]): Truth(False, command.text, True, True)}))
    return site


def _in_place_of(part: Part, attack: Event, command: Command, system: str, chance: random.Random) -> list[Event]:
    """The command has the attack's user, parent and grandparent, and its shell if it had one. Those show no signs."""
    if shell := _SHELL.match(attack.command_line):
        image, line = attack.image, f"{shell[0]} {filled_in(command.text, system, 'ann', chance)}"
    else:
        alone = start_of(command, system, 0, 0, chance)
        image, line = alone.image, alone.command_line
    above = (one for one in part.events if one.kind == "process_start" and one.host == attack.host)
    grandparent = next((one.parent_image for one in above if one.uid and one.uid == attack.parent_uid), "")
    parent = Event("other", 0, uid="parent", pid=8, image=attack.parent_image)
    parent.parent_uid, parent.parent_image = ("grandparent", grandparent) if grandparent else ("", "")
    start = Event("process_start", 0, uid="command", pid=12, image=image, command_line=line, user=attack.user)
    return [parent, replace(start, parent_uid=parent.uid, parent_pid=parent.pid, parent_image=parent.image)]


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
    """The month has the benign processes of the four days' recordings."""
    parts = chance.sample(recordings(lab), len(recordings(lab)))
    later = round(LATER_SHARE * len(parts))
    site = Site(events_of_month(benign_days(parts[later:])))
    for number, part in enumerate(parts):
        period = DAYS if number < later else number % DAYS
        site.periods[period].append(part._replace(events=on_day(part.events, MONTH + period)))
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
    jobs, shares = commands[:150], [1 / rank for rank in range(1, 151)]
    for command in chance.choices(jobs, shares, k=6000):
        _add_command(site, _period(chance), command, "linux", chance, False)
    for number, command in enumerate(chance.choices(jobs, shares, k=200 * MONTH)):
        site.month.append(start_of(command, "linux", 50_000 + number, _start_of_day(number // 200) + number, chance))
    return site


# Each with the lab that its starting model is trained without, if any.
SITES = {
    "windows-busy": (windows_busy, None),
    "linux-busy": (linux_busy, None),
    "windows-quiet": (windows_quiet, "otrf"),
    "linux-quiet": (linux_quiet, None),
    "kept-lab": (kept_lab, "splunk"),
}
