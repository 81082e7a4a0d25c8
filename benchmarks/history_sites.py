"""The sites of `benchmarks.history`: a month without attacks, and then a day on which they are judged."""

import json
import lzma
import random
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.abuses import abuses, quoted_by_attack
from benchmarks.common import DATA
from benchmarks.site_data import (
    LATER_SHARE,
    MONTH,
    Name,
    Part,
    Truth,
    benign_days,
    benign_of,
    events_of_month,
    name_in_event,
    name_of,
    on_day,
    recordings,
)
from feature_spec.event import Event
from feature_spec.processes.actors import Actor
from trainer.datasets.commands import Command, documented, is_trained_on, one_liners
from trainer.datasets.corpus import radar_labeller
from trainer.datasets.sessions import session
from trainer.recordings.reading import events_in, record_events

_numbers = count()


class Site(NamedTuple):
    """The events of the month and of the later day, and the truth of the later day's processes."""

    month: list[Event]
    later: list[Event]
    truths: dict[Name, Truth]


def _site(days: list[list[Part]], later: list[Part]) -> Site:
    truths = {name: truth for part in later for name, truth in part.truths.items()}
    return Site(events_of_month(days), [event for part in later for event in on_day(part.events, MONTH)], truths)


def _lab(parts: list[Part], more_attacks: list[Part], chance: random.Random) -> Site:
    """The month has the benign processes of some recordings, and the later day all of the others."""
    parts = chance.sample(parts, len(parts))
    cut = round(LATER_SHARE * len(parts))
    return _site(benign_days(parts[cut:]), parts[:cut] + more_attacks)


def _run(commands: list[Command], system: str, chance: random.Random, actor: Actor = "person") -> Part:
    events = session(commands, system, actor, next(_numbers) % 9000, 0, chance)
    events = [replace(event, host=f"{system}-{number}") for number in [next(_numbers)] for event in events]
    each = zip(events[1:], commands, strict=True)
    return Part(events, {name_in_event(event): Truth(command.is_attack, command.text) for event, command in each})


def _each_alone(commands: list[Command], system: str, chance: random.Random) -> list[Part]:
    return [_run([command], system, chance) for command in dict.fromkeys(commands)]


def _left_out(commands: list[Command]) -> list[Command]:
    return [command for command in dict.fromkeys(commands) if not is_trained_on(command)]


def _recording(events: list[Event], is_attack: Callable[..., int | None]) -> Part:
    truths = {
        name_of(one.host, one.who.pid, one.who.uid, one.who.image): Truth(
            bool(label), (one.who.command_line or one.who.image).lower()
        )
        for one in record_events(events, "intrusion").processes.values()
        if one.events and (label := is_attack(one)) is not None
    }
    return Part(events, truths)


@cache
def _desktop_runs() -> list[Part]:
    """RADAR's Windows 11 desktop, without the ransomware and without what it does to files."""
    parts = []
    for number, path in enumerate(sorted((DATA / "sysmon/radar").glob("*.csv*"))):
        events = [replace(one, host=f"desk-{number}") for one in events_in(path) if not one.kind.startswith("file_")]
        label = radar_labeller(path)
        part = _recording(events, lambda process, label=label: None if label(process) != 0 else 0)
        parts.append(part._replace(events=benign_of(part).events))
    return parts


def _server() -> Part:
    labels = json.loads(lzma.decompress((DATA / "server/labels.json.xz").read_bytes()))
    classes = {"benign": 0, "attack": 1, "malicious": 1}
    return _recording(events_in(DATA / "server/events.jsonl.xz"), lambda one: classes.get(labels.get(one.who.uid)))


def lab(chance: random.Random) -> Site:
    """OTRF's Windows hosts as they were recorded."""
    return _lab(recordings("otrf"), [], chance)


def desktop(chance: random.Random) -> Site:
    """RADAR's desktop. The attacks are eqllib's recordings, and ATT&CK's quotations as a person would type them."""
    return _lab(
        _desktop_runs(), recordings("eqllib") + _each_alone(quoted_by_attack("windows"), "windows", chance), chance
    )


def servers(chance: random.Random) -> Site:
    """Linux servers repeat 150 jobs, a few of them often, and get ten new commands a week. GTFOBins has the attacks."""
    commands = chance.sample(_left_out(one_liners() + documented("linux")), 250)
    jobs, ranks = [(one, chance.random()) for one in commands[:150]], [1 / rank for rank in range(1, 151)]

    def work(runs: int) -> list[Part]:
        chosen = chance.choices(jobs, ranks, k=runs)
        return [_run([job], "linux", random.Random(seed), "unknown") for job, seed in chosen]

    visits = [
        [_run(commands[150 + day : 160 + day], "linux", chance)] * (day % 10 in (0, 7)) for day in range(MONTH + 1)
    ]
    days = [work(200) + visits[day] for day in range(MONTH)]
    return _site(days, work(3000) + visits[MONTH] + _each_alone(abuses("linux"), "linux", chance))


def _busy(commands: list[Command], system: str, chance: random.Random) -> Site:
    """A quarter of the pages or programs come only on the later day, with a fifth of the other commands."""
    sources = sorted({command.source for command in commands})
    only_later, days = set(chance.sample(sources, len(sources) // 4)), [[] for _ in range(MONTH + 1)]
    for command in commands:
        is_later = command.source in only_later or chance.random() < 0.2
        for day in [MONTH] if is_later else chance.sample(range(MONTH), chance.choice([1, 1, 2, 5])):
            days[day].append(_run([command], system, chance))
    return _site(days[:MONTH], days[MONTH] + _each_alone(abuses(system), system, chance))


def windows_busy(chance: random.Random) -> Site:
    """Administrators run tldr's Windows examples and common tools. The attacks are LOLBAS's."""
    return _busy(
        _left_out(documented("windows")) + chance.sample(_left_out(documented("common")), 1200), "windows", chance
    )


def linux_busy(chance: random.Random) -> Site:
    """Administrators run NL2Bash's one-liners and tldr's Linux examples. The attacks are GTFOBins'."""
    return _busy(_left_out(one_liners() + documented("linux")), "linux", chance)


def kept(chance: random.Random) -> Site:
    """Splunk's Windows range as it was recorded. On the later day, the `server` recording joins it."""
    return _lab(recordings("splunk"), [_server()], chance)


# Each with whether it is busy, and the labs that its model is trained without.
SITES = {
    "lab": (lab, False, ("otrf",)),
    "desktop": (desktop, False, ("radar", "eqllib")),
    "servers": (servers, False, ()),
    "windows-busy": (windows_busy, True, ()),
    "linux-busy": (linux_busy, True, ()),
    "kept": (kept, False, ("splunk",)),
}
