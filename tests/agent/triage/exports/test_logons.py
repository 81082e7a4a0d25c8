"""Logons in the timeline, and their sources among the observables."""

import csv
import io

import pytest

from tests.support.rules import lines, security, start
from tests.support.running import command, json_lines

SOURCE = {"IpAddress": "203.0.113.9", "WorkstationName": "box.example.org", "LogonType": 3, "TargetUserName": "ann"}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """A source guesses and gets in. Two processes of its session are flagged, and one turns to another host."""
    folder, dump = tmp_path_factory.mktemp("case"), "a.exe sekurlsa::logonpasswords"
    elsewhere = {"TargetUserName": "admin", "TargetServerName": "files", "ProcessName": "C:\\Tools\\a.exe"}
    records = [
        *(security(4625, second=2 * number, SubStatus="0xc000006a", **SOURCE) for number in range(10)),
        security(4624, second=30, TargetLogonId="0x5a5a", **SOURCE),
        security(4624, second=31, TargetLogonId="0x6b6b", **SOURCE | {"IpAddress": "10.0.0.8", "TargetUserName": "bo"}),
        start(dump, second=40, pid=8, LogonId="0x5a5a"),
        start(f"{dump} full", second=50, pid=12, LogonId="0x5a5a"),
        security(4648, second=60, ProcessId="0xc", **elsewhere),
    ]
    (folder / "log.jsonl").write_bytes(lines(*records))
    command("replay", folder / "log.jsonl", "--state", folder / "state")
    return folder / "state"


def test_each_related_logon_is_listed_once_with_its_source(state):
    rows = json_lines(command("timeline", "--json", "--state", state).stdout)
    logons = [row for row in rows if row["data_type"] == "vedette:logon"]
    assert [(row["datetime"][14:19], row["timestamp_desc"], row["address"]) for row in logons] == [
        *((f"00:{2 * number:02}", "Logon failure", "203.0.113.9") for number in range(10)),
        ("00:30", "Logon", "203.0.113.9"),
        ("01:00", "Logon elsewhere", "files"),
    ]
    assert "ann failed to log on over the network from 203.0.113.9" in logons[0]["message"]
    assert all(row["message"].endswith("wrong password") for row in logons[:10])
    assert [row["address"] for row in rows if row["timestamp_desc"] == "Process start"] == ["203.0.113.9"] * 2


def test_a_source_may_be_blocked_by_its_address_but_not_by_the_name_that_it_gave(state):
    rows = csv.DictReader(io.StringIO(command("incidents", "export", "--state", state).stdout))
    assert {(row["value"], row["use"]) for row in rows if row["detail"] == "logon source"} == {
        ("203.0.113.9", "block"),
        ("box.example.org", "hunt"),
    }
