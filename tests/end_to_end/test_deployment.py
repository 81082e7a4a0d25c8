import subprocess
from xml.etree import ElementTree

import pytest

from agent.config import load_config
from tests.support.running import CHECKOUT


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
