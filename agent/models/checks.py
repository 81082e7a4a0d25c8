"""What every new model is held to: a validation set, and a core of blatant attacks. Both need only NumPy."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load

from agent.detection.model import Model
from agent.detection.terms import Array, TermReader
from agent.models.files import MEMORY
from feature_spec.errors import InputError
from feature_spec.knowledge.indicators import all_indicators
from feature_spec.spec import load_spec
from feature_spec.text.user_files import read_bytes

MISS_COST = 4
# A site may differ from the labs. The validation cost may rise by this share of the cost of missing every attack.
VALIDATION_ALLOWANCE = 0.1

_SETTINGS = ((), ("started_by_shell", "is_system_program"), ("started_by_desktop",))


class Errors(NamedTuple):
    """Counted by process."""

    misses: int
    false_alarms: int

    @property
    def cost(self) -> int:
        """A miss costs as much as four false alarms."""
        return MISS_COST * self.misses + self.false_alarms

    def change_to(self, after: "Errors") -> str:
        """Two counts side by side, in words."""
        return (
            f"misses go from {self.misses} to {after.misses} "
            f"and false alarms from {self.false_alarms} to {after.false_alarms}"
        )


def count_errors(labels: Array, alerts: Array, cases: Array | None = None) -> Errors:
    """Rows of one case are one process, which is flagged if any of them is."""
    cases, attacks = np.arange(len(labels)) if cases is None else cases, labels == 1
    caught = len(set(cases[attacks & alerts]))
    return Errors(len(set(cases[attacks])) - caught, len(set(cases[~attacks & alerts])))


class Validation(NamedTuple):
    """Rows that a model was not trained on. `matrix` holds the distinct ones, and `rows` says which each is."""

    matrix: Array
    rows: Array
    labels: Array
    cases: Array

    def errors(self, alerts: Array) -> Errors:
        """The errors of an alert or none on each row."""
        return count_errors(self.labels, alerts, self.cases)

    @property
    def allowance(self) -> float:
        """How much the cost may rise. One miss is always within it."""
        return MISS_COST * max(1, VALIDATION_ALLOWANCE * len(set(self.cases[self.labels == 1])))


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


def validation_in(memory: dict[str, Array], width: int) -> Validation:
    """A memory's validation set."""
    parts = (memory[f"validation.{name}"] for name in ("rows", "labels", "cases"))
    return Validation(unpack_matrix(memory, "validation", width), *parts)


def recorded_validation_in(memory: dict[str, Array], width: int) -> Validation:
    """Without the made-up rows, which hold this model's own grading and are no fair test of another."""
    validation = validation_in(memory, width)
    recorded = memory["validation.made_up"] == 0
    return Validation(validation.matrix, *(part[recorded] for part in validation[1:]))


def blatant_attacks(model: Model, validation: Validation) -> Array:
    """Vectors that this model alerts on, and that no model after it may lose.

    They are each blatant indicator in a few settings, and the validation set's attacks that show one.
    """
    spec = load_spec(model.manifest.spec)
    names = [name for name in spec.blatant_from if name in all_indicators()]
    made_up = model.matrix(spec.features(dict.fromkeys((name, *rest), 1)) for name in names for rest in _SETTINGS)
    real = validation.matrix[np.unique(validation.rows[validation.labels == 1])]
    rows = np.vstack([made_up, real[TermReader(spec, model.manifest.features).signs(real).blatant]])
    return rows[model.alerts(rows)]
