"""Verdicts in their file and at a webhook on loopback."""

import json
from contextlib import closing

import pytest

from agent.config import NotifyTarget
from agent.outputs.findings_file import flush_findings
from agent.outputs.notifier import Notifier
from agent.outputs.target import load_targets
from agent.severity import Severity
from agent.store import outbox
from feature_spec.errors import InputError
from tests.support.listeners import Webhook
from tests.support.pipeline import Bench
from tests.support.running import command, json_lines, wait_for
from tests.support.runs import BEGAN, Run, implant, listed

HOOK = "http (verdicts)"


@pytest.fixture
def hook():
    with closing(Webhook()) as listener:
        listener.url = f"http://127.0.0.1:{listener.port}/s3cr3t"
        yield listener


def deliver(bench, url):
    sender = Notifier(bench.database)
    sender.use(load_targets([NotifyTarget(url=url, send="verdicts")]), {})
    wait_for(lambda: sender.run() or not sender.busy)
    return sender.problems()


def quiet(number):
    run = Run(began=BEGAN + number)
    run.start().write("C:\\Users\\lab\\notes.txt").exit()
    return run.bytes()


def test_the_file_the_broker_and_the_hook_get_the_same_json_one_each_and_in_order(hook, tmp_path):
    bench = Bench(tmp_path / "state", verdict_hooks={HOOK: Severity.INFORMATIONAL})
    bench.feed(implant().bytes(), *map(quiet, range(1, 60)), implant().bytes())
    flush_findings(bench.database)
    assert deliver(bench, hook.url) == []
    in_file = json_lines((tmp_path / "state/verdicts.jsonl").read_text())
    assert hook.messages == in_file == bench.published("vedette/verdicts")
    assert [(one["severity"], one["source"]) for one in in_file[1:]] == [("informational", "test")] * 59
    assert in_file[0] in json_lines(command("reports", "--json", "--state", tmp_path / "state").stdout)


@pytest.mark.parametrize("status", [307, 401, 503])
def test_a_refused_verdict_waits_and_no_redirect_is_followed(hook, status):
    bench, hook.status = Bench(verdict_hooks={HOOK: Severity.LOW}).feed(implant().bytes()), status
    assert deliver(bench, hook.url) == [f"the notify target {HOOK} is failing (it answered with status {status})"]
    hook.status = 200
    assert (deliver(bench, hook.url), len(hook.messages), hook.paths) == ([], 1, ["/s3cr3t"] * 2)


def test_a_hook_that_takes_only_alerts_hears_that_one_was_taken_back(hook):
    bench = Bench(verdict_hooks={HOOK: Severity.HIGH}).feed(implant().bytes(), quiet(1))
    bench.answer(listed(bench, verdict="alert")[0].task, "benign")
    deliver(bench, hook.url)
    assert [(one["verdict"], one["sequence"]) for one in hook.messages] == [("alert", 0), ("quiet", 1)]


def test_people_hear_by_default_of_an_alert_whose_incident_is_only_medium():
    run = Run()
    sample = run.start()
    sample.tamper(sample.start("C:\\Windows\\SysWOW64\\svchost.exe"), "unmap", "write_program", "context")
    bench = Bench(notify={"chat": Severity.HIGH}).feed(run.bytes())
    (notice,) = outbox.notices_for(bench.database, "chat", 1e12, 9)
    assert (bench.incidents[0].severity, json.loads(notice.payload)["severity"]) == ("medium", Severity.HIGH)


def test_the_daemon_sends_each_with_its_token_after_a_kill(new_agent, hook, tmp_path):
    (tmp_path / "token").write_text("Bearer t0ken\r\n")
    hook.status = 503
    agent = new_agent(notify={"url": hook.url, "send": "verdicts", "authorization_file": str(tmp_path / "token")})
    agent.start()
    (agent.inbox / "a.json").write_bytes(implant().bytes())
    wait_for(lambda: [one for one in agent.status["problems"] if HOOK in one])
    agent.kill()
    hook.status = 200
    agent.start()
    wait_for(lambda: agent.status["outbox"] == 0)
    assert (hook.messages[0]["source"], hook.headers[-1]["Authorization"]) == (
        str(agent.inbox / "a.json"),
        "Bearer t0ken",
    )
    stored = b"".join(path.read_bytes() for path in agent.state.iterdir() if path.is_file()) + agent.log.encode()
    assert b"t0ken" not in stored and b"s3cr3t" not in stored


def test_a_trial_is_no_verdict_and_a_password_in_the_url_is_sent_as_a_header(hook, tmp_path):
    url = hook.url.replace("//", "//ann:p%40ss@")
    (tmp_path / "c.yaml").write_text(f"name: lab\nnotify: {{url: '{url}', send: verdicts}}")
    assert f"{HOOK}: sent" in command("notify", "--config", tmp_path / "c.yaml").stderr
    assert (hook.messages, hook.headers[0]["Authorization"]) == (
        [{"trial": True, "agent": "lab"}],
        "Basic YW5uOnBAc3M=",
    )


@pytest.mark.parametrize(
    "url", ["json://127.0.0.1/s3cr3t", "http://ann:s3cr3t@soar.example/", "https://[s3cr3t", "s3cr3t"]
)
def test_an_unfit_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="https://") as refusal:
        load_targets([NotifyTarget(url=url, send="verdicts")])
    assert "s3cr3t" not in str(refusal.value)
