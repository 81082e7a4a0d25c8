"""What sites are put together from: the processes of real recordings, and published commands in sessions."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent.grouping import grouped
from feature_spec.history.habits import habits_of
from feature_spec.process import Snapshot
from feature_spec.processes.actors import Actor
from feature_spec.rules.rule_set import RuleSet
from feature_spec.table import ProcessTable
from trainer.datasets.collector import Labeller, Notes
from trainer.datasets.commands import Command, documented, is_trained_on, one_liners
from trainer.datasets.sessions import STARTERS, session
from trainer.recordings.reading import Recording, recorded_name

SPEC = "intrusion"
_PUBLISHED = Notes("commands", "commands")
_COMMANDS_A_SESSION = (1, 1, 1, 2, 3, 4, 6, 10)
# How often each actor runs a published command. Many sensors do not tell a person's shell from any other.
_ACTORS: dict[Actor, int] = {
    "person": 50,
    "unknown": 40,
    "installed": 10,
    "installer": 5,
    "application": 4,
    "script": 1,
}
# A lab with fewer recordings has too little background for a site.
_FEWEST_RECORDINGS = 10
# tldr has few pages for Windows alone, so each comes this many times, in other sessions.
_WINDOWS_ROUNDS = 12
_BEGAN = 1_750_000_000.0

# The snapshots of one process.
Life = list[Snapshot]


class Piece(NamedTuple):
    """The processes of one class in one recording or session."""

    notes: Notes
    system: str
    label: int
    without_rules: list[Life]
    with_rules: list[Life]

    @property
    def shows_a_sign(self) -> bool:
        """Whether one of its processes does, if only by matching a rule."""
        return any(habits_of(life[-1]) for life in self.with_rules)


class Stock(NamedTuple):
    """All that may happen on the hosts of one system."""

    # By lab: the benign processes of each of its recordings.
    backgrounds: dict[str, list[Piece]]
    sessions: list[Piece]
    recorded_attacks: list[Piece]
    typed_attacks: list[Piece]
    rules: RuleSet


def pieces_of(recording: Recording, labeller: Labeller, notes: Notes) -> Iterator[Piece]:
    """A recording's benign processes, and its attacker's."""
    labels = {recorded_name(process): labeller(process) for process, _ in recording.histories(SPEC)}
    is_linux = 2 * sum(one.who.image.startswith("/") for one in recording.snapshots) > len(recording.snapshots)
    for label in sorted({0, 1}.intersection(labels.values()) if recording.snapshots else ()):
        each = (
            [life for process, life in one.histories(SPEC) if labels.get(recorded_name(process)) == label]
            for one in (recording, recording.with_rules or recording)
        )
        yield Piece(notes, "linux" if is_linux else "windows", label, *each)


class _Sessions:
    """Runs sessions, with rules and without."""

    def __init__(self, system: str, rules: RuleSet, chance: random.Random) -> None:
        self._system, self._chance, self._count = system, chance, 0
        self._tables = [ProcessTable([SPEC], rules=one) for one in (None, rules)]

    def piece(self, commands: Sequence[Command], actor: Actor, notes: Notes) -> Piece:
        self._count += 1
        events = session(commands, self._system, actor, self._count, _BEGAN + self._count, self._chance)
        each = (
            [[one] for one in table.observe(events) if one.events == 1 and one.who.uid.startswith("run-")]
            for table in self._tables
        )
        return Piece(notes, self._system, int(commands[0].is_attack), *each)

    def of_published_commands(self) -> Iterator[Piece]:
        """A session keeps to a page or two, though a person may go on to any others."""
        own = (
            documented("windows") * _WINDOWS_ROUNDS if self._system == "windows" else documented("linux") + one_liners()
        )
        commands, chance = list(filter(is_trained_on, own + documented("common"))), self._chance
        actors = [actor for actor in _ACTORS if actor in STARTERS[self._system]]
        for actor in chance.choices(actors, [_ACTORS[one] for one in actors], k=len(commands) // 2):
            size, first = chance.choice(_COMMANDS_A_SESSION), chance.randrange(len(commands))
            goes_on = actor == "person" and chance.random() < 0.5
            chosen = chance.sample(commands, size) if goes_on else commands[first : first + size]
            yield self.piece(chosen, actor, _PUBLISHED)

    def of_attackers_commands(self, attacks: list[Piece]) -> Iterator[Piece]:
        """Each alone, and typed by a person as the published ones are."""
        starts = ((life[0].who, piece.notes) for piece in attacks for life in piece.without_rules)
        for text, notes in {who.command_line: notes for who, notes in starts if who.arguments.strip()}.items():
            yield self.piece([Command(text, "", True)], "person", notes)


def stock_of(recorded: list[Piece], rules: RuleSet, chance: random.Random) -> list[Stock]:
    """One for each system."""
    stocks = []
    for system in STARTERS:
        benign, attacks = ([one for one in recorded if (one.system, one.label) == (system, label)] for label in (0, 1))
        by_lab, sessions = grouped(benign, lambda piece: piece.notes.group), _Sessions(system, rules, chance)
        backgrounds = {lab: pieces for lab, pieces in by_lab.items() if len(pieces) >= _FEWEST_RECORDINGS}
        typed = list(sessions.of_attackers_commands(attacks))
        stocks.append(Stock(backgrounds, list(sessions.of_published_commands()), attacks, typed, rules))
    return stocks
