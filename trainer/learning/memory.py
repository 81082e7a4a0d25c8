"""A model's rehearsal and validation vectors, which let it be fine-tuned without the data that it was trained on.

Each vector keeps some of its sources, so that a later extractor can read them again.
"""

from pathlib import Path

import numpy as np
from safetensors.numpy import save
from scipy import sparse

from agent.detection.model import Array
from agent.models.files import MEMORY, save_model
from trainer.datasets.dataset import Dataset
from trainer.datasets.sources import Source, Sources, pack_sources
from trainer.learning.examples import Examples
from trainer.learning.fitting import Learner
from trainer.learning.scoring import assess, distinct_rows

MAX_REHEARSAL_ROWS = 8000
MAX_REHEARSAL_SOURCES = 12_000
MAX_VALIDATION_SOURCES = 4000


def save_learner(learner: Learner, folder: Path) -> None:
    """Write a model with its memory."""
    examples, validation = learner.examples, learner.validation
    if validation.of_processes:
        # Rehearsing a missed attack would teach to miss it, and validating on one would reward flagging everything.
        examples = examples.take((examples.labels == 0) | learner.model.alerts(examples.matrix))
        is_caught = assess(learner.model, validation).scores >= learner.model.manifest.thresholds.alert
        validation = validation.take(np.flatnonzero((validation.labels == 0) | is_caught))
    if len(examples) > MAX_REHEARSAL_ROWS:
        # The rarer class and the commonest rows are kept for certain; the rest are drawn.
        worth = examples.counts / np.bincount(examples.labels, examples.counts)[examples.labels]
        # So are those with sources, whose words fine-tuning needs.
        worth += [bool(sources) for sources in examples.sources]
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
        "validation.made_up": validation.synthetic.astype(np.int8),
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
    return pack_sources(Sources([sources[:per_row] for sources in examples.sources], held))
