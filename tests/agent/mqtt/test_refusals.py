"""Brokers that do not take everything."""

import signal
from contextlib import closing

import pytest

from agent.config import Broker
from agent.mqtt.connection import client_options
from agent.mqtt.courier import Courier
from agent.mqtt.link import Link, Plan
from agent.outputs import line
from agent.state import open_state
from agent.store import outbox, set_aside
from tests.support.listeners import Gateway, OldBroker
from tests.support.running import wait_for
from tests.support.stories import Story


class Sender:
    """An outbox with its courier and link."""

    def __init__(self, url):
        self.database = open_state(None, create=True)
        self.link = Link(client_options(Broker(url=url)), Plan("s", [], [], [], "status", b"{}", []), lambda: None)
        self.courier = Courier(self.database, self.link)

    def owe(self, topic, *payloads, **options):
        for payload in payloads:
            outbox.enqueue(self.database, topic, str(payload).encode(), "one lane", **options)

    def run_until(self, condition):
        wait_for(lambda: self.courier.run() or condition())

    def run_until_tried(self):
        self.run_until(lambda: not outbox.next_messages(self.database, 1) and not self.courier.busy)

    @property
    def aside(self):
        return [(one.about, one.why, one.is_retried) for one in set_aside.newest(self.database)]

    def close(self):
        self.link.close()


def heard(client, count, prefix=""):
    wait_for(lambda: len(client.on(prefix)) >= count)
    return client.on(prefix)


@pytest.mark.parametrize("limit", ["message_size_limit", "max_packet_size"])
def test_a_message_over_the_limit_costs_no_other_and_no_connection(broker, limit):
    broker.configure(f"allow_anonymous true\npersistence true\n{limit} 2000")
    client = broker.start().client("t")
    with closing(Sender(broker.url)) as sender:
        sender.owe("t", *range(10), [0] * 1000, *range(10, 200))
        sender.run_until_tried()
        assert heard(client, 200) == list(range(200))
        assert (sender.aside, sender.link.connections) == ([("t", "Packet too large", False)], 1)
        broker.stop()
        broker.configure("allow_anonymous true\npersistence true")
        broker.start()
        wait_for(lambda: sender.link.connections == 2)
        set_aside.send_again(sender.database, None)
        sender.run_until(lambda: [0] * 1000 in client.on("t"))


def test_an_old_retained_message_never_replaces_a_newer_one(broker):
    broker.configure("allow_anonymous true\nmessage_size_limit 2000")
    with closing(Sender(broker.start().url)) as sender:
        sender.owe("model", [0] * 1000, retain=True)
        sender.run_until(lambda: sender.aside)
        sender.owe("model", 1, retain=True)
        sender.run_until_tried()
        assert (sender.aside, heard(broker.client("model"), 1)) == ([], [1])


@pytest.mark.parametrize("setting", ["", "max_inflight_messages 1", "max_queued_messages 0"])
def test_a_forbidden_topic_holds_up_no_other_in_its_lane_and_keeps_its_order(broker, monkeypatch, setting):
    monkeypatch.setattr(line, "ROUND_SECONDS", 0.5)
    acl = broker.folder / "acl"
    acl.write_text("topic read #\ntopic write allowed\n")
    broker.configure(f"allow_anonymous true\nacl_file {acl}\n{setting}")
    client = broker.start().client("denied", "allowed")
    with closing(Sender(broker.url)) as sender:
        sender.owe("denied", *range(200))
        sender.owe("allowed", *range(5))
        sender.run_until_tried()
        sender.owe("denied", 200)
        assert (set(heard(client, 5)), sender.aside) == (set(range(5)), [("denied", "Not authorized", True)] * 201)
        acl.write_text("topic readwrite #\n")
        broker.process.send_signal(signal.SIGHUP)
        sender.run_until(lambda: not outbox.depth(sender.database))
        assert heard(client, 201, "denied") == list(range(201))


def test_a_message_on_which_the_broker_hangs_up_is_found_out(broker):
    client = broker.start().client("t")
    with (
        closing(Gateway(broker.port, b"666")) as gateway,
        closing(Sender(f"mqtt://127.0.0.1:{gateway.port}")) as sender,
    ):
        sender.owe("t", *range(30), 666, *range(30, 170))
        sender.run_until_tried()
        wait_for(lambda: set(client.on("t")) == set(range(170)))
        assert (sender.aside, sender.link.connections <= 5) == ([("t", "it hangs up when it is sent this", True)], True)


def test_what_must_be_retained_waits_for_a_broker_that_retains(broker, monkeypatch):
    monkeypatch.setattr(line, "ROUND_SECONDS", 0.5)
    broker.configure("allow_anonymous true\nretain_available false")
    with closing(Sender(broker.start().url)) as sender:
        sender.owe("label", 1, retain=True)
        sender.run_until_tried()
        assert (sender.aside, sender.link.connections) == ([("label", "Retain not supported", True)], 1)
        broker.stop()
        broker.configure("allow_anonymous true")
        broker.start()
        sender.run_until(lambda: not sender.aside)
        assert heard(broker.client("label"), 1) == [1]


def test_an_agent_works_with_a_broker_that_retains_nothing_and_a_member_says_what_it_lacks(broker, new_agent):
    broker.configure("allow_anonymous true\nretain_available false")
    client = broker.start().client("vedette/alerts/#", "vedette/status/#")
    agent = new_agent(broker=broker.url).start()
    client.publish("vedette/events/desk", Story("desk").dump_hashes().lines())
    wait_for(lambda: client.on("vedette/alerts") and client.latest("vedette/status").get("findings"))
    assert (agent.status["problems"], agent.log.count("connected to the broker")) == ([], 1)
    agent.kill()
    wait_for(lambda: client.latest("vedette/status")["running"] is False)
    agent.configure(broker=broker.url, fleet={"role": "member"})
    agent.start()
    wait_for(lambda: [one for one in agent.status["problems"] if "a fleet needs retained messages" in one])


@pytest.mark.parametrize("setting", ["message_size_limit 600", "max_packet_size 400"])
def test_a_status_that_is_too_large_is_sent_shorter(broker, new_agent, setting):
    broker.configure(f"allow_anonymous true\n{setting}")
    client = broker.start().client("vedette/status/#")
    agent = new_agent(broker=broker.url).start()
    wait_for(lambda: client.latest("vedette/status").get("condition") == "running")
    wait_for(lambda: [one for one in agent.status["problems"] if "a shorter one is sent" in one])
    assert agent.log.count("connected to the broker") == 1


def test_a_broker_without_mqtt_5_or_qos_1_is_told_what_it_lacks(broker):
    broker.configure("allow_anonymous true\nmax_qos 0")
    with closing(OldBroker()) as old:
        for url, need in ((f"mqtt://127.0.0.1:{old.port}", "needs MQTT 5"), (broker.start().url, "needs QoS 1")):
            with closing(Sender(url)) as sender:
                wait_for(lambda: sender.link.problem != "connecting")
                assert need in sender.link.problem
