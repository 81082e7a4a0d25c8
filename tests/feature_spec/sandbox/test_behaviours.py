import pytest

from tests.support.runs import HOME, OWN, ROAMING, RUN_KEY, SAMPLE, SHA256, SYSTEM, TEMP, Run, documents

CHROME = f"{HOME}\\AppData\\Local\\Google\\Chrome\\User Data\\Default\\Login Data"
WORD = "C:\\Program Files\\Microsoft Office\\root\\Office16\\WINWORD.EXE"


@pytest.mark.parametrize(
    ("steps", "shown"),
    [
        ("unmap allocate write context", "hollowed"),
        ("write_program", "hollowed"),
        ("map unmap", "hollowed"),
        ("map", "injected code into"),
        ("allocate write apc", "injected code into"),
        ("write thread", "injected code into"),
    ],
)
def test_code_put_into_its_own_child(run, steps, shown):
    sample = run.start()
    sample.tamper(sample.start(f"{SYSTEM}\\svchost.exe"), *steps.split())
    assert run.behaviours == [f"{shown} svchost.exe"]
    assert run.summary.verdict == "alert"


@pytest.mark.parametrize("steps", ["thread", "user_thread", "apc", "map", "allocate write", "write apc"])
def test_code_put_into_a_process_that_was_running(run, steps):
    sample, desktop = run.start(), run.resident()
    sample.open_process(desktop).tamper(desktop, *steps.split())
    assert run.behaviours == ["injected code into explorer.exe"]
    assert (run.summary.verdict, run.summary.techniques) == ("alert", ["T1055"])


def test_what_a_process_does_to_itself_is_no_injection(run):
    sample = run.start()
    sample.open_process(sample).tamper(sample, "allocate", "write_program", "thread", "apc")
    sample.call("NtCreateThreadEx", ProcessHandle=OWN).call("NtSetContextThread", ThreadHandle="0x7c")
    assert run.behaviours == []


def test_what_windows_writes_while_it_starts_a_process_is_not_the_samples():
    run = Run()
    sample, child = run.start(), run.start(f"{SYSTEM}\\notepad.exe", parent_pid=2004)
    names = {"ProcessId": child.pid, "ProcessHandle": child.handle, "ThreadHandle": child.thread}
    sample.call("NtCreateUserProcess", **names, CommandLine="notepad").tamper(child, "write")
    sample.call("CreateProcessInternalW", **names, CommandLine="notepad").tamper(child, "context")
    assert run.behaviours == []
    sample.tamper(child, "write")
    assert run.behaviours == ["hollowed notepad.exe"]


def test_a_hidden_copy_that_starts_at_logon_alerts(run):
    run.start().copy(SAMPLE, f"{ROAMING}\\kd\\kd.exe").set_value(f"{RUN_KEY}\\kd", "%APPDATA%\\kd\\kd.exe")
    assert run.behaviours == [f"hid a copy of itself as {ROAMING}\\kd\\kd.exe"]
    run.processes[0].set_value(f"{RUN_KEY}\\kd", f'"{ROAMING}\\KD\\kd.exe" /s')
    assert run.behaviours[1:] == [f"made itself start through {RUN_KEY}\\kd"]
    assert run.summary.verdict == "alert"


def test_a_copy_is_known_by_its_hash_and_a_file_by_its_short_name(run):
    run.name = "long sample name.exe"
    sample = run.start(f"{TEMP}\\{run.name}").write("C:\\ProgramData\\kd.exe", "MZ")
    run.drop("C:\\ProgramData\\kd.exe", SHA256)
    sample.start(f"{SYSTEM}\\cmd.exe").delete(f"{TEMP}\\LONGSA~1.EXE").delete(f"{TEMP}\\long sample 2.exe")
    assert run.behaviours == [
        "hid a copy of itself as C:\\ProgramData\\kd.exe",
        f"deleted itself: {TEMP}\\LONGSA~1.EXE",
    ]


def test_a_dropper_that_plants_a_program_and_starts_it_at_logon_alerts(run):
    sample = run.start().write(f"{ROAMING}\\kd.exe", "MZ")
    sample.start(f"{ROAMING}\\kd.exe")
    assert (run.behaviours, run.summary.verdict) == ([f"planted and ran {ROAMING}\\kd.exe"], "unsure")
    sample.set_value(f"{RUN_KEY}\\kd", f"{ROAMING}\\kd.exe")
    assert run.summary.verdict == "alert"


def test_a_document_that_drops_and_runs_a_program_alerts(run):
    run.name = "letter.doc"
    word = run.start(WORD, f'"{TEMP}\\letter.doc" /q').write(f"{TEMP}\\a.tmp", "MZ")
    assert run.summary.verdict == "unsure"
    word.start(f"{TEMP}\\a.tmp")
    assert (run.behaviours, run.summary.verdict) == ([f"ran from a document: {TEMP}\\a.tmp"], "alert")


def test_a_key_with_a_walk_over_documents(run):
    sample = run.start()
    for path in documents(24):
        sample.call("FindFirstFileExW", FileName=path.rpartition("\\")[0] + "\\*")
    assert run.summary.verdict == "quiet"
    sample.call("CryptGenKey")
    assert run.behaviours == ["made a key and walked over 12 folders and 0 documents"]
    assert (run.summary.verdict, run.summary.techniques) == ("unsure", ["T1486"])


