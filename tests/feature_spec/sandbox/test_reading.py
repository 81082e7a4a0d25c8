"""Each shape in which a sandbox tells what happened, and the runs that tell too little."""

import json
import random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from feature_spec.formats.envelopes import json_documents
from feature_spec.formats.own_records import REPORT_KEY
from feature_spec.overview import SecondOpinion
from tests.feature_spec.formats.envelopes.test_large_inputs import padded, read, streamed
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import Bench, decode
from tests.support.runs import HOME, SAMPLE, SYSTEM, TEMP, Run, documents, implant, judged, listed, report_of
from tests.support.stories import Story

PAPER = documents(1)[0]


def acts(report):
    return [(one.kind, one.target, one.detail) for one in report.events if one.kind[:4] in ("file", "netw")]


def logged(content):
    return "".join(chr(byte) if 32 <= byte < 127 else f"\\x{byte:02x}" for byte in content)


def test_capemon_renames_and_deletes_by_handle():
    run, name = Run(), f"\\??\\{PAPER}.b".encode("utf-16-le")
    sample = run.start()
    for kind, more in (
        (10, {"FileName": f"{PAPER}.a"}),
        (65, {"FileInformation": logged(bytes(16) + len(name).to_bytes(4, "little") + name)}),
        (14, {"FileInformation": "\\x01"}),
        (13, {"FileInformation": "\\x00"}),
        (64, {"FileInformation": "\\x03\\x00\\x00\\x00"}),
    ):
        sample.call("NtSetInformationFile", HandleName=PAPER, FileInformationClass=kind, **more)
    renames = [("file_rename", PAPER, f"{PAPER}.{ending}") for ending in "ab"]
    assert acts(run.report) == [*renames, ("file_delete", PAPER, "")]


def test_cuckoo_names_the_file_only_when_it_is_opened_and_the_new_name_not_at_all():
    run = Run("cuckoo")
    sample = run.start().open(PAPER).call("NtSetInformationFile", FileHandle="0x00000044", FileInformationClass=10)
    assert acts(run.report) == [("file_write", PAPER, "")]
    run.drop(f"{PAPER}.vq7")
    sample.open(SAMPLE + ".old").call("NtSetInformationFile", FileHandle="0x44", FileInformationClass=13)
    assert acts(run.report) == [("file_rename", PAPER, f"{PAPER}.vq7"), ("file_delete", SAMPLE + ".old", "")]


@pytest.mark.parametrize("spell", [str.lower, str.upper, lambda api: api.replace("Nt", "Zw")])
def test_a_calls_name_may_be_spelt_in_other_ways(run, spell):
    run = implant(run.sandbox)
    expected = run.report
    for process in run.processes:
        process.calls = [(spell(api), *rest) for api, *rest in process.calls]
    assert run.report == expected


def traced(sandbox, *processes):
    def call(number, api, result, *arguments):
        if sandbox == "cape":
            named = [{"name": f"int a{place}", "value": value} for place, value in enumerate(arguments)]
            return {"timestamp": f"23:59:59.{number:06}", "api": api, "return": result, "arguments": named}
        plain = [json.loads(value) if value[0] in '"[' else value for value in arguments]
        named = {f"p{place}": value for place, value in enumerate(plain)}
        return {"time": {"$date": 1780000000_000}, "api": api, "return_value": result, "status": "", "arguments": named}

    entries = [
        {"process_id": pid, "process_name": "(fork)", "calls": [call(pid + n, *one) for n, one in enumerate(calls)]}
        for pid, *calls in processes
    ]
    info = {"id": 1, "started": "2026-05-29 00:00:01" if sandbox == "cape" else 1780000000}
    return {"info": info, "target": {"file": {"name": "job"}}, "behavior": {"processes": entries}}


