"""Whatever befalls a fleet, its agents come to agree. The broker is real, with TLS and the shipped ACL."""

import json
import os
import random
from contextlib import closing, suppress

import msgspec
import pytest

from agent.config import SuppressionRule
from agent.fleet import replying
from agent.fleet.protocol import CALL
from agent.fleet.signing import generate_key, load_signing_key, sign
from agent.models import versions
from agent.models.files import SHIPPED, load_model, save_model
from agent.outputs.refusals import Fault
from agent.store import label_copies, labels, outbox, set_aside, suppressions
from agent.store.database import Database
from agent.store.filters import Filter
from agent.store.roll_calls import LAST_CALL
from agent.triage.incidents.summary import summaries
from agent.triage.labels import answers, suppressing
from agent.triage.labels.targets import find_target
from agent.triage.recording.announcer import FLEET_FORMAT, FleetNews
from feature_spec.errors import InputError
from feature_spec.event import NO_FILE
from tests.support.campaigns import Visit, chain
from tests.support.fleet import Fleet, hurry
from tests.support.rules import sigma
from tests.support.running import json_lines, wait_for
from tests.support.stories import BEGAN, Story

SEEDS = int(os.environ.get("VEDETTE_FLEET_SEEDS", 4))
ATTACKS = ("reg save HKLM\\SAM C:\\out\\sam.hiv", "sdelete -q D:\\sync\\state.db", "vssadmin delete shadows /all")


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    hurry(monkeypatch)
    # So that a few labels take several messages.
    monkeypatch.setattr(replying, "_VERSIONS_A_MESSAGE", 3)
    monkeypatch.setattr(replying, "_BYTES_A_MESSAGE", 5000)
    with closing(Fleet(tmp_path)) as running:
        running.settle()
        yield running


def attack(fleet, member, host, command=ATTACKS[0]):
    """The finding's id, once the central Vedette has it."""
    known = set(fleet.central.cases)
    member.read(Story(host).run(command))
    return min(fleet.until(lambda: set(fleet.central.cases) - known))


def test_the_central_vedette_links_its_members_incidents_but_not_through_their_jump_host(fleet):
    def campaign_of_each_host():
        return fleet.central._ask(lambda state: {one.host: one.campaign for one in summaries(state, Filter())})

    for number, visit in enumerate([*chain(2), *(Visit(host).logs_on("10.0.9.9").attacks() for host in "xy")]):
        fleet.members[number % 2].read(visit)
    fleet.until(lambda: sum(map(bool, campaign_of_each_host().values())) == 4)
    for number in range(5):
        fleet.members[number % 2].read(Visit(f"srv{number}", account=f"adm{number}").logs_on("10.0.9.9"))
    fleet.until(lambda: not campaign_of_each_host()["x"])
    found = campaign_of_each_host()
    assert found["h0"] == found["h1"] != found["y"] == ""


def install_model(node, number):
    model, folder = load_model(SHIPPED / "intrusion"), node.inbox.with_name(f"model-{number}")
    model.manifest.parent = f"test-{number}"
    save_model(model, folder)
    return node._ask(lambda database: versions.install(database, folder, "install", "test")).manifest.version


def problems(node):
    return "; ".join(node.status["problems"])


