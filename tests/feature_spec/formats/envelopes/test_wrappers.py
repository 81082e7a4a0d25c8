"""Records under keys that no table names, in pipelines' envelopes, and what is refused instead."""

import json
from collections import Counter

import pytest

from feature_spec.formats.envelopes import wrappers
from feature_spec.formats.envelopes.records import MOST_VALUES_TRIED
from feature_spec.reading.limits import MAX_LINE_BYTES
from tests.support.export_shapes import (
    EXPORTS,
    all_data,
    alloy,
    as_csv,
    defender_row,
    dicts_as_csv,
    message,
    otel,
    otel_body,
    plaso,
)
from tests.support.linux_shapes import auditd
from tests.support.pipeline import decode
from tests.support.rules import matched, rules_of, sigma, start
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, data_of, flat, iso, security, xml

EVENTS = Story().chatter(2).events
RECORDS = list(map(flat, EVENTS))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize(
    "key", ["Logged", "Events", "data", "rows", "values", "index", "result", "message", "messages", "reports", "kind"]
)
def test_a_list_under_any_key(key, indent):
    read = decode(json.dumps({key: RECORDS}, indent=indent).encode())
    assert (read.events, read.rejected) == (EVENTS, {})


@pytest.mark.parametrize(
    "document",
    [
        {"Columns": [{"Name": "a"}], "Tags": ["a"], "Logged": RECORDS, "Count": 3},
        {"data": {"status": "ok", "page": {"items": RECORDS}}},
        {"Sysmon": RECORDS[:1], "More": RECORDS[1:]},
        {"First": RECORDS[0], "Others": RECORDS[1:]},
        {"kind": "export", "items": RECORDS},
        {"EventID": 1, "Channel": "Sysmon", "Found": RECORDS},
        {"DeviceId": "d", "DeviceName": "desk", "Found": RECORDS},
        {"data": [{"type": "log", "id": "1", "attributes": one} for one in RECORDS]},
    ],
)
def test_whatever_stands_beside_the_list(document):
    read = decode(json.dumps(document).encode())
    assert (read.events, read.rejected) == (EVENTS, {})


def test_a_list_may_hold_any_sensors_records_and_damaged_ones():
    read = decode(json.dumps({"Found": [{"a": 1}, RECORDS[0] | {"Image": ""}, defender_row(EVENTS[0])]}).encode())
    assert ([one.pid for one in read.events], read.rejected) == (
        [EVENTS[0].pid],
        {"unknown_record": 1, "missing_field": 1},
    )


def padded(events):
    return [flat(event) | {"padding": "x" * 4000} for event in events]


@pytest.mark.parametrize(
    "write",
    [
        lambda events: json.dumps({"Export": {"Count": 1}, "Events": padded(events)}, indent=1).encode(),
        lambda events: json.dumps({"data": padded(events), "Columns": [{"Name": "a"}]}).encode(),
        lambda events: json.dumps({"a": {"b": padded(events[:2])}, "c": {"d": padded(events[2:])}}).encode(),
        lambda events: json.dumps({f"event_{n}": one for n, one in enumerate(padded(events))}).encode(),
        lambda events: json.dumps(otel(otel_body(one) | {"padding": "x" * 4000} for one in events)).encode(),
    ],
)
def test_a_document_too_large_to_parse_whole_is_streamed(write):
    events = Story().chatter(1100).events
    read = decode(write(events))
    assert (read.events, read.rejected) == (events, {})


def test_only_the_first_values_of_a_large_document_are_tried():
    others = {f"other{number}": {"a": number} for number in range(MOST_VALUES_TRIED + 1)}
    read = decode(json.dumps(others | {"Logged": padded(Story().chatter(1100).events)}).encode())
    assert (read.events, read.rejected) == ([], {"too_large": 1})


def table(events, columns="columns", rows="rows"):
    records = padded(events)
    names = sorted({name for record in records for name in record})
    return {columns: [{"name": name} for name in names], rows: [list(map(one.get, names)) for one in records]}


def loki_stream(events):
    return {"stream": {"job": "windows"}, "values": [["1", json.dumps(one)] for one in padded(events)]}


ENVELOPES = {
    "loki": lambda parts: {"data": {"resultType": "streams", "result": list(map(loki_stream, parts))}},
    "log_analytics": lambda parts: {"tables": list(map(table, parts))},
    "esql": lambda parts: table([one for part in parts for one in part], rows="values"),
    "graylog": lambda parts: table([one for part in parts for one in part], "schema", "datarows"),
    "msearch": lambda parts: {"responses": [{"hits": {"hits": padded(part)}} for part in parts]},
    "hosts": lambda parts: {"Hosts": [{"Name": "desk", "Logged": padded(part)} for part in parts]},
}


