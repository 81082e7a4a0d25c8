"""From telemetry to an alert on a broker, and from a label to a new model, through the installed commands."""

import gzip
import json
import lzma
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from tests.support.other_shapes import anyrun_report
from tests.support.running import BIN, CHECKOUT, json_lines, train, wait_for
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES


def test_the_main_job(broker, new_agent):
    agent = new_agent(broker=broker.start().url).start()
    client = broker.client("vedette/alerts/#", "vedette/verdicts/#")
    (agent.inbox / "export.csv.gz").write_bytes(gzip.compress(SHAPES["kibana"](Story("dropped").leave_notes().events)))
    (agent.inbox / "report.json").write_text(json.dumps(anyrun_report(Story().encrypt().events, "task-1"), indent=2))
    (agent.inbox / "broken.json").write_text('{"status": "done", "analysis": {}}\n')
    client.publish("vedette/events/sent", SHAPES["flat"](Story("sent").encrypt().events) + b"junk\n")
    wait_for(lambda: len({finding["finding_info"]["uid"] for finding in client.on("vedette/alerts")}) == 3)
    assert wait_for(lambda: client.on("vedette/verdicts")) == json_lines(agent.command("reports", "--json").stdout)
    wait_for(lambda: sorted(map(str, client.on("vedette/alerts"))) == sorted(map(str, agent.journal)))
    wait_for(lambda: agent.status["rejected"] >= 2)
    status = json.loads(agent.command("status", "--json").stdout)
    assert (status["events"], status["rejected"], status["running"]) == (32 + 41 + 81, 2, True)

    client.publish("vedette/events/desk", Story().doubtful("A").doubtful("B").doubtful("C").lines())
    items = wait_for(lambda: json_lines(agent.command("queue", "list", "--json").stdout))
    assert "service" in agent.command("queue", "show", items[0]["id"]).stdout
    assert "skipped" in train("finetune", "--state", agent.state).stderr
    for item in items:
        agent.command("queue", "label", item["id"][:8], "malicious")
    result = json_lines(train("finetune", "--state", agent.state, "--json").stdout)[0]
    assert result["decision"] == "promoted", result
    wait_for(lambda: agent.status["models"]["intrusion"] == result["version"])

    # Another task name, so that no label settles it: only the new weights can raise this.
    client.publish("vedette/events/later", Story("later").doubtful("Unseen").lines())
    (finding,) = wait_for(lambda: client.on("vedette/alerts/later"))
    assert (finding["unmapped"]["model_version"], finding["unmapped"]["status"]) == (result["version"], "new")
    assert agent.stop() == 0


def test_real_ransomware_alerts_from_a_folder_and_from_the_broker(public_data, broker, new_agent):
    agent = new_agent(broker=broker.start().url).start()
    client = broker.client("vedette/alerts/+/ransomware")
    dropped, sent = (sorted((public_data / "sysmon/radar").glob(f"{family}-*"))[0] for family in ("Akira", "LockBit"))
    shutil.copy(dropped, agent.inbox)
    client.publish("vedette/events/lab", lzma.decompress(sent.read_bytes()))
    samples = {path.name.partition("-")[2][:64] + ".exe" for path in (dropped, sent)}
    wait_for(lambda: {one["evidences"][0]["process"]["name"] for one in client.on("vedette/alerts")} == samples)


def test_the_wheel_works_outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, CHECKOUT], check=True, capture_output=True
    )
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    pip = [BIN / "pip", "--python", tmp_path / "env/bin/python", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "--constraint", CHECKOUT / "constraints.txt", wheel], check=True, capture_output=True)
    (tmp_path / "a.jsonl").write_bytes(Story().encrypt().lines())

    def run(program, *arguments):
        return subprocess.run(
            [tmp_path / "env/bin" / program, *arguments], cwd=tmp_path, capture_output=True, text=True
        )

    assert "Review queue" in run("vedette", "demo").stdout
    assert len(json_lines(run("vedette", "replay", "a.jsonl", "--json").stdout)) == 1
    assert "`train` extra" in run("vedette-train", "finetune").stderr
    files = Path(run("vedette", "deploy-files").stdout.strip())
    assert files.is_relative_to(tmp_path)
    for name in ("deploy/sysmon.xml", "deploy/mosquitto.acl", "systemd/vedette.service", "docs/install.md"):
        assert (files / name).read_bytes() == (CHECKOUT / name).read_bytes()
    assert "give --wheel=FILE" in subprocess.run([files / "deploy/install.sh"], capture_output=True, text=True).stderr
    tracked = subprocess.run(
        ["git", "ls-files", "agent", "feature_spec", "trainer"], cwd=CHECKOUT, capture_output=True, text=True
    ).stdout.split()
    assert set(tracked) <= set(zipfile.ZipFile(wheel).namelist())
