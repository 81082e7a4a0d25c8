import json
import signal
import subprocess

import paho.mqtt.client as paho
import pytest

from agent.mqtt.connection import Message
from agent.sources.messages import Redeliveries, shard_of
from agent.store.database import Database
from tests.support.certificates import certificate
from tests.support.linux_shapes import auditd
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import Bench, without_origins
from tests.support.running import PATIENCE, wait_for
from tests.support.stories import Story


def test_one_event_many_lines_a_report_or_one_audit_record_a_message(broker, new_agent):
    agent = new_agent(broker=broker.start().url)
    agent.with_limits({"agent.sources.messages._OPEN_EVENT_SECONDS": PATIENCE}).start()
    client = broker.client("vedette/alerts/#", "vedette/verdicts/#")
    single, many, audited = (
        Story("a").leave_notes(),
        Story("b/+#").encrypt(),
        Story("c", windows=False).encrypt(by="rename"),
    )
    client.publish("vedette/events/a", *single.lines().splitlines(), b"junk", b"")
    client.publish("vedette/events/b", many.lines())
    client.publish("vedette/events/sandbox", json.dumps(anyrun_report(many.events, "task-1"), indent=2))
    client.publish("vedette/events/c", *auditd(audited.events).replace(b"node=c ", b"").splitlines())
    agent.wait_for_events(32 + 81 + 41 + 41)
    topics = {f"vedette/alerts/{host}/ransomware" for host in ("a", "b%2F%2B%23", "task:task-1", "c")} | {
        "vedette/verdicts/task-1"
    }
    wait_for(lambda: {message.topic for message in client.messages} == topics)
    assert agent.status["counters"]["rejected.unknown_format"] == 1


def test_a_sensor_cannot_write_into_another_hosts_table_and_a_collector_is_named(broker, new_agent):
    agent, client = new_agent(broker=broker.start().url).start(), broker.client()
    attack = Story("desk").encrypt()
    forged = Story("desk")
    forged.act(attack.events[0], "process_exit")
    forged.act(attack.events[0], "file_create", "C:\\planted.txt")
    first, *rest = attack.lines().splitlines()
    client.publish("vedette/events/desk", first)
    client.publish("vedette/events/rogue", forged.lines())
    client.publish("vedette/events/DESK", b"\n".join(rest))
    client.publish("vedette/events/collector", Story("far").dump_hashes().lines())
    agent.wait_for_events(len(attack.events) + 4)
    reporters = {one["device"]["hostname"]: one["unmapped"].get("reported_by") for one in agent.findings}
    assert reporters == {"desk": None, "far": "collector"}
    (encryption,) = (one for one in agent.findings if one["device"]["hostname"] == "desk")
    assert without_origins([encryption]) == without_origins(Bench().feed(attack).findings)


def test_a_backlog_waits_in_the_session_and_the_will_says_that_we_are_gone(broker, new_agent):
    agent = new_agent(broker=broker.start().url, name="one").start()
    client = broker.client("vedette/status/one")
    wait_for(lambda: client.latest("vedette/status").get("running"))
    agent.kill()
    wait_for(lambda: client.latest("vedette/status")["running"] is False)
    client.publish("vedette/events/desk", *Story().chatter(2999).lines().splitlines())
    agent.start().wait_for_events(3000)
    wait_for(lambda: client.latest("vedette/status")["running"])
    assert agent.stop() == 0
    wait_for(lambda: client.latest("vedette/status")["running"] is False)
    late = broker.client("vedette/status/one")
    assert wait_for(lambda: late.on("vedette/status"))[0]["running"] is False


def test_a_retained_event_is_not_counted_again_on_each_connection(broker, new_agent):
    agent = new_agent(broker=broker.start().url).start()
    client = broker.client()
    client.publish("vedette/events/desk", Story().chatter(4).lines(), retain=True)
    agent.wait_for_events(5)
    agent.stop()
    agent.start()
    client.publish("vedette/events/desk", Story("other").chatter(1).lines())
    agent.wait_for_events(7)


def test_a_redelivery_is_known_after_a_restart_but_an_equal_new_message_is_not():
    database, message = Database(None), Message("vedette/events/a", b"same", 7, 1, None)
    before = Redeliveries(database)
    assert not before.is_repeat(message)
    before.save()
    after = Redeliveries(database)
    assert (after.is_repeat(message), after.is_repeat(message._replace(packet_id=8))) == (True, False)
    after.forget()
    assert not after.is_repeat(message)


def test_an_agent_detects_while_the_broker_is_down_and_delivers_later(broker, new_agent):
    client = broker.start().client("vedette/alerts/#")
    broker.stop()
    agent = new_agent(broker=broker.url).start(connected=False)
    (agent.inbox / "a.jsonl").write_bytes(Story().dump_hashes().lines())
    wait_for(lambda: agent.journal and agent.status["outbox"] == 2 and agent.status["problems"])
    broker.start()
    assert wait_for(lambda: client.on("vedette/alerts")) == agent.journal
    wait_for(lambda: agent.status["outbox"] == 0)


