import csv
import io
import json
import time

import pytest
import stix2
from hypothesis import given
from hypothesis import strategies as st

from agent.config import SuppressionRule
from agent.triage.labels import answers, suppressing
from agent.triage.samples.exports import stix_bundle, write_observables
from tests.support.pipeline import Bench
from tests.support.runs import ROAMING, RUN_KEY, SHA256, Run, documents, implant, listed
from tests.support.stories import Story


def harmless(**more):
    run = Run(**more)
    run.start().write(f"{ROAMING}\\Acme\\settings.ini").exit()
    return run.bytes()


def two_findings():
    run = implant()
    run.processes[0].start("C:\\Windows\\System32\\reg.exe", "reg save HKLM\\SAM C:\\out\\sam.hiv")
    return run.bytes()


def told(bench):
    return [(one["verdict"], [by["kind"] for by in one["changed_by"]]) for one in bench.published("vedette/verdicts")]


def test_a_published_verdict_tells_why_and_what_to_hunt_for():
    (message,) = Bench().feed(implant(malscore=5).bytes()).published("vedette/verdicts")
    assert "sample.exe replaced the code of a process that it had started (hollowed svchost.exe)" in message["reasons"]
    assert {"T1055.012", "T1547.001"} <= set(message["techniques"])
    assert message["sandbox_verdict"] == {"verdict": "suspicious", "score": 5, "families": []}
    assert [one["role"] for one in message["processes"]] == ["sample", "child", "background"]
    assert {one["kind"] for one in message["observables"]} == {
        "file",
        "domain",
        "address",
        "url",
        "mutex",
        "persistence",
    }


def test_a_verdict_says_which_label_changed_it_also_in_a_later_run():
    bench = Bench().feed(implant().bytes())
    answer = bench.answer(SHA256, "benign")
    bench.feed(implant(began=1.79e9).bytes())
    for summary in listed(bench):
        assert (summary.verdict, summary.original_verdict, summary.changed_by[0].id) == ("quiet", "alert", answer.id)
        assert summary.reasons[0] == "changed from alert by ann's label, benign"
    answers.undo(bench.database, answer.id)
    assert told(bench) == [("alert", []), *[("quiet", ["label"])] * 2, *[("alert", [])] * 2]


def test_a_verdict_says_which_suppression_changed_it():
    bench = Bench().feed(implant().bytes())
    rule = SuppressionRule(host="task:cape-7-*", reason="Our own test files", expires="2999-01-01")
    suppressing.suppress(bench.database, rule, "ann")
    (summary,) = listed(bench)
    assert (summary.verdict, summary.reasons[0]) == ("quiet", "changed from alert by suppression 1: Our own test files")
    assert told(bench) == [("alert", []), ("quiet", ["suppression"])]


def suppress_all_runs(bench):
    rule = SuppressionRule(host="task:*", reason="ours", expires="2999-01-01")
    foretold = suppressing.verdicts_changed_by(bench.database, rule)
    suppressing.suppress(bench.database, rule, "ann")
    return [(change.report.task, change.verdict) for change in foretold]


def test_a_label_that_a_suppression_overrules_is_not_blamed():
    bench = Bench().feed(implant().bytes())
    bench.answer(SHA256, "malicious")
    foretold = suppress_all_runs(bench.feed(implant(began=1.79e9).bytes()))
    repeat, labelled = listed(bench)
    assert (labelled.verdict, foretold) == ("alert", [(repeat.task, "quiet")])
    assert (repeat.verdict, [by.kind for by in repeat.changed_by]) == ("quiet", ["suppression"])
    assert repeat.first_reason == "changed from alert by suppression 1: ours"


def test_a_label_on_one_finding_is_not_blamed_when_a_suppression_hides_the_rest():
    bench = Bench().feed(two_findings())
    bench.answer(bench.finding_ids[0], "benign")
    suppress_all_runs(bench)
    (summary,) = listed(bench)
    assert (summary.verdict, summary.label, [by.kind for by in summary.changed_by]) == ("quiet", None, ["suppression"])


def test_a_suppression_is_named_when_it_hides_what_only_a_label_had_raised():
    bench = Bench().feed(harmless())
    bench.answer(listed(bench)[0].task, "malicious")
    suppress_all_runs(bench.feed(harmless(began=1.79e9)))
    assert listed(bench)[0].first_reason == "changed from alert by suppression 1: ours"


@pytest.mark.parametrize(
    ("first", "then", "verdict"), [("benign", "malicious", "alert"), ("malicious", "benign", "quiet")]
)
def test_a_later_answer_on_its_findings_corrects_a_samples_label(first, then, verdict):
    bench = Bench().feed(two_findings())
    one_finding = bench.finding_ids[:1]
    bench.answer(SHA256, first)
    last = [bench.answer(name, then) for name in bench.finding_ids or one_finding][-1]
    message = bench.published("vedette/verdicts")[-1]
    assert (message["verdict"], message["label"]) == (verdict, then)
    assert [by["says"] for by in message["changed_by"]] == (
        [then] * len(message["findings"]) if then == "benign" else []
    )
    assert (len(listed(bench, label=then)), listed(bench, label=first)) == (1, [])
    answers.undo(bench.database, last.id)
    assert [one.label for one in listed(bench)] == [first]


