"""No notice or verdict holds up another. The targets are on loopback, and the clock moves when a test says so."""

import json
import re
import signal
import threading
import time
from contextlib import closing
from email.utils import formatdate
from types import SimpleNamespace

import apprise
import msgspec
import pytest
from apprise.plugins import discord, pagerduty
from hypothesis import given
from hypothesis import strategies as st

from agent import pace
from agent.config import NotifyTarget
from agent.outputs import line, notifier, target
from agent.outputs.notices import Notice, cut_to, defanged
from agent.outputs.succession import enter_targets, former_names
from agent.severity import Severity
from agent.state import open_state
from agent.store import counters, outbox, set_aside
from agent.store.settings import AgentSettings
from tests.support.console import Console, click
from tests.support.listeners import Mail, Webhook
from tests.support.running import PATIENCE, command, free_port, get, json_lines, wait_for
from tests.support.runs import implant
from tests.support.stories import Story


@pytest.fixture
def hook():
    with closing(Webhook()) as listener:
        listener.at = f"127.0.0.1:{listener.port}"
        yield listener


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    clock = SimpleNamespace(now=time.time())
    clock.time = clock.monotonic = lambda: clock.now
    for module in (pace, line, notifier, outbox):
        monkeypatch.setattr(module, "time", clock)
    monkeypatch.setattr(apprise.URLBase, "throttle", lambda *given, **named: None)
    return clock


class Site:
    """A state and its one target."""

    def __init__(self, clock, url, send="notices"):
        self.clock, self.database, self.config = clock, open_state(None, create=True), NotifyTarget(url=url, send=send)
        self.restart()

    def restart(self):
        (self.target,) = target.load_targets([self.config])
        self.notifier = notifier.Notifier(self.database)
        self.notifier.use([self.target], {})

    def notice(self, title, severity=Severity.HIGH, lines=("See: vedette incidents show 1",)):
        payload = msgspec.json.encode(Notice(severity, title, list(lines)))
        outbox.enqueue_notice(self.database, self.target.name, title, payload)

    def verdict(self, task, **fields):
        payload = msgspec.json.encode({"task": task, **fields})
        outbox.enqueue_verdict(self.database, self.target.name, f"task {task}", payload)

    def run(self, seconds=3, step=1):
        for _ in range(0, seconds, step):
            self.clock.now += step
            while self.notifier.run() or self.notifier.busy:
                time.sleep(0.001)

    @property
    def aside(self):
        return [(one.about, one.is_retried) for one in set_aside.newest(self.database)]


def tasks(hook):
    return [one["task"] for one in hook.messages]


@pytest.mark.parametrize(
    ("url", "limit", "text_of"),
    [
        ("pagerduty://key@token", 1024, lambda sent: sent["payload"]["summary"]),
        (f"discord://{'1' * 18}/{'t' * 40}", 2000, lambda sent: sent["content"]),
        ("mmost://{at}/token", 4000, lambda sent: sent["text"]),
    ],
)
def test_a_digest_and_a_notice_fit_the_service_and_keep_what_matters(clock, hook, monkeypatch, url, limit, text_of):
    monkeypatch.setattr(discord.NotifyDiscord, "notify_url", f"http://{hook.at}")
    for region in pagerduty.PAGERDUTY_API_LOOKUP:
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, region, f"http://{hook.at}")
    site = Site(clock, url.format(at=hook.at))
    for number in range(12):
        site.notice(f"High {number} " + "a_b*" * 120)
    site.notice("Critical one", Severity.CRITICAL)
    site.run()
    site.notice("Long " + "a_b*" * 150, lines=["x_" * 900, "y_" * 900, "See: vedette incidents show 1"])
    site.run()
    digest, single = map(text_of, hook.messages)
    assert (len(digest) <= limit, len(single) <= limit, outbox.depth(site.database)) == (True, True, 0)
    assert 1 + digest.count("High ") + int(re.search(r"and (\d+) more", digest)[1]) == 13
    assert ("Critical one" in digest, "Long " in single, single.endswith("incidents show 1")) == (True, True, True)


