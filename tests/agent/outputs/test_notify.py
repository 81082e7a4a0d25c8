"""Notices, through the real daemon to servers on loopback."""

import json
import re
import signal
import time
from contextlib import closing
from types import SimpleNamespace

import markdown
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.outputs import notifier
from agent.outputs.notices import defanged
from agent.outputs.target import Target
from agent.severity import Severity
from agent.store import outbox
from tests.support.listeners import Mail, Syslog, Webhook
from tests.support.pipeline import Bench
from tests.support.running import PATIENCE, command, wait_for
from tests.support.runs import Run, implant
from tests.support.stories import Story

SECRET = "s3cr3t-t0ken"
LIVE = re.compile(r"@|<|>|://|\\\\|\w\.(?!exe|dll)\w|\]\(|&#?\w+;|\n|(?:mailto|tel):\S", re.IGNORECASE)


@pytest.fixture
def hook():
    with closing(Webhook()) as listener:
        listener.url = f"json://127.0.0.1:{listener.port}/{SECRET}"
        yield listener


def owed(bench):
    return [json.loads(one.payload) for one in outbox.notices_for(bench.database, "chat", time.time() + 1, 100)]


def test_chat_mail_a_webhook_and_syslog_each_hear_once_and_telemetry_stays_inert(new_agent, hook, tmp_path):
    with closing(Webhook()) as chat, closing(Mail()) as mail, closing(Syslog()) as syslog:
        (tmp_path / "hook.url").write_text(hook.url + "\n")
        targets = [
            {"url_file": str(tmp_path / "hook.url")},
            f"mmost://127.0.0.1:{chat.port}/{SECRET}",
            f"mailto://127.0.0.1:{mail.port}?from=vedette@site.example&to=oncall@site.example",
            {"url": f"rsyslog://127.0.0.1:{syslog.port}", "severity": "Critical"},
        ]
        agent = new_agent(notify=targets).start()
        story = Story("@all <!here> http://evil.example\nBcc: eve").dump_hashes()
        story.start("C:\\Windows\\System32\\vssadmin.exe", "delete shadows /all", story.events[0])
        (agent.inbox / "a.jsonl").write_bytes(story.lines())
        wait_for(lambda: agent.status["counters"].get("notify.sent") == 4)
        assert agent.stop() == 0
        (posted,), (said,), (mailed,), (logged,) = hook.messages, chat.messages, mail.messages, syslog.messages
    for text in (posted["title"], said["text"], mailed["Subject"], logged):
        assert "Critical incident on" in text
        assert not re.search(r"@all|<!here|http://|evil\.example", text)
    assert ("2 findings" in posted["message"], "\n" in logged, mailed["Bcc"]) == (True, False, None)
    assert "sam.hiv" not in json.dumps(posted)


def test_nothing_is_lost_while_the_target_fails_or_the_daemon_is_killed_and_the_url_is_never_shown(new_agent, hook):
    hook.status = 503
    # No second try is on its way when the daemon is killed.
    waits = {f"agent.outputs.line.{which}_RETRY_SECONDS": PATIENCE for which in ("FIRST", "LAST")}
    agent = new_agent(notify=hook.url).with_limits(waits).start()
    (agent.inbox / "a.jsonl").write_bytes(Story().dump_hashes().lines())
    (problem,) = wait_for(lambda: [one for one in agent.status["problems"] if "notify" in one])
    assert "the notify target json is failing" in problem and "503" in problem
    shown = command("status", "--json", "--state", agent.state).stdout
    agent.kill()
    hook.status = 200
    agent.start()
    wait_for(lambda: agent.status["outbox"] == 0)
    assert len(hook.messages) == 1
    stored = b"".join(path.read_bytes() for path in agent.state.iterdir() if path.is_file())
    assert SECRET not in shown + agent.log and SECRET.encode() not in stored


def test_a_storm_becomes_a_digest_and_a_removed_targets_notices_are_counted(new_agent, hook):
    agent = new_agent(notify=[hook.url, {"url": f"json://127.0.0.1:{hook.port}/b", "name": "low", "severity": "low"}])
    hook.status = 503
    # All 40 notices are then due together, however long it took to write them.
    agent.with_limits({"agent.outputs.notifier.SETTLE_SECONDS": 0}).start()
    (agent.inbox / "a.jsonl").write_bytes(b"".join(Story(f"desk-{n}").dump_hashes().lines() for n in range(40)))
    wait_for(lambda: agent.status["outbox"] == 80)
    agent.configure(notify=hook.url)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: agent.status["counters"].get("notify.dropped") == 40)
    hook.status = 200
    wait_for(lambda: agent.status["outbox"] == 0)
    (digest,) = hook.messages
    assert (digest["title"], "and 30 more" in digest["message"]) == ("Vedette digest: 40 notices (40 critical)", True)