class Mishaps:
    """Each method whose name is in `WEIGHTS` is one thing that may happen next."""

    WEIGHTS = {  # noqa: RUF012
        **{"attack": 6, "do_more": 2, "label": 5, "add_note": 2, "undo": 2, "resolve": 4, "reopen": 1},
        **{"suppress": 1, "lift": 1, "promote": 2, "roll_back": 1, "back_up": 2, "restore": 3, "lose_disk": 2},
        **{"stop_or_start": 4, "stop_or_start_broker": 2, "wipe_broker": 1, "change_rules": 2, "reload": 2},
    }

    def __init__(self, fleet, seed):
        self.fleet, self.central, self.random, self.count = fleet, fleet.central, random.Random(seed), 0
        self.backups, self.shells, self.rules = {}, [], 0
        # By label: whether it was undone, and its notes.
        self.owed = {}
        for node in fleet.nodes:
            self.back_up(node)

    def happen(self):
        (name,) = self.random.choices(list(self.WEIGHTS), list(self.WEIGHTS.values()))
        self.count += 1
        print(name)
        # There may be nothing to undo, say.
        with suppress(NothingToChoose, InputError):
            getattr(self, name)()
        self._note(self.owed, self.central)
        self.fleet.turn(self.random.choice((0, 3, 30)))

    def _any(self, among):
        if not among:
            raise NothingToChoose
        return self.random.choice(list(among))

    def _note(self, known, node):
        for id, (_, undone, _, notes) in node.labels.items():
            was_undone, earlier = known.get(id, (False, frozenset()))
            known[id] = (undone or was_undone, notes | earlier)

    def attack(self):
        member, story = self._any(self.fleet.members), Story(f"host-{self.count}")
        if self.random.random() < 0.3:
            shell = story.running("C:\\Windows\\System32\\WindowsPowerShell\\v1.0\\powershell.exe", 700)
            story.act(shell, "process_access", "C:\\Windows\\System32\\lsass.exe", "0x1010")
            self.shells.append((member, story.host, shell))
        else:
            story.run(self._any(ATTACKS))
        member.read(story)

    def do_more(self):
        member, host, shell = self._any(self.shells)
        story = Story(host, began=BEGAN + self.count)
        story.act(shell, "script_block", NO_FILE, f"sc.exe create A{self.count} binPath= D:\\a.exe")
        member.read(story)

    def _answer(self, case_id, verdict, note=""):
        self.central._ask(lambda state: answers.give(state, find_target(state, case_id), verdict, "ann", note))

    def label(self):
        self._answer(self._any(self.central.cases), self._any(("benign", "malicious")))

    def add_note(self):
        label = self._any(self.central._ask(labels.in_force))
        self._answer(label.case_id, label.verdict, f"note {self.count}.")

    def undo(self):
        answer = self._any(self.central.labels)
        self.central._ask(lambda state: answers.undo(state, answer))

    def resolve(self):
        incident = self._any(self.central.incidents)
        self.central._ask(lambda state: answers.close(state, [find_target(state, incident)], "malicious", "bob"))

    def reopen(self):
        incident = self._any([id for id, status in self.central.incidents.items() if status == "resolved"])
        self.central._ask(lambda state: answers.reopen(state, incident))

    def suppress(self):
        rule = SuppressionRule(reason="a job", expires="2099-01-01", image=self._any(ATTACKS).split()[0] + ".exe")
        self.central._ask(lambda state: suppressing.suppress(state, rule, "ann"))

    def lift(self):
        self.central._ask(lambda state: suppressing.lift(state, self._any(suppressions.everything(state)).id))

    def promote(self):
        install_model(self.central, self.count)

    def roll_back(self):
        self.central._ask(lambda state: versions.roll_back(state, None, "ann"))

    def change_rules(self):
        file, self.rules = self.fleet.folder / "rules.yml", self.random.randint(1, 5)
        file.write_text("---\n".join(sigma({"Image": f"odd-{one}"}, f"rule-{one}") for one in range(self.rules)))
        self.central.configure(**self.central.config | {"rules": [str(file)]})
        self.central.signals.reload = True

    def reload(self):
        self._any(self.fleet.nodes).signals.reload = True

    def back_up(self, node=None):
        node = node or self._any([self.central, *self.fleet.nodes])
        self.backups.setdefault(node, []).append(self.fleet.folder / f"{node.config['name']}-{self.count}.zip")
        node.command("backup", self.backups[node][-1])

    def restore(self):
        node = self._any([self.central, *self.fleet.nodes])
        node.command("restore", self._any(self.backups[node]))
        if node is not self.central:
            self._owe_only_what_is_left()

    def lose_disk(self):
        self.fleet.lose_central_state()
        self.central.command("restore", self._any(self.backups[self.central]))
        self._owe_only_what_is_left()

    def _owe_only_what_is_left(self):
        self.owed = {}
        for node in self.fleet.nodes:
            self._note(self.owed, node)

    def stop_or_start(self):
        node = self._any([node for node in self.fleet.nodes if not node.daemon] * 3 + self.fleet.nodes)
        node.stop() if node.daemon else node.start()

    def stop_or_start_broker(self):
        broker = self.fleet.broker
        broker.stop() if broker.process.poll() is None else broker.start()

    def wipe_broker(self):
        self.fleet.lose_broker_state()
        self.fleet.broker.start()


