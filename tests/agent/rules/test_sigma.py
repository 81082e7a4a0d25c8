"""Sigma's language, on records."""

import base64
import socket
import tarfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import RulesPath
from agent.rules.loading import link, read_paths
from feature_spec.rules.kept_fields import KeptFields
from tests.support import windows_shapes as shapes
from tests.support.pipeline import Bench, decode
from tests.support.rules import correlation, lines, load, matched, record, rules_of, security, sigma, start, sysmon
from tests.support.sqlite_oracle import Oracle, flat_records, our_matches, sigmahq
from tests.support.stories import Story

WIDE = base64.b64encode("say hello there".encode("utf-16-le")).decode()


@pytest.mark.parametrize(
    ("key", "value", "hit", "miss"),
    [
        ("X", "Ab", "aB", "abc"),
        ("X", "a*c?e", "A\nbCdE", "abcde!"),
        ("X", "a\\*c", "a*c", "abc"),
        ("X", "", "", "a"),
        ("X", "*", "", None),
        ("X", None, None, "a"),
        ("X", 16, "0x10", "160"),
        ("X", True, "true", "false"),
        ("X|contains", "é", "CAFÉ", "cafe"),
        ("X|startswith", "b", "ba", "Ab"),
        ("X|endswith", "b", "ab", "bZ"),
        ("X|contains|all", ["a", "b"], "ba", "aa"),
        ("X|cased", "Ab", "Ab", "ab"),
        ("X|contains|cased", "Ab", "xAby", "xaby"),
        ("X|re", "^a\\d+$", "a12", "A12"),
        ("X|re|i", "^a\\d+$", "A12", "b12"),
        ("X|re|m", "^b$", "a\nb", "ab"),
        ("X|re|s", "a.b", "a\nb", "ab"),
        ("X|windash|contains", " -s", "x \u2013s", "x +s"),
        ("X|base64", "hello", "aGVsbG8=", "hello"),
        ("X|wide|base64offset|contains", "hello", WIDE, "aGVsbG8="),
        ("X|cidr", "10.0.0.0/9", "::ffff:10.127.0.1", "10.128.0.1"),
        ("X|cidr", "fe80::/10", "fe80:0:0:0:0:0:0:1", "host"),
        ("X|gt", 5, "0x10", "5"),
        ("X|lte", 5, "5", "five"),
        ("X|neq", "a", "b", "a"),
        ("X|exists", True, "", None),
        ("X|exists", False, None, ""),
        ("X|fieldref", "Image", "c:\\tools\\A.exe", "a.exe"),
        ("X|fieldref|contains", "Image", "run C:\\Tools\\a.exe now", "a.exe"),
        ("X|hour", 3, "2024-06-10 03:59:00.123", "2024-06-10 04:00:00.123"),
        ("X|week", 40, "2026-10-01 10:00:00", "2026-10-05 10:00:00"),
        ("X|week", 53, "2027-01-03 10:00:00", "2027-01-04 10:00:00"),
        ("X|year|gte", 2024, "2024-06-10T03:59:00Z", "2023-06-10T03:59:00Z"),
        ("|all", ["needle", "a.exe"], "a needle", "a pin"),
    ],
)
def test_each_modifier_parts_a_hit_from_a_miss(key, value, hit, miss):
    loaded = load(sigma({key: value}))
    assert not loaded.notes
    assert matched(loaded.rules, start(**({} if hit is None else {"X": hit}))) == ["rule"]
    assert matched(loaded.rules, start(**({} if miss is None else {"X": miss}))) == []


