"""Sandbox runs, call by call, in the words of capemon or of Cuckoo's monitor."""

import json
from datetime import UTC, datetime

from agent.store.reports import ReportFilter
from agent.triage.samples.summaries import summaries
from tests.support.pipeline import Bench, decode

BEGAN = 1_780_000_000.0
HOME = "C:\\Users\\lab"
TEMP, ROAMING = f"{HOME}\\AppData\\Local\\Temp", f"{HOME}\\AppData\\Roaming"
SYSTEM = "C:\\Windows\\System32"
SAMPLE, SHA256 = f"{TEMP}\\sample.exe", "5a" * 32
RUN_KEY = "HKEY_CURRENT_USER\\Software\\Microsoft\\Windows\\CurrentVersion\\Run"
OWN = "0xffffffff"

# Cuckoo's names for CAPE's arguments, where they are not the same in lower case.
_CUCKOO = {
    "FileName": "filepath",
    "HandleName": "filepath",
    "FileHandle": "file_handle",
    "CreateDisposition": "create_disposition",
    "FileInformationClass": "information_class",
    "ExistingFileName": "oldfilepath",
    "NewFileName": "newfilepath",
    "FullName": "regkey",
    "ProcessId": "process_identifier",
    "ProcessIdentifier": "process_identifier",
    "ProcessName": "process_name",
    "ProcessHandle": "process_handle",
    "ThreadHandle": "thread_handle",
    "ThreadId": "thread_identifier",
    "DesiredAccess": "desired_access",
    "CommandLine": "command_line",
    "ApplicationName": "filepath",
    "Win32Protect": "win32_protect",
    "BaseAddress": "base_address",
    "RegionSize": "region_size",
    "ExitCode": "status_code",
    "HookIdentifier": "hook_identifier",
    "KeyCode": "key_code",
    "MutexName": "mutant_name",
    "ServiceName": "service_name",
    "BinaryPathName": "filepath_r",
    "ServerName": "hostname",
    "NodeName": "hostname",
    "ServerPort": "port",
    "InternetHandle": "connect_handle",
    "ip": "ip_address",
}


class Process:
    def __init__(self, run, pid, parent_pid, image, command):
        self.run, self.pid, self.parent_pid, self.image, self.command = run, pid, parent_pid, image, command
        self.began, self.calls = run.tick(), []
        self.handle, self.thread = hex(pid + 0x1000), hex(pid + 0x9000)
        self.call("LdrLoadDll", FileName="kernel32.dll")

    def call(self, api, ok=True, result=0, caller=0x401000, after=0.01, **arguments):
        self.calls.append((api, ok, result, caller, self.run.tick(after), arguments))
        return self

    def start(self, image, arguments="", watched=True):
        child = self.run.start(image, arguments, self.pid)
        if not watched:
            self.run.processes.remove(child)
        names = {"ProcessId": child.pid, "ProcessHandle": child.handle, "ThreadHandle": child.thread}
        self.call("CreateProcessInternalW", ApplicationName=image, CommandLine=child.command, **names)
        return child

    def open_process(self, other, access="0x1fffff"):
        return self.call("NtOpenProcess", ProcessIdentifier=other.pid, ProcessHandle=other.handle, DesiredAccess=access)

    def tamper(self, other, *steps):
        """capemon names the other process only by a handle in most of these."""
        pid = {"ProcessId": other.pid} if self.run.sandbox == "cuckoo" else {}
        process, thread = pid | {"ProcessHandle": other.handle}, pid | {"ThreadHandle": other.thread}
        calls = {
            "allocate": ("NtAllocateVirtualMemory", process | {"Protection": "0x00000040"}),
            "write": ("WriteProcessMemory", process | {"Buffer": "\\x90\\x90"}),
            "write_program": ("NtWriteVirtualMemory", process | {"Buffer": "MZ\\x90\\x00"}),
            "map": ("NtMapViewOfSection", process | {"Win32Protect": "0x00000020"}),
            "unmap": ("NtUnmapViewOfSection", process),
            "context": ("NtSetContextThread", thread),
            "apc": ("NtQueueApcThread", thread | {"ProcessId": other.pid}),
            "thread": ("CreateRemoteThread", process),
            "user_thread": ("RtlCreateUserThread", process),
        }
        for step in steps:
            self.call(calls[step][0], **calls[step][1])
        return self

    def open(self, path, ok=True, disposition=1):
        existed = {"ExistedBefore": "yes"} if self.run.sandbox == "cape" else {"status_info": 1}
        extra = existed if disposition in (1, 3) and ok else {}
        return self.call("NtCreateFile", ok, FileName=path, FileHandle="0x44", CreateDisposition=disposition, **extra)

    def _by_handle(self, path):
        return {"FileHandle": "0x44"} | ({"HandleName": path} if self.run.sandbox == "cape" else {})

    def read(self, path):
        return self.open(path).call("NtReadFile", **self._by_handle(path))

    def write(self, path, content="text", disposition=5):
        return self.open(path, disposition=disposition).call("NtWriteFile", Buffer=content, **self._by_handle(path))

    def copy(self, source, copy):
        return self.call("CopyFileW", ExistingFileName=source, NewFileName=copy)

    def delete(self, path):
        return self.call("DeleteFileW", FileName=path)

    def set_value(self, key, value):
        return self.call("RegSetValueExW", FullName=key, **{"Buffer" if self.run.sandbox == "cape" else "value": value})

    def connect(self, address, port, after=0.01):
        return self.call("connect", False, after=after, ip=address, port=port)

    def request(self, host, path, port=80, after=0.01, caller=0x401000):
        self.call("InternetConnectA", result=0xCC0008, after=after, caller=caller, ServerName=host, ServerPort=port)
        return self.call("HttpOpenRequestA", InternetHandle="0x00cc0008", Path=path)

    def exit(self, code="0x00000000"):
        return self.call("NtTerminateProcess", ProcessHandle=OWN, ExitCode=code)