class NothingToChoose(Exception):
    pass


@pytest.mark.parametrize("seed", range(SEEDS))
def test_any_order_of_outages_restores_and_answers_ends_in_agreement(fleet, seed):
    mishaps = Mishaps(fleet, seed)
    for _ in range(3):
        mishaps.attack()
        mishaps.count += 1
    fleet.until(lambda: len(fleet.central.cases) >= 3)
    for _ in range(40):
        mishaps.happen()
    if fleet.broker.process.poll() is not None:
        fleet.broker.start()
    for node in fleet.nodes:
        node.start()
    fleet.join()
    fleet.until(lambda: all(node.status["rules"] == mishaps.rules for node in fleet.nodes))
    fleet.settle()

    kept = fleet.central.labels
    for id, (undone, notes) in mishaps.owed.items():
        assert kept[id][1] >= undone and kept[id][3] >= notes
    assert all(label.case for label in fleet.central._ask(labels.everything))


def test_a_lost_central_state_gets_its_labels_and_findings_back_and_says_so_meanwhile(fleet, tmp_path):
    central, (first, second) = fleet.central, fleet.members
    shipped = central.status["models"]
    central.command("backup", tmp_path / "backup.zip")
    dismissed, unanswered = attack(fleet, first, "desk-1"), attack(fleet, first, "desk-2", ATTACKS[1])
    central.command("queue", "label", dismissed, "benign", "--note", "our job")
    newer = install_model(central, 1)
    fleet.settle()
    assert second.status["models"]["intrusion"] == newer
    exported = central.command("queue", "export").stdout

    fleet.lose_central_state()
    central.command("restore", tmp_path / "backup.zip")
    central.start()
    fleet.until(lambda: "no member has yet confirmed" in problems(central))
    # The central Vedette calls the roll, and is away before the replies come.
    first.stop()
    second.stop()
    fleet.until(lambda: central.status["outbox"] == 0 and central.daemon._broker.link.connected and not central.turn())
    central.stop()
    second.start()
    fleet.until(lambda: "the labels here (1) differ from those of the central Vedette (0)" in problems(second))
    assert f"{newer} runs here, but the central Vedette runs {shipped['intrusion']}" in problems(second)

    central.start()
    first.start()
    fleet.settle()
    assert central.cases == {dismissed: "dismissed", unanswered: "new"}
    assert central.command("queue", "export").stdout == exported
    assert [node.status["models"] for node in fleet.nodes] == [shipped] * 3
    repeat = attack(fleet, second, "desk-3")
    assert central.cases[repeat] == second.cases[repeat] == "dismissed"
    assert not (central.state / "findings.jsonl").exists()


def test_a_restore_keeps_an_answer_that_no_member_has_had(fleet, tmp_path):
    central, finding = fleet.central, attack(fleet, fleet.members[0], "desk-1")
    central.command("backup", tmp_path / "backup.zip")
    fleet.broker.stop()
    central.command("queue", "label", finding, "benign")
    central.command("restore", tmp_path / "backup.zip")
    fleet.broker.start()
    fleet.settle()
    assert fleet.members[0].cases == {finding: "dismissed"}


def test_a_member_publishes_that_its_incident_is_resolved_and_no_other_is(fleet):
    central, (member, other) = fleet.central, fleet.members
    oncall, finding = fleet.broker.client("vedette/incidents/#", user="oncall"), attack(fleet, member, "desk-1")
    attack(fleet, other, "desk-2")

    def published(*call):
        central.command(*call)
        fleet.settle()
        last = json_lines((member.state / "incidents.jsonl").read_text())[-1]
        fleet.until(lambda: oncall.latest("vedette/incidents/desk-1") == last)
        return last["status"], last["resolved_by"], len(member.open_in_a_siem), len(other.open_in_a_siem)

    close = ("incidents", "close", min(member.incidents), "malicious", "--analyst", "bob")
    assert published(*close) == ("resolved", "bob", 0, 1)
    for call in (("incidents", "reopen", finding), ("queue", "undo", finding)):
        assert "take it back there" in member.command(*call, expect=1).stderr
    assert published("incidents", "reopen", finding) == ("confirmed", "", 1, 1)
    assert published(*close) == ("resolved", "bob", 0, 1)
    assert published("queue", "undo", "--analyst", "bob") == ("confirmed", "", 1, 1)