def test_documents_overwritten_in_place_alert(run):
    sample = run.start()
    for path in documents(16):
        sample.write(path, disposition=3)
    assert (run.behaviours, run.summary.verdict) == (["overwrote documents: 16 of 4 types"], "alert")


@pytest.mark.parametrize("how", ["read", "copy"])
def test_taking_a_browsers_passwords_alerts(run, how):
    sample = run.start()
    sample.read(CHROME) if how == "read" else sample.copy(CHROME, f"{TEMP}\\a")
    assert (run.behaviours, run.summary.verdict) == ([f"read the passwords in {CHROME}"], "alert")


def test_a_stealer_alerts_in_a_guest_that_has_nothing_to_steal(run):
    sample = run.start().open(CHROME, ok=False).open(f"{ROAMING}\\FileZilla\\recentservers.xml", ok=False)
    assert run.summary.verdict == "unsure"
    sample.call("RegOpenKeyExW", False, FullName="HKEY_CURRENT_USER\\Software\\Martin Prikryl\\WinSCP 2\\Sessions")
    sample.call("FindFirstFileExW", False, FileName=f"{ROAMING}\\Electrum\\wallets\\*")
    assert run.behaviours == ["swept the secrets of chrome, filezilla, wallet, winscp"]
    assert run.summary.verdict == "alert"


def test_key_logging_by_a_hook_or_by_polling(run):
    hooker = run.start().call("SetWindowsHookExW", HookIdentifier=2, ThreadId=2008)
    for code in (16, 17, 18, 27):
        hooker.call("GetAsyncKeyState", False, KeyCode=code)
    assert run.behaviours == []
    hooker.call("SetWindowsHookExA", HookIdentifier=13, ThreadId=0)
    poller = hooker.start(SAMPLE)
    for code in range(65, 91):
        poller.call("GetAsyncKeyState", False, KeyCode=code)
    assert run.behaviours == ["logged keys with a keyboard hook", "logged keys by polling them"]


@pytest.mark.parametrize(
    ("port", "pauses", "shown"),
    [
        (8443, [10, 11, 9, 10, 12], ["beaconed to 203.0.113.9:8443"]),
        (443, [10, 11, 9, 10, 12], ["polled 203.0.113.9:443"]),
        (443, [1, 2, 4, 8, 16, 32], []),
        (8443, [0.1] * 9, ["called the odd port 203.0.113.9:8443"]),
    ],
)
def test_beaconing_needs_steady_pauses(run, port, pauses, shown):
    sample = run.start().connect("203.0.113.9", port)
    for pause in pauses:
        sample.connect("203.0.113.9", port, after=pause)
    assert run.behaviours == shown


def test_a_script_whose_shellcode_calls_a_bare_address_alerts():
    run = Run(name="a.ps1")
    host = run.start(f"{SYSTEM}\\WindowsPowerShell\\v1.0\\powershell.exe", f'-File "{TEMP}\\a.ps1"')
    host.call(
        "NtAllocateVirtualMemory", ProcessHandle=OWN, Protection="0x40", BaseAddress="0x500000", RegionSize="0x1000"
    )
    host.request("203.0.113.9", "/a", 8080, caller=0x500100)
    assert "called out from bare memory to 203.0.113.9" in run.behaviours
    assert run.summary.verdict == "alert"


def test_a_check_for_a_sandbox_counts_when_nothing_follows(run):
    sample = run.start().open(f"{SYSTEM}\\drivers\\VBoxMouse.sys", ok=False)
    sample.call("LdrGetDllHandle", False, FileName="sbiedll.dll").exit()
    assert (run.behaviours, run.summary.verdict) == (["left after looking for sandboxie, virtualbox"], "unsure")
    sample.write(f"{HOME}\\Documents\\settings.ini")
    assert (run.behaviours, run.summary.verdict) == (["looked for sandboxie, virtualbox"], "quiet")


def test_services_wmi_and_the_raw_disk(run):
    sample = run.start().call("CreateServiceW", ServiceName="kd", BinaryPathName="C:\\Users\\Public\\kd.exe")
    for name in ("vss", "MSSQLSERVER", "VeeamBackupSvc", "AcronisAgent"):
        sample.call("OpenServiceW", False, ServiceName=name, DesiredAccess="0x2c")
    sample.call("IWbemServices_ExecQuery", Query="select * from Win32_ShadowCopy")
    sample.write("\\??\\PhysicalDrive0", disposition=1)
    assert [" ".join(one.split()[:3]) for one in run.behaviours] == [
        "made an odd",
        "stopped data services",
        "reached for shadow",
        "wrote to the",
    ]


def test_opening_lsass_counts_unless_it_is_one_of_many(run):
    sample = run.start().open_process(run.resident("lsass.exe"), "0x1410")
    assert run.summary.verdict != "quiet"
    for name in ("services.exe", "svchost.exe", "winlogon.exe", "dwm.exe"):
        sample.open_process(run.resident(name), "0x1410")
    assert run.summary.verdict == "quiet"
