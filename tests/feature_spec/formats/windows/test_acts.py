"""The rest of a Windows log, without any rule."""

from itertools import permutations
from xml.sax.saxutils import escape

import pytest

from tests.support.pipeline import Bench, decode
from tests.support.rules import (
    DEFENDER,
    POWERSHELL,
    lines,
    matched,
    record,
    rules_of,
    security,
    sigma,
    start,
    sysmon,
)

DOMAIN = "S-1-5-21-1-2-3"
REPLICATION = "%%7688 {1131f6ad-9c07-11d1-f79f-00c04fc2dcd2}"
STAGER = "powershell -nop -w hidden -enc ZABpAHIAIABDADoAXAAgAC0ARgBvAHIAYwBlAA=="


def task(command, arguments=""):
    actions = f"<Exec><Command>{command}</Command><Arguments>{escape(arguments)}</Arguments></Exec>"
    return security(4698, TaskName="\\Sync", TaskContent=f"<Task><Actions>{actions}</Actions></Task>")


def script(text, **fields):
    return record(4104, POWERSHELL, ScriptBlockText=text, ExecutionProcessID=4000, **fields)


def service(path, name="Helper"):
    return record(7045, "System", ServiceName=name, ImagePath=path, UserID=f"{DOMAIN}-1100", AccountName="LocalSystem")


def wmi(number, **fields):
    return record(number, UtcTime="2024-06-10 06:00:00.000", User="LAB\\ann", Operation="Created", **fields)


def outcome(*records):
    bench = Bench().feed(lines(*records))
    return "alert" if bench.findings else "question" if bench.questions else "quiet"


@pytest.mark.parametrize(
    ("attack", "ordinary"),
    [
        (script("Invoke-Mimikatz -DumpCreds"), script("Get-ChildItem C:\\")),
        (script("wevtutil cl Security"), script("# wevtutil cl Security", Path="C:\\Program Files\\Acme\\a.psm1")),
        (service("%COMSPEC% /c whoami"), service('"C:\\Program Files\\Acme\\a.exe"')),
        (security(4697, ServiceName="a", ServiceFileName=STAGER), service("\\SystemRoot\\System32\\drivers\\a.sys")),
        (task("cmd.exe", "/c a > C:\\Windows\\Temp\\a.tmp"), task("%ProgramFiles%\\Acme\\update.exe")),
        (security(1102), record(104, "System", Message="The Acme/Debug log file was cleared.")),
        (security(4720, TargetUserName="desk$"), security(4720, TargetUserName="defaultuser0")),
        (
            security(4728, TargetUserName="Domänen-Admins", TargetSid=f"{DOMAIN}-512", MemberName="CN=bob,DC=lab"),
            security(4732, TargetUserName="Administrators", TargetSid="S-1-5-32-544", MemberSid=f"{DOMAIN}-512"),
        ),
        (security(4662, Properties=REPLICATION), security(4662, "DC2$", Properties=REPLICATION)),
        (
            security(4738, TargetUserName="bob", OldUacValue="0x10", NewUacValue="0x10010"),
            security(4738, TargetUserName="bob", OldUacValue="0x10010", NewUacValue="0x10"),
        ),
        (security(4719, AuditPolicyChanges="%%8448"), security(4719, "DESK$", AuditPolicyChanges="%%8448")),
        (
            record(1116, DEFENDER, **{"Threat Name": "HackTool:Win64/Mikatz", "Detection User": "LAB\\ann"}),
            record(1116, DEFENDER, **{"Threat Name": "PUA:Win32/Toolbar"}),
        ),
        (record(5001, DEFENDER), record(5007, DEFENDER, **{"New Value": "HKLM\\Windows Defender\\Scan\\Time = 0x1"})),
        (
            record(6, ImageLoaded="C:\\Users\\ann\\a.sys", Signed="false"),
            record(6, ImageLoaded="C:\\Windows\\System32\\drivers\\a.sys", Signed="true"),
        ),
        (sysmon(15, TargetFilename="C:\\a\\b.txt:c.exe"), sysmon(15, TargetFilename="C:\\a\\b.exe:Zone.Identifier")),
        (sysmon(18, PipeName="\\postex_1a2b"), sysmon(18, PipeName="\\lsass")),
        (wmi(20, Name='"Updater"', Destination=f'"{STAGER}"'), wmi(19, Name='"SCM Event Log Filter"', Query='"a"')),
    ],
)
def test_an_attacks_record_alerts_and_its_everyday_twin_does_not(attack, ordinary):
    assert (outcome(attack), outcome(ordinary)) == ("alert", "quiet")


