"""Finding, previewing, labelling and undoing from the terminal."""

import json
import os
import re
from functools import partial

import pytest

from tests.support.jobs import attack, run_job
from tests.support.running import command, installed, json_lines
from tests.support.stories import Story


@pytest.fixture
def vedette(tmp_path):
    stories = [Story(host).dump_hashes().run("collector --all") for host in ("desk-1", "desk-2")]
    (tmp_path / "a.jsonl").write_bytes(b"".join(story.lines() for story in stories))
    command("replay", tmp_path / "a.jsonl", "--state", tmp_path / "state")
    return lambda *arguments, **options: command(*arguments, "--state", tmp_path / "state", **options)


def test_a_missed_process_is_found_labelled_and_raised_on_every_host(vedette):
    table = vedette("processes", "COLLECTOR").stdout.splitlines()
    found = json_lines(vedette("processes", "collector", "--json").stdout)
    assert sorted((one["host"], one["parent_image"][-7:]) for one in found) == [
        ("desk-1", "cmd.exe"),
        ("desk-2", "cmd.exe"),
    ]
    printed = table[2].split()[0]
    assert found[0]["id"].startswith(printed)
    assert "settled 2" in vedette("queue", "label", printed, "malicious").stderr
    raised = [one for one in json_lines(vedette("alerts", "--json").stdout) if one["unmapped"]["status"] == "confirmed"]
    assert [one["evidences"][0]["process"]["name"] for one in raised] == ["collector.exe"] * 2
    assert "changed 2" in vedette("queue", "undo", printed).stderr
    assert "No process matches" in vedette("processes", "%").stderr
    assert "first 1 of 10;" in vedette("processes", "--limit", 1).stderr


def test_what_an_answer_covers_is_listed_and_each_covered_case_names_it(vedette):
    first, second = (one["finding_info"]["uid"] for one in json_lines(vedette("alerts", "--json").stdout))
    told = json_lines(vedette("queue", "covers", first[:8], "--json").stdout)
    assert {(one["id"], one["status"], one["becomes"]) for one in told} == {
        (one, "new", "dismissed") for one in (first, second)
    }
    assert "benign covers 2 cases on 2 hosts" in vedette("queue", "show", first).stdout
    assert "settled 2" in vedette("queue", "label", first, "benign", "--analyst", "ann").stderr
    assert "already" in vedette("queue", "label", first, "benign", "--analyst", "ann").stderr
    assert f"dismissed: ann labelled its repeat {first[:8]} benign" in vedette("queue", "show", second).stdout
    shown = json.loads(vedette("queue", "show", second, "--json").stdout)
    assert (shown["label"]["analyst"], shown["covers"], shown["covers_if_malicious"]) == ("ann", 0, 1)
    vedette("queue", "undo", second[:8])
    assert len(json_lines(vedette("alerts", "--json").stdout)) == 2


@pytest.mark.slow
@pytest.mark.parametrize("spreading", [(), ("--jobs", 2)])
def test_replay_judges_under_its_config_and_leaves_the_configs_state_alone(tmp_path, spreading):
    (tmp_path / "a.jsonl").write_bytes(Story("build-1").dump_hashes().lines() + Story("desk").dump_hashes().lines())
    (tmp_path / "vedette.yaml").write_text(
        "state: kept\nsuppressions: [{host: build-*, reason: builds, expires: 2999-01-01}]"
    )
    replay = partial(command, "replay", tmp_path / "a.jsonl", "--json", *spreading, "--config")
    done = replay(tmp_path / "vedette.yaml")
    assert [one["device"]["hostname"] for one in json_lines(done.stdout)] == ["desk"]
    assert ("1 suppressed" in done.stderr, (tmp_path / "kept").exists()) == (True, False)
    assert "absent.yaml" in replay(tmp_path / "absent.yaml", expect=1).stderr


def test_a_dismissal_names_each_command_and_at_a_terminal_asks_first(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(run_job(attack(run_job(Story(), 1)), 11).lines())
    state = ("--state", tmp_path / "state")
    command("replay", tmp_path / "a.jsonl", *state)
    (incident,) = json_lines(command("incidents", "--json", *state).stdout)
    assert "12 times, the last at" in command("incidents", "show", incident["id"], *state).stdout
    ours, theirs = os.openpty()
    os.write(ours, b"n\n")
    refused = installed("incidents", "close", incident["id"], "benign", *state, stdin=theirs, expect=1)
    os.close(ours), os.close(theirs)
    assert "Are all 2 harmless?" in refused.stderr and command("incidents", "--json", *state).stdout
    told = command("incidents", "close", incident["id"], "benign", *state, input="").stdout
    assert (told.count("backup.hiv"), told.count("Set-MpPreference")) == (1, 1)
    assert command("incidents", "--json", *state).stdout == ""


def test_review_comes_back_to_the_case_whose_answer_is_taken_back(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(Story().doubtful("A").doubtful("B").doubtful("C").lines())
    review = partial(command, "queue", "review", "--state", tmp_path / "state")
    command("replay", tmp_path / "a.jsonl", "--state", tmp_path / "state")
    # The skipped case is now last, so the queue's order alone would not bring it back.
    shown = review(input="s\ns\ns\n").stdout + review(input="b\nu\nq\n").stdout
    *_, answered, following, after_undo = re.findall(r"^(\w{8})  intrusion", shown, re.MULTILINE)
    assert answered == after_undo != following