@pytest.mark.slow
@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from(["benign", "malicious", "undo", "suppress"])), max_size=6))
def test_whatever_is_answered_a_samples_label_and_its_causes_agree_with_its_verdict(steps):
    bench = Bench().feed(two_findings())
    names, given_so_far = [SHA256, *bench.finding_ids], {}
    for which, step in steps:
        if step == "suppress":
            (before,), foretold, (after,) = listed(bench), suppress_all_runs(bench), listed(bench)
            assert foretold == ([(after.task, after.verdict)] if after.verdict != before.verdict else [])
        elif step != "undo":
            given_so_far[bench.answer(names[which], step).id] = step
        elif given_so_far:
            answers.undo(bench.database, given_so_far.popitem()[0])
        (summary,) = listed(bench)
        assert summary.label in (None, {"alert": "malicious", "quiet": "benign"}.get(summary.verdict))
        assert bool(summary.changed_by) == (summary.verdict != "alert")
        assert "malicious" not in [by.says for by in summary.changed_by]


@pytest.mark.parametrize(("label", "verdict"), [("malicious", "alert"), ("benign", "quiet")])
def test_where_only_the_sandbox_says_malicious_the_sample_is_asked_about_first(label, verdict):
    bench = Bench().feed(Story().doubtful(), harmless(malscore=10, detections=[{"family": "Vq7"}]))
    (summary,) = listed(bench)
    assert (summary.verdict, summary.reasons) == ("unsure", ["the sandbox calls it malicious (score 10, Vq7)"])
    question, _ = bench.questions
    assert (question.why, question.detector, question.snapshot.sample.task) == (
        "second_opinion",
        "intrusion",
        summary.task,
    )
    bench.answer(question.id, label)
    assert [(one.verdict, one.original_verdict) for one in listed(bench, label=label)] == [(verdict, "unsure")]
    assert len(bench.questions) == 1


def test_a_sandbox_that_agrees_or_only_suspects_raises_no_question():
    bench = Bench().feed(harmless(malscore=5), implant(malscore=10).bytes())
    assert sorted(one.verdict for one in listed(bench)) == ["alert", "quiet"]
    assert "second_opinion" not in [case.why for case in bench.questions]


def test_a_label_settles_an_inconclusive_run_until_it_is_undone():
    run = Run()
    run.start().exit("0xc0000005")
    bench = Bench().feed(run.bytes())
    answers.undo(bench.database, bench.answer(SHA256, "benign").id)
    assert told(bench) == [("inconclusive", []), ("quiet", ["label"]), ("inconclusive", [])]
    assert [
        len(listed(bench, **wanted)) for wanted in ({"label": "none"}, {"label": "benign"}, {"verdict": "quiet"})
    ] == [1, 0, 0]


@pytest.fixture
def reports():
    run = implant(name="=cmd|'a'.exe")
    sample = run.processes[0].call("NtCreateMutant", MutexName="it's \\ odd']").connect("2001:db8::9", 443)
    sample.request("b.example", "/?token=hunter2hunter2").call(
        "CreateServiceW", ServiceName="kd", BinaryPathName="C:\\k"
    )
    for path in documents(8):
        sample.write(f"{path}.vq7").delete(path).write(path.rpartition("\\")[0] + "\\HOW_TO_DECRYPT.txt")
    quiet = Run(name="updater.exe")
    quiet.start().request("cdn.acme.example", "/")
    return listed(Bench().feed(run.bytes(), quiet.bytes(), json.dumps({"info": {"id": 1}, "debug": {}}).encode()))


def test_the_stix_library_accepts_the_bundle_and_only_an_alert_gives_indicators(reports):
    bundle = stix2.parse(json.dumps(stix_bundle(reports, time.time())), allow_custom=False, version="2.1")
    by_id = {one.id: one for one in bundle.objects}
    patterns = {one.pattern for one in bundle.objects if one.type == "indicator"}
    key = RUN_KEY.replace("\\", "\\\\")
    assert patterns >= {
        f"[file:hashes.'SHA-256' = '{SHA256}']",
        "[domain-name:value = 'gate.vq7.example']",
        "[ipv4-addr:value = '203.0.113.9']",
        "[ipv6-addr:value = '2001:db8::9']",
        "[url:value = 'http://gate.vq7.example/in.php?id=1']",
        "[mutex:name = 'it\\'s \\\\ odd\\']']",
        "[file:name = 'HOW_TO_DECRYPT.txt']",
        "[file:name LIKE '%.vq7']",
    }
    assert any(pattern.startswith(f"[windows-registry-key:key = '{key}' AND") for pattern in patterns)
    assert not any("acme" in pattern or "***" in pattern for pattern in patterns)
    assert sorted(one.result for one in bundle.objects if one.type == "malware-analysis") == [
        "benign",
        "malicious",
        "unknown",
    ]
    for one in bundle.objects:
        references = [value for name, value in one.items() if name.endswith("_ref")]
        assert all(
            name in by_id for name in (*references, *one.get("analysis_sco_refs", ()), *one.get("object_refs", ()))
        )
        if "created" not in one:
            assert type(one)(**{name: value for name, value in one.items() if name != "id"}).id == one.id


def test_an_empty_bundle_is_valid_and_ids_last(reports):
    assert stix2.parse(json.dumps(stix_bundle([], 0)), version="2.1").type == "bundle"
    first, second = ([one["id"] for one in stix_bundle(reports, now)["objects"]] for now in (1.9e9, 2e9))
    assert first == second


def test_the_csv_has_a_row_for_each_observable_and_no_formula(reports):
    write_observables(reports, file := io.StringIO())
    rows = list(csv.DictReader(io.StringIO(file.getvalue())))
    assert len(rows) == sum(1 + len(report.observables) for report in reports)
    assert {row["sample"] for row in rows if row["verdict"] == "alert"} == {"'=cmd|'a'.exe"}
    assert [row["sha256"] for row in rows if row["kind"] == "file"] == [SHA256]


def test_a_malicious_label_does_not_call_every_sample_ransomware():
    assert {label.slot for label in Bench().feed(implant().bytes()).answer(SHA256, "malicious").labels} == {"intrusion"}
