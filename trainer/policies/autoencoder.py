"""EAAMARL's attention autoencoder. The paper gives no architecture: ours gates each input before encoding it."""

from dataclasses import dataclass

import msgspec
import numpy as np
import torch

from agent.detection.model import Array, Layers
from trainer.policies.contract import Positive, Run, Settings
from trainer.policies.stack import Networks, Optimiser, new_layers, pad
from trainer.policies.task import Task
from trainer.policies.timelines import Timelines

_BATCH = 64


class Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An autoencoder's size, and how long it is trained."""

    latent: Positive = 8
    hidden: Positive = 32
    updates: Positive = 400
    learning_rate: float = 5e-3


@dataclass
class TrainingSet:
    """Scaled benign rows, how often to draw each, and the networks to go on from."""

    rows: Array
    chances: Array
    seed: int
    start: list[Layers]


def train(training_sets: list[TrainingSet], shape: Shape) -> list[list[Layers]]:
    """For each training set: the attention, encoder and decoder networks."""
    torch.set_num_threads(1)
    runs = [
        Run(Task(one.rows, np.zeros((len(one.rows), 2), np.float32), one.chances), 0, one.seed) for one in training_sets
    ]
    timelines = Timelines(runs, shape.updates * _BATCH)
    widths = [training_set.rows.shape[1] for training_set in training_sets]
    starts = [
        training_set.start or _new(chance, width, shape)
        for training_set, chance, width in zip(training_sets, timelines.generators, widths, strict=True)
    ]
    attention, encoder, decoder = map(
        Networks, zip(*(_resize(start, timelines.width) for start in starts), strict=True)
    )
    optimiser = Optimiser([attention, encoder, decoder], Settings(learning_rate=shape.learning_rate, anneal=True), 1e-8)
    for update in range(shape.updates):
        rows = timelines.states(timelines.span(update * _BATCH, (update + 1) * _BATCH)).values
        rebuilt = decoder(encoder(rows * 2 * attention(rows).sigmoid()).tanh())
        optimiser.step((rebuilt - rows).square().sum(dim=2).mean(dim=1), update / shape.updates)
    trained = zip(attention.export(), encoder.export(), decoder.export(), strict=True)
    return [_resize(list(networks), width) for networks, width in zip(trained, widths, strict=True)]


def _new(chance: np.random.Generator, width: int, shape: Shape) -> list[Layers]:
    ends = ((width, width), (width, shape.latent), (shape.latent, width))
    return [new_layers(chance, [inputs, shape.hidden, outputs]) for inputs, outputs in ends]


def _resize(networks: list[Layers], width: int) -> list[Layers]:
    """Pad or cut every side that faces the features, so that autoencoders of different widths share a stack."""
    attention, encoder, decoder = (list(layers) for layers in networks)
    for layers in (attention, encoder):
        layers[0] = (pad(layers[0][0][:width], 0, width), layers[0][1])
    for layers in (attention, decoder):
        layers[-1] = (pad(layers[-1][0][:, :width], 1, width), pad(layers[-1][1][:width], 0, width))
    return [attention, encoder, decoder]
