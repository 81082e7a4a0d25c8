"""EAAMARL on the ADAPT tables. Parts: recipe, thinned, configurations, simulation, wide."""

from benchmarks.common import VEDETTE, print_table, run_parts, usage_of  # isort: skip

import gzip
from collections.abc import Iterable
from itertools import product
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.tables import adapt_tables
from trainer.datasets.dataset import Dataset, folds
from trainer.recipe import Recipe, load_recipe
from trainer.studies.crossvalidation import evaluate_splits
from trainer.studies.simulation import simulate, summarise

SEEDS = (42, 43, 44, 45, 46)
CONFIGURATIONS = ("q-rl", "ppo", "dqn", "ae-rl", "marl", "amarl", "aamarl", "eaamarl")


def mean_metrics(data: Dataset, recipe: Recipe, baselines: list[str], seeds: Iterable[int]) -> np.ndarray:
    """For the ensemble and each baseline: AUC, F1, average precision and nDCG."""
    runs = [
        evaluate_splits(
            [(data.take(rest), data.take(test)) for rest, test in folds(data, 4, seed)], recipe, baselines, seed
        )
        for seed in seeds
    ]
    metrics = ("auc", "f1", "average_precision", "ndcg")
    return np.mean(
        [[[run[model][metric] for metric in metrics] for model in ("ensemble", *baselines)] for run in runs], axis=0
    )


def recipe(scratch: Path) -> None:
    """The `intrusion` recipe beside two baselines, on each table."""
    baselines = ["logistic_regression", "random_forest"]
    results = {
        name: mean_metrics(data, load_recipe("intrusion"), baselines, SEEDS) for name, data in adapt_tables().items()
    }
    means = {
        f"Mean of {part or 'all'}": np.mean([one for name, one in results.items() if name.startswith(part)], axis=0)
        for part in ("pandex", "bovia", "")
    }
    rows = (
        (name, *(f"{auc:.3f} / {f1:.3f}" for auc, f1, *_ in one), f"{one[0][2]:.2f} / {one[0][3]:.2f}")
        for name, one in (results | means).items()
    )
    print_table(("Table", "Ensemble: AUC / F1", "Logistic regression", "Random forest", "Ensemble: AP / nDCG"), rows)


def thinned(scratch: Path) -> None:
    """The bovia tables, which nothing was tuned on, with only a few attacks left in each training fold."""

    def errors(attacks: int) -> np.ndarray:
        found = []
        for data, seed in product((data for name, data in adapt_tables().items() if "bovia" in name), SEEDS[:3]):
            splits = []
            for rest, test in folds(data, 4, seed):
                surplus = np.random.default_rng(seed).permutation(rest[data.labels[rest] == 1])[attacks:]
                splits.append((data.take(np.setdiff1d(rest, surplus)), data.take(test)))
            results = evaluate_splits(splits, load_recipe("intrusion"), ["logistic_regression"], seed)
            baseline, ensemble = results.pop("logistic_regression"), results.pop("ensemble")
            pairs = [[one["misses"], one["false_alarms"]] for one in (ensemble, baseline, *results.values())]
            found.append([pairs[0], np.mean(pairs[2:], axis=0), pairs[1]])
        return np.sum(found, axis=0)

    rows = ((attacks, *(f"{misses:.0f} / {alarms:.0f}" for misses, alarms in errors(attacks))) for attacks in (2, 4))
    print_table(
        ("Attacks to train on", "Ensemble: misses / false alarms", "Its mean policy", "Logistic regression"), rows
    )


def configurations(scratch: Path) -> None:
    """The paper's eight configurations, and variations of ours."""
    ours, tables = load_recipe("intrusion"), adapt_tables().values()
    recipes = {name: load_recipe(name) for name in CONFIGURATIONS} | {
        "intrusion": ours,
        "intrusion, state latent": replace(ours, state="latent"),
        "intrusion, state both": replace(ours, state="both"),
        "intrusion, the paper's shaping": replace(ours, shaping="paper"),
    }
    means = (
        (name, np.mean([mean_metrics(data, one, [], SEEDS[:2])[0] for data in tables], axis=0))
        for name, one in recipes.items()
    )
    print_table(("Recipe", "AUC", "F1"), ((name, f"{mean[0]:.3f}", f"{mean[1]:.3f}") for name, mean in means))


def simulation(scratch: Path) -> None:
    """Our choice of questions beside random ones."""
    areas = {}
    for name, data in adapt_tables().items():
        if len(data) > 1000:
            summary = summarise(
                simulate(data, load_recipe("intrusion"), ["vedette", "random"], 50, 1, list(range(42, 52)))
            )
            areas[name] = np.array([summary[strategy]["mean_f1"] for strategy in ("vedette", "random")])
    areas["Mean"] = np.mean(list(areas.values()), axis=0)
    rows = ((name, f"{ours:.3f}", f"{random:.3f}", f"{ours / random:.2f}") for name, (ours, random) in areas.items())
    print_table(("Table", "Our questions: mean F1", "Random distinct rows", "Ratio"), rows)


def wide(scratch: Path, rows: int = 282_104, columns: int = 6435) -> None:
    """A random sparse table of the paper's largest shape, all rows distinct. It measures memory, not detection."""
    chance = np.random.default_rng(0)
    path = scratch / "wide.csv.gz"
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.write(",".join(["label", *(f"c{index}" for index in range(columns))]).encode() + b"\n")
        for row in range(rows):
            line = np.frombuffer(bytearray(b"0," * columns + b"0\n"), np.uint8)
            line[2 * chance.integers(1, columns + 1, 12)] = ord("1")
            if row % 6000 == 0:
                line[0] = ord("1")
            file.write(line.tobytes())
    options = ["--label", "label", "--recipe", "intrusion", "--out", scratch / "model"]
    seconds, megabytes = usage_of([f"{VEDETTE}-train", "fit", path, *options])
    print(f"{rows:,} x {columns:,}: {seconds:.0f} CPU seconds, {megabytes:.0f} MB")


if __name__ == "__main__":
    run_parts(recipe, thinned, configurations, simulation, wide)
