"""The `tables` recipe's ensemble on MLRan, beside the baselines and Stable-Baselines3's DQN on the same folds."""

from benchmarks.common import print_table  # isort: skip

from dataclasses import replace

import numpy as np

from benchmarks.tables import MLRAN, mlran, peer_alerts, standardised
from trainer.datasets.dataset import folds
from trainer.recipe import load_recipe
from trainer.studies.baselines import BASELINES
from trainer.studies.crossvalidation import Split, evaluate_splits
from trainer.studies.metrics import decision_metrics

SEEDS = (42, 43, 44, 45, 46)


def measure(splits: list[Split], seed: int) -> dict[str, dict[str, float]]:
    """Each model's metrics on some splits."""
    results = evaluate_splits(splits, load_recipe("tables"), BASELINES, seed)
    alerts = [peer_alerts("dqn", *standardised(*split), seed, target_every=500) for split in splits]
    results["Stable-Baselines3 DQN"] = decision_metrics(
        np.concatenate([test.labels for _, test in splits]), np.concatenate(alerts)
    )
    return {name: results[name] for name in ("ensemble", "Stable-Baselines3 DQN", *BASELINES)}


def report(title: str, runs: list[dict[str, dict[str, float]]]) -> None:
    """Print means over seeds."""

    def row(name: str) -> tuple[str, ...]:
        costs, first = [run[name]["cost"] for run in runs], runs[0][name]
        means = (f"{np.mean([run[name][metric] for run in runs]):.4f}" for metric in ("fnr", "fpr", "f1"))
        return (
            name,
            f"{np.mean(costs):.1f} ± {np.std(costs, ddof=1):.1f}",
            *means,
            f"{first['fnr']:.4f}, {first['f1']:.4f}",
        )

    print_table((title, "Cost", "Miss rate", "False alarms", "F1", "Seed 42: miss rate, F1"), map(row, runs[0]))


def main() -> None:
    """Print a table for each way of splitting."""
    by_family = mlran()
    for title, data in (("Stratified", replace(by_family, notes={})), ("Families apart", by_family)):
        report(
            title,
            [
                measure([(data.take(rest), data.take(test)) for rest, test in folds(data, 5, seed)], seed)
                for seed in SEEDS
            ],
        )
    report("Published test file", [measure([(mlran(MLRAN[:1]), mlran(MLRAN[1:]))], seed) for seed in SEEDS])


if __name__ == "__main__":
    main()
