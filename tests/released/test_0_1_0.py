"""All that release 0.1.0 stored opens whole. `write_0_1_0.py` says what the archive holds."""

import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from agent.state import open_state
from agent.store import labels, private_files
from agent.store.database import STATE_FORMAT
from tests.support.released import by_host, host_of, listed, statuses, unpacked
from tests.support.running import command, json_lines, train, wait_for
from tests.support.stories import BEGAN, Story

SETUP = "C:\\Users\\bob\\AppData\\Local\\Temp\\setup.tmp"


@pytest.fixture
def stored(tmp_path):
    return unpacked("0.1.0", tmp_path)


def lasting(finding):
    """What a finding said in 0.1.0, without what has been added since or dates from the upgrade."""
    info = finding["finding_info"]
    techniques = [(one.get("sub_technique") or one["technique"])["uid"] for one in info.get("attacks", ())]
    return info | {"attacks": techniques, "modified_time": None}


def contents(path):
    with closing(sqlite3.connect(path)) as connection:
        return list(connection.iterdump())


def test_everything_opens_whole_and_only_what_was_wrongly_closed_changes(stored):
    state, told = stored / "central/state", json.loads((stored / "told.json").read_text())
    old_database = contents(state / "state.db")
    findings = listed(state, "alerts", "--all")
    assert contents(state / "state.db.format-1") == old_database

    reopened = {"desk-3": "new", "desk-5": "new", "task:task-2": "new"}
    assert {statuses(told["findings"])[host] for host in reopened} == {"dismissed"}
    assert statuses(findings) == statuses(told["findings"]) | reopened
    assert [lasting(one) for one in findings if host_of(one) != "desk-7"] == [
        lasting(one) for one in told["findings"] if host_of(one) != "desk-7"
    ]
    # Each open finding is in an incident, but only those that changed are announced.
    in_incidents = [case_id for one in listed(state, "incidents") for case_id in one["findings"]]
    assert sorted(in_incidents) == sorted(one["finding_info"]["uid"] for one in listed(state, "alerts"))
    assert {one["host_id"] for one in json_lines((state / "incidents.jsonl").read_text())} == {"desk-3", "task:task-2"}
    assert listed(state, "alerts", "--search", "cat /etc/shadow")
    assert by_host(findings)["desk-2"]["unmapped"]["label"]["note"] == "vérifié"
    # desk-5 is the member's, which announces it itself.
    announced = json_lines((state / "findings.jsonl").read_text())[-2:]
    assert statuses(announced) == {"desk-3": "new", "task:task-2": "new"}

    assert {one["id"] for one in listed(state, "queue", "list")} == {one["id"] for one in told["queue"]}
    reports = listed(state, "reports")
    assert [{name: one[name] for name in told["reports"][0]} for one in reports] == [
        one | {"verdict": "alert"} if one["task"] == "task-2" else one for one in told["reports"]
    ]
    assert {one["task"]: [by["by"] for by in one["changed_by"]] for one in reports} == {"task-1": ["bob"], "task-2": []}
    added = {"rule": "", "account": "", "is_central": False}
    assert listed(state, "suppress", "list") == [one | added for one in told["suppressions"]]
    tuned = [one for one in told["models"] if one["source"] == "finetune"]
    now = [one for one in listed(state, "models", "list") if one["source"] == "finetune"]
    assert now == [one | {"forecast": None} for one in tuned] != []
    (status,), (old_status,) = listed(state, "status"), told["status"]
    assert all(
        status[name] == old_status[name] for name in ("agent", "events", "labels", "processes", "reports", "fleet")
    )
    assert status["problems"] == []
    kept = [(one.analyst, one.note, one.undone) for one in labels.everything(open_state(state))]
    assert sorted(set(kept)) == [
        ("ann", "our sync job", False),
        ("ann", "our sync job", True),
        ("ann", "vérifié", False),
        ("bob", "", False),
    ]


def test_stored_text_is_masked_again(stored):
    state = stored / "central/state"
    assert b"hunter2" in (state / "state.db").read_bytes()
    assert "-p*** ssh web" in json.dumps(listed(state, "alerts"))
    assert not any(b"hunter2" in path.read_bytes() for path in state.glob("state.db*") if "format" not in path.name)


_KILLED_MIDWAY = """
import os, signal, sys
from pathlib import Path
from agent.state import open_state
from agent.store.database import Database

left, execute = int(sys.argv[2]), Database.execute

def until_killed(*arguments):
    global left
    left -= 1
    if not left:
        os.kill(os.getpid(), signal.SIGKILL)
    return execute(*arguments)

Database.execute = until_killed
open_state(Path(sys.argv[1]))
print(-left)
"""


