import csv
import gzip
import io
import json
import os
import pty
import signal
import subprocess
import sys
import termios
from functools import partial
from itertools import pairwise
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from agent.cli import app
from agent.parallel import Workers
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import decode, without_origins
from tests.support.running import BIN, PATIENCE, command, installed, json_lines, wait_for
from tests.support.stories import Story
from tests.support.windows_shapes import SHAPES

HOSTILE = "=SUM(1)|'a'!A1 <script>alert(1)</script> [bold red]\x1b]0;owned\x07\x9b2J\u202egpj.exe"


@pytest.fixture
def recording(tmp_path):
    path = tmp_path / "sysmon.jsonl"
    path.write_bytes(SHAPES["flat"](Story().encrypt().dump_hashes().doubtful().events))
    return path


def test_the_demo_shows_alerts_and_the_queue_and_says_that_it_is_synthetic(tmp_path):
    done = installed("demo", cwd=tmp_path)
    assert "synthetic" in done.stderr
    assert "no known sign" not in done.stdout
    assert all(word in done.stdout for word in ("Findings", "ransomware", "intrusion", "Review queue", "schtasks.exe"))
    assert "7zG" not in done.stdout


def test_the_agent_never_loads_the_training_stack(recording):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", BIN / "vedette", "replay", recording],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"torch", "sklearn", "pandas", "scipy", "river"}


def test_a_file_its_conversion_a_pipe_and_a_paced_replay_give_the_same_findings(recording):
    def replayed(*arguments, **options):
        return without_origins(json_lines(command("replay", *arguments, "--json", **options).stdout))

    direct, converted = replayed(recording), command("convert", recording).stdout
    assert [one["finding_info"]["types"] for one in direct] == [["ransomware"], ["intrusion"]]
    assert json_lines(converted)[0]["kind"] == "process_start"
    assert replayed("-", input=converted) == replayed("-", input=gzip.compress(recording.read_bytes())) == direct
    assert replayed(recording, "--speed", 10) == direct
    assert "2 findings in 1 incident, 1 to review" in command("replay", recording).stderr


def test_a_paced_replay_waits_as_long_as_the_events_took(recording, monkeypatch):
    waits = []
    monkeypatch.setattr("agent.replay.inputs.time", SimpleNamespace(monotonic=lambda: sum(waits), sleep=waits.append))
    times = [event.time for event in decode(recording.read_bytes()).events]
    assert CliRunner().invoke(app, ["replay", str(recording), "--speed", "0.5"]).exit_code == 0
    assert waits == pytest.approx([2 * (later - earlier) for earlier, later in pairwise(times)])


def test_bad_inputs_are_named_and_cost_no_other(recording, tmp_path):
    (tmp_path / "photo.png").write_bytes(b"\x89PNG\r\n")
    done = command("replay", tmp_path / "photo.png", tmp_path / "absent", recording, "--json", expect=1)
    assert len(json_lines(done.stdout)) == 2
    assert "photo.png: not a format" in done.stderr
    assert "absent: cannot be read" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["replay"], 2),
        (["run"], 2),
        (["replay", "a", "--format", "yaml"], 2),
        (["run", "--broker", "http://a"], 2),
        (["replay", "a", "--jobs", "2", "--scheduler", "b"], 2),
        (["queue", "label", "abcd", "perhaps"], 2),
        (["status", "--state", "absent"], 1),
        (["run", "--config", "absent.yaml"], 1),
        (["replay", "a", "--model", "absent"], 1),
    ],
)
def test_exit_status(arguments, status, tmp_path):
    done = command(*arguments, expect=status, cwd=tmp_path)
    assert (done.stdout, bool(done.stderr)) == ("", True)


@pytest.fixture
def hostile_state(tmp_path):
    story = Story(HOSTILE).doubtful("[bold red]\x1b[2J").encrypt(image=f"C:\\{HOSTILE.replace('/', '')}")
    (tmp_path / "a.jsonl").write_bytes(
        story.lines() + json.dumps(anyrun_report(story.events[1:], "task-1", HOSTILE)).encode()
    )
    command("replay", tmp_path / "a.jsonl", "--state", tmp_path / "state")
    return partial(lambda *arguments, **options: command(*arguments, "--state", tmp_path / "state", **options))


def test_hostile_text_stays_text_in_every_output(hostile_state, tmp_path):
    uid = json_lines(hostile_state("queue", "list", "--json").stdout)[0]["id"]
    calls = [
        ["alerts"],
        ["alerts", "--json"],
        ["reports"],
        ["reports", "--csv"],
        ["reports", "show", "task-1"],
        ["queue", "list"],
        ["queue", "show", uid],
        ["queue", "export", "--queue"],
    ]
    outputs = [hostile_state(*call).stdout for call in calls] + [command("convert", tmp_path / "a.jsonl").stdout]
    for output in outputs:
        assert "[bold red]" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e")
    cells = [cell for output in (outputs[3], outputs[7]) for row in csv.reader(io.StringIO(output)) for cell in row]
    assert not any(cell.startswith(tuple("=+-@")) for cell in cells)


