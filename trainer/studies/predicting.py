"""A trained model's scores for a dataset, and whether it was trained on that data."""

from contextlib import suppress
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from agent.detection import format_2
from agent.detection.model import Array, Assessment, FromFeatures, Model
from agent.models.gate.memory import read_memory, unpack_matrix
from agent.presentation import counted, timestamp
from feature_spec.errors import InputError
from feature_spec.spec import load_spec
from trainer.datasets.dataset import Dataset
from trainer.datasets.sources import Excerpt, Source, unpack_sources
from trainer.learning.scoring import distinct_rows, on_distinct_rows


def features_read_by(model: Model) -> list[str]:
    """A model of format 2 works some of its inputs out from any of its spec's features."""
    manifest = model.manifest
    if manifest.spec and not set(format_2.INPUTS).isdisjoint(manifest.features):
        return list(load_spec(manifest.spec).feature_names)
    return manifest.features


def predict(model: Model, data: Dataset) -> tuple[Dataset, Assessment]:
    """Each case's highest-scoring row, in the order of the cases, and what the model makes of it."""
    reads_words = bool(model.site and model.manifest.spec and "words" in load_spec(model.manifest.spec).extractors)
    if reads_words and "words" not in data.notes:
        raise InputError("a site's model reads words too: give recordings, or a table with the column `meta_words`")
    data, names = data.for_scoring(reads_words), features_read_by(model)

    def from_features(rows: Array) -> FromFeatures:
        if names != model.manifest.features:
            rows = model.matrix({names[place]: row[place] for place in np.flatnonzero(row)} for row in rows)
        return model.from_features(rows)

    so_far = FromFeatures(*on_distinct_rows(data.columns(names), from_features))
    assessment, _ = model.with_words(so_far, list(data.notes["words"]) if reads_words else [()] * len(data))
    order = np.lexsort((-assessment.scores, data.cases))
    highest = order[np.unique(data.cases[order], return_index=True)[1]]
    return data.take(highest), Assessment(*(part[highest] for part in assessment))


def verdicts(alerts: Array) -> list[str]:
    """In the words that labels have."""
    return np.where(alerts, "malicious", "benign").tolist()


def trained_on(model: Model, folder: Path, data: Dataset) -> str:
    """What of the data the model's memory shows it to have been built on, in words. The memory is only a sample."""
    with suppress(InputError, ValueError, LookupError):
        memory = read_memory(folder)
        sources = unpack_sources(memory)
        kept = [one for one in chain(*sources.rehearsal, sources.validation) if one]
        if kept and {"time", "words"} <= data.notes.keys():
            return _same_processes(kept, data)
        return _same_rows(model.manifest.features, memory, data)
    return ""


def _same_processes(sources: list[Source], data: Dataset) -> str:
    """A reference to public data has no id, so it is known by its time and its first word, which is its program."""
    known = {
        (timestamp(one.snapshot.time), one.snapshot.who.id)
        if isinstance(one, Excerpt)
        else (timestamp(one.time), one.words[:1])
        for one in sources
    }
    rows = zip(data.cases, data.notes["time"], data.notes["id"], data.notes["words"], strict=True)
    cases = {case for case, time, id, words in rows if (time, id) in known or (time, words[:1]) in known}
    return f"about {len(cases):,} or more of these {counted(len(set(data.cases)), 'case')}" if cases else ""


def _same_rows(features: list[str], memory: dict[str, Array], data: Dataset) -> str:
    """Some rows are equal by chance, so it takes half of the data's, or half of the memory's."""
    stored = (unpack_matrix(memory, part, len(features)) for part in ("rehearsal", "validation"))
    known = {(np.flatnonzero(row).tobytes(), row[row != 0].astype(np.float32).tobytes()) for row in chain(*stored)}
    matrix = distinct_rows(data.columns(features))[0]
    columns, values = matrix.indices.astype(np.intp), matrix.data.astype(np.float32)
    rows = {(columns[start:end].tobytes(), values[start:end].tobytes()) for start, end in pairwise(matrix.indptr)}
    same = len(rows & known)
    return f"{same:,} of these {len(rows):,} distinct rows" if 2 * same > min(len(rows), len(known)) else ""