@given(st.text("aexdl.", max_size=30), st.integers(4, 30))
def test_a_cut_makes_no_link(text, length):
    cut = cut_to(defanged(f"a.exe {text}.dll b.exe"), length)
    assert len(cut) <= length and not re.search(r"\w\.(?!exe|dll)\w", cut)


@pytest.mark.parametrize("status", [400, 413, 500])
def test_a_digest_gets_under_a_limit_that_apprise_does_not_know(clock, hook, status):
    site, hook.status = Site(clock, f"json://{hook.at}"), lambda body: status if len(body) > 600 else 200
    for number in range(12):
        site.notice(f"High {number} " + "a" * 240)
    site.notice("Critical one", Severity.CRITICAL)
    site.run(10)
    assert [one["message"].split("\n")[0] for one in hook.messages] == ["Critical one"]
    assert (site.aside, outbox.depth(site.database)) == ([], 0)


@pytest.mark.parametrize(("status", "is_retried"), [(400, False), (413, False), (403, True), (500, True), (0, True)])
def test_a_refused_notice_or_verdict_is_set_aside_and_can_be_sent_again(clock, hook, status, is_retried):
    people, program = Site(clock, f"json://{hook.at}"), Site(clock, f"http://{hook.at}", "verdicts")
    for site, owe, about in ((people, people.notice, "incident bad"), (program, program.verdict, "task bad")):
        hook.status, hook.messages = lambda body: status if b"bad" in body else 200, []
        for name in ("bad", "second", "third"):
            owe(name)
        site.run(10)
        assert [one.get("title") or one["task"] for one in hook.messages] == ["second", "third"]
        assert (site.aside, site.notifier.problems()) == ([(about, is_retried)], [])
        hook.status = 200
        site.run(130, step=10)
        assert (len(hook.messages), set_aside.send_again(site.database, None)) == (2 + is_retried, 1 - is_retried)
        site.run()
        assert (len(hook.messages), site.aside, counters.totals(site.database)["outbox.set_aside"]) == (3, [], 1)


def test_verdicts_that_are_always_refused_keep_no_later_one_from_its_next_try(clock, hook):
    site, hook.status = Site(clock, f"http://{hook.at}", "verdicts"), 403
    for task in (*range(20), "good"):
        site.verdict(task)
    site.run(600, step=4)
    assert len(site.aside) == 21
    hook.status = lambda body: 200 if b"good" in body else 403
    site.run(600, step=10)
    assert tasks(hook) == ["good"]


def test_an_old_verdict_never_follows_the_one_that_took_it_back(clock, hook):
    site = Site(clock, f"http://{hook.at}", "verdicts")
    hook.status = lambda body: 500 if b"alert" in body else 200
    site.verdict("a", verdict="alert")
    site.verdict("a", verdict="quiet")
    site.run(10)
    hook.status = 200
    site.run(200, step=10)
    assert ([one["verdict"] for one in hook.messages], site.aside) == (["quiet"], [])


@pytest.mark.parametrize("status", [401, 429, 503])
def test_a_short_outage_sets_nothing_aside_and_keeps_the_order(clock, hook, status):
    site, hook.status = Site(clock, f"http://{hook.at}", "verdicts"), status
    for task in "abc":
        site.verdict(task)
    site.run(120, step=2)
    hook.status = 200
    assert site.aside == []
    site.run(120, step=10)
    assert tasks(hook) == ["a", "b", "c"]


@pytest.mark.parametrize(("scheme", "send"), [("json", "notices"), ("http", "verdicts")])
def test_what_waits_for_a_target_that_is_away_stays_in_line(clock, scheme, send):
    site = Site(clock, f"{scheme}://127.0.0.1:{free_port()}", send)
    site.notice("one")
    site.run(1500, step=100)
    assert (site.aside, "it cannot be reached" in site.notifier.problems()[0]) == ([], True)


