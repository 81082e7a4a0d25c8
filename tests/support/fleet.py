"""A fleet on real Mosquitto, over TLS and under the shipped config and ACL. Its daemons take turns in this process."""

import os
import re
import subprocess
import time
from contextlib import closing
from types import SimpleNamespace

from agent.config import load_config
from agent.daemon import service
from agent.fleet import calling, replying, site_history
from agent.fleet.signing import generate_key
from agent.mqtt import link
from agent.store import cases, labels, outbox, suppressions
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.roll_calls import LAST_CALL, RETELLING
from agent.triage.incidents.summary import summaries
from tests.support.certificates import certificate
from tests.support.running import CHECKOUT, PATIENCE, Agent, Mosquitto, json_lines

HOSTS = ("desk-1", "desk-2", "desk-3")
AGENTS = ("agent-1", "agent-2", "agent-3")


def guard(broker):
    """A user's password is their name."""
    folder, acl = broker.folder, (CHECKOUT / "deploy/mosquitto.acl").read_text()
    block = re.search(r"user agent-1\n(topic .*\n)+", acl)[0]
    (folder / "vedette.acl").write_text(acl + "".join(block.replace("agent-1", name) for name in AGENTS[1:]))
    users = (*HOSTS, *AGENTS, "central", "oncall")
    (folder / "vedette.passwords").write_text("".join(f"{user}:{user}\n" for user in users))
    subprocess.run(["mosquitto_passwd", "-U", folder / "vedette.passwords"], check=True, capture_output=True)
    for user in users:
        (folder / user).write_text(user)
    certificate(folder, "broker", certificate(folder, "ca"))
    settings = (CHECKOUT / "deploy/mosquitto.conf").read_text().replace("/etc/mosquitto", str(folder))
    tls = f"certfile {folder}/broker.pem\nkeyfile {folder}/broker.key\n"
    broker.configure(tls + re.sub(r"(?m)^(listener|persistence_location) .*", "", settings))
    broker.url, broker.ca_file = broker.url.replace("mqtt:", "mqtts:"), str(folder / "ca.pem")
    return broker


def login(broker, name, **rest):
    files = {"password_file": str(broker.folder / name), "ca_file": broker.ca_file}
    return {"url": broker.url, "username": name, **files, **rest}


def hurry(monkeypatch):
    """Shorten the pauses that spare a real fleet's broker."""
    for module, name, seconds in (
        (calling, "PAUSE_SECONDS", 0),
        (replying, "SETTLE_SECONDS", 0.02),
        (replying, "RETRY_SECONDS", 0.1),
        (site_history, "PAUSE_SECONDS", 0.1),
        (link, "MAX_RETRY_SECONDS", 0.1),
        (service, "HEARTBEAT_SECONDS", 0.05),
    ):
        monkeypatch.setattr(module, name, seconds)


class Node(Agent):
    daemon = None

    def start(self):
        if not self.daemon:
            self.signals = SimpleNamespace(stop=False, reload=False)
            self.daemon = service.Daemon(lambda: load_config(self.config_file), self.signals)
            self.turn()
        return self

    def turn(self):
        return self.daemon and self.daemon._turn()

    def stop(self):
        """At once, with whatever it has yet to read or deliver."""
        daemon, self.daemon = self.daemon, None
        if daemon:
            daemon._beat(stopping=True)
            to_broker = daemon._broker and daemon._broker.link
            parts = (daemon._reload, daemon._rules, daemon._directory, to_broker, daemon.database, daemon._heartbeats)
            for part in filter(None, parts):
                part.close()
            os.close(daemon._lock)

    def read(self, story):
        with (self.inbox / f"{story.host}.jsonl").open("ab") as log:
            log.write(story.lines())

    @property
    def labels(self):
        return {
            one.id: (one.verdict, one.undone, one.in_force, frozenset(filter(None, one.note.split("; "))))
            for one in self._ask(labels.everything)
        }

    @property
    def shared(self):
        hiding = sorted((one.patterns, one.reason) for one in self._ask(suppressions.everything))
        status = self.status
        return {"labels": self.labels, "models": status["models"], "rules": status["rules"], "suppressions": hiding}

    @property
    def cases(self):
        with closing(Database(self.state)) as database:
            return {one: cases.find(database, one).status for one in cases.all_ids(database)}

    @property
    def incidents(self):
        return {one.id: one.status for one in self._ask(lambda state: list(summaries(state, Filter(statuses=()))))}

    @property
    def open_in_a_siem(self):
        """What the Splunk search in docs/notifications.md lists."""
        file = self.state / "incidents.jsonl"
        revisions = sorted(json_lines(file.read_text()) if file.exists() else [], key=lambda one: -one["sequence"])
        latest = {one["id"]: one["status"] for one in reversed(revisions)}
        return {id for id, status in latest.items() if status in ("new", "confirmed")}


