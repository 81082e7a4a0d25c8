"""Where a site's model alerts, judged from its answers and its sample.

Thresholds are handled as shifts of the policies' margin from where the base model alerts.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize
from scipy.special import expit, logit

from agent.detection.model import Model
from agent.detection.terms import Array
from agent.models.gate.costs import MISS_COST

DEFAULT_BUDGET = 0.0001
# Without a budget, a process alerts when it is this likely to be an attack.
_SURE_ENOUGH = 0.8
# Answers are mostly on suspects, so they overstate that chance. Hence the threshold is raised by at least the first
# shift at a site that only repeats its commands, and up to the second where every command is new.
_LEAST_SHIFT_IF_QUIET, _LEAST_SHIFT_IF_BUSY = 0.4, 0.8
# With fewer answers than this, the estimate of that chance is only partly trusted.
_ENOUGH_ANSWERS = 30
# A budget cannot be checked on less traffic than this. The next command may then well score above all that were seen,
# so the threshold keeps clear of them.
_ENOUGH_TRAFFIC, _CLEARANCE = 1000, 0.15
# The sample may hold attacks, so a quiet row in it counts as this share of a benign answer.
_QUIET_TRUST = 0.005
_SHIFTS = np.arange(-24, 51) / 20
_WIDE_SHIFTS = np.arange(-60, 61) / 10


def threshold_at(base: Model, shifts: Array) -> Array:
    """The alert thresholds that some shifts stand for."""
    calibration, usual = base.manifest.calibration, logit(min(base.manifest.thresholds.alert, 1 - 1e-9))
    if not base.policies:
        return expit(usual + shifts)
    margin = base.margin_at(base.manifest.thresholds.alert)
    return expit(usual + calibration.lean * (np.tanh((margin + shifts) / 2) - np.tanh(margin / 2)))


@dataclass
class Traffic:
    """The site's processes under a candidate. The answered ones come first, with their cross-validated scores."""

    base: Model
    scores: Array
    verdicts: Array
    # How many processes each row stands for.
    weights: Array
    base_alerts: Array
    has_strong_sign: Array
    miss_cost: float

    @property
    def _tilt(self) -> float:
        """How far the cost of a miss has raised the policies' margins. That is no evidence of an attack."""
        return float(np.log(self.miss_cost / MISS_COST))

    @cached_property
    def _shifts(self) -> Array:
        return np.interp(self.scores, threshold_at(self.base, _WIDE_SHIFTS), _WIDE_SHIFTS) - self._tilt

    @cached_property
    def _calibration(self) -> Array:
        """The slope and offset from a shift to the log odds of attack. With no answers they are 1 and 0."""
        answered = np.arange(len(self.scores)) < len(self.verdicts)
        trust = np.where(answered, 1, _QUIET_TRUST * ~self.base_alerts) * (self.scores > 0)
        sides = -np.ones(len(trust))
        sides[answered] = 2 * self.verdicts - 1

        def loss(line: Array) -> float:
            return (
                trust @ np.logaddexp(0, -sides * (line[0] * self._shifts + line[1]))
                + (line[0] - 1) ** 2
                + line[1] ** 2 / 4
            )

        return optimize.minimize(loss, [1.0, 0.0], bounds=[(0.2, None), (None, None)]).x

    @cached_property
    def _chances(self) -> Array:
        chances = expit(self._calibration[0] * self._shifts + self._calibration[1])
        chances[: len(self.verdicts)] = self.verdicts
        return chances

    @property
    def _can_check_budget(self) -> bool:
        return bool(self.weights.sum() >= _ENOUGH_TRAFFIC)

    def _at_each_shift(self, amounts: Array) -> Array:
        return np.array([amounts[self.scores >= one].sum() for one in threshold_at(self.base, _SHIFTS)])

    def shift_for_budget(self, budget: float) -> float:
        """The lowest whose expected false alarms are at most this share of the traffic, or else the highest."""
        within = self._at_each_shift(self.weights * (1 - self._chances)) <= budget * self.weights.sum()
        shift = _SHIFTS[within.argmax()] if within.any() else _SHIFTS[-1]
        return float(shift if self._can_check_budget else max(shift + _CLEARANCE, 0))

    def usual_shift(self, new_share: float) -> float:
        """The shift without a stated budget. It does not apply to strong signs.

        It is the lowest of three: where an attack is likely enough, the highest that catches as many attacks as the
        base model, and the lowest within the default budget, if the site has enough traffic to check that on.
        `new_share` is the share of the site's processes whose command it had not run before.
        """
        tilt, (slope, offset) = self._tilt, self._calibration
        least = _LEAST_SHIFT_IF_QUIET + new_share * (_LEAST_SHIFT_IF_BUSY - _LEAST_SHIFT_IF_QUIET)
        # The dearer a miss, the lower the odds that are enough. No limit follows the raised margins.
        likely = (logit(_SURE_ENOUGH) - tilt - offset) / slope + tilt
        # Dismissals alone make nothing look more like an attack, so they call for no margin.
        sure = max(likely, least) * min(1, len(self.verdicts) / _ENOUGH_ANSWERS) if self.verdicts.any() else 0
        attacks = self._chances * ~self.has_strong_sign
        losing_none = _SHIFTS[self._at_each_shift(attacks) >= attacks[self.base_alerts].sum()].max(initial=0)
        within_budget = self.shift_for_budget(DEFAULT_BUDGET) if self._can_check_budget else np.inf
        return float(min(sure, losing_none - tilt, within_budget - tilt))
