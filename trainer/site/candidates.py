"""A site's model for some choice of the answers, with its cross-validated errors."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from agent.detection.model import Model
from agent.detection.terms import Array, WordKeys, command_in
from agent.models import gate
from agent.models.gate.costs import MISS_COST
from trainer.site.improvement import Improver, Prepared, stacked
from trainer.site.rows import Memory, Rows, Site
from trainer.site.threshold import Traffic, threshold_at

FOLDS = 4
# How much a row counts, where an answer counts 1. A quiet row of the sample may be an attack, so it counts little,
# and more the more often it has run.
_QUIET_TRUST, _MOST_QUIET_TRUST = 0.005, 0.5
_REHEARSAL_TRUST = 0.02
# As in EAAMARL's Algorithm 1, each policy's own buffer stresses the answers that it was unsure or wrong about.
_SURE_MARGIN, _SURE_ANSWER_TRUST = 0.85, 0.7
_MAX_QUIET_ROWS = 4000
# The share of the site's processes that may be asked about for a low margin, and the narrowest that margin can be.
_DOUBTED_SHARE, _NARROWEST_MARGIN = 0.02, 0.05


@dataclass
class Candidate:
    """Weights and a threshold, and how they did."""

    included: Array
    weights: Array
    threshold: float
    # Added to the margin of a process with a strong sign, so that the raised threshold loses none of them.
    head_start: float
    traffic: Traffic
    # For each answer: its score from weights that were learnt without it, and from the weights themselves.
    held_out_scores: Array
    own_scores: Array
    validation_alerts: Array

    @property
    def alerts(self) -> gate.Alerts:
        """What the gate judges it by."""
        return gate.Alerts(self.included, self.held_out_scores >= self.threshold, self.validation_alerts)


class Candidates:
    """Makes candidates that differ only in the answers that they include."""

    def __init__(self, base: Model, site: Site, memory: Memory) -> None:
        self.base, self.site, self.validation = base, site, memory.validation
        self.improver = improver = Improver(base, site.answers, site.familiar, site.private_keys)
        self.answers = improver.prepare(site.answers, of_site=True)
        on_validation = base.alerts(memory.validation.matrix)[memory.validation.rows]
        base_alerts = gate.Alerts(np.zeros(len(site.answers), bool), base.alerts(site.answers.matrix), on_validation)
        self.baseline = gate.Baseline(site.verdicts, memory.validation, base_alerts)
        validation_rows = Rows(memory.validation.matrix[memory.validation.rows], memory.validation_words)
        self.validation_rows = improver.prepare(validation_rows, of_site=False)
        # Words can only raise the score of a blatant attack, so these are tried without any: that is their worst case.
        core = gate.blatant_attacks(base, memory.validation)
        self._core = improver.prepare(Rows(core, [()] * len(core)), of_site=False)
        self._prepare_sample(memory)

    def _prepare_sample(self, memory: Memory) -> None:
        site = self.site
        commands = [_command_of(site.answers, row) for row in range(len(site.answers))]
        # Repeats of a command stay in one fold, or each would be tested on a model that has learnt it.
        # Two sandbox samples are no repeats, though a model may not tell them apart.
        repeats = list(zip(commands, site.sample_hashes, strict=True))
        numbers = {repeat: number for number, repeat in enumerate(dict.fromkeys(repeats))}
        self._folds = np.array([numbers[repeat] % FOLDS for repeat in repeats], int)
        sampled = [_command_of(site.sample, row) for row in range(len(site.sample))]
        runs: Counter[WordKeys | bytes] = Counter()
        for command, count in zip(sampled, site.counts.tolist(), strict=True):
            runs[command] = max(runs[command], count)
        # The chance that the next command is new is the share of processes whose command ran once (Good-Turing).
        once = np.array([runs[command] == 1 for command in sampled], bool)
        self._new_share = float(site.weights[once].sum() / max(site.weights.sum(), 1))
        self.times_run = np.array([runs[command] for command in commands], int)

        answered = set(commands)
        unanswered = np.flatnonzero([command not in answered for command in sampled])
        rows = site.sample.take(unanswered)
        self._sample, self._sample_weights = self.improver.prepare(rows, of_site=True), site.weights[unanswered]
        self._sample_alerts = self.base.alerts(rows.matrix)
        leans = np.tanh(self._sample.margins / 2).mean(axis=1)
        quiet = np.flatnonzero(~self._sample_alerts & (leans <= -self.base.manifest.thresholds.margin))
        counts = site.counts[unanswered]
        quiet = quiet[np.argsort(-counts[quiet], kind="stable")[:_MAX_QUIET_ROWS]]
        rehearsal = self.improver.prepare(memory.rehearsal, of_site=False)
        self._buffer = stacked([self.answers, self._sample.take(quiet), rehearsal])
        labels = np.concatenate([site.verdicts, np.zeros(len(quiet)), memory.rehearsal_labels])
        # A rehearsal row's target is its present score, not its label: surer scores would be harder to overrule.
        self._targets = expit(self._buffer.margins)
        self._targets[: len(self.answers.margins) + len(quiet)] = labels[: -len(rehearsal.margins), None]
        was_sure = self.answers.margins * (2 * site.verdicts - 1)[:, None] > _SURE_MARGIN
        others = np.concatenate(
            [
                np.minimum(_QUIET_TRUST * np.sqrt(counts[quiet]), _MOST_QUIET_TRUST),
                np.full(len(rehearsal.margins), _REHEARSAL_TRUST),
            ]
        )
        trust = np.vstack([np.where(was_sure, _SURE_ANSWER_TRUST, 1), np.repeat(others[:, None], was_sure.shape[1], 1)])
        self._stakes = trust * self.improver.stakes(labels, self._buffer.novelty)

    def _learn(self, included: Array) -> Array:
        stakes = self._stakes.copy()
        stakes[: len(included)][~included] = 0
        return self.improver.improve(self._buffer, self._targets, stakes) if included.any() else self._no_weights

    @property
    def _no_weights(self) -> Array:
        return np.zeros((self.answers.terms.shape[1], self.answers.margins.shape[1]))

    def make(self, included: Array) -> Candidate:
        """The candidate that learns these answers."""
        scores_of, weights = self.improver.scores, self._learn(included)
        folds = [included & (self._folds == fold) for fold in np.unique(self._folds[included])]
        without = [self._learn(included & ~inside) for inside in folds]

        def held_out(head_start: float) -> Array:
            scores = scores_of(self.answers, weights, head_start)
            for inside, others in zip(folds, without, strict=True):
                scores[inside] = scores_of(self.answers, others, head_start)[inside]
            return scores

        traffic = Traffic(
            self.base,
            np.concatenate([held_out(0)[included], scores_of(self._sample, weights)]),
            self.site.verdicts[included],
            np.concatenate([np.ones(included.sum()), self._sample_weights]),
            np.concatenate([self.baseline.alerts.on_answers[included], self._sample_alerts]),
            np.concatenate([self.answers.has_strong_sign[included], self._sample.has_strong_sign]),
        )
        shift = self._sparing_validation(traffic.usual_shift(self._new_share), weights)
        head_start = max(shift, 0)
        threshold = self.threshold(weights, shift, head_start)
        own, validation = (scores_of(rows, weights, head_start) for rows in (self.answers, self.validation_rows))
        return Candidate(
            included, weights, threshold, head_start, traffic, held_out(head_start), own, validation >= threshold
        )

    def _sparing_validation(self, shift: float, weights: Array) -> float:
        """Raising the threshold may use only half of the validation set's allowance: the rest is for the answers."""

        def misses_at(shift: float) -> int:
            scores = self.improver.scores(self.validation_rows, weights, shift)
            return self.validation.errors(scores >= threshold_at(self.base, np.array(shift))).misses

        base_misses = self.validation.errors(self.baseline.alerts.on_validation).misses
        most = base_misses + self.validation.allowance / 2 / MISS_COST
        while shift > 0 and misses_at(shift) > most:
            shift = max(shift - 0.1, 0)
        return shift

    def threshold(self, weights: Array, shift: float, head_start: float = 0) -> float:
        """The threshold at a shift, but never so high that a blatant attack is lost."""
        wanted = float(threshold_at(self.base, np.array(shift)))
        return min(wanted, float(self.improver.scores(self._core, weights, head_start).min(initial=1)) - 1e-5)

    def question_margin(self, weights: Array) -> float:
        """Narrows the margin in which a process is asked about, since learnt words would otherwise flood the queue."""
        widest = self.base.manifest.thresholds.margin
        leans = np.tanh((self._sample.margins + self._sample.terms @ weights) / 2).mean(axis=1)
        if self._sample_alerts.all():
            return widest
        others, weights = leans[~self._sample_alerts], self._sample_weights[~self._sample_alerts]
        lowest_asked = np.quantile(others, 1 - _DOUBTED_SHARE, weights=weights, method="inverted_cdf")
        return float(np.clip(-lowest_asked, _NARROWEST_MARGIN, widest))

    def objection_to(self, candidate: Candidate, earlier: Candidate) -> str:
        """What the gate says to a candidate's costs."""
        return gate.objection_to_costs(self.baseline, candidate.alerts, earlier.alerts)

    def likeness(self, rows: Prepared, labels: Array) -> Array:
        """For each answer: how far the terms that it shares with these rows move them away from their labels."""
        pull = rows.terms.T @ np.where(labels, 1.0, -1.0)
        return -(2 * self.site.verdicts - 1) * (self.answers.terms @ pull)


def _command_of(rows: Rows, row: int) -> WordKeys | bytes:
    """The program, parent and shape of command; or, where it has no words for those, all that is known of the row."""
    return command_in(rows.words[row]) or rows.matrix[row].tobytes() + np.array(rows.words[row], np.int64).tobytes()
