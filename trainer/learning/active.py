"""EAAMARL's Algorithm 1, with an oracle that is asked about a pool and never about the test set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from agent.detection.model import Array, uncertainty
from trainer.datasets.dataset import Dataset, row_classes
from trainer.learning.calibration import calibrate_to_prevalence
from trainer.learning.examples import MAX_DENSE_VALUES, Examples, sources_by_class
from trainer.learning.fitting import Learner
from trainer.learning.retraining import retrain
from trainer.recipe import Recipe

Strategy = Literal["vedette", "margin", "random"]
ROUND_EFFORT = 0.1


@dataclass
class Session:
    """One learner, with the pool that it may ask about."""

    learner: Learner
    # One row for each distinct vector that has not been asked about. Its label is for the oracle alone.
    pool: Examples
    strategy: Strategy
    chance: np.random.Generator


def new_session(learner: Learner, pool: Dataset, strategy: Strategy) -> Session:
    """The oracle looks at one process of a group, drawn at random, and its answer covers the group."""
    chance = np.random.default_rng(learner.seed)
    shuffled = pool.take(chance.permutation(len(pool)))
    matrix = shuffled.columns(learner.model.manifest.features)
    most = MAX_DENSE_VALUES // 8 // matrix.shape[1]
    classes = row_classes(matrix)
    _, first, counts = (part[:most] for part in np.unique(classes, return_index=True, return_counts=True))
    sources = sources_by_class(shuffled, classes * 2 + shuffled.labels, first)
    rows = Examples(matrix[first].toarray(), shuffled.labels[first], counts.astype(float), np.ones(len(first)), sources)
    return Session(learner, rows, strategy, chance)


def _usefulness(session: Session, turn: int) -> Array:
    pool = session.pool
    # As in the review queue, one question in ten goes to novelty and one to a random audit.
    if session.strategy == "random" or (session.strategy == "vedette" and turn % 10 == 9):
        return session.chance.random(len(pool))
    _, leans, novelty = session.learner.model.assess(pool.matrix)
    if not leans.shape[1] or (session.strategy == "vedette" and turn % 10 == 8 and novelty.any()):
        return novelty
    if session.strategy == "margin":
        return -np.abs(leans[:, turn % leans.shape[1]])
    return uncertainty(leans)


def run_rounds(recipe: Recipe, sessions: list[Session], rounds: int, queries: int) -> Iterator[None]:
    """Yields after each round, when every session's learner is the retrained one."""
    for number in range(rounds):
        asking = [session for session in sessions if len(session.pool)]
        answers = []
        for session in asking:
            unasked = np.ones(len(session.pool), bool)
            for turn in range(number * queries, number * queries + min(queries, len(unasked))):
                unasked[np.where(unasked, _usefulness(session, turn), -np.inf).argmax()] = False
            answers.append(session.pool.take(~unasked))
            session.pool = session.pool.take(unasked)
        retrained = retrain(recipe, [session.learner for session in asking], answers, ROUND_EFFORT, rate=1.0)
        for session, learner in zip(asking, retrained, strict=True):
            session.learner = learner
            if recipe.threshold == "calibrated" and learner.model.policies:
                calibrate_to_prevalence(learner.model, recipe, learner.examples)
        yield
