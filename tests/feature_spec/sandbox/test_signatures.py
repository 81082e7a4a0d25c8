"""A sandbox's signatures count as rules do, and are told as the sandbox's word."""

import json

import msgspec
import pytest

from feature_spec.formats.own_records import REPORT_KEY
from tests.support.anyrun_tasks import DANGER, INFO, WARNING, Task
from tests.support.pipeline import decode
from tests.support.runs import HOME, ROAMING, RUN_KEY, SYSTEM, TEMP, Run, implant, judged

PRODUCT = "C:\\Program Files\\Acme"
UNINSTALL = "HKEY_LOCAL_MACHINE\\SOFTWARE\\Microsoft\\Windows\\CurrentVersion\\Uninstall\\Acme"
OF_ANY_PROGRAM = ("Checks supported languages", "Reads the computer name", "Reads the machine GUID from the registry")
OF_MOST_PROGRAMS = ("Reads security settings of Internet Explorer", "Reads the date of Windows installation")


def signature(name, severity, **more):
    return {"name": name, "description": f"Does {name}", "severity": severity} | more


def levels(report):
    return [event.signature.split()[0] for event in report.events if event.kind == "signature"]


@pytest.mark.parametrize(("level", "verdict"), [(INFO, "quiet"), (WARNING, "unsure"), (DANGER, "alert")])
def test_anyruns_count_by_their_threat_level(level, verdict):
    task = Task()
    task.start().matched(level, "Takes screenshots in a loop", mitre=["T1113"])
    assert task.summary.verdict == verdict


@pytest.mark.parametrize(
    ("more", "verdict"),
    [
        ({"severity": 2}, "quiet"),
        ({"severity": 3}, "unsure"),
        ({"severity": 3, "confidence": 30}, "quiet"),
        ({"severity": 5}, "alert"),
    ],
)
def test_capes_and_cuckoos_count_by_their_severity(run, more, verdict):
    run.start()
    run.more["signatures"] = [signature("screen_loop", 0) | more]
    assert run.summary.verdict == verdict


def test_its_reason_is_marked_as_the_sandboxes_and_ours_are_not():
    task = Task()
    sample = task.start().matched(DANGER, "Hides a window", {"key": "HKCU\\A"}, mitre=[{"tid": 1564, "sid": 3, "v": 9}])
    sample.start(f"{SYSTEM}\\vssadmin.exe", "delete shadows /all")
    summary = task.summary
    assert "sample.exe matched the high signature “Hides a window” by ANY.RUN (HKCU\\A)" in summary.sandbox_reasons
    assert "vssadmin.exe deleted or shrank volume shadow copies" in summary.own_reasons
    assert not any("signature" in reason for reason in summary.own_reasons)
    assert "T1564.003" in summary.techniques


@pytest.mark.parametrize(
    ("title", "families"),
    [
        ("VQSEVEN has been detected (YARA)", ("VQSEVEN",)),
        ("Vq Seven was detected", ("Vq Seven",)),
        ("VQSEVEN mutex has been found", ("VQSEVEN",)),
        ("VQSEVEN detected by memory dumps", ("VQSEVEN",)),
        ("RANSOMWARE has been detected", ()),
        ("Matched a rule of a vendor (SURICATA)", ()),
        ("The file was flagged as malicious by antivirus engines", ()),
    ],
)
def test_a_title_that_names_a_threat_stays_in_the_second_opinion(title, families):
    task = Task(verdict=2)
    task.start().matched(DANGER, title)
    summary = task.summary
    assert (summary.verdict, summary.findings, levels(task.report)) == ("unsure", [], [])
    assert (summary.families, summary.sandbox_verdict.detections) == (families, (title,))


@pytest.mark.parametrize("title", ["Process hollowing was detected", "Injection has been detected", "Stops antivirus"])
def test_a_title_that_names_a_deed_is_a_sign(title):
    task = Task()
    task.start().matched(DANGER, title)
    assert levels(task.report) == ["high"]


def test_families_and_antivirus_results_are_no_signs_in_cape_or_cuckoo(run):
    run.start()
    run.more["signatures"] = [signature(name, 6) for name in ("antivirus_virustotal", "procmem_yara", "suricata_alert")]
    run.more["signatures"] += [signature("vq7_mutexes", 3, families=["vq7"])]
    summary = run.summary
    assert (summary.verdict, summary.families, levels(run.report)) == ("unsure", ("vq7",), [])
    assert len(summary.sandbox_verdict.detections) == 4


def test_one_that_the_guest_matched_is_not_the_samples(run):
    sample, guest = run.start().write(f"{TEMP}\\a.txt"), run.resident("svchost.exe").write("C:\\Windows\\b.txt")
    marks = {
        "by_pid": [{"type": "call", "pid": sample.pid}],
        "by_file": [{"file": f"{TEMP}\\A.txt"}],
        "in_words": [{"Injection": f"sample.exe({sample.pid}) -> svchost.exe({guest.pid})"}],
        "guests_pid": [{"type": "call", "pid": guest.pid}],
        "guests_file": [{"file": "C:\\Windows\\b.txt"}],
        "anybodys": [],
    }
    key = "data" if run.sandbox == "cape" else "marks"
    run.more["signatures"] = [signature(name, 3, **{key: listed}) for name, listed in marks.items()]
    assert levels(run.report) == ["medium", "medium", "medium", "low"]


def test_a_flood_of_them_is_bounded_and_hides_no_high_one():
    task = Task()
    task.start().matched_all(INFO, *(f"Does thing {number}" for number in range(500))).matched(DANGER, "Hides a window")
    assert decode(task.bytes()).skipped["signature_past_limit"] == 453
    assert task.summary.verdict == "alert"


