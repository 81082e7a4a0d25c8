"""The state folder: privacy, retention, the outbox and the findings file."""

import json
import os
import stat
import time

import pytest

from agent.config import Limits
from agent.daemon.housekeeping import apply_retention
from agent.outputs import findings_file
from agent.outputs.findings_file import flush_findings
from agent.state import open_state
from agent.store import labels, outbox, rejections
from agent.store.database import STATE_FORMAT, Database
from feature_spec.errors import InputError
from tests.support.pipeline import Bench
from tests.support.stories import BEGAN, Story


def test_one_hosts_flood_does_not_hold_back_anothers_alert():
    flood = Story("noisy")
    for _ in range(200):
        flood.dump_hashes()
    bench = Bench().feed(flood, Story("calm", began=BEGAN + 99).dump_hashes())
    assert [message.lane for message in outbox.next_messages(bench.database, 3)] == ["noisy", "incidents", "calm"]


def test_retention_removes_old_findings_and_never_a_label(monkeypatch, tmp_path):
    bench = Bench(tmp_path).feed(Story().dump_hashes(), Story("b").doubtful())
    bench.answer(bench.finding_ids[0], "malicious")
    later = time.time() + 91 * 86400
    monkeypatch.setattr(time, "time", lambda: later)
    apply_retention(bench.database, Limits())
    assert (bench.findings, bench.questions, bench.counters["retention.cases"]) == ([], [], 2)
    assert labels.everything(bench.database)[0].case.snapshot.facts["hive_copied"] == 1


def test_the_findings_file_finishes_a_write_that_was_cut_off(tmp_path):
    bench = Bench(tmp_path).feed(Story().dump_hashes().dump_hashes())
    whole = b"".join(bench.database.column("SELECT line FROM journal WHERE file = 'findings.jsonl'"))
    (tmp_path / "findings.jsonl").write_bytes(whole[: len(whole) * 2 // 3])
    flush_findings(bench.database)
    assert (tmp_path / "findings.jsonl").read_bytes() == whole


def test_rotation_overwrites_no_findings_and_each_file_that_goes_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(findings_file, "ROTATE_AT_BYTES", 100)
    bench = Bench(tmp_path)
    for host in "abcde":
        flush_findings(bench.feed(Story(host).dump_hashes()).database)

    def hosts():
        return [json.loads(path.read_text())["device"]["hostname"] for path in sorted(tmp_path.glob("findings.jsonl*"))]

    assert (hosts(), bench.counters["findings_file.rotated"]) == (list("edcba"), 8)
    os.utime(tmp_path / "findings.jsonl.4", (0, 0))
    apply_retention(bench.database, Limits(findings_files=2))
    assert hosts() == list("edc")
    assert (bench.counters["retention.findings_files"], bench.counters["findings_file.over_limit"]) == (1, 3)


def test_one_noisy_input_does_not_push_the_others_off_the_list_of_rejections():
    database = Database(None)
    rejections.add(database, "calm.csv", "calm.csv", ["line 2 is damaged"])
    for number in range(3000):
        rejections.add(database, "noisy.zip", f"noisy.zip/{number}.json", ["not JSON"])
    assert [one.source for one in rejections.recent(database, 2)] == ["noisy.zip/2999.json", "calm.csv"]


@pytest.mark.parametrize(("given", "folder_mode", "file_mode"), [(0o755, 0o700, 0o600), (0o2775, 0o2770, 0o660)])
def test_the_state_is_private_or_shared_with_its_group_alone(tmp_path, given, folder_mode, file_mode):
    tmp_path.chmod(given)
    bench = Bench(tmp_path).feed(Story().dump_hashes())
    flush_findings(bench.database)
    assert stat.S_IMODE(tmp_path.stat().st_mode) == folder_mode
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {file_mode}


def test_no_secret_reaches_the_state(tmp_path):
    story = Story().run("net user backup hunter2 /add")
    bench = Bench(tmp_path).feed(story.lines())
    flush_findings(bench.database)
    assert "net.exe user backup *** /add" in bench.findings[0]["evidences"][0]["process"]["cmd_line"]
    assert not any(b"hunter2" in path.read_bytes() for path in tmp_path.iterdir())


def test_a_state_of_a_later_format_is_refused(tmp_path):
    Database(tmp_path).execute(f"PRAGMA user_version = {STATE_FORMAT + 1}")
    with pytest.raises(InputError, match=f"has format {STATE_FORMAT + 1}"):
        open_state(tmp_path)