class Run:
    def __init__(self, sandbox="cape", name="sample.exe", began=BEGAN, **more):
        self.sandbox, self.name, self.began, self.more = sandbox, name, began, more
        self.clock, self.processes, self.pids = began, [], 2000

    def tick(self, seconds=0.01):
        self.clock = round(self.clock + seconds, 3)
        return self.clock

    def start(self, image=SAMPLE, arguments="", parent_pid=900):
        self.pids += 4
        self.processes.append(Process(self, self.pids, parent_pid, image, f'"{image}" {arguments}'))
        return self.processes[-1]

    def resident(self, name="explorer.exe"):
        return self.start(
            f"C:\\Windows\\{name}" if name == "explorer.exe" else f"C:\\Windows\\sysnative\\{name}", "", 500
        )

    def drop(self, path, sha256="77" * 32, kind="PE32 executable"):
        place = {"guest_paths": [path]} if self.sandbox == "cape" else {"filepath": path}
        self.more.setdefault("dropped", []).append(place | {"sha256": sha256, "md5": sha256[:32], "type": kind})

    def document(self):
        info = {
            "id": 7,
            "started": self._time(self.began),
            "ended": self._time(self.clock),
            "machine": {"name": "win10-1"},
        }
        info["version"] = "2.4-CAPE" if self.sandbox == "cape" else "2.0.7"
        processes = [self._process(process) for process in self.processes]
        target = {"file": {"name": self.name, "sha256": SHA256}}
        return {"info": info, "target": target, "behavior": {"processes": processes}} | self.more

    def _time(self, time):
        stamp = datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S,%f")[:-3]
        return stamp if self.sandbox == "cape" else time

    def _process(self, one):
        calls = [self._call(*call) for call in one.calls]
        common = {"first_seen": self._time(one.began), "calls": calls}
        if self.sandbox == "cape":
            names = {"process_id": one.pid, "parent_id": one.parent_pid, "module_path": one.image}
            return common | names | {"environ": {"CommandLine": one.command}}
        return common | {"pid": one.pid, "ppid": one.parent_pid, "process_path": one.image, "command_line": one.command}

    def _call(self, api, ok, result, caller, time, arguments):
        if self.sandbox == "cape":
            listed = [{"name": name, "value": str(value)} for name, value in arguments.items()]
            call = {"api": api, "status": ok, "timestamp": self._time(time), "arguments": listed}
            return call | {"return": hex(result), "caller": hex(caller)}
        names = _CUCKOO | ({"FileName": "module_name"} if api.lower().startswith("ldr") else {})
        named = {names.get(name, name.lower()): value for name, value in arguments.items()}
        return {"api": api, "status": int(ok), "time": time, "return_value": result, "arguments": named}

    def bytes(self):
        return json.dumps(self.document()).encode()

    @property
    def report(self):
        return report_of(self.document())

    @property
    def behaviours(self):
        return [event.target for event in self.report.events if event.kind == "behaviour"]

    @property
    def summary(self):
        return judged(self.document())


def report_of(document):
    batch = decode(json.dumps(document).encode())
    assert not batch.rejected, batch.explanations
    (report,) = batch.reports
    return report


def listed(bench, **wanted):
    return list(summaries(bench.database, ReportFilter(**wanted)))


def judged(document):
    (summary,) = listed(Bench().feed(json.dumps(document).encode()))
    return summary


def implant(sandbox="cape", **options):
    """It hides a copy of itself, starts that at logon, hollows out svchost.exe, and calls home from there."""
    run, copy = Run(sandbox, **options), f"{ROAMING}\\Vq7\\kdhelp.exe"
    sample = run.start().call("NtCreateMutant", MutexName="Global\\vq7-once").copy(SAMPLE, copy)
    sample.call("NtCreateMutant", MutexName="Local\\SM0:2004:168:WilStaging_02").set_value(f"{RUN_KEY}\\Vq7", copy)
    run.drop(copy, SHA256)
    host = sample.start("C:\\Windows\\SysWOW64\\svchost.exe")
    sample.tamper(host, "unmap", "write_program", "context")
    host.request("gate.vq7.example", "/in.php?id=1").connect("203.0.113.9", 8443).request(
        "ctldl.windowsupdate.com", "/a"
    )
    run.resident("svchost.exe").request("updates.vendor.example", "/check").write("C:\\ProgramData\\Vendor\\a.exe")
    return run


def with_hash(run, number):
    run.more["target"] = {"file": {"name": run.name, "sha256": f"{number:064x}"}}
    return run


def harmless(number, *hosts):
    """Another sample for each number, and run that many seconds later. It asks each host for a page."""
    run = with_hash(Run(name="tool.exe", began=BEGAN + number), number)
    sample = run.start().write(f"{HOME}\\notes.txt")
    for host in hosts:
        sample.request(host, "/news")
    return run


def documents(count, types=("docx", "pdf", "xlsx", "jpg")):
    return [f"{HOME}\\Documents\\f{index // 2}\\paper{index}.{types[index % len(types)]}" for index in range(count)]
