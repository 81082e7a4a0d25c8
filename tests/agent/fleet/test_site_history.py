"""What members and the central Vedette make of each other's history. A broker's part is in tests/end_to_end."""

import random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import Fleet
from agent.fleet import site_history
from agent.fleet.central import Central
from agent.fleet.member import Member
from agent.fleet.signing import generate_key
from agent.fleet.site_history import HISTORY
from agent.store import history, outbox
from agent.store.settings import AGENT, AgentSettings
from agent.triage.labels import answers
from agent.triage.recording.announcer import FLEET_FORMAT
from feature_spec.compression import zstd
from feature_spec.errors import InputError
from feature_spec.extractors.history import Seen
from feature_spec.history.habits import Habit
from tests.support.history import FIRST_DAY, any_work, daily, registry_work, seen_by, work
from tests.support.pipeline import Bench
from tests.support.rules import rules_of, sigma
from tests.support.running import command


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(site_history, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(site_history, "_HABITS_A_SECOND", float("inf"))


class Node(Bench):
    def __init__(self, folder, role, rules=None):
        super().__init__(folder, rules=rules)
        self.role, self.folder, self.rules, is_member = role, folder, rules, isinstance(role, Member)
        AGENT.save(self.database, AgentSettings(name=folder.name, broker_url="mqtt://a", is_fleet_member=is_member))

    def sent(self):
        self.engine.take_up_labels()
        self.role.history_sender.run(self.engine)
        messages = sorted(outbox.next_messages(self.database, 100_000), key=lambda message: message.id)
        outbox.remove(self.database, [message.id for message in messages])
        return [(one.topic, one.payload) for one in messages if one.topic.startswith(("vedette/review", HISTORY))]

    def receive(self, messages):
        for topic, payload in messages:
            with self.database.transaction():
                self.role.receive(self.engine, topic, payload)
                self.engine.save()

    def seen(self, events):
        """By the stored history, which must agree with the running one."""
        seen = seen_by(history.load(self.database), events, self.rules)
        assert seen == seen_by(self.engine.pipeline.history, events, self.rules)
        return seen


class Site:
    def __init__(self, folder, rules=None):
        self.folder, self.rules, self.members, self.retained = folder, rules, [], []
        self.key = generate_key(folder / "key")
        fleet = Fleet(role="central", signing_key_file=str(folder / "key"))
        self.central = Node(folder / "central", Central(fleet), rules)

    def join(self, name):
        member = Node(self.folder / name, Member(Fleet(role="member", trusted_keys=[self.key])), self.rules)
        member.receive(self.retained)
        self.members.append(member)
        return member

    def settle(self):
        for _ in range(2):
            for member in self.members:
                while messages := member.sent():
                    self.central.receive(messages)
            self.retained = self.central.sent() or self.retained
            for member in self.members:
                member.receive(self.retained)


@pytest.mark.slow
@settings(max_examples=10)
@given(any_work, st.sampled_from(["service", "users", "dump"]))
def test_a_fleet_counts_as_one_agent_would(tmp_path_factory, events, act):
    site, alone = Site(tmp_path_factory.mktemp("site")), Bench().feed(events)
    for host in ("desk", "srv", "lab"):
        site.join(f"for-{host}").feed([event for event in events if event.host == host])
    site.settle()
    expected = seen_by(alone.engine.pipeline.history, work(6, act))
    assert site.members[0].seen(work(6, act)) == expected._replace(account_days=expected.host_days)
    assert site.join("new").seen(work(6, act, host="new")) == expected._replace(host_days=0, account_days=0)


def test_a_new_member_knows_for_how_long_each_rule_was_watched(tmp_path):
    rules = rules_of(sigma({"Image|endswith": "notepad.exe"}, level="medium"))
    site = Site(tmp_path, rules)
    old = site.join("old")
    old.engine.pipeline.match_with(None)
    old.feed(daily(range(10), "users"))
    old.engine.pipeline.match_with(rules)
    old.feed(daily(range(10, 14), "users"))
    site.settle()
    new = site.join("new")
    assert (new.seen(work(14, "edit")).days, new.seen(work(14, "service", minute=1)).days) == (4, 14)
    assert history.DAYS_BY_SYSTEM.load(new.database) == {"windows": 14}


def test_a_new_member_knows_since_when_a_kind_of_event_is_logged(tmp_path):
    site = Site(tmp_path)
    site.join("old").feed(*(registry_work(day, day >= 10, "Colour") for day in range(14)))
    site.settle()
    assert site.join("new").seen(registry_work(14)).days == 4


def test_no_name_goes_to_other_members_and_nothing_is_sent_twice(tmp_path):
    site = Site(tmp_path)
    member = site.join("member").feed(daily(range(3), "service", host="payroll", user="LAB\\annabel"))
    site.settle()
    command("history", "forget", "--since", "2024-06-12", "--host", "payroll", "--state", site.central.folder)
    site.settle()
    text = zstd.decompress(site.retained[0][1][64:]).decode().lower()
    assert not any(name in text for name in ("payroll", "annabel", "sc.exe", "member"))
    assert member.sent() == site.central.sent() == []


@pytest.mark.parametrize(
    ("where", "at_desk", "at_new"),
    [([], (2, 2, 2), 2), (["--host", "DESK"], (6, 2, 2), 2), (["--host", "first"], (6, 2, 2), 2)],
)
def test_what_the_central_vedette_forgets_is_forgotten_everywhere(tmp_path, where, at_desk, at_new):
    site = Site(tmp_path)
    first = site.join("first").feed(daily(range(5), "service"))
    site.join("second").feed(daily(range(6), "edit", host="srv"))
    site.settle()
    under_way = first.feed(work(5, "service")).sent()
    command("history", "forget", "--since", "2024-06-12", *where, "--state", site.central.folder)
    site.central.engine.take_up_labels()
    site.central.receive(under_way)
    site.settle()
    assert site.join("new").seen(work(9, "service", host="new")).act_days == at_new
    seen = first.seen(work(9, "service"))
    assert (seen.days, seen.act_days, seen.host_days) == at_desk
    first.feed(work(5, "service", minute=5))
    site.members.pop()
    site.settle()
    assert site.join("newer").seen(work(8, "service", host="new")).act_days == at_new + 1


def test_a_member_refuses_to_forget_alone(tmp_path):
    member = Site(tmp_path).join("member").feed(work(0, "edit"))
    assert "central" in command("history", "forget", "--since", "7d", "--state", member.folder, expect=1).stderr


def test_an_attack_that_is_confirmed_centrally_is_left_out_everywhere_until_that_is_undone(tmp_path):
    site = Site(tmp_path)
    member, other = site.join("member").feed(daily(range(4), "edit", "dump")), site.join("other")
    site.settle()
    finding = site.central.finding_ids[0]
    for change, days in (
        (lambda: site.central.answer(finding, "malicious"), 0),
        (lambda: answers.undo(site.central.database, finding), 4),
    ):
        change()
        site.settle()
        assert [node.seen(work(4, "dump")).act_days for node in (member, other)] == [days, days]


def test_an_old_summary_changes_nothing_and_a_forged_one_is_refused(tmp_path):
    site = Site(tmp_path)
    member = site.join("member").feed(work(0, "service"))
    site.settle()
    old = site.retained
    member.feed(work(1, "service"))
    site.settle()
    new = site.join("new")
    new.receive(old)
    with pytest.raises(InputError, match="signature"):
        new.receive([(HISTORY, old[0][1] + b" ")])
    assert new.seen(work(2, "service")).act_days == 2


def test_a_state_that_has_left_the_fleet_has_only_its_own_history(tmp_path):
    site = Site(tmp_path)
    site.join("member").feed(daily(range(3), "service"))
    site.settle()
    assert seen_by(Bench(site.join("left").folder).engine.pipeline.history, work(3, "service")) == Seen()


def news(habits=(), calendar=None, **more):
    history = {"last_forgetting": 0, "calendar": calendar or {FIRST_DAY: 1}, "habits": list(habits)} | more
    return [("vedette/review/liar", msgspec.json.encode({"format": FLEET_FORMAT, "history": history}))]


START = Habit("desk", "ann", "/bin/ls", "sh", reporter="honest")


@pytest.mark.parametrize(
    "forged",
    [
        news([(START, 1)] * 2001),
        news([(START, 1)], {1: 3}),
        news([(START, 1)], {1: 1, 2: 1}),
        news([(START, 1)], {1: -1}),
        news([(START, 1)], {10**30: 1}),
        news([(START, 1)], {1: 1 << 5000}),
        news([(START, 1)], {day: 1 << day for day in range(1100)}),
        news([(START[:2], 1)]),
        news([(START, "all")]),
    ],
)
def test_unsound_news_is_refused_whole(tmp_path, forged):
    central = Site(tmp_path).central
    with pytest.raises(InputError, match="not a message of a fleet member"):
        central.receive(forged)
    assert not central.engine.pipeline.history.calendar.bits


def test_a_member_speaks_only_as_itself_and_only_of_known_signs(tmp_path):
    central = Site(tmp_path).central
    odd = [(START._replace(sign="made up"), 1), (START._replace(program="x" * 9000), 1), (START._replace(host="a"), 8)]
    central.receive(news([(START, -1), *odd], watched=[(1, ["made up"])]))
    stored = history.load(central.database)
    assert (stored.habits, stored.watched_on()) == ({START._replace(reporter="liar"): 1}, [])
    assert central.counters["history.refused"] == 2


def test_a_large_history_travels_in_bounded_messages_and_the_most_usual_is_summed_up(tmp_path, monkeypatch):
    monkeypatch.setattr(site_history, "MAX_MODEL_BYTES", 30_000)
    site, draw = Site(tmp_path), random.Random(1)
    member = site.join("member").feed(daily(range(20), "service"))
    for number in range(4500):
        habit = Habit("desk", "\0" * 100, f"c:\\{number}.exe", "")
        member.engine.pipeline.history.add(habit, FIRST_DAY + draw.randrange(20))
    member.role.history_sender.run(member.engine)
    waiting = outbox.depth(member.database)
    member.role.history_sender.run(member.engine)
    assert outbox.depth(member.database) == waiting
    site.settle()
    assert len(site.central.engine.pipeline.history.habits) == len(member.engine.pipeline.history.habits) > 4500
    assert 10_000 < len(site.retained[0][1]) <= 30_000
    assert site.join("new").seen(work(20, "service")).act_days == 20
