"""What Windows events hold, for exports that give only their values in order, or only their message text."""

from dataclasses import dataclass


# Compared by identity, so that it is a cheap key for a cache.
@dataclass(frozen=True, eq=False)
class Layout:
    """One kind of event."""

    # Its fields, in the order in which the newest version of the event holds them.
    fields: tuple[str, ...]
    # The English message's labels in their order, each with the field that follows it, if any.
    labels: tuple[tuple[str, str], ...] = ()
    # Fields that older versions lack, newest first. Without these, versions differ only at the end.
    later_additions: tuple[tuple[str, ...], ...] = ()
    # For a message that is a sentence: a pattern whose groups are fields.
    sentence: str = ""


def _sysmon(fields: str, later_additions: str = "") -> Layout:
    """Sysmon's message is a line for each field, under the field's own name, in every language."""
    names = ("RuleName", *fields.split())
    additions = later_additions if "RuleName" in later_additions else f"{later_additions}, RuleName"
    groups = tuple(tuple(group.split()) for group in additions.split(",") if group.strip())
    return Layout(names, tuple(zip(names, names, strict=True)), groups)


def _labelled(fields: str, labels: str) -> Layout:
    """`labels` is a list of `Label=Field`."""
    pairs = (entry.strip().partition("=") for entry in labels.split(","))
    return Layout(tuple(fields.split()), tuple((label, field) for label, _, field in pairs))


_PROCESS = "UtcTime ProcessGuid ProcessId"
_VERSION = "FileVersion Description Product Company"
_FILE = f"{_PROCESS} User Image TargetFilename Hashes"
_WMI = "EventType UtcTime Operation User"
_PIPE = _sysmon(f"EventType {_PROCESS} PipeName Image User", "User, EventType")
_SYSMON = {
    1: _sysmon(
        f"{_PROCESS} Image {_VERSION} OriginalFileName CommandLine CurrentDirectory User LogonGuid LogonId "
        "TerminalSessionId IntegrityLevel Hashes ParentProcessGuid ParentProcessId ParentImage ParentCommandLine "
        "ParentUser",
        f"ParentUser, OriginalFileName, RuleName, {_VERSION}",
    ),
    2: _sysmon(f"{_PROCESS} Image TargetFilename CreationUtcTime PreviousCreationUtcTime User", "User"),
    3: _sysmon(
        f"{_PROCESS} Image User Protocol Initiated SourceIsIpv6 SourceIp SourceHostname SourcePort SourcePortName "
        "DestinationIsIpv6 DestinationIp DestinationHostname DestinationPort DestinationPortName"
    ),
    5: _sysmon(f"{_PROCESS} Image User", "User"),
    6: _sysmon("UtcTime ImageLoaded Hashes Signed Signature SignatureStatus"),
    7: _sysmon(
        f"{_PROCESS} Image ImageLoaded {_VERSION} OriginalFileName Hashes Signed Signature SignatureStatus User",
        f"User, OriginalFileName, RuleName, {_VERSION}",
    ),
    8: _sysmon(
        "UtcTime SourceProcessGuid SourceProcessId SourceImage TargetProcessGuid TargetProcessId TargetImage "
        "NewThreadId StartAddress StartModule StartFunction SourceUser TargetUser",
        "SourceUser TargetUser",
    ),
    9: _sysmon(f"{_PROCESS} Image Device User", "User"),
    10: _sysmon(
        "UtcTime SourceProcessGUID SourceProcessId SourceThreadId SourceImage TargetProcessGUID TargetProcessId "
        "TargetImage GrantedAccess CallTrace SourceUser TargetUser",
        "SourceUser TargetUser",
    ),
    11: _sysmon(f"{_PROCESS} Image TargetFilename CreationUtcTime User", "User"),
    12: _sysmon(f"EventType {_PROCESS} Image TargetObject User", "User"),
    13: _sysmon(f"EventType {_PROCESS} Image TargetObject Details User", "User"),
    14: _sysmon(f"EventType {_PROCESS} Image TargetObject NewName User", "User"),
    15: _sysmon(f"{_PROCESS} Image TargetFilename CreationUtcTime Hash Contents User", "User, Contents"),
    17: _PIPE,
    18: _PIPE,
    19: _sysmon(f"{_WMI} EventNamespace Name Query"),
    20: _sysmon(f"{_WMI} Name Type Destination"),
    21: _sysmon(f"{_WMI} Consumer Filter"),
    22: _sysmon(f"{_PROCESS} QueryName QueryStatus QueryResults Image User", "User"),
    23: _sysmon(f"{_FILE} IsExecutable Archived"),
    24: _sysmon(f"{_PROCESS} Image Session ClientInfo Hashes Archived User", "User"),
    25: _sysmon(f"{_PROCESS} Image Type User", "User"),
    26: _sysmon(f"{_FILE} IsExecutable"),
    27: _sysmon(_FILE),
    28: _sysmon(f"{_FILE} IsExecutable"),
    29: _sysmon(_FILE),
}

