"""CPU time of a run of the sweep beside a run of Stable-Baselines3, and whether both reach the same F1."""

from benchmarks.common import print_table  # isort: skip

import resource
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.tables import mlran, peer_alerts, standardised
from trainer.recipe import load_recipe
from trainer.studies.metrics import decision_metrics
from trainer.studies.sweep import Design, Study, run_job


def compare(study: Study) -> Iterator[tuple[str, ...]]:
    """A row of the table for each algorithm."""
    splits = study.splits()
    for algorithm in ("dqn", "ppo", "a2c"):
        # Our time is a whole job of the sweep: splitting, scaling, training and scoring.
        began = time.process_time()
        results = [result for seed in study.design.seeds for result in run_job(study, (algorithm, "R2", seed))]
        ours = (time.process_time() - began) / len(results)
        began, peer_f1 = time.process_time(), []
        for seed in study.design.seeds:
            for training, _, test in splits:
                peer_f1.append(
                    decision_metrics(test.labels, peer_alerts(algorithm, *standardised(training, test), seed))["f1"]
                )
        theirs = (time.process_time() - began) / len(peer_f1)
        f1 = ([result.test["f1"] for result in results if result.discount == 0.1], peer_f1)
        spread = (f"{np.mean(values):.4f} ± {np.std(values, ddof=1):.4f}" for values in f1)
        yield algorithm.upper(), f"{ours:.2f}", f"{theirs:.2f}", f"{theirs / ours:.1f}", *spread


def main() -> None:
    """Print a table for each size of data."""
    data = replace(mlran(), notes={})
    # The shape of the paper's own table, which is not public: 2,000 rows by 103 columns.
    chance = np.random.default_rng(0)
    rows, names = np.sort(chance.permutation(len(data))[:2000]), list(chance.permutation(data.features)[:103])
    small = replace(data, features=names, matrix=data.columns(names)).take(rows)
    for title, table, seeds in (("2,000 x 103", small, (42, 123)), ("MLRan", data, (42,))):
        columns = (title, "Our seconds a run", "Peer's seconds", "Times faster", "Our F1", "Peer's F1")
        print_table(columns, compare(Study(table, Design(seeds=seeds), load_recipe("sa-drl"))))
    print(f"\nPeak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


if __name__ == "__main__":
    main()
