"""From a recipe and data to finished models."""

from trainer.datasets.dataset import Dataset, hold_out
from trainer.learning.active import new_session, run_rounds
from trainer.learning.fitting import Learner, fit_many
from trainer.recipe import Recipe

POOL_SHARE = 0.5


def train_models(recipe: Recipe, jobs: list[tuple[Dataset, int]], keep_validation: bool = False) -> list[Learner]:
    """With `active_rounds`, half of the training data starts unlabelled, and each policy asks about it each round."""
    if not recipe.active_rounds:
        return fit_many(recipe, jobs, keep_validation)
    halves = [hold_out(data.without_early_rows(), POOL_SHARE, seed, fewest=2) for data, seed in jobs]
    learners = fit_many(
        recipe, [(known, seed) for (known, _), (_, seed) in zip(halves, jobs, strict=True)], keep_validation
    )
    sessions = [new_session(learner, pool, "margin") for learner, (_, pool) in zip(learners, halves, strict=True)]
    for _ in run_rounds(recipe, sessions, recipe.active_rounds, len(recipe.each_policy())):
        pass
    return [session.learner for session in sessions]
