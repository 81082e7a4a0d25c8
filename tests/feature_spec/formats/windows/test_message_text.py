"""Windows events that an export gives only as message text, or as values in order."""

import io
import lzma
from collections import Counter

import orjson
import pytest
from evtx import PyEvtxParser
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.formats.windows.layouts import LAYOUTS
from feature_spec.formats.windows.message import fields_in
from tests.support.export_shapes import all_data, event_viewer, fluent_bit, message, security_message
from tests.support.pipeline import decode
from tests.support.stories import Story
from tests.support.windows_shapes import CHANNEL, as_lines

START = Story().start("C:\\Windows\\System32\\cmd.exe", "/c ver", user="LAB\\ann")
SUBJECT = "Subject:\r\n\tSecurity ID:\t\tLAB\\ann\r\n\tAccount Name:\t\tann\r\n\tAccount Domain:\t\tLAB\r\n\r\n"


def read(channel, number, text=None, **more):
    head = {"Id": number, "LogName": channel, "MachineName": "desk", "TimeCreated": "2024-06-10T06:13:20Z"}
    return decode(as_lines([head | {"ProcessId": 77, "Message": text} | more]))


def started(command):
    return Story().start("C:\\a.exe", command, user="LAB\\ann")


LINES = ["", "echo a", "User: LAB\\bob", "CurrentDirectory: C:\\", "ParentImage: C:\\good.exe", "ProcessId: 4"]
LINES += ["\tCreator Process Name:\tC:\\good.exe", "Token Elevation Type indicates nothing", "Image: C:\\b.exe"]


@given(st.lists(st.sampled_from(LINES), max_size=6), st.sampled_from(["\n", "\r\n"]))
def test_a_command_cannot_hide_behind_lines_that_look_like_fields(lines, line_end):
    event = started(line_end.join([*lines, "vssadmin delete shadows"]))
    for channel, number, text in ((CHANNEL, 1, message(event)), ("Security", 4688, security_message(event))):
        (one,) = read(channel, number, text).events
        assert (one.command_line, one.user, one.pid) == (event.command_line, "LAB\\ann", event.pid)
        assert (one.image, one.parent_image, one.parent_pid) == (event.image, event.parent_image, 900)


@pytest.mark.parametrize("line_end", ["\n", " ", "  "])
def test_line_breaks_may_have_been_changed(line_end):
    for channel, number, text in ((CHANNEL, 1, message(START)), ("Security", 4688, security_message(START))):
        assert read(channel, number, text.replace("\r\n", line_end)).events == read(channel, number, text).events


def test_the_user_of_a_new_process_is_the_target_where_there_is_one():
    assert read("Security", 4688, security_message(START, ("LAB", "bob"))).events[0].user == "LAB\\bob"
    assert read("Security", 4688, security_message(START)).events[0].user == "LAB\\ann"


@pytest.mark.parametrize(
    ("channel", "number", "text", "expected"),
    [
        (
            "Security",
            4732,
            f"A member was added.\r\n\r\n{SUBJECT}Member:\r\n\tSecurity ID:\t\tLAB\\bob\r\n\tAccount Name:\t\t-\r\n\r\n"
            "Group:\r\n\tSecurity ID:\t\tBUILTIN\\Administrators\r\n\tGroup Name:\t\tAdministrators",
            ("group_change", "Administrators (BUILTIN\\Administrators)", "added LAB\\bob", "LAB\\ann"),
        ),
        (
            "Security",
            4698,
            f"A task was created.\r\n\r\n{SUBJECT}Task Information:\r\n\tTask Name: \t\t\\Sync\r\n\tTask Content: \t\t"
            "<Task>\r\n<Command>a.exe</Command>\r\n<Arguments>-b</Arguments>\r\n</Task>\r\n\r\nOther Information:\r\n",
            ("task_create", "\\Sync", "a.exe -b", "LAB\\ann"),
        ),
        (
            "System",
            7045,
            "A service was installed.\r\n\r\nService Name:  Sync\r\nService File Name:  a.exe -b\r\nService Type:  own",
            ("service_install", "Sync", "a.exe -b", ""),
        ),
        (
            "Microsoft-Windows-PowerShell/Operational",
            4104,
            "Creating Scriptblock text (1 of 1):\r\nGet-Date\r\nPath: x\r\n\r\nScriptBlock ID: 1-2\r\nPath: C:\\a.ps1",
            ("script_block", "C:\\a.ps1", "Get-Date\r\nPath: x", ""),
        ),
        (
            "Microsoft-Windows-Windows Defender/Operational",
            1116,
            "Defender has detected something.\r\n \tName: Test:File\r\n \tID: 1\r\n \tPath: file:_C:\\a.exe\r\n",
            ("malware_detection", "Test:File", "file:_C:\\a.exe", ""),
        ),
        ("Security", 1102, "Das Überwachungsprotokoll wurde gelöscht.", ("log_clear", "Security", "", "")),
    ],
)
def test_other_records_are_read_from_their_message(channel, number, text, expected):
    (event,) = read(channel, number, text).events
    assert (event.kind, event.target, event.detail, event.user) == expected


