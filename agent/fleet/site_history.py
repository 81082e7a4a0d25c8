"""The site's history as it travels: members send their new habits, and the central Vedette a summary of them all."""

import time
from collections import defaultdict

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from agent.engine import Engine
from agent.fleet.protocol import CENTRAL, MAX_MODEL_BYTES, MODELS, decode_message
from agent.fleet.signing import sign
from agent.store import history as stored
from agent.store import outbox
from agent.store.history import HistoryNews, SiteHistory
from agent.store.settings import AGENT
from agent.triage.recording.announcer import FLEET_FORMAT, Announcer
from feature_spec.compression import zstd
from feature_spec.day import day_of
from feature_spec.history.bounds import MAX_DAYS
from feature_spec.history.days import Calendar, Days, Watched
from feature_spec.history.habits import sign_of
from feature_spec.history.history import History, hosts_that_cover
from feature_spec.process import MAX_STORED_TEXT, shorten
from feature_spec.text.kept_text import digest

# Under the models' topic, so that the same ACL lines cover it. No slot's name has a dot, so none can clash.
HISTORY = f"{MODELS}history.site"
# The shortest time between two messages. The central Vedette waits a second longer for every so many habits.
PAUSE_SECONDS = 3.0
_HABITS_A_SECOND = 300
_HABITS_A_MESSAGE, _BYTES_A_MESSAGE = 2000, 1_000_000
_MOST_KEYS = 64_000
# A member's calendar holds the site's days beside its own.
_MOST_DAYS = 3 * MAX_DAYS
_LAST_DAY = day_of(2e11)


class HabitSender:
    """Tells the central Vedette what is new in a member's history."""

    def __init__(self) -> None:
        self._due = 0.0
        self._sent: tuple[History, int] | None = None
        self._sent_watched: Watched = []

    def run(self, engine: Engine) -> None:
        """Call it often, outside any transaction. While the broker is away, the news waits in the history itself."""
        database, history = engine.database, engine.history.in_memory
        if time.monotonic() < self._due or self._sent == (history, history.revision):
            return
        self._due = time.monotonic() + PAUSE_SECONDS
        announcer = Announcer(database, publish=True)
        if announcer.has_history_waiting():
            return
        with database.transaction():
            engine.history.save()
            counting = history.calendar.latest()
            news = HistoryNews(engine.history.last_forgetting, history.calendar.bits)
            habits = stored.take_unsent(database, _HABITS_A_MESSAGE, _BYTES_A_MESSAGE)
            if habits:
                latest = [(habit, days & counting) for habit, days in habits]
                announcer.history_to_central(msgspec.structs.replace(news, habits=latest))
            # Last, since the central Vedette takes only the days on which it knows of some habit.
            is_done, watched = not stored.has_unsent(database), history.watched_on()
            if is_done and history.habits and watched != self._sent_watched:
                announcer.history_to_central(msgspec.structs.replace(news, watched=watched))
        if is_done:
            self._sent, self._sent_watched = (history, history.revision), watched


def take_news(engine: Engine, news: HistoryNews, member: str) -> None:
    """Add a member's news to the history. Whichever hosts it names, the habits are kept apart as that member's."""
    _require_sound(news)
    history, theirs, reporter = engine.history.in_memory, Calendar(news.calendar), shorten(member.lower())
    forgotten: dict[str, Days] = defaultdict(int)
    for one in stored.FORGETTINGS.load(engine.database):
        # The member had yet to hear of it when it wrote.
        if one.number > news.last_forgetting:
            forgotten[one.period.host] |= theirs.between(one.period.first, one.period.last)
    habits = []
    for given, days in news.habits:
        habit = given._replace(reporter=reporter)
        if max(map(len, habit)) > 2 * MAX_STORED_TEXT or (habit.sign and not sign_of(habit.sign)):
            engine.counters["history.refused"] += 1
            continue
        for host in hosts_that_cover(habit):
            days &= ~forgotten.get(host, 0)
        habits.append((habit, theirs.listed(days)))
    history.merge(habits, [(theirs.listed(days), keys) for days, keys in news.watched])


def _require_sound(news: HistoryNews) -> None:
    bits = news.calendar.values()
    if len(news.habits) > _HABITS_A_MESSAGE or len(news.watched) > _HABITS_A_MESSAGE or len(bits) > _MOST_DAYS:
        raise ValueError("its history is larger than a member sends")
    is_bit = (0 < bit < 1 << _MOST_DAYS and bit.bit_count() == 1 for bit in bits)
    if not (all(is_bit) and len(set(bits)) == len(bits) and all(abs(day) <= _LAST_DAY for day in news.calendar)):
        raise ValueError("a day in its history is out of range")


class SummarySender:
    """Keeps the summary that the broker retains up to date."""

    def __init__(self, key: Ed25519PrivateKey) -> None:
        self._key, self._due = key, 0.0
        self._summed_up: tuple[History, int] | None = None
        self._sent, self._attacks = SiteHistory(FLEET_FORMAT), frozenset[str]()

    def run(self, engine: Engine) -> None:
        """Call it often, outside any transaction. What is forgotten or confirmed goes out with the least pause."""
        database, history = engine.database, engine.history.in_memory
        if self._summed_up == (history, history.revision):
            return
        heard = max((one.number for one in self._sent.forgettings), default=0)
        is_urgent = heard != engine.history.last_forgetting or history.attacks != self._attacks
        if time.monotonic() < self._due + (0 if is_urgent else len(history.habits) / _HABITS_A_SECOND):
            return
        self._due = time.monotonic() + PAUSE_SECONDS
        with database.transaction():
            engine.history.catch_up()
            number = max(stored.SENT_SUMMARY.load(database) + 1, time.time_ns())
            forgettings = stored.FORGETTINGS.load(database)
        site, payload = self._packed(history, SiteHistory(FLEET_FORMAT, number, forgettings))
        if (site.summary, site.forgettings) != (self._sent.summary, self._sent.forgettings):
            with database.transaction():
                outbox.enqueue(database, HISTORY, payload, "models", retain=True, subject=HISTORY)
                stored.SENT_SUMMARY.save(database, number)
        self._summed_up, self._sent, self._attacks = (history, history.revision), site, history.attacks

    def _packed(self, history: History, site: SiteHistory) -> tuple[SiteHistory, bytes]:
        """With as much of the history as a broker takes."""
        most = _MOST_KEYS
        while True:
            site.summary = history.summary(most)
            payload = sign(self._key, HISTORY, stored.pack_site(site))
            if len(payload) <= MAX_MODEL_BYTES or not most:
                return site, payload
            most //= 2


def take_summary(engine: Engine, signed_body: bytes) -> None:
    """Judge by a summary whose signature has been checked, unless a later one has come."""
    site = decode_message(zstd.decompress(signed_body), SiteHistory, CENTRAL)
    if site.number <= stored.RECEIVED_SUMMARY.load(engine.database):
        return  # A retained copy, sent again on each connection, or one that a later one has overtaken.
    own_name = digest(shorten(AGENT.load(engine.database).name.lower()))
    for one in site.forgettings:
        if one.number > engine.history.last_forgetting:
            # To forget a member is to forget all that it has reported.
            engine.history.forget(
                one.period._replace(host="") if one.period.host == own_name else one.period, one.number
            )
    engine.history.use_site(site, signed_body)