def test_they_are_masked_and_survive_being_forwarded():
    run = implant(signatures=[signature("hides", 5, data=[{"command": "a --password hunter2"}])])
    forwarded = judged({REPORT_KEY: json.loads(msgspec.json.encode(run.report))})
    assert forwarded.sandbox_reasons == run.summary.sandbox_reasons != []
    assert b"hunter2" not in msgspec.json.encode(forwarded)


def test_the_sandboxes_own_launch_is_not_the_samples_doing():
    task, powershell = Task("a.ps1"), f"{SYSTEM}\\WindowsPowerShell\\v1.0\\powershell.exe"
    host = task.start(powershell, f'-ep bypass "{TEMP}\\a.ps1"')
    host.matched(DANGER, "Bypass execution policy to execute commands")
    host.matched(WARNING, "Has an odd command", {"cmdline": host.entry["commandLine"]})
    assert task.summary.verdict == "quiet"
    host.start(powershell, "-ep bypass -c 1").matched(DANGER, "Bypass execution policy to execute commands")
    assert task.summary.verdict == "alert"


def installer():
    task = Task("acme.exe")
    stub = task.start(f"{TEMP}\\acme.exe").write(f"{TEMP}\\is-4K2.tmp\\acme.tmp", type="executable")
    setup = stub.start(f"{TEMP}\\is-4K2.tmp\\acme.tmp", "/SL5=$20")
    for process in (stub, setup):
        process.matched_all(INFO, *OF_ANY_PROGRAM).matched_all(WARNING, *OF_MOST_PROGRAMS)
        process.matched(WARNING, "Executable content was dropped or overwritten")
        process.matched(DANGER, "Drops the executable file immediately after the start")
    setup.write(f"{PRODUCT}\\acme.exe", type="executable")
    setup.matched(INFO, "Creates a software uninstall entry", {"key": UNINSTALL, "name": "DisplayName", "value": "A"})
    autorun = {"key": RUN_KEY, "name": "Acme", "value": f"{PRODUCT}\\acme.exe", "operation": "write"}
    setup.matched(DANGER, "Changes the autorun value in the registry", autorun, mitre=["T1547.001"])
    setup.matched(DANGER, "Registers / Runs the DLL via REGSVR32.EXE", mitre=["T1218.010"])
    setup.matched_all(WARNING, "Process drops legitimate windows executable", "Creates or modifies Windows services")
    setup.start(f"{PRODUCT}\\acme.exe").matched(DANGER, "Application was dropped or rewritten from another process")
    return task


def self_extractor():
    task = Task("acme.exe")
    stub = task.start(f"{TEMP}\\acme.exe").write(f"{TEMP}\\7zS1\\run.exe", type="executable")
    stub.matched_all(WARNING, "Executable content was dropped or overwritten", "Application launched itself")
    stub.start(f"{TEMP}\\7zS1\\run.exe").matched(DANGER, "Loads dropped or rewritten executable", mitre=["T1129"])
    return task


def document():
    task = Task("letter.docx")
    word = task.start("C:\\Program Files\\Microsoft Office\\Office16\\WINWORD.EXE", f'/n "{TEMP}\\letter.docx"')
    word.write(f"{ROAMING}\\Microsoft\\Templates\\~$Normal.dotm").matched_all(INFO, *OF_ANY_PROGRAM)
    word.matched_all(WARNING, "Reads Microsoft Office registry keys", "Creates files in the user directory")
    return task


def browser():
    task, edge = Task("https://shop.example/"), "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe"
    main = task.start(edge, '"https://shop.example/"').matched(WARNING, "Application launched itself")
    logins = {"operation": "READ", "name": f"{HOME}\\AppData\\Local\\Microsoft\\Edge\\User Data\\Default\\Login Data"}
    main.matched(DANGER, "Actions looks like stealing of personal data", logins)
    autorun = {"key": RUN_KEY, "name": "MicrosoftEdgeAutoLaunch_1", "value": f'"{edge}" --no-startup-window'}
    main.matched(DANGER, "Changes the autorun value in the registry", autorun)
    main.start(edge, "--type=utility").connect("203.0.113.9", 443).matched_all(WARNING, *OF_MOST_PROGRAMS)
    return task


def tool():
    task = Task()
    task.start().matched_all(INFO, *(f"Reads setting {number}" for number in range(30)))
    return task


def packed_tool():
    names = {"packer_entropy": 2, "static_pe_anomaly": 3, "stealth_network": 3, "modify_proxy": 3, "injection_rwx": 2}
    run = Run(malscore=3, signatures=[signature(*pair) for pair in names.items()])
    run.start().write(f"{ROAMING}\\Acme\\settings.ini")
    return run


@pytest.mark.parametrize("harmless", [installer, self_extractor, document, browser, tool, packed_tool])
def test_harmless_samples_are_quiet_for_all_their_signatures(harmless):
    assert harmless().summary.reasons == ["it ran, and nothing that it did adds up to an attack"]


def test_what_installers_match_is_dual_use_in_any_other_sample():
    task = Task()
    task.start().matched(DANGER, "Changes the autorun value in the registry")
    assert (levels(task.report), task.summary.verdict) == (["medium"], "unsure")


@pytest.mark.parametrize("harmless", [installer, self_extractor, document, browser])
def test_looking_harmless_excuses_no_other_signature(harmless):
    task = harmless()
    task.body["incidents"].append(task.body["incidents"][0] | {"title": "Hides a window", "threatLevel": DANGER})
    assert task.summary.verdict != "quiet"
