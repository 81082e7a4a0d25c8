"""What ANY.RUN tells beside its lists of processes, files and connections."""

import pytest

from feature_spec.overview import Configuration
from tests.support.anyrun_tasks import DANGER, INFO, Task
from tests.support.pipeline import Bench, decode
from tests.support.runs import HOME, RUN_KEY, SAMPLE, SYSTEM, TEMP, documents, listed

EXPLORER = "C:\\Windows\\explorer.exe"


@pytest.mark.parametrize("value", [True, 1, "true"])
@pytest.mark.parametrize(
    ("flag", "gap"), [("notStarted", "not_started"), ("crashedTask", "failed"), ("crashedApps", "crashed")]
)
def test_a_task_that_never_started_or_crashed_is_not_released(flag, gap, value):
    task = Task(**{flag: value})
    sample = task.start().write(f"{TEMP}\\notes.txt")
    assert (task.summary.verdict, task.summary.gap) == ("inconclusive", gap)
    sample.start(f"{SYSTEM}\\vssadmin.exe", "delete shadows /all")
    assert task.summary.verdict == "alert"


def test_a_crash_counts_only_if_it_was_the_samples():
    task = Task(crashedApps=True, notStarted=False)
    sample = task.start()
    task.start(f"{SYSTEM}\\SearchIndexer.exe", scores={"specs": {"crashedApps": True}})
    assert task.summary.verdict == "quiet"
    sample.entry["exitCode"] = 0xC0000005
    assert task.summary.gap == "crashed"


def test_a_file_that_no_program_opens_has_not_started():
    task = Task("sample.xyz")
    task.start(f"{SYSTEM}\\OpenWith.exe", "-Embedding")
    assert task.summary.gap == "not_started"


@pytest.mark.parametrize("scores", [{"verdict": {}}, {"verdict": None}, {"verdict": {"score": 0}}, {}, None])
def test_a_task_without_a_verdict_is_not_released(scores):
    task = Task()
    task.start()
    task.body["analysis"]["scores"] = scores
    assert (task.summary.verdict, task.summary.gap) == ("inconclusive", "unfinished")


def injecting(verdict=2):
    task = Task(verdict=verdict)
    mutexes = [
        {"name": name, "type": kind, "operation": operation}
        for name, kind, operation in (("vq7-once", "mutex", "create"), ("a", "event", "create"), ("b", "mutex", "open"))
    ]
    task.start(scores={"specs": {"injects": True}}, synchronization=mutexes)
    explorer = task.start(EXPLORER, scores={"injected": True})
    explorer.entry["times"]["start"] -= 3_600_000
    for _ in range(6):
        explorer.connect("203.0.113.9", 8443, after=5000)
    explorer.start(f"{SYSTEM}\\whoami.exe")
    task.start(f"{SYSTEM}\\svchost.exe", "-k netsvcs").connect("203.0.113.77", 443)
    return task


def test_an_injected_process_is_the_samples_with_what_it_starts_and_contacts():
    summary = injecting().summary
    assert summary.verdict == "alert"
    assert [one.role for one in summary.processes] == ["sample", "injected", "child", "background"]
    assert [(one.kind, one.value) for one in summary.observables] == [("address", "203.0.113.9"), ("mutex", "vq7-once")]
    assert "sample.exe made another process run its code (injected code into explorer.exe)" in summary.reasons


@pytest.mark.parametrize(("injects", "injected", "verdict"), [(False, True, "alert"), (True, False, "unsure")])
def test_one_side_of_an_injection_is_enough_not_to_release(injects, injected, verdict):
    task = Task()
    task.start(scores={"specs": {"injects": injects}})
    task.start(EXPLORER, scores={"monitoringReason": "Injected" if injected else "Child process"})
    assert task.summary.verdict == verdict