@pytest.mark.parametrize(("scheme", "send"), [("json", "notices"), ("http", "verdicts")])
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_kept_also_over_a_reload(clock, hook, scheme, send, as_date):
    site, hook.status = Site(clock, f"{scheme}://{hook.at}", send), 429
    hook.reply_headers = {"Retry-After": formatdate(time.time() + 900, usegmt=True) if as_date else "900"}
    site.notice("one")
    site.run()
    hook.status = 200
    site.notifier.use([site.target], {site.target.name: site.target.name})
    site.run(600, step=50)
    assert len(hook.bodies) == 1
    site.run(350, step=50)
    assert len(hook.messages) == 1


@pytest.mark.parametrize("status", [400, 401, 404, 503])
def test_a_good_channel_beside_a_missing_one_hears_once_also_over_a_restart(clock, hook, status):
    site = Site(clock, f"mmost://{hook.at}/token?channels=gone,good")
    hook.status = lambda body: status if b"gone" in body else 200
    for title in ("first", "second"):
        site.notice(title)
        site.run()
    site.restart()
    site.run(300, step=20)
    assert [(one["channel"], one["text"].split()[0]) for one in hook.messages] == [
        ("good", "first"),
        ("good", "second"),
    ]
    assert len(site.aside) == 2
    hook.status = 200
    set_aside.send_again(site.database, None)
    site.run()
    assert ([one["channel"] for one in hook.messages[2:]], site.aside) == (["gone", "gone"], [])


@pytest.mark.parametrize("others", [",nobody@site.example", "&cc=nobody@site.example"])
def test_a_good_address_beside_a_wrong_one_is_mailed_once(clock, others):
    with closing(Mail()) as mail:
        site = Site(clock, f"mailto://127.0.0.1:{mail.port}?from=vedette@site.example&to=ann@site.example{others}")
        site.notice("one")
        site.run(200, step=10)
    assert (len(mail.messages), len(site.aside)) == (1, 1)


@pytest.mark.slow
def test_a_webhook_that_answers_after_five_seconds_gets_one_copy(clock, hook):
    site, hook.status = Site(clock, f"json://{hook.at}"), lambda body: time.sleep(5) or 200
    site.notice("one")
    site.run(100, step=10)
    assert (len(hook.bodies), outbox.depth(site.database)) == (1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(("url", "send"), [("json://{at}?rto=0.1", "notices"), ("http://{at}", "verdicts")])
def test_one_that_never_answers_gets_few_copies(clock, hook, monkeypatch, url, send):
    monkeypatch.setattr(target, "SEND_SECONDS", 0.1)
    site, over = Site(clock, url.format(at=hook.at), send), threading.Event()
    hook.status = lambda body: over.wait(PATIENCE) and 0
    site.notice("one")
    site.run(3600, step=10)
    over.set()
    assert (3 <= counters.totals(site.database)["notify.failed"] <= 5, site.aside) == (True, [("incident one", True)])


def test_a_call_that_never_ends_is_left_behind(clock, hook):
    site, over = Site(clock, f"http://{hook.at}", "verdicts"), threading.Event()
    hook.status = lambda body: over.wait(PATIENCE) and 0 if b"slow" in body else 200
    site.verdict("slow")
    site.verdict("next")
    site.notifier.run()
    site.run(310, step=310)
    over.set()
    assert (tasks(hook), site.aside) == (["next"], [("task slow", True)])


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from([200, 200, 400, 500, 504]), st.sampled_from([0, 429, 502, 503])), max_size=6))
def test_after_any_outages_each_verdict_has_arrived_once_or_is_set_aside(clock, hook, steps):
    site, hook.messages = Site(clock, f"http://{hook.at}", "verdicts"), []
    for number, (status, outage) in enumerate([*steps, (200, 0)]):
        hook.status = lambda body, outage=outage: outage or json.loads(body)["status"]
        site.verdict(number, status=status)
        site.run(200, step=40)
    site.run(900, step=30)
    assert sorted(tasks(hook)) == [number for number, (status, _) in enumerate([*steps, (200, 0)]) if status == 200]
    assert len(site.aside) == sum(status != 200 for status, _ in steps)


