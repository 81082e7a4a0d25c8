import re
import subprocess
import sys
from pathlib import Path

import pytest

from agent.config import load_config

DEPLOY = Path(__file__).parents[2] / "deploy"


def add(path):
    return subprocess.run(
        [sys.executable, DEPLOY / "add_watch.py", path, "/var/log/audit"], capture_output=True, text=True
    )


@pytest.mark.parametrize(
    "text",
    [
        (DEPLOY / "vedette.yaml").read_text(),
        "watch:\n- /a # mine\n- /b\nname: x # kept\n",
        "name: x # kept\nwatch: [/a, '/b c'] # mine\n",
        "\ufeff# café\r\nwatch: /a\r\nname: x\r\n",
        "watch: []\nname: x\n",
        "name: x",
    ],
)
def test_the_folder_is_added_once_and_can_be_taken_out(tmp_path, text):
    path = tmp_path / "vedette.yaml"
    path.write_bytes(text.encode())
    before = load_config(path)
    assert add(path).returncode == add(path).returncode == 0
    after = load_config(path)
    assert (after.folders, after.name) == ([Path("/var/log/audit"), *before.folders], before.name)
    assert all(comment in path.read_text() for comment in re.findall("#[^\r\n]*", text))
    subprocess.run(["sed", "-i", "/# install.sh --auditd$/d", path], check=True)
    assert load_config(path).folders == before.folders


def test_a_config_written_as_json_is_left_alone(tmp_path):
    (path := tmp_path / "vedette.yaml").write_text('{"watch": ["/a"]}')
    assert "add /var/log/audit to `watch`" in add(path).stderr
    assert path.read_text() == '{"watch": ["/a"]}'
