"""`vedette-train` on a user's own data, and the agent running what it makes."""

import csv
import json

import numpy as np
import pytest

from tests.support.other_shapes import anyrun_report, cdm_json
from tests.support.running import command, json_lines, train
from tests.support.stories import Story
from trainer.datasets.dataset import folds
from trainer.datasets.labelled_tables import TableOptions, load_tables
from trainer.recipe import load_recipe
from trainer.studies.crossvalidation import evaluate_splits


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    chance = np.random.default_rng(0)
    labels = np.arange(240) % 4 == 0
    values = chance.random((240, 10)) < np.where(labels[:, None] & (np.arange(10) < 6), 0.9, 0.08)
    path = tmp_path_factory.mktemp("table") / "table.csv"
    header = ",".join(["label", "host", *"abcdefghij"])
    np.savetxt(path, np.column_stack([labels, np.arange(240) // 20, values]), "%d", ",", header=header, comments="")
    return path


def test_evaluate_measures_the_ensemble_and_every_baseline(table):
    results = json.loads(train("evaluate", table, "--label", "label", "--group", "host", "--folds", 2, "--json").stdout)
    assert {"ensemble", "logistic_regression", "random_forest", "mlp", "cnn1d"} <= results.keys()
    assert min(one["auc"] for one in results.values()) > 0.9
    assert results["ensemble"]["f1"] > 0.85


def test_labels_that_are_noise_give_no_skill(table):
    data = load_tables([table], TableOptions("label", drop=["host"]))
    data.labels = np.random.default_rng(1).permutation(data.labels)
    splits = [(data.take(rest), data.take(test)) for rest, test in folds(data, 2, 0)]
    assert evaluate_splits(splits, load_recipe("intrusion"), [], 0)["ensemble"]["auc"] < 0.65


@pytest.mark.parametrize("name", ["Q-RL", "PPO", "DQN", "AE-RL", "MARL", "AMARL", "AAMARL", "EAAMARL"])
def test_each_of_the_papers_configurations_learns(name, table):
    data = load_tables([table], TableOptions("label", drop=["host"]))
    rest, test = folds(data, 2, 0)[0]
    assert evaluate_splits([(data.take(rest), data.take(test))], load_recipe(name), [], 0)["ensemble"]["auc"] > 0.85


def test_a_sweep_resumes_and_workers_give_the_serial_result(table, tmp_path):
    def sweep(folder, *more):
        design = "--label label --drop host --algorithms dqn,ppo --discounts 0.1,0.9 --seeds 1,2 --folds 2 --steps 600"
        train("sweep", table, *design.split(), "--baselines", "logistic_regression", "--out", tmp_path / folder, *more)
        with (tmp_path / folder / "results.csv").open() as file:
            return [{key: cell for key, cell in row.items() if "seconds" not in key} for row in csv.DictReader(file)]

    serial = sweep("serial")
    assert len(serial) == 2 * 2 * 2 * 2 * 2 + 4
    assert sweep("spread", "--jobs", 2) == serial
    lost, *kept = sorted(path for path in (tmp_path / "serial").glob("*/*") if path.parent.name != "model")
    lost.unlink()
    times = [path.stat().st_mtime_ns for path in kept]
    assert sweep("serial") == serial
    assert [path.stat().st_mtime_ns for path in kept] == times
    report = (tmp_path / "serial/report.html").read_text()
    assert "Wilcoxon" in report
    with (tmp_path / "serial/significance.csv").open() as file:
        assert [0 <= float(row["p_value"]) <= 1 for row in csv.DictReader(file)] == [True] * 5
    assert 'src="http' not in report
    assert (tmp_path / "serial/model/manifest.json").exists()


def test_simulate_reports_and_plots_each_strategy(table, tmp_path):
    options = ["--label", "label", "--drop", "host", "--rounds", 8, "--seeds", 2, "--out", tmp_path / "curves.png"]
    summary = json.loads(train("simulate", table, *options, "--json", "--curves", tmp_path / "c.csv").stdout)
    assert summary.keys() == {"vedette", "margin", "random"}
    assert summary["vedette"]["final_f1"] > 0.7
    with (tmp_path / "c.csv").open() as file:
        last = [float(row["f1"]) for row in csv.DictReader(file) if (row["questions"], row["round"]) == ("random", "8")]
    assert np.mean(last) == pytest.approx(summary["random"]["final_f1"])
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    return path


def fit_and_install(tmp_path, *arguments, force=()):
    train("fit", *arguments, "--out", tmp_path / "model")
    command("models", "install", tmp_path / "model", "--state", tmp_path / "state", *force)
    return json.loads((tmp_path / "model/manifest.json").read_text())


def findings_by(manifest, tmp_path, path):
    found = json_lines(command("replay", path, "--state", tmp_path / "state", "--json").stdout)
    return [finding for finding in found if manifest["version"] in json.dumps(finding)]


def test_a_model_from_folders_of_reports_scores_whole_reports(tmp_path):
    for number in range(12):
        write(tmp_path / f"data/malicious/{number}.json", anyrun_report(Story().encrypt(40 + number).events))
        write(tmp_path / f"data/Benign/{number}.json", anyrun_report(Story().run("hostname").chatter(number).events))
    manifest = fit_and_install(tmp_path, tmp_path / "data")
    assert manifest["spec"] == "anyrun"
    bad = write(tmp_path / "bad.json", anyrun_report(Story().encrypt(60).events, "task-bad"))
    good = write(tmp_path / "good.json", anyrun_report(Story().run("hostname").chatter(5).events, "task-good"))
    assert [len(findings_by(manifest, tmp_path, path)) for path in (bad, good)] == [1, 0]


def test_a_model_from_an_adapt_table_scores_a_cdm_stream(tmp_path):
    rows = [f"p{number},1,{int(number < 10)},{number % 2}" for number in range(100)]
    table = write(
        tmp_path / "ProcessEvent.csv", "\n".join(["id,EVENT_EXECUTE,EVENT_RENAME,EVENT_UNLINK", *rows]).encode()
    )
    truth = write(tmp_path / "truth.csv", "\n".join(["uuid", *(f"p{number}" for number in range(10))]).encode())
    manifest = fit_and_install(tmp_path, table, "--truth", truth)
    stream = write(tmp_path / "cdm.json", cdm_json(Story(windows=False).compress(3).encrypt(3, "rename").events))
    assert [one["finding_info"]["title"].count("job") for one in findings_by(manifest, tmp_path, stream)] == [1]


def test_benign_recordings_alone_give_a_baseline_that_flags_what_is_unlike_them(tmp_path):
    usual = Story()
    for _ in range(30):
        usual.run("hostname").run("ipconfig /all").chatter(3)
    recording = write(tmp_path / "benign/usual.jsonl", usual.lines())
    manifest = fit_and_install(tmp_path, recording.parent, force=["--force"])
    attack = write(tmp_path / "attack.jsonl", Story("other").dump_hashes().lines())
    assert manifest["policies"] == []
    assert [len(findings_by(manifest, tmp_path, path)) for path in (recording, attack)] == [0, 1]


def test_a_label_file_names_recordings_and_their_attackers(tmp_path):
    write(tmp_path / "data/a.jsonl", Story().compress().encrypt().lines())
    write(tmp_path / "data/b.jsonl", Story().compress(9).lines())
    labels = write(tmp_path / "labels.csv", b"File;Label;Process\na.jsonl;malicious;JOB.EXE\nb.jsonl;benign;\n")
    done = train("fit", tmp_path / "data", "--truth", labels, "--out", tmp_path / "model")
    assert "1 attacks and 2 benign" in done.stderr


def test_fit_says_which_detector_it_trains_and_install_refuses_a_worse_model(tmp_path):
    for number in range(3):
        write(tmp_path / f"data/malicious/{number}.jsonl", Story().dump_hashes().run("wevtutil cl System").lines())
        write(tmp_path / f"data/benign/{number}.jsonl", Story().run("hostname").compress(3).lines())
    assert "for the intrusion detector, since 0%" in train("fit", tmp_path / "data", "--out", tmp_path / "right").stderr
    train("fit", tmp_path / "data", "--recipe", "ransomware", "--out", tmp_path / "wrong")
    state, attack = tmp_path / "state", write(tmp_path / "attack.jsonl", Story().encrypt().lines())
    refusal = command("models", "install", tmp_path / "wrong", "--state", state, expect=1).stderr
    assert all(words in refusal for words in ("ransomware model", "blatant attacks", "--force"))
    assert len(json_lines(command("replay", attack, "--state", state, "--json").stdout)) == 1
    command("models", "install", tmp_path / "wrong", "--state", state, "--force")
    assert [one["decision"] for one in json_lines(command("models", "list", "--json", "--state", state).stdout)][
        :2
    ] == ["promoted", "refused"]


def test_few_attacks_among_many_rows_do_not_silence_the_model(tmp_path):
    """Each attack's row also occurs twice as benign, so no calibrated chance reaches the reward's break-even."""
    chance = np.random.default_rng(0)
    usual = np.column_stack([np.zeros(6000), chance.random((6000, 4)) < 0.5, np.zeros((6000, 2))])
    rare = [[label, 1, 0, 0, 1, 1, 1] for label in (1, 0, 0) * 8]
    np.savetxt(tmp_path / "table.csv", np.vstack([usual, rare]), "%d", ",", header="label,a,b,c,d,e,f", comments="")
    data = load_tables([tmp_path / "table.csv"], TableOptions("label"))
    splits = [(data.take(rest), data.take(test)) for rest, test in folds(data, 2, 0)]
    ensemble = evaluate_splits(splits, load_recipe("intrusion"), [], 0)["ensemble"]
    assert (ensemble["misses"], ensemble["false_alarms"]) == (0, 16)
