import csv
import json

import pytest

from feature_spec.decoding.files import read_path
from feature_spec.spec import load_spec
from tests.support.other_shapes import anyrun_report, cape, cuckoo
from tests.support.pipeline import decode, merged
from tests.support.stories import Story

REPORT = anyrun_report(Story().encrypt(8, by="rename").events)


def read(document):
    return decode(json.dumps(document).encode())


@pytest.mark.parametrize(
    "envelope", [REPORT, {"data": REPORT}, {"error": False, "data": REPORT}, {"reports": REPORT}, [REPORT]]
)
def test_each_envelope_gives_the_same_report(envelope):
    (report,) = read(envelope).reports
    assert (report.sample.name, report.sample.sha256, report.main.pid) == ("sample.exe", "ab" * 32, 1000)
    assert [event.kind for event in report.events] == ["process_start"] + ["file_create"] * 8
    assert report.events[1].target.endswith("report 0.docx.vq7lock")


@pytest.mark.parametrize(
    ("document", "reason", "words"),
    [
        (REPORT | {"status": "in progress"}, "unfinished_report", "unfinished"),
        ({"error": False, "data": {"status": "in progress"}}, "unfinished_report", "in progress"),
        ({"error": True, "message": "Wrong API key"}, "api_error", "Wrong API key"),
        ({"uuid": "a", "public": {}, "times": {}, "status": 100}, "not_a_report", "web application"),
        (REPORT | {"analysis": {}}, "missing_field", "`analysis.uuid`"),
        ({"info": {}, "target": {}}, "missing_field", "behavior.processes"),
    ],
)
def test_what_is_no_finished_report_is_refused_by_name(document, reason, words):
    refused = read(document)
    assert (refused.reports, refused.rejected) == ([], {reason: 1})
    assert words in refused.explanations[0]


def test_the_sandboxes_verdict_changes_no_event():
    judged = REPORT | {
        "incidents": [{"title": "Ransomware", "threatLevel": 2, "count": 9}],
        "malconf": [{"family": "x"}],
    }
    assert read(judged).reports[0].events == read(REPORT).reports[0].events


def test_a_report_gives_the_papers_103_columns():
    counters = {"registry": {"total": 9, "read": 7}, "processes": {"malicious": 2}}
    row = (
        read(REPORT | {"counters": counters, "incidents": [{"threatLevel": 2, "count": 5}]})
        .reports[0]
        .whole_report_facts
    )
    columns = load_spec("anyrun").extractors["report_columns"].columns
    assert row.keys() == columns.keys()
    assert len(row) == 103
    assert {name: value for name, value in row.items() if value and not columns[name].verdict} == {
        "fs_modified_file_count": 8,
        "fs_modified_file_avg_size_bytes": 4096,
        "fs_modified_file_max_size_bytes": 4096,
        "reg_ops_total": 9,
        "reg_ops_read": 7,
    }
    assert (row["runtime_0_event_count"], row["runtime_0_event_severity"], row["proc_anomalous_behavior_count"]) == (
        5,
        2,
        2,
    )


def test_the_columns_are_named_as_in_the_authors_table(public_data):
    header = next(csv.reader((public_data / "tables/rande/sample_preview.csv").open()))
    assert set(header[:-2]) == load_spec("anyrun").extractors["report_columns"].columns.keys()


def test_the_web_applications_real_task_objects_are_refused(public_data):
    paths = list((public_data / "anyrun/not-reports").iterdir())
    assert merged(batch for path in paths for batch in read_path(path)).rejected == {"not_a_report": len(paths)}


@pytest.mark.parametrize(("write", "sandbox"), [(cuckoo, "Cuckoo"), (cape, "CAPE")])
def test_api_calls_become_events(write, sandbox):
    story = Story().encrypt(1, by="rename")
    story.act(story.events[0], "api_call", "CryptEncrypt")
    (report,) = decode(write(story.events)).reports
    assert report.sample.sandbox == sandbox
    assert [(one.kind, one.target, one.detail) for one in report.events] == [
        (one.kind, one.target, one.detail) for one in story.events
    ]


IOC = {"category": "Main object", "type": "md5", "ioc": "0" * 32}
MISP = {"info": "a.exe", "uuid": "1", "Attribute": [{"type": "md5", "value": "0" * 32}]}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ([IOC], "ANY.RUN's list of IOCs"),
        ({"error": False, "data": [IOC]}, "ANY.RUN's list of IOCs"),
        ({"type": "bundle", "id": "bundle--1", "objects": [{"type": "malware", "id": "malware--1"}]}, "STIX"),
        ({"Event": MISP}, "MISP"),
        (MISP, "MISP"),
        ({"response": [{"Event": MISP}]}, "MISP"),
        ({"error": False, "data": {"tasks": []}}, "ANY.RUN's history"),
        ([{"uuid": "1", "verdict": "No threats detected", "date": "2026-10-01"}], "ANY.RUN's history"),
        ({"error": True, "error_value": "Task not found"}, "a CAPE API error, not a report: Task not found"),
        ({"error": True, "description": "No access"}, "an ANY.RUN API error, not a report: No access"),
        ({"error": True}, "an API's error"),
        ({"error": False, "data": {"id": 4, "status": "reported", "target": "a"}}, "CAPE's list or view"),
        ({"data": [{"id": 4, "status": "reported", "target": "a"}]}, "CAPE's list or view"),
        ({"tasks": [{"id": 4, "status": "reported"}]}, "Cuckoo's list"),
        ({"version": "0.3", "sample": {"id": "1"}, "analysis": {"score": 1}}, "Triage"),
        ({"data": [{"type": "file_behaviour", "id": "1", "attributes": {}}]}, "VirusTotal"),
    ],
)
def test_a_sandboxes_other_replies_are_named(reply, words, indent):
    refused = decode(json.dumps(reply, indent=indent).encode())
    assert (refused.reports, refused.events) == ([], [])
    assert words in refused.explanations[0]