def test_a_refused_alert_stays_in_the_outbox_and_holds_up_no_other(broker, new_agent):
    acl = broker.folder / "acl"
    acl.write_text("topic read #\ntopic write vedette/status/#\ntopic write vedette/alerts/allowed/#\n")
    broker.configure(f"allow_anonymous true\nacl_file {acl}")
    agent = new_agent(broker=broker.start().url).start()
    client = broker.client("vedette/alerts/#")
    (agent.inbox / "a.jsonl").write_bytes(
        Story("denied").dump_hashes().lines() + Story("allowed").dump_hashes().lines()
    )
    wait_for(lambda: agent.status["counters"].get("outbox.refused") and client.messages and agent.status["outbox"] == 3)
    acl.write_text("topic readwrite #\n")
    broker.process.send_signal(signal.SIGHUP)
    wait_for(lambda: agent.status["outbox"] == 0 and len(client.messages) == 2)


def test_shards_divide_the_hosts_and_never_split_one(broker, new_agent):
    broker.start()
    agents = [new_agent(broker={"url": broker.url, "shard": {"index": index, "of": 2}}).start() for index in (0, 1)]
    agents.append(new_agent(broker={"url": broker.url, "hosts": ["host-3"]}).start())
    hosts, client = [f"host-{number}" for number in range(8)], broker.client()
    for host in hosts:
        client.publish(f"vedette/events/{host}", *Story(host).leave_notes(9).lines().splitlines())
    shares = [[host for host in hosts if shard_of(host, 2) == index] for index in (0, 1)]
    assert all(shares)
    for agent, mine in zip(agents, [*shares, ["host-3"]], strict=True):
        agent.wait_for_events(10 * len(mine))
        assert sorted(finding["device"]["hostname"] for finding in agent.findings) == mine


@pytest.mark.parametrize("fault", [None, "stranger's authority", "another address", "wrong password"])
def test_tls_is_verified_with_a_client_certificate_and_a_password(broker, new_agent, fault):
    folder = broker.folder
    authority = certificate(folder, "ca")
    certificate(folder, "stranger")
    certificate(folder, "broker", authority, "127.0.0.2" if fault == "another address" else "127.0.0.1")
    certificate(folder, "agent", authority)
    subprocess.run(["mosquitto_passwd", "-b", "-c", folder / "passwords", "agent", "secret"], check=True)
    (folder / "password").write_text("guess" if fault == "wrong password" else "secret\n")
    files = {"cafile": "ca.pem", "certfile": "broker.pem", "keyfile": "broker.key", "password_file": "passwords"}
    broker.configure("require_certificate true\n" + "".join(f"{key} {folder / name}\n" for key, name in files.items()))
    broker.start()
    files = {
        "ca_file": "stranger.pem" if fault == "stranger's authority" else "ca.pem",
        "cert_file": "agent.pem",
        "key_file": "agent.key",
        "password_file": "password",
    }
    settings = {key: str(folder / name) for key, name in files.items()} | {
        "url": broker.url.replace("mqtt", "mqtts"),
        "username": "agent",
    }
    agent = new_agent(broker=settings).start(connected=False)
    wait_for(
        lambda: (
            {None: "connected to the broker", "wrong password": "Not authorized"}.get(
                fault, "certificate verify failed"
            )
            in agent.log
        )
    )
    assert ("connected to the broker" in agent.log) == (fault is None)


def test_a_burst_of_small_and_large_messages_is_counted_and_acknowledged_whole(broker, new_agent):
    agent, client = new_agent(broker=broker.start().url).start(), broker.client()
    agent.stop()
    small, large = Story("a").chatter(599).lines().splitlines(), Story("a").wait(60).chatter(999).lines()
    unused = json.dumps({"EventID": 16, "Channel": "Microsoft-Windows-Sysmon/Operational", "Hostname": "a"})
    client.publish("vedette/events/a", *small[:300], large, *[unused] * 50, *small[300:])
    agent.start().wait_for_events(1600)
    agent.stop()
    agent.start()
    client.publish("vedette/events/a", Story("a").wait(120).chatter(0).lines())
    agent.wait_for_events(1601)
    assert (agent.status["skipped"], agent.status["counters"].get("mqtt.redelivered", 0)) == (50, 0)


def test_a_message_is_read_whatever_its_quality_of_service_and_its_properties(broker, new_agent):
    agent, client = new_agent(broker=broker.start().url).start(), broker.client()
    for qos in (0, 1, 2):
        for length in (1, 200, 20_000):
            properties = paho.Properties(paho.PacketTypes.PUBLISH)
            properties.UserProperty, host = ("note", "x" * length), f"стол-{qos}-{length}"
            client.paho.publish(f"vedette/events/{host}", Story(host).dump_hashes().lines(), qos, properties=properties)
    agent.wait_for_events(18)
    assert [one["unmapped"].get("reported_by") for one in agent.findings] == [None] * 9
    assert agent.status["rejected"] == 0


def test_the_latest_messages_are_still_known_after_a_restart_and_the_oldest_are_not(monkeypatch):
    monkeypatch.setattr("agent.sources.messages._REMEMBERED", 10)
    database, messages = Database(None), [Message("topic", b"text", number, 1, None) for number in range(28)]
    for start in range(0, 28, 7):
        seen = Redeliveries(database)
        assert not any(map(seen.is_repeat, messages[start : start + 7]))
        seen.save()
    assert database.value("SELECT count(*) FROM messages") == 2
    assert all(map(Redeliveries(database).is_repeat, messages[-10:]))
    assert not Redeliveries(database).is_repeat(messages[-11])
