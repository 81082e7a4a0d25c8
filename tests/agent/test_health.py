"""`status`, the metrics and the console tell one truth about a daemon that is unwell."""

import json
import resource
import signal
from contextlib import closing

import pytest

from tests.support.console import Console
from tests.support.pipeline import Bench, without_origins
from tests.support.running import PATIENCE, free_port, get, wait_for
from tests.support.stories import Story


def status_of(agent):
    return json.loads(agent.command("status", "--json").stdout)


def health_page(agent):
    with closing(Console(agent)) as console:
        return console.ask("/health")[1]


def metrics(port):
    lines = (line.rpartition(" ") for line in get(port, "/metrics")[1].splitlines() if not line.startswith("#"))
    return {name: float(value) for name, _, value in lines}


def test_a_full_disk_shows_everywhere_and_loses_nothing(broker, new_agent):
    port = free_port()
    agent = new_agent(broker=broker.start().url, metrics_port=port, name="one")
    agent.with_limits({"agent.mqtt.probes.ECHO_SECONDS": PATIENCE, "agent.health.STALLED_SECONDS": PATIENCE}).start()
    client = broker.client("vedette/status/one")
    early, logged, sent = (
        Story("early").chatter(1),
        Story("logged").encrypt().dump_hashes(),
        Story("sent").leave_notes(),
    )
    (agent.inbox / "early.jsonl").write_bytes(early.lines())
    agent.wait_for_events(2)
    # No file of the daemon's may grow past this, which is how a full disk looks to it.
    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (4096, resource.RLIM_INFINITY))
    (agent.inbox / "a.jsonl").write_bytes(logged.lines())
    client.publish("vedette/events/sent", *sent.lines().splitlines())
    wait_for(lambda: get(port, "/healthz")[0] == 503)
    before = metrics(port)
    (agent.inbox / "b.jsonl").write_bytes(b"\n" * 100_000)
    wait_for(lambda: metrics(port)["vedette_seconds_since_event"] > before["vedette_seconds_since_event"])
    assert metrics(port)["vedette_lag_bytes"] >= len(logged.lines()) + 100_000
    assert before["vedette_problems"] == 1
    status = wait_for(lambda: (status := status_of(agent))["condition"] == "failing" and status)
    assert (status["events"], "cannot be written" in status["problems"][0]) == (2, True)
    wait_for(lambda: "Failing" in health_page(agent))
    wait_for(lambda: client.latest("vedette/status").get("condition") == "failing")

    resource.prlimit(agent.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    agent.wait_for_events(2 + len(logged.events) + len(sent.events))
    assert without_origins(agent.findings) == without_origins(Bench().feed(logged, sent).findings)
    wait_for(lambda: get(port, "/healthz") == (200, "ok\n") and metrics(port)["vedette_problems"] == 0)


def test_a_frozen_daemon_is_stalled(new_agent):
    agent = new_agent().start()
    # Once its loop has come round, it has no start-up work left in which it holds the database.
    first_beat = agent.status["updated"]
    wait_for(lambda: agent.status["updated"] > first_beat)
    agent.process.send_signal(signal.SIGSTOP)
    (agent.inbox / "a.jsonl").write_bytes(b"\n" * 777)
    wait_for(lambda: agent.status["condition"] == "stalled")
    assert (agent.status["lag_bytes"], "no progress" in agent.status["problems"][0]) == (777, True)
    assert "stalled since" in agent.command("status").stdout
    assert "Stalled" in health_page(agent)
    agent.process.send_signal(signal.SIGCONT)
    wait_for(lambda: agent.status["condition"] == "running")


@pytest.mark.parametrize(
    ("how", "condition", "words"),
    [(signal.SIGTERM, "stopped", "stopped cleanly at"), (signal.SIGKILL, "crashed", "last alive at")],
)
def test_a_stopped_daemon_says_when_and_how_and_what_waits(broker, new_agent, how, condition, words):
    agent, line = new_agent(broker=broker.start().url).start(), Story().chatter(0).lines()
    (agent.inbox / "a.jsonl").write_bytes(line)
    wait_for(lambda: agent.status["sources"][-1]["connected"] and agent.status["events"])
    alive_at = agent.status["updated"]
    agent.stop(how)
    with (agent.inbox / "a.jsonl").open("ab") as log:
        log.write(line * 3)
    status = status_of(agent)
    assert (status["condition"], status["running"], status["stopped_cleanly"]) == (
        condition,
        False,
        how == signal.SIGTERM,
    )
    assert status["stopped_at"] == status["updated"] >= alive_at
    assert (status["sources"][-1]["connected"], status["lag_bytes"]) == (False, 3 * len(line))
    assert words in agent.command("status").stdout
    assert words in health_page(agent)


def test_a_damaged_database_shows_in_the_console(new_agent):
    agent = new_agent().start()
    agent.stop()
    with closing(Console(agent)) as console:
        path = agent.state / "state.db"
        path.write_bytes(b"junk" * 25 + path.read_bytes()[100:])
        status, page, _ = console.ask("/health")
    assert (status, "vedette restore" in page) == (503, True)


@pytest.mark.parametrize("may_probe", [True, False])
def test_a_missing_read_line_in_the_acl_is_a_problem_until_it_is_added(broker, new_agent, may_probe):
    acl = broker.folder / "acl"
    acl.write_text("topic write vedette/status/#\n" + ("topic write vedette/events/#\n" if may_probe else ""))
    broker.configure(f"allow_anonymous true\nacl_file {acl}")
    agent = new_agent(broker=broker.start().url, watch=[]).start()
    wait_for(lambda: "`topic read vedette/events/#`" in str(agent.status["problems"]))
    acl.write_text("topic readwrite #\n")
    broker.process.send_signal(signal.SIGHUP)
    wait_for(lambda: agent.status["problems"] == [])
    assert not any(name.startswith(("rejected", "mqtt", "events")) for name in agent.status["counters"])
