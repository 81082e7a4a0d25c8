"""Windows records beyond processes, files and connections: scripts, services, tasks, accounts, the directory, Defender.

Each reader gives an event's kind, target and detail, or None for a record that is only routine.
"""

import html
import re
from collections.abc import Callable

from feature_spec.event import NO_FILE, Kind
from feature_spec.reading.values import present

Act = tuple[Kind, str, str]
# Among a record's values, the name of the PID of the process that logged it.
WRITER = "writerprocessid"


class Values:
    """A record's values, with nothing for one that is missing or only a placeholder."""

    def __init__(self, look_up: Callable[[str], str | None]) -> None:
        self._look_up = look_up

    def __getitem__(self, name: str) -> str:
        value = present((self._look_up(name) or "").strip())
        # Windows' own code for a value that is not set.
        return "" if value == "%%1793" else value

    def as_given(self, name: str) -> str:
        """With the spaces at its ends, which matter where parts are joined."""
        return self._look_up(name) or ""


ActReader = Callable[[Values], Act | None]

_TASK_ACTION = re.compile(r"<(Command|Arguments|ClassId)>([^<]*)<")
_CONSUMER_COMMAND = re.compile(
    r'(?:CommandLineTemplate|ExecutablePath|ScriptText|ScriptFileName) = "((?:[^"\\]|\\.)*)"'
)
_NTDS_COPY = re.compile(r"^[a-z]:\\.{0,260}\\ntds\.dit$", re.IGNORECASE | re.MULTILINE)
_SQL_OF_NOTE = re.compile(
    r"^statement:\s*((?:(?:alter|drop) (?:server|database) audit|alter server role) [\w\s\[\]().=\\$-]{1,200}?)"
    r"\s*(?:^\w+:|;|\Z)",
    re.IGNORECASE | re.MULTILINE,
)
# The rights that DCSync needs: DS-Replication-Get-Changes, -All and -In-Filtered-Set.
_REPLICATION = re.compile(r"1131f6a[ad]-9c07-11d1|89e95b76-444d-4c62|replicating directory changes", re.IGNORECASE)
# The SAM's bits for an account, which are not those of userAccountControl.
_ACCOUNT_FLAGS = {
    0x4: "password not required",
    0x200: "password never expires",
    0x800: "reversible encryption",
    0x2000: "trusted for delegation",
    0x8000: "DES keys only",
    0x10000: "no preauthentication",
    0x40000: "trusted to authenticate for delegation",
}
_ROUTINE_PIPES = frozenset({"lsarpc", "samr", "netlogon", "srvsvc", "wkssvc", "spoolss", "netdfs", "msftewds"})
# Message text gives a SID by its name.
_ANONYMOUS = ("S-1-5-7", "ANONYMOUS LOGON", "NT AUTHORITY\\ANONYMOUS LOGON")
_WRITES = 0x6
_RC4 = "0x17"
_VALUE_DELETED = ("%%14675", "value deleted")
_AUDIT_CHANGES = {"%%8448": "success removed", "%%8449": "success added", "%%8450": "failure removed"}
_AUDIT_CHANGES |= {"%%8451": "failure added"}


def _worded(kind: Kind, target: str, detail: str = "") -> ActReader:
    """A reader that only puts values into two templates."""
    return lambda values: (kind, target.format_map(values), detail.format_map(values).strip())


def _script_block(values: Values) -> Act | None:
    text = values.as_given("scriptblocktext")
    return ("script_block", values["path"] or NO_FILE, text) if text else None


def _log_cleared(values: Values) -> Act | None:
    """Some shippers keep the log's name only in the message. `Channel` is then that of the record itself."""
    named = re.match("The (.{1,200}) log file was cleared", values["message"])
    return "log_clear", named[1] if named else values["channel"], ""


def _task(values: Values) -> Act | None:
    return "task_create", values["taskname"], task_commands(values["taskcontent"] or values["taskcontentnew"])


def task_commands(content: str) -> str:
    """What a scheduled task's XML says that it runs."""
    # Some shippers leave the task's XML escaped.
    content = content if "<" in content else html.unescape(content)
    parts = (("; " if tag != "Arguments" else " ") + html.unescape(text) for tag, text in _TASK_ACTION.findall(content))
    return "".join(parts).removeprefix("; ")


def _service_start(values: Values) -> Act | None:
    """The message has only the name that is shown to people."""
    return "setting_change", f"start of the service {values['param4'] or values['param1']}", values["param3"]


def _wmi(what: str, name: str, body: str) -> ActReader:
    def read(values: Values) -> Act | None:
        if values["operation"].lower() == "deleted":
            return None
        return "wmi_subscription", f"{what} {_unquoted(values[name])}", _unquoted(values[body])

    return read


