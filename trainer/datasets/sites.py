"""Sites that are put together from real recordings and published commands, and lived through day by day.

Each process keeps its true label. Only its day, its host and what went before it are chosen here, and the history that
it is then given comes from the same code as in the agent.
"""

import random
from functools import cache
from itertools import product
from typing import Literal, NamedTuple, get_args

from msgspec.structs import replace

from feature_spec.day import DAY_SECONDS
from feature_spec.extractors.history import Seen, seen_in, without_history
from feature_spec.history.habits import habits_of
from feature_spec.history.history import History
from feature_spec.process import Snapshot
from feature_spec.spec import load_spec
from trainer.datasets.collector import Collector
from trainer.datasets.stock import SPEC, Piece, Stock
from trainer.recordings.reading import recorded_name

_DAYS = 50
# Kinds of site: how many sessions that show a sign it sees in a day, and how many attacks are tried on it. More attacks
# buy more false alarms. A quiet site has some to spare, and a very busy one may have a few in its many commands.
_KINDS = ((0, 7), (0, 7), (0.05, 7), (0.1, 5), (0.3, 1), (0.6, 1), (1, 1), (2, 1), (4, 2), (8, 3))
# Until then fewer attacks are tried, since too little is known to spend false alarms on.
_SETTLED_FROM_DAY = 20
_RECORDINGS_A_DAY, _MOST_JOBS = 2, 8
# So many processes are also learnt from as if their site had no history.
_SHARE_WITHOUT_HISTORY = 0.3
# Most rows are of acts that have been seen on this many days. Of those, whatever their label, this share is kept.
_OFTEN_SEEN, _SHARE_OF_OFTEN_SEEN = 4, 0.2
# On so many days an intruder settles in, and then he does the same on up to so many more.
_SHARE_WITH_INTRUDER, _LONGEST_STAY = 0.05, 4
# The most processes that one attack brings to a site, so that a long test suite counts as one intrusion.
_PROCESSES_AN_ATTACK = 6


# Vedette's indicators were written with these labs in view, so there a rule seldom shows what they miss. Elsewhere it
# does. So some sites know an act only by the rules up to medium.
Knowledge = Literal["indicators", "indicators and rules", "lesser rules"]


class _Job(NamedTuple):
    piece: Piece
    host: int
    first_day: int
    days_apart: int


