"""A trained ensemble, run in NumPy."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from agent.detection import format_2
from agent.detection.decision import Thresholds, scores_as_shown
from agent.detection.terms import Array, Layers, SiteWeights, StrongSigns, TermReader, WordKeys, flatten
from feature_spec.extractors.history import HistoryFacts
from feature_spec.spec import EVIDENCE, load_spec
from feature_spec.weighing.chains import TALLIES

MODEL_FORMAT = 3
# Under a site's weights, a network's own margin counts only so far below zero, and so far above where the base model
# alerts. The labs are not that sure a guide to a site, and even the surest policy must stay teachable.
_SUREST_BENIGN, _SUREST_ATTACK = 1.5, 1.25
# Words that add this much to the margin are evidence in themselves, where the spec allows it.
_EVIDENT_WORDS = 0.5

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


class Base(msgspec.Struct):
    """The model that a site's model was built from. The site's model holds its networks unchanged."""

    version: str
    is_shipped: bool
    alert_threshold: float


class Manifest(msgspec.Struct, kw_only=True):
    """All of a model but its weights: `manifest.json`."""

    format: int = MODEL_FORMAT
    detector: DetectorName
    # Empty for a table whose columns no spec computes. Such a model can be evaluated, but not installed.
    spec: str
    version: str = ""
    parent: str = ""
    base: Base | None = None
    features: list[str]
    # The features that the policies see, if not all. A site's weights and the autoencoder read the others too.
    policy_inputs: list[str] = []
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


class FromFeatures(NamedTuple):
    """What some rows' features alone say."""

    margins: Array
    novelty: Array
    has_evidence: Array
    head_start_from: Array
    sign_keys: Array
    is_blatant: Array
    by_software: Array


