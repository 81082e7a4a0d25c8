import csv
import gzip
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from feature_spec.errors import InputError
from trainer.datasets.dataset import Dataset, folds
from trainer.datasets.labelled_tables import TableOptions, load_tables

ROWS = [["name", "größe", "ratio", "label"], ["a", "1", "0.5", "0"], ["b", "20", "1.25", "1"], ["c", "0", "2", "1"]]


def text_of(rows=ROWS, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(rows)
    return out.getvalue()


def load(tmp_path, content, **options):
    (tmp_path / "table.csv").write_bytes(content.encode() if isinstance(content, str) else content)
    return load_tables([tmp_path / "table.csv"], TableOptions(**{"label": "label", "drop": ["name"]} | options))


SAVED = {
    "plain": text_of(),
    "gzip": gzip.compress(text_of().encode()),
    "byte-order mark": text_of().encode("utf-8-sig"),
    "Excel's Unicode text": text_of(delimiter="\t").encode("utf-16"),
    "German Excel": text_of(delimiter=";").replace(".", ",").encode("utf-8-sig"),
    "all quoted": text_of(quoting=csv.QUOTE_ALL),
    "title and empty rows": text_of([["Samples", "", "", ""], [], *ROWS[:2], ["", "", "", ""], *ROWS[2:], []]),
    "separator line": "sep=;\r\n" + text_of(delimiter=";"),
    "capitals and spaces": text_of([[" NAME", "größe", "ratio", "Label "], *ROWS[1:]]),
    "labels as words": text_of().replace(",0\r", ",Benign\r").replace(",1\r", ",MALICIOUS\r"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_as_people_save_it_gives_the_clean_result(way, tmp_path):
    data = load(tmp_path, SAVED[way])
    assert (data.features, data.labels.tolist()) == (["größe", "ratio"], [0, 1, 1])
    assert data.matrix.toarray().tolist() == [[1, 0.5], [20, 1.25], [0, 2]]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (text_of(), {"label": "lable"}, "no column 'lable'; did you mean label"),
        (text_of().replace("1.25", "many"), {}, "many"),
        (text_of().replace("1.25", "inf"), {}, "ratio"),
        (text_of().replace(",0\r", ",perhaps\r"), {}, "line 2: the label 'perhaps'"),
        ("", {}, "table.csv"),
    ],
)
def test_a_wrong_table_gets_a_message_that_names_the_cause(content, options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content, **options)


def test_adapt_views_are_joined_on_their_ids_and_labelled_from_a_truth_file(tmp_path):
    (tmp_path / "ProcessEvent.csv").write_text("Object_ID,EVENT_READ\np1,1\np2,0\n")
    (tmp_path / "ProcessExec.csv").write_text("Object_ID,sh\np2,1\np3,1\n")
    (tmp_path / "truth.csv").write_text("uuid,label\nP2,AdmSubject::Node\n")
    data = load_tables(sorted(tmp_path.glob("Process*")), TableOptions(truth=tmp_path / "truth.csv"))
    assert (data.spec, data.labels.tolist()) == ("provenance", [0, 1, 0])
    assert data.matrix.toarray().tolist() == [[1, 0], [0, 1], [0, 1]]


def dataset(labels, cases, **notes):
    return Dataset(["a"], sparse.csr_array(np.ones((len(labels), 1))), np.array(labels), np.array(cases), "", notes)


@given(st.integers(0, 999), st.integers(2, 5), st.booleans())
def test_folds_test_each_real_row_once_and_split_no_case_or_group(seed, count, grouped):
    cases = np.random.default_rng(seed).permutation(np.arange(240) // 3)
    notes = {"origin": np.where(cases < 8, "synthetic", "real")} | ({"group": cases // 4} if grouped else {})
    splits = folds(dataset(cases % 2, cases, **notes), count, seed)
    assert sorted(np.concatenate([test for _, test in splits])) == np.flatnonzero(cases >= 8).tolist()
    units = notes.get("group", cases)
    assert not any(set(units[training]) & set(units[test]) for training, test in splits)


@pytest.mark.parametrize(("labels", "message"), [([0] * 9, "one class only"), ([0] * 7 + [1] * 2, "too few attacks")])
def test_data_that_cannot_be_split_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        folds(dataset(labels, range(9)), 5, 0)
