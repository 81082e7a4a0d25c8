"""Three agents and a central Vedette with its trainer, over TLS and under the shipped Mosquitto config and ACL."""

import json
from contextlib import closing

import pytest

from agent.fleet.model_releases import pack_release
from agent.fleet.protocol import MAX_MODEL_BYTES
from agent.fleet.signing import generate_key, load_signing_key, sign
from agent.fleet.site_history import HISTORY
from agent.models.files import SHIPPED
from agent.store import cases, history, site_sample
from agent.store.database import Database
from feature_spec.extractors.history import seen_in
from tests.support.fleet import AGENTS, HOSTS, guard, login
from tests.support.history import daily, lines, seen_by, work
from tests.support.running import command, json_lines, train, wait_for
from tests.support.stories import BEGAN, Story

MODELS = "vedette/models/intrusion"
UPGRADE = "upgrade the central Vedette and all its members together"


@pytest.fixture
def guarded_broker(broker):
    return guard(broker).start()


def false_alarm(host, began):
    return Story(host, began=began).run("sdelete -q D:\\sync\\state.db").lines()


def test_a_fleet_learns_as_one(guarded_broker, new_agent, tmp_path):
    broker, public_key = guarded_broker, command("fleet", "keygen", tmp_path / "key").stdout.strip()

    central = new_agent(
        name="central",
        broker=login(broker, "central"),
        fleet={"role": "central", "signing_key_file": str(tmp_path / "key")},
    ).start()
    membership = {"role": "member", "trusted_keys": [public_key]}
    agents = [
        new_agent(name=name, broker=login(broker, name, hosts=[host]), fleet=membership).start()
        for name, host in zip(AGENTS, HOSTS, strict=True)
    ]
    sensors, oncall = [broker.client(user=host) for host in HOSTS], broker.client("vedette/alerts/#", user="oncall")

    sensors[0].publish("vedette/events/desk-2", b"{}")
    sensors[0].publish(MODELS, b"{}")
    assert sensors[0].refusals == ["Not authorized"] * 2

    # One false alarm, labelled once, while one agent is away.
    sensors[0].publish("vedette/events/desk-1", false_alarm("desk-1", BEGAN))
    (finding,) = wait_for(lambda: central.findings)
    agents[2].stop()
    central.command("queue", "label", finding["finding_info"]["uid"], "benign")
    wait_for(lambda: oncall.latest("vedette/alerts").get("unmapped", {}).get("status") == "dismissed")

    # Like behaviour on two hosts is one item. Its answers train a model, which goes out during a broker outage.
    for host, sensor in zip(HOSTS[:2], sensors, strict=False):
        sensor.publish(
            f"vedette/events/{host}", Story(host, began=BEGAN + 10).doubtful("A").doubtful("B").doubtful("C").lines()
        )

    def queue():
        return json_lines(central.command("queue", "list", "--json").stdout)

    wait_for(lambda: [item["covers"] for item in queue()] == [2, 2, 2])
    broker.stop()
    for item in queue():
        central.command("queue", "label", item["id"], "benign")
    (agents[0].inbox / "meanwhile.jsonl").write_bytes(Story("desk-1", began=BEGAN + 20).leave_notes().lines())
    result = json.loads(train("finetune", "--state", central.state, "--detector", "intrusion", "--json").stdout)
    assert result["decision"] == "promoted", result
    broker.start()
    agents[2].start()

    def versions():
        fleet = json.loads(central.command("status", "--json").stdout)["fleet"]
        return {one["agent"]: one["models"].get("intrusion") for one in fleet if one["agent"] != "central"}

    wait_for(lambda: versions() == dict.fromkeys(AGENTS, result["version"]))
    wait_for(
        lambda: (
            all(sensor.paho.is_connected() for sensor in sensors)
            and all(agent.status["labels"] == 4 for agent in agents)
        )
    )
    for host, sensor in zip(HOSTS, sensors, strict=True):
        sensor.publish(
            f"vedette/events/{host}", false_alarm(host, BEGAN + 30), Story(host, began=BEGAN + 40).dump_hashes().lines()
        )
    wait_for(lambda: len(central.findings) == 4)
    expected = sorted([("desk-1", "job.exe"), *((host, "reg.exe") for host in HOSTS)])
    for findings in (central.findings, [one for agent in agents for one in agent.findings]):
        assert (
            sorted((one["device"]["hostname"], one["evidences"][0]["process"]["name"]) for one in findings) == expected
        )
    wait_for(lambda: oncall.on("vedette/alerts/desk-1/ransomware"))

    # Even with the central Vedette's broker password, a forged model and an old one are refused.
    generate_key(tmp_path / "forged")
    forged = sign(load_signing_key(tmp_path / "forged"), MODELS, pack_release(2**40, SHIPPED / "intrusion"))
    old = sign(load_signing_key(tmp_path / "key"), MODELS, pack_release(1, SHIPPED / "intrusion"))
    broker.client(user="central").publish(MODELS, forged, old)
    wait_for(lambda: all(agent.status["counters"].get("rejected.fleet_message") == 2 for agent in agents))
    assert all("signature" in agent.log and "older" in agent.log for agent in agents)
    assert {agent.status["models"]["intrusion"] for agent in agents} == {result["version"]}

    central.command("models", "rollback")
    wait_for(lambda: result["version"] not in versions().values())