@pytest.mark.parametrize(
    ("before", "now", "former"),
    [
        ("a b", "b", {"json": "json 2"}),
        ("a b", "b a", {"json": "json 2", "json 2": "json"}),
        ("a", "b a", {"json 2": "json"}),
        ("a b", "a mended", {"json": "json", "json 2": "json 2"}),
        ("a a", "a", {"json": "json"}),
    ],
)
def test_a_target_is_known_by_its_url_wherever_it_stands(before, now, former):
    def settings(paths):
        agent, configured = AgentSettings(), [NotifyTarget(url=f"json://127.0.0.1/{path}") for path in paths.split()]
        enter_targets(agent, target.load_targets(configured), "state")
        return agent

    assert former_names(settings(before), settings(now)) == former


@pytest.mark.parametrize("by_restart", [False, True])
def test_removing_one_unnamed_target_keeps_the_notices_of_the_other(new_agent, hook, by_restart):
    first, second = (
        {"url": f"json://{hook.at}/a", "severity": "critical"},
        {"url": f"json://{hook.at}/b", "severity": "low"},
    )
    hook.status = 503
    agent = new_agent(notify=[first, second]).start()
    (agent.inbox / "a.jsonl").write_bytes(
        Story("a").dump_hashes().lines() + Story("b").run("wevtutil cl System").lines()
    )
    wait_for(lambda: agent.status["outbox"] == 3)
    agent.configure(notify=[second])
    if by_restart:
        agent.stop()
        agent.start()
    else:
        agent.process.send_signal(signal.SIGHUP)
    assert wait_for(lambda: agent.status["counters"].get("notify.dropped")) == 1
    hook.status = 200
    wait_for(lambda: agent.status["outbox"] == 0)
    assert (len(hook.messages), hook.paths[-2:]) == (2, ["/b", "/b"])


def test_status_metrics_and_the_console_show_it_and_a_user_sends_it_again_or_drops_it(new_agent, hook, page):
    port, hook.status = free_port(), 422
    targets = [{"url": f"http://{hook.at}", "send": "verdicts", "name": name} for name in ("<b>soar", "two", "three")]
    agent = new_agent(notify=targets, metrics_port=port).start()
    (agent.inbox / "a.json").write_bytes(implant().bytes())
    wait_for(lambda: agent.status["outbox_set_aside"] == 3)
    assert (agent.status["outbox"], "vedette_outbox_set_aside 3.0" in get(port, "/metrics")[1]) == (0, True)
    assert "1 message set aside for two (verdicts), last task " in agent.command("status").stdout
    listed = json_lines(agent.command("outbox", "list", "--json").stdout)
    assert {(one["why"], one["is_retried"]) for one in listed} == {("it answered with status 422", False)}
    hook.status = 200
    agent.command("outbox", "retry", listed[0]["id"])
    wait_for(lambda: len(hook.messages) == 1)
    assert "no such message" in agent.command("outbox", "drop", listed[0]["id"], expect=1).stderr
    command("outbox", "drop", "--state", agent.state, expect=2)
    with closing(Console(agent)) as console:
        page.goto(console.url("/health"))
        click(page, "link", "set aside")
        assert "<b>soar (verdicts)" in page.inner_text("main")
        click(page, "button", "Drop")
        click(page, "button", "Send all again")
        assert "No message is set aside" in page.inner_text("main")
    wait_for(lambda: len(hook.messages) == 2)
    assert (agent.status["problems"], agent.status["counters"]["outbox.dropped"]) == ([], 1)
