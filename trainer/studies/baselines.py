"""The supervised models that the policies must beat. Each sees the same folds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from torch import nn

from agent.detection.model import Array
from trainer.datasets.dataset import Dataset
from trainer.learning.examples import collapse, useful_features
from trainer.learning.scoring import on_distinct_rows

ATTACK_WEIGHT = 5
_EPOCHS = 30
_MAX_UPDATES = 2000
_BATCH = 64

Scorer = Callable[[Dataset], Array]


@dataclass
class Baseline:
    """A way to train a scorer, and the score from which it alerts."""

    train: Callable[[Dataset, int], Scorer]
    threshold: float = 0.5

    def fit(self, data: Dataset, seed: int) -> Scorer:
        """Train on the rows that the policies would."""
        return self.train(data.without_early_rows(), seed)


def _logistic(data: Dataset, seed: int, attack_weight: float, strength: float) -> Scorer:
    # Columns of 0 and 1 are left as they are: scaling would blow up the rare ones.
    binary = bool((data.matrix.data == 1).all())
    scaler = StandardScaler(with_mean=False, with_std=not binary).fit(data.matrix)
    model = LogisticRegression(C=strength, class_weight={0: 1, 1: attack_weight}, max_iter=2000)
    model.fit(scaler.transform(data.matrix), data.labels)
    return lambda test: model.predict_proba(scaler.transform(test.matrix))[:, 1]


def _forest(data: Dataset, seed: int) -> Scorer:
    def prepared(rows: Dataset) -> Array | sparse.csr_array:
        matrix = rows.matrix
        if matrix.shape[0] * matrix.shape[1] < 50_000_000:
            return matrix.toarray()
        return sparse.csr_array(
            (matrix.data, matrix.indices.astype(np.int32), matrix.indptr.astype(np.int32)), matrix.shape
        )

    model = RandomForestClassifier(60, class_weight="balanced_subsample", random_state=seed)
    model.fit(prepared(data), data.labels)
    return lambda test: model.predict_proba(prepared(test))[:, 1]


def _perceptron(width: int) -> nn.Module:
    return nn.Sequential(nn.Linear(width, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 1))


def _convolution(width: int) -> nn.Module:
    length = ((width - 1) // 2) // 2 + 1
    return nn.Sequential(
        nn.Unflatten(1, (1, width)),
        *(nn.Conv1d(1, 8, 3, stride=2, padding=1), nn.ReLU(), nn.Conv1d(8, 8, 3, stride=2, padding=1), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(8 * length, 32), nn.ReLU(), nn.Linear(32, 1)),
    )


def _network(data: Dataset, seed: int, build: Callable[[int], nn.Module]) -> Scorer:
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(seed)
    features = useful_features(data)
    examples = collapse(data, features, seed)
    scaler = StandardScaler(with_std=not (data.matrix.data == 1).all()).fit(
        examples.matrix, sample_weight=examples.counts
    )
    inputs, labels = torch.tensor(scaler.transform(examples.matrix)).float(), torch.tensor(examples.labels).float()
    network = build(len(features))
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    loss = nn.BCEWithLogitsLoss(pos_weight=torch.tensor(float(ATTACK_WEIGHT)))
    updates = min(_MAX_UPDATES, _EPOCHS * math.ceil(len(data) / _BATCH))
    for rows in torch.multinomial(torch.tensor(examples.counts), updates * _BATCH, replacement=True).split(_BATCH):
        optimiser.zero_grad()
        loss(network(inputs[rows])[:, 0], labels[rows]).backward()
        optimiser.step()

    def chances(matrix: Array) -> tuple[Array]:
        with torch.no_grad():
            return (network(torch.tensor(scaler.transform(matrix)).float())[:, 0].double().sigmoid().numpy(),)

    return lambda test: on_distinct_rows(test.columns(features), chances)[0]


BASELINES = {
    "logistic_regression": Baseline(partial(_logistic, attack_weight=ATTACK_WEIGHT, strength=10)),
    "logistic_regression_one_third": Baseline(partial(_logistic, attack_weight=1, strength=1), threshold=1 / 3),
    "random_forest": Baseline(_forest),
    "mlp": Baseline(partial(_network, build=_perceptron)),
    "cnn1d": Baseline(partial(_network, build=_convolution)),
}
