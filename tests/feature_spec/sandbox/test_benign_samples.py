"""Ordinary software does much of what malware does. None of it may alert, whatever the file is called."""

import pytest

from tests.support.runs import HOME, ROAMING, RUN_KEY, SAMPLE, SYSTEM, TEMP, Run

PRODUCT = "C:\\Program Files\\Acme"
LOCAL = f"{HOME}\\AppData\\Local"
UNINSTALL = "HKEY_LOCAL_MACHINE\\SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Uninstall\\Acme"
POWERSHELL = "C:\\Windows\\SysWOW64\\WindowsPowerShell\\v1.0\\powershell.exe"


@pytest.mark.parametrize(
    ("name", "program", "arguments"),
    [
        ("sample.dll", f"{SYSTEM}\\rundll32.exe", "sample.dll,DllMain"),
        ("sample", "C:\\Windows\\SysWOW64\\rundll32.exe", f'"{TEMP}\\sample.dll",#1'),
        ("a, b.dat", f"{SYSTEM}\\rundll32.exe", f'"{TEMP}\\a, b.dat",#1'),
        ("sample.dll", f"{SYSTEM}\\regsvr32.exe", f"/s {TEMP}\\sample.dll"),
        ("sample.cpl", f"{SYSTEM}\\control.exe", f'"{TEMP}\\sample.cpl"'),
        ("sample", f"{SYSTEM}\\wscript.exe", f'"{TEMP}\\sample.js"'),
        ("sample.vbe", f"{SYSTEM}\\wscript.exe", "C:\\Users\\ADMINI~1\\AppData\\Local\\Temp\\sample.vbe"),
        ("sample.hta", f"{SYSTEM}\\mshta.exe", f'"{TEMP}\\sample.hta"'),
        ("sample.chm", "C:\\Windows\\hh.exe", f"{TEMP}\\sample.chm"),
        ("sample.ps1", POWERSHELL, f'-NoProfile -ExecutionPolicy bypass -File "{TEMP}\\sample.ps1"'),
        ("sample.msi", f"{SYSTEM}\\msiexec.exe", f'/I "{TEMP}\\sample.msi" /qb ACCEPTEULA=1 LicenseAccepted=1'),
        ("bundle.zip", f"{SYSTEM}\\wscript.exe", f'"{TEMP}\\inside\\readme.js"'),
        ("bundle.zip", f"{SYSTEM}\\rundll32.exe", f'"{TEMP}\\inside.dll",#1'),
        ("svchost.exe", f"{TEMP}\\svchost.exe", ""),
        ("sample.exe", "C:\\Users\\Public\\sample.exe", ""),
    ],
)
def test_the_sandboxes_launch_is_no_evidence(run, name, program, arguments):
    run.name = name
    run.start(program, arguments).write(f"{ROAMING}\\Acme\\settings.ini").exit()
    assert (run.summary.verdict, run.summary.processes[0].role) == ("quiet", "sample")


def test_nor_is_a_launch_in_several_steps_or_of_each_export(run):
    run.name = "bundle.zip"
    shell = run.start(f"{SYSTEM}\\cmd.exe", f'/c "cd ^"{TEMP}^" && {SYSTEM}\\wscript.exe ^"{TEMP}\\a.js^"')
    shell.start(f"{SYSTEM}\\wscript.exe", f'"{TEMP}\\a.js"')
    for export in ("#1", "#2"):
        host = run.start(f"{SYSTEM}\\rundll32.exe", f'"{TEMP}\\b.dll",{export}')
        host.start("C:\\Windows\\SysWOW64\\rundll32.exe", f'"{TEMP}\\b.dll",{export}')
    assert run.summary.verdict == "quiet"
    assert [one.role for one in run.summary.processes] == ["launcher", "sample"] * 3


def test_a_library_is_not_blamed_for_its_host(run):
    run.name = "sample.dll"
    host = run.start(f"{SYSTEM}\\regsvr32.exe", f'/s "{TEMP}\\sample.dll"').request("licence.acme.example", "/")
    host.call("LdrLoadDll", FileName="C:\\Windows\\Microsoft.NET\\clr.dll").start(f"{SYSTEM}\\cmd.exe", "/c ver")
    assert run.summary.verdict == "quiet"


def install(run):
    stub = run.start().write(f"{TEMP}\\is-4K2.tmp\\sample.tmp", "MZ")
    setup = stub.start(f"{TEMP}\\is-4K2.tmp\\sample.tmp", f'/SL5="$20,1,1,{SAMPLE}"')
    for name in ("acme.exe", "core.dll", "agent.exe"):
        setup.write(f"{PRODUCT}\\{name}", "MZ")
    for language in ("en", "de", "fr", "es", "it", "ja", "ko", "pl"):
        setup.write(f"{PRODUCT}\\{language}\\strings.xml")
    setup.copy(SAMPLE, f"{PRODUCT}\\uninstall.exe").set_value(f"{UNINSTALL}\\DisplayName", "Acme")
    setup.set_value(f"{RUN_KEY}\\Acme", f'"{PRODUCT}\\acme.exe" /tray').start(f"{PRODUCT}\\acme.exe")
    stub.delete(f"{TEMP}\\is-4K2.tmp\\sample.tmp")
    return setup


def test_an_installer_that_drops_and_runs_its_files_is_quiet(run):
    install(run).call("CreateServiceW", ServiceName="Acme", BinaryPathName=f'"{PRODUCT}\\agent.exe"')
    assert run.summary.verdict == "quiet"


