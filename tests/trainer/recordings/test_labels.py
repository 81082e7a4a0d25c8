import pytest
from msgspec.structs import replace

from feature_spec.errors import InputError
from feature_spec.event import Event
from feature_spec.processes import host
from tests.support.stories import Story
from trainer.datasets.labelled_recordings import load_recordings
from trainer.recordings.labels.derive import LineageRule, rules_by_name
from trainer.recordings.labels.table import match_labels, read_labels, recordings_in
from trainer.recordings.reading import read_recording, record_events

EVENTS = [
    Event("process_start", 1, "Desk", "a-guid", 7, "C:\\x\\One.exe"),
    Event("process_start", 2, "Desk", "", 8, "C:\\x\\Two.exe"),
    Event("process_start", 3, "Other", "", 8, "C:\\x\\Two.exe"),
    Event("process_start", 4, "recording:1f", "", 9, "/bin/three"),
]


@pytest.mark.parametrize("salt", [b"", b"another identity"])
def test_labels_follow_what_the_recording_says_whatever_our_ids(salt, monkeypatch):
    digest = host.digest
    monkeypatch.setattr(host, "digest", lambda text, key=b"": digest(text, salt))
    processes = record_events(EVENTS, "intrusion").processes
    labels = {"a-guid 7": "attack", "desk 8 two.exe": "doubtful", "9 three": "attack"}
    matched = match_labels("lab/a", labels, processes.values())
    assert [matched.get(key) for key in processes] == ["attack", "doubtful", None, "attack"]


def test_a_label_that_matches_no_process_is_an_error():
    with pytest.raises(InputError, match=r"lab/a does not hold \(1, such as 'a-guid 70'\)"):
        match_labels("lab/a", {"a-guid 70": "attack"}, record_events(EVENTS, "intrusion").processes.values())


def test_a_reused_pid_with_two_labels_is_doubtful():
    processes = record_events([EVENTS[1], replace(EVENTS[1], time=9)], "intrusion").processes
    decided = dict(zip(processes, [LineageRule("", "attack", ""), LineageRule("", "benign", "")], strict=True))
    assert {name: rule.label for name, rule in rules_by_name(processes, decided).items()} == {
        "desk 8 two.exe": "doubtful"
    }


def test_each_attacker_that_a_user_names_must_be_in_the_recording(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(Story().encrypt().lines())
    (tmp_path / "labels.csv").write_text("file,label,process\na.jsonl,malicious,job.exe\na.jsonl,malicious,jbo.exe\n")
    with pytest.raises(InputError, match=r"no process in it is named jbo\.exe"):
        load_recordings([tmp_path], tmp_path / "labels.csv", None, "ransomware", False, None)


def test_the_table_fits_the_public_recordings(public_data):
    labels, paths = read_labels(), recordings_in(public_data)
    assert labels.keys() <= paths.keys()
    # The smallest recording of each folder, since all of them take a minute.
    by_size = sorted(labels, key=lambda name: -paths[name].stat().st_size)
    for name in {paths[name].parent: name for name in by_size}.values():
        processes = read_recording(paths[name], "intrusion").processes.values()
        assert len(match_labels(name, labels[name], processes)) >= len(labels[name])