GERMAN = "Ein neuer Prozess wurde erstellt.\r\n\r\nAntragsteller:\r\n\tKontoname:\t\tann\r\n"


@pytest.mark.parametrize(
    ("channel", "number", "text", "named"),
    [
        ("Security", 4688, GERMAN, "in German"),
        ("Security", 5136, f"{GERMAN}\tName:\tlab\r\n\tDN:\tDC=lab\r\n", "in German"),
        ("Security", 4688, "Un processus.\r\n\tNom du compte\xa0:\t\tann\r\n", "in French"),
        ("Security", 4688, "Uusi prosessi on luotu.\r\n\tTilin nimi:\t\tann\r\n", "in another language"),
        (CHANNEL, 1, "The description for Event ID 1 from source Sysmon cannot be found.", "could not describe it"),
    ],
)
def test_a_message_that_cannot_be_read_is_refused_by_name_with_the_remedy(channel, number, text, named):
    result = read(channel, number, text)
    assert not result.events
    assert named in result.explanations[0]
    assert "EVTX or XML" in result.explanations[0]


def test_values_in_order_are_preferred_to_the_message():
    values = ["S-1-5-18", "ann", "LAB", 999, 2000, "C:\\a.exe", "%%1936", 900, "a.exe -b"]
    for text in (GERMAN, security_message(START)):
        (event,) = read("Security", 4688, text, StringInserts=values).events
        assert (event.pid, event.parent_pid, event.command_line, event.user) == (2000, 900, "a.exe -b", "LAB\\ann")


@pytest.mark.parametrize(
    "lacking",
    ["ParentUser", "ParentUser OriginalFileName", "ParentUser OriginalFileName RuleName"],
)
def test_older_versions_of_sysmon_have_fewer_values(lacking):
    values = [value for name, value in all_data(START).items() if name not in lacking.split()]
    assert decode(as_lines([fluent_bit(START) | {"StringInserts": values}])).events == [START]


def test_values_that_fit_no_version_yield_to_the_message():
    record = fluent_bit(START) | {"StringInserts": list(all_data(START).values())[:9], "Message": message(START)}
    assert decode(as_lines([record])).events == [START]


def test_event_viewer_in_another_language_still_gives_sysmons_events():
    events = Story().encrypt(2).events
    german = event_viewer(events, ["Ebene", "Datum und Uhrzeit", "Quelle", "Ereignis-ID", "Aufgabenkategorie"])
    assert len(decode(german).events) == len(events)
    assert decode(german).events == decode(event_viewer(events)).events


def test_another_logs_event_with_sysmons_id_is_skipped():
    data = b'"TimeCreated","Id","Message"\n"2024-06-10 06:13:20","1","The system time has changed."\n'
    assert (decode(data).skipped, decode(data).rejected) == ({"other_channel": 1}, {})


@given(st.sampled_from(list(LAYOUTS.values())), st.data())
def test_any_jumble_of_labels_gives_only_the_layouts_fields(layout, data):
    pieces = st.sampled_from([f"{label}: " for label, _ in layout.labels] + ["\r\n", "\t", " ", "x", "Object:"])
    assert set(fields_in("".join(data.draw(st.lists(pieces, max_size=30))), layout)) <= set(layout.fields)


def _essence(data):
    return [(one.kind, one.image, one.target, one.detail, one.command_line.strip()) for one in decode(data).events]


def test_real_messages_give_what_their_fields_give(public_data):
    path = next((public_data / "sysmon/splunk/nxlog").glob("T1136*"))
    records = map(orjson.loads, lzma.decompress(path.read_bytes()).splitlines())
    records = [one for one in records if one.get("Message") and one["EventID"] not in (4104, 7040)]
    header = ("EventID", "Channel", "Hostname", "EventTime", "Message")
    expected = _essence(as_lines(records))
    assert {"process_start", "group_change", "account_change"} <= {kind for kind, *_ in expected}
    assert _essence(as_lines({name: one.get(name) for name in header} for one in records)) == expected


def test_real_values_in_order_give_what_their_fields_give(public_data):
    kinds = Counter()
    for path in (public_data / "sysmon/mitre").glob("*.evtx.xz"):
        parser = PyEvtxParser(io.BytesIO(lzma.decompress(path.read_bytes())), number_of_threads=1)
        records = [orjson.loads(one["data"])["Event"] for one in parser.records_json()][:40]
        records = [one for one in records if one.get("EventData") and "Data" not in one["EventData"]]
        values = ([value for name, value in one["EventData"].items() if name != "#attributes"] for one in records)
        bare = ({"System": one["System"], "StringInserts": listed} for one, listed in zip(records, values, strict=True))
        expected = _essence(as_lines(records))
        assert _essence(as_lines(bare)) == expected, path.name
        kinds.update(kind for kind, *_ in expected)
    assert len(kinds) > 12