def test_labels_go_through_a_spreadsheet_and_into_another_state(hostile_state, tmp_path):
    rows = list(csv.DictReader(io.StringIO(hostile_state("queue", "export", "--queue").stdout)))
    rows[0] |= {"verdict": "Benign", "note": "vérifié"}
    text = io.StringIO()
    writer = csv.writer(text, delimiter=";")
    writer.writerows(
        [
            ["Answers of Monday"],
            [],
            [name.upper() for name in rows[0]],
            rows[0].values(),
            ["task-1", "MALICIOUS"],
            ["nope", "benign"],
        ]
    )
    (tmp_path / "answers.csv").write_bytes(text.getvalue().encode("cp1252"))
    refused = hostile_state("queue", "import", tmp_path / "answers.csv", expect=1).stderr
    assert "answers.csv: line 4: the text is not UTF-8" in refused
    (tmp_path / "answers.csv").write_bytes(text.getvalue().encode("utf-8-sig"))
    done = hostile_state("queue", "import", tmp_path / "answers.csv", expect=1)
    assert "line 6" in done.stderr
    assert "2 imported" in done.stderr
    hostile_state("queue", "export", tmp_path / "labels.csv")
    assert "vérifié" in (tmp_path / "labels.csv").read_text()
    assert "0 imported, 2 unchanged" in hostile_state("queue", "import", tmp_path / "labels.csv").stderr
    command("queue", "import", tmp_path / "labels.csv", "--state", tmp_path / "other")
    assert "0 to review" in command("replay", tmp_path / "a.jsonl", "--state", tmp_path / "other").stderr


def test_review_in_a_terminal_takes_one_key_an_answer(hostile_state, tmp_path):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        [BIN / "vedette", "queue", "review", "--state", tmp_path / "state"], stdin=theirs, stdout=theirs, stderr=theirs
    ) as review:
        os.close(theirs)
        shown = b""
        while b"[q]uit" not in shown:
            shown += os.read(ours, 9999)
        wait_for(lambda: not termios.tcgetattr(ours)[3] & termios.ICANON)
        os.write(ours, b"m")
    assert (review.returncode, b"sc.exe" in shown) == (0, True)
    assert json.loads(hostile_state("status", "--json").stdout)["labels"] == 1


def test_alerts_follows_a_broker_that_replay_feeds(broker, new_agent, recording, tmp_path):
    agent = new_agent(broker=broker.start().url).start()
    (tmp_path / "report.json").write_text(json.dumps(anyrun_report(Story().encrypt().events, "task-1")))
    with subprocess.Popen(
        [BIN / "vedette", "alerts", "--broker", broker.url, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as listener:
        listener.stderr.readline()
        command("replay", recording, tmp_path / "report.json", "--to", broker.url)
        first = json.loads(listener.stdout.readline())
        listener.terminate()
    assert first["finding_info"]["types"] == ["ransomware"]
    wait_for(lambda: agent.status["reports"])
    replayed = json_lines(command("replay", recording, tmp_path / "report.json", "--json").stdout)
    assert without_origins(agent.findings) == without_origins(replayed)


@pytest.fixture
def many_files(tmp_path):
    """Each host's log spans three files."""
    folder = tmp_path / "many"
    folder.mkdir()
    for host in "abcd":
        lines = Story(host).leave_notes(9).dump_hashes().lines().splitlines(keepends=True)
        for part in range(3):
            (folder / f"{part}-{host}.jsonl").write_bytes(b"".join(lines[4 * part : 4 * part + 4]))
    (folder / "report.json").write_text(json.dumps(anyrun_report(Story().encrypt().events)))
    return folder


@pytest.mark.slow
def test_local_workers_give_the_serial_result(many_files, tmp_path):
    serial = command("replay", many_files, "--json", "--state", tmp_path / "serial")
    assert len(json_lines(serial.stdout)) == 9
    assert (
        installed("replay", many_files, "--json", "--jobs", 2, "--state", tmp_path / "spread").stdout == serial.stdout
    )
    counters = [
        json.loads(command("status", "--json", "--state", tmp_path / name).stdout)["counters"]
        for name in ("serial", "spread")
    ]
    assert counters[0] == counters[1]


def die_once(marker, number):
    if number == 3 and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return number * number


@pytest.mark.slow
def test_a_killed_local_worker_costs_no_job(tmp_path):
    with Workers(jobs=2) as workers:
        assert dict(workers.run(partial(die_once, tmp_path / "died"), range(20))) == {
            number: number**2 for number in range(20)
        }
    assert (tmp_path / "died").exists()


@pytest.mark.slow
def test_a_dask_cluster_gives_the_serial_result_though_a_worker_is_killed(many_files, tmp_path):
    from distributed import Client, LocalCluster, WorkerPlugin

    died = tmp_path / "died"

    class DiesAtTheFirstJob(WorkerPlugin):
        def transition(self, key, start, finish, **more):
            if finish == "executing" and not died.exists():
                died.touch()
                os.kill(os.getpid(), signal.SIGKILL)

    serial = command("replay", many_files, "--json").stdout
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster, timeout=PATIENCE) as client,
    ):
        client.register_plugin(DiesAtTheFirstJob())
        assert installed("replay", many_files, "--json", "--scheduler", cluster.scheduler_address).stdout == serial
    assert died.exists()
