import json
import shutil
import stat
import zipfile

import pytest

from agent.models.files import SHIPPED, load_model, save_model
from tests.support.running import command, json_lines, wait_for
from tests.support.stories import Story


def hosts(agent):
    return sorted(finding["device"]["hostname"] for finding in agent.findings)


def add(agent, host):
    with (agent.inbox / "events.jsonl").open("ab") as log:
        log.write(Story(host).dump_hashes().run(f"reg save HKLM\\SAM C:\\{host}.hiv").lines())
    wait_for(lambda: host in hosts(agent))


@pytest.fixture
def backed_up(new_agent, tmp_path):
    """A running agent with a label and a model of its own, and a backup of it."""
    agent, model = new_agent().start(), load_model(SHIPPED / "ransomware")
    model.manifest.thresholds.alert *= 0.999
    save_model(model, tmp_path / "model")
    agent.command("models", "install", tmp_path / "model")
    add(agent, "a")
    agent.command("queue", "label", agent.findings[0]["finding_info"]["uid"], "benign", "--note", "a drill")
    agent.command("backup", tmp_path / "backup.zip")
    return agent, tmp_path / "backup.zip", model.manifest.version


def test_a_backup_of_a_running_agent_opens_whole_in_another_folder(backed_up, tmp_path):
    agent, backup, version = backed_up
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600
    command("restore", backup, "--state", tmp_path / "elsewhere")
    for call in (("alerts", "--all", "--json"), ("models", "list", "--json"), ("queue", "export")):
        assert command(*call, "--state", tmp_path / "elsewhere").stdout == agent.command(*call).stdout
    status = json.loads(command("status", "--json", "--state", tmp_path / "elsewhere").stdout)
    assert (status["models"]["ransomware"], status["running"]) == (version, False)


def test_a_running_agent_goes_on_from_a_restored_backup_and_the_state_before_is_kept(backed_up):
    agent, backup, version = backed_up
    add(agent, "b")
    agent.command("queue", "undo")
    agent.command("models", "rollback")
    assert hosts(agent) == ["a", "a", "b", "b"]
    agent.command("restore", backup)
    add(agent, "c")
    # The log is read again from where it stood, now under the label that is back.
    wait_for(lambda: hosts(agent) == ["a", "b", "c"] and agent.status["models"]["ransomware"] == version)
    agent.wait_for_events(12)
    wait_for(lambda: agent.status["problems"] == [] and agent.journal[-1]["device"]["hostname"] == "c")

    (kept,) = agent.state.glob("before-restore-*.zip")
    agent.command("restore", kept)
    wait_for(lambda: hosts(agent) == list("aabbcc"))


@pytest.mark.parametrize("damage", ["header", "pages", "emptied"])
def test_a_damaged_state_fails_status_and_backup_and_can_be_restored(backed_up, damage):
    agent, backup, _ = backed_up
    agent.stop()
    path = agent.state / "state.db"
    data = path.read_bytes()
    spoilt = {"header": b"junk" * 25 + data[100:], "pages": data[:-40960] + b"\x55" * 40960, "emptied": b""}
    path.write_bytes(spoilt[damage])
    done, good = agent.command("status", expect=1), backup.read_bytes()
    assert "vedette restore" in done.stdout + done.stderr
    assert "damaged" in agent.command("backup", backup, expect=1).stderr
    assert backup.read_bytes() == good
    assert "state.db.damaged" in agent.command("restore", backup).stderr
    assert len(json_lines(agent.command("alerts", "--all", "--json").stdout)) == 2


def test_what_is_not_a_whole_backup_is_refused_and_changes_nothing(backed_up, tmp_path):
    agent, backup, _ = backed_up
    data = backup.read_bytes()
    (tmp_path / "cut.zip").write_bytes(data[: len(data) // 2])
    (tmp_path / "spoilt.zip").write_bytes(data[:200] + b"\0" * 500 + data[700:])
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("state.db", "not a database")
        archive.writestr("../outside", "x")
    for name in ("cut.zip", "spoilt.zip", "other.zip", "absent.zip"):
        assert name in agent.command("restore", tmp_path / name, expect=1).stderr
    assert (agent.status["labels"], list(agent.state.glob("*restore*")), list(tmp_path.rglob("outside"))) == (1, [], [])
    notes = shutil.copy(agent.config_file, tmp_path / "notes.txt")
    assert "not overwritten" in agent.command("backup", notes, expect=1).stderr
