import errno
import gzip
import json
import os

import pytest

from feature_spec.decoding.files import files_under
from tests.support.other_shapes import anyrun_report
from tests.support.running import command
from tests.support.stories import Story

SKIPPED = b'{"EventID": 4634, "Channel": "Security", "Hostname": "desk"}\n'


@pytest.mark.parametrize(("data", "status"), [(SKIPPED, 0), (SKIPPED + b"junk\n", 1), (b'{"a": 1}\n', 1)])
def test_a_file_that_gives_rejections_and_no_event_is_a_failure(tmp_path, data, status):
    (tmp_path / "good").write_bytes(Story().chatter(1).lines() + b"junk\n")
    (tmp_path / "other").write_bytes(data)
    assert "2 events from 2 files" in command("replay", tmp_path, expect=status).stderr


def test_one_event_is_counted_in_the_singular(tmp_path):
    (tmp_path / "log").write_bytes(Story().chatter(1).lines().splitlines(keepends=True)[0])
    assert "1 event from 1 file" in command("convert", tmp_path).stderr


def test_convert_prints_no_secret_and_counts_bad_bytes(tmp_path):
    story = Story().run("curl https://bob:Tr0ub4dor@files.example/QQ", through_shell=False)
    (tmp_path / "log").write_bytes(story.lines().replace(b"QQ", b"\xff"))
    (tmp_path / "report").write_text(json.dumps(anyrun_report(story.events)))
    done = command("convert", tmp_path)
    assert (done.stdout.count("bob:***@files.example"), "Tr0ub4dor" in done.stdout) == (2, False)
    assert "replaced 1: bad_bytes 1" in done.stderr


def test_a_subfolder_that_cannot_be_listed_is_among_the_inputs(tmp_path, monkeypatch):
    (tmp_path / "closed").mkdir()
    (tmp_path / "log").touch()
    scandir = os.scandir

    def refusing(path):
        if path.endswith("closed"):
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    assert files_under([tmp_path]) == [tmp_path / "closed", tmp_path / "log"]


def starts_csv(tmp_path, *columns):
    row = {"Image": "C:\\a.exe", "CommandLine": "a.exe", "TargetFilename": "C:\\b.txt"}
    lines = [",".join(["UtcTime,EventID,ProcessId", *columns])]
    lines += [",".join([f"2024-06-10 06:13:2{n},{11 if n else 1},7", *map(row.get, columns)]) for n in range(4)]
    (tmp_path / "export.csv").write_text("\n".join(lines) + "\n")
    return tmp_path / "export.csv"


@pytest.mark.parametrize(
    ("columns", "status", "said"),
    [
        (("Image", "CommandLine"), 1, "export.csv: most records lack"),
        (("Image", "TargetFilename"), 0, "export.csv: most processes have no command line"),
        (("CommandLine", "TargetFilename"), 0, "line 2: a Sysmon record of a new process has no Image"),
    ],
)
def test_a_file_that_lacks_what_is_needed_is_reported(tmp_path, columns, status, said):
    assert said in command("replay", starts_csv(tmp_path, *columns), expect=status).stderr


def test_a_whole_file_gives_no_warning(tmp_path):
    done = command("replay", starts_csv(tmp_path, "Image", "CommandLine", "TargetFilename"))
    assert len(done.stderr.splitlines()) == 1


def test_the_parts_of_a_rotated_log_are_given_oldest_first(tmp_path):
    names = ["a.log", "a.log.1", "a.log.10.gz", "a.log.2", "b.json", "b.json.1"]
    for name, began in zip(names, [4e8, 3e8, 1e8, 2e8, 1e8, 2e8], strict=True):
        data = Story(began=began).chatter(1).lines()
        (tmp_path / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    ordered = [tmp_path / name for name in ("a.log.10.gz", "a.log.2", "a.log.1", "a.log", "b.json", "b.json.1")]
    assert files_under([tmp_path]) == files_under(tmp_path / name for name in names) == ordered
