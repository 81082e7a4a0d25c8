import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace
from ocsf_json_schema import OcsfJsonSchemaEmbedded, get_ocsf_schema

from feature_spec.decoding.files import files_under, read_path
from feature_spec.event import Event
from tests.support.other_shapes import FORMATS, UNIX_FORMATS, WINDOWS_FORMATS
from tests.support.pipeline import Bench, merged
from tests.support.runs import listed
from tests.support.stories import Story
from tests.support.windows_shapes import as_lines, flat, security


@pytest.mark.slow
@pytest.mark.parametrize("name", FORMATS)
def test_one_behaviour_gets_one_verdict_in_every_format(name):
    windows = name in WINDOWS_FORMATS
    assert Bench().feed(FORMATS[name](Story(windows=windows).encrypt().events)).detectors == ["ransomware"]
    assert Bench().feed(FORMATS[name](Story(windows=windows).compress().events)).detectors == []
    theft = Story().dump_hashes() if windows else Story(windows=False).run("cat /etc/shadow")
    assert Bench().feed(FORMATS[name](theft.events)).detectors == ["intrusion"]


@pytest.mark.parametrize("name", [*UNIX_FORMATS, "anyrun", "cuckoo", "cape"])
def test_encryption_seen_only_as_renames_or_modified_files_alerts(name):
    events = Story(windows=name not in UNIX_FORMATS).encrypt(by="rename").events
    assert Bench().feed(FORMATS[name](events)).detectors == ["ransomware"]


@pytest.mark.parametrize(("notes", "detectors"), [(3, []), (12, ["ransomware"])])
def test_a_few_notes_are_not_ransomware_and_many_are(notes, detectors):
    assert Bench().feed(Story().leave_notes(notes)).detectors == detectors


def test_a_few_notes_are_enough_when_their_name_asks_for_a_ransom():
    assert Bench().feed(Story().leave_notes(4, "HOW_TO_RECOVER_FILES.txt")).detectors == ["ransomware"]


def test_a_handful_of_encrypted_files_is_a_question_and_no_alert():
    bench = Bench().feed(Story().encrypt(5, by="rename"))
    assert (bench.findings, [case.detector for case in bench.questions]) == ([], ["ransomware"])


QUIET_STARTS = [
    ("C:\\Windows\\System32\\services.exe", "C:\\Program Files (x86)\\Google\\Update\\GoogleUpdate.exe", "/svc"),
    ("C:\\Windows\\explorer.exe", "C:\\Users\\ann\\Downloads\\Setup.exe", "/S"),
    ("C:\\Users\\ann\\Downloads\\Setup.exe", "C:\\Users\\ann\\AppData\\Local\\Temp\\is-A1.tmp\\Setup.tmp", "/SL5=1"),
    (
        "C:\\Windows\\System32\\msiexec.exe",
        "C:\\Windows\\System32\\schtasks.exe",
        '/create /tn Up /tr "C:\\Program Files\\a\\up.exe"',
    ),
    (
        "C:\\Windows\\System32\\msiexec.exe",
        "C:\\Windows\\System32\\netsh.exe",
        "advfirewall firewall add rule name=App dir=in",
    ),
    (
        "C:\\Windows\\System32\\msiexec.exe",
        "C:\\Windows\\System32\\regsvr32.exe",
        '/s "C:\\Program Files\\a\\shell.dll"',
    ),
    (
        "C:\\Windows\\explorer.exe",
        "C:\\Program Files\\Mozilla Firefox\\firefox.exe",
        "-url https://example.org/setup.exe",
    ),
    (
        "C:\\Windows\\System32\\powershell.exe",
        "C:\\Windows\\Microsoft.NET\\csc.exe",
        '/noconfig @"C:\\Users\\ann\\AppData\\Local\\Temp\\a.cmdline"',
    ),
    (
        "C:\\Windows\\Microsoft.NET\\ngen.exe",
        "C:\\Windows\\Microsoft.NET\\mscorsvw.exe",
        "-StartupEvent 1c4 -Comment NGen",
    ),
    ("C:\\Windows\\System32\\svchost.exe", "C:\\Windows\\System32\\rundll32.exe", "Startupscan.dll,SusRunTask"),
    ("C:\\Windows\\System32\\svchost.exe", "C:\\Windows\\System32\\cleanmgr.exe", "/autoclean /d C:"),
    ("C:\\Windows\\System32\\cmd.exe", "C:\\Windows\\System32\\whoami.exe", ""),
    ("/bin/bash", "/usr/bin/curl", "-sSL https://example.org/data.json"),
    ("/bin/bash", "/usr/bin/uname", "-a"),
    ("/usr/sbin/cron", "/usr/sbin/logrotate", "/etc/logrotate.conf"),
]


