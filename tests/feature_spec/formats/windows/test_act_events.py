"""The event that each record of `windows_acts` becomes."""

import pytest

from feature_spec.formats.windows.acts import ACT_READERS
from feature_spec.rules.log_sources import windows_log
from tests.support.pipeline import decode
from tests.support.rules import DEFENDER, POWERSHELL, lines, record, security

FIREWALL = "Microsoft-Windows-Windows Firewall With Advanced Security/Firewall"
WMI = "Microsoft-Windows-WMI-Activity/Operational"
SID = "S-1-5-21-1-2-3-1200"
TASK = "<Task><Exec><Command>a.exe</Command><Arguments>/b</Arguments></Exec></Task>"
NTDS = "c:\\copy\\Active Directory\\ntds.dit"
AUDIT_OFF = "ALTER SERVER AUDIT [all] WITH (STATE = OFF)"
THREAT = {"Threat Name": "HackTool:Win32/A", "Path": "file:_C:\\a.exe"}
BOB = {"TargetUserName": "bob"}
ADDED = {"TargetUserName": "Admins", "TargetSid": SID, "MemberName": "CN=bob,DC=lab"}
DELEGATED = BOB | {"OldUacValue": "0x10", "NewUacValue": "0x2010"}
WRITTEN = {"ShareName": "\\\\*\\ADMIN$", "RelativeTargetName": "a.exe", "AccessMask": "0x2", "IpAddress": "192.0.2.1"}
TICKET = {"TicketEncryptionType": "0x17", "Status": "0x0"}
CHANGED = {"ObjectDN": "CN=a", "ObjectClass": "user", "AttributeLDAPDisplayName": "scriptPath"}

# Each record, and its event as `kind|target|detail`.
ACTS = [
    (record(4104, POWERSHELL, ScriptBlockText="dir", Path="C:\\a.ps1"), "script_block|C:\\a.ps1|dir"),
    (record(104, "System", Message="The Setup log file was cleared."), "log_clear|Setup|"),
    (
        record(7040, "System", param1="Event Log", param3="disabled", param4="EventLog"),
        "setting_change|start of the service EventLog|disabled",
    ),
    (record(7045, "System", ServiceName="a", ImagePath="C:\\a.exe"), "service_install|a|C:\\a.exe"),
    (security(1102), "log_clear|Security|"),
    (security(4662, ObjectName="CN=BCKUPKEY_P Secret"), "directory_access|backup key|by ann"),
    (security(4697, ServiceName="a", ServiceFileName="C:\\a.exe"), "service_install|a|C:\\a.exe"),
    (security(4698, TaskName="\\a", TaskContent=TASK), "task_create|\\a|a.exe /b"),
    (security(4702, TaskName="\\a", TaskContentNew=TASK), "task_create|\\a|a.exe /b"),
    (
        security(4704, TargetSid=SID, PrivilegeList="SeDebugPrivilege"),
        f"account_change|{SID}|given the right SeDebugPrivilege",
    ),
    (security(4706, DomainName="other.test"), "setting_change|domain trust|other.test"),
    (
        security(4719, AuditPolicyChanges="%%8448, %%8451", SubcategoryGuid="{a}"),
        "setting_change|audit policy|success removed, failure added for {a} by ann",
    ),
    (security(4720, **BOB), "account_change|bob|user created"),
    (security(4722, **BOB, TargetSid=SID), f"account_change|bob|enabled ({SID})"),
    *((security(number, **ADDED), f"group_change|Admins ({SID})|added bob") for number in (4728, 4732, 4756)),
    *((security(number, **DELEGATED), "account_change|bob|trusted for delegation by ann") for number in (4738, 4742)),
    (security(4648, **BOB, TargetServerName="files"), "logon_elsewhere|bob|for files"),
    (security(4741, TargetUserName="new$", PrivilegeList="-"), "account_change|new$|computer created"),
    (security(4765, **BOB, SourceSid=SID), f"account_change|bob|SID history {SID}"),
    (security(4768, **BOB, **TICKET, PreAuthType="0"), "ticket_request|bob|no preauthentication, RC4"),
    (security(4769, **TICKET, ServiceName="sql"), "ticket_request|sql|service ticket, RC4"),
    (security(4781, OldTargetUserName="a$", NewTargetUserName="dc"), "account_change|dc|renamed from a$"),
    (security(4794), "setting_change|restore mode password|set by ann"),
    (security(4876), "setting_change|certificate authority|backed up by ann"),
    (security(4882), "setting_change|certificate authority|permissions set by ann"),
    (security(4885, AuditFilter="0"), "setting_change|certificate authority|auditing set to 0"),
    (security(5136, **CHANGED, AttributeValue="secret"), "directory_change|CN=a|set scriptPath of user by ann"),
    (security(5137, **CHANGED), "directory_change|CN=a|created user by ann"),
    (security(5145, **WRITTEN), "share_access|ADMIN$\\a.exe|write from 192.0.2.1"),
    (
        record(6, ImageLoaded="C:\\a.sys", Signed="false", SignatureStatus="Unavailable"),
        "driver_load|C:\\a.sys|signed false, Unavailable",
    ),
    (record(19, Name='"a"', Query='"SELECT 1"'), "wmi_subscription|filter a|SELECT 1"),
    (record(20, Name='"a"', Destination='"C:\\\\a.exe"'), "wmi_subscription|consumer a|C:\\a.exe"),
    (record(21, Consumer='"a"', Filter='"b"'), "wmi_subscription|binding a|b"),
    (
        record(5861, WMI, CONSUMER="a", PossibleCause='Consumer: CommandLineTemplate = "C:\\\\a.exe";'),
        "wmi_subscription|consumer a|C:\\a.exe",
    ),
    *(
        (record(number, DEFENDER, **THREAT), "malware_detection|HackTool:Win32/A|file:_C:\\a.exe")
        for number in (1006, 1015, 1116, 1117, 1118, 1119)
    ),
    (record(5001, DEFENDER), "setting_change|Defender|real-time protection turned off"),
    (record(5007, DEFENDER, **{"New Value": "Exclusions = 0x0"}), "setting_change|Defender|Exclusions = 0x0"),
    (record(5010, DEFENDER), "setting_change|Defender|scanning for spyware turned off"),
    (record(5012, DEFENDER), "setting_change|Defender|scanning for viruses turned off"),
    (record(5013, DEFENDER, Value="a = 0x1"), "setting_change|Defender|tamper protection blocked a = 0x1"),
    (record(325, "Application", ProviderName="ESENT", Data=f"NTDS\n2\n{NTDS}\n0"), f"file_create|{NTDS}|"),
    (record(15457, "Application", Data="xp_cmdshell\n0\n1"), "setting_change|SQL Server xp_cmdshell|1"),
    (
        record(33205, "Application", Data=f"succeeded:true\nstatement:{AUDIT_OFF}\nadditional_information:"),
        f"setting_change|SQL Server statement|{AUDIT_OFF}",
    ),
    *(
        (
            record(number, FIREWALL, Profiles="4", SettingType="1", SettingValue="00000000"),
            "setting_change|firewall|turned off for the profiles 4",
        )
        for number in (2003, 2082)
    ),
    *(
        (record(number, "DNS Server", param1="C:\\a.dll"), "setting_change|DNS server plug-in|C:\\a.dll")
        for number in (150, 770)
    ),
]


