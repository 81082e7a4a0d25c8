"""What exporters do to Windows records: other names, escapes, envelopes and dates."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.decoding import files as reading
from feature_spec.decoding.message_stream import MessageStream
from feature_spec.formats.windows.names import ranked_keys
from tests.support import windows_shapes
from tests.support.export_shapes import (
    EVENT_VIEWER,
    EXPORTS,
    as_csv,
    dotted,
    hits,
    message,
    security_row,
    splunk_text,
    wazuh,
)
from tests.support.pipeline import decode, merged
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, ecs, flat, nxlog, security

AWKWARD = Story().start("C:\\temp\\new.exe", '/c "echo a > \\\\.\\pipe\\b &&\r\n c &amp; <d> &reg"')


@pytest.mark.parametrize(
    "name", [name for name in EXPORTS if not re.match("splunk|sentinel|log_|journald|.*xml", name)]
)
def test_a_command_comes_back_as_it_was_typed(name):
    assert decode(EXPORTS[name]([AWKWARD])).events == [AWKWARD]


@pytest.mark.parametrize("lacking", ["", "Message", "SourceModuleType"])
def test_nxlogs_entities_are_undone_once(lacking):
    record = nxlog(AWKWARD) | flat(AWKWARD) | {"SourceModuleType": "im_msvistalog"}
    record["CommandLine"] = AWKWARD.command_line.replace("&", "&amp;").replace(">", "&gt;").replace("<", "&lt;")
    record.pop(lacking, None)
    assert decode(as_lines([record])).events == [AWKWARD]


def test_an_entity_that_was_typed_stays():
    assert (
        decode(as_lines([flat(AWKWARD), nxlog(AWKWARD) | {"SourceModuleType": "im_msvistalog"}])).events
        == [AWKWARD] * 2
    )


def test_wazuhs_dashboard_exports_the_same_escapes():
    columns = dict(dotted(wazuh(AWKWARD), "_source."))
    assert decode(as_csv(columns, [columns.values()])).events == [AWKWARD]


def test_splunks_own_fields_yield_to_the_message_where_they_are_wrong():
    event = Story().start("C:\\a.exe", "-c\nvssadmin", user="LAB\\ann")
    taken_out = flat(event) | {"User": ["SYSTEM", "LAB\\ann"], "CommandLine": "C:\\a.exe -c", "EventType": "4"}
    assert decode(as_lines([{"result": taken_out | {"_raw": splunk_text(event)}}])).events == [event]
    assert decode(as_lines([{"result": taken_out}])).events[0].user == "LAB\\ann"


@pytest.mark.parametrize(
    ("record", "pids"),
    [
        ({"process": {"pid": 2000}, "winlog": {"event_data": {"ProcessId": "0x384"}}}, (2000, 900)),
        ({"process": {"pid": 2000, "parent": {"pid": 900}}}, (2000, 900)),
        ({"process": {"pid": 2000}}, (2000, None)),
        ({"ProcessId": "0x384"}, (None, 900)),
        ({"ProcessID": 4, "ThreadID": 8, "NewProcessId": "0x7d0"}, (2000, None)),
        ({"System": {"ProcessID": 4}, "NewProcessId": "0x7d0"}, (2000, None)),
    ],
)
def test_neither_the_creator_nor_the_logs_writer_is_taken_for_a_new_process(record, pids):
    head = {"EventID": 4688, "Channel": "Security", "Hostname": "desk", "TimeCreated": "2024-06-10T06:13:20Z"}
    (event,) = decode(as_lines([head | {"NewProcessName": "C:\\a.exe"} | record])).events
    assert (event.pid, event.parent_pid) == pids


def test_a_process_that_a_service_starts_for_a_user_is_that_users():
    accounts = {"SubjectUserName": "DESK$", "SubjectDomainName": "LAB", "TargetDomainName": "LAB"}
    records = [security(AWKWARD) | accounts | {"TargetUserName": name} for name in ("ann", "-")]
    assert [event.user for event in decode(as_lines(records)).events] == ["LAB\\ann", "LAB\\DESK$"]


@pytest.mark.parametrize(
    "column",
    [
        "Winlog.Event Data.Target Image",
        "winlog_event_data_TargetImage",
        "_source.winlog.event_data.TargetImage.keyword",
        "winlog.event_data.TargetImage.keyword: Descending",
        "EventData.target_image",
        "TARGET IMAGE",
    ],
)
def test_a_column_is_found_under_any_spelling(column):
    row = ["2024-06-10 06:13:20", 10, 4, "C:\\a.exe", "C:\\lsass.exe"]
    (event,) = decode(as_csv(["UtcTime", "Event ID", "SourceProcessId", "SourceImage", column], [row])).events
    assert event.target == "C:\\lsass.exe"


@pytest.mark.parametrize(
    ("record", "field"), [(flat(AWKWARD), "Image"), (security(AWKWARD), "NewProcessName"), (ecs(AWKWARD), "process")]
)
def test_a_start_without_an_image_is_rejected(record, field):
    read = decode(as_lines([{name: value for name, value in record.items() if name != field}]))
    assert (read.events, read.rejected) == ([], {"missing_field": 1})


def test_a_cell_may_hold_a_script_of_many_lines():
    event = Story().start("C:\\a.exe", "\r\n".join(["x"] * 3000))
    assert decode(EXPORTS["export_csv"]([event])).events == [event]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_search_reply_too_large_to_parse_whole_is_streamed(indent):
    events = Story().chatter(1200).events
    records = (ecs(event) | {"padding": "x" * 4000} for event in events)
    read = decode(json.dumps(hits(records), indent=indent).encode(), with_places=True)
    assert (merged([read]).events, read.rejected) == (events, {})
    assert [event.record_id for event in read.events] == list(range(1, 1202))


def test_a_bad_record_in_an_envelope_costs_only_itself():
    events = Story().chatter(2).events
    read = decode(json.dumps(hits([ecs(events[0]), {"a": 1}, *map(ecs, events[1:])])).encode())
    assert (read.events, read.rejected) == (events, {"unknown_record": 1})
    assert "record 2" in read.explanations[0]


def test_envelopes_have_a_limit():
    record = flat(AWKWARD)
    for _ in range(7):
        record = {"_source": record}
    assert decode(as_lines([record])).rejected == {"too_deep": 1}


def test_splunks_text_as_it_is_pasted():
    event = Story().start("C:\\a.exe")
    (read,) = decode(("Search results\n\n" + splunk_text(event).replace("\n", " \n").rstrip()).encode()).events
    assert (read.image, read.pid, read.parent_image) == (event.image, event.pid, event.parent_image)


def test_an_endless_event_in_splunks_text_costs_only_itself():
    first, second = Story().chatter(1).events
    read = decode((splunk_text(first) + "x\n" * (3 << 20) + splunk_text(second)).encode())
    assert (read.events, read.rejected["too_large"]) == ([second], 1)


def test_the_end_of_splunks_export_is_no_damage():
    read = decode(EXPORTS["splunk_classic"](Story().chatter(1).events) + b'{"preview":false,"lastrow":true}\n')
    assert (len(read.events), read.rejected) == (2, {})


JUNE_12, DECEMBER_6 = 1686560400.0, 1701853200.0


def dated(kind, *dates):
    """A start for each date. One that ends in `!` is a logon, which gives no event."""
    rows = [security_row(Story().start("C:\\a.exe"), f"{date.rstrip('!')} 09:00:00") for date in dates]
    for row, date in zip(rows, dates, strict=True):
        row[3] = 4634 if date.endswith("!") else row[3]
    if kind == "csv":
        return as_csv(EVENT_VIEWER, rows)
    return as_lines(security(AWKWARD) | {"TimeCreated": row[1], "EventID": row[3]} for row in rows)


@pytest.mark.parametrize("kind", ["csv", "json"])
@pytest.mark.parametrize(("settling", "time"), [("13-6-2023", JUNE_12), ("12/13/2023!", DECEMBER_6)])
@given(place=st.integers(0, 3), piece=st.integers(200, 3000))
def test_one_date_settles_the_order_for_its_whole_file(kind, settling, time, place, piece):
    dates = ["12-6-2023"] * 3
    dates.insert(place, settling)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "PIECE_BYTES", piece)
        patch.setattr("feature_spec.decoding.recognition.HEAD_BYTES", 100)
        read = decode(dated(kind, *dates))
    assert (sorted(event.time for event in read.events)[:3], read.rejected) == ([time] * 3, {})
    assert {type(event.time) for event in read.events} == {float}


@pytest.mark.parametrize("kind", ["csv", "json"])
def test_dates_that_nothing_settles_are_refused_with_the_cause(kind):
    read = decode(dated(kind, "12/6/2023", "11/6/2023", "6/6/2023"))
    assert (len(read.events), read.rejected) == (1, {"bad_time": 2})
    assert "whether the day or the month is first" in read.explanations[0]


def test_sysmons_own_time_settles_the_order_for_the_security_log_beside_it():
    sysmon = Story(began=JUNE_12).start("C:\\b.exe")
    row = ["Information", "12/06/2023 11:00:00", "Microsoft-Windows-Sysmon", 1, "None", message(sysmon)]
    read = decode(dated("csv", "12/06/2023") + as_csv(row, []))
    assert [round(event.time) for event in read.events] == [JUNE_12] * 2


@pytest.mark.parametrize(
    "more",
    [
        {"TimeCreated": "\u200e6/\u200e13/\u200e2023 9:00:00\u202fAM"},
        {"TimeCreated": None, "SystemTime": "'2023-06-13T09:00:00.000000000Z'"},
        {"TimeCreated": {"value": "/Date(1686646800000)/", "DisplayHint": 2}},
        {
            "TimeCreated": None,
            "TimeGenerated": "6/7/2023, 9:00 AM",
            "EventData": '<DataItem time="2023-06-13T09:00:00Z"/>',
        },
    ],
)
def test_times_as_windows_splunk_powershell_and_sentinel_wrap_them(more):
    record = {name: value for name, value in (security(AWKWARD) | more).items() if value}
    assert [event.time for event in decode(as_lines([record])).events] == [JUNE_12 + 86400]


def test_a_message_with_an_open_date_is_refused_too():
    assert merged(MessageStream("desk", {}).read(dated("json", "12/6/2023"))).rejected == {"bad_time": 1}


@pytest.mark.parametrize(
    ("data", "what", "remedy"),
    [
        (b"Event[0]:\r\n  Log Name: Security\r\n", "printed as text", "/f:xml"),
        ("\r\n\r\nTimeCreated  : 6/10/2024\r\nId           : 1\r\n".encode("utf-16"), "screen output", "Export-Csv"),
        (b'<Objs Version="1.1.0.1">\n<Obj RefId="0">\n', "Export-Clixml", "Export-Csv"),
        (b"LPKSHHRH\0\0\0\0\1", "journal file", "journalctl"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0\1", "spreadsheet", "as CSV"),
        (b'[0] winevtlog.0: [[1.2, {}], {"EventID"=>1}]\n', "Fluent Bit", "json_lines"),
        ("🚀 process default/web /bin/sh\n".encode(), "Tetragon", "-o json"),
        (b"Image,CommandLine,User\na,b,c\n", "a table without an event id", "export those columns"),
        (b'{"output": "x", "rule": "y", "output_fields": {}}\n', "another tool's alerts", "the logs"),
    ],
)
def test_a_refusal_says_what_the_file_seems_to_be_and_what_to_do(data, what, remedy):
    (explanation,) = decode(data).explanations
    assert what in explanation
    assert remedy in explanation


@pytest.mark.parametrize("shape", ["winlogbeat6", "ecs"])
@given(random=st.randoms())
def test_winlogbeats_shuffled_keys_are_one_shape(shape, random):
    def shuffled(node):
        if not isinstance(node, dict):
            return node
        return {key: shuffled(node[key]) for key in random.sample(list(node), len(node))}

    record = getattr(windows_shapes, shape)(Story().start("C:\\Tools\\a.exe"))
    expected, shapes_seen = decode(json.dumps(record).encode()).events, ranked_keys.cache_info().misses
    assert decode(json.dumps(shuffled(record)).encode()).events == expected != []
    assert ranked_keys.cache_info().misses == shapes_seen


def test_spaces_around_the_names_of_splunks_columns_change_nothing():
    data = EXPORTS["splunk_csv"](Story().run("whoami").events)
    spaced = data.replace(b"_time,_raw", b"_time , _raw ", 1)
    assert spaced != data
    assert decode(spaced).events == decode(data).events != []