def test_a_kill_at_any_point_leaves_the_old_state_or_the_new(stored):
    def migrate(state, statements):
        return subprocess.run([sys.executable, "-c", _KILLED_MIDWAY, state, str(statements)], capture_output=True)

    calm = stored / "central/state"
    old, original = contents(calm / "state.db"), (calm / "state.db").read_bytes()
    total = int(migrate(calm, 0).stdout)

    def standing(state):
        return [(lasting(one), one["metadata"], one["unmapped"]) for one in listed(state, "alerts", "--all")]

    expected, formats = standing(calm), set()
    for statements in (12, 30, total // 2, total - 30, total - 8, total - 3):
        state = stored / f"killed-{statements}"
        state.mkdir()
        (state / "state.db").write_bytes(original)
        assert migrate(state, statements).returncode == -signal.SIGKILL
        with closing(sqlite3.connect(state / "state.db")) as connection:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
        formats.add(found)
        assert found == STATE_FORMAT or contents(state / "state.db") == old
        assert standing(state) == expected
        assert contents(state / "state.db.format-1") == old
    assert formats == {1, STATE_FORMAT}


def test_a_state_that_the_old_daemon_still_runs_on_is_left_alone(stored):
    state = stored / "central/state"
    old = contents(state / "state.db")
    private_files.lock(state / "daemon.lock", "daemon")
    assert "stop that first" in command("status", "--state", state, expect=1).stderr
    assert contents(state / "state.db") == old


def test_a_label_file_is_imported_with_the_new_scope(stored, tmp_path):
    state = tmp_path / "state"
    assert "0 refused" in command("queue", "import", stored / "labels.csv", "--state", state).stderr
    assert {"vérifié", "our sync job"} < {label.note for label in labels.in_force(open_state(state))}
    stories = Story("repeat").encrypt(image=SETUP), Story("other").encrypt(image=SETUP.replace("setup", "wncry"))
    (tmp_path / "later.jsonl").write_bytes(b"".join(story.lines() for story in stories))
    assert statuses(listed(state, "replay", tmp_path / "later.jsonl")) == {"other": "new"}


def test_a_model_runs_and_can_be_fine_tuned_further(stored, tmp_path):
    (model,), state = (stored / "central/state/models").iterdir(), tmp_path / "state"
    command("models", "install", model, "--state", state)
    (tmp_path / "a.jsonl").write_bytes(Story().dump_hashes().run("certutil -addstore root D:\\ca.cer").lines())
    hive, certificate = listed(state, "replay", tmp_path / "a.jsonl")
    assert hive["unmapped"]["model_version"] == model.name
    command("queue", "label", certificate["finding_info"]["uid"], "benign", "--state", state)
    tuned = train("finetune", "--state", state, "--detector", "intrusion", "--min-labels", 1, "--json")
    assert json.loads(tuned.stdout)["decision"] == "promoted"


def test_a_fine_tuned_model_gives_way_to_the_shipped_one_with_the_labels_learnt_again(stored):
    state = stored / "central/state"
    result = json.loads(train("finetune", "--state", state, "--detector", "intrusion", "--if-due", "--json").stdout)
    assert [outcome["fate"] for outcome in result["labels"]] == ["learnt"] * 4
    manifest = json.loads((state / "models" / result["version"] / "manifest.json").read_text())
    assert (result["decision"], manifest["base"]["is_shipped"]) == ("promoted", True)


def test_a_fleet_goes_on_where_it_stood_and_the_labels_come_again(stored, broker, new_agent, tmp_path):
    key = command("fleet", "keygen", tmp_path / "key").stdout.strip()
    oncall = broker.start().client("vedette/alerts/#")

    def upgraded(name, **fleet):
        agent = new_agent()
        agent.state, agent.inbox = stored / name / "state", stored / name / "inbox"
        agent.configure(name=name, broker=broker.url, fleet={"role": name, **fleet})
        return agent.start()

    # Until its labels come again, a member says so, and pages for nothing that they closed.
    member = upgraded("member", trusted_keys=[key])
    assert "sends them again" in str(member.status["problems"])
    assert member.findings == []
    central = upgraded("central", signing_key_file=str(tmp_path / "key"))
    wait_for(lambda: statuses(oncall.on("vedette/alerts")) == {"desk-3": "new", "desk-5": "new", "task:task-2": "new"})
    wait_for(lambda: member.status["problems"] == [])
    assert statuses(member.findings) == {"desk-5": "new"}

    # No event is read twice, and an attack that began before the upgrade is judged as a whole.
    events = json.loads((stored / "told.json").read_text())["status"][0]["events"]
    rest, repeat = (stored / "rest.jsonl").read_bytes(), Story("desk-9", began=BEGAN + 99).encrypt(image=SETUP).lines()
    with (central.inbox / "events.jsonl").open("ab") as log:
        log.write(rest + repeat)
    central.wait_for_events(events + len((rest + repeat).splitlines()))
    late = by_host(central.findings)["desk-8"]
    assert late["evidences"][0]["process"]["parent_process"]["name"] == "explorer.exe"
    assert "desk-9" not in statuses(central.findings)