class _Site:
    """One lab's background, with jobs, people's sessions and every lab's attacks."""

    def __init__(
        self, collector: Collector, stock: Stock, lab: str, knowledge: Knowledge, chance: random.Random
    ) -> None:
        self._collector, self._stock, self._lab, self._chance = collector, stock, lab, chance
        self._knowledge, self._has_rules = knowledge, knowledge != "indicators"
        self._hosts, self._history = chance.choice([1, 3, 12]), History()
        self._history.watch(stock.rules if self._has_rules else None)
        self.histories: list[Seen] = []

    def live(self, sessions: list[Piece], sessions_a_day: float, most_tries: int) -> None:
        """Go through all the days."""
        chance, stock = self._chance, self._stock
        recordings = stock.backgrounds[self._lab]
        recordings = chance.sample(recordings, chance.randint(3, len(recordings)))
        ranks = [1 / rank for rank in range(1, len(recordings) + 1)]
        jobs = [self._job(piece) for piece in chance.sample(sessions, chance.randint(0, _MOST_JOBS))]
        intruder, leaves = stock.recorded_attacks[0], 0
        for day in range(_DAYS):
            # The recordings are in the data with no history already, so a fluke in one is not learnt a hundred times.
            for piece in chance.choices(recordings, ranks, k=_RECORDINGS_A_DAY):
                self._run(piece, day, chance.randrange(self._hosts), 0)
            for piece in chance.choices(sessions, k=int(sessions_a_day) + (chance.random() < sessions_a_day % 1)):
                self._run(piece, day, chance.randrange(self._hosts), _SHARE_WITHOUT_HISTORY)
            for job in jobs:
                if day >= job.first_day and (day - job.first_day) % job.days_apart == 0:
                    self._run(job.piece, day, job.host, _SHARE_WITHOUT_HISTORY)
            tries = max(1, most_tries * min(day, _SETTLED_FROM_DAY) // _SETTLED_FROM_DAY)
            # Each of these is tried against the history alone, as if it were the only one.
            for attacks in (stock.recorded_attacks, stock.typed_attacks):
                for piece in chance.choices(attacks, k=tries):
                    self._run(piece, day, chance.randrange(self._hosts), _SHARE_WITHOUT_HISTORY / tries, False)
            if day >= leaves and chance.random() < _SHARE_WITH_INTRUDER:
                intruder, leaves = chance.choice(stock.recorded_attacks), day + 1 + chance.randint(0, _LONGEST_STAY)
            for _ in range(tries if day < leaves else 0):
                self._run(intruder, day, 0, 0)

    def _job(self, piece: Piece) -> _Job:
        """Most are daily, and one in ten is set up while the site is watched."""
        chance = self._chance
        first_day = chance.randrange(_DAYS) if chance.random() < 0.1 else 0
        return _Job(piece, chance.randrange(self._hosts), first_day, chance.choice([1, 1, 7]))

    def _run(self, piece: Piece, day: int, host: int, share_without_history: float, is_remembered: bool = True) -> None:
        lives = piece.with_rules if self._has_rules else piece.without_rules
        if piece.label and len(lives) > _PROCESSES_AN_ATTACK:
            lives = self._chance.sample(lives, _PROCESSES_AN_ATTACK)
        notes = piece.notes._replace(site=self._lab, rules="on" if self._has_rules else "off")
        for life in lives:
            snapshots = [_moved(one, day, host, is_remembered) for one in life]
            if self._knowledge == "lesser rules":
                for one in snapshots:
                    one.facts = {
                        fact: count for fact, count in one.facts.items() if _needs_no_more_than_lesser_rules(fact)
                    }
            self._history.take(snapshots)
            if habits_of(snapshots[-1]):
                process, facts = recorded_name(life[-1]), snapshots[-1].facts
                seen = seen_in(facts)
                if seen.act_days < _OFTEN_SEEN or self._chance.random() < _SHARE_OF_OFTEN_SEEN:
                    self._collector.add_at_site(process, facts, piece.label, notes)
                    self.histories.append(seen)
                if self._chance.random() < share_without_history:
                    self._collector.add_at_site(process, without_history(facts), piece.label, notes)


@cache
def _needs_no_more_than_lesser_rules(fact: str) -> bool:
    sign = load_spec(SPEC).sign_named(fact)
    return sign is not None and (sign.grade == "context" or sign.level == "medium")


def _moved(snapshot: Snapshot, day: int, host: int, is_remembered: bool) -> Snapshot:
    """The history counts a start and the signs that are news. So it only reads a snapshot that has neither."""
    time = float(DAY_SECONDS * (day + 1))
    is_start = is_remembered and snapshot.who.started == snapshot.time
    who, news = replace(snapshot.who, started=time if is_start else None), snapshot.news if is_remembered else ()
    return replace(snapshot, host=f"host-{host}", time=time, who=who, facts=dict(snapshot.facts), news=news)


def add_sites(collector: Collector, stocks: list[Stock], chance: random.Random) -> list[Seen]:
    """Add the processes that show a sign at each site. Returns the histories that they met."""
    histories = []
    for stock in stocks:
        sessions = [piece for piece in stock.sessions if piece.shows_a_sign]
        for lab, kind, knowledge in product(stock.backgrounds, _KINDS, get_args(Knowledge)):
            site = _Site(collector, stock, lab, knowledge, chance)
            site.live(sessions, *kind)
            histories += site.histories
    return histories
