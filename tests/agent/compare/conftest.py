import pytest

from agent.models.files import SHIPPED, load_model, save_model
from tests.support.rules import sigma
from tests.support.runs import implant
from tests.support.stories import Story


@pytest.fixture
def work(tmp_path, monkeypatch):
    """The present folder, with recordings, a report, rules, and a model that alerts on nothing."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "logs").mkdir()
    inputs = {
        "dump.jsonl": Story("desk").dump_hashes().lines(),
        "notes.jsonl": Story("lab").run("notepad notes.txt", through_shell=False).lines(),
        "service.jsonl": Story("srv").doubtful().lines(),
        "report.json": implant().bytes(),
    }
    for name, content in inputs.items():
        (tmp_path / "logs" / name).write_bytes(content)
    for level in ("low", "medium", "critical"):
        (tmp_path / f"{level}.yml").write_text(sigma({"CommandLine|contains": "notes.txt"}, "notes", level))
    model = load_model(SHIPPED / "intrusion")
    model.manifest.thresholds.alert = 1.0
    save_model(model, tmp_path / "timid")
    return tmp_path