class Fleet:
    def __init__(self, folder, size=2):
        folder.mkdir(exist_ok=True)
        self.folder, self.broker, self.key = folder, guard(Mosquitto(folder / "broker")), generate_key(folder / "key")
        self.broker.start()
        self.nodes = []
        self.central = self._node("central", role="central", signing_key_file=str(folder / "key"))
        for _ in range(size):
            self.join()

    def _node(self, name, **fleet):
        self.nodes.append(Node(self.folder / name, name=name, broker=login(self.broker, name), fleet=fleet))
        return self.nodes[-1].start()

    def join(self):
        return self._node(AGENTS[len(self.members)], role="member", trusted_keys=[self.key])

    @property
    def members(self):
        return self.nodes[1:]

    def turn(self, times=1):
        for _ in range(times):
            if not any([node.turn() for node in self.nodes]):  # noqa: C419
                time.sleep(0.005)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, f"waited in vain; {self.disagreement()}"
            self.turn(5)
        return result

    def lose_central_state(self):
        self.central.stop()
        for part in self.central.state.glob("state.db*"):
            part.unlink()

    def lose_broker_state(self):
        self.broker.stop()
        (self.broker.folder / "mosquitto.db").unlink(missing_ok=True)

    def disagreement(self):
        """The first thing in which the running agents differ, or are still at work."""
        central, running = self.central, [node for node in self.nodes if node.daemon]
        for node in running:
            name, daemon = node.config["name"], node.daemon
            if node.signals.reload or daemon._reload:
                return f"{name} is reloading"
            if daemon._broker.has_work or outbox.depth(daemon.database) or RETELLING.load(daemon.database).is_due:
                return (
                    f"{name} is at work, with {[one.topic for one in outbox.next_messages(daemon.database, 5)]} to send"
                )
            if LAST_CALL.load(daemon.database) != central._ask(LAST_CALL.load) or not daemon._broker.link.connected:
                return f"{name} has not had the last roll call"
            if problems := node.status["problems"]:
                return f"{name}: {problems}"
        shared, at_central, incidents = central.shared, central.cases, central.incidents
        for member in (node for node in running if node is not central):
            own = member.incidents
            # A finding that was closed before it reached the central Vedette has no incident there.
            closed = {id: status for id, status in own.items() if status in ("dismissed", "suppressed")}
            for ours, theirs in (
                (member.shared, shared),
                (member.cases, {id: at_central.get(id) for id in member.cases}),
                (own, {id: incidents.get(id, closed.get(id)) for id in own}),
                (member.open_in_a_siem, {id for id, status in own.items() if status in ("new", "confirmed")}),
            ):
                if ours != theirs:
                    return f"{member.config['name']} has {ours}, and not {theirs}"
        return ""

    def settle(self):
        """Until the fleet agrees, and has gone on doing so for a few turns."""
        self.until(lambda: not self.disagreement() and not (self.turn(10) or self.disagreement()))

    def close(self):
        for node in self.nodes:
            node.stop()
        self.broker.close()
