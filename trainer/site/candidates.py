"""A site's model for some choice of the answers, with its cross-validated errors."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress

import numpy as np

from agent.detection.model import Model
from agent.detection.terms import Array, WordKeys, command_in
from agent.models import gate
from agent.models.gate.costs import MISS_COST
from feature_spec.harmless.wrapping import Wrapping
from trainer.site.contrast import Contrast
from trainer.site.improvement import DOUBT_STRESS, Improver
from trainer.site.prepared import Judged, Prepared, Preparer, Taught, stacked
from trainer.site.rows import Memory, Rows, Site
from trainer.site.threshold import Traffic, threshold_at

FOLDS = 4
# How much a row counts, where an answer that the policy was unsure or wrong about counts 1.
_ANSWER_TRUST = 1 / DOUBT_STRESS
# A quiet row of the sample may be an attack, so it counts little, and more the more often it has run.
_QUIET_TRUST, _MOST_QUIET_TRUST = 0.005, 0.5
_REHEARSAL_TRUST = 0.04
# All the contrast to one answer together, and by how much that is raised where it proves too little.
_CONTRAST_TRUST, _CONTRAST_STRESS = 1.0, 3
_MAX_QUIET_ROWS = 4000


@dataclass
class Candidate:
    """What was taught and a threshold, and how they did."""

    included: Array
    taught: Taught
    threshold: float
    # See `Model.head_start_from`.
    head_start: float
    traffic: Traffic
    # For each answer: its score from policies that were taught without it, and from these.
    held_out_scores: Array
    own_scores: Array
    validation_alerts: Array

    @property
    def alerts(self) -> gate.Alerts:
        """What the gate judges it by."""
        return gate.Alerts(self.included, self.held_out_scores >= self.threshold, self.validation_alerts)


class Candidates:
    """Makes candidates that differ only in the answers that they include."""

    def __init__(self, base: Model, site: Site, memory: Memory, contrast: Contrast) -> None:
        self.base, self.site, self.validation = base, site, memory.validation
        self.preparer = preparer = Preparer(base, site.answers, site.familiar, site.private_keys)
        self.answers = preparer.prepare(site.answers, of_site=True)
        on_validation = base.alerts(memory.validation.matrix)[memory.validation.rows]
        base_alerts = gate.Alerts(np.zeros(len(site.answers), bool), base.alerts(site.answers.matrix), on_validation)
        self.baseline = gate.Baseline(site.verdicts, memory.validation, base_alerts)
        validation_rows = Rows(memory.validation.matrix[memory.validation.rows], memory.validation_words)
        self.validation_rows = preparer.prepare(validation_rows, of_site=False)
        # Words can only raise the score of a blatant attack, so these are tried without any: that is their worst case.
        core = gate.blatant_attacks(base, memory.validation)
        self._core = preparer.prepare(Rows(core, [()] * len(core)), of_site=False)
        # By the choice of answers: what it teaches, and what it teaches without each fold.
        self._taught: dict[bytes, list[Taught]] = {}
        # By how much more than the answers ask for the threshold is raised.
        self.caution = 0.0

        # The buffer: the contrast, the base model's rehearsal rows, the site's quiet processes, and the answers.
        quiet, quiet_trust = self._prepare_sample()
        rehearsed = [preparer.prepare(contrast.rows, of_site=True), preparer.prepare(memory.rehearsal, of_site=False)]
        rehearsal_trust = np.full(len(memory.rehearsal), _REHEARSAL_TRUST)
        self._trust = np.concatenate([_CONTRAST_TRUST * contrast.answers, rehearsal_trust, quiet_trust])
        self._contrast_kinds = contrast.kinds
        labels = np.concatenate([np.zeros(len(self._trust), int), site.verdicts])
        is_rehearsed = np.arange(len(labels)) < len(contrast.rows) + len(memory.rehearsal)
        rows = stacked([*rehearsed, quiet, self.answers])
        self._improver = Improver(base, rows, labels, is_rehearsed, memory.validation.miss_cost)
        # For each term: how firmly the buffer holds its weight.
        self._firmness = 1 + rows.terms.power(2).T @ np.concatenate([self._trust, np.ones(len(site.answers))])

    def _prepare_sample(self) -> tuple[Prepared, Array]:
        """Returns its quiet rows, and how much each counts."""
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
        self._sample, self._sample_weights = self.preparer.prepare(rows, of_site=True), site.weights[unanswered]
        self._sample_alerts = self.base.alerts(rows.matrix)
        leans = np.tanh(self._sample.margins / 2).mean(axis=1)
        quiet = np.flatnonzero(~self._sample_alerts & (leans <= -self.base.manifest.thresholds.margin))
        counts = site.counts[unanswered]
        quiet = quiet[np.argsort(-counts[quiet], kind="stable")[:_MAX_QUIET_ROWS]]
        return self._sample.take(quiet), np.minimum(_QUIET_TRUST * np.sqrt(counts[quiet]), _MOST_QUIET_TRUST)

    def stress_contrast(self, wrappings: Iterable[Wrapping]) -> None:
        """From now on, the harmless commands in these wrappings count for more."""
        kinds = {wrapping.kind for wrapping in wrappings}
        self._trust[np.flatnonzero([kind in kinds for kind in self._contrast_kinds])] *= _CONTRAST_STRESS
        self._taught.clear()

    def _learn(self, each: list[Array]) -> list[Taught]:
        """For each choice of the answers. With none, only the cost of a miss can teach anything."""
        untaught = Taught(np.zeros((self.answers.terms.shape[1], self.answers.margins.shape[1])), [])
        teaches = [included.any() or self.validation.miss_cost != MISS_COST for included in each]
        counts = [np.concatenate([self._trust, _ANSWER_TRUST * included]) for included in compress(each, teaches)]
        learnt = iter(self._improver.improve(counts, len(self.site.verdicts)) if counts else ())
        return [next(learnt) if does else untaught for does in teaches]

    def make(self, included: Array) -> Candidate:
        """The candidate that learns these answers."""
        folds = [included & (self._folds == fold) for fold in np.unique(self._folds[included])]
        if (key := included.tobytes()) not in self._taught:
            self._taught[key] = self._learn([included, *(included & ~inside for inside in folds)])
        taught, *without = self._taught[key]
        own, *of_others = (Judged(self.base, self.answers, one) for one in (taught, *without))

        def held_out(head_start: float) -> Array:
            scores = own.scores(head_start)
            for inside, others in zip(folds, of_others, strict=True):
                scores[inside] = others.scores(head_start)[inside]
            return scores

        traffic = Traffic(
            self.base,
            np.concatenate([held_out(0)[included], Judged(self.base, self._sample, taught).scores()]),
            self.site.verdicts[included],
            np.concatenate([np.ones(included.sum()), self._sample_weights]),
            np.concatenate([self.baseline.alerts.on_answers[included], self._sample_alerts]),
            np.concatenate([self.answers.has_strong_sign[included], self._sample.has_strong_sign]),
            self.validation.miss_cost,
        )
        validation = Judged(self.base, self.validation_rows, taught)
        usual = traffic.usual_shift(self._new_share) + self.caution
        shift = self._sparing_validation(usual, validation) if included.any() else 0
        head_start = max(shift, 0)
        threshold = self.threshold(taught, shift, head_start)
        scores = held_out(head_start), own.scores(head_start)
        return Candidate(
            included, taught, threshold, head_start, traffic, *scores, validation.scores(head_start) >= threshold
        )

    def _sparing_validation(self, shift: float, validation: Judged) -> float:
        """Raising the threshold may use only half of the validation set's allowance: the rest is for the answers.

        Its attacks stand for newly learnt ones too, which have no head start without a strong sign.
        """
        only_strong = np.where(self.validation_rows.has_strong_sign, -np.inf, np.inf)

        def misses_at(shift: float) -> int:
            scores = validation.scores(shift, only_strong)
            return self.validation.errors(scores >= threshold_at(self.base, np.array(shift))).misses

        base_misses = self.validation.errors(self.baseline.alerts.on_validation).misses
        most = base_misses + self.validation.allowance / 2 / self.validation.miss_cost
        while shift > 0 and misses_at(shift) > most:
            shift = max(shift - 0.1, 0)
        return shift

    def threshold(self, taught: Taught, shift: float, head_start: float = 0) -> float:
        """The threshold at a shift, but never so high that a blatant attack is lost."""
        wanted = float(threshold_at(self.base, np.array(shift)))
        return min(wanted, float(Judged(self.base, self._core, taught).scores(head_start).min(initial=1)) - 1e-5)

    def objection_to(self, candidate: Candidate, earlier: Candidate) -> str:
        """What the gate says to a candidate's costs."""
        return gate.objection_to_costs(self.baseline, candidate.alerts, earlier.alerts)

    def likeness(self, rows: Prepared, labels: Array) -> Array:
        """For each answer: how far the terms that it shares with these rows move them away from their labels.

        One answer hardly moves a term that many other rows have too, such as the shell that they all ran in.
        """
        pull = rows.terms.T @ np.where(labels, 1.0, -1.0) / self._firmness
        return -(2 * self.site.verdicts - 1) * (self.answers.terms @ pull)


def _command_of(rows: Rows, row: int) -> WordKeys | bytes:
    """The program, parent and shape of command; or, where it has no words for those, all that is known of the row."""
    return command_in(rows.words[row]) or rows.matrix[row].tobytes() + np.array(rows.words[row], np.int64).tobytes()
