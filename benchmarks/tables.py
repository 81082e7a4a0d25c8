"""The public tables, and Stable-Baselines3 as a peer on them."""

from pathlib import Path

import numpy as np
import stable_baselines3
import torch

from benchmarks.common import DATA
from benchmarks.environment import DetectionEnvironment
from trainer.datasets.dataset import Dataset
from trainer.datasets.labelled_tables import TableOptions, load_tables
from trainer.policies.task import Task
from trainer.rewards import NAMED

MLRAN = [DATA / f"tables/mlran/MLRan_X_{part}_RFE.csv.gz" for part in ("train", "test")]


def mlran(paths: list[Path] = MLRAN) -> Dataset:
    """MLRan, grouped by family."""
    return load_tables(paths, TableOptions(label="sample_type", drop=["type_label"], group="family_label"))


def adapt_tables() -> dict[str, Dataset]:
    """Those with at least 4 attacks and 20 benign rows."""
    tables = {}
    for path in sorted((DATA / "tables/adapt").glob("*/*/Process*")):
        truths = [one for one in path.parent.glob("*.csv") if not one.name.startswith("Process")]
        data = load_tables([path], TableOptions(truth=max(truths, key=lambda one: "merged" in one.name)))
        if data.labels.sum() >= 4 and (data.labels == 0).sum() >= 20:
            tables[" ".join(path.parts[-3:]).partition(".")[0].replace("Process", "")] = data
    return tables


def standardised(training: Dataset, test: Dataset) -> tuple[Task, np.ndarray]:
    """The training data as a task under R2, and the test rows on its scale."""
    rows = training.matrix.toarray()
    centre, spread = rows.mean(axis=0), np.where(rows.std(axis=0) > 1e-6, rows.std(axis=0), 1)
    return Task((rows - centre) / spread, NAMED["R2"].table(training.labels)), (test.matrix.toarray() - centre) / spread


def peer_alerts(algorithm: str, task: Task, states: np.ndarray, seed: int, target_every: int = 10_000) -> np.ndarray:
    """Train Stable-Baselines3 with SA-DRL's Table 3 under R2, and return its decisions."""
    torch.set_num_threads(1)
    options = (
        {"learning_rate": 1e-3, "buffer_size": 10_000, "target_update_interval": target_every}
        if algorithm == "dqn"
        else {}
    )
    shape = {"net_arch": [64, 64], "activation_fn": torch.nn.ReLU}
    peer = getattr(stable_baselines3, algorithm.upper())(
        "MlpPolicy", DetectionEnvironment(task), gamma=0.1, seed=seed, policy_kwargs=shape, **options
    )
    return peer.learn(10_000).predict(states, deterministic=True)[0]