def test_suppressions_hold_on_every_member_while_it_is_one(fleet):
    central, member = fleet.central, fleet.members[0]
    finding = attack(fleet, member, "desk-1")
    add = ("suppress", "add", "--reason", "a job", "--expires", "2099-01-01", "--image", "reg.exe")
    central.command(*add)
    fleet.settle()
    assert member.cases == {finding: "suppressed"}
    assert "on the central Vedette" in " ".join(member.command("suppress", "list").stdout.split())
    assert "remove it there" in member.command("suppress", "remove", 1, expect=1).stderr
    central.command("suppress", "remove", 1)
    fleet.settle()
    assert member.cases == {finding: "new"}

    central.command(*add)
    fleet.settle()
    member.configure(name="agent-1")
    member.signals.reload = True
    fleet.until(lambda: member.cases == {finding: "new"})


def test_what_is_done_on_a_member_alone_is_a_problem_on_both_sides(fleet, tmp_path):
    central, member = fleet.central, fleet.members[0]
    member.command("queue", "label", attack(fleet, member, "desk-1"), "benign")
    own = install_model(member, 1)
    fleet.until(lambda: "models, own answers differ on agent-1" in problems(central))
    fleet.until(lambda: "does not know of 1 answer given here" in problems(member))
    assert member.status["models"]["intrusion"] == own

    member.command("models", "rollback")
    (tmp_path / "labels.csv").write_text(member.command("queue", "export").stdout)
    central.command("queue", "import", tmp_path / "labels.csv")
    fleet.until(lambda: problems(central) == problems(member) == "")
    assert central.cases == member.cases


def test_a_new_member_gets_all_that_the_broker_has_lost(fleet, tmp_path):
    central = fleet.central
    (tmp_path / "rule.yml").write_text(sigma({"Image|endswith": "\\odd.exe"}))
    central.configure(**central.config, rules=[str(tmp_path / "rule.yml")])
    central.signals.reload = True
    central.command("queue", "label", attack(fleet, fleet.members[0], "desk-1"), "malicious")
    newer = install_model(central, 1)
    fleet.settle()
    fleet.lose_broker_state()
    fleet.broker.start()
    new = fleet.join()
    fleet.settle()
    status = new.status
    assert (status["labels"], status["rules"], status["models"]["intrusion"]) == (1, 1, newer)


def test_labels_come_back_under_an_earlier_key_only_if_that_is_trusted(fleet, tmp_path):
    central, member = fleet.central, fleet.members[0]
    central.command("queue", "label", attack(fleet, member, "desk-1"), "benign")
    fleet.settle()
    fleet.lose_central_state()
    key, role = generate_key(tmp_path / "new"), {"role": "central", "signing_key_file": str(tmp_path / "new")}
    central.configure(**central.config | {"fleet": role})
    central.start()
    fleet.until(lambda: "is refused: its signature matches no key" in problems(member))

    for one in fleet.members:
        one.configure(**one.config | {"fleet": {"role": "member", "trusted_keys": [key]}})
        one.signals.reload = True
    fleet.until(lambda: "labels differ on agent-1, agent-2" in problems(central) and central.status["rejected"])
    assert central.labels == {}

    central.configure(**central.config | {"fleet": role | {"trusted_keys": [fleet.key]}})
    central.signals.reload = True
    fleet.settle()
    assert len(central.labels) == 1 and list(central.cases.values()) == ["dismissed"]


