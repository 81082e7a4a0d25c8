"""Smaller changes to the running model, for when a fine-tuned one disturbs cases that the labels say nothing of."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain

from feature_spec.indicators import all_indicators
from trainer.datasets.dataset import Dataset
from trainer.learning.fitting import Learner

SHORTER_SHARES = (0.6, 0.3)
LOCAL_GAINS = (1, 1.5, 2, 3, 4, 6, 8, 12)


def gentler_steps(running: Learner, labelled: Dataset) -> list[Callable[[Learner], Learner]]:
    """Ways to take only part of the step from the running learner to a trained one, in the order to try them."""
    manifest = running.model.manifest
    # Policies that read the latent space cannot be moved apart from their autoencoder.
    if not running.model.policies or manifest.state != "raw":
        return []
    steps: list[Callable[[Learner], Learner]] = [partial(_shorter, running, share=share) for share in SHORTER_SHARES]
    # Not a strong sign: a label that calls one benign is likelier a slip, and must face the whole validation set.
    indicators = all_indicators()
    shown = [
        column
        for column in sorted(set(labelled.columns(manifest.features).indices))
        if (indicator := indicators.get(manifest.features[column])) and indicator.grade in ("weak", "medium")
    ]
    if shown:
        steps += [partial(_local, running, columns=shown, gain=gain) for gain in LOCAL_GAINS]
    return steps


def _shorter(running: Learner, trained: Learner, share: float) -> Learner:
    model = copy.deepcopy(trained.model)
    for old_layers, new_layers in zip(running.model.policies, model.policies, strict=True):
        for old, new in zip(chain(*old_layers), chain(*new_layers), strict=True):
            new += (1 - share) * (old - new)
    return replace(trained, model=model)


def _local(running: Learner, trained: Learner, columns: list[int], gain: float) -> Learner:
    """Only the input weights of these features change, so a process that shows none of them keeps its votes."""
    model = copy.deepcopy(running.model)
    model.autoencoder = trained.model.autoencoder
    for layers, learnt in zip(model.policies, trained.model.policies, strict=True):
        weights = layers[0][0].copy()
        weights[columns] += gain * (learnt[0][0][columns] - weights[columns])
        layers[0] = (weights, layers[0][1])
    return replace(trained, model=model)
