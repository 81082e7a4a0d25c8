"""A model's rehearsal and validation vectors, which let it be fine-tuned without the data that it was trained on."""

from pathlib import Path

import msgspec
import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy import sparse

from agent.detection.model import Array
from agent.detection.model_files import MEMORY, load_model, save_model
from feature_spec.errors import InputError
from feature_spec.text import read_bytes
from trainer.datasets.dataset import Dataset
from trainer.learning.examples import Examples
from trainer.learning.fitting import Learner
from trainer.learning.scoring import distinct_rows
from trainer.recipe import Recipe

MAX_REHEARSAL_ROWS = 8000


def save_learner(learner: Learner, folder: Path) -> None:
    examples, validation = learner.examples, learner.validation
    if len(examples) > MAX_REHEARSAL_ROWS:
        # The rarer class and the commonest rows are kept for certain; the rest are drawn.
        worth = examples.counts / np.bincount(examples.labels, examples.counts)[examples.labels]
        order = np.argsort(np.random.default_rng(0).exponential(size=len(examples)) / worth)
        examples = examples.take(np.sort(order[:MAX_REHEARSAL_ROWS]))
    distinct, inverse = distinct_rows(validation.columns(learner.model.manifest.features))
    tensors = {
        **_pack("rehearsal", sparse.csr_array(examples.matrix)),
        "rehearsal.labels": examples.labels.astype(np.int8),
        "rehearsal.counts": examples.counts.astype(np.float32),
        **_pack("validation", distinct),
        "validation.rows": inverse.astype(np.int32),
        "validation.labels": validation.labels.astype(np.int8),
        "validation.cases": validation.cases.astype(np.int32),
    }
    save_model(learner.model, folder)
    (folder / MEMORY).write_bytes(save(tensors))


def _pack(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    return {
        f"{name}.values": matrix.data.astype(np.float32),
        f"{name}.columns": matrix.indices.astype(np.int16),
        f"{name}.ends": matrix.indptr.astype(np.int32),
    }


def load_learner(folder: Path, seed: int = 0) -> tuple[Learner, Recipe]:
    model = load_model(folder)
    features = model.manifest.features
    if not (folder / MEMORY).exists():
        raise InputError(f"{model.manifest.version} came without rehearsal vectors; fine-tune it where it was trained")
    try:
        tensors = load(read_bytes(folder / MEMORY))

        def matrix(name: str) -> sparse.csr_array:
            parts = tuple(tensors[f"{name}.{part}"] for part in ("values", "columns", "ends"))
            unpacked = sparse.csr_array(parts, (len(parts[2]) - 1, len(features)))
            unpacked.check_format()
            return unpacked

        counts = tensors["rehearsal.counts"].astype(np.float64)
        examples = Examples(matrix("rehearsal").toarray(), tensors["rehearsal.labels"], counts, np.ones(len(counts)))
        rows = matrix("validation")[tensors["validation.rows"]]
        validation = Dataset(
            features, rows, tensors["validation.labels"], tensors["validation.cases"], model.manifest.spec
        )
        return Learner(model, examples, validation, seed), msgspec.convert(model.manifest.recipe, Recipe)
    except (SafetensorError, LookupError, ValueError) as error:
        raise InputError(
            f"the rehearsal vectors or the recipe of {model.manifest.version} are damaged: {error}"
        ) from error
