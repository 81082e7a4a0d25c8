"""Bad downloads under the real daemon: at a reload, at a start, after a restore, and in a fleet."""

import os
import shutil
import signal

import pytest

from agent.config import load_config
from agent.daemon import rule_reloading as daemon_rules
from agent.fleet import rule_releases as fleet_rules
from agent.fleet.signing import generate_key, load_signing_key
from agent.rules import last_good
from agent.rules.documents import parse_file
from agent.rules.last_good import Fault
from agent.state import open_state
from agent.store import outbox, rule_records
from agent.store.settings import SENT_RULES
from tests.agent.rules.test_last_good import BAD_DOWNLOADS, GOOD_FILES, feed_of, rules_named
from tests.support.console import Console
from tests.support.rules import lines, sysmon
from tests.support.running import command, wait_for

ZIP = GOOD_FILES["set.zip"]


@pytest.fixture
def folder(tmp_path):
    """Six rules."""
    (folder := tmp_path / "rules").mkdir()
    (folder / "set.zip").write_bytes(ZIP)
    (folder / "feed.txt").write_bytes(feed_of(range(40)))
    (folder / "own.yml").write_bytes(rules_named("own"))
    return folder


def spoil(folder):
    """Two bad downloads, and a seventh rule."""
    (folder / "set.zip").write_bytes(ZIP[: len(ZIP) // 2])
    (folder / "feed.txt").write_bytes(BAD_DOWNLOADS["a web page"])
    (folder / "own.yml").write_bytes(rules_named("own", "new"))


def named_in_problems(agent):
    return [name for name in ("feed.txt", "set.zip") if name in "".join(agent.status["problems"])]


def alerts_on_the_feed(agent, host):
    (agent.inbox / f"{host}.jsonl").write_bytes(lines(sysmon(22, QueryName="host39.example", host=host)))
    return wait_for(lambda: [one for one in agent.findings if one["device"]["hostname"] == host])


def test_the_rules_outlast_a_reload_a_restart_and_a_move_by_backup_and_the_problem_lasts_until_mended(
    new_agent, folder, tmp_path
):
    agent = new_agent(rules=str(folder)).start()
    agent.command("backup", tmp_path / "before.zip")
    spoil(folder)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: named_in_problems(agent) == ["feed.txt", "set.zip"])
    assert agent.status["rules"] == 7
    assert f"the last good version stays in force for {folder}/feed.txt: it is a web page" in agent.log
    assert alerts_on_the_feed(agent, "reloaded")
    assert "it is a web page" in command("rules", "check", folder, expect=1).stdout

    agent.kill()
    assert named_in_problems(agent) == ["feed.txt", "set.zip"]
    shutil.rmtree(agent.state)
    agent.command("restore", tmp_path / "before.zip")
    agent.start()
    assert (agent.status["rules"], named_in_problems(agent)) == (7, ["feed.txt", "set.zip"])
    assert alerts_on_the_feed(agent, "restarted")
    console = Console(agent)
    try:
        assert all("it is a web page" in console.ask(page)[1] for page in ("/rules", "/health"))
    finally:
        console.close()

    # A download that ends well needs no second reload.
    (folder / "set.zip").write_bytes(ZIP)
    (folder / "feed.txt").write_bytes(b"# end\n")
    wait_for(lambda: not agent.status["problems"])
    assert agent.status["rules"] == 6


def test_a_restore_keeps_good_versions_that_are_newer_than_the_backups(new_agent, folder, tmp_path):
    (folder / "feed.txt").write_bytes(feed_of(range(5)))
    agent = new_agent(rules=str(folder)).start()
    agent.command("backup", tmp_path / "before.zip")
    (folder / "feed.txt").write_bytes(feed_of(range(40)))
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: agent.log.count("rules in force") == 2)
    spoil(folder)
    agent.command("restore", tmp_path / "before.zip")
    wait_for(lambda: named_in_problems(agent) == ["feed.txt", "set.zip"])
    assert alerts_on_the_feed(agent, "restored")


