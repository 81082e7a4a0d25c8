"""The logons of Defender and Elastic Defend, and the sessions that their processes name."""

import pytest

from tests.support.export_shapes import defender_row, dicts_as_csv, elastic_defend
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines

ROW = {"Timestamp": "2024-06-10T06:13:20Z", "DeviceName": "desk.corp.example", "ActionType": "LogonSuccess"}
ROW |= {"LogonType": "RemoteInteractive", "AccountDomain": "corp", "AccountName": "ann", "LogonId": 70000}
ROW |= {"RemoteIP": "192.0.2.4", "RemoteDeviceName": "KALI", "InitiatingProcessFileName": "lsass.exe"}
FAILED = {"ActionType": "LogonFailed", "LogonType": "Network", "LogonId": None}
ON_LINUX = {
    "AccountDomain": "desk",
    "InitiatingProcessFileName": "sshd",
    "InitiatingProcessId": 7,
    "LogonType": "Local",
}


def told(records):
    as_json, as_table = (decode(write(records)) for write in (as_lines, dicts_as_csv))
    assert (as_json.events, as_json.rejected) == (as_table.events, {})
    return [(one.target, one.detail, one.address, one.computer, one.session) for one in as_json.events]


@pytest.mark.parametrize(
    ("columns", "account", "detail", "session"),
    [
        ({}, "corp\\ann", "by remote desktop", "0x11170"),
        (FAILED | {"FailureReason": "InvalidUserNameOrPassword"}, "corp\\ann", "over the network: wrong password", ""),
        (FAILED | {"FailureReason": "UnauthorizedLogonType"}, "corp\\ann", "over the network: not allowed", ""),
        (FAILED | {"FailureReason": "PasswordExpired"}, "corp\\ann", "over the network: not allowed", ""),
        (FAILED | {"FailureReason": "AccountLockedOut"}, "corp\\ann", "over the network: locked out", ""),
        (FAILED | {"FailureReason": "Unheard"}, "corp\\ann", "over the network: other", ""),
        (ON_LINUX, "ann", "by SSH", "pid 7"),
        (FAILED | ON_LINUX, "ann", "by SSH: wrong password", ""),
    ],
)
def test_defenders_logons(columns, account, detail, session):
    assert told([ROW | columns]) == [(account, detail, "192.0.2.4", "kali", session)]


def test_defenders_other_rows_about_logons_are_none():
    assert told([ROW | {"ActionType": "LogonAttempted"}]) == told([ROW | {"DestinationDeviceName": "dc"}]) == []


@pytest.mark.parametrize("column", ["ActionType", "AccountName"])
def test_a_logon_without_a_column_that_it_needs_is_named(column):
    assert decode(as_lines([{name: ROW[name] for name in ROW if name != column}])).rejected == {"missing_field": 1}


def test_a_name_that_may_be_a_password_is_not_kept():
    assert "Summer" not in repr(told([ROW | FAILED | {"AccountName": "Summer24!"}]))


def defended(action="log_on", outcome="success", code=None, **fields):
    event = {"module": "endpoint", "category": ["authentication"], "action": action, "outcome": outcome}
    process = {"pid": 7, "executable": "C:\\Windows\\System32\\lsass.exe"}
    return {
        "@timestamp": "2024-06-10T06:13:20Z",
        "host": {"name": "desk"},
        "event": event | ({"code": code} if code else {}),
        "process": process | {"Ext": {"authentication_id": "0x3e7", "session_info": {"logon_type": "Network"}}},
        "user": {"name": "SYSTEM", "effective": {"domain": "corp", "name": "ann"}},
        "source": {"ip": "192.0.2.4"},
    } | fields


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            defended(code="4624", Target={"process": {"Ext": {"authentication_id": "0x11170"}}}),
            [("corp\\ann", "over the network", "192.0.2.4", "", "0x11170")],
        ),
        (
            defended(outcome="failure", code="4625", winlog={"event_data": {"SubStatus": "0xc0000064"}}),
            [("corp\\ann", "over the network: unknown account", "192.0.2.4", "", "")],
        ),
        (defended("ssh_log_on", user={"name": "ann"}), [("ann", "by SSH", "192.0.2.4", "", "pid 7")]),
        (defended(code="4648"), []),
        (defended("log_off"), []),
    ],
)
def test_elastic_defends_logons(record, expected):
    assert told([record]) == expected


def test_a_start_names_its_session_as_its_logon_does():
    start = Story().start("C:\\a.exe")
    by_elastic = elastic_defend(start)
    by_elastic["process"].setdefault("Ext", {})["authentication_id"] = "0x11170"
    events = decode(as_lines([defender_row(start) | {"LogonId": 70000}, by_elastic])).events
    assert [event.session for event in events] == ["0x11170"] * 2