def test_an_accounts_acts_add_up_within_the_hour():
    created = security(4720, TargetUserName="bob")
    promoted = security(4732, TargetUserName="Administrators", TargetSid="S-1-5-32-544", MemberSid=f"{DOMAIN}-1200")
    assert outcome(created) == outcome(promoted) == "question"
    assert outcome(created, promoted | {"SubjectUserName": "eve"}) == "question"
    assert outcome(created, promoted | {"TimeCreated": "2024-06-10T09:00:00Z"}) == "question"
    (finding,) = Bench().feed(lines(created, promoted)).findings
    assert finding["message"].startswith("the account LAB\\ann ")
    assert finding["evidences"][0]["process"]["user"]["name"] == "LAB\\ann"


def test_an_answer_on_an_account_covers_the_same_act_only():
    bench = Bench().feed(lines(service("cmd /c nightly")))
    bench.answer(bench.finding_ids[0], "benign")
    assert not bench.feed(lines(service("cmd /c nightly") | {"TimeCreated": "2024-06-11T06:00:00Z"})).findings
    assert bench.feed(lines(service("cmd /c other") | {"TimeCreated": "2024-06-11T06:00:01Z"})).findings


@pytest.mark.parametrize("order", [1, -1])
def test_a_script_goes_to_its_process_whichever_log_is_read_first(order):
    logs = [lines(start("powershell", image="C:\\Windows\\powershell.exe")), lines(script("Invoke-Mimikatz"))]
    (finding,) = Bench().feed(*logs[::order]).findings
    assert finding["evidences"][0]["process"]["name"] == "powershell.exe"


def test_a_scripts_parts_are_read_together_in_any_order():
    texts = ["$a = 1; Invoke-Mi", "mikatz; $b = 2; fir", "st; second"]
    parts = [script(text, MessageNumber=n, MessageTotal=3, ScriptBlockId="a") for n, text in enumerate(texts, 1)]
    assert {outcome(*order) for order in permutations(parts)} == {"alert"}
    assert outcome(parts[0], parts[1] | {"ScriptBlockId": "b"}) == "quiet"
    rules = rules_of(sigma({"ScriptBlockText|contains|all": ["$a", "first"]}, source={"category": "ps_script"}))
    assert [matched(rules, *order) for order in permutations(parts)] == [["rule"]] * 6


def test_secrets_in_scripts_and_services_are_masked(tmp_path):
    secret = "--password=hunter22"
    bench = Bench(tmp_path).feed(lines(script(f"Invoke-Mimikatz {secret}"), service(f"cmd /c a {secret}")))
    assert len(bench.findings) == 2
    assert not any(b"hunter22" in path.read_bytes() for path in tmp_path.iterdir() if path.is_file())


def test_xml_and_elastic_give_the_same_acts():
    header = "<Computer>desk</Computer><TimeCreated SystemTime='2024-06-10T06:00:00Z'/>"
    cleared = "<LogFileCleared><SubjectUserName>ann</SubjectUserName><Channel>Application</Channel></LogFileCleared>"
    xml = (
        f"<Event><System><EventID>104</EventID><Channel>System</Channel>{header}</System>"
        f"<UserData>{cleared}</UserData></Event>\n"
        f"<Event><System><EventID>4104</EventID><Channel>{POWERSHELL}</Channel>{header}<Execution ProcessID='40'/>"
        "</System><EventData><Data Name='ScriptBlockText'>dir</Data></EventData></Event>\n"
    )
    head, log = {"@timestamp": "2024-06-10T06:00:00Z"}, {"computer_name": "desk"}
    user_data = {"SubjectUserName": "ann", "Channel": "Application"}
    elastic = lines(
        head | {"winlog": log | {"event_id": "104", "channel": "System", "user_data": user_data}},
        head
        | {"winlog": log | {"event_id": "4104", "channel": POWERSHELL, "process": {"pid": 40}}}
        | {"powershell": {"file": {"script_block_text": "dir"}}},
    )
    events = decode(xml.encode()).events
    assert [(one.kind, one.target, one.detail, one.user, one.pid) for one in events] == [
        ("log_clear", "Application", "", "ann", None),
        ("script_block", "no file", "dir", "", 40),
    ]
    assert decode(elastic).events == events
