"""auditd through its shippers, journald and Tetragon."""

import json
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from feature_spec.table import ProcessTable
from tests.support.export_shapes import as_csv, dotted, hits, journal_entry, kibana_document
from tests.support.linux_shapes import audit_records, auditbeat, auditd, go_audit, laurel, tetragon, tetragon_process
from tests.support.pipeline import Bench, decode
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, xml

START = Story(windows=False).start("/usr/bin/cat", "/etc/shadow 100%+é")
(EXPECTED,) = decode(auditd([START])).events
COLUMNS = dict(dotted(auditbeat(START))) | {"process.args": "ignored, here", "auditd.paths": "-"}


@pytest.mark.parametrize(
    "data",
    [
        as_lines([laurel(START)]),
        as_lines([laurel(START)]).replace(b'"syscall": 59', b'"syscall": 59.0'),
        b"@cee: " + as_lines([laurel(START)]),
        b"Jun 10 06:13:20 desk laurel: " + json.dumps(laurel(START), separators=",:").encode() + b"\n",
        as_lines([{"result": {"_raw": json.dumps(go_audit(START)), "host": "desk"}}]),
        as_lines([hits([auditbeat(START)])]),
        kibana_document(auditbeat(START) | {"process": auditbeat(START)["process"] | {"args": None}}).encode(),
        as_csv(COLUMNS, [COLUMNS.values()]),
        as_lines({"date": 1.0, "log": line} for line in audit_records(START, 1)),
        as_csv(["_raw"], ([line] for line in audit_records(START, 1)[::-1])),
    ],
)
def test_a_shipper_gives_what_the_audit_log_gives(data):
    assert (decode(data).events, decode(data).rejected) == ([EXPECTED], {})


def test_laurels_additions_and_other_forms():
    record = laurel(START) | {"CONTAINER_INFO": {"ID": "abc"}, "EXECVE": {"ARGV": ["cat", {"skipped_args": 9}, "b"]}}
    record["SYSCALL"]["PPID"] = {"exe": "/usr/sbin/nginx"}
    (event,) = decode(as_lines([record])).events
    assert (event.command_line, event.container, event.parent_image) == ("cat b", "abc", "/usr/sbin/nginx")
    for execve in ({"ARGV_STR": "cat 0x1"}, {"argc": 2, "a0": "cat", "a1": "0x1"}):
        assert decode(as_lines([record | {"EXECVE": execve}])).events[0].command_line == "cat 0x1"


def test_connections_keep_their_address():
    by_laurel = laurel(START)
    by_laurel["SYSCALL"]["syscall"] = 42
    by_beat = auditbeat(START) | {"destination": {"ip": "192.0.2.1", "port": 443}}
    by_beat["auditd"] |= {"result": "fail", "data": {"syscall": "connect", "exit": "EINPROGRESS"}}
    addresses = ({"SADDR": {"addr": "192.0.2.1", "port": 443}}, {"saddr": "%02%00%01%bb%c0%00%02%01"})
    events = decode(as_lines([*(by_laurel | {"SOCKADDR": [one]} for one in addresses), by_beat])).events
    assert [(one.kind, one.target, one.detail) for one in events] == [("network_connect", "192.0.2.1", "443")] * 3


def test_auditbeats_polled_processes_are_read_and_its_other_modules_skipped():
    head = {"@timestamp": "2024-06-10T06:13:20Z", "agent": {"type": "auditbeat"}, "host": {"name": "web"}}
    process = {"entity_id": "Ab", "pid": 7, "ppid": 1, "executable": "/bin/sh", "args": ["sh", "-c", "a b"]}
    read = decode(as_lines([head | {"event": {"action": "process_started"}, "process": process}, head]))
    assert [(one.pid, one.parent_pid, one.command_line) for one in read.events] == [(7, 1, 'sh -c "a b"')]
    assert read.skipped == {"auditbeat_other_event": 1}


def test_the_journals_other_entries_are_skipped_and_a_lost_message_is_named():
    entries = [journal_entry(START, text, "dockerd") for text in ("Started.", '{"level": "info"}', '{"broken', None)]
    entries += [journal_entry(START, list(xml(START).encode())), journal_entry(START, None)]
    read = decode(as_lines(entries))
    assert (read.events, read.skipped, read.rejected) == ([START], {"other_syslog_line": 4}, {"missing_field": 1})
    assert "journalctl --all" in read.explanations[0]


def test_other_programs_json_in_syslog_is_skipped():
    read = decode(b'Jun 10 06:13:20 desk app: {"level": "info"}\n' + auditd([START]))
    assert (read.skipped, read.rejected) == ({"other_syslog_line": 1}, {})