@pytest.mark.parametrize("sandbox", ["cape", "cuckoo"])
def test_a_linux_guests_system_calls(sandbox):
    address = '{sa_family=AF_INET, sin_port=htons(23), sin_addr=inet_addr("203.0.113.9")}'
    document = traced(
        sandbox,
        (
            100,
            ("execve", "0", '"/tmp/job"', '["/tmp/job"]'),
            ("chdir", "0", '"/home/lab"'),
            ("openat", "3", "AT_FDCWD", '"docs"', "O_RDONLY|O_DIRECTORY"),
            ("openat", "4", "3", '"a.pdf"', "O_RDWR"),
            ("clone", "200", "flags=CLONE_VM|CLONE_THREAD"),
            ("clone", "300", "flags=SIGCHLD"),
        ),
        (
            200,
            ("write", "9", "4", '"x"'),
            ("renameat", "0", "3", '"a.pdf"', "3", '"a.pdf.q7"'),
            ("unlink", "-1 ENOENT (No such file or directory)", '"/absent"'),
            ("connect", "-1 EINPROGRESS", "5", address if sandbox == "cape" else "{AF_INET, 203.0.113.9, 23}"),
        ),
        (300, ("execve", "0", '"/usr/bin/cat"', '["cat", "/etc/shadow"]')),
    )
    report, paper = report_of(document), "/home/lab/docs/a.pdf"
    assert acts(report) == [
        ("file_write", paper, ""),
        ("file_rename", paper, f"{paper}.q7"),
        ("network_connect", "203.0.113.9", "23"),
    ]
    assert [(one.pid, one.depth, one.command_line) for one in report.overview.processes] == [
        (100, 0, "/tmp/job"),
        (300, 1, "cat /etc/shadow"),
    ]
    assert all(abs(event.time - report.time) < 5 for event in report.events)
    assert judged(document).verdict == "alert"
    assert read(streamed(json.dumps(document), 7)).reports == [report]


def lite(**summary):
    child = {
        "name": "whoami.exe",
        "pid": 8,
        "module_path": f"{SYSTEM}\\whoami.exe",
        "environ": {"CommandLine": "whoami"},
    }
    tree = [{"name": "sample.exe", "pid": 4, "parent_id": 2, "module_path": SAMPLE, "children": [child]}]
    return Run().document() | {"behavior": {"processtree": tree, "summary": summary}}


def test_lite_json_is_judged_by_its_tree_and_its_summary():
    updater = '"C:\\Program Files\\Vendor\\update.exe" /svc'
    quiet = judged(lite(executed_commands=["whoami", updater], mutexes=["vq7"]))
    assert (quiet.verdict, [one.pid for one in quiet.processes], quiet.observables[0].value) == ("quiet", [4, 8], "vq7")
    assert judged(lite(executed_commands=["vssadmin delete shadows /all"])).detectors == ["intrusion"]
    encrypted = lite(write_files=[f"{path}.vq7" for path in documents(9)], delete_files=documents(9))
    assert judged(encrypted).detectors == ["ransomware"]
    assert read(streamed(json.dumps(encrypted), 7)).reports == [report_of(encrypted)]


def test_a_summary_does_not_blame_the_sample_for_what_a_browser_read():
    document = lite(read_files=[f"{HOME}\\AppData\\Local\\Microsoft\\Edge\\User Data\\Default\\Login Data"])
    assert judged(document).verdict == "alert"
    document["behavior"]["processtree"][0]["children"][0]["module_path"] = "C:\\Program Files\\Edge\\msedge.exe"
    assert judged(document).verdict == "quiet"


def test_whole_numbers_may_have_a_decimal_point(run):
    run = implant(run.sandbox)
    assert report_of(json.loads(run.bytes(), parse_int=float)) == run.report