def acts(*records):
    return [f"{event.kind}|{event.target}|{event.detail}" for event in decode(lines(*records)).events]


@pytest.mark.parametrize(("given", "expected"), ACTS, ids=[str(given["EventID"]) for given, _ in ACTS])
def test_a_record_becomes_its_event(given, expected):
    assert [act for act in acts(given) if act != "logon|bob|by Kerberos"] == [expected]


def test_every_record_that_is_read_has_an_example():
    logs = {(windows_log(given["Channel"], given["EventID"]).service, given["EventID"]) for given, _ in ACTS}
    assert logs == set(ACT_READERS)


@pytest.mark.parametrize(
    "routine",
    [
        security(4769, **TICKET, ServiceName="desk$"),
        security(4769, ServiceName="sql", TicketEncryptionType="0x12"),
        security(5136, **CHANGED, OperationType="%%14675"),
        security(5145, **WRITTEN | {"ShareName": "\\\\*\\Team"}),
        security(5145, **WRITTEN | {"RelativeTargetName": "srvsvc"}),
        record(20, Operation="Deleted", Name='"a"', Destination='"b"'),
        record(5861, WMI, CONSUMER="SCM Event Log Consumer", PossibleCause="Binding EventFilter"),
        record(325, "Application", ProviderName="ESENT", Data="svchost\n2\nc:\\a\\index.edb\n0"),
        record(325, "Application", ProviderName="Acme", Data=NTDS),
        record(33205, "Application", Data="statement:SELECT card FROM customers\n"),
        record(2003, FIREWALL, Profiles="4", SettingType="1", SettingValue="01000000"),
    ],
    ids=lambda given: str(given["EventID"]),
)
def test_a_routine_record_gives_no_event(routine):
    assert acts(routine) == []


@pytest.mark.parametrize(
    ("source", "number", "values", "expected"),
    [
        ("ESENT", 325, ["NTDS", "7148", "", "2", NTDS, "0"], f"file_create|{NTDS}|"),
        ("MSSQLSERVER", 15457, ["xp_cmdshell", "0", "1"], "setting_change|SQL Server xp_cmdshell|1"),
        ("MSSQL$SHOP", 33205, [f"statement:{AUDIT_OFF}\n"], f"setting_change|SQL Server statement|{AUDIT_OFF}"),
        ("Microsoft-Windows-DNS-Server-Service", 770, ["C:\\a.dll"], "setting_change|DNS server plug-in|C:\\a.dll"),
    ],
)
def test_an_export_that_names_no_log_is_read_by_its_provider(source, number, values, expected):
    """As `Get-EventLog | ConvertTo-Json` writes it."""
    header = {"EventID": number, "MachineName": "desk", "Index": 7, "Source": source, "EntryType": 4, "Data": [97]}
    assert acts(header | {"TimeGenerated": "/Date(1717999200000)/", "ReplacementStrings": values}) == [expected]


def test_another_providers_event_is_not_taken_for_sysmons():
    header = {"EventID": 1, "MachineName": "desk", "Source": "Microsoft-Windows-Kernel-General", "EntryType": 4}
    batch = decode(lines(header | {"TimeGenerated": "/Date(1717999200000)/", "ReplacementStrings": ["a", "b"]}))
    assert (batch.events, batch.rejected, batch.skipped) == ([], {}, {"other_channel": 1})
