import getpass
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import pytest

from agent.config import load_config
from tests.support.running import CHECKOUT, Mosquitto, wait_for
from tests.support.stories import Story


@pytest.mark.parametrize("unit", sorted((CHECKOUT / "systemd").glob("*.service")), ids=lambda unit: unit.name)
def test_each_unit_is_exposed_2_0_at_most(unit):
    done = subprocess.run(
        ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-200:] + done.stderr


def test_the_example_config_loads_with_its_examples_switched_on(tmp_path):
    text = (CHECKOUT / "deploy/vedette.yaml").read_text()
    head, _, examples = text.partition("# broker:")
    (tmp_path / "config.yaml").write_text(head + "broker:" + examples.replace("\n# ", "\n"))
    config = load_config(tmp_path / "config.yaml")
    assert (config.mqtt.username, config.fleet.role, len(config.suppressions)) == (config.name, "member", 1)


def test_the_sysmon_config_filters_no_file_event():
    root = ElementTree.parse(CHECKOUT / "deploy/sysmon.xml")
    filters = [root.find(f".//{name}") for name in ("ProcessCreate", "FileCreate", "FileDeleteDetected")]
    assert [(one.get("onmatch"), len(one)) for one in filters] == [("exclude", 0)] * 3


def test_the_sysmon_config_asks_for_the_first_schema_that_has_all_its_events():
    assert ElementTree.parse(CHECKOUT / "deploy/sysmon.xml").getroot().get("schemaversion") == "4.60"


def steps_in_the_guide(heading):
    return re.search(rf"(?s)# {heading}\n.*?```sh\n(.*?)```", (CHECKOUT / "docs/deployment.md").read_text())[1]


@pytest.fixture
def broker_from_the_guide():
    """The guide's steps, run in a copy of Debian's layout. Under root the broker changes user, as it does there."""
    owner = "mosquitto" if os.geteuid() == 0 else getpass.getuser()
    # That user cannot enter pytest's own temporary folders.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        broker = Mosquitto(folder)
        shutil.chown(folder, owner)
        (folder / "conf.d").mkdir()
        (folder / "mosquitto.conf").write_text(
            f"persistence true\npersistence_location {folder}/\nlog_dest file {folder}/log\n"
            f"include_dir {folder}/conf.d\n"
        )
        steps = steps_in_the_guide("Mosquitto").replace("sudo systemctl restart mosquitto", "").replace("sudo ", "")
        steps = steps.replace("/etc/mosquitto", name).replace("mosquitto:mosquitto", f"{owner}:")
        for step in steps.strip().splitlines():
            password = step.partition("#")[0].split()[-1]
            subprocess.run(step, shell=True, cwd=CHECKOUT, check=True, input=f"{password}\n" * 2, text=True)
        ours = folder / "conf.d/vedette.conf"
        ours.write_text(ours.read_text().replace("/etc/mosquitto", name).replace(" 1883 ", f" {broker.port} "))
        try:
            yield broker.start()
        finally:
            broker.close()


def test_the_guides_steps_carry_a_sensors_attack_to_the_agent(broker_from_the_guide, new_agent, tmp_path):
    broker = broker_from_the_guide
    (tmp_path / "password").write_text("agent-1")
    login = {"url": broker.url, "username": "agent-1", "password_file": str(tmp_path / "password")}
    agent = new_agent(name="agent-1", broker=login).start()
    broker.client(user="desk-1").publish("vedette/events/desk-1", Story("desk-1").dump_hashes().lines())
    assert wait_for(lambda: agent.findings)[0]["device"]["hostname"] == "desk-1"
    assert not re.search("Warning|Error", (broker.folder / "log").read_text())


@pytest.mark.skipif(not shutil.which("mosquitto_pub"), reason="mosquitto-clients is not installed")
def test_the_guides_command_publishes_each_line_of_a_file(broker_from_the_guide, tmp_path):
    broker = broker_from_the_guide
    reader = broker.client("vedette/events/#", user="agent-1")
    (tmp_path / "sysmon.jsonl").write_text('{"line": 1}\n{"line": 2}\n')
    publish = steps_in_the_guide("Sensors").replace("-h localhost", f"-h 127.0.0.1 -p {broker.port}")
    subprocess.run(publish, shell=True, cwd=tmp_path, check=True, env={**os.environ, "PASSWORD": "desk-1"})
    wait_for(lambda: len(reader.messages) == 2)
    assert reader.on("vedette/events/desk-1") == [{"line": 1}, {"line": 2}]


def test_the_guides_broker_keeps_a_sensor_to_its_own_topic(broker_from_the_guide):
    sensor = broker_from_the_guide.client(user="desk-1")
    sensor.publish("vedette/events/desk-1", b"{}")
    sensor.publish("vedette/events/desk-2", b"{}")
    assert sensor.refusals == ["Not authorized"]
