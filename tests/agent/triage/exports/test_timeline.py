"""`vedette timeline`, on states that `replay` has made."""

import csv
import io
from datetime import datetime

import pytest

from agent.cli.options import open_state
from agent.store import processes
from agent.triage.incidents.campaigns import MAX_LINKS
from tests.support.rules import lines, security, start, sysmon
from tests.support.running import command, json_lines
from tests.support.stories import BEGAN, Story

TOOL = "C:\\Users\\ann\\AppData\\Local\\Temp\\=x.exe"


def attack(host, began, digest="a"):
    """A tool starts, reads LSASS a minute later, and clears a log a minute after that."""
    story = Story(host, began=began)
    tool = story.start(TOOL, "sekurlsa::logonpasswords", hashes=f"sha256={digest * 64}", user="CORP\\ann")
    story.wait(60).act(tool, "process_access", "C:\\Windows\\System32\\lsass.exe", "0x1fffff unbacked")
    story.wait(60).act(tool, "log_clear", "Security")
    return story


def replayed(folder, *stories):
    for number, story in enumerate(stories):
        (folder / f"{number}.jsonl").write_bytes(story.lines())
    command("replay", *sorted(folder.glob("*.jsonl")), "--state", folder / "state")
    return folder / "state"


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """Two hosts with one tool, whose acts interleave; another attack; and questions near the first and far from it."""
    first = attack("desk", BEGAN).wait(900).doubtful().wait(86400).doubtful("Later")
    return replayed(
        tmp_path_factory.mktemp("case"), attack("files", BEGAN + 30), first, attack("far", BEGAN + 7200, "b")
    )


def timeline(state, *options):
    return json_lines(command("timeline", "--json", "--state", state, *options).stdout)


def test_each_act_is_at_its_own_time_across_hosts(state):
    rows = timeline(state, "--until", "2024-06-10 06:20")
    assert [(round(row["timestamp"] / 1e6 - BEGAN), row["host"], row["timestamp_desc"]) for row in rows] == [
        (0, "desk", "Process start"),
        (30, "files", "Process start"),
        (60, "desk", "Process access"),
        (90, "files", "Process access"),
        (120, "desk", "Log clear"),
        (150, "files", "Log clear"),
    ]
    first, access = rows[0], rows[2]
    assert (first["account"], first["process"], first["severity"]) == ("CORP\\ann", TOOL, "critical")
    assert "sekurlsa" in first["command"]
    assert ("lsass.exe" in access["message"], "T1003.001" in access["techniques"]) == (True, True)
    assert "T1003.001" not in rows[4]["techniques"]
    assert [(row["source"], row["line"]) for row in rows] == [
        (str(state.parent / name), line) for line in (1, 2, 3) for name in ("1.jsonl", "0.jsonl")
    ]
    (finding,) = json_lines(command("alerts", "--json", "--host", "desk", "--state", state).stdout)
    assert (first["finding"], first["incident"]) == (
        finding["finding_info"]["uid"],
        finding["metadata"]["correlation_uid"],
    )


def test_both_forms_are_as_timesketch_asks(state):
    rows = timeline(state)
    table = list(csv.DictReader(io.StringIO(command("timeline", "--csv", "--state", state).stdout)))
    assert [list(row) for row in table] == [list(row) for row in rows]
    assert not {"tag", "label", "timesketch_label"} & set(rows[0])
    for row, cells in zip(rows, table, strict=True):
        assert row["message"]
        assert row["timestamp_desc"]
        # One spelling for all, since Timesketch takes it from the first row.
        when = datetime.strptime(cells["datetime"], "%Y-%m-%dT%H:%M:%S.%f%z")
        assert round(when.timestamp() * 1e6) == row["timestamp"]
    assert table[0]["message"] == "'" + rows[0]["message"]


def test_an_id_brings_its_campaign_and_the_questions_near_it(state):
    (incident,) = {row["incident"] for row in timeline(state, "--host", "files")}
    rows = timeline(state, incident[:8])
    assert {row["host"] for row in rows} == {"desk", "files"}
    assert ["Sync" in row["command"] for row in rows if row["data_type"] == "vedette:question"] == [True]


@pytest.mark.slow
def test_a_campaign_is_whole_though_its_links_are_cut(tmp_path):
    hosts = {f"desk-{number}" for number in range(MAX_LINKS + 5)}
    state = replayed(tmp_path, *(attack(host, BEGAN + number) for number, host in enumerate(sorted(hosts))))
    assert {row["host"] for row in timeline(state, timeline(state)[0]["incident"])} == hosts


