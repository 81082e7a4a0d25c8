"""Elastic Defend's events, and what rules see of them."""

import json

import pytest

from feature_spec.table import ProcessTable
from tests.support.export_shapes import dicts_as_csv, dotted, elastic_defend, hits, kibana_document
from tests.support.pipeline import Bench, decode
from tests.support.rules import matched, rules_of, sigma
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, ecs


def logged(category, action, process=None, **fields):
    actor = {"entity_id": "QUJD", "pid": 7, "executable": "C:\\a.exe"} | (process or {})
    head = {"@timestamp": "2024-06-10T06:13:20Z", "host": {"name": "desk"}, "process": actor}
    return head | {"event": {"module": "endpoint", "category": [category], "action": action}} | fields


def picked(record):
    """As a user exports it who has picked no column that names the product."""
    return {key: value for key, value in dotted(record) if key not in ("event.module", "event.category")}


def esql(records):
    rows = [dict(dotted(one)) for one in records]
    return {"columns": [{"name": name} for name in rows[0]], "values": [list(row.values()) for row in rows]}


SHAPES = {
    "lines": as_lines,
    "search": lambda records: json.dumps(hits(records)).encode(),
    "discover": lambda records: "\n".join(map(kibana_document, records)).encode(),
    "csv": dicts_as_csv,
    "esql": lambda records: json.dumps(esql(records)).encode(),
}
FILE, DLL = {"path": "C:\\d\\b"}, {"path": "C:\\b.dll", "code_signature": {"exists": False}}
DWORD = {"path": "HKEY_USERS\\S-1-5\\a", "data": {"type": "REG_DWORD", "strings": ["1"]}}
OPENS = {"Ext": {"api": {"name": "OpenProcess", "parameters": {"desired_access_numeric": 4112}}}}


@pytest.mark.parametrize("shape", ["lines", "search", "csv", "esql"])
@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (logged("file", "overwrite", file=FILE), ("file_create", "C:\\d\\b", "overwritten")),
        (logged("file", "modification", file=FILE), ("file_write", "C:\\d\\b", "")),
        (
            logged("file", "rename", file=FILE | {"Ext": {"original": {"path": "C:\\c"}}}),
            ("file_rename", "C:\\c", "C:\\d\\b"),
        ),
        (logged("registry", "modification", registry=DWORD), ("registry_set", "HKU\\S-1-5\\a", "DWORD (0x00000001)")),
        (
            logged("network", "connection_attempted", destination={"ip": "192.0.2.1", "port": 443}),
            ("network_connect", "192.0.2.1", "443"),
        ),
        (logged("network", "lookup_result", dns={"question": {"name": "a.example"}}), ("dns_query", "a.example", "")),
        (logged("library", "load", dll=DLL), ("module_load", "C:\\b.dll", "unsigned")),
        (
            logged("api", None, OPENS, Target={"process": {"name": "lsass.exe"}}),
            ("process_access", "\\lsass.exe", "0x1010"),
        ),
        (logged("process", "load_module"), ("api_call", "init_module", "")),
        (logged("process", "end"), ("process_exit", "", "")),
    ],
)
def test_each_act(record, expected, shape):
    (event,) = decode(SHAPES[shape]([record])).events
    assert (event.kind, event.target, event.detail) == expected
    assert (event.host, event.time, event.pid, event.image) == ("desk", 1718000000, 7, "C:\\a.exe")


@pytest.mark.parametrize("write", [*SHAPES.values(), lambda records: dicts_as_csv(map(picked, records))])
def test_an_attack_is_found_under_its_parents(write):
    events = Story().dump_hashes().events
    data = write(list(map(elastic_defend, events)))
    told = [(one.pid, one.parent_pid, one.command_line) for one in decode(data).events]
    assert told == [(one.pid, one.parent_pid, one.command_line) for one in events]
    assert len(Bench().feed(data).findings) == 1


def test_a_table_may_mix_defends_rows_with_winlogbeats():
    first, second = Story().chatter(1).events
    read = decode(dicts_as_csv([elastic_defend(first), ecs(second)]))
    assert ([one.pid for one in read.events], read.rejected) == ([first.pid, second.pid], {})


@pytest.mark.parametrize("shape", ["lines", "csv"])
def test_one_record_may_tell_of_a_whole_short_process(shape):
    record = logged("process", ["fork", "exec", "end"], {"executable": "/usr/bin/id", "command_line": "id -u"})
    start, end = decode(SHAPES[shape]([record])).events
    assert (start.kind, start.command_line, end.kind, end.uid) == ("process_start", "id -u", "process_exit", start.uid)


def test_a_fork_that_never_ran_a_program_is_tied_to_its_parent():
    server = logged("process", "exec", {"entity_id": "a", "pid": 5, "executable": "/usr/sbin/nginx"})
    worker = {"entity_id": "A", "pid": 6, "executable": "/usr/sbin/nginx"}
    shell = {"executable": "/bin/sh", "args": ["sh", "-c", "a b"], "parent": worker, "Ext": {"ancestry": ["A", "a"]}}
    read = decode(as_lines([server, logged("process", "fork", worker), logged("process", "exec", shell)]))
    table = ProcessTable(["intrusion"])
    table.observe(read.events)
    (found,) = (one for one in table.hosts["desk"].processes.values() if one.who.image == "/bin/sh")
    assert (found.who.command_line, [one.pid for one in found.ancestors]) == ('sh -c "a b"', [6, 5])
    assert read.skipped == {"elastic_other_event": 1}


def test_what_is_of_no_use_is_skipped_and_what_lacks_a_field_is_named():
    alert = logged("malware", "x") | {"event": {"module": "endpoint", "kind": "alert", "code": "behavior"}}
    metrics = {"agent": {"type": "endpoint"}, "message": "Endpoint metrics"}
    read = decode(as_lines([logged("registry", "query"), alert, metrics, logged("file", "creation")]))
    assert (read.events, read.skipped, read.rejected) == ([], {"elastic_other_event": 3}, {"missing_field": 1})
    assert "file.path" in read.explanations[0]


def test_another_product_in_the_same_schema_is_not_taken_for_defend():
    assert decode(as_lines([picked(logged("process", "ProcessRollup2"))])).rejected == {"unknown_record": 1}


@pytest.mark.parametrize(
    ("record", "category", "selection"),
    [
        (
            logged("process", "start", {"Ext": {"token": {"integrity_level_name": "system"}}}),
            "process_creation",
            {"IntegrityLevel": "System", "Image|endswith": "\\a.exe"},
        ),
        (
            logged("library", "load", dll=DLL | {"hash": {"md5": "ab" * 16}}),
            "image_load",
            {"Signed": "false", "Hashes|contains": "MD5=" + "AB" * 16},
        ),
        (
            logged("registry", None, registry=DWORD)
            | {"event": {"code": "13", "provider": "Microsoft-Windows-Sysmon"}},
            "registry_set",
            {"Details": "DWORD (0x00000001)"},
        ),
    ],
)
def test_rules_see_sysmons_fields(record, category, selection):
    assert matched(rules_of(sigma(selection, source={"product": "windows", "category": category})), record) == ["rule"]
