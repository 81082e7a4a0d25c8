"""The study's results table and its self-contained HTML report."""

import csv
from dataclasses import astuple, fields
from pathlib import Path

import jinja2

from trainer.studies import plots
from trainer.studies.selection import Configuration, configurations, select
from trainer.studies.significance import Significance, run_tests
from trainer.studies.sweep import Result, Study

_METRICS = ("accuracy", "precision", "recall", "f1", "fnr", "fpr", "auc", "cost")


def write_results(results: list[Result], path: Path) -> None:
    """Write one row of CSV for each run."""
    rows = list(map(_row, results))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])


def write_tests(results: list[Result], path: Path) -> None:
    """Write one row of CSV for each statistical test."""
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([[one.name for one in fields(Significance)], *map(astuple, run_tests(results))])


def _row(run: Result) -> dict[str, object]:
    figures = {name: run.test.get(name) for name in _METRICS}
    figures |= {f"validation_{name}": run.validation[name] for name in ("f1", "fnr", "fpr")}
    figures |= {"train_seconds": run.train_seconds, "inference_seconds": run.inference_seconds}
    factors = {name: getattr(run, name) for name in ("model", "reward", "discount", "seed", "fold")}
    return factors | {name: value and round(value, 6) for name, value in figures.items()}


def write_report(
    study: Study, results: list[Result], winner: Configuration, ceiling: float, tolerance: float, path: Path
) -> None:
    """Write the study as one HTML page."""
    everything = configurations(results)
    policies, baselines = [one for one in everything if one.reward], [one for one in everything if not one.reward]
    best = [
        select([one for one in policies if one.model == model], ceiling, tolerance) for model in study.design.algorithms
    ]
    template = jinja2.Environment(autoescape=True).from_string(Path(__file__).with_name("report.html").read_text())
    real = study.data.real()
    labels = real.by_case(real.labels)[0]
    page = template.render(
        design=study.design,
        attacks=int(labels.sum()),
        benign=int((labels == 0).sum()),
        features=len(study.data.features),
        grouped="group" in study.data.notes,
        runs=sum(len(one.runs) for one in policies),
        winner=winner,
        papers_choice=select(policies, 1.0, 0.0, Configuration.test),
        ceiling=ceiling,
        tolerance=tolerance,
        headline=best + baselines,
        policies=sorted(
            policies, key=lambda one: (one.validation("fpr") > ceiling, one.validation("fnr"), -one.validation("f1"))
        ),
        tests=run_tests(results),
        figures={
            "ROC curves of each algorithm's best configuration (first seed)": plots.roc_curves(best + baselines),
            "Confusion matrix of the winner, mean over seeds": plots.confusion_matrix(winner),
            "Miss rate by algorithm, reward and discount": plots.miss_rate_map(policies),
            "Rewards compared": plots.reward_bars(policies),
            "F1 against training time": plots.f1_against_time(best + baselines),
        },
    )
    path.write_text(page, encoding="utf-8")
