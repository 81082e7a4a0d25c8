"""Defender's hunting tables: their events, and what rules see of them."""

import json

import pytest

from feature_spec.table import ProcessTable
from tests.support.export_shapes import as_csv, defender_row
from tests.support.pipeline import Bench, decode
from tests.support.rules import matched, rules_of, sigma
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines

HUNTED = {"Timestamp": "Jun 10, 2024 6:13:20 AM", "DeviceName": "desk", "InitiatingProcessId": 7}
HUNTED |= {"InitiatingProcessFileName": "a.exe", "InitiatingProcessFolderPath": "c:\\tools"}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        (
            {"ActionType": "FileRenamed", "FolderPath": "C:\\d\\b.q", "FileName": "b.q"}
            | {"PreviousFolderPath": "C:\\d", "PreviousFileName": "b.pdf"},
            ("file_rename", "C:\\d\\b.pdf", "C:\\d\\b.q"),
        ),
        (
            {"RegistryKey": "HKEY_CURRENT_USER\\S-1-5\\Run", "RegistryValueName": "x", "RegistryValueData": "b.exe"},
            ("registry_set", "HKU\\S-1-5\\Run\\x", "b.exe"),
        ),
        ({"RemoteIP": "192.0.2.1", "RemotePort": 443}, ("network_connect", "192.0.2.1", "443")),
        (
            {
                "ActionType": "OpenProcessApiCall",
                "FileName": "lsass.exe",
                "AdditionalFields": '{"DesiredAccess": 5136}',
            },
            ("process_access", "lsass.exe", "0x1410"),
        ),
        (
            {"ActionType": "PowerShellCommand", "AdditionalFields": '{"Command": "Get-Date"}'},
            ("script_block", "no file", "Get-Date"),
        ),
    ],
)
def test_defenders_tables_from_its_portal_and_its_api(columns, expected):
    row = HUNTED | columns
    for data in (as_csv(row, [row.values()]), json.dumps({"Schema": [], "Results": [row]}).encode()):
        (event,) = decode(data).events
        assert (event.kind, event.target, event.detail) == expected
        assert (event.pid, event.image, event.host, event.time) == (7, "c:\\tools\\a.exe", "desk", 1718000000)


def test_defenders_rows_that_cannot_be_used_are_counted_or_named():
    no_image = defender_row(Story().start("C:\\a.exe")) | {"FileName": "", "FolderPath": ""}
    read = decode(as_lines([HUNTED | {"ActionType": "LogonAttempted"}, HUNTED | {"FileName": "b"}, no_image]))
    assert (read.skipped, read.rejected) == ({"defender_other_action": 1}, {"missing_field": 2})
    assert "ActionType" in read.explanations[0]


def started(pid, command, was, was_command, parent_pid, parent_name):
    """On Linux, where the initiator is what the process was before it called exec."""
    name = command.partition(" ")[0]
    row = {"Timestamp": f"2024-06-10T06:13:{pid % 60:02}Z", "DeviceName": "app.lab", "ActionType": "ProcessCreated"}
    row |= {"FileName": name, "FolderPath": f"/usr/bin/{name}", "ProcessId": pid, "ProcessCommandLine": command}
    row |= {"AccountDomain": "app", "AccountName": "root", "InitiatingProcessId": pid}
    row |= {"InitiatingProcessFolderPath": f"/usr/bin/{was}", "InitiatingProcessCommandLine": was_command}
    return row | {"InitiatingProcessParentId": parent_pid, "InitiatingProcessParentFileName": parent_name}


def test_on_linux_a_process_is_the_child_of_what_forked_it():
    rows = [
        started(10, "dash a.sh", "bash", "-bash", 9, "bash"),
        started(11, "env id", "dash", "dash a.sh", 10, "dash"),
    ]
    rows.append(started(11, "nc.openbsd a", "env", "env id", 10, "dash"))
    events, table = decode(as_lines(rows)).events, ProcessTable(["intrusion"])
    table.observe(events)
    (last,) = (one for one in table.hosts["app.lab"].processes.values() if one.who.image == "/usr/bin/nc")
    assert [(one.pid, one.command_line) for one in last.ancestors] == [(10, "dash a.sh"), (9, "-bash")]
    assert last.who.user == "root"


@pytest.mark.parametrize("parent_pid", [None, 0, 11])
def test_a_process_is_never_its_own_parent(parent_pid):
    (event,) = decode(as_lines([started(11, "id", "bash", "-bash", parent_pid, None)])).events
    assert (event.parent_pid, event.parent_image) == (None, "/usr/bin/bash")


def test_a_new_administrator_is_a_finding_in_any_language():
    by = HUNTED | {"InitiatingProcessAccountName": "ann", "AccountSid": "S-1-5-21-1-2-3-1009"}
    group = json.dumps({"GroupName": "Administratoren", "GroupSid": "S-1-5-32-544"})
    rows = [by | {"ActionType": "UserAccountCreated", "AccountName": "help"}]
    rows.append(by | {"ActionType": "UserAccountAddedToLocalGroup", "AdditionalFields": group})
    added = decode(as_lines(rows)).events[1]
    assert (added.target, added.detail) == ("Administratoren (S-1-5-32-544)", "added S-1-5-21-1-2-3-1009")
    assert Bench().feed(as_lines(rows)).findings


def test_a_group_may_have_only_a_name_but_not_nothing():
    row = HUNTED | {"ActionType": "UserAccountAddedToLocalGroup", "AccountName": "help"}
    created = row | {"ActionType": "UserAccountCreated"}
    assert Bench().feed(as_lines([created, row | {"GroupName": "Administrators"}])).findings
    assert not Bench().feed(as_lines([created, row | {"GroupName": "Users"}])).findings
    assert "AdditionalFields" in decode(as_lines([row])).explanations[0]


