from collections import Counter

import msgspec
import pytest

from feature_spec.decoding.files import read_path
from feature_spec.table import ProcessTable
from tests.support.pipeline import merged
from trainer.recordings.linux.index import SCENARIOS, load_recordings
from trainer.recordings.linux.record import technique_pids
from trainer.recordings.linux.scenarios import Scenario, read_scenarios

RECORDINGS = {one.name: one for one in load_recordings()}


def events_of(name):
    return merged(read_path(RECORDINGS[name].path)).events


def test_each_scenario_has_a_recording_of_its_own():
    names = [one.name for file in SCENARIOS.glob("*.yaml") for one in read_scenarios(file)]
    assert sorted(names) == sorted(RECORDINGS)


def test_real_auditd_is_read_without_loss_and_each_process_has_a_command_and_a_named_user():
    for recording in load_recordings("attack_dev"):
        read, table = merged(read_path(recording.path)), ProcessTable([])
        assert not read.rejected and "auditd_lost_path" not in read.skipped, recording.name
        table.observe(read.events)
        acted = [one.who for one in table.hosts["lab"].processes.values() if one.events and one.who.pid is not None]
        assert all(who.command_line and who.user and not who.user.isdigit() for who in acted), recording.name
        assert recording.pids and recording.pids <= {who.pid for who in acted}, recording.name


def test_the_rules_log_file_work_in_any_folder():
    copied = Counter(one.kind for one in events_of("copy-then-delete") if one.target.startswith("/mnt/files/"))
    overwritten = Counter(one.kind for one in events_of("overwritten-in-place") if one.target.startswith("/opt/"))
    assert (copied, overwritten) == ({"file_create": 48, "file_delete": 48}, {"file_write": 48})
    assert "/var/www/html/uploads/thumb.php" in [one.target for one in events_of("web-shell-dropped")]


def test_a_technique_is_its_commands_and_not_the_login():
    pids = RECORDINGS["encoded-command"].pids
    started = {one.image for one in events_of("encoded-command") if one.kind == "process_start" and one.pid in pids}
    assert started == {f"/usr/bin/{name}" for name in ("bash", "base64", "id", "uname")}


def test_a_technique_is_found_by_its_command_and_followed_through_forks():
    calls = [(1, 10), (10, 11), (11, 12), (1, 13)]
    log = b"".join(b"type=SYSCALL msg=audit(1.0:%d): a0=0 ppid=%d pid=%d \n" % (n, *one) for n, one in enumerate(calls))
    log += b'type=EXECVE msg=audit(1.0:0): a0="sh" a1="-c" a2=%b\n' % b"id -u".hex().upper().encode()
    scenario = Scenario("a", "attack_dev", "discovery", "id -u", "T1033", "ssh")
    assert technique_pids(scenario, log, {"start": 0, "end": len(log)}) == {10, 11, 12}


@pytest.mark.parametrize("fields", ["split: attack_final", "split: kept, technique: T1033", "split: train, via: mail"])
def test_a_scenario_that_makes_no_sense_is_refused(tmp_path, fields):
    (tmp_path / "a.yaml").write_text(f"- {{name: a, kind: b, run: id, {fields}}}")
    with pytest.raises(msgspec.ValidationError):
        read_scenarios(tmp_path / "a.yaml")