@dataclass
class Model:
    """A manifest with its scaler and networks."""

    manifest: Manifest
    centre: Array
    scale: Array
    policies: list[Layers] = field(default_factory=list)
    # The attention, encoder and decoder networks, or none.
    autoencoder: list[Layers] = field(default_factory=list)
    site: SiteWeights | None = None

    @cached_property
    def term_reader(self) -> TermReader:
        """Finds the terms that a site's weights go by."""
        return TermReader(load_spec(self.manifest.spec), self.manifest.features)

    @cached_property
    def _columns(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.manifest.features)}

    def matrix(self, rows: Iterable[Mapping[str, float]]) -> Array:
        """Named features as rows in the model's columns. Features that it does not know are left out."""
        rows, columns = list(rows), self._columns
        if not columns.keys().isdisjoint(format_2.INPUTS):
            rows = [{**format_2.inputs_from(features), **features} for features in rows]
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

    def what_was_done(self, scaled: Array) -> Array:
        """What the autoencoder reads. A process is no more novel for its site, or for coming late in a long session."""
        return scaled * self._says_what_was_done

    @cached_property
    def _says_what_was_done(self) -> Array:
        setting = {*HistoryFacts.feature_names, *TALLIES}
        return np.array([name not in setting for name in self.manifest.features])

    def encode(self, scaled: Array) -> tuple[Array, Array]:
        """The latent vectors and the reconstruction errors."""
        attention, encoder, decoder = self.autoencoder
        latent = np.tanh(forward(encoder, scaled * 2 * sigmoid(forward(attention, scaled))))
        return latent, np.mean((forward(decoder, latent) - scaled) ** 2, axis=1)

    def states(self, matrix: Array) -> tuple[Array, Array]:
        """What the policies see, and each row's novelty: its reconstruction error on a log scale."""
        scaled = self.scaled(matrix)
        inputs = self.manifest.policy_inputs
        raw = scaled[:, [self._columns[name] for name in inputs]] if inputs else scaled
        if not self.autoencoder:
            return raw, np.zeros(len(matrix))
        latent, error = self.encode(self.what_was_done(scaled))
        novelty = np.log1p(error / self.manifest.usual_error) / 4
        parts = {"raw": [raw], "latent": [latent, novelty[:, None]], "both": [latent, novelty[:, None], raw]}
        return np.hstack(parts[self.manifest.state]), novelty

    def margins(self, states: Array, novelty: Array) -> Array:
        """Each network's margin on each row. With no policies, novelty gives the one margin."""
        if not self.policies:
            calibration = self.manifest.calibration
            return (calibration.novelty * novelty + calibration.bias)[:, None]
        return margins_of(self.policies, states)

    def margin_at(self, score: float) -> float:
        """The margin at which all policies together give a score."""
        calibration, log_odds = self.manifest.calibration, -np.log(1 / np.clip(score, 1e-9, 1 - 1e-9) - 1)
        if not self.policies:
            return float(log_odds)
        return float(2 * np.arctanh(np.clip((log_odds - calibration.bias) / max(calibration.lean, 1e-6), -0.99, 0.99)))

    def teachable(self, margins: Array) -> Array:
        """The networks' margins as a site's weights find them."""
        return margins.clip(-_SUREST_BENIGN, self.margin_at(self._base_threshold) + _SUREST_ATTACK)

    @property
    def _base_threshold(self) -> float:
        return self.manifest.base.alert_threshold if self.manifest.base else self.manifest.thresholds.alert

    def head_start_from(self, untaught: Array, novelty: Array, has_strong_sign: Array) -> Array:
        """For `with_head_start`, from the `teachable` margins.

        A site's threshold is raised to guard against what answers add. That must not lose a strong sign, nor an alert
        of the base model's that the answers have not spoken against.
        """
        base_alerts = self.scores_of(untaught, novelty) >= self._base_threshold
        return np.where(has_strong_sign, -np.inf, np.where(base_alerts, untaught.mean(axis=1), np.inf))

    def from_features(self, matrix: Array) -> FromFeatures:
        """The part of scoring that needs no words. Many processes share a vector, so callers may keep the result."""
        states, novelty = self.states(np.asarray(matrix, dtype=np.float64))
        margins = self.margins(states, novelty)
        signs = StrongSigns(np.zeros(len(matrix), np.int64), np.zeros(len(matrix), bool), np.zeros(len(matrix), bool))
        head_start_from = np.full(len(matrix), np.inf)
        if self.site:
            signs, untaught = self.term_reader.signs(matrix), self.teachable(margins)
            from_terms = self.site.add_up(self.term_reader.feature_terms(matrix, signs), len(matrix))
            margins = untaught + from_terms + added_by(self.site.networks, states, signs.keys > 0)
            head_start_from = self.head_start_from(untaught, novelty, signs.keys > 0)
        return FromFeatures(margins, novelty, self.has_evidence(matrix), head_start_from, *signs)

    def with_words(self, so_far: FromFeatures, words: Sequence[WordKeys]) -> tuple[Assessment, Array]:
        """Finish scoring, and say which rows have evidence. Only a site's model reads the words."""
        margins, has_evidence = so_far.margins, so_far.has_evidence
        if site := self.site:
            reader, flat = self.term_reader, flatten(words)
            signs = StrongSigns(so_far.sign_keys, so_far.is_blatant, so_far.by_software)
            from_words = site.add_up(reader.word_terms(flat, signs), len(words))
            margins = margins + from_words + site.add_up(reader.rarity_terms(flat, signs, site.familiar), len(words))
            margins = with_head_start(margins, so_far.head_start_from, site.head_start)
            has_evidence = has_evidence | self.are_evident(from_words)
        leans = np.tanh(margins[:, : len(self.policies)] / 2)
        # The last bits of a matrix product depend on the batch's size; a verdict must not.
        scores = scores_as_shown(
            self.scores_of(margins, so_far.novelty).round(9), has_evidence, self.manifest.thresholds
        )
        return Assessment(scores, leans.round(9), so_far.novelty.round(9)), has_evidence

    def assess(self, matrix: Array) -> Assessment:
        """Score unscaled vectors that have no words."""
        return self.with_words(self.from_features(matrix), [()] * len(matrix))[0]

    def alerts(self, matrix: Array) -> Array:
        """Whether each row would alert."""
        return self.assess(matrix).scores >= self.manifest.thresholds.alert

    def scores_of(self, margins: Array, novelty: Array) -> Array:
        """The policies' calibrated vote."""
        if not self.policies:
            return sigmoid(margins[:, 0])
        calibration, lean = self.manifest.calibration, self.combine(np.tanh(margins / 2))
        return sigmoid(calibration.lean * lean + calibration.novelty * novelty + calibration.bias)

    def has_evidence(self, matrix: Array) -> Array:
        """Whether each row's features let it alert. Without evidence it can only be asked about."""
        if EVIDENCE not in self._columns or not self.manifest.spec:
            return np.ones(len(matrix), bool)
        return matrix[:, self._columns[EVIDENCE]] > 0

    def are_evident(self, from_words: Array) -> Array:
        """Whether what words add to each row's margins is evidence in itself."""
        allowed = bool(self.manifest.spec) and load_spec(self.manifest.spec).words_are_evidence
        return allowed & (from_words.mean(axis=1) >= _EVIDENT_WORDS)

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


def margins_of(networks: list[Layers], states: Array) -> Array:
    """A column for each network."""
    return np.column_stack([margin_of(layers, states) for layers in networks])


def added_by(networks: list[Layers], states: Array, has_strong_sign: Array) -> Array | float:
    """What a site's own networks add to each policy's margin."""
    return margins_of(networks, states) * ~has_strong_sign[:, None] if networks else 0


def with_head_start(margins: Array, given_from: Array, head_start: float) -> Array:
    """It is added to the rows whose mean margin reaches `given_from`."""
    return margins + head_start * (margins.mean(axis=1) >= given_from - 1e-6)[:, None]


def uncertainty(leans: Array) -> Array:
    """For each row: how near the mean lean is to zero, plus how far the policies are apart."""
    return 1 - np.abs(leans.mean(axis=1)) + np.ptp(leans, axis=1) / 2


def sigmoid(values: Array) -> Array:
    """The logistic function, in a form that cannot overflow."""
    return 0.5 + 0.5 * np.tanh(values / 2)