def test_a_steady_trickle_is_held_to_a_few_messages_a_minute(hook, monkeypatch):
    clock = SimpleNamespace(time=time.time, monotonic=lambda: 1000)
    monkeypatch.setattr(notifier, "time", clock)
    monkeypatch.setattr(notifier, "SETTLE_SECONDS", 0)
    bench = Bench(notify={"chat": Severity.HIGH})
    sender = notifier.Notifier(bench.database)
    sender.use([Target(hook.url, "chat", Severity.HIGH)], {})

    def deliver():
        sender.run()
        wait_for(lambda: sender.run() or not sender.busy)

    for number in range(12):
        bench.feed(Story(f"desk-{number}").dump_hashes())
        deliver()
    assert (len(hook.messages), len(owed(bench))) == (5, 7)
    clock.monotonic = lambda: 1061
    deliver()
    assert (hook.messages[-1]["title"], owed(bench)) == ("Vedette digest: 7 notices (7 critical)", [])


def test_people_hear_of_an_incident_when_it_reaches_their_severity_and_when_it_gets_worse():
    story, bench = Story(), Bench(notify={"chat": Severity.HIGH})
    shell = story.start("C:\\Windows\\System32\\mshta.exe", "http://files.example/a.hta")

    def after(program, arguments):
        outbox.keep_notices_of(bench.database, {})
        bench.feed([story.start(f"C:\\Windows\\System32\\{program}.exe", arguments, shell)])
        return [Severity(notice["severity"]) for notice in owed(bench)]

    assert (len(bench.feed([shell]).incidents), owed(bench)) == (1, [])
    assert after("wevtutil", "cl Security") == [Severity.HIGH]
    assert after("wevtutil", "cl System") == []
    assert after("reg", "save HKLM\\SAM C:\\sam") == [Severity.CRITICAL]
    bench.answer(bench.incidents[0].id, "benign")
    assert owed(bench) == []


@pytest.mark.parametrize(
    ("lowest", "verdicts"), [(Severity.MEDIUM, ["alert"]), (Severity.LOW, ["alert", "inconclusive"])]
)
def test_a_sandbox_run_is_told_once_by_its_verdict(lowest, verdicts):
    bench = Bench(notify={"chat": lowest}).feed(implant().bytes(), Run(name="broken.exe").bytes())
    assert [notice["title"].split()[2] for notice in owed(bench)] == verdicts


def test_a_trial_message_says_which_target_works_and_follows_no_redirect(hook, tmp_path):
    (tmp_path / "c.yaml").write_text(f"notify: {hook.url}")
    assert "json: sent" in command("notify", "--config", tmp_path / "c.yaml").stderr
    hook.status = 307
    said = command("notify", "--config", tmp_path / "c.yaml", expect=1).stderr
    assert ("json: failed" in said, SECRET in said, set(hook.paths)) == (True, False, {f"/{SECRET}"})


@pytest.mark.parametrize(
    "written",
    [
        f"nosuch://{SECRET}",
        SECRET,
        f"[{{url: 'json://127.0.0.1/{SECRET}', severity: dire}}]",
        f"[{{uri: 'json://127.0.0.1/{SECRET}'}}]",
        f"{{'json://127.0.0.1/{SECRET}': high}}",
        f"['json://127.0.0.1/{SECRET}",
        "{url_file: absent}",
    ],
)
def test_a_mistake_in_the_config_is_refused_without_quoting_the_url(tmp_path, written):
    (tmp_path / "c.yaml").write_text(f"watch: inbox\nstate: state\nnotify: {written}\n")
    said = command("run", "--config", tmp_path / "c.yaml", expect=1).stderr
    assert said.startswith("error") and SECRET.replace("-", "_") not in said.replace("-", "_")


PIECES = [
    "@",
    "＠",
    "here",
    "<",
    "!",
    ">",
    "http",
    "://",
    ":",
    "evil",
    ".",
    "。",
    "com",
    "exe",
    "[",
    "]",
    "(",
    ")",
    "\\\\",
    "&",
]
PIECES += ["#64;", "\n", "mailto", "tel", "1", " ", "/"]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), min_size=30, max_size=30))
def test_no_text_can_mention_or_link(texts):
    for text in map(defanged, texts):
        assert not LIVE.search(text), text
        assert not re.search("<(a|img) ", markdown.markdown(text)), text
