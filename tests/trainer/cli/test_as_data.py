"""Vectors, scores and figures as tables, and the researcher's walk-through."""

import csv
import io
import json
import re
import shlex
from collections import defaultdict

import numpy as np
import pytest
from sklearn.metrics import average_precision_score, f1_score, ndcg_score, roc_auc_score

from agent.detection.pipeline import Pipeline
from agent.models.files import load_model, shipped_models
from feature_spec.decoding.files import files_under, read_path
from feature_spec.spec import load_spec
from tests.support.other_shapes import anyrun_report, cdm_json
from tests.support.released import unpacked
from tests.support.running import CHECKOUT, command, json_lines, train
from tests.support.site import CHECKS, MISSED, Site, story_of
from tests.support.stories import BEGAN, Story
from tests.trainer.cli.test_commands import write

QUICK = "detector: ransomware\npolicies: [{algorithm: dqn, count: 2, settings: {steps: 1500}}]\n"


def rows_in(text):
    return list(csv.DictReader(io.StringIO(text)))


def save(path, rows, columns=None):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    return path


def scores_by(*arguments):
    return rows_in(train("predict", *arguments).stdout)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Labelled recordings; a fortnight of logs; a table; and a quick recipe with its model of that table."""
    folder = tmp_path_factory.mktemp("research")
    for number in range(3):
        attack = Story(f"=desk{number}").run("hostname").dump_hashes().run("wevtutil cl System").encrypt(30 + number)
        write(folder / f"recordings/malicious/Run{number}.jsonl", attack.lines())
        write(folder / f"recordings/benign/{number}.jsonl", Story().run("hostname").compress(9).doubtful().lines())
    for day in range(14):
        story = Story(began=BEGAN + day * 86400).doubtful().run("hostname").compress(20)
        if day == 13:
            story.wait(7200).run("net user /domain").run("nltest /dclist:corp").dump_hashes().encrypt()
        write(folder / f"logs/{day:02}.jsonl", story.lines())
    chance = np.random.default_rng(0)
    rows = [
        {"name": f"s{row}", "class": int(row % 3 == 0), "family": f"f{row // 6}"}
        | {column: round(chance.normal(row % 3 == 0), 4) for column in ("Size", "a-b", "user id")}
        for row in range(120)
    ]
    save(folder / "table.csv", rows)
    write(folder / "quick.yaml", QUICK.encode())
    train(*shlex.split("fit table.csv --label class --drop name,family --recipe quick.yaml --out tabled"), cwd=folder)
    return folder


def highest_in_pipeline(model, path):
    pipeline, highest = Pipeline({model.manifest.slot: model}), defaultdict(float)
    pipeline.judge.wanted = lambda snapshot, detector: not snapshot.text_only or model.site is not None
    for batch in (batch for file in files_under([path]) for batch in read_path(file)):
        for case in pipeline.run(batch).cases:
            if hasattr(case, "score"):
                highest[case.snapshot.who.id] = max(highest[case.snapshot.who.id], case.score)
    return highest


def assert_all_agree(model, logs, table, chosen, replay_with=()):
    train("features", logs, "--spec", model.manifest.spec, "--out", table)
    scored = scores_by(logs, *chosen)
    assert scored == scores_by(table, *chosen)
    expected, found = highest_in_pipeline(model, logs), {row["id"]: float(row["score"]) for row in scored}
    assert len(found) == len(scored)
    assert {id: found[id] for id in expected} == pytest.approx(expected, abs=1e-5)
    findings = json_lines(command("replay", logs, "--json", *replay_with).stdout)
    alerted = {str(one["evidences"][0]["process"]["pid"]) for one in findings if model.manifest.version in str(one)}
    assert alerted == {row["meta_pid"] for row in scored if row["verdict"] == "malicious"} != set()


@pytest.mark.parametrize("name", ["intrusion", "ransomware"])
def test_recordings_their_table_and_a_replay_get_the_same_scores(name, folder, tmp_path):
    assert_all_agree(shipped_models()[name], folder / "logs", tmp_path / "features.csv", ["--model", name])
    if name == "intrusion":
        assert {row["meta_use"] for row in rows_in((tmp_path / "features.csv").read_text())} >= {"history", "training"}


def test_a_model_of_the_last_release_gets_the_inputs_that_it_was_made_for(folder, tmp_path):
    found = (path.parent for path in sorted(unpacked("0.2.0", tmp_path).rglob("manifest.json")))
    old = next(path for path in found if "strong_act" in load_model(path).manifest.features)
    assert_all_agree(load_model(old), folder / "logs", tmp_path / "features.csv", ["--model", old], ["--model", old])


def test_a_damaged_recording_is_named_and_costs_no_other(folder, tmp_path):
    bad, good = write(tmp_path / "bad.evtx", bytes(range(256))), folder / "recordings/malicious/Run0.jsonl"
    done = train("predict", bad, good, "--model", "ransomware", expect=1)
    assert "bad.evtx" in done.stderr
    assert [row["verdict"] for row in rows_in(done.stdout)].count("malicious") == 1
    assert "UTF-8" not in train("predict", bad, "--model", "ransomware", expect=1).stderr


def test_a_sites_model_is_given_its_words(tmp_path):
    site = Site(tmp_path / "state")
    site.label("malicious", *MISSED)
    site.label("benign", *CHECKS)
    version = site.learn().version
    stories = [story_of(one, f"new-{number}") for number, one in enumerate([*MISSED, *CHECKS])]
    logs, table = write(tmp_path / "new.jsonl", b"".join(one.lines() for one in stories)), tmp_path / "features.csv"
    by_folder = ["--model", tmp_path / "state/models" / version]
    assert_all_agree(site.model, logs, table, by_folder, by_folder)
    scored = scores_by(table, "--model", "intrusion", "--state", tmp_path / "state")
    assert [row["verdict"] for row in scored] == ["malicious"] * 3 + ["benign"] * 3
    rows = rows_in(table.read_text())
    save(table, rows, [name for name in rows[0] if name != "meta_words"])
    assert "meta_words" in train("predict", table, *by_folder, expect=1).stderr


def reports(folder):
    for number in range(4):
        write(folder / f"malicious/{number}.json", anyrun_report(Story().encrypt(40 + number).events, f"bad-{number}"))
        write(folder / f"benign/{number}.json", anyrun_report(Story().chatter(number).events, f"good-{number}"))
    return [folder]


@pytest.mark.parametrize("kind", ["recordings", "reports", "table"])
def test_a_table_of_features_trains_the_model_that_its_source_does(kind, folder, tmp_path):
    source = {
        "recordings": lambda: [folder / "recordings", "--spec", "ransomware"],
        "reports": lambda: reports(tmp_path / "reports"),
        "table": lambda: [folder / "table.csv", "--label", "class", "--drop", "name,family"],
    }[kind]()
    train("features", *source, "--out", tmp_path / "features.csv.gz")
    for name, data in (("direct", source), ("through", [tmp_path / "features.csv.gz"])):
        train("fit", *data, "--recipe", folder / "quick.yaml", "--out", tmp_path / name)
    assert (tmp_path / "direct/manifest.json").read_text() == (tmp_path / "through/manifest.json").read_text()
    model = ["--model", tmp_path / "direct"]
    given = source[:1] if kind != "table" else source
    assert scores_by(*given, *model) == scores_by(tmp_path / "features.csv.gz", *model)


def test_columns_are_matched_by_name_and_a_missing_one_is_an_error(folder, tmp_path):
    rows, model = rows_in((folder / "table.csv").read_text()), ["--model", folder / "tabled"]
    scored = scores_by(folder / "table.csv", *model)
    assert [row["id"] for row in scored] == [row["name"] for row in rows]
    assert list(scored[0]) == ["id", "score", "threshold", "verdict", "vote_dqn-1", "vote_dqn-2"]
    assert min(float(row["vote_dqn-1"]) for row in scored) < 0
    shouted = [{name.upper().replace("-", " "): row[name] for name in reversed(row)} for row in rows]
    assert scores_by(save(tmp_path / "other.csv", shouted), *model) == scored
    lacking = save(tmp_path / "lacking.csv", rows, ["name", "Size", "user id"])
    assert "lacks 1 column that the model reads: a-b" in train("predict", lacking, *model, expect=1).stderr
    assert "lacks 97 columns" in train("predict", lacking, "--model", "ransomware", expect=1).stderr
    assert "no rows" in train("predict", save(lacking, [], list(rows[0])), *model, expect=1).stderr
    assert "--label COLUMN" in train("fit", folder / "table.csv", expect=1).stderr
    assert "give such a table" in train("predict", folder / "logs", *model, expect=1).stderr


def test_a_table_of_features_survives_editing_but_not_the_loss_of_a_feature(folder, tmp_path):
    rows = rows_in(train("features", folder / "recordings", "--spec", "ransomware").stdout)
    assert {row["meta_host"] for row in rows} == {"desk", "'=desk0", "'=desk1", "'=desk2"}
    table, model = save(tmp_path / "features.csv", rows), ["--model", "ransomware"]
    indexed = [{"": number} | dict(reversed(row.items())) for number, row in enumerate(rows)]
    assert scores_by(save(tmp_path / "indexed.csv", indexed), *model) == scores_by(table, *model)
    assert "97 features" in train("features", tmp_path / "indexed.csv").stderr
    assert "--spec intrusion" in train("predict", table, "--model", "intrusion", expect=1).stderr
    save(table, rows, [name for name in rows[0] if name != "evidence"])
    assert "reads: evidence" in train("predict", table, *model, expect=1).stderr
    assert "is an input" in train("features", table, "--out", table, expect=2).stderr.replace("│", "").replace("\n", "")


def test_a_model_of_an_adapt_table_scores_its_features_and_a_stream(folder, tmp_path):
    lines = [f"p{number},1,{int(number < 10)},{number % 2}" for number in range(100)]
    table = write(
        tmp_path / "ProcessEvent.csv", "\n".join(["id,EVENT_EXECUTE,EVENT_RENAME,EVENT_MMAP", *lines]).encode()
    )
    truth = write(tmp_path / "truth.csv", "\n".join(["uuid", *(f"p{number}" for number in range(10))]).encode())
    written, model = tmp_path / "ProcessEvent-features.csv", ["--model", tmp_path / "model"]
    train("features", table, "--truth", truth, "--out", written)
    train("fit", written, "--recipe", folder / "quick.yaml", "--out", tmp_path / "model")
    assert scores_by(table, "--truth", truth, *model) == scores_by(written, *model)
    stream = write(tmp_path / "cdm.json", cdm_json(Story(windows=False).compress(3).encrypt(3, "rename").events))
    done = train("predict", stream, *model)
    assert [row["meta_program"] for row in rows_in(done.stdout) if row["verdict"] == "malicious"] == ["/opt/job"]
    assert "such as event:EVENT_MMAP" in done.stderr
    assert "nothing that the provenance spec" in train("predict", folder / "logs", *model, expect=1).stderr


def test_every_figure_follows_from_the_predictions(folder, tmp_path):
    options = "--label class --drop name --group family --recipe quick.yaml --baselines logistic_regression --folds 2"
    more = ["--seeds", "3,5", "--json", "--predictions", tmp_path / "out.csv"]
    done = train("evaluate", "table.csv", *options.split(), *more, cwd=folder)
    figures, rows = json.loads(done.stdout), rows_in((tmp_path / "out.csv").read_text())
    assert "resamples of the 20 groups" in done.stderr
    assert len(rows) == 120 * 2 * len(figures)
    assert len({(row["seed"], row["group"], row["fold"]) for row in rows}) == 2 * 20
    for method, reported in figures.items():
        by_seed = []
        for seed in "35":
            mine = [row for row in rows if (row["method"], row["seed"]) == (method, seed)]
            labels, scores, thresholds = (
                np.array([float(row[k]) for row in mine]) for k in ("label", "score", "threshold")
            )
            alerts = scores >= thresholds
            assert alerts.tolist() == [row["verdict"] == "malicious" for row in mine]
            misses, false_alarms = (~alerts[labels == 1]).sum(), alerts[labels == 0].sum()
            ranked = (
                roc_auc_score(labels, scores),
                average_precision_score(labels, scores),
                ndcg_score([labels], [scores]),
            )
            by_seed.append(
                [*ranked, f1_score(labels, alerts), misses / 40, false_alarms / 80, 4 * misses + false_alarms]
            )
        names = ("auc", "average_precision", "ndcg", "f1", "fnr", "fpr", "cost")
        assert [reported[name] for name in names] == pytest.approx(np.mean(by_seed, axis=0))
        assert reported["auc_sd"] == pytest.approx(np.std(by_seed, axis=0, ddof=1)[0])
        assert reported["auc_low"] < reported["auc"] < reported["auc_high"]


def test_a_trained_model_is_judged_with_warnings_where_they_are_due(folder, tmp_path):
    rows = rows_in((folder / "table.csv").read_text())

    def judge(rows):
        return train(
            "evaluate", save(tmp_path / "t.csv", rows), "--label", "class", "--model", folder / "tabled", "--csv"
        )

    own = judge(rows[::-2])
    assert "trained or calibrated on 60 of these 60" in own.stderr
    assert [row["method"] for row in rows_in(own.stdout)] == ["ensemble", "dqn-1", "dqn-2", "logistic_regression"]
    assert (
        "warning" not in judge([row | {"Size": float(row["Size"]) + 6 * int(row["class"]) - 3} for row in rows]).stderr
    )
    inverted = judge([row | {"class": 1 - int(row["class"])} for row in rows])
    assert "always alerting does at least as well as the ensemble here, with a cost of 40 " in inverted.stderr
    assert "no baseline" in judge(rows[:6]).stderr


def test_a_model_knows_the_recordings_that_it_was_trained_on(folder, tmp_path):
    train("fit", folder / "recordings", "--recipe", folder / "quick.yaml", "--out", tmp_path / "model")
    for model, is_known in ((tmp_path / "model", True), ("ransomware", False)):
        done = train("evaluate", folder / "recordings", "--model", model, "--baselines", "none")
        assert "resamples of the 6 groups" in done.stderr
        assert ("trained or calibrated on about" in done.stderr) == is_known


def test_the_walk_through_runs(folder):
    page = (CHECKOUT / "docs/guides/researcher.md").read_text()
    for line in re.findall("^vedette-train (.*)", page, re.MULTILINE):
        arguments, _, target = line.partition(" > ")
        printed = train(*shlex.split(arguments), cwd=folder).stdout
        if target:
            (folder / target).write_text(printed)
    tables = {name: rows_in((folder / name).read_text()) for name in re.findall(r"[\w-]+\.csv", page)}
    pattern = re.search('regex="(.*)"', page)[1]
    assert [name for name in tables["features.csv"][0] if re.search(pattern, name)] == load_spec(
        "intrusion"
    ).feature_names
    assert {row["verdict"] for row in tables["mine.csv"]} == {"malicious", "benign"}
    assert {row["method"] for row in tables["held-out.csv"]} == {row["method"] for row in tables["figures.csv"]}