def _wmi_binding(values: Values) -> Act | None:
    commands = wmi_commands(values["possiblecause"])
    return ("wmi_subscription", f"consumer {values['consumer']}", commands) if commands else None


def wmi_commands(definition: str) -> str:
    """What a WMI consumer's definition says that it runs."""
    return "; ".join(map(_unquoted, _CONSUMER_COMMAND.findall(definition)))


def _unquoted(text: str) -> str:
    """WMI's values come as quoted strings with escapes."""
    return re.sub(r'\\(["\\])', r"\1", text[1:-1] if text.startswith('"') and text.endswith('"') else text)


def _account_changed(values: Values) -> Act | None:
    turned_on = _mask(values["newuacvalue"]) & ~_mask(values["olduacvalue"])
    changes = [words for bit, words in _ACCOUNT_FLAGS.items() if turned_on & bit]
    # A new account's first change turns on all its flags at once.
    changes = changes if _mask(values["olduacvalue"]) else []
    for name, words in (
        ("sidhistory", "SID history"),
        ("allowedtodelegateto", "may delegate to"),
        ("serviceprincipalnames", "service names"),
    ):
        if values[name]:
            changes.append(f"{words} {' '.join(values[name].split())}")
    if values["subjectusersid"] in _ANONYMOUS and values["passwordlastset"] and values["targetusername"].endswith("$"):
        changes.append("password set anonymously")
    detail = f"{', '.join(changes)} by {values['subjectusername']}"
    return ("account_change", values["targetusername"], detail) if changes else None


def _member_added(values: Values) -> Act | None:
    member = values["membername"].partition(",")[0].removeprefix("CN=") or values["membersid"]
    # The group's SID says what it is in any language.
    return "group_change", f"{values['targetusername']} ({values['targetsid']})", f"added {member}"


def _directory_access(values: Values) -> Act | None:
    by = f"by {values['subjectusername']}"
    if _REPLICATION.search(values["properties"]):
        # Domain controllers replicate all day, under their machine accounts.
        is_routine = values["subjectusername"].endswith("$") or values["subjectusersid"] == "S-1-5-18"
        return None if is_routine else ("directory_access", "replication", by)
    return ("directory_access", "backup key", by) if "BCKUPKEY" in values["objectname"] else None


def _directory_change(values: Values) -> Act | None:
    if values["operationtype"].lower() in _VALUE_DELETED:
        return None
    # The value is left out, since it may be a password.
    what = f"{values['attributeldapdisplayname']} of {values['objectclass']}"
    return "directory_change", values["objectdn"], f"set {what} by {values['subjectusername']}"


def _share_access(values: Values) -> Act | None:
    share, name = values["sharename"].rpartition("\\")[2], values["relativetargetname"]
    is_write = bool(_mask(values["accessmask"]) & _WRITES)
    if not share.endswith("$") or name.lower() in _ROUTINE_PIPES:
        return None
    return "share_access", f"{share}\\{name}", f"{'write' if is_write else 'read'} from {values['ipaddress']}"


def _credentials_used(values: Values) -> Act | None:
    return "logon_elsewhere", target_account(values), f"for {values['targetservername'] or 'localhost'}"


def target_account(values: Values) -> str:
    """The account that a record is about."""
    name = values["targetusername"]
    return name and "\\".join(filter(None, (values["targetdomainname"], name)))


def _first_ticket(values: Values) -> Act | None:
    if values["preauthtype"] != "0" or _mask(values["status"]):
        return None
    return "ticket_request", values["targetusername"], f"no preauthentication, {_cipher(values)}"


def _service_ticket(values: Values) -> Act | None:
    service = values["servicename"]
    if _cipher(values) != "RC4" or service.endswith("$") or service.lower() == "krbtgt":
        return None
    return "ticket_request", service, "service ticket, RC4"


def _cipher(values: Values) -> str:
    cipher = values["ticketencryptiontype"]
    return "RC4" if _mask(cipher) == _mask(_RC4) else f"cipher {cipher}"


def _audit_policy(values: Values) -> Act | None:
    given = values["auditpolicychanges"].lower().split(",")
    changes = ", ".join(_AUDIT_CHANGES.get(one.strip(), one.strip()) for one in given)
    return "setting_change", "audit policy", f"{changes} for {values['subcategoryguid']} by {values['subjectusername']}"


def _database_copy(values: Values) -> Act | None:
    """ESENT's own record of the copy that `ntdsutil` makes of the directory."""
    found = _NTDS_COPY.search(values["data"]) if values["providername"].upper() == "ESENT" else None
    return ("file_create", found[0], "") if found else None


