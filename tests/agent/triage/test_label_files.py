"""A label file holds every answer that was not undone, and imports to the same labels in force."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from agent.presentation import timestamp
from agent.store import cases, labels
from agent.triage.labels import answers
from agent.triage.labels.label_files import export_labels, import_labels
from agent.triage.labels.targets import find_target
from tests.support.pipeline import Bench
from tests.support.runs import implant, listed
from tests.support.stories import Story


def exported(bench):
    text = io.StringIO()
    export_labels(bench.database, text, with_queue=False)
    return list(csv.DictReader(io.StringIO(text.getvalue())))


def imported(bench, rows, folder):
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    complaints = []
    return dict(import_labels(bench.database, folder / "labels.csv", "importer", complaints.append)), complaints


def record(bench):
    return sorted(
        (one.case_id, one.slot, one.task, one.verdict, one.analyst, one.note, timestamp(one.time), one.in_force)
        for one in labels.everything(bench.database)
        if not one.undone
    )


def confirmed_then_resolved(before_resolving=lambda bench: None):
    bench = Bench().feed(Story().dump_hashes())
    target = find_target(bench.database, bench.incidents[0].id)
    answers.give(bench.database, target, "malicious", "ann", "owner phoned", when=1_750_000_000.5)
    before_resolving(bench)
    answers.close(bench.database, [target], "malicious", "bob", "rebuilt")
    return bench


def test_a_replaced_answer_has_a_row_that_no_reader_takes_for_a_label():
    rows = exported(confirmed_then_resolved())
    assert [(row["verdict"], row["replaced_verdict"], row["analyst"], row["note"]) for row in rows] == [
        ("", "malicious", "ann", "owner phoned"),
        ("malicious", "", "bob", "rebuilt"),
    ]
    assert rows[0]["time"] == timestamp(1_750_000_000)


def test_a_later_file_brings_the_answer_that_agrees_with_the_earlier(tmp_path):
    other = Bench()
    bench = confirmed_then_resolved(lambda bench: imported(other, exported(bench), tmp_path))
    assert imported(other, exported(bench), tmp_path) == ({"imported": 1, "unchanged": 1}, [])
    assert record(other) == record(bench)


def test_a_replaced_answer_alone_does_not_come_into_force(tmp_path):
    replaced, other = exported(confirmed_then_resolved())[0], Bench().feed(Story().dump_hashes())
    counts, (untimed, alone) = imported(other, [replaced, replaced | {"time": "", "evidence": ""}], tmp_path)
    assert (counts, record(other)) == ({"refused": 2}, [])
    assert "line 3: an answer that was replaced needs its `time`" in untimed
    assert "line 2: no later answer replaces this one" in alone


def test_columns_may_be_named_in_words(tmp_path):
    bench, other = confirmed_then_resolved(), Bench()
    rows = [{name.replace("_", " ").title(): cell for name, cell in row.items()} for row in exported(bench)]
    assert (imported(other, rows, tmp_path)[0], record(other)) == ({"imported": 2}, record(bench))


def test_a_verdict_changed_in_a_spreadsheet_corrects_the_answer(tmp_path):
    bench = confirmed_then_resolved()
    replaced, standing = exported(bench)
    assert imported(bench, [replaced, standing | {"verdict": "benign"}], tmp_path)[0] == {"imported": 1, "unchanged": 1}
    assert [label.verdict for label in labels.in_force(bench.database)] == ["benign"]


@given(data=st.data())
def test_any_answers_go_whole_into_another_state_in_any_order_and_only_once(data, tmp_path_factory):
    bench = Bench().feed(Story().dump_hashes().run("wevtutil cl Security"), implant().bytes())
    names = [*[one.task for one in listed(bench)] * 3, *(one.id for one in bench.incidents)]
    names += sorted(cases.all_ids(bench.database))
    for number in range(data.draw(st.integers(1, 6))):
        name, verdict = data.draw(st.sampled_from(names)), data.draw(st.sampled_from(["benign", "malicious"]))
        # All within one second.
        when, target = 1_750_000_000 + number / 10, find_target(bench.database, name)
        answer = answers.give(bench.database, target, verdict, f"analyst {number}", f"=note; -{number}", when)
        if number and data.draw(st.integers(0, 4)) == 4:
            answers.undo(bench.database, answer.id)
    rows, other, folder = data.draw(st.permutations(exported(bench))), Bench(), tmp_path_factory.mktemp("labels")
    before = record(bench)
    assert imported(other, rows, folder) == ({"imported": len(before)}, [])
    for one in (other, bench):
        assert imported(one, rows, folder) == ({"unchanged": len(before)}, [])
        assert record(one) == before