def test_tetragons_container_reaches_the_finding():
    record = tetragon(START)
    record["process_exec"]["process"]["pod"] = {"container": {"id": "containerd://" + "ab" * 32}}
    (finding,) = Bench().feed(as_lines([record])).findings
    assert finding["evidences"][0]["process"]["container"]["uid"] == "ab" * 32


def test_tetragon_ties_a_fork_that_never_ran_a_program_to_its_parent():
    story = Story(windows=False)
    server = story.start("/usr/sbin/nginx")
    worker = story.running("/usr/sbin/nginx", 77)
    shell = tetragon(story.start("/bin/sh", parent=worker))
    shell["process_exec"]["parent"]["parent_exec_id"] = tetragon(server)["process_exec"]["process"]["exec_id"]
    table = ProcessTable(["intrusion"])
    table.observe(decode(as_lines([tetragon(server), shell])).events)
    (found,) = (one for one in table.hosts["desk"].processes.values() if one.who.image == "/bin/sh")
    assert [one.pid for one in found.ancestors] == [77, server.pid, 900]


FILE = {"file_arg": {"path": "/etc/a"}}


@pytest.mark.parametrize(
    ("hook", "expected"),
    [
        ({"function_name": "security_file_permission", "args": [FILE, {"int_arg": 2}]}, [("file_write", "/etc/a", "")]),
        ({"function_name": "security_file_permission", "args": [FILE, {"int_arg": 4}]}, [("file_read", "/etc/a", "")]),
        ({"function_name": "security_file_permission", "args": [FILE], "return": {"int_arg": -13}}, []),
        (
            {"function_name": "__x64_sys_openat", "args": [{"int_arg": -100}, {"string_arg": "a"}, {"int_arg": 65}]},
            [("file_create", "/srv/a", "")],
        ),
        (
            {"function_name": "tcp_connect", "args": [{"sock_arg": {"daddr": "192.0.2.1", "dport": 443}}]},
            [("network_connect", "192.0.2.1", "443")],
        ),
        ({"function_name": "tcp_close"}, []),
    ],
)
def test_tetragons_hooks(hook, expected):
    process = tetragon_process("a", 7, "/bin/a", cwd="/srv")
    read = decode(as_lines([{"process_kprobe": hook | {"process": process}, "time": "2024-06-10T06:13:20.123456789Z"}]))
    assert [(one.kind, one.target, one.detail) for one in read.events] == expected
    assert (sum(read.skipped.values()), read.rejected) == (1 - len(expected), {})


@pytest.mark.parametrize(
    ("path", "numbers", "kind"),
    [
        ("/usr/lib/libc.so.6", [3, 0x812], "module_load"),
        ("/usr/lib/libc.so.6", [3], "module_load"),
        ("/usr/lib/libc.so.6", [3, 1], "file_write"),
        ("/tmp/plugin", [5, 2], "module_load"),
        ("/srv/a.db", [3, 2], "file_read"),
        ("/srv/a.db", [1, 1], "file_read"),
        ("/srv/a.db", [], "file_read"),
        ("/srv/a.db", [3], "file_write"),
        ("/srv/a.db", [3, 3], "file_write"),
        ("/srv/a.db", [3, 3, 2], "file_read"),
    ],
)
@pytest.mark.parametrize(("key", "spell"), [("uint_arg", int), ("size_arg", str)])
def test_only_a_shared_mapping_is_a_write(path, numbers, kind, key, spell):
    arguments = [{"file_arg": {"path": path}}, *({key: spell(number)} for number in numbers)]
    hook = {"function_name": "security_mmap_file", "args": arguments, "process": tetragon_process("a", 7, "/bin/a")}
    (event,) = decode(as_lines([{"process_kprobe": hook, "time": "2024-06-10T06:13:20Z"}])).events
    assert (event.kind, event.target) == (kind, path)


@settings(max_examples=200)
@given(st.lists(st.sampled_from(["%", "%D0", "%bf", "%20", "%2", "%25", "%FF", "a", "4", "я", "\\"])).map("".join))
def test_laurels_escapes_are_undone_as_the_standard_library_does(text):
    call = {"arch": "0xc000003e", "syscall": 87, "success": "yes", "pid": 7, "exe": "/bin/rm"}
    entry = {"ID": "1718000000.100:7", "SYSCALL": call, "PATH": [{"item": 0, "name": f"/a{text}"}]}
    assert decode(json.dumps(entry).encode()).events[0].target == f"/a{unquote(text)}"
