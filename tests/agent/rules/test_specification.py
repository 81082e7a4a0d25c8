"""What Sigma's specification says of header fields, log sources, filters and correlations."""

from itertools import combinations, product

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.config import Limits
from agent.daemon.housekeeping import apply_retention
from feature_spec.rules import correlation as counting
from feature_spec.rules.rule import Correlation, Rule
from tests.agent.rules.test_sigma import FAILED, logon
from tests.support.pipeline import Bench
from tests.support.rules import (
    POWERSHELL,
    correlation,
    lines,
    load,
    matched,
    on_word,
    record,
    rules_of,
    security,
    sigma,
    start,
    sysmon,
)
from tests.support.running import command, json_lines

SECURITY = {"product": "windows", "service": "security"}
XML = (
    b'<Event xmlns="http://schemas.microsoft.com/win/2004/08/events/event"><System>'
    b'<Provider Name="Microsoft-Windows-Security-Auditing" Guid="{5}"/><EventID>4625</EventID><Task>12544</Task>'
    b'<TimeCreated SystemTime="2024-06-10T06:00:00Z"/><EventRecordID>9</EventRecordID><Correlation ActivityID="{7}"/>'
    b'<Execution ProcessID="612" ThreadID="33"/><Channel>Security</Channel><Computer>desk</Computer>'
    b'<Security UserID="S-1-5-18"/></System><EventData><Data Name="TargetUserName">bob</Data>'
    b'<Data Name="ProcessId">0x4</Data></EventData></Event>\n'
)
WINLOG = {"event_id": 4625, "channel": "Security", "computer_name": "desk", "record_id": 9, "task": 12544}
WINLOG |= {"process": {"pid": 612, "thread": {"id": 33}}, "provider_guid": "{5}", "activity_id": "{7}"}
WINLOG |= {"user": {"identifier": "S-1-5-18"}, "event_data": {"TargetUserName": "bob", "ProcessId": "0x4"}}
NXLOG = logon(0, ProcessID=612, ThreadID=33, RecordNumber=9, Task=12544, ProviderGuid="{5}", ActivityID="{7}")


@pytest.mark.parametrize(
    "given", [XML, {"@timestamp": "2024-06-10T06:00:00Z", "winlog": WINLOG}, NXLOG | {"UserID": "S-1-5-18"}]
)
def test_a_header_field_is_named_by_its_tag_and_attribute(given):
    fields = {"Execution_ProcessID": 612, "Execution_ThreadID": 33, "Security_UserID": "S-1-5-18", "Task": 12544}
    fields |= {"ComputerName": "desk", "EventRecordID": 9, "Provider_Guid": "{5}", "Correlation_ActivityID": "{7}"}
    fields |= {"EventLog": "Security", "TimeCreated_SystemTime|hour": 6}
    each = [sigma({key: value}, key.partition("|")[0], source=SECURITY) for key, value in fields.items()]
    rules = rules_of(*each, sigma({"Execution_ProcessID": 4}, "other", source=SECURITY))
    assert matched(rules, given) == [key.partition("|")[0] for key in fields]


def test_a_list_in_a_log_source_stands_for_any_of_its_names():
    loaded = load(sigma({"k": ["marker"], "condition": "k"}, source={"category": ["ps_module", "ps_script", "proxy"]}))
    hits = [record(4103, POWERSHELL, Payload="marker"), record(4104, POWERSHELL, ScriptBlockText="marker")]
    assert matched(loaded.rules, *hits, start("marker")) == ["rule"] * 2
    assert [(note.kind, "category proxy;" in note.reason) for note in loaded.notes] == [("doubtful", True)]

    rules = rules_of(sigma({"Image": "*"}, source={"category": ["registry_add", "registry_set", "file_event"]}))
    hits = [sysmon(12, EventType="CreateKey", TargetObject="a"), sysmon(13, EventType="SetValue", TargetObject="a")]
    assert matched(rules, *hits, sysmon(11, TargetFilename="C:\\a")) == ["rule"] * 3
    assert matched(rules, sysmon(12, EventType="DeleteKey", TargetObject="a")) == []


@pytest.mark.parametrize(
    ("key", "condition", "shown", "is_doubted"),
    [
        ("User", "admins", "ann", True),
        ("User", "not admins", "ann", False),
        ("User|neq", "admins", "ann", False),
        ("User", "not (not admins)", "adm", False),
    ],
)
def test_a_filter_hides_what_it_selects_with_or_without_not(key, condition, shown, is_doubted):
    body = {"rules": ["rule"], "admins": {key: "adm"}, "condition": condition}
    narrowing = yaml.safe_dump({"title": "Admins", "logsource": {"product": "windows"}, "filter": body})
    loaded = load(narrowing, sigma({"Image": "*"}))
    assert [user for user in ("adm", "ann") if matched(loaded.rules, start(User=user))] == [shown]
    assert ["has no `not`" in note.reason for note in loaded.notes] == [True] * is_doubted


def count_of(*group_by, rules=("failed",), kind="event_count", **condition):
    body = {"rules": list(rules), "group-by": list(group_by), "timespan": "1m"}
    return correlation("many", type=kind, **body, **({"condition": condition} if condition else {}))


@pytest.mark.parametrize("field", ["Computer", "ComputerName", "Hostname", "host.name"])
def test_a_group_by_the_hosts_name_keeps_hosts_apart(field):
    rules = rules_of(FAILED, count_of(field, gte=2))
    assert matched(rules, logon(0), logon(1, host="other")) == []
    assert matched(rules, logon(0), logon(1, host="other"), logon(2, "eve")) == ["many"]
    assert not rules.counts_across_hosts


