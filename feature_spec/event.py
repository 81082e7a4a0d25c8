"""The one event type. Vendors' field names end before it."""

from typing import Literal

import msgspec

from feature_spec.day import DAY_SECONDS
from feature_spec.overview import Overview

Kind = Literal[
    "process_start",
    "process_exit",
    "file_create",
    "file_write",
    "file_read",
    "file_rename",
    "file_delete",
    "registry_set",
    "registry_create",
    "registry_delete",
    "network_connect",
    "dns_query",
    "module_load",
    "process_access",
    "process_inject",
    "pipe_create",
    "pipe_connect",
    "driver_load",
    "script_block",
    "service_install",
    "task_create",
    "wmi_subscription",
    "log_clear",
    "account_change",
    "group_change",
    "directory_access",
    "directory_change",
    "share_access",
    "ticket_request",
    "logon",
    "logon_failure",
    "logon_elsewhere",
    "malware_detection",
    "setting_change",
    "api_call",
    "behaviour",
    "signature",
    "record",
    "other",
]

# On Windows, Sysmon names a process by its GUID, and the Security log by its PID.
Sensor = Literal["guid", "pid"]
Staged = Literal["", "path", "command"]
Installs = Literal["", "installer", "installed"]

FILE_CHANGES = frozenset({"file_create", "file_write", "file_rename", "file_delete"})
# The kinds of event whose detail is code: a script, or what a service, task or WMI consumer runs.
CODE_KINDS = frozenset({"script_block", "service_install", "task_create", "wmi_subscription"})
# The target of a script that was typed or passed in.
NO_FILE = "no file"
# The detail of a `file_create` that replaced the content of an older file.
OVERWRITTEN = "overwritten"
# The detail of an event of kind "other" whose target is the PID of a copy that the process made of itself.
FORKED = "forked"
# The end of a command line that is known only in part.
CUT = "…"

# A colon cannot occur in a host name, so these never meet a real host's process table.
RECORDING_SCOPE = "recording:"
TASK_SCOPE = "task:"
# The start of the uid of a stand-in, which takes the records that name an account but no process.
STAND_IN = "account:"
_STAND_IN_SECONDS = 3600
# In the name of the stand-in that takes one source's logons, before that source.
FROM = " from "


class Event(msgspec.Struct, gc=False, omit_defaults=True):
    """One thing that one process did. docs/formats.md says what `target` and `detail` hold for each kind."""

    kind: Kind
    time: float
    host: str = ""
    # The process's id within its host's table, as the sensor gave it: a GUID, for example.
    uid: str = ""
    pid: int | None = None
    image: str = ""
    target: str = ""
    detail: str = ""
    command_line: str = ""
    original_name: str = ""
    user: str = ""
    parent_uid: str = ""
    parent_pid: int | None = None
    parent_image: str = ""
    parent_command_line: str = ""
    # The provenance event type, such as EVENT_READ. Only provenance sensors give one.
    operation: str = ""
    # The program's file hashes in lower case and name order, such as "md5=…,sha256=…". On a process start only.
    hashes: str = ""
    # The id of the container that the process runs in, and whether it has a terminal. On a process start only.
    container: str = ""
    has_terminal: bool = False
    # Who sent the event, when that is not the host which it names. Set by the transport, never by the record.
    reporter: str = ""
    # In a sandbox: what the sample did not choose, and so is no evidence. That is the program's path or, on a process
    # start, the whole command too.
    staged: Staged = ""
    # On a process start in a sandbox: who acts, where the whole run shows that the sample installs a product.
    installs: Installs = ""
    # For a script that was logged in parts: its id, a space, and this part's number.
    part: str = ""
    # The fields that rules ask for, under Sigma's names. None where the event itself must give them. A record that
    # names no log only adds to those.
    record: dict[str, str] | None = None
    # For an injection: the process that it went into.
    target_pid: int | None = None
    # The parent's parent. It ties in a parent that has no start in the log, as a fork that never called exec has not.
    grandparent_uid: str = ""
    # For a sandbox's signature: its level, its id and any ATT&CK ids, with spaces between them.
    signature: str = ""
    # Where the input holds it: the line of a text, and the record's own number or else its place. Set by the reader.
    line: int = 0
    record_id: int = 0
    # The host's id for a logon session: the one that a logon began, or that a process was started in.
    session: str = ""
    # On Sysmon's start or connection: how far the log's stamp is ahead of Sysmon's own, if that is many minutes.
    log_ahead: float = 0.0
    # For a logon: the other computer's address, and its name. See `feature_spec.reading.logons`. For a connection: the
    # host's own address.
    address: str = ""
    computer: str = ""


class Sample(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a sandbox was asked to run."""

    task: str
    sandbox: str
    name: str = ""
    sha256: str = ""
    link: str = ""


class Report(msgspec.Struct):
    """One finished sandbox run. Its events are the sample's doing, and `main` is the start of its first process."""

    sample: Sample
    time: float
    events: list[Event]
    main: Event | None = None
    whole_report_facts: dict[str, float] = {}
    overview: Overview = msgspec.field(default_factory=Overview)

    @property
    def scope(self) -> str:
        """The name that stands for a host in the report's events."""
        return TASK_SCOPE + self.sample.task


def without_place(event: Event) -> Event:
    """The event apart from the input that it came in: where it stood there, and what rules keep of that record."""
    return msgspec.structs.replace(event, line=0, record_id=0, record=None, log_ahead=0.0)


def names_a_host(scope: str) -> bool:
    """Whether a scope is a real host, rather than a recording or a sandbox task."""
    return not scope.startswith((RECORDING_SCOPE, TASK_SCOPE))


def stand_in_uid(name: str, time: float) -> str:
    """An account has a new stand-in each hour, so that the acts of months do not add up. A source has one a day."""
    return f"{STAND_IN}{name.lower()[:160]}:{int(time // (DAY_SECONDS if FROM in name else _STAND_IN_SECONDS))}"


def stand_in_name(uid: str) -> str:
    """The name that `stand_in_uid` was given."""
    return uid.removeprefix(STAND_IN).rpartition(":")[0]


def base_name(path: str) -> str:
    """The last part of a Windows or POSIX path."""
    return path.rpartition("\\")[2].rpartition("/")[2]


def arguments_of(command: str) -> str:
    """A command line without its first word, which may be in quotes."""
    command = command.lstrip()
    return (command[1:].partition('"') if command.startswith('"') else command.partition(" "))[2].strip()


def program_name(image: str) -> str:
    """A program's file name in lower case, without `.exe`."""
    return base_name(image).lower().removesuffix(".exe")