_TEXT = st.text("abA\\ ", max_size=4)
_PATTERNS = st.text("abA*? ", min_size=1, max_size=4)
_KEYS = st.builds(str.__add__, st.sampled_from("XY"), st.sampled_from(["", "|contains", "|endswith", "|contains|all"]))
_SELECTION = st.dictionaries(_KEYS, st.lists(_PATTERNS, min_size=1, max_size=3), min_size=1, max_size=2)
_CONDITIONS = st.recursive(
    st.sampled_from(["one", "two", "three", "1 of t*", "all of them"]),
    lambda inner: (
        st.builds("not ({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
    max_leaves=4,
)


@pytest.mark.slow
@settings(max_examples=120)
@given(_SELECTION, _SELECTION, _SELECTION, _CONDITIONS, st.lists(st.dictionaries(st.sampled_from("XY"), _TEXT)))
def test_any_condition_agrees_with_sqlite(one, two, three, condition, fields):
    rule_id = "8a3c1b52-0000-4000-8000-000000000000"
    text = sigma({"one": one, "two": two, "three": three, "condition": condition}, rule_id)
    records = [start(**each) for each in fields]
    sure, undecided = our_matches(load(text).rules, records)
    assert sure | undecided == Oracle([text]).matches(records)
    assert all(len(fields[place]) < 2 for place, _ in undecided)


def test_a_filter_on_a_field_that_the_sensor_lacks_raises_nothing():
    selection, renamed = {"Image|endswith": "\\a.exe"}, {"Company": "Acme", "Image|contains": "Tools"}
    rules = rules_of(sigma({"selection": selection, "filter": renamed, "condition": "selection and not filter"}))

    def logged(image):
        return security(4688, NewProcessId="0x10", NewProcessName=image, ProcessId="0x4", CommandLine="a")

    assert matched(rules, start(Company="Other")) == ["rule"]
    assert matched(rules, logged("C:\\Tools\\a.exe")) == []
    assert matched(rules, logged("C:\\Tools\\a.exe"), undecided=True) == ["rule"]
    # Here the filter fails whatever the company is.
    assert matched(rules, logged("C:\\Temp\\a.exe")) == ["rule"]


def test_a_start_decides_a_later_filter():
    detection = {"s": {"TargetFilename|endswith": ".bin"}, "f": {"CommandLine|contains": "backup"}}
    rules = rules_of(sigma(detection | {"condition": "s and not f"}, source={"category": "file_event"}))
    write = sysmon(11, TargetFilename="C:\\a.bin")
    assert matched(rules, start("a.exe steal"), write) == ["rule"]
    assert matched(rules, start("a.exe backup"), write) == matched(rules, write) == []


def test_security_starts_get_sysmons_names():
    rules = rules_of(
        sigma({"IntegrityLevel": "System", "ParentImage|endswith": "\\b.exe", "User": "LAB\\ann", "ProcessId": 16})
    )
    fields = {
        "NewProcessId": "0x10",
        "NewProcessName": "C:\\a.exe",
        "ProcessId": "0x4",
        "ParentProcessName": "C:\\b.exe",
    }
    assert matched(rules, security(4688, MandatoryLabel="S-1-16-16384", **fields)) == ["rule"]
    assert matched(rules, security(4688, MandatoryLabel="S-1-16-8192", **fields)) == []


@pytest.mark.parametrize("shape", ["flat", "nxlog", "winlogbeat6", "evtx_dump", "evtxecmd", "embedded", "xml", "evtx"])
def test_each_shape_keeps_what_rules_ask_for(shape, monkeypatch):
    extra, plain = {"IntegrityLevel": "High", "Product": "Acme Tool", "Hashes": "IMPHASH=" + "AB" * 16}, shapes.data_of
    monkeypatch.setattr(shapes, "data_of", lambda event: plain(event) | extra)
    event, write = Story().start("C:\\Tools\\a.exe"), getattr(shapes, shape)
    data = write([event]) if shape == "evtx" else write(event).encode() if shape == "xml" else lines(write(event))
    assert decode(data).events[0].record is None
    rules = rules_of(sigma({"IntegrityLevel": "High", "Product|contains": "acme", "Hashes|contains": "IMPHASH=abab"}))
    assert matched(rules, data) == ["rule"]


def test_elastics_names_and_a_tables_columns_are_found():
    rules = rules_of(sigma({"Product": "Acme Tool", "Hashes|contains": "IMPHASH=abab", "User": "LAB\\ann"}))
    document = shapes.ecs(Story().start("C:\\Tools\\a.exe")) | {"user": {"name": "ann", "domain": "LAB"}}
    document["process"]["pe"] = {"product": "Acme Tool", "imphash": "ab" * 16}
    row = start(Product="Acme Tool", Hashes="IMPHASH=ABAB", User="LAB\\ann")
    assert matched(rules, document, f"{','.join(row)}\n{','.join(map(str, row.values()))}\n".encode()) == ["rule"] * 2


def test_events_of_other_formats_meet_the_rules_of_their_system():
    linux = {"product": "linux", "category": "process_creation"}
    rules = rules_of(
        sigma({"Image|endswith": "tar", "ParentImage|endswith": "/bash"}, "linux", source=linux), sigma({"Image": "*"})
    )
    assert matched(rules, Story(windows=False).run("tar xf a").lines()) == ["linux"]
    assert matched(rules, Story().run("tar xf a", through_shell=False).lines()) == ["rule"]


def test_keywords_for_all_of_linux_meet_no_windows_start():
    rules = rules_of(sigma({"k": ["history -c"], "condition": "k"}, source={"product": "linux"}))
    assert matched(rules, Story(windows=False).run("tool history -c").lines()) == ["rule"]
    assert matched(rules, start("a.exe history -c")) == []


AUDIT = (
    b"type=SYSCALL msg=audit(1718000000.100:7): arch=c000003e syscall=59 success=yes exit=0 items=0 ppid=1 pid=77 uid=0"
    b' comm="dd" exe="/usr/bin/dd" key="exec"\n'
    b'type=EXECVE msg=audit(1718000000.100:7): argc=3 a0="dd" a1=69663D2F6465762F7A65726F a2="--password=hunter22"\n'
    b"type=PROCTITLE msg=audit(1718000000.100:7): proctitle=6464\n"
    b"type=SERVICE_STOP msg=audit(1718000001.100:8): pid=1 uid=0 msg='unit=firewalld comm=\"systemd\" res=success'\n"
)


def test_audit_records_and_syslog_lines_meet_their_rules():
    auditd = {"product": "linux", "service": "auditd"}
    rules = rules_of(
        sigma({"type": "EXECVE", "a0": "dd", "a1": "if=/dev/zero", "a2": "*"}, "arguments", source=auditd),
        sigma({"type": "SYSCALL", "SYSCALL": "execve", "key": "exec"}, "call", source=auditd),
        sigma({"type": "SERVICE_STOP", "unit": "firewalld"}, "unit", source=auditd),
        sigma({"k": ["bad packet"], "condition": "k"}, "sshd", source={"product": "linux", "service": "sshd"}),
    )
    assert matched(rules, AUDIT) == ["call", "arguments", "unit"]
    assert [one["evidences"][0]["process"].get("pid") for one in Bench(rules=rules).feed(AUDIT).findings].count(77) == 1
    syslog = b"Jun 10 06:00:00 web sshd[9]: Bad packet length\nJun 10 06:00:01 web cron[9]: bad packet\n"
    assert matched(rules, syslog) == ["sshd"]


def test_any_channel_reaches_the_rules_that_ask_for_it():
    rules = rules_of(
        sigma({"EventID": 9, "Job_Name": "x"}, source={"product": "windows", "service": "Acme-Backup/Operational"})
    )
    hit, miss = (record(9, "Acme-Backup/Operational", **{"Job Name": name}) for name in "xy")
    assert matched(rules, hit, miss) == ["rule"]
    assert decode(lines(hit, miss), keep=KeptFields(rules)).skipped == {"other_channel": 1}


def test_a_filter_narrows_only_the_rules_that_it_names():
    only = {"rules": ["first"], "selection": {"CommandLine|contains": "nightly"}, "condition": "not selection"}
    narrowing = yaml.safe_dump({"title": "Nightly", "logsource": {"product": "windows"}, "filter": only})
    rules = rules_of(narrowing, sigma({"Image": "*"}, "first"), sigma({"Image": "*"}, "second"))
    assert matched(rules, start("a nightly"), start("a")) == ["second", "first", "second"]


FAILED = sigma({"EventID": 4625}, "failed", source={"product": "windows", "service": "security"})
PASSED = sigma({"EventID": 4624}, "passed", source={"product": "windows", "service": "security"})


def logon(second, user="bob", number=4625, **rest):
    return security(number, second=second, TargetUserName=user, IpAddress="192.0.2.1", **rest)


def test_counts_go_by_group_and_span():
    body = {"rules": ["failed"], "group-by": ["TargetUserName"], "timespan": "1m", "condition": {"gte": 3}}
    rules = rules_of(FAILED, correlation("guessing", type="event_count", **body))
    assert matched(rules, logon(0), logon(10), logon(20)) == ["guessing"]
    assert matched(rules, logon(0), logon(10), logon(61)) == []
    assert matched(rules, logon(0), logon(10), logon(20, "eve")) == []
    assert matched(rules, logon(0), logon(10), logon(20, host="other")) == ["guessing"]


def test_distinct_values_are_counted_across_a_restart(tmp_path):
    condition = {"gt": 2, "field": "TargetUserName"}
    body = {"rules": ["failed"], "group-by": ["IpAddress"], "timespan": "5m", "condition": condition}
    rules = rules_of(FAILED, correlation("spraying", type="value_count", **body))
    assert (
        not Bench(tmp_path, rules=rules)
        .feed(lines(logon(0, "a"), logon(1, "a"), logon(2, "b"), logon(3, "B")))
        .findings
    )
    (finding,) = Bench(tmp_path, rules=rules).feed(lines(logon(4, "c"))).findings
    assert [rule["id"] for rule in finding["unmapped"]["rules"]] == ["spraying"]


def test_correlations_chain_in_order():
    by_user = {"group-by": ["TargetUserName"], "timespan": "1m"}
    many = correlation("many", type="event_count", rules=["failed"], condition={"gte": 2}, **by_user)
    rules = rules_of(
        FAILED, PASSED, correlation("guessed", type="temporal_ordered", rules=["many", "passed"], **by_user), many
    )
    assert matched(rules, logon(0), logon(1), logon(2, number=4624)) == ["guessed"]
    assert matched(rules, logon(0, number=4624), logon(1), logon(2)) == []


def test_a_start_that_two_sensors_log_counts_once():
    rules = rules_of(
        sigma({"Image": "*"}),
        correlation("twice", type="event_count", rules=["rule"], timespan="1m", condition={"gte": 2}),
    )
    again = security(4688, NewProcessId=hex(4000), NewProcessName="C:\\Tools\\a.exe", ProcessId=hex(900))
    assert matched(rules, start(), again) == []
    assert matched(rules, start(), again, start(pid=4004)) == ["twice"]


@pytest.mark.slow
def test_twenty_thousand_patterns_compile_and_match():
    rules = rules_of(sigma({"CommandLine": [f"*tool{number}x*--go" for number in range(20_000)]}))
    assert matched(rules, start("a tool19999x --go"), start("a tool19999x --stop")) == ["rule"]


def test_sigmahq_loads_offline_and_agrees_with_sqlite(public_data, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    loaded = link(read_paths([RulesPath(path=str(public_data / "sigma/rules.tar.xz"))], tmp_path))
    assert not loaded.broken
    assert len(loaded.rules.rules) > 3100

    with tarfile.open(public_data / "sigma/regression.tar.xz") as archive:
        logs = {Path(one.name).stem: archive.extractfile(one).read() for one in archive if one.isfile()}
    assert len(logs) > 100
    assert [rule_id for rule_id, log in logs.items() if rule_id not in matched(loaded.rules, log)] == []

    # Converting a rule to SQL is slow, so a fifth of them are compared here. The benchmark compares all.
    oracle = Oracle(sigmahq(public_data)[::5])
    paths = sorted((public_data / "sysmon/aptsimulator").glob("*Sysmon*"))
    records = [one for path in paths for one in flat_records(path)]
    ours = {match for part in our_matches(loaded.rules, records) for match in part if match[1] in oracle.ids}
    assert len(ours) > 20
    assert ours == oracle.matches(records)