@pytest.mark.slow
@pytest.mark.parametrize("cuts", [(1096, 1098), (2, 1098), (100, 102)])
@pytest.mark.parametrize("name", ENVELOPES)
def test_a_large_envelope_may_have_long_and_short_parts(name, cuts):
    events = Story().chatter(1100).events
    parts = [events[: cuts[0]], events[cuts[0] : cuts[1]], events[cuts[1] :]]
    data = json.dumps(ENVELOPES[name](parts)).encode()
    read = decode(data)
    assert len(data) > MAX_LINE_BYTES and (read.events, read.rejected) == (events, {})


def test_a_large_batch_of_opentelemetry_keeps_each_resources_host():
    records = [one | {"Hostname": ""} for one in padded(Story().chatter(1100).events)]
    parts = {"first": records[:1098], "second": records[1098:]}
    batch = {"resourceLogs": [otel(map(json.dumps, part), host)["resourceLogs"][0] for host, part in parts.items()]}
    hosts = Counter(event.host for event in decode(json.dumps(batch).encode()).events)
    assert hosts == {host: len(part) for host, part in parts.items()}


def test_a_pipeline_may_carry_audit_records():
    events = Story(windows=False).run("id").events
    data = auditd(events)
    lines = [line.partition("type=")[1] + line.partition("type=")[2] for line in data.decode().splitlines()]
    stream = {"stream": {"host": "desk"}, "values": [["1", line] for line in lines]}
    graylog = as_csv(["timestamp", "source", "message"], (["2024-06-10T06:13:20Z", "desk", line] for line in lines))
    for shipped in (as_lines([otel(lines, "desk")]), as_lines([{"streams": [stream]}]), graylog):
        read = decode(shipped).events
        assert [(one.host, one.command_line) for one in read] == [("desk", one.command_line) for one in events]


def test_grafanas_table_of_lines():
    rows = [['{"job":"windows"}', iso(one), json.dumps(alloy(one)), "1718_ab"] for one in EVENTS]
    read = decode(as_csv(["labels", "Time", "Line", "id"], rows))
    assert (read.events, read.rejected) == (EVENTS, {})


def test_alloys_user_data_and_provider():
    inner = "<LogFileCleared xmlns='a'><SubjectUserName>ann</SubjectUserName></LogFileCleared>"
    record = alloy(EVENTS[0]) | {"channel": "Security", "event_id": 1102, "event_data": "", "user_data": inner}
    assert [(one.kind, one.user) for one in decode(as_lines([record])).events] == [("log_clear", "ann")]
    rule = sigma({"Provider_Name": record["source"]}, source={"product": "windows", "service": "security"})
    assert matched(rules_of(rule), record) == ["rule"]


def test_plasos_padded_numbers_and_other_sources():
    strings = ["S-1-5-18", "ann", "LAB", "0x00000000000003e7", "0x0000000000000174", "C:\\a.exe", "%%1936"]
    row = plaso(EVENTS[0]) | {"event_identifier": 4688, "source_name": "Microsoft-Windows-Security-Auditing"}
    row |= {"strings": [*strings, "0x0000000000000004", None], "xml_string": None}
    read = decode(as_lines([row, {"data_type": "fs:stat", "timestamp_desc": "Creation Time"}]))
    assert ([(one.pid, one.parent_pid) for one in read.events], read.skipped) == ([(372, 4)], {"plaso_other_source": 1})
    rule = sigma({"SubjectLogonId": "0x3e7"}, source={"product": "windows", "service": "security"})
    assert matched(rules_of(rule), row) == ["rule"]


def test_a_plaso_record_that_has_only_its_written_time_is_kept():
    assert decode(as_lines(plaso(one, "Content Modification Time") for one in EVENTS)).events == EVENTS


def test_plasos_xml_alone_is_enough():
    rows = [{"xml_string": xml(one)} for one in EVENTS]
    assert decode(as_lines(rows)).events == EVENTS
    assert decode(dicts_as_csv({"datetime": "-", "parser": "winevtx"} | row for row in rows)).events == EVENTS


def test_a_source_is_the_host_only_in_graylog():
    assert {one.host for one in decode(EXPORTS["graylog_nxlog"](EVENTS)).events} == {"desk"}
    record = {key: value for key, value in RECORDS[0].items() if key != "Hostname"} | {"source": "WinEventLog"}
    assert decode(as_lines([record])).events[0].host.startswith("recording:")
    record["Source"], record["Timestamp"] = record.pop("source"), record["UtcTime"]
    assert decode(dicts_as_csv([record])).events[0].host.startswith("recording:")


@pytest.mark.parametrize("beat", ["winlogbeat", "filebeat"])
def test_graylog_with_few_fields(beat):
    rows = [[iso(one), "desk", message(one), flat(one)["EventID"]] for one in EVENTS]
    assert decode(as_csv(["timestamp", "source", "message", f"{beat}_event_code"], rows)).events == EVENTS