def test_a_member_can_neither_read_a_case_nor_change_a_label(fleet, tmp_path):
    central, (_, member) = fleet.central, fleet.members
    central.command("queue", "label", attack(fleet, fleet.members[0], "desk-1"), "malicious")
    fleet.settle()
    before = central.labels
    with closing(Database(member.state)) as state:
        label_id, signed = label_copies.find(state, *label_copies.versions(state))
    assert not any(text in signed for text in (b"desk-1", b"sam.hiv"))

    generate_key(tmp_path / "own")
    changed = signed.replace(b'"undone":false', b'"undone":true')
    forged = sign(load_signing_key(tmp_path / "own"), f"vedette/labels/{label_id}", changed[64:])
    news = [FleetNews(FLEET_FORMAT, labels=[(label_id, copy)]) for copy in (changed, forged)]
    odd = {"format": FLEET_FORMAT, "reply": {"number": 2**63, "asks": True, "releases": {"roll.call": 5}}}
    client = fleet.broker.client(user="agent-2")
    client.publish("vedette/review/agent-2", *map(msgspec.json.encode, news), json.dumps(odd))
    client.publish(CALL, signed)
    fleet.until(lambda: central.status["rejected"] == 3)
    assert (central.labels, client.refusals) == (before, ["Not authorized"])


def test_a_reload_does_not_bring_the_labels_again(fleet):
    central, member = fleet.central, fleet.members[0]
    central.command("queue", "label", attack(fleet, member, "desk-1"), "malicious")
    fleet.settle()
    member.signals.reload, before = True, member.daemon._broker
    wait_for(lambda: member.daemon._go_on_reloading() or member.daemon._broker is not before)
    link, topics = member.daemon._broker.link, set()
    wait_for(lambda: topics.update(message.topic for message in list(link.inbox) if message) or CALL in topics)
    assert not any(topic.startswith("vedette/labels/") and "probe" not in topic for topic in topics)


@pytest.mark.parametrize("fault", [Fault.MESSAGE, Fault.SILENCE])
def test_a_message_that_is_set_aside_holds_up_neither_the_roll_call_nor_the_mending(fleet, fault):
    central, member = fleet.central, fleet.members[0]
    finding = attack(fleet, member, "desk-1")
    fleet.settle()
    fleet.lose_central_state()
    central.start()
    for node, lane in ((member, "review desk-9"), (central, "labels")):
        with (database := node.daemon.database).transaction():
            outbox.enqueue(database, "refused", b"", lane)
            number = database.value("SELECT max(id) FROM outbox")
            set_aside.put(database, number, fault, "refused", None if fault == Fault.MESSAGE else 4e9, "")
    fleet.until(lambda: central.cases == {finding: "new"})
    central.command("queue", "label", finding, "benign")
    fleet.until(lambda: LAST_CALL.load(member.daemon.database).labels.copies == 1)


def test_a_lost_case_stays_its_members_when_it_is_answered_again(fleet, tmp_path):
    central, member = fleet.central, fleet.members[0]
    central.command("backup", tmp_path / "backup.zip")
    finding = attack(fleet, member, "desk-1")
    central.command("queue", "label", finding, "benign")
    fleet.settle()
    member.stop()
    central.command("restore", tmp_path / "backup.zip")
    central.command("queue", "label", finding, "malicious")
    member.start()
    fleet.until(lambda: member.cases == central.cases == {finding: "confirmed"})
    assert not (central.state / "findings.jsonl").exists()
    fleet.settle()


def test_an_incident_that_a_restore_has_lost_is_published_as_closed_if_it_comes_back_so(fleet, tmp_path):
    central, member = fleet.central, fleet.members[0]
    member.command("backup", tmp_path / "backup.zip")
    finding, log = attack(fleet, member, "desk-1"), member.inbox / "desk-1.jsonl"
    member.stop()
    member.command("restore", tmp_path / "backup.zip")
    central.command("queue", "label", finding, "benign")
    log.rename(tmp_path / log.name)
    member.start()
    fleet.until(lambda: member.labels)
    assert len(member.open_in_a_siem) == 1
    (tmp_path / log.name).rename(log)
    fleet.until(lambda: member.cases == {finding: "dismissed"} and not member.open_in_a_siem)