def set_value(value_type, data, name="v"):
    row = {"ActionType": "RegistryValueSet", "RegistryKey": "HKEY_LOCAL_MACHINE\\SYSTEM\\ControlSet001\\a"}
    return row | {"RegistryValueName": name, "RegistryValueType": value_type, "RegistryValueData": data}


START = {"ActionType": "ProcessCreated", "FolderPath": "C:\\b.exe", "ProcessId": 8}
CONNECT = {"ActionType": "ConnectionSuccess", "RemoteIP": "192.0.2.1", "RemotePort": 443}
PIPE = {"PipeName": "\\Device\\NamedPipe\\odd_1", "FileOperation": "File created"}


@pytest.mark.parametrize(
    ("columns", "category", "selection"),
    [
        (set_value("Dword", "1"), "registry_set", {"Details": "DWORD (0x00000001)"}),
        (set_value("Dword", 0), "registry_set", {"Details": "DWORD (0x00000000)"}),
        (set_value("Dword", "-1"), "registry_set", {"Details": "DWORD (0xffffffff)"}),
        (set_value(None, "255"), "registry_set", {"Details": "DWORD (0x000000ff)"}),
        (set_value("Qword", str(2**32 + 2)), "registry_set", {"Details": "QWORD (0x00000001-0x00000002)"}),
        (set_value("String", "1"), "registry_set", {"Details": "1"}),
        (set_value("String", ""), "registry_set", {"Details": "(Empty)"}),
        (set_value("Binary", None), "registry_set", {"Details": "Binary Data"}),
        (
            set_value("String", "a", ""),
            "registry_set",
            {"TargetObject": "HKLM\\System\\CurrentControlSet\\a\\(Default)"},
        ),
        (
            set_value(None, None) | {"ActionType": "RegistryValueDeleted"},
            "registry_delete",
            {"EventType": "DeleteValue"},
        ),
        (
            START | {"ProcessIntegrityLevel": "System"},
            "process_creation",
            {"IntegrityLevel": "System", "Image": "*b.exe"},
        ),
        (START | {"ProcessVersionInfoCompanyName": "Acme"}, "process_creation", {"Company": "Acme"}),
        (START | {"LogonId": 999}, "process_creation", {"LogonId": "0x3e7"}),
        (START | {"InitiatingProcessAccountName": "ann"}, "process_creation", {"ParentUser": "ann"}),
        (
            CONNECT | {"RemoteUrl": "https://a.example:8443/b"},
            "network_connection",
            {"DestinationHostname": "a.example"},
        ),
        (CONNECT | {"Protocol": "TcpV4", "LocalPort": 5}, "network_connection", {"Protocol": "tcp", "SourcePort": 5}),
        ({"ActionType": "ImageLoaded", "FileName": "a.dll", "MD5": "ab" * 16}, "image_load", {"Hashes": "MD5=abab*"}),
        ({"ActionType": "DriverLoad", "FolderPath": "C:\\a.sys"}, "driver_load", {"ImageLoaded": "C:\\a.sys"}),
        (
            {"ActionType": "NamedPipeEvent", "AdditionalFields": json.dumps(PIPE)},
            "pipe_created",
            {"PipeName": "\\odd_1"},
        ),
    ],
)
def test_rules_see_a_row_as_sysmon_would_write_it(columns, category, selection):
    rules = rules_of(sigma(selection, source={"product": "windows", "category": category}))
    row = HUNTED | columns
    assert matched(rules, row, as_csv(row, [row.values()])) == ["rule", "rule"]
    assert matched(rules, HUNTED | START, HUNTED | CONNECT, HUNTED | set_value("Dword", "2")) == []


@pytest.mark.parametrize(
    "columns",
    [
        CONNECT | {"RemoteUrl": "www.listed-7.top"},
        {"RemoteUrl": "http://listed-7.top/a"},
        {"ActionType": "DnsConnectionInspected", "AdditionalFields": {"direction": "Out", "query": "listed-7.top"}},
        {"ActionType": "SslConnectionInspected", "AdditionalFields": {"server_name": "listed-7.top"}},
    ],
)
def test_a_listed_domain_is_found(columns):
    rules, row = rules_of("listed-7.top\n", name="list.txt"), json.dumps(HUNTED | columns).encode() + b"\n"
    assert matched(rules, row, row.replace(b"-7", b"-8")) == ["list:list.txt"]
    assert Bench(rules=rules).feed(row).findings


@pytest.mark.parametrize(
    "columns",
    [
        {"Timestamp": "2024-06-10T06:13:20Z", "OSPlatform": "Windows11", "LoggedOnUsers": [{"UserName": "ann"}]},
        {"SoftwareName": "editor"},
        {"Timestamp": "2024-06-10T06:13:20Z", "EntityType": "Process", "FileName": "a.exe", "ProcessCommandLine": "a"},
    ],
)
def test_tables_that_tell_of_no_act_are_skipped(columns):
    row = {"DeviceId": "d" * 40, "DeviceName": "desk"} | columns
    streamed = {"category": "AdvancedHunting-EmailEvents", "properties": {"Subject": "a"}}
    for data in (as_lines([row]), as_csv(row, [row.values()]), as_lines([streamed])):
        read = decode(data)
        assert (read.events, read.skipped, read.rejected) == ([], {"defender_other_table": 1}, {})