def test_anyruns_files_traffic_and_background():
    story = Story()
    sample = story.start(SAMPLE)
    service = story.start(f"{SYSTEM}\\svchost.exe", "-k netsvcs")
    story.act(sample, "file_create", f"{TEMP}\\b.dat")
    document = anyrun_report(story.events)
    document["modified"]["files"][0] |= {"type": "executable", "hashes": {"sha256": "77" * 32}}
    document["network"] = {
        "dnsRequests": [
            {"domain": "gate.example", "ips": ["203.0.113.9"]},
            {"domain": "cdn.vendor.example", "ips": ["198.51.100.1"]},
            {"domain": "known.example", "ips": [], "reputation": "whitelisted"},
        ],
        "connections": [
            {"process": sample.uid, "ip": "203.0.113.9", "port": 80},
            {"process": service.uid, "ip": "198.51.100.1", "port": 443},
        ],
        "httpRequests": [{"process": sample.uid, "url": "http://gate.example/a"}],
    }
    overview = report_of(document).overview
    assert [one.role for one in overview.processes] == ["sample", "background"]
    assert [(one.value, one.sha256) for one in overview.observables] == [
        (f"{TEMP}\\b.dat", "77" * 32),
        ("gate.example", ""),
        ("203.0.113.9", ""),
        ("http://gate.example/a", ""),
    ]


@pytest.mark.parametrize(
    ("more", "opinion"),
    [
        ({}, None),
        ({"malscore": 7.5}, SecondOpinion("malicious", 7.5, ())),
        ({"malscore": 5}, SecondOpinion("suspicious", 5, ())),
        ({"malscore": 0, "detections": [{"family": "Vq7"}]}, SecondOpinion("malicious", 0, ("Vq7",))),
        ({"detections": "Vq7"}, SecondOpinion("malicious", None, ("Vq7",))),
        ({"malscore": 8, "malstatus": "Clean"}, SecondOpinion("clean", 8, ())),
        ({"malscore": 0, "malstatus": "Failed"}, None),
    ],
)
def test_the_sandboxes_verdict_is_read_and_changes_no_event(more, opinion):
    report = implant(**more).report
    assert (report.overview.opinion, report.events) == (opinion, implant().report.events)


def test_a_sample_that_never_started_is_inconclusive_with_the_sandboxes_error(run):
    run.resident("lsass.exe")
    log = "1 [modules.auxiliary.human] ERROR: No mouse\n2 [lib.api.process] ERROR: Failed to execute process (193)\n"
    run.more["debug"] = {"errors": [], "log": log if run.sandbox == "cape" else log.splitlines()}
    summary = run.summary
    assert (summary.verdict, summary.gap) == ("inconclusive", "not_started")
    assert summary.reasons[1:] == ["the sandbox says: Failed to execute process (193)"]
    failed = {"info": {"id": 3}, "debug": {"errors": ["The guest did not come up"]}, "malscore": 10}
    assert (judged(failed).verdict, judged(failed).sandbox_errors) == ("inconclusive", ["The guest did not come up"])


@pytest.mark.parametrize(
    ("calls", "gap"),
    [
        ([], "no_calls"),
        ([("SomethingNew", {"Path": "a"})], "not_understood"),
        ([("NtCreateFile", {"Other": "a"}), ("NtWriteFile", {"Other": "a"})], "not_understood"),
        ([("NtTerminateProcess", {"ProcessHandle": "0xffffffff", "ExitCode": "0xc0000005"})], "crashed"),
        ([("NtDelayExecution", {"Milliseconds": 3_600_000})], "asleep"),
        ([("NtTerminateProcess", {"ProcessHandle": "0xffffffff", "ExitCode": "0x00000001"})], None),
    ],
)
def test_a_run_that_shows_too_little_is_not_quiet(run, calls, gap):
    sample = run.start()
    sample.calls.clear()
    for api, arguments in calls:
        sample.call(api, **arguments)
    assert (run.summary.verdict, run.summary.gap) == ("inconclusive" if gap else "quiet", gap)


@pytest.mark.parametrize(("host", "gap"), [(f"{SYSTEM}\\rundll32.exe", "not_run"), (SAMPLE, None)])
def test_a_library_without_the_function_that_was_asked_for_did_not_run(run, host, gap):
    sample = run.start(host, f"{TEMP}\\sample.dll,DllMain")
    sample.call("MessageBoxTimeoutW", Text="Error in sample.dll\nMissing entry: DllMain")
    assert run.summary.gap == gap