_SUBJECT = "SubjectUserSid SubjectUserName SubjectDomainName SubjectLogonId"
_BY = "Security ID=SubjectUserSid, Account Name=SubjectUserName, Account Domain=SubjectDomainName, "
_BY += "Logon ID=SubjectLogonId"
_TARGET = "TargetUserName TargetDomainName TargetSid"
_ON = "Security ID=TargetSid, Account Name=TargetUserName, Account Domain=TargetDomainName"
_AS = "Security ID=TargetUserSid, Account Name=TargetUserName, Account Domain=TargetDomainName"
_OBJECT = "Object Server=ObjectServer, Object Type=ObjectType, Object Name=ObjectName, Handle ID=HandleId"
_LOGON = (
    "Workstation Name=WorkstationName, Source Network Address=IpAddress, Source Port=IpPort, "
    "Logon Process=LogonProcessName, Authentication Package=AuthenticationPackageName, "
    "Transited Services=TransmittedServices, Package Name (NTLM only)=LmPackageName, Key Length=KeyLength"
)
_ACCOUNT = (
    f"{_TARGET} {_SUBJECT} PrivilegeList SamAccountName DisplayName UserPrincipalName HomeDirectory HomePath "
    "ScriptPath ProfilePath UserWorkstations PasswordLastSet AccountExpires PrimaryGroupId AllowedToDelegateTo "
    "OldUacValue NewUacValue UserAccountControl UserParameters SidHistory LogonHours DnsHostName ServicePrincipalNames"
)
_ACCOUNT_LABELS = (
    f"{_BY}, {_ON}, SAM Account Name=SamAccountName, Display Name=DisplayName, User Principal Name=UserPrincipalName, "
    "Home Directory=HomeDirectory, Home Drive=HomePath, Script Path=ScriptPath, Profile Path=ProfilePath, "
    "User Workstations=UserWorkstations, Password Last Set=PasswordLastSet, Account Expires=AccountExpires, "
    "Primary Group ID=PrimaryGroupId, Allowed To Delegate To=AllowedToDelegateTo, "
    "AllowedToDelegateTo=AllowedToDelegateTo, Old UAC Value=OldUacValue, New UAC Value=NewUacValue, "
    "User Account Control=UserAccountControl, User Parameters=UserParameters, SID History=SidHistory, "
    "Logon Hours=LogonHours, DNS Host Name=DnsHostName, Service Principal Names=ServicePrincipalNames, "
    "Additional Information, Privileges=PrivilegeList"
)
_MEMBER_ADDED = _labelled(
    f"MemberName MemberSid {_TARGET} {_SUBJECT} PrivilegeList",
    f"{_BY}, Security ID=MemberSid, Account Name=MemberName, Security ID=TargetSid, Group Name=TargetUserName, "
    "Account Name=TargetUserName, Group Domain=TargetDomainName, Account Domain=TargetDomainName, "
    "Privileges=PrivilegeList",
)
_DIRECTORY = f"OpCorrelationID AppCorrelationID {_SUBJECT} DSName DSType ObjectDN ObjectGUID ObjectClass"
_DIRECTORY_LABELS = f"{_BY}, Name=DSName, Type=DSType, DN=ObjectDN, GUID=ObjectGUID, Class=ObjectClass"
_CORRELATION = "Correlation ID=OpCorrelationID, Application Correlation ID=AppCorrelationID"
_CLIENT = "ClientProcessStartKey ClientProcessId"
_OTHER_INFORMATION = "Other Information, ProcessCreationTime, ClientProcessId=ClientProcessId, ParentProcessId"
_TICKET = (
    "Service Name=ServiceName, Service ID=ServiceSid, Client Address=IpAddress, Client Port=IpPort, "
    "Ticket Options=TicketOptions"
)
_SECURITY = {
    1102: _labelled(_SUBJECT, _BY.replace("Account Domain", "Domain Name")),
    4624: _labelled(
        f"{_SUBJECT} TargetUserSid TargetUserName TargetDomainName TargetLogonId LogonType LogonProcessName "
        "AuthenticationPackageName WorkstationName LogonGuid TransmittedServices LmPackageName KeyLength ProcessId "
        "ProcessName IpAddress IpPort ImpersonationLevel RestrictedAdminMode TargetOutboundUserName",
        f"{_BY}, Logon Type=LogonType, Restricted Admin Mode, Virtual Account, Elevated Token, Impersonation Level, "
        f"{_AS}, Logon ID=TargetLogonId, Linked Logon ID, Network Account Name=TargetOutboundUserName, "
        f"Network Account Domain, Logon GUID=LogonGuid, Process ID=ProcessId, Process Name=ProcessName, {_LOGON}",
    ),
    4625: _labelled(
        f"{_SUBJECT} TargetUserSid TargetUserName TargetDomainName Status FailureReason SubStatus LogonType "
        "LogonProcessName AuthenticationPackageName WorkstationName TransmittedServices LmPackageName KeyLength "
        "ProcessId ProcessName IpAddress IpPort",
        f"{_BY}, Logon Type=LogonType, {_AS}, Failure Reason=FailureReason, Status=Status, Sub Status=SubStatus, "
        f"Caller Process ID=ProcessId, Caller Process Name=ProcessName, {_LOGON}",
    ),
    4648: _labelled(
        f"{_SUBJECT} LogonGuid TargetUserName TargetDomainName TargetLogonGuid TargetServerName TargetInfo ProcessId "
        "ProcessName IpAddress IpPort",
        f"{_BY}, Logon GUID=LogonGuid, Account Name=TargetUserName, Account Domain=TargetDomainName, "
        "Logon GUID=TargetLogonGuid, Target Server Name=TargetServerName, Additional Information=TargetInfo, "
        "Process ID=ProcessId, Process Name=ProcessName, Network Address=IpAddress, Port=IpPort",
    ),
    4662: _labelled(
        f"{_SUBJECT} ObjectServer ObjectType ObjectName OperationType HandleId AccessList AccessMask Properties "
        "AdditionalInfo AdditionalInfo2",
        f"{_BY}, {_OBJECT}, Operation Type=OperationType, Accesses=AccessList, Access Mask=AccessMask, "
        "Properties=Properties, Parameter 1=AdditionalInfo, Parameter 2=AdditionalInfo2",
    ),
    4663: _labelled(
        f"{_SUBJECT} ObjectServer ObjectType ObjectName HandleId AccessList AccessMask ProcessId ProcessName",
        f"{_BY}, {_OBJECT}, Resource Attributes, Process ID=ProcessId, Process Name=ProcessName, Accesses=AccessList, "
        "Access Mask=AccessMask",
    ),
    4688: _labelled(
        f"{_SUBJECT} NewProcessId NewProcessName TokenElevationType ProcessId CommandLine TargetUserSid TargetUserName "
        "TargetDomainName TargetLogonId ParentProcessName MandatoryLabel",
        f"{_BY}, {_AS}, Logon ID=TargetLogonId, New Process ID=NewProcessId, New Process Name=NewProcessName, "
        "Token Elevation Type=TokenElevationType, Mandatory Label=MandatoryLabel, Creator Process ID=ProcessId, "
        "Creator Process Name=ParentProcessName, Process Command Line=CommandLine",
    ),
    4689: _labelled(
        f"{_SUBJECT} Status ProcessId ProcessName",
        f"{_BY}, Process ID=ProcessId, Process Name=ProcessName, Exit Status=Status",
    ),
    4697: _labelled(
        f"{_SUBJECT} ServiceName ServiceFileName ServiceType ServiceStartType ServiceAccount {_CLIENT}",
        f"{_BY}, Service Name=ServiceName, Service File Name=ServiceFileName, Service Type=ServiceType, "
        "Service Start Type=ServiceStartType, Service Account=ServiceAccount",
    ),
    4698: _labelled(
        f"{_SUBJECT} TaskName TaskContent {_CLIENT}",
        f"{_BY}, Task Name=TaskName, Task Content=TaskContent, {_OTHER_INFORMATION}",
    ),
    4702: _labelled(
        f"{_SUBJECT} TaskName TaskContentNew {_CLIENT}",
        f"{_BY}, Task Name=TaskName, Task New Content=TaskContentNew, {_OTHER_INFORMATION}",
    ),
    4704: _labelled(f"{_SUBJECT} TargetSid PrivilegeList", f"{_BY}, Account Name=TargetSid, User Right=PrivilegeList"),
    4706: _labelled(
        f"DomainName DomainSid {_SUBJECT}", f"{_BY}, Domain Name=DomainName, Domain ID=DomainSid, Trust Type"
    ),
    4719: _labelled(
        f"{_SUBJECT} CategoryId SubcategoryId SubcategoryGuid AuditPolicyChanges",
        f"{_BY}, Category, Subcategory, Subcategory GUID=SubcategoryGuid, Changes=AuditPolicyChanges",
    ),
    4720: _labelled(_ACCOUNT, _ACCOUNT_LABELS),
    4722: _labelled(f"{_TARGET} {_SUBJECT}", f"{_BY}, {_ON}"),
    4728: _MEMBER_ADDED,
    4732: _MEMBER_ADDED,
    4738: _labelled(f"Dummy {_ACCOUNT}", _ACCOUNT_LABELS),
    4741: _labelled(_ACCOUNT, _ACCOUNT_LABELS),
    4742: _labelled(f"ComputerAccountChange {_ACCOUNT}", _ACCOUNT_LABELS),
    4756: _MEMBER_ADDED,
    4765: _labelled(
        f"SourceUserName SourceSid {_TARGET} {_SUBJECT} PrivilegeList",
        f"{_BY}, {_ON}, Security ID=SourceSid, Account Name=SourceUserName, Privileges=PrivilegeList",
    ),
    4768: _labelled(
        f"{_TARGET} ServiceName ServiceSid TicketOptions Status TicketEncryptionType PreAuthType IpAddress IpPort",
        f"Account Name=TargetUserName, Supplied Realm Name=TargetDomainName, User ID=TargetSid, {_TICKET}, "
        "Result Code=Status, Ticket Encryption Type=TicketEncryptionType, Pre-Authentication Type=PreAuthType, "
        "Certificate Issuer Name",
    ),
    4769: _labelled(
        "TargetUserName TargetDomainName ServiceName ServiceSid TicketOptions TicketEncryptionType IpAddress IpPort "
        "Status LogonGuid",
        f"Account Name=TargetUserName, Account Domain=TargetDomainName, Logon GUID=LogonGuid, {_TICKET}, "
        "Ticket Encryption Type=TicketEncryptionType, Failure Code=Status, Transited Services",
    ),
    4771: _labelled(
        "TargetUserName TargetSid ServiceName TicketOptions Status PreAuthType IpAddress IpPort",
        "Security ID=TargetSid, Account Name=TargetUserName, Service Name=ServiceName, Client Address=IpAddress, "
        "Client Port=IpPort, Ticket Options=TicketOptions, Failure Code=Status, Pre-Authentication Type=PreAuthType, "
        "Certificate Issuer Name",
    ),
    4776: _labelled(
        "PackageName TargetUserName Workstation Status",
        "Authentication Package=PackageName, Logon Account=TargetUserName, Source Workstation=Workstation, "
        "Error Code=Status",
    ),
    4781: _labelled(
        f"OldTargetUserName NewTargetUserName TargetDomainName TargetSid {_SUBJECT} PrivilegeList",
        f"{_BY}, Security ID=TargetSid, Account Domain=TargetDomainName, Old Account Name=OldTargetUserName, "
        "New Account Name=NewTargetUserName, Privileges=PrivilegeList",
    ),
    4794: _labelled(f"{_SUBJECT} Workstation Status", f"{_BY}, Caller Workstation=Workstation, Status Code=Status"),
    5136: _labelled(
        f"{_DIRECTORY} AttributeLDAPDisplayName AttributeSyntaxOID AttributeValue OperationType",
        f"{_DIRECTORY_LABELS}, LDAP Display Name=AttributeLDAPDisplayName, Syntax (OID)=AttributeSyntaxOID, "
        f"Value=AttributeValue, Type=OperationType, {_CORRELATION}",
    ),
    5137: _labelled(_DIRECTORY, f"{_DIRECTORY_LABELS}, {_CORRELATION}"),
    5145: _labelled(
        f"{_SUBJECT} ObjectType IpAddress IpPort ShareName ShareLocalPath RelativeTargetName AccessMask AccessList",
        f"{_BY}, Object Type=ObjectType, Source Address=IpAddress, Source Port=IpPort, Share Name=ShareName, "
        "Share Path=ShareLocalPath, Relative Target Name=RelativeTargetName, Access Mask=AccessMask, "
        "Accesses=AccessList, Access Check Results",
    ),
}

