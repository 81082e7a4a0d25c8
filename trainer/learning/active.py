"""EAAMARL's Algorithm 1, with an oracle that is asked about a pool and never about the test set."""

import copy
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count, islice, repeat
from typing import Literal

import msgspec
import numpy as np

from agent.detection.model import Array, uncertainty
from agent.triage.cases.ranking import in_turns
from trainer.datasets.dataset import Dataset, row_classes
from trainer.learning.calibration import calibrate_to_prevalence, weigh_votes
from trainer.learning.examples import MAX_DENSE_VALUES, Examples, sources_by_class
from trainer.learning.fitting import Learner, train_autoencoders, train_policies
from trainer.learning.retraining import Schedule, retrain
from trainer.policies.contract import Settings
from trainer.recipe import Recipe

Strategy = Literal["vedette", "margin", "random"]
# A round takes this share of the recipe's steps, and each of its answers this share of those on its class.
ROUND_EFFORT, SHARE_PER_ANSWER = 0.1, 0.03
REFINING_UPDATES = 60


@dataclass
class Session:
    """One learner, with the pool that it may ask about."""

    learner: Learner
    # One row for each distinct vector that has not been asked about. Its label is for the oracle alone.
    pool: Examples
    strategy: Strategy
    chance: np.random.Generator


def new_session(learner: Learner, pool: Dataset, strategy: Strategy) -> Session:
    """Processes with equal vectors are one question. Its answer is the label of one of them, drawn at random."""
    chance = np.random.default_rng(learner.seed)
    shuffled = pool.take(chance.permutation(len(pool)))
    matrix = shuffled.columns(learner.model.manifest.features)
    most = MAX_DENSE_VALUES // 8 // matrix.shape[1]
    classes = row_classes(matrix)
    _, first, counts = (part[:most] for part in np.unique(classes, return_index=True, return_counts=True))
    sources = sources_by_class(shuffled, classes * 2 + shuffled.labels, first)
    rows = Examples(
        matrix[first].toarray(),
        shuffled.labels[first],
        counts.astype(float),
        np.ones(len(first)),
        sources,
        shuffled.synthetic[first],
    )
    return Session(learner, rows, strategy, chance)


def _questions(session: Session, already_asked: int) -> Iterator[int]:
    """Rows of the pool, each once, in the order of the session's strategy. Ask for no more than there are."""
    unasked = np.ones(len(session.pool), bool)

    def best_by(worths: Iterable[Array]) -> Iterator[int]:
        for worth in worths:
            row = int(np.where(unasked, worth, -np.inf).argmax())
            unasked[row] = False
            yield row

    at_random = best_by(map(session.chance.random, repeat(len(unasked))))
    if session.strategy == "random":
        return at_random
    _, leans, novelty = session.learner.model.assess(session.pool.matrix)
    novel, policies = best_by(repeat(novelty)), leans.shape[1]
    if session.strategy == "margin":
        # As published, the policies take turns, and each asks about the row with its own lowest margin.
        return best_by(-np.abs(leans[:, turn % policies]) for turn in count(already_asked)) if policies else novel
    doubtful = best_by(repeat(uncertainty(leans))) if policies else novel
    return in_turns(doubtful, novel if novelty.any() else doubtful, at_random, already_asked)


def run_rounds(recipe: Recipe, sessions: list[Session], rounds: int, queries: int) -> Iterator[None]:
    """Yields after each round, when every session's learner is the retrained one."""
    for number in range(rounds):
        asking = [session for session in sessions if len(session.pool)]
        answers = []
        for session in asking:
            unasked = np.ones(len(session.pool), bool)
            unasked[list(islice(_questions(session, number * queries), min(queries, len(unasked))))] = False
            answers.append(session.pool.take(~unasked))
            session.pool = session.pool.take(unasked)
        retrained = _with_answers(recipe, [session.learner for session in asking], answers)
        for session, learner in zip(asking, retrained, strict=True):
            session.learner = learner
            if recipe.threshold == "calibrated" and learner.model.policies:
                calibrate_to_prevalence(learner.model, recipe, learner.examples)
        yield


def _shortened(settings: Settings) -> Settings:
    steps = max(int(settings.steps * ROUND_EFFORT), 256)
    return msgspec.structs.replace(
        settings, steps=steps, update_every=min(settings.update_every, steps // 2), anneal=True
    )


def _with_answers(recipe: Recipe, learners: list[Learner], answers: list[Examples]) -> list[Learner]:
    """New learners that know the answers."""
    schedule, copies, leans = Schedule(_shortened, SHARE_PER_ANSWER), [], []
    for learner, given in zip(learners, answers, strict=True):
        examples = learner.examples + given
        examples.stress = schedule.stress(examples.labels, examples.counts**0.5, np.ones(len(given), bool))
        copies.append(Learner(copy.deepcopy(learner.model), examples, learner.validation, learner.seed + 1))
        leans.append(learner.model.assess(given.matrix).leans)
    # Confirmed false alarms refine the autoencoder. That moves the latent space, so the policies must follow.
    if corrected := [copied for copied, given in zip(copies, answers, strict=True) if not given.labels.all()]:
        train_autoencoders(recipe, corrected, REFINING_UPDATES)
    # A baseline model has no policies yet. Its first ones get the recipe's full training, in stacks of their own.
    ready = [place for place, copied in enumerate(copies) if copied.can_train(recipe)]
    for has_policies in (False, True):
        group = [place for place in ready if bool(learners[place].model.policies) == has_policies]
        train = partial(retrain, leans=[leans[place] for place in group], schedule=schedule)
        train_policies(recipe, [copies[place] for place in group], train)
    for copied in copies:
        copied.examples.stress = np.ones(len(copied.examples))
        weigh_votes(copied.model, recipe, copied.validation)
    return copies