def test_a_member_sends_the_central_vedette_a_sample_of_what_it_runs(broker, new_agent, tmp_path):
    key = command("fleet", "keygen", tmp_path / "key").stdout.strip()
    broker.start()
    central = new_agent(
        name="central", broker=broker.url, fleet={"role": "central", "signing_key_file": str(tmp_path / "key")}
    )
    member = new_agent(name="member", broker=broker.url, fleet={"role": "member", "trusted_keys": [key]})
    (tmp_path / "a.jsonl").write_bytes(Story().run("git status", False).run("git status", False).lines())
    member.command("replay", tmp_path / "a.jsonl")
    central.start()
    member.start()
    (row,) = wait_for(lambda: site_sample.of_spec(Database(central.state), "intrusion"))
    assert (row.snapshot.who.arguments, row.count, row.agent) == (" status", 2, "member")


def test_an_agent_with_no_key_accepts_no_model(broker, new_agent, tmp_path):
    generate_key(tmp_path / "key")
    payload = sign(load_signing_key(tmp_path / "key"), MODELS, pack_release(5, SHIPPED / "intrusion"))
    broker.start().client().publish(MODELS, payload, retain=True)
    agent = new_agent(broker=broker.url, fleet={"role": "member"}).start()
    wait_for(lambda: agent.status["counters"].get("rejected.fleet_message"))
    assert not (agent.state / "models").exists()
    assert len(payload) < MAX_MODEL_BYTES


def test_messages_of_other_releases_are_refused_and_the_fleet_goes_on(broker, new_agent, tmp_path):
    key = command("fleet", "keygen", tmp_path / "key").stdout.strip()
    publisher, signing_key = broker.start().client(), load_signing_key(tmp_path / "key")
    # Labels as 0.1.0 and 0.2.0 shaped them, and one of a later release.
    for number, body in enumerate([{"id": "0", "verdict": "benign"}, {"label": {"id": "1"}}, {"format": 99}]):
        topic = f"vedette/labels/{number}"
        publisher.publish(topic, sign(signing_key, topic, json.dumps(body).encode()), retain=True)
    central = new_agent(
        name="central", broker=broker.url, fleet={"role": "central", "signing_key_file": str(tmp_path / "key")}
    ).start()
    member = new_agent(name="member", broker=broker.url, fleet={"role": "member", "trusted_keys": [key]}).start()
    wait_for(lambda: member.status["counters"].get("rejected.fleet_message") == 3)
    for age in ("an older", "a later"):
        assert f"the central Vedette sent this with {age} release of Vedette; {UPGRADE}" in member.log

    publisher.publish("vedette/review/old", b'{"case": {"of": "0.1.0"}}', b'{"format": 2, "case": {"of": "0.2.0"}}')
    wait_for(lambda: central.status["counters"].get("rejected.fleet_message") == 2)
    assert f"old sent this with an older release of Vedette; {UPGRADE}" in central.log

    (member.inbox / "a.jsonl").write_bytes(false_alarm("desk-1", BEGAN))
    (finding,) = wait_for(lambda: central.findings)
    central.command("queue", "label", finding["finding_info"]["uid"], "benign")
    wait_for(lambda: member.status["labels"] == 1)


def test_a_new_member_is_judged_by_its_sites_history(guarded_broker, new_agent, tmp_path):
    broker, key = guarded_broker, command("fleet", "keygen", tmp_path / "key").stdout.strip()

    def start(name, **fleet):
        return new_agent(name=name, broker=login(broker, name), fleet=fleet).start()

    def act_days(agent):
        with closing(Database(agent.state)) as database:
            return seen_by(history.load(database), work(20, "dump")).act_days

    central = start("central", role="central", signing_key_file=str(tmp_path / "key"))
    old = start("agent-1", role="member", trusted_keys=[key])
    (old.inbox / "weeks.jsonl").write_bytes(lines([*daily(range(12), "edit"), *daily(range(3), "dump")]))
    listener = broker.client(HISTORY, user="agent-3")
    wait_for(lambda: act_days(central) == 3 and listener.messages)
    new = start("agent-2", role="member", trusted_keys=[key])
    wait_for(lambda: act_days(new) == 3)
    (new.inbox / "today.jsonl").write_bytes(lines(work(20, "dump", host="new")))
    (finding,) = wait_for(lambda: new.findings)
    with closing(Database(new.state)) as database:
        seen = seen_in(cases.body(database, finding["finding_info"]["uid"]).snapshot.facts)
    assert (seen.days, seen.act_days, seen.act_hosts, seen.host_days) == (12, 3, 1, 0)

    central.command("history", "forget", "--since", "2024-06-12", "--host", "desk")
    wait_for(lambda: act_days(old) == act_days(new) == 2)
    central.command("queue", "label", old.findings[0]["finding_info"]["uid"], "malicious")
    wait_for(lambda: act_days(old) == act_days(new) == 0)
    assert not any("rejected.fleet_message" in agent.status["counters"] for agent in (central, old, new))