def test_generate_may_stand_beside_the_correlation():
    assert matched(rules_of(FAILED, count_of(gte=2) + "generate: true\n"), logon(0)) == ["failed"]


@pytest.mark.parametrize("condition", [{"gt": 1, "lte": 3}, {"gte": 2, "lt": 4}, {"eq": 2}])
def test_a_range_matches_once_as_the_count_enters_it(condition):
    loaded = load(FAILED, count_of("Computer", **condition))
    assert matched(loaded.rules, logon(0)) == []
    assert matched(loaded.rules, *map(logon, range(9))) == ["many"]
    assert matched(loaded.rules, logon(0), logon(1), logon(200), logon(201)) == ["many"] * 2
    assert "as the count reaches 2" in loaded.notes[0].reason


@pytest.mark.parametrize(
    ("text", "kind", "reason"),
    [
        (count_of(lt=3), "unused", "needs `gt`, `gte` or `eq`"),
        (count_of(gt=5, lt=6), "broken", "no count meets"),
        (count_of(kind="temporal", gte=2), "broken", "2 different rules, and it names 1"),
        (sigma({"X": 1}, source={"category": {"a": "b"}}), "broken", "`category` must be a name"),
    ],
)
def test_what_cannot_be_used_gets_its_true_reason(text, kind, reason):
    assert [(note.kind, reason in note.reason) for note in load(FAILED, text).notes] == [(kind, True)]


@pytest.mark.parametrize("text", [{"gte": 2}, {"kind": "temporal_ordered"}])
def test_a_record_that_meets_two_rules_is_one_event(text):
    rules = rules_of(on_word("one"), on_word("two"), count_of(rules=["one", "two"], **text))
    assert matched(rules, start("one two")) == []
    assert matched(rules, start("one two"), start("one two", pid=8)) == ["many"]


def test_a_start_that_two_sensors_log_for_two_rules_is_one_event():
    rules = rules_of(
        sigma({"Company": "Acme"}, "one"), sigma({"EventID": 4688}, "two"), count_of(rules=["one", "two"], gte=2)
    )
    again = security(4688, NewProcessId=hex(4000), NewProcessName="C:\\Tools\\a.exe", ProcessId=hex(900))
    assert matched(rules, start(Company="Acme"), again) == []


SPREADING = (FAILED, count_of("TargetUserName", kind="value_count", field="Computer", gte=3))


def test_hosts_are_counted_across_a_restart_until_retention(tmp_path, monkeypatch):
    rules = rules_of(*SPREADING)
    assert (
        not Bench(tmp_path, rules=rules).feed(lines(logon(0, host="a"), logon(1, host="b"), logon(2, "eve"))).findings
    )
    site = Bench(tmp_path, rules=rules).feed(lines(logon(3, host="c")))
    assert [one["device"]["hostname"] for one in site.findings] == ["c"]
    assert site.database.value("SELECT count(*) FROM correlation_groups") == 1
    monkeypatch.setattr("time.time", lambda: 4e9)
    apply_retention(site.database, Limits())
    assert site.database.value("SELECT count(*) FROM correlation_groups") == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_hosts_are_counted_when_each_ones_log_is_read_after_the_others(tmp_path, jobs):
    (rules := tmp_path / "rules.yml").write_text("---\n".join(SPREADING))
    for number, host in enumerate("abc"):
        (tmp_path / f"{host}.jsonl").write_bytes(lines(logon(number, host=host), logon(900 * (number + 1), host=host)))
    options = ("--rules", rules, "--json", "--jobs", jobs, "--state", tmp_path / "state")
    assert not command("replay", tmp_path / "a.jsonl", tmp_path / "b.jsonl", *options).stdout
    (finding,) = json_lines(command("replay", tmp_path / "c.jsonl", *options).stdout)
    assert finding["device"]["hostname"] == "c"


def test_shared_groups_are_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(counting, "MAX_SHARED_MATCHES", 5)
    site = Bench(tmp_path, rules=rules_of(*SPREADING)).feed(lines(*(logon(one, f"user{one}") for one in range(9))))
    assert site.database.value("SELECT count(*) FROM correlation_groups") == 5


def is_met_by_some(kind, least, records):
    """By trying every choice of records."""
    for chosen in combinations(sorted(records, key=lambda one: one[0]), least):
        names = [name for _, name in chosen]
        fits = kind == "event_count" or len(set(names)) == least
        if fits and chosen[-1][0] - chosen[0][0] <= 10 and (kind != "temporal_ordered" or names == sorted(names)):
            return True
    return False


@settings(max_examples=150)
@given(st.lists(st.tuples(st.integers(0, 40), st.sampled_from("abc")), max_size=12))
def test_a_correlation_is_first_complete_when_some_of_its_records_are(records):
    for kind, least in product(("event_count", "value_count", "temporal", "temporal_ordered"), (2, 3)):
        arriving = sorted(records, key=lambda one: one[0]) if kind == "temporal_ordered" else records
        fields = ["x"] if kind == "value_count" else []
        rule = Rule("c", "c", correlation=Correlation(kind, list("abc"), 10, least, [], fields))
        counter = counting.Counting({}, counting.SharedWindows(), {})
        for number, (time, name) in enumerate(arriving, 1):
            is_complete = counter.completes(rule, {name}, {"x": name}, time)
            assert is_complete == is_met_by_some(kind, least, arriving[:number]), kind
            if is_complete:
                break
