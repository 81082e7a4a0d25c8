"""The Windows calls that capemon and Cuckoo's monitor log, and what is kept of each.

A report holds up to millions of calls, so each is boiled down as it is parsed. `hooked_calls` then reads what is left.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from feature_spec.cache import cached
from feature_spec.formats.sandbox.report_values import number_in, time_or
from feature_spec.reading.values import text_of
from feature_spec.sandbox.knowledge import path_tags, search_tags

# What a call is for, its time, whether it succeeded, and then the values of its hook's arguments.
Call = tuple[Any, ...]
UNREADABLE: Call = ("unreadable", 0.0, False)

# What rundll32 and regsvr32 say when they cannot load a library, or find no such function in it.
_LIBRARY_ERRORS = ("Missing entry", "Error loading", "problem starting", "failed to load", "was loaded but the entry")
_EXECUTABLE_PAGES = 0xF0
_RENAME_CLASSES, _DELETE_CLASSES = ("10", "65"), ("13", "64")


class Hook(NamedTuple):
    """How to read one call."""

    purpose: str
    # For each value: Cuckoo's names for it, and CAPE's in lower case. `@` marks a key of the call itself.
    arguments: tuple[tuple[str, ...], ...]
    # One of the first so many values must be there, or the call is not understood.
    needs: int
    # Whether an attempt that failed tells something too.
    when_failed: bool
    # Says whether the call is worth keeping. It may cut the values down.
    keeps: Callable[[list[str], bool], bool] | None


def is_own_handle(handle: str) -> bool:
    """Whether it is one of the constants by which a process or a thread names itself."""
    return (number_in(handle) or 0) & 0xFFFFFFFE == 0xFFFFFFFE


def _opens(values: list[str], succeeded: bool) -> bool:
    return succeeded or bool(search_tags(values[0]))


def _is_telling(values: list[str], _: bool) -> bool:
    return any(map(search_tags, filter(None, values)))


def _lists(values: list[str], _: bool) -> bool:
    return "personal" in path_tags(values[0]) or bool(search_tags(values[0]))


def _writes(values: list[str], _: bool) -> bool:
    values[2] = "MZ" if values[2].startswith("MZ") else ""
    return True


def _renames_or_deletes(values: list[str], _: bool) -> bool:
    kind = str(number_in(values[2]))
    values[2] = "rename" if kind in _RENAME_CLASSES else "delete" if kind in _DELETE_CLASSES else ""
    return bool(values[2])


def _is_elsewhere(values: list[str], _: bool) -> bool:
    return not is_own_handle(values[1])


def _writes_elsewhere(values: list[str], succeeded: bool) -> bool:
    return _is_elsewhere(values, succeeded) and _writes(values, succeeded)


def _makes_code(values: list[str], _: bool) -> bool:
    return bool((number_in(values[2]) or 0) & _EXECUTABLE_PAGES)


def _makes_code_elsewhere(values: list[str], succeeded: bool) -> bool:
    return _is_elsewhere(values, succeeded) and _makes_code(values, succeeded)


def _refuses_library(values: list[str], _: bool) -> bool:
    return any(words in values[0] for words in _LIBRARY_ERRORS)


def _sleeps_long(values: list[str], _: bool) -> bool:
    return 60_000 <= (number_in(values[0]) or 0) < 0x7FFFFFFF


def _is_typing_key(values: list[str], _: bool) -> bool:
    return 0x30 <= (number_in(values[0]) or 0) <= 0x5A


def _is_scheduler(values: list[str], _: bool) -> bool:
    return values[0].strip("{").lower().startswith(("0f87369f-a4e5", "148bd52a-a2ab"))


def _is_named(values: list[str], _: bool) -> bool:
    return bool(values[0])


_PATH = "filepath|filename|handlename"
_FILE = "file_handle|filehandle"
_KEY = "regkey|fullname|objectattributes"
_PID = "process_identifier|processid|processidentifier"
_PROCESS = "process_handle|processhandle"
_THREAD = "thread_handle|threadhandle"
_IMAGE = "filepath|imagepathname|applicationname|imagepath|filename"
_OLD, _NEW = "oldfilepath|existingfilename", "newfilepath|newfilename"
_SERVICE = "service_name|servicename"
_RESULT = "@return_value|@return"
_CALLERS = "@caller @parentcaller"

# A name stands for its forms that end in A and W too. In the arguments, `;` follows those of which one is needed, and
# a leading `!` says that a failed call counts.
_TABLE: list[tuple[str, str, str, Callable[[list[str], bool], bool] | None]] = [
    (
        "NtCreateFile",
        "create",
        f"!{_PATH}; {_FILE} create_disposition|createdisposition create_options status_info existedbefore",
        _opens,
    ),
    ("NtOpenFile", "open", f"!{_PATH}; {_FILE} open_options", _opens),
    ("NtWriteFile", "write", f"{_PATH} {_FILE}; buffer", _writes),
    ("NtReadFile", "read", f"{_PATH} {_FILE};", None),
    (
        "NtSetInformationFile",
        "set_information",
        f"handlename|filepath {_FILE}; information_class|fileinformationclass filename fileinformation",
        _renames_or_deletes,
    ),
    ("DeleteFile NtDeleteFile", "delete", f"{_PATH};", None),
    ("CopyFile CopyFileEx", "copy", f"!{_OLD} {_NEW};", None),
    ("MoveFile MoveFileEx MoveFileWithProgress MoveFileWithProgressTransacted", "move", f"{_OLD}; {_NEW}", None),
    ("FindFirstFile FindFirstFileEx NtQueryDirectoryFile", "list", f"!{_PATH}|dirpath", _lists),
    (
        "NtQueryAttributesFile NtQueryFullAttributesFile GetFileAttributes GetFileAttributesEx",
        "seek",
        f"!{_PATH}",
        _is_telling,
    ),
    ("RegOpenKeyEx NtOpenKey NtOpenKeyEx RegQueryValueEx NtQueryValueKey", "seek", f"!{_KEY}", _is_telling),
    ("LdrGetDllHandle", "seek", "!module_name|filename", _is_telling),
    ("FindWindow FindWindowEx", "seek", "!class_name|classname window_name|windowname", _is_telling),
    ("NtOpenMutant", "seek", "!mutant_name|mutexname", _is_telling),
    ("RegSetValueEx NtSetValueKey", "set_value", f"{_KEY}; value|buffer", None),
    ("RegCreateKeyEx NtCreateKey", "create_key", f"{_KEY}; disposition", None),
    ("RegDeleteValue RegDeleteKey NtDeleteKey NtDeleteValueKey", "registry_delete", _KEY, _is_named),
    ("LdrLoadDll LoadLibraryEx", "load", "module_name|filename|lplibfilename;", None),
    ("NtCreateMutant", "mutex", "mutant_name|mutexname", _is_named),
    ("NtCreateNamedPipeFile", "pipe", "pipename|filepath", _is_named),
    # Processes and threads.
    (
        "CreateProcessInternal CreateProcess CreateProcessAsUser CreateProcessWithLogon CreateProcessWithToken"
        " NtCreateUserProcess RtlCreateUserProcess NtCreateProcess NtCreateProcessEx",
        "spawn",
        f"{_PID} {_PROCESS} command_line|commandline {_IMAGE}; {_THREAD}",
        None,
    ),
    ("ShellExecuteEx", "shell", "filepath_r|filepath; parameters", None),
    ("Process32First Process32Next", "name_process", f"{_PID}; process_name|processname", None),
    ("NtOpenProcess", "open_process", f"{_PID}; {_PROCESS} desired_access|desiredaccess processname", None),
    ("NtOpenThread NtGetContextThread NtSuspendThread", "open_thread", f"{_PID} {_THREAD}", _is_named),
    ("NtDuplicateObject", "duplicate", "source_handle|sourcehandle target_handle|targethandle", None),
    (
        "WriteProcessMemory NtWriteVirtualMemory NtWow64WriteVirtualMemory64",
        "write_memory",
        f"{_PID} {_PROCESS}; buffer",
        _writes_elsewhere,
    ),
    (
        "NtAllocateVirtualMemory NtAllocateVirtualMemoryEx VirtualAllocEx",
        "allocate",
        f"{_PID} {_PROCESS}; protection base_address|baseaddress region_size|regionsize",
        _makes_code,
    ),
    (
        "NtProtectVirtualMemory VirtualProtectEx",
        "make_code",
        f"{_PID} {_PROCESS}; protection|newaccessprotection",
        _makes_code_elsewhere,
    ),
    (
        "NtMapViewOfSection NtMapViewOfSectionEx",
        "map_code",
        f"{_PID} {_PROCESS}; win32_protect|win32protect",
        _makes_code_elsewhere,
    ),
    ("NtUnmapViewOfSection NtUnmapViewOfSectionEx", "unmap", f"!{_PID} {_PROCESS};", _is_elsewhere),
    (
        "CreateRemoteThread CreateRemoteThreadEx NtCreateThreadEx RtlCreateUserThread",
        "thread",
        f"{_PID} {_PROCESS}; module|modulename",
        _is_elsewhere,
    ),
    ("NtCreateThread", "first_thread", f"{_PID} {_PROCESS};", _is_elsewhere),
    (
        "NtQueueApcThread NtQueueApcThreadEx NtQueueApcThreadEx2 QueueUserAPC",
        "apc",
        f"{_PID} {_THREAD};",
        _is_elsewhere,
    ),
    (
        "NtSetContextThread SetThreadContext Wow64SetThreadContext RtlWow64SetThreadContext",
        "context",
        f"{_PID} {_THREAD};",
        _is_elsewhere,
    ),
    ("NtTerminateProcess", "terminate", f"!{_PROCESS} status_code|exitcode", None),
    ("NtDelayExecution", "sleep", "!milliseconds", _sleeps_long),
    ("MessageBoxTimeout", "refused", "!text", _refuses_library),
    ("SetWindowsHookEx", "hook", "hook_identifier|hookidentifier; thread_identifier|threadid", None),
    ("GetAsyncKeyState", "keys", "!key_code|keycode", _is_typing_key),
    # Services, tasks and WMI.
    ("CreateService", "service", f"{_SERVICE}; binarypathname|filepath_r|filepath", None),
    ("OpenService", "open_service", f"!{_SERVICE}; service_handle|{_RESULT} desired_access|desiredaccess", None),
    ("ControlService", "control_service", f"!{_SERVICE} service_handle|servicehandle; control_code|controlcode", None),
    ("DeleteService", "delete_service", f"!{_SERVICE} service_handle|servicehandle;", None),
    ("CoCreateInstance CoCreateInstanceEx", "scheduler", "clsid|rclsid", _is_scheduler),
    (
        "IWbemServices_ExecQuery IWbemServices_ExecQueryAsync WMI_ExecQuery WMI_ExecQueryAsync",
        "wmi",
        "!query;",
        None,
    ),
    (
        "IWbemServices_ExecMethod IWbemServices_ExecMethodAsync WMI_ExecMethod WMI_ExecMethodAsync",
        "method",
        "class|objectpath; method|methodname inargs",
        None,
    ),
    # A guest often has no way out, and a connection that does not block fails at first, so every attempt counts.
    ("connect ConnectEx WSAConnect", "connect", f"!ip_address|ip; port {_CALLERS}", None),
    ("sendto WSASendTo", "connect", "!ip_address|ip; port", None),
    ("WSAConnectByName", "connect", f"!nodename; servicename {_CALLERS}", None),
    (
        "getaddrinfo GetAddrInfo GetAddrInfoEx gethostbyname DnsQuery_ DnsQuery_UTF8 DnsQueryEx",
        "look_up",
        "!hostname|nodename|name|queryname",
        _is_named,
    ),
    (
        "InternetConnect WinHttpConnect",
        "web_connect",
        f"!hostname|servername; port|serverport {_RESULT} service {_CALLERS}",
        None,
    ),
    (
        "HttpOpenRequest WinHttpOpenRequest",
        "web_request",
        f"!connect_handle|internethandle; path|objectname flags {_CALLERS}",
        None,
    ),
    (
        "InternetOpenUrl URLDownloadToFile URLDownloadToCacheFile",
        "fetch",
        f"!url; filepath|filename {_CALLERS}",
        None,
    ),
]


def _hook(purpose: str, arguments: str, keeps: Callable[[list[str], bool], bool] | None) -> Hook:
    needed, semicolon, _ = arguments.partition(";")
    names = tuple(tuple(one.split("|")) for one in arguments.lstrip("!").replace(";", "").split())
    return Hook(purpose, names, len(needed.split()) if semicolon else 0, arguments.startswith("!"), keeps)


_HOOKS = {
    name.lower(): _hook(purpose, arguments, keeps)
    for names, purpose, arguments, keeps in _TABLE
    for name in names.split()
}
_CRYPTO = Hook("crypto", (("@api",),), 0, False, None)
_WITH_OWN_VALUES = {purpose for _, purpose, arguments, _ in _TABLE if "@" in arguments} | {_CRYPTO.purpose}

ARGUMENT_NAMES = {name for hook in _HOOKS.values() for names in hook.arguments for name in names if name[0] != "@"}
CALL_KEYS = ("api", "return", "return_value", "caller", "parentcaller")


@cached(4096)
def hook_of(api: str) -> Hook | None:
    """The hook of a call, whatever the case of its name."""
    name = api.lower()
    if name.startswith(("crypt", "bcrypt", "ncrypt")):
        return _CRYPTO
    name = "nt" + name[2:] if name.startswith("zw") else name
    return _HOOKS.get(name) or (_HOOKS.get(name[:-1]) if name.endswith(("a", "w")) else None)


def condense(call: dict[str, Any], hook: Hook) -> Call | None:
    """What is worth keeping of a call, if anything."""
    succeeded = call.get("status", True) not in (False, None, "0", "false", "False")
    if not (succeeded or hook.when_failed):
        return None
    given = _by_name(call.get("arguments")) if hook is not _CRYPTO else {}
    if hook.purpose in _WITH_OWN_VALUES:
        given = given | {f"@{key}": call.get(key) for key in CALL_KEYS}
    values = []
    for names in hook.arguments:
        for name in names:
            value = given.get(name)
            if value is not None and value != "":
                values.append(value if type(value) is str and value.isascii() else _as_text(value))
                break
        else:
            values.append("")
    if hook.needs and not any(values[: hook.needs]):
        # A call that was given nothing is understood, and one whose arguments have other names is not.
        return None if any(name in given for names in hook.arguments[: hook.needs] for name in names) else UNREADABLE
    if hook.keeps and not hook.keeps(values, succeeded):
        return None
    return hook.purpose, time_or(call.get("time") or call.get("timestamp"), 0.0), succeeded, *values


def _by_name(arguments: object) -> dict[str, Any]:
    if isinstance(arguments, dict):
        return arguments
    if not isinstance(arguments, list):
        return {}
    try:
        return {entry["name"].lower(): entry["value"] for entry in arguments}
    except (AttributeError, KeyError, TypeError):
        return {text_of(one.get("name")).lower(): one.get("value") for one in arguments if isinstance(one, dict)}


def _as_text(value: object) -> str:
    if isinstance(value, dict):
        return text_of(value.get("CommandLine"))  # What WMI was asked to run.
    return " ".join(map(text_of, value)) if isinstance(value, list) else text_of(value)