@pytest.mark.parametrize(
    ("options", "findings", "questions"),
    [
        ((), 9, 2),
        (("--host", "f*"), 6, 0),
        (("--search", "SC.EXE later"), 0, 1),
        (("--technique", "T1543"), 0, 2),
        (("--severity", "critical"), 9, 0),
        (("--since", "2024-06-10 06:15:00", "--until", "2024-06-10"), 5, 1),
    ],
)
def test_filters_choose_findings_and_questions(state, options, findings, questions):
    kinds = [row["data_type"] for row in timeline(state, *options)]
    assert (kinds.count("vedette:finding"), kinds.count("vedette:question")) == (findings, questions)


def test_what_is_dismissed_needs_all(tmp_path):
    state = replayed(tmp_path, attack("desk", BEGAN).wait(900).doubtful())
    *_, last, question = rows = timeline(state)
    command("incidents", "close", last["incident"], "benign", "--state", state)
    command("queue", "label", question["finding"], "benign", "--state", state)
    assert "--all includes" in command("timeline", "--state", state).stderr
    assert [row["status"] for row in timeline(state, "--all")] == ["dismissed"] * len(rows)


def test_a_log_in_another_time_zone_is_in_its_right_place(tmp_path):
    dump = start("a.exe sekurlsa::logonpasswords") | {"TimeCreated": "2024-06-09T23:00:00Z"}
    (log := tmp_path / "log.jsonl").write_bytes(lines(dump, security(1102, TimeCreated="2024-06-09T23:01:00Z")))
    command("replay", log, "--state", tmp_path / "state")
    assert [(row["datetime"][:16], row["timestamp_desc"]) for row in timeline(tmp_path / "state")] == [
        ("2024-06-10T06:00", "Process start"),
        ("2024-06-10T06:01", "Log clear"),
    ]


def test_ransomware_is_one_row(tmp_path):
    rows = timeline(replayed(tmp_path, Story().encrypt()))
    assert [(row["timestamp_desc"], "T1486" in row["techniques"]) for row in rows] == [("Finding raised", True)]


def test_a_responder_with_only_logs_is_shown_the_way(state, tmp_path):
    way, log = "vedette timeline --state DIR", state.parent / "0.jsonl"
    assert way in command("replay", log).stderr
    assert way in command("timeline", "--state", tmp_path / "none", expect=1).stderr
    assert "replay" in command("timeline", log, expect=2).stderr
    assert "cleared an event log" in command("timeline", "--state", state).stdout


@pytest.mark.parametrize("order", [1, -1])
def test_each_row_cites_its_own_record_across_files_and_runs(tmp_path, order):
    session = {"TargetLogonId": "0x5a1", "TargetUserName": "ann", "TargetDomainName": "LAB", "IpAddress": "10.0.0.9"}
    tool = {"ProcessId": "0xfa0", "ProcessName": "C:\\Tools\\a.exe", "TargetServerName": "files"}
    lsass = {"TargetImage": "C:\\Windows\\System32\\lsass.exe", "GrantedAccess": "0x1fffff", "CallTrace": "UNKNOWN"}
    logs = {
        "sysmon": lines(
            sysmon(11, second=4, TargetFilename="C:\\a.txt", EventRecordID=70),
            start("a.exe sekurlsa::logonpasswords", second=3, LogonId="0x5a1", User="LAB\\ann", EventRecordID=71),
            sysmon(10, second=5, EventRecordID=72, **lsass),
        ),
        "security": lines(security(4624, second=1, LogonType=10, EventRecordID=500, **session)),
        "later": lines(security(4648, second=9, TargetUserName="bob", EventRecordID=501, **tool)),
    }
    for name in (*("sysmon", "security")[::order], "later"):
        (tmp_path / name).write_bytes(logs[name])
        command("replay", tmp_path / name, "--state", tmp_path / "state")
    assert [
        (row["timestamp_desc"], row["source"], row["line"], row["record"]) for row in timeline(tmp_path / "state")
    ] == [
        ("Logon", str(tmp_path / "security"), 1, 500),
        ("Process start", str(tmp_path / "sysmon"), 2, 71),
        ("Process access", str(tmp_path / "sysmon"), 3, 72),
        ("Logon elsewhere", str(tmp_path / "later"), 1, 501),
    ]
    (finding,) = json_lines(command("alerts", "--json", "--state", tmp_path / "state").stdout)
    assert str(tmp_path) not in str(list(finding["unmapped"]["logon"].values()))


def test_a_process_stores_the_name_of_its_own_file_once(state):
    database = open_state(state)
    (tool,) = (one for one in processes.everything(database) if one.host == "files" and one.timeline)
    stored = database.value("SELECT state FROM processes WHERE id = ?", tool.who.id)
    assert (len(tool.timeline), stored.count(b"0.jsonl")) == (2, 1)