@pytest.mark.parametrize(
    "said",
    [f"u{SAMPLE!r} with arguments '' and pid 900", f'"{SAMPLE}" with arguments "" with pid 900'],
)
def test_a_sample_whose_log_was_lost_is_judged_by_what_it_started(run, said):
    run.start(f"{SYSTEM}\\explorer.exe", parent_pid=900).delete(SAMPLE)
    assert run.report.overview.gap == "not_started"
    run.more["debug"] = {"log": f"[lib.api.process] INFO: Successfully executed process from path {said}\n"}
    overview = run.report.overview
    assert [(one.image, one.role) for one in overview.processes] == [
        (SAMPLE, "sample"),
        (f"{SYSTEM}\\explorer.exe", "child"),
    ]
    assert overview.gap == "no_calls"


@pytest.mark.parametrize("change", [{"status": "failed"}, {"processes": []}, {"processes": None}])
def test_every_finished_anyrun_task_gets_a_verdict(change):
    assert judged(anyrun_report(Story().run("whoami").events) | change).verdict == "inconclusive"


def test_a_report_cut_at_the_size_limit_is_inconclusive_unless_it_alerts(monkeypatch):
    monkeypatch.setattr(json_documents, "MAX_REPORT_MEMORY", 30_000)
    for run, verdict in ((Run(), "inconclusive"), (implant(), "alert")):
        last = run.processes[1] if run.processes else run.start()
        for number in range(200):
            last.write(f"{TEMP}\\{number}.tmp")
        (summary,) = listed(Bench().feed(padded(run.bytes())))
        assert (summary.verdict, summary.gap) == (verdict, "cut")


def test_two_runs_with_one_task_number_and_sample_are_two_reports():
    elsewhere = implant().document()
    elsewhere["info"]["machine"]["name"] = "win10-2"
    again = json.dumps(implant().document(), indent=4).encode("utf-16")
    bench = Bench().feed(implant().bytes(), again, implant(began=1.79e9).bytes(), json.dumps(elsewhere).encode())
    assert [(one.sandbox_task, one.verdict) for one in listed(bench)] == [("7", "alert")] * 3


def test_a_report_is_the_same_when_streamed_or_sent_on(run):
    run = implant(run.sandbox, malscore=9)
    assert read(streamed(run.bytes().decode(), 7)).reports == [run.report]
    sent = msgspec.json.encode({REPORT_KEY: run.report})
    assert decode(sent).reports == read(streamed(sent.decode(), 7)).reports == [run.report]


ODD = [
    None,
    True,
    -1,
    0,
    2**70,
    1e308,
    "",
    "0x" + "f" * 20,
    "\\",
    "C:",
    "~1",
    '"',
    "\ud800",
    "a" * 5000,
    [],
    [[]],
    {},
    [{}],
]


def spoilt(value, chance):
    if chance.random() < 0.03:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: spoilt(inner, chance) for key, inner in value.items()}
    return [spoilt(inner, chance) for inner in value] if isinstance(value, list) else value


@pytest.mark.slow
@given(st.integers())
def test_no_odd_value_breaks_a_reader(seed):
    chance, linux = (
        random.Random(seed),
        traced("cape", (1, ("execve", "0", '"/a"', '["a"]'), ("open", "3", '"b"', "1"))),
    )
    anyrun = anyrun_report(Story().encrypt(3).events)
    bench = Bench()
    for document in (implant().document(), implant("cuckoo").document(), lite(mutexes=["a"]), linux, anyrun):
        data = json.dumps(spoilt(document, chance)).encode()
        batch = decode(data)
        assert "reader_fault" not in batch.rejected, batch.explanations
        msgspec.msgpack.encode(batch.reports)
        bench.feed(data)
