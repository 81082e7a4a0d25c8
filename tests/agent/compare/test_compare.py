"""`vedette compare`: its sides, its differences, and the state that it leaves alone."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import RulesPath, Tuning, load_config
from agent.daemon.rule_reloading import DaemonRules
from agent.fleet.rule_releases import pack, send_rules, take_part
from agent.fleet.signing import verify
from agent.rules.loading import read_paths
from agent.state import open_state
from agent.store import private_files
from agent.store.database import Database
from agent.store.rule_records import OWN_TUNINGS
from agent.store.settings import AGENT, AgentSettings
from tests.support.history import any_work, daily, lines
from tests.support.history import work as done_on
from tests.support.released import unpacked
from tests.support.rules import lines as records
from tests.support.rules import security, sigma
from tests.support.running import command, json_lines
from tests.support.stories import Story


def compared(*arguments, **options):
    summary, *rest = json_lines(command("compare", *arguments, "--json", **options).stdout)
    return summary, [one for one in rest if one["kind"] != "rule"]


def moves(*arguments, **options):
    found = compared(*arguments, **options)[1]
    return [(one.get("process") or one["sample"], one["before"]["level"], one["after"]["level"]) for one in found]


def contents(folder):
    return {path: path.is_file() and (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*")}


def test_a_rule_adds_a_finding_with_its_reason(work):
    summary, (added,) = compared("logs", "--rules", "critical.yml")
    assert (added["kind"], added["change"], added["input"]) == ("finding", "added", "logs/notes.jsonl")
    assert (added["before"], added["after"]["rules"][0]["id"]) == ({"level": "quiet"}, "notes")
    assert (summary["before"]["rules"], summary["after"]["rules"]) == (None, {"count": 1, "from": "critical.yml"})
    assert summary["findings"]["after"] - summary["findings"]["before"] == summary["findings"]["added"] == 1
    text = command("compare", "logs", "--rules", "critical.yml").stdout
    assert "After   1 rule from critical.yml" in text
    assert text.index("before  after") < text.index("Findings added (1)") < text.index("notepad.exe on lab")
    assert "+ critical rule “Title of notes” by Ann Author" in text


def test_an_edited_rule_against_its_old_version(work):
    assert moves("logs", "--old-rules", "critical.yml", "--rules", "medium.yml") == [("notepad.exe", "alert", "unsure")]
    assert moves("logs", "--old-rules", "medium.yml", "--rules", "low.yml") == [("notepad.exe", "unsure", "quiet")]


def test_a_match_that_raises_nothing_is_counted_for_its_rule(work):
    _, line = json_lines(command("compare", "logs", "--rules", "low.yml", "--json").stdout)
    assert (line["kind"], line["change"], line["id"], line["before"], line["after"]) == ("rule", "added", "notes", 0, 1)


def test_a_finding_changes_with_its_severity(work):
    for name, tactic in (("old", "discovery"), ("new", "credential_access")):
        rule = sigma({"CommandLine|contains": "notes.txt"}, level="critical", tags=[f"attack.{tactic}"])
        Path(f"{name}.yml").write_text(rule)
    summary, (changed,) = compared("logs", "--old-rules", "old.yml", "--rules", "new.yml")
    assert (changed["change"], changed["after"]["severity"]) == ("changed", "critical")
    assert changed["before"]["severity"] != "critical"
    assert [summary["findings"][name] for name in ("added", "removed", "changed")] == [0, 0, 1]


def test_a_config_suppresses_and_the_output_says_why(work):
    Path("config.yaml").write_text("suppressions: [{image: reg.exe, reason: backups, expires: 2099-01-01}]")
    assert moves("logs", "--config", "config.yaml") == [("reg.exe", "alert", "suppressed")]
    assert "now suppressed: backups" in command("compare", "logs", "--config", "config.yaml").stdout
    assert moves("logs", "--old-config", "config.yaml", "--rules", "low.yml") == []


def test_a_config_tunes_the_rules_before_and_drops_only_those_of_the_config_that_it_replaces(work):
    Path("tuned.yaml").write_text("tuning: [{rule: notes, level: medium}]")
    Path("old.yaml").write_text("rules: critical.yml")
    assert moves("logs", "--old-rules", "critical.yml", "--config", "tuned.yaml") == [
        ("notepad.exe", "alert", "unsure")
    ]
    assert moves("logs", "--old-config", "old.yaml", "--config", "tuned.yaml") == [("notepad.exe", "alert", "quiet")]
    assert moves("logs", "--old-config", "tuned.yaml", "--rules", "critical.yml") == [
        ("notepad.exe", "quiet", "unsure")
    ]


def test_the_sites_own_tuning_holds_for_new_rules_too(work):
    with closing(open_state(work / "state", create=True)) as database:
        OWN_TUNINGS.save(database, [Tuning(rule="notes", level="off")])
    held = contents(work / "state")
    assert moves("logs", "--state", "state", "--rules", "critical.yml") == []
    assert contents(work / "state") == held


def test_a_fleets_member_keeps_the_central_rules_beside_new_ones(work):
    with closing(open_state(work / "state", create=True)) as database:
        AGENT.save(database, AgentSettings(is_fleet_member=True))
        central, key = Database(None), Ed25519PrivateKey.generate()
        send_rules(central, key, pack(read_paths([RulesPath(path="critical.yml")], work / "cache")), [])
        ((topic, payload),) = central.rows("SELECT topic, payload FROM outbox")
        take_part(database, verify([key.public_key()], topic, payload))
    Path("own.yml").write_text(sigma({"Image|endswith": "cmd.exe"}, "shell", "critical"))
    summary, found = compared("logs", "--state", "state", "--rules", "own.yml")
    assert summary["after"]["rules"] == {"count": 2, "from": "the fleet, own.yml"}
    assert [(one["process"], one["change"]) for one in found if one["change"] != "changed"] == [("cmd.exe", "added")]


def test_a_full_queue_loses_no_question(work):
    Path("config.yaml").write_text("queue: {cap: 1}")
    Path("logs/more.jsonl").write_bytes(Story("web").doubtful("Other").lines())
    summary, found = compared("logs", "--config", "config.yaml")
    assert (found, summary["questions"]["after"] > 1) == ([], True)


@pytest.mark.parametrize("options", [("--model", "timid"), ("--rules", "critical.yml")])
def test_the_differences_are_those_between_two_replays(work, options):
    def ids(*options):
        return {one["finding_info"]["uid"] for one in json_lines(command("replay", "logs", "--json", *options).stdout)}

    before, after, (summary, found) = ids(), ids(*options), compared("logs", *options)
    assert before != after
    for change, expected in (("added", after - before), ("removed", before - after)):
        assert {one["id"] for one in found if (one["kind"], one["change"]) == ("finding", change)} == expected
    assert (summary["findings"]["before"], summary["findings"]["after"]) == (len(before), len(after))


def test_what_the_site_has_already_judged_is_judged_afresh_and_the_state_is_left_alone(work):
    command("replay", "logs", "--state", "state")
    held = contents(work / "state")
    found = moves("logs", "--state", "state", "--model", "timid")
    assert found[0] == ("sample.exe", "alert", "unsure")
    assert found == moves("logs", "--model", "timid")
    assert contents(work / "state") == held


@pytest.mark.slow
def test_both_sides_have_the_sites_model_labels_and_suppressions(work):
    state = ("--state", "state")
    findings = json_lines(command("replay", "logs", *state, "--rules", "critical.yml", "--json").stdout)
    (notes,) = (one["finding_info"]["uid"] for one in findings if "notepad" in one["message"])
    command("queue", "label", notes, "benign", *state)
    command("suppress", "add", "--image", "reg.exe", "--reason", "backups", "--expires", "2099-01-01", *state)
    done = command("compare", "logs", *state, "--rules", "critical.yml")
    assert "No finding, question or verdict differs" in done.stdout
    assert "1 label, 1 suppression" in done.stdout
    assert "name them with --old-rules" in done.stderr
    assert "reg.exe" not in [name for name, _, _ in moves("logs", *state, "--model", "timid")]
    command("models", "install", "timid", "--force", *state)
    summary, found = compared("logs", *state, "--model", "timid")
    assert (found, summary["before"]["models"]["intrusion"]["from"]) == ([], "the site's")


def test_both_sides_start_from_the_sites_history(work):
    Path("month.jsonl").write_bytes(lines(daily(range(30), "edit")))
    Path("today.jsonl").write_bytes(lines(done_on(30, "service")))
    command("replay", "month.jsonl", "--state", "state")
    assert compared("today.jsonl")[0]["findings"]["after"] == 0
    summary, found = compared("today.jsonl", "--state", "state", "--rules", "low.yml")
    assert (summary["findings"]["before"], summary["findings"]["after"], found) == (1, 1, [])


def test_beside_a_daemon_the_rules_before_are_those_it_runs_though_their_file_is_edited(work):
    Path("config.yaml").write_text("state: state\nrules: [{path: low.yml, always_alert: true}]")
    database = open_state(work / "state", create=True)
    DaemonRules(load_config(Path("config.yaml")), database).take_up()
    lock = private_files.lock(database.path(private_files.READER_LOCK), "daemon")
    Path("low.yml").write_text(sigma({"CommandLine|contains": "other.txt"}, "notes", "low"))
    database.execute("BEGIN IMMEDIATE")
    assert moves("logs", "--state", "state", "--config", "config.yaml") == [("notepad.exe", "alert", "quiet")]
    assert compared("logs", "--state", "state", "--model", "timid")[0]["after"]["rules"]["from"] == "the site"
    os.close(lock)
    database.close()


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_the_state_of_an_earlier_release_is_not_upgraded(work, release):
    stored = unpacked(release, work)
    held = contents(stored)
    done = command("compare", "logs", "--state", min(stored.rglob("state.db")).parent, "--rules", "critical.yml")
    assert "notepad.exe on lab" in done.stdout
    assert "upgrading" not in done.stderr
    assert contents(stored) == held


def test_standard_input_reaches_sides_whose_rules_read_different_records(work):
    source = {"product": "windows", "service": "security"}
    for name, number in (("old", 4723), ("new", 4717)):
        Path(f"{name}.yml").write_text(sigma({"EventID": number}, name, "critical", source))
    log = records(security(4723, "ann"), security(4717, "bob")).decode()
    found = compared("-", "--old-rules", "old.yml", "--rules", "new.yml", input=log)[1]
    assert [(one["change"], one["process"][-3:], one["input"]) for one in found] == [
        ("removed", "ann", "-"),
        ("added", "bob", "-"),
    ]


def test_repeats_are_listed_once_and_text_stays_text(work):
    story = Story("lab\x1b[2J")
    for _ in range(3):
        story.run("notepad [bold]\x1b[31m notes.txt", through_shell=False)
    Path("odd.jsonl").write_bytes(story.lines())
    brief, whole = (
        command("compare", "odd.jsonl", "--rules", "critical.yml", *more).stdout for more in ([], ["--all"])
    )
    assert (brief.count("[bold]"), whole.count("[bold]"), "3 times" in brief, "\x1b" in whole) == (1, 3, True, False)


@pytest.mark.parametrize("option", ["--state", "--model", "--old-model", "--rules", "--config", "--expect"])
def test_a_missing_path_is_bad_input(work, option):
    assert "absent" in command("compare", "logs", option, "absent", expect=2).stderr
    assert not Path("absent").exists()


def test_an_input_that_cannot_be_read_costs_no_other(work):
    done = command("compare", "absent.evtx", "logs", "--rules", "critical.yml", expect=2)
    assert ("Findings added (1)" in done.stdout, done.stderr.count("absent.evtx: cannot be read")) == (True, 1)


rule_sets = st.dictionaries(
    st.sampled_from(["notes", "user", "create", "save"]), st.sampled_from(["low", "medium", "critical"]), min_size=1
)


@pytest.mark.slow
@settings(max_examples=8)
@given(any_work.filter(bool), rule_sets, rule_sets)
def test_a_side_does_not_differ_from_itself_and_swapping_sides_swaps_added_and_removed(events, one, other):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "log").write_bytes(lines(events))
        for name, levels in (("one.yml", one), ("other.yml", other)):
            rules = (sigma({"CommandLine|contains": word}, word, level) for word, level in levels.items())
            Path(folder, name).write_text("---\n".join(rules))

        def between(old, new):
            return compared("log", "--old-rules", f"{old}.yml", "--rules", f"{new}.yml", cwd=folder)[1]

        opposite = {"added": "removed", "removed": "added", "changed": "changed"}
        assert between("one", "one") == []
        assert {d["id"]: (d["kind"], d["change"], d["before"], d["after"]) for d in between("one", "other")} == {
            d["id"]: (d["kind"], opposite[d["change"]], d["after"], d["before"]) for d in between("other", "one")
        }