def test_members_keep_the_rules_and_show_the_central_vedettes_problem(broker, new_agent, folder, tmp_path):
    public_key, broker = generate_key(tmp_path / "key"), broker.start()
    role = {"role": "central", "signing_key_file": str(tmp_path / "key")}
    central = new_agent(name="central", broker=broker.url, fleet=role, rules=str(folder)).start()
    member = new_agent(name="one", broker=broker.url, fleet={"role": "member", "trusted_keys": [public_key]}).start()
    wait_for(lambda: member.status["rules"] == 6)
    spoil(folder)
    central.process.send_signal(signal.SIGHUP)
    wait_for(lambda: named_in_problems(member) == ["feed.txt", "set.zip"] and member.status["rules"] == 7)
    assert "on the central Vedette: the last good version stays" in member.log
    assert alerts_on_the_feed(member, "desk")

    # With its state lost too, the central Vedette has no good version, and sends no rules.
    central.stop()
    shutil.rmtree(central.state)
    central.start()
    member.stop()
    member.start()
    for agent in (central, member):
        wait_for(lambda agent=agent: "the fleet is sent no change" in "".join(agent.status["problems"]))
    assert (central.status["rules"], member.status["rules"]) == (2, 7)

    (folder / "set.zip").write_bytes(ZIP)
    (folder / "feed.txt").write_bytes(b"# end\n")
    wait_for(lambda: member.status["rules"] == 6 and not member.status["problems"] + central.status["problems"])


def test_a_removed_file_goes_with_no_second_reload(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(daemon_rules, "LOOK_SECONDS", 0)
    monkeypatch.setattr(last_good, "REMOVED_SECONDS", 0.2)
    config, database = load_config(None, state=tmp_path / "state", rules=[folder]), open_state(None)
    daemon_rules.DaemonRules(config, database).take_up()
    (folder / "set.zip").unlink()
    own = daemon_rules.DaemonRules(config, database)
    own.take_up()
    assert (rule_records.count_in_force(database), len(own.problems)) == (6, 1)
    wait_for(lambda: own.keep_up(may_read=True))
    own.take_up()
    assert (rule_records.count_in_force(database), own.problems) == (2, [])


def test_many_faults_make_few_problems_whatever_the_files_are_called(tmp_path):
    (folder := tmp_path / "rules").mkdir()
    config, database = load_config(None, state=tmp_path / "state", rules=[folder]), open_state(None)
    for spoilt in (False, True):
        for number in range(30):
            data = b"\n" * (number // 3) + b"title: [" if spoilt else rules_named(f"r{number}")
            (folder / os.fsdecode(b"\xff%d.yml" % number)).write_bytes(data)
        own = daemon_rules.DaemonRules(config, database)
        own.take_up()
    assert (rule_records.count_in_force(database), len(own.problems)) == (30, 6)
    assert "and 2 more" in own.problems[0] and "15 more files" in own.problems[5]


def test_a_file_with_no_good_version_stops_a_release_only_if_it_may_have_cost_a_rule(tmp_path):
    generate_key(tmp_path / "key")
    central, key = open_state(None), load_signing_key(tmp_path / "key")
    mistake, download = Fault("typed.yml", "not valid YAML", is_failure=False), Fault("new.zip", "cut off")

    def is_sent(names, *gaps):
        before = SENT_RULES.load(central)
        gap = fleet_rules.send_rules(
            central, key, fleet_rules.pack(parse_file("a.yml", rules_named(*names))), list(gaps)
        )
        assert (gap is None) == (SENT_RULES.load(central) != before)
        return gap is None

    assert not is_sent("ab", download)
    assert is_sent("ab", mistake)
    assert not is_sent("b", mistake, download)
    assert is_sent("abc", mistake, download)
    assert is_sent("c", mistake, download)
    # Release 0.2.0 did not record what it had sent.
    rule_records.SENT_CONTENTS.save(central, rule_records.SentContents())
    assert not is_sent("cd", mistake)
    assert is_sent("cd")


def test_an_old_report_of_problems_never_replaces_a_later_one(tmp_path):
    generate_key(tmp_path / "key")
    central, member, reports = open_state(None), open_state(None), []
    for problems in ([], ["it is empty"]):
        fleet_rules.send_problems(central, load_signing_key(tmp_path / "key"), problems)
        (message,) = outbox.next_messages(central, 10)
        reports.append(message.payload[64:])
    for report in reversed(reports):
        fleet_rules.take_problems(member, report)
    assert rule_records.CENTRAL_PROBLEMS.load(member).problems == ["it is empty"]
