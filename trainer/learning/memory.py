"""A model's rehearsal and validation vectors, which let it be fine-tuned without the data that it was trained on.

Each vector keeps some of its sources, so that a later extractor can read them again.
"""

import copy
from pathlib import Path

import msgspec
import numpy as np
from backports import zstd
from safetensors import SafetensorError
from safetensors.numpy import load, save
from scipy import sparse

from agent.detection.model import Array, Manifest
from agent.detection.model_files import MEMORY, load_model, save_model
from feature_spec.errors import InputError
from feature_spec.text import read_bytes
from trainer.datasets.dataset import Dataset
from trainer.datasets.sources import Source
from trainer.learning.examples import Examples
from trainer.learning.fitting import Learner
from trainer.learning.scoring import distinct_rows
from trainer.recipe import Recipe

MAX_REHEARSAL_ROWS = 8000
MAX_REHEARSAL_SOURCES = 12_000
MAX_VALIDATION_SOURCES = 4000
_MAX_SOURCE_BYTES = 1 << 30


class _Sources(msgspec.Struct):
    """In the order of the rows."""

    rehearsal: list[tuple[Source, ...]]
    validation: list[Source | None]


def save_learner(learner: Learner, folder: Path) -> None:
    """Write a model with its memory."""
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
        "sources": _pack_sources(examples, validation),
    }
    save_model(learner.model, folder)
    (folder / MEMORY).write_bytes(save(tensors))


def _pack(name: str, matrix: sparse.csr_array) -> dict[str, Array]:
    return {
        f"{name}.values": matrix.data.astype(np.float32),
        f"{name}.columns": matrix.indices.astype(np.int16),
        f"{name}.ends": matrix.indptr.astype(np.int32),
    }


def _pack_sources(examples: Examples, validation: Dataset) -> Array:
    """Within the bounds, every rehearsal row keeps a source, and attacks go first in the validation rows."""
    sizes = np.array([len(sources) for sources in examples.sources], int)
    per_row = sizes.max(initial=0)
    while np.minimum(sizes, per_row).sum() > MAX_REHEARSAL_SOURCES:
        per_row -= 1
    held: list[Source | None] = [None] * len(validation)
    if "source" in validation.notes:
        order = np.lexsort((np.random.default_rng(0).random(len(validation)), -validation.labels))
        for row in [row for row in order if validation.notes["source"][row]][:MAX_VALIDATION_SOURCES]:
            held[row] = validation.notes["source"][row]
    packed = msgspec.json.encode(_Sources([sources[:per_row] for sources in examples.sources], held))
    return np.frombuffer(zstd.compress(packed, level=10), np.uint8)


def _unpack_sources(tensors: dict[str, Array]) -> tuple[Array, Array]:
    """The rehearsal and validation rows' sources. A memory may have none."""
    counts = len(tensors["rehearsal.labels"]), len(tensors["validation.labels"])
    sources = _Sources([()] * counts[0], [None] * counts[1])
    if "sources" in tensors:
        packed = zstd.ZstdDecompressor().decompress(tensors["sources"].tobytes(), _MAX_SOURCE_BYTES)
        sources = msgspec.json.decode(packed, type=_Sources)
    return np.fromiter(sources.rehearsal, object, counts[0]), np.fromiter(sources.validation, object, counts[1])


def _recipe_of(manifest: Manifest) -> Recipe:
    """A stored recipe may hold `dropout`, a setting that training no longer has."""
    recipe = copy.deepcopy(manifest.recipe)
    for member in recipe.get("policies", ()):
        member.get("settings", {}).pop("dropout", None)
    return msgspec.convert(recipe, Recipe)


def load_learner(folder: Path, seed: int = 0) -> tuple[Learner, Recipe]:
    """A model with its memory, and the recipe that it was trained by."""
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
        rehearsal_sources, validation_sources = _unpack_sources(tensors)
        examples = Examples(
            matrix("rehearsal").toarray(), tensors["rehearsal.labels"], counts, np.ones(len(counts)), rehearsal_sources
        )
        validation = Dataset(
            features,
            matrix("validation")[tensors["validation.rows"]],
            tensors["validation.labels"],
            tensors["validation.cases"],
            model.manifest.spec,
            {"source": validation_sources},
        )
        return Learner(model, examples, validation, seed), _recipe_of(model.manifest)
    except (SafetensorError, zstd.ZstdError, LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(
            f"the rehearsal vectors or the recipe of {model.manifest.version} are damaged: {error}"
        ) from error