_THREAT = _labelled(
    "ProductName ProductVersion DetectionID DetectionTime Unused Unused2 ThreatID ThreatName SeverityID SeverityName "
    "CategoryID CategoryName FWLink StatusCode StatusDescription State SourceID SourceName ProcessName DetectionUser "
    "Unused3 Path",
    "Name=ThreatName, ID=ThreatID, Severity=SeverityName, Category=CategoryName, Path=Path, Detection Origin, "
    "Detection Type, Detection Source=SourceName, User=DetectionUser, Process Name=ProcessName, Action",
)

# By Sigma's name for the channel, and the event's id.
LAYOUTS: dict[tuple[str, int], Layout] = {
    **{("sysmon", number): layout for number, layout in _SYSMON.items()},
    **{("security", number): layout for number, layout in _SECURITY.items()},
    **{("windefend", number): _THREAT for number in (1116, 1117, 1118, 1119)},
    ("windefend", 5007): _labelled(
        "ProductName ProductVersion OldValue NewValue", "Old value=OldValue, New value=NewValue"
    ),
    ("system", 104): Layout(("SubjectUserName", "SubjectDomainName", "Channel")),
    ("system", 7040): Layout(
        ("param1", "param2", "param3", "param4"),
        sentence=r"The start type of the (?P<param1>.{1,256}) service was changed from (?P<param2>[\w ]{1,32}) to "
        r"(?P<param3>[\w ]{1,32})",
    ),
    ("system", 7045): _labelled(
        "ServiceName ImagePath ServiceType StartType AccountName",
        "Service Name=ServiceName, Service File Name=ImagePath, Service Type=ServiceType, "
        "Service Start Type=StartType, Service Account=AccountName",
    ),
    ("powershell", 4103): Layout(
        ("ContextInfo", "UserData", "Payload"), sentence=r"(?P<Payload>.*)\sContext:\s(?P<ContextInfo>.*)"
    ),
    ("powershell", 4104): Layout(
        ("MessageNumber", "MessageTotal", "ScriptBlockText", "ScriptBlockId", "Path"),
        sentence=r"Creating Scriptblock text \((?P<MessageNumber>\d+) of (?P<MessageTotal>\d+)\):(?:\r?\n| )"
        r"(?P<ScriptBlockText>.*[^\r]|.*)(?:\r\n\r\n|\n\n| )ScriptBlock ID: (?P<ScriptBlockId>[\w-]{0,64})"
        r"(?:\s{1,4}Path: ?(?P<Path>[^\r\n]*))?",
    ),
    ("openssh", 4): Layout(("process", "payload"), sentence=r"(?P<process>[\w-]{1,32}): (?P<payload>.*)"),
    ("wmi", 5861): Layout(
        ("Namespace", "ESS", "CONSUMER", "PossibleCause"),
        sentence=r"Namespace = (?P<Namespace>[^;]*); Eventfilter = (?P<ESS>[^;]*); Consumer = (?P<CONSUMER>[^;]*); "
        r"PossibleCause = (?P<PossibleCause>.*)",
    ),
}
# These say all that is needed by being there.
NEED_NO_VALUES = frozenset({("security", 1102), ("system", 104)})
