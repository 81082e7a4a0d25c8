"""`vedette verdict`."""

import gzip

import pytest

from tests.support.running import command, installed, json_lines
from tests.support.runs import Run, harmless, implant
from tests.support.stories import Story


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VEDETTE_STATE", str(tmp_path / "default"))
    runs = {"alert": implant(), "quiet": harmless(1, "gate.vq7.example"), "inconclusive": Run()}
    for name, run in runs.items():
        (tmp_path / f"{name}.json").write_bytes(run.bytes())
    return tmp_path


def test_each_report_gets_the_line_that_a_state_would_give_it_alone(files):
    told = json_lines(
        command("verdict", "quiet.json", "alert.json", "inconclusive.json", "alert.json", "--json").stdout
    )
    assert [one["verdict"] for one in told] == ["quiet", "alert", "inconclusive", "alert"]
    assert not (files / "default").exists()
    command("replay", "alert.json", "--state", "state")
    assert json_lines(command("reports", "--json", "--state", "state").stdout) == [told[1]] == [told[3]]


@pytest.mark.parametrize(("names", "status"), [(["quiet"], 0), (["quiet", "inconclusive"], 3), (["alert", "quiet"], 5)])
def test_the_exit_status_tells_the_worst_verdict_if_asked(files, names, status):
    table = command("verdict", "--exit-status", *(f"{name}.json" for name in names), expect=status).stdout
    assert all(name in table for name in names)


@pytest.mark.parametrize(
    "content",
    [None, "folder", b"", b"[]", b"hello", implant().bytes()[:900], Story().dump_hashes().lines()],
    ids=range(7),
)
def test_what_gives_no_verdict_is_a_failure_that_costs_no_other(files, content):
    if content == "folder":
        (files / "bad").mkdir()
    elif content is not None:
        (files / "bad").write_bytes(content)
    done = command("verdict", "bad", "quiet.json", "--json", "--exit-status", expect=1)
    assert [one["verdict"] for one in json_lines(done.stdout)] == ["quiet"]
    assert [line.partition(":")[0] for line in done.stderr.splitlines()] == ["bad"]


def test_a_packed_report_on_standard_input_with_an_allow_list(files):
    (files / "allow.txt").write_text("203.0.113.9")
    (files / "a.gz").write_bytes(gzip.compress(implant().bytes()))
    with (files / "a.gz").open("rb") as packed:
        (told,) = json_lines(installed("verdict", "-", "--json", "--allow-list", "allow.txt", stdin=packed).stdout)
    assert (told["verdict"], told["source"], told["withheld"][0]["value"]) == ("alert", "-", "203.0.113.9")