@pytest.mark.parametrize(("parent", "image", "arguments"), QUIET_STARTS)
def test_updaters_installers_browsers_and_maintenance_stay_quiet(parent, image, arguments):
    story = Story()
    story.start(image, arguments, story.start(parent))
    assert Bench().feed(story).findings == []


def test_two_channels_on_two_clocks_give_one_finding():
    sysmon = Story().encrypt(200).events
    local = [replace(event, time=event.time + 7200) for event in sysmon]
    lines = as_lines(
        record for one, other in zip(sysmon, local, strict=True) for record in (flat(one), security(other))
    )
    (finding,) = Bench().feed(lines).findings
    assert "192 documents" in finding["finding_info"]["desc"]


@pytest.mark.parametrize("stamp", [0.0, 4_070_908_800.0], ids=["1970", "2099"])
def test_one_absurd_stamp_in_ten_changes_no_finding(stamp):
    calm = Story().encrypt(200).dump_hashes().leave_notes().events
    events = [replace(event, time=stamp) if number % 10 == 3 else event for number, event in enumerate(calm)]
    found, expected = ([one["finding_info"] for one in Bench().feed(given).findings] for given in (events, calm))
    assert len(found) == 3
    assert [(one["uid"], one["desc"]) for one in found] == [(one["uid"], one["desc"]) for one in expected]
    assert all(abs(one["last_seen_time"] / 1000 - calm[0].time) < 60 for one in found)


def test_a_finding_says_why_in_plain_words():
    (finding,) = Bench().feed(Story().leave_notes(32)).findings
    process = finding["evidences"][0]["process"]
    assert "wrote readme.txt into 32 folders" in finding["finding_info"]["desc"]
    assert (process["pid"], process["file"]["path"], process["parent_process"]["name"]) == (
        1000,
        "C:\\Tools\\job.exe",
        "explorer.exe",
    )
    assert [one["technique"]["uid"] for one in finding["finding_info"]["attacks"]] == ["T1486"]
    assert {vote["vote"] for vote in finding["unmapped"]["votes"]} == {"alert"}
    assert finding["finding_info"]["analytic"]["version"].startswith("ransomware-")


@pytest.mark.slow
def test_findings_are_valid_ocsf_whatever_the_sensor_left_out():
    schema = OcsfJsonSchemaEmbedded(get_ocsf_schema("1.8.0")).get_class_schema(
        "detection_finding", profiles=["host", "security_control"]
    )
    bare = [
        Event(one.kind, one.time, "recording:1", image=one.image, target=one.target)
        for one in Story().leave_notes().events
    ]
    bench = Bench().feed(Story().encrypt().dump_hashes(), bare, FORMATS["anyrun"](Story().encrypt().events))
    bench.answer(bench.finding_ids[0], "benign", "ann", "a drill")
    findings = bench.all_findings
    for finding in findings:
        jsonschema.validate(finding, schema)
    assert len(findings) == 4
    (anonymous,) = (one for one in findings if one["device"].get("uid") == "recording:1")
    assert not {"pid", "uid", "cmd_line"} & anonymous["evidences"][0]["process"].keys()


@pytest.mark.slow
@given(st.integers(1, 60))
def test_batch_size_changes_no_finding_and_no_announcement(size):
    events = Story().encrypt().dump_hashes().leave_notes().events
    whole, pieces = (
        Bench().feed(events),
        Bench().feed(*(events[start : start + size] for start in range(0, len(events), size))),
    )
    assert pieces.findings == whole.findings
    announced = [
        [row[0] for row in bench.database.rows("SELECT payload FROM outbox WHERE lane != 'incidents' ORDER BY id")]
        for bench in (whole, pieces)
    ]
    assert announced[0] == announced[1]


def test_thousands_of_files_give_one_finding_and_few_updates():
    bench = Bench().feed(Story().encrypt(3000))
    assert len(bench.findings) == 1
    assert bench.database.value("SELECT count(*) FROM outbox") <= 6


def test_the_real_installer_is_not_ransomware(public_data):
    bench = Bench().feed(next((public_data / "anyrun").glob("2020_*")).read_bytes())
    (report,) = listed(bench)
    assert (bench.findings, report.verdict == "alert") == ([], False)


def test_ordinary_linux_and_bsd_activity_stays_within_the_budget(public_data):
    attacks = ("sh_", "splunk_", "shm_exfil", "LICENSE")
    paths = [
        path for path in files_under([public_data / "auditd", public_data / "cdm"]) if not path.name.startswith(attacks)
    ]
    benches = [Bench().feed(merged(read_path(path))) for path in paths]
    processes = sum(bench.engine.pipeline.table.size for bench in benches)
    messages = [finding["message"] for bench in benches for finding in bench.findings]
    assert processes > 900
    assert len(messages) <= 0.002 * processes, messages