def _sql_option(values: Values) -> Act | None:
    parts = values["data"].split("\n")
    return ("setting_change", f"SQL Server {parts[0]}", parts[2]) if len(parts) == 3 else None


def _sql_statement(values: Values) -> Act | None:
    """Only these statements are kept. Others may hold data."""
    found = _SQL_OF_NOTE.search(values["data"])
    return ("setting_change", "SQL Server statement", " ".join(found[1].split())) if found else None


def _firewall_setting(values: Values) -> Act | None:
    is_off = values["settingtype"] == "1" and values["settingvalue"] and not values["settingvalue"].strip("0")
    return ("setting_change", "firewall", f"turned off for the profiles {values['profiles']}") if is_off else None


def _mask(text: str) -> int:
    return int(text, 16) if re.fullmatch(r"0[xX][0-9a-fA-F]{1,16}", text) else 0


_ACCOUNT = "{targetusername}"
_THREAT = _worded("malware_detection", "{threatname}", "{path}")
_DNS_PLUGIN = _worded("setting_change", "DNS server plug-in", "{param1}")

# By Sigma's name for the channel, and the event's id.
ACT_READERS: dict[tuple[str, int], ActReader] = {
    ("powershell", 4104): _script_block,
    ("system", 104): _log_cleared,
    ("system", 7040): _service_start,
    ("system", 7045): _worded("service_install", "{servicename}", "{imagepath}"),
    ("security", 1102): _worded("log_clear", "Security"),
    ("security", 4648): _credentials_used,
    ("security", 4662): _directory_access,
    ("security", 4697): _worded("service_install", "{servicename}", "{servicefilename}"),
    ("security", 4698): _task,
    ("security", 4702): _task,
    ("security", 4704): _worded("account_change", "{targetsid}", "given the right {privilegelist}"),
    ("security", 4706): _worded("setting_change", "domain trust", "{domainname}"),
    ("security", 4719): _audit_policy,
    ("security", 4720): _worded("account_change", _ACCOUNT, "user created"),
    ("security", 4722): _worded("account_change", _ACCOUNT, "enabled ({targetsid})"),
    ("security", 4728): _member_added,
    ("security", 4732): _member_added,
    ("security", 4738): _account_changed,
    ("security", 4741): _worded("account_change", _ACCOUNT, "computer created {privilegelist}"),
    ("security", 4742): _account_changed,
    ("security", 4756): _member_added,
    ("security", 4765): _worded("account_change", _ACCOUNT, "SID history {sourcesid}"),
    ("security", 4768): _first_ticket,
    ("security", 4769): _service_ticket,
    ("security", 4781): _worded("account_change", "{newtargetusername}", "renamed from {oldtargetusername}"),
    ("security", 4794): _worded("setting_change", "restore mode password", "set by {subjectusername}"),
    ("security", 4876): _worded("setting_change", "certificate authority", "backed up by {subjectusername}"),
    ("security", 4882): _worded("setting_change", "certificate authority", "permissions set by {subjectusername}"),
    ("security", 4885): _worded("setting_change", "certificate authority", "auditing set to {auditfilter}"),
    ("security", 5136): _directory_change,
    ("security", 5137): _worded("directory_change", "{objectdn}", "created {objectclass} by {subjectusername}"),
    ("security", 5145): _share_access,
    ("sysmon", 6): _worded("driver_load", "{imageloaded}", "signed {signed}, {signaturestatus}"),
    ("sysmon", 19): _wmi("filter", "name", "query"),
    ("sysmon", 20): _wmi("consumer", "name", "destination"),
    ("sysmon", 21): _wmi("binding", "consumer", "filter"),
    ("wmi", 5861): _wmi_binding,
    ("windefend", 1006): _THREAT,
    ("windefend", 1015): _THREAT,
    ("windefend", 1116): _THREAT,
    ("windefend", 1117): _THREAT,
    ("windefend", 1118): _THREAT,
    ("windefend", 1119): _THREAT,
    ("windefend", 5001): _worded("setting_change", "Defender", "real-time protection turned off"),
    ("windefend", 5007): _worded("setting_change", "Defender", "{newvalue}"),
    ("windefend", 5010): _worded("setting_change", "Defender", "scanning for spyware turned off"),
    ("windefend", 5012): _worded("setting_change", "Defender", "scanning for viruses turned off"),
    ("windefend", 5013): _worded("setting_change", "Defender", "tamper protection blocked {value}"),
    ("application", 325): _database_copy,
    ("application", 15457): _sql_option,
    ("application", 33205): _sql_statement,
    ("firewall-as", 2003): _firewall_setting,
    ("firewall-as", 2082): _firewall_setting,
    ("dns-server", 150): _DNS_PLUGIN,
    ("dns-server", 770): _DNS_PLUGIN,
}
