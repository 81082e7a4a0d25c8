"""Which of Sigma's log sources a record belongs to."""

from typing import NamedTuple

from feature_spec.cache import cached
from feature_spec.rules.rule import LogSource

# The key under which a record names its log.
LOG = "@log"

_SYSMON_CATEGORIES = {
    "1": "process_creation",
    "2": "file_change",
    "3": "network_connection",
    "4": "sysmon_status",
    "5": "process_termination",
    "6": "driver_load",
    "7": "image_load",
    "8": "create_remote_thread",
    "9": "raw_access_thread raw_access_read",
    "10": "process_access",
    "11": "file_event file_create",
    "12": "registry_event registry_add registry_delete",
    "13": "registry_event registry_set",
    "14": "registry_event registry_rename",
    "15": "create_stream_hash",
    "16": "sysmon_status",
    "17": "pipe_created",
    "18": "pipe_created",
    "19": "wmi_event",
    "20": "wmi_event",
    "21": "wmi_event",
    "22": "dns_query",
    "23": "file_delete",
    "24": "clipboard_capture clipboard_change",
    "25": "process_tampering",
    "26": "file_delete file_delete_detected",
    "27": "file_block_executable",
    "28": "file_block_shredding",
    "29": "file_executable_detected",
    "255": "sysmon_error",
}
# By service and event id. Events of other formats have no service, and go by the Sysmon id that means the same.
_CATEGORIES = {
    **{(service, number): names for number, names in _SYSMON_CATEGORIES.items() for service in ("sysmon", "")},
    ("", "read"): "file_access",
    ("", "rename"): "file_rename",
    ("security", "4688"): "process_creation",
    ("powershell", "4103"): "ps_module",
    ("powershell", "4104"): "ps_script",
    ("", "4104"): "ps_script",
    ("powershell-classic", "400"): "ps_classic_start",
    ("powershell-classic", "600"): "ps_classic_provider_start",
    ("powershell-classic", "800"): "ps_classic_script",
}
CATEGORIES = frozenset(name for names in _CATEGORIES.values() for name in names.split())

_NAMED_AS_THEIR_CHANNELS = (
    "application application-experience applocker appmodel-runtime bitlocker bits-client capi2 "
    "certificateservicesclient-lifecycle-system diagnosis-scripted dns-client hyper-v-worker kernel-shimengine "
    "microsoft-servicebus-client ntfs ntlm openssh powershell security security-mitigations sense shell-core system "
    "taskscheduler terminalservices-localsessionmanager vhdmp"
)
# By channel, without `Microsoft-Windows-`. A name with no slash also stands for all of its channels, and for the
# provider, which is all that some exports give.
_WINDOWS_SERVICES = {name: name for name in _NAMED_AS_THEIR_CHANNELS.split()} | {
    "appxdeploymentserver": "appxdeployment-server",
    "appxpackaging": "appxpackaging-om",
    "codeintegrity": "codeintegrity-operational",
    "dhcp-server": "dhcp",
    "dns client events": "dns-client",
    "dns server": "dns-server",
    "dns-server-service": "dns-server",
    "dns-server/analytical": "dns-server-analytic",
    "dnsserver/analytical": "dns-server-analytic",
    "dns-server/audit": "dns-server-audit",
    "dnsserver/audit": "dns-server-audit",
    "driverframeworks-usermode": "driver-framework",
    "esent": "application",
    "kernel-eventtracing": "kernel-event-tracing",
    "ldap-client": "ldap",
    "lsa": "lsa-server",
    "microsoft-iis-configuration": "iis-configuration",
    "msexchange management": "msexchange-management",
    "powershellcore": "powershell",
    "printservice/admin": "printservice-admin",
    "printservice/operational": "printservice-operational",
    "security-auditing": "security",
    "service control manager": "system",
    "smbclient/connectivity": "smbclient-connectivity",
    "smbclient/security": "smbclient-security",
    "smbserver/connectivity": "smbserver-connectivity",
    "windows defender": "windefend",
    "windows firewall with advanced security": "firewall-as",
    "windows powershell": "powershell-classic",
    "wmi-activity": "wmi",
}
# Where an export names no channel, or only the provider that these share.
_SERVICE_OF_ID = {104: "system", 4103: "powershell", 4104: "powershell", 7045: "system"}

# The programs whose syslog lines each service stands for. `syslog` is all of them.
_LINUX_SERVICES = {
    "sshd": "sshd sshd-session",
    "sudo": "sudo",
    "cron": "cron crond crontab anacron",
    "clamav": "clamd clamav clamscan clamonacc freshclam",
    "vsftpd": "vsftpd",
    "guacamole": "guacd guacamole",
    "auth": "sshd sshd-session sudo su login pkexec polkitd passwd useradd usermod userdel groupadd systemd-logind",
}
SYSLOG = "syslog"


class Log(NamedTuple):
    """Where a record is from. `event` is a Windows event id, or the program that wrote a line of syslog."""

    product: str
    service: str = ""
    event: str = ""
    channel: str = ""

    @property
    def name(self) -> str:
        """As a record gives it under `LOG`."""
        return "|".join(self)

    @property
    def categories(self) -> list[str]:
        """Sigma's categories for its records."""
        return _CATEGORIES.get((self.service, self.event), "").split()

    def is_in(self, source: LogSource) -> bool:
        """Whether a rule with this log source is about its records."""
        services = ["", self.service, self.channel]
        if self.service == SYSLOG:
            services += [self.event, *(name for name, tags in _LINUX_SERVICES.items() if self.event in tags.split())]
        # Keywords for all of Linux are written for lines of a log. A command's words are another kind of text.
        if source == LogSource("linux") and self.service != SYSLOG:
            return self.product == "linux" and self.categories == ["process_creation"]
        is_of_product = source.product in ("", self.product)
        return is_of_product and source.service in services and source.category in ("", *self.categories)


@cached(256)
def log_named(name: str) -> Log:
    """Undo `Log.name`."""
    return Log(*name.split("|")[: len(Log._fields)])


def windows_log(channel: str, number: int) -> Log:
    """The log of a Windows event, or of one from Sysmon for Linux."""
    channel = channel.strip().lower()[:128]
    short = channel.removeprefix("microsoft-windows-")
    if "sysmon" in channel or (not channel and number < 256):
        return Log("linux" if "linux" in channel else "windows", "sysmon", str(number), channel)
    if short in ("", "eventlog"):
        service = _SERVICE_OF_ID.get(number, "security")
    elif short.startswith("mssql"):  # SQL Server's provider is named after its instance.
        service = "application"
    else:
        service = _WINDOWS_SERVICES.get(short) or _WINDOWS_SERVICES.get(short.partition("/")[0], channel)
    return Log("windows", service, str(number), channel)


def why_never_read(source: LogSource) -> str:
    """Why no record can be of this log source, or nothing if one can."""
    if source.product not in ("", "windows", "linux"):
        return f"Vedette reads no logs of the product {source.product}"
    if source.category and source.category not in CATEGORIES:
        return f"Vedette reads no logs of the category {source.category}"
    is_known = source.service in ("", "sysmon", "auditd", SYSLOG, *_WINDOWS_SERVICES.values(), *_LINUX_SERVICES)
    if is_known or source.product == "linux" or (source.product and not set("/ ").isdisjoint(source.service)):
        return ""
    return f"the service {source.service} is unknown; for a Windows channel, give its full name as the service"
