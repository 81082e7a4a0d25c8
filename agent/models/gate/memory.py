"""Reads a model's memory: the rows that it was trained on, to rehearse, and those that it was validated on."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from agent.detection.terms import Array
from agent.models.files import MEMORY
from agent.models.gate.costs import MISS_COST, Validation
from feature_spec.errors import InputError
from feature_spec.text.user_files import read_bytes


def read_memory(folder: Path) -> dict[str, Array]:
    """The arrays that a model keeps for fine-tuning and for the gate."""
    if not (folder / MEMORY).exists():
        raise InputError(f"the model in {folder} came without rehearsal vectors; fine-tune it where it was trained")
    try:
        return load(read_bytes(folder / MEMORY))
    except SafetensorError as error:
        raise InputError(f"the rehearsal vectors in {folder} are damaged: {error}") from error


def unpack_matrix(memory: dict[str, Array], name: str, width: int) -> Array:
    """The `rehearsal` or `validation` vectors, which are stored without their zeros."""
    ends = memory[f"{name}.ends"]
    matrix = np.zeros((len(ends) - 1, width))
    matrix[np.repeat(np.arange(len(matrix)), np.diff(ends)), memory[f"{name}.columns"]] = memory[f"{name}.values"]
    return matrix


def validation_in(memory: dict[str, Array], width: int, miss_cost: float = MISS_COST) -> Validation:
    """A memory's validation set."""
    rows, labels, cases = (memory[f"validation.{name}"] for name in ("rows", "labels", "cases"))
    return Validation(unpack_matrix(memory, "validation", width), rows, labels, cases, miss_cost)


def recorded_validation_in(memory: dict[str, Array], width: int, miss_cost: float = MISS_COST) -> Validation:
    """Without the made-up rows, which hold this model's own grading and are no fair test of another."""
    matrix, rows, labels, cases, _ = validation_in(memory, width)
    recorded = memory["validation.made_up"] == 0
    return Validation(matrix, rows[recorded], labels[recorded], cases[recorded], miss_cost)