def test_the_whole_report_replaces_an_early_one_and_not_the_other_way():
    early, whole = injecting(verdict=None), injecting()
    whole.body["malconf"] = [{"family": "Vq7", "config": {"C2": "spare.vq7.example:443"}}]
    bench = Bench().feed(early.bytes()).feed(whole.bytes()).feed(early.bytes()).feed(whole.bytes())
    sent = bench.published("vedette/verdicts")
    assert [(one["sequence"], one["gap"]) for one in sent] == [(0, "unfinished"), (1, None)]
    (summary,) = listed(bench)
    assert summary.configurations == [Configuration("Vq7", ("spare.vq7.example:443",))]
    assert {"spare.vq7.example", "203.0.113.9"} <= {one.value for one in summary.observables}


@pytest.mark.parametrize("operation", ["RENAME", "WRITE"])
def test_renames_inside_incidents_count_once(operation):
    task = Task()
    renames = [{"operation": operation, "name": path, "newname": f"{path}.vq7"} for path in documents(30)]
    sample = task.start().matched(INFO, "Renames files", *renames).matched(INFO, "Touches files", *renames)
    for rename in renames:
        sample.write(rename["newname"])
    kinds = [event.kind for event in task.report.events if event.kind.startswith("file")]
    assert (kinds, task.summary.detectors) == (["file_rename"] * 30, ["ransomware"])


def test_each_kind_of_event_inside_an_incident_is_read():
    task, drop = Task(), f"{TEMP}\\b.exe"
    sample = task.start().write(drop, type="executable", hashes={"md5": "1f" * 16, "sha256": "2e" * 32})
    sample.start(f"{SYSTEM}\\cmd.exe", "/c ver")
    events = [
        {"filename": drop, "md5": "1f" * 16},
        {"operation": "write", "key": RUN_KEY, "name": "B", "value": drop},
        {"operation": "read", "key": RUN_KEY, "name": "Other", "value": "x"},
        {"operation": "delete value", "key": RUN_KEY, "name": "Old"},
        {"operation": "DELETE", "name": f"{HOME}\\a.txt", "status": "0x00000103"},
        {"operation": "DELETE", "name": f"{HOME}\\b.txt", "status": "0xC0000034"},
        {"operation": "READ", "name": f"{HOME}\\c.txt", "time": "2026-05-28T20:26:41.000Z"},
        {"cmdline": "cmd /c ver", "image": f"{SYSTEM}\\cmd.exe"},
        {"cmdline": "hostname", "image": f"{SYSTEM}\\hostname.exe"},
        {"type": "mutex", "operation": "create", "name": "vq7-once"},
    ]
    sample.matched(INFO, "Does things", *events)
    found = [(one.kind, one.target or one.image) for one in task.report.events]
    assert [pair for pair in found if pair[0] not in ("behaviour", "signature")] == [
        ("process_start", SAMPLE),
        ("file_create", drop),
        ("process_start", f"{SYSTEM}\\cmd.exe"),
        ("registry_set", f"{RUN_KEY}\\B"),
        ("registry_delete", f"{RUN_KEY}\\Old"),
        ("file_delete", f"{HOME}\\a.txt"),
        ("process_start", f"{SYSTEM}\\hostname.exe"),
        ("file_read", f"{HOME}\\c.txt"),
    ]
    observables = {one.kind: one for one in task.report.overview.observables}
    assert (observables["file"].sha256, observables["mutex"].value) == ("2e" * 32, "vq7-once")


def test_a_sample_that_is_named_by_its_path_is_known_by_its_name():
    task = Task(f"{TEMP}\\sample.js")
    task.start(f"{SYSTEM}\\wscript.exe", f'"{TEMP}\\sample.js"')
    assert (task.summary.name, task.summary.verdict) == ("sample.js", "quiet")


def test_a_streamed_report_tells_the_same():
    task = injecting()
    task.start().matched(DANGER, "Hides a window", {"cmdline": "a -w"}, mitre=[{"tid": 1564, "sid": 3}])
    task.body["malconf"] = [{"family": "Vq7", "config": {"Options": {"Hosts": ["spare.vq7.example"]}}}]
    small = task.report
    task.body = {"debugStrings": ["a" * 1000] * 5000} | task.body
    assert decode(task.bytes()).reports == [small]
