"""A label file holds every answer that was not undone, and imports to the same labels in force."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.presentation import timestamp
from agent.store import cases, labels
from agent.triage.labels import answers, label_rows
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


@pytest.mark.slow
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


def by_id(bench, verdict, **more):
    return [{"id": case_id, "verdict": verdict, **more} for case_id in cases.all_ids(bench.database)]


def with_findings(count):
    story = Story()
    for number in range(count):
        story.run(f"reg save HKLM\\SAM C:\\out\\{chr(97 + number)}.hiv", through_shell=False)
    return Bench().feed(story)


def test_an_import_revises_an_incident_once_in_each_short_transaction(tmp_path, monkeypatch):
    monkeypatch.setattr(label_rows, "CASES_A_TURN", 10)
    bench = with_findings(25)
    (before,) = bench.incidents
    assert imported(bench, by_id(bench, "malicious"), tmp_path) == ({"imported": 25}, [])
    (after,) = bench.incidents
    assert (after.status, after.unanswered, after.sequence - before.sequence) == ("confirmed", 0, 3)


def test_a_note_that_grows_too_long_costs_no_other_row(tmp_path):
    bench = with_findings(2)
    first, second = by_id(bench, "benign", note="a" * 1500)
    counts, (complaint,) = imported(bench, [first, first | {"note": "b" * 1500}, second], tmp_path)
    assert counts == {"imported": 2, "refused": 1}
    assert "line 3: the note would have" in complaint
    assert [label.note for label in labels.in_force(bench.database)] == [first["note"]] * 2


def test_answers_on_the_repeats_of_one_question_use_up_one_of_the_day(tmp_path):
    bench = Bench().feed(*(Story(host).doubtful() for host in "abc"))
    assert imported(bench, by_id(bench, "benign"), tmp_path)[0] == {"imported": 3}
    assert len(labels.kinds_answered_since(bench.database, 0)) == 1


@pytest.mark.slow
@given(data=st.data())
def test_a_file_leaves_the_cases_as_its_answers_would_one_by_one(data, tmp_path_factory):
    stories = [Story(host).dump_hashes().doubtful().run("whoami") for host in "abc"]
    together, apart = Bench().feed(*stories), Bench().feed(*stories)
    answer = st.tuples(st.sampled_from(cases.all_ids(apart.database)), st.sampled_from(["benign", "malicious"]))
    rows = [{"id": name, "verdict": verdict} for name, verdict in data.draw(st.lists(answer, min_size=2, max_size=8))]
    folder = tmp_path_factory.mktemp("labels")
    imported(together, rows, folder)
    for row in rows:
        imported(apart, [row], folder)

    def standings(bench):
        records = (cases.find(bench.database, case_id) for case_id in cases.all_ids(bench.database))
        return {one.id: (one.status, one.is_finding) for one in records}

    assert standings(together) == standings(apart)


def test_repeats_that_are_scattered_through_a_file_are_revised_once(tmp_path, monkeypatch):
    monkeypatch.setattr(label_rows, "CASES_A_TURN", 6)
    bench = Bench().feed(*(Story(host).dump_hashes().wait(9).run("wevtutil cl Security") for host in "abcdef"))
    by_host = sorted(bench.findings, key=lambda finding: finding["device"]["hostname"])
    stored, save = [], cases.save
    monkeypatch.setattr(cases, "save", lambda *given: stored.append(given[1].id) or save(*given))
    rows = [{"id": finding["finding_info"]["uid"], "verdict": "benign"} for finding in by_host]
    assert imported(bench, rows, tmp_path)[0] == {"imported": 12}
    assert sorted(stored) == sorted(row["id"] for row in rows)


def dated(folder, *cells):
    """The time of each label that rows with these `time` cells give, and the complaints."""
    bench = Bench().feed(*(Story(f"desk{number}").dump_hashes() for number in range(len(cells))))
    ids = [find_target(bench.database, incident.id).cases[0].id for incident in bench.incidents]
    rows = [{"id": one, "verdict": "malicious", "time": cell} for one, cell in zip(ids, cells, strict=True)]
    complaints = imported(bench, rows, folder)[1]
    return sorted({timestamp(label.time) for label in labels.everything(bench.database)}), complaints


@pytest.mark.parametrize(
    ("cells", "times"),
    [
        (["03/04/2025 09:30", "25/04/2025 10:00"], ["2025-04-03 09:30:00", "2025-04-25 10:00:00"]),
        (["3/4/25 9:30 PM", "4/25/25"], ["2025-03-04 21:30:00", "2025-04-25 00:00:00"]),
        (["03.04.2025", "3 April 2025 09:30"], ["2025-04-03 00:00:00", "2025-04-03 09:30:00"]),
        (["45750", "45750.39583333", "45750,75"], [f"2025-04-03 {time}:00" for time in ("00:00", "09:30", "18:00")]),
    ],
)
def test_times_as_a_spreadsheet_saves_them(cells, times, tmp_path):
    assert dated(tmp_path, *cells) == (times, [])


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("03/04/2025 09:30", "the day or the month is first")]
    + [(cell, "not a whole date") for cell in ("########", "30:00.0", "last week", "3 April", "12")],
)
def test_a_time_that_cannot_be_read_refuses_its_row_alone(cell, cause, tmp_path):
    times, (complaint,) = dated(tmp_path, cell, "2025-04-25 10:00:00")
    assert times == ["2025-04-25 10:00:00"]
    assert "line 2" in complaint and cell in complaint and cause in complaint


def test_dates_that_contradict_each_other_settle_nothing(tmp_path):
    times, (complaint,) = dated(tmp_path, "03/04/2025", "25/04/2025", "04/26/2025")
    assert len(times) == 2 and "line 2" in complaint


def test_an_exported_row_settles_the_order_for_a_typed_one(tmp_path):
    bench = Bench().feed(Story().dump_hashes(), Story("other").dump_hashes())
    first, second = (find_target(bench.database, incident.id) for incident in bench.incidents)
    answers.give(bench.database, first, "malicious", "ann", "", when=1_743_672_600.0)
    row = exported(bench)[0] | {"time": "03/04/2025 09:30"}
    typed = dict.fromkeys(row, "") | {"id": second.cases[0].id, "verdict": "malicious", "time": "05/04/2025"}
    assert imported(bench, [row, typed], tmp_path)[1] == []
    assert timestamp(max(label.time for label in labels.everything(bench.database))) == "2025-04-05 00:00:00"