def test_an_installer_may_add_a_service_a_task_and_a_firewall_rule(run):
    setup = install(run)
    setup.start(f"{SYSTEM}\\sc.exe", "stop AcmeAgent")
    setup.start(f"{SYSTEM}\\schtasks.exe", f"/create /tn Acme /xml {TEMP}\\task.xml")
    setup.start(f"{SYSTEM}\\netsh.exe", "advfirewall firewall add rule name=Acme dir=in action=allow")
    assert run.summary.verdict != "alert"
    setup.start(f"{SYSTEM}\\vssadmin.exe", "delete shadows /all /quiet")
    assert run.summary.verdict == "alert"


def test_an_installer_may_do_two_dual_use_acts_but_msiexec_alone_vouches_for_none(run):
    def acts(process):
        process.start(f"{SYSTEM}\\schtasks.exe", f"/create /tn Acme /xml {TEMP}\\task.xml")
        process.start(f"{SYSTEM}\\netsh.exe", "advfirewall firewall add rule name=Acme dir=in action=allow")

    package = Run(run.sandbox)
    package.name = "sample.msi"
    acts(package.start(f"{SYSTEM}\\msiexec.exe", f'/I "{TEMP}\\sample.msi" /qb'))
    acts(install(run))
    assert (run.summary.verdict != "alert", package.summary.verdict) == (True, "alert")


def test_an_uninstaller_that_copies_and_deletes_itself_is_quiet(run):
    copy = f"{TEMP}\\~nsu.tmp\\Un_A.exe"
    remover = run.start().copy(SAMPLE, copy).start(copy, f"_?={TEMP}\\").delete(SAMPLE)
    assert run.summary.verdict == "quiet"
    remover.start(f"{SYSTEM}\\cmd.exe", f'/c ping -n 3 127.0.0.1 & del /f "{copy}"')
    assert run.summary.verdict != "alert"


def test_an_updater_that_retries_and_runs_what_it_fetched_is_quiet(run):
    updater = run.start().call("CryptImportKey").call("BCryptGenerateSymmetricKey")
    for _ in range(8):
        updater.request("update.acme.example", "/latest", 443, after=5)
    updater.write(f"{LOCAL}\\Acme\\app-2\\acme.exe", "MZ").start(f"{LOCAL}\\Acme\\app-2\\acme.exe")
    assert run.summary.verdict == "quiet"
    updater.set_value(f"{RUN_KEY}\\Acme", f"{LOCAL}\\Acme\\app-2\\acme.exe")
    assert run.summary.verdict != "alert"


def test_a_portable_program_that_starts_with_windows_does_not_alert(run):
    run.start().set_value(f"{RUN_KEY}\\Notes", f'"{SAMPLE}" /min')
    assert run.summary.verdict == "unsure"


def test_word_with_a_plain_document_is_quiet(run):
    run.name = "letter.docx"
    word = run.start("C:\\Program Files\\Microsoft Office\\Office16\\WINWORD.EXE", f'"{TEMP}\\letter.docx" /q')
    word.write(f"{TEMP}\\~$letter.docx").write(f"{ROAMING}\\Microsoft\\Office\\Recent\\letter.LNK")
    word.write(f"{LOCAL}\\Microsoft\\Windows\\INetCache\\IE\\a.js").write(f"{TEMP}\\VBE\\MSForms.exd")
    word.call("SetWindowsHookExW", HookIdentifier=2, ThreadId=2100).request("officeclient.microsoft.com", "/config")
    word.start("C:\\Windows\\splwow64.exe", "12288")
    assert (run.summary.verdict, run.summary.observables) == ("quiet", [])


@pytest.mark.parametrize(
    ("program", "helper"),
    [
        ("Adobe\\AcroRd32.exe", "Adobe\\AcroCEF\\RdrCEF.exe"),
        ("Google\\Chrome\\chrome.exe",) * 2,
        ("Mozilla\\firefox.exe",) * 2,
    ],
)
def test_a_reader_or_browser_that_confines_its_own_processes_is_quiet(run, program, helper):
    run.name = "paper.pdf"
    broker = run.start(f"C:\\Program Files\\{program}", f'"{TEMP}\\paper.pdf"')
    broker.tamper(broker.start(f"C:\\Program Files\\{program}", "--type=renderer"), "allocate", "map", "write")
    broker.tamper(run.start(f"C:\\Program Files\\{helper}", "--type=gpu", broker.pid), "allocate", "write")
    if program == helper:
        broker.read(f"{LOCAL}\\Google\\Chrome\\User Data\\Default\\Login Data")
        for _ in range(8):
            broker.connect("203.0.113.9", 5228, after=10)
    assert (run.behaviours, run.summary.verdict) == ([], "quiet")


def test_a_program_with_a_browser_inside_reads_its_own_passwords(run):
    app = run.start().read(f"{LOCAL}\\Acme\\EBWebView\\Default\\Login Data")
    app.tamper(app.start(SAMPLE, "--type=renderer"), "allocate", "write")
    assert run.summary.verdict == "quiet"


def test_a_cleaner_may_look_through_every_browser(run):
    cleaner = run.start()
    for folder in ("Google\\Chrome", "Microsoft\\Edge", "BraveSoftware\\Brave-Browser", "Yandex\\YandexBrowser"):
        cleaner.open(f"{LOCAL}\\{folder}\\User Data\\Default\\Cookies")
    assert run.summary.verdict == "quiet"