@pytest.mark.parametrize(
    "before",
    [
        "2024-06-10T06:13:20Z {} ",
        '2024-06-10T08:13:20+02:00 {job="windows"}   ',
        "1718000000000\t2024-06-10T06:13:20.000Z\t",
        "2024-06-10 06:13:20.000\t",
    ],
)
def test_lokis_lines_as_logcli_and_grafana_print_them(before):
    read = decode("".join(f"{before}{json.dumps(alloy(one))}\n" for one in EVENTS).encode())
    assert (read.events, read.rejected) == (EVENTS, {})


@pytest.mark.parametrize(
    "shape",
    [
        lambda event: otel([otel_body(event) | {"event_data": data_of(event)}]),
        lambda event: otel([otel_body(event) | {"event_data": list(all_data(event).values())}]),
        lambda event: {"Timestamp": iso(event), "Body": json.dumps(otel_body(event))},
        lambda event: {"timestamp": iso(event), "body": xml(event)},
    ],
)
def test_opentelemetry_of_other_releases_and_from_its_stores(shape):
    read = decode(as_lines(map(shape, EVENTS)))
    assert (read.events, read.rejected) == (EVENTS, {})


def test_an_own_event_may_bring_further_fields_for_rules():
    event = {"kind": "process_start", "time": 1718000000, "pid": 7, "image": "C:\\a.exe", "record": {"Company": "Acme"}}
    assert matched(rules_of(sigma({"Company": "Acme", "Image": "C:\\a.exe"})), event, start()) == ["rule"]


SENTINELONE = {"event.type": "Process Creation", "src.process.cmdline": "a", "tgt.process.pid": 7}
TRIAGE = {"version": "0.3", "sample": {"id": "1"}, "analysis": {"score": 1}}
LARGE = [{"text": "x" * 4000}] * 1100


@pytest.mark.parametrize(
    ("given", "words"),
    [
        (SENTINELONE, "SentinelOne"),
        (wrappers.nested(SENTINELONE) | {"src": {"process": {"storyline": {"id": "1"}}}}, "SentinelOne"),
        ({"data": [{"id": "9" * 18, "srcProcCmdLine": "a"}], "pagination": {}}, "SentinelOne"),
        ({"data": [{"srcProcCmdLine": "a"}, *LARGE]}, "SentinelOne"),
        (as_csv(SENTINELONE, [SENTINELONE.values()]), "SentinelOne"),
        ({"src": {"process": {"cmdline": "a"}}}, "SentinelOne"),
        ({"dataSource.name": "SentinelOne", "event.dns.request": "a.example"}, "SentinelOne"),
        ({"data": [{"activityType": 19, "primaryDescription": "a"}]}, "SentinelOne"),
        (b"agentUuid,eventType,processCmd\n1,2,3\n", "SentinelOne"),
        ({"id": "1", "status": "reported", "kind": "file", "private": False, "submitted": "2024"}, "Triage"),
        (b"timestamp,source,message\n2024-06-10T06:13:20Z,desk,Process Create:\n", "Graylog's default fields"),
        (TRIAGE | {"dumped": LARGE}, "Triage"),
        ({"sample": "1", "tasks": {}, "score": 8, "target": "a.exe"}, "Triage"),
        ({"kind": "onemon.Process", "event": {}}, "Triage"),
        ({"data": {"type": "file", "id": "1", "attributes": {"matches": RECORDS}}}, "VirusTotal"),
        ({"data": {"processes_tree": [], "status": "done"}}, "VirusTotal"),
        ({"scans": {}, "positives": 3}, "VirusTotal"),
        ({"analysis": {"generalinfo": {}}}, "Joe Sandbox"),
        ({"analysis": {"of": "sales"}}, "not a whole report"),
        ({"data": [{"type": "article", "id": "1", "attributes": {}}]}, "not a record that Vedette reads"),
        ({"name": "sales", "reports": []}, "not a report that Vedette reads"),
        (json.dumps({"Found": RECORDS}, indent=1).encode()[:-2] + b",\n}\n", "not valid JSON"),
        ({"class_uid": 1007}, "OCSF"),
        ({"resourceMetrics": []}, "traces or metrics"),
        (b"datetime,timestamp_desc,source,source_long,message\n1,2,3,4,5\n", "psort -o json_line"),
        (b"Weekly Report\nAll is well.\n", "not a format"),
        (security(EVENTS[0]) | {"TimeCreated": None, "When": "2024-06-10"}, "under a name that Vedette knows"),
        ({"EventID": 4688, "Channel": "Security", "Message": "A new process has been created."}, "nor in its message"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_what_is_true(given, words):
    read = decode(given if isinstance(given, bytes) else json.dumps(given).encode())
    (explanation,) = read.explanations
    assert words in explanation and not read.events
