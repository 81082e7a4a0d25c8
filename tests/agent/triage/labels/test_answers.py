"""What an answer does, what the analyst is told of it, and taking it back."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.store import cases, labels, processes
from agent.triage.labels import answers
from agent.triage.labels.briefing import brief
from feature_spec.errors import InputError
from tests.support.other_shapes import anyrun_report
from tests.support.pipeline import Bench, processes_with
from tests.support.runs import listed
from tests.support.stories import Story


def report(story, task, sha256="ab" * 32):
    return json.dumps(anyrun_report(story.events, task=task)).replace("ab" * 32, sha256).encode()


def verdicts(bench):
    return {one.task: one.verdict for one in listed(bench)}


def test_repeats_are_one_item_and_one_answer_covers_them():
    bench = Bench().feed(*(Story(host).doubtful() for host in "abc"), Story("d").doubtful("Other"))
    reach = {len(bench.covered(case.id)): case for case in bench.questions}
    assert sorted(reach) == [1, 3]
    answer = bench.answer(reach[3].id[:8], "benign")
    bench.feed(Story("e").doubtful())
    assert (len(answer.changed), len(bench.questions), bench.counters["cases.dismissed"]) == (3, 1, 4)
    assert len(answers.undo(bench.database, answer.id).changed) == 4
    assert sorted(len(bench.covered(case.id)) for case in bench.questions) == [1, 4]


def test_a_malicious_answer_raises_findings_now_and_later():
    bench = Bench().feed(Story("a").doubtful())
    bench.answer(bench.questions[0].id, "malicious")
    bench.feed(Story("b").doubtful())
    told = [(one["device"]["hostname"], one["unmapped"]["status"]) for one in bench.published()]
    assert told == [("a", "confirmed"), ("b", "new")]


def test_dismissing_a_finding_publishes_its_closing_and_quiets_its_repeats():
    bench = Bench().feed(Story("a").leave_notes())
    (finding,) = bench.finding_ids
    bench.answer(finding, "benign", note="a drill")
    bench.feed(Story("b").leave_notes())
    last = bench.published()[-1]
    assert (last["finding_info"]["uid"], last["activity_id"]) == (finding, 3)
    assert last["status_detail"] == "Labelled benign by ann: a drill"
    assert bench.findings == []


def test_a_covered_case_names_its_label_and_who_gave_it():
    bench = Bench().feed(Story("a").dump_hashes(), Story("b").dump_hashes())
    labelled, repeat = bench.finding_ids
    answer = bench.answer(labelled, "benign", "bob", "our imaging job")
    (closing,) = (one for one in bench.published() if one["finding_info"]["uid"] == repeat and not one["is_alert"])
    label = closing["unmapped"]["label"]
    assert (label["id"], label["analyst"], label["given_on"]) == (answer.id, "bob", labelled)
    assert closing["status_detail"] == f"Labelled benign by bob on its repeat {labelled[:8]}: our imaging job"
    assert brief(bench.database, cases.body(bench.database, repeat)).covered_by.analyst == "bob"


def test_a_malicious_label_reaches_quiet_repeats_that_already_ran(tmp_path):
    def missed(host, argument="--collect"):
        story = Story(host)
        story.start("C:\\Tools\\helper.exe", argument)
        return story

    bench = Bench(tmp_path).feed(missed("a"), missed("b"), missed("c", "--other"))
    assert bench.findings == []
    process = processes_with(bench.database, "--collect")[0]
    assert len(bench.covered(process.who.id, "malicious")) == 2
    answer = bench.answer(process.who.id[:12], "malicious")
    assert bench.feed(missed("d")).hosts == ["a", "b", "d"]
    answers.undo(bench.database, answer.id)
    assert bench.findings == []
    assert [one["is_alert"] for one in bench.published()] == [True] * 3 + [False] * 3


def test_a_malicious_label_reaches_a_repeat_that_has_left_the_process_table(tmp_path):
    early = Story("a")
    early.act(early.start("C:\\Tools\\helper.exe", "--collect"), "process_exit")
    for _ in range(120):
        early.start("C:\\Windows\\System32\\chcp.com")
    late = Story("b")
    late.start("C:\\Tools\\helper.exe", "--collect")
    bench = Bench(tmp_path)
    bench.engine.pipeline.table.max_processes = 100
    bench.feed(early, late)
    assert [one.host for one in processes.live(bench.database) if "--collect" in one.who.command_line] == ["b"]
    bench.answer(
        next(one for one in processes_with(bench.database, "--collect") if one.host == "b").who.id, "malicious"
    )
    assert bench.hosts == ["a", "b"]


def test_a_correction_keeps_both_answers_and_the_newer_decides():
    bench = Bench().feed(Story().dump_hashes())
    (finding,) = bench.finding_ids
    bench.answer(finding, "benign", "ann")
    correction = bench.answer(finding, "malicious", "bob")
    assert [(one.analyst, one.in_force) for one in labels.everything(bench.database)] == [("bob", True), ("ann", False)]
    assert bench.findings[0]["unmapped"]["status"] == "confirmed"
    answers.undo(bench.database, correction.id)
    assert bench.findings == []


def test_the_same_answer_twice_is_stored_once_and_one_undo_takes_it_back():
    bench = Bench().feed(Story().dump_hashes())
    (finding,) = bench.finding_ids
    first, second = bench.answer(finding, "benign", note="a drill"), bench.answer(finding, "benign", note="ticket 7")
    assert (second.id, second.repeated) == (first.id, True)
    assert [label.note for label in labels.everything(bench.database)] == ["a drill; ticket 7"]
    answers.undo(bench.database, first.id)
    assert bench.finding_ids == [finding]


@pytest.mark.parametrize("by", ["answer", "label", "case", "short case", "repeat", "sensor's uid", "process"])
def test_undo_takes_any_id_that_is_printed_for_the_case(by, tmp_path):
    bench = Bench(tmp_path).feed(Story("a").dump_hashes(), Story("b").dump_hashes())
    labelled, repeat = bench.finding_ids
    answer = bench.answer(labelled, "benign")
    who = answer.labels[0].case.snapshot.who
    names = {"answer": answer.id, "label": answer.labels[0].id, "case": labelled, "short case": labelled[:8].upper()}
    names |= {"repeat": repeat[:8], "sensor's uid": f"{{{who.uid.upper()}}}", "process": who.id[:12]}
    answers.undo(bench.database, names[by])
    assert bench.hosts == ["a", "b"]
    with pytest.raises(InputError, match="no answer to undo"):
        answers.undo(bench.database, names[by])


def test_a_report_gets_one_verdict_and_its_label_goes_to_the_samples_tree():
    story = Story().encrypt()
    story.start("C:\\Windows\\System32\\chcp.com", parent=story.events[0])
    bench = Bench().feed(report(story, "task-1"), report(story, "task-1"))
    told = [(one["task"], one["verdict"], one["sha256"]) for one in bench.published("vedette/verdicts")]
    assert told == [("task-1", "alert", "ab" * 32)]
    assert bench.findings[0]["unmapped"]["sample"]["link"].endswith("task-1")
    bench.answer("task-1", "malicious")
    assert [(one.slot, one.case.snapshot.who.pid) for one in labels.everything(bench.database)] == [
        ("ransomware", 1000)
    ]
    bench.answer("task-1", "benign")
    assert [(one.verdict, one.label) for one in listed(bench)] == [("quiet", "benign")]
    assert bench.published("vedette/verdicts")[-1]["verdict"] == "quiet"


def test_correcting_a_reports_label_replaces_all_of_the_old_one():
    story = Story().encrypt()
    story.start("C:\\Windows\\System32\\chcp.com", parent=story.events[0])
    bench = Bench().feed(report(story, "task-1"))
    assert len(bench.answer("task-1", "benign").labels) == 4
    bench.answer("task-1", "malicious")
    assert {label.verdict for label in labels.in_force(bench.database)} == {"malicious"}
    answers.undo(bench.database, "task-1")
    assert [label.verdict for label in labels.in_force(bench.database)] == ["benign"] * 4


@pytest.mark.parametrize(
    ("story", "verdict", "before", "after"),
    [(Story().encrypt(), "benign", "alert", "quiet"), (Story().compress(1), "malicious", "quiet", "alert")],
)
def test_a_label_on_a_sample_binds_to_its_hash(story, verdict, before, after):
    bench = Bench().feed(report(story, "labelled"), report(story, "rerun"), report(story, "other", "cd" * 32))
    bench.answer("labelled", verdict)
    bench.feed(report(story, "later rerun"), report(story, "later other", "ef" * 32))
    assert verdicts(bench) == {
        **dict.fromkeys(("labelled", "rerun", "later rerun"), after),
        **dict.fromkeys(("other", "later other"), before),
    }


_JOBS = {
    "hives": Story.dump_hashes,
    "service": Story.doubtful,
    "notes": Story.leave_notes,
    "encryption": Story.encrypt,
    "quiet": lambda story: story.run("hostname"),
}


@pytest.mark.slow
@given(data=st.data())
def test_what_the_analyst_is_told_beforehand_is_what_then_happens(data, tmp_path_factory):
    jobs = data.draw(st.lists(st.sampled_from(list(_JOBS)), min_size=2, max_size=6))
    bench = Bench(tmp_path_factory.mktemp("state")).feed(*(_JOBS[job](Story(f"h{n}")) for n, job in enumerate(jobs)))

    def statuses():
        records = (cases.find(bench.database, case_id) for case_id in cases.all_ids(bench.database))
        return {one.id: one.status for one in records if one.level != "quiet" or one.is_finding}

    names = sorted(one.who.id for one in processes.live(bench.database)) + sorted(statuses())
    for _ in range(4):
        name, verdict = data.draw(st.sampled_from(names)), data.draw(st.sampled_from(["benign", "malicious"]))
        before, told = statuses(), {change.case_id for change in bench.covered(name, verdict)}
        bench.answer(name, verdict)
        after = statuses()
        assert told == {case_id for case_id in before | after if before.get(case_id) != after.get(case_id)}
