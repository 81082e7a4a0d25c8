"""A trained ensemble, run in NumPy."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from feature_spec.spec import EVIDENCE

MODEL_FORMAT = 1

Array = NDArray[Any]
# Weights (inputs by outputs) and biases, with ReLU between the layers.
Layers = list[tuple[Array, Array]]

DetectorName = Literal["ransomware", "intrusion"]
State = Literal["raw", "latent", "both"]
Vote = Literal["mean", "auc", "majority", "auc-majority"]


class Policy(msgspec.Struct):
    """One member of the ensemble, with its weight in the vote."""

    name: str
    algorithm: str
    weight: float = 1.0


class Calibration(msgspec.Struct):
    """score = sigmoid(lean * the ensemble's lean + novelty * the novelty + bias)"""

    lean: float = 4.0
    novelty: float = 0.0
    bias: float = 0.0


class Thresholds(msgspec.Struct):
    """Where a score alerts, and where a process is asked about."""

    alert: float = 0.5
    # A mean lean within this of zero asks for a label.
    margin: float = 0.4
    novelty: float | None = None


class Manifest(msgspec.Struct, kw_only=True):
    """All of a model but its weights: `manifest.json`."""

    format: int = MODEL_FORMAT
    detector: DetectorName
    # Empty for a table whose columns no spec computes. Such a model can be evaluated, but not installed.
    spec: str
    version: str = ""
    parent: str = ""
    features: list[str]
    logarithm: bool = False
    state: State = "raw"
    usual_error: float = 1.0
    policies: list[Policy] = []
    vote: Vote = "mean"
    calibration: Calibration = msgspec.field(default_factory=Calibration)
    thresholds: Thresholds = msgspec.field(default_factory=Thresholds)
    # How it was trained and how it did. The agent shows these; only the trainer reads them.
    recipe: dict[str, Any] = {}
    labels: list[str] = []
    figures: dict[str, float] = {}
    weights_sha256: str = ""

    @property
    def slot(self) -> str:
        """One model runs in each slot. A model of whole reports runs beside its detector's model of processes."""
        return self.detector if self.spec == self.detector else f"{self.detector}-{self.spec or 'table'}"


class Assessment(NamedTuple):
    """What a model makes of some rows."""

    scores: Array
    # For each row and policy: the softmax margin from -1 (benign) to 1 (attack).
    leans: Array
    novelty: Array


@dataclass
class Model:
    """A manifest with its scaler and networks."""

    manifest: Manifest
    centre: Array
    scale: Array
    policies: list[Layers] = field(default_factory=list)
    # The attention, encoder and decoder networks, or none.
    autoencoder: list[Layers] = field(default_factory=list)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.manifest.features)}

    def matrix(self, rows: Iterable[Mapping[str, float]]) -> Array:
        """Named features as rows in the model's columns. Features that it does not know are left out."""
        rows, columns = list(rows), self._columns
        matrix = np.zeros((len(rows), len(columns)))
        for index, features in enumerate(rows):
            for name, value in features.items():
                if name in columns:
                    matrix[index, columns[name]] = value
        return matrix

    def scaled(self, matrix: Array) -> Array:
        """Rows on the scale that the networks were trained on."""
        values = np.sign(matrix) * np.log1p(np.abs(matrix)) if self.manifest.logarithm else matrix
        return (values - self.centre) / self.scale

    def encode(self, scaled: Array) -> tuple[Array, Array]:
        """The latent vectors and the reconstruction errors."""
        attention, encoder, decoder = self.autoencoder
        latent = np.tanh(forward(encoder, scaled * 2 * sigmoid(forward(attention, scaled))))
        return latent, np.mean((forward(decoder, latent) - scaled) ** 2, axis=1)

    def states(self, matrix: Array) -> tuple[Array, Array]:
        """What the policies see, and each row's novelty: its reconstruction error on a log scale."""
        scaled = self.scaled(matrix)
        if not self.autoencoder:
            return scaled, np.zeros(len(matrix))
        latent, error = self.encode(scaled)
        novelty = np.log1p(error / self.manifest.usual_error) / 4
        parts = {"raw": [scaled], "latent": [latent, novelty[:, None]], "both": [latent, novelty[:, None], scaled]}
        return np.hstack(parts[self.manifest.state]), novelty

    def assess(self, matrix: Array) -> Assessment:
        """Score unscaled rows."""
        states, novelty = self.states(np.asarray(matrix, dtype=np.float64))
        leans = np.zeros((len(matrix), len(self.policies)))
        for index, layers in enumerate(self.policies):
            leans[:, index] = lean_of(layers, states)
        calibration = self.manifest.calibration
        scores = sigmoid(calibration.lean * self.combine(leans) + calibration.novelty * novelty + calibration.bias)
        scores = self.gated(matrix, scores, 0.99 * self.manifest.thresholds.alert)
        # The last bits of a matrix product depend on the batch's size; a verdict must not.
        return Assessment(scores.round(9), leans.round(9), novelty.round(9))

    def gated(self, matrix: Array, scores: Array, ceiling: float) -> Array:
        """A process that has shown no evidence scores no higher than `ceiling`."""
        if EVIDENCE not in self._columns or not self.manifest.spec:
            return scores
        return np.where(matrix[:, self._columns[EVIDENCE]] > 0, scores, np.minimum(scores, ceiling))

    def combine(self, leans: Array) -> Array:
        """The ensemble's vote on each row, from -1 to 1."""
        weights = np.array([policy.weight for policy in self.manifest.policies])
        votes = np.where(leans > 0, 1.0, -1.0) if self.manifest.vote.endswith("majority") else leans
        return votes @ weights / max(weights.sum(), 1e-12)


def forward(layers: Layers, inputs: Array) -> Array:
    """One network's outputs."""
    for weights, bias in layers[:-1]:
        inputs = np.maximum(inputs @ weights + bias, 0)
    return inputs @ layers[-1][0] + layers[-1][1]


def margin_of(layers: Layers, states: Array) -> Array:
    """Q(s, alert) - Q(s, allow), or the same difference of a policy's logits."""
    outputs = forward(layers, states)
    return outputs[:, 1] - outputs[:, 0]


def lean_of(layers: Layers, states: Array) -> Array:
    """One policy's softmax margin, from -1 (benign) to 1 (attack)."""
    return np.tanh(margin_of(layers, states) / 2)


def uncertainty(leans: Array) -> Array:
    """For each row: how near the mean lean is to zero, plus how far the policies are apart."""
    return 1 - np.abs(leans.mean(axis=1)) + np.ptp(leans, axis=1) / 2


def sigmoid(values: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(values / 2)
