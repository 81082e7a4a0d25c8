"""Security-optimal model selection (SA-DRL, equation 33), with a ceiling on false alarms and a tolerance."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

from agent.grouping import grouped
from trainer.studies.sweep import Result

# CPU times this close are equal: a choice must not turn on the machine's noise.
_SIMILAR_TIME = 1.5


@dataclass
class Configuration:
    """A model, reward and discount, with its runs over seeds and folds."""

    model: str
    reward: str
    discount: float | None
    runs: list[Result]

    @property
    def name(self) -> str:
        """Its name in tables and figures."""
        return (
            f"{self.model.upper()}, {self.reward}, discount {self.discount}"
            if self.reward
            else self.model.replace("_", " ")
        )

    @property
    def train_seconds(self) -> float:
        """The mean CPU time of a run."""
        return fmean(run.train_seconds for run in self.runs)

    def validation(self, metric: str) -> float:
        """A metric's mean on validation data."""
        return fmean(run.validation[metric] for run in self.runs)

    def test(self, metric: str) -> float:
        """A metric's mean on the test folds that have it."""
        return fmean([run.test[metric] for run in self.runs if metric in run.test] or [float("nan")])


def configurations(results: list[Result]) -> list[Configuration]:
    """The runs, grouped by configuration."""
    alike = grouped(results, lambda run: (run.model, run.reward, run.discount))
    return [Configuration(*key, runs) for key, runs in alike.items()]


def select(
    candidates: list[Configuration],
    ceiling: float,
    tolerance: float,
    measure: Callable[[Configuration, str], float] = Configuration.validation,
) -> Configuration:
    """The lowest miss rate, then the highest F1, then the shortest training.

    Without the ceiling, a policy that always alerts would win. If none is under it, the nearest is taken.
    """
    ceiling = max(ceiling, min(measure(one, "fpr") for one in candidates))
    allowed = [one for one in candidates if measure(one, "fpr") <= ceiling]
    fewest_misses = min(measure(one, "fnr") for one in allowed)
    safest = [one for one in allowed if measure(one, "fnr") <= fewest_misses + tolerance]
    best_f1 = max(measure(one, "f1") for one in safest)
    best = [one for one in safest if measure(one, "f1") >= best_f1 - 1e-12]
    quickest = min(one.train_seconds for one in best)
    return next(one for one in best if one.train_seconds <= quickest * _SIMILAR_TIME)
